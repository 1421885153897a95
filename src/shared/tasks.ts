import { z } from 'zod';
import type { Spend } from './spend.ts';
import type { TaskCheck } from './task-checks.ts';

export const MAX_TASK_CHARACTERS = 1_000_000;

/** `session` runs the agent here, and `manual` leaves the prompt to an agent elsewhere. */
export const taskDriverSchema = z.enum(['session', 'manual']);
export type TaskDriver = z.infer<typeof taskDriverSchema>;

/** A `waiting` task is with an outside agent, until someone verifies it. An `outdated` one passed on other files than today's. */
export type TaskStage =
  | 'waiting'
  | 'working'
  | 'checking'
  | 'auditing'
  | 'needs_you'
  | 'paused'
  | 'passed'
  | 'outdated'
  | 'applied'
  | 'discarded'
  | 'failed'
  | 'cancelled';

export function isOpenTask(stage: TaskStage): boolean {
  return !['passed', 'outdated', 'applied', 'discarded', 'failed', 'cancelled'].includes(stage);
}

export interface TaskSummary {
  id: string;
  role: string;
  /** The first line of its body. */
  title: string;
  stage: TaskStage;
  /** Its `parent-agent`, or the writer that it audits. */
  parent: string | null;
  /** How it ended, and what has become of its work. */
  summary: string | null;
  /** An auditor's. Its own task passes with any that is well formed. */
  verdict: string | null;
  /** Null unless Quarterdeck runs its agent. `attempts` counts the times that its work was checked. */
  agent: { sessionId: string; attempts: number; maxAttempts: number; spend: Spend } | null;
  startedAt: number;
  endedAt: number | null;
}

export interface TaskView extends TaskSummary {
  prompt: string;
  /** Quarterdeck runs its agent, or did until that session was deleted. */
  isDriven: boolean;
  /** Of the work that has passed, or else of the latest attempt. */
  checks: TaskCheck[];
  /** Its checks that failed, and the set with its edits, if a revision of passed work failed or was cancelled. */
  revision: { failures: TaskCheck[]; changesId: string | null } | null;
  /** How to check it again, if its checks are outdated or have failed since: on a set of changes, on a worktree, or by resuming its agent. */
  again: { changesId: string } | { worktree: string } | { sessionId: string } | null;
  /** What its agent tried and its gates stopped. */
  refusals: string[];
  report: string | null;
  /** The outside agent's folder that was verified. */
  worktree: string | null;
  /** The tasks that name it as their parent. */
  children: TaskSummary[];
  /** Where its edits are. Only verified ones can be applied. */
  changes: { id: string; verified: boolean } | null;
}

/** What starting a task would allow and run. */
export interface TaskPreview {
  writes: boolean;
  whitelist: string[];
  denylist: string[];
  /** The real programs that verification runs. */
  commands: string[];
  /** The role that `pipeline` hands the work to. */
  handoff: string | null;
  warnings: string[];
}
