import { existsSync, globSync } from 'node:fs';
import { readdir, readlink, realpath, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { Refusal } from '../../../shared/errors.ts';
import { plural } from '../../../shared/format.ts';
import type { Prunable, Pruned } from '../../../shared/storage.ts';
import { pruneCache } from '../../tools/real-shell/sandbox/cache-upkeep.ts';
import { isWithin, outputOf, runTool } from '../../tools/real-shell/sandbox/disk.ts';
import { oldLogFiles } from '../../platform/log/log.ts';
import { backupPath, listBackups } from '../../platform/database/backups.ts';
import type { Store } from '../../platform/database/store.ts';
import { lacksRoom } from '../../platform/database/errors.ts';
import { findTask } from '../tasks/records.ts';
import { checkoutGit } from '../tasks/worktree/checkout.ts';
import { measureArea, pathOfArea, type Data } from './areas.ts';
import { finishDeletions, shrink } from './deletion.ts';

/** Gives a sentence for each thing that it kept. */
type Pruner = (data: Data, environment: NodeJS.ProcessEnv) => Promise<string[]>;

const PRUNERS: Record<Prunable, Pruner> = {
  async database({ open }) {
    try {
      // Free pages go first, as deleting rows needs room in the log.
      await shrink(open());
      await finishDeletions(open());
    } catch (error) {
      if (!lacksRoom(error)) throw error;
      throw new Refusal(
        'The database needs a little free space before it can give any back. First prune another kind, such as cache or backups.',
      );
    }
    return [];
  },
  async cache({ file }) {
    const { inUse } = await pruneCache(dirname(file));
    return inUse.length > 0 ? [`Kept what is in use by ${plural(inUse.length, 'running command')}.`] : [];
  },
  worktrees: ({ file, open }, environment) => pruneWorktrees(open(), pathOfArea(file, 'worktrees'), environment),
  async bundles({ file, open }) {
    const folder = pathOfArea(file, 'bundles');
    const ids = existsSync(folder) ? await readdir(folder) : [];
    const ended = ids.filter((id) => (findTask(open(), id)?.status ?? 'running') !== 'running');
    await removeAll(ended.map((id) => join(folder, id)));
    const left = ids.length - ended.length;
    return left > 0 ? [`Kept ${plural(left, 'folder')} whose task has not ended, or has no record.`] : [];
  },
  adapters: ({ file }) => removeUnlessAgentRuns(file, ['adapters/*']),
  codex: ({ file }) => removeUnlessAgentRuns(file, ['codex/*/!(auth.json)', 'codex/*/.*']),
  backups: ({ file }) =>
    removeAll(
      listBackups(file)
        .slice(1)
        .map(({ name }) => backupPath(file, name)),
    ),
  logs: ({ file }) => removeAll(oldLogFiles(dirname(file))),
};

export async function prune(data: Data, area: Prunable, environment: NodeJS.ProcessEnv): Promise<Pruned> {
  const before = await measureArea(data, area);
  const kept = await PRUNERS[area](data, environment);
  return { freedBytes: Math.max(0, before - (await measureArea(data, area))), kept };
}

async function removeAll(paths: string[]): Promise<string[]> {
  for (const path of paths) await rm(path, { recursive: true, force: true });
  return [];
}

/** An agent works in a folder of its own, and npm in the adapter's. */
async function removeUnlessAgentRuns(file: string, patterns: string[]): Promise<string[]> {
  const home = await realpath(dirname(file));
  const isAgents = (folder: string) =>
    ['agent-sessions', 'adapters'].some((name) => isWithin(join(home, name), folder));
  if ((await workingFolders()).some(isAgents))
    return ['Kept everything, as an outside agent is running or being fetched.'];
  return removeAll(globSync(patterns, { cwd: home }).map((path) => join(home, path)));
}

/** Git removes each, and so refuses what it would refuse the person. Gives a sentence for each that stays. */
async function pruneWorktrees(store: Store, root: string, env: NodeJS.ProcessEnv): Promise<string[]> {
  if (!existsSync(root)) return [];
  const kept: string[] = [];
  for (const repository of await foldersIn(await realpath(root))) {
    for (const top of await foldersIn(repository)) {
      const reason = (await whyInUse(store, top)) ?? (await remove(top, env));
      if (reason) kept.push(`Kept ${top}: ${reason}.`);
    }
  }
  return kept;
}

async function whyInUse(store: Store, top: string): Promise<string | undefined> {
  const taskId = /^task\.(.+)/.exec(basename(top))?.[1];
  if (taskId && findTask(store, taskId)?.status === 'running') return 'its task has not ended';
  return (await workingFolders()).some((folder) => isWithin(top, folder)) ? 'a program is running in it' : undefined;
}

/** Returns the reason if the worktree cannot be removed. */
async function remove(top: string, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  const git = (...args: string[]) => checkoutGit(args, top, env);
  try {
    // This is asked explicitly, because a setting can hide untracked files from git's own check.
    if (await git('status', '--porcelain', '--untracked-files=normal')) return 'it has uncommitted work';
    if (!(await git('branch', '--show-current'))) return 'it is on no branch, so its commits would be lost';
    await git('worktree', 'remove', top);
    return undefined;
  } catch (error) {
    if (!(error instanceof Error && 'stderr' in error)) throw error;
    return `git refused (${String(error.stderr).trim().split('\n', 1)[0] || error.message})`;
  }
}

/** The working folders of all visible processes. Seats belong to the window, so a command cannot ask which are open. */
async function workingFolders(): Promise<string[]> {
  if (process.platform !== 'linux') {
    const lines = (await outputOf(runTool('lsof', ['-d', 'cwd', '-Fn']))).split('\n');
    return lines.filter((line) => line.startsWith('n')).map((line) => line.slice(1));
  }
  const processes = (await readdir('/proc')).filter((name) => /^\d+$/.test(name));
  return Promise.all(processes.map((id) => readlink(`/proc/${id}/cwd`).catch(() => '/')));
}

async function foldersIn(folder: string): Promise<string[]> {
  const found = await readdir(folder, { withFileTypes: true });
  return found.filter((one) => one.isDirectory()).map(({ name }) => join(folder, name));
}
