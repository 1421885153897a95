import { Refusal } from '../../../../shared/errors.ts';
import { nameOfBytes } from '../../../core/files/disk-paths.ts';
import { objectsIn } from '../../../core/files/git.ts';
import { foldersAbove, joinPath, splitPath } from '../../../core/files/paths.ts';
import { ended, type Repository } from './repository.ts';

// Reads and writes just those of git's trees that lead to some paths, so that a commit costs no more in a large repository.
// Paths count from the top of the repository.

export interface TreeEntry {
  mode: string;
  id: string;
}
/** The entries of some folders, by folder and name. */
type Trees = Map<string, Map<string, TreeEntry>>;

export const SUBMODULE = '160000';
const FOLDER = '40000';

/** Gives the content of each object, and names its path if git cannot. */
export async function readObjects<Wanted extends { path: string; id: string }>(
  repository: Repository,
  wanted: Wanted[],
): Promise<(Wanted & { content: Buffer })[]> {
  const output = await repository.bytes(['cat-file', '--batch'], { input: wanted.map(({ id }) => `${id}\n`).join('') });
  const contents = objectsIn(output);
  return wanted.map((object, index) => {
    const content = contents[index];
    if (!content) throw new Refusal(`Git cannot read its copy of ${object.path || '.'}. "git fsck" says why.`);
    return { ...object, content };
  });
}

/** The folders that lead to the paths, and all that lie at or under one. It reads a level at a time. */
async function readTrees(repository: Repository, commit: string | undefined, paths: string[]): Promise<Trees> {
  const trees: Trees = new Map();
  if (!commit) return trees;
  const [named, ways] = [new Set(paths), new Set(paths.flatMap((path) => [...foldersAbove(path)]))];
  // In a tree, an id is stored as bytes, and so is half as long as in hex.
  const pattern = new RegExp(`0*(\\d+) ([^\0]+)\0(.{${commit.length / 2}})`, 'gs');
  for (let level = [{ path: '', id: `${commit}^{tree}`, isWhole: false }]; level.length > 0;) {
    const folders = await readObjects(repository, level);
    level = [];
    for (const folder of folders) {
      const entries = new Map<string, TreeEntry>();
      trees.set(folder.path, entries);
      for (const [, mode = '', bytes = '', raw = ''] of folder.content.toString('latin1').matchAll(pattern)) {
        const [name, id] = [nameOfBytes(Buffer.from(bytes, 'latin1')), Buffer.from(raw, 'latin1').toString('hex')];
        const path = joinPath(folder.path, name);
        const isWhole = folder.isWhole || named.has(path);
        entries.set(name, { mode, id });
        if (mode === FOLDER && (isWhole || ways.has(path))) level.push({ path, id, isWhole });
      }
    }
  }
  return trees;
}

/** A commit's files, links and submodules: at least those at, above or under the paths. `commit` is a whole id. */
export async function filesAround(repository: Repository, commit: string | undefined, paths: string[]) {
  const trees = await readTrees(repository, commit, paths);
  return [...trees].flatMap(([folder, entries]) =>
    [...entries].flatMap(([name, entry]) => (entry.mode === FOLDER ? [] : { ...entry, path: joinPath(folder, name) })),
  );
}

/** Gives the id of a commit's tree with these files put in. A null entry removes its file. */
export async function changeTree(
  repository: Repository,
  commit: string | undefined,
  changes: Map<string, TreeEntry | null>,
): Promise<string> {
  const trees = await readTrees(repository, commit, [...changes.keys()]);
  const entriesOf = (folder: string) => trees.get(folder) ?? new Map<string, TreeEntry>();
  const put = (path: string, entry: TreeEntry | null) => {
    const { folder, name } = splitPath(path);
    const entries = entriesOf(folder);
    trees.set(folder, entries);
    if (entry) entries.set(name, entry);
    else entries.delete(name);
  };
  for (const [path, entry] of changes) put(path, entry);

  const write = async (folders: string[]) => {
    const lines = folders.flatMap((folder) => [...Array.from(entriesOf(folder), lineOf), '']);
    // A partial clone lacks some of the objects that its trees name.
    return (await repository.text(['mktree', '-z', '--batch', '--missing'], { input: ended(lines) })).split('\n');
  };
  const changed = new Set(changes.keys().flatMap(foldersAbove));
  const byDepth = Map.groupBy(changed, (folder) => folder.split('/').length);
  for (let depth = byDepth.size; depth > 0; depth--) {
    const folders = byDepth.get(depth) ?? [];
    const filled = folders.filter((folder) => entriesOf(folder).size > 0);
    // An emptied folder goes, unless a file has taken its place.
    for (const folder of folders) if (!changes.get(folder)) put(folder, null);
    const ids = await write(filled);
    for (const [index, folder] of filled.entries()) put(folder, { mode: FOLDER, id: ids[index] ?? '' });
  }
  return (await write(['']))[0] ?? '';
}

function lineOf([name, { mode, id }]: [string, TreeEntry]): string {
  return `${mode} ${mode === FOLDER ? 'tree' : mode === SUBMODULE ? 'commit' : 'blob'} ${id}\t${name}`;
}
