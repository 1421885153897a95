import { formatSpend } from '../../shared/format.ts';
import type { TaskSummary } from '../../shared/tasks.ts';
import { showTask } from '../navigation/place.ts';
import { moveAmongRows } from '../ui/keys.ts';
import { When } from '../ui/time.tsx';
import { StageIcon, StagePill } from './task-stage.tsx';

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
