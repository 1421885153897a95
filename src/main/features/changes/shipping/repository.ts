import { accessSync, constants } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { Refusal } from '../../../../shared/errors.ts';
import { bytesOfPath, nameOfBytes, wayOnDisk } from '../../../core/files/disk-paths.ts';
import { topOf } from '../../../core/files/git.ts';
import { MAX_CHANGED_BYTES } from '../../../core/files/limits.ts';
import { runProgram, type Ending } from '../../../platform/processes/run-program.ts';
import { withoutLogins } from '../../../tools/real-shell/sandbox/credentials.ts';

const TIMEOUT_MS = 10 * 60 * 1000;
const MAX_COMPLAINT_CHARACTERS = 2000;

/** Even a hook that no agent can edit usually runs files that one can, such as the project's tests. So none runs. */
const GUARDS = { 'core.hooksPath': '/dev/null', 'core.fsmonitor': 'false' };
/** A private index must leave no part of itself in the repository, and a message is given in UTF-8. */
const FORMATS = { 'core.splitIndex': 'false', 'i18n.commitEncoding': 'UTF-8', 'i18n.logOutputEncoding': 'UTF-8' };
/** A git that started Quarterdeck may have left these, which name another repository or index. */
const LOCATING = /^GIT_(?:DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|PREFIX|\w+_PATHSPECS)$/;

interface Call {
  input?: Uint8Array | string;
  env?: NodeJS.ProcessEnv;
}

/** The person's repository, worked on by their own git with their own settings, but without hooks. */
export class Repository {
  readonly top: string;
  /** The way from the top to the workspace, which is empty or ends in a slash. */
  readonly prefix: string;
  readonly #env: NodeJS.ProcessEnv;
  readonly #signal: AbortSignal;
  readonly #settings = new Map<string, string>();

  private constructor(top: string, workspace: string, env: NodeJS.ProcessEnv, signal: AbortSignal) {
    [this.top, this.#env, this.#signal] = [top, env, signal];
    this.prefix = top === workspace ? '' : `${wayOnDisk(top, workspace)}/`;
  }

  static async open(workspace: string, environment: NodeJS.ProcessEnv, signal: AbortSignal, canPrompt = false) {
    const top = topOf(workspace);
    if (!top) throw new Refusal('This folder is in no git repository. Run "git init", or apply the changes instead.');
    const env: NodeJS.ProcessEnv = {
      ...Object.fromEntries(Object.entries(environment).filter(([name]) => !LOCATING.test(name))),
      // Otherwise "git status" rewrites the index.
      GIT_OPTIONAL_LOCKS: '0',
      GH_PROMPT_DISABLED: '1',
      // A question on a terminal that nobody watches would wait for ever. A helper with a window may still ask.
      ...(!canPrompt && {
        GIT_TERMINAL_PROMPT: '0',
        SSH_ASKPASS_REQUIRE: 'force',
        SSH_ASKPASS: environment.SSH_ASKPASS ?? 'false',
      }),
    };
    const repository = new Repository(top, workspace, env, signal);
    for (const setting of await repository.list(['config', '--list', '--null'])) {
      const [key = '', ...value] = setting.split('\n');
      repository.#settings.set(key, value.join('\n'));
    }
    // These go by the environment, so that they also hold for the git that gh and the filters start.
    const unhooked = repository.#hookEvents().map(([key]) => [key, '']);
    let count = Number(env.GIT_CONFIG_COUNT ?? 0);
    for (const [key, value] of [...Object.entries({ ...GUARDS, ...FORMATS }), ...unhooked])
      Object.assign(env, { [`GIT_CONFIG_KEY_${count}`]: key, [`GIT_CONFIG_VALUE_${count++}`]: value });
    env.GIT_CONFIG_COUNT = `${count}`;
    // This also fails, with git's own reason, in a repository that git will not work in.
    if ((await repository.text(['rev-parse', '--git-path', 'hooks'])) !== GUARDS['core.hooksPath'])
      throw new Refusal('Committing without hooks takes git 2.31 or newer. Update git.');
    return repository;
  }

  /** The section and the last part of `key` are in lower case, as git lists them. */
  setting(key: string): string | undefined {
    return this.#settings.get(key);
  }

  async run(file: string, args: string[], { input, env }: Call = {}): Promise<Ending> {
    const program = { file, args, input, cwd: this.top, env: { ...this.#env, ...env } };
    const ending = await runProgram({ ...program, maxBuffer: MAX_CHANGED_BYTES, timeout: TIMEOUT_MS }, this.#signal);
    this.#signal.throwIfAborted();
    return ending;
  }

  async bytes(args: string[], call?: Call): Promise<Buffer> {
    const ending = await this.run('git', args, call);
    if (ending.failure?.code === 'ENOENT') throw new Refusal('git is not on the PATH. Install it, then try again.');
    if (ending.failure) throw new Refusal(`"git ${args[0]}" failed: ${complaintOf(ending)}`);
    return ending.stdout;
  }

  async text(args: string[], call?: Call): Promise<string> {
    return (await this.bytes(args, call)).toString().trim();
  }

  /** For output whose items each end in a zero byte. */
  async list(args: string[], call?: Call): Promise<string[]> {
    return namesIn(await this.bytes(args, call));
  }

  /** Undefined where git answers with a failure. */
  async ask(...args: string[]): Promise<string | undefined> {
    const { failure, stdout } = await this.run('git', args);
    return failure ? undefined : stdout.toString().trim();
  }

  commitOf(ref: string): Promise<string | undefined> {
    return this.ask('rev-parse', '--quiet', '--verify', `${ref}^{commit}`);
  }

  async holds(ref: string, commit: string): Promise<boolean> {
    return (await this.ask('merge-base', '--is-ancestor', commit, ref)) !== undefined;
  }

  /** Those of these hooks that the person's own git would run. */
  async hooksAmong(names: string[]): Promise<string[]> {
    const named = this.setting('core.hookspath')?.replace(/^~(?=\/)/, () => this.#env.HOME ?? '~');
    const folder = resolve(this.top, named ?? join(await this.text(['rev-parse', '--git-common-dir']), 'hooks'));
    const events = this.#hookEvents().map(([, event]) => event);
    // Husky has a stub for every hook in "_", and the real ones in the folder above.
    const isStubs = basename(folder) === '_';
    const isThere = (name: string) =>
      allows(join(folder, name), constants.X_OK) && (!isStubs || allows(join(dirname(folder), name), constants.F_OK));
    return names.filter((name) => events.includes(name) || isThere(name));
  }

  /** A newer git also takes hooks from its settings. */
  #hookEvents(): [string, string][] {
    return [...this.#settings].filter(([key]) => /^hook\..+\.event$/.test(key));
  }
}

function allows(path: string, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

/** Ends each name with a zero byte. */
export const ended = (names: string[]) => Buffer.concat(names.map((name) => bytesOfPath(`${name}\0`)));

export function namesIn(output: Buffer): string[] {
  const names = output.toString('latin1').split('\0').slice(0, -1);
  return names.map((name) => nameOfBytes(Buffer.from(name, 'latin1')));
}

/** What a program that failed had to say, without the login of any address. */
export function complaintOf({ failure, stderr }: Ending): string {
  if (failure?.signal) return `It was stopped, or gave no answer in ${TIMEOUT_MS / 60_000} minutes.`;
  const said = withoutLogins(stderr.toString()).replaceAll(/^hint:.*\n?/gm, '');
  return said.trim().slice(-MAX_COMPLAINT_CHARACTERS) || `It ended with ${failure?.code}.`;
}
