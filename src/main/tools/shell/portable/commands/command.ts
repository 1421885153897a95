import type { FsStat, IFileSystem } from 'just-bash';
import { Refusal } from '../../../../../shared/errors.ts';
import { MAX_FILE_BYTES } from '../../../../core/files/limits.ts';
import { asBuffer } from '../../../../core/files/version.ts';
import type { ProgramResult } from '../../script.ts';
import { LimitReached, Unsupported } from '../interpreter/endings.ts';
import type { Input } from '../interpreter/streams.ts';

/** A file error's message, such as "ENOENT: no such file or directory, '/workspace/a'". */
const FILE_ERROR = /^E[A-Z]+: (.)([^,]+), '(.*)'$/s;

export type Printed = Pick<ProgramResult, 'stdout' | 'stderr' | 'exitCode'>;

/** What every command is given. */
interface Surroundings {
  fs: IFileSystem;
  cwd: string;
  input(): Input;
  write(descriptor: number, text: string | Buffer): void | Promise<void>;
  shell: ShellServices;
}

export interface ShellServices {
  signal: AbortSignal | undefined;
  environment(): Record<string, string>;
  /** Adds a line to the script's stderr, whatever is redirected. */
  notice(message: string): void;
  descriptorNamed(name: string): number | undefined;
  readAtOnce(path: string): Buffer;
  locate(name: string): Promise<string | undefined>;
  commandNames(): string[];
  sleep(milliseconds: number): Promise<void>;
  run(argv: string[], settings?: RunSettings): Promise<number>;
}

interface RunSettings {
  cwd?: string;
  environment?: Record<string, string>;
  hasInput?: boolean;
  signal?: AbortSignal;
}

/** Words a failure as GNU's tools do. */
export function reasonOf(error: Refusal, operand = ''): string {
  const [, initial, rest, path] = FILE_ERROR.exec(error.message) ?? [];
  return initial ? `${operand || path}: ${initial.toUpperCase()}${rest}` : error.message;
}

/** One run of a command: its files, and what it has printed so far. */
export class Call {
  readonly name: string;
  readonly args: string[];
  readonly fs: IFileSystem;
  readonly cwd: string;
  readonly shell: ShellServices;
  readonly #surroundings: Surroundings;
  readonly #failureCode: number;
  #unwritten: { descriptor: number; text: string }[] = [];
  exitCode = 0;

  constructor(name: string, args: string[], surroundings: Surroundings, failureCode: number) {
    this.name = name;
    this.args = args;
    this.fs = surroundings.fs;
    this.cwd = surroundings.cwd;
    this.shell = surroundings.shell;
    this.#surroundings = surroundings;
    this.#failureCode = failureCode;
  }

  get input(): Input {
    return this.#surroundings.input();
  }

  print(text: string, descriptor = 1): void {
    const last = this.#unwritten.at(-1);
    if (last?.descriptor !== descriptor) this.#unwritten.push({ descriptor, text });
    else if (last.text.length + text.length <= MAX_FILE_BYTES) last.text += text;
    else throw new LimitReached(`the output of ${this.name} is too large`);
  }

  /** Passes on what has been printed, and then `bytes`. */
  async flush(bytes?: Buffer, to = 1): Promise<void> {
    for (const { descriptor, text } of this.#unwritten.splice(0)) await this.#surroundings.write(descriptor, text);
    if (bytes) await this.#surroundings.write(to, bytes);
  }

  /** Passes on what something else has printed, and its exit code. */
  finish({ stdout, stderr, exitCode }: Printed): void {
    this.print(stdout);
    this.print(stderr, 2);
    this.exitCode = exitCode;
  }

  /** Reports a failure and lets the command go on. */
  fail(message: string, exitCode = this.#failureCode): void {
    this.print(`${this.name}: ${message}\n`, 2);
    this.exitCode = exitCode;
  }

  /** A failure of one operand is reported, and does not stop the others. */
  async attempt<Result>(operand: string, work: () => Promise<Result>, exitCode?: number): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof Refusal) || error instanceof Unsupported || error instanceof LimitReached) throw error;
      this.fail(reasonOf(error, operand), exitCode);
      return undefined;
    }
  }

  /** An empty name is no file. Resolved, it would be the current folder, which `rm -rf "$unset"` must not remove. */
  pathOf(name: string): string {
    if (name === '') throw new Refusal("'': No such file or directory");
    return this.fs.resolvePath(this.cwd, name);
  }

  /** Undefined if nothing is there. */
  async stat(name: string, { follow = true } = {}): Promise<FsStat | undefined> {
    if (name === '') return undefined;
    const path = this.pathOf(name);
    return (follow ? this.fs.stat(path) : this.fs.lstat(path)).catch(() => undefined);
  }

  isInput(name: string): boolean {
    return name === '-' || name === '/dev/stdin' || name === '/dev/fd/0';
  }

  async read(name: string): Promise<Buffer> {
    return this.isInput(name) ? this.input.readAll() : asBuffer(await this.fs.readFileBuffer(this.pathOf(name)));
  }

  /** Writes a file, or a stream such as /dev/stderr. */
  async save(name: string, content: Buffer, { appends = false } = {}): Promise<void> {
    const descriptor = this.shell.descriptorNamed(name);
    if (descriptor !== undefined) return this.flush(content, descriptor);
    return appends ? this.fs.appendFile(this.pathOf(name), content) : this.fs.writeFile(this.pathOf(name), content);
  }

  /** Yields the named files that can be read, or standard input if none is named. */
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

  /** Runs another command, which writes where this one does, and gives its exit code. */
  async run(argv: string[], settings?: RunSettings): Promise<number> {
    await this.flush();
    return this.shell.run(argv, settings);
  }
}

interface Settings {
  /** What `--help` prints. Without it, the command gets that option like any other. */
  usage?: string;
  failureCode?: number;
}

export interface Command {
  name: string;
  /** Gives the exit code. */
  start(args: string[], surroundings: Surroundings): Promise<number>;
}

/** A `Refusal` ends the command with that message, and `Unsupported` ends the script. */
export function command(
  name: string,
  { usage, failureCode = 1 }: Settings,
  work: (call: Call) => Promise<void>,
): Command {
  async function start(args: string[], surroundings: Surroundings): Promise<number> {
    const call = new Call(name, args, surroundings, failureCode);
    try {
      if (usage && args[0] === '--help') call.print(`Usage: ${name} ${usage}\n`);
      else await call.attempt('', () => work(call));
    } catch (error) {
      if (error instanceof Unsupported) error.command ??= name;
      throw error;
    }
    await call.flush();
    return call.exitCode;
  }
  return { name, start };
}
