import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { countRow } from '../../src/main/platform/database/columns.ts';
import { appendNote, eventsAfter, eventsBefore, latestEventId } from '../../src/main/sessions/events.ts';
import { createSessionLike } from '../../src/main/sessions/new-session.ts';
import { deleteSession, shedEvents } from '../../src/main/sessions/removal.ts';
import { getSession } from '../../src/main/sessions/session.ts';
import { endHistory, findEventId, shareHistory } from '../../src/main/sessions/shared-history.ts';
import { openDeck } from '../support/deck.ts';

const stored = (store) => store.one(countRow, 'SELECT count(*) AS count FROM events');
const idsOf = (events) => events.map(({ id }) => id);

test('after any order of forks, rewinds and half-done deletions, each history is whole and no event is left over', async () => {
  const { store, session } = await openDeck(() => 'Hello.');
  const model = getSession(store, await session());
  const move = fc.tuple(fc.constantFrom('add', 'add', 'fork', 'rewind', 'doom', 'shed', 'delete'), fc.nat(), fc.nat());

  function play(moves) {
    const histories = new Map();
    const doomed = [];
    const create = (history) => {
      const { id } = createSessionLike(store, model, '');
      histories.set(id, history);
      return id;
    };
    const copy = (id, before) => {
      const copyId = create(histories.get(id).filter((event) => event < before));
      shareHistory(store, id, copyId, before);
      return copyId;
    };
    for (const [kind, which, where] of moves) {
      const id = [...histories.keys()][which % histories.size] ?? create([]);
      const history = histories.get(id);
      if (kind === 'add' || history.length === 0) {
        for (let count = 0; count <= where % 3; count++) {
          appendNote(store, id, { kind: 'notice', title: 'Note' });
          history.push(latestEventId(store));
        }
      } else if (kind === 'fork') copy(id, history[where % history.length]);
      else if (kind === 'rewind') {
        const keeperId = copy(id, latestEventId(store) + 1);
        endHistory(store, id, history.splice(where % history.length)[0], keeperId);
      } else if (kind === 'doom') {
        histories.delete(id);
        doomed.push(id);
      } else if (doomed.length > 0) {
        if (kind === 'shed') shedEvents(store, doomed[which % doomed.length], 2);
        else deleteSession(store, getSession(store, doomed.splice(which % doomed.length, 1)[0]));
      }
      for (const [sessionId, events] of histories) {
        expect(idsOf(eventsAfter(store, sessionId, 0))).toEqual(events);
        expect(idsOf(eventsBefore(store, sessionId, Infinity, 2))).toEqual(events.slice(-2));
        const thirds = events.filter((event) => event % 3 === 0);
        const found = ['first', 'last'].map((end) => findEventId(store, sessionId, end, 'id % ? = 0', 3));
        expect(found).toEqual([thirds[0], thirds.at(-1)]);
      }
    }
    for (const id of doomed) deleteSession(store, getSession(store, id));
    expect(stored(store)).toBe(new Set([...histories.values()].flat()).size);
    for (const id of histories.keys()) deleteSession(store, getSession(store, id));
    expect(stored(store)).toBe(0);
  }

  const moves = fc.array(move, { minLength: 20, maxLength: 40 });
  await fc.assert(
    fc.property(moves, (chosen) => store.transaction(() => play(chosen))),
    { seed: 7, numRuns: 100 },
  );
});

test('a fork stores none of its history again, and keeps it, searchable, when the original is rewound or deleted', async () => {
  const { store, session, say, invoke, events, workspace } = await openDeck(() => 'Hello.');
  const sessionId = await session();
  for (const text of ['First', 'About the zebra', 'About the walrus']) await say(sessionId, text);
  const holders = async (query) => (await invoke('search.text', { workspace, query })).hits.map((hit) => hit.sessionId);
  const before = stored(store);

  const messageId = (await invoke('rewind.messages', { sessionId })).at(-1).id;
  const { sessionId: forkId } = await invoke('rewind.fork', { sessionId, messageId });
  expect(stored(store)).toBe(before + 1);
  expect(await holders('zebra')).toEqual([sessionId]);
  expect((await invoke('sessions.recent', { workspace })).latest).toBe(forkId);

  const history = await events(forkId);
  const zebraId = (await invoke('rewind.messages', { sessionId }))[1].id;
  const { keptId } = await invoke('rewind.back', { sessionId, messageId: zebraId });
  expect([await holders('zebra'), await holders('walrus')]).toEqual([[forkId], [keptId]]);
  await invoke('sessions.delete', { sessionId: keptId });
  await invoke('sessions.delete', { sessionId });
  expect(await events(forkId)).toEqual(history);
  expect([await holders('zebra'), await holders('walrus')]).toEqual([[forkId], []]);
});
