import { z } from 'zod';
import { Refusal } from '../../../../shared/errors.ts';
import { effortSchema } from '../../../../shared/models.ts';
import { profileSchema } from '../../../../shared/profiles.ts';
import { decisionSchema, runStatusSchema, type Decision } from '../../../../shared/runs.ts';
import type { Card } from '../../../../shared/sessions.ts';
import { limitsSchema } from '../../../../shared/spend.ts';
import type { Amount } from '../../../core/budget/ledger.ts';
import type { Pricing } from '../../../core/models/prices.ts';
import { appendNote } from '../../../sessions/events.ts';
import type { Persona } from '../../../sessions/new-session.ts';
import { SESSIONS } from '../../../sessions/published.ts';
import { inform } from '../../../sessions/turns.ts';
import { flagColumn, idRow, jsonColumn } from '../../../platform/database/columns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { workflowSchema } from '../format/workflow.ts';
import { subjectSchema } from './subject.ts';
import { checkImageCount, keepImagesIn } from '../../../core/models/images.ts';

const runRow = z.object({
  id: z.string(),
  workspace: z.string(),
  managerId: z.string(),
  workflow: z.string(),
  args: jsonColumn(z.record(z.string(), z.string())),
  rehearsal: flagColumn,
  layerId: z.number(),
  /** Never `paused`: that belongs to the manager's whole tree, and is laid over this in the views. */
  status: runStatusSchema,
  revision: z.number(),
  hold: flagColumn,
  /** What the run waits to hear: the manager's decision (before or after its reminder), the person's, or the synthesis. */
  expects: z.enum(['manager', 'reminded_manager', 'person', 'synthesis']).nullable(),
  reason: z.string().nullable(),
  /** The part of the cost limit that only the synthesis may spend. */
  synthesisUsd: z.number(),
  createdAt: z.number(),
  endedAt: z.number().nullable(),
  treePaused: flagColumn,
});
export type Run = z.infer<typeof runRow>;

const SELECT = `
  SELECT id, workspace, manager_id AS managerId, workflow, args, rehearsal, layer_id AS layerId, status, revision, hold,
    expects, reason, synthesis_usd AS synthesisUsd, created_at AS createdAt, ended_at AS endedAt,
    (SELECT tree_paused FROM ${SESSIONS} AS sessions WHERE sessions.id = manager_id) AS treePaused
  FROM runs`;

type NewRun = Pick<Run, 'id' | 'workspace' | 'managerId' | 'workflow' | 'args' | 'rehearsal' | 'layerId'>;

export interface RunServices {
  store: Store;
  /** The most that a leader's or manager's next call could take, with `moreBytes` added. Undefined if it has no model. */
  nextCallOf: (sessionId: string) => ((moreBytes: number) => Amount) | undefined;
}

export function createRun(store: Store, run: NewRun): Run {
  const given = Object.values(run.args).join('\n');
  checkImageCount(store, given);
  keepImagesIn(store, run.managerId, given);
  store.run(
    `INSERT INTO runs (id, workspace, manager_id, workflow, args, rehearsal, layer_id, status, created_at)
     VALUES (:id, :workspace, :managerId, :workflow, :args, :rehearsal, :layerId, 'awaiting_review', :now)`,
    { ...run, args: JSON.stringify(run.args), rehearsal: Number(run.rehearsal), now: Date.now() },
  );
  return getRun(store, run.id);
}

type Progress = Pick<Run, 'status' | 'revision' | 'hold' | 'expects' | 'reason' | 'endedAt'>;

/** `run` must have been read in the same transaction. */
export function updateRun(store: Store, run: Run, progress: Partial<Progress>): Run {
  const updated = { ...run, ...progress };
  const { id, status, revision, hold, expects, reason, endedAt } = updated;
  store.run(
    `UPDATE runs SET status = :status, revision = :revision, hold = :hold, expects = :expects, reason = :reason,
       ended_at = :endedAt
     WHERE id = :id`,
    { id, status, revision, hold: Number(hold), expects, reason, endedAt },
  );
  return updated;
}

export function getRun(store: Store, id: string): Run {
  const run = store.get(runRow, `${SELECT} WHERE id = ?`, id);
  if (!run)
    throw new Refusal(`There is no run ${id}.`, {
      hint: '"workflow runs" lists them.',
      inWindow: 'That run is gone. It may have been deleted.',
    });
  return run;
}

/** Newest first. */
export function runsIn(store: Store, workspace: string, limit: number, offset: number): Run[] {
  return store.all(
    runRow,
    `${SELECT} WHERE workspace = ? ORDER BY rowid DESC LIMIT ? OFFSET ?`,
    workspace,
    limit,
    offset,
  );
}

/** Newest first. */
export function runsManagedBy(store: Store, managerId: string): Run[] {
  return store.all(runRow, `${SELECT} WHERE manager_id = ? ORDER BY rowid DESC`, managerId);
}

export function latestRunOf(store: Store, managerId: string): Run | undefined {
  return store.get(
    runRow,
    `${SELECT} WHERE manager_id = ? ORDER BY ended_at IS NULL DESC, rowid DESC LIMIT 1`,
    managerId,
  );
}

export function lastStartedRunId(store: Store, managerId: string): string | undefined {
  const sql =
    'SELECT id FROM runs WHERE manager_id = ? AND id IN (SELECT run_id FROM rounds) ORDER BY rowid DESC LIMIT 1';
  return store.get(idRow, sql, managerId);
}

/** Runs that have not ended, or still wait for their synthesis. */
export function openRuns(store: Store): Run[] {
  return store.all(runRow, `${SELECT} WHERE ended_at IS NULL OR expects IS NOT NULL`);
}

export function checkManagerIsFree(store: Store, managerId: string): void {
  const latest = latestRunOf(store, managerId);
  if (latest?.endedAt === null) {
    const rest = 'and takes one run at a time. Let that run end, or stop it.';
    throw new Refusal(`This session is already managing ${latest.id} (${latest.workflow}), ${rest}`, {
      hint: `A person can: quarterdeck workflow cancel ${latest.id}`,
      inWindow: `This session is already managing ${latest.id}, ${rest}`,
    });
  }
}

const synthesisRow = z.object({ synthesis: z.string().nullable() });

export function synthesisOfRun(store: Store, runId: string): string | null {
  return store.one(synthesisRow, 'SELECT synthesis FROM runs WHERE id = ?', runId).synthesis;
}

export function setSynthesis(store: Store, runId: string, synthesis: string | null): void {
  store.run('UPDATE runs SET synthesis = ? WHERE id = ?', synthesis, runId);
}

export function setSynthesisUsd(store: Store, runId: string, usd: number): void {
  store.run('UPDATE runs SET synthesis_usd = :usd WHERE id = :runId AND synthesis_usd != :usd', { runId, usd });
}

/** The run's entries in Needs you and its alerts lead here. */
export function placeOf({ workspace, managerId, id }: Run) {
  return { workspace, sessionId: managerId, runId: id };
}

/** Everything that a review shows and a run then uses, so that no later edit to a file can change either. */
const snapshotSchema = z.object({
  workflow: workflowSchema,
  /** The hash of the stored instructions, skills and MCP servers, and how much they add to a prompt. */
  conventions: z.string(),
  conventionsLength: z.number(),
  /** What the estimate goes by. A rehearsal has none. */
  subject: subjectSchema.optional(),
  /** One entry for each profile that the rounds name; `named` is null for the rounds that name none. */
  crew: z.array(
    z.object({
      named: z.string().nullable(),
      profile: profileSchema,
      model: z.string().nullable(),
      effort: effortSchema.nullable(),
    }),
  ),
  /** By round, the models that it named and the catalog lacks. */
  missingModels: z.record(z.string(), z.array(z.string())).default({}),
  /** These three are as in an `Allowance`. They cover the manager's model too. */
  priced: z.boolean(),
  unpriced: z.array(z.string()).default([]),
  assumed: z.array(z.string()).default([]),
  /** From the settings. They are offered when the manager has no limits yet. */
  limits: limitsSchema,
});
export type Snapshot = z.infer<typeof snapshotSchema>;

const requestedSchema = snapshotSchema.extend({ askedBy: z.enum(['person', 'manager']) });
type Requested = z.infer<typeof requestedSchema>;

export function saveSnapshot(store: Store, runId: string, snapshot: Requested): void {
  store.run('INSERT OR REPLACE INTO run_snapshots (run_id, snapshot) VALUES (?, ?)', runId, JSON.stringify(snapshot));
}

const snapshotRow = z.object({ snapshot: jsonColumn(requestedSchema) });

export function snapshotOf(store: Store, runId: string): Requested {
  return store.one(snapshotRow, 'SELECT snapshot FROM run_snapshots WHERE run_id = ?', runId).snapshot;
}

/** Only a person changes a snapshot. Returns false if no round has the model that failed. */
export function replaceModel(
  store: Store,
  runId: string,
  { failed, model, pricing }: { failed: string | null; model: string; pricing: Pricing | undefined },
): boolean {
  const snapshot = snapshotOf(store, runId);
  const moved = snapshot.crew.filter((member) => member.model === failed);
  const rounds = snapshot.workflow.rounds.filter(({ models }) => models?.some((own) => own === failed));
  if (moved.length + rounds.length === 0) return false;
  for (const member of moved) member.model = model;
  for (const round of rounds) round.models = round.models?.map((own) => (own === failed ? model : own));
  const others = (models: string[]) => models.filter((other) => other !== failed && other !== model);
  snapshot.priced ||= pricing !== undefined;
  snapshot.unpriced = [...others(snapshot.unpriced), ...(pricing ? [] : [model])];
  snapshot.assumed = [...others(snapshot.assumed), ...(pricing?.assumed ? [model] : [])];
  saveSnapshot(store, runId, snapshot);
  return true;
}

/** False for a model that the person approved as having no price. Any other must have one while there is a cost limit. */
export function needsPrice({ unpriced }: Snapshot, { model }: Pick<Persona, 'model'>): boolean {
  return model === null || !unpriced.includes(model);
}

export function personaNamed(
  { crew, conventions }: Pick<Snapshot, 'crew' | 'conventions'>,
  name: string | null,
): Persona {
  const member = crew.find(({ named }) => named === name);
  if (!member) throw new Error(`The snapshot has no profile ${name}.`);
  return { profile: member.profile, model: member.model, effort: member.effort, conventions };
}

const CARD_KINDS: Partial<Record<Decision['action'], Card['kind']>> = { approve: 'approved', decline: 'declined' };

/** Keeps a decision, and shows it in the manager's conversation. The manager hears of a person's without being woken. */
export function recordDecision(store: Store, run: Run, made: Omit<Decision, 'at' | 'revision'>): void {
  const decision: Decision = { ...made, revision: run.revision, at: Date.now() };
  store.run('INSERT INTO decisions (run_id, decision) VALUES (?, ?)', run.id, JSON.stringify(decision));

  const { action, by, summary, reason, changes = [] } = made;
  const card: Card = {
    kind: CARD_KINDS[action] ?? 'decision',
    title: summary,
    detail: reason || undefined,
    runId: run.id,
    revision: run.revision,
  };
  if (by === 'manager') return appendNote(store, run.managerId, card);
  const about = `${run.id} (${run.workflow}, args ${JSON.stringify(run.args)})`;
  inform(
    store,
    run.managerId,
    [`The person decided on ${about}: ${summary}.${reason && ` Their reason: ${reason}`}`, ...changes].join('\n- '),
    card,
  );
}

const decisionRow = z.object({ decision: jsonColumn(decisionSchema) }).transform((row) => row.decision);

/** Oldest first. */
export function decisionsOf(store: Store, runId: string): Decision[] {
  return store.all(decisionRow, 'SELECT decision FROM decisions WHERE run_id = ? ORDER BY id', runId);
}
