import { expect, test } from 'vitest';
import { unappliedFilesUnder } from '../../src/main/features/changes/sets.ts';
import { openDeck } from '../support/deck.ts';
import { CHECKED, taskFile, worker } from '../support/task-team.ts';
import { admiral, isAdmiral, roundOf } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { openTaskDeck } from '../tasks/driving.ts';
import { numbered, snapshot } from './staging.ts';

const ROUNDS = ['first', 'second'].map((id) => ({ id, profile: 'coder' }));
const files = { 'a.txt': numbered(), ...workflowFiles('edit', ROUNDS) };
const EDITS = {
  first: "sed -i 's/line 2$/first/' a.txt",
  second: "sed -i 's/line 8/second/' a.txt; printf '\\0' > b.bin",
};

function respond(request) {
  if (isAdmiral(request)) return admiral(request);
  if (request.last.role === 'tool') return 'Done.';
  const wish = /Call it (\w+)/.exec(request.last.text)?.[1];
  return { scripts: [wish ? `sed -i '2s/.*/${wish}/' a.txt` : EDITS[roundOf(request)]] };
}

async function finishedRun() {
  const deck = await openDeck(respond, { files });
  const { id, managerId, leaders } = await deck.run('edit');
  return { ...deck, id, managerId, leaders };
}

test("a run's changes have counts and authors, and its manager hears of each decision", async () => {
  const { invoke, workspace, store, events, id, managerId } = await finishedRun();
  const before = snapshot(workspace);
  const view = async () => (await invoke('changes.view', { id })).files;
  const staged = await view();
  expect(staged).toMatchObject([
    { path: 'a.txt', status: 'modified', added: 2, removed: 2, authors: [{ title: 'first' }, { title: 'second' }] },
    { path: 'b.bin', status: 'added', kind: 'binary', authors: [{ title: 'second' }] },
  ]);
  expect(await invoke('changes.file', { id, path: 'b.bin' })).toMatchObject({
    after: null,
    withheld: 'This is a binary file.',
  });
  expect(unappliedFilesUnder(store, managerId)).toBe(2);

  await invoke('changes.apply', { id });
  expect(await invoke('changes.list', { workspace })).toMatchObject([
    { id, kind: 'run', sessionId: managerId, partOf: managerId, files: 0, isLive: false, applied: { files: 2 } },
    { id: managerId, kind: 'session', partOf: null, files: 0, applied: { files: 2 } },
  ]);
  await invoke('changes.undo', { id });
  expect([snapshot(workspace), await view()]).toEqual([before, staged]);
  await invoke('changes.discard', { id });
  expect(await invoke('changes.list', { workspace })).toMatchObject([{ files: 0, discarded: { files: 2 } }]);
  expect((await events(managerId)).slice(-3).map(({ card }) => card.title)).toEqual([
    'Applied 2 files',
    'Undid the apply of 2 files',
    'Discarded 2 files',
  ]);
});

test('comments on a finished run reach one agent, whose edits join the same diff on the same budget', async () => {
  const { invoke, settled, events, id, managerId } = await finishedRun();
  const comment = (text, line = 2) => invoke('changes.comment', { id, path: 'a.txt', side: 'after', line, text });
  const spent = async () => (await invoke('runs.view', { runId: id })).usage.tokens;
  const before = await spent();
  await expect(comment('Where?', 11)).rejects.toThrow('a.txt has 10 lines after the change');

  const { sessionId } = await comment('Call it better');
  expect((await invoke('changes.view', { id })).isLive).toBe(true);
  await settled(managerId);
  expect((await events(sessionId))[0]).toMatchObject({
    origin: 'person',
    text: 'Review comment on a.txt, line 2:\n\n> first\n\nCall it better',
  });
  expect(await comment('Call it best')).toEqual({ sessionId, title: 'Reviser' });
  await settled(managerId);

  const { after, authors } = await invoke('changes.file', { id, path: 'a.txt' });
  expect(after).toBe(numbered({ 2: 'best', 8: 'second' }));
  expect(authors.map(({ title }) => title)).toEqual(['first', 'second', 'Reviser']);
  expect((await events(managerId)).at(-1).text).toContain('now staged in your files: a.txt');
  expect(await spent()).toBeGreaterThan(before);
});

test("a comment on a session's change goes to that session, which later learns that it was applied", async () => {
  const { session, say, invoke, settled, server } = await openDeck(respond, { files });
  const id = await session({ profile: 'coder' });
  await say(id, 'Call it draft');
  await invoke('changes.comment', { id, path: 'a.txt', side: 'before', line: 2, text: 'Call it final' });
  await settled(id);
  expect((await invoke('changes.file', { id, path: 'a.txt' })).after).toBe(numbered({ 2: 'final' }));
  await invoke('changes.apply', { id });
  await say(id, 'Call it next');
  expect(JSON.stringify(server.requests.at(-1).messages)).toContain('the person applied these to the real folder');
});

test.each(['apply', 'discard'])('%s takes nothing that has changed or arrived since it was shown', async (verb) => {
  const { session, say, invoke, workspace } = await openDeck(respond, { files });
  const id = await session({ profile: 'coder' });
  const before = snapshot(workspace);
  const look = async () => (await invoke('changes.view', { id })).files.map(({ path, stamp }) => [path, stamp]);
  await say(id, '$ echo 1 > one; echo 2 > two; echo 3 > three');
  const seen = await look();
  await say(id, '$ echo 9 > one; chmod +x two; echo 4 > four');
  await expect(invoke(`changes.${verb}`, { id, seen })).rejects.toThrow('four, one, two changed after you last looked');
  expect([snapshot(workspace), (await look()).length]).toEqual([before, 4]);
  await invoke(`changes.${verb}`, { id, seen, paths: ['three'] });
  await invoke(`changes.${verb}`, { id, seen: await look() });
  expect(await look()).toEqual([]);
});

test('the files of a set are read again only when it has changed', async () => {
  const { session, say, invoke } = await openDeck(respond, { files });
  const [id, other] = [await session({ profile: 'coder' }), await session({ profile: 'coder' })];
  const view = async () => (await invoke('changes.view', { id })).files;
  await say(id, '$ echo 1 > one');
  const first = await view();
  await say(other, '$ echo 2 > one');
  await say(id, '$ cat one a.txt > /tmp/both');
  expect(await view()).toBe(first);
  await say(id, '$ echo 2 >> one');
  expect(await view()).toMatchObject([{ added: 2 }]);
});

test('a comment on a verified task goes to its agent, and the follow-up is checked before it joins', async () => {
  const deck = await openTaskDeck(worker('echo 42 > src/answer.txt', 'echo why > src/note.txt'));
  const { changes, agent } = await deck.drive(taskFile(CHECKED));
  const comment = { id: changes.id, path: 'src/answer.txt', side: 'after', line: 1, text: 'Say why.' };
  expect((await deck.invoke('changes.comment', comment)).sessionId).toBe(agent.sessionId);
  expect(await deck.ended()).toMatchObject({ stage: 'passed', agent: { attempts: 2 } });
  expect(await deck.offered()).toMatchObject([{ id: changes.id, files: 2 }]);
});

test('the changes program shows what is under a session, and can change nothing', async () => {
  const { say, session, id, managerId } = await finishedRun();
  const run = async (sessionId, line) => (await say(sessionId, `$ changes ${line}`)).output;
  expect((await run(managerId, 'list')).stdout).toBe(
    `${id}  edit  (2 files staged; a step of ${managerId})\n${managerId}  edit  (2 files staged)\n`,
  );
  expect((await run(managerId, `list ${id}`)).stdout).toContain('M a.txt  +2 -2  by first, second\nA b.bin  binary');
  expect((await run(managerId, `diff ${id} /workspace/a.txt`)).stdout).toContain('-line 2\n+first\n');
  expect(await run(managerId, `apply ${id}`)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('unknown'),
  });
  expect((await run(await session(), `diff ${id}`)).stderr).toContain('is not yours to see');
});
