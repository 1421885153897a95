import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { describeRoom, limitsText, readLimits } from '../../src/renderer/limits/limit-text.ts';

const form = { maxConcurrency: '4', maxTotalLeaders: '32', budgetTokens: '5,000,000', budgetUsd: '$10.00' };

test('a form that is left alone approves exactly the limits that it was given', async () => {
  const limits = fc.record({
    maxConcurrency: fc.integer({ min: 1, max: 20 }),
    maxTotalLeaders: fc.integer({ min: 1, max: 255 }),
    budgetTokens: fc.option(fc.maxSafeNat().map((tokens) => tokens || 1)),
    budgetUsd: fc.option(fc.integer({ min: 1, max: 1e9 }).map((parts) => parts / 10_000)),
  });
  await fc.assert(
    fc.property(limits, (given) => {
      expect(readLimits(limitsText(given))).toEqual(given);
    }),
    { seed: 1 },
  );
});

test.each([
  [' 12 ', 12],
  ['$ 1,250.5', 1250.5],
  ['.5', 0.5],
  ['  ', null],
])('a cost limit of "%s" is read as %s', (budgetUsd, expected) => {
  expect(readLimits({ ...form, budgetUsd }).budgetUsd).toBe(expected);
});

test.each(['10,50', '0,500', '0', '-3', '1e3', 'ten', '$', '€5'])(
  'a cost limit of "%s" is refused, never read as another amount or as no limit',
  (budgetUsd) => {
    expect(() => readLimits({ ...form, budgetUsd })).toThrow(`Cost limit cannot be "${budgetUsd}". Enter dollars`);
  },
);

test.each([
  ['maxConcurrency', '21', 'from 1 to 20'],
  ['maxTotalLeaders', '', 'from 1 to 255'],
  ['budgetTokens', '5.000', 'such as 5,000,000'],
])('%s of "%s" is refused with what would do', (name, text, remedy) => {
  expect(() => readLimits({ ...form, [name]: text })).toThrow(remedy);
});

test('the hint under a limit says so when it is below what is used', () => {
  expect([9, 5, 3, null].map((limit) => describeRoom(limit, 5, String))).toEqual([
    '4 left',
    '0 left',
    '5 already used',
    'no ceiling',
  ]);
});
