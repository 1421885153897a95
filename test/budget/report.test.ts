import { join } from 'node:path';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { createLedger, recount, reserve, settle } from '../../src/main/core/budget/ledger.ts';
import { spendReport, spendSince } from '../../src/main/core/budget/spend.ts';
import { Store } from '../../src/main/platform/database/store.ts';
import { formatCost, formatSpend } from '../../src/shared/format.ts';
import { sumOfSpends } from '../../src/shared/spend.ts';
import { formatTallyUsd } from '../../src/shared/spend-report.ts';
import { makeFolder } from '../support/folders.ts';

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

function spending() {
  vi.stubEnv('TZ', 'Europe/Berlin');
  const store = new Store(join(makeFolder(onTestFinished), 'spend.db'));
  onTestFinished(() => store.close());
  const ledgerId = createLedger(store, { budgetTokens: null, budgetUsd: null });
  function call(at, model, usd, { estimated = false, rehearsal = false, settles = true } = {}) {
    vi.setSystemTime(new Date(at));
    const charge = { usage: { input: 70, output: 20, cacheRead: 10, cacheWrite: 0 }, usd, estimated };
    const ceiling = { tokens: 100, usd: 9 };
    const { callId } = reserve(store, {
      ledgerId,
      sessionId: 's',
      runId: null,
      model,
      rehearsal,
      assumed: false,
      ceiling,
      ifLost: charge,
    });
    if (settles) settle(store, callId, charge);
    return callId;
  }
  return { store, call, report: (days) => spendReport(store, days, new Date('2026-10-26T12:00+01:00')) };
}

test('days are local, also the one of 25 hours', () => {
  const { call, report } = spending();
  call('2026-10-23T23:59+02:00', 'a', 8);
  call('2026-10-25T00:00+02:00', 'a', 1);
  call('2026-10-25T23:59+01:00', 'b', 2);
  call('2026-10-26T00:00+01:00', 'b', 4);
  const { days, models, total } = report(3);
  expect(days.map(({ day, usd }) => `${day} ${usd}`)).toEqual(['2026-10-26 4', '2026-10-25 3', '2026-10-24 0']);
  expect(models.map(({ model, usd }) => `${model} ${usd}`)).toEqual(['b 6', 'a 1']);
  expect(total).toMatchObject({ calls: 3, tokens: 300, input: 210, output: 60, cacheRead: 30, usd: 7 });
});

test('an unknown price and an estimate show as such, and rehearsals and open calls do not count', () => {
  const { call, report } = spending();
  const at = '2026-10-26T09:00+01:00';
  call(at, 'priced', 1.5, { estimated: true });
  call(at, 'local', null);
  call(at, 'stand-in', 0, { rehearsal: true });
  call(at, 'priced', 5, { settles: false });
  const { models, total } = report(1);
  expect([...models, total].map(formatTallyUsd)).toEqual(['≈$1.50', 'unknown', '≈$1.50 + unknown']);
  expect(total).toMatchObject({ usd: null, knownUsd: 1.5, unpricedTokens: 100 });
});

test('one call of unknown price does not hide what the rest of the day cost', () => {
  const { store, call } = spending();
  const today = () => spendSince(store, new Date('2026-10-26T00:00+01:00').getTime());
  call('2026-10-26T09:00+01:00', 'local', null);
  expect(formatSpend(today())).toBe('100 tokens · cost unknown');
  call('2026-10-26T10:00+01:00', 'hosted', 1.5);
  expect(formatSpend(today())).toBe('200 tokens · $1.50 + unknown');
  expect(formatCost(sumOfSpends([today(), { tokens: 1, usd: 2, estimated: false }]))).toBe('$3.50+');
});

test('a call that is counted again leaves nothing of its estimate in the day', () => {
  const { store, call, report } = spending();
  const callId = call('2026-10-26T09:00+01:00', 'a', null, { estimated: true });
  recount(store, callId, { usage: { input: 5, output: 1, cacheRead: 0, cacheWrite: 0 }, usd: 2, estimated: false });
  expect(report(1).total).toMatchObject({ calls: 1, tokens: 6, usd: 2, estimated: false, unpricedTokens: 0 });
});
