import { Activity, Plus } from 'lucide-react';
import { plural } from '../../shared/format.ts';
import { formatRunCost, formatRunSpend } from '../../shared/runs.ts';
import { describeArgs } from '../../shared/run-text.ts';
import { useLapses, withLapse } from '../changes/lapses.ts';
import { usePaged } from '../engine/use-paged.ts';
import { showRun, showView } from '../navigation/route.ts';
import { Button } from '../ui/button.tsx';
import { moveAmongRows } from '../ui/keys.ts';
import { Failure } from '../ui/notice.tsx';
import { Empty, Page } from '../ui/page.tsx';
import { Pager } from '../ui/pager.tsx';
import { RehearsalPill, RunStatusPill, StatusIcon } from '../ui/status.tsx';
import { When } from '../ui/time.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import './runs.css';

export function RunHistory() {
  const { rows: runs, error, newer, older } = usePaged('runs.list', useWorkspace().path);
  const lapses = useLapses();
  return (
    <Page
      title="Runs"
      actions={
        <Button icon={Plus} onClick={() => showView('workflows')}>
          New run
        </Button>
      }
    >
      <Failure message={error} />
      {runs?.length === 0 && (
        <Empty
          icon={Activity}
          title="No runs yet"
          actions={<Button onClick={() => showView('workflows')}>Choose a workflow</Button>}
        >
          Ask Admiral to use a workflow, or choose one yourself. A rehearsal needs no model and costs nothing.
        </Empty>
      )}
      {runs && runs.length > 0 && (
        <ul className="list" aria-label="Runs" onKeyDown={moveAmongRows}>
          {runs.map((run) => (
            <li key={run.id}>
              <button type="button" className="entry" onClick={() => showRun(run.id, run.managerId)}>
                <StatusIcon status={withLapse(run.status, lapses[run.id])} />
                <span className="grow">
                  <span className="row">
                    <strong className="clip">{run.workflow}</strong>
                    <RunStatusPill status={withLapse(run.status, lapses[run.id])} />
                    {run.rehearsal && <RehearsalPill />}
                    {run.forkOf && <span className="pill">fork</span>}
                    <span className="grow" />
                    <span className="figure muted">
                      <When at={run.createdAt} />
                    </span>
                  </span>
                  <span className="row wrap muted run-facts">
                    <span className="grow clip">{describeArgs(run.args)}</span>
                    <span className="figure" title={formatRunSpend(run)}>
                      {plural(run.leaderCount, 'leader')} · {formatRunCost(run)}
                    </span>
                  </span>
                </span>
              </button>
            </li>
          ))}
        </ul>
      )}
      <Pager newer={newer} older={older} />
    </Page>
  );
}
