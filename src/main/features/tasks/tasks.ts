import { Refusal } from '../../../shared/errors.ts';
import type { TaskPreview, TaskSummary, TaskView } from '../../../shared/tasks.ts';
import type { Configuration } from '../../platform/config/configuration.ts';
import type { Store } from '../../platform/database/store.ts';
import { lookAt } from '../../core/files/fingerprint.ts';
import { WORKSPACE_MOUNT } from '../../core/files/view.ts';
import { checkRunnerOf, type CheckServices } from '../../sessions/run-check.ts';
import { getSession, type Session } from '../../sessions/session.ts';
import type { Caller, Step } from '../../tools/shell/program.ts';
import { approvalOfChecks, plannedCommands, type Asker } from './drive/admission.ts';
import { childTaskIds, findDrive } from './drive/drives.ts';
import { agentOf, cancelTask } from './drive/ending.ts';
import type { StartServices } from './drive/start.ts';
import { taskSummary, taskView } from './drive/views.ts';
import { parseTask } from './format/task-file.ts';
import { concludeVerification, pendingLines, verifiable, verifyOutcome } from './outcomes.ts';
import { foldersOfTasks } from './passed-work.ts';
import { getTask, listTasks, taskIn, type TaskRecord } from './records.ts';
import { hasCapability, mayWrite } from './role.ts';
import { Roles } from './roles.ts';
import { spawnableRole } from './spawn.ts';
import { stagedWork } from './work.ts';

// Tasks as people and agents meet them. The engine's handlers and the `task` program both come through here, and the
// linter keeps them from the files behind.

export { spawnOutput } from './bundle.ts';
export type { Asker } from './drive/admission.ts';
export { runningDrives } from './drive/drives.ts';
export { startTask, type Started } from './drive/start.ts';
export { endOfWait, readWait, taskLine, taskText, waitStep, type TaskWait } from './drive/wait.ts';
export { MAX_TASK_BYTES, parseTask } from './format/task-file.ts';
export { manualOutcome, rolesOutcome, spawnedOutcome, unreadVariables } from './outcomes.ts';

/** The engine provides all of these, and each function takes the ones that it uses. */
export type TaskServices = StartServices & Pick<CheckServices, 'sandbox'>;

/** The person, in the window or on the command line. */
export function personIn(workspace: string): Asker {
  return { caller: { workspace, sessionId: null, runId: null, origin: 'person', grants: [] }, isAllowed: () => true };
}

/** Call it before tasks are shown, so that their checks are judged on today's files. Gives the folders that it looked at. */
export async function lookAtTasks(store: Store, workspace: string, others: string[] = []): Promise<string[]> {
  const folders = [...new Set([...others, ...foldersOfTasks(store, workspace)])];
  for (const folder of folders) await lookAt(store, folder);
  return folders;
}

/** Newest first. */
export function tasksIn(store: Store, workspace: string, page: Parameters<typeof listTasks>[2]): TaskSummary[] {
  return listTasks(store, workspace, page).map((record) => taskSummary(store, record));
}

export function pendingTasks(store: Store, workspace: string): { tasks: TaskSummary[]; text: string } {
  const records = listTasks(store, workspace, { status: 'running' });
  return { tasks: records.map((record) => taskSummary(store, record)), text: pendingLines(records) };
}

export function summaryOfTask(store: Store, id: string): TaskSummary {
  return taskSummary(store, getTask(store, id));
}

export function viewTask(store: Store, workspace: string, id: string): TaskView {
  return taskView(store, taskIn(store, workspace, id));
}

/** The agents of these tasks and of their reviewers. */
export function agentsOf(store: Store, ids: string[]): { taskId: string; agent: Session }[] {
  return ids
    .flatMap((id) => [id, ...childTaskIds(store, getTask(store, id))])
    .flatMap((taskId) => {
      const agent = agentOf(store, getTask(store, taskId));
      return agent ? { taskId, agent } : [];
    });
}

export function previewTask(store: Store, configuration: Configuration, text: string): TaskPreview {
  const { task, warnings } = parseTask(text, 'task.toml');
  const roles = new Roles(configuration);
  const role = spawnableRole(roles, task.role);
  return {
    writes: mayWrite(role),
    whitelist: hasCapability(role, 'scope::files-whitelist') ? task.whitelist : [],
    denylist: hasCapability(role, 'scope::files-denylist') ? task.denylist : [],
    commands: plannedCommands(store, { workspace: configuration.workspace, sessionId: null }, { task, role }),
    handoff: role.handoff.find((name) => roles.resolve(name).spawnable) ?? null,
    warnings: [...warnings, ...roles.warnings],
  };
}

/** An agent steers only the tasks that it started. */
function ownTask(store: Store, { workspace, origin, sessionId }: Caller, id: string): TaskRecord {
  const record = taskIn(store, workspace, id);
  if (origin === 'person' || record.creatorId === sessionId) return record;
  throw new Refusal(`This session did not start ${record.id}, so it can only "show" it.`);
}

/** Returns the id as it is recorded, which may differ in case. */
export function cancelOwnTask(store: Store, caller: Caller, given: string): string {
  const { id } = ownTask(store, caller, given);
  cancelTask(store, id);
  return id;
}

/** Returns the ids as they are recorded, and refuses any that the caller cannot wait for. */
export function tasksToWaitFor(store: Store, caller: Caller, given: string[]): string[] {
  const ids = given.map((id) => ownTask(store, caller, id).id);
  const outside = ids.find((id) => !findDrive(store, id));
  if (outside)
    throw new Refusal(
      `${outside} is left to an outside agent. When that has finished: quarterdeck task verify ${outside} WORKTREE`,
    );
  return ids;
}

export interface VerifyOptions {
  report?: string | undefined;
  base?: string;
  again?: boolean;
}

export function verifyWorktree(
  services: CheckServices,
  id: string,
  worktree: string,
  options: VerifyOptions,
  signal: AbortSignal,
) {
  return verifyOutcome(checkRunnerOf(services, getTask(services.store, id).workspace), id, worktree, options, signal);
}

/** Verifies the calling session's own staged work. */
export async function verifyStaged(
  services: CheckServices,
  asker: Asker,
  { id, again, readReport }: { id: string; again: boolean | undefined; readReport: () => Promise<string | null> },
  signal: AbortSignal,
): Promise<Step> {
  const { store } = services;
  const record = verifiable(ownTask(store, asker.caller, id), again);
  const runner = checkRunnerOf(services, record.workspace);
  const approval = approvalOfChecks(store, runner.settings, asker, plannedCommands(store, asker.caller, record));
  if (approval) return { approval };

  const author = getSession(store, asker.caller.sessionId ?? '');
  const work = stagedWork(store, record.workspace, author.layerId, await readReport());
  return concludeVerification(runner, record, work, { worktree: WORKSPACE_MOUNT, again, author }, signal);
}
