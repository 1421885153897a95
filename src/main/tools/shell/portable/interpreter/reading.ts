import { Refusal } from '../../../../../shared/errors.ts';
import { bytesOfText, textOfBytes } from '../../lossless-text.ts';
import { readCount, readOptions } from '../commands/options.ts';
import { assignTo } from './assignments.ts';
import { Unsupported } from './endings.ts';
import { separatorOf } from './expansion.ts';
import type { Shell } from './shell.ts';
import { Input } from './streams.ts';

// The builtins that read input or arguments into variables.

function inputOf(shell: Shell, descriptor = '0'): Input {
  const stream = shell.descriptors.get(Number(descriptor));
  if (stream instanceof Input) return stream === shell.input ? shell.toRead() : stream;
  throw new Refusal(`${descriptor}: invalid file descriptor`);
}

export async function read(shell: Shell, args: string[]): Promise<number> {
  // No terminal is ever attached, so there is nothing to prompt or to hide.
  const options = readOptions(args, 'r s a= d= n= N= p= u=', { beforeOperands: true });
  const input = inputOf(shell, options.value('u'));
  const end = (options.value('d') ?? '\n').charAt(0) || '\0';
  const limit = options.value('N') ?? options.value('n');
  let [line, isWhole] = ['', false];
  if (limit !== undefined) {
    const count = readCount(limit);
    const start = textOfBytes((await input.peek((unread) => unread.length >= count * 4)).subarray(0, count * 4));
    line = Array.from(start).slice(0, count).join('');
    isWhole = Array.from(line).length === count;
    const endAt = options.has('N') ? -1 : line.indexOf(end);
    input.take(bytesOfText(endAt < 0 ? line : line.slice(0, endAt + 1)).length);
    if (endAt >= 0) [line, isWhole] = [line.slice(0, endAt), true];
    if (!options.has('r') && line.includes('\\')) throw new Unsupported('read -n of a backslash', 'Add -r.');
  }
  for (let goesOn = limit === undefined; goesOn;) {
    const piece = textOfBytes(await input.readLine(end.charCodeAt(0)));
    isWhole = piece.endsWith(end);
    goesOn = isWhole && !options.has('r') && /(?<!\\)(?:\\\\)*\\.$/s.test(piece);
    line += isWhole && !goesOn ? piece.slice(0, -1) : piece;
  }

  // `shape` is the line with each escaped character hidden, so that it separates nothing.
  line = line.replaceAll('\0', '');
  const unescaped = (by: (character: string) => string) =>
    options.has('r')
      ? line
      : line.replaceAll(/\\(.?)/gs, (_, character: string) => (character === '\n' ? '' : character && by(character)));
  const [text, shape] = [unescaped((character) => character), unescaped(() => '\0')];
  const array = options.value('a');
  const names = options.operands;
  if (array !== undefined) shell.variables.setArray(array, fieldsOf(shell, text, shape, Infinity));
  else {
    const fields = names.length === 0 || options.has('N') ? [text] : fieldsOf(shell, text, shape, names.length);
    for (const [index, name] of (names.length > 0 ? names : ['REPLY']).entries())
      await assignTo(shell, name, fields[index] ?? '');
  }
  return Number(!isWhole);
}

/** The last of `most` fields takes the rest of the line. */
function fieldsOf(shell: Shell, text: string, shape: string, most: number): string[] {
  const { blanks, separator } = separatorOf(shell);
  const isBlank = new RegExp(blanks);
  let [start, end] = [0, shape.length];
  while (isBlank.test(shape.charAt(start))) start++;
  while (end > start && isBlank.test(shape.charAt(end - 1))) end--;
  const fields: string[] = [];
  while (start < end) {
    separator.lastIndex = start;
    const found = separator.exec(shape);
    const next = found ? separator.lastIndex : end;
    if (fields.length === most - 1 && next < end) return [...fields, text.slice(start, end)];
    fields.push(text.slice(start, found?.index ?? end));
    start = next;
  }
  return fields;
}

export async function mapfile(shell: Shell, args: string[]): Promise<number> {
  const options = readOptions(args, 't d= n= s= u=', { beforeOperands: true });
  const input = inputOf(shell, options.value('u'));
  const end = (options.value('d') ?? '\n').charAt(0) || '\0';
  const skipped = readCount(options.value('s') ?? '0');
  const most = skipped + (readCount(options.value('n') ?? '0') || Infinity);
  const lines: string[] = [];
  for (let line; lines.length < most && (line = textOfBytes(await input.readLine(end.charCodeAt(0))));)
    lines.push(line.endsWith(end) && (options.has('t') || end === '\0') ? line.slice(0, -1) : line);
  shell.variables.setArray(options.operands[0] ?? 'MAPFILE', lines.slice(skipped));
  return 0;
}

export async function getopts(shell: Shell, [known = '', name = '', ...given]: string[]): Promise<number> {
  const { variables } = shell;
  const args = given.length > 0 ? given : shell.args;
  let index = Number(variables.get('OPTIND')) || 1;
  const word = args[index - 1] ?? '';
  const finish = async (result: string, value: string | undefined, status = 0) => {
    variables.set('OPTIND', String(index));
    if (value === undefined) variables.unset('OPTARG');
    else variables.set('OPTARG', value);
    await assignTo(shell, name, result);
    return status;
  };
  if (word === '--') index++;
  if (word === '--' || !/^-./.test(word)) return finish('?', undefined, 1);

  const letter = word.charAt(shell.optionOffset++);
  const rest = word.slice(shell.optionOffset);
  const isKnown = letter !== ':' && known.includes(letter);
  const takesValue = isKnown && known.includes(`${letter}:`);
  if (takesValue || !rest) [index, shell.optionOffset] = [index + 1, 1];
  const value = takesValue ? rest || args[index - 1] : undefined;
  if (value !== undefined && !rest) index++;
  if (isKnown && (!takesValue || value !== undefined)) return finish(letter, value);
  if (known.startsWith(':')) return finish(isKnown ? ':' : '?', letter);
  await shell.fail(`${isKnown ? 'option requires an argument' : 'illegal option'} -- ${letter}`);
  return finish('?', undefined);
}
