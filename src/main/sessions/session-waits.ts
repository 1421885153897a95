import { z } from 'zod';
import { idRow } from '../store/columns.ts';
import type { Store } from '../store/store.ts';

// A script's wait for other sessions, or for mail, is stored only as the token in its journal, so it ends with the script.

const PREFIX = 'sessions ';
/** How the token of a wait for mail begins. */
export const MAIL_WAIT = 'mail';

export function waitToken(sessionIds: string[]): string {
  return PREFIX + sessionIds.join(' ');
}

export function awaitedBy(token: string): string[] {
  return token.slice(PREFIX.length).split(' ');
}

const waitRow = z.object({ waiter: z.string(), rootId: z.string(), awaited: z.string().transform(awaitedBy) });

export function sessionWaits(store: Store): z.infer<typeof waitRow>[] {
  return store.all(
    waitRow,
    `SELECT session_id AS waiter, root_id AS rootId, entry ->> 'token' AS awaited
     FROM journal JOIN sessions ON sessions.id = session_id WHERE journal.state = 'waiting' AND awaited GLOB '${PREFIX}*'`,
  );
}

/** The ids of the sessions that are in `fleet-mail wait`. */
export function mailWaiters(store: Store): string[] {
  const sql = `SELECT DISTINCT session_id AS id FROM journal WHERE state = 'waiting' AND entry ->> 'token' GLOB '${MAIL_WAIT}*'`;
  return store.all(idRow, sql);
}
