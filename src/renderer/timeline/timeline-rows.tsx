import { Milestone, Pause } from 'lucide-react';
import { memo } from 'react';
import { formatCost, formatDuration, formatSpend } from '../../shared/format.ts';
import type { ShownLeader } from '../leaders/shown-leader.ts';
import { showLeader } from '../navigation/place.ts';
import { StatusIcon, toneOf, wordFor } from '../ui/status.tsx';
import { stretchesOf } from './pauses.ts';
import { lengthOf, sum, type Scale } from './scale.ts';
import type { Wait } from './waits.ts';

/** `from` and `to` are shares of the track. */
function Bar({ className, from, to }: { className: string; from: number; to: number }) {
  return <span className={className} style={{ left: `${from * 100}%`, width: `${(to - from) * 100}%` }} />;
}

const LeaderName = memo(function LeaderName({ leader: { status, title, replaced } }: { leader: ShownLeader }) {
  return (
    <span className="row">
      <StatusIcon status={status} />
      <span className="clip">{replaced ? `${title} (retried)` : title}</span>
    </span>
  );
});

export function LeaderRow({ leader, scale, now }: { leader: ShownLeader; scale: Scale; now: number }) {
  const { id, title, status, usage, queuedAt, endedAt } = leader;
  const end = endedAt ?? now;
  const stretches = stretchesOf(leader, now);
  const waited = formatDuration((stretches[0]?.from ?? end) - queuedAt);
  const worked = stretches.length > 0 && formatDuration(sum(stretches.map(lengthOf)));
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

export function WaitRow({ wait, scale }: { wait: Wait; scale: Scale }) {
  const { name, from, to, decision } = wait;
  const isPause = name === 'Paused';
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
