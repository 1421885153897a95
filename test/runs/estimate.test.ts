import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openDeck } from '../support/deck.ts';
import { git as gitIn, writeFiles } from '../support/folders.ts';
import { CACHING_MODEL } from '../support/sized-team.ts';
import { obedient, team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';

const code = (lines) => 'export const value = compute(input);\n'.repeat(lines);
const SOURCES = {
  ...Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`src/part ${index}.js`, code(200)])),
  'lib/small.js': code(10),
  'node_modules/big/index.js': code(900),
};
const solo = (name, round) => workflowFiles(name, [{ id: 'only', ...round }], { args: ['subject'] });
const middle = ([low, high]) => Math.sqrt(low * high);

async function openEstimates(respond = team(), options = {}) {
  const deck = await openDeck(respond, {
    files: { ...SOURCES, ...solo('solo'), ...solo('three', { fanout: 3 }) },
    model: CACHING_MODEL,
    ...options,
  });
  const estimate = async (name, args) =>
    (await deck.invoke('runs.review', await deck.invoke('runs.request', { workspace: deck.workspace, name, args })))
      .estimate;
  const git = (...args) => gitIn(deck.workspace, ...args);
  return { ...deck, estimate, git };
}

test('a first estimate follows the size of the subject and the shape of the workflow, far under the ceiling', async () => {
  const { estimate } = await openEstimates();
  const whole = await estimate('audit', { subject: 'everything that a test could miss' });
  expect(whole).toMatchObject({ runs: 0, subject: expect.stringMatching(/^the workspace's 25 files, 1\d\d kB$/) });
  expect(whole.usd[0]).toBeGreaterThan(0.3);
  expect(whole.usd[1]).toBeLessThan(4);

  for (const subject of ['lib', 'rounding in ./lib/.', 'the loop in small.js:3', 'lib\\small.js']) {
    const small = await estimate('audit', { subject });
    expect(small.subject).toBe('the 1 file named, 1 kB');
    expect(small.usd[1]).toBeLessThan(whole.usd[1] / 3);
  }
  expect((await estimate('audit', { subject: 'see "src/part 3.js"' })).subject).toBe('the 1 file named, 8 kB');

  const leadersUsd = ({ usd, admiralUsd }) => usd[0] - admiralUsd[0];
  const [one, three] = [await estimate('solo', { subject: 'src' }), await estimate('three', { subject: 'src' })];
  expect(leadersUsd(three)).toBeCloseTo(3 * leadersUsd(one), 6);
});

test('a later estimate learns from completed runs, scaled by size, and not from rehearsals', async () => {
  const deck = await openEstimates(team({ only: () => ({ text: 'Fine.', usage: { input: 400_000, output: 900 } }) }));
  const [large, small] = [{ subject: 'src' }, { subject: 'lib' }];
  await deck.rest((await deck.invoke('runs.rehearse', { workspace: deck.workspace, name: 'solo', args: large })).runId);
  expect((await deck.estimate('solo', large)).runs).toBe(0);

  const { total } = await deck.run('solo', { args: large });
  const again = await deck.estimate('solo', large);
  expect(again.runs).toBe(1);
  expect(middle(again.usd)).toBeCloseTo(total.usd, 6);
  expect(middle(again.tokens)).toBeCloseTo(total.tokens, -1);
  expect(middle((await deck.estimate('solo', small)).usd)).toBeLessThan(total.usd / 2);
});

test('a change is measured by its lines, and no filter of the repository runs for that', async () => {
  const { estimate, git, workspace } = await openEstimates();
  git('init', '-qb', 'main');
  git('add', '.');
  git('commit', '-qm', 'Start');
  git('switch', '-qc', 'fix');
  for (const lines of [15, 18]) {
    writeFiles(workspace, { 'lib/small.js': code(lines) });
    git('commit', '-qam', 'Grow');
  }
  git('config', 'filter.spy.clean', 'touch filtered; cat');
  writeFiles(workspace, { '.gitattributes': '*.js filter=spy\n', 'lib/small.js': code(38) });

  const sizes = { fix: 8, 'main..fix': 8, HEAD: 3, uncommitted: 20, '': 20 };
  for (const [target, lines] of Object.entries(sizes))
    expect((await estimate('review', target ? { target } : {})).subject).toBe(`a change of ${lines} lines`);
  for (const target of ['#12', '--output=filtered'])
    expect((await estimate('review', { target })).subject).toBe('a change of usual size');
  expect((await estimate('audit', { subject: 'my uncommitted edits' })).subject).toBe('a change of 20 lines');
  expect((await estimate('review', {})).usd[1]).toBeLessThan(0.6);
  expect(existsSync(join(workspace, 'filtered'))).toBe(false);
});

test('without prices there is an estimate in tokens alone', async () => {
  const { estimate } = await openEstimates(team(), { model: { prices: undefined } });
  const { tokens, usd } = await estimate('solo', { subject: 'src' });
  expect([tokens[0] > 10_000, usd]).toEqual([true, null]);
});

test('Admiral is shown the briefs only when it asks', async () => {
  const deck = await openEstimates(obedient);
  const sessionId = await deck.session({ profile: 'admiral' });
  const explain = async (flag) =>
    (await deck.say(sessionId, `workflow explain implement --arg goal=x ${flag}`)).reply.text;
  const short = await explain('');
  expect(short).toMatch(/Round 3: build[^]*Estimate: .*\$/);
  expect(short.length).toBeLessThan(2500);
  expect(await explain('--briefs')).toContain('│ You are planning');
});
