import { z } from 'zod';
import { LimitsTooLow, Refusal } from '../../../../shared/errors.ts';
import { formatNumber, formatUsd, plural } from '../../../../shared/format.ts';
import type { Allowance } from '../../../../shared/runs.ts';
import { MAX_TOTAL_LEADERS, type Limits } from '../../../../shared/spend.ts';
import { callsModel } from '../../../../shared/workflows.ts';
import { balanceOf, budgetOf, createLedger, setBudget, spentOf } from '../../../core/budget/ledger.ts';
import { ledgerSpend, NO_SPEND } from '../../../core/budget/spend.ts';
import { getSession } from '../../../sessions/session.ts';
import type { Store } from '../../../platform/database/store.ts';
import { synthesisOf } from '../format/outline.ts';
import { roundOf, type Workflow } from '../format/workflow.ts';
import { resultContract } from '../planning/results.ts';
import { currentStandings, leadersWithStatus, unitOf } from './leaders.ts';
import { HOW_TO_SYNTHESIZE, RESULTS_CHARACTERS, type Notice } from './notices.ts';
import { setSynthesisUsd, snapshotOf, type Run, type RunServices, type Snapshot } from './run.ts';

const grantedRow = z.object({ ledgerId: z.number(), maxConcurrency: z.number(), maxTotalLeaders: z.number() });

const SELECT = `
  SELECT ledger_id AS ledgerId, max_concurrency AS maxConcurrency, max_total_leaders AS maxTotalLeaders
  FROM allowances WHERE manager_id = ?`;

/** Throws unless the manager has had a run approved. */
export function grantedTo(store: Store, managerId: string): z.infer<typeof grantedRow> {
  return store.one(grantedRow, SELECT, managerId);
}

export function workflowLedgerOf(store: Store, managerId: string): number | undefined {
  return store.get(grantedRow, SELECT, managerId)?.ledgerId;
}

/** The manager's limits and what it has used of them, or what the settings offer one that has none yet. */
export function allowanceOf(store: Store, managerId: string | null, snapshot: Snapshot): Allowance {
  const { priced, unpriced, assumed, limits } = snapshot;
  const prices = { priced, unpriced, assumed };
  const granted = managerId === null ? undefined : store.get(grantedRow, SELECT, managerId);
  if (managerId === null || !granted) return { ...prices, limits, used: { leaders: 0, spend: NO_SPEND, usd: 0 } };
  const { ledgerId, ...counts } = granted;
  const { budgetTokens, budgetUsd } = budgetOf(store, ledgerId);
  return {
    ...prices,
    limits: { ...counts, budgetTokens, budgetUsd: priced ? budgetUsd : null },
    used: {
      leaders: slotsUsed(store, managerId),
      spend: ledgerSpend(store, ledgerId),
      usd: spentOf(store, ledgerId).usd,
    },
  };
}

/** Only a person's command reaches this. */
export function grantLimits(store: Store, managerId: string, { priced }: Snapshot, limits: Limits): void {
  if (!priced && limits.budgetUsd !== null) {
    throw new Refusal(
      'A cost limit cannot be kept, because the price of each of the run\'s models is unknown. Use the token limit, or give the model "prices" in its catalog entry.',
    );
  }
  const used = slotsUsed(store, managerId);
  if (limits.maxTotalLeaders < used)
    throw new LimitsTooLow(
      `The leader cap cannot be ${limits.maxTotalLeaders}, which is below the ${used} already used.`,
    );
  const ledgerId = workflowLedgerOf(store, managerId) ?? createLedger(store, limits);
  setBudget(store, ledgerId, limits);
  store.run(
    'INSERT OR REPLACE INTO allowances (manager_id, ledger_id, max_concurrency, max_total_leaders) VALUES (?, ?, ?, ?)',
    managerId,
    ledgerId,
    limits.maxConcurrency,
    limits.maxTotalLeaders,
  );
}

/** Why `wanted` more leaders do not fit the cap, if they do not. `toFinish` counts them with those of later rounds. */
export function capObstacle(store: Store, managerId: string, wanted: number, toFinish = () => wanted) {
  const cap = grantedTo(store, managerId).maxTotalLeaders;
  const used = slotsUsed(store, managerId);
  const needed = used + wanted;
  if (wanted === 0 || needed <= cap) return undefined;
  const enough = Math.min(MAX_TOTAL_LEADERS, used + toFinish());
  const remedy =
    needed > MAX_TOTAL_LEADERS
      ? `No session can have more than ${MAX_TOTAL_LEADERS}, so stop here and run a narrower task in a new session.`
      : `A person can raise the leader cap to ${needed} or more.${enough > needed ? ` ${enough} should be enough to finish the run.` : ''}`;
  const message = `It takes ${plural(wanted, 'leader')}, and the leader cap of ${cap} has ${Math.max(0, cap - used)} left. ${remedy}`;
  return { kind: 'cap', message, needed } as const;
}

/** A round that calls no model takes none. */
export function slotsFor(workflow: Workflow, roundId: string, leaders: number): number {
  return callsModel(roundOf(workflow, roundId)) ? leaders : 0;
}

const roundCountRow = z.object({ runId: z.string(), roundId: z.string(), count: z.number() });

/** Slots are never refunded: every leader ever registered counts. */
function slotsUsed(store: Store, managerId: string): number {
  const rounds = store.all(
    roundCountRow,
    `SELECT run_id AS runId, round_id AS roundId, count(*) AS count
     FROM leaders JOIN rounds USING (run_id, position) JOIN runs ON runs.id = run_id
     WHERE manager_id = ? AND inherited_from IS NULL GROUP BY run_id, round_id`,
    managerId,
  );
  let used = 0;
  for (const [runId, ofRun] of Map.groupBy(rounds, (round) => round.runId)) {
    const { workflow } = snapshotOf(store, runId);
    for (const { roundId, count } of ofRun) used += slotsFor(workflow, roundId, count);
  }
  return used;
}

// A run's cost limit binds its manager too. This file keeps enough of it for the synthesis, and refuses work that the
// rest cannot pay for.

/** What a checkpoint's notice and the last one take together, once their results are cut to nothing. */
const NOTICES_BYTES = 4000 + HOW_TO_SYNTHESIZE.length;
const NOTICES_BYTES_A_LEADER = 400;
/** For the few lines that are added to a message on its way, such as a leader's address. */
const MARGIN_BYTES = 512;
const LAST_REPLY = 'The cost limit pays for only one more reply, so run no command first.';

/** Sets aside the most that the synthesis could cost. Undefined, with nothing changed, while the manager has no model. */
export function holdForSynthesis({ store, nextCallOf }: RunServices, run: Run): number | undefined {
  const usd = nextCallOf(run.managerId)?.(closingBytes(store, run)).usd;
  if (usd !== undefined) setSynthesisUsd(store, run.id, usd);
  return usd;
}

/**
 * Refuses to start or resume leaders that would only run out at once, since each such failure pays for a synthesis.
 * Call it last in the transaction that queued them.
 */
export function checkLeadersArePaidFor(services: RunServices, run: Run, outcome: string): void {
  const { store } = services;
  const { ledgerId } = grantedTo(store, run.managerId);
  const { budgetTokens, budgetUsd } = budgetOf(store, ledgerId);
  const { left } = balanceOf(store, ledgerId);
  const { workflow, assumed } = snapshotOf(store, run.id);
  const calls = leadersWithStatus(store, run.id, 'queued').flatMap(({ id, roundId }) => {
    const brief = () => unitOf(store, id).brief + resultContract(workflow, roundId).instructions;
    return services.nextCallOf(id)?.(getSession(store, id).startedAt === null ? bytesOf(brief()) : MARGIN_BYTES) ?? [];
  });
  const tokens = Math.max(0, ...calls.map((call) => call.tokens));
  const callUsd = Math.max(0, ...calls.map((call) => call.usd));
  const heldUsd = holdForSynthesis(services, run) ?? 0;

  const problems = [
    budgetUsd !== null &&
      callUsd + heldUsd > left.usd &&
      `The cost limit has ${formatUsd(Math.max(0, left.usd))} left, but a leader's next call could cost ${formatUsd(callUsd)} and the ` +
        `synthesis ${formatUsd(heldUsd)}. Raise it to ${formatUsd(Math.ceil((budgetUsd - left.usd + callUsd + heldUsd) * 100) / 100)} or more${assumed.length > 0 ? `, or give ${assumed.join(', ')} its own prices` : ''}.`,
    budgetTokens !== null &&
      tokens > left.tokens &&
      `The token limit has ${formatNumber(Math.max(0, left.tokens))} left, but a leader's next call could take ` +
        `${formatNumber(tokens)}. Raise it to ${formatNumber(budgetTokens - left.tokens + tokens)} or more.`,
  ].filter(Boolean);
  if (problems.length > 0) throw new LimitsTooLow([outcome, ...problems].join(' '));
}

/** The notice with as much of the leaders' results as still leaves the synthesis paid for. */
export function affordableNotice(services: RunServices, run: Run, write: (resultsRoom: number) => Notice): Notice {
  const { store } = services;
  const whole = write(RESULTS_CHARACTERS);
  const { left, inFlight } = balanceOf(store, grantedTo(store, run.managerId).ledgerId);
  const nextCall = left.usd === Infinity ? undefined : services.nextCallOf(run.managerId);
  if (!nextCall) return whole;

  const isLast = run.endedAt !== null;
  const toCome = isLast ? 0 : closingBytes(store, run) / 2;
  const usdLeft = left.usd - inFlight.usd;
  for (let room = RESULTS_CHARACTERS, notice = whole; ; room = Math.floor(room / 2), notice = write(room)) {
    const { usd } = nextCall(bytesOf(notice.text) + toCome);
    if (usd <= usdLeft)
      return isLast && usd * 2 > usdLeft ? { ...notice, text: `${notice.text}\n\n${LAST_REPLY}` } : notice;
    // Calls in flight may yet make room. With none, the person has to raise the limit, so cutting gains nothing.
    if (room === 0) return inFlight.usd > 0 ? notice : whole;
  }
}

function closingBytes(store: Store, run: Run): number {
  const instruction = synthesisOf(snapshotOf(store, run.id).workflow, run.args);
  return NOTICES_BYTES + NOTICES_BYTES_A_LEADER * currentStandings(store, run.id).length + 2 * bytesOf(instruction);
}

function bytesOf(text: string): number {
  return Buffer.byteLength(JSON.stringify(text)) + MARGIN_BYTES;
}
