import { z } from 'zod';
import { Refusal } from '../../shared/errors.ts';
import type { OwnMessage } from '../../shared/rewind.ts';
import { countRow, flagColumn, idRow, jsonColumn, numericIdRow } from '../platform/database/columns.ts';
import type { Store } from '../platform/database/store.ts';
import { latestEventId, pointSchema, type Point } from './events.ts';
import { titleOf, type Session } from './session.ts';
import { endHistory, shareHistory } from './shared-history.ts';
import { hasHadAgent } from './shells.ts';
import { abandonCalls } from './turns.ts';

// The part of a rewind or a fork that lies in the sessions' own tables: the history and the shell's state.

const messageRow = z.object({
  id: z.number(),
  number: z.number(),
  at: z.number(),
  text: z.string(),
  hasFiles: flagColumn,
});
const pointRow = z.object({ point: jsonColumn(pointSchema).nullable() });

/** Oldest first. */
export function ownMessages(store: Store, { id, rootId }: Session): OwnMessage[] {
  if (id !== rootId)
    throw new Refusal(
      `Only a whole conversation can go back, since its agents' work merges into it. This one's is ${rootId}.`,
    );
  return store.all(
    messageRow,
    `SELECT id, row_number() OVER (ORDER BY id) AS number, at, point IS NOT NULL AS hasFiles,
       iif(kind = 'input', body ->> 'text', '$ ' || (body ->> 'script')) AS text
     FROM history WHERE session_id = ? AND kind IN ('input', 'command') AND body ->> 'origin' = 'person' ORDER BY id`,
    id,
  );
}

/** Null for a message that 0.1.0 stored. */
export function pointOf(store: Store, messageId: number): Point | null {
  return store.one(pointRow, 'SELECT point FROM events WHERE id = ?', messageId).point;
}

/** The first event that follows a message's point. */
export function firstEventOf(store: Store, sessionId: string, messageId: number, point: Point | null): number {
  const sql = 'SELECT id FROM history WHERE session_id = ? AND id <= ? ORDER BY id DESC LIMIT 1 OFFSET ?';
  return store.one(numericIdRow, sql, sessionId, messageId, point?.lead ?? 0);
}

const FROM_MESSAGE = 'FROM history WHERE session_id = ? AND id >= ?';

/** The runs that the session has been told of, or has decided on, from a message on. Notices that still wait count. */
export function runsMentionedFrom(store: Store, sessionId: string, messageId: number): string[] {
  const sql = `SELECT DISTINCT body ->> '$.card.runId' AS id FROM (
      SELECT body ${FROM_MESSAGE} AND kind IN ('input', 'note') UNION ALL SELECT body FROM inputs WHERE session_id = ?)
    WHERE id IS NOT NULL`;
  return store.all(idRow, sql, sessionId, messageId, sessionId);
}

export function hasRunScriptsFrom(store: Store, sessionId: string, messageId: number): boolean {
  const sql = `SELECT EXISTS (SELECT 1 ${FROM_MESSAGE} AND kind IN ('tool_result', 'tool_error', 'command')) AS count`;
  return store.one(countRow, sql, sessionId, messageId) > 0;
}

/** Gives a new session another's history up to just before an event, and its shell as it is now. */
export function copyHistory(store: Store, from: Session, toId: string, before = latestEventId(store) + 1): void {
  shareHistory(store, from.id, toId, before);
  store.run('INSERT INTO shell_states SELECT ?, state FROM shell_states WHERE session_id = ?', toId, from.id);
  store.run(
    'UPDATE sessions SET steps = ?, context_tokens = ?, context_window = ? WHERE id = ?',
    stepsToKeep(store, from),
    from.contextTokens,
    from.contextWindow,
    toId,
  );
}

/** Archives a copy, such as the one that keeps what a rewind cuts. Until it is restored, its changes are not offered for review. */
export function setAside(store: Store, copyId: string): void {
  store.run('UPDATE sessions SET archived = 1, cut_at = ? WHERE id = ?', Date.now(), copyId);
}

/** The session must have no open turn. It is left waiting for a prompt. `keeperId` is a copy of it. */
export function cutHistory(
  store: Store,
  session: Session,
  { number, text }: OwnMessage,
  firstEvent: number,
  keeperId: string,
): void {
  const title = number === 1 && session.title === titleOf(text) ? '' : session.title;
  store.run(
    "UPDATE sessions SET state = 'idle', failure = NULL, turn_grants = NULL, steps = ?, title = ? WHERE id = ?",
    stepsToKeep(store, session),
    title,
    session.id,
  );
  endHistory(store, session.id, firstEvent, keeperId);
  store.run('DELETE FROM inputs WHERE session_id = ?', session.id);
}

/** Belongs after `copyHistory` or `cutHistory`. Without `restoresShell`, the shell stays as it is. */
export function returnToPoint(store: Store, sessionId: string, point: Point | null, restoresShell: boolean): void {
  // A `$` line can lie between a call and its result.
  abandonCalls(store, sessionId, 'The person rewound the conversation to before this call had ended.');
  store.run('UPDATE sessions SET context_tokens = ? WHERE id = ?', point?.contextTokens ?? 0, sessionId);
  if (!point || !restoresShell) return;
  store.run('DELETE FROM shell_states WHERE session_id = ?', sessionId);
  if (point.shell !== null) store.run('INSERT INTO shell_states VALUES (?, ?)', sessionId, point.shell);
}

/** A shell that an agent has used must go on counting as one, though the events that showed it are gone. */
function stepsToKeep(store: Store, session: Session): number {
  return Math.max(session.steps, Number(hasHadAgent(store, session)));
}
