import { memo, useEffect, useState } from 'react';
import { Anchor, CircleX } from 'lucide-react';
import { asShown, type Decision, type RunView, type ShownLeader } from '../../shared/runs.ts';
import { formatSpend, formatTokens, plural } from '../../shared/format.ts';
import { roundLabel } from '../../shared/run-text.ts';
import { ChangesBar } from '../changes/changes-bar.tsx';
import { useFolderLooks } from '../changes/checks-notice.tsx';
import { useQuery } from '../engine/use-query.ts';
import { LeaderView } from '../leaders/leader-view.tsx';
import { LimitsDialog } from '../limits/limit-dialogs.tsx';
import { showLeader, showView, useRoute } from '../navigation/route.ts';
import { DraftNotice } from '../review/origin.tsx';
import { Timeline } from '../timeline/timeline.tsx';
import { Tabs } from '../ui/tabs.tsx';
import { Elapsed, When } from '../ui/time.tsx';
import { LeaderOutcome } from '../leaders/leader-status.tsx';
import { agentName } from '../sessions/agent-name.ts';
import { Button } from '../ui/button.tsx';
import { moveAmongRows } from '../ui/keys.ts';
import { Empty } from '../ui/page.tsx';
import { StatusIcon } from '../ui/status.tsx';
import { CheckpointCard } from './checkpoint-card.tsx';
import { FixFindings } from './fix-findings.tsx';
import { UnusedDrafts } from './plan-editor.tsx';
import { RoundPanes, RoundRail } from './rounds.tsx';
import { RunHeader } from './run-header.tsx';
import { RunNotice } from './run-notice.tsx';
import { RunOutcome } from './run-outcome.tsx';
import { pickTab, usePickedTab, type RunTab } from './run-tab.ts';
import './runs.css';
import { Attempts } from './attempts.tsx';

/** Until the person picks a tab or a round, it follows the work: the latest round, and then the outcome. */
export function RunView({ runId }: { runId: string }) {
  const { data: run, error } = useQuery('runs.view', { runId });
  const hasLooked = useFolderLooks();
  const leaderId = useRoute((place) => place.leaderId);
  const { tab: pickedTab } = usePickedTab();
  const [pickedRound, setPickedRound] = useState<number>();
  const [editsLimits, setEditsLimits] = useState(false);
  const [scroller, setScroller] = useState<HTMLElement | null>(null);
  useEffect(() => () => pickTab(undefined), []);
  if (error)
    return (
      <Empty
        icon={CircleX}
        title="This run cannot be shown"
        actions={<Button onClick={() => showView('runs')}>All runs</Button>}
      >
        {error}
      </Empty>
    );
  // An ended run's checks would read wrongly until the folder has been looked at.
  if (!run || (run.checks && run.endedAt !== null && !hasLooked)) return null;
  if (leaderId) return <LeaderView key={leaderId} run={run} leaderId={leaderId} />;

  const hasAttempts = run.leaders.some(({ isApart }) => isApart);
  const isTimeToPick = hasAttempts && (run.endedAt !== null || run.checkpoint?.decider === 'person');
  const tab =
    pickedTab ?? (isTimeToPick ? 'Attempts' : run.synthesis || run.lacksSynthesis ? 'Outcome' : 'Parallel work');
  const position = pickedRound ?? run.leaders.at(-1)?.position;
  const editLimits = () => setEditsLimits(true);

  function showRound(picked: number) {
    // Picking the latest round goes back to following the work.
    setPickedRound(picked === run?.leaders.at(-1)?.position ? undefined : picked);
    pickTab('Parallel work');
  }

  return (
    <div className="page">
      <header className="run-header ruled stack">
        <RunHeader run={run} onEditLimits={editLimits} />
        <RoundRail run={run} shown={tab === 'Parallel work' ? position : undefined} onShow={showRound} />
      </header>
      <div ref={setScroller} className="page-body stack">
        <RunNotice run={run} onEditLimits={editLimits} />
        <UnusedDrafts run={run} />
        {run.checkpoint && (
          <CheckpointCard
            key={run.checkpoint.revision}
            run={run}
            checkpoint={run.checkpoint}
            onEditLimits={editLimits}
          />
        )}
        <ChangesBar id={runId} />
        <FixFindings run={run} />
        {run.endedAt !== null && <DraftNotice runId={runId} tone="quiet" text="Admiral wrote this workflow." />}
        <Tabs<RunTab>
          label="Run"
          current={tab}
          onChange={pickTab}
          tabs={{
            'Parallel work': scroller && (
              <RoundPanes
                key={position}
                round={run.rail.find((round) => round.position === position)}
                run={run}
                scroller={scroller}
              />
            ),
            Attempts: hasAttempts ? <Attempts run={run} /> : undefined,
            Timeline: <Timeline run={run} />,
            Outcome: <RunOutcome run={run} />,
            Tree: <RunTree run={run} />,
            Decisions: <Decisions decisions={run.decisions} />,
          }}
        />
      </div>
      {editsLimits && <LimitsDialog run={run} onClose={() => setEditsLimits(false)} />}
    </div>
  );
}

function Decisions({ decisions }: { decisions: Decision[] }) {
  if (decisions.length === 0) return <p className="muted">Every decision is kept here, with who made it and why.</p>;
  return (
    <ol className="list" aria-label="Decisions">
      {decisions.map(({ summary, reason, changes = [], by, revision, at }, index) => (
        <li key={index} className="row">
          <div className="grow">
            <strong>{summary}</strong>
            <p className="muted">
              {by === 'person' ? 'You' : 'Admiral'}
              {reason && `: ${reason}`}
            </p>
            {changes.map((change, line) => (
              <p key={line} className="small">
                {change}
              </p>
            ))}
          </div>
          <span className="pill">revision {revision}</span>
          <span className="figure muted">
            <When at={at} />
          </span>
        </li>
      ))}
    </ol>
  );
}

const LeaderBranch = memo(function LeaderBranch({ leader }: { leader: ShownLeader }) {
  return (
    <li>
      <button type="button" className="entry" title={leader.title} onClick={() => showLeader(leader.id)}>
        <StatusIcon status={leader.status} />
        <span className="grow clip">{leader.title}</span>
        <LeaderOutcome leader={leader} />
        <span className="figure muted tree-totals">
          {leader.startedAt !== null && (
            <>
              {plural(leader.steps, 'step')} · <Elapsed {...leader} />
              <span> · {formatTokens(leader.usage.tokens)} tokens</span>
            </>
          )}
        </span>
      </button>
    </li>
  );
});

function RunTree({ run }: { run: RunView }) {
  const { data: manager } = useQuery('sessions.view', { sessionId: run.managerId });
  const leadersByRound = Map.groupBy(run.leaders, (leader) => leader.position);
  return (
    <div className="tree" onKeyDown={moveAmongRows}>
      <p className="row">
        <Anchor className="muted" />
        <strong className="grow">{manager && agentName(manager.profile)}</strong>
        <span className="figure muted">its share of this run: {formatSpend(run.admiral)}</span>
      </p>
      <ul>
        {run.rail.map(({ position, id, pass, status, note }) => (
          <li key={position}>
            <p className="row">
              <StatusIcon status={status} />
              <strong className="figure">{roundLabel({ roundId: id, pass })}</strong>
              <span className="grow clip muted small">{note}</span>
            </p>
            <ul>
              {leadersByRound.get(position)?.map((leader) => (
                <LeaderBranch key={leader.id} leader={asShown(leader, run.status)} />
              ))}
            </ul>
          </li>
        ))}
      </ul>
    </div>
  );
}
