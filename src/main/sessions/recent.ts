import { idRow, textRow } from '../platform/database/columns.ts';
import type { Store } from '../platform/database/store.ts';
import { findEvent } from './events.ts';

const RECALLED_SESSIONS = 20;
const RECALLED_MESSAGES = 200;
const MAX_RECALLED_CHARACTERS = 20_000;
const IS_TALK = "(kind = 'reply' OR kind = 'input' AND body ->> 'origin' = 'person')";

/** The conversation that was last written to or answered in, and what the person has sent lately, newest first. */
export function recentTalk(store: Store, workspace: string): { latest: string | null; messages: string[] } {
  const ids = store.all(
    idRow,
    `SELECT id, coalesce(
       (SELECT id FROM events WHERE session_id = sessions.id AND ${IS_TALK} ORDER BY id DESC LIMIT 1),
       -- A fork that has only its original's talk counts from when it was made.
       iif(EXISTS (SELECT 1 FROM history WHERE session_id = sessions.id AND owner_id != sessions.id AND ${IS_TALK}),
         (SELECT min(id) FROM events WHERE session_id = sessions.id), NULL)
     ) AS spoken
     FROM sessions WHERE parent_id IS NULL AND workspace = ? AND NOT archived AND NOT rehearsal AND spoken
     ORDER BY spoken DESC LIMIT ?`,
    workspace,
    RECALLED_SESSIONS,
  );
  const messages = store.all(
    textRow,
    `SELECT coalesce(body ->> 'text', '$ ' || (body ->> 'script')) AS text FROM history
     WHERE session_id IN (SELECT value FROM json_each(?)) AND kind IN ('input', 'command')
       AND body ->> 'origin' = 'person' AND length(text) <= ?
     ORDER BY id DESC LIMIT ?`,
    JSON.stringify(ids),
    MAX_RECALLED_CHARACTERS,
    RECALLED_MESSAGES,
  );
  return { latest: ids[0] ?? null, messages: [...new Set(messages)] };
}

/** When the person last sent the session a message. */
export function lastWrittenToAt(store: Store, sessionId: string): number | undefined {
  return findEvent(store, sessionId, 'last', "kind = 'input' AND body ->> 'origin' = 'person'")?.at;
}
