import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatNumber, shorten } from '../../src/shared/format.ts';

test('a number reads as Intl would write it', async () => {
  const thousandths = fc.integer().map((whole) => whole / 1000);
  await fc.assert(
    fc.property(fc.oneof(fc.maxSafeInteger(), thousandths), (value) => {
      expect(formatNumber(value)).toBe(value.toLocaleString('en-US'));
    }),
    { seed: 1 },
  );
});

test('a shortened text fits, starts as the whole does, and holds no half of a character', async () => {
  const texts = fc.string({ unit: fc.constantFrom('a', ' ', 'é', '😀') });
  await fc.assert(
    fc.property(texts, fc.integer({ min: 1, max: 12 }), (text, most) => {
      const short = shorten(text, most);
      expect(short === text).toBe(text.length <= most);
      expect(short.length).toBeLessThanOrEqual(most);
      expect(short.length).toBeGreaterThanOrEqual(Math.min(text.length, most - 1));
      expect(short.isWellFormed() && text.startsWith(short.replace(/…$/, ''))).toBe(true);
    }),
    { seed: 1 },
  );
});
