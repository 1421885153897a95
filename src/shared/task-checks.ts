import { z } from 'zod';

/** Work that is `done` becomes `merged` or `rejected` when the person applies or discards it. */
export const taskStatusSchema = z.enum(['running', 'done', 'failed', 'merged', 'rejected']);
export type TaskStatus = z.infer<typeof taskStatusSchema>;

export const taskCheckSchema = z.object({
  capability: z.string(),
  /** `skipped` had nothing to check. It never reads as passed. */
  status: z.enum(['passed', 'failed', 'skipped']),
  /** One line. */
  reason: z.string(),
  detail: z.string().nullable(),
});
export type TaskCheck = z.infer<typeof taskCheckSchema>;

export function isClean(checks: readonly TaskCheck[]): boolean {
  return checks.every(({ status }) => status !== 'failed');
}
