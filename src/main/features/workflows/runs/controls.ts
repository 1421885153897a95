import { Refusal } from '../../../../shared/errors.ts';
import { hasEnded, isUnfinished, statusInWords, type Review } from '../../../../shared/runs.ts';
import type { Limits } from '../../../../shared/spend.ts';
import { listFiles } from '../../../../shared/format.ts';
import { describeLimits } from '../../../../shared/run-text.ts';
import { budgetOf, checkNewBudget, setBudget, unchargedUsd } from '../../../core/budget/ledger.ts';
import type { Configuration } from '../../../platform/config/configuration.ts';
import { familyOf, getSession, setModel, type Session } from '../../../sessions/session.ts';
import { cancelSession, setTreePaused } from '../../../sessions/turns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { modelOfNeed, openNeeds } from '../../../core/approvals/needs.ts';
import { appendNote } from '../../../sessions/events.ts';
import { RULES } from '../../../sessions/kinds.ts';
import { providerModel } from '../../../sessions/model.ts';
import { mergeWork } from '../../../sessions/finish.ts';
import { changedFiles, getLayer } from '../../../core/files/layers.ts';
import { listCatalog } from '../../../core/models/catalog.ts';
import { keepUnfinishedReplies, type Drafts } from '../../../sessions/drafts.ts';
import { usualCostLimit } from '../../../platform/config/settings.ts';
import { CHECKS_BRIEF } from '../format/read-document.ts';
import type { Unit } from '../planning/unit.ts';
import { checkLeadersArePaidFor, grantLimits, slotsFor, workflowLedgerOf } from './allowance.ts';
import { askAgainForSynthesis, closeRun, endingOf, retrySynthesis, synthesisIsUnpaid } from './ending.ts';
import { workLeft } from './enough.ts';
import { addRound, dropProposal, historyOf, proposalOf, roundsOf, saveProposal } from './rounds.ts';
import {
  decisionsOf,
  getRun,
  latestRunOf,
  recordDecision,
  replaceModel,
  saveSnapshot,
  snapshotOf,
  updateRun,
  type Run,
  type RunServices,
} from './run.ts';
import { outOfBudget, reopenRound, type Obstacle, restateOffer, retryObstacle } from './checkpoints.ts';
import { checksOfRun } from './checks.ts';
import { enterRound, recordConflicts, registerLeaders } from './leader-sessions.ts';
import {
  currentLeaders,
  fellShort,
  getLeader,
  leadersOf,
  leadersWithStatus,
  markReplaced,
  setLeaderStatus,
  type Leader,
} from './leaders.ts';
import { awaitingReview, previewOf, startRun } from './review.ts';
import { withRoundChoices } from './crew.ts';
import { type RoundChoices } from '../../../../shared/workflows.ts';
import { planNext } from '../planning/plan.ts';
import { roundOf } from '../format/workflow.ts';
import { setHold } from './steering.ts';
import type { Hold } from '../../../../shared/steering.ts';
import { canBePicked, contestsOf, pickAttempt } from './attempts.ts';
import { forkOf, shelveFork } from './fork.ts';

// What only a person can do to a run. The linter keeps programs from this file.

export { retryLeaders, takeCheckpoint } from './checkpoints.ts';

/** A model that has been given prices since the run was asked for is counted at those, and must not read as assumed. */
export function dropGivenPrices(store: Store, configuration: Configuration, runId: string): void {
  const { models } = listCatalog(configuration);
  const snapshot = snapshotOf(store, runId);
  const assumed = snapshot.assumed.filter((id) => models.some((model) => model.id === id && model.assumedRates));
  if (assumed.length < snapshot.assumed.length) saveSnapshot(store, runId, { ...snapshot, assumed });
}

interface Chosen {
  configuration: Configuration;
  choices?: RoundChoices | undefined;
}

/** Choices are stored only by the approval that names them, so nobody approves what was chosen in another window. */
function asChosen(store: Store, run: Run, { configuration, choices }: Chosen) {
  const asked = snapshotOf(store, run.id);
  const snapshot = withRoundChoices(configuration, asked, getSession(store, run.managerId), choices);
  const proposal = proposalOf(store, run.id);
  const { roundId } = proposal.next;
  if (roundOf(asked.workflow, roundId).fanout === roundOf(snapshot.workflow, roundId).fanout)
    return { snapshot, proposal };
  const { skips, next } = planNext(snapshot.workflow, run.args, historyOf(store, run.id));
  return { snapshot, proposal: next.kind === 'end' ? proposal : { skips, next } };
}

export function reviewOf(store: Store, runId: string, chosen: Chosen): Review {
  const run = awaitingReview(store, runId);
  const { snapshot, proposal } = asChosen(store, run, chosen);
  const { next } = proposal;
  const fork = forkOf(store, runId);
  const { allowance, ...preview } = previewOf(store, chosen.configuration, snapshot, run, fork?.inherited);
  const used = { ...allowance.used, usd: allowance.used.usd + unchargedUsd(store, runId) };
  const rounds = preview.outline.rounds.filter(({ id }) => !fork?.inherited.includes(id));
  return {
    ...preview,
    outline: { ...preview.outline, rounds },
    fork,
    firstRound: next.roundId,
    allowance: { ...allowance, used },
    runId,
    askedBy: snapshot.askedBy === 'manager' ? 'Admiral' : 'you',
    usualLeaders: workLeft(store, runId).leaders,
    firstRoundLeaders: next.kind === 'round' ? slotsFor(snapshot.workflow, next.roundId, next.units.length) : 0,
  };
}

export function approveRun(services: RunServices, runId: string, limits: Limits, hold: Hold, chosen?: Chosen): void {
  const { store } = services;
  store.transaction(() => {
    const run = setHold(store, awaitingReview(store, runId), hold);
    if (chosen?.choices) {
      const { snapshot, proposal } = asChosen(store, run, chosen);
      saveSnapshot(store, runId, snapshot);
      dropProposal(store, runId);
      saveProposal(store, runId, proposal);
    }
    setTreePaused(store, run.managerId, false);
    startRun(store, run, limits, `Approved ${run.workflow}`);
    checkLeadersArePaidFor(services, run, 'Nothing was started.');
  });
}

export function declineRun(store: Store, runId: string): void {
  store.transaction(() => {
    const run = awaitingReview(store, runId);
    recordDecision(store, run, { action: 'decline', by: 'person', summary: `Declined ${run.workflow}`, reason: '' });
    closeRun(store, run, 'cancelled', 'Declined at the review. Nothing was started.');
    shelveFork(store, run);
  });
}

export function changeLimits(store: Store, runId: string, limits: Limits): void {
  store.transaction(() => {
    const run = getRun(store, runId);
    if (run.status === 'awaiting_review')
      throw new Refusal('This run waits for its review. Set its limits there.', {
        command: `quarterdeck workflow resume ${run.id}`,
      });
    const ledgerId = workflowLedgerOf(store, run.managerId);
    if (ledgerId !== undefined) checkNewBudget(store, ledgerId, limits);
    grantLimits(store, run.managerId, snapshotOf(store, runId), limits);
    restateOffer(store, run);
    recordDecision(store, run, {
      action: 'limits',
      by: 'person',
      summary: `Set the limits to ${describeLimits(limits)}`,
      reason: '',
    });
    if (synthesisIsUnpaid(store, run)) retrySynthesis(store, run);
  });
}

/** The leaders that ran out of budget go on from their last step, in the slots that they already have. */
export function resumeOnBudget(services: RunServices, runId: string, limits: Limits): void {
  const { store } = services;
  store.transaction(() => {
    const run = getRun(store, runId);
    const exhausted = leadersWithStatus(store, runId, 'budget_exhausted');
    if (run.status !== 'failed' || exhausted.length === 0) {
      throw new Refusal(
        `Only a run that failed on its budget can be resumed, and this one is ${statusInWords(run.status)}.`,
      );
    }
    grantLimits(store, run.managerId, snapshotOf(store, runId), limits);
    enterRound(store, run);
    for (const { id } of exhausted) setLeaderStatus(store, id, 'queued');
    setTreePaused(store, run.managerId, false);
    recordDecision(store, run, {
      action: 'resume',
      by: 'person',
      summary: `Resumed with ${describeLimits(limits)}`,
      reason: '',
    });
    checkLeadersArePaidFor(services, run, 'Nothing was resumed.');
  });
}

export function synthesize(services: RunServices, runId: string): void {
  const { store } = services;
  store.transaction(() => {
    const run = getRun(store, runId);
    askAgainForSynthesis(services, run);
    setTreePaused(store, run.managerId, false);
  });
}

export function cancelRun(store: Store, drafts: Drafts, runId: string): void {
  store.transaction(() => {
    const run = getRun(store, runId);
    if (hasEnded(run.status)) throw new Refusal(`The run has already ended: it is ${run.status}.`);
    const leaders = leadersOf(store, runId);
    for (const { id } of leaders) keepUnfinishedReplies(store, drafts, getSession(store, id));
    for (const leader of leaders.filter(isUnfinished)) cancel(store, leader, 'The run was cancelled.');
    recordDecision(store, run, { action: 'cancel', by: 'person', summary: `Cancelled ${run.workflow}`, reason: '' });
    const isInReview = run.status === 'awaiting_review';
    closeRun(
      store,
      run,
      'cancelled',
      isInReview ? 'Cancelled before the review was decided. Nothing was started.' : 'Cancelled by hand.',
    );
    if (isInReview) shelveFork(store, run);
  });
}

export function cancelLeader(store: Store, drafts: Drafts, leaderId: string): void {
  store.transaction(() => {
    keepUnfinishedReplies(store, drafts, getSession(store, leaderId));
    const leader = getLeader(store, leaderId);
    if (!isUnfinished(leader))
      throw new Refusal(`That leader has already ended: it is ${statusInWords(leader.status)}.`);
    cancel(store, leader, 'Cancelled by hand.');
  });
}

/** A leader is cancelled in its run, and a manager's run that waits for its review is cancelled too. */
export function stopSession(store: Store, drafts: Drafts, session: Session): void {
  if (RULES[session.kind].isScheduledByRun) return cancelLeader(store, drafts, session.id);
  keepUnfinishedReplies(store, drafts, session);
  cancelSession(store, session.id);
  const run = latestRunOf(store, session.id);
  if (run?.status === 'awaiting_review') cancelRun(store, drafts, run.id);
}

/** A leader that only a conflict stopped then counts as completed, unless the run has gone on without it. */
export function keepChanges(store: Store, leaderId: string, overwrite: boolean): string {
  const outcome = store.transaction(() => {
    const leader = getLeader(store, leaderId);
    if (isUnfinished(leader))
      throw new Refusal('That leader has not finished. Its changes join the run when it succeeds.');
    if (getLayer(store, getSession(store, leaderId).layerId).apart)
      throw new Refusal('That leader is an attempt.', {
        hint: `To pick it: quarterdeck workflow pick ${leader.runId} ${leaderId}`,
        inWindow: "That leader is an attempt. Pick it under its run's Attempts.",
      });
    if (leader.status === 'completed' || changedFiles(store, getSession(store, leaderId).layerId).length === 0)
      throw new Refusal('That leader has no changes outside the run, so there is nothing to keep.');
    const merge = mergeWork(store, getSession(store, leaderId), overwrite);
    // The conflicts are stored all the same, so that the person can be offered the other ways on.
    recordConflicts(store, leaderId, merge);
    if (merge.status !== 'merged') return { error: merge.error };

    const run = getRun(store, leader.runId);
    const hadFinished = leader.status === 'failed' && leader.gist !== null;
    const leaders = leadersOf(store, run.id);
    const isCurrent = [leaders.at(-1), currentLeaders(store, run.id)[0]].every(
      (one) => one?.position === leader.position,
    );
    const isOpen = run.status !== 'stopped' && !retryObstacle(run, snapshotOf(store, run.id).workflow, leaders, leader);
    if (hadFinished && isCurrent && isOpen) {
      setLeaderStatus(store, leaderId, 'completed');
      reopenRound(store, run);
      setTreePaused(store, run.managerId, false);
    }
    const replacing =
      overwrite && leader.conflicts.length > 0 ? `, with its version of ${listFiles(leader.conflicts)}` : '';
    const summary = `Kept the changes of "${leader.title}"${replacing}`;
    recordDecision(store, run, { action: 'keep', by: 'person', summary, reason: '' });
    return { summary };
  });
  if (outcome.error !== undefined) {
    const ids = `${getLeader(store, leaderId).runId} ${leaderId}`;
    const remedy = `${outcome.error} Retry it, or overwrite what conflicts`;
    throw new Refusal(`${remedy}:\nquarterdeck workflow retry ${ids}\nquarterdeck workflow keep ${ids} --overwrite`, {
      inWindow: `${remedy}.`,
    });
  }
  return outcome.summary;
}

interface PickOrder {
  attemptId: string | null;
  /** Of the round to pick none in. Without it, the latest that made attempts. */
  position?: number | undefined;
  overwrite: boolean;
}

/** A run that had reached its end then ends by the attempt that is in it. */
export function pickByHand(store: Store, runId: string, { attemptId, position, overwrite }: PickOrder): string {
  return store.transaction(() => {
    const run = getRun(store, runId);
    const contest = contestsOf(store, runId).findLast((one) =>
      attemptId === null
        ? one.position === (position ?? one.position)
        : one.attempts.some(({ id }) => id === attemptId),
    );
    const listing = `quarterdeck workflow attempts ${runId}`;
    if (!contest)
      throw new Refusal(`${runId} has no attempt${attemptId ? ` ${attemptId}` : 's'}.`, {
        hint: `To list them: ${listing}`,
      });
    const attempt = contest.attempts.find(({ id }) => id === attemptId);
    if (attempt && !canBePicked(store, attempt))
      throw new Refusal(`That attempt ${isUnfinished(attempt) ? 'has not finished' : 'changed no files'}.`, {
        hint: `To see the others: ${listing}`,
      });
    if (contest.pick?.attemptId === attemptId && (contest.pick.by === 'person' || (run.endedAt !== null && attempt)))
      throw new Refusal(`Nothing changed: ${attempt ? `"${attempt.title}"` : 'no attempt'} is picked already.`);

    const summary = pickAttempt(store, run, contest, { attemptId, by: 'person', reason: '', overwrite });
    const reachedEnd = run.status === 'completed' || run.status === 'failed';
    if (reachedEnd && leadersWithStatus(store, runId, 'budget_exhausted').length === 0)
      updateRun(store, run, endingOf(store, run));
    return summary;
  });
}

function cancel(store: Store, leader: Leader, reason: string): void {
  cancelSession(store, leader.id);
  setLeaderStatus(store, leader.id, 'cancelled', reason);
}

/** A person's command: one more checks round for a run that has ended, which then ends again by its outcome. */
export function recheckRun(store: Store, runId: string): void {
  store.transaction(() => {
    const run = getRun(store, runId);
    const current = currentLeaders(store, runId);
    const obstacle = recheckObstacle(store, run, current);
    if (obstacle) throw new Refusal(obstacle.words, obstacle);
    const results = checksOfRun(store, run, snapshotOf(store, runId).workflow)?.results ?? [];
    const last = results.at(-1);
    if (!last) throw new Refusal(`${runId} ran no checks, so there are none to run again.`);

    const { roundId } = getLeader(store, last.leaderId);
    // A recheck that was cut off would count against the run for good, so this one takes its place.
    const cutOff =
      isRechecked(store, runId) && current.find((leader) => leader.roundId === roundId && fellShort(leader));
    if (cutOff) markReplaced(store, cutOff.id);
    const position = cutOff ? cutOff.position : addPass(store, runId, roundId);
    const unit = unitFor(
      roundId,
      results.map(({ command }) => command),
    );
    registerLeaders(store, run, { roundId, position }, [{ unit, place: 0 }]);
    enterRound(store, run);
    setTreePaused(store, run.managerId, false);
    recordDecision(store, run, { action: 'recheck', by: 'person', summary: 'Had the checks run again', reason: '' });
  });
}

/** A run that was cut short must never come to read as completed. */
export function recheckObstacle(store: Store, { id, status }: Run, current: Leader[]): Obstacle | undefined {
  const reachedEnd =
    status === 'completed' || status === 'failed' || (status === 'cancelled' && isRechecked(store, id));
  if (!reachedEnd) {
    return {
      words: `Checks can be run again only once a run has reached its end, and this one is ${statusInWords(status)}.`,
    };
  }
  const isOutOfBudget = current.some((leader) => leader.status === 'budget_exhausted');
  return isOutOfBudget ? outOfBudget(id) : undefined;
}

/** After a recheck the workflow has no further say: each round is a recheck, and the run ends with it. */
export function isRechecked(store: Store, runId: string): boolean {
  return decisionsOf(store, runId).some(({ action }) => action === 'recheck');
}

function addPass(store: Store, runId: string, roundId: string): number {
  const latest = roundsOf(store, runId).findLast((round) => round.roundId === roundId);
  return addRound(store, runId, roundId, (latest?.pass ?? 0) + 1, null);
}

function unitFor(roundId: string, commands: string[]): Unit {
  return {
    key: `${roundId}[0]`,
    title: 'Check the latest changes',
    brief: CHECKS_BRIEF,
    item: commands,
    itemIndex: 0,
    replica: 0,
    needs: [],
    files: [],
    writes: null,
  };
}

/**
 * A person's answer to a model that cannot be used. Every agent of the tree that has it, or would get it in a later round,
 * goes on with another.
 */
export function switchModel(
  services: { store: Store; configurationOf(workspace: string): Configuration },
  needId: number,
  wanted: string,
): void {
  const { store } = services;
  store.transaction(() => {
    const need = openNeeds(store).find(({ id, kind }) => id === needId && kind === 'model');
    if (!need) throw new Refusal('That work no longer waits for a model. It may have been resumed elsewhere.');
    const { rootId, workspace } = need;
    const failed = modelOfNeed(store, needId);
    const configuration = services.configurationOf(workspace);
    const { id: model, pricing } = providerModel(configuration, wanted);
    const sessions = familyOf(store, getSession(store, rootId)).filter((session) => session.model === failed);
    const run = latestRunOf(store, rootId);

    const hasCostLimit = sessions.some(
      ({ needsPrice, ledgerId }) => needsPrice && budgetOf(store, ledgerId).budgetUsd !== null,
    );
    if (hasCostLimit && !pricing) {
      throw new Refusal(
        `The price of ${model} is unknown, so the cost limit could not be kept. Give it "prices" in its catalog entry, or choose another model.`,
      );
    }
    for (const { id, effort, kind, state } of sessions)
      if (!RULES[kind].fixed.model || state !== 'completed') setModel(store, id, model, effort);

    const summary = `Switched ${failed === null ? '' : `from ${failed} `}to ${model}`;
    if (run && pricing && !snapshotOf(store, run.id).priced) startCostLimit(store, rootId, configuration);
    if (run && replaceModel(store, run.id, { failed, model, pricing }))
      recordDecision(store, run, { action: 'resume', by: 'person', summary, reason: '' });
    else appendNote(store, rootId, { kind: 'notice', title: summary });
    setTreePaused(store, rootId, false);
  });
}

/** A run on local models had no cost limit to review, and must not go on at a paid one without any. */
function startCostLimit(store: Store, managerId: string, configuration: Configuration): void {
  const ledgerId = workflowLedgerOf(store, managerId);
  if (ledgerId !== undefined)
    setBudget(store, ledgerId, { ...budgetOf(store, ledgerId), budgetUsd: usualCostLimit(configuration.settings) });
}
