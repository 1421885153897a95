import { GitFork, Repeat } from 'lucide-react';
import { useState } from 'react';
import { VirtuosoGrid } from 'react-virtuoso';
import { asShown, type RailEntry, type RunView, type ShownLeader } from '../../shared/runs.ts';
import { roundLabel } from '../../shared/run-text.ts';
import { LeaderPane } from '../leaders/leader-pane.tsx';
import { Choices } from '../ui/choices.tsx';
import { keepInView } from '../ui/keep-in-view.ts';
import { StatusIcon, wordFor } from '../ui/status.tsx';
import { RoundBar } from './fork-actions.tsx';
import './rail.css';

interface RoundRailProps {
  run: RunView;
  shown: number | undefined;
  onShow: (position: number) => void;
}

export function RoundRail({ run, shown, onShow }: RoundRailProps) {
  return (
    <ol className="rail" aria-label="Rounds">
      {run.rail.map(({ position, id, pass, status, note, inherited }) => (
        <li key={position}>
          <button
            type="button"
            ref={position === shown ? keepInView : undefined}
            className="rail-stop"
            title={`${roundLabel({ roundId: id, pass })}: ${note}${inherited ? ' (inherited)' : ''}`}
            data-status={status}
            aria-current={position === shown}
            onClick={() => onShow(position)}
          >
            <span className="row">
              <StatusIcon status={status} />
              <strong className="clip">{id}</strong>
              {inherited && <GitFork className="muted" role="img" aria-label="inherited" />}
              {pass > 0 && <Repeat className="muted" role="img" aria-label={`repeat ${pass}`} />}
            </span>
            <span className="clip muted small">{status === 'skipped' ? status : note}</span>
          </button>
        </li>
      ))}
    </ol>
  );
}

const DRAWN_BEYOND_VIEW_PX = 300;

/** Panes keep their places, so in a larger round the ones at work may be out of view. */
const MOST_WITHOUT_FILTER = 8;

type Filter = ShownLeader['status'] | 'all';

interface RoundPanesProps {
  run: RunView;
  round: RailEntry | undefined;
  scroller: HTMLElement;
}

/** Only the panes in view exist, so only they follow their transcripts. Key it by the round. */
export function RoundPanes({ run, round, scroller }: RoundPanesProps) {
  const [filter, setFilter] = useState<Filter>('all');
  if (!round) return <p className="muted">Each leader gets a pane here when it starts.</p>;
  const leaders = run.leaders.filter(({ position }) => position === round.position);
  if (leaders.length === 0) {
    return (
      <p className="muted">
        <strong>{roundLabel({ roundId: round.id, pass: round.pass })}</strong>{' '}
        {round.status === 'skipped'
          ? `was skipped: ${round.note}`
          : run.endedAt === null
            ? 'has not started.'
            : 'did not run.'}
      </p>
    );
  }

  const byStatus = Map.groupBy(leaders, (leader) => asShown(leader, run.status).status);
  const statuses = [...new Set([...byStatus.keys(), filter])].filter((status) => status !== 'all').toSorted();
  return (
    <div className="stack round-panes">
      <RoundBar run={run} round={round} />
      {leaders.length > MOST_WITHOUT_FILTER && (
        <Choices<Filter>
          legend="Show"
          options={[
            { value: 'all', label: `all ${leaders.length}` },
            ...statuses.map((value) => ({ value, label: `${byStatus.get(value)?.length ?? 0} ${wordFor(value)}` })),
          ]}
          value={filter}
          onChange={setFilter}
        />
      )}
      <VirtuosoGrid
        data={filter === 'all' ? leaders : (byStatus.get(filter) ?? [])}
        listClassName="panes"
        customScrollParent={scroller}
        increaseViewportBy={DRAWN_BEYOND_VIEW_PX}
        computeItemKey={(_, leader) => leader.id}
        itemContent={(_, leader) => <LeaderPane leader={asShown(leader, run.status)} />}
      />
    </div>
  );
}
