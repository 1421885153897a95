import type { LeaderSummary } from '../../shared/runs.ts';
import { lengthOf, sum, type Span } from './scale.ts';

type Clock = Pick<LeaderSummary, 'startedAt' | 'pausedAt' | 'pauses' | 'endedAt'>;

function pausesOf({ pauses, pausedAt, endedAt }: Clock, now: number): Span[] {
  return pausedAt === null ? pauses : [...pauses, { from: pausedAt, to: endedAt ?? now }];
}

/** When it really began. `startedAt` moves on with each pause, so that a clock leaves the pause out. */
export function firstStartOf({ startedAt, pauses }: Clock): number | null {
  return startedAt === null ? null : startedAt - sum(pauses.map(lengthOf));
}

/** Its times at work, between its pauses. */
export function stretchesOf(leader: Clock, now: number): Span[] {
  const start = firstStartOf(leader);
  if (start === null) return [];
  const pauses = pausesOf(leader, now);
  const starts = [start, ...leader.pauses.map(({ to }) => to)];
  return starts.map((from, index) => ({ from, to: pauses[index]?.from ?? leader.endedAt ?? now }));
}

/** A pause stops every leader at the same moment, and may end early for one that is cancelled. */
export function pausesOfRun(leaders: (Clock & { position: number })[], now: number): (Span & { position: number })[] {
  const all = leaders.flatMap((leader) =>
    pausesOf(leader, now).map((pause) => ({ ...pause, position: leader.position })),
  );
  return [...new Map(all.toSorted((one, other) => one.to - other.to).map((pause) => [pause.from, pause])).values()];
}
