import { z } from 'zod';
import { numericIdRow } from '../platform/database/columns.ts';
import type { Store } from '../platform/database/store.ts';

// An event is stored once, under one owner, however many forks and kept copies have it in their history. The view `history`
// gives each session's. Ids grow along a history, and two histories that share an event share all before it too.

const spanRow = z.object({ owner: z.string(), through: z.number() });

/** The id of a history's first or last event that meets a condition. Through the view, SQLite would read on to a second match. */
export function findEventId(
  store: Store,
  sessionId: string,
  end: 'first' | 'last',
  condition: string,
  ...values: (string | number)[]
): number | undefined {
  const spans = 'SELECT owner_id AS owner, through FROM history_spans WHERE session_id = ?';
  const sql = `SELECT id FROM events WHERE session_id = ? AND id > ? + 0 AND id <= ? + 0 AND (${condition})
    ORDER BY id ${end === 'last' ? 'DESC' : 'ASC'} LIMIT 1`;
  const oldestFirst = store.all(spanRow, spans, sessionId).toSorted((one, other) => one.through - other.through);
  let found: number | undefined;
  for (const { owner, through } of end === 'last' ? oldestFirst.toReversed() : oldestFirst) {
    const range = end === 'last' ? [found ?? 0, through] : [0, Math.min(found ?? through, through)];
    found = store.get(numericIdRow, sql, owner, ...range, ...values) ?? found;
  }
  return found;
}

/** Gives a new session another's history up to just before an event, with its images. */
export function shareHistory(store: Store, fromId: string, toId: string, before: number): void {
  store.run(
    `INSERT INTO history_spans (session_id, owner_id, through)
     SELECT ?, owner_id, min(through, ? - 1) FROM history_spans WHERE session_id = ?`,
    toId,
    before,
    fromId,
  );
  store.run(
    `INSERT OR IGNORE INTO session_images (session_id, image_id)
     SELECT session_id, image.value ->> 'id' FROM history CROSS JOIN json_each(body, '$.images') AS image
     WHERE session_id = ? AND instr(body, '"images":[')`,
    toId,
  );
}

/** Ends a history just before an event. The keeper, which must share all of it, becomes the owner of what is cut. */
export function endHistory(store: Store, sessionId: string, before: number, keeperId: string): void {
  handOver(store, { from: sessionId, to: keeperId, first: before, last: Number.MAX_SAFE_INTEGER });
  store.run(
    'UPDATE history_spans SET through = min(through, ? - 1) WHERE session_id = ? AND owner_id != session_id',
    before,
    sessionId,
  );
}

const heirRow = z.object({ id: z.string(), last: z.number().nullable() });

/** Of a session that is to be deleted: gives away the events that others need, or `limit` of them. False if there were none. */
export function bequeathEvents(store: Store, sessionId: string, limit = -1): boolean {
  // The session that shares the most has all that any other does.
  const heir = store.get(
    heirRow,
    `SELECT session_id AS id, (
       SELECT max(id) FROM (SELECT id FROM events WHERE session_id = owner_id AND id <= through ORDER BY id LIMIT ?)) AS last
     FROM history_spans WHERE owner_id = ? AND session_id != owner_id ORDER BY through DESC LIMIT 1`,
    limit,
    sessionId,
  );
  if (heir?.last) handOver(store, { from: sessionId, to: heir.id, first: 0, last: heir.last });
  return Boolean(heir?.last);
}

/** Every other history keeps the events that it had. */
function handOver(store: Store, move: { from: string; to: string; first: number; last: number }): void {
  store.run(
    `INSERT INTO history_spans (session_id, owner_id, through)
     SELECT session_id, :to, max(id) FROM history
     WHERE owner_id = :from AND session_id != :from AND id BETWEEN :first AND :last GROUP BY session_id
     ON CONFLICT DO UPDATE SET through = max(through, excluded.through)`,
    move,
  );
  store.run('UPDATE events SET session_id = :to WHERE session_id = :from AND id BETWEEN :first AND :last', move);
}
