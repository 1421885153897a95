import { z } from 'zod';
import { budgetSchema, type Budget, type Usage } from '../../shared/spend.ts';
import { numericIdRow } from '../store/columns.ts';
import type { Store } from '../store/store.ts';
import { admit, type Admission, type Amount } from './admission.ts';

export interface Charge {
  usage: Usage;
  /** Null when the model's price is unknown. */
  usd: number | null;
  estimated: boolean;
}

export interface CallRequest {
  ledgerId: number;
  sessionId: string;
  runId: string | null;
  model: string;
  rehearsal: boolean;
  /** The most that the call can take. */
  ceiling: Amount;
  ifLost: Charge;
}

export type Reservation = { kind: 'reserved'; callId: number } | Exclude<Admission, { kind: 'fits' }>;

const amountRow = z.object({ tokens: z.number(), usd: z.number() });
const landingRow = amountRow.extend({ ledgerId: z.number() });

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

export function reserve(store: Store, request: CallRequest): Reservation {
  const { ledgerId, ceiling } = request;
  return store.transaction(() => {
    const spent = store.one(
      amountRow,
      'SELECT spent_tokens AS tokens, spent_usd AS usd FROM ledgers WHERE id = ?',
      ledgerId,
    );
    const inFlight = store.one(
      amountRow,
      'SELECT total(reserved_tokens) AS tokens, total(reserved_usd) AS usd FROM calls WHERE ledger_id = ? AND in_flight = 1',
      ledgerId,
    );
    const admission = admit(budgetOf(store, ledgerId), spent, inFlight, ceiling);
    if (admission.kind !== 'fits') return admission;

    const { id: callId } = store.run(
      `INSERT INTO calls (ledger_id, session_id, run_id, model, rehearsal, in_flight, reserved_tokens, reserved_usd, at)
       VALUES (?, ?, ?, ?, ?, 1, ?, ?, ?)`,
      ledgerId,
      request.sessionId,
      request.runId,
      request.model,
      Number(request.rehearsal),
      ceiling.tokens,
      ceiling.usd,
      Date.now(),
    );
    noteCharge(store, callId, request.ifLost);
    return { kind: 'reserved', callId };
  });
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

/** Charges what a session left in flight, and ends those reservations. Other trees may have live calls on the same ledger. */
export function settleLost(store: Store, sessionId: string): void {
  const lost = store.all(numericIdRow, 'SELECT id FROM calls WHERE session_id = ? AND in_flight = 1', sessionId);
  for (const id of lost) land(store, id);
}

function land(store: Store, callId: number): void {
  const call = store.get(
    landingRow,
    'SELECT ledger_id AS ledgerId, tokens, coalesce(usd, 0) AS usd FROM calls WHERE id = ? AND in_flight = 1',
    callId,
  );
  if (!call) return;
  store.run(
    'UPDATE ledgers SET spent_tokens = spent_tokens + :tokens, spent_usd = spent_usd + :usd WHERE id = :ledgerId',
    call,
  );
  store.run('UPDATE calls SET in_flight = 0 WHERE id = ?', callId);
}
