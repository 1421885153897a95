import {
  Armchair,
  ArrowLeft,
  Ban,
  Check,
  Copy,
  FileDiff,
  FolderCheck,
  History,
  MessageSquare,
  Minus,
  X,
} from 'lucide-react';
import { useState } from 'react';
import type { TaskCheck } from '../../shared/task-checks.ts';
import { isOpenTask, type TaskView } from '../../shared/tasks.ts';
import { CheckAgain } from '../changes/checks-notice.tsx';
import { call } from '../engine/bridge.ts';
import { useAction } from '../engine/use-action.ts';
import { useQuery } from '../engine/use-query.ts';
import { ConfirmCancel } from '../navigation/confirm-cancel.tsx';
import { openOverlay, showChanges, showSession, showView } from '../navigation/route.ts';
import { Prose } from '../prose/prose.tsx';
import { Button, IconButton } from '../ui/button.tsx';
import { copy } from '../ui/copy.tsx';
import { Failure, Notice } from '../ui/notice.tsx';
import { Page } from '../ui/page.tsx';
import { Tabs } from '../ui/tabs.tsx';
import { Elapsed } from '../ui/time.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { describeTask, StagePill, TaskList } from './task-list.tsx';

function toneOf({ stage, again, revision }: TaskView) {
  if (stage === 'failed') return 'failed';
  if (stage === 'outdated' || (stage === 'applied' && again) || revision) return 'attention';
  return stage === 'passed' || stage === 'applied' ? 'done' : 'quiet';
}

function summaryOf({ stage, summary, changes, revision }: TaskView): string | null {
  const isStaged = stage === 'passed' && changes?.verified && !revision;
  return isStaged ? 'It passed its checks. Its changes are staged until you apply them.' : summary;
}

function CheckTaskAgain({ task: { id: taskId, again } }: { task: TaskView }) {
  const workspace = useWorkspace().path;
  const { run, busy, error } = useAction();
  if (!again) return null;
  if ('changesId' in again) return <CheckAgain id={again.changesId} />;
  const check = () =>
    'worktree' in again ? call('tasks.verify', { workspace, taskId, ...again }) : call('sessions.resume', again);
  return (
    <>
      <Button disabled={busy} onClick={() => run(check)}>
        {busy ? 'Checking…' : 'worktree' in again ? 'Check again' : 'Resume and check again'}
      </Button>
      <Failure message={error} />
    </>
  );
}

function TaskActions({ task }: { task: TaskView }) {
  const { id: taskId, stage, agent, changes, prompt, revision, isDriven } = task;
  const revisionId = revision?.changesId;
  const workspace = useWorkspace().path;
  const { run, busy, error } = useAction();
  const isOutside = !isDriven && !changes;
  const { data: seatFolder } = useQuery('seats.taskFolder', isOutside ? { workspace, taskId } : null);
  async function verify(known?: string) {
    const worktree = known ?? (await call('desktop.pickFolder', { title: "Choose the outside agent's worktree" }));
    if (worktree) await call('tasks.verify', { workspace, taskId, worktree });
  }
  return (
    <>
      <div className="row wrap">
        {changes && (
          <Button
            look={changes.verified && stage === 'passed' ? 'primary' : 'plain'}
            icon={FileDiff}
            onClick={() => showChanges(changes.id, agent?.sessionId)}
          >
            {stage === 'applied' ? 'Show in Changes' : changes.verified ? 'Review changes' : 'Unverified changes'}
          </Button>
        )}
        {revisionId && (
          <Button icon={FileDiff} onClick={() => showChanges(revisionId, agent?.sessionId)}>
            Unverified revision
          </Button>
        )}
        {isOutside && stage !== 'passed' && (
          <>
            {seatFolder && (
              <Button look="primary" icon={FolderCheck} disabled={busy} onClick={() => run(() => verify(seatFolder))}>
                Verify the seat’s work
              </Button>
            )}
            <Button
              look={seatFolder ? 'plain' : 'primary'}
              icon={Armchair}
              onClick={() => openOverlay({ kind: 'seat', taskId })}
            >
              Open in a seat…
            </Button>
            <Button icon={FolderCheck} disabled={busy} onClick={() => run(verify)}>
              {busy ? 'Verifying…' : 'Verify a worktree…'}
            </Button>
          </>
        )}
        {agent && (
          <Button icon={MessageSquare} onClick={() => showSession({ id: agent.sessionId, runId: null })}>
            Conversation
          </Button>
        )}
        <Button icon={Copy} onClick={() => copy({ what: 'the prompt', text: prompt })}>
          Copy prompt
        </Button>
        {isOpenTask(stage) && <Button onClick={() => openOverlay({ kind: 'cancelTask', taskId })}>Cancel task</Button>}
      </div>
      <Failure message={error} />
    </>
  );
}

function TaskDetails({ task }: { task: TaskView }) {
  const { id, stage, title, report, prompt, worktree } = task;
  const summary = summaryOf(task);
  const [tab, setTab] = useState<'Checks' | 'Report' | 'Prompt'>('Checks');
  return (
    <div className="page">
      <header className="bar">
        <IconButton icon={ArrowLeft} label="Back to Tasks" onClick={() => showView('tasks')} />
        <h1 className="clip" title={id}>
          {id}
        </h1>
        <StagePill task={task} />
      </header>
      <div className="page-body stack">
        <div>
          <p>{title}</p>
          <p className="muted">
            {describeTask(task)} · <Elapsed {...task} />
          </p>
          {worktree && <p className="mono muted">{worktree}</p>}
        </div>
        {summary && (
          <Notice tone={toneOf(task)} actions={task.again && <CheckTaskAgain task={task} />}>
            {summary}
          </Notice>
        )}
        {stage === 'waiting' && (
          <Notice tone="quiet">
            Open it in a seat, or give the prompt to an agent elsewhere. Then verify the folder that it worked in.
          </Notice>
        )}
        <TaskActions task={task} />
        <Tabs
          label="Task"
          current={tab}
          onChange={setTab}
          tabs={{
            Checks: <TaskChecks task={task} />,
            Report: report ? <Prose text={report} /> : <p className="muted">There is no report here.</p>,
            Prompt: <pre>{prompt}</pre>,
          }}
        />
      </div>
    </div>
  );
}

export function TaskPage({ taskId }: { taskId: string }) {
  const { data: task, error } = useQuery('tasks.view', { workspace: useWorkspace().path, taskId });
  if (task) return <TaskDetails task={task} />;
  return (
    <Page title={taskId}>
      <Failure message={error} />
    </Page>
  );
}

/** Checks are listed in this order. */
const LOOKS = {
  failed: [X, 'failed'],
  outdated: [History, 'attention'],
  passed: [Check, 'done'],
  skipped: [Minus, 'quiet'],
} as const;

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

function TaskChecks({ task: { stage, checks, revision, refusals, children } }: { task: TaskView }) {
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
      {revision && revision.failures.length > 0 && (
        <section className="stack tight">
          <h2 className="caption">Its later revision</h2>
          <ul className="list" aria-label="Its later revision">
            {revision.failures.map((check) => (
              <CheckRow key={check.capability} check={check} />
            ))}
          </ul>
        </section>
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

export function CancelTaskDialog({ taskId }: { taskId: string }) {
  const workspace = useWorkspace().path;
  return (
    <ConfirmCancel kind="task" description={taskId} cancel={() => call('tasks.cancel', { workspace, taskId })}>
      Any agent or auditor that Quarterdeck runs for it stops, and changes that have not passed stay unverified. To take
      it up again, send its agent a message, or verify an outside agent’s worktree.
    </ConfirmCancel>
  );
}
