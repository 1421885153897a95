import { FileDiff, GitFork } from 'lucide-react';
import { roundName } from '../../shared/forks.ts';
import { plural } from '../../shared/format.ts';
import { hasEnded, type RailEntry, type RunView } from '../../shared/runs.ts';
import { useQuery } from '../engine/use-query.ts';
import { openOverlay } from '../navigation/route.ts';
import type { Action } from '../palette/actions.ts';
import { Button, IconButton } from '../ui/button.tsx';
import { Menu } from '../ui/menu.tsx';

const canFork = ({ rehearsal, status }: RunView) => !rehearsal && status !== 'awaiting_review';
const hasBegun = ({ status }: RailEntry) => !['skipped', 'proposed', 'upcoming'].includes(status);
const nameOf = ({ id, pass }: RailEntry) => roundName({ roundId: id, pass });

function choicesFor({ id: runId }: RunView) {
  return [
    { label: 'Fork this run…', onSelect: () => openOverlay({ kind: 'fork', runId }) },
    { label: 'Compare with another run…', onSelect: () => openOverlay({ kind: 'compare', runId }) },
  ];
}

export function forkActions(run: RunView): Action[] {
  const diffs = run.rail
    .filter(hasBegun)
    .map(nameOf)
    .map((round) => ({
      label: `Show what ${round} changed`,
      onSelect: () => openOverlay({ kind: 'roundChanges', runId: run.id, round }),
    }));
  return canFork(run) ? [...choicesFor(run), ...diffs] : [];
}

export function ForkMenu({ run }: { run: RunView }) {
  return (
    canFork(run) && (
      <Menu items={choicesFor(run)}>
        <IconButton icon={GitFork} label="Fork or compare" />
      </Menu>
    )
  );
}

/** It stands above a round's leaders. While they work, it takes their room only if it has something to tell. */
export function RoundBar({ run, round }: { run: RunView; round: RailEntry }) {
  const of = { runId: run.id, round: nameOf(round) };
  const { data: files = [] } = useQuery('forks.files', canFork(run) ? { of } : null);
  const isWorthRoom = hasEnded(run.status) || round.inherited || files.length > 0;
  return (
    canFork(run) &&
    isWorthRoom && (
      <div className="row wrap">
        <p className="grow muted small">{round.inherited && 'Inherited from the original, at no cost.'}</p>
        {files.length > 0 && (
          <Button icon={FileDiff} onClick={() => openOverlay({ kind: 'roundChanges', ...of })}>
            {plural(files.length, 'file')} changed in this round
          </Button>
        )}
        <Button icon={GitFork} onClick={() => openOverlay({ kind: 'fork', runId: run.id, from: of.round })}>
          Fork from here…
        </Button>
      </div>
    )
  );
}
