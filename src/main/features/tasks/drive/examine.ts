import { dirname, join } from 'node:path';
import { Refusal } from '../../../../shared/errors.ts';
import { shellWord } from '../../../../shared/format.ts';
import { isClean, type TaskCheck } from '../../../../shared/task-checks.ts';
import { hasConsent } from '../../../core/approvals/consent.ts';
import { lastReplyText } from '../../../sessions/events.ts';
import { endTurn, finish } from '../../../sessions/finish.ts';
import { checkRunnerOf, wordsOfCheck, type CheckServices } from '../../../sessions/run-check.ts';
import { viewOf, type Session } from '../../../sessions/session.ts';
import type { LiveOutputs } from '../../../sessions/live-output.ts';
import { cancelSession, sendPrompt } from '../../../sessions/turns.ts';
import { patchOf } from '../../../tools/shell/patch.ts';
import type { Store } from '../../../platform/database/store.ts';
import { commitChanges } from '../../../core/files/stage.ts';
import { FILE_MODE } from '../../../core/files/version.ts';
import { checkMerge, mergeWithWorkspace } from '../checks/merged.ts';
import { verdictOf } from '../checks/report-checks.ts';
import { findTask, getTask, recordAttempt, type TaskRecord } from '../records.ts';
import { auditBrief, stepTask, type PipelineStep } from '../pipeline.ts';
import { hasCapability } from '../role.ts';
import { Roles } from '../roles.ts';
import { spawnableRole, spawnTask } from '../spawn.ts';
import { runChecks, type Verifier } from '../verify.ts';
import { fingerprintOf, stagedWork } from '../work.ts';
import { isSameCheck } from './admission.ts';
import {
  findDrive,
  getDrive,
  reopenTask,
  runningAgents,
  setChecks,
  tasksOfWorkingAgents,
  type Drive,
} from './drives.ts';
import { agentOf, CANCELLED, fail, TASK_JUDGE, taskOf } from './ending.ts';
import { agentFor, startAgent, type AgentServices } from './start.ts';

/** Checks what a task's agent has handed in. Nothing is stored until the returned function is called, so a crash only repeats the checks. */
export async function examine(
  services: AgentServices & Pick<CheckServices, 'sandbox'>,
  outputs: LiveOutputs,
  agent: Session,
  signal: AbortSignal,
): Promise<() => void> {
  const { store } = services;
  const record = taskOf(store, agent);
  const drive = getDrive(store, record.id);
  const report = lastReplyText(store, agent.id);
  const work = stagedWork(store, agent.workspace, agent.layerId, report);
  const verifier = { ...checkRunnerOf(services, agent.workspace), watcher: { outputs, sessionId: agent.id } };
  const admit = (command: string) => checkApproved(verifier, drive, command);
  const { checks, ran } = await runChecks({ ...verifier, admit }, record, work, signal);

  return () => {
    reopenTask(store, record.id);
    recordAttempt(store, record.id, work, { checks, ran });
    if (isClean(checks)) endTurn(store, agent.id);
    if (isClean(checks) && drive.steps.length > 0) handToReviewers(services, agent, record.id);
    else finish(store, agent, TASK_JUDGE);
  };
}

/** Which commands the checks run depends on the files, and those may have changed since the person was asked. */
function checkApproved({ store, workspace, settings }: Verifier, { approved, taskId }: Drive, command: string): void {
  if (approved === null || hasConsent(store, workspace, settings)) return;
  if (!approved.some((argv) => isSameCheck(argv, wordsOfCheck(command))))
    throw new Refusal(
      `Its checks now need ${command}, which nobody approved. ${howToDriveAfresh(getTask(store, taskId))}`,
    );
}

/** The kept file has the task's id, which a second task cannot take. */
function howToDriveAfresh({ bundle }: TaskRecord): string {
  const file = shellWord(join(bundle, 'task.toml'));
  return `To drive it afresh, at a terminal: grep -v '^agent-id' ${file} | quarterdeck task drive -`;
}

const DIFF_FILE = '/tmp/work.diff';
const WHERE = `/workspace shows the files with that work in them, and ${DIFF_FILE} is its whole diff.`;

/** Each reviewer is a child of the writer, so it sees the writer's files. The writer's task runs on until all have ended. */
function handToReviewers(services: AgentServices, writer: Session, id: string): void {
  const { store } = services;
  const drive = getDrive(store, id);
  const version = { kind: 'file', mode: FILE_MODE, content: patchOf(store, writer.layerId) } as const;
  for (const step of drive.steps) {
    const reviewer = recallReviewer(store, id, step) ?? startReviewer(services, writer, drive, step);
    commitChanges(store, viewOf(reviewer, []), [{ path: DIFF_FILE, version }]);
  }
}

function startReviewer(services: AgentServices, writer: Session, drive: Drive, step: PipelineStep): Session {
  const { store } = services;
  const configuration = services.configurationOf(writer.workspace);
  const kitRoot = drive.kitRoot ?? undefined;
  const task = stepTask(drive.taskId, step);
  const role = spawnableRole(new Roles(configuration, kitRoot), step.role);
  const blueprint = agentFor(services, writer, { task, role });
  const { creatorId } = getTask(store, drive.taskId);
  const { record } = spawnTask(
    store,
    configuration,
    { ...task, body: `${task.body}\n\n${WHERE}` },
    { kitRoot, creatorId },
  );
  const { allowance, approved } = drive;
  const own = { allowance, approved, steps: [], reviews: drive.taskId, kitRoot: null };
  return startAgent(store, writer, blueprint, record, own);
}

/** Sends the new work to the reviewer of an earlier attempt, and stops whatever it was still doing about that one. */
function recallReviewer(store: Store, id: string, { agent_id: stepId }: PipelineStep): Session | undefined {
  const earlier = findTask(store, stepId);
  if (!earlier || findDrive(store, stepId)?.reviews !== id) return undefined;
  const reviewer = agentOf(store, earlier);
  if (!reviewer)
    throw new Refusal(
      `The session of ${stepId} was deleted, so nothing can review this. ${howToDriveAfresh(getTask(store, id))}`,
    );
  const text = `The work has changed. Review it again, and give a whole new report. ${WHERE}\n\n${auditBrief(getTask(store, id))}`;
  cancelSession(store, reviewer.id);
  reopenTask(store, stepId);
  sendPrompt(store, reviewer.id, { origin: 'system', text, card: { kind: 'brief', title: 'Review it again' } });
  return reviewer;
}

/** Judges a writer whose reviewers have all ended. Its work counts only with a PASS on exactly these files. */
function concludeAudit(store: Store, record: TaskRecord, writer: Session): void {
  const { id, workspace, workSha } = record;
  const reviews = getDrive(store, id).steps.map((step) => getTask(store, step.agent_id));
  for (const review of reviews) {
    const { ending } = getDrive(store, review.id);
    if (ending === 'cancelled') return fail(store, id, ending, CANCELLED);
    if (ending === 'error') return fail(store, id, ending, `${review.id} did not finish. ${review.summary}`);
  }
  const work = stagedWork(store, workspace, writer.layerId, null);
  if (fingerprintOf(work) !== workSha)
    return fail(
      store,
      id,
      'error',
      `Its files changed during the review. Resume its agent to have them checked again: quarterdeck chat resume ${writer.id}`,
    );

  // The workspace may have changed during the review.
  const merge = checkMerge(work, mergeWithWorkspace(work, dirname(store.file)).conflicts);
  const own = record.checks.map((check) => (check.capability === merge.capability ? merge : check));
  setChecks(store, id, [...own, ...reviews.map(outcomeOf)]);
  finish(store, writer, TASK_JUDGE);
}

function outcomeOf({ id, role, status, summary, report }: TaskRecord): TaskCheck {
  const capability = `pipeline::${role.name}`;
  const verdict = hasCapability(role, 'output::verdict') ? verdictOf(report ?? '') : 'PASS';
  if (verdict === 'PASS' && status === 'done')
    return { capability, status: 'passed', reason: `${id} passed the work.`, detail: null };
  const objects = verdict !== undefined && verdict !== 'PASS';
  const reason = objects ? `The verdict of ${id} is ${verdict}.` : `The report of ${id} does not count: ${summary}`;
  return { capability, status: 'failed', reason, detail: report };
}

/** Reopens each task whose agent has been given more to do, and closes each whose agent and reviewers have stopped. */
export function advanceTasks(store: Store): void {
  if (wokenTasks(store).length + stalledTasks(store).length === 0) return;
  store.transaction(() => {
    for (const id of wokenTasks(store)) reopenTask(store, id);
    for (const id of stalledTasks(store)) settle(store, id);
  });
}

function wokenTasks(store: Store): string[] {
  return tasksOfWorkingAgents(store).flatMap(({ id, status }) => (status === 'running' ? [] : id));
}

/** A reviewer comes before its writer, whose verdict depends on it. */
function stalledTasks(store: Store): string[] {
  const running = runningAgents(store);
  if (running.length === 0) return [];
  // A writer rests while its reviewers, who are its children, work.
  const busy = new Set(tasksOfWorkingAgents(store).flatMap(({ sessionId, parentId }) => [sessionId, parentId]));
  return running.flatMap(({ id, sessionId }) => (sessionId !== null && busy.has(sessionId) ? [] : id));
}

function settle(store: Store, id: string): void {
  const record = getTask(store, id);
  const agent = agentOf(store, record);
  if (!agent) fail(store, id, 'cancelled', "Its agent's session was deleted.");
  else if (agent.state === 'completed') concludeAudit(store, record, agent);
  else if (agent.failure) fail(store, id, 'error', agent.failure.message);
  else fail(store, id, 'cancelled', CANCELLED);
}
