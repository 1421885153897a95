import { posix } from 'node:path';
import { Refusal } from '../../../../../shared/errors.ts';
import { textOfBytes } from '../../lossless-text.ts';
import { HOST, NOT_FOUND_EXIT_CODE } from '../../program.ts';
import type { ShellServices } from '../commands/command.ts';
import { locateRealProgram, routeCommand } from '../real-programs.ts';
import { BUILTINS, readScript, refuseIfLacking, set } from './builtins.ts';
import { BadSyntax, LimitReached, Unsupported } from './endings.ts';
import { parse } from './parser.ts';
import { descriptorNamed, RedirectError } from './redirects.ts';
import type { Shell } from './shell.ts';
import { Input } from './streams.ts';
import { DECLARERS } from './tree.ts';

// Finds and starts what is not a function or a builtin: a command, a child shell, a script or a real program.

export const COMMAND_FOLDERS = ['/usr/bin', '/bin'];
/** The shell itself answers to these names in those folders. */
export const OWN_PROGRAMS = ['bash', 'sh', 'echo', 'false', 'printf', 'pwd', 'test', 'true'];
const KEYWORDS = /^(?:case|do|done|elif|else|esac|fi|for|function|if|in|then|time|until|while|[{}!]|\[\[|\]\])$/;
const CANNOT_RUN_EXIT_CODE = 126;

type Found = { path: string; spelt?: string; own?: string; script?: true; error?: 'not_found' | 'permission_denied' };

async function lookUp(shell: Shell, name: string): Promise<Found | undefined> {
  const { fs, commands } = shell.machine;
  const folders = name.includes('/') ? [''] : (shell.variables.get('PATH') ?? COMMAND_FOLDERS.join(':')).split(':');
  for (const folder of folders) {
    const spelt = folder ? `${folder}/${name}` : name;
    const path = shell.pathOf(spelt);
    const own = posix.basename(path);
    if (COMMAND_FOLDERS.includes(posix.dirname(path))) {
      if (commands.has(own) || OWN_PROGRAMS.includes(own)) return { path, spelt, own };
      continue;
    }
    const stat = await fs.stat(path).catch(() => undefined);
    if (stat?.isFile && stat.mode & 0o111) return { path, spelt, script: true };
    if (stat && name.includes('/')) return { path, error: 'permission_denied' };
  }
  return name.includes('/') ? { path: shell.pathOf(name), error: 'not_found' } : undefined;
}

/** Where `which` finds a name. */
async function locate(shell: Shell, name: string): Promise<string | undefined> {
  const found = await lookUp(shell, name);
  if (found) return found.spelt;
  return locateRealProgram(name) ?? undefined;
}

/** `type`, `command -v` and `command -V`. */
export async function describe(shell: Shell, builtin: string, args: string[]): Promise<number> {
  const flag = args[0]?.startsWith('-') ? args[0] : '-V';
  if (!/^-[tpPvV]$/.test(flag)) throw new Unsupported(`${builtin} ${flag}`, 'Use type, type -t or command -v.');
  const names = args.slice(Number(args[0] === flag));
  let missing = 0;
  for (const name of names) {
    const isBuiltin = BUILTINS.has(name) || DECLARERS.has(name) || /^(?:builtin|command|exec|type)$/.test(name);
    const kind = KEYWORDS.test(name) ? 'keyword' : shell.functions.has(name) ? 'function' : isBuiltin ? 'builtin' : '';
    const path = kind && flag !== '-P' ? undefined : await locate(shell, name);
    const sentence = `${name} is ${path ?? (kind === 'function' ? 'a function' : `a shell ${kind}`)}`;
    const line = { '-t': kind || 'file', '-v': path ?? name, '-V': sentence }[flag] ?? path;
    if (path === undefined && (!kind || flag === '-P')) {
      missing++;
      if (flag === '-V') await shell.fail(`${builtin}: ${name}: not found`);
    } else if (line) await shell.print(`${line}\n`);
    if (kind === 'function' && flag === '-V')
      shell.machine.notice("type does not print a function's body here. Use declare -f.");
  }
  return Number(builtin === 'type' ? missing > 0 : missing === names.length && missing > 0);
}

export async function runProgram(shell: Shell, [name = '', ...args]: string[]): Promise<number> {
  const { machine } = shell;
  const found = name === '' ? undefined : await lookUp(shell, name);
  try {
    if (found?.own) return await runOwn(shell, found.own, args);
    if (name === '') return await shell.fail(': command not found', NOT_FOUND_EXIT_CODE);
    if (!found) refuseIfLacking(name);
    const route = await routeCommand(machine, name, found ?? null);
    if (typeof route === 'string') return await shell.print(route, 2).then(() => NOT_FOUND_EXIT_CODE);
    if (route) return await runOwn(shell, HOST, [...route, ...args]);
    if (found?.error === 'permission_denied')
      return await shell.fail(`${name}: Permission denied`, CANNOT_RUN_EXIT_CODE);
    if (!found?.script) return await shell.fail(`${name}: No such file or directory`, NOT_FOUND_EXIT_CODE);
    const [, program = 'bash', flags] =
      /^#!.*?\b(bash|(?:da)?sh)\b(?: +(-\w+))?/.exec(await readScript(shell, found.path)) ?? [];
    return await runShell(shell, program === 'bash' ? 'bash' : 'sh', [
      ...(flags ? [flags] : []),
      found.spelt ?? name,
      ...args,
    ]);
  } catch (error) {
    if (!(error instanceof Refusal) || [Unsupported, LimitReached, RedirectError].some((kind) => error instanceof kind))
      throw error;
    return shell.fail(`${name}: ${error.message}`, error instanceof BadSyntax ? 2 : 1);
  }
}

async function runOwn(shell: Shell, name: string, args: string[]): Promise<number> {
  const command = shell.machine.commands.get(name);
  if (command) {
    const write = (descriptor: number, text: string | Buffer) => shell.print(text, descriptor);
    return command.start(args, {
      fs: shell.machine.fs,
      cwd: shell.cwd,
      input: () => shell.toRead(),
      write,
      shell: servicesOf(shell),
    });
  }
  const builtin = BUILTINS.get(name);
  return builtin ? builtin(shell.child(), args) : runShell(shell, name, args);
}

async function runShell(parent: Shell, name: string, args: string[]): Promise<number> {
  const shell = Object.assign(parent.child(), { name });
  const rest = [...args];
  let modes = '';
  if (name === 'sh') shell.options.add('sh');
  for (let arg; /^[-+]/.test((arg = rest[0] ?? '')) && rest.shift() && arg !== '--' && arg !== '-';) {
    if (/^--(?:login|noprofile|norc)$/.test(arg)) continue;
    if (arg.startsWith('--')) throw new Unsupported(`${name} ${arg}`, 'This is the portable shell: see help.');
    modes += arg;
    const settings = arg.replaceAll(/[clns]/g, '');
    if (settings.length > 1) set(shell, [settings, ...rest.splice(0, Number(settings.includes('o')))]);
  }
  const first = modes.includes('s') ? undefined : rest.shift();
  let script = first ?? textOfBytes(await shell.toRead().readAll());
  if (modes.includes('c')) shell.name = rest.shift() ?? name;
  else if (first !== undefined) {
    try {
      script = await readScript(shell, first);
    } catch (error) {
      if (error instanceof Refusal) return shell.fail(error.message, NOT_FOUND_EXIT_CODE);
      throw error;
    }
    Object.assign(shell, { name: first, calls: [{ name: 'main', file: first }] });
  }
  shell.args = rest;
  return shell.machine.live(shell, async () => {
    const list = parse(script);
    return modes.includes('n') ? 0 : shell.machine.run(shell, list);
  });
}

function servicesOf(shell: Shell): ShellServices {
  const { machine, signal } = shell;
  return {
    signal,
    environment: () => shell.variables.exported(),
    notice: (message) => machine.notice(message),
    readAtOnce: (path) => machine.fs.read(path),
    descriptorNamed: (name) => descriptorNamed(shell, name),
    locate: (name) => locate(shell, name),
    commandNames: () => [...machine.commands.keys(), ...OWN_PROGRAMS],
    async sleep(milliseconds) {
      await shell.output(1)?.flush?.();
      await machine.sleep(milliseconds, signal);
    },
    run(argv, { cwd: folder, environment, hasInput = true, signal: ending = signal } = {}) {
      const child = Object.assign(shell.child(environment, folder), { signal: ending });
      if (!hasInput) child.descriptors.set(0, new Input('none'));
      return machine.live(child, async () => (await child.count(), runProgram(child, argv)));
    },
  };
}
