import { Refusal } from '../../shared/errors.ts';
import { settleLost } from '../core/budget/ledger.ts';
import { dropUnusedConventions } from '../core/conventions/conventions.ts';
import type { Store } from '../platform/database/store.ts';
import { deleteLayer } from '../core/files/layers.ts';
import { descendantIds, familyOf, type Session } from './session.ts';
import { bequeathEvents } from './shared-history.ts';

/**
 * Removes a session and all under it. The foreign keys take their events, runs and needs, and the ledger keeps their calls.
 * A process that drives one of them finds its work gone, and drops it.
 */
export function deleteSession(store: Store, session: Session): void {
  checkDeletable(session);
  store.transaction(() => {
    const doomed = familyOf(store, session);
    for (const { id } of doomed) settleLost(store, id);
    const prompts = new Set(doomed.map(({ promptHash }) => promptHash));
    bequeathEvents(store, session.id);
    store.run('DELETE FROM sessions WHERE id = ?', session.id);
    for (const layerId of [session.layerId, ...doomed.map(({ tmpLayerId }) => tmpLayerId)]) deleteLayer(store, layerId);
    const unused = 'NOT EXISTS (SELECT 1 FROM sessions WHERE prompt_hash = hash)';
    for (const hash of prompts) store.run(`DELETE FROM system_prompts WHERE hash = ? AND ${unused}`, hash);
    dropUnusedConventions(store);
  });
}

/** Takes up to `limit` events from a session that is being deleted. False once it has none. */
export function shedEvents(store: Store, sessionId: string, limit: number): boolean {
  const sql = 'DELETE FROM events WHERE id IN (SELECT id FROM events WHERE session_id = ? LIMIT ?)';
  return bequeathEvents(store, sessionId, limit) || store.run(sql, sessionId, limit).changes > 0;
}

/** Makes a child a tree of its own, so that it can be deleted bit by bit while the rest works on and sees none of it. */
export function cutLoose(store: Store, child: Session): void {
  checkDeletable(child);
  for (const id of [child.id, ...descendantIds(store, child.id)])
    store.run('UPDATE sessions SET root_id = ? WHERE id = ?', child.id, id);
  store.run('UPDATE sessions SET parent_id = NULL, name = NULL WHERE id = ?', child.id);
  store.run('UPDATE layers SET parent_id = NULL WHERE id = ?', child.layerId);
}

function checkDeletable({ id, leaderId, rootId }: Session): void {
  if (leaderId !== null)
    throw new Refusal(`${id} is part of a run's record. Delete its manager, ${rootId}, to remove both.`, {
      command: `quarterdeck chat delete ${rootId}`,
    });
}

/** A tree leaves the archive by itself when it is given work. */
export function setArchived(store: Store, rootId: string, archived: boolean): void {
  store.run('UPDATE sessions SET archived = :archived, cut_at = NULL WHERE id = :rootId AND archived != :archived', {
    rootId,
    archived: Number(archived),
  });
}
