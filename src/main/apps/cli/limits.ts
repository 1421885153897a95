import { LimitsTooLow } from '../../../shared/errors.ts';
import { formatNumber, formatRates } from '../../../shared/format.ts';
import { describeLimits } from '../../../shared/run-text.ts';
import { remainderOf, type Review, type RunView } from '../../../shared/runs.ts';
import { MAX_TOTAL_LEADERS, type Budget, type Limits } from '../../../shared/spend.ts';
import type { Invocation } from './invocation.ts';
import { ask, printProgress } from './terminal.ts';

// The questions that raise a limit.

/** Undefined unless one of the two is raised. */
export async function askAmounts<Given extends Budget>(budget: Given, signal: AbortSignal): Promise<Given | undefined> {
  const raise = async (name: string, limit: number | null) => {
    if (limit === null) return null;
    const typed = await askNumber(`New ${name} (above ${formatNumber(limit)}; Enter keeps it): `, signal);
    if (typed !== undefined && typed < limit)
      printProgress(`That is lower, so the ${name} stays at ${formatNumber(limit)}.`);
    return Math.max(limit, typed ?? 0);
  };
  const tokens = await raise('token limit', budget.budgetTokens);
  const raised = {
    budgetTokens: tokens && Math.floor(tokens),
    budgetUsd: await raise('cost limit in dollars', budget.budgetUsd),
  };
  const isSame = raised.budgetTokens === budget.budgetTokens && raised.budgetUsd === budget.budgetUsd;
  return isSame || signal.aborted ? undefined : { ...budget, ...raised };
}

/** The limits of a review, with the chance to raise what the run may not fit. */
export async function offerRoom({ allowance, usualLeaders, estimate }: Review, signal: AbortSignal): Promise<Limits> {
  const usual = allowance.used.leaders + usualLeaders;
  const { limits } = allowance;
  const capped =
    (usual > limits.maxTotalLeaders && (await askCap(limits, usual, signal, ' (Enter keeps it)'))) || limits;
  const { tokens, usd } = remainderOf(allowance);
  const short = {
    budgetTokens: estimate.tokens[0] > (tokens ?? Infinity) ? limits.budgetTokens : null,
    budgetUsd: (estimate.usd?.[0] ?? 0) > (usd ?? Infinity) ? limits.budgetUsd : null,
  };
  const raised = await askAmounts(short, signal);
  return {
    ...capped,
    budgetTokens: raised?.budgetTokens ?? limits.budgetTokens,
    budgetUsd: raised?.budgetUsd ?? limits.budgetUsd,
  };
}

/** A run that is short of leaders may soon be short of money too, and the person is here now. */
export async function offerBudget(
  { enough, allowance }: RunView,
  limits: Limits,
  signal: AbortSignal,
): Promise<Limits> {
  if (!enough || (enough.budgetUsd === limits.budgetUsd && enough.budgetTokens === limits.budgetTokens)) return limits;
  printProgress(`To finish, it should need no more than: ${describeLimits(enough, allowance.priced)}`);
  return (await askAmounts(limits, signal)) ?? limits;
}

export async function askCap(
  limits: Limits,
  needed: number,
  signal: AbortSignal,
  hint = '',
): Promise<Limits | undefined> {
  if (needed > MAX_TOTAL_LEADERS) return undefined;
  const question = `To raise the leader cap of ${limits.maxTotalLeaders}, type a number from ${needed} to ${MAX_TOTAL_LEADERS}${hint}: `;
  const cap = await askNumber(question, signal);
  const fits = cap !== undefined && Number.isInteger(cap) && cap >= needed && cap <= MAX_TOTAL_LEADERS;
  if (cap !== undefined && !fits)
    printProgress(`That is out of range, so the leader cap stays at ${limits.maxTotalLeaders}.`);
  return fits ? { ...limits, maxTotalLeaders: cap } : undefined;
}

/** A limit is raised only by a typed number. Anything else, a yes included, is no answer. */
async function askNumber(question: string, signal: AbortSignal): Promise<number | undefined> {
  const answer = (await ask(question, signal)) ?? '';
  if (/^\$?(\d+|\d{1,3}(,\d{3})+)(\.\d+)?$/.test(answer)) return Number(answer.replaceAll(/[$,]/g, ''));
  if (answer !== '') printProgress('That is not a number, so it changes nothing.');
  return undefined;
}

/** A run that is short of money may soon be short of leaders too. */
export async function offerCap({ enough }: RunView, limits: Limits, signal: AbortSignal): Promise<Limits> {
  const isShort = enough !== null && enough.maxTotalLeaders > limits.maxTotalLeaders;
  return (isShort && (await askCap(limits, limits.maxTotalLeaders + 1, signal, ' (Enter keeps it)'))) || limits;
}

/** False, once the person has been told why, if the command needs higher limits. */
export async function isPaidFor(command: Promise<unknown>): Promise<boolean> {
  try {
    await command;
    return true;
  } catch (error) {
    if (!(error instanceof LimitsTooLow)) throw error;
    printProgress(error.message);
    return false;
  }
}

/** Real prices in place of assumed ones make room as higher limits do, so they are asked for first. */
export async function askForRoom({ engine }: Invocation, run: RunView, limits: Limits, signal: AbortSignal) {
  const { models } = await engine.invoke('workspaces.view', { workspace: run.workspace });
  let isRepriced = false;
  for (const { id, assumedRates, source } of models) {
    if (!assumedRates || source !== 'global' || !run.allowance.assumed.includes(id)) continue;
    printProgress(`The price of ${id} is assumed to be ${formatRates(assumedRates)}.`);
    const input = await askNumber('Its real input price, in dollars a million tokens (Enter skips): ', signal);
    const output = input === undefined ? undefined : await askNumber('Its real output price: ', signal);
    if (input === undefined || output === undefined) continue;
    await engine.invoke('models.setPrices', { id, prices: { input, output } });
    isRepriced = true;
  }
  return isRepriced ? limits : askAmounts(limits, signal);
}
