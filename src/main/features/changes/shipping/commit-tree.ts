import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Refusal } from '../../../../shared/errors.ts';
import { nameSome } from '../../../core/files/apply/plan.ts';
import { topOf } from '../../../core/files/git.ts';
import type { Entry } from '../../../core/files/layers.ts';
import { foldersAbove } from '../../../core/files/paths.ts';
import { withoutFolder } from '../../../core/files/staged-files.ts';
import { CONFLICT, mergeVersions } from '../../../core/files/three-way.ts';
import type { Tree } from '../../../core/files/tree.ts';
import { asBuffer, FILE_MODE, isSameVersion, linkTo, type Version } from '../../../core/files/version.ts';
import type { Work } from './records.ts';
import { ended, namesIn, type Repository } from './repository.ts';
import { changeTree, filesAround, readObjects, SUBMODULE, type TreeEntry } from './trees.ts';

// Works out the files of a commit, and writes them. Paths count from the workspace, except in what git is given.

const EXECUTABLE = 0o755;
const LINK = '120000';
/** The attributes by which `git add` changes more than line ends. */
const REWRITING = ['filter', 'ident', 'working-tree-encoding'];

/**
 * What has happened to the work since `earlier` was committed. The folder may have changed under both, so each earlier
 * change is first carried onto the file's present base. A file that has left the work goes back to the folder's version.
 * With `hasLanded`, the earlier work has been in the folder, so it has left the staged set without being given up.
 */
export function changesSince(earlier: Work, work: Work, folder: Tree, hasLanded: boolean): Work {
  const changes = new Map(work);
  for (const [path, then] of earlier) {
    if (hasLanded && !work.has(path)) continue;
    const unstaged = work.has(path) ? null : withoutFolder(folder.read(path));
    const now = work.get(path) ?? { base: unstaged, version: unstaged };
    const change = changeBetween(then, now, hasLanded);
    if (isSameVersion(change.base, change.version)) changes.delete(path);
    else changes.set(path, change);
  }
  return changes;
}

/** The files in which `writes` to the folder did something that the committed work does not. */
export function writtenBeyond(committed: Work, writes: (Entry & { path: string })[]): string[] {
  const beyond = writes.filter(({ path, base, version }) => {
    if (base?.kind === 'directory' || version?.kind === 'directory') return false;
    const then = committed.get(path);
    if (then && isSameVersion(then.version, version)) return false;
    const carried = then ? mergeVersions(then.base, then.version, base) : base;
    const both = carried === CONFLICT ? CONFLICT : mergeVersions(base, version, carried);
    return carried === CONFLICT || both === CONFLICT || !isSameVersion(both, carried);
  });
  return [...new Set(beyond.map(({ path }) => path))];
}

function changeBetween(then: Entry, { base, version }: Entry, hasLanded: boolean): Entry {
  const carried = mergeVersions(then.base, then.version, base);
  if (carried !== CONFLICT) return { base: carried, version };
  // The person has kept their own lines in place of committed ones. Those go, and what is left is put on the old base.
  const left = hasLanded ? CONFLICT : mergeVersions(base, version, then.base);
  return left === CONFLICT ? { base, version } : { base: then.version, version: left };
}

function mergedOr({ base, version }: Entry, onto: Version | null): Version | null {
  const merged = mergeVersions(base, version, onto);
  return merged === CONFLICT ? onto : merged;
}

export interface Wanted {
  /** It is undefined for a repository's first commit. */
  parent: string | undefined;
  work: Work;
  /** The part of the work that the parent lacks. */
  changes: Work;
  /** The work of the branch's earlier commit. */
  earlier: Work;
  /** The person has rewritten the branch, which may have dropped the earlier work. */
  isRewritten: boolean;
  /** The files with uncommitted edits, from the top of the repository. */
  edited: Set<string>;
  folder: Tree;
}

export interface Outcome {
  /** In git's form. The base is what the parent has. */
  files: Work;
  /** These merge only together with the person's uncommitted edits, which `files` then includes. */
  entangled: string[];
  /** The branch will have these just as they are staged, with the person's uncommitted edits. */
  whole: string[];
  conflicts: string[];
  ignored: string[];
}

/** Merges changes onto a commit, three ways. The repository gains no object by it. */
export async function mergeOnto(repository: Repository, wanted: Wanted): Promise<Outcome> {
  const { parent, work, changes, earlier, isRewritten, edited, folder } = wanted;
  const isEdited = (path: string) => edited.has(repository.prefix + path);
  const before = earlier.keys().filter((path) => isRewritten || (work.has(path) && isEdited(path)));
  const all = [...new Set([...changes.keys(), ...before])].toSorted();
  const head = await repository.commitOf('HEAD');
  const listed = await listAround(repository, parent, all);
  const listedInHead = head === parent ? listed : await listAround(repository, head, all.filter(isEdited));
  refuseNested(repository, all, listed);
  const ignored = await ignoredAmong(repository, all, listed);
  const paths = all.filter((path) => !ignored.has(path));
  const stored = await readFiles(repository, paths, listed);
  const attributes = await attributesOf(repository, paths);
  const outcome: Outcome = { files: new Map(), entangled: [], whole: [], conflicts: [], ignored: [...ignored] };

  await withScratch(async (scratch) => {
    for (const path of paths) {
      const theirs = stored.get(path) ?? null;
      const clean = cleaner(repository, scratch, path, attributes, theirs);
      const cleanBoth = async ({ base, version }: Entry) => ({
        base: await clean(base),
        version: await clean(version),
      });
      const [then, now] = [earlier.get(path), changes.get(path)];
      let result: Version | null | typeof CONFLICT = theirs;
      if (then && isRewritten) result = mergedOr(await cleanBoth(then), theirs);
      if (now) result = mergeVersions(await clean(now.base), await clean(now.version), result);

      if (now && result === CONFLICT && isEdited(path)) {
        // The folder's file may replace the parent's only if the parent has nothing in it that would be lost.
        const isCovered =
          listed.get(path)?.id === listedInHead.get(path)?.id ||
          (then && isSameVersion(await clean(then.version), theirs));
        const applied = mergeVersions(work.get(path)?.base ?? null, now.version, withoutFolder(folder.read(path)));
        if (isCovered && applied !== CONFLICT) {
          result = await clean(applied);
          outcome.entangled.push(path);
        }
      }
      if (result === CONFLICT) outcome.conflicts.push(path);
      else if (!isSameVersion(result, theirs)) outcome.files.set(path, { base: theirs, version: result });

      const staged = isEdited(path) && work.get(path);
      const hasFollowed = staged && isSameVersion(staged.base, withoutFolder(folder.read(path)));
      if (hasFollowed && result !== CONFLICT && isSameVersion(result, await clean(staged.version)))
        outcome.whole.push(path);
    }
  });
  outcome.conflicts.push(...filesInTheWay(listed, outcome.files));
  return outcome;
}

type Listing = Map<string, TreeEntry>;

/** It has the files at, above and under `paths`, and perhaps others. */
async function listAround(repository: Repository, commit: string | undefined, paths: string[]): Promise<Listing> {
  const { prefix } = repository;
  const files = await filesAround(
    repository,
    commit,
    paths.map((path) => prefix + path),
  );
  return new Map(
    files.filter(({ path }) => path.startsWith(prefix)).map((file) => [file.path.slice(prefix.length), file]),
  );
}

function refuseNested({ top, prefix }: Repository, paths: string[], listed: Listing): void {
  const isSubmodule = (path: string) => listed.get(path)?.mode === SUBMODULE;
  const nested = paths.filter(
    (path) => [path, ...foldersAbove(path)].some(isSubmodule) || topOf(dirname(join(top, prefix, path))) !== top,
  );
  if (nested.length === 0) return;
  throw new Refusal(
    `A commit here cannot hold ${nameSome(nested)}, in a submodule or another repository. Apply or discard that first.`,
  );
}

/** As for `git add`, a file that git already tracks is never ignored. */
async function ignoredAmong(repository: Repository, paths: string[], listed: Listing): Promise<Set<string>> {
  // Git refuses a path that leads through a link. The "./" keeps it from reading a name as a pattern.
  const added = paths.filter((path) => ![path, ...foldersAbove(path)].some((name) => listed.has(name)));
  const start = `./${repository.prefix}`;
  const input = ended(added.map((path) => start + path));
  const { stdout } = await repository.run('git', ['check-ignore', '--stdin', '-z'], { input });
  return new Set(namesIn(stdout).map((name) => name.slice(start.length)));
}

async function readFiles(repository: Repository, paths: string[], listed: Listing): Promise<Map<string, Version>> {
  const wanted = paths.flatMap((path) => {
    const entry = listed.get(path);
    return entry ? { ...entry, path } : [];
  });
  return new Map(
    (await readObjects(repository, wanted)).map(({ path, mode, content }) => [
      path,
      mode === LINK ? linkTo(content) : fileOf(Number.parseInt(mode, 8), content),
    ]),
  );
}

/** Git keeps one bit of a mode. */
function fileOf(mode: number, content: Uint8Array): Version {
  return { kind: 'file', mode: mode & 0o100 ? EXECUTABLE : FILE_MODE, content };
}

/** Keyed by attribute and path. Git reads the person's own .gitattributes files, so a staged one starts no filter. */
async function attributesOf(repository: Repository, paths: string[]): Promise<Map<string, string>> {
  const input = ended(paths.map((path) => repository.prefix + path));
  const fields = await repository.list(['check-attr', '--stdin', '-z', 'text', ...REWRITING], { input });
  const attributes = new Map<string, string>();
  for (let at = 0; at < fields.length; at += 3) {
    const [path = '', name, value = ''] = fields.slice(at, at + 3);
    if (value !== 'unspecified' && value !== 'unset') attributes.set(`${name} ${path}`, value);
  }
  return attributes;
}

/** Gives the function that turns a version of one file into what `git add` would store. */
function cleaner(
  repository: Repository,
  scratch: string,
  path: string,
  attributes: Map<string, string>,
  stored: Version | null,
) {
  const name = repository.prefix + path;
  const isRewritten = REWRITING.some((attribute) => attributes.has(`${attribute} ${name}`));
  // Git leaves CRLF alone in a file that it already stores that way, unless the attributes insist.
  const keepsEnds = attributes.get(`text ${name}`) !== 'set' && stored && asBuffer(stored.content).includes('\r\n');
  return async (version: Version | null): Promise<Version | null> => {
    if (version?.kind !== 'file') return version && linkTo(version.content);
    const { mode, content: input } = version;
    if (!isRewritten && (keepsEnds || !asBuffer(input).includes('\r\n'))) return fileOf(mode, input);
    const env = { GIT_OBJECT_DIRECTORY: scratch };
    const id = await repository.text(['hash-object', '-w', '--stdin', `--path=${name}`], { input, env });
    return fileOf(mode, await repository.bytes(['cat-file', 'blob', id], { env }));
  };
}

/** Git would silently drop a file of the parent that stands where the commit needs a folder, or the other way round. */
function filesInTheWay(listed: Listing, files: Work): string[] {
  const paths = new Set(listed.keys());
  for (const [path, { version }] of files) paths[version ? 'add' : 'delete'](path);
  return [...new Set([...paths].flatMap((path) => foldersAbove(path).find((folder) => paths.has(folder)) ?? []))];
}

/** Gives the id of the tree. The person's index is never read or locked. */
export function writeTree(repository: Repository, parent: string | undefined, files: Work): Promise<string> {
  return withScratch(async (scratch) => {
    const ids = await storeBlobs(
      repository,
      Array.from(files.values(), ({ version }) => version?.content ?? Buffer.of()),
    );
    const entries = [...files].map(([path, { version }], index) => ({
      path: repository.prefix + path,
      mode: version ? (version.kind === 'link' ? LINK : `100${version.mode.toString(8)}`) : '0',
      id: ids[index] ?? '',
    }));

    // Only an index checks its paths, so they go into an empty one first.
    const env = { GIT_INDEX_FILE: join(scratch, 'index') };
    const input = ended(entries.map(({ path, mode, id }) => `${mode} ${id}\t${path}`));
    const update = await repository.run('git', ['update-index', '-z', '--index-info'], { env, input });
    // Git only warns of a path that it will not store, such as "git~1".
    if (update.failure || update.stderr.includes('Ignoring path'))
      throw new Refusal(`Git cannot store these files: ${update.stderr.toString().trim()}`);
    return changeTree(
      repository,
      parent,
      new Map(entries.map((entry) => [entry.path, entry.mode === '0' ? null : entry])),
    );
  });
}

/** Gives their ids. One import takes them all, where `hash-object` would need a file for each. */
async function storeBlobs(repository: Repository, contents: Uint8Array[]): Promise<string[]> {
  const stream = contents.flatMap((content) => [
    Buffer.from(`blob\nmark :1\ndata ${content.length}\n`),
    content,
    Buffer.from('\nget-mark :1\n'),
  ]);
  return (await repository.text(['fast-import', '--quiet'], { input: Buffer.concat(stream) })).split('\n');
}

async function withScratch<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), 'quarterdeck-commit-'));
  return work(folder).finally(() => rm(folder, { recursive: true, force: true }));
}
