import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { spendSince } from '../../src/main/core/budget/spend.ts';
import { countRow } from '../../src/main/platform/database/columns.ts';
import { attach, makeWorld, openDeck } from '../support/deck.ts';
import { below, hanging, line, obedient, view } from './scripted.ts';

test('deleting a tree that another engine drives leaves only what it spent, and its retired addresses', async () => {
  const faults = vi.spyOn(console, 'error');
  onTestFinished(() => faults.mockRestore());
  const world = await makeWorld(obedient);
  const [driver, other] = [attach(world), attach(world, { drives: 'adopted' })];
  const root = await driver.session();
  await line(driver, root, 'echo a > a.txt; echo b > /tmp/b');
  await driver.invoke('sessions.send', {
    sessionId: root,
    text: `RUN chat wait $(chat create HANG) $(chat create '$ ask-user Why')`,
  });
  await expect
    .poll(async () => [hanging(driver).length, (await other.invoke('needs.list')).length], { timeout: 20_000 })
    .toEqual([1, 1]);
  const before = spendSince(other.store, 0).tokens;

  await other.invoke('sessions.delete', { sessionId: root });
  expect(spendSince(other.store, 0).tokens).toBeGreaterThan(before);
  await expect.poll(() => hanging(driver)[0].signal.aborted).toBe(true);
  await driver.close();
  const kept = other.store
    .all(
      z.object({ name: z.string() }),
      "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'",
    )
    .flatMap(({ name }) => (other.store.one(countRow, `SELECT count(*) AS count FROM ${name}`) > 0 ? name : []));
  expect(kept).toEqual([
    'ledgers',
    'calls',
    'addresses',
    'mail_revision',
    'search_index_data',
    'search_index_config',
    'table_writes',
    'spending',
  ]);
  expect(faults).not.toHaveBeenCalled();
});

test('no table keeps a session or a run from being deleted', async () => {
  const { store } = await openDeck(obedient);
  const blocking = store.all(
    z.object({ name: z.string() }),
    `SELECT name FROM sqlite_schema, pragma_foreign_key_list(name)
     WHERE "table" IN ('sessions', 'runs', 'rounds', 'needs') AND on_delete NOT IN ('CASCADE', 'SET NULL')`,
  );
  expect(blocking).toEqual([]);
});

test('a pause holds the children, and the archive never hides unfinished work', async () => {
  const deck = await openDeck(obedient);
  const sessionId = await deck.session();
  const listed = async (archived) =>
    (await deck.invoke('sessions.list', { workspace: deck.workspace, limit: 5, archived })).length;
  await deck.invoke('sessions.send', { sessionId, text: '$ chat create HANG' });
  await expect.poll(() => hanging(deck), { timeout: 20_000 }).toHaveLength(1);
  const [child] = await below(deck, sessionId);

  await expect(deck.invoke('sessions.pause', { sessionId: child.id })).rejects.toThrow(
    `top-level session is ${sessionId}`,
  );
  await deck.invoke('sessions.pause', { sessionId });
  await expect.poll(() => hanging(deck)[0].signal.aborted).toBe(true);
  expect((await view(deck, child.id)).status).toBe('paused');
  await expect(deck.invoke('sessions.archive', { sessionId, archived: true })).rejects.toThrow('unfinished work');

  await deck.invoke('sessions.cancel', { sessionId });
  await deck.invoke('sessions.archive', { sessionId, archived: true });
  expect([await listed(false), await listed(true)]).toEqual([0, 1]);
  await deck.say(sessionId, 'Back.');
  expect([await listed(false), await listed(true)]).toEqual([1, 0]);
});
