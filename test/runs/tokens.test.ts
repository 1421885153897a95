import { expect, test } from 'vitest';
import { openDeck } from '../support/deck.ts';
import {
  askAdmiral,
  auditTeam,
  cachedShareOf,
  CACHING_MODEL,
  implementTeam,
  inputOf,
  PROJECT,
} from '../support/sized-team.ts';
import { isAdmiral } from '../support/team.ts';

const sum = (requests) => requests.reduce((total, request) => total + inputOf(request), 0);

test('Admiral decides all seven checkpoints of a small implement run on a fifth of its input tokens', async () => {
  const settings = { shell: { real_shell: 'always' } };
  const deck = await openDeck(implementTeam, { files: PROJECT, model: CACHING_MODEL, cache: true, settings });
  const { status, decisions } = await askAdmiral(deck);
  const { requests } = deck.server;
  const own = requests.filter(isAdmiral);
  expect(status).toBe('completed');
  expect(decisions.filter(({ by }) => by === 'manager')).toHaveLength(7);
  expect(sum(own) / sum(requests)).toBeLessThanOrEqual(1 / 5);

  const told = own.at(-1).messages.map(({ text }) => text);
  expect(told.join()).not.toContain('You are planning');
  // The one check that failed has its output there, and the two that passed do not.
  expect(told.filter((text) => text.includes('ok 60 - a basket'))).toHaveLength(1);
  // Evidence comes once, for the synthesis.
  expect(told.filter((text) => text.includes('part0.js:20'))).toEqual([told.at(-1)]);
});

test("the built-in audit's siblings read nine tenths of their first requests from the cache", async () => {
  const deck = await openDeck(auditTeam(), { files: PROJECT, model: CACHING_MODEL, cache: true });
  expect((await askAdmiral(deck)).status).toBe('completed');
  const firsts = deck.server.requests.filter(({ messages }) => messages.length === 1);
  for (const [opening, count] of [
    ['You are one of', 3],
    ['You are verifying', 11],
  ]) {
    const [, ...siblings] = firsts.filter(({ last }) => last.text.startsWith(opening));
    expect(siblings).toHaveLength(count);
    expect(siblings.reduce((total, { usage }) => total + usage.cacheRead, 0) / sum(siblings)).toBeGreaterThan(0.9);
    // One verifier has two reports of its own to read, which no cache can hold.
    const under = siblings.filter((request) => cachedShareOf(request) < 0.9);
    expect(under.filter(({ last }) => !last.text.includes('"duplicates"'))).toEqual([]);
  }
});
