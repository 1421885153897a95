import type { Round } from '../format/workflow.ts';
import { resultsOf, Unplannable, type RoundRecord, type Unit } from './unit.ts';

/** Why a round that examines or picks attempts is passed over. It cannot be planned if every attempt failed. */
export function lackOfAttempts({ within, pick }: Round, history: readonly RoundRecord[]): string | undefined {
  const source = within ?? pick;
  if (source === undefined) return undefined;
  const latest = history.findLast(({ roundId }) => roundId === source);
  if (!latest || latest.skipped) return `No ${source} round ran.`;
  if (resultsOf([latest]).length > 0) return undefined;
  throw new Unplannable(`No attempt (round ${source}) succeeded. Retry one, or stop the run.`);
}

/** A round `within` attempts does all of its units once for each attempt that completed. */
export function withinAttempts(units: Unit[], { within }: Round, history: readonly RoundRecord[]): Unit[] {
  if (within === undefined) return units;
  const made = history.findLast(({ roundId }) => roundId === within)?.units ?? [];
  const items = Math.max(...units.map(({ itemIndex }) => itemIndex)) + 1;
  return made.flatMap(({ unit: attempt, result }, index) =>
    (result === undefined ? [] : units).map((unit) => ({
      ...unit,
      key: `${unit.key}@${attempt.key}`,
      needs: unit.needs.map((key) => `${key}@${attempt.key}`),
      title: `${unit.title} · ${attempt.title}`,
      itemIndex: index * items + unit.itemIndex,
      attempt: attempt.key,
    })),
  );
}
