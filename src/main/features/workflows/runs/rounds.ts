import { z } from 'zod';
import { jsonSchema } from '../../../../shared/json.ts';
import { reproductionSchema } from '../../../../shared/reproductions.ts';
import type { Judgement } from '../../../../shared/runs.ts';
import { jsonColumn } from '../../../platform/database/columns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { amendmentSchema } from '../planning/amendments.ts';
import { unitSchema, type RoundRecord } from '../planning/plan.ts';
import { leadersOf, resultOf, unitOf } from './leaders.ts';

const judgementSchema = z.object({
  item: jsonSchema,
  title: z.string(),
  outcome: z.string(),
  tally: z.record(z.string(), z.number()),
  reasons: z.array(z.object({ vote: z.string(), text: z.string() })).default([]),
  reproduction: reproductionSchema.optional(),
});

const roundRow = z.object({
  position: z.number(),
  roundId: z.string(),
  pass: z.number(),
  skipReason: z.string().nullable(),
  judgements: jsonColumn(z.array(judgementSchema)),
  amendments: jsonColumn(z.array(amendmentSchema)),
});
export type StoredRound = z.infer<typeof roundRow>;

/** Returns its position. The table refuses the same round of the same pass a second time. */
export function addRound(
  store: Store,
  runId: string,
  roundId: string,
  pass: number,
  skipReason: string | null,
): number {
  const position = roundsOf(store, runId).length;
  store.run(
    'INSERT INTO rounds (run_id, position, round_id, pass, skip_reason) VALUES (?, ?, ?, ?, ?)',
    runId,
    position,
    roundId,
    pass,
    skipReason,
  );
  return position;
}

export function roundsOf(store: Store, runId: string): StoredRound[] {
  return store.all(
    roundRow,
    `SELECT position, round_id AS roundId, pass, skip_reason AS skipReason, judgements, amendments
     FROM rounds WHERE run_id = ? ORDER BY position`,
    runId,
  );
}

export function setJudgements(store: Store, runId: string, position: number, judgements: Judgement[]): void {
  store.run(
    'UPDATE rounds SET judgements = ? WHERE run_id = ? AND position = ?',
    JSON.stringify(judgements),
    runId,
    position,
  );
}

export function addAmendment(
  store: Store,
  runId: string,
  position: number,
  amendment: z.input<typeof amendmentSchema>,
): void {
  store.run(
    "UPDATE rounds SET amendments = json_insert(amendments, '$[#]', json(?)) WHERE run_id = ? AND position = ?",
    JSON.stringify(amendment),
    runId,
    position,
  );
}

/** Forgets the rounds that were passed over at the run's end, so that a retry can plan them afresh. */
export function dropRoundsAfter(store: Store, runId: string, position: number): void {
  store.run('DELETE FROM rounds WHERE run_id = ? AND position > ?', runId, position);
}

/** All that the planner needs to know of the run so far. A record's index is its round's position. */
export function historyOf(store: Store, runId: string): RoundRecord[] {
  const standing = leadersOf(store, runId).filter((leader) => !leader.replaced);
  const byPosition = Map.groupBy(standing, (leader) => leader.position);
  return roundsOf(store, runId).map(({ position, roundId, pass, skipReason, amendments }) => ({
    roundId,
    pass,
    amendments,
    skipped: skipReason !== null,
    units: (byPosition.get(position) ?? []).map((leader) => ({
      unit: unitOf(store, leader.id),
      result: resultOf(store, leader),
    })),
  }));
}

const round = { roundId: z.string(), pass: z.number() };

/** What a review or a checkpoint offers. Continuing launches exactly this, and never plans again. */
const proposalSchema = z.object({
  skips: z.array(z.object({ ...round, reason: z.string() })),
  next: z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('round'), ...round, units: z.array(unitSchema) }),
    z.object({ kind: z.literal('unplannable'), ...round, reason: z.string() }),
  ]),
});
export type Proposal = z.infer<typeof proposalSchema>;

const proposalRow = z.object({ proposal: jsonColumn(proposalSchema) }).transform((row) => row.proposal);
const SELECT = 'SELECT proposal FROM proposals WHERE run_id = ?';

export function saveProposal(store: Store, runId: string, proposal: Proposal): void {
  store.run('INSERT INTO proposals (run_id, proposal) VALUES (?, ?)', runId, JSON.stringify(proposal));
}

/** Throws unless the run is at its review or at a checkpoint. */
export function proposalOf(store: Store, runId: string): Proposal {
  return store.one(proposalRow, SELECT, runId);
}

/** A run that ended at a checkpoint keeps what was proposed there. */
export function findProposal(store: Store, runId: string): Proposal | undefined {
  return store.get(proposalRow, SELECT, runId);
}

export function dropProposal(store: Store, runId: string): void {
  store.run('DELETE FROM proposals WHERE run_id = ?', runId);
}
