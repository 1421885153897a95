import type { Decision, RunView } from '../../shared/runs.ts';
import { firstStartOf, pausesOfRun } from './pauses.ts';

/** A time in which the run stood still. */
export interface Wait {
  name: 'Review' | 'Checkpoint' | 'Paused';
  /** The position of the round that it follows. Null for the review. */
  after: number | null;
  from: number;
  to: number;
  /** Null while it lasts, and for a pause. */
  decision: Decision | null;
}

const ENDS_A_WAIT = new Set<Decision['action']>(['approve', 'decline', 'continue', 'stop', 'retry', 'cancel']);

/** Oldest first. They never overlap. */
export function waitsOf({ createdAt, status, checkpoint, leaders, decisions }: RunView, now: number): Wait[] {
  const isWaiting = status === 'awaiting_review' || checkpoint !== null;
  const waits: Wait[] = [];
  for (const decision of [...decisions.filter(({ action }) => ENDS_A_WAIT.has(action)), ...(isWaiting ? [null] : [])]) {
    const to = decision?.at ?? now;
    const worked = leaders.filter((leader) => (firstStartOf(leader) ?? Infinity) < to);
    const from = Math.max(waits.at(-1)?.to ?? createdAt, ...worked.map(({ endedAt }) => endedAt ?? Infinity));
    // A leader was still at work, so the run was not waiting.
    if (from > to) continue;
    const after = worked.at(-1)?.position ?? null;
    waits.push({ name: after === null ? 'Review' : 'Checkpoint', after, from, to, decision });
  }
  for (const { position: after, from, to } of pausesOfRun(leaders, now)) {
    waits.push({ name: 'Paused', after, from, to, decision: null });
  }
  return waits.toSorted((one, other) => one.from - other.from);
}
