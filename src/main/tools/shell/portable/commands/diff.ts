import { posix } from 'node:path';
import { Refusal } from '../../../../../shared/errors.ts';
import { findDifferences, isOnlyAnswer, normalFormat, unifiedFormat } from '../../differences.ts';
import { textOfLatin1 } from '../../lossless-text.ts';
import { command, type Call } from './command.ts';
import { formatTime } from './date.ts';
import { readCount, readOptions, type Options } from './options.ts';
import { compileGlob } from './patterns.ts';

const OPTIONS = `u,unified U= q,brief s,report-identical-files r,recursive N,new-file x,exclude= label,L= a,text i,ignore-case
  w,ignore-all-space b,ignore-space-change Z,ignore-trailing-space strip-trailing-cr color`;
const USAGE = '[-abiNqrsuwZ] [-U LINES] [-x PATTERN] [--label NAME] [--strip-trailing-cr] FROM TO';

export const diff = command('diff', { usage: USAGE, failureCode: 2 }, async (call) => {
  const options = readOptions(call.args, OPTIONS);
  const [one, other] = pairOf(options);
  const [oneIsFolder, otherIsFolder] = [await isFolder(call, one), await isFolder(call, other)];
  if (oneIsFolder && otherIsFolder) return compareFolders(call, options, one, other);
  const inside = (folder: string, file: string) => `${folder.replace(/\/$/, '')}/${posix.basename(file)}`;
  return compareFiles(
    call,
    options,
    oneIsFolder ? inside(one, other) : one,
    otherIsFolder ? inside(other, one) : other,
    '',
  );
});

export const cmp = command('cmp', { usage: '[-s] FILE FILE', failureCode: 2 }, async (call) => {
  const options = readOptions(call.args, 's,silent,quiet');
  const [one, other] = await call.readAll(pairOf(options));
  if (!one || !other || one.content.equals(other.content)) return;
  call.exitCode = 1;
  if (options.has('s')) return;
  const [shorter, longer] = one.content.length < other.content.length ? [one, other] : [other, one];
  const offset = shorter.content.findIndex((byte, index) => byte !== longer.content[index]);
  if (offset < 0) return call.fail(`EOF on ${shorter.name} after byte ${shorter.content.length}`, 1);
  const line = one.content.subarray(0, offset).reduce((lines, byte) => lines + Number(byte === 0x0a), 1);
  call.print(`${one.name} ${other.name} differ: byte ${offset + 1}, line ${line}\n`);
});

function pairOf({ operands: [one, other, extra] }: Options): [string, string] {
  if (one === undefined || other === undefined || extra !== undefined) throw new Refusal('name two files.');
  return [one, other];
}

async function isFolder(call: Call, name: string, follow = true): Promise<boolean> {
  return (await call.stat(name, { follow }))?.isDirectory ?? false;
}

/** Links to folders are not entered, since they can lead in a circle. */
async function compareFolders(call: Call, options: Options, one: string, other: string): Promise<void> {
  const namesIn = async (folder: string) =>
    new Set((await isFolder(call, folder)) ? await call.fs.readdir(call.pathOf(folder)) : []);
  const [inOne, inOther] = [await namesIn(one), await namesIn(other)];
  const excluded = options.given.filter(({ name }) => name === 'x').map(({ value }) => compileGlob(value, ''));
  const title = ['diff', ...call.args.filter((arg) => !options.operands.includes(arg))].join(' ');

  for (const name of [...inOne.union(inOther)].toSorted()) {
    if (excluded.some((pattern) => pattern.test(name))) continue;
    const [left = '', right = ''] = [one, other].map((folder) => folder.replace(/\/?$/, '/') + name);
    if (inOne.has(name) !== inOther.has(name) && !options.has('N')) {
      call.print(`Only in ${inOne.has(name) ? one : other}: ${name}\n`);
      call.exitCode ||= 1;
    } else if (!(await isFolder(call, inOne.has(name) ? left : right))) {
      await compareFiles(call, options, left, right, `${title} ${left} ${right}\n`);
    } else if (options.has('r') && (await isFolder(call, inOne.has(name) ? left : right, false))) {
      await compareFolders(call, options, left, right);
    } else call.print(`Common subdirectories: ${left} and ${right}\n`);
  }
}

async function compareFiles(call: Call, options: Options, one: string, other: string, title: string): Promise<void> {
  const read = async (name: string) =>
    options.has('N') && name !== '-' && !(await call.stat(name))
      ? ''
      : (await call.attempt(name, () => call.read(name)))?.toString('latin1');
  const [before, after] = [await read(one), await read(other)];
  if (before === undefined || after === undefined) return;
  const labels = options.given.filter(({ name }) => name === 'label').map(({ value }) => value);
  const [from = one, to = other] = labels;
  const heading = async (side: 0 | 1) => {
    const name = side === 0 ? one : other;
    const time = call.isInput(name) ? new Date() : ((await call.stat(name))?.mtime ?? new Date(0));
    return labels[side] ?? `${name.includes(' ') ? `"${name}"` : name}\t${formatTime('%F %T.%N %z', time, false)}`;
  };

  let report = '';
  if (before === after) report = '';
  else if (options.has('q') && !options.has('i', 'w', 'b', 'Z', 'strip-trailing-cr')) report = 'differs';
  else if (!options.has('a') && (before.includes('\0') || after.includes('\0')))
    report = `Binary files ${from} and ${to} differ\n`;
  else {
    const differences = findDifferences(before, after, essenceFor(options));
    if (!options.has('q') && !isOnlyAnswer(differences, essenceFor(options)))
      call.shell.notice("diff's answer is right, but here it may pair repeated lines otherwise than GNU's.");
    const context = options.has('u', 'U') ? readCount(options.value('U') ?? (options.value('u') || '3')) : undefined;
    const body = textOfLatin1(context === undefined ? normalFormat(differences) : unifiedFormat(differences, context));
    report = body && title + (context === undefined ? '' : `--- ${await heading(0)}\n+++ ${await heading(1)}\n`) + body;
  }

  if (report) call.print(options.has('q') ? `Files ${from} and ${to} differ\n` : report);
  else if (options.has('s')) call.print(`Files ${from} and ${to} are identical\n`);
  if (report) call.exitCode ||= 1;
}

function essenceFor(options: Options): (line: string) => string {
  const steps: ((line: string) => string)[] = [];
  if (options.has('strip-trailing-cr')) steps.push((line) => line.replace(/\r\n$/, '\n'));
  if (options.has('w', 'b')) steps.push((line) => line.replaceAll(/[ \t-\r]+/g, options.has('w') ? '' : ' '));
  if (options.has('b', 'Z')) steps.push((line) => line.trimEnd());
  if (options.has('i')) steps.push((line) => line.toLowerCase());
  return (line) => steps.reduce((text, step) => step(text), line);
}
