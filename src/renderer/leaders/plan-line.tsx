import { ListChecks } from 'lucide-react';
import { useState } from 'react';
import { PLAN_TITLE, progressOf } from '../../shared/agent-plan.ts';
import type { SessionEvent } from '../../shared/sessions.ts';
import { useQuery } from '../engine/use-query.ts';

/** Where an outside agent stands in its plan. `events` are its latest, so the engine is asked only once, for an older plan. */
export function PlanLine({ sessionId, events }: { sessionId: string; events: SessionEvent[] }) {
  const { data: stored } = useQuery('sessions.plan', { sessionId }, 'nothing');
  const [seen, setSeen] = useState<string>();
  const latest = events
    .flatMap((event) => (event.kind === 'note' && event.card.title === PLAN_TITLE ? event.card : []))
    .at(-1)?.detail;
  if (latest && latest !== seen) setSeen(latest);
  const plan = seen ?? stored;
  if (!plan) return null;
  const { done, total, current } = progressOf(plan);
  return (
    <p className="latest-status" role="note" aria-label="Plan" title={plan}>
      <ListChecks className="muted" />
      <span className="grow two-lines">{current ?? 'Its plan is done'}</span>
      <span className="figure muted">
        {done} of {total} done
      </span>
    </p>
  );
}
