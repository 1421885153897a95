import { z } from 'zod';
import { Refusal } from '../../shared/errors.ts';
import { formatNumber } from '../../shared/format.ts';
import { MAX_CONCURRENCY, MAX_TOTAL_LEADERS, type Budget, type Limits } from '../../shared/spend.ts';

/** Limits as they stand in a form. A blank budget is no ceiling. */
export type BudgetText = Record<keyof Budget, string>;
export type LimitsText = Record<keyof Limits, string>;
export const limitsTextSchema = z.record(
  z.enum(['maxConcurrency', 'maxTotalLeaders', 'budgetTokens', 'budgetUsd']),
  z.string(),
);

export const LIMIT_LABELS: LimitsText = {
  maxConcurrency: 'At once',
  maxTotalLeaders: 'Leader cap',
  budgetTokens: 'Token limit',
  budgetUsd: 'Cost limit',
};

// Commas only between whole groups of three: "10,50" may mean 10.50, and must never be read as 1050.
const COUNT = /^(?:\d+|[1-9]\d{0,2}(?:,\d{3})+)$/;
export const DOLLARS = /^\$?\s*((?:\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d+)?)$/;

const dollars = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD', maximumFractionDigits: 20 });

export function budgetText({ budgetTokens, budgetUsd }: Budget): BudgetText {
  return {
    budgetTokens: budgetTokens === null ? '' : formatNumber(budgetTokens),
    budgetUsd: budgetUsd === null ? '' : dollars.format(budgetUsd),
  };
}

export function limitsText(limits: Limits): LimitsText {
  return {
    maxConcurrency: String(limits.maxConcurrency),
    maxTotalLeaders: String(limits.maxTotalLeaders),
    ...budgetText(limits),
  };
}

/** What a limit leaves, for the hint under its field. */
export function describeRoom(limit: number | null, used: number, format: (value: number) => string): string {
  if (limit === null) return 'no ceiling';
  return limit < used ? `${format(used)} already used` : `${format(limit - used)} left`;
}

export function readBudget({ budgetTokens, budgetUsd }: BudgetText): Budget {
  return {
    budgetTokens: budgetTokens.trim() ? readCount(budgetTokens, LIMIT_LABELS.budgetTokens) : null,
    budgetUsd: budgetUsd.trim() ? readDollars(budgetUsd) : null,
  };
}

export function readLimits(text: LimitsText): Limits {
  return {
    maxConcurrency: readCount(text.maxConcurrency, LIMIT_LABELS.maxConcurrency, MAX_CONCURRENCY),
    maxTotalLeaders: readCount(text.maxTotalLeaders, LIMIT_LABELS.maxTotalLeaders, MAX_TOTAL_LEADERS),
    ...readBudget(text),
  };
}

function readCount(text: string, label: string, most?: number): number {
  const count = COUNT.test(text.trim()) ? Number(text.replaceAll(',', '')) : NaN;
  if (Number.isSafeInteger(count) && count >= 1 && count <= (most ?? Infinity)) return count;
  const range = most ? `from 1 to ${most}` : 'such as 5,000,000, or nothing for no limit';
  throw new Refusal(`${label} cannot be "${text}". Enter a whole number ${range}.`);
}

export function dollarsIn(text: string): number | undefined {
  const digits = DOLLARS.exec(text.trim())?.[1]?.replaceAll(',', '');
  return digits && Number.isFinite(Number(digits)) ? Number(digits) : undefined;
}

function readDollars(text: string): number {
  const amount = dollarsIn(text);
  if (amount) return amount;
  throw new Refusal(
    `${LIMIT_LABELS.budgetUsd} cannot be "${text}". Enter dollars such as 10.50, or nothing for no limit.`,
  );
}
