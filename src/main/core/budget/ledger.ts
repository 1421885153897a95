import { z } from 'zod';
import { budgetSchema, type Budget, type Usage } from '../../../shared/spend.ts';
import { LimitsTooLow } from '../../../shared/errors.ts';
import { formatNumber, formatUsd } from '../../../shared/format.ts';
import { PROMPTED_SESSIONS, SESSIONS } from '../../sessions/published.ts';
import { flagColumn, numericIdRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';

export interface Charge {
  usage: Usage;
  /** Null when the model's price is unknown. */
  usd: number | null;
  estimated: boolean;
}

interface CallRequest {
  ledgerId: number;
  sessionId: string;
  runId: string | null;
  model: string;
  rehearsal: boolean;
  /** The price is the provider's dearest, for want of the model's own. */
  assumed: boolean;
  /** The most that the call can take. */
  ceiling: Amount;
  ifLost: Charge;
}

type Wanted = Pick<CallRequest, 'ledgerId' | 'sessionId' | 'ceiling'>;

export type Reservation =
  | { kind: 'reserved'; callId: number }
  | { kind: 'wait' }
  | { kind: 'exhausted'; reason: string; limit: 'own' | 'run' };

const amountRow = z.object({ tokens: z.number(), usd: z.number() });
const landingRow = amountRow.extend({ ledgerId: z.number(), runLedgerId: z.number().nullable() });
const openRunRow = z.object({
  id: z.string(),
  ledgerId: z.number(),
  managerId: z.string(),
  writesSynthesis: flagColumn,
  synthesisUsd: z.number(),
});

export function createLedger(store: Store, { budgetTokens, budgetUsd }: Budget): number {
  return store.run('INSERT INTO ledgers (budget_tokens, budget_usd) VALUES (?, ?)', budgetTokens, budgetUsd).id;
}

export function budgetOf(store: Store, ledgerId: number): Budget {
  return store.one(
    budgetSchema,
    'SELECT budget_tokens AS budgetTokens, budget_usd AS budgetUsd FROM ledgers WHERE id = ?',
    ledgerId,
  );
}

export function setBudget(store: Store, ledgerId: number, { budgetTokens, budgetUsd }: Budget): void {
  store.run('UPDATE ledgers SET budget_tokens = ?, budget_usd = ? WHERE id = ?', budgetTokens, budgetUsd, ledgerId);
}

/** Refuses a new limit below what has been spent. One that stays as it is passes, even if the spend has gone over it. */
export function checkNewBudget(store: Store, ledgerId: number, budget: Budget): void {
  const [before, spent] = [budgetOf(store, ledgerId), spentOf(store, ledgerId)];
  const fault = (name: string, key: keyof Budget, used: number, format: (value: number) => string) => {
    const limit = budget[key];
    const isBelow = limit !== null && limit !== before[key] && limit < used;
    return isBelow && `The ${name} cannot be ${format(limit)}, which is below the ${format(used)} already used.`;
  };
  const faults = [
    fault('token limit', 'budgetTokens', spent.tokens, formatNumber),
    fault('cost limit', 'budgetUsd', spent.usd, formatUsd),
  ].filter(Boolean);
  if (faults.length > 0) throw new LimitsTooLow(faults.join(' '));
}

export function spentOf(store: Store, ledgerId: number): Amount {
  return store.one(amountRow, 'SELECT spent_tokens AS tokens, spent_usd AS usd FROM ledgers WHERE id = ?', ledgerId);
}

export function balanceOf(store: Store, ledgerId: number): Balance {
  const { budgetTokens, budgetUsd } = budgetOf(store, ledgerId);
  const spent = spentOf(store, ledgerId);
  const inFlight = store.one(
    amountRow,
    `SELECT total(tokens) AS tokens, total(usd) AS usd FROM (
       SELECT reserved_tokens AS tokens, reserved_usd AS usd FROM calls WHERE ledger_id = :ledgerId AND in_flight = 1
       UNION ALL SELECT 0, reserved_usd FROM calls WHERE run_ledger_id = :ledgerId AND in_flight = 1)`,
    { ledgerId },
  );
  return {
    left: { tokens: (budgetTokens ?? Infinity) - spent.tokens, usd: (budgetUsd ?? Infinity) - spent.usd },
    inFlight,
  };
}

/** While a run is open, its cost limit takes the place of the manager's own: the person approved that sum for the whole run. */
function roomFor(store: Store, { ledgerId, sessionId, ceiling }: Wanted) {
  const run = openRunOn(store, ledgerId);
  const isSynthesis = run?.writesSynthesis && run.managerId === sessionId;
  const heldUsd = run && !isSynthesis ? run.synthesisUsd : 0;
  const runLedgerId = run && run.ledgerId !== ledgerId ? run.ledgerId : null;

  const runBalance = runLedgerId === null ? undefined : balanceOf(store, runLedgerId);
  const runPays = runBalance !== undefined && runBalance.left.usd < Infinity;

  // The manager's tokens count toward its own limit only.
  const own = admit(balanceOf(store, ledgerId), runPays ? { ...ceiling, usd: 0 } : ceiling, runBalance ? 0 : heldUsd);
  if (own.kind === 'exhausted') return { ...own, limit: 'own' as const };
  const shared = runPays ? admit(runBalance, { ...ceiling, tokens: 0 }, heldUsd) : own;
  if (shared.kind === 'exhausted') return { ...shared, limit: 'run' as const };
  if (own.kind === 'wait' || shared.kind === 'wait') return { kind: 'wait' as const };
  return { kind: 'fits' as const, run, runLedgerId };
}

/** Adds to what a call in flight has reserved, if that fits at once. */
export function reserveMore(store: Store, callId: number, wanted: Wanted): boolean {
  const sql = 'UPDATE calls SET reserved_tokens = reserved_tokens + ?, reserved_usd = reserved_usd + ? WHERE id = ?';
  const { tokens, usd } = wanted.ceiling;
  return store.transaction(
    () => roomFor(store, wanted).kind === 'fits' && store.run(sql, tokens, usd, callId).changes > 0,
  );
}

export function reserve(store: Store, request: CallRequest): Reservation {
  const { ledgerId, sessionId, runId, model, ceiling } = request;
  return store.transaction(() => {
    const room = roomFor(store, request);
    if (room.kind !== 'fits') return room;
    const { run, runLedgerId } = room;
    const { id: callId } = store.run(
      `INSERT INTO calls (ledger_id, run_ledger_id, session_id, run_id, managed_run_id, model, rehearsal, assumed,
         in_flight, reserved_tokens, reserved_usd, at)
       VALUES (:ledgerId, :runLedgerId, :sessionId, :runId, :managedRunId, :model, :rehearsal, :assumed, 1, :tokens, :usd, :at)`,
      {
        ledgerId,
        runLedgerId,
        sessionId,
        runId,
        managedRunId: run && runId === null ? run.id : null,
        model,
        rehearsal: Number(request.rehearsal),
        assumed: Number(request.assumed),
        ...ceiling,
        at: Date.now(),
      },
    );
    noteCharge(store, callId, request.ifLost);
    return { kind: 'reserved', callId };
  });
}

/**
 * The run, between its approval and its synthesis, whose leaders or manager draw on this ledger. A manager that has yet
 * to read of the run's end is still answering something older, and must not spend the synthesis's money on that.
 */
function openRunOn(store: Store, ledgerId: number) {
  return store.get(
    openRunRow,
    `SELECT runs.id, allowances.ledger_id AS ledgerId, manager_id AS managerId, synthesis_usd AS synthesisUsd,
       runs.ended_at IS NOT NULL
         AND NOT EXISTS (SELECT 1 FROM ${PROMPTED_SESSIONS} AS prompted WHERE prompted.id = manager_id) AS writesSynthesis
     FROM runs INDEXED BY runs_open JOIN allowances USING (manager_id) JOIN ${SESSIONS} AS manager ON manager.id = manager_id
     WHERE (runs.ended_at IS NULL OR expects IS NOT NULL) AND status != 'awaiting_review'
       AND ? IN (allowances.ledger_id, manager.ledger_id)
     ORDER BY runs.ended_at IS NOT NULL LIMIT 1`,
    ledgerId,
  );
}

/** Counts what a manager has spent since `since`, on the way to asking for a run, as that run's. */
export function attributeToRun(store: Store, runId: string, managerLedgerId: number, since: number): void {
  store.run(
    'UPDATE calls SET managed_run_id = ? WHERE ledger_id = ? AND at >= ? AND managed_run_id IS NULL AND run_id IS NULL',
    runId,
    managerLedgerId,
    since,
  );
}

/** The dollars that are counted as a run's, and wait for its approval to draw on its cost limit. */
export function unchargedUsd(store: Store, runId: string): number {
  const sql = `SELECT 0 AS tokens, total(usd) AS usd FROM calls
    WHERE managed_run_id = ? AND run_ledger_id IS NULL AND in_flight = 0`;
  return store.one(amountRow, sql, runId).usd;
}

export function chargeToRun(store: Store, runId: string, runLedgerId: number): void {
  store.run('UPDATE ledgers SET spent_usd = spent_usd + ? WHERE id = ?', unchargedUsd(store, runId), runLedgerId);
  store.run('UPDATE calls SET run_ledger_id = ? WHERE managed_run_id = ?', runLedgerId, runId);
}

/** Records what a call in flight has come to so far, in case the process dies before it is settled. */
export function noteCharge(store: Store, callId: number, { usage, usd, estimated }: Charge): void {
  store.run(
    `UPDATE calls SET input = :input, output = :output, cache_read = :cacheRead, cache_write = :cacheWrite, usd = :usd, estimated = :estimated
     WHERE id = :callId AND in_flight = 1`,
    { ...usage, usd, estimated: Number(estimated), callId },
  );
}

export function settle(store: Store, callId: number, charge: Charge): void {
  store.transaction(() => {
    noteCharge(store, callId, charge);
    land(store, callId);
  });
}

/** Puts what a settled call really took in the place of its estimate. */
export function recount(store: Store, callId: number, charge: Charge): void {
  store.transaction(() => {
    if (store.run('UPDATE calls SET in_flight = 1 WHERE id = ? AND in_flight = 0', callId).changes === 0) return;
    post(store, callId, -1);
    settle(store, callId, charge);
  });
}

/** How far the spend is past a cost limit that binds this call. A run's takes the place of its manager's own. */
export function usdOverLimit(store: Store, callId: number): number {
  const sql = `SELECT 0 AS tokens, total(spent_usd - budget_usd) AS usd FROM (
    SELECT spent_usd, budget_usd FROM calls JOIN ledgers ON ledgers.id IN (run_ledger_id, ledger_id)
    WHERE calls.id = ? AND budget_usd IS NOT NULL ORDER BY ledgers.id = ledger_id LIMIT 1)`;
  return Math.max(0, store.one(amountRow, sql, callId).usd);
}

/** Charges what a session left in flight, and ends those reservations. Other trees may have live calls on the same ledger. */
export function settleLost(store: Store, sessionId: string): void {
  const lost = store.all(numericIdRow, 'SELECT id FROM calls WHERE session_id = ? AND in_flight = 1', sessionId);
  for (const id of lost) land(store, id);
}

function land(store: Store, callId: number): void {
  post(store, callId, 1);
  store.run('UPDATE calls SET in_flight = 0 WHERE id = ?', callId);
}

/** Adds a call in flight to what its ledgers have spent, or takes it off. */
function post(store: Store, callId: number, sign: 1 | -1): void {
  const call = store.get(
    landingRow,
    `SELECT ledger_id AS ledgerId, run_ledger_id AS runLedgerId, tokens, coalesce(usd, 0) AS usd
     FROM calls WHERE id = ? AND in_flight = 1`,
    callId,
  );
  if (!call) return;
  const add = 'UPDATE ledgers SET spent_tokens = spent_tokens + ?, spent_usd = spent_usd + ? WHERE id = ?';
  store.run(add, sign * call.tokens, sign * call.usd, call.ledgerId);
  if (call.runLedgerId !== null) store.run(add, 0, sign * call.usd, call.runLedgerId);
}

export interface Amount {
  tokens: number;
  usd: number;
}

/** How a ledger stands. */
interface Balance {
  /** Its limits less what has been spent, or Infinity where it has no limit. */
  left: Amount;
  inFlight: Amount;
}

type Admission = { kind: 'fits' } | { kind: 'wait' } | { kind: 'exhausted'; reason: string };

/**
 * Calls in flight settle for less than they reserved, so a call that does not fit fails only when none remain.
 * `heldUsd` is kept for a run's synthesis.
 */
function admit({ left, inFlight }: Balance, wanted: Amount, heldUsd: number): Admission {
  const fitsTokens = wanted.tokens === 0 || wanted.tokens <= left.tokens - inFlight.tokens;
  const fitsUsd = wanted.usd === 0 || wanted.usd <= left.usd - inFlight.usd - heldUsd;
  if (fitsTokens && fitsUsd) return { kind: 'fits' };
  if (inFlight.tokens > 0 || inFlight.usd > 0) return { kind: 'wait' };

  const usdLeft = Math.max(0, left.usd);
  const held = heldUsd > 0 ? `, of which ${formatUsd(Math.min(heldUsd, usdLeft))} is kept for the synthesis` : '';
  const reason = fitsTokens
    ? `The next model call could cost ${formatUsd(wanted.usd)}, and the cost limit has ${formatUsd(usdLeft)} left${held}.`
    : `The next model call could take ${formatNumber(wanted.tokens)} tokens, and the token limit has ${formatNumber(Math.max(0, left.tokens))} left.`;
  return { kind: 'exhausted', reason };
}
