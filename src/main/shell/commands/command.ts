import { posix } from 'node:path';
import {
  defineCommand,
  latin1FromBytes,
  stdoutKind,
  textOutput,
  type Command,
  type ExecResult,
  type FsStat,
  type IFileSystem,
  type ResolvedCommandContext,
} from 'just-bash';
import { Refusal } from '../../../shared/errors.ts';
import { asBuffer } from '../../vfs/version.ts';
import { textOfLatin1 } from '../lossless-text.ts';

/** A file error's message, such as "ENOENT: no such file or directory, '/workspace/a'". */
const FILE_ERROR = /^E[A-Z]+: (.)([^,]+), '(.*)'$/s;

/** One run of a command: its files, and what it has printed so far. */
export class Call {
  readonly name: string;
  readonly args: string[];
  readonly context: ResolvedCommandContext;
  readonly fs: IFileSystem;
  readonly #failureCode: number;
  stdout = '';
  stderr = '';
  exitCode = 0;

  constructor(name: string, args: string[], context: ResolvedCommandContext, failureCode: number) {
    this.name = name;
    this.args = args;
    this.context = context;
    this.fs = context.fs;
    this.#failureCode = failureCode;
  }

  print(text: string): void {
    this.stdout += text;
    if (this.stdout.length > this.context.limits.maxOutputSize) {
      this.stdout = '';
      throw new Refusal('the output is too large. Ask for less of it.');
    }
  }

  /** Reports a failure and lets the command go on. */
  fail(message: string, exitCode = this.#failureCode): void {
    this.stderr += `${this.name}: ${message}\n`;
    this.exitCode = exitCode;
  }

  /** A refusal of one operand is reported, and does not stop the others. */
  async attempt<Result>(operand: string, work: () => Promise<Result>, exitCode?: number): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const [, initial, rest, path] = FILE_ERROR.exec(error.message) ?? [];
      this.fail(initial ? `${operand || path}: ${initial.toUpperCase()}${rest}` : error.message, exitCode);
      return undefined;
    }
  }

  /** An empty name is no file. Resolved, it would be the current folder, which `rm -rf "$unset"` must not remove. */
  pathOf(name: string): string {
    if (name === '') throw new Refusal("'': No such file or directory");
    return posix.resolve(this.context.cwd, name);
  }

  /** Undefined if nothing is there. */
  async stat(name: string, { follow = true } = {}): Promise<FsStat | undefined> {
    if (name === '') return undefined;
    return (follow ? this.fs.stat(this.pathOf(name)) : this.fs.lstat(this.pathOf(name))).catch(() => undefined);
  }

  async read(name: string): Promise<Buffer> {
    if (name === '-' || name === '/dev/stdin') return Buffer.from(latin1FromBytes(this.context.stdin), 'latin1');
    return asBuffer(await this.fs.readFileBuffer(this.pathOf(name)));
  }

  /** Those that can be read, or standard input if none is named. */
  async *inputs(names: string[]): AsyncGenerator<{ name: string; content: Buffer }> {
    for (const name of names.length > 0 ? names : ['-']) {
      const content = await this.attempt(name, () => this.read(name));
      if (content) yield { name, content };
    }
  }

  async readAll(names: string[]): Promise<{ name: string; content: Buffer }[]> {
    const inputs = [];
    for await (const input of this.inputs(names)) inputs.push(input);
    return inputs;
  }

  /** Runs another command of the shell, passes on its output and gives its exit code. */
  async run(
    argv: string[],
    { cwd = this.context.cwd, env = this.context.exportedEnv ?? {}, stdin = '', signal = this.context.signal } = {},
  ) {
    const { exec } = this.context;
    if (!exec) throw new Error('just-bash gave no way to run a command.');
    const exports = Object.keys(env).filter((name) => /^[A-Za-z_]\w*$/.test(name));
    const script = `${exports.map((name) => `${name}="$${name}" `).join('')}command`;
    return this.#passOn(await exec(script, { args: argv, cwd, env, stdin, stdinKind: 'bytes', signal }));
  }

  /** Runs the command of just-bash whose place this one takes. */
  async stock(args: string[]): Promise<void> {
    if (!this.context.origCommand) throw new Error(`just-bash has no ${this.name}.`);
    this.exitCode = this.#passOn(await this.context.origCommand(args)) || this.exitCode;
  }

  #passOn(result: ExecResult): number {
    this.print(stdoutKind(result) === 'bytes' ? textOfLatin1(result.stdout) : result.stdout);
    this.stderr += result.stderr;
    return result.exitCode;
  }
}

interface Settings {
  /** What `--help` prints. Without it, the command gets that option like any other. */
  usage?: string;
  failureCode?: number;
}

/** A command that works inside the worker. A `Refusal` ends it with that message. */
export function command(
  name: string,
  { usage, failureCode = 1 }: Settings,
  work: (call: Call) => Promise<void>,
): Command {
  return defineCommand(name, async (args, context) => {
    const call = new Call(name, args, context, failureCode);
    if (usage && args[0] === '--help') call.print(`Usage: ${name} ${usage}\n`);
    else await call.attempt('', () => work(call));
    return { ...textOutput(call.stdout), stderr: call.stderr, exitCode: call.exitCode };
  });
}
