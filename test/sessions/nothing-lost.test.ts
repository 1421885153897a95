import { expect, test } from 'vitest';
import { countRow, textRow } from '../../src/main/platform/database/columns.ts';
import { scriptIn } from '../../src/shared/terminals.ts';
import { quarterdeck, spawnQuarterdeck } from '../support/command-line.ts';
import { attach, gate, makeWorld, openDeck } from '../support/deck.ts';
import { admiral, team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';

const streamed = (deck, sessionId, text) =>
  expect.poll(() => deck.engine.services.drafts.of(sessionId)?.text, { timeout: 30_000 }).toBe(text);
const words = async (deck, sessionId) =>
  (await deck.events(sessionId)).map((event) => event.card?.title ?? event.reply?.text ?? event.text ?? event.kind);
const savedParts = ({ store }) => store.one(countRow, 'SELECT count(*) AS count FROM draft_parts');
const longOrEcho = ({ last }) => (last.text === 'Go.' ? { text: 'First, the', hang: true } : `Re: ${last.text}`);

test('Stop ends the reply, and the message that was queued behind it is answered', async () => {
  const deck = await openDeck(longOrEcho);
  const sessionId = await deck.session();
  await deck.invoke('sessions.send', { sessionId, text: 'Go.' });
  await streamed(deck, sessionId, 'First, the');
  await deck.invoke('sessions.send', { sessionId, text: 'Be brief.' });
  await deck.invoke('sessions.cancel', { sessionId, answersQueued: true });
  await deck.settled(sessionId);
  expect(await words(deck, sessionId)).toEqual(['Go.', 'First, the', 'Stopped', 'Be brief.', 'Re: Be brief.']);
});

test('Stop does not start again the message that opened the turn, and a cancel starts nothing at all', async () => {
  const deck = attach(await makeWorld(longOrEcho), { drives: 'adopted' });
  for (const [texts, answersQueued] of [
    [['Go.'], true],
    [['Go.', 'Be brief.'], false],
  ]) {
    const sessionId = await deck.session();
    for (const text of texts) await deck.invoke('sessions.send', { sessionId, text });
    await deck.invoke('sessions.cancel', { sessionId, answersQueued });
    expect(await deck.invoke('sessions.view', { sessionId })).toMatchObject({ state: 'cancelled', pending: [] });
    expect(await words(deck, sessionId)).toEqual([...texts, 'Stopped']);
  }
});

test.each(['quit', 'pause'])('a %s in mid-reply keeps what had streamed, and the model answers afresh', async (how) => {
  const replies = [{ text: 'First, the', hang: true }, 'The whole answer.'];
  const world = await makeWorld(() => replies.shift());
  const first = attach(world);
  const sessionId = await first.session();
  await first.invoke('sessions.send', { sessionId, text: 'Go.' });
  await streamed(first, sessionId, 'First, the');
  if (how === 'pause') await first.invoke('sessions.pause', { sessionId });
  await first.close();

  const deck = attach(world);
  await deck.invoke('sessions.resume', { sessionId });
  await deck.settled(sessionId);
  expect(await words(deck, sessionId)).toEqual(['Go.', 'First, the', 'The whole answer.']);
  expect(deck.server.requests[1].messages.map(({ text }) => text)).toEqual(['Go.']);
});

/** Leaves another process in mid-reply, once it has saved what it streamed. */
async function streamingElsewhere() {
  const replies = [{ reasoning: 'Hm', text: 'First, the', hang: true }, 'The whole answer.'];
  const world = await makeWorld(() => replies.shift());
  const onlooker = attach(world, { drives: 'adopted' });
  const sessionId = await onlooker.session();
  const other = spawnQuarterdeck(world, '--session', sessionId, '-p', 'Go.');
  other.child.stdin.end();
  const saved = "SELECT count(*) AS count FROM draft_parts HAVING group_concat(body ->> 'text', '') = 'First, the'";
  await onlooker.store.until(() => onlooker.store.get(countRow, saved));
  return { world, onlooker, sessionId, other };
}

test('a kill in mid-reply keeps what had streamed, and the model answers afresh', async () => {
  const { world, sessionId, other } = await streamingElsewhere();
  other.child.kill('SIGKILL');
  await other.ended;

  const deck = attach(world);
  await deck.settled(sessionId);
  expect(await words(deck, sessionId)).toEqual(['Go.', 'First, the', 'The whole answer.']);
  expect((await deck.events(sessionId))[1]).toMatchObject({ reasoning: 'Hm', isSetAside: true });
  expect(deck.server.requests[1].messages.map(({ text }) => text)).toEqual(['Go.']);
  expect(savedParts(deck)).toBe(0);
  const { stdout } = await quarterdeck(world, 'chat', 'read', sessionId);
  expect(stdout).toMatch(/assistant: First, the\n.*notice: This reply broke off.*\n.*assistant: The whole answer/);
});

test('a stop keeps what another process had streamed', async () => {
  const { onlooker, sessionId, other } = await streamingElsewhere();
  await onlooker.invoke('sessions.cancel', { sessionId });
  await other.ended;
  expect(await words(onlooker, sessionId)).toEqual(['Go.', 'First, the', 'Stopped']);
  expect(savedParts(onlooker)).toBe(0);
});

test('a long reply is saved piece by piece, and its pieces go when it is whole', async () => {
  const reply = gate();
  const deck = await openDeck(() => reply.pass('One two'));
  const sessionId = await deck.session();
  await deck.invoke('sessions.send', { sessionId, text: 'Go.' });
  await reply.reached;
  const pieces = () => deck.store.all(textRow, "SELECT body ->> 'text' AS text FROM draft_parts ORDER BY id");
  for (const [index, piece] of ['One ', 'two'].entries()) {
    deck.engine.services.drafts.append(sessionId, 'text', piece);
    await deck.store.until(() => pieces()[index]);
  }
  expect(pieces()).toEqual(['One ', 'two']);
  reply.open();
  await deck.settled(sessionId);
  expect([pieces(), await words(deck, sessionId)]).toEqual([[], ['Go.', 'One two']]);
});

test('a reply that fails for good keeps what had streamed', async () => {
  const error = { message: 'Bad request.', type: 'invalid_request_error', code: 400 };
  const deck = await openDeck(() => ({ text: 'First, the', error }));
  const sessionId = await deck.session();
  await deck.say(sessionId, 'Go.');
  expect(await words(deck, sessionId)).toEqual(['Go.', 'First, the', 'error']);
});

test('a stopped synthesis takes no other words for its own, and can be asked for again', async () => {
  const tries = [{ text: 'Let me look.', scripts: ['true'] }, { text: 'In sum', hang: true }, 'Yes, I am.'];
  const manager = (request) =>
    request.messages.some(({ text }) => text?.includes('Write the synthesis'))
      ? (tries.shift() ?? admiral(request))
      : admiral(request);
  const deck = await openDeck(team({ manager }), { files: workflowFiles('one', [{ id: 'look' }]) });
  const runId = await deck.start('one');
  const { managerId: sessionId } = await deck.invoke('runs.view', { runId });
  await expect(deck.invoke('runs.synthesize', { runId })).rejects.toThrow('no synthesis to ask for');
  await streamed(deck, sessionId, 'In sum');
  await deck.invoke('sessions.send', { sessionId, text: 'Are you there?' });
  await deck.invoke('sessions.cancel', { sessionId, answersQueued: true });
  expect(await deck.rest(runId)).toMatchObject({ status: 'completed', synthesis: null, lacksSynthesis: true });

  await deck.invoke('runs.synthesize', { runId });
  expect(await deck.rest(runId)).toMatchObject({ synthesis: 'That is the report.', lacksSynthesis: false });
});

test.each([
  ['$ ls -a ', 'ls -a'],
  ['$\tls', 'ls'],
  ['$ 7z l a.zip', '7z l a.zip'],
  ['$', ''],
  ['$5 per run is too much', undefined],
  ['$ 5.50 per run is too much', undefined],
  ['$HOME is not set', undefined],
  ['$(rm x) fails, why?', undefined],
  [' $ ls', undefined],
])('the command in %j is %j', (message, script) => {
  expect(scriptIn(message)).toBe(script);
});

test('a message that starts with a price goes to the agent', async () => {
  const deck = await openDeck(longOrEcho);
  const { reply } = await deck.say(await deck.session(), '$5 per run is too much');
  expect(reply.text).toBe('Re: $5 per run is too much');
});

test('a turn that used all its steps continues with as many again', async () => {
  const replies = [{ scripts: ['true'] }, { scripts: ['true'] }, 'Done.'];
  const deck = await openDeck(() => replies.shift(), { env: { MAX_STEPS: '2' } });
  const sessionId = await deck.session();
  await deck.say(sessionId, 'Loop.');
  expect(await deck.invoke('sessions.view', { sessionId })).toMatchObject({ state: 'failed', isOutOfSteps: true });
  const { stderr } = await deck.invoke('sessions.answers', { sessionIds: [sessionId] });
  expect(stderr).toContain(`To continue: quarterdeck chat resume ${sessionId}`);
  await deck.invoke('sessions.resume', { sessionId });
  await deck.settled(sessionId);
  expect(await deck.invoke('sessions.view', { sessionId })).toMatchObject({ state: 'completed', isOutOfSteps: false });
  expect(deck.server.requests.at(-1).messages.at(-1).text).toContain('all your steps again');
});
