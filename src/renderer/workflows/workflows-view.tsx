import { FolderInput, TriangleAlert } from 'lucide-react';
import { plural } from '../../shared/format.ts';
import type { WorkflowEntry } from '../../shared/workflows.ts';
import { useQuery } from '../engine/use-query.ts';
import { showWorkflow, usePlace } from '../navigation/place.ts';
import { RoundsTable } from '../review/rounds-table.tsx';
import { Button } from '../ui/button.tsx';
import { Failure } from '../ui/notice.tsx';
import { Page } from '../ui/page.tsx';
import { Problems } from '../ui/problems.tsx';
import { attempt } from '../ui/toasts.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { pickWorkflowFolder } from './install-dialog.tsx';
import { LaunchForm } from './launch-form.tsx';
import { RoundsPicture } from './rounds-picture.tsx';
import './workflows.css';

function WorkflowDetails({ entry: { name, outline, problems } }: { entry: WorkflowEntry }) {
  return (
    <section className="stack" aria-label={name}>
      <div>
        <h2 className="workflow-name">{name}</h2>
        <p className="muted">
          {outline?.description ?? 'It cannot run until these problems are mended. Edits show up here at once.'}
        </p>
      </div>
      <Problems problems={problems} />
      {outline && (
        <>
          <RoundsPicture rounds={outline.rounds} />
          <LaunchForm outline={outline} />
          <RoundsTable outline={outline} />
          {outline.scope !== 'built-in' && <p className="mono muted">{outline.folder}</p>}
        </>
      )}
    </section>
  );
}

export function WorkflowsView() {
  const { data: entries = [], error } = useQuery('workflows.list', { workspace: useWorkspace().path }, 'disk');
  const picked = usePlace((place) => place.workflow);
  const shown = entries.find(({ name }) => name === picked) ?? entries[0];
  return (
    <Page
      title="Workflows"
      actions={
        <Button icon={FolderInput} title="Or drop a folder on the window" onClick={() => attempt(pickWorkflowFolder())}>
          Install from a folder
        </Button>
      }
    >
      <Failure message={error} />
      <div className="workflows">
        <ul aria-label="Workflows">
          {entries.map(({ name, outline, problems }) => (
            <li key={name}>
              <button
                type="button"
                className="entry"
                aria-current={name === shown?.name}
                onClick={() => showWorkflow(name)}
              >
                <span className="grow clip" title={name}>
                  {name}
                </span>
                {problems.length > 0 && (
                  <TriangleAlert className="attention" role="img" aria-label={plural(problems.length, 'problem')} />
                )}
                <span className={outline ? 'figure muted' : 'figure failed'}>{outline?.scope ?? 'broken'}</span>
              </button>
            </li>
          ))}
        </ul>
        {shown && <WorkflowDetails key={shown.name} entry={shown} />}
      </div>
    </Page>
  );
}
