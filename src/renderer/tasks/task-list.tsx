import { formatSpend } from '../../shared/format.ts';
import type { TaskStage, TaskSummary } from '../../shared/tasks.ts';
import { showTask } from '../navigation/route.ts';
import { moveAmongRows } from '../ui/keys.ts';
import { StatusIcon, toneOf, type Status } from '../ui/status.tsx';
import { When } from '../ui/time.tsx';

export function describeTask({ role, parent, agent }: TaskSummary): string {
  const attempts = agent && agent.attempts > 0 && `${agent.attempts} of ${agent.maxAttempts} attempts`;
  return [role, parent && `under ${parent}`, attempts, agent && formatSpend(agent.spend)].filter(Boolean).join(' · ');
}

export function TaskList({ label, tasks }: { label: string; tasks: TaskSummary[] }) {
  return (
    <ul className="list" aria-label={label} onKeyDown={moveAmongRows}>
      {tasks.map((task) => (
        <li key={task.id}>
          <button type="button" className="entry" onClick={() => showTask(task)}>
            <StageIcon task={task} />
            <span className="grow">
              <span className="row">
                <strong className="clip">{task.id}</strong>
                <StagePill task={task} />
                <span className="grow" />
                <span className="figure muted">
                  <When at={task.startedAt} />
                </span>
              </span>
              <span className="task-line clip">{task.title}</span>
              <span className="task-line clip small muted">{describeTask(task)}</span>
            </span>
          </button>
        </li>
      ))}
    </ul>
  );
}

const LOOKS: Record<TaskStage, [Status, string]> = {
  waiting: ['queued', 'with an outside agent'],
  working: ['working', 'working'],
  checking: ['working', 'being checked'],
  auditing: ['working', 'being audited'],
  needs_you: ['needs_you', 'needs you'],
  paused: ['paused', 'paused'],
  passed: ['completed', 'passed'],
  outdated: ['needs_you', 'outdated'],
  applied: ['completed', 'applied'],
  discarded: ['cancelled', 'discarded'],
  failed: ['failed', 'failed'],
  cancelled: ['cancelled', 'cancelled'],
};

/** An auditor that has done its job well must not read as if the work had passed. */
function lookOf({ stage, verdict }: TaskSummary): [Status, string] {
  if (stage !== 'passed' || verdict === null) return LOOKS[stage];
  return [verdict === 'PASS' ? 'completed' : 'failed', `verdict ${verdict}`];
}

function StageIcon({ task }: { task: TaskSummary }) {
  return <StatusIcon status={lookOf(task)[0]} />;
}

export function StagePill({ task }: { task: TaskSummary }) {
  const [status, word] = lookOf(task);
  return <span className={`pill ${toneOf(status)}`}>{word}</span>;
}
