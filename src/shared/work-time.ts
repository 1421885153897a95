import type { LeaderSummary } from './runs.ts';

// When leaders were really at work. The timeline, a run's outcome and a comparison all go by this.

export interface Span {
  from: number;
  to: number;
}

export type Clock = Pick<LeaderSummary, 'startedAt' | 'pausedAt' | 'pauses' | 'endedAt'>;

export function lengthOf(...spans: Span[]): number {
  return spans.reduce((total, { from, to }) => total + to - from, 0);
}

export function pausesOf({ pauses, pausedAt, endedAt }: Clock, now: number): Span[] {
  return pausedAt === null ? pauses : [...pauses, { from: pausedAt, to: endedAt ?? now }];
}

/** When it really began. `startedAt` moves on with each pause, so that a clock leaves the pause out. */
export function firstStartOf({ startedAt, pauses }: Clock): number | null {
  return startedAt === null ? null : startedAt - lengthOf(...pauses);
}

/** Its times at work, between its pauses. */
export function stretchesOf(leader: Clock, now: number): Span[] {
  const start = firstStartOf(leader);
  if (start === null) return [];
  const pauses = pausesOf(leader, now);
  const starts = [start, ...leader.pauses.map(({ to }) => to)];
  return starts.map((from, index) => ({ from, to: pauses[index]?.from ?? leader.endedAt ?? now }));
}

/** The times in which at least one of them was at work, oldest first. */
export function timesAtWork(leaders: Clock[], now: number): Span[] {
  const stretches = leaders.flatMap((leader) => stretchesOf(leader, now)).filter(({ from, to }) => to > from);
  const joined: Span[] = [];
  for (const stretch of stretches.toSorted((one, other) => one.from - other.from)) {
    const last = joined.at(-1);
    if (last && stretch.from <= last.to) last.to = Math.max(last.to, stretch.to);
    else joined.push(stretch);
  }
  return joined;
}

export function workedMsOf(leaders: Clock[], now: number): number {
  return lengthOf(...timesAtWork(leaders, now));
}
