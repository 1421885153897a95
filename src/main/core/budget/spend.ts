import { z } from 'zod';
import { sumOfSpends, type RunCost, type Spend } from '../../../shared/spend.ts';
import type { DayTally, ModelTally, SpendReport, Tally } from '../../../shared/spend-report.ts';
import { SESSIONS } from '../../sessions/published.ts';
import { flagColumn } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';

export const NO_SPEND: Spend = { tokens: 0, usd: 0, estimated: false };

const spendColumns = z.object({
  tokens: z.number(),
  usd: z.number().nullable(),
  knownUsd: z.number(),
  estimated: flagColumn,
  assumed: flagColumn,
});

// A call that took no tokens cost nothing, whatever its price.
const TOTALS = `total(tokens) AS tokens, iif(total(usd IS NULL AND tokens > 0), NULL, total(usd)) AS usd,
  total(usd) AS knownUsd, total(estimated) AS estimated, total(assumed AND tokens > 0) AS assumed`;

/** A spend has its optional keys only where they say something. */
function asSpend<Row extends z.infer<typeof spendColumns>>({ assumed, knownUsd, ...rest }: Row) {
  const isPartlyKnown = rest.usd === null && knownUsd > 0;
  return { ...rest, ...(isPartlyKnown && { knownUsd }), ...(assumed && { assumed: true as const }) };
}

function spendWhere(store: Store, condition: string, value: string | number): Spend {
  return asSpend(store.one(spendColumns, `SELECT ${TOTALS} FROM calls WHERE in_flight = 0 AND ${condition}`, value));
}

export const ledgerSpend = (store: Store, ledgerId: number) => spendWhere(store, 'ledger_id = ?', ledgerId);
export const sessionSpend = (store: Store, sessionId: string) => spendWhere(store, 'session_id = ?', sessionId);

/** Without rehearsals. `time` starts a quarter of an hour, as every midnight does. */
export function spendSince(store: Store, time: number): Spend {
  return asSpend(store.one(spendColumns, `SELECT ${TOTALS} FROM spending WHERE at >= ?`, time));
}

export function runCost(store: Store, runId: string): RunCost {
  const usage = spendWhere(store, 'run_id = ?', runId);
  const admiral = spendWhere(store, 'managed_run_id = ?', runId);
  const { tokens, usd } = sumOfSpends([usage, admiral]);
  return { usage, admiral, total: { tokens, usd } };
}

/** Gives each leader's spend, which includes what its sub-agents spent. */
export function runSpendBySession(store: Store, runId: string): Map<string, Spend> {
  const rows = store.all(
    spendColumns.extend({ id: z.string() }),
    `SELECT leader_id AS id, ${TOTALS} FROM calls JOIN ${SESSIONS} AS sessions ON sessions.id = session_id
     WHERE in_flight = 0 AND calls.run_id = ? AND leader_id IS NOT NULL GROUP BY leader_id`,
    runId,
  );
  return new Map(rows.map(({ id, ...spend }) => [id, asSpend(spend)]));
}

const modelRow = spendColumns
  .extend({
    model: z.string(),
    calls: z.number(),
    input: z.number(),
    output: z.number(),
    cacheRead: z.number(),
    cacheWrite: z.number(),
    unpricedTokens: z.number(),
  })
  .transform((row) => ({ ...asSpend(row), knownUsd: row.knownUsd }));

export function spendReport(store: Store, dayCount: number, now = new Date()): SpendReport {
  // By the calendar, since a day has 23 or 25 hours when the clocks change.
  const midnight = (daysAgo: number) => new Date(now.getFullYear(), now.getMonth(), now.getDate() - daysAgo);
  const days = Array.from({ length: dayCount }, (_, ago) => dayTally(store, midnight(ago), midnight(ago - 1)));
  const byModel = Map.groupBy(
    days.flatMap(({ models }) => models),
    ({ model }) => model,
  );
  const models = [...byModel].map(([model, tallies]) => ({ model, ...sumOf(tallies) })).toSorted(dearestFirst);
  return { total: sumOf(days), models, days };
}

/** A call that the provider turned away took no tokens, and is left out. */
function dayTally(store: Store, start: Date, end: Date): DayTally {
  const models = store.all(
    modelRow,
    `SELECT model, total(calls) AS calls, ${TOTALS}, total(input) AS input, total(output) AS output,
       total(cache_read) AS cacheRead, total(cache_write) AS cacheWrite,
       total(tokens) FILTER (WHERE usd IS NULL) AS unpricedTokens
     FROM spending WHERE at >= ? AND at < ? AND has_tokens GROUP BY model`,
    start.getTime(),
    end.getTime(),
  );
  const parts = [start.getFullYear(), start.getMonth() + 1, start.getDate()];
  const day = parts.map((part) => String(part).padStart(2, '0')).join('-');
  return { day, ...sumOf(models), models: models.toSorted(dearestFirst) };
}

function sumOf(tallies: Tally[]): Tally {
  const sum = (field: Exclude<keyof Tally, 'usd' | 'estimated' | 'assumed'>) =>
    tallies.reduce((total, tally) => total + tally[field], 0);
  return {
    calls: sum('calls'),
    ...sumOfSpends(tallies),
    input: sum('input'),
    output: sum('output'),
    cacheRead: sum('cacheRead'),
    cacheWrite: sum('cacheWrite'),
    knownUsd: sum('knownUsd'),
    unpricedTokens: sum('unpricedTokens'),
  };
}

function dearestFirst(one: ModelTally, other: ModelTally): number {
  return other.knownUsd - one.knownUsd || other.tokens - one.tokens;
}
