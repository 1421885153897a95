import { Mail } from 'lucide-react';
import type { LeaderSummary } from '../../shared/runs.ts';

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
