import { z } from 'zod';
import { Refusal } from '../../../../shared/errors.ts';
import { jsonSchema, type Json } from '../../../../shared/json.ts';
import { roundLabel } from '../../../../shared/run-text.ts';
import { isUnfinished, leaderStatusSchema, type LeaderStatus } from '../../../../shared/runs.ts';
import { SESSIONS } from '../../../sessions/published.ts';
import { countRow, flagColumn, idRow, jsonColumn } from '../../../platform/database/columns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { unitSchema, type Unit } from '../planning/plan.ts';

const leaderRow = z.object({
  id: z.string(),
  runId: z.string(),
  position: z.number(),
  roundId: z.string(),
  place: z.number(),
  layerRevision: z.number(),
  title: z.string(),
  status: leaderStatusSchema,
  replaced: flagColumn,
  timesSentBack: z.number(),
  error: z.string().nullable(),
  conflicts: jsonColumn(z.array(z.string())),
  gist: z.string().nullable(),
  /** In a fork, the leader of an earlier run that did its work. */
  inheritedFrom: z.string().nullable(),
});
export type Leader = z.infer<typeof leaderRow>;

const SELECT = `
  SELECT id, run_id AS runId, position, round_id AS roundId, place, title, status, replaced, error, conflicts, gist,
    layer_revision AS layerRevision, times_sent_back AS timesSentBack, inherited_from AS inheritedFrom
  FROM leaders JOIN rounds USING (run_id, position)`;

export function addLeader(
  store: Store,
  leader: Pick<Leader, 'id' | 'runId' | 'position' | 'place' | 'layerRevision'>,
  unit: Unit,
): void {
  store.run(
    `INSERT INTO leaders (id, run_id, position, place, layer_revision, title, status, unit)
     VALUES (:id, :runId, :position, :place, :layerRevision, :title, 'queued', :unit)`,
    { ...leader, title: unit.title, unit: JSON.stringify(unit) },
  );
}

export function getLeader(store: Store, id: string): Leader {
  const leader = store.get(leaderRow, `${SELECT} WHERE id = ?`, id);
  if (!leader)
    throw new Refusal(`There is no leader ${id}.`, {
      hint: `"workflow show RUN" lists a run's leaders.`,
      inWindow: 'That leader is gone. Its run may have been deleted.',
    });
  return leader;
}

const roundRow = z.object({ roundId: z.string(), pass: z.number(), wasRetried: flagColumn });

export function roundOfLeader(store: Store, id: string): { label: string; wasRetried: boolean } {
  const sql =
    'SELECT round_id AS roundId, pass, replaced AS wasRetried FROM leaders JOIN rounds USING (run_id, position) WHERE id = ?';
  const round = store.one(roundRow, sql, id);
  return { label: roundLabel(round), wasRetried: round.wasRetried };
}

/** In the order of the plan, with a retry after the leader that it replaces. */
export function leadersOf(store: Store, runId: string): Leader[] {
  return store.all(leaderRow, `${SELECT} WHERE run_id = ? ORDER BY position, place, leaders.rowid`, runId);
}

export function leadersWithStatus(store: Store, runId: string, status: LeaderStatus): Leader[] {
  return store.all(leaderRow, `${SELECT} WHERE run_id = ? AND status = ?`, runId, status);
}

export function runningLeaderIds(store: Store, runId: string): string[] {
  return store.all(idRow, "SELECT id FROM leaders WHERE run_id = ? AND status = 'running'", runId);
}

const CURRENT = `run_id = :runId AND NOT replaced
  AND position = (SELECT position FROM leaders WHERE rowid = (SELECT max(rowid) FROM leaders WHERE run_id = :runId))
  ORDER BY place, leaders.rowid`;

/** The leaders that stand for the round in which the run last worked: its latest, or that of a retry since. */
export function currentLeaders(store: Store, runId: string): Leader[] {
  return store.all(leaderRow, `${SELECT} WHERE ${CURRENT}`, { runId });
}

const standingRow = z.object({ id: z.string(), status: leaderStatusSchema, roundId: z.string() });

/** As `currentLeaders`, with only what is needed each time that one of them ends. */
export function currentStandings(store: Store, runId: string): z.infer<typeof standingRow>[] {
  return store.all(
    standingRow,
    `SELECT id, status, round_id AS roundId FROM leaders JOIN rounds USING (run_id, position) WHERE ${CURRENT}`,
    { runId },
  );
}

/** It ended without a result, and no retry has taken its place. */
export function fellShort(leader: Pick<Leader, 'status' | 'replaced'>): boolean {
  return !isUnfinished(leader) && leader.status !== 'completed' && !leader.replaced;
}

export function setLeaderStatus(store: Store, id: string, status: LeaderStatus, error: string | null = null): void {
  store.run('UPDATE leaders SET status = ?, error = ? WHERE id = ?', status, error, id);
}

export function setConflicts(store: Store, id: string, conflicts: string[]): void {
  store.run('UPDATE leaders SET conflicts = ? WHERE id = ?', JSON.stringify(conflicts), id);
}

export function markReplaced(store: Store, id: string): void {
  store.run('UPDATE leaders SET replaced = 1 WHERE id = ?', id);
}

export function countSendBack(store: Store, id: string): void {
  store.run('UPDATE leaders SET times_sent_back = times_sent_back + 1 WHERE id = ?', id);
}

const unitRow = z.object({ unit: jsonColumn(unitSchema) });

export function unitOf(store: Store, leaderId: string): Unit {
  return store.one(unitRow, 'SELECT unit FROM leaders WHERE id = ?', leaderId).unit;
}

/** It counts only once the leader has completed. */
export function handIn(store: Store, leaderId: string, result: Json, gist: string): void {
  store.run('UPDATE leaders SET result = ?, gist = ? WHERE id = ?', JSON.stringify(result), gist, leaderId);
}

const resultRow = z.object({ result: jsonColumn(jsonSchema) });

export function handedIn(store: Store, leaderId: string): Json | undefined {
  return store.get(resultRow, 'SELECT result FROM leaders WHERE id = ? AND result IS NOT NULL', leaderId)?.result;
}

export function resultOf(store: Store, { id, status }: Leader): Json | undefined {
  return status === 'completed' ? handedIn(store, id) : undefined;
}

/** Those that took a leader slot. A round that calls no model has sessions of another kind, and a fork inherits some for nothing. */
export function countLeaders(store: Store, runId: string, status?: LeaderStatus): number {
  return store.one(
    countRow,
    `SELECT count(*) AS count FROM leaders JOIN ${SESSIONS} AS sessions USING (id)
     WHERE leaders.run_id = :runId AND inherited_from IS NULL AND session_kind = 'leader'
       AND leaders.status = coalesce(:status, leaders.status)`,
    { runId, status: status ?? null },
  );
}

const statusCountRow = z.object({ status: leaderStatusSchema, count: z.number() });

/** Inherited leaders are left out. */
export function statusCounts(store: Store, runId: string): { status: LeaderStatus; count: number }[] {
  return store.all(
    statusCountRow,
    'SELECT status, count(*) AS count FROM leaders WHERE run_id = ? AND inherited_from IS NULL GROUP BY status',
    runId,
  );
}
