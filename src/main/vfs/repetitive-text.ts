import { diffArrays } from 'diff';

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
export function withKeptLinesNumbered(before: string[], after: string[]): (string | number)[] | undefined {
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
