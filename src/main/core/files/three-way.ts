import { diffArrays } from 'diff';
import { diff3Merge, diffIndices, type MergeRegion } from 'node-diff3';
import { MAX_MERGED_BYTES } from './limits.ts';
import { byteText, isBinary, splitLines } from './lines.ts';
import { asBuffer, isSameVersion, type Version } from './version.ts';

export const CONFLICT = Symbol('conflict');

/** One version that holds what each side did to `base`. */
export function mergeVersions(
  base: Version | null,
  ours: Version | null,
  theirs: Version | null,
): Version | null | typeof CONFLICT {
  const whole = changedSide(base, ours, theirs, isSameVersion);
  if (whole !== CONFLICT) return whole;
  if (base?.kind !== 'file' || ours?.kind !== 'file' || theirs?.kind !== 'file') return CONFLICT;

  const mode = changedSide(base.mode, ours.mode, theirs.mode, Object.is);
  const content = mergeContents(asBuffer(base.content), asBuffer(ours.content), asBuffer(theirs.content));
  return mode === CONFLICT || content === CONFLICT ? CONFLICT : { kind: 'file', mode, content };
}

/** As `mergeVersions`, but ours stands wherever the two conflict. */
export function mergeFavouringOurs(base: Version | null, ours: Version | null, theirs: Version | null): Version | null {
  const merged = mergeVersions(base, ours, theirs);
  if (merged !== CONFLICT) return merged;
  const areFiles = base?.kind === 'file' && ours?.kind === 'file' && theirs?.kind === 'file';
  const merge = areFiles && mergeLines(base.content, ours.content, theirs.content);
  if (!merge) return ours;
  const text = merge.regions.flatMap((region) => (typeof region === 'string' ? region : region.ours)).join('');
  return { ...ours, content: bytesIn(merge.style, text) };
}

function changedSide<Value>(base: Value, ours: Value, theirs: Value, isSame: (one: Value, other: Value) => boolean) {
  if (isSame(base, theirs) || isSame(ours, theirs)) return ours;
  return isSame(base, ours) ? theirs : CONFLICT;
}

function mergeContents(base: Buffer, ours: Buffer, theirs: Buffer): Buffer | typeof CONFLICT {
  const whole = changedSide(base, ours, theirs, (one, other) => one.equals(other));
  if (whole !== CONFLICT) return whole;

  const merge = mergeLines(base, ours, theirs);
  if (!merge?.regions.every((region) => typeof region === 'string')) return CONFLICT;
  return bytesIn(merge.style, merge.regions.join(''));
}

/** Lines that both sides changed, as each version has them. A start counts from 0, in that side's own lines. */
export interface Clash {
  base: string[];
  ours: string[];
  theirs: string[];
  oursStart: number;
  theirsStart: number;
}

/** Its text is byte text, with the style taken off. */
export interface LineMerge {
  regions: (string | Clash)[];
  ours: string[];
  theirs: string[];
  style: Style;
  theirStyle: Style;
}

/** Undefined for what is binary, too large, or both repetitive and much changed. */
export function mergeLines(base: Uint8Array, ours: Uint8Array, theirs: Uint8Array): LineMerge | undefined {
  if (![base, ours, theirs].every(isMergeable)) return undefined;
  const { linesOf, ...styles } = stylesOf(byteText(base), byteText(ours), byteText(theirs));
  const [before, one, other] = [linesOf(base), linesOf(ours), linesOf(theirs)];
  const regions = diff3(before, one, other)?.map(({ ok = [], conflict }) =>
    conflict
      ? {
          base: before.slice(conflict.oIndex, conflict.oIndex + conflict.o.length),
          ours: one.slice(conflict.aIndex, conflict.aIndex + conflict.a.length),
          theirs: other.slice(conflict.bIndex, conflict.bIndex + conflict.b.length),
          oursStart: conflict.aIndex,
          theirsStart: conflict.bIndex,
        }
      : ok.map((line) => (typeof line === 'number' ? before[line] : line)).join(''),
  );
  return regions && { regions, ours: one, theirs: other, ...styles };
}

/** A number stands for that line of `before`. */
function diff3(before: string[], one: string[], other: string[]): MergeRegion<string | number>[] | undefined {
  if (!isRepetitive(before, one) && !isRepetitive(before, other)) return diff3Merge(one, before, other);
  // Numbers never repeat.
  const oneNumbered = withKeptLinesNumbered(before, one);
  const otherNumbered = oneNumbered && withKeptLinesNumbered(before, other);
  return oneNumbered && otherNumbered && diff3Merge(oneNumbered, [...before.keys()], otherNumbered);
}

/** Where `after` differs from `before`. An end is the line after the last. */
export function changedLines(before: string[], after: string[]): { start: number; end: number }[] {
  const numbered = isRepetitive(before, after) && withKeptLinesNumbered(before, after);
  if (numbered === undefined) return [{ start: 0, end: after.length }];
  const changes = numbered ? diffIndices<string | number>([...before.keys()], numbered) : diffIndices(before, after);
  return changes.map(({ buffer2: [start, length] }) => ({ start, end: start + length }));
}

// An editor may add a byte order mark or convert the line ends on saving. That is merged like a mode, and changes no line.

interface Style {
  mark: string;
  lineEnd: string;
}

const BYTE_ORDER_MARK = '\xEF\xBB\xBF';
const markOf = (text: string) => (text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : '');
const lineEndOf = (text: string) => /\r?\n/.exec(text)?.[0];

function stylesOf(base: string, ours: string, theirs: string) {
  // Where any version mixes its line ends, they stay a part of each line.
  const isMixed = [base, ours, theirs].some((text) => text.includes('\r\n') && /(?<!\r)\n/.test(text));
  const [baseEnd, ourEnd, theirEnd] = isMixed ? [] : [base, ours, theirs].map(lineEndOf);
  const style = {
    mark: markOf(markOf(ours) === markOf(base) ? theirs : ours),
    lineEnd: (baseEnd && ourEnd !== baseEnd ? (ourEnd ?? theirEnd) : (theirEnd ?? ourEnd)) ?? '\n',
  };
  const linesOf = (content: Uint8Array) => splitLines(plainText(content, isMixed));
  return { linesOf, style, theirStyle: { mark: markOf(theirs), lineEnd: theirEnd ?? style.lineEnd } };
}

/** Byte text with its style taken off. */
export function plainText(content: Uint8Array, keepsLineEnds = false): string {
  const text = byteText(content);
  const unmarked = text.slice(markOf(text).length);
  return keepsLineEnds ? unmarked : unmarked.replaceAll('\r\n', '\n');
}

export function bytesIn({ mark, lineEnd }: Style, text: string): Buffer {
  return Buffer.from(mark + text.replaceAll('\n', lineEnd), 'latin1');
}

export function isMergeable(content: Uint8Array): boolean {
  return content.length <= MAX_MERGED_BYTES && !isBinary(content);
}

// node-diff3's time grows with the pairs of equal lines, and that of Myers' method with the size of the change.
const MAX_EQUAL_PAIRS = 20_000_000;
/** Enough for about 3,000 added or removed lines. It is no time limit, since a merge must come out the same each time. */
const MAX_COMPARISONS = 5_000_000;
const TOO_DIFFERENT = new Error('The lines differ too much.');

/** Whether node-diff3 could take minutes over these lines. */
export function isRepetitive(before: string[], after: string[]): boolean {
  const counts = new Map<string, number>();
  for (const line of before) counts.set(line, (counts.get(line) ?? 0) + 1);
  return after.reduce((pairs, line) => pairs + (counts.get(line) ?? 0), 0) > MAX_EQUAL_PAIRS;
}

/** `after`, with each line that it keeps replaced by that line's index in `before`. Undefined if they differ too much. */
function withKeptLinesNumbered(before: string[], after: string[]): (string | number)[] | undefined {
  const [from, to] = [indicesOfShared(before, after), indicesOfShared(after, before)];
  const parts = compare(from, to, (one, other) => before[one] === after[other]);
  if (!parts) return undefined;
  const numbers = new Map<number, number | undefined>();
  let at = 0;
  for (const { added, removed, value } of parts) {
    if (removed) at += value.length;
    else if (!added) for (const index of value) numbers.set(index, from[at++]);
  }
  return after.map((line, index) => numbers.get(index) ?? line);
}

/** A line that only one side has cannot be kept. Those are most of a lock file's changes, which so cost nothing. */
function indicesOfShared(lines: string[], others: string[]): number[] {
  const shared = new Set(others);
  return lines.flatMap((line, index) => (shared.has(line) ? index : []));
}

function compare(from: number[], to: number[], isSame: (one: number, other: number) => boolean) {
  let comparisons = 0;
  const comparator = (one: number, other: number) => {
    if (++comparisons > MAX_COMPARISONS) throw TOO_DIFFERENT;
    return isSame(one, other);
  };
  try {
    return diffArrays(from, to, { comparator });
  } catch (error) {
    if (error === TOO_DIFFERENT) return undefined;
    throw error;
  }
}
