import { FolderInput, Layers, Play, Repeat, SquareTerminal, TriangleAlert, User } from 'lucide-react';
import { useId, useState } from 'react';
import { z } from 'zod';
import { Refusal } from '../../shared/errors.ts';
import { plural } from '../../shared/format.ts';
import {
  callsModel,
  describeOrigin,
  type RoundOutline,
  type WorkflowEntry,
  type WorkflowOutline,
} from '../../shared/workflows.ts';
import { useChangeSets } from '../changes/change-actions.ts';
import { useAction } from '../engine/use-action.ts';
import { useQuery } from '../engine/use-query.ts';
import { ImageBox } from '../images/image-box.tsx';
import { showWorkflow, useRoute } from '../navigation/route.ts';
import { RoundsTable } from '../review/rounds-table.tsx';
import { Button } from '../ui/button.tsx';
import { storedDrafts, useDrafts } from '../ui/drafts.ts';
import { Failure, Notice } from '../ui/notice.tsx';
import { Page } from '../ui/page.tsx';
import { Problems } from '../ui/problems.tsx';
import { attempt } from '../ui/toasts.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { pickWorkflowFolder } from './install-dialog.tsx';
import { launch } from './launch.ts';
import '../runs/rail.css';
import './workflows.css';

function WorkflowDetails({ entry: { name, outline, problems } }: { entry: WorkflowEntry }) {
  return (
    <section className="stack" aria-label={name}>
      <div>
        <h2 className="workflow-name">{name}</h2>
        <p className="muted">
          {outline?.description ?? 'It cannot run until these problems are fixed. Edits show up here at once.'}
        </p>
      </div>
      <Problems problems={problems} />
      {outline?.hides && <Notice tone="quiet">{describeOrigin(outline)}</Notice>}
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
  const picked = useRoute((place) => place.workflow);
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

/** Outside the form, so that a goal outlasts a look at another view, a rehearsal or a declined review. */
const typedArgs = storedDrafts('arg', z.string());

function LaunchForm({ outline }: { outline: WorkflowOutline }) {
  const { path: workspace, models } = useWorkspace();
  const typed = useDrafts(typedArgs);
  const keyOf = (name: string) => JSON.stringify([workspace, outline.name, name]);
  const formId = useId();
  const { run, busy, error } = useAction();
  const hasModel = models.length > 0;
  const besideId = useRoute((place) => place.sessionId);
  const beside = useChangeSets().data?.find(({ id, files }) => id === besideId && files > 0);
  const [startsFrom, setStartsFrom] = useState<string>();
  const sessionId = beside && beside.id === startsFrom ? startsFrom : undefined;

  const start = (command: 'runs.request' | 'runs.rehearse') => () =>
    run(async () => {
      const args = outline.args.map((name) => [name, typed.get(keyOf(name))?.trim() ?? ''] as const);
      const missing = args
        .filter(([name, value]) => !value && !outline.optionalArgs.includes(name))
        .map(([name]) => name);
      if (missing.length > 0) throw new Refusal(`Fill in ${missing.join(' and ')}: the briefs are written around it.`);
      await launch(command, {
        workspace,
        name: outline.name,
        args: Object.fromEntries(args.filter(([, value]) => value)),
        sessionId,
      });
    });
  const [request, rehearse] = [start('runs.request'), start('runs.rehearse')];

  return (
    <form className="card stack" aria-label={`Start ${outline.name}`}>
      {outline.args.map((name) => (
        <div key={name} className="field">
          <label htmlFor={formId + name}>
            {name}
            {outline.optionalArgs.includes(name) && ' (optional)'}
          </label>
          <ImageBox
            id={formId + name}
            rows={outline.args.length === 1 ? 2 : 1}
            drafts={typedArgs}
            draftKey={keyOf(name)}
            onSend={hasModel ? request : rehearse}
          />
        </div>
      ))}
      {beside && (
        <label className="row">
          <input
            type="checkbox"
            checked={sessionId !== undefined}
            onChange={({ target }) => setStartsFrom(target.checked ? beside.id : undefined)}
          />
          <span>
            Start from the {plural(beside.files, 'file')} staged in “{beside.title}”, with Admiral as its agent
          </span>
        </label>
      )}
      <Failure message={error} />
      <div className="row">
        <p className="grow muted small">
          {hasModel ? 'Run opens a review first.' : 'Run needs a model.'} A rehearsal is offline and free.
        </p>
        <Button look={hasModel ? 'plain' : 'primary'} disabled={busy} onClick={rehearse}>
          Rehearse
        </Button>
        <Button look={hasModel ? 'primary' : 'plain'} icon={Play} disabled={busy || !hasModel} onClick={request}>
          Run
        </Button>
      </div>
    </form>
  );
}

function RoundsPicture({ rounds }: { rounds: RoundOutline[] }) {
  return (
    <ol className="rail" aria-label="The rounds in order">
      {rounds.map(({ id, type, over, repeats }) => (
        <li key={id}>
          <div className="rail-stop" title={over}>
            <span className="row">
              {!callsModel({ type }) ? (
                <SquareTerminal className="muted" />
              ) : over.startsWith('each') ? (
                <Layers className="muted" />
              ) : (
                <User className="muted" />
              )}
              <strong className="clip">{id}</strong>
              {repeats && <Repeat className="muted" role="img" aria-label="repeats" />}
            </span>
            <span className="clip muted small">{type}</span>
          </div>
        </li>
      ))}
    </ol>
  );
}
