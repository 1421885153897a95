import { setTimeout } from 'node:timers/promises';
import { messageOf, Refusal } from '../../../../shared/errors.ts';
import type { Store } from '../../../platform/database/store.ts';
import { withLinesAdded } from '../../../core/files/lines.ts';
import { TMP_MOUNT, WORKSPACE_MOUNT } from '../../../core/files/view.ts';
import { ViewFiles } from '../../../core/files/view-files.ts';
import { bytesOfText, textOfBytes } from '../lossless-text.ts';
import { ScriptMounts, type MountAnswer, type MountRequest } from '../mounts.ts';
import type { ScriptJob, ScriptResult } from '../script.ts';
import { MAX_STATE_LENGTH, nameOfFunction, type ShellState } from '../shell-state.ts';
import { lsWithMounts, mountCommand } from './commands/mounts.ts';
import { plainCommands } from './commands/plain-commands.ts';
import { programCommand, type CallProgram } from './commands/program-command.ts';
import { Timeouts } from './commands/timeout.ts';
import { FileSystem } from './file-system.ts';
import { Unsupported } from './interpreter/endings.ts';
import { COMMAND_FOLDERS, OWN_PROGRAMS } from './interpreter/launch.ts';
import { OutOfMemory } from './interpreter/memory-check.ts';
import { parse } from './interpreter/parser.ts';
import { live, run, SYNTAX_EXIT_CODE } from './interpreter/run.ts';
import { Shell, type Machine } from './interpreter/shell.ts';
import { Collector, Input } from './interpreter/streams.ts';
import { plainTextOf, type SimpleCommand } from './interpreter/tree.ts';
import { DiskView } from './native/disk-view.ts';
import { nativeCommands } from './native/commands.ts';
import type { SendNative } from './native/native-line.ts';
import { searchMachinePath } from './real-programs.ts';

interface MainThread {
  callProgram: CallProgram;
  askMount: (request: MountRequest) => MountAnswer;
  sendNative: SendNative;
  onSleep: () => void;
}

const LIMIT_EXIT_CODE = 126;
/** The commands that are made for each script. */
const SCRIPTS_OWN = ['egrep', 'fgrep', 'git', 'grep', 'ls', 'mount', 'rg'];
const MAX_NOTICES = 5;

/** Runs one script in this thread. It reads the store and never writes to it. */
export async function interpret(store: Store, job: ScriptJob, mainThread: MainThread): Promise<ScriptResult> {
  searchMachinePath(job.programs.find(({ searchPath }) => searchPath)?.searchPath);
  const timeouts = new Timeouts();
  const plain = [...plainCommands(job), timeouts.command];
  const commandNames = [...OWN_PROGRAMS, ...SCRIPTS_OWN, ...[...plain, ...job.programs].map(({ name }) => name)];
  const placeholders = {
    '/dev': ['null'],
    ...Object.fromEntries(COMMAND_FOLDERS.map((folder) => [folder, commandNames])),
  };
  const notices = new Set<string>();
  const mounts = new ScriptMounts(job.mounts ?? [], mainThread.askMount, (notice) => notices.add(notice));
  const files = new ViewFiles(store, job.view, placeholders, mounts);
  const fs = new FileSystem(files, (message) => notices.add(message));

  const folder = await fs.stat(job.state.cwd).catch(() => undefined);
  const cwd = folder?.isDirectory ? job.state.cwd : WORKSPACE_MOUNT;
  if (cwd !== job.state.cwd) notices.add(`${job.state.cwd} is gone, so the script started in ${cwd}.`);

  const { defaults = {} } = job;
  const env = { ...ENVIRONMENT, ...defaults };
  let speltOut: Set<string> | undefined;
  const viewDisk = () => new DiskView(store, job.view, files);
  const callingScript = {
    files,
    stagedPaths: () => viewDisk().staged,
    callProgram: mainThread.callProgram,
    timeouts,
    defaults,
    isSpeltOut: (name: string) => (speltOut ??= commandsSpeltOut(job.script, job.state)).has(name),
  };
  const commands = [
    ...plain,
    lsWithMounts(files),
    mountCommand(job.view, files, mounts),
    ...nativeCommands({ send: mainThread.sendNative, viewDisk }),
    ...job.programs.map(({ name }) => programCommand(name, callingScript)),
  ];
  const machine: Machine = {
    fs,
    commands: new Map(commands.map((command) => [command.name, command])),
    notice: (message) => notices.add(message),
    sleep(milliseconds, signal) {
      mainThread.onSleep();
      return setTimeout(milliseconds, undefined, { signal });
    },
    run,
    live,
    commandsRun: 0,
    startedAt: Date.now(),
  };

  const shell = new Shell(machine, cwd);
  const [output, errors] = [new Collector(), new Collector()];
  shell.descriptors
    .set(0, new Input(job.stdin ? 'pipe' : 'none', bytesOfText(job.stdin)))
    .set(1, output)
    .set(2, errors);
  shell.inherit({ ...env, PWD: cwd, OLDPWD: cwd });
  restoreState(shell, job.state);
  let ending = '';
  const exitCode = await live(shell, () => run(shell, parse(job.script))).catch((error: unknown) => {
    if (error instanceof OutOfMemory) throw error;
    const isUnsupported = error instanceof Unsupported;
    ending = `${(isUnsupported && error.command) || 'bash'}: ${messageOf(error)}\n`;
    if (machine.commandsRun > 1) ending += 'bash: the script was stopped there.\n';
    return isUnsupported
      ? SYNTAX_EXIT_CODE
      : error instanceof Refusal || error instanceof RangeError
        ? LIMIT_EXIT_CODE
        : 1;
  });

  let state = captureState(shell, env);
  if (JSON.stringify(state).length > MAX_STATE_LENGTH) {
    notices.add("This script's variables are too large to carry over to the next. Keep large text in a file.");
    state = { ...job.state, cwd: state.cwd };
  }
  return {
    stdout: textOfBytes(output.take()).toWellFormed(),
    stderr: withNotices(withLinesAdded(textOfBytes(errors.take()), ending), notices).toWellFormed(),
    exitCode,
    state,
    changes: files.changes(),
  };
}

/** Adds the reasons that the commands did not pass on. */
function withNotices(stderr: string, notices: Set<string>): string {
  const untold = [...notices].filter((notice) => !stderr.includes(notice));
  const lines = untold.slice(0, MAX_NOTICES);
  if (untold.length > MAX_NOTICES) lines.push(`And ${untold.length - MAX_NOTICES} more.`);
  return withLinesAdded(stderr, lines.map((line) => `quarterdeck: ${line}\n`).join(''));
}

const ENVIRONMENT: Record<string, string> = { HOME: TMP_MOUNT, PATH: '/usr/bin:/bin' };

const SET_BY_THE_SHELL = /^(?:BASH\w*|IFS|(?:OLD)?PWD|OPT(?:ARG|IND)|PIPESTATUS)$/;

function restoreState({ variables, functions }: Shell, state: ShellState): void {
  for (const [name, value] of state.variables) variables.set(name, value);
  for (const name of state.exported) variables.changeFlags(name, 'x');
  for (const { name, kind, elements } of state.arrays) {
    variables.changeFlags(name, kind === 'associative' ? 'A' : 'a');
    for (const [key, value] of elements) variables.set(name, value, key);
  }
  for (const source of state.functions) functions.set(nameOfFunction(source), { source });
}

/** Leaves out what every script starts with, so that a script which sets nothing gives back the state that it was given. */
function captureState({ cwd, variables, functions }: Shell, given: Record<string, string>): ShellState {
  const state: ShellState = { cwd, variables: [], exported: [], arrays: [], functions: [] };
  for (const [name, { flags, elements }] of variables.all()) {
    const value = elements.get('0');
    if (SET_BY_THE_SHELL.test(name) || flags.includes('n')) continue;
    if (/a/i.test(flags))
      state.arrays.push({ name, kind: flags.includes('A') ? 'associative' : 'indexed', elements: [...elements] });
    else if (value !== undefined && value !== given[name]) {
      state.variables.push([name, value]);
      if (flags.includes('x')) state.exported.push(name);
    }
  }
  return { ...state, functions: Array.from(functions.values(), ({ source }) => source) };
}

/** These run text that the script itself need not hold. */
const RUNS_OTHERS = new Set(
  '. alias bash builtin command env eval exec find hash sh source time timeout trap xargs'.split(' '),
);

/**
 * The commands that a script names in its own text. Empty if it could also run code from elsewhere, such as a stored
 * function or a file, since then nobody can tell whose a call is.
 */
function commandsSpeltOut(script: string, { functions, variables }: ShellState): Set<string> {
  const names = simpleCommands(parse(script)).flatMap(({ words: [first] }) => (first ? [plainTextOf(first)] : []));
  const stored = new Set(functions.map(nameOfFunction));
  const isPlain = (name: string | undefined): name is string =>
    name !== undefined && !/[/{*?~]|\[./.test(name) && !RUNS_OTHERS.has(name) && !stored.has(name);
  const hasOwnPath = variables.some(([name]) => name === 'PATH');
  return new Set(!hasOwnPath && names.every(isPlain) ? names : []);
}

function simpleCommands(node: unknown): SimpleCommand[] {
  if (typeof node !== 'object' || node === null) return [];
  const within = Object.values(node).flatMap(simpleCommands);
  return isSimpleCommand(node) ? [node, ...within] : within;
}

function isSimpleCommand(node: object): node is SimpleCommand {
  return 'kind' in node && node.kind === 'simple';
}
