import { Refusal } from '../../../shared/errors.ts';
import { plural } from '../../../shared/format.ts';
import type { TaskCheck } from '../../../shared/task-checks.ts';
import { raiseAlert } from '../../approvals/alerts.ts';
import { appendEvent, appendNote } from '../../sessions/events.ts';
import { handUp } from '../../sessions/hand-up.ts';
import { findSession, getSession, type Session } from '../../sessions/session.ts';
import { cancelSession, closeTurn, endTurn, handUpIfSettled, inform, sendPrompt } from '../../sessions/turns.ts';
import type { Store } from '../../store/store.ts';
import { closeByChecks, closeTask, getTask, type TaskRecord } from '../ledger.ts';
import { setCollisionsAside } from './collisions.ts';
import { findDrive, getDrive, setEnding, type Ending } from './drives.ts';

export const CANCELLED = 'Cancelled before it had passed.';

export function agentOf(store: Store, { sessionId }: TaskRecord): Session | undefined {
  return sessionId === null ? undefined : findSession(store, sessionId);
}

/** The only way by which a task's changes leave its agent's layer. */
export function accept(store: Store, id: string): void {
  const { sessionId, checks } = getTask(store, id);
  const agent = getSession(store, sessionId ?? '');
  const { news, failure } = handUp(store, agent);
  if (failure) return fail(store, id, 'error', failure.message);
  closeByChecks(store, id, checks);
  appendNote(store, agent.id, { kind: 'notice', title: 'Its work passed the checks' });
  announce(store, id, news?.text);
  if (news && agent.parentId) handUpIfSettled(store, agent.parentId);
}

/** Tells the agent what failed, or fails the task if it has no attempt left. */
export function sendBack(store: Store, id: string): void {
  const record = getTask(store, id);
  const { checks, attempts } = record;
  const agent = agentOf(store, record);
  const left = getDrive(store, id).maxAttempts - attempts;
  const failures = checks.filter(({ status }) => status === 'failed');
  if (left <= 0 || !agent) return failByChecks(store, id);
  const text = [
    `Your work did not pass. You have ${plural(left, 'attempt')} left. Mend the causes, then give your whole report again.`,
    ...failures.map(describeFailure),
    ...setCollisionsAside(store, agent, attempts),
  ].join('\n\n');
  const title = `Sent back: ${plural(failures.length, 'check')} failed`;
  sendPrompt(store, agent.id, { origin: 'system', text, card: { kind: 'notice', title } });
  // With a prompt waiting, this only renews its steps.
  endTurn(store, agent.id);
}

/** A command's output is quoted, so that it does not read as Quarterdeck's words. */
function describeFailure({ capability, reason, detail }: TaskCheck): string {
  return `${capability}: ${reason}${detail ? `\n${detail.replaceAll(/^/gm, '> ')}` : ''}`;
}

export function failByChecks(store: Store, id: string): void {
  closeByChecks(store, id, getTask(store, id).checks);
  fail(store, id, 'checks', getTask(store, id).summary);
}

/** Its changes stay in its agent's layer, where they can be read and never applied. */
export function fail(store: Store, id: string, ending: Ending, summary: string): void {
  closeTask(store, id, 'failed', summary);
  setEnding(store, id, ending);
  const agent = agentOf(store, getTask(store, id));
  if (agent && agent.state !== 'failed' && agent.state !== 'cancelled') {
    const message = `The task failed, so its changes do not count. ${summary}`;
    appendEvent(store, agent.id, { kind: 'error', message });
    closeTurn(store, agent.id, 'failed', { cause: 'error', message });
  }
  if (ending !== 'cancelled') announce(store, id);
}

/** Cancelling a reviewer cancels the task that waits for it. */
export function cancelTask(store: Store, id: string): void {
  store.transaction(() => {
    const { status, sessionId } = getTask(store, id);
    if (status !== 'running') throw new Refusal(`${id} has ended already: it is ${status}.`);
    if (sessionId !== null) cancelSession(store, sessionId);
    fail(store, id, 'cancelled', CANCELLED);
  });
}

function announce(store: Store, id: string, more = ''): void {
  const record = getTask(store, id);
  const { workspace, status, summary, creatorId, role } = record;
  const parentId = agentOf(store, record)?.parentId;
  if (!parentId || findDrive(store, id)?.reviews) return;
  const title = `The task ${id} ${status === 'done' ? 'passed' : 'failed'}`;
  inform(store, parentId, `${title}: ${summary}\n${more}`.trimEnd(), { kind: 'notice', title });
  if (creatorId === null || role.escalation === 'orchestrator-notify')
    raiseAlert(store, { workspace, sessionId: parentId, runId: null, needId: null, title, detail: summary });
}
