import { worstOf, type RunChecks } from '../../../../shared/checks.ts';
import { plural } from '../../../../shared/format.ts';
import {
  hasEnded,
  isUnfinished,
  type LeaderSummary,
  type LeaderView,
  type RailEntry,
  type RunStatus,
  type RunSummary,
  type RunView,
} from '../../../../shared/runs.ts';
import type { Spend } from '../../../../shared/spend.ts';
import { callsModel, type RoundOutline } from '../../../../shared/workflows.ts';
import { withRequests } from '../../../../shared/work-time.ts';
import { openNeeds, requestTimesOf } from '../../../core/approvals/needs.ts';
import { NO_SPEND, runCost, runSpendBySession } from '../../../core/budget/spend.ts';
import { latestStatusFrom } from '../../../tools/mail/addresses.ts';
import { getSession } from '../../../sessions/session.ts';
import type { Store } from '../../../platform/database/store.ts';
import { changedFiles } from '../../../core/files/layers.ts';
import { filesStagedBy } from '../../../core/files/steps.ts';
import { roundOf } from '../format/workflow.ts';
import { allowanceOf } from './allowance.ts';
import { synthesisWithRemark } from './attempts.ts';
import { checkpointOf, retryObstacle } from './checkpoints.ts';
import { checksNow, checksOfLeader, outdatedLeaders } from './checks.ts';
import { recheckObstacle } from './controls.ts';
import { snapshotOutline } from './crew.ts';
import { lacksSynthesis, synthesisIsUnpaid } from './ending.ts';
import { enoughLimits } from './enough.ts';
import {
  countLeaders,
  currentLeaders,
  fellShort,
  getLeader,
  leadersOf,
  resultOf,
  unitOf,
  type Leader,
} from './leaders.ts';
import { reproductionOf } from './reproductions.ts';
import { findProposal, roundsOf, type Proposal, type StoredRound } from './rounds.ts';
import { decisionsOf, getRun, snapshotOf, type Run, type Snapshot } from './run.ts';
import { caveatsOf, holdAfterOf } from './steering.ts';
import { forkOf } from './fork.ts';

export function runSummary(store: Store, run: Run): RunSummary {
  const { id, workspace, workflow, args, revision, reason, rehearsal, managerId, createdAt, endedAt } = run;
  return {
    id,
    workflow,
    status: statusOf(run),
    revision,
    ...runCost(store, id),
    reason: statusOf(run) === 'paused' ? pauseReason(store, managerId) : reason,
    args,
    rehearsal,
    forkOf: forkOf(store, id)?.originId ?? null,
    workspace,
    managerId,
    leaderCount: countLeaders(store, id),
    createdAt,
    endedAt,
  };
}

export function runView(store: Store, runId: string): RunView {
  return store.snapshot(() => readRunView(store, runId));
}

function readRunView(store: Store, runId: string): RunView {
  const context = contextOf(store, runId);
  const { run, snapshot, checks } = context;
  const spends = runSpendBySession(store, runId);
  const leaders = context.leaders.map((leader) =>
    leaderSummary(store, context, leader, spends.get(leader.id) ?? NO_SPEND),
  );
  const checkpoint = run.status === 'awaiting_manager' ? checkpointOf(store, run) : null;
  const resumable = run.status === 'failed' && leaders.some(({ status }) => status === 'budget_exhausted');
  return {
    ...runSummary(store, run),
    hold: run.hold,
    holdAfter: holdAfterOf(store, runId),
    caveats: caveatsOf(store, run),
    leaders,
    rail: railOf({
      authored: snapshotOutline(snapshot, run.args).rounds,
      rounds: roundsOf(store, runId),
      leaders,
      proposal: findProposal(store, runId),
      status: statusOf(run),
      inherited: forkOf(store, runId)?.position ?? 0,
    }),
    checkpoint,
    decisions: decisionsOf(store, runId),
    allowance: allowanceOf(store, run.managerId, snapshot),
    resumable,
    enough: resumable || checkpoint?.obstacle?.kind === 'cap' ? enoughLimits(store, run) : null,
    synthesisUnpaid: synthesisIsUnpaid(store, run),
    changedFiles: filesStagedBy(store, run.workspace, run.layerId),
    checks,
    canRecheck:
      checks !== null &&
      checks.results.length > 0 &&
      recheckObstacle(store, run, currentLeaders(store, runId)) === undefined,
    synthesis: synthesisWithRemark(store, runId),
    lacksSynthesis: lacksSynthesis(store, run),
    synthesisState: synthesisStateOf(store, run),
  };
}

function synthesisStateOf(store: Store, { expects, managerId, treePaused }: Run): RunView['synthesisState'] {
  if (expects !== 'synthesis') return null;
  const { state } = getSession(store, managerId);
  if (state === 'cancelled') return null;
  if (state === 'failed') return 'failed';
  return treePaused || state === 'paused' ? 'paused' : 'writing';
}

export function leaderView(store: Store, leaderId: string): LeaderView {
  const leader = getLeader(store, leaderId);
  const { runId } = leader;
  const context = contextOf(store, runId);
  return {
    ...leaderSummary(store, context, leader, runSpendBySession(store, runId).get(leaderId) ?? NO_SPEND),
    runId,
    brief: unitOf(store, leaderId).brief,
    result: resultOf(store, leader) ?? null,
    reproduction: reproductionOf(store, leader),
  };
}

function pauseReason(store: Store, managerId: string): string | null {
  return openNeeds(store).find(({ kind, rootId }) => kind === 'model' && rootId === managerId)?.detail ?? null;
}

/** A run that waits for a person anyway does not read as paused. */
function statusOf({ status, expects, treePaused }: Run): RunStatus {
  const isUnderWay = status === 'running_round' || (status === 'awaiting_manager' && expects !== 'person');
  return treePaused && isUnderWay ? 'paused' : status;
}

interface Context {
  run: Run;
  snapshot: Snapshot;
  leaders: Leader[];
  /** The sessions that wait for a person. */
  waiting: Set<string>;
  checks: RunChecks | null;
  outdated: Set<string>;
}

function contextOf(store: Store, runId: string): Context {
  const [run, snapshot] = [getRun(store, runId), snapshotOf(store, runId)];
  const checks = checksNow(store, run, snapshot.workflow);
  return {
    run,
    snapshot,
    checks,
    outdated: outdatedLeaders(store, run, snapshot.workflow, checks),
    leaders: leadersOf(store, runId),
    waiting: new Set(openNeeds(store).map(({ sessionId }) => sessionId)),
  };
}

function leaderSummary(
  store: Store,
  { run, snapshot, leaders, waiting, outdated }: Context,
  leader: Leader,
  usage: Spend,
): LeaderSummary {
  const { id, roundId, position, title, status, error, gist, replaced, conflicts } = leader;
  const outcomes = checksOfLeader(store, snapshot.workflow, leader).map(({ outcome }) => outcome);
  const { profile, steps, createdAt, layerId, address, mailSet, startedAt, pausedAt, pauses, endedAt } = getSession(
    store,
    id,
  );
  const clock = { startedAt, pausedAt, pauses, endedAt: isUnfinished(leader) ? null : endedAt };
  const latest = latestStatusFrom(store, { mailSet, name: address });
  const completed = status === 'completed';
  const { holds, within } = roundOf(snapshot.workflow, roundId);
  const obstacle = retryObstacle(run, snapshot.workflow, leaders, leader);
  return {
    id,
    round: roundId,
    title,
    status,
    error,
    gist: completed ? gist && `${gist}${outdated.has(id) ? ', outdated' : ''}` : null,
    isOutdated: outdated.has(id),
    type: roundOf(snapshot.workflow, roundId).type,
    position,
    profile,
    address,
    latestStatus: latest ? { ticket: latest.ticket ?? '', body: latest.body } : null,
    replaced,
    inherited: leader.inheritedFrom !== null,
    canRetry: obstacle === undefined,
    whyNoRetry: (fellShort(leader) && obstacle?.words) || null,
    insteadOfRetry: (fellShort(leader) && obstacle?.command) || null,
    needsYou: status === 'running' && waiting.has(id),
    isApart: Boolean(holds ?? within),
    unmergedFiles: completed || holds ? [] : changedFiles(store, layerId),
    conflicts,
    checks: outcomes.length > 0 && !run.rehearsal ? worstOf(outcomes) : null,
    steps,
    usage,
    queuedAt: createdAt,
    ...withRequests(clock, requestTimesOf(store, id)),
  };
}

type Entry = Omit<RailEntry, 'position' | 'judgements' | 'inherited'> & Partial<Pick<RailEntry, 'judgements'>>;

interface Progress {
  authored: RoundOutline[];
  rounds: StoredRound[];
  leaders: LeaderSummary[];
  proposal: Proposal | undefined;
  status: RunStatus;
  /** How many rounds a fork took over. */
  inherited: number;
}

/** The rounds that ran, then what is proposed, then the authored rounds that lie beyond. */
function railOf({ authored, rounds, leaders, proposal, status, inherited }: Progress): RailEntry[] {
  const ended = hasEnded(status);
  const standing = Map.groupBy(
    leaders.filter((leader) => !leader.replaced),
    (leader) => leader.position,
  );
  const entries: Entry[] = rounds.map(({ position, roundId: id, pass, skipReason, judgements }) =>
    skipReason === null
      ? { id, pass, judgements, ...progressOf(standing.get(position) ?? [], status) }
      : { id, pass, status: 'skipped', note: skipReason },
  );
  if (proposal) entries.push(...proposedEntries(proposal, authored, ended));

  const reached = new Set(entries.map(({ id }) => id));
  for (const { id, leaders: count } of authored) {
    if (!reached.has(id))
      entries.push({
        id,
        pass: 0,
        status: 'upcoming',
        note: ended ? 'not run' : outlookOf(count),
      });
  }
  return entries.map((entry, position) => ({ judgements: [], ...entry, position, inherited: position < inherited }));
}

const NO_LEADER = 'no leader';

/** The rail has room for a few words. The review gives a round's whole condition. */
function outlookOf(leaders: string): string {
  if (leaders.includes(' if ')) return 'if needed';
  return leaders === 'none' ? NO_LEADER : leaders.replace(/^\d+$/, (count) => plural(Number(count), 'leader'));
}

function progressOf(leaders: LeaderSummary[], runStatus: RunStatus): Pick<Entry, 'status' | 'note'> {
  const count = (status: LeaderSummary['status']) => leaders.filter((leader) => leader.status === status).length;
  const short = leaders.filter(fellShort).length;
  if (count('completed') === leaders.length) {
    const gist = leaders.length === 1 && leaders[0]?.type !== 'free' && leaders[0]?.gist;
    const hasPassed = leaders.every(
      ({ checks, isOutdated }) => checks === null || (checks === 'passed' && !isOutdated),
    );
    const passed = leaders.filter(({ checks }) => checks === 'passed').length;
    const areChecks = leaders.every(({ checks }) => checks !== null);
    const staff = leaders.every(callsModel) ? plural(leaders.length, 'leader') : NO_LEADER;
    const tally = areChecks ? `${passed} of ${leaders.length} passed` : staff;
    return { status: hasPassed ? 'completed' : 'not_passed', note: gist || tally };
  }
  const note = [
    `${count('completed')} of ${leaders.length} done`,
    count('queued') > 0 && `${count('queued')} queued`,
    short > 0 && `${short} did not finish`,
  ]
    .filter(Boolean)
    .join(' · ');
  if (leaders.some(isUnfinished)) return { status: runStatus === 'paused' ? 'paused' : 'running', note };
  return { status: count('cancelled') === short ? 'cancelled' : 'failed', note };
}

function proposedEntries({ skips, next }: Proposal, authored: RoundOutline[], ended: boolean): Entry[] {
  const skipped = skips.map(({ roundId: id, pass, reason }): Entry => ({ id, pass, status: 'skipped', note: reason }));
  const round = { id: next.roundId, pass: next.pass };
  if (next.kind === 'unplannable') return [...skipped, { ...round, status: 'failed', note: next.reason }];
  if (ended) return [...skipped, { ...round, status: 'upcoming', note: 'not run' }];
  const hasLeaders = callsModel({ type: authored.find(({ id }) => id === next.roundId)?.type });
  return [
    ...skipped,
    { ...round, status: 'proposed', note: hasLeaders ? plural(next.units.length, 'leader') : NO_LEADER },
  ];
}
