import { z } from 'zod';
import { isRequest, needKindSchema, type Need, type NeedKind } from '../../../shared/needs.ts';
import { spellOutLines } from '../../../shared/unseen.ts';
import { SESSIONS } from '../../sessions/published.ts';
import { countRow, flagColumn, idRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { raiseAlert } from './alerts.ts';
import { OFFLINE_COMMAND } from './consent.ts';

const needRow = z.object({
  id: z.number(),
  kind: needKindSchema,
  workspace: z.string(),
  sessionId: z.string(),
  rootId: z.string(),
  runId: z.string().nullable(),
  title: z.string(),
  detail: z.string(),
  always: z.string().nullable(),
  canBeKept: flagColumn,
  isOfflineCommand: flagColumn,
  createdAt: z.number(),
});

type NewNeed = Omit<Need, 'id' | 'rootId' | 'always' | 'canBeKept' | 'isOfflineCommand' | 'createdAt'> & {
  subject?: string | null;
  always?: string;
  canBeKept?: boolean;
  /** When its cause ends by itself, as a quota does. */
  endsAt?: number | undefined;
};

/** Joins the back of the queue, and raises one alert. Returns its id. */
export function openNeed(
  store: Store,
  { kind, subject = null, always, canBeKept = false, endsAt, ...need }: NewNeed,
): number {
  // Whatever shows an approval, and whichever program asked for it, no character of it is hidden.
  const shown = (text: string) => (kind === 'approval' ? spellOutLines(text) : text);
  const texts = { title: shown(need.title), detail: shown(need.detail), always: always ? shown(always) : null };
  const { id } = store.run(
    `INSERT INTO needs (kind, workspace, session_id, run_id, title, detail, subject, always, can_be_kept, ends_at, created_at)
     VALUES (:kind, :workspace, :sessionId, :runId, :title, :detail, :subject, :always, :canBeKept, :endsAt, :now)`,
    { ...need, ...texts, kind, subject, canBeKept: Number(canBeKept), endsAt: endsAt ?? null, now: Date.now() },
  );
  raiseAlert(store, { ...need, needId: id });
  return id;
}

/** Oldest first, from every tree and workspace. */
export function openNeeds(store: Store): Need[] {
  const needs = store.all(
    needRow,
    `SELECT id, kind, workspace, session_id AS sessionId, run_id AS runId, title, detail, always, created_at AS createdAt,
       can_be_kept AS canBeKept, kind = 'approval' AND instr(subject, ?) IS 1 AS isOfflineCommand,
       (SELECT root_id FROM ${SESSIONS} AS sessions WHERE sessions.id = session_id) AS rootId
     FROM needs INDEXED BY needs_open WHERE closed_at IS NULL`,
    OFFLINE_COMMAND,
  );
  return needs.sort((first, second) => first.id - second.id);
}

/** When a session waited for an answer or an approval. An open wait has no `to`. */
export function requestTimesOf(store: Store, sessionId: string) {
  return store.all(
    z.object({ from: z.number(), to: z.number().nullable() }),
    `SELECT created_at AS "from", closed_at AS "to" FROM needs WHERE session_id = ? AND kind IN ('question', 'approval')`,
    sessionId,
  );
}

/** The roots of the trees that paused for a quota which has since been reset. */
export function treesPastReset(store: Store): string[] {
  const sql = 'SELECT session_id AS id FROM needs INDEXED BY needs_open WHERE closed_at IS NULL AND ends_at <= ?';
  return store.all(idRow, sql, Date.now());
}

/** Whether a tree has work that goes on by itself when a quota is reset. */
export function awaitsReset(store: Store, rootId: string): boolean {
  const sql = `SELECT session_id AS id FROM needs INDEXED BY needs_open
    WHERE closed_at IS NULL AND ends_at IS NOT NULL AND session_id = :rootId
      AND EXISTS (SELECT 1 FROM ${SESSIONS} WHERE root_id = :rootId AND state = 'working')`;
  return store.get(idRow, sql, { rootId }) !== undefined;
}

/** The model that a `model` entry is about. Null stands for the default one. */
export function modelOfNeed(store: Store, needId: number): string | null {
  return store.one(z.object({ subject: z.string().nullable() }), 'SELECT subject FROM needs WHERE id = ?', needId)
    .subject;
}

export function closeNeed(store: Store, needId: number): void {
  store.run('UPDATE needs SET closed_at = ? WHERE id = ? AND closed_at IS NULL', Date.now(), needId);
}

/** Changes what an open entry says. It keeps its place, and raises no second alert. */
export function rewordRunNeed(store: Store, runId: string, kind: NeedKind, detail: string): void {
  const need = openNeeds(store).find((open) => open.runId === runId && open.kind === kind);
  if (need) store.run('UPDATE needs SET detail = ? WHERE id = ?', detail, need.id);
}

/** The run's own entries. What one of its leaders asks stays open. */
export function closeRunNeeds(store: Store, runId: string): void {
  for (const need of openNeeds(store)) if (need.runId === runId && !isRequest(need)) closeNeed(store, need.id);
}

export function closeSessionNeeds(store: Store, sessionId: string, kind: NeedKind): void {
  store.run(
    'UPDATE needs SET closed_at = ? WHERE session_id = ? AND kind = ? AND closed_at IS NULL',
    Date.now(),
    sessionId,
    kind,
  );
}

/** Whether a session's entry about `subject` is open, or was at some time after `since`. A dismissed one must not come back. */
export function hadNeedSince(store: Store, sessionId: string, subject: string, since: number): boolean {
  const sql = `SELECT count(*) AS count FROM needs
    WHERE session_id = ? AND subject = ? AND (closed_at IS NULL OR closed_at > ?)`;
  return store.one(countRow, sql, sessionId, subject, since) > 0;
}

export function closeNeedsAbout(store: Store, sessionId: string, subject: string): void {
  const sql = 'UPDATE needs SET closed_at = ? WHERE session_id = ? AND subject = ? AND closed_at IS NULL';
  store.run(sql, Date.now(), sessionId, subject);
}
