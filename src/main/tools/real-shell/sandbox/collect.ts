import { join, posix } from 'node:path';
import { Refusal } from '../../../../shared/errors.ts';
import { hasNameBytes } from '../../../../shared/file-names.ts';
import { formatNumber } from '../../../../shared/format.ts';
import { MAX_CHANGED_BYTES, MAX_CHANGED_PATHS, MAX_FILE_BYTES, MEBIBYTE } from '../../../core/files/limits.ts';
import { foldersAbove, joinPath, pathWithin, splitPath } from '../../../core/files/paths.ts';
import { RealFolder } from '../../../core/files/real-folder.ts';
import type { Tree } from '../../../core/files/tree.ts';
import { DIRECTORY, isSameVersion, type Version } from '../../../core/files/version.ts';
import { TMP_MOUNT } from '../../../core/files/view.ts';
import type { SandboxEdit, SandboxOutcome } from '../sandbox-job.ts';
import { knownFingerprint, treesOf, type AreaTrees, type AreaView, type JobViews } from './area-view.ts';
import type { CacheEntry } from './cache-entry.ts';
import { statOf } from './disk.ts';
import { ignoreMatcher } from './ignore-rules.ts';
import { KeptOutput, type OutputChange } from './kept-output.ts';
import { HISTORY_NOTE, isHistory, isLasting, STASH_NOTE, withPosition } from './private-git.ts';
import type { ProjectScan } from './project-scan.ts';
import type { Changes, Enclosure } from './route.ts';
import { StackedTree } from './stacked-tree.ts';
import type { Survey } from './survey.ts';

const MAX_NOTES = 10;
const TOO_MUCH_FOR_GIT = 'It gave git more files than a session can hold, so nothing was kept. Add or stash fewer.';
/** Past these, something new in /tmp is a build or a download, which the cache keeps and the database does not. */
const MAX_STORED_TMP = { pathsAtOnce: 100, bytesAtOnce: 4 * MEBIBYTE, paths: 1000 };

interface Collected extends Pick<SandboxOutcome, 'edits' | 'tmpEdits' | 'gitEdits' | 'output'> {
  notes: string[];
  /** It changed too much, and nothing was kept. */
  isRefused: boolean;
}

interface Collecting extends JobViews {
  survey: Survey;
  scan: ProjectScan;
  enclosure: Enclosure;
  entry: CacheEntry;
  sparesOutput: boolean;
}

/** What a job did in one area. */
interface Touched {
  view: AreaView;
  trees: AreaTrees;
  changes: Changes;
  written: Tree;
  kept: KeptOutput;
}

/** Takes the edits of a job that has ended, and moves its ignored output into the cache. */
export async function collect(job: Collecting): Promise<Collected> {
  const collected: Collected = {
    edits: new Map(),
    tmpEdits: new Map(),
    gitEdits: new Map(),
    notes: [],
    isRefused: false,
  };
  const sortings: [Touched, SortedChanges][] = [];
  try {
    for (const view of job.views) {
      const changes = await job.enclosure.changes(view);
      if (changes.written.length + changes.gone.length === 0) continue;
      const kept = await KeptOutput.open(view.layers.folder);
      const written = new RealFolder(changes.root, view.layers.folder);
      const touched = { view, trees: treesOf(view), changes, written, kept };
      if (view.area.kind === 'git') collectGit(touched, job, collected);
      else sortings.push([touched, await sortArea(touched, job, collected)]);
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { edits: new Map(), tmpEdits: new Map(), gitEdits: new Map(), notes: [error.message], isRefused: true };
  }

  if (sortings.some(([, { output }]) => output.length > 0)) await job.entry.vacate();
  for (const [touched, { output }] of sortings) {
    const { view, trees, changes, kept } = touched;
    const taken = job.sparesOutput ? withoutDamage(touched, output) : output;
    await kept.take(changes.root, taken, trees.real, view.area.isWatched ? view.area.real : undefined);
  }
  const more = collected.notes.splice(MAX_NOTES).length;
  if (more > 0) collected.notes.push(`Nor were ${more} more changes.`);
  return collected;
}

/** A build tool copes with files that it had removed, but old and new dependencies must not be mixed. */
function withoutDamage({ view, trees }: Touched, output: OutputChange[]): OutputChange[] {
  const isInstall = (root: string) =>
    view.area.kind === 'project'
      ? posix.basename(root) === 'node_modules' || trees.before.list(root).has('pyvenv.cfg')
      : view.area.isWatched;
  const damaged = new Set(output.filter(({ root, isGone }) => isGone && isInstall(root)).map(({ root }) => root));
  return output.filter(({ root, isGone }) => !isGone && !damaged.has(root));
}

async function sortArea(touched: Touched, job: Collecting, collected: Collected): Promise<SortedChanges> {
  const { view, trees, changes, written, kept } = touched;
  const { kind } = view.area;
  const rules =
    kind === 'project'
      ? await projectRules(touched, job)
      : { isOutput: kind === 'tmp' ? bulkyRule(touched) : () => true };
  const sorted = new SortedChanges({ view: trees, written, ...rules });
  for (const path of changes.gone) sorted.add(path, true);
  for (const path of changes.written) sorted.add(path, false);
  if (kind === 'store') return sorted;

  // A source that was changed and changed back gets a new time too, since something may have been built in between.
  const outputs = new Set(sorted.output.map(({ path }) => path));
  const lost = new Set(sorted.lost.map(({ path }) => path));
  for (const path of new Set([...changes.written, ...sorted.edits.keys()])) {
    if (outputs.has(path) || written.kindOf(path) !== 'file') continue;
    const version = sorted.edits.get(path)?.version ?? view.staged.get(path);
    const isLost = lost.has(path);
    const { modifiedAt } = written.details(path);
    const hasKeptItsTime = trees.before.kindOf(path) && trees.before.details(path).modifiedAt === modifiedAt;
    if (isLost || sorted.edits.has(path) || !hasKeptItsTime)
      kept.noteSource(path, version && !isLost ? knownFingerprint(version) : '', modifiedAt);
  }

  const { prefix } = job.survey;
  const nameOf = (path: string) => (kind === 'tmp' ? `${TMP_MOUNT}/${path}` : posix.relative(`/${prefix}`, `/${path}`));
  for (const { path, reason } of sorted.lost)
    collected.notes.push(`The change to ${nameOf(path)} was not kept: ${reason}.`);
  if (kind === 'tmp') collected.tmpEdits = sorted.edits;
  else {
    collected.edits = new Map(
      sorted.edits.entries().map(([path, edit]): [string, SandboxEdit] => [nameOf(path), edit]),
    );
    collected.output = sorted.output.filter(({ isGone }) => !isGone).map(({ path }) => nameOf(path));
  }
  return sorted;
}

async function projectRules(
  { view, trees, changes, written }: Touched,
  { survey, scan, isSecret, laidAt }: Collecting,
): Promise<Pick<Sorting, 'isOutput' | 'objection'>> {
  const { project, prefix } = survey;
  const after = new StackedTree(trees.before, new Set(), written);
  const isIgnored = ignoreMatcher(project, survey.ignoreRules, after);

  // Git ignores no file that it tracks.
  const mayHitTracked = (path: string) =>
    trees.real.kindOf(path) === 'directory' ||
    (trees.real.kindOf(path) !== undefined && (isIgnored(path) || isSecret(path)));
  const tracked = [...changes.written, ...changes.gone].some(mayHitTracked) ? await scan.tracked(survey) : [];
  const sources = new Set<string>();
  for (const path of [...tracked, ...view.staged.keys().filter((one) => view.staged.get(one))]) {
    sources.add(path);
    for (const folder of foldersAbove(path)) if (sources.size === sources.add(folder).size) break;
  }
  const isSecretFile = (path: string) => isSecret(path) && after.kindOf(path) !== 'directory';
  const isOutside = (path: string) => prefix !== '' && !pathWithin(prefix, path);

  /** If the person saved the file during the job, the job's version would undo theirs. */
  function wasChangedMeanwhile(path: string): boolean {
    const real = view.staged.has(path) ? undefined : statOf(join(project, path));
    return real !== undefined && !real.isDirectory() && real.ctimeMs > laidAt + 1;
  }

  return {
    isOutput: (path) => isSecretFile(path) || (!sources.has(path) && isIgnored(path)),
    objection(path, isOutput) {
      if (view.standIns.has(path)) return 'it is a secret file';
      const isRealSecret = isSecretFile(path) && trees.real.kindOf(path) !== undefined;
      // Packages come with certificates, which are not hidden and which an install replaces.
      if (isRealSecret && (sources.has(path) || !trees.before.kindOf(path))) return 'it is a secret file';
      if (isOutput) return undefined;
      if (path.split('/').includes('.git')) return 'git’s own files are never changed';
      if (view.hidden.has(path) && !view.staged.has(path)) return 'it is a secret file';
      const isSame = () => isSameVersion(written.read(path), trees.known.read(path));
      if (isOutside(path) && !isSame()) return 'it is outside the workspace';
      return wasChangedMeanwhile(path) ? 'it changed on the disk while the command ran' : undefined;
    },
  };
}

function bulkyRule({ view, changes, written, kept }: Touched): (path: string) => boolean {
  let stored = view.staged.size;
  const bulky = new Set<string>();
  for (const path of changes.written) {
    if (view.staged.has(path) || [path, ...foldersAbove(path)].some((one) => kept.holds(one))) continue;
    const size = { paths: 0, bytes: 0 };
    for (const inner of pathsFrom(written, path)) {
      size.bytes += written.details(inner).size;
      if (++size.paths > MAX_STORED_TMP.pathsAtOnce) break;
    }
    const isSmall = size.paths <= MAX_STORED_TMP.pathsAtOnce && size.bytes <= MAX_STORED_TMP.bytesAtOnce;
    if (isSmall && stored + size.paths <= MAX_STORED_TMP.paths) stored += size.paths;
    else bulky.add(path);
  }
  return (path) => !view.staged.has(path) && (bulky.has(path) || kept.holds(path));
}

function collectGit(
  { view, trees, changes, written }: Touched,
  { survey, gitPosition }: Collecting,
  collected: Collected,
): void {
  const edits = new Map<string, Version | null>();
  let [hasMoved, bytes] = [false, 0];
  for (const path of changes.written.flatMap((one) => [...pathsFrom(written, one)])) {
    if (written.kindOf(path) !== 'file') continue;
    if (isLasting(path)) {
      bytes += written.details(path).size;
      if (bytes > MAX_CHANGED_BYTES || edits.size > MAX_CHANGED_PATHS) throw new Refusal(TOO_MUCH_FOR_GIT);
      edits.set(path, written.read(path));
    }
    hasMoved ||= isHistory(path) && !isSameVersion(written.read(path), trees.known.read(path));
  }
  for (const path of changes.gone) if (isLasting(path) && !path.includes('objects/')) edits.set(path, null);
  if (hasMoved) collected.notes.push(HISTORY_NOTE);
  const stash = edits.get('refs/stash');
  if (stash && !isSameVersion(stash, trees.real.read('refs/stash')) && !view.staged.get('refs/stash'))
    collected.notes.push(STASH_NOTE);
  collected.gitEdits = withPosition(edits, survey.git, gitPosition);
}

function* pathsFrom(tree: Tree, path: string): Generator<string> {
  if (!tree.kindOf(path)) return;
  yield path;
  for (const name of tree.list(path).keys()) yield* pathsFrom(tree, joinPath(path, name));
}

interface Sorting {
  view: AreaTrees;
  written: Tree;
  isOutput: (path: string) => boolean;
  /** Why a change to this path can be neither an edit nor output. */
  objection?: (path: string, isOutput: boolean) => string | undefined;
}

const TOO_MUCH = `It changed more than ${formatNumber(MAX_CHANGED_PATHS)} paths or ${MAX_CHANGED_BYTES / MEBIBYTE} MiB, so nothing was kept. Add its output to .gitignore.`;

/** Sorts what a job did into edits, output for the cache, and what is `lost`, with the reason. */
class SortedChanges {
  readonly edits = new Map<string, SandboxEdit>();
  readonly output: OutputChange[] = [];
  readonly lost: { path: string; reason: string }[] = [];
  readonly #sorting: Sorting;
  #bytes = 0;

  constructor(sorting: Sorting) {
    this.#sorting = sorting;
  }

  /** Says whether the session will see the path as the job left it. */
  add(path: string, isGone: boolean): boolean {
    const { view, written, isOutput, objection } = this.#sorting;
    const root = [...foldersAbove(path)].findLast(isOutput) ?? (isOutput(path) && path);
    const reason = objection?.(path, root !== false);
    if (reason) return isGone && !view.before.kindOf(path) ? false : this.#lose(path, reason);
    if (root) {
      if (hasNameBytes(path)) return this.#lose(path, 'it is ignored, and its name is not UTF-8');
      this.output.push({ path, root, isGone });
      return !view.known.kindOf(path);
    }

    const kind = isGone ? undefined : written.kindOf(path);
    if (!isGone && !kind) return false;
    if (kind === 'directory') {
      const names = [...written.list(path).keys()];
      if (names.length === 0 || view.known.kindOf(path)) this.#edit(path, written.read(path));
      for (const name of names) this.add(joinPath(path, name), false);
      return true;
    }
    const sizes = [kind && written, view.known.kindOf(path) && view.known].map((tree) => tree?.details(path).size ?? 0);
    if (Math.max(...sizes) > MAX_FILE_BYTES) return this.#lose(path, `it is over ${MAX_FILE_BYTES / MEBIBYTE} MiB`);

    const held = new Set([...view.known.list(path).keys(), ...view.before.list(path).keys()]);
    const isEmptied = [...held].map((name) => this.add(joinPath(path, name), true)).every(Boolean);
    if (!isEmptied) return isGone ? false : this.#lose(path, 'the folder in its place holds ignored or secret files');
    this.#edit(path, kind ? written.read(path) : null);
    return true;
  }

  #edit(path: string, version: Version | null): void {
    const { view, written } = this.#sorting;
    const { known } = view;
    const replaced = known.read(path);
    if (this.edits.has(path) || isSameVersion(version, replaced)) return;
    const { folder } = splitPath(path);
    if (version && known.kindOf(folder) !== 'directory') this.#edit(folder, written.read(folder) ?? DIRECTORY);
    this.edits.set(path, { version, replaced });
    this.#bytes += (version?.content.length ?? 0) + (replaced?.content.length ?? 0);
    if (this.edits.size > MAX_CHANGED_PATHS || this.#bytes > MAX_CHANGED_BYTES) throw new Refusal(TOO_MUCH);
  }

  #lose(path: string, reason: string): false {
    this.lost.push({ path, reason });
    return false;
  }
}
