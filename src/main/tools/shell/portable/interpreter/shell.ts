import { setImmediate } from 'node:timers/promises';
import { bytesOfText } from '../../lossless-text.ts';
import { TIMED_OUT_EXIT_CODE } from '../../program.ts';
import type { Command } from '../commands/command.ts';
import type { FileSystem } from '../file-system.ts';
import { Jump, LimitReached, Unsupported } from './endings.ts';
import { Input, type Output } from './streams.ts';
import type { FunctionDefinition, List } from './tree.ts';
import { Variables } from './variables.ts';

const MAX_COMMANDS = 1_000_000;
const MAX_CALL_DEPTH = 100;
const COMMANDS_BETWEEN_BREATHS = 1000;

/** What all the shells of one script share. */
export interface Machine {
  fs: FileSystem;
  commands: Map<string, Command>;
  /** Adds a line to the script's stderr, whatever is redirected. */
  notice(message: string): void;
  sleep(milliseconds: number, signal: AbortSignal | undefined): Promise<void>;
  /** Given here so that expansions and builtins need not import the code that calls them. */
  run(shell: Shell, list: List): Promise<number>;
  /** Runs `work` as the whole life of `shell`: `exit` and errors end there, and its exit trap runs. */
  live(shell: Shell, work: () => Promise<number>): Promise<number>;
  commandsRun: number;
  startedAt: number;
}

export interface ShellFunction {
  source: string;
  /** One that an earlier script defined is parsed when it is first called. */
  body?: FunctionDefinition['body'];
  isExported?: boolean;
}

/** The state of one shell or subshell. */
export class Shell {
  readonly machine: Machine;
  variables = new Variables();
  functions = new Map<string, ShellFunction>();
  descriptors = new Map<number, Input | Output>();
  /** The options of `set -o` and of `shopt` that are on. */
  options = new Set<string>();
  cwd: string;
  /** What `pushd` has left behind. */
  folders: string[] = [];
  name = 'bash';
  args: string[] = [];
  status = 0;
  /** The exit status of the last `$(…)` in the present command. */
  substitutionStatus: number | undefined;
  /** In a condition, `set -e` is off, and so it is in all that the condition calls. */
  isInCondition = false;
  loops = 0;
  depth = 0;
  /** The functions and the sourced files that it is in, the innermost first. */
  calls: { name: string; file: string }[] = [];
  exitTrap = '';
  /** How far `getopts` has come inside a word such as `-abc`. */
  optionOffset = 1;
  signal: AbortSignal | undefined;
  /** Ends the present command's process substitutions. */
  cleanUps: (() => Promise<void>)[] = [];

  constructor(machine: Machine, cwd: string) {
    this.machine = machine;
    this.cwd = cwd;
  }

  get input(): Input {
    const stream = this.descriptors.get(0);
    return stream instanceof Input ? stream : new Input('none');
  }

  subshell(): Shell {
    return Object.assign(new Shell(this.machine, this.cwd), this, {
      variables: new Variables(this.variables),
      functions: new Map(this.functions),
      descriptors: new Map(this.descriptors),
      options: new Set(this.options),
      exitTrap: '',
      cleanUps: [],
    });
  }

  /** What a program starts with: the descriptors, and only what is exported. */
  child(environment = this.variables.exported(), cwd = this.cwd): Shell {
    const child = Object.assign(new Shell(this.machine, cwd), {
      functions: new Map([...this.functions].filter(([, { isExported }]) => isExported)),
      descriptors: new Map(this.descriptors),
      signal: this.signal,
      depth: this.deeper(),
    });
    child.inherit(environment);
    return child;
  }

  inherit(environment: Record<string, string>): void {
    for (const [name, value] of Object.entries(environment)) {
      this.variables.set(name, value);
      this.variables.changeFlags(name, 'x');
    }
    this.variables.set('PWD', this.cwd);
    this.variables.set('IFS', ' \t\n');
    this.variables.set('OPTIND', '1');
  }

  deeper(): number {
    if (this.depth >= MAX_CALL_DEPTH) throw new LimitReached(`calls are nested deeper than ${MAX_CALL_DEPTH} levels`);
    return this.depth + 1;
  }

  /** Counts a command. Under `timeout` it sometimes waits, or a busy loop would keep the timer from firing. */
  count(): Promise<void> | undefined {
    const count = ++this.machine.commandsRun;
    if (count > MAX_COMMANDS) throw new LimitReached(`the script ran more than ${MAX_COMMANDS} commands`);
    if (this.signal?.aborted) throw new Jump('time-out', TIMED_OUT_EXIT_CODE);
    return this.signal && count % COMMANDS_BETWEEN_BREATHS === 0 ? setImmediate() : undefined;
  }

  pathOf(name: string): string {
    return this.machine.fs.resolvePath(this.cwd, name);
  }

  output(descriptor: number): Output | undefined {
    const stream = this.descriptors.get(descriptor);
    return stream instanceof Input ? undefined : stream;
  }

  async print(text: string | Buffer, descriptor = 1): Promise<void> {
    if (text.length > 0) await this.output(descriptor)?.write(typeof text === 'string' ? bytesOfText(text) : text);
  }

  /** Gives `exitCode`, for a command to return. */
  async fail(message: string, exitCode = 1): Promise<number> {
    await this.print(`bash: ${message}\n`, 2);
    return exitCode;
  }

  /** Standard input, for a command that is about to read it. */
  toRead(): Input {
    const { input } = this;
    if (input.overreadBy && input.kind === 'file')
      throw new Unsupported(
        `reading on after ${input.overreadBy} has stopped early`,
        'Use head, or name the file twice.',
      );
    if (input.lentTo)
      this.machine.notice(`${input.lentTo} was given the same input as a later command, which got all of it.`);
    return input;
  }
}
