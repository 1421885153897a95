import { z } from 'zod';
import { listFiles } from './format.ts';

const MAX_NAMED_FILES = 10;

export const checkOutcomeSchema = z.enum(['passed', 'failed', 'not_run']);
export type CheckOutcome = z.infer<typeof checkOutcomeSchema>;

/** One command of a workflow's checks round or of a task, as the sandbox reported it. */
export const checkSchema = z.object({
  command: z.string(),
  outcome: checkOutcomeSchema,
  /** Null if it did not run. */
  exit_code: z.number().nullable(),
  /** The end of what it printed, or why it did not run. */
  output: z.string(),
  timed_out: z.literal(true).optional(),
  /** The tracked files that it could not see. With any, an exit code of 0 is `not_run`. */
  withheld: z.array(z.string()).optional(),
});
export type Check = z.infer<typeof checkSchema>;

/** A check as it stands. A `stale` one ran on other files than today's. `before` is its outcome before a run's change. */
export type StandingCheck = Check & { stale: boolean; before: CheckOutcome | null };

/** What is known of some work from real exit codes. */
export interface Checks<Result extends StandingCheck = StandingCheck> {
  /** `none` when there was no command to run. */
  outcome: CheckOutcome | 'outdated' | 'none';
  summary: string;
  results: Result[];
}

export type RunChecks = Checks<StandingCheck & { leaderId: string }>;

/** Why work that has ended must not look green. */
export type Lapse = 'checks_outdated' | 'checks_failed';

export function lapseOf(checks: Checks | null): Lapse | undefined {
  return checks?.outcome === 'outdated' || checks?.outcome === 'failed' ? `checks_${checks.outcome}` : undefined;
}

export const UNTESTED = { outcome: 'none', summary: 'No check was run: the changes are untested.' } as const;

const HEADINGS = {
  passed: 'The checks passed',
  failed: 'The checks failed',
  not_run: 'The work is not fully checked',
  outdated: 'The checks are outdated',
};

/** It ran, but not on the files as they are. */
export function isOutdated({ stale, outcome }: Check & { stale?: boolean }): boolean {
  return stale === true && outcome !== 'not_run';
}

/** `conflicts` are the files in which the work conflicts with the person's folder. */
export function summarize<Result extends StandingCheck>(results: Result[], conflicts: string[] = []): Checks<Result> {
  const worst = worstOf(results.flatMap((check) => (isOutdated(check) ? [] : check.outcome)));
  const outcome = worst !== 'failed' && results.some(isOutdated) ? 'outdated' : worst;
  const isPlain = results.every((check) => describeCheck(check) === 'passed');
  const details = results.map((check) => `"${check.command}"${isPlain ? '' : ` ${describeCheck(check)}`}`);
  const withheld = withheldFrom(results);
  const sentences = [
    `${HEADINGS[outcome]}: ${details.join(isPlain ? ', ' : '; ')}.`,
    conflicts.length > 0 && `The work conflicts with your folder in ${listFiles(conflicts)}.`,
    withheld.length > 0 && explainWithheld(withheld),
  ];
  return { outcome, summary: sentences.filter(Boolean).join(' '), results };
}

export function worstOf(outcomes: CheckOutcome[]): CheckOutcome {
  return (['failed', 'not_run'] as const).find((outcome) => outcomes.includes(outcome)) ?? 'passed';
}

/** Names the files that checks ran without, and says what to do. */
export function explainWithheld(files: string[]): string {
  return (
    `Checks cannot pass without every file that git tracks, and these were hidden because they look like secrets: ` +
    `${listFiles(files, MAX_NAMED_FILES)}. A person can allow the real shell in this workspace ` +
    '("quarterdeck allowed --real-shell"), or list the files under allow_secrets in settings.json, and then check again.'
  );
}

export function withheldFrom(checks: Check[]): string[] {
  return [...new Set(checks.flatMap(({ withheld = [] }) => withheld))];
}

/** It exited 0, but without some tracked file. */
export function isIncomplete({ outcome, exit_code }: Check): boolean {
  return outcome === 'not_run' && exit_code === 0;
}

/** Such as "passed" or "failed with exit 1". */
export function describeOutcome(check: Check): string {
  const { outcome, exit_code, timed_out } = check;
  if (outcome === 'failed') return timed_out ? 'ran out of time' : `failed with exit ${exit_code}`;
  if (outcome === 'passed') return 'passed';
  return isIncomplete(check) ? 'ran without some tracked files' : 'could not be run';
}

/** Such as "passed (failed before the change)". */
export function describeCheck(check: StandingCheck): string {
  const { outcome, stale, before } = check;
  const words = describeOutcome(check);
  if (stale && outcome === 'not_run') return words;
  // An outcome that is the baseline's too may be the baseline itself, which says nothing of the work.
  if (stale)
    return `was not run on the latest changes (${before === outcome ? `it ${words} before them` : `earlier it ${words}`})`;
  if (before === null || before === 'not_run' || (before === 'passed' && outcome === 'passed')) return words;
  return `${words} (${before} before the change${before === outcome ? ' too' : ''})`;
}

const resultSchema = z.object({ results: z.array(checkSchema) });

export function checksIn(result: unknown): Check[] {
  return resultSchema.safeParse(result).data?.results ?? [];
}
