import { execFile, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { Refusal } from '../../../../shared/errors.ts';
import { realPathOf } from '../../../platform/config/scopes.ts';
import { guardedGit, topOf, withoutFilters } from '../../../core/files/git.ts';
import { MAX_FILE_BYTES } from '../../../core/files/limits.ts';

/** One working folder of a repository. */
export interface Checkout {
  top: string;
  /** Its own part of `.git`, and the part that all the repository's worktrees share. */
  own: string;
  common: string;
  objectFormat: string;
  git: Git;
}

export async function openCheckout(folder: string, signal: AbortSignal): Promise<Checkout> {
  if (!existsSync(folder)) throw new Refusal(`${folder} does not exist. Give the folder that the agent worked in.`);
  const top = topOf(realPathOf(folder));
  if (top === undefined) {
    throw new Refusal(
      `${folder} is not in a git repository, so what the agent changed cannot be told. Give its worktree.`,
    );
  }
  const git = new Git(top, signal);
  const places = await git.ask([
    'rev-parse',
    '--path-format=absolute',
    '--git-dir',
    '--git-common-dir',
    '--show-object-format',
  ]);
  const [own = '', common = '', objectFormat = ''] = places.split('\n');
  return { top, own, common, objectFormat, git };
}

/** With these, git fetches no missing object, which would run whatever transport the repository names. */
function environmentWith(variables: Record<string, string>): NodeJS.ProcessEnv {
  const { PATH, HOME, XDG_CONFIG_HOME } = process.env;
  const inert = { GIT_ALLOW_PROTOCOL: '', GIT_NO_REPLACE_OBJECTS: '1', GIT_OPTIONAL_LOCKS: '0', LC_ALL: 'C.UTF-8' };
  return { PATH, HOME, XDG_CONFIG_HOME, ...inert, ...variables };
}

/** Null outside a repository, and before its first commit. */
export function currentCommit(folder: string): string | null {
  const args = ['rev-parse', '--quiet', '--verify', 'HEAD'];
  const { status, stdout } = spawnSync('git', args, { cwd: folder, env: environmentWith({}), encoding: 'utf8' });
  return status === 0 ? stdout.trim() : null;
}

/**
 * Git in one folder. On a real repository, ask only about refs and commits: whatever reads the index or a file may
 * run a monitor or a filter from its configuration.
 */
export class Git {
  readonly #cwd: string;
  readonly #signal: AbortSignal;
  readonly #env: NodeJS.ProcessEnv;

  constructor(cwd: string, signal: AbortSignal, variables: Record<string, string> = {}) {
    this.#cwd = cwd;
    this.#signal = signal;
    this.#env = environmentWith(variables);
  }

  ask(args: string[], input = ''): Promise<string> {
    const options = { cwd: this.#cwd, env: this.#env, signal: this.#signal, maxBuffer: MAX_FILE_BYTES };
    return new Promise((resolve, reject) => {
      const child = execFile('git', args, options, (error, stdout, stderr) => {
        if (!error) resolve(stdout.replace(/\n$/, ''));
        else reject(new Refusal(`git cannot read ${this.#cwd}: ${stderr.trim() || error.message}`));
      });
      child.stdin?.on('error', () => {}).end(input);
    });
  }

  /** Use it where git's failure only means that there is no answer. */
  async find(args: string[]): Promise<string | undefined> {
    const answer = await this.ask(args).catch(() => undefined);
    this.#signal.throwIfAborted();
    return answer || undefined;
  }

  /** Splits the output of a command that ends each name with a NUL. */
  async names(args: string[]): Promise<string[]> {
    return (await this.ask(args)).split('\0').slice(0, -1);
  }
}

/** Git, for making, judging and removing a checkout. It takes filters such as Git LFS only from the person's own configuration. */
export async function checkoutGit(args: string[], cwd: string, env: NodeJS.ProcessEnv): Promise<string> {
  const options = await withoutFilters({ cwd, env }, ['system', 'global']);
  return (await guardedGit(args, options)).toString().trim();
}
