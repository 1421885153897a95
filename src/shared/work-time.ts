import type { LeaderSummary } from './runs.ts';

// When leaders were really at work. The timeline, a run's outcome and a comparison all go by this.

export interface Span {
  from: number;
  to: number;
}

export const PAUSE_CAUSES = ['budget', 'request', 'undriven'] as const;

export interface Pause extends Span {
  /** It was out of budget, waited for an answer, or had no process to drive it. Without one, it was paused. */
  cause?: (typeof PAUSE_CAUSES)[number] | undefined;
}

export type Clock = Pick<LeaderSummary, 'startedAt' | 'pausedAt' | 'pauses' | 'endedAt'>;

export function lengthOf(...spans: Span[]): number {
  return spans.reduce((total, { from, to }) => total + to - from, 0);
}

export function pausesOf({ pauses, pausedAt, endedAt }: Clock, now: number): Pause[] {
  return pausedAt === null ? pauses : [...pauses, { from: pausedAt, to: endedAt ?? now }];
}

/** When it really began. `startedAt` moves on with each pause, so that a clock leaves the pause out. */
export function firstStartOf({ startedAt, pauses }: Clock): number | null {
  return startedAt === null ? null : startedAt - lengthOf(...pauses);
}

/** Stops the clock for each wait for an answer too. One that is still open has no `to`. Pauses that overlap become one. */
export function withRequests(clock: Clock, requests: { from: number; to: number | null }[]): Clock {
  const start = firstStartOf(clock);
  if (start === null || requests.length === 0) return clock;
  const end = clock.endedAt ?? Infinity;
  const asked = requests.map(({ from, to }): Pause => ({ from, to: Math.min(to ?? end, end), cause: 'request' }));
  const pauses = joined([...asked, ...pausesOf(clock, Infinity)]);
  const pausedAt = pauses.at(-1)?.to === Infinity ? (pauses.pop()?.from ?? null) : null;
  return { startedAt: start + lengthOf(...pauses), pausedAt, pauses, endedAt: clock.endedAt };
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
  return joined(leaders.flatMap((leader) => stretchesOf(leader, now)));
}

function joined<Kind extends Span>(spans: Kind[]): Kind[] {
  const whole: Kind[] = [];
  for (const span of spans.filter(({ from, to }) => to > from).sort((one, other) => one.from - other.from)) {
    const last = whole.at(-1);
    if (last && span.from <= last.to) last.to = Math.max(last.to, span.to);
    else whole.push({ ...span });
  }
  return whole;
}

export function workedMsOf(leaders: Clock[], now: number): number {
  return lengthOf(...timesAtWork(leaders, now));
}
