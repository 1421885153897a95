import { Refusal } from '../../../../shared/errors.ts';
import { roundLabel, withLeaders } from '../../../../shared/run-text.ts';
import { callsModel } from '../../../../shared/workflows.ts';
import { closeRunNeeds } from '../../../core/approvals/needs.ts';
import { lastReplyText } from '../../../sessions/events.ts';
import { finish, type Judge, type Outcome } from '../../../sessions/finish.ts';
import { withAddress } from '../../../sessions/mailbox.ts';
import { maskerOfSession } from '../../../sessions/masking.ts';
import { createSession } from '../../../sessions/new-session.ts';
import { getSession, type Session } from '../../../sessions/session.ts';
import { hasOpenTurn, reopenTurn, sendPrompt } from '../../../sessions/turns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { entryPaths, getLayer, keepApart, releaseLayer, removeEntry } from '../../../core/files/layers.ts';
import { roundOf } from '../format/workflow.ts';
import type { Opening } from '../planning/opening.ts';
import type { Unit } from '../planning/plan.ts';
import { gistOf, resultContract, resultFromReply } from '../planning/results.ts';
import { workScope } from '../planning/work-items.ts';
import { capObstacle, grantedTo, slotsFor } from './allowance.ts';
import { checksSoFar } from './checks.ts';
import { personaOf, readOnly } from './crew.ts';
import {
  addLeader,
  countSendBack,
  getLeader,
  handIn,
  setConflicts,
  setLeaderStatus,
  unitOf,
  type Leader,
} from './leaders.ts';
import { addRound, dropProposal, proposalOf } from './rounds.ts';
import { checkManagerIsFree, needsPrice, setSynthesis, snapshotOf, updateRun, type Run } from './run.ts';
import { checkNonePicked, faultOfPick, followJudge, layerOfAttempt } from './attempts.ts';
import { attemptsNote } from './attempt-views.ts';
import { setMark } from './marks.ts';

/** Registers every leader of the proposed round, or none. Returns what it launched, such as "review with 5 leaders". */
export function launchProposal(store: Store, run: Run): string {
  const { skips, next } = proposalOf(store, run.id);
  if (next.kind === 'unplannable') {
    throw new Refusal(`The round ${roundLabel(next)} cannot be planned: ${next.reason}`);
  }
  for (const skip of skips) addRound(store, run.id, skip.roundId, skip.pass, skip.reason);
  const position = addRound(store, run.id, next.roundId, next.pass, null);
  setMark(store, run, position);
  const places = next.units.map((unit, place) => ({ unit, place }));
  registerLeaders(store, run, { roundId: next.roundId, position }, places);
  enterRound(store, run);
  return withLeaders(roundLabel(next), slotsFor(snapshotOf(store, run.id).workflow, next.roundId, next.units.length));
}

/** The only place where leader slots are taken. */
export function registerLeaders(
  store: Store,
  run: Run,
  { roundId, position }: Pick<Leader, 'roundId' | 'position'>,
  places: { unit: Unit; place: number }[],
): void {
  const snapshot = snapshotOf(store, run.id);
  const obstacle = capObstacle(store, run.managerId, slotsFor(snapshot.workflow, roundId, places.length));
  if (obstacle) throw new Refusal(`Nothing was started in ${roundId}. ${obstacle.message}`);

  const round = roundOf(snapshot.workflow, roundId);
  if (round.holds) checkNonePicked(store, run, position);
  const parent = getSession(store, run.managerId);
  const under = { parent, kind: callsModel(round) ? 'leader' : 'checks' } as const;
  const { ledgerId } = grantedTo(store, run.managerId);
  const layerRevision = getLayer(store, run.layerId).revision;
  for (const { unit, place } of places) {
    const persona = personaOf(snapshot, round, unit.replica);
    const profile = unit.writes === false ? readOnly(persona.profile) : persona.profile;
    const { id, layerId } = createSession(store, {
      under: { ...under, layerId: layerOfAttempt(store, run, roundId, unit.attempt) ?? run.layerId },
      runId: run.id,
      workspace: run.workspace,
      rehearsal: run.rehearsal,
      mailSet: parent.mailSet,
      persona: { ...persona, profile },
      title: unit.title,
      ledgerId,
      needsPrice: needsPrice(snapshot, persona),
      scope: workScope(unit),
    });
    if (round.holds) keepApart(store, layerId);
    addLeader(store, { id, runId: run.id, position, place, layerRevision }, unit);
  }
}

/** A run enters a round from its review, from a checkpoint, or from an end that a person undoes. */
export function enterRound(store: Store, run: Run): void {
  if (run.endedAt !== null) checkManagerIsFree(store, run.managerId);
  dropProposal(store, run.id);
  closeRunNeeds(store, run.id);
  setSynthesis(store, run.id, null);
  updateRun(store, run, { status: 'running_round', expects: null, reason: null, endedAt: null });
}

const MAX_SEND_BACKS = 2;

/** A leader that has been started before goes on from where it stopped. */
export function startLeader(store: Store, id: string, opening: Opening): void {
  setLeaderStatus(store, id, 'running');
  const session = getSession(store, id);
  if (session.startedAt !== null) return reopenTurn(store, id);
  const note = session.kind === 'leader' ? attemptsNote(store, id) : '';
  const [commonNote, ownNote] = note && unitOf(store, id).attempt !== undefined ? ['', note] : [note, ''];
  const [common, address] = withAddress(`${opening.shared}\n\n${commonNote}`, store, session);
  const text = [common + address, opening.own, ownNote].filter(Boolean).join('\n\n');
  // The text is masked as it is queued, which changes its length.
  const shared = maskerOfSession(store, id).mask(common).length;
  sendPrompt(store, id, { origin: 'system', text, card: { kind: 'brief', title: 'Brief', shared } });
}

/** A leader's session, once it has stopped working. */
export function stoppedSession(store: Store, id: string): Session | undefined {
  // This is asked of every running leader after every commit, and a whole session is far dearer to read.
  if (hasOpenTurn(store, id)) return undefined;
  const session = getSession(store, id);
  return session.state === 'completed' || session.state === 'cancelled' || session.failure ? session : undefined;
}

export function settleLeader(store: Store, session: Session): void {
  const { id, kind, state, failure } = session;
  if (state === 'completed') finish(store, session, kind === 'checks' ? CHECKS_JUDGE : LEADER_JUDGE);
  else if (state === 'cancelled') setLeaderStatus(store, id, 'cancelled', 'Cancelled by hand.');
  else setLeaderStatus(store, id, failure?.cause === 'budget' ? 'budget_exhausted' : 'failed', failure?.message);
}

/** Keeps `text` as the leader's result if it suits the round. Otherwise returns what is wrong with it. */
export function offerResult(store: Store, leader: Leader, text: string): string | undefined {
  const snapshot = snapshotOf(store, leader.runId);
  const outcome = resultFromReply(
    resultContract(snapshot.workflow, leader.roundId, unitOf(store, leader.id).item),
    text,
  );
  if (!outcome.ok) return outcome.error;
  const fault = faultOfPick(store, leader, outcome.value);
  if (fault) return fault;
  handIn(store, leader.id, outcome.value, gistOf(roundOf(snapshot.workflow, leader.roundId).type, outcome.value));
  return undefined;
}

export function recordConflicts(store: Store, id: string, outcome: Outcome): void {
  if (outcome.status === 'conflict') setConflicts(store, id, outcome.files);
  if (outcome.status === 'merged') setConflicts(store, id, []);
}

/** A leader completes with a valid result and changes that merge. One that replied without a result is sent back. */
const LEADER_JUDGE: Judge = {
  verdictOn(store, { id, layerId }) {
    const leader = getLeader(store, id);
    const complaint = leader.gist === null ? offerResult(store, leader, lastReplyText(store, id)) : undefined;
    if (complaint === undefined) return { action: 'accept', keepsApart: getLayer(store, layerId).apart };
    if (leader.timesSentBack >= MAX_SEND_BACKS)
      return { action: 'fail', error: `It gave no valid result in ${MAX_SEND_BACKS + 1} tries. ${complaint}` };
    countSendBack(store, id);
    const text = `Your reply is not a valid result.\n${complaint}\nHand it in as JSON on the standard input of \`result\`.`;
    return { action: 'send back', title: 'Result sent back', text };
  },

  report(store, { id }, outcome) {
    recordConflicts(store, id, outcome);
    setLeaderStatus(store, id, outcome.status === 'merged' ? 'completed' : 'failed', outcome.error);
    followJudge(store, getLeader(store, id));
  },
};

/** A checks round changes no files. Only its dependencies and build output join the run's, to spare later rounds the work. */
const CHECKS_JUDGE: Judge = {
  ...LEADER_JUDGE,
  verdictOn(store, session) {
    const { id, layerId } = session;
    for (const path of entryPaths(store, layerId)) removeEntry(store, layerId, path);
    // A check that was cut off may have left a file half written.
    if (checksSoFar(store, id).some((check) => check.timed_out)) releaseLayer(store, layerId);
    return LEADER_JUDGE.verdictOn(store, session);
  },
};
