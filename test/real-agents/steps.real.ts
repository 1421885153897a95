import { describe, expect, test } from 'vitest';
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

  test('an overflow is not taken for its answer, and leads to a summary', async () => {
    const error = { code: 'context_length_exceeded', message: 'prompt is too long: 300000 tokens > 200000 maximum' };
    const replies = [{ calls: [bashCall(agent, 'seq 2000')] }, { status: 400, error }, 'We counted.', 'Done.'];
    const deck = attach(await makeRealWorld(() => replies.shift()));
    const sessionId = await deck.session({ profile: 'coder', model: agent });

    expect(await deck.say(sessionId, 'Count.')).toMatchObject({ reply: { text: 'Done.' } });
    expect(JSON.stringify(deck.server.requests.at(-1).body)).toContain('We counted.');
  });
});
