import { execFile } from 'node:child_process';
import { lstatSync, mkdirSync, readdirSync, rmSync, type Stats } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { rgPath } from '@vscode/ripgrep';
import { Refusal } from '../../../shared/errors.ts';
import { MEBIBYTE } from '../../vfs/limits.ts';
import { foldersAbove, pathWithin } from '../../vfs/paths.ts';

export const SYSTEM_PATH = '/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin';

const REMOVE = 'rm -rf "$1" 2>/dev/null || { chmod -R u+rwX "$1"; rm -rf "$1"; }';

const execute = promisify(execFile);

/** Runs a tool of the system, never one that a job chose. */
export function runTool(command: string, args: string[], env: NodeJS.ProcessEnv = { PATH: SYSTEM_PATH }) {
  return execute(command, args, { cwd: '/', env, maxBuffer: 256 * MEBIBYTE });
}

/** What a tool printed, for one that does the rest of its work when a part fails. */
export function outputOf(run: Promise<{ stdout: string }>): Promise<string> {
  return run.then(
    ({ stdout }) => stdout,
    (error: unknown) => {
      if (error instanceof Error && 'code' in error && typeof error.code === 'number' && 'stdout' in error)
        return String(error.stdout);
      throw error;
    },
  );
}

export function splitNames(output: string): string[] {
  return output.split('\0').slice(0, -1);
}

/** Every file, ignored or not, outside the folders of the names in `skipped`. */
export async function filesIn(folder: string, skipped: string[]): Promise<string[]> {
  const globs = skipped.map((name) => `--glob=!${name}/`);
  const args = ['--no-config', '--files', '--hidden', '--no-ignore', '--null', ...globs];
  const listed = await outputOf(execute(rgPath, args, { cwd: folder, maxBuffer: 256 * MEBIBYTE }));
  return splitNames(listed);
}

/** By their text alone: no link is followed. */
export function isWithin(folder: string, path: string): boolean {
  return folder === '/' || pathWithin(folder, path) !== undefined;
}

/** Follows no last link. Undefined also for what cannot be reached. */
export function statOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Sorted. A path that cannot be listed has none. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).toSorted();
  } catch {
    return [];
  }
}

export function checkRelative(path: string): void {
  if (path.split('/').some((name) => ['', '.', '..'].includes(name)) || path.includes('\0'))
    throw new Refusal(`${JSON.stringify(path)} is not a path inside the folder. Give a relative one, without dots.`);
}

/** Programs leave folders that even their owner may not enter or write, and so does the kernel's overlay. */
export async function removeTree(path: string): Promise<void> {
  const found = statOf(path);
  if (found?.isDirectory()) await runTool('sh', ['-c', REMOVE, 'sh', path]);
  else if (found) await rm(path, { force: true });
}

/** Makes real folders lead to `path`, and removes what is there. So nothing is ever written through a link. */
export async function makeRoom(root: string, path: string): Promise<string> {
  for (const folder of [...foldersAbove(path)].toReversed()) makeFolder(join(root, folder));
  await removeTree(join(root, path));
  return join(root, path);
}

export function makeFolder(path: string): void {
  const found = statOf(path);
  if (found?.isDirectory()) return;
  if (found) rmSync(path);
  mkdirSync(path);
}
