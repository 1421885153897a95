import { describeCheck, type Checks } from './checks.ts';
import { formatSpend, plural } from './format.ts';
import type { LeaderStatus } from './runs.ts';
import type { Spend } from './spend.ts';
import { table } from './table.ts';

/** What a judge or a person gives in place of an attempt's id. */
export const NO_ATTEMPT = 'none';

/** It follows the refusal of a pick that conflicts. The window shows a button in its place. */
export const OVERWRITE_REMEDY = 'To replace each such file whole';

export interface Attempt {
  /** Also the id of its leader, and of its set of changes. */
  id: string;
  title: string;
  model: string | null;
  status: LeaderStatus;
  /** Its leader's result, or why there is none. */
  report: string;
  files: { path: string; added: number; removed: number }[];
  /** Null until a check has run on it. */
  checks: Checks | null;
  usage: Spend;
  canBePicked: boolean;
}

/** A null `attemptId` is the choice of none. */
export interface Choice {
  attemptId: string | null;
  reason: string;
}

/** The attempts of one round. */
export interface Contest {
  /** That of its round in the rail. */
  position: number;
  round: string;
  attempts: Attempt[];
  /** The attempt that is in the run. */
  pickedId: string | null;
  pickedBy: 'judge' | 'person' | null;
  judged: Choice | null;
}

export function sizeOf({ files }: Pick<Attempt, 'files'>): string {
  const total = (side: 'added' | 'removed') => files.reduce((sum, file) => sum + file[side], 0);
  return files.length === 0 ? 'no changes' : `${plural(files.length, 'file')}, +${total('added')} -${total('removed')}`;
}

export function describeJudgement({ attempts, judged }: Contest): string | null {
  const title = attempts.find(({ id }) => id === judged?.attemptId)?.title;
  return judged && `The judge chose ${title ?? NO_ATTEMPT}: ${judged.reason}`;
}

/** A row for each attempt, with the commands that go on from there. */
export function describeContest(runId: string, contest: Contest, reader: 'person' | 'agent'): string {
  const { round, attempts, pickedId, pickedBy } = contest;
  const rows = attempts.map((attempt) => [
    `  ${attempt.id}`,
    attempt.title,
    attempt.model ?? '',
    attempt.id === pickedId ? `picked by the ${pickedBy}` : attempt.status,
    `checks ${attempt.checks?.outcome.replace('_', ' ') ?? 'not run'}`,
    sizeOf(attempt),
    formatSpend(attempt.usage),
  ]);
  const unmet = attempts.flatMap(({ title, checks }) =>
    (checks?.results ?? [])
      .filter(({ outcome }) => outcome !== 'passed')
      .map((check) => `${title}: "${check.command}" ${describeCheck(check)}`),
  );
  const other = attempts.find(({ id, canBePicked }) => canBePicked && id !== pickedId);
  return [
    `The attempts (round ${round})${pickedId ? '' : ', of which none is in the run'}:`,
    table(rows),
    ...unmet,
    describeJudgement(contest),
    other && `To read one: ${reader === 'person' ? 'quarterdeck ' : ''}changes diff ${other.id}`,
    other &&
      `${reader === 'person' ? 'To' : 'Only the person can'} pick it${pickedId ? ' instead' : ''}: quarterdeck workflow pick ${runId} ${other.id}`,
  ]
    .filter(Boolean)
    .join('\n');
}
