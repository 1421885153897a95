import * as fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { imageTokens } from '../../src/main/core/models/vision.ts';
import { countRow } from '../../src/main/platform/database/columns.ts';
import { attach, detach } from '../../src/shared/images.ts';
import { openRealShell } from '../real-shell/deck.ts';
import { makeAgentWorld } from '../support/agent-world.ts';
import { attach as openOn, openDeck } from '../support/deck.ts';
import { writeFiles } from '../support/folders.ts';
import { png, widthsIn } from '../support/images.ts';
import { EVERYTHING, openMcpShell, overStdio } from '../support/mcp.ts';
import { handIn, items, leaderRequests, obedient, team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';

const add = (deck, content) => deck.invoke('images.attach', { data: Buffer.from(content).toString('base64') });
const stored = ({ store }) => store.one(countRow, 'SELECT count(*) AS count FROM images');
const sent = ({ server }) => server.requests.map(widthsIn);
const told = ({ server }) => JSON.stringify(server.requests.at(-1).messages);
const notes = async (deck, id) =>
  (await deck.events(id)).flatMap(({ kind, card }) => (kind === 'note' ? card.title : []));
const warning = (deck) => deck.invoke('images.warning', { workspace: deck.workspace, models: [null] });

const url = `data:image/png;base64,${png(30, 20).toString('base64')}`;
const text = { type: 'text' };
const source = { type: 'base64', media_type: 'image/png', data: png(30, 20).toString('base64') };

test.each([
  [
    'anthropic-messages',
    [{ content: [{ type: 'tool_result', content: [text, text, { type: 'image', source }] }, { content: 'later' }] }],
  ],
  [
    'openai-chat-completions',
    [
      { role: 'tool', content: expect.stringContaining('a b.png: [image 30x20 ') },
      { role: 'tool', content: 'later' },
      { role: 'user', content: [text, text, { type: 'image_url', image_url: { url, detail: 'high' } }] },
    ],
  ],
  ['openai-responses', [{ output: [{}, {}, { type: 'input_image', image_url: url }] }, { output: 'later' }]],
])("%s carries a person's image and a script's", async (api_type, ending) => {
  const replies = [{ scripts: ["view-image 'a b.png'", 'echo later'] }, 'Seen.'];
  const deck = await openDeck(() => replies.shift(), { model: { api_type }, files: { 'a b.png': png(30, 20) } });
  expect((await deck.say(await deck.session(), await add(deck, png(10, 10)))).reply.text).toBe('Seen.');
  expect(sent(deck)).toEqual([[10], [10, 30]]);
  const { messages, input = messages } = deck.server.requests[1].body;
  expect(input.slice(-ending.length)).toMatchObject(ending);
});

test("an outside agent gets a person's image in its prompt, and a script's in the tool's answer", async () => {
  const replies = [{ scripts: ['view-image ok.png'] }, 'Seen.'];
  const deck = openOn(await makeAgentWorld(() => replies.shift(), { files: { 'ok.png': png(7, 7) } }));
  await deck.say(await deck.session(), await add(deck, png(10, 10)));
  expect(deck.server.requests.map(({ last }) => [last.role, last.text.split('\n').at(-1)])).toEqual([
    ['user', '[image image/png]'],
    ['tool', '[image image/png]'],
  ]);
});

test('what is no image, or is past a limit, is refused with the remedy', async () => {
  const deck = await openDeck(() => '');
  await expect(add(deck, '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')).rejects.toThrow(
    'SVG as text',
  );
  await expect(add(deck, png(5, 5).subarray(0, 14))).rejects.toThrow('damaged');
  await expect(add(deck, png(8001, 1))).rejects.toThrow('8000 pixels');
  await expect(add(deck, png(5, 5, 3_750_000))).rejects.toThrow('3.75 MB');
  expect(stored(deck)).toBe(0);
  const eleven = await Promise.all(Array.from({ length: 11 }, (_, index) => add(deck, png(index + 1, 1))));
  await expect(deck.say(await deck.session(), eleven.join('\n'))).rejects.toThrow('at most 10 images');
});

const FILES = { 'ok.png': png(7, 7) };
const LOOK = 'cp ok.png /tmp/new.png; view-image .env missing.png /tmp/new.png';

test.for(['portable', 'real'])('in the %s shell, view-image reads what the script can, and no secret', async (kind) => {
  const deck = await (kind === 'real' ? openRealShell({ files: FILES }) : openDeck(obedient, { files: FILES }));
  writeFiles(deck.workspace, { '.env': png(9, 9) });
  if (kind === 'real') await deck.run(LOOK);
  else await deck.say(await deck.session(), LOOK);
  expect(sent(deck).at(-1)).toEqual([7]);
  expect(told(deck)).toMatch(/view-image: \.env: .*view-image: missing\.png: .*exit 1/);
});

test("an MCP tool's image is shown", async () => {
  const deck = await openMcpShell({ everything: overStdio(EVERYTHING) });
  await deck.sh('everything call get-tiny-image');
  await deck.say(deck.sessionId, 'What is that?');
  expect(sent(deck)).toEqual([[20]]);
});

test('an image is stored and sent once, outlasts a fork, and goes with its last session', async () => {
  const deck = await openDeck(() => 'Seen.');
  const sessionId = await deck.session();
  await deck.say(sessionId, await add(deck, png(10, 10)));
  await deck.say(sessionId, await add(deck, png(10, 10)));
  expect([stored(deck), sent(deck)]).toEqual([1, [[10], [10]]]);

  const messageId = (await deck.events(sessionId)).findLast(({ kind }) => kind === 'input').id;
  const fork = (await deck.invoke('rewind.fork', { sessionId, messageId })).sessionId;
  await deck.invoke('sessions.delete', { sessionId });
  await deck.say(fork, 'And now?');
  expect(sent(deck).at(-1)).toEqual([10]);
  await deck.invoke('sessions.delete', { sessionId: fork });
  expect(stored(deck)).toBe(0);
});

test('a draft keeps its image, and one that is taken off goes after a day', async () => {
  const deck = await openDeck(() => 'Seen.');
  const sessionId = await deck.session();
  const reference = await add(deck, png(10, 10));
  await add(deck, png(11, 11));
  const ids = [reference.slice(-17, -1)];
  await deck.invoke('images.hold', { ids });
  await deck.say(sessionId, reference);
  await deck.invoke('sessions.delete', { sessionId });
  vi.setSystemTime(Date.now() + 25 * 3_600_000);
  onTestFinished(() => void vi.useRealTimers());
  await deck.invoke('images.hold', { ids });
  expect([stored(deck), await deck.invoke('images.read', { id: ids[0] })]).toMatchObject([
    1,
    { mimeType: 'image/png' },
  ]);
});

test('a call is reserved by the stored pixels, not by bytes or by what a reference claims', async () => {
  const deck = await openDeck(() => ({ text: 'Seen.', usage: { input: 9, output: 1 } }), {
    settings: { session_budget_tokens: 18_000 },
  });
  await deck.say(await deck.session(), await add(deck, png(10, 10, 2_000_000)));
  await deck.say(await deck.session(), (await add(deck, png(4000, 4000))).replace('4000x4000', '1x1'));
  expect(sent(deck)).toEqual([[10]]);
});

test.each([
  ['claude-sonnet-5-5', 2356, 1530, 4675],
  ['gpt-4o', 1024, 1024, 765],
  ['gpt-4o-mini', 2048, 4096, 36_835],
  ['gpt-4.1-nano', 1024, 1024, 2520],
])('%s is reserved at least what it counts for %i by %i, and under twice that', (wireModel, width, height, counted) => {
  const reserved = imageTokens({ wireModel }, { width, height });
  expect([reserved >= counted, reserved < counted * 2]).toEqual([true, true]);
});

test.each([{ vision: false }, { wire_model: 'gpt-oss:20b' }])(
  'a model with %o says that it cannot see',
  async (model) => {
    const deck = await openDeck(() => 'I cannot.', { model });
    const sessionId = await deck.session();
    expect(await warning(deck)).toContain('test-model cannot see images');
    await deck.say(sessionId, await add(deck, png(10, 10)));
    expect([sent(deck), await notes(deck, sessionId)]).toEqual([[[]], ['test-model cannot see images']]);
    expect(told(deck)).toContain('your model cannot see images');
  },
);

test('a server that says it takes no images is believed from then on', async () => {
  const refusal = { status: 500, error: 'image input is not supported - hint: you may need to provide the mmproj' };
  const deck = await openDeck((request) => (widthsIn(request).length > 0 ? refusal : 'I cannot.'));
  expect(await warning(deck)).toBeNull();
  expect((await deck.say(await deck.session(), await add(deck, png(10, 10)))).reply.text).toBe('I cannot.');
  expect(await warning(deck)).toContain('cannot see');
});

test('a refused image is left out from then on, and the others stay', async () => {
  const refusal = { status: 400, error: 'You uploaded an unsupported image.' };
  const deck = await openDeck((request) => (widthsIn(request).includes(13) ? refusal : 'Seen.'));
  const sessionId = await deck.session();
  for (const width of [10, 13, 14]) await deck.say(sessionId, await add(deck, png(width, 1)));
  expect(sent(deck)).toEqual([[10], [10, 13], [10], [10, 14]]);
  expect(told(deck)).toContain('the provider refused it');
  expect([await notes(deck, sessionId), await warning(deck)]).toEqual([['The provider refused 1 image'], null]);
});

test('an image that overflows the window by itself does not fail the conversation', async () => {
  const overflow = { status: 400, error: { message: 'Too long.', code: 'context_length_exceeded' } };
  const deck = await openDeck((request) => (widthsIn(request).length > 0 ? overflow : 'Fine. '.repeat(99)));
  const sessionId = await deck.session();
  await deck.say(sessionId, 'Hello.');
  expect((await deck.say(sessionId, await add(deck, png(10, 1)))).kind).toBe('reply');
  expect(await notes(deck, sessionId)).toEqual(['The provider refused 1 image']);
});

test('no image is blamed for a refusal that has another cause', async () => {
  let answer = { status: 400, error: 'Bad temperature.' };
  const deck = await openDeck(() => answer);
  const sessionId = await deck.session();
  expect((await deck.say(sessionId, await add(deck, png(10, 1)))).message).toContain('Bad temperature');
  answer = 'Seen.';
  await deck.say(sessionId, 'Again.');
  expect(sent(deck)).toEqual([[10], [], [10]]);
});

test('past twenty images the oldest go together, and one comes back when its reference is echoed', async () => {
  const deck = await openDeck(() => 'Seen.');
  const sessionId = await deck.session();
  const all = await Promise.all(Array.from({ length: 22 }, (_, index) => add(deck, png(index + 1, 1))));
  for (const part of [
    [0, 10],
    [10, 20],
    [20, 21],
  ])
    await deck.say(sessionId, all.slice(...part).join('\n'));
  await deck.say(sessionId, `$ echo '${all[0]}'`);
  await deck.say(sessionId, all[21]);
  expect(sent(deck).map(({ length }) => length)).toEqual([10, 20, 10, 12]);
  expect(sent(deck).at(-1).slice(-3)).toEqual([21, 1, 22]);
});

test("a compaction keeps the request's images and the unseen ones, and names the rest", async () => {
  const overflow = { status: 400, error: { message: 'Too long.', code: 'context_length_exceeded' } };
  const replies = ['Seen. '.repeat(300), { scripts: ['view-image ok.png'] }, overflow, 'Summary.', 'Done.'];
  const deck = await openDeck(() => replies.shift(), { files: FILES });
  const sessionId = await deck.session();
  const old = await add(deck, png(10, 10));
  await deck.say(sessionId, old);
  await deck.say(sessionId, await add(deck, png(11, 11)));
  expect(sent(deck).slice(2)).toEqual([[10, 11, 7], [], [11, 7]]);
  expect(told(deck)).toContain(old);
});

test("an image in a run's arg reaches the leaders whose briefs have that arg", async () => {
  const rounds = [{ id: 'look', brief: 'ROUND look {{args.goal}}' }, { id: 'other' }];
  const deck = await openDeck(team({ look: () => handIn(items(0)), other: () => handIn(items(0)) }), {
    files: workflowFiles('two', rounds, { args: ['goal'] }),
  });
  const run = await deck.run('two', { args: { goal: attach('Mend it', [await add(deck, png(10, 10))]) } });
  expect([run.status, leaderRequests(deck.server).map(widthsIn)]).toEqual(['completed', [[10], []]]);
});

test('attaching leaves the typed words as they are', () => {
  const references = ['[image 1x1 0123456789abcdef]', '[image 2x2 fedcba9876543210]'];
  const typed = fc.string({ unit: fc.constantFrom('a', ' ', '\n', '[image]') });
  return fc.assert(
    fc.property(typed, fc.subarray(references), (words, chosen) => {
      expect(detach(attach(words, chosen))).toEqual({ words, references: chosen });
    }),
    { seed: 17 },
  );
});
