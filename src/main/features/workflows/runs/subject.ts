import { z } from 'zod';
import { unlessThrown } from '../../../../shared/errors.ts';
import { formatNumber, plural } from '../../../../shared/format.ts';
import { DEPENDENCIES, readOnly } from '../../../core/files/folder-history.ts';
import { blockingGit, unignoredFiles } from '../../../core/files/git.ts';
import { realFolderOf } from '../../../core/files/layer-tree.ts';
import { countChangedFiles } from '../../../core/files/layers.ts';
import { joinPath } from '../../../core/files/paths.ts';
import type { Tree } from '../../../core/files/tree.ts';
import type { Store } from '../../../platform/database/store.ts';
import type { Args } from '../format/args.ts';
import { fill } from '../format/expressions.ts';
import type { Workflow } from '../format/workflow.ts';

// How much code a run is about, as far as its arguments tell. Only the estimate uses this, so a rough answer now beats an exact one.

export const subjectSchema = z.object({ name: z.string(), bytes: z.number() });
export type Subject = z.infer<typeof subjectSchema>;

const GIT_PATIENCE_MS = 2000;
const MAX_MEASURED_FILES = 2000;
const MAX_PATHS = 200;
/** Nobody reads more of one file, such as a lock file. */
const MAX_FILE_BYTES = 40_000;
/** A changed line is read with the code around it. */
const BYTES_A_CHANGED_LINE = 120;
const LINES_A_FILE = 40;
const UNSEEN_CHANGE_LINES = 300;
const NOT_CODE = /\.(png|jpe?g|gif|webp|ico|svg|pdf|zip|gz|woff2?|ttf|mp[34]|wasm|lock|map)$/i;
const NAMES_A_CHANGE = /\b(staged|uncommitted|last commit|(?:the|this|my) diff)\b/i;
const TRUNKS = ['origin/HEAD', 'main', 'master'];

type Git = ReturnType<typeof blockingGit>;

/** The change that the run is about, or the paths that its arguments name, or else the whole workspace. */
export function measureSubject(
  store: Store,
  { workspace, layerId }: { workspace: string; layerId?: number | undefined },
  { rounds, passed }: Workflow,
  args: Args,
): Subject {
  const options = { ...readOnly(workspace), timeout: GIT_PATIENCE_MS };
  const text = Object.values({ ...args, ...passed }).join('\n');
  const diff = rounds.find(({ type }) => type === 'diff');
  const target = diff
    ? fill(diff.target, (name) => args[name.slice('args.'.length)] ?? '')
    : NAMES_A_CHANGE.exec(text)?.[1];
  if (target !== undefined) {
    const staged = layerId === undefined ? 0 : countChangedFiles(store, layerId);
    const change = changeAt(blockingGit(options), target.trim(), staged);
    if (change) return change;
    if (diff) return { name: 'a change of usual size', bytes: UNSEEN_CHANGE_LINES * BYTES_A_CHANGED_LINE };
  }

  const tree = realFolderOf(store, workspace);
  const listed = unignoredFiles(options) ?? [];
  const all = (listed.length > 0 ? listed : walk(tree)).filter((file) => !NOT_CODE.test(file));
  const paths = pathsIn(text).filter(
    (path) => unlessThrown(() => tree.kindOf(path)) !== undefined || path.includes('.'),
  );
  const named = all.filter((file) =>
    paths.some((path) => file.startsWith(`${path}/`) || `/${file}`.endsWith(`/${path}`)),
  );
  const files = named.length > 0 ? named : all;
  const stride = Math.max(1, Math.ceil(files.length / MAX_MEASURED_FILES));
  const sizeOf = (file: string) => Math.min(unlessThrown(() => tree.details(file).size) ?? 0, MAX_FILE_BYTES);
  const bytes = files.reduce((total, file, index) => total + (index % stride === 0 ? sizeOf(file) * stride : 0), 0);
  const count = plural(files.length, 'file');
  return {
    name: `${named.length > 0 ? `the ${count} named` : `the workspace's ${count}`}, ${formatNumber(Math.ceil(bytes / 1000))} kB`,
    bytes,
  };
}

/** A bare word such as "test" is a path only when it is a whole argument, or is quoted. */
function pathsIn(text: string): string[] {
  const quoted = [...text.matchAll(/["`]([^"`\n]+)["`]/g)].map(([, inside = '']) => inside);
  const words = text.split(/[\s,;:()"'`]+/).filter((word) => /[/\\]|\.\w/.test(word));
  const paths = [...text.split('\n'), ...quoted, ...words].map((path) =>
    path
      .trim()
      .replaceAll('\\', '/')
      .replace(/^(\.|\/workspace)\//, '')
      .replace(/\/?\.?$/, ''),
  );
  return [...new Set(paths)].filter(Boolean).slice(0, MAX_PATHS);
}

function changeAt(git: Git, target: string, stagedFiles: number): Subject | undefined {
  const isInProgress = /^(|staged|uncommitted|\w+ diff)$/i.test(target);
  if (isInProgress && stagedFiles > 0 && target.toLowerCase() !== 'uncommitted')
    return { name: plural(stagedFiles, 'staged file'), bytes: stagedFiles * LINES_A_FILE * BYTES_A_CHANGED_LINE };

  const branch = (name: string) => TRUNKS.map((trunk) => `${trunk}...${name}`);
  const commit = target.replace(/^last commit$/i, 'HEAD');
  let ranges = [...(/^([\da-f]{7,}|HEAD.*)$/.test(commit) ? [] : branch(commit)), `${commit}^!`];
  if (isInProgress) ranges = ['HEAD', ...branch('HEAD')];
  else if (target.includes('..')) ranges = [target.replace(/\.{2,3}/, '...')];
  for (const range of ranges) {
    const stat = git(
      'diff',
      '--no-ext-diff',
      '--no-textconv',
      '--ignore-submodules',
      '--numstat',
      '--end-of-options',
      range,
      '--',
    );
    const counts = [...stat.matchAll(/^(\d+)\t(\d+)\t/gm)].map(([, added, deleted]) => Number(added) + Number(deleted));
    const lines = counts.reduce((total, count) => total + count, 0);
    const bytes = counts.reduce((total, count) => total + Math.min(count * BYTES_A_CHANGED_LINE, MAX_FILE_BYTES), 0);
    if (lines > 0) return { name: `a change of ${plural(lines, 'line')}`, bytes };
  }
  return undefined;
}

/** For a folder that git does not know. */
function walk(tree: Tree): string[] {
  const [folders, files]: [string[], string[]] = [[''], []];
  for (const folder of folders) {
    if (files.length + folders.length > MAX_MEASURED_FILES) break;
    for (const [name, kind] of unlessThrown(() => tree.list(folder)) ?? []) {
      if (!DEPENDENCIES.test(name)) (kind === 'directory' ? folders : files).push(joinPath(folder, name));
    }
  }
  return files;
}
