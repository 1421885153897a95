import { posix } from 'node:path';
import { MEBIBYTE } from '../../../core/files/limits.ts';
import { joinPath, pathWithin, splitPath } from '../../../core/files/paths.ts';
import type { Tree } from '../../../core/files/tree.ts';
import type { RunInSandbox, SandboxJob } from '../sandbox-job.ts';
import { treesOf, type AreaView } from './area-view.ts';
import type { JobPaths } from './route.ts';

// An overlay renames only a folder that the job itself has made. So a job that failed to rename one runs again, on a copy.

const FAILED_RENAME = /cross-device link/i;
const MAX_LINES = 20;
const MAX_RERUNS = 3;
const MAX_SEARCHED_FOLDERS = 5000;
/** How much is copied for a program that names no folder. A small file counts as the least. */
const BLIND_COPY = { bytes: 64 * MEBIBYTE, leastBytes: MEBIBYTE / 64 };

/** Ends an attempt before anything of it is kept. */
class Stuck extends Error {
  readonly folders: string[];

  constructor(folders: string[]) {
    super('A folder could not be renamed.');
    this.folders = folders;
  }
}

export function withFolderMoves(run: RunInSandbox): RunInSandbox {
  const attempt: RunInSandbox = (job, signal) =>
    run(job, signal).catch((error: unknown) => {
      if (!(error instanceof Stuck)) throw error;
      return attempt({ ...job, copiedFirst: [...(job.copiedFirst ?? []), error.folders] }, signal);
    });
  return attempt;
}

interface Attempt {
  printed: string;
  views: AreaView[];
  paths: JobPaths;
  /** It has done something that a second run would do again. */
  hadEffects: boolean;
}

/** Throws if the job is to run again. Otherwise it gives the notes for the job's reader. */
export function checkFolderMoves({ copiedFirst = [], cwd }: SandboxJob, attempt: Attempt): string[] {
  if (!FAILED_RENAME.test(attempt.printed)) return [];
  const lines = attempt.printed
    .split('\n')
    .filter((line) => FAILED_RENAME.test(line))
    .slice(0, MAX_LINES);
  const copied = copiedFirst.flat();
  const named = lines.flatMap((line) => sourceIn(line) ?? []);
  const suspects = named.length > 0 ? foldersNamed(named, cwd, attempt, copied.length > 0) : smallFolders(attempt);
  const folders = suspects.filter((folder) => !copied.includes(folder));
  if (folders.length > 0 && !attempt.hadEffects && copiedFirst.length < MAX_RERUNS) throw new Stuck(folders);
  if (folders.length === 0 && named.length > 0) return [];
  return [
    'A folder that was there before the command cannot be renamed in the sandbox, except by mv. To let another program ' +
      'rename it, start with: mv FOLDER FOLDER.tmp && mv FOLDER.tmp FOLDER',
  ];
}

/** A job that is stuck a second time is likely to be in a loop, so it gets the neighbours of each folder too. */
function foldersNamed(words: string[], cwd: string, { views, paths }: Attempt, withNeighbours: boolean) {
  const roots = new Map([
    ['project', paths.project],
    ['tmp', paths.tmp],
  ]);
  const areas = views.flatMap((view) => {
    const root = roots.get(view.area.kind);
    return root ? { root, tree: treesOf(view).before } : [];
  });
  const locate = (word: string) => {
    const inWorkspace = pathWithin(paths.workspace, word);
    const place = posix.resolve(paths.realWorkspace, ...(inWorkspace === undefined ? [cwd, word] : [inWorkspace]));
    const exact = areas.map((area) => ({ ...area, path: pathWithin(area.root, place) ?? '' }));
    const found = exact.filter(({ tree, path }) => path && tree.kindOf(path) === 'directory');
    if (found.length > 0 || posix.isAbsolute(word)) return found;
    // The script may have gone to any folder since it started.
    const end = posix.normalize(word).replaceAll(/^(?:\.\.\/)+|\/$/g, '');
    return areas.flatMap((area) => foldersEndingIn(area.tree, end).map((path) => ({ ...area, path })));
  };
  const folders = words
    .flatMap(locate)
    .flatMap(({ root, tree, path }) =>
      (withNeighbours ? [path, ...foldersIn(tree, splitPath(path).folder)] : [path]).map((one) => `${root}/${one}`),
    );
  return [...new Set(folders)];
}

/** The workspace's top folders, as far as they are quickly copied. Every folder in a copy can be renamed. */
function smallFolders({ views, paths }: Attempt): string[] {
  const view = views.find(({ area }) => area.kind === 'project');
  if (!view) return [];
  const tree = treesOf(view).before;
  let room = BLIND_COPY.bytes;
  const fits = (folder: string) => {
    const inside = [folder];
    let left = room;
    for (const path of inside) {
      if ((left -= Math.max(tree.details(path).size, BLIND_COPY.leastBytes)) < 0) return false;
      for (const name of tree.list(path).keys()) inside.push(joinPath(path, name));
    }
    room = left;
    return true;
  };
  const tops = foldersIn(tree, pathWithin(paths.project, paths.realWorkspace) ?? '');
  return tops.filter(fits).map((folder) => `${paths.project}/${folder}`);
}

/** As Python, Node, Go, Ruby and Java word it. Rust names no path. */
function sourceIn(line: string): string | undefined {
  const forms = [/(['"])(?<path>.+?)\1 -> /, /rename (?<path>\S+) \S+: /, / - \((?<path>.+), /, /: (?<path>.+) -> /];
  return forms.map((form) => form.exec(line.slice(0, 2000))?.groups?.path).find(Boolean);
}

function foldersIn(tree: Tree, folder: string): string[] {
  return [...tree.list(folder)].flatMap(([name, kind]) =>
    kind === 'directory' && name !== 'node_modules' && !name.startsWith('.') ? joinPath(folder, name) : [],
  );
}

function foldersEndingIn(tree: Tree, end: string): string[] {
  const searched = [''];
  for (const folder of searched) if (searched.length < MAX_SEARCHED_FOLDERS) searched.push(...foldersIn(tree, folder));
  return searched.map((folder) => joinPath(folder, end)).filter((path) => tree.kindOf(path) === 'directory');
}
