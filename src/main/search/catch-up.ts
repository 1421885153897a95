import { setTimeout as sleep } from 'node:timers/promises';
import { countRow, numericIdRow } from '../store/columns.ts';
import type { Store } from '../store/store.ts';
import { KEYS_A_SOURCE, SOURCES, type Passage, type Source } from './sources.ts';
import { wordsOf } from './words.ts';

/** About a frame. The window, and every other process that writes, waits for one slice at most. */
const SLICE_MS = 15;
/** Lets a process that waits for the write lock take it. */
const REST_MS = 4;

/** Only a search writes to the index, so that neither an agent's step nor a send pays for it. False if `patienceMs` ran out. */
export async function catchUp(store: Store, patienceMs: number): Promise<boolean> {
  const giveUpAt = performance.now() + patienceMs;
  for (const source of SOURCES.toReversed()) {
    while (nextPassage(store, source, indexedUpTo(store, source))) {
      if (performance.now() > giveUpAt) return false;
      store.transaction(() => indexSlice(store, source));
      await sleep(REST_MS);
    }
  }
  return true;
}

function indexSlice(store: Store, source: Source): void {
  const until = performance.now() + SLICE_MS;
  let upTo = indexedUpTo(store, source);
  for (let passage; (passage = nextPassage(store, source, upTo));) {
    const id = BigInt(source.number * KEYS_A_SOURCE + passage.key);
    store.run('INSERT OR REPLACE INTO search_index (rowid, words) VALUES (?, ?)', id, wordsOf(passage.text).join(' '));
    store.run('DELETE FROM search_outdated WHERE source = ? AND key = ?', source.number, passage.key);
    upTo = Math.max(upTo, passage.key);
    if (performance.now() > until) break;
  }
  store.run('INSERT OR REPLACE INTO search_progress (source, up_to) VALUES (?, ?)', source.number, upTo);
}

function indexedUpTo(store: Store, { number }: Source): number {
  return store.get(countRow, 'SELECT up_to AS count FROM search_progress WHERE source = ?', number) ?? 0;
}

function nextPassage(
  store: Store,
  { number, table, key, columns, joins, row }: Source,
  after: number,
): Passage | undefined {
  const select = `SELECT ${key} AS key, ${columns} FROM ${table} ${joins}`;
  const outdated = store.get(numericIdRow, 'SELECT key AS id FROM search_outdated WHERE source = ?', number);
  if (outdated !== undefined) return store.one(row, `${select} WHERE ${key} = ?`, outdated);
  return store.get(row, `${select} WHERE ${key} > ? ORDER BY ${key} LIMIT 1`, after);
}
