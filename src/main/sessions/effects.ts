import { z } from 'zod';
import { shorten } from '../../shared/format.ts';
import { effectKindSchema, type Effect, type EffectKind } from '../../shared/rewind.ts';
import type { Store } from '../platform/database/store.ts';
import { maskerOfSession } from './masking.ts';

const MAX_CHARACTERS = 200;

const effectRow = z.object({ kind: effectKindSchema, at: z.number(), text: z.string() });

/** Notes, for the session's whole tree, something that a rewind cannot take back. */
export function recordEffect(store: Store, sessionId: string, kind: EffectKind, text: string): void {
  const line = maskerOfSession(store, sessionId).mask(text).trim().replaceAll(/\s+/g, ' ');
  store.run(
    'INSERT INTO effects (root_id, at, kind, text) SELECT root_id, ?, ?, ? FROM sessions WHERE id = ?',
    Date.now(),
    kind,
    shorten(line, MAX_CHARACTERS),
    sessionId,
  );
}

/** Oldest first. */
export function effectsSince(store: Store, rootId: string, since: number): Effect[] {
  const sql = 'SELECT kind, at, text FROM effects WHERE root_id = ? AND at >= ? ORDER BY at, id';
  return store.all(effectRow, sql, rootId, since);
}

/** A copy of a conversation starts with the effects of the history that it copies. */
export function copyEffects(store: Store, rootId: string, effects: Effect[]): void {
  for (const effect of effects)
    store.run('INSERT INTO effects (root_id, at, kind, text) VALUES (:rootId, :at, :kind, :text)', {
      ...effect,
      rootId,
    });
}
