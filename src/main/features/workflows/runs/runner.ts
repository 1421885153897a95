import { workspaceAccess } from '../../../../shared/profiles.ts';
import { isUnfinished } from '../../../../shared/runs.ts';
import { callsModel } from '../../../../shared/workflows.ts';
import { runCost, runSpendBySession } from '../../../core/budget/spend.ts';
import { conversationMark } from '../../../sessions/next-call.ts';
import type { Store } from '../../../platform/database/store.ts';
import { isWindingUp } from '../../../sessions/journal.ts';
import { getSession } from '../../../sessions/session.ts';
import { pendingInputs } from '../../../sessions/turns.ts';
import { roundOf } from '../format/workflow.ts';
import { openingOf } from '../planning/opening.ts';
import { planNext } from '../planning/plan.ts';
import { resultContract } from '../planning/results.ts';
import { schedule, type Schedulable } from '../planning/schedule.ts';
import { judgementsOf } from '../planning/state.ts';
import { isSet, textOf, valueAt } from '../planning/values.ts';
import { allowanceOf, grantedTo, holdForSynthesis, slotsFor } from './allowance.ts';
import { chaseDecision, managerLeftItOpen, openCheckpoint } from './checkpoints.ts';
import { isRechecked } from './controls.ts';
import { personaOf } from './crew.ts';
import {
  askToPayForSynthesis,
  failOnBudget,
  finishRun,
  keepSynthesis,
  stopRun,
  synthesisIsSettled,
  unpaidSynthesisIsNews,
} from './ending.ts';
import { settleLeader, startLeader, stoppedSession } from './leader-sessions.ts';
import {
  currentLeaders,
  currentStandings,
  leadersOf,
  leadersWithStatus,
  runningLeaderIds,
  setLeaderStatus,
  statusCounts,
  unitOf,
} from './leaders.ts';
import { addRound, historyOf, roundsOf, setJudgements } from './rounds.ts';
import { getRun, openRuns, snapshotOf, type Run, type RunServices, type Snapshot } from './run.ts';

/** A run waits this long after a fault that could not be stored, such as a full disk. */
const FAULT_PAUSE_MS = 5000;

interface Options {
  drives(managerId: string): boolean;
  onFault(error: unknown): void;
}

/** What is remembered of an open run. Losing it costs only time. */
interface Notes {
  /** How its round stood when it was last advanced, which spares the write lock while nothing has changed. */
  standing?: string | undefined;
  /** How its manager's conversation stood when the cost of the synthesis was last set aside. */
  heldFor?: string | undefined;
  tasks: KnownTasks;
  faultedUntil: number;
}

/**
 * Moves every open run on as far as the database allows. Each move is one transaction that reads its run afresh, so any
 * number of processes may do this at once, and one that dies leaves nothing half done.
 */
export class Runner {
  readonly #services: RunServices;
  readonly #options: Options;
  #notes = new Map<string, Notes>();

  constructor(services: RunServices, options: Options) {
    this.#services = services;
    this.#options = options;
  }

  advance(): void {
    const { store } = this.#services;
    const earlier = this.#notes;
    this.#notes = new Map();
    for (const run of openRuns(store)) {
      const notes: Notes = earlier.get(run.id) ?? { tasks: new Map(), faultedUntil: 0 };
      this.#notes.set(run.id, notes);
      if (!this.#options.drives(run.managerId) || performance.now() < notes.faultedUntil) continue;
      try {
        if (!this.#dueMove(run, notes)) this.#holdForSynthesis(run, notes);
        else {
          store.transaction(() => {
            this.#dueMove(getRun(store, run.id), notes)?.();
            this.#holdForSynthesis(getRun(store, run.id), notes);
          });
        }
      } catch (error) {
        notes.standing = undefined;
        notes.faultedUntil = performance.now() + FAULT_PAUSE_MS;
        this.#options.onFault(error);
      }
    }
  }

  /** The synthesis gets dearer as the manager's conversation grows. */
  #holdForSynthesis(run: Run, notes: Notes): void {
    if (run.rehearsal || run.treePaused || run.endedAt !== null || run.status === 'awaiting_review') return;
    const mark = `${run.revision} ${run.status} ${conversationMark(this.#services.store, run.managerId)}`;
    if (mark !== notes.heldFor && holdForSynthesis(this.#services, run) !== undefined) notes.heldFor = mark;
  }

  #dueMove(run: Run, notes: Notes): (() => void) | undefined {
    const { store } = this.#services;
    if (run.treePaused) return undefined;
    if (run.status === 'running_round') {
      const isDue = this.#roundHasNews(run, notes) && !awaitsManagersEdits(store, run);
      return isDue ? () => this.#advanceRound(run, notes) : undefined;
    }
    if (run.expects === 'synthesis') {
      if (synthesisIsSettled(store, run)) return () => keepSynthesis(store, run);
      return unpaidSynthesisIsNews(store, run) ? () => askToPayForSynthesis(store, run) : undefined;
    }
    const awaitsManager = run.expects === 'manager' || run.expects === 'reminded_manager';
    return awaitsManager && managerLeftItOpen(store, run) ? () => chaseDecision(store, run) : undefined;
  }

  #roundHasNews(run: Run, { standing }: Notes): boolean {
    const { store } = this.#services;
    return (
      standing !== this.#standingOf(run) || runningLeaderIds(store, run.id).some((id) => stoppedSession(store, id))
    );
  }

  #advanceRound(run: Run, notes: Notes): void {
    advanceRound(this.#services, run, notes.tasks);
    const isUnderWay = getRun(this.#services.store, run.id).status === 'running_round';
    notes.standing = isUnderWay ? this.#standingOf(run) : undefined;
  }

  #standingOf({ id, managerId, revision }: Run): string {
    const { store } = this.#services;
    return JSON.stringify([revision, grantedTo(store, managerId).maxConcurrency, statusCounts(store, id)]);
  }
}

/** A round must see what the script that launched it has edited. */
function awaitsManagersEdits(store: Store, { id, managerId }: Run): boolean {
  if (!isWindingUp(store, managerId, id)) return false;
  return getSession(store, managerId).state === 'working' || pendingInputs(store, managerId, 'command').length > 0;
}

/** Units are kept by leader, since they never change, and reading them all whenever one ends would take quadratic time. */
type KnownTasks = Map<string, Schedulable>;

/** Settles the leaders that have ended, starts those that now can, and closes the round once none are left. */
function advanceRound(services: RunServices, run: Run, known: KnownTasks): void {
  const { store } = services;
  for (const id of runningLeaderIds(store, run.id)) {
    const session = stoppedSession(store, id);
    if (session) settleLeader(store, session);
  }

  const [exhausted] = leadersWithStatus(store, run.id, 'budget_exhausted');
  if (exhausted) {
    for (const { id } of leadersWithStatus(store, run.id, 'queued')) {
      setLeaderStatus(store, id, 'budget_exhausted', exhausted.error);
    }
  }
  startLeaders(store, run, known);

  if (statusCounts(store, run.id).some(isUnfinished)) return;
  if (exhausted) failOnBudget(services, run, exhausted.error ?? '');
  else closeRound(services, run);
}

function startLeaders(store: Store, run: Run, known: KnownTasks): void {
  const leaders = currentStandings(store, run.id);
  const queued = leaders.find(({ status }) => status === 'queued');
  if (!queued) return;
  const snapshot = snapshotOf(store, run.id);
  const round = roundOf(snapshot.workflow, queued.roundId);
  const { profile } = personaOf(snapshot, round);
  const { instructions } = resultContract(snapshot.workflow, round.id);
  const running = leaders.filter(({ status }) => status === 'running').length;
  const slots = Math.max(0, grantedTo(store, run.managerId).maxConcurrency - running);

  const entries = leaders.map(({ id, status }) => ({ id, status, unit: taskOf(store, id, known) }));
  const { start, blocked } = schedule(entries, slots, !round.holds && workspaceAccess(profile.grants) === 'write');
  const blockedBy = new Map(blocked.map(({ key, reason }) => [key, reason]));
  for (const { id, unit } of entries) {
    if (start.includes(unit.key)) {
      startLeader(store, id, openingOf(unitOf(store, id), callsModel(round) ? instructions : ''));
    } else if (blockedBy.has(unit.key)) {
      setLeaderStatus(store, id, 'blocked', blockedBy.get(unit.key));
    }
  }
}

function taskOf(store: Store, leaderId: string, known: KnownTasks): Schedulable {
  let task = known.get(leaderId);
  if (!task) {
    const { key, title, itemIndex, needs, files, writes } = unitOf(store, leaderId);
    known.set(leaderId, (task = { key, title, itemIndex, needs, files, writes }));
  }
  return task;
}

function closeRound(services: RunServices, run: Run): void {
  const { store } = services;
  if (isRechecked(store, run.id)) return finishRun(services, run);
  const snapshot = snapshotOf(store, run.id);
  const { workflow } = snapshot;
  const history = historyOf(store, run.id);
  const latest = history.at(-1);
  if (latest && roundOf(workflow, latest.roundId).type === 'diff') {
    // Without a change no later round has anything to work on, so nobody is asked to decide.
    const found = latest.units[0]?.result;
    if (found === undefined) return finishRun(services, run);
    if (!isSet(valueAt(found, ['files']))) return stopRun(services, run, textOf(valueAt(found, ['summary']) ?? ''));
  }
  const position = currentLeaders(store, run.id)[0]?.position ?? 0;
  const closed = history[position];
  if (closed) setJudgements(store, run.id, position, judgementsOf(workflow, closed));

  const { skips, next } = planNext(workflow, run.args, history);
  if (next.kind !== 'end') {
    const reason = next.kind === 'round' ? budgetBoundary(store, run, snapshot, next.pass) : undefined;
    if (reason === undefined) return openCheckpoint(services, run, { skips, next });
    skips.push({ roundId: next.roundId, pass: next.pass, reason });
  } else if (next.reason !== undefined) {
    const [roundId = ''] = workflow.repeat?.rounds ?? [];
    skips.push({ roundId, pass: ((skips.at(-1) ?? latest)?.pass ?? 0) + 1, reason: next.reason });
  }
  for (const skip of skips) addRound(store, run.id, skip.roundId, skip.pass, skip.reason);
  finishRun(services, run);
}

/** `until: budget` ends between passes, when what is left would not pay for another like the last. Says why, if so. */
function budgetBoundary(store: Store, run: Run, snapshot: Snapshot, nextPass: number): string | undefined {
  const { repeat } = snapshot.workflow;
  const rounds = roundsOf(store, run.id);
  if (repeat?.until !== 'budget' || rounds.some(({ pass }) => pass === nextPass)) return undefined;

  const lastPass = leadersOf(store, run.id).filter(
    ({ position, roundId }) => rounds[position]?.pass === nextPass - 1 && repeat.rounds.includes(roundId),
  );
  const spends = runSpendBySession(store, run.id);
  const took = (field: 'tokens' | 'usd') =>
    lastPass.reduce((total, { id }) => total + (spends.get(id)?.[field] ?? 0), 0);
  const { limits, used } = allowanceOf(store, run.managerId, snapshot);
  const admiralUsd = (runCost(store, run.id).admiral.usd ?? 0) / Math.max(1, nextPass - 1) + run.synthesisUsd;
  const slots = lastPass.reduce((total, { roundId }) => total + slotsFor(snapshot.workflow, roundId, 1), 0);
  const ceilings = [
    { name: 'leader cap', limit: limits.maxTotalLeaders, wanted: used.leaders + slots },
    { name: 'token limit', limit: limits.budgetTokens, wanted: used.spend.tokens + took('tokens') },
    { name: 'cost limit', limit: limits.budgetUsd, wanted: used.usd + took('usd') + admiralUsd },
  ];
  const reached = ceilings.find(({ limit, wanted }) => wanted > (limit ?? Infinity));
  return reached && `The ${reached.name} has no room for another pass like the last.`;
}
