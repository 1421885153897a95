import { Ban, Check, Minus, X } from 'lucide-react';
import type { TaskCheck } from '../../shared/task-checks.ts';
import { isOpenTask, type TaskView } from '../../shared/tasks.ts';
import { TaskList } from './task-list.tsx';

/** In the order of showing. */
const LOOKS = { failed: [X, 'failed'], passed: [Check, 'done'], skipped: [Minus, 'quiet'] } as const;

function CheckRow({ check: { capability, status, reason, detail } }: { check: TaskCheck }) {
  const [Icon, tone] = LOOKS[status];
  return (
    <li className="task-check stack tight">
      <div className="row">
        <Icon className={`status-icon ${tone}`} />
        <span className="row wrap grow task-check-name">
          <code>{capability}</code>
          <span className={status === 'failed' ? undefined : 'muted'}>{reason}</span>
        </span>
        <span className={`figure ${tone}`}>{status}</span>
      </div>
      {detail && <pre>{detail}</pre>}
    </li>
  );
}

export function TaskChecks({ task: { stage, checks, refusals, children } }: { task: TaskView }) {
  const failuresFirst = Object.keys(LOOKS).flatMap((wanted) => checks.filter(({ status }) => status === wanted));
  return (
    <div className="stack">
      {checks.length === 0 ? (
        <p className="muted">{isOpenTask(stage) ? 'Nothing has been checked yet.' : 'Nothing was checked.'}</p>
      ) : (
        <ul className="list" aria-label="Checks">
          {failuresFirst.map((check) => (
            <CheckRow key={check.capability} check={check} />
          ))}
        </ul>
      )}
      {refusals.length > 0 && (
        <section className="stack tight">
          <h2 className="caption">Refused while it worked</h2>
          <ul className="list" aria-label="Refusals">
            {refusals.map((refusal) => (
              <li key={refusal} className="row">
                <Ban className="attention" />
                <span className="grow">{refusal}</span>
              </li>
            ))}
          </ul>
        </section>
      )}
      {children.length > 0 && (
        <section className="stack tight">
          <h2 className="caption">Handed to</h2>
          <TaskList label="Handed to" tasks={children} />
        </section>
      )}
    </div>
  );
}
