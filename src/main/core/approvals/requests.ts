import { z } from 'zod';
import { Refusal } from '../../../shared/errors.ts';
import type { StandingApproval, Verdict } from '../../../shared/needs.ts';
import { SESSIONS } from '../../sessions/published.ts';
import { countRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { openNeeds } from './needs.ts';

// Questions and approvals: the entries of Needs you that a script waits on.

export function answerQuestion(store: Store, needId: number, answer: string): void {
  settle(store, needId, 'question', answer);
}

export function giveVerdict(store: Store, needId: number, verdict: Verdict): void {
  store.transaction(() => {
    const need = settle(store, needId, 'approval', verdict);
    if (verdict === 'workspace') {
      if (!need.canBeKept) throw new Refusal('This cannot be allowed for the whole workspace.');
      keepApproval(store, needId);
    }
    if (verdict === 'always') {
      if (need.always === null) throw new Refusal('This can only be allowed once at a time.');
      store.run(
        'INSERT INTO permissions (root_id, run_id, subject) SELECT ?, run_id, subject FROM needs WHERE id = ?',
        need.rootId,
        needId,
      );
    }
    if (verdict === 'always' || verdict === 'workspace') allowCovered(store, needId);
  });
}

const waitingRow = z.object({ id: z.number(), sessionId: z.string(), subject: z.string() });

/** A lasting approval answers the others that it covers at once, so that the person is not shown them first. */
function allowCovered(store: Store, needId: number): void {
  const sql = `SELECT id, session_id AS sessionId, subject FROM needs INDEXED BY needs_open
    WHERE closed_at IS NULL AND kind = 'approval' AND subject = (SELECT subject FROM needs WHERE id = ?)`;
  for (const { id, sessionId, subject } of store.all(waitingRow, sql, needId))
    if (isAlwaysAllowed(store, sessionId, subject)) settle(store, id, 'approval', 'once');
}

/** Whether a person has allowed `subject` for a session's run, its tree or its workspace. */
export function isAlwaysAllowed(store: Store, sessionId: string, subject: string): boolean {
  return (
    store.one(
      countRow,
      `SELECT EXISTS (
           SELECT 1 FROM permissions JOIN ${SESSIONS} AS sessions USING (root_id)
           WHERE sessions.id = :sessionId AND subject = :subject
             AND (permissions.run_id IS NULL OR permissions.run_id = sessions.run_id))
         OR EXISTS (
           SELECT 1 FROM standing_approvals JOIN ${SESSIONS} AS sessions USING (workspace) WHERE sessions.id = :sessionId AND subject = :subject)
       AS count`,
      { sessionId, subject },
    ) > 0
  );
}

const answerRow = z.object({ answer: z.string().nullable() });

/** Undefined while the entry is open, and null if it was withdrawn unanswered. */
export function answerTo(store: Store, needId: number): string | null | undefined {
  return store.get(answerRow, 'SELECT answer FROM needs WHERE id = ? AND closed_at IS NOT NULL', needId)?.answer;
}

function settle(store: Store, needId: number, kind: 'question' | 'approval', answer: string) {
  return store.transaction(() => {
    const need = openNeeds(store).find(({ id }) => id === needId);
    if (need?.kind !== kind)
      throw new Refusal(`There is no open ${kind} ${needId}. It may have been answered or withdrawn.`, {
        hint: '"quarterdeck needs" lists them.',
        inWindow: `That ${kind} is closed. It may have been answered or withdrawn.`,
      });
    store.run('UPDATE needs SET answer = ?, closed_at = ? WHERE id = ?', answer, Date.now(), needId);
    return need;
  });
}

// What a person has allowed for good in a workspace. It is kept here and not in the workspace, which agents can edit.

const approvalRow = z.object({ id: z.number(), label: z.string(), createdAt: z.number() });

function keepApproval(store: Store, needId: number): void {
  store.run(
    `INSERT OR IGNORE INTO standing_approvals (workspace, subject, label, created_at)
     SELECT workspace, subject, always, ? FROM needs WHERE id = ?`,
    Date.now(),
    needId,
  );
}

/** Oldest first. */
export function standingApprovalsIn(store: Store, workspace: string): StandingApproval[] {
  const sql = 'SELECT id, label, created_at AS createdAt FROM standing_approvals WHERE workspace = ? ORDER BY id';
  return store.all(approvalRow, sql, workspace);
}

export function revokeApproval(store: Store, workspace: string, id: number): void {
  const { changes } = store.run('DELETE FROM standing_approvals WHERE workspace = ? AND id = ?', workspace, id);
  if (changes === 0)
    throw new Refusal(`This workspace has no standing approval ${id}. It may have been revoked already.`, {
      hint: '"quarterdeck allowed" lists them.',
      inWindow: 'That approval has been revoked already.',
    });
}
