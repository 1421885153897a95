import { dirname } from 'node:path';
import { Refusal } from '../../../../shared/errors.ts';
import { listFiles, plural } from '../../../../shared/format.ts';
import { isClean, type TaskCheck } from '../../../../shared/task-checks.ts';
import { raiseAlert } from '../../../core/approvals/alerts.ts';
import { appendEvent, appendNote } from '../../../sessions/events.ts';
import { describeMerge, finishIfSettled, type Judge } from '../../../sessions/finish.ts';
import { findSession, viewOf, type Session } from '../../../sessions/session.ts';
import { cancelSession, closeTurn, inform } from '../../../sessions/turns.ts';
import { patchOf } from '../../../tools/shell/patch.ts';
import type { Store } from '../../../platform/database/store.ts';
import { discardChanges } from '../../../core/files/apply/apply.ts';
import { commitChanges } from '../../../core/files/stage.ts';
import { FILE_MODE } from '../../../core/files/version.ts';
import { mergeWithWorkspace } from '../checks/merged.ts';
import { verdictOf } from '../checks/report-checks.ts';
import { closeByChecks, closeTask, getTask, summaryOfChecks, type TaskRecord } from '../records.ts';
import { keepPassedWork } from '../passed-work.ts';
import { stagedWork } from '../work.ts';
import { findDrive, getDrive, setEnding, type Ending } from './drives.ts';

export const CANCELLED = 'Cancelled before it had passed.';

export function agentOf(store: Store, { sessionId }: TaskRecord): Session | undefined {
  return sessionId === null ? undefined : findSession(store, sessionId);
}

/** Judges by the checks of the latest attempt. A task's changes leave its agent's layer in no other way. */
export const TASK_JUDGE: Judge = {
  verdictOn(store, agent) {
    const { id, checks, attempts, report } = taskOf(store, agent);
    if (isClean(checks)) return { action: 'accept' };
    const { maxAttempts, reviews } = getDrive(store, id);
    const left = maxAttempts - attempts;
    // A reviewer that objects is not sent back, since another try might turn its verdict into a PASS.
    const objects = reviews !== null && (verdictOf(report ?? '') ?? 'PASS') !== 'PASS';
    if (left <= 0 || objects) return { action: 'fail', error: summaryOfChecks(checks) };
    const failures = checks.filter(({ status }) => status === 'failed');
    const text = [
      `Your work did not pass. You have ${plural(left, 'attempt')} left. Repair the causes, then give your whole report again.`,
      ...failures.map(describeFailure),
      ...setCollisionsAside(store, agent, attempts),
    ].join('\n\n');
    return { action: 'send back', title: `Sent back: ${plural(failures.length, 'check')} failed`, text };
  },

  report(store, agent, outcome) {
    const { id, checks } = taskOf(store, agent);
    if (outcome.status !== 'merged')
      return fail(store, id, outcome.status === 'rejected' ? 'checks' : 'error', outcome.error);
    closeByChecks(store, id, checks);
    keepPassedWork(store, id, agent);
    appendNote(store, agent.id, { kind: 'notice', title: 'Its work passed the checks' });
    if (outcome.files.length === 0) return announce(store, id);
    announce(store, id, describeMerge(store, agent, outcome.files));
    if (agent.parentId) finishIfSettled(store, agent.parentId);
  },
};

export function taskOf(store: Store, { taskId }: Session): TaskRecord {
  return getTask(store, taskId ?? '');
}

/** A command's output is quoted, so that it does not read as Quarterdeck's words. */
function describeFailure({ capability, reason, detail }: TaskCheck): string {
  return `${capability}: ${reason}${detail ? `\n${detail.replaceAll(/^/gm, '> ')}` : ''}`;
}

/** The changes that have not passed stay in the agent's layer, where they can be read but not applied. */
export function fail(store: Store, id: string, ending: Ending, summary: string): void {
  closeTask(store, id, 'failed', summary);
  setEnding(store, id, ending);
  const record = getTask(store, id);
  const agent = agentOf(store, record);
  if (agent && agent.state !== 'failed' && agent.state !== 'cancelled') {
    const message = `The ${isRevised(record) ? 'revision' : 'task'} failed, so its changes do not count. ${summary}`;
    appendEvent(store, agent.id, { kind: 'error', message });
    closeTurn(store, agent.id, 'failed', { cause: 'error', message });
  }
  if (ending !== 'cancelled') announce(store, id);
}

/** Whether a task's latest attempt came after work of its own that had passed, and did not pass itself. */
export function isRevised({ status, passed }: TaskRecord): boolean {
  return status === 'failed' && passed !== null && passed.files.length > 0;
}

/** Cancelling a reviewer cancels the task that waits for it. */
export function cancelTask(store: Store, id: string): void {
  store.transaction(() => {
    const { status, sessionId } = getTask(store, id);
    if (status !== 'running') throw new Refusal(`${id} has ended already. "show ${id}" tells how.`);
    if (sessionId !== null) cancelSession(store, sessionId);
    fail(store, id, 'cancelled', CANCELLED);
  });
}

function announce(store: Store, id: string, more = ''): void {
  const record = getTask(store, id);
  const { workspace, status, summary, creatorId, role } = record;
  const parentId = agentOf(store, record)?.parentId;
  if (!parentId || findDrive(store, id)?.reviews) return;
  const title = `${isRevised(record) ? 'A revision of the' : 'The'} task ${id} ${status === 'done' ? 'passed' : 'failed'}`;
  inform(store, parentId, `${title}: ${summary}\n${more}`.trimEnd(), { kind: 'notice', title });
  if (creatorId === null || role.escalation === 'orchestrator-notify')
    raiseAlert(store, { workspace, sessionId: parentId, runId: null, needId: null, title, detail: summary });
}

/**
 * An agent's own edits hide the ones that they collide with. This takes its edits out of those files and leaves them to it
 * as a patch, so the other side's cannot be lost by an oversight. Returns what the agent is to be told.
 */
function setCollisionsAside(store: Store, agent: Session, attempt: number): string[] {
  const { workspace, layerId } = agent;
  const { conflicts } = mergeWithWorkspace(stagedWork(store, workspace, layerId, null), dirname(store.file));
  if (conflicts.length === 0) return [];
  const path = `/tmp/set-aside-${attempt}.diff`;
  const content = patchOf(store, layerId, { paths: conflicts, binary: true });
  commitChanges(store, viewOf(agent, []), [{ path, version: { kind: 'file', mode: FILE_MODE, content } }]);
  discardChanges({ store, workspace, layerId }, { paths: conflicts }, () => {});
  return [
    `Someone else changed ${listFiles(conflicts)} while you worked. You now see their version, without your edits, which are ` +
      `in ${path}. Make your edits again, and keep what they did.`,
  ];
}
