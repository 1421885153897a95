import { Refusal } from '../../../../../shared/errors.ts';
import { textOfBytes } from '../../lossless-text.ts';
import { readCount, readOptions } from '../commands/options.ts';
import { assignTo } from './assignments.ts';
import { separatorOf } from './expansion.ts';
import type { Shell } from './shell.ts';
import { Input } from './streams.ts';

// The builtins that read input into variables.

function inputOf(shell: Shell, descriptor = '0'): Input {
  const stream = shell.descriptors.get(Number(descriptor));
  if (stream instanceof Input) return stream === shell.input ? shell.toRead() : stream;
  throw new Refusal(`${descriptor}: invalid file descriptor`);
}

export async function read(shell: Shell, args: string[]): Promise<number> {
  // No terminal is ever attached, so there is nothing to prompt or to hide.
  const options = readOptions(args, 'r s a= d= p= u=', { beforeOperands: true });
  const input = inputOf(shell, options.value('u'));
  const end = (options.value('d') ?? '\n').charAt(0) || '\0';
  let [line, isWhole] = ['', false];
  for (let goesOn = true; goesOn;) {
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
    const fields = names.length === 0 ? [text] : fieldsOf(shell, text, shape, names.length);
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
