import { z } from 'zod';
import { NO_ATTEMPT, OVERWRITE_REMEDY, type Choice } from '../../../../shared/attempts.ts';
import { Refusal } from '../../../../shared/errors.ts';
import { listFiles } from '../../../../shared/format.ts';
import type { Json } from '../../../../shared/json.ts';
import { isUnfinished } from '../../../../shared/runs.ts';
import { latestStepOf, stepStands, swapAttempt } from '../../../core/files/attempts.ts';
import { countChangedFiles, getLayer } from '../../../core/files/layers.ts';
import { jsonColumn } from '../../../platform/database/columns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { getSession } from '../../../sessions/session.ts';
import { roundOf, type Workflow } from '../format/workflow.ts';
import { textOf, valueAt } from '../planning/values.ts';
import { getLeader, leadersOf, resultOf, unitOf, type Leader } from './leaders.ts';
import { getRun, recordDecision, snapshotOf, synthesisOfRun, type Run } from './run.ts';

// The attempts of a round with `changes: hold`, and the pick that lets one of them into the run.

const pickSchema = z.object({
  attemptId: z.string().nullable(),
  by: z.enum(['judge', 'person']),
  /** The run's revision before this pick and any that it directly replaced, and after it. */
  from: z.number(),
  to: z.number(),
  /** Where the conversation's log of steps has its edits, if it made any. */
  step: z.number().optional(),
  at: z.number(),
});
type Picked = z.infer<typeof pickSchema>;
/** No step has this place. */
const UNDONE = -1;
const picksRow = z.object({ picks: jsonColumn(z.array(pickSchema)).nullable() });

/** Oldest first. A discard or a rewind takes a pick's edits out of the files, and the one before it then counts again. */
function picksAt(store: Store, runId: string, position: number): Picked[] {
  const sql = 'SELECT pick AS picks FROM rounds WHERE run_id = ? AND position = ?';
  return store.one(picksRow, sql, runId, position).picks ?? [];
}

function standingPick(store: Store, { layerId }: Run, picks: Picked[]): Picked | null {
  return picks.findLast(({ step }) => step === undefined || stepStands(store, layerId, step)) ?? null;
}

export interface Contest {
  position: number;
  roundId: string;
  attempts: Leader[];
  /** The leaders that ran within an attempt, each with that attempt. */
  examiners: Map<Leader, Leader>;
  judge: Leader | undefined;
  pick: Picked | null;
}

/** Oldest first. A repeated round has one for each pass. */
export function contestsOf(store: Store, runId: string, workflow = snapshotOf(store, runId).workflow): Contest[] {
  if (!workflow.rounds.some(({ holds }) => holds)) return [];
  const contests: Contest[] = [];
  const byKey = new Map<string, Leader>();
  for (const leader of leadersOf(store, runId).filter(({ replaced }) => !replaced)) {
    const { position, roundId } = leader;
    const { holds, within, pick: judged } = roundOf(workflow, roundId);
    if (holds && contests.at(-1)?.position !== position) {
      const pick = standingPick(store, getRun(store, runId), picksAt(store, runId, position));
      contests.push({ position, roundId, attempts: [], examiners: new Map(), judge: undefined, pick });
    }
    const contest = contests.findLast((one) => one.roundId === (within ?? judged ?? roundId));
    if (!contest) continue;
    const unit = unitOf(store, leader.id);
    const attempt = byKey.get(unit.attempt ?? '');
    if (holds) {
      contest.attempts.push(leader);
      byKey.set(unit.key, leader);
    } else if (attempt) contest.examiners.set(leader, attempt);
    else if (judged) contest.judge = leader;
  }
  return contests;
}

/** The layer that a leader of `roundId` starts from, if its unit is within an attempt. */
export function layerOfAttempt(store: Store, run: Run, roundId: string, key: string | undefined): number | undefined {
  if (key === undefined) return undefined;
  const { workflow } = snapshotOf(store, run.id);
  const contest = contestsOf(store, run.id, workflow).findLast(
    (one) => one.roundId === roundOf(workflow, roundId).within,
  );
  const attempt = contest?.attempts.find(({ id }) => unitOf(store, id).key === key);
  if (!attempt) throw new Error(`The run has no attempt ${key}.`);
  return getSession(store, attempt.id).layerId;
}

/** A retry starts from the run's files, so after a pick it would build on its rival. */
export function checkNonePicked(store: Store, { id }: Run, position: number): void {
  if (contestsOf(store, id).some((contest) => contest.position === position && contest.pick?.attemptId))
    throw new Refusal('An attempt is already in the run. Take it out first.', {
      command: `quarterdeck workflow pick ${id} ${NO_ATTEMPT}`,
    });
}

/** Whether a session is an attempt that `readerId`, a leader of a later round, may read. Rivals may not. */
export function isEarlierAttempt(store: Store, sessionId: string, readerId: string | null): boolean {
  if (readerId === null || !getLayer(store, getSession(store, sessionId).layerId).apart) return false;
  const [attempt, reader] = [getLeader(store, sessionId), getLeader(store, readerId)];
  return attempt.runId === reader.runId && attempt.position < reader.position;
}

/** Even one that failed may be worth having. */
export function canBePicked(store: Store, attempt: Leader): boolean {
  return !isUnfinished(attempt) && countChangedFiles(store, getSession(store, attempt.id).layerId) > 0;
}

/** Later rounds would go on without the attempts, and no judge is still to come. So the person decides. */
export function awaitsPick(store: Store, { id }: Run, nextRoundId: string): boolean {
  const { workflow } = snapshotOf(store, id);
  const ahead = workflow.rounds.slice(workflow.rounds.findIndex((round) => round.id === nextRoundId));
  return contestsOf(store, id, workflow).some(
    ({ roundId, attempts, pick }) =>
      pick?.by !== 'person' &&
      !pick?.attemptId &&
      ahead[0]?.within !== roundId &&
      !ahead.some((round) => round.pick === roundId) &&
      attempts.some((attempt) => canBePicked(store, attempt)),
  );
}

/** The leaders whose failure costs the run nothing, since they belong to an attempt that lost or can still lose. */
export function outrunLeaders(store: Store, runId: string): Set<string> {
  return new Set(
    contestsOf(store, runId).flatMap(({ attempts, examiners, pick }) => {
      if (!pick?.attemptId && !attempts.some(({ status }) => status === 'completed')) return [];
      const ofLosers = [...examiners].filter(([, attempt]) => attempt.id !== pick?.attemptId);
      return [...attempts, ...ofLosers.map(([examiner]) => examiner)].map(({ id }) => id);
    }),
  );
}

/** What a run's end says of attempts that stayed out. It is a failure only where a judge was to let one in. */
export function unpickedOf(store: Store, runId: string): { reason: string; isFailure: boolean } | undefined {
  const contest = contestsOf(store, runId).findLast(({ pick }) => !pick?.attemptId);
  if (!contest) return undefined;
  const { roundId, judge, pick } = contest;
  const judged = judgementOf(store, contest);
  const isFailure = judge !== undefined && pick?.by !== 'person';
  const why = judged?.attemptId ? "The judge's choice conflicts with later edits. " : 'The judge chose none. ';
  return { reason: `${isFailure && judged ? why : ''}No attempt (round ${roundId}) is in the run.`, isFailure };
}

function choiceIn(result: Json): Choice {
  const id = textOf(valueAt(result, ['pick']) ?? NO_ATTEMPT).trim();
  return { attemptId: id.toLowerCase() === NO_ATTEMPT ? null : id, reason: textOf(valueAt(result, ['reason']) ?? '') };
}

export function judgementOf(store: Store, { judge }: Contest): Choice | null {
  const result = judge && resultOf(store, judge);
  return result === undefined ? null : choiceIn(result);
}

function contestJudgedBy(store: Store, { id, runId, roundId }: Leader): Contest | undefined {
  const { workflow } = snapshotOf(store, runId);
  if (roundOf(workflow, roundId).pick === undefined) return undefined;
  return contestsOf(store, runId, workflow).find(({ judge }) => judge?.id === id);
}

/** The attempts that this leader may name, if it is a judge. */
export function candidatesFor(store: Store, leader: Leader): string[] | undefined {
  return contestJudgedBy(store, leader)?.attempts.flatMap(({ id, status }) => (status === 'completed' ? id : []));
}

export function faultOfPick(store: Store, leader: Leader, result: Json): string | undefined {
  const ids = candidatesFor(store, leader);
  const { attemptId } = choiceIn(result);
  if (!ids || attemptId === null || ids.includes(attemptId)) return undefined;
  return `pick must be ${[...ids, NO_ATTEMPT].map((id) => `"${id}"`).join(' or ')}.`;
}

/** Call it in the transaction in which a leader completes. A judge never overrules the person. */
export function followJudge(store: Store, leader: Leader): void {
  const contest = contestJudgedBy(store, leader);
  const choice = contest && judgementOf(store, contest);
  if (!contest || !choice || contest.pick?.by === 'person') return;
  try {
    pickAttempt(store, getRun(store, leader.runId), contest, { ...choice, by: 'judge', overwrite: false });
  } catch (error) {
    // Its choice stays on show, and the person can take it over what conflicts.
    if (!(error instanceof Refusal)) throw error;
  }
}

type Order = Choice & { by: 'judge' | 'person'; overwrite: boolean };

/** Takes the earlier pick out of the run and puts this one in, both or neither. Returns the decision's summary. */
export function pickAttempt(store: Store, run: Run, contest: Contest, order: Order): string {
  const { attemptId, by, reason, overwrite } = order;
  const { attempts, position, pick: earlier } = contest;
  const [leaving, joining] = [earlier?.attemptId, attemptId].map((id) => attempts.find((one) => one.id === id));
  const [from, to] = [leaving, joining].map((attempt) => attempt && getSession(store, attempt.id).layerId);
  return store.transaction(() => {
    const before = getLayer(store, run.layerId).revision;
    // A rewind frees places in the log, so a pick that it undid must not be taken for the one that is there next.
    const kept = picksAt(store, run.id, position).map((one) =>
      standingPick(store, run, [one]) ? one : { ...one, step: UNDONE },
    );
    const conflicts = from === to ? [] : swapAttempt({ store, ...run }, { from, to, overwrite });
    if (conflicts.length > 0) {
      throw new Refusal(
        `Nothing changed: that conflicts with later edits in ${listFiles(conflicts)}. ${OVERWRITE_REMEDY}`,
        { command: `quarterdeck workflow pick ${run.id} ${attemptId ?? NO_ATTEMPT} --overwrite` },
      );
    }
    const revisions = {
      from: earlier?.to === before ? earlier.from : before,
      to: getLayer(store, run.layerId).revision,
    };
    // Without edits of its own, it leaves the files as an earlier pick had them, and stands or falls with that.
    const step = (from === to ? undefined : latestStepOf(store, run.layerId)) ?? standingPick(store, run, kept)?.step;
    const pick = { attemptId, by, ...revisions, step, at: Date.now() };
    const picks = JSON.stringify([...kept, pick]);
    store.run('UPDATE rounds SET pick = ? WHERE run_id = ? AND position = ?', picks, run.id, position);
    const replaced = leaving && leaving !== joining ? ` in place of "${leaving.title}"` : '';
    const summary = `Picked ${joining ? `"${joining.title}"` : 'no attempt'}${replaced}`;
    if (by === 'person') recordDecision(store, run, { action: 'pick', by, summary, reason });
    return summary;
  });
}

/** What a reader of the synthesis must know, if another attempt is in the run than when it ended. */
export function remarkOnPicks(store: Store, runId: string): string {
  const { endedAt } = getRun(store, runId);
  const remarks = contestsOf(store, runId).flatMap(({ position, attempts, pick }) => {
    const atEnd = picksAt(store, runId, position).findLast(({ at }) => at <= (endedAt ?? Infinity));
    if ((atEnd?.attemptId ?? null) === (pick?.attemptId ?? null)) return [];
    const title = attempts.find(({ id }) => id === pick?.attemptId)?.title;
    return `The pick has changed since the run ended: ${title ? `"${title}"` : 'no attempt'} is in it.`;
  });
  return remarks.join(' ');
}

export function synthesisWithRemark(store: Store, runId: string): string | null {
  const synthesis = synthesisOfRun(store, runId);
  const remark = synthesis !== null && remarkOnPicks(store, runId);
  return remark ? `> ${remark}\n\n${synthesis}` : synthesis;
}

/**
 * For each leader that ran within an attempt, what its checks say of the run: nothing unless that attempt is picked, and
 * nothing current if the run has other changes that the attempt lacks.
 */
export function standingsOfExaminers(store: Store, run: Run, workflow: Workflow) {
  const { revision } = getLayer(store, run.layerId);
  const standings = new Map<string, 'apart' | 'current' | 'stale'>();
  for (const { examiners, pick } of contestsOf(store, run.id, workflow)) {
    for (const [{ id }, attempt] of examiners) {
      const isAlone = pick?.from === attempt.layerRevision && pick.to === revision;
      standings.set(id, attempt.id !== pick?.attemptId ? 'apart' : isAlone ? 'current' : 'stale');
    }
  }
  return standings;
}
