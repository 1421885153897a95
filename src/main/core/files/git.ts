import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { outputOfProgram } from '../../platform/processes/run-program.ts';
import { MAX_CHANGED_BYTES } from './limits.ts';

// How git has a folder checked out. Git's own files are read, since this is asked after every script that writes.

/** Git keeps each of these markers during an operation. `git am` shares its folder with a rebase, so it comes first. */
const OPERATIONS = {
  'rebase-apply/applying': '"git am"',
  'rebase-apply': 'rebase',
  'rebase-merge': 'rebase',
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  BISECT_LOG: 'bisect',
};

/** What HEAD names in a repository that keeps its references in a reftable. */
const REFTABLE_HEAD = 'ref: refs/heads/.invalid';

/** A branch's name, or "commit 1a2b3c4" on none. During a rebase it is the branch being rebased. */
export function currentBranch(workspace: string): string | undefined {
  const git = gitFolderOf(workspace);
  if (!git) return undefined;
  const rebased = lineOf(join(git, 'rebase-merge/head-name')) ?? lineOf(join(git, 'rebase-apply/head-name'));
  const written = rebased?.startsWith('refs/') ? rebased : lineOf(join(git, 'HEAD'));
  const head = written === REFTABLE_HEAD ? askForHead(git) : written;
  return head && (/refs\/heads\/(.+)/.exec(head)?.[1] ?? `commit ${head.slice(0, 7)}`);
}

/** Such as "rebase", while one waits to be continued or aborted. */
export function unfinishedOperation(workspace: string): string | undefined {
  const git = gitFolderOf(workspace);
  return git && Object.entries(OPERATIONS).find(([marker]) => existsSync(join(git, marker)))?.[1];
}

/** The top of the repository around a folder. It goes by `.git`, since `core.worktree` could point git at another folder. */
export function topOf(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : topOf(dirname(folder));
}

/** In a linked worktree or a submodule, `.git` is a file that names the folder. */
function gitFolderOf(folder: string): string | undefined {
  const git = join(folder, '.git');
  if (existsSync(join(git, 'HEAD'))) return git;
  const named = lineOf(git)?.match(/^gitdir: (.+)/)?.[1];
  if (named) return resolve(folder, named);
  return dirname(folder) === folder ? undefined : gitFolderOf(dirname(folder));
}

function lineOf(file: string): string | undefined {
  try {
    return statSync(file).isFile() ? readFileSync(file, 'utf8').trim() : undefined;
  } catch {
    // A repository that cannot be read must not stop an edit.
    return undefined;
  }
}

function askForHead(git: string): string | undefined {
  const ask = (...args: string[]) => {
    const { status, stdout } = spawnSync('git', ['--git-dir', git, ...args, 'HEAD'], { encoding: 'utf8' });
    return status === 0 ? stdout.trim() : undefined;
  };
  return ask('symbolic-ref') ?? ask('rev-parse');
}

// Git for a repository that is not trusted. It runs no hook and no monitor, and fetches nothing.

export const NO_PROGRAMS = ['-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false'];
const LIST_SETTINGS = ['config', '--list', '--show-scope', '--null'];
const SETTING = /([^\0]*)\0([^\n\0]*)\n?([^\0]*)\0/g;
const NAMES_A_PROGRAM = /^(?:filter|hook)\./;

interface Options {
  cwd: string;
  env: NodeJS.ProcessEnv;
  timeout?: number;
}

/** A command that reads or writes working files also needs `withoutFilters`. */
export function guardedGit(args: string[], options: Options, input = ''): Promise<Buffer> {
  const env = { ...options.env, GIT_ALLOW_PROTOCOL: '' };
  return outputOfProgram({
    ...options,
    file: 'git',
    args: [...NO_PROGRAMS, ...args],
    env,
    input,
    maxBuffer: MAX_CHANGED_BYTES,
  });
}

/** Empties the settings that name a program, except as the `trusted` scopes of git's configuration have them. */
export async function withoutFilters(options: Options, trusted: string[] = []): Promise<Options> {
  return withOverrides(options, (await guardedGit(LIST_SETTINGS, options)).toString(), trusted);
}

function runBlocking(args: string[], { env, ...rest }: Options) {
  const guarded = { ...rest, env: { ...env, GIT_ALLOW_PROTOCOL: '' }, maxBuffer: MAX_CHANGED_BYTES };
  const { status, signal, stdout } = spawnSync('git', [...NO_PROGRAMS, ...args], guarded);
  return { output: status === 0 ? stdout.toString() : '', hasRefused: status !== 0 && signal === null };
}

/** Git with both guards, for a caller that cannot wait. It gives nothing where git fails or runs out of time. */
export function blockingGit(options: Options): (...args: string[]) => string {
  const listing = runBlocking(LIST_SETTINGS, options).output;
  return (...args) => (listing ? runBlocking(args, withOverrides(options, listing, [])).output : '');
}

/** The files that git tracks or would offer to. Undefined where git cannot say, and empty if it runs out of time. */
export function unignoredFiles(options: Options, pathspecs: string[] = []): string[] | undefined {
  if (!gitFolderOf(options.cwd)) return undefined;
  const args = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', ...pathspecs];
  const { output, hasRefused } = runBlocking(args, options);
  return hasRefused ? undefined : output.split('\0').filter(Boolean);
}

/** The contents in the output of `git cat-file --batch`, in order. One that git lacks is undefined. */
export function objectsIn(output: Buffer): (Buffer | undefined)[] {
  const objects = [];
  for (let at = 0, start; (start = output.indexOf('\n', at) + 1) > 0;) {
    const size = Number(output.toString('latin1', at, start).split(' ')[2]);
    objects.push(Number.isNaN(size) ? undefined : output.subarray(start, start + size));
    at = Number.isNaN(size) ? start : start + size + 1;
  }
  return objects;
}

function withOverrides(options: Options, listing: string, trusted: string[]): Options {
  const settings = new Map<string, string>();
  // They are listed from the lowest scope up.
  for (const [, scope = '', key = '', value = ''] of listing.matchAll(SETTING)) {
    if (NAMES_A_PROGRAM.test(key)) settings.set(key, trusted.includes(scope) ? value : (settings.get(key) ?? ''));
  }
  // The -c option cannot say a key that holds "=".
  const overrides = [...settings].flatMap(([key, value], index): [string, string][] => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return {
    ...options,
    env: { ...options.env, ...Object.fromEntries(overrides), GIT_CONFIG_COUNT: `${settings.size}` },
  };
}
