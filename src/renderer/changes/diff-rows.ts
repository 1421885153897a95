import type { DiffSide } from '../../shared/changes.ts';
import type { Hunk } from '../../shared/conflicts.ts';
import type { Line, Pair } from './compare-lines.ts';

const CONTEXT_LINES = 3;
const UNFOLD_LINES = 20;

export type Layout = 'unified' | 'split';

export type DiffRow =
  /** `only` is the one side of a changed pair that a unified row shows. */
  | { kind: 'lines'; key: string; pair: Pair; only?: DiffSide }
  /** Unchanged lines that are not shown, numbered on the side before, which an agent's next edit leaves alone. */
  | { kind: 'fold'; key: string; first: number; count: number };

const keyOf = (line: Line | null) => `${line?.side} ${line?.number}`;

function rowsOfChange(pairs: Pair[], layout: Layout): DiffRow[] {
  if (layout === 'split') return pairs.map(rowOf);
  return (['before', 'after'] as const).flatMap((only) =>
    pairs.filter((pair) => pair[only]).map((pair) => ({ kind: 'lines', key: keyOf(pair[only]), pair, only })),
  );
}

function rowOf(pair: Pair): DiffRow {
  return { kind: 'lines', key: keyOf(pair.before ?? pair.after), pair };
}

function foldOf(pairs: Pair[]): DiffRow[] {
  const first = pairs[0]?.before;
  // A fold that hides one line saves no room.
  if (!first || pairs.length === 1) return pairs.map(rowOf);
  return [{ kind: 'fold', key: keyOf(first), first: first.number, count: pairs.length }];
}

/** The changes with a few lines around each. `isUnfolded` takes the number that a line had before. */
export function diffRows(pairs: Pair[], layout: Layout, isUnfolded: (line: number) => boolean): DiffRow[] {
  const runs: { kind: 'changed' | 'shown' | 'folded'; pairs: Pair[] }[] = [];
  for (const [index, pair] of pairs.entries()) {
    const around = pairs.slice(Math.max(0, index - CONTEXT_LINES), index + CONTEXT_LINES + 1);
    const isShown = around.some(({ isChanged }) => isChanged) || isUnfolded(pair.before?.number ?? 0);
    const kind = pair.isChanged ? 'changed' : isShown ? 'shown' : 'folded';
    const last = runs.at(-1);
    if (last?.kind === kind) last.pairs.push(pair);
    else runs.push({ kind, pairs: [pair] });
  }
  return runs.flatMap((run) => {
    if (run.kind === 'changed') return rowsOfChange(run.pairs, layout);
    return run.kind === 'shown' ? run.pairs.map(rowOf) : foldOf(run.pairs);
  });
}

/** For each changed pair, the run of changes that it is in. */
export function hunksByPair(pairs: Pair[]): Map<Pair, Hunk> {
  const hunks = new Map<Pair, Hunk>();
  let [before, after] = [0, 0];
  let hunk: Hunk | undefined;
  for (const pair of pairs) {
    hunk = pair.isChanged ? (hunk ?? { beforeStart: before, beforeEnd: 0, afterStart: after, afterEnd: 0 }) : undefined;
    [before, after] = [pair.before?.number ?? before, pair.after?.number ?? after];
    if (hunk) hunks.set(pair, Object.assign(hunk, { beforeEnd: before, afterEnd: after }));
  }
  return hunks;
}

/** The lines that opening a fold shows: some at each of its ends. */
export function linesToUnfold({ first, count }: { first: number; count: number }): number[] {
  const lines = Array.from({ length: count }, (_, index) => first + index);
  return count <= 3 * UNFOLD_LINES ? lines : [...lines.slice(0, UNFOLD_LINES), ...lines.slice(-UNFOLD_LINES)];
}

/** The line that a row shows on that side, or else its other one. */
export function lineAt(row: DiffRow | undefined, side: DiffSide): Line | null {
  if (row?.kind !== 'lines') return null;
  return row.pair[row.only ?? side] ?? row.pair.after ?? row.pair.before;
}

/** The first row of the next or the previous change. With none, `from` itself. */
export function nextChange(rows: DiffRow[], from: number, step: 1 | -1): number {
  const isChanged = (row: DiffRow | undefined) => row?.kind === 'lines' && row.pair.isChanged;
  for (let index = from + step; index >= 0 && index < rows.length; index += step) {
    if (isChanged(rows[index]) && !isChanged(rows[index - 1])) return index;
  }
  return from;
}
