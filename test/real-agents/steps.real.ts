import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { kindOf } from '../../src/main/core/models/agents/kinds.ts';
import { pricingOf } from '../../src/main/core/models/prices.ts';
import { attach } from '../support/deck.ts';
import { bashCall, makeRealWorld } from './world.ts';

describe.each(['claude', 'codex'])('%s', (agent) => {
  test('two calls of one reply are two steps, and what it reports is what is counted', async () => {
    const usage = { input: 1000, cacheRead: 9000, output: 50 };
    const replies = [{ calls: [bashCall(agent, 'echo a'), bashCall(agent, 'echo b')] }, { text: 'Done.' }];
    const deck = attach(await makeRealWorld(() => ({ usage, ...replies.shift() })));
    const sessionId = await deck.session({ profile: 'coder', model: agent });
    await deck.say(sessionId, 'Go.');

    const kinds = (await deck.events(sessionId)).map(({ kind }) => kind);
    expect(kinds).toEqual(['input', 'reply', 'tool_result', 'reply', 'tool_result', 'reply']);
    expect((await deck.invoke('spend.report', { days: 1 })).total).toMatchObject({ tokens: 20_100, estimated: false });
  });

  test('on a key with no prices, its first run works at the listed price of the model that it calls', async () => {
    const usage = { input: 1000, output: 100 };
    const replies = [{ calls: [bashCall(agent, 'true')] }, { text: 'Done.' }];
    const entry = { api_key_env: 'DUMMY_KEY', prices: undefined };
    const deck = attach(await makeRealWorld(() => ({ usage, ...replies.shift() }), { entry }));
    const sessionId = await deck.session({ profile: 'coder', model: agent });

    expect(await deck.say(sessionId, 'Go.')).toMatchObject({ reply: { text: 'Done.' } });
    const { baseUrl, usualModel } = kindOf(agent).provider;
    expect(deck.server.requests.map(({ body }) => body.model)).toEqual([usualModel, usualModel]);
    const usd = 2 * pricingOf({ baseUrl, wireModel: usualModel }).cost({ ...usage, cacheRead: 0, cacheWrite: 0 });
    expect((await deck.invoke('spend.report', { days: 1 })).total.usd).toBeCloseTo(usd, 6);
  });

  test('a model that names missing tools for ever stays within the limit', async () => {
    const reply = { text: 'Hm.', calls: [{ name: 'Missing', arguments: {} }] };
    let answered = 0;
    const respond = async () => {
      const input = 60_000 + 100 * ++answered;
      await sleep(1000);
      return { ...reply, usage: { input, output: 50 } };
    };
    const deck = attach(await makeRealWorld(respond, { settings: { session_budget_tokens: 230_000 } }));
    await deck.say(await deck.session({ profile: 'coder', model: agent }), 'Go. '.repeat(15_000));

    expect(await deck.invoke('needs.list')).toMatchObject([{ kind: 'session_budget' }]);
    expect(answered * 60_000).toBeLessThan(230_000);
  });

  test('an overflow is not taken for its answer, and leads to a summary', async () => {
    const error = { code: 'context_length_exceeded', message: 'prompt is too long: 300000 tokens > 200000 maximum' };
    const replies = [{ calls: [bashCall(agent, 'seq 2000')] }, { status: 400, error }, 'We counted.', 'Done.'];
    const deck = attach(await makeRealWorld(() => replies.shift()));
    const sessionId = await deck.session({ profile: 'coder', model: agent });

    expect(await deck.say(sessionId, 'Count.')).toMatchObject({ reply: { text: 'Done.' } });
    expect(JSON.stringify(deck.server.requests.at(-1).body)).toContain('We counted.');
  });

  test.each([
    [400, 'invalid_request_error', /failed .*Check its catalog entry/],
    [404, 'not_found_error', /failed .*Check its catalog entry/],
    [401, 'authentication_error', /was refused by its provider. Check the key in DUMMY_KEY/],
  ])(
    'an HTTP %i is an error and no reply, costs nothing, and its message is then sent once',
    async (status, type, said) => {
      let reply = { status, error: { type, message: 'No.' } };
      const deck = attach(await makeRealWorld(() => reply));
      const sessionId = await deck.session({ profile: 'coder', model: agent });
      await deck.say(sessionId, 'THE-ASK');
      expect(await deck.events(sessionId)).toMatchObject([
        { kind: 'input' },
        { kind: 'error', message: expect.stringMatching(said) },
      ]);
      expect((await deck.invoke('spend.report', { days: 1 })).total.tokens).toBe(0);

      reply = 'Done.';
      await deck.invoke('sessions.resume', { sessionId });
      await deck.settled(sessionId);
      expect((await deck.events(sessionId)).at(-1)).toMatchObject({ reply: { text: 'Done.' } });
      expect(JSON.stringify(deck.server.requests.at(-1).body).match(/THE-ASK/g)).toHaveLength(1);
    },
  );

  test('after a turn that ended on a call, its model is not told that the person refused it', async () => {
    const replies = [{ calls: [bashCall(agent, 'echo $((6 * 7))')] }, 'Done.'];
    const deck = attach(await makeRealWorld(() => replies.shift(), { settings: { max_steps: 1 } }));
    const sessionId = await deck.session({ model: agent });
    await deck.say(sessionId, 'Go.');
    expect(deck.server.requests).toHaveLength(1);

    expect(await deck.say(sessionId, 'More.')).toMatchObject({ reply: { text: 'Done.' } });
    const sent = JSON.stringify(deck.server.requests[1].body);
    expect(sent).toMatch(/output>.{2}42.*What follows is new.*More\./);
    expect(sent).not.toMatch(/was rejected|STOP what|interrupted by user|interrupted the previous turn/);
  });
});

test("Codex's messages around its plan are paragraphs of one reply", async () => {
  const plan = { name: 'update_plan', arguments: { plan: [{ step: 'Think', status: 'pending' }] } };
  const replies = [{ text: 'I will plan.', calls: [plan] }, 'The answer.'];
  const deck = attach(await makeRealWorld(() => replies.shift()));
  const { reply } = await deck.say(await deck.session({ profile: 'coder', model: 'codex' }), 'Go.');
  expect(reply.text).toBe('I will plan.\n\nThe answer.');
});
