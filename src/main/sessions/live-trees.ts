import { z } from 'zod';
import { isRequest } from '../../shared/needs.ts';
import { openNeeds } from '../core/approvals/needs.ts';
import { flagColumn, idRow } from '../platform/database/columns.ts';
import type { Store } from '../platform/database/store.ts';
import { findSession } from './session.ts';
import { pendingInputs, RUNNABLE_COMMANDS } from './turns.ts';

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

const busyRow = z.object({ id: z.string(), onlyWaits: flagColumn, isAsked: flagColumn });

/** The roots of the trees that have something to do. One whose every job waits, while a person is asked in it or in a tree that it waits for, has not. */
export function liveTrees(store: Store): Set<string> {
  const trees = store.all(
    busyRow,
    `WITH jobs AS (
       SELECT session.root_id FROM sessions AS session JOIN sessions AS root ON root.id = session.root_id
       WHERE session.state = 'working' AND NOT root.tree_paused
       UNION ALL
       SELECT root_id FROM sessions WHERE id IN (SELECT session_id FROM (${RUNNABLE_COMMANDS}))
     ),
     waits AS (
       SELECT root_id FROM journal JOIN sessions ON sessions.id = session_id WHERE journal.state IN ('waiting', 'asking')
         -- The wait for a run's review ends when the person writes.
         AND (entry ->> 'token' GLOB 'run-*'
           AND session_id IN (SELECT session_id FROM inputs WHERE kind = 'prompt' AND body ->> 'origin' = 'person')) IS NOT TRUE
       UNION ALL
       -- A checks round asks without a script, and so without a journal.
       SELECT root_id FROM needs JOIN sessions ON sessions.id = session_id
       WHERE closed_at IS NULL AND kind = 'approval'
         AND needs.id NOT IN (SELECT entry ->> 'needId' FROM journal WHERE journal.state = 'asking')
     ),
     asked AS (
       SELECT root_id FROM needs JOIN sessions ON sessions.id = session_id
       WHERE closed_at IS NULL AND kind IN ('review', 'question', 'approval', 'session_budget')
     )
     SELECT root_id AS id, root_id IN asked AS isAsked,
       count(*) <= (SELECT count(*) FROM waits WHERE waits.root_id = jobs.root_id) AS onlyWaits
     FROM jobs GROUP BY root_id`,
  );
  const live = new Set(trees.filter(({ onlyWaits, isAsked }) => !(onlyWaits && isAsked)).map(({ id }) => id));
  const waiting = new Set(trees.filter(({ onlyWaits }) => onlyWaits).map(({ id }) => id));
  const waits = sessionWaits(store).filter(({ rootId }) => waiting.has(rootId));
  const isHeldUp = (sessionId: string) => {
    const awaited = findSession(store, sessionId);
    const hasWork = awaited?.state === 'working' || pendingInputs(store, sessionId, 'command').length > 0;
    return awaited !== undefined && hasWork && !live.has(awaited.rootId);
  };
  for (let stuck; (stuck = waits.find(({ rootId, awaited }) => live.has(rootId) && awaited.some(isHeldUp)));) {
    live.delete(stuck.rootId);
  }
  return live;
}

/** The roots of a workspace that are paused or asking, or that some process should be driving. */
export function unfinishedTrees(store: Store, workspace: string): string[] {
  const live = new Set([
    ...liveTrees(store),
    ...openNeeds(store)
      .filter(isRequest)
      .map((need) => need.rootId),
  ]);
  const sql = `SELECT id FROM sessions WHERE +workspace = :workspace AND +parent_id IS NULL AND id IN (
    SELECT id FROM sessions WHERE workspace = :workspace AND tree_paused UNION ALL SELECT value FROM json_each(:live)) ORDER BY rowid`;
  return store.all(idRow, sql, { workspace, live: JSON.stringify([...live]) });
}
