import { z } from 'zod';
import { formatCost, formatDuration, plural } from './format.ts';
import { labelOf } from './run-text.ts';
import { formatRunSpend, type RailEntry, type RunSummary } from './runs.ts';
import type { Spend } from './spend.ts';
import { table } from './table.ts';
import { spellOut } from './unseen.ts';

/** Where a fork came from. */
export const forkSchema = z.object({
  originId: z.string(),
  /** The first round that it runs itself, and how many rounds of the rail come before that. */
  from: z.string(),
  position: z.number(),
  /** The inherited rounds that it will never run. */
  inherited: z.array(z.string()),
  /** By round, the briefs that were given for it or for a fork that it came from. */
  briefs: z.record(z.string(), z.string()),
  /** Sentences on how it differed from the original when it was asked for. */
  notes: z.array(z.string()),
});
export type Fork = z.infer<typeof forkSchema>;

/** How `--from` and `--round` name a round: "review", or "review:2" for its second repeat. */
export function roundName({ roundId, pass }: { roundId: string; pass: number }): string {
  return pass === 0 ? roundId : `${roundId}:${pass}`;
}

export interface ForkChoices {
  /** Each round that a fork can start at, with the briefs that it would then use, placeholders and all. */
  points: { from: string; inherits: string[]; briefs: { round: string; text: string }[] }[];
}

export interface ComparedRound extends Pick<RailEntry, 'status' | 'note' | 'inherited'> {
  models: string[];
  spend: Spend;
  workedMs: number;
  /** The lines of its results that the other run's round lacks. */
  only: string[];
}

export interface ComparedRun extends RunSummary {
  checks: string | null;
  /** The time during which its own rounds were at work. */
  workedMs: number;
}

export interface Comparison {
  runs: [ComparedRun, ComparedRun];
  rounds: { name: string; hasSameResults: boolean; sides: [ComparedRound | null, ComparedRound | null] }[];
}

export const SIDE_NAMES = ['A', 'B'] as const;

/** Such as "$0.04 · 12s · model". */
export function describeEffort({ inherited, spend, workedMs, models, status }: ComparedRound): string {
  if (['skipped', 'proposed', 'upcoming'].includes(status)) return '';
  const own = inherited ? ['inherited'] : [spend.tokens > 0 && formatCost(spend), formatDuration(workedMs)];
  return [...own, ...models].filter(Boolean).join(' · ');
}

export function describeComparison({ runs, rounds }: Comparison): string {
  const heads = runs.flatMap((run, side) => [
    `${SIDE_NAMES[side]}  ${run.id}  ${labelOf(run)}  ${run.status}${run.forkOf ? `  fork of ${run.forkOf}` : ''}`,
    `   ${plural(run.leaderCount, 'leader')} · ${formatRunSpend(run)} · ${formatDuration(run.workedMs)} at work`,
    ...(run.checks ? [`   ${run.checks}`] : []),
  ]);
  const sections = rounds.map(({ name, hasSameResults, sides }) => {
    const rows = sides.map((side, index) => [
      `  ${SIDE_NAMES[index]}`,
      ...(side ? [side.status, spellOut(side.note), describeEffort(side)] : ['no such round', '', '']),
    ]);
    const only = sides.flatMap(
      (side, index) => side?.only.map((line) => `  only in ${SIDE_NAMES[index]}: ${spellOut(line)}`) ?? [],
    );
    return [`${name}${hasSameResults ? ': same report' : ''}`, table(rows), ...only].join('\n');
  });
  return [heads.join('\n'), ...sections].join('\n\n');
}
