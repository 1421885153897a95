import { useSyncExternalStore } from 'react';
import { formatDuration } from '../../shared/format.ts';
import { betweenKeys } from '../engine/between-keys.ts';

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' });
const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });

const ticks = new Set<() => void>();
let ticker: ReturnType<typeof setInterval> | undefined;

/** All clocks move together, so that twenty leaders cost one frame a second and not twenty. */
function everySecond(tick: () => void): () => void {
  if (ticks.size === 0)
    ticker = setInterval(() => void betweenKeys().then(() => ticks.forEach((each) => each())), 1000);
  ticks.add(tick);
  return () => {
    ticks.delete(tick);
    if (ticks.size === 0) clearInterval(ticker);
  };
}

function onWindowFocus(listener: () => void): () => void {
  window.addEventListener('focus', listener);
  return () => window.removeEventListener('focus', listener);
}

function Ticking({ since }: { since: number }) {
  return useSyncExternalStore(everySecond, () => formatDuration(Date.now() - since));
}

const never = () => () => {};

/** The time, to the second. It moves only while `isLive`. */
export function useNow(isLive: boolean): number {
  return useSyncExternalStore(isLive ? everySecond : never, () => Math.floor(Date.now() / 1000) * 1000);
}

interface Times {
  startedAt: number | null;
  pausedAt?: number | null;
  endedAt: number | null;
}

export function Elapsed({ startedAt, pausedAt, endedAt }: Times) {
  if (startedAt === null) return 'not started';
  const stoppedAt = pausedAt ?? endedAt;
  return stoppedAt === null ? <Ticking since={startedAt} /> : formatDuration(stoppedAt - startedAt);
}

/** The time of day for today, and the date before that. */
export function When({ at }: { at: number }) {
  const date = new Date(at);
  const today = useSyncExternalStore(onWindowFocus, () => date.toDateString() === new Date().toDateString());
  return (
    <time dateTime={date.toISOString()} title={date.toLocaleString()}>
      {(today ? CLOCK : DAY).format(date)}
    </time>
  );
}
