import { expect, test, vi } from 'vitest';
import { recordApply } from '../../src/main/core/files/apply/history.ts';
import { LayerTree } from '../../src/main/core/files/layer-tree.ts';
import { appendEvent } from '../../src/main/sessions/events.ts';
import { createSessionLike } from '../../src/main/sessions/new-session.ts';
import { keepResult } from '../../src/main/sessions/run-check.ts';
import { getSession } from '../../src/main/sessions/session.ts';
import { openDeck } from '../support/deck.ts';

const AS_IT_IS = { parse: (row) => row };
/** These hold only work under way, or a row for each process. */
const SMALL = /^SCAN (inputs|journal|leases|filled_layers)\b/;
const PARTIAL_INDEXES = "SELECT name FROM sqlite_schema WHERE type = 'index' AND sql LIKE '%WHERE%'";

/** The statements that `work` runs, each with its parameters. */
async function statementsOf(store, work) {
  const reads = ['get', 'one', 'all'].map((method) => vi.spyOn(store, method));
  const writes = vi.spyOn(store, 'run');
  await work();
  const calls = [...reads.flatMap((spy) => spy.mock.calls.map((call) => call.slice(1))), ...writes.mock.calls];
  for (const spy of [...reads, writes]) spy.mockRestore();
  return calls;
}

/** The steps of their plans that read a whole table which grows, or that match `also`. */
function scansIn(store, calls, also?) {
  const names = (sql) => store.all(AS_IT_IS, sql).map(({ name }) => name);
  const tables = new Set([...names("SELECT name FROM sqlite_schema WHERE type = 'table'"), 'session', 'root']);
  const partial = new Set(names(PARTIAL_INDEXES));
  return [...new Map<string, unknown[]>(calls.map(([sql, ...parameters]) => [sql, parameters]))].flatMap(
    ([sql, parameters]) =>
      store
        .all(AS_IT_IS, `EXPLAIN QUERY PLAN ${sql}`, ...parameters)
        .filter(({ detail }) => {
          const [verb, table, ...how] = detail.split(' ');
          const isScan = verb === 'SCAN' && tables.has(table) && !SMALL.test(detail) && !partial.has(how.at(-1));
          return isScan || also?.test(detail);
        })
        .map(({ detail }) => `${detail}: ${sql}`),
  );
}

test('no step of a turn, and no pass of the driver, reads a whole table that grows', async () => {
  const deck = await openDeck(({ last }) => (last.role === 'tool' ? 'Done.' : { scripts: ['echo a > a.txt'] }));
  const sessionId = await deck.session();
  const calls = await statementsOf(deck.store, () => deck.say(sessionId, 'Go.'));
  expect(calls.length).toBeGreaterThan(50);
  expect(scansIn(deck.store, calls)).toEqual([]);
});

test("the window's lists read neither every session nor every call, and judge unchanged checks once", async () => {
  const { store, engine, workspace, session, say } = await openDeck(() => 'Done.');
  const id = await session();
  await say(id, '$ echo a > a.txt');
  const check = { command: 'make', outcome: 'passed', exit_code: 0, output: '' };
  keepResult(store, { rootId: id, source: id, fingerprint: 'older' }, { cwd: '', check });
  const lists = 'changes.list checks.lapses activity.view spend.report workspaces.unfinished'.split(' ');
  const refresh = () => statementsOf(store, () => lists.map((name) => engine.read(name, { workspace, days: 1 })));

  const [first, second] = [await refresh(), await refresh()];
  const ofWholeWorkspace = /^SEARCH (?:calls |\w+ USING .*(?:by_parent|by_workspace|listed) .*workspace=)/;
  expect(scansIn(store, first, ofWholeWorkspace)).toEqual([]);
  const judges = (calls) => calls.some(([sql]) => sql.includes('GROUP BY fingerprint'));
  expect([judges(first), judges(second)]).toEqual([true, false]);
  expect(engine.read('checks.lapses', { workspace })).toEqual({ [id]: 'checks_outdated' });
});

test('the list of changes has every staged set of its workspace, and only the latest that were applied', async () => {
  const { store, invoke, workspace, session, say } = await openDeck(() => 'Done.');
  const first = getSession(store, await session());
  await say(first.id, '$ echo a > a.txt');
  const later = Array.from({ length: 52 }, () => createSessionLike(store, first, 'Applied'));
  for (const { layerId } of later) recordApply(store, layerId, 1, []);
  store.run("UPDATE sessions SET workspace = '/elsewhere' WHERE id = ?", later.at(-1).id);
  const listed = (await invoke('changes.list', { workspace })).map(({ id }) => id);
  expect(new Set(listed)).toEqual(new Set([first, ...later.slice(1, -1)].map(({ id }) => id)));
});

test('going back, and asking how a session stands, load only the end of a long history', async () => {
  const { store, invoke, session, say } = await openDeck(() => 'Done.');
  const [sessionId, reader] = [await session(), await session()];
  const reply = { text: 'Old.', reasoning: '', toolCalls: [], stop: 'end' };
  for (let turn = 0; turn < 100; turn++) appendEvent(store, sessionId, { kind: 'reply', model: 'test-model', reply });
  const { id: messageId } = await say(sessionId, '$ true');
  const all = vi.spyOn(store, 'all');
  const { output } = await say(reader, `$ chat state ${sessionId}; chat read ${sessionId} --tail 2`);
  expect(output.stdout).toMatch(/"turn_index": ?100,[^]*Old\./);
  await invoke('rewind.fork', { sessionId, messageId });
  await invoke('rewind.back', { sessionId, messageId });
  const loaded = all.mock.results.flatMap(({ value }) => value).filter((row) => row.reply);
  expect(loaded.length).toBeLessThan(10);
});

test('a walk of the workspace does not ask the database about every folder', async () => {
  const folders = Array.from({ length: 300 }, (_, index) => `folder${index}`);
  const files = Object.fromEntries(folders.map((folder) => [`${folder}/old`, '']));
  const { store, workspace, session, say } = await openDeck(() => 'Done.', { files });
  const { id, layerId } = getSession(store, await session());
  await say(id, '$ mv folder299/old folder299/new');
  const tree = new LayerTree(store, layerId, workspace);
  const calls = await statementsOf(store, () => folders.map((folder) => tree.list(folder)));
  expect(calls.length).toBeLessThan(110);
  expect([...tree.list('folder299').keys()]).toEqual(['new']);
});

test.each(['sessions', 'layers', 'needs', 'runs', 'system_prompts'])(
  'a row of %s is deleted by indexes alone',
  async (table) => {
    const { store } = await openDeck(() => 'Done.');
    const plan = store.all(AS_IT_IS, `EXPLAIN QUERY PLAN DELETE FROM ${table} WHERE rowid = 1`);
    expect(plan.filter(({ detail }) => detail.startsWith('SCAN'))).toEqual([]);
  },
);
