import { memo, useMemo } from 'react';
import { formatTokens, plural } from '../../shared/format.ts';
import type { ShownLeader } from '../../shared/runs.ts';
import { useQuery } from '../engine/use-query.ts';
import { ReaderContext } from '../files/file-link.tsx';
import { showLeader } from '../navigation/route.ts';
import { Title } from '../prose/prose.tsx';
import { ProseTail } from '../prose/prose-tail.tsx';
import { ResultPreview } from '../results/result-preview.tsx';
import { entriesOf } from '../transcript/entries.ts';
import { ScriptSummary } from '../transcript/script-line.tsx';
import { useLiveOutput } from '../transcript/live-output.tsx';
import { useTranscript } from '../transcript/use-transcript.ts';
import { StatusIcon } from '../ui/status.tsx';
import { Elapsed } from '../ui/time.tsx';
import { LatestStatus, LeaderOutcome } from './leader-status.tsx';
import { PlanLine } from './plan-line.tsx';
import './leaders.css';

const TAIL_EVENTS = 16;
const TAIL_CHARACTERS = 900;

function LiveTail({ sessionId }: { sessionId: string }) {
  const { events, draft } = useTranscript(sessionId, TAIL_EVENTS);
  const output = useLiveOutput(sessionId, null);
  const lines = useMemo(
    () =>
      entriesOf(events).map((entry, index, entries) => {
        if (entry.kind === 'card' && entry.card.kind === 'retry' && index === entries.length - 1)
          return (
            <p key={entry.key} className="muted">
              <span className="attention">{entry.card.title}.</span> {entry.card.detail}
            </p>
          );
        if (entry.kind === 'script')
          return <ScriptSummary key={entry.key} script={entry.script} outcome={entry.outcome} />;
        return entry.kind === 'text' && <ProseTail key={entry.key} text={entry.text} characters={TAIL_CHARACTERS} />;
      }),
    [events],
  );
  return (
    <>
      <PlanLine sessionId={sessionId} events={events} />
      <div className="pane-tail">
        <div>
          {lines}
          {output && <p className="mono muted verbatim">{output.slice(-TAIL_CHARACTERS).trimEnd()}</p>}
          <div className={draft?.text ? 'caret' : 'caret muted'}>
            {draft && <ProseTail text={draft.text || draft.reasoning} characters={TAIL_CHARACTERS} />}
          </div>
        </div>
      </div>
    </>
  );
}

function StoredResult({ leaderId }: { leaderId: string }) {
  const { data: leader } = useQuery('leaders.view', { leaderId }, 'nothing');
  return leader && <ResultPreview result={leader.result} />;
}

function PaneBody({ leader: { id, status, error } }: { leader: ShownLeader }) {
  if (status === 'running' || status === 'needs_you') return <LiveTail sessionId={id} />;
  return (
    <div className="pane-body stack">
      {(status === 'completed' || status === 'not_passed') && <StoredResult leaderId={id} />}
      {status === 'queued' && <p className="muted">Waits for a free slot, or for work that it depends on.</p>}
      {status === 'paused' && <p className="muted">It goes on from its last step when you resume.</p>}
      {error && <p className={status === 'cancelled' ? 'muted' : 'failed'}>{error}</p>}
    </div>
  );
}

export const LeaderPane = memo(function LeaderPane({ leader }: { leader: ShownLeader }) {
  const { id, title, status, profile, steps, usage } = leader;
  return (
    <article className="pane" aria-label={title} data-status={status}>
      <button type="button" className="pane-head row" title={title} onClick={() => showLeader(id)}>
        <StatusIcon status={status} />
        <strong className="grow two-lines">
          <Title text={title} />
        </strong>
        <LeaderOutcome leader={leader} />
      </button>
      <LatestStatus leader={leader} />
      <ReaderContext value={id}>
        <PaneBody leader={leader} />
      </ReaderContext>
      <div className="pane-foot row muted small">
        <span className="grow clip">
          <span className="pane-profile">{profile} · </span>
          {leader.inherited ? 'inherited' : status === 'running' ? `step ${steps + 1}` : plural(steps, 'step')}
        </span>
        <span className="figure">
          {!leader.inherited && <Elapsed {...leader} />}
          {usage.tokens > 0 && ` · ${formatTokens(usage.tokens)} tokens`}
        </span>
      </div>
    </article>
  );
});
