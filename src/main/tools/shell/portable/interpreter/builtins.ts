import { posix } from 'node:path';
import { Refusal } from '../../../../../shared/errors.ts';
import { textOfBytes } from '../../lossless-text.ts';
import { reasonOf } from '../commands/command.ts';
import { readOptions } from '../commands/options.ts';
import { calculate } from './arithmetic.ts';
import { test } from './conditions.ts';
import { isJump, Jump, Unsupported } from './endings.ts';
import { readReference } from './expansion.ts';
import { OPTION_LETTERS } from './parameters.ts';
import { parse } from './parser.ts';
import { echo, printf } from './printing.ts';
import { getopts, mapfile, read } from './reading.ts';
import { descriptorNamed } from './redirects.ts';
import type { Shell } from './shell.ts';
import type { List } from './tree.ts';

type Builtin = (shell: Shell, args: string[]) => number | Promise<number>;

const SET_OPTIONS = [...Object.values(OPTION_LETTERS), 'pipefail'];
const SHOPT_OPTIONS = ['dotglob', 'failglob', 'globstar', 'inherit_errexit', 'nocaseglob', 'nocasematch', 'nullglob'];

const LACKING: [names: string, advice: string][] = [
  ['alias unalias', 'Define a function.'],
  ['bg disown fg suspend times', 'Run the commands one after another.'],
  ['umask ulimit', 'Use chmod or timeout.'],
  ['bind caller complete compopt dirs enable fc history logout', 'Do without it.'],
];

export const BUILTINS = new Map(
  Object.entries<Builtin>({
    ':': () => 0,
    true: () => 0,
    false: () => 1,
    // No job is ever running, and no path is remembered.
    wait: () => 0,
    hash: (_, args) => (args[0] === '-r' ? 0 : refuse('hash', 'Use command -v.')),
    exit: (shell, [code]) => jump('exit', numberOf(code, shell.status) & 0xff),
    return(shell, [code]) {
      if (!shell.variables.isInFunction && !shell.calls.some(({ name }) => name === 'source'))
        return shell.fail("return: can only `return' from a function or sourced script", 2);
      return jump('return', numberOf(code, shell.status) & 0xff);
    },
    break: (shell, [count]) => leaveLoops(shell, 'break', count),
    continue: (shell, [count]) => leaveLoops(shell, 'continue', count),
    shift(shell, [given]) {
      const count = numberOf(given, 1);
      if (count < 0 || count > shell.args.length) return 1;
      shell.args = shell.args.slice(count);
      return 0;
    },
    test: async (shell, args) => Number(!(await test(shell, args))),
    '[': async (shell, args) =>
      args.at(-1) === ']' ? Number(!(await test(shell, args.slice(0, -1)))) : shell.fail("[: missing `]'", 2),
    let(shell, args) {
      if (args.some((arg) => arg.includes('$'))) refuse('a quoted $ in let', 'Use ((…)).');
      return Number(!args.map((arg) => calculate(arg, shell.variables)).at(-1));
    },
    async eval(shell, args) {
      const { depth } = shell;
      shell.depth = shell.deeper();
      return shell.machine.run(shell, parse(args.join(' '))).finally(() => (shell.depth = depth));
    },
    async pwd(shell, args) {
      const isPhysical = readOptions(args, 'L P').has('P');
      await shell.print(`${isPhysical ? await shell.machine.fs.realpath(shell.cwd) : shell.cwd}\n`);
      return 0;
    },
    async pushd(shell, [folder = '']) {
      if (/^(?:[-+]|$)/.test(folder)) refuse('pushd without a folder', 'Use cd.');
      const { cwd } = shell;
      await cd(shell, [folder]);
      return showFolders(shell, [cwd, ...shell.folders]);
    },
    async popd(shell, args) {
      const [folder, ...rest] = shell.folders;
      if (args.length > 0) refuse('popd with an argument', 'Use cd.');
      if (folder === undefined) throw new Refusal('directory stack empty');
      await cd(shell, [folder]);
      return showFolders(shell, rest);
    },
    async compgen(shell, args) {
      if (args.join(' ') !== '-A command' && args.join(' ') !== '-c')
        refuse(`compgen ${args.join(' ')}`, 'Use compgen -c, ls or env.');
      const names = new Set([...BUILTINS.keys(), ...shell.functions.keys(), ...shell.machine.commands.keys()]);
      await shell.print(`${[...names].sort().join('\n')}\n`);
      return 0;
    },
    '.': source,
    source,
    cd,
    echo,
    getopts,
    mapfile,
    printf,
    read,
    readarray: mapfile,
    set,
    shopt,
    trap,
    unset,
  }),
);

/** Refuses a builtin of bash that this shell lacks. */
export function refuseIfLacking(name: string): void {
  const advice = LACKING.find(([names]) => names.split(' ').includes(name))?.[1];
  if (advice) refuse(name, advice);
}

function refuse(what: string, advice: string): never {
  throw new Unsupported(what, advice);
}

function jump(kind: Jump['kind'], count: number): never {
  throw new Jump(kind, count);
}

function numberOf(text: string | undefined, otherwise: number): number {
  if (text === undefined) return otherwise;
  return /^\s*[-+]?\d+\s*$/.test(text)
    ? Number(text)
    : refuse(`'${text}' in place of a number`, 'Give a whole number.');
}

function leaveLoops(shell: Shell, kind: 'break' | 'continue', count: string | undefined) {
  if (shell.loops === 0) return shell.fail(`${kind}: only meaningful in a loop`, 0);
  return jump(kind, Math.min(numberOf(count, 1), shell.loops));
}

/** Runs a function's body or a sourced file, which `return` ends. */
export async function runInside(
  shell: Shell,
  body: List,
  call: Shell['calls'][number],
  args?: string[],
): Promise<number> {
  const { calls, depth, loops } = shell;
  const outer = { calls, depth, loops, ...(args && { args: shell.args }) };
  Object.assign(shell, { calls: [call, ...calls], depth: shell.deeper() }, args && { args, loops: 0 });
  try {
    return await shell.machine.run(shell, body);
  } catch (error) {
    if (isJump(error, 'return')) return error.count;
    throw error;
  } finally {
    Object.assign(shell, outer);
  }
}

/** A script's text, less a byte order mark. */
export async function readScript(shell: Shell, file: string): Promise<string> {
  try {
    const bytes =
      descriptorNamed(shell, file) === 0 ? await shell.toRead().readAll() : shell.machine.fs.read(shell.pathOf(file));
    return textOfBytes(bytes).replace(/^\ufeff/, '');
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(reasonOf(error, file)) : error;
  }
}

async function source(shell: Shell, [file = '', ...args]: string[]): Promise<number> {
  return runInside(
    shell,
    parse(await readScript(shell, file)),
    { name: 'source', file },
    args.length > 0 ? args : undefined,
  );
}

async function cd(shell: Shell, args: string[]): Promise<number> {
  const { variables, machine } = shell;
  const options = readOptions(args, 'L P');
  const [given, extra] = options.operands;
  if (extra !== undefined) throw new Refusal('too many arguments');
  const folder = given === undefined || given === '-' ? variables.get(given ? 'OLDPWD' : 'HOME') : given;
  if (folder === undefined) throw new Refusal(`${given ? 'OLDPWD' : 'HOME'} not set`);
  const path = posix.resolve(shell.cwd, folder);
  const stat = await machine.fs.stat(path).catch(() => undefined);
  if (!stat?.isDirectory) throw new Refusal(`${folder}: ${stat ? 'Not a directory' : 'No such file or directory'}`);
  variables.set('OLDPWD', shell.cwd);
  shell.cwd = options.has('P') ? await machine.fs.realpath(path) : path;
  variables.set('PWD', shell.cwd);
  if (given === '-') await shell.print(`${shell.cwd}\n`);
  return 0;
}

async function showFolders(shell: Shell, folders: string[]): Promise<number> {
  shell.folders = folders;
  await shell.print(`${[shell.cwd, ...folders].join(' ')}\n`);
  return 0;
}

export function set(shell: Shell, args: string[]): number {
  if (args.length === 0) refuse('listing all variables', 'Use env, or declare -p NAME.');
  const rest = [...args];
  while (/^[-+][^-]/.test(rest[0] ?? '')) {
    const [sign, ...letters] = rest.shift() ?? '';
    for (const letter of letters) {
      const name = letter === 'o' ? rest.shift() : new Map(Object.entries(OPTION_LETTERS)).get(letter);
      if (name === undefined || !SET_OPTIONS.includes(name))
        refuse(`set ${sign}${letter}${name ? ` ${name}` : ''}`, `Use set -o with one of: ${SET_OPTIONS.join(' ')}`);
      if (sign === '-') shell.options.add(name);
      else shell.options.delete(name);
    }
  }
  shell.variables.mustBeSet = shell.options.has('nounset');
  if (rest.length > 0) shell.args = rest.slice(Number(rest[0] === '--' || rest[0] === '-'));
  return 0;
}

function shopt(shell: Shell, [flag = '', ...names]: string[]): number {
  if (!/^-[suq]$/.test(flag) || names.length === 0 || names.some((name) => !SHOPT_OPTIONS.includes(name)))
    refuse(`shopt ${[flag, ...names].join(' ')}`, `Use -s, -u or -q with: ${SHOPT_OPTIONS.join(' ')}`);
  if (flag === '-q') return Number(!names.every((name) => shell.options.has(name)));
  for (const name of names) {
    if (flag === '-s') shell.options.add(name);
    else shell.options.delete(name);
  }
  return 0;
}

/** A trap for a signal is accepted and never runs, since no signal reaches a script. */
function trap(shell: Shell, args: string[]): number {
  const [action = '', ...events] = args[0] === '--' ? args.slice(1) : args;
  if (
    events.length === 0 ||
    /^-./.test(action) ||
    events.some((event) => /^(?:ERR|DEBUG|RETURN|(?:SIG)?PIPE)$/i.test(event))
  )
    refuse('this kind of trap', "Use trap 'COMMAND' EXIT. In place of ERR, use COMMAND || HANDLER.");
  if (events.some((event) => /^(?:EXIT|0)$/i.test(event))) shell.exitTrap = action === '-' ? '' : action;
  return 0;
}

async function unset(shell: Shell, args: string[]): Promise<number> {
  const { variables } = shell;
  const { has, operands } = readOptions(args, 'f v n');
  for (const operand of operands) {
    if (has('f') || (!has('v') && !variables.own(operand) && shell.functions.has(operand))) {
      shell.functions.delete(operand);
      continue;
    }
    const { name, key } = await readReference(shell, operand);
    if ((key === '@' || key === '*') && !variables.isAssociative(name)) variables.setArray(name, []);
    else variables.unset(name, key, { follows: !has('n') });
  }
  return 0;
}
