import { formatDuration, formatMinute, plural } from '../../shared/format.ts';
import {
  describeEffort,
  SIDE_NAMES,
  type ComparedRound,
  type ComparedRun,
  type Comparison,
} from '../../shared/forks.ts';
import { describeArgs, labelOf } from '../../shared/run-text.ts';
import { formatRunSpend, type RunSummary } from '../../shared/runs.ts';
import { useLapses, withLapse } from '../changes/lapses.ts';
import { useQuery } from '../engine/use-query.ts';
import { closeOverlay, openOverlay, showRun } from '../navigation/route.ts';
import { Button } from '../ui/button.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Menu } from '../ui/menu.tsx';
import { Failure } from '../ui/notice.tsx';
import { RunStatusPill, StatusIcon, wordFor } from '../ui/status.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { PastChanges } from './past-changes.tsx';
import './forks.css';

const RUNS_OFFERED = 50;

/** The run that is open is B. Unless another is named, A is its original, its latest fork, or the nearest like it. */
export function CompareDialog({ runId, otherId }: { runId: string; otherId: string | undefined }) {
  const { data: runs } = useQuery(
    'runs.list',
    { workspace: useWorkspace().path, limit: RUNS_OFFERED, offset: 0 },
    'nothing',
  );
  const { data: own } = useQuery('runs.view', { runId }, 'nothing');
  const kinship = ({ id, forkOf, workflow }: RunSummary) =>
    [id === own?.forkOf, forkOf === runId, workflow === own?.workflow, true].indexOf(true);
  const others = runs?.filter(({ id }) => id !== runId).toSorted((one, other) => kinship(one) - kinship(other));
  const firstId = otherId ?? (own && others?.[0]?.id);
  const pair = firstId === undefined ? null : { runId: firstId, otherId: runId };
  const { data: comparison, error } = useQuery('forks.compare', pair);
  const choices = (others ?? []).map((run) => ({
    label: `${labelOf(run)} · ${wordFor(run.status)}${run.forkOf ? ' · fork' : ''}`,
    detail: [formatMinute(run.createdAt), describeArgs(run.args)].filter(Boolean).join(' · '),
    checked: run.id === firstId,
    onSelect: () => openOverlay({ kind: 'compare', runId, otherId: run.id }),
  }));
  return (
    <Dialog
      wide
      title="Compare two runs"
      description="Each round lists what only that run found."
      onClose={closeOverlay}
    >
      <div className="dialog-body stack" tabIndex={0}>
        {others?.length === 0 && <p className="muted">There is no other run here yet. Fork this one to make one.</p>}
        <Failure message={error} />
        {comparison && <ComparisonTable comparison={comparison} />}
        {pair && comparison && (
          <>
            <h3>Files, from A to B</h3>
            <PastChanges
              key={comparison.runs.map(({ id, revision }) => `${id} ${revision}`).join()}
              of={pair}
              none="Their files are the same."
            />
          </>
        )}
      </div>
      <div className="dialog-footer">
        {choices.length > 0 && (
          <Menu items={choices}>
            <Button>Choose another run as A…</Button>
          </Menu>
        )}
        <Button onClick={closeOverlay}>Done</Button>
      </div>
    </Dialog>
  );
}

const FACTS: Record<string, (run: ComparedRun) => string> = {
  Cost: (run) => `${formatRunSpend(run)} · ${plural(run.leaderCount, 'leader')}`,
  'Time at work': ({ workedMs }) => formatDuration(workedMs),
  Checks: ({ checks }) => checks ?? 'None',
};

function ComparisonTable({ comparison: { runs, rounds } }: { comparison: Comparison }) {
  const lapses = useLapses();
  return (
    <table className="comparison" aria-label="Comparison">
      <thead>
        <tr>
          <td />
          {runs.map((run, side) => (
            <th key={run.id} scope="col">
              <span className="row wrap">
                <button
                  type="button"
                  className="link"
                  title={run.id}
                  onClick={() => {
                    closeOverlay();
                    showRun(run.id, run.managerId);
                  }}
                >
                  {SIDE_NAMES[side]}: {labelOf(run)}
                </button>
                <RunStatusPill status={withLapse(run.status, lapses[run.id])} />
                {run.forkOf && <span className="pill">fork</span>}
              </span>
              <p className="muted small clip">
                {[formatMinute(run.createdAt), describeArgs(run.args)].filter(Boolean).join(' · ')}
              </p>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {Object.entries(FACTS).map(([name, of]) => (
          <tr key={name}>
            <th scope="row">{name}</th>
            {runs.map((run) => (
              <td key={run.id}>{of(run)}</td>
            ))}
          </tr>
        ))}
        {rounds.map(({ name, hasSameResults, sides }) => (
          <tr key={name}>
            <th scope="row">
              <strong className="figure">{name}</strong>
              {hasSameResults && <p className="muted small">same report</p>}
            </th>
            {sides.map((side, index) => (
              <td key={index}>{side ? <RoundCell round={side} /> : <span className="muted">No such round</span>}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function RoundCell({ round }: { round: ComparedRound }) {
  return (
    <>
      <p className="row">
        <StatusIcon status={round.status} />
        <span className="grow">{round.status === 'skipped' ? 'skipped' : round.note}</span>
        <span className="muted small">{describeEffort(round)}</span>
      </p>
      {round.only.length > 0 && (
        <ul className="small">
          {round.only.map((line) => (
            <li key={line}>{line}</li>
          ))}
        </ul>
      )}
    </>
  );
}
