import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { attach, gate, makeWorld, openDeck } from '../support/deck.ts';
import { writeFiles } from '../support/folders.ts';

const repeatOutput = (script) => (request) =>
  request.last.role === 'tool' ? `Saw: ${request.last.text}` : { scripts: [script] };

describe.each(['anthropic-messages', 'openai-chat-completions', 'openai-responses'])('over %s', (api_type) => {
  test('an agent reads the workspace, and each request starts with the one before', async () => {
    const deck = await openDeck(repeatOutput('cat café.txt'), { files: { 'café.txt': 'crème' }, model: { api_type } });
    const sessionId = await deck.session();
    expect((await deck.say(sessionId, 'Read it.')).reply.text).toBe('Saw: crème');
    await deck.say(sessionId, 'Again.');

    const { requests } = deck.server;
    expect(requests).toHaveLength(4);
    for (const [index, request] of requests.slice(1).entries()) {
      const earlier = requests[index];
      expect(request.system).toBe(earlier.system);
      expect(request.messages.slice(0, earlier.messages.length)).toEqual(earlier.messages);
    }
  });
});

test.each(['never', 'always'])("the prompt's own example of edit works, with real_shell %s", async (real_shell) => {
  const copyExample = ({ system, last }) =>
    last.role === 'tool' ? 'Done.' : { scripts: [/^edit FILE .*?^EOF$/ms.exec(system)[0]] };
  const options = { files: { FILE: 'the lines as they are\n' }, settings: { shell: { real_shell } } };
  const deck = await openDeck(copyExample, options);
  const sessionId = await deck.session({ profile: 'coder' });
  await deck.say(sessionId, 'Edit it.');
  expect((await deck.say(sessionId, '$ cat FILE')).output.stdout).toBe('the lines as they should be\n');
});

test('edits are staged: the agent sees them after a restart, and the real file never changes', async () => {
  const world = await makeWorld(repeatOutput('echo new > a.txt; mkdir sub; cd sub'), { files: { 'a.txt': 'old\n' } });
  const first = attach(world);
  const sessionId = await first.session({ profile: 'coder' });
  await first.say(sessionId, 'Edit it.');
  await first.close();

  const { output } = await attach(world).say(sessionId, '$ pwd; cat ../a.txt');
  expect(output.stdout).toBe('/workspace/sub\nnew\n');
  expect(readFileSync(join(world.workspace, 'a.txt'), 'utf8')).toBe('old\n');
  expect(existsSync(join(world.workspace, 'sub'))).toBe(false);
});

test("a profile's grants decide what its shell can write and run", async () => {
  const deck = await openDeck(repeatOutput('echo x > a.txt || echo refused; workflow list || echo absent'));
  const { reply } = await deck.say(await deck.session({ profile: 'explorer' }), 'Try.');
  expect(reply.text).toContain('refused\nabsent');
});

test("the workspace's AGENTS.md is in the prompt", async () => {
  const deck = await openDeck(() => 'Hello.', { files: { 'AGENTS.md': 'Indent with tabs.' } });
  await deck.say(await deck.session(), 'Hi.');
  expect(deck.server.requests[0].system).toContain('Indent with tabs.');
});

test('long output reaches the model as head and tail, and the whole stays readable', async () => {
  const deck = await openDeck(repeatOutput('seq 1 50000'));
  const sessionId = await deck.session();
  const { reply } = await deck.say(sessionId, 'Count.');
  expect(reply.text).toMatch(/^Saw: 1\n2\n[^]*49999\n50000$/);
  expect(reply.text).not.toContain('\n25000\n');

  const { stdoutFile } = (await deck.events(sessionId)).find(({ kind }) => kind === 'tool_result').output;
  expect(reply.text).toContain(stdoutFile);
  expect((await deck.say(sessionId, `$ sed -n 25000p ${stdoutFile}`)).output.stdout).toBe('25000\n');
});

test('a $ line runs in mid-turn while a prompt waits, and the agent then sees both with their origin', async () => {
  const held = gate();
  const deck = await openDeck(({ messages }) => (messages.length === 1 ? held.pass({ scripts: ['true'] }) : 'Done.'));
  const sessionId = await deck.session();
  await deck.invoke('sessions.send', { sessionId, text: 'Start.' });
  await held.reached;
  await deck.invoke('sessions.send', { sessionId, text: 'Also this.' });
  await deck.invoke('sessions.send', { sessionId, text: '$ echo typed' });
  await expect
    .poll(async () => (await deck.events(sessionId)).at(-1), { timeout: 20_000 })
    .toMatchObject({ kind: 'command', origin: 'person' });
  expect((await deck.invoke('sessions.view', { sessionId })).pending).toMatchObject([{ text: 'Also this.' }]);

  held.open();
  await deck.settled(sessionId);
  const seen = deck.server.requests[1].messages.map(({ text }) => text).join('\n');
  expect(seen).toContain('[The person ran this in your shell]\n$ echo typed\ntyped');
  expect(deck.server.requests[1].last.text).toBe('Also this.');
});

test('cancelling a busy script drops its changes and leaves the session usable', async () => {
  const deck = await openDeck(({ last }) =>
    last.text === 'Spin.' ? { scripts: ['echo half > /tmp/half; sleep 600', 'echo never'] } : 'Here again.',
  );
  const sessionId = await deck.session();
  await deck.invoke('sessions.send', { sessionId, text: 'Spin.' });
  await expect.poll(async () => (await deck.events(sessionId)).at(-1)?.kind, { timeout: 20_000 }).toBe('reply');
  await deck.invoke('sessions.cancel', { sessionId });

  expect((await deck.say(sessionId, 'Are you there?')).reply.text).toBe('Here again.');
  expect((await deck.say(sessionId, '$ test -e /tmp/half')).output.exitCode).toBe(1);
});

test('a broken tool call is answered with what to send instead', async () => {
  const calls = [
    { name: 'python', arguments: {} },
    { name: 'bash', arguments: '{"script": "ec' },
    { name: 'bash', arguments: { command: 'ls' } },
  ];
  const deck = await openDeck(({ last }) => (last.role === 'user' ? { calls } : 'Sorry.'));
  await deck.say(await deck.session(), 'Go.');
  expect(deck.server.requests[1].messages.slice(-3).map(({ text }) => text)).toEqual([
    expect.stringContaining('The only tool is bash'),
    expect.stringContaining('not valid JSON'),
    expect.stringContaining('bash takes {"script"'),
  ]);
});

test('a turn that runs out of steps is warned first, and says how to go on', async () => {
  const deck = await openDeck(() => ({ scripts: ['true'] }), { env: { MAX_STEPS: '4' } });
  const last = await deck.say(await deck.session(), 'Loop.');
  expect(deck.server.requests).toHaveLength(4);
  expect(deck.server.requests[2].last.text).toContain('2 steps left');
  expect(last).toMatchObject({ kind: 'error', message: expect.stringContaining('all 4 of its steps') });
});

test('an empty reply gets one more try before it fails the turn', async () => {
  const deck = await openDeck(() => '');
  const last = await deck.say(await deck.session(), 'Hi.');
  expect(deck.server.requests).toHaveLength(2);
  expect(last.message).toContain('empty reply');
});

test('a wrong key names its cause without showing the key, and the turn can be tried again', async () => {
  const world = await makeWorld(() => 'Hello.', { key: 'sk-right', env: { LLM_API_KEY: 'sk-wrong' } });
  const deck = attach(world);
  const sessionId = await deck.session();
  const { message } = await deck.say(sessionId, 'Hi.');
  expect(message).toMatch(/key/i);
  expect(message).not.toContain('sk-wrong');
  expect((await deck.invoke('sessions.view', { sessionId })).spend.tokens).toBe(0);

  world.environment.LLM_API_KEY = 'sk-right';
  await deck.invoke('sessions.resume', { sessionId });
  await deck.settled(sessionId);
  expect((await deck.events(sessionId)).at(-1).reply.text).toBe('Hello.');
});

test('a session pauses at its own budget, asks, and goes on once it is raised', async () => {
  const deck = await openDeck(() => 'Hello.', { settings: { session_budget_tokens: 500 } });
  const sessionId = await deck.session();
  await deck.say(sessionId, 'Hi.');
  expect(deck.server.requests).toEqual([]);
  expect(await deck.invoke('needs.list')).toMatchObject([{ kind: 'session_budget', sessionId }]);

  await deck.invoke('sessions.raiseBudget', { sessionId, budget: { budgetTokens: 100_000, budgetUsd: 1 } });
  await deck.settled(sessionId);
  expect((await deck.events(sessionId)).at(-1).reply.text).toBe('Hello.');
  expect(await deck.invoke('needs.list')).toEqual([]);
});

test('every kind of token is charged at its price, and usage that is left out reads as estimated', async () => {
  const replies = [
    { text: 'One.', usage: { input: 1000, output: 100, cacheRead: 2000 } },
    { text: 'Two.', usage: null },
  ];
  const deck = await openDeck(() => replies.shift(), { model: { prices: { input: 3, output: 15, cache_read: 0.3 } } });
  const sessionId = await deck.session();
  const spend = async () => (await deck.invoke('sessions.view', { sessionId })).spend;
  await deck.say(sessionId, 'Hi.');
  expect(await spend()).toEqual({ tokens: 3100, usd: expect.closeTo(0.0051, 8), estimated: false });
  await deck.say(sessionId, 'Hi.');
  expect(await spend()).toMatchObject({ estimated: true });
  expect((await spend()).tokens).toBeGreaterThan(3100);
});

test('storage grows in step with a conversation, not with its square', async () => {
  const storedAfter = async (steps) => {
    const deck = await openDeck(
      ({ messages }) => (messages.length < steps * 2 ? { scripts: [`seq ${messages.length} 600`] } : 'Done.'),
      { env: { MAX_STEPS: '200' } },
    );
    await deck.say(await deck.session(), 'Go.');
    await deck.close();
    return statSync(deck.store.file).size;
  };
  const [none, some, twice] = [await storedAfter(0), await storedAfter(30), await storedAfter(60)];
  expect(twice - none).toBeLessThan(2.4 * (some - none));
});

test('a transcript is read in pages, in either direction', async () => {
  const deck = await openDeck(() => 'Hello.');
  const sessionId = await deck.session();
  for (const text of ['One.', 'Two.']) await deck.say(sessionId, text);
  const ids = (await deck.events(sessionId)).map(({ id }) => id);
  const page = async (bounds) => {
    const { events, more } = await deck.invoke('sessions.transcript', { sessionId, limit: 2, ...bounds });
    return [events.map(({ id }) => id), more];
  };
  expect(await page({})).toEqual([ids.slice(2), true]);
  expect(await page({ before: ids[2] })).toEqual([ids.slice(0, 2), false]);
  expect(await page({ after: ids[0] })).toEqual([ids.slice(1, 3), true]);
});

test("a child's diff has what is staged, and nothing of the person's files", async () => {
  const scripts = ['sed -i s/two/2/ a', 'changes diff'];
  const child = ({ messages, last }) => {
    const script = scripts[messages.filter(({ role }) => role === 'tool').length];
    return script ? { scripts: [script] } : last.text;
  };
  const settings = { shell: { allow_secrets: ['.env'] } };
  const deck = await openDeck(child, { files: { a: 'one\ntwo\n', b: '1\n2\n3\n4\n5\n' }, settings });
  const sessionId = await deck.session({ profile: 'coder' });
  await deck.say(sessionId, '$ echo A=agent > .env; sed -i s/one/1/ a; sed -i s/1/agent/ b');
  writeFiles(deck.home, { 'settings.json': '{}' });
  writeFiles(deck.workspace, { '.env': 'HOST=private\n', b: 'mine\n2\n3\n4\nmine too\n' });
  await deck.say(sessionId, '$ chat wait $(chat create Look.)');
  const changed = deck.server.requests.at(-1).last.text.match(/^[-+]\w.*/gm);
  expect(changed).toEqual(['+A=agent', '-one', '-two', '+1', '+2', '-1', '+agent']);
});
