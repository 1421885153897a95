import { z } from 'zod';
import { formatSpend } from '../../../../shared/format.ts';
import type { TaskSummary, TaskView } from '../../../../shared/tasks.ts';
import type { TaskCheck } from '../../../../shared/task-checks.ts';
import { commandLine } from '../../../tools/real-shell/host-approval.ts';
import type { Outcome, Step } from '../../../tools/shell/program.ts';
import { jsonColumn } from '../../../platform/database/columns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { getTask, type TaskRecord } from '../records.ts';
import { CHECK_FAILED_EXIT_CODE } from '../outcomes.ts';
import { findDrive } from './drives.ts';
import { taskView } from './views.ts';

/** `start` is what `drive` printed when it began. Its JSON is then all of stdout, and the results go to stderr. */
const waitSchema = z.object({
  ids: z.array(z.string()),
  start: z.object({ stdout: z.string(), stderr: z.string() }).optional(),
});
export type TaskWait = z.infer<typeof waitSchema>;

export function waitStep(wait: TaskWait): Step {
  return { wait: JSON.stringify(wait) };
}

export function readWait(token: string): TaskWait {
  return jsonColumn(waitSchema).parse(token);
}

/** Undefined while any of the tasks runs. */
export function endOfWait(store: Store, { ids, start }: TaskWait): Outcome | undefined {
  const records = ids.map((id) => getTask(store, id));
  if (records.some(({ status }) => status === 'running')) return undefined;
  const ended = records.map((record) => ({ record, view: taskView(store, record) }));
  const text = ended.map(({ view }) => `${taskText(view)}\n`).join('');
  const exitCode = Math.max(...ended.map(({ record, view }) => exitCodeOf(store, record, view)));
  return start
    ? { stdout: start.stdout, stderr: start.stderr + text, exitCode }
    : { stdout: text, stderr: '', exitCode };
}

function exitCodeOf(store: Store, { id, status }: TaskRecord, { stage }: TaskView): number {
  if (status !== 'failed') return stage === 'failed' ? CHECK_FAILED_EXIT_CODE : 0;
  return findDrive(store, id)?.ending === 'checks' ? CHECK_FAILED_EXIT_CODE : 1;
}

const indented = (text: string) => text.trimEnd().replaceAll(/^/gm, '    ');

export function taskLine({ id, stage, role, title }: TaskSummary): string {
  return [id, stage, role, title].join('\t');
}

function checkLine({ capability, status, reason, detail }: TaskCheck): string {
  return `  ${status.padEnd(7)} ${capability}: ${reason}${detail ? `\n${indented(detail)}` : ''}`;
}

function commandToCheckAgain(id: string, again: NonNullable<TaskView['again']>): string {
  if ('changesId' in again) return `changes check ${again.changesId}`;
  return 'worktree' in again
    ? commandLine(['task', 'verify', id, again.worktree, '--again'])
    : `chat resume ${again.sessionId}`;
}

export function taskText(task: TaskView): string {
  const { id, stage, summary, agent, checks, revision, again, refusals, children, report } = task;
  return [
    `${id} ${stage}${summary ? `: ${summary}` : ''}`,
    agent &&
      `  ${agent.attempts} of ${agent.maxAttempts} attempts · ${formatSpend(agent.spend)} · session ${agent.sessionId}`,
    ...checks.map(checkLine),
    ...(revision?.failures.length ? ['  Its later revision:', ...revision.failures.map(checkLine)] : []),
    ...refusals.map((refusal) => `  refused ${refusal}`),
    ...children.map(
      (child) =>
        `  handed to ${child.id}, ${child.verdict ?? child.stage}${child.agent ? ` · ${formatSpend(child.agent.spend)}` : ''}`,
    ),
    report && `  Its report:\n${indented(report)}`,
    again && `  To check again, at a terminal: quarterdeck ${commandToCheckAgain(id, again)}`,
  ]
    .filter(Boolean)
    .join('\n');
}
