import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Worktrees } from '../../src/main/features/seats/worktrees.ts';
import { appendEvent } from '../../src/main/sessions/events.ts';
import { countRow } from '../../src/main/platform/database/columns.ts';
import { Store } from '../../src/main/platform/database/store.ts';
import { deleteAndFree } from '../../src/main/features/disk-space/deletion.ts';
import { line, obedient } from '../peers/scripted.ts';
import { attach, openDeck } from '../support/deck.ts';
import { git, makeRepository, writeFiles } from '../support/folders.ts';
import { taskFile } from '../support/task-team.ts';
import { fanOut } from '../support/workflow-files.ts';
import { openTaskDeck } from '../tasks/driving.ts';
import { respond } from './formats.ts';

const MEBIBYTE = 1024 * 1024;
const EVENT_BYTES = 16 * 1024;

const sizeOf = (view, wanted) => view.areas.find(({ area }) => area === wanted).bytes;
const partOf = (view, wanted) => view.database.find(({ part }) => part === wanted).bytes;
const rows = ({ store }, table) => store.one(countRow, `SELECT count(*) AS count FROM ${table}`);

async function sessionOf(deck, mebibytes) {
  const sessionId = await deck.session();
  const event = { kind: 'input', origin: 'person', text: 'x'.repeat(EVENT_BYTES) };
  deck.store.transaction(() => {
    for (let bytes = 0; bytes < mebibytes * MEBIBYTE; bytes += EVENT_BYTES) appendEvent(deck.store, sessionId, event);
  });
  return sessionId;
}

test('a session of 173 MiB is read by the page, shown by its size, and freed while other commands are answered', async () => {
  const deck = await openDeck(obedient);
  const { invoke, workspace } = deck;
  const [large, small] = [await sessionOf(deck, 173), await deck.session()];
  await deck.say(small, 'Hello');
  const answers = [
    await invoke('sessions.list', { workspace, limit: 50 }),
    await invoke('sessions.view', { sessionId: large }),
    await invoke('sessions.transcript', { sessionId: large, limit: 50 }),
  ];
  expect(JSON.stringify(answers).length).toBeLessThan(MEBIBYTE);
  const before = await invoke('storage.view');
  expect(before.sessions.map(({ id }) => id)).toEqual([large, small]);
  expect(before.sessions[0].bytes / MEBIBYTE).toBeCloseTo(174.3, 0);
  expect(sizeOf(before, 'database')).toBeGreaterThan(173 * MEBIBYTE);

  const sizes = new Set();
  let watcher;
  const watch = () => {
    sizes.add(deck.store.size().bytes);
    watcher = setImmediate(watch);
  };
  watch();
  await Promise.all([invoke('sessions.delete', { sessionId: large }), deck.say(small, 'Again')]);
  clearImmediate(watcher);
  expect(sizes.size).toBeGreaterThan(100);
  expect(sizeOf(await invoke('storage.view'), 'database')).toBeLessThan(MEBIBYTE);
  expect((await deck.events(small)).at(-1).reply.text).toBe('Heard: Again');
});

test('a deletion that a quit cut off is finished at the next start', async () => {
  const first = await openDeck(obedient);
  const sessionId = await sessionOf(first, 100);
  await first.close();
  const store = new Store(first.store.file);
  // A fast machine deletes it all in one slice, so the clock is made to end the slice after one step.
  let now = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => (now += 1000));
  const deleting = deleteAndFree(store, first.home, sessionId);
  clock.mockRestore();
  store.close();
  await deleting;

  const deck = attach(first, { drives: 'adopted' });
  expect(rows(deck, 'events')).toBeGreaterThan(0);
  expect(await deck.invoke('sessions.list', { workspace: deck.workspace, limit: 9 })).toEqual([]);
  const window = attach(first);
  await expect.poll(() => window.store.size().bytes, { timeout: 20_000 }).toBeLessThan(MEBIBYTE);
  expect(rows(deck, 'sessions')).toBe(0);
});

test('deleting sessions leaves none of their files, undo records, runs or build output, and keeps their spend', async () => {
  const deck = await openDeck(respond, { files: { ...fanOut(), '.gitignore': 'out/\n' } });
  const { invoke, home } = deck;
  const editor = await deck.session();
  const build = 'mkdir out; for f in out/built applied staged; do head -c 2000000 /dev/urandom > $f; done';
  await line(deck, editor, `host sh -c '${build}'; cp staged /tmp/copy; chat wait $(chat create Hello)`);
  await invoke('changes.apply', { id: editor, paths: ['applied'] });
  const { managerId } = await deck.run('fan');

  const before = await invoke('storage.view');
  expect(before.sessions[0]).toMatchObject({ id: editor, staged: 1 });
  expect(before.sessions[0].bytes).toBeGreaterThan(6_000_000);
  expect(partOf(before, 'files')).toBeGreaterThanOrEqual(4_000_000);
  expect(partOf(before, 'undo')).toBeGreaterThanOrEqual(2_000_000);
  expect(sizeOf(before, 'cache')).toBeGreaterThan(2_000_000);
  expect(before.database.reduce((sum, { bytes }) => sum + bytes, 0)).toBe(sizeOf(before, 'database'));

  const { today } = await invoke('activity.view');
  for (const sessionId of [editor, managerId]) await invoke('sessions.delete', { sessionId });
  const after = await invoke('storage.view');
  expect(after.database.filter(({ bytes }) => bytes > 0)).toMatchObject([{ part: 'other' }]);
  expect(sizeOf(after, 'database')).toBeLessThan(MEBIBYTE);
  expect(rows(deck, 'layers')).toBe(0);
  expect(readdirSync(join(home, 'cache')).filter((name) => name !== 'tidied')).toEqual([]);
  expect((await invoke('activity.view')).today).toEqual(today);
});

test('pruning worktrees removes the idle and clean ones, keeps their branches, and says why the others stay', async () => {
  const deck = await openDeck(obedient);
  const repository = makeRepository(onTestFinished, { '.gitignore': 'modules/\n', 'a.txt': 'a' });
  git(repository, 'config', 'status.showUntrackedFiles', 'no');
  const worktrees = new Worktrees(deck.home, repository, deck.environment);
  const tops = {};
  for (const name of ['busy', 'clean', 'detached', 'edited', 'new'])
    tops[name] = (await worktrees.addForSeat(name)).top;
  writeFiles(tops.clean, { 'modules/large': Buffer.alloc(3 * MEBIBYTE, 1) });
  writeFiles(tops.edited, { 'a.txt': 'b' });
  writeFiles(tops.new, { 'b.txt': 'b' });
  git(tops.detached, 'switch', '--quiet', '--detach');
  const seat = spawn('cat', { cwd: tops.busy });
  onTestFinished(() => seat.kill());
  await once(seat, 'spawn');

  const { freedBytes, kept } = await deck.invoke('storage.prune', { area: 'worktrees' });
  expect(freedBytes).toBeGreaterThan(3 * MEBIBYTE);
  expect(kept.map((sentence) => basename(sentence)).toSorted()).toEqual([
    'busy: a program is running in it.',
    'detached: it is on no branch, so its commits would be lost.',
    'edited: it has uncommitted work.',
    'new: it has uncommitted work.',
  ]);
  expect(Object.keys(tops).filter((name) => !existsSync(tops[name]))).toEqual(['clean']);
  expect(git(repository, 'branch', '--list', 'seat/clean')).toContain('seat/clean');
});

test("outside agents' files are counted, and pruned once none runs, except for a sign-in", async () => {
  const { invoke, home } = await openDeck(respond);
  const files = [
    'adapters/one/1.0/a',
    'codex/me/auth.json',
    'codex/me/.tmp/b',
    'codex/me/sessions/c',
    'agent-sessions/s/d',
  ];
  writeFiles(home, Object.fromEntries(files.map((path) => [path, 'Text.'])));
  const agent = spawn('sleep', ['60'], { cwd: join(home, 'agent-sessions/s') });
  onTestFinished(() => agent.kill());
  await once(agent, 'spawn');
  expect(await invoke('storage.prune', { area: 'adapters' })).toMatchObject({
    freedBytes: 0,
    kept: [expect.any(String)],
  });

  agent.kill();
  await once(agent, 'exit');
  for (const area of ['adapters', 'codex'])
    expect((await invoke('storage.prune', { area })).freedBytes).toBeGreaterThan(0);
  expect(['adapters', 'codex/me'].flatMap((folder) => readdirSync(join(home, folder)))).toEqual(['auth.json']);
});

test('pruning keeps the bundle of an open task, the newest backup and the current log', async () => {
  const deck = await openTaskDeck(respond);
  const { invoke, home, workspace } = deck;
  await deck.drive(taskFile());
  await invoke('tasks.start', { workspace, text: taskFile({ id: 'open' }), driver: 'manual', pipeline: false });
  await invoke('storage.backUp');
  const newest = await invoke('storage.backUp');
  writeFiles(home, { 'logs/quarterdeck-1-1.log': 'Old.\n' });

  for (const area of ['bundles', 'backups', 'logs']) {
    expect((await invoke('storage.prune', { area })).freedBytes).toBeGreaterThan(0);
  }
  const left = ['tasks', 'backups', 'logs'].flatMap((folder) => readdirSync(join(home, folder)));
  expect(left).toEqual(['open', newest.name, 'quarterdeck.log']);
  expect((await deck.task()).stage).toBe('passed');
});
