import { setImmediate as nextTurn } from 'node:timers/promises';
import { forgetCache } from '../../tools/real-shell/sandbox/cache-upkeep.ts';
import { cacheKeyOf } from '../../tools/real-shell/session-files.ts';
import { cutLoose, deleteSession, setArchived, shedEvents } from '../../sessions/removal.ts';
import { familyOf, findSession, getSession } from '../../sessions/session.ts';
import { setTreePaused } from '../../sessions/turns.ts';
import { idRow, numericIdRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';

/** About a frame. The window, and every other process that writes, waits for one transaction at most. */
const SLICE_MS = 15;
const EVENTS_AT_ONCE = 100;
const FILES_AT_ONCE = 10;

/** Deletes a session with all under it, and gives the disk back its space. */
export async function deleteAndFree(store: Store, home: string, sessionId: string): Promise<void> {
  const doomed = store.transaction(() => {
    const session = getSession(store, sessionId);
    const family = familyOf(store, session);
    if (session.rootId !== sessionId) cutLoose(store, session);
    beginDeletion(store, sessionId);
    return family;
  });
  await deleteTree(store, sessionId);
  for (const { layerId, workspace } of doomed) await forgetCache(home, workspace, cacheKeyOf(layerId));
  await shrink(store);
}

/** Finishes the deletions that a crash or a quit interrupted. */
export async function finishDeletions(store: Store): Promise<void> {
  const begun = store.all(idRow, 'SELECT root_id AS id FROM deletions');
  for (const rootId of begun) await deleteTree(store, rootId);
  if (begun.length > 0) await shrink(store);
}

export async function shrink(store: Store): Promise<void> {
  while (store.isOpen && store.shrinkStep()) await nextTurn();
}

function beginDeletion(store: Store, rootId: string): void {
  store.run('INSERT OR IGNORE INTO deletions (root_id) VALUES (?)', rootId);
  setTreePaused(store, rootId, true);
  setArchived(store, rootId, true);
}

async function deleteTree(store: Store, rootId: string): Promise<void> {
  const steps = deletionSteps(store, rootId);
  const slice = () => {
    const until = performance.now() + SLICE_MS;
    while (!steps.next().done) if (performance.now() > until) return true;
    return false;
  };
  while (store.isOpen && store.transaction(slice)) await nextTurn();
}

/** The large tables are emptied first, a few rows at a time, so that the final cascade has little to delete. */
function* deletionSteps(store: Store, rootId: string): Generator<void> {
  function* drain(table: string, where: string, layerId: number) {
    const sql = `DELETE FROM ${table} WHERE rowid IN (SELECT rowid FROM ${table} WHERE ${where} LIMIT ${FILES_AT_ONCE})`;
    while (store.run(sql, layerId).changes > 0) yield;
  }
  // Another process may be finishing the same deletion.
  const root = findSession(store, rootId);
  if (!root) return;
  const family = familyOf(store, root);
  for (const layerId of layersOver(store, [root.layerId, ...family.map(({ tmpLayerId }) => tmpLayerId)])) {
    yield* drain('applied_entries', 'apply_id IN (SELECT id FROM applies WHERE layer_id = ?)', layerId);
    for (const table of [
      'applied_pieces',
      'step_edits',
      'layer_entries',
      'marked_entries',
      'known_versions',
      'mount_edits',
    ]) {
      yield* drain(table, 'layer_id = ?', layerId);
    }
  }
  for (const { id } of family) while (shedEvents(store, id, EVENTS_AT_ONCE)) yield;
  if (findSession(store, rootId)) deleteSession(store, root);
}

/** These layers, and all that are stacked on them. */
function layersOver(store: Store, layerIds: number[]): number[] {
  const sql = `WITH RECURSIVE own (id) AS (
    SELECT value FROM json_each(?) UNION SELECT layers.id FROM layers JOIN own ON parent_id = own.id
  ) SELECT id FROM own`;
  return store.all(numericIdRow, sql, JSON.stringify(layerIds));
}
