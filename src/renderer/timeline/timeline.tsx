import { Milestone, Pause } from 'lucide-react';
import { Fragment, memo } from 'react';
import { formatCost, formatDuration, formatSpend } from '../../shared/format.ts';
import {
  asShown,
  isUnfinished,
  type LeaderSummary,
  type RailEntry,
  type RunView,
  type ShownLeader,
} from '../../shared/runs.ts';
import { sumOfSpends } from '../../shared/spend.ts';
import { roundLabel } from '../../shared/run-text.ts';
import { lengthOf, stretchesOf, workedMsOf } from '../../shared/work-time.ts';
import { showLeader } from '../navigation/route.ts';
import { Title } from '../prose/prose.tsx';
import { moveAmongRows } from '../ui/keys.ts';
import { StatusIcon, toneOf, wordFor } from '../ui/status.tsx';
import { useNow } from '../ui/time.tsx';
import { scaleOf, waitsOf, type Scale, type Wait } from './scale.ts';
import './timeline.css';

const TICKS = [0, 0.25, 0.5, 0.75, 1];

interface RoundProps {
  run: RunView;
  round: RailEntry;
  leaders: LeaderSummary[];
  scale: Scale;
  now: number;
}

function Round({ run, round, leaders, scale, now }: RoundProps) {
  const name = roundLabel({ roundId: round.id, pass: round.pass });
  const spend = sumOfSpends(leaders.map(({ usage }) => usage));
  // A leader that was blocked, or had no budget to start on, has no end of its own.
  const closedAt = Math.max(...leaders.map(({ queuedAt, endedAt }) => endedAt ?? queuedAt));
  return (
    <section aria-label={name}>
      <div className="timeline-row timeline-round">
        <h2 className="row">
          <StatusIcon status={round.status} />
          <span className="clip">{name}</span>
        </h2>
        <span className="clip muted small">{round.note}</span>
        <span className="figure">{formatDuration(workedMsOf(leaders, now))}</span>
        <span className="figure" title={formatSpend(spend)}>
          {formatCost(spend)}
        </span>
      </div>
      <ul>
        {leaders.map((leader) => (
          <LeaderRow
            key={leader.id}
            leader={asShown(leader, run.status)}
            scale={scale}
            now={isUnfinished(leader) ? now : closedAt}
          />
        ))}
      </ul>
    </section>
  );
}

export function Timeline({ run }: { run: RunView }) {
  const clock = useNow(run.endedAt === null);
  if (run.leaders.every(({ inherited }) => inherited))
    return <p className="muted">Each leader gets a bar here when its round starts.</p>;

  // The clock ticks once a second, so what has just happened can be ahead of it.
  const now = Math.max(
    run.endedAt ?? clock,
    ...run.leaders.map(
      ({ queuedAt, startedAt, pausedAt, pauses, endedAt }) =>
        endedAt ?? pausedAt ?? pauses.at(-1)?.to ?? startedAt ?? queuedAt,
    ),
    ...run.decisions.map(({ at }) => (run.endedAt === null ? at : 0)),
  );
  const waits = waitsOf(run, now);
  const scale = scaleOf({ from: run.createdAt, to: now }, waits);
  const byRound = Map.groupBy(
    run.leaders.filter(({ inherited }) => !inherited),
    ({ position }) => position,
  );
  const waitsAfter = (position: number | null) =>
    waits.filter(({ after }) => after === position).map((wait, index) => <WaitRow key={index} {...{ wait, scale }} />);

  return (
    <div className="timeline" data-priced={run.usage.usd !== null && !run.usage.assumed} onKeyDown={moveAmongRows}>
      <div className="timeline-row timeline-axis muted">
        <span className="caption">Leader</span>
        <span className="timeline-ticks" aria-hidden>
          {TICKS.map((share) => (
            <span key={share} className="figure">
              {formatDuration(scale.timeAt(share) - run.createdAt)}
            </span>
          ))}
        </span>
        <span className="figure caption">Time</span>
        <span className="figure caption">Cost</span>
      </div>
      {waitsAfter(null)}
      {run.rail.map((round) => {
        const leaders = byRound.get(round.position);
        return (
          <Fragment key={round.position}>
            {leaders && <Round {...{ run, round, leaders, scale, now }} />}
            {waitsAfter(round.position)}
          </Fragment>
        );
      })}
      <p className="muted small timeline-key">
        A bar is time at work, and a thin line is time queued or standing still.
        {waits.some(scale.isShortened) && ' A hatched wait is drawn shorter than it was.'}
      </p>
    </div>
  );
}

/** `from` and `to` are shares of the track. */
function Bar({ className, from, to }: { className: string; from: number; to: number }) {
  return <span className={className} style={{ left: `${from * 100}%`, width: `${(to - from) * 100}%` }} />;
}

const LeaderName = memo(function LeaderName({ leader: { status, title, replaced } }: { leader: ShownLeader }) {
  return (
    <span className="row">
      <StatusIcon status={status} />
      <span className="clip">
        <Title text={replaced ? `${title} (retried)` : title} />
      </span>
    </span>
  );
});

function LeaderRow({ leader, scale, now }: { leader: ShownLeader; scale: Scale; now: number }) {
  const { id, title, status, usage, queuedAt, endedAt } = leader;
  const end = endedAt ?? now;
  const stretches = stretchesOf(leader, now);
  const waited = formatDuration((stretches[0]?.from ?? end) - queuedAt);
  const worked = stretches.length > 0 && formatDuration(lengthOf(...stretches));
  const facts = `${wordFor(status)} · waited ${waited} · ${worked ? `worked ${worked}` : 'not started'}`;
  return (
    <li>
      <button
        type="button"
        className="entry timeline-row"
        title={`${title}\n${facts}\n${formatSpend(usage)}`}
        onClick={() => showLeader(id)}
      >
        <LeaderName leader={leader} />
        <span className="timeline-track">
          <Bar className="timeline-queue" from={scale.shareAt(queuedAt)} to={scale.shareAt(end)} />
          {stretches.map(({ from, to }, index) => (
            <Bar
              key={index}
              className={`timeline-work ${toneOf(status)}`}
              from={scale.shareAt(from)}
              to={scale.shareAt(to)}
            />
          ))}
        </span>
        <span className="figure muted">{worked}</span>
        <span className="figure muted">{usage.tokens > 0 && formatCost(usage)}</span>
      </button>
    </li>
  );
}

function WaitRow({ wait, scale }: { wait: Wait; scale: Scale }) {
  const { name, from, to, decision, isPause } = wait;
  const tone = decision || isPause ? 'muted' : 'attention';
  const outcome = decision ? (decision.by === 'person' ? 'you' : 'Admiral') : 'waiting';
  return (
    <p className="timeline-row" title={decision ? `${decision.summary}\n${decision.reason}`.trim() : undefined}>
      <span className={`row ${tone}`}>
        {isPause ? <Pause /> : <Milestone />}
        <span className="clip">{isPause ? name : `${name} · ${outcome}`}</span>
      </span>
      <span className="timeline-track">
        <Bar
          className={`timeline-wait ${tone} ${scale.isShortened(wait) ? 'shortened' : ''}`}
          from={scale.shareAt(from)}
          to={scale.shareAt(to)}
        />
      </span>
      <span className="figure muted">{formatDuration(to - from)}</span>
    </p>
  );
}
