import { Refusal } from '../../../../shared/errors.ts';
import { listFiles, plural } from '../../../../shared/format.ts';
import { labelOf, roundLabel, withLeaders, workflowLine } from '../../../../shared/run-text.ts';
import { isUnfinished, statusInWords, type Checkpoint, type Decision } from '../../../../shared/runs.ts';
import type { Edit } from '../../../../shared/steering.ts';
import { callsModel } from '../../../../shared/workflows.ts';
import { raiseAlert } from '../../../core/approvals/alerts.ts';
import { openNeed, rewordRunNeed } from '../../../core/approvals/needs.ts';
import { getSession } from '../../../sessions/session.ts';
import { inform, sendPrompt, setTreePaused } from '../../../sessions/turns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { roundOf, type Round, type Workflow } from '../format/workflow.ts';
import { affordableNotice, capObstacle, checkLeadersArePaidFor, slotsFor } from './allowance.ts';
import { stopRun } from './ending.ts';
import { workLeft } from './enough.ts';
import { enterRound, launchProposal, registerLeaders } from './leader-sessions.ts';
import {
  currentLeaders,
  fellShort,
  getLeader,
  leadersOf,
  markReplaced,
  setLeaderStatus,
  unitOf,
  type Leader,
} from './leaders.ts';
import { checkpointNotice, reminderNotice } from './notices.ts';
import { addAmendment, dropRoundsAfter, proposalOf, roundsOf, saveProposal, type Proposal } from './rounds.ts';
import {
  decisionsOf,
  getRun,
  placeOf,
  recordDecision,
  snapshotOf,
  updateRun,
  type Run,
  type RunServices,
} from './run.ts';
import { isHeld, planOf, sentence, steer, type Decider } from './steering.ts';
import { awaitsPick } from './attempts.ts';

export function openCheckpoint(services: RunServices, before: Run, proposal: Proposal): void {
  const { store } = services;
  saveProposal(store, before.id, proposal);
  // Only a person can raise the cap, so the manager is not woken to be refused.
  const forPerson =
    isHeld(store, before, proposal) ||
    awaitsPick(store, before, proposal.next.roundId) ||
    obstacleOf(store, before, proposal)?.kind === 'cap';
  const run = updateRun(store, before, {
    status: 'awaiting_manager',
    revision: before.revision + 1,
    expects: forPerson ? 'person' : 'manager',
  });
  const checkpoint = checkpointOf(store, run);
  const notice = affordableNotice(services, run, (room) => checkpointNotice(store, run, checkpoint, room));

  if (forPerson) {
    inform(store, run.managerId, notice.text, notice.card);
    askPerson(store, run, '');
    return;
  }
  sendPrompt(store, run.managerId, { origin: 'system', ...notice });
  if (run.rehearsal) return;
  const title = `${labelOf(run)} is at checkpoint ${run.revision}`;
  raiseAlert(store, { ...placeOf(run), needId: null, title, detail: `${offerOf(checkpoint)} Admiral is deciding.` });
}

/** Whether the manager's turn is over with the checkpoint still open. */
export function managerLeftItOpen(store: Store, run: Run): boolean {
  const { state } = getSession(store, run.managerId);
  return state !== 'working' && state !== 'paused';
}

/** The manager is reminded once, and then the person is asked. A manager that failed or was stopped is not reminded. */
export function chaseDecision(store: Store, run: Run): void {
  const { state, failure } = getSession(store, run.managerId);
  if (run.expects === 'manager' && state === 'completed') {
    sendPrompt(store, run.managerId, { origin: 'system', ...reminderNotice(run, checkpointOf(store, run)) });
    updateRun(store, run, { expects: 'reminded_manager' });
    return;
  }
  const why = failure ? `Admiral could not decide: ${failure.message} ` : 'Admiral did not decide. ';
  askPerson(store, updateRun(store, run, { expects: 'person' }), why);
}

/** For a person who has begun to change the plan. It does nothing if the checkpoint has been decided meanwhile. */
export function takeCheckpoint(store: Store, runId: string, revision: number): void {
  store.transaction(() => {
    const run = getRun(store, runId);
    if (run.status === 'awaiting_manager' && run.revision === revision && run.expects !== 'person')
      askPerson(store, updateRun(store, run, { expects: 'person' }), '');
  });
}

/** Rewords the person's open checkpoint, since a change of limits decides whether the round fits. */
export function restateOffer(store: Store, run: Run): void {
  if (run.expects === 'person') rewordRunNeed(store, run.id, 'checkpoint', offerOf(checkpointOf(store, run)));
}

export function checkpointOf(store: Store, run: Run): Checkpoint {
  const proposal = proposalOf(store, run.id);
  const { skips, next } = proposal;
  const hasLeaders = next.kind === 'round' && callsModel(roundOf(snapshotOf(store, run.id).workflow, next.roundId));
  return {
    revision: run.revision,
    decider: run.expects === 'person' ? 'person' : 'manager',
    round: next.roundId,
    pass: next.pass,
    leaders: hasLeaders ? next.units.map((unit) => unit.title) : [],
    plan: planOf(store, run),
    skips: skips.map((skip) => ({ round: roundLabel(skip), reason: skip.reason })),
    obstacle: obstacleOf(store, run, proposal) ?? null,
    failures: currentLeaders(store, run.id)
      .filter(fellShort)
      .map(({ id, title, error, status, conflicts }) => ({ leaderId: id, title, error: error ?? status, conflicts })),
  };
}

function obstacleOf(store: Store, run: Run, { next }: Proposal) {
  if (next.kind === 'unplannable') return { kind: 'unplannable', message: next.reason } as const;
  return capObstacle(
    store,
    run.managerId,
    slotsFor(snapshotOf(store, run.id).workflow, next.roundId, next.units.length),
    () => workLeft(store, run.id).slots,
  );
}

function askPerson(store: Store, run: Run, why: string): void {
  const title = `Decide checkpoint ${run.revision} of ${labelOf(run)}`;
  openNeed(store, { ...placeOf(run), kind: 'checkpoint', title, detail: why + offerOf(checkpointOf(store, run)) });
}

function offerOf({ round, pass, leaders, obstacle, failures }: Checkpoint): string {
  const conflicts = [...new Set(failures.flatMap((failure) => failure.conflicts))];
  const warning = conflicts.length > 0 ? `Changes conflict in ${listFiles(conflicts)}. ` : '';
  const label = roundLabel({ roundId: round, pass });
  return obstacle
    ? `${warning}${label} cannot start. ${obstacle.message}`
    : `${warning}Next: ${withLeaders(label, leaders.length, ',')}.`;
}

export type { Decider };

interface Order extends Decider {
  action: 'continue' | 'stop';
  revision: number;
  edits: Edit[];
}

/** A compare-and-set on the revision: of any number of racing decisions, one takes effect. Returns its summary. */
export function decideCheckpoint(
  services: RunServices,
  runId: string,
  { action, revision, edits, ...decider }: Order,
): string {
  const { store } = services;
  return store.transaction(() => {
    const run = getRun(store, runId);
    checkTurnToDecide(store, run, revision, decider);
    const { next } = proposalOf(store, runId);
    const decision =
      action === 'continue' ? goOn(store, run, edits, decider) : { summary: `Stopped before ${roundLabel(next)}` };
    const { summary } = decision;
    record(store, run, { ...decider, action, ...decision });
    if (action === 'stop') {
      const who = decider.by === 'person' ? 'hand' : 'Admiral';
      const unplanned = next.kind === 'unplannable' ? ` That round could not be planned: ${next.reason}` : '';
      stopRun(
        services,
        run,
        `${summary} by ${who}${decider.reason ? `: ${sentence(decider.reason)}` : '.'}${unplanned}`,
      );
    }
    return summary;
  });
}

function goOn(store: Store, run: Run, edits: Edit[], decider: Decider): Pick<Decision, 'summary' | 'changes'> {
  const { next } = proposalOf(store, run.id);
  const { changes, isSkipped } = steer(store, run, edits, decider);
  // With no leader to wait for, the runner goes straight on to the next checkpoint or the end.
  if (isSkipped) enterRound(store, run);
  const summary = isSkipped ? `Skipped ${roundLabel(next)}` : `Continued to ${launchProposal(store, run)}`;
  return changes.length > 0
    ? { summary: `${summary}, after ${plural(changes.length, 'change')}`, changes }
    : { summary };
}

/** The manager must name the checkpoint's revision. A person may also retry in mid-round, or once the run has ended. */
export function retryLeader(
  services: RunServices,
  leaderId: string,
  { revision, ...decider }: Decider & { revision: number | undefined },
): string {
  const { store } = services;
  return store.transaction(() => {
    const leader = getLeader(store, leaderId);
    const run = getRun(store, leader.runId);
    if (revision !== undefined || decider.by === 'manager') checkTurnToDecide(store, run, revision, decider);
    const obstacle = retryObstacle(run, snapshotOf(store, run.id).workflow, leadersOf(store, run.id), leader);
    if (obstacle) throw new Refusal(obstacle.words, obstacle);

    markReplaced(store, leaderId);
    registerLeaders(store, run, leader, [{ unit: unitOf(store, leaderId), place: leader.place }]);
    reopenRound(store, run);
    noteLateRetry(store, run, leader, decider);
    const summary = `Retried "${leader.title}"`;
    record(store, run, { ...decider, action: 'retry', summary });
    if (run.endedAt !== null) checkLeadersArePaidFor(services, run, 'Nothing was retried.');
    return summary;
  });
}

/** For a person. It retries all of them or none, so that a refusal is true of the whole. */
export function retryLeaders(services: RunServices, leaderIds: string[]): void {
  const { store } = services;
  store.transaction(() => {
    const leaders = leaderIds.map((id) => getLeader(store, id));
    for (const [runId, own] of Map.groupBy(leaders, (leader) => leader.runId)) {
      const { workflow } = snapshotOf(store, runId);
      const slots = own.filter(({ roundId }) => callsModel(roundOf(workflow, roundId))).length;
      const obstacle = capObstacle(store, getRun(store, runId).managerId, slots);
      if (obstacle) throw new Refusal(`Nothing was retried. ${obstacle.message}`);
    }
    for (const id of leaderIds) retryLeader(services, id, { by: 'person', reason: '', revision: undefined });
  });
}

/** Rounds that have run are not run again, so the outcome must say what they did not see. Checks show that by themselves. */
function noteLateRetry(store: Store, run: Run, { title, position }: Leader, { by }: Decider): void {
  const { workflow } = snapshotOf(store, run.id);
  const rounds = roundsOf(store, run.id);
  const later = rounds
    .slice(position + 1)
    .filter(({ roundId, skipReason }) => skipReason === null && callsModel(roundOf(workflow, roundId)));
  const caveats = [`"${title}" was retried after ${later.map(roundLabel).join(', ')}, where nobody saw its work.`];
  // It goes with the latest round, so that a fork inherits it only together with the retry.
  if (later.length > 0) addAmendment(store, run.id, rounds.length - 1, { by, caveats });
}

export function reopenRound(store: Store, run: Run): void {
  enterRound(store, run);
  dropRoundsAfter(store, run.id, leadersOf(store, run.id).at(-1)?.position ?? 0);
  // Those that still wait on another failure are blocked again when the round is next scheduled.
  for (const { id, status } of currentLeaders(store, run.id))
    if (status === 'blocked') setLeaderStatus(store, id, 'queued');
}

/** What these rounds give is of use only to the rounds after them. The others' results also reach the synthesis or the files. */
function onlyFeedsLaterRounds(round: Round): boolean {
  return (
    round.type === 'discovery' ||
    round.type === 'merge' ||
    !callsModel(round) ||
    Boolean(round.holds) ||
    (round.within ?? round.pick) !== undefined
  );
}

/** The parts of a refusal. A view asks for each leader's, which is too often to make an error. */
export interface Obstacle {
  words: string;
  command?: string;
}

export function outOfBudget(runId: string): Obstacle {
  return {
    words: 'The run is out of budget. Raise it and resume first.',
    command: `quarterdeck workflow resume ${runId}`,
  };
}

/** `leaders` are all of the run's. */
export function retryObstacle(run: Run, workflow: Workflow, leaders: Leader[], leader: Leader): Obstacle | undefined {
  if (run.status === 'awaiting_review')
    return { words: 'The run waits for its review, and nothing starts before that.' };
  if (leader.replaced) return { words: 'That leader has already been retried.' };
  if (leader.status === 'blocked') return { words: 'It runs once the leader that it depends on has been retried.' };
  if (leader.status !== 'failed' && leader.status !== 'cancelled') {
    return {
      words: `Only a failed or cancelled leader can be retried, and that one is ${statusInWords(leader.status)}.`,
    };
  }
  if (run.status === 'cancelled')
    return { words: 'The run was cancelled. Start a new one.', command: workflowLine('run', run.workflow, run.args) };
  const last = leaders.at(-1) ?? leader;
  if (leader.position < last.position && onlyFeedsLaterRounds(roundOf(workflow, leader.roundId)))
    return {
      words:
        'A later round has gone on without that leader, and nothing would read a new result. To run again from there, fork the run.',
      command: `quarterdeck workflow fork ${run.id} --from ${leader.roundId}`,
    };
  const busy = leaders.find((other) => isUnfinished(other) && other.position !== leader.position);
  if (busy)
    return {
      words: `${busy.roundId} is under way. It can be retried at the next checkpoint, or once the run has ended.`,
    };
  if (leaders.some(({ status }) => status === 'budget_exhausted')) return outOfBudget(run.id);
  return undefined;
}

function checkTurnToDecide(store: Store, run: Run, revision: number | undefined, { by }: Decider): void {
  if (run.status !== 'awaiting_manager' || run.revision !== revision) {
    const latest = decisionsOf(store, run.id).at(-1);
    throw new Refusal(
      `Nothing changed: revision ${revision} is not open. ${run.id} is ${run.status} at revision ${run.revision}.` +
        (latest ? ` The last decision, by the ${latest.by}: ${latest.summary}.` : ''),
      { inWindow: 'Nothing changed: the run has moved on from that checkpoint.' },
    );
  }
  if (by === 'manager' && run.expects === 'person') {
    throw new Refusal('Nothing changed: this checkpoint is for the person to decide. You may advise them.');
  }
}

function record(store: Store, run: Run, decision: Omit<Decision, 'at' | 'revision'>): void {
  recordDecision(store, run, decision);
  if (decision.by === 'person') setTreePaused(store, run.managerId, false);
}
