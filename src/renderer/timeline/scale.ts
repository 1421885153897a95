import type { Decision, LeaderSummary, RunView } from '../../shared/runs.ts';
import { firstStartOf, lengthOf, pausesOf, timesAtWork, type Span } from '../../shared/work-time.ts';

export interface Scale {
  /** From 0 at the start to 1 at the end. */
  shareAt: (time: number) => number;
  timeAt: (share: number) => number;
  isShortened: (wait: Span) => boolean;
}

/** The scale covers only the time at work. A checkpoint that was left overnight must not squeeze the leaders into a line. */
const LONGEST_WAIT_SHARE = 0.2;

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** Even, but for the long waits, which are drawn shorter. `waits` lie within `whole`, in order. */
export function scaleOf(whole: Span, waits: Span[]): Scale {
  const atWork = lengthOf(whole) - lengthOf(...waits);
  const longest = atWork > 0 ? atWork * LONGEST_WAIT_SHARE : Infinity;
  const isShortened = (wait: Span) => lengthOf(wait) > longest;
  const shortened = waits.filter(isShortened);
  const drawnUpTo = (time: number) =>
    time - whole.from - sum(shortened.map((wait) => progress(wait, time) * (lengthOf(wait) - longest)));
  const width = drawnUpTo(whole.to);
  const drawn = shortened.map((wait) => ({
    from: drawnUpTo(wait.from),
    to: drawnUpTo(wait.to),
    leftOut: lengthOf(wait) - longest,
  }));
  return {
    isShortened,
    shareAt: (time) => progress({ from: 0, to: width }, drawnUpTo(time)),
    timeAt: (share) =>
      whole.from + share * width + sum(drawn.map((wait) => progress(wait, share * width) * wait.leftOut)),
  };
}

function progress(span: Span, at: number): number {
  return at >= span.to ? 1 : at <= span.from ? 0 : (at - span.from) / lengthOf(span);
}

/** A time in which the run stood still. */
export interface Wait extends Span {
  name: string;
  /** The position of the round that it follows. Null for the review. */
  after: number | null;
  /** Null while it lasts, and for a pause. */
  decision: Decision | null;
  isPause?: true;
}

/** The decisions that end a wait. A retry or a recheck may come after the run's end, where there is no checkpoint. */
const WAIT_NAMES: Partial<Record<Decision['action'], string>> = {
  approve: 'Review',
  decline: 'Review',
  continue: 'Checkpoint',
  stop: 'Checkpoint',
  cancel: 'Checkpoint',
  retry: 'Until the retry',
  recheck: 'Until the recheck',
};

const PAUSE_NAMES = {
  paused: 'Paused',
  budget: 'Out of budget',
  request: 'Waiting for you',
  undriven: 'App not running',
};

/** Leaders run out of budget, and go on, at different moments. The run stands still only while none of them works. */
function pausesOfRun(leaders: LeaderSummary[], now: number): Wait[] {
  const pauses = leaders.flatMap((leader) =>
    pausesOf(leader, now).map((pause) => ({
      ...pause,
      after: leader.position,
      name: PAUSE_NAMES[pause.cause ?? (leader.needsYou && pause.from === leader.pausedAt ? 'request' : 'paused')],
    })),
  );
  return timesAtWork(leaders, now).flatMap(({ to: from }, index, worked) => {
    // The last to stop is what brought the run to a stand.
    const own = pauses
      .filter((pause) => pause.from <= from && pause.to > from)
      .sort((one, other) => other.from - one.from);
    const to = Math.min(worked[index + 1]?.from ?? now, Math.max(...own.map((pause) => pause.to)));
    return own[0] ? { name: own[0].name, after: own[0].after, from, to, decision: null, isPause: true } : [];
  });
}

/** Oldest first. They never overlap. */
export function waitsOf({ createdAt, status, checkpoint, leaders, decisions }: RunView, now: number): Wait[] {
  const isWaiting = status === 'awaiting_review' || checkpoint !== null;
  const waits: Wait[] = [];
  for (const decision of [...decisions.filter(({ action }) => action in WAIT_NAMES), ...(isWaiting ? [null] : [])]) {
    const to = decision?.at ?? now;
    const worked = leaders.filter((leader) => (firstStartOf(leader) ?? Infinity) < to);
    const from = Math.max(waits.at(-1)?.to ?? createdAt, ...worked.map(({ endedAt }) => endedAt ?? Infinity));
    // A leader was still at work, so the run was not waiting.
    if (from > to) continue;
    const after = worked.at(-1)?.position ?? null;
    const name = after === null ? 'Review' : ((decision && WAIT_NAMES[decision.action]) ?? 'Checkpoint');
    waits.push({ name, after, from, to, decision });
  }
  return [...waits, ...pausesOfRun(leaders, now)].toSorted((one, other) => one.from - other.from);
}
