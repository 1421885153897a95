import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { root } from '../../scripts/runtime.js';

const MEBIBYTE = 1024 ** 2;
const SIZES = { KiB: 1024, MiB: MEBIBYTE, GiB: 1024 ** 3, MB: 1_000_000 };
const SECONDS = { second: 1, minute: 60, hour: 3600 };
const AMOUNT = /(\d[\d,]*(?:\.\d+)?)(?: (KiB|MiB|GiB|MB|second|minute|hour))?/g;

/** A row ends in `<!-- FILE NAME … -->`: one constant for each number of its value, in order. */
const rows = readFileSync(join(root, 'docs/reference/limits.md'), 'utf8')
  .split('\n')
  .filter((line) => line.startsWith('| ') && !/^\| (Limit|---) \|/.test(line))
  .map((line) => {
    const [, limit, value] = line.split(/(?<!\\)\| /);
    return { limit, amounts: [...value.matchAll(AMOUNT)], words: /<!-- (.*) -->/.exec(line)?.[1].split(' ') ?? [] };
  });

function constantIn(file, name) {
  const path = ['src/main', 'src'].map((folder) => join(root, folder, file)).find(existsSync)!;
  const source = readFileSync(path, 'utf8').replaceAll(/\bMEBIBYTE\b/g, String(MEBIBYTE));
  const [, product, divisor = 1] = new RegExp(`\\b${name}(?: =|:) ([\\d_.]+(?: \\* [\\d_]+)*)(?: / (\\d+))?[;, ]`).exec(
    source,
  )!;
  const factors = product.replaceAll('_', '').split(' * ');
  return factors.reduce((total, factor) => total * Number(factor), 1) / Number(divisor);
}

/** In the unit that the constant's name gives. Time is otherwise in milliseconds. */
function documented([, digits, unit], name) {
  const amount = Number(digits.replaceAll(',', ''));
  if (unit in SIZES) return (amount * SIZES[unit]) / (/MEBIBYTES|Mb/.test(name) ? MEBIBYTE : 1);
  return unit in SECONDS ? amount * SECONDS[unit] * (/seconds/i.test(name) ? 1 : 1000) : amount;
}

test('the page has its tables', () => expect(rows.length).toBeGreaterThan(60));

test.each(rows)('$limit', ({ amounts, words }) => {
  let file;
  const constants = words.flatMap((word) => {
    if (!word.includes('/')) return { name: word, value: constantIn(file, word) };
    file = word.includes('.') ? word : `${word}.ts`;
    return [];
  });
  const stated = amounts.map((amount, index) => documented(amount, constants[index]?.name));
  expect(stated).toEqual(constants.map(({ value }) => value));
});
