import { Mail } from 'lucide-react';
import type { LeaderStatus, LeaderSummary, RunStatus } from '../../shared/runs.ts';
import { toneOfOutcome } from '../results/result-shapes.ts';
import { toneOf, wordFor } from '../ui/status.tsx';

export type ShownLeader = Omit<LeaderSummary, 'status'> & {
  status: LeaderStatus | 'paused' | 'needs_you' | 'not_passed';
};

/** A leader that is paused or waits for a person keeps its slot, and must not look at work. Nor may a failed check look done. */
export function asShown(leader: LeaderSummary, runStatus: RunStatus): ShownLeader {
  if (leader.isOutdated || (leader.checks !== null && leader.checks !== 'passed'))
    return { ...leader, status: 'not_passed' };
  if (leader.status !== 'running') return leader;
  if (runStatus === 'paused') return { ...leader, status: 'paused' };
  return leader.needsYou ? { ...leader, status: 'needs_you' } : leader;
}

/** A leader's own word on where it stands. */
export function LatestStatus({ leader: { latestStatus } }: { leader: Pick<LeaderSummary, 'latestStatus'> }) {
  if (!latestStatus) return null;
  const { ticket, body } = latestStatus;
  return (
    <p className="latest-status" role="note" aria-label="Latest status" title={`${ticket}: ${body}`}>
      <Mail className="muted" />
      <span className="two-lines">
        <span className="muted">{ticket}:</span> {body}
      </span>
    </p>
  );
}

/** Its result in a few words, or else its status. Prose has no gist short enough to stand beside a title. */
export function LeaderOutcome({
  leader: { status, gist, type, replaced, checks, isOutdated },
}: {
  leader: ShownLeader;
}) {
  const outcome = type === 'verdict' ? gist : checks;
  const tone = outcome && !isOutdated ? toneOfOutcome(outcome) : toneOf(status);
  return (
    <span className={`figure ${tone}`}>
      {(type !== 'free' && gist) || wordFor(status)}
      {replaced && ', retried'}
    </span>
  );
}
