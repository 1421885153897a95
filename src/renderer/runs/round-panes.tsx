import { useState } from 'react';
import { VirtuosoGrid } from 'react-virtuoso';
import type { RailEntry, RunView } from '../../shared/runs.ts';
import { LeaderPane } from '../leaders/leader-pane.tsx';
import { asShown, type ShownLeader } from '../leaders/shown-leader.ts';
import { Choices } from '../ui/choices.tsx';
import { wordFor } from '../ui/status.tsx';
import { roundName } from './wording.ts';

const DRAWN_BEYOND_VIEW_PX = 300;

/** Panes keep their places, so in a larger round the ones at work may be out of view. */
const MOST_WITHOUT_FILTER = 8;

type Filter = ShownLeader['status'] | 'all';

interface Props {
  run: RunView;
  round: RailEntry | undefined;
  scroller: HTMLElement;
}

/** Only the panes in view exist, so only they follow their transcripts. Key it by the round. */
export function RoundPanes({ run, round, scroller }: Props) {
  const [filter, setFilter] = useState<Filter>('all');
  if (!round) return <p className="muted">Each leader gets a pane here when it starts.</p>;
  const leaders = run.leaders.filter(({ position }) => position === round.position);
  if (leaders.length === 0) {
    return (
      <p className="muted">
        <strong>{roundName(round.id, round.pass)}</strong>{' '}
        {round.status === 'skipped' ? `was skipped: ${round.note}` : 'has not started.'}
      </p>
    );
  }

  const byStatus = Map.groupBy(leaders, (leader) => asShown(leader, run.status).status);
  const statuses = [...new Set([...byStatus.keys(), filter])].filter((status) => status !== 'all').toSorted();
  return (
    <div className="stack round-panes">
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
