import { Bug, Check, Hammer, MessageSquare, type LucideIcon } from 'lucide-react';
import type { ComponentProps } from 'react';
import { useQuery } from '../engine/use-query.ts';
import { showWorkflow } from '../navigation/route.ts';
import { sendMessage } from '../sessions/choices.ts';
import { useAction } from '../engine/use-action.ts';
import { Failure } from '../ui/notice.tsx';
import { launch } from '../workflows/launch.ts';
import { useWorkspace } from './workspace-context.ts';
import './welcome.css';

const STEPS = ['Open a folder', 'Connect a model', 'Give a job'];

/** The way from the first launch to a first result. `current` counts from 1. */
export function FirstSteps({ current }: { current: number }) {
  return (
    <ol className="first-steps" aria-label="First steps">
      {STEPS.map((step, index) => (
        <li key={step} aria-current={index + 1 === current && 'step'}>
          <span className="step-mark">
            {index + 1 < current ? <Check className="done" role="img" aria-label="done" /> : index + 1}
          </span>
          {step}
        </li>
      ))}
    </ol>
  );
}

export function Choice({ icon: Icon, title, children, ...button }: { icon: LucideIcon } & ComponentProps<'button'>) {
  return (
    <button type="button" className="card" {...button}>
      <Icon className="running" />
      <strong>{title}</strong>
      <span className="muted">{children}</span>
    </button>
  );
}

/** Whether nothing but rehearsals has been done in this workspace. Undefined until that is known. */
export function useIsUnused(): boolean | undefined {
  const { data } = useQuery('sessions.list', { workspace: useWorkspace().path, offset: 0, limit: 10 });
  return data?.every(({ rehearsal }) => rehearsal);
}

const TOUR = 'Explain this project: what it does, how the code is laid out, and how to run its tests.';

export function FirstJobs() {
  const workspace = useWorkspace();
  const { run, busy, error } = useAction();
  const audit = () =>
    launch('runs.request', { workspace: workspace.path, name: 'audit', args: { subject: 'the whole project' } });
  return (
    <div className="welcome first-jobs stack">
      <FirstSteps current={3} />
      <div>
        <h2>Give a job</h2>
        <p className="muted">Pick one, or write your own below. Your files change only when you apply the result.</p>
      </div>
      <div className="welcome-choices">
        <Choice
          icon={MessageSquare}
          title="Explain this project"
          disabled={busy}
          onClick={() => run(() => sendMessage(workspace, TOUR))}
        >
          One agent reads the code and answers here. The quickest start.
        </Choice>
        <Choice icon={Bug} title="Find bugs" disabled={busy} onClick={() => run(audit)}>
          A team audits the project, once you approve the plan and cost.
        </Choice>
        <Choice icon={Hammer} title="Build something" onClick={() => showWorkflow('implement')}>
          Write a goal. A team builds and tests it, and hands you one diff.
        </Choice>
      </div>
      <Failure message={error} />
    </div>
  );
}
