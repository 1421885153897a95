import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatNumber } from '../../src/shared/format.ts';

test('a number reads as Intl would write it', async () => {
  const thousandths = fc.integer().map((whole) => whole / 1000);
  await fc.assert(
    fc.property(fc.oneof(fc.maxSafeInteger(), thousandths), (value) => {
      expect(formatNumber(value)).toBe(value.toLocaleString('en-US'));
    }),
    { seed: 1 },
  );
});
