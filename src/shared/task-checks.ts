import { z } from 'zod';

/** How a task's latest go ended. What became of its work is its stage. */
export const taskStatusSchema = z.enum(['running', 'done', 'failed']);
export type TaskStatus = z.infer<typeof taskStatusSchema>;

export const taskCheckSchema = z.object({
  capability: z.string(),
  /** `skipped` had nothing to check, and `outdated` ran on other files than today's. Neither ever reads as passed. */
  status: z.enum(['passed', 'failed', 'skipped', 'outdated']),
  /** One line. */
  reason: z.string(),
  detail: z.string().nullable(),
});
export type TaskCheck = z.infer<typeof taskCheckSchema>;

export function isClean(checks: readonly TaskCheck[]): boolean {
  return checks.every(({ status }) => status !== 'failed');
}
