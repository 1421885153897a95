import { Refusal } from '../../../../shared/errors.ts';
import { listFiles, plural } from '../../../../shared/format.ts';
import { labelOf, roundLabel, workflowLine } from '../../../../shared/run-text.ts';
import type { Checkpoint, Decision } from '../../../../shared/runs.ts';
import { raiseAlert } from '../../../core/approvals/alerts.ts';
import { openNeed, rewordRunNeed } from '../../../core/approvals/needs.ts';
import { getSession } from '../../../sessions/session.ts';
import { inform, sendPrompt, setTreePaused } from '../../../sessions/turns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { affordableNotice, capObstacle, checkLeadersArePaidFor, slotsFor } from './allowance.ts';
import { stopRun } from './ending.ts';
import { enterRound, launchProposal, registerLeaders } from './leader-sessions.ts';
import { currentLeaders, fellShort, getLeader, markReplaced, setLeaderStatus, unitOf, type Leader } from './leaders.ts';
import { checkpointNotice, reminderNotice } from './notices.ts';
import { dropRoundsAfter, proposalOf, saveProposal, type Proposal } from './rounds.ts';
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

export function openCheckpoint(services: RunServices, before: Run, proposal: Proposal): void {
  const { store } = services;
  saveProposal(store, before.id, proposal);
  // Only a person can raise the cap, so the manager is not woken to be refused.
  const forPerson = before.hold || obstacleOf(store, before, proposal)?.kind === 'cap';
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
    sendPrompt(store, run.managerId, { origin: 'system', ...reminderNotice(run) });
    updateRun(store, run, { expects: 'reminded_manager' });
    return;
  }
  const why = failure ? `Admiral could not decide: ${failure.message} ` : 'Admiral did not decide. ';
  askPerson(store, updateRun(store, run, { expects: 'person' }), why);
}

/** Rewords the person's open checkpoint, since a change of limits decides whether the round fits. */
export function restateOffer(store: Store, run: Run): void {
  if (run.expects === 'person') rewordRunNeed(store, run.id, 'checkpoint', offerOf(checkpointOf(store, run)));
}

export function checkpointOf(store: Store, run: Run): Checkpoint {
  const proposal = proposalOf(store, run.id);
  const { skips, next } = proposal;
  return {
    revision: run.revision,
    decider: run.expects === 'person' ? 'person' : 'manager',
    round: next.roundId,
    pass: next.pass,
    leaders: next.kind === 'round' ? next.units.map((unit) => unit.title) : [],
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
    : `${warning}Next: ${label}, with ${plural(leaders.length, 'leader')}.`;
}

export type Decider = Pick<Decision, 'by' | 'reason'>;

/** A compare-and-set on the revision: of any number of racing decisions, one takes effect. Returns its summary. */
export function decideCheckpoint(
  services: RunServices,
  runId: string,
  { action, revision, ...decider }: Decider & { action: 'continue' | 'stop'; revision: number },
): string {
  const { store } = services;
  return store.transaction(() => {
    const run = getRun(store, runId);
    checkTurnToDecide(store, run, revision, decider);
    const { next } = proposalOf(store, runId);
    const summary =
      action === 'continue' ? `Continued to ${launchProposal(store, run)}` : `Stopped before ${roundLabel(next)}`;
    record(store, run, { ...decider, action, summary });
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

/** The manager must name the checkpoint's revision. A person may also retry in mid-round, or after a failed last round. */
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
    const obstacle = retryObstacle(run, currentLeaders(store, run.id), leader);
    if (obstacle) throw new Refusal(obstacle);

    reopenRound(store, run, leader.position);
    markReplaced(store, leaderId);
    registerLeaders(store, run, leader, [{ unit: unitOf(store, leaderId), place: leader.place }]);
    const summary = `Retried "${leader.title}"`;
    record(store, run, { ...decider, action: 'retry', summary });
    if (run.endedAt !== null) checkLeadersArePaidFor(services, run, 'Nothing was retried.');
    return summary;
  });
}

export function reopenRound(store: Store, run: Run, position: number): void {
  enterRound(store, run);
  dropRoundsAfter(store, run.id, position);
  // Those that still wait on another failure are blocked again when the round is next scheduled.
  for (const { id, status } of currentLeaders(store, run.id))
    if (status === 'blocked') setLeaderStatus(store, id, 'queued');
}

export function retryObstacle(run: Run, current: Leader[], leader: Leader): string | undefined {
  if (run.status === 'awaiting_review') return 'The run waits for its review, and nothing starts before that.';
  if (leader.replaced) return 'That leader has already been retried.';
  if (leader.status !== 'failed' && leader.status !== 'cancelled') {
    return `Only a failed or cancelled leader can be retried, and that one is ${leader.status}.`;
  }
  if (leader.position !== current[0]?.position)
    return 'A later round has gone on without that leader, so it cannot be retried.';
  if (run.status === 'stopped' || run.status === 'cancelled')
    return `The run was ${run.status}. Start a new one: ${workflowLine('run', run.workflow, run.args)}`;
  if (current.some(({ status }) => status === 'budget_exhausted'))
    return `The run is out of budget. Raise it and resume first: quarterdeck workflow resume ${run.id}`;
  return undefined;
}

function checkTurnToDecide(store: Store, run: Run, revision: number | undefined, { by }: Decider): void {
  if (run.status !== 'awaiting_manager' || run.revision !== revision) {
    const latest = decisionsOf(store, run.id).at(-1);
    throw new Refusal(
      `Nothing changed: revision ${revision} is not open. ${run.id} is ${run.status} at revision ${run.revision}.` +
        (latest ? ` The last decision, by the ${latest.by}: ${latest.summary}.` : ''),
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

function sentence(text: string): string {
  return /[.!?]$/.test(text) ? text : `${text}.`;
}
