import { hash } from 'node:crypto';
import { existsSync, lstatSync, readFileSync, statSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Refusal } from '../../../../shared/errors.ts';
import { formatNumber } from '../../../../shared/format.ts';
import { Mirror } from '../../../tools/shell/portable/native/mirror.ts';
import type { Entry } from '../../../core/files/layers.ts';
import { MAX_CHANGED_BYTES, MAX_CHANGED_PATHS, MEBIBYTE } from '../../../core/files/limits.ts';
import { foldersAbove, joinPath } from '../../../core/files/paths.ts';
import { RealFolder } from '../../../core/files/real-folder.ts';
import { asBuffer, isSameVersion, type Version } from '../../../core/files/version.ts';
import { Git, type Checkout } from './checkout.ts';

const MAX_POINTER_BYTES = 1024;

const pathOf = (indexRow: string) => indexRow.slice(indexRow.indexOf('\t') + 1);

interface Comparison {
  base: string;
  /** When the task began. */
  since: number;
  home: string;
  isCounted(path: string): boolean;
}

/**
 * How the files on the disk differ from a commit, by path from the checkout's top. Git works in a stand-in that borrows
 * only the objects. So it runs nothing that the repository configures, and no index of the agent's can hide a change.
 */
export async function differencesFrom(checkout: Checkout, comparison: Comparison, signal: AbortSignal) {
  const scratch = new Mirror(await mkdtemp(join(tmpdir(), 'quarterdeck-scratch-')));
  try {
    const git = await standIn(checkout, comparison, scratch, signal);
    const head = await checkout.git.ask(['rev-parse', 'HEAD']);
    const leftOut = await leftOutBySparseCheckout(checkout, head, scratch, git);
    await git.ask(['read-tree', comparison.base]);
    const [tracked, added, committed, inCommits] = await Promise.all([
      git.names(['ls-files', '-z', '--stage']),
      git.names(['ls-files', '-z', '--others', '--exclude-standard']),
      // An ignored file counts once it is committed.
      git.names(['diff-tree', '-z', '-r', '--name-only', '--diff-filter=A', comparison.base, head]),
      git.names(['diff-tree', '-z', '-r', '--name-only', comparison.base, head]),
    ]);
    // A file that a sparse checkout leaves out is taken from the last commit.
    const onlyInCommits = new Set(inCommits.filter((path) => leftOut.has(path)));
    const submodules = new Set(tracked.filter((row) => row.startsWith('160000')).map(pathOf));
    const modified = (await git.names(['ls-files', '-z', '--modified'])).filter(
      (path) => !submodules.has(path) && (!leftOut.has(path) || onlyInCommits.has(path)),
    );
    const paths = [
      ...new Set([...modified, ...added, ...committed, ...newIgnoreFiles(checkout.top, tracked.map(pathOf))]),
    ].filter((path) => comparison.isCounted(path));
    refuseExcess(checkout.top, paths);

    async function extract(commit: string, wanted: string[]): Promise<RealFolder> {
      const folder = scratch.addFolder(commit);
      if (wanted.length > 0) {
        await git.ask(['read-tree', commit]);
        const names = wanted.map((path) => `${path}\0`).join('');
        await git.ask(['checkout-index', `--prefix=${folder}/`, '-z', '--stdin'], names);
      }
      return new RealFolder(folder, comparison.home);
    }
    const before = await extract(comparison.base, modified);
    const atHead = await extract(head, [...onlyInCommits]);
    const onDisk = new RealFolder(checkout.top, comparison.home);
    return entriesOf(paths, before, (path) => (onlyInCommits.has(path) ? atHead : onDisk));
  } finally {
    await rm(scratch.root, { recursive: true, force: true });
  }
}

async function standIn(checkout: Checkout, { since }: Comparison, scratch: Mirror, signal: AbortSignal): Promise<Git> {
  const { top, common, objectFormat, git } = checkout;
  const [described, ignores] = await Promise.all([
    git.find(['config', '--get-regexp', String.raw`^core\.(filemode|autocrlf|eol|precomposeunicode|ignorecase)$`]),
    git.find(['config', '--global', '--path', 'core.excludesfile']),
  ]);
  const settings = [
    ...[...(described ?? '').matchAll(/^core\.(\w+) (\w+)$/gm)].map(([, key, value]) => `${key} = ${value}`),
    ...(ignores ? [`excludesfile = ${JSON.stringify(ignores)}`] : []),
  ];
  scratch.addFile(
    'git/config',
    ['[core]', 'repositoryformatversion = 1', ...settings, '[extensions]', `objectformat = ${objectFormat}`, ''].join(
      '\n',
    ),
  );
  scratch.addFile('git/HEAD', 'ref: refs/heads/main\n');
  scratch.addFolder('git/refs');
  scratch.addFile('git/objects/info/alternates', `${join(common, 'objects')}\n`);
  // Ignore rules that changed during the task may have been written by the agent, and they show in no diff.
  const exclude = join(common, 'info/exclude');
  if (existsSync(exclude) && statSync(exclude).ctimeMs < since)
    scratch.addFile('git/info/exclude', readFileSync(exclude));
  return new Git(top, signal, {
    GIT_DIR: join(scratch.root, 'git'),
    GIT_WORK_TREE: top,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_CONFIG_GLOBAL: '/dev/null',
  });
}

/**
 * The files of `head` that are absent because the checkout's patterns exclude them. Git applies the patterns afresh, over
 * an empty folder, since the marks in the agent's own index could hide a deletion.
 */
async function leftOutBySparseCheckout(
  checkout: Checkout,
  head: string,
  scratch: Mirror,
  git: Git,
): Promise<Set<string>> {
  const isOn = async (key: string) => (await checkout.git.find(['config', '--type=bool', key])) === 'true';
  const patterns = join(checkout.own, 'info/sparse-checkout');
  if (!existsSync(patterns) || !(await isOn('core.sparseCheckout'))) return new Set();

  scratch.addRealFile('git/info/sparse-checkout', patterns);
  const settings = ['core.sparseCheckout=true', `core.sparseCheckoutCone=${await isOn('core.sparseCheckoutCone')}`];
  const empty = scratch.addFolder('empty');
  const sparse = ['-C', empty, `--work-tree=${empty}`, ...settings.flatMap((setting) => ['-c', setting])];
  await git.ask(['read-tree', head]);
  await git.ask([...sparse, 'sparse-checkout', 'reapply']);
  const excluded = (await git.names([...sparse, 'ls-files', '-z', '-t'])).filter((row) => row.startsWith('S '));
  await git.ask(['read-tree', head]);
  const absent = new Set(await git.names(['ls-files', '-z', '--deleted']));
  return new Set(excluded.map((row) => row.slice('S '.length)).filter((path) => absent.has(path)));
}

/** A new .gitignore that ignores itself would hide files without a trace. Tools write those only in untracked folders, which are skipped. */
function newIgnoreFiles(top: string, tracked: string[]): string[] {
  const known = new Set(tracked);
  return [...new Set(['', ...tracked.flatMap((path) => [...foldersAbove(path)])])]
    .map((folder) => joinPath(folder, '.gitignore'))
    .filter((path) => !known.has(path) && existsSync(join(top, path)));
}

function refuseExcess(top: string, paths: string[]): void {
  const sizeOf = (path: string) => (existsSync(join(top, path)) ? lstatSync(join(top, path)).size : 0);
  if (paths.length <= MAX_CHANGED_PATHS && paths.reduce((sum, path) => sum + sizeOf(path), 0) <= MAX_CHANGED_BYTES)
    return;
  throw new Refusal(
    `${top} has more changes than can be verified: the limits are ${formatNumber(MAX_CHANGED_PATHS)} files and ` +
      `${MAX_CHANGED_BYTES / MEBIBYTE} MiB. Remove build output, or add it to .gitignore.`,
  );
}

function entriesOf(paths: string[], before: RealFolder, sourceOf: (path: string) => RealFolder): Map<string, Entry> {
  const entries = new Map<string, Entry>();
  for (const path of paths) {
    const after = sourceOf(path);
    // Git lists a repository within as one folder. Another agent's worktree is not this one's work.
    if (path.endsWith('/')) {
      const isWorktree = after.kindOf(`${path}.git`) === 'file';
      if (!isWorktree)
        for (const file of filesUnder(after, path.slice(0, -1)))
          entries.set(file, { base: null, version: after.read(file) });
      continue;
    }
    const [base, version] = [before.read(path), after.read(path)];
    if (!isSameVersion(base, version) && !isFetchedFrom(base, version)) entries.set(path, { base, version });
  }
  return entries;
}

function filesUnder(tree: RealFolder, folder: string): string[] {
  return [...tree.list(folder)]
    .filter(([name]) => name !== '.git')
    .flatMap(([name, kind]) => (kind === 'directory' ? filesUnder(tree, `${folder}/${name}`) : `${folder}/${name}`));
}

/** Git LFS commits a pointer to the content. Its filter is not run, so the two are compared here. */
function isFetchedFrom(pointer: Version | null, file: Version | null): boolean {
  if (!pointer || !file || pointer.content.length > MAX_POINTER_BYTES) return false;
  return asBuffer(pointer.content).includes(`\noid sha256:${hash('sha256', file.content)}\n`);
}
