import { z } from 'zod';
import { Refusal } from '../../../shared/errors.ts';
import {
  isClean,
  taskCheckSchema,
  taskStatusSchema,
  type TaskCheck,
  type TaskStatus,
} from '../../../shared/task-checks.ts';
import { quoted } from '../../platform/config/fields.ts';
import { countRow, jsonColumn } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { ranCheckSchema } from '../../sessions/run-check.ts';
import { roleSchema } from './role.ts';
import { taskSchema } from './task.ts';
import { changedPaths, fingerprintOf, type Work } from './work.ts';

/** The checks hold while the files have one of the `fingerprints`. An outside agent's work may join another `workspace`. */
const ranSchema = z.object({
  fingerprints: z.array(z.string()),
  commands: z.array(ranCheckSchema),
  workspace: z.string().optional(),
});
export type Ran = z.infer<typeof ranSchema>;

/** Staged work that has passed, over all of a task's attempts. */
const passedSchema = z.object({
  rootId: z.string().nullable(),
  /** The layer in which it was written. Entries keep that as their author wherever they go. */
  authorId: z.number().nullable(),
  files: z.array(z.string()),
  /** These are stored because old applies are forgotten, and sessions are deleted. */
  applied: z.array(z.string()),
  /** Newest first. */
  verifications: z.array(z.object({ fingerprints: z.array(z.string()), checks: z.array(taskCheckSchema) })),
});
export type Passed = z.infer<typeof passedSchema>;

const recordRow = z.object({
  id: z.string(),
  workspace: z.string(),
  task: jsonColumn(taskSchema),
  role: jsonColumn(roleSchema),
  prompt: z.string(),
  dna: z.string(),
  specSha: z.string(),
  bodySha: z.string(),
  /** The folder with its prompt.md and task.toml. */
  bundle: z.string(),
  /** The workspace's commit at the spawn. */
  startCommit: z.string().nullable(),
  creatorId: z.string().nullable(),
  sessionId: z.string().nullable(),
  worktree: z.string().nullable(),
  status: taskStatusSchema,
  summary: z.string(),
  attempts: z.number(),
  checks: jsonColumn(z.array(taskCheckSchema)),
  ran: jsonColumn(ranSchema),
  passed: jsonColumn(passedSchema).nullable(),
  /** What the latest attempt changed. */
  files: jsonColumn(z.array(z.string())),
  report: z.string().nullable(),
  workSha: z.string().nullable(),
  startedAt: z.number(),
  finishedAt: z.number().nullable(),
});
export type TaskRecord = z.infer<typeof recordRow>;

type NewTask = Pick<
  TaskRecord,
  | 'id'
  | 'workspace'
  | 'task'
  | 'role'
  | 'prompt'
  | 'dna'
  | 'specSha'
  | 'bodySha'
  | 'bundle'
  | 'startCommit'
  | 'creatorId'
>;

const SELECT = `
  SELECT id, workspace, task, role, prompt, dna, spec_sha AS specSha, body_sha AS bodySha, bundle,
         start_commit AS startCommit, creator_id AS creatorId, session_id AS sessionId, worktree, status, summary,
         attempts, checks, ran, passed, files, report, work_sha AS workSha, started_at AS startedAt, finished_at AS finishedAt
  FROM tasks`;

export function insertTask(store: Store, { task, role, ...columns }: NewTask): TaskRecord {
  store.run(
    `INSERT INTO tasks (id, workspace, parent_id, task, role, prompt, dna, spec_sha, body_sha, bundle, start_commit,
                        creator_id, started_at)
     VALUES (:id, :workspace, :parentId, :task, :role, :prompt, :dna, :specSha, :bodySha, :bundle, :startCommit,
             :creatorId, :now)`,
    { ...columns, parentId: task.parentAgent, task: JSON.stringify(task), role: JSON.stringify(role), now: Date.now() },
  );
  return getTask(store, columns.id);
}

export function findTask(store: Store, id: string): TaskRecord | undefined {
  return store.get(recordRow, `${SELECT} WHERE id = ?`, id);
}

export function getTask(store: Store, id: string): TaskRecord {
  const record = findTask(store, id);
  if (!record)
    throw new Refusal(`There is no task ${quoted(id)}.`, {
      hint: '"task list-pending" shows the ones that are running.',
    });
  return record;
}

/** Other workspaces are out of reach. */
export function taskIn(store: Store, workspace: string, id: string): TaskRecord {
  const record = findTask(store, id);
  if (record?.workspace === workspace) return record;
  throw new Refusal(`There is no task ${quoted(id)} in this workspace. "list" shows them.`);
}

const placeRow = recordRow.pick({ worktree: true, ran: true });

/** Of the latest 200 tasks, newest first. Every verb asks, so it leaves their prompts and roles unread. */
export function placesOfCheckedTasks(store: Store, workspace: string): z.infer<typeof placeRow>[] {
  const latest =
    'SELECT worktree, ran, attempts FROM tasks WHERE workspace = ? ORDER BY started_at DESC, rowid DESC LIMIT 200';
  return store.all(placeRow, `SELECT worktree, ran FROM (${latest}) WHERE attempts > 0`, workspace);
}

/** Newest first. A null workspace stands for all. */
export function listTasks(
  store: Store,
  workspace: string | null,
  { status = null, limit = -1, offset = 0 }: { status?: TaskStatus | null; limit?: number; offset?: number } = {},
): TaskRecord[] {
  // With an OR, SQLite would sort all the records for each page.
  const inWorkspace = workspace === null ? ':workspace IS NULL' : 'workspace = :workspace';
  return store.all(
    recordRow,
    `${SELECT} WHERE ${inWorkspace} AND (:status IS NULL OR status = :status)
     ORDER BY started_at DESC, rowid DESC LIMIT :limit OFFSET :offset`,
    { workspace, status, limit, offset },
  );
}

export function countWithBody(store: Store, workspace: string, bodySha: string): number {
  const sql = 'SELECT count(*) AS count FROM tasks WHERE workspace = ? AND body_sha = ?';
  return store.one(countRow, sql, workspace, bodySha);
}

export function assignSession(store: Store, id: string, sessionId: string): void {
  store.run('UPDATE tasks SET session_id = ? WHERE id = ?', sessionId, id);
}

/** Counts an attempt and keeps what it found. The status does not change, since the agent may get another try. */
export function recordAttempt(
  store: Store,
  id: string,
  work: Work,
  { checks, ran }: { checks: TaskCheck[]; ran: Ran },
): void {
  store.run(
    `UPDATE tasks SET attempts = attempts + 1, checks = :checks, ran = :ran, files = :files, report = :report, work_sha = :workSha,
       worktree = :worktree WHERE id = :id`,
    {
      id,
      checks: JSON.stringify(checks),
      ran: JSON.stringify(ran),
      files: JSON.stringify(changedPaths(work)),
      report: work.report,
      workSha: fingerprintOf(work),
      worktree: work.outside ? work.folder : null,
    },
  );
}

export function setPassed(store: Store, id: string, passed: Passed | null): void {
  store.run('UPDATE tasks SET passed = ? WHERE id = ?', passed && JSON.stringify(passed), id);
}

/** The tasks whose passed work went to a session tree, oldest first. */
export function tasksPassedTo(store: Store, workspace: string, rootId: string): TaskRecord[] {
  return store.all(
    recordRow,
    `${SELECT} WHERE workspace = ? AND passed ->> 'rootId' = ? ORDER BY rowid`,
    workspace,
    rootId,
  );
}

export function closeTask(store: Store, id: string, status: 'done' | 'failed', summary: string): void {
  store.run('UPDATE tasks SET status = ?, summary = ?, finished_at = ? WHERE id = ?', status, summary, Date.now(), id);
}

export function closeByChecks(store: Store, id: string, checks: TaskCheck[]): void {
  closeTask(store, id, isClean(checks) ? 'done' : 'failed', summaryOfChecks(checks));
}

export function summaryOfChecks(checks: TaskCheck[]): string {
  const withStatus = (wanted: TaskCheck['status']) => checks.filter(({ status }) => status === wanted);
  const failures = withStatus('failed').map(({ capability, reason }) => `${capability}: ${reason}`);
  return isClean(checks) ? `verify passed (${withStatus('passed').length} capabilities)` : failures.join('; ');
}
