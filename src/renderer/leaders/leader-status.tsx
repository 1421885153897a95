import { Mail } from 'lucide-react';
import type { LeaderSummary, ShownLeader } from '../../shared/runs.ts';
import { toneOfOutcome } from '../results/result-shapes.ts';
import { toneOf, wordFor } from '../ui/status.tsx';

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
