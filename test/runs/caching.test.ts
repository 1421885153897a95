import * as fc from 'fast-check';
import { setImmediate as tick, setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { fill } from '../../src/main/features/workflows/format/expressions.ts';
import { openingOf, ownSpans } from '../../src/main/features/workflows/planning/opening.ts';
import { quirksOf } from '../../src/main/core/models/quirks.ts';
import { CacheWarming } from '../../src/main/sessions/cache-warming.ts';
import { ask, bodyFor, scripted } from '../models/calling.ts';
import { gate, openDeck } from '../support/deck.ts';
import { handIn, itemOf, items, roundOf, team } from '../support/team.ts';
import { fanOut } from '../support/workflow-files.ts';

const CACHED = { input: 3, output: 15, cache_read: 0.3 };
const advice = (topic) => `Read the ${topic} with care, and follow each call to where its data is stored. `.repeat(12);
const brief = `of an audit.\n\n${advice('code')}\n\nITEM {{item.id}} is yours.\n\n${advice('tests')}Cite it as {{item.id}}.`;
const files = fanOut({ type: 'findings', brief });
const nothing = () => handIn({ findings: [], coverage_gaps: [] });
const siblingsOf = ({ requests }) => requests.filter((request) => roundOf(request) === 'work');
const cachedShare = ({ usage: { input, cacheRead, cacheWrite } }) => cacheRead / (input + cacheRead + cacheWrite);
const openFan = (work, model) => openDeck(team({ scan: () => handIn(items(6)), work }), { files, cache: true, model });

test.each([
  ['claude-sonnet-5-5', 'anthropic-messages'],
  ['gpt-5.5', 'openai-responses'],
  ['gpt-5.6', 'openai-responses'],
  ['gpt-5.6', 'openai-chat-completions'],
])('%s over %s reads nine tenths of a sibling from the cache, with the item in mid-brief', async (id, api_type) => {
  // The reply takes long enough to begin that siblings which did not wait would miss.
  const work = async ({ last }) => (last.role === 'user' ? sleep(60, { scripts: ['echo looked'] }) : nothing());
  const deck = await openFan(work, { id, api_type, prices: CACHED });
  expect((await deck.run('fan')).status).toBe('completed');

  const requests = Object.groupBy(siblingsOf(deck.server), ({ last }) => last.role);
  const [warmer, ...siblings] = requests.user;
  expect(siblings).toHaveLength(5);
  expect(warmer.usage.input + warmer.usage.cacheWrite).toBeGreaterThan(500);
  for (const request of [...siblings, ...requests.tool]) expect(cachedShare(request)).toBeGreaterThan(0.9);
  expect(new Set(requests.user.map(itemOf)).size).toBe(6);
  expect(deck.server.refusals).toEqual([]);
});

test('siblings go as soon as the first reply begins, and do not wait for its end', async () => {
  const work = (request) => ({ ...nothing(), hang: request === siblingsOf(deck.server)[0] });
  const deck = await openFan(work, { prices: CACHED });
  await deck.start('fan');
  await expect.poll(() => siblingsOf(deck.server).length, { timeout: 4000 }).toBe(6);
});

test('a first sibling that is refused holds nobody back', async () => {
  const work = (request) => (request === siblingsOf(deck.server)[0] ? { status: 400 } : nothing());
  const deck = await openFan(work, { prices: CACHED });
  const { leaders } = await deck.run('fan', { hold: false });
  expect(leaders.filter(({ title, status }) => title.startsWith('Work') && status === 'completed')).toHaveLength(5);
});

test('nobody waits on a model that has no cache', async () => {
  const held = gate();
  const deck = await openFan(() => held.pass(nothing()), {});
  await deck.start('fan');
  await expect.poll(() => siblingsOf(deck.server).length, { timeout: 4000 }).toBe(4);
  held.open();
});

test('a gateway that refuses the cache fields is asked again without them', async () => {
  const work = ({ body }) =>
    JSON.stringify(body).includes('prompt_cache_breakpoint')
      ? { status: 400, error: "Unknown parameter: 'messages[1].content[0].prompt_cache_breakpoint'." }
      : nothing();
  const deck = await openFan(work, { id: 'gpt-5.6', prices: CACHED });
  expect((await deck.run('fan')).status).toBe('completed');
});

test('OpenRouter and xAI get the key where they look for it, and Claude there gets the mark', async () => {
  const messages = [{ role: 'user', text: 'common own', shared: 6 }];
  const quirks = quirksOf({ apiType: 'openai-chat-completions', baseUrl: 'https://api.x.ai', wireModel: 'grok-4' });
  const { server, endpoint } = await scripted('openai-chat-completions', () => 'Hi', { quirks });
  await ask(endpoint, { messages });
  const [{ headers, body }] = server.requests;
  expect(body.messages[1].content).toBe('common own');

  const routed = await bodyFor('https://openrouter.ai/api', 'anthropic/claude-sonnet-5.5', { messages });
  expect(routed.session_id).toMatch(/^\w{64}$/);
  expect(headers['x-grok-conv-id']).toBe(routed.session_id);
  const cache_control = { type: 'ephemeral' };
  expect(routed.messages[1].content).toMatchObject(['common', ' own'].map((text) => ({ text, cache_control })));
});

describe('waiting for the cache', () => {
  const model = { id: 'model', hasCache: true };
  const request = { system: '', messages: [{ role: 'user', text: 'common own', shared: 6 }], cacheKey: 'run' };
  const { signal } = new AbortController();
  const goesAtOnce = (turn) => Promise.race([turn.then(() => true), tick(false)]);

  test('ends when the first call is slow', async () => {
    const warming = new CacheWarming(50);
    await warming.turnOf(model, request, signal);
    const second = warming.turnOf(model, request, signal);
    expect(await goesAtOnce(second)).toBe(false);
    await second;
    expect(await goesAtOnce(warming.turnOf(model, request, signal))).toBe(true);
  });

  test('ends when either side is cancelled, and never spans two models', async () => {
    const warming = new CacheWarming();
    const [first, second] = [new AbortController(), new AbortController()];
    await warming.turnOf(model, request, first.signal);
    expect(await goesAtOnce(warming.turnOf({ ...model, id: 'other' }, request, first.signal))).toBe(true);
    const [cancelled, third] = [second.signal, signal].map((own) => warming.turnOf(model, request, own));
    second.abort();
    await expect(cancelled).rejects.toThrow('aborted');
    first.abort();
    expect(await goesAtOnce(third)).toBe(true);
  });
});

test('any brief gives siblings one opening, from which each can read its own brief back', async () => {
  const piece = fc.constantFrom(
    'word',
    ' ',
    '\n',
    '\n\n',
    '\r\n\r\n',
    '{{item}}',
    '{{ item.id }}',
    '{{args.a}}',
    '{{',
    'x'.repeat(201),
  );
  const value = fc.stringMatching(/^v[a-z\n{}]{0,8}v$/);
  const opening = (template, item) => {
    const render = (text) => fill(text, (name) => (name === 'args.a' ? 'argument' : item));
    return {
      brief: render(template),
      ...openingOf({ brief: render(template), own: ownSpans(template, render) }, 'HOW'),
    };
  };
  const property = fc.property(fc.array(piece), value, value, (pieces, one, other) => {
    const template = `Start.\n\n${pieces.join('')}`;
    const { brief: whole, shared, own } = opening(template, one);
    expect(opening(template, other).shared).toBe(shared);
    const passages = own.split(/# Passage \d+ of your brief\n\n/);
    const restored = shared.replaceAll(/\[see passage (\d+) below\]/g, (_, number) => passages[number]);
    expect(restored.replaceAll(/\s/g, '')).toBe(`${whole}HOW`.replaceAll(/\s/g, ''));
  });
  await fc.assert(property, { seed: 16 });
});
