import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { createLedger, reserve, settle, settleLost } from '../../src/main/core/budget/ledger.ts';
import { ledgerSpend } from '../../src/main/core/budget/spend.ts';
import { Store } from '../../src/main/platform/database/store.ts';
import { withDatabase } from '../support/database.ts';
import { makeFolder } from '../support/folders.ts';

const USD_A_TOKEN = 0.25;
const charge = (input, usd = input * USD_A_TOKEN) => ({
  usage: { input, output: 0, cacheRead: 0, cacheWrite: 0 },
  usd,
  estimated: false,
});
const request = (ledgerId, tokens) => ({
  ledgerId,
  sessionId: 's',
  runId: null,
  model: 'm',
  rehearsal: false,
  assumed: false,
  ceiling: { tokens, usd: tokens * USD_A_TOKEN },
  ifLost: charge(Math.floor(tokens / 2)),
});

const moves = fc.array(
  fc.oneof(
    { weight: 4, arbitrary: fc.record({ reserve: fc.integer({ min: 1, max: 400 }) }) },
    { weight: 3, arbitrary: fc.record({ settle: fc.nat(), percent: fc.nat(100) }) },
    fc.constant({ crash: true }),
  ),
  { maxLength: 60, size: 'max' },
);
const budgets = fc.record({
  budgetTokens: fc.option(fc.integer({ min: 1, max: 3000 })),
  budgetUsd: fc.option(fc.integer({ min: 1, max: 700 })),
});

test('a ledger never passes its budget, and refuses a call only when nothing in flight could make room', async () => {
  const store = new Store(withDatabase(join(makeFolder(onTestFinished), 'ledger.db')));
  await fc.assert(
    fc.property(budgets, moves, (budget, steps) => {
      const ledgerId = createLedger(store, budget);
      const room = Math.min(budget.budgetTokens ?? Infinity, (budget.budgetUsd ?? Infinity) / USD_A_TOKEN);
      const inFlight = [];
      let spent = 0;
      for (const move of steps) {
        if (move.reserve) {
          const reserved = inFlight.reduce((total, call) => total + call.tokens, 0);
          const { kind, callId } = reserve(store, request(ledgerId, move.reserve));
          const short = inFlight.length > 0 ? 'wait' : 'exhausted';
          expect(kind).toBe(spent + reserved + move.reserve <= room ? 'reserved' : short);
          if (kind === 'reserved') inFlight.push({ callId, tokens: move.reserve });
        } else if (move.crash) {
          settleLost(store, 's');
          for (const { tokens } of inFlight.splice(0)) spent += Math.floor(tokens / 2);
        } else if (inFlight.length > 0) {
          const [{ callId, tokens }] = inFlight.splice(move.settle % inFlight.length, 1);
          const used = Math.floor((tokens * move.percent) / 100);
          settle(store, callId, charge(used));
          settle(store, callId, charge(used));
          spent += used;
        }
        expect(ledgerSpend(store, ledgerId)).toMatchObject({ tokens: spent, usd: spent * USD_A_TOKEN });
        expect(spent).toBeLessThanOrEqual(room);
      }
    }),
    { seed: 7, numRuns: 150 },
  );
  store.close();
});

test('one call of unknown price makes the cost unknown, not smaller', () => {
  const store = new Store(withDatabase(join(makeFolder(onTestFinished), 'ledger.db')));
  const ledgerId = createLedger(store, { budgetTokens: null, budgetUsd: null });
  for (const usd of [2, null]) settle(store, reserve(store, request(ledgerId, 10)).callId, charge(10, usd));
  expect(ledgerSpend(store, ledgerId)).toMatchObject({ tokens: 20, usd: null });
  store.close();
});
