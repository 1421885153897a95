import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { resolveEndpoint } from '../../src/main/core/models/catalog.ts';
import { AgentClient } from '../../src/main/tools/agents/agent-client.ts';
import { testAgent } from '../../src/main/tools/agents/probe.ts';
import { formatSpend } from '../../src/shared/format.ts';
import { makeAgentWorld } from '../support/agent-world.ts';
import { quarterdeck } from '../support/command-line.ts';
import { attach, gate } from '../support/deck.ts';
import { writeFiles } from '../support/folders.ts';
import { isRunning } from '../support/programs.ts';

const openAgent = async (respond, options) => attach(await makeAgentWorld(respond, options));
const openings = (deck) => deck.agentLog().flatMap(({ method }) => method ?? []);

describe.each(['', 'plain'])('an agent with the traits "%s"', (traits) => {
  test('works through our shell, in an empty folder and with no key, and its edit is staged', async () => {
    const script = 'echo new > a.txt; cat a.txt';
    const deck = await openAgent(
      ({ last }) => (last.role === 'tool' ? `It says ${last.text}` : { text: 'On it.', scripts: [script] }),
      { traits, files: { 'a.txt': 'old\n' }, env: { ANTHROPIC_API_KEY: 'sk-ant-not-for-the-agent' } },
    );
    const sessionId = await deck.session();

    expect(await deck.say(sessionId, 'Change it')).toMatchObject({ reply: { text: 'It says new' }, model: 'outside' });
    expect((await deck.events(sessionId)).slice(1, 3)).toMatchObject([
      { reply: { text: 'On it.', toolCalls: [{ name: 'bash', arguments: JSON.stringify({ script }) }] } },
      { kind: 'tool_result', output: { stdout: 'new\n' } },
    ]);
    expect(readFileSync(join(deck.workspace, 'a.txt'), 'utf8')).toBe('old\n');
    const [opened] = deck.agentLog();
    expect(opened.files).toEqual([]);
    expect(JSON.stringify(opened)).not.toMatch(new RegExp(`sk-ant|${deck.workspace}`));

    await deck.say(sessionId, 'And now?');
    // One that cannot resume is told what has happened.
    expect(openings(deck)).toEqual(['new', traits ? 'new' : 'resume']);
    expect(JSON.stringify(deck.server.requests.at(2).messages)).toMatch(/Change it.*It says new.*And now/);
    await expect
      .poll(() =>
        deck
          .agentLog()
          .flatMap(({ pid, relay }) => relay ?? pid)
          .filter(isRunning),
      )
      .toEqual([]);
  });
});

test('steering reaches it between two scripts, marked so that output cannot pass for it', async () => {
  const held = gate();
  const deck = await openAgent(({ last }) => (last.role === 'user' ? held.pass({ scripts: ['echo one'] }) : 'Done.'));
  const sessionId = await deck.session();
  await deck.invoke('sessions.send', { sessionId, text: '/logout' });
  await held.reached;
  await deck.invoke('sessions.send', { sessionId, text: 'Use tabs' });
  held.open();
  await deck.settled(sessionId);

  const [first, { system, last }] = deck.server.requests;
  const [tag] = /quarterdeck-\w{8}/.exec(system);
  expect(last.text).toBe(`one\n<${tag}>\nUse tabs\n</${tag}>`);
  expect(first.last.text).toMatch(/^[^/]+\/logout/);
});

test('a stop ends its process, and after a rewind it knows nothing of what was cut', async () => {
  const held = gate();
  const deck = await openAgent(({ last }) => (last.text.includes('Slow') ? held.pass('Late.') : 'Fine.'));
  const sessionId = await deck.session();
  await deck.invoke('sessions.send', { sessionId, text: 'Slow' });
  await held.reached;
  await deck.invoke('sessions.cancel', { sessionId });
  await expect.poll(() => isRunning(deck.agentLog()[0].pid), { timeout: 10_000 }).toBe(false);

  const [{ id: messageId }] = await deck.events(sessionId);
  await deck.invoke('rewind.back', { sessionId, messageId });
  expect(await deck.say(sessionId, 'Quick')).toMatchObject({ reply: { text: 'Fine.' } });
  expect(deck.server.requests.at(-1).messages).toEqual([{ role: 'user', text: 'Quick' }]);
});

test('a message of one piece is shown while its model works on, and outlasts a stop', async () => {
  const replies = [{ text: 'Wait', calls: [{ name: 'plan', arguments: { entries: [] } }] }, { hang: true }];
  const deck = await openAgent(() => replies.shift());
  const sessionId = await deck.session();
  await deck.invoke('sessions.send', { sessionId, text: 'Go.' });
  await expect.poll(() => deck.engine.services.drafts.of(sessionId)?.text, { timeout: 30_000 }).toBe('Wait');
  await deck.invoke('sessions.cancel', { sessionId });
  expect((await deck.events(sessionId))[1]).toMatchObject({ kind: 'unfinished', text: 'Wait' });
}, 60_000);

test('a tool of its own is refused without ending the turn, and its plan is shown', async () => {
  const entries = [{ content: 'Write it', status: 'in_progress', priority: 'high' }];
  const deck = await openAgent(() => {
    const write = { name: 'write', arguments: { path: join(deck.workspace, 'own.txt') } };
    return deck.server.requests.length > 1 ? 'I see.' : { calls: [{ name: 'plan', arguments: { entries } }, write] };
  });
  const sessionId = await deck.session();
  await deck.say(sessionId, 'Go');

  expect((await deck.events(sessionId)).slice(1)).toMatchObject([
    { card: { title: 'Plan', detail: '◩ Write it' } },
    { reply: { toolCalls: [{ name: 'write' }] } },
    { kind: 'tool_error' },
    { reply: { text: 'I see.' } },
  ]);
  expect(await deck.invoke('sessions.plan', { sessionId })).toBe('◩ Write it');
  expect(deck.server.requests[1].last.text).toContain('The only tool is bash');
  expect(existsSync(join(deck.workspace, 'own.txt'))).toBe(false);
});

test('one that goes on calling its model without our tool is stopped, and its next call is reserved', async () => {
  const deck = await openAgent(({ last, messages }) => {
    if (last.text.includes('The only tool is bash')) return 'I see.';
    // A real model's reply takes longer than the stop does to arrive.
    if (messages.filter(({ role }) => role === 'tool').length === 4) return new Promise(() => {});
    return { calls: [{ name: 'search', arguments: {} }] };
  });
  const sessionId = await deck.session();

  expect(await deck.say(sessionId, 'Go')).toMatchObject({ reply: { text: 'I see.' } });
  expect(deck.server.requests.length).toBeLessThan(8);
  expect((await deck.events(sessionId))[1].card).toMatchObject({ detail: 'search\nsearch\nsearch\nsearch' });
});

test('a conversation that is too long for it is summarised by it, and goes on in a new session', async () => {
  const deck = await openAgent(({ system, messages }) => {
    if (system.includes('You write the handover')) return 'We counted.';
    if (messages[0].text.includes('We counted.')) return 'Done.';
    return messages.length === 1 ? { scripts: ['seq 2000'] } : { status: 400, error: 'Prompt is too long' };
  });

  expect(await deck.say(await deck.session(), 'Count')).toMatchObject({ reply: { text: 'Done.' } });
  expect(openings(deck)).toEqual(['new', 'new', 'new']);
});

test('the connection test asks for one call of our tool', async () => {
  const deck = await openAgent(() => ({ scripts: ['echo ready'] }));
  const configuration = deck.engine.services.configurationOf(deck.workspace);

  expect(await testAgent(resolveEndpoint(configuration, 'outside'), configuration)).toMatchObject({ calledTool: true });
  expect(deck.server.requests).toHaveLength(1);
});

describe('the budget', () => {
  const prices = { input: 1, output: 10, cache_read: 0.1 };
  const usage = { input: 30_000, output: 500 };
  const spendOf = async (deck) => (await deck.invoke('spend.report', { days: 1 })).total;

  test('is settled from what it reports', async () => {
    const respond = ({ last }) => ({ usage, ...(last.role === 'user' ? { scripts: ['true'] } : { text: 'Done.' }) });
    const deck = await openAgent(respond, { entry: { prices } });
    await deck.say(await deck.session(), 'Go');

    expect(await spendOf(deck)).toMatchObject({ tokens: 61_000, usd: expect.closeTo(0.07, 6), estimated: false });
  });

  test('keeps a result from it when its next call would not fit', async () => {
    const deck = await openAgent(({ messages }) => ({ usage, scripts: [`echo ${messages.length}`] }), {
      entry: { prices, max_tokens: 1000 },
      settings: { session_budget_tokens: 100_000 },
    });
    const sessionId = await deck.session();
    await deck.say(sessionId, 'Go');

    expect(await deck.invoke('needs.list')).toMatchObject([{ kind: 'session_budget' }]);
    expect(deck.server.requests.length).toBeGreaterThan(1);
    const spent = deck.server.requests.length * 30_500;
    expect(spent).toBeLessThanOrEqual(100_000);
    // The report comes as the agent is stopped.
    await expect.poll(() => spendOf(deck)).toMatchObject({ tokens: spent, estimated: false });
  });

  test('stops one that goes on by itself as soon as its next call would not fit', async () => {
    const search = { usage, calls: [{ name: 'search', arguments: {} }] };
    const deck = await openAgent(() => (deck.server.requests.length > 1 ? gate().pass() : search), {
      entry: { prices, max_tokens: 1000 },
      settings: { session_budget_tokens: 55_000 },
    });
    await deck.say(await deck.session(), 'Go');

    expect(await deck.invoke('needs.list')).toMatchObject([{ kind: 'session_budget' }]);
    expect(deck.server.requests.length).toBeLessThan(3);
  });

  test('shows tokens alone where they cost nothing', () => {
    expect(formatSpend({ tokens: 500, usd: 0, estimated: false })).toBe('500 tokens');
  });

  test('a quota pauses the tree until its reset, and a terminal waits for that', async () => {
    const world = await makeAgentWorld(() => {
      const headers = { 'resets-at': new Date(Date.now() + 1500).toISOString() };
      return world.server.requests.length > 1 ? 'Back.' : { status: 429, error: 'Limit reached', headers };
    });
    expect(await quarterdeck(world, '-p', 'Go')).toMatchObject({
      stdout: 'Back.\n',
      stderr: expect.stringMatching(/goes on by itself[^]*Waiting for the reset/),
    });
    expect(await attach(world).invoke('needs.list')).toEqual([]);
  });
});

describe('a fault', () => {
  const node = (code) => ({ args: ['-e', code] });
  test.each([
    ['missing', { command: 'no-such-agent' }, '', /no-such-agent was not found. Install it/],
    ['without a command', { command: undefined }, '', /Give its catalog entry a "command"/],
    [
      'no agent',
      node('console.log("hello"); console.error("bad flag"); process.exit(2)'),
      '',
      /exit code 2 \("bad flag"\). Check/,
    ],
    ['signed out', {}, { status: 401 }, /signed out. Sign in to scripted/],
    ['babbling', { max_tokens: 10 }, 'la '.repeat(500), /far more than its output limit/],
  ])('%s gives a cause and a remedy', async (_, entry, reply, message) => {
    const deck = await openAgent(() => reply, { entry });
    expect(await deck.say(await deck.session(), 'Go')).toMatchObject({ message: expect.stringMatching(message) });
  });

  test('silence gives a cause and a remedy', async () => {
    const deck = await openAgent(() => '', { entry: node('setInterval(() => {}, 1000)') });
    const configuration = deck.engine.services.configurationOf(deck.workspace);
    const client = new AgentClient(resolveEndpoint(configuration, 'outside'), configuration);
    await deck.close();
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
    onTestFinished(() => vi.useRealTimers());

    const failure = client.start(new AbortController().signal).catch((error) => error);
    await vi.advanceTimersByTimeAsync(61_000);
    expect((await failure).message).toMatch(/did not answer in 1m.*speaks ACP/);
  });

  test('a crash is tried again in its own session, and no finished script runs twice', async () => {
    const replies = [{ scripts: ['echo x >> log; cat log'] }, { status: 500, error: 'crash' }, 'Done.'];
    const deck = await openAgent(() => replies.shift());
    const sessionId = await deck.session();

    expect(await deck.say(sessionId, 'Go')).toMatchObject({ reply: { text: 'Done.' } });
    expect((await deck.events(sessionId)).at(-2).card.detail).toContain('exit code 3 ("out of cheese")');
    expect(openings(deck)).toEqual(['new', 'resume']);
    expect(deck.server.requests.at(-1).last.text).toMatch(/echo x >> log.*-output>\nx\n</s);
  });
});

test.each([
  ['default', 'Haiku 4.5', /^(?!.*no known price).*"text":"Done\."/, []],
  ['claude-unlisted', 'Haiku 4.5', /uses claude-haiku-4-5.*claude-unlisted, has no known price.*"Done\."/, ['haiku']],
  ['claude-unlisted', 'Haiku 99', /The price of outside, which uses claude-unlisted, is assumed/, []],
])('on a key, its model is one with a price if it has any: %s, %s', async (MODEL_NAME, name, outcome, chosen) => {
  const MODELS = JSON.stringify([
    ['haiku', name],
    ['default', 'Default', 'Haiku'],
  ]);
  const entry = { agent: 'claude', env: { MODEL_NAME, MODELS, ANTHROPIC_API_KEY: 'dummy' } };
  const deck = await openAgent(({ last }) => (last.role === 'user' ? { scripts: ['true'] } : 'Done.'), { entry });
  writeFiles(deck.home, { 'settings.json': '{ "workflows": { "budget_usd": 1 } }' });
  const sessionId = await deck.session();
  await deck.say(sessionId, 'Go');

  expect(JSON.stringify([await deck.events(sessionId), await deck.invoke('needs.list')])).toMatch(outcome);
  expect(deck.agentLog().flatMap((line) => line.chosen ?? [])).toEqual(chosen);
  expect(openings(deck)).toEqual(['new']);
});

test('a model cannot choose for its child an agent whose own tools are not contained', async () => {
  const script = 'chat create --model outside';
  const deck = await openAgent(({ last }) => (last.role === 'user' ? { scripts: [script] } : last.text), {
    entry: { prices: { input: 1, output: 1 } },
  });
  const { reply } = await deck.say(await deck.session({ model: 'test-model' }), 'Go');

  expect(reply.text).toContain('The own tools of outside are not contained');
});

test('it is said, once, when the tokens that it reports take the spend past the cost limit', async () => {
  const entry = { prices: { input: 1, output: 1 } };
  const deck = await openAgent(() => ({ text: 'Done.', usage: { input: 100, output: 2_000_000 } }), { entry });
  writeFiles(deck.home, { 'settings.json': '{ "workflows": { "budget_usd": 1 } }' });
  const sessionId = await deck.session();
  await deck.say(sessionId, 'Go');

  const cards = (await deck.events(sessionId)).flatMap(({ card }) => card ?? []);
  expect(cards).toMatchObject([{ title: 'The cost limit was passed' }]);
});
