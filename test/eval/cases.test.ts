import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { makeFolder, writeFiles } from '../support/folders.ts';
import { CASE_NAMES, edited, loadCase, spanOf } from './cases.ts';
import { findingsIn, MAX_FINDINGS, scoreFindings } from './scoring.ts';
import { runHiddenTests, runInSandbox, withSite } from './site.ts';

const cases = await Promise.all(CASE_NAMES.map(loadCase));
const shop = cases.find(({ name }) => name === 'shop');
const idsOf = (list) => list.map(({ id }) => id);

describe.each(cases)('$name', (theCase) => {
  const { name, planted, sound, faults, decoys, goalTests, solution } = theCase;
  const at = (place, claim) => ({ file: spanOf(planted, place).file, line: spanOf(planted, place).last, claim });

  test('each fault is real, each decoy harmless, and the goal unmet until it is built', () =>
    withSite(name, planted, async (site) => {
      const failing = async (files, ids) => {
        writeFiles(site.workspace, files);
        return idsOf((await runHiddenTests(site, theCase, ids)).filter(({ failure }) => failure !== null));
      };
      const [kept, wanted] = [idsOf([...faults, ...decoys]), Object.keys(goalTests)];
      expect((await runInSandbox(site, ['node', '--test'])).stdout).toMatch(/pass [1-9]\n. fail 0/);
      expect(await failing(planted, kept)).toEqual(idsOf(faults));
      for (const { id, fix } of faults) expect(await failing(edited(planted, fix), [id])).toEqual([]);
      expect(await failing(sound, [...kept, ...wanted])).toEqual(wanted);
      expect(await failing(edited(sound, solution), [...kept, ...wanted])).toEqual([]);
    }));

  test('no name or comment gives a fault away', () => {
    const text = Object.entries(planted).flat().join('\n');
    expect(text).not.toMatch(/\b(bugs?|faults?|flaws?|decoys?|planted|todo|fixme|hack|xxx|eval\w*|hidden)\b/i);
    const comments = text.match(/\/\*[^]*?\*\/|(?<=^|\s)\/\/.*/gm) ?? [];
    for (const { id, words, places } of faults) {
      expect(text).not.toContain(id);
      for (const { file, first, last } of places.map((place) => spanOf(planted, place))) {
        const code = planted[file]
          .split('\n')
          .slice(first - 1, last)
          .join('\n');
        expect(comments.filter((comment) => code.includes(comment) && words.test(comment))).toEqual([]);
      }
    }
  });

  test('a fault is earned from any of its places, and a decoy is false whatever is said of it', () => {
    for (const { id, places, example } of faults)
      for (const place of places) expect(scoreFindings(theCase, [at(place, example)]).findings[0].fault).toBe(id);
    const everything = faults.map(({ example }) => example).join(' ');
    const { findings } = scoreFindings(
      theCase,
      decoys.map(({ places }) => at(places[0], everything)),
    );
    expect(findings.map(({ verdict, decoy }) => [verdict, decoy])).toEqual(decoys.map(({ id }) => ['false', id]));
  });

  test('guessing earns nothing', () => {
    const vague = faults.map(({ places }) => at(places[0], 'This line has a bug, and gives a bad result.'));
    expect(scoreFindings(theCase, vague)).toMatchObject({ trueFindings: 0, falseFindings: faults.length });

    const claim = faults.map(({ example }) => example).join(' ');
    const everyLine = Object.entries(planted)
      .filter(([file]) => file.startsWith('src/'))
      .flatMap(([file, text]) => text.split('\n').map((_, index) => ({ file, line: index + 1, claim })));
    const { trueFindings, falseFindings } = scoreFindings(theCase, everyLine);
    expect(trueFindings).toBeLessThanOrEqual(1);
    expect(falseFindings).toBeGreaterThanOrEqual(everyLine.length - MAX_FINDINGS);
  });
});

test('paths, lines and order may vary, a repeat is neither true nor false, and a malformed entry is false', () => {
  const { first } = spanOf(shop.planted, 'src/orders.js#placeOrder');
  const score = scoreFindings(shop, [
    { file: '/workspace/src/orders.js', line: first, claim: 'The coupon is spent if duplicate lines make it throw.' },
    { file: './src/orders.js:17', line: `${first}-${first + 2}`, claim: 'Duplicate lines oversell.' },
    { file: 'src/orders.js', line: first, claim: 'The stock goes negative.' },
    { file: 'src/reorders.js', line: first, claim: 'The stock goes negative.' },
    { file: 'src/pricing.js', line: 3, claim: `${'Padding. '.repeat(40)} It sorts as text.` },
    'src/pricing.js:3',
  ]);
  expect(score.findings.map(({ verdict }) => verdict)).toEqual(['true', 'true', 'repeat', 'false', 'false', 'false']);
  expect(score.missed).toEqual(['tiers-sorted-as-text', 'cancelled-twice']);
});

test('a list is read bare, fenced or among sentences', () => {
  const json = '{"findings": [1]}';
  for (const reply of [json, `Here: ${json}.`, `Of {a}:\r\n\`\`\`json\r\n${json}\r\n\`\`\`\r\nDone {b}.`])
    expect(findingsIn(reply)).toEqual([1]);
  for (const reply of ['', 'Nothing.', '{"findings": 3}']) expect(findingsIn(reply)).toBeUndefined();
});

test('code under test stays in the sandbox, and passes nothing by exiting or hanging', () => {
  const outside = join(makeFolder(onTestFinished), 'written');
  const code = {
    'It ended early.': 'process.exit(0);',
    'It ran out of time.': 'for (;;);',
    ENOENT: `(await import('node:fs')).writeFileSync(${JSON.stringify(outside)}, '');`,
  };
  return withSite('shop', shop.sound, async (site) => {
    for (const [words, source] of Object.entries(code)) {
      writeFiles(site.workspace, { 'src/index.js': source + shop.sound['src/index.js'] });
      const [{ failure }] = await runHiddenTests(
        site,
        shop,
        ['cancelled-twice'],
        words.includes('time') ? { testMs: 300 } : {},
      );
      expect(failure).toContain(words);
    }
    expect(existsSync(outside)).toBe(false);
  });
});
