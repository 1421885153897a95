import { ArrowLeft, ChevronDown, ChevronUp } from 'lucide-react';
import { useState } from 'react';
import { checksIn } from '../../shared/checks.ts';
import { formatSpend, plural } from '../../shared/format.ts';
import { asShown, isUnfinished, type LeaderView as Leader, type RunView } from '../../shared/runs.ts';
import { callsModel } from '../../shared/workflows.ts';
import { useQuery } from '../engine/use-query.ts';
import { ReaderContext } from '../files/file-link.tsx';
import { showLeader } from '../navigation/route.ts';
import { Title } from '../prose/prose.tsx';
import { CheckList } from '../results/check-list.tsx';
import { ReproductionView } from '../results/reproduction.tsx';
import { ResultView } from '../results/result-view.tsx';
import { useFoundIn } from '../transcript/found.tsx';
import { Transcript } from '../transcript/transcript.tsx';
import { Button, IconButton } from '../ui/button.tsx';
import { CopyableText, CopyButton } from '../ui/copy.tsx';
import { Failure, Notice } from '../ui/notice.tsx';
import { RehearsalPill, toneOf, wordFor } from '../ui/status.tsx';
import { Tabs } from '../ui/tabs.tsx';
import { Elapsed } from '../ui/time.tsx';
import { cancelLeader, nounOf, RetryButton, SteerForm, UnmergedChanges } from './leader-actions.tsx';
import { LatestStatus } from './leader-status.tsx';

function LeaderTranscript({ sessionId }: { sessionId: string }) {
  const { data: session, error } = useQuery('sessions.view', { sessionId });
  return session ? <Transcript session={session} /> : <Failure message={error} />;
}

function Neighbours({ leaders, id }: { leaders: RunView['leaders']; id: string }) {
  const index = leaders.findIndex((leader) => leader.id === id);
  const leadTo = (leader = leaders[index]) => ({
    disabled: leader?.id === id,
    onClick: () => showLeader(leader?.id ?? null),
  });
  return (
    <>
      <IconButton icon={ChevronUp} label="Previous leader" {...leadTo(leaders[index - 1])} />
      <IconButton icon={ChevronDown} label="Next leader" {...leadTo(leaders[index + 1])} />
    </>
  );
}

function LeaderDetails({ run, leader, foundId }: { run: RunView; leader: Leader; foundId?: number | null }) {
  const { id, title, result, error } = leader;
  const { status } = asShown(leader, run.status);
  const [tab, setTab] = useState<'Result' | 'Transcript' | 'Brief'>(
    result === null || foundId ? 'Transcript' : 'Result',
  );
  const isLive = isUnfinished(leader);
  return (
    <div className="page">
      <header className="run-header stack tight">
        <div className="row">
          <IconButton icon={ArrowLeft} label={`Back to ${run.workflow}`} onClick={() => showLeader(null)} />
          <div className="row grow">
            <h1 className="clip" title={title}>
              <Title text={title} />
            </h1>
            <span className={`pill ${toneOf(status)}`}>{wordFor(status)}</span>
            {run.rehearsal && <RehearsalPill />}
          </div>
          {result !== null && (
            <CopyButton
              what="the result"
              text={typeof result === 'string' ? result : JSON.stringify(result, null, 2)}
            />
          )}
          {leader.canRetry && <RetryButton leaderId={id} />}
          {isLive && <Button onClick={() => cancelLeader(leader)}>Cancel {nounOf(leader)}</Button>}
        </div>
        <div className="row muted leader-totals">
          <div className="grow">
            <p>
              {leader.round} · {leader.profile} · {plural(leader.steps, 'step')} · <Elapsed {...leader} /> ·{' '}
              {formatSpend(leader.usage)}
            </p>
            <p className="small">
              Mail:{' '}
              <span className="mono leader-address" title="Its mail address">
                {leader.address}
              </span>
            </p>
          </div>
          <Neighbours leaders={run.leaders} id={id} />
        </div>
        <LatestStatus leader={leader} />
        {error && <Notice tone={status === 'cancelled' ? 'quiet' : 'failed'}>{error}</Notice>}
        {leader.whyNoRetry && <p className="muted small">No retry: {leader.whyNoRetry}</p>}
        {!isLive && leader.unmergedFiles.length > 0 && <UnmergedChanges leader={leader} />}
      </header>
      <ReaderContext value={id}>
        <div className="leader-tabs">
          <Tabs
            label="Leader"
            current={tab}
            onChange={setTab}
            tabs={{
              Result: (
                <div className="stack">
                  {result === null ? (
                    <p className="muted">
                      {isLive ? 'No result yet. Follow it under Transcript.' : 'It gave no result.'}
                    </p>
                  ) : leader.checks ? (
                    <CheckList checks={checksIn(result).map((check) => ({ ...check, stale: leader.isOutdated }))} />
                  ) : (
                    <ResultView result={result} except={leader.reproduction ? 'reproduction' : undefined} />
                  )}
                  {leader.reproduction && (
                    <ReproductionView key={id} runId={run.id} reproduction={leader.reproduction} />
                  )}
                </div>
              ),
              Transcript: <LeaderTranscript sessionId={id} />,
              Brief: <CopyableText what="the brief" text={leader.brief} />,
            }}
          />
        </div>
      </ReaderContext>
      {(!isLive || status === 'running' || status === 'needs_you') && callsModel(leader) && (
        <SteerForm key={id} leaderId={id} managerId={run.managerId} isLive={isLive} />
      )}
    </div>
  );
}

export function LeaderView({ run, leaderId }: { run: RunView; leaderId: string }) {
  const { data: leader, error } = useQuery('leaders.view', { leaderId });
  const foundId = useFoundIn(leaderId)?.eventId;
  return leader ? (
    <LeaderDetails key={String(foundId)} run={run} leader={leader} foundId={foundId} />
  ) : (
    <Failure message={error} />
  );
}
