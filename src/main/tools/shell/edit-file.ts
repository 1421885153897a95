import { isUtf8 } from 'node:buffer';
import { Refusal } from '../../../shared/errors.ts';
import type { Masker } from '../../core/secrets/masker.ts';
import { FileMasks } from '../../core/secrets/write-back.ts';
import { linesOf } from '../../core/files/lines.ts';
import { bytesOfText, textOfBytes } from './lossless-text.ts';

/** In one string, since a merge tool would take these lines for a conflict. */
export const EDIT_EXAMPLE =
  "FILE <<'EOF'\n<<<<<<< SEARCH\nthe lines as they are\n=======\nthe lines as they should be\n>>>>>>> REPLACE\nEOF";

export const EDIT_USAGE = `[--all] ${EDIT_EXAMPLE}
   or: edit [--all] FILE OLD NEW

Nothing in the text is special. It must occur exactly once, unless --all is given. Several blocks apply in order, and if
one fails the file is left alone. Line ends, a byte order mark and the file's mode are kept. If the text has a line of
======= in it, make all three markers longer.`;

/** The files of the calling script, in either shell. */
export interface EditedFiles {
  readInput(): Promise<string>;
  /** Undefined if it cannot be read, which has been reported. */
  read(file: string): Promise<Buffer | undefined>;
  write(file: string, content: Uint8Array): Promise<void>;
}

/** The `edit` command. Gives what it prints. With a masker, a mask in either text stands for the file's secret. */
export async function editFile(args: string[], files: EditedFiles, masker?: Masker): Promise<string> {
  // Not read as options, since the texts may start with a dash.
  const flagAt = args.length % 2 === 0 ? args.indexOf('--all') : -1;
  const [file, search, replacement, ...extra] = args.filter((_, index) => index !== flagAt);
  if (!file || extra.length > 0 || (search === undefined) !== (replacement === undefined))
    throw new Refusal(`usage: edit ${EDIT_USAGE}`);
  const replacements =
    search === undefined || replacement === undefined ? readBlocks(await files.readInput()) : [{ search, replacement }];

  const content = await files.read(file);
  if (!content) return '';
  if (content.includes(0)) throw new Refusal(`${file} is binary or UTF-16, and only text can be edited.`);
  if (!isUtf8(content) && replacements.some((one) => /\P{ASCII}/u.test(one.search + one.replacement))) {
    throw new Refusal(`${file} is not UTF-8, so both texts must be ASCII.`);
  }

  const masks = masker && new FileMasks(masker, content, textOfBytes);
  let text = textOfBytes(content);
  const report: string[] = [];
  for (const [index, one] of replacements.entries()) {
    const unmasked = masks && { search: masks.unmask(one.search), replacement: masks.unmask(one.replacement) };
    const result = replaceExactly(text, { ...one, ...unmasked }, flagAt >= 0);
    if ('problem' in result) {
      throw new Refusal(
        `${file}${replacements.length > 1 ? `, block ${index + 1}` : ''}: ${result.problem} Nothing was changed.`,
      );
    }
    text = result.text;
    report.push(`${file}: replaced at ${result.where}\n`);
  }
  if (masks && !masks.allows(text)) {
    throw new Refusal(
      `${file}: a mask can stay where it is, but cannot be copied. Use a variable for the secret. Nothing was changed.`,
    );
  }
  await files.write(file, bytesOfText(text));
  return report.join('');
}

function readBlocks(input: string): Replacement[] {
  const lines = linesOf(input.replaceAll('\r\n', '\n'));
  const replacements: Replacement[] = [];
  for (let start = 0; start < lines.length; start++) {
    if (!lines[start]?.trim()) continue;
    const width = /^(<{7,}) SEARCH\s*$/.exec(lines[start] ?? '')?.[1]?.length;
    if (!width) throw new Refusal(`line ${start + 1} of the input should be "<<<<<<< SEARCH". See edit --help.`);
    const [divider, closer] = ['='.repeat(width), `${'>'.repeat(width)} REPLACE`];
    const end = lines.findIndex((line, at) => at > start && line.trimEnd() === closer);
    if (end < 0) throw new Refusal(`the block on line ${start + 1} of the input does not end with "${closer}".`);
    const body = lines.slice(start + 1, end);
    const middle = body.indexOf(divider);
    if (middle < 0 || middle !== body.lastIndexOf(divider)) {
      throw new Refusal(
        `a block needs exactly one line of ${divider}. If the text has such a line, make all three markers longer.`,
      );
    }
    const removesLines = middle === body.length - 1;
    replacements.push({
      search: body.slice(0, middle).join('\n'),
      replacement: body.slice(middle + 1).join('\n'),
      removesLines,
    });
    start = end;
  }
  if (replacements.length === 0) throw new Refusal(`usage: edit ${EDIT_USAGE}`);
  return replacements;
}

const MAX_LINES_NAMED = 10;

interface Replacement {
  search: string;
  replacement: string;
  /** Where the search covers whole lines, their last line end goes too. */
  removesLines?: boolean;
}

type Result = { text: string; where: string } | { problem: string };

/** The two texts may have LF where the file has CRLF. */
function replaceExactly(text: string, { search, replacement, removesLines }: Replacement, all: boolean): Result {
  if (search === '')
    return { problem: "the text to search for is empty. To write a new file, use cat > FILE <<'EOF'." };
  const spellings = new Set([search, withLineEnds(search, '\r\n')]);
  const matches = [...spellings]
    .flatMap((spelling) => offsetsOf(text, spelling).map((start) => ({ start, end: start + spelling.length })))
    .filter(({ start }) => text[start - 1] !== '\r' || text[start] !== '\n')
    .toSorted((one, other) => one.start - other.start);
  if (matches.length === 0) return { problem: `the text was not found. ${hintFor(text, search)}` };
  const where = linesAt(
    text,
    matches.map(({ start }) => start),
  );
  if (matches.length > 1 && !all) {
    return { problem: `the text occurs ${matches.length} times, at ${where}. Add the lines around it, or use --all.` };
  }

  let result = '';
  let copied = 0;
  for (const { start, end } of matches) {
    if (start < copied) continue;
    const lineEnd = replacement.includes('\n') || removesLines ? lineEndNear(text, start) : '\n';
    const isWholeLines = (start === 0 || /[\n\ufeff]/.test(text.charAt(start - 1))) && text.startsWith(lineEnd, end);
    result += text.slice(copied, start) + withLineEnds(replacement, lineEnd);
    copied = removesLines && isWholeLines ? end + lineEnd.length : end;
  }
  return { text: result + text.slice(copied), where };
}

function withLineEnds(text: string, lineEnd: string): string {
  return text.replaceAll(/\r?\n/g, lineEnd);
}

function lineEndNear(text: string, offset: number): string {
  const next = text.indexOf('\n', offset);
  return text[(next < 0 ? text.lastIndexOf('\n') : next) - 1] === '\r' ? '\r\n' : '\n';
}

/** Overlapping ones too, since they are just as ambiguous. */
function offsetsOf(text: string, search: string): number[] {
  const offsets = [];
  for (let at = text.indexOf(search); at >= 0; at = text.indexOf(search, at + 1)) offsets.push(at);
  return offsets;
}

function linesAt(text: string, offsets: number[]): string {
  const lines = offsets.slice(0, MAX_LINES_NAMED).map((offset) => offsetsOf(text.slice(0, offset), '\n').length + 1);
  const more = offsets.length > lines.length ? ` and ${offsets.length - lines.length} more` : '';
  return `${lines.length > 1 ? 'lines' : 'line'} ${lines.join(', ')}${more}`;
}

/** Finds where most of the search's first lines occur, spacing aside. */
function hintFor(text: string, search: string): string {
  const squeezed = (whole: string) => whole.split('\n').map((line) => line.replaceAll(/\s/g, ''));
  const [lines, wanted] = [squeezed(text), squeezed(search.trim())];
  let best = { start: 0, length: 0 };
  for (const start of lines.keys()) {
    let length = 0;
    while (length < wanted.length && lines[start + length] === wanted[length]) length++;
    if (length > best.length) best = { start, length };
  }
  if (best.length === 0) return 'Read the file again, and copy the text exactly.';
  if (best.length === wanted.length)
    return `It is at line ${best.start + 1} with other spacing: check tabs and indentation.`;
  return `Its start is at line ${best.start + 1}, but line ${best.start + best.length + 1} differs.`;
}
