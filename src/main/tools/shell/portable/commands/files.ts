import { posix } from 'node:path';
import { Refusal } from '../../../../../shared/errors.ts';
import { MAX_FILE_BYTES } from '../../../../core/files/limits.ts';
import { Unsupported } from '../interpreter/endings.ts';
import { command, type Call } from './command.ts';
import { readCount, readOptions } from './options.ts';

/** just-bash's takes an empty name for the current folder, follows links, and hides every failure under -f. */
export const rm = command('rm', { usage: '[-dfrv] FILE...' }, async (call) => {
  const options = readOptions(call.args, 'r,R,recursive f,force d,dir v,verbose');
  if (options.operands.length === 0 && !options.has('f')) throw new Refusal('missing operand');
  for (const name of options.operands) {
    const stat = await call.stat(name, { follow: false });
    if (!stat && options.has('f')) continue;
    if (/(?:^|\/)\.\.?\/*$/.test(name)) call.fail(`refusing to remove '.' or '..': skipping '${name}'`);
    else if (stat?.isDirectory && !options.has('r', 'd')) call.fail(`cannot remove '${name}': Is a directory`);
    else if (stat && !stat.isDirectory && name.endsWith('/')) call.fail(`cannot remove '${name}': Not a directory`);
    else {
      await call.attempt(`cannot remove '${name}'`, async () => {
        const report = options.has('v') ? await removalsOf(call, name) : '';
        await call.fs.rm(call.pathOf(name), { recursive: options.has('r') });
        call.print(report);
      });
    }
  }
});

async function removalsOf(call: Call, name: string): Promise<string> {
  if (!(await call.stat(name, { follow: false }))?.isDirectory) return `removed '${name}'\n`;
  let report = '';
  for (const inner of await call.fs.readdir(call.pathOf(name)))
    report += await removalsOf(call, `${name.replace(/\/$/, '')}/${inner}`);
  return `${report}removed directory '${name}'\n`;
}

export const realpath = command(
  'realpath',
  { usage: '[-e | -m | -s] [--relative-to=FOLDER] FILE...' },
  async (call) => {
    const options = readOptions(call.args, 'e,canonicalize-existing m,canonicalize-missing s,no-symlinks relative-to=');
    if (options.operands.length === 0) throw new Refusal('missing operand');
    const mayBeMissing = options.has('m') ? Infinity : options.has('e') ? 0 : 1;
    const resolve = async (name: string) =>
      options.has('s') ? call.pathOf(name) : realPathOf(call, call.pathOf(name), mayBeMissing);
    const base = options.value('relative-to');
    for (const name of options.operands) {
      await call.attempt(name, async () => {
        const path = await resolve(name);
        call.print(`${base ? posix.relative(await resolve(base), path) || '.' : path}\n`);
      });
    }
  },
);

export const readlink = command('readlink', { usage: '[-e | -f] FILE...' }, async (call) => {
  const { has, operands } = readOptions(call.args, 'e,canonicalize-existing f,canonicalize');
  for (const path of operands.map((name) => call.pathOf(name))) {
    const target = await (has('e', 'f') ? realPathOf(call, path, Number(has('f'))) : call.fs.readlink(path)).catch(
      () => undefined,
    );
    if (target === undefined) call.exitCode = 1;
    else call.print(`${target}\n`);
  }
});

async function realPathOf(call: Call, path: string, mayBeMissing: number): Promise<string> {
  if (mayBeMissing === 0 || (await call.stat(path, { follow: false }))) return call.fs.realpath(path);
  return posix.join(await realPathOf(call, posix.dirname(path), mayBeMissing - 1), posix.basename(path));
}

export const truncate = command('truncate', { usage: '-s [+|-]SIZE FILE...' }, async (call) => {
  const options = readOptions(call.args, 's,size=');
  const size = options.value('s');
  if (size === undefined || options.operands.length === 0) throw new Refusal('give -s SIZE and a file.');
  const sign = { '+': 1, '-': -1 }[size.charAt(0)];
  for (const name of options.operands) {
    await call.attempt(name, async () => {
      const content = (await call.stat(name)) ? await call.read(name) : Buffer.alloc(0);
      const length = sign ? Math.max(content.length + sign * readCount(size), 0) : readCount(size);
      if (length > MAX_FILE_BYTES) throw new Refusal(`${size} is more than a file can hold here.`);
      await call.fs.writeFile(call.pathOf(name), Buffer.concat([content], length));
    });
  }
});

export const touch = command('touch', { usage: '[-c] FILE...' }, async (call) => {
  const { has, operands } = readOptions(call.args, 'c,no-create');
  if (operands.length === 0) throw new Refusal('missing file operand');
  for (const name of operands) {
    await call.attempt(name, async () => {
      if (await call.stat(name)) {
        await call.fs.utimes(call.pathOf(name), new Date(), new Date());
        call.shell.notice(`touch left the time of ${name} as it was, since a time cannot be staged.`);
      } else if (!has('c')) await call.fs.writeFile(call.pathOf(name), '');
    });
  }
});

const MODE_BITS: Record<string, number> = { u: 0o700, g: 0o070, o: 0o007, a: 0o777, r: 0o444, w: 0o222, x: 0o111 };
const UMASK = 0o022;

export function bitsOf(letters: string): number {
  return Array.from(letters).reduce((bits, letter) => bits | (MODE_BITS[letter] ?? 0), 0);
}

export const chmod = command('chmod', { usage: '[-R] MODE FILE...' }, async (call) => {
  const isRecursive = call.args.includes('-R');
  const [mode = '', ...names] = call.args.filter((arg) => arg !== '-R' && arg !== '--');
  if (!/^(?:0?[0-7]{3}|(?:[ugoa]*[-+=][rwxX]*(?:,(?!$)|$))+)$/.test(mode) || names.length === 0)
    throw new Unsupported(`chmod ${call.args.join(' ')}`, 'Give a mode such as 644 or u+x, and then the files.');
  const changed = (old: number, isFolder: boolean) =>
    mode.split(',').reduce((bits, clause) => {
      const [, who, how, what = ''] = /^(\w*)([-+=])(\w*)$/.exec(clause) ?? [];
      if (!how) return parseInt(clause, 8);
      const named = bitsOf(isFolder || bits & 0o111 ? what.toLowerCase() : what) & (who ? bitsOf(who) : ~UMASK);
      return how === '-' ? bits & ~named : named | (how === '+' ? bits : bits & ~bitsOf(who || 'a'));
    }, old & 0o777);
  async function change(name: string): Promise<void> {
    const path = call.pathOf(name);
    const stat = await call.fs.stat(path);
    const wanted = changed(stat.mode, stat.isDirectory);
    await call.fs.chmod(path, wanted);
    if (!stat.isDirectory) return;
    if (wanted !== (stat.mode & 0o777))
      call.shell.notice(`The mode of ${name} is kept only if the folder is new. One that the person has keeps theirs.`);
    for (const entry of (isRecursive && (await call.fs.readdirWithFileTypes?.(path))) || [])
      if (!entry.isSymbolicLink) await call.attempt('', () => change(`${name}/${entry.name}`));
  }
  for (const name of names) await call.attempt(name, () => change(name));
});

export const basename = command('basename', { usage: 'NAME [SUFFIX] | [-a] [-s SUFFIX] NAME...' }, async (call) => {
  const options = readOptions(call.args, 'a,multiple s,suffix=', { beforeOperands: true });
  const { operands } = options;
  const isOne = options.given.length === 0;
  if (operands.length === 0 || (isOne && operands.length > 2)) throw new Refusal('give a name, and at most a suffix.');
  const suffix = (isOne ? operands.splice(1)[0] : options.value('s')) ?? '';
  for (const name of operands) {
    const base = posix.basename(name) || name.charAt(0);
    call.print(`${base !== suffix && base.endsWith(suffix) ? base.slice(0, base.length - suffix.length) : base}\n`);
  }
});

export const dirname = command('dirname', { usage: 'NAME...' }, async (call) => {
  const { operands } = readOptions(call.args, '');
  if (operands.length === 0) throw new Refusal('missing operand');
  for (const name of operands) call.print(`${posix.dirname(name).replace(/(?<=.)\/+$/, '')}\n`);
});
