import { z } from 'zod';
import { taskStatusSchema, type TaskCheck } from '../../../../shared/task-checks.ts';
import { SESSIONS, WORKING_SESSIONS } from '../../../sessions/published.ts';
import { idRow, jsonColumn } from '../../../platform/database/columns.ts';
import type { Store } from '../../../platform/database/store.ts';

/** `checks`: its work was judged and fell short. `error`: it never came to a judgement. */
const endingSchema = z.enum(['checks', 'error', 'cancelled']);
export type Ending = z.infer<typeof endingSchema>;

const driveRow = z.object({
  taskId: z.string(),
  allowance: z.number(),
  maxAttempts: z.number(),
  steps: jsonColumn(z.array(z.object({ role: z.string(), agent_id: z.string() }))),
  reviews: z.string().nullable(),
  kitRoot: z.string().nullable(),
  approved: jsonColumn(z.array(z.array(z.string()))).nullable(),
  ending: endingSchema.nullable(),
});
export type Drive = z.infer<typeof driveRow>;
export type NewDrive = Omit<Drive, 'maxAttempts' | 'ending'>;

const SELECT = `
  SELECT task_id AS taskId, allowance, max_attempts AS maxAttempts, steps, reviews, kit_root AS kitRoot, approved, ending
  FROM task_drives WHERE task_id = ?`;

export function insertDrive(store: Store, { steps, approved, ...drive }: NewDrive): void {
  store.run(
    `INSERT INTO task_drives (task_id, allowance, max_attempts, steps, reviews, kit_root, approved)
     VALUES (:taskId, :allowance, :allowance, :steps, :reviews, :kitRoot, :approved)`,
    { ...drive, steps: JSON.stringify(steps), approved: approved && JSON.stringify(approved) },
  );
}

/** Undefined for a task that is left to an outside agent. */
export function findDrive(store: Store, taskId: string): Drive | undefined {
  return store.get(driveRow, SELECT, taskId);
}

export function getDrive(store: Store, taskId: string): Drive {
  return store.one(driveRow, SELECT, taskId);
}

export function setEnding(store: Store, taskId: string, ending: Ending): void {
  store.run('UPDATE task_drives SET ending = ? WHERE task_id = ?', ending, taskId);
}

export function setChecks(store: Store, taskId: string, checks: TaskCheck[]): void {
  store.run('UPDATE tasks SET checks = ? WHERE id = ?', JSON.stringify(checks), taskId);
}

export function reopenTask(store: Store, taskId: string): void {
  const sql =
    "UPDATE tasks SET status = 'running', summary = '', finished_at = NULL WHERE id = ? AND status != 'running'";
  if (store.run(sql, taskId).changes === 0) return;
  store.run(
    `UPDATE task_drives SET ending = NULL, max_attempts = allowance + (SELECT attempts FROM tasks WHERE id = task_id)
     WHERE task_id = ?`,
    taskId,
  );
}

const agentRow = z.object({ id: z.string(), sessionId: z.string().nullable() });
const workingRow = agentRow.extend({ status: taskStatusSchema, parentId: z.string().nullable() });

export function tasksOfWorkingAgents(store: Store): z.infer<typeof workingRow>[] {
  return store.all(
    workingRow,
    `SELECT tasks.id, status, session_id AS sessionId, agent.parent_id AS parentId
     FROM ${WORKING_SESSIONS} AS working CROSS JOIN tasks ON session_id = working.id JOIN ${SESSIONS} AS agent ON agent.id = working.id`,
  );
}

/** The driven tasks that are running, newest first. */
export function runningAgents(store: Store): z.infer<typeof agentRow>[] {
  return store.all(
    agentRow,
    `SELECT tasks.id, session_id AS sessionId FROM tasks INDEXED BY tasks_running JOIN task_drives ON task_id = tasks.id
     WHERE status = 'running' ORDER BY tasks.rowid DESC`,
  );
}

export function childTaskIds(store: Store, { id, workspace }: { id: string; workspace: string }): string[] {
  return store.all(idRow, 'SELECT id FROM tasks WHERE parent_id = ? AND +workspace = ? ORDER BY rowid', id, workspace);
}

/** The running tasks that the person started, without their reviewers. */
export function runningDrives(store: Store, workspace: string): string[] {
  return store.all(
    idRow,
    `SELECT id FROM tasks JOIN task_drives ON task_id = id
     WHERE status = 'running' AND workspace = ? AND creator_id IS NULL AND reviews IS NULL`,
    workspace,
  );
}
