import { Play } from 'lucide-react';
import { useId } from 'react';
import { create } from 'zustand';
import { Refusal } from '../../shared/errors.ts';
import type { WorkflowOutline } from '../../shared/workflows.ts';
import { useAction } from '../engine/use-action.ts';
import { Button } from '../ui/button.tsx';
import { Failure } from '../ui/notice.tsx';
import { TextArea } from '../ui/text-area.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { launch } from './launch.ts';

/** Outside the form, so that a goal outlasts a look at another view, a rehearsal or a declined review. */
const useTyped = create<Record<string, string | undefined>>(() => ({}));

export function LaunchForm({ outline }: { outline: WorkflowOutline }) {
  const { path: workspace, models } = useWorkspace();
  const typed = useTyped();
  const keyOf = (name: string) => JSON.stringify([workspace, outline.name, name]);
  const formId = useId();
  const { run, busy, error } = useAction();
  const hasModel = models.length > 0;

  const start = (command: 'runs.request' | 'runs.rehearse') => () =>
    run(async () => {
      const args = outline.args.map((name) => [name, typed[keyOf(name)]?.trim() ?? ''] as const);
      const missing = args.filter(([, value]) => !value).map(([name]) => name);
      if (missing.length > 0) throw new Refusal(`Fill in ${missing.join(' and ')}: the briefs are written around it.`);
      await launch(command, { workspace, name: outline.name, args: Object.fromEntries(args) });
    });
  const [request, rehearse] = [start('runs.request'), start('runs.rehearse')];

  return (
    <form className="card stack" aria-label={`Start ${outline.name}`}>
      {outline.args.map((name) => (
        <div key={name} className="field">
          <label htmlFor={formId + name}>{name}</label>
          <TextArea
            id={formId + name}
            rows={outline.args.length === 1 ? 2 : 1}
            value={typed[keyOf(name)] ?? ''}
            onChange={(text) => useTyped.setState({ [keyOf(name)]: text })}
            onSend={hasModel ? request : rehearse}
          />
        </div>
      ))}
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
