import { posix } from 'node:path';
import { lapseOf, type Lapse } from '../../../shared/checks.ts';
import { Refusal } from '../../../shared/errors.ts';
import type { Finding } from '../../../shared/findings.ts';
import { shellWord } from '../../../shared/format.ts';
import { labelOf, workflowLine } from '../../../shared/run-text.ts';
import type { LeaderStatus, LeaderView, RunSummary } from '../../../shared/runs.ts';
import type { Edit } from '../../../shared/steering.ts';
import type { SessionState } from '../../../shared/sessions.ts';
import type { RoundChoices, WorkflowEntry } from '../../../shared/workflows.ts';
import type { Configuration } from '../../platform/config/configuration.ts';
import { getSession, titleOf, type Session } from '../../sessions/session.ts';
import type { Caller, ProgramCall } from '../../tools/shell/program.ts';
import { configureSession, createTopLevelSession } from '../../sessions/new-session.ts';
import { lastWrittenToAt } from '../../sessions/recent.ts';
import { RULES } from '../../sessions/kinds.ts';
import type { CheckServices } from '../../sessions/run-check.ts';
import type { Store } from '../../platform/database/store.ts';
import { secretsOf } from '../../core/secrets/workspace-secrets.ts';
import { readDraft, workflowToLaunch } from './library/drafts.ts';
import { walkThrough } from './planning/walk-through.ts';
import { chooseFindings, findingsOf, fixGoal } from './runs/findings.ts';
import { finishedRun } from './runs/passed-results.ts';
import { checkWorkflow, listWorkflows, type LoadedWorkflow } from './library/library.ts';
import { decideCheckpoint, retryLeader, type Decider } from './runs/checkpoints.ts';
import { entryOf, MANAGER_PROFILE, takeSnapshot, usualManager, withRoundChoices } from './runs/crew.ts';
import { countLeaders, getLeader } from './runs/leaders.ts';
import { measureSubject } from './runs/subject.ts';
import { prepareRun, previewOf, requestRun } from './runs/review.ts';
import {
  decisionsOf,
  getRun,
  latestRunOf,
  openRuns,
  recordDecision,
  runsIn,
  runsManagedBy,
  snapshotOf,
  type Run,
  type RunServices,
} from './runs/run.ts';
import { leaderView, runSummary } from './runs/views.ts';
import { receiveResult } from './runs/reproductions.ts';
import { grantedTo } from './runs/allowance.ts';
import { checksNow } from './runs/checks.ts';
import { closeRun } from './runs/ending.ts';
import { inform, pendingInputs } from '../../sessions/turns.ts';
import { compareRuns, filesBetween } from './runs/compare.ts';
import { checkFolderHasChange } from './runs/diff-round.ts';
import { forkChoices, forkOf, forkRun, unreviewedForks, type ForkRequest } from './runs/fork.ts';
import { filesOfRound } from './runs/marks.ts';

// Workflows as people and agents meet them. The engine's handlers and the programs both come through here, and the
// linter keeps them from the files behind. What only a person may do is in `runs/controls.ts`.

export { formatGuide } from './library/guide.ts';
export { markdownReport, runRecord } from './runs/report.ts';
export { latestRunOf, openRuns } from './runs/run.ts';
export { reproduce } from './runs/reproductions.ts';
export { contestViews } from './runs/attempt-views.ts';
export { runView } from './runs/views.ts';

export interface WorkflowServices {
  store: Store;
  nextCallOf: RunServices['nextCallOf'];
  configurationOf(workspace: string): Configuration;
  /** `refuse` where no person is there to look at a review. */
  reviews: 'queue' | 'refuse';
}

/** Who asks. The window and the command line have no session. */
type Asker = Pick<Caller, 'sessionId' | 'origin'> & { workspace?: string };

export const PERSON: Asker = { sessionId: null, origin: 'person' };

export type Draft = LoadedWorkflow;

export interface Launch {
  name: string;
  args: Record<string, string>;
  /** What `name` led to, if it is a path in a session's files. */
  draft?: Draft | undefined;
  choices?: RoundChoices | undefined;
}

export function workflowEntries(configuration: Configuration): WorkflowEntry[] {
  return listWorkflows(configuration).map((loaded) => entryOf(configuration, loaded));
}

/** Takes a name or a folder. A folder is read from the real disk, which a session may not do. */
export function problemsOf(configuration: Configuration, { sessionId }: Asker, target: string) {
  if (sessionId !== null && !listWorkflows(configuration).some(({ name }) => name === target))
    throw new Refusal(`There is no workflow named ${target}. "workflow list" names them. Give a draft by its path.`);
  return checkWorkflow(configuration, target);
}

export function draftAt(
  store: Store,
  configuration: Configuration,
  { cwd, files }: Pick<ProgramCall, 'cwd' | 'files'>,
  path: string,
): Promise<Draft> {
  return readDraft(configuration, files, posix.resolve(cwd, path), secretsOf(store, configuration.workspace).masker);
}

export function rehearse(store: Store, configuration: Configuration, launch: Launch, shownRound?: string) {
  return walkThrough(workflowToLaunch(store, configuration, launch).workflow, launch.args, shownRound);
}

export function findingsFor(store: Store, asker: Asker, runId: string): Finding[] {
  return findingsOf(store, runFor(store, asker, runId).id);
}

/** With no numbers, it is for the confirmed findings. */
export function launchToFix(store: Store, asker: Asker, runId: string, numbers: number[], note: string): Launch {
  const run = finishedRun(store, runFor(store, asker, runId).workspace, runId);
  // A new request would cut the report off.
  if (asker.sessionId === null && run.expects === 'synthesis' && getSession(store, run.managerId).state === 'working')
    throw new Refusal('Admiral has yet to write the synthesis.', {
      hint: `To wait for it: quarterdeck workflow resume ${runId}`,
    });
  checkFolderHasChange(store, run);
  return { name: 'implement', args: { goal: fixGoal(run, chooseFindings(store, run, numbers), note) } };
}

export function checkLaunch(store: Store, configuration: Configuration, launch: Launch) {
  const { problems } = workflowToLaunch(store, configuration, { ...launch, args: {} }, { partial: true });
  try {
    workflowToLaunch(store, configuration, launch);
    return { problems, refusal: null };
  } catch (error) {
    if (error instanceof Refusal) return { problems, refusal: error.message };
    throw error;
  }
}

export function explain(store: Store, configuration: Configuration, caller: Caller, launch: Launch) {
  const { args, choices } = launch;
  const { workspace, sessionId: managerId } = caller;
  const manager = managerId === null ? usualManager(configuration) : getSession(store, managerId);
  const { workflow, problems } = workflowToLaunch(store, configuration, launch, { partial: true });
  const snapshot = withRoundChoices(configuration, takeSnapshot(configuration, workflow, manager), manager, choices);
  const subject = measureSubject(store, { workspace, ...manager }, workflow, args);
  return {
    problems,
    preview: previewOf(store, configuration, { ...snapshot, subject }, { workspace, managerId, args }),
  };
}

/** One transaction, so that a request that is refused leaves no empty session behind. */
export function requestUnderNewManager(store: Store, configuration: Configuration, launch: Launch, rehearsal: boolean) {
  const prepared = prepareRun(store, configuration, launch, { rehearsal });
  const { name } = prepared.workflow;
  const title = titleOf([labelOf({ workflow: name, rehearsal }), ...Object.values(launch.args)].join(' · '));
  return store.transaction(() => {
    const manager = createTopLevelSession(store, configuration, { profile: MANAGER_PROFILE }, { title, rehearsal });
    const run = requestRun(store, configuration, manager, { ...prepared, askedBy: 'person' });
    return { runId: run.id, managerId: manager.id };
  });
}

/** The run starts from what the conversation has staged. If its agent cannot manage a run, Admiral takes it over. */
export function requestInConversation(store: Store, configuration: Configuration, launch: Launch, sessionId: string) {
  const prepared = prepareRun(store, configuration, launch, getSession(store, sessionId));
  return store.transaction(() => {
    const session = getSession(store, sessionId);
    if (session.parentId !== null)
      throw new Refusal(
        `Only a conversation can have a run. ${sessionId} works under ${session.rootId}, so name that.`,
      );
    if (session.rehearsal) throw new Refusal(IS_REHEARSAL);
    if (!session.grants.includes('workflow'))
      configureSession(store, configuration, session, { profile: MANAGER_PROFILE });
    const run = requestRun(store, configuration, getSession(store, sessionId), { ...prepared, askedBy: 'person' });
    return { runId: run.id, managerId: sessionId };
  });
}

const IS_REHEARSAL = 'This session is a rehearsal. Start a new one to run a workflow.';

/** The calling session becomes the run's manager. */
export function requestUnderCaller(
  services: Pick<WorkflowServices, 'store' | 'configurationOf' | 'reviews'>,
  caller: Caller,
  launch: Launch,
): Run {
  if (services.reviews === 'refuse' || caller.sessionId === null) {
    throw new Refusal(
      "Nothing was started: a run needs a person's review, and this session has no way to show one. " +
        (launch.draft
          ? `They can ask you for it again in the window, or at a terminal: quarterdeck chat ${caller.sessionId}`
          : `They can start it in the window, or at a terminal: ${workflowLine('run', launch.name, launch.args)}`),
    );
  }
  const manager = getSession(services.store, caller.sessionId);
  if (manager.rehearsal) throw new Refusal(IS_REHEARSAL);
  const configuration = services.configurationOf(caller.workspace);
  withdrawRequest(services.store, manager.id, roleOf(caller));
  const prepared = prepareRun(services.store, configuration, launch, manager);
  return requestRun(services.store, configuration, manager, { ...prepared, askedBy: roleOf(caller) });
}

/** A manager that asks again, as when the person wants other arguments, replaces its own review that still waits. */
function withdrawRequest(store: Store, managerId: string, by: Decider['by']): void {
  const run = latestRunOf(store, managerId);
  if (run?.status !== 'awaiting_review' || snapshotOf(store, run.id).askedBy !== 'manager') return;
  recordDecision(store, run, { action: 'cancel', by, summary: `Withdrew ${run.workflow}`, reason: '' });
  closeRun(store, run, 'cancelled', 'Another request took its place before the review. Nothing was started.');
}

/** A manager knows nothing of a run that the person asked for themselves, and they may be writing about it. */
export function tellOfReview(store: Store, managerId: string): void {
  const run = latestRunOf(store, managerId);
  if (run?.status !== 'awaiting_review' || snapshotOf(store, run.id).askedBy !== 'person') return;
  const explanation = workflowLine('explain', run.workflow, run.args).replace('quarterdeck ', '');
  const text = `The person asked for ${run.id} and is reviewing it. Only they can approve it. To see its rounds and cost: ${explanation}`;
  inform(store, managerId, text, { kind: 'notice', title: `${run.workflow} waits for your review` });
}

/** The person has written to a manager that waits for their review. */
export function isSpokenTo(store: Store, { sessionId, origin }: Asker): boolean {
  if (sessionId === null || origin !== 'agent') return false;
  return pendingInputs(store, sessionId, 'prompt').some((input) => input.origin === 'person');
}

/** A manager may ask for a fork of its own run. The fork has another manager, so its review holds nobody up. */
export function fork(
  services: WorkflowServices,
  asker: Asker,
  { runId, ...request }: ForkRequest & { runId: string },
): Run {
  const { store } = services;
  const askedBy = deciderOf(store, asker, runId);
  if (askedBy === 'manager' && services.reviews === 'refuse') {
    throw new Refusal(
      "Nothing was started: a fork needs a person's review, and this session has no way to show one. " +
        `They can fork it in the window, or at a terminal: quarterdeck workflow fork ${runId} --from ${shellWord(request.from)}`,
    );
  }
  const [waiting] = askedBy === 'manager' ? unreviewedForks(store, runId) : [];
  if (waiting)
    throw new Refusal(`The fork ${waiting} already waits for the person's review. Let them decide that first.`);
  const origin = getRun(store, runId);
  return forkRun(store, services.configurationOf(origin.workspace), origin, request, askedBy);
}

export function choicesForFork({ store, configurationOf }: Omit<WorkflowServices, 'reviews'>, runId: string) {
  const origin = getRun(store, runId);
  return forkChoices(store, configurationOf(origin.workspace), origin);
}

interface Pair {
  runId: string;
  otherId: string;
}

export function compare(store: Store, asker: Asker, { runId, otherId }: Pair) {
  return compareRuns(store, [runFor(store, asker, runId), runFor(store, asker, otherId)]);
}

/** A session sees the files of its own runs, and of those that are one fork away from them. */
export function comparedFiles(store: Store, asker: Asker, { runId, otherId }: Pair, paths?: string[]) {
  const pair: [Run, Run] = [runFor(store, asker, runId), runFor(store, asker, otherId)];
  if (asker.origin !== 'person') {
    const { id: sessionId, grants } = getSession(store, asker.sessionId ?? '');
    const own = grants.includes('read_workspace') ? runsManagedBy(store, sessionId).map(({ id }) => id) : [];
    const originOf = (id: string) => forkOf(store, id)?.originId;
    const hidden = pair.find(
      ({ id }) => !own.some((mine) => [id, originOf(id)].includes(mine) || originOf(mine) === id),
    );
    if (hidden) throw new Refusal(`The files of ${hidden.id} are not yours to see, since another session manages it.`);
  }
  return filesBetween(store, pair, paths);
}

export function roundFiles(store: Store, runId: string, round: string, paths?: string[]) {
  return filesOfRound(store, getRun(store, runId), round, paths);
}

/** Undefined until the person has decided. */
export function wasApproved(store: Store, runId: string): boolean | undefined {
  if (getRun(store, runId).status === 'awaiting_review') return undefined;
  return decisionsOf(store, runId).some(({ action }) => action === 'approve');
}

/** Newest first. */
export function listRuns(store: Store, workspace: string, limit: number, offset: number): RunSummary[] {
  return runsIn(store, workspace, limit, offset).map((run) => runSummary(store, run));
}

/** How the checks of a run stand today, if they must not look green. */
export function lapseOfRun(store: Store, runId: string): Lapse | undefined {
  return lapseOf(checksNow(store, getRun(store, runId), snapshotOf(store, runId).workflow));
}

/** A session sees only the runs of its own workspace. */
export function runFor(store: Store, { sessionId, workspace }: Asker, runId: string): Run {
  const run = getRun(store, runId);
  if (sessionId !== null && run.workspace !== workspace)
    throw new Refusal(`${runId} belongs to another workspace. "workflow runs" lists the runs of this one.`);
  return run;
}

/** Refuses a leader of any run but `runId`, where that is given. */
export function leaderIn(store: Store, leaderId: string, runId?: string): LeaderView {
  if (runId !== undefined) checkLeaderOf(store, leaderId, runId);
  return leaderView(store, leaderId);
}

function checkLeaderOf(store: Store, leaderId: string, runId: string): void {
  if (getLeader(store, leaderId).runId !== runId) throw new Refusal(`${leaderId} is not a leader of ${runId}.`);
}

/** Returns the decision's summary. */
export function decide(
  services: RunServices,
  asker: Asker,
  {
    runId,
    ...decision
  }: { runId: string; action: 'continue' | 'stop'; revision: number; reason: string; edits: Edit[] },
): string {
  return decideCheckpoint(services, runId, { ...decision, by: deciderOf(services.store, asker, runId) });
}

/** Returns the decision's summary. */
export function retry(
  services: RunServices,
  asker: Asker,
  order: { leaderId: string; runId?: string; revision?: number | undefined; reason?: string },
): string {
  const { store } = services;
  const { leaderId, runId = getLeader(store, leaderId).runId, revision, reason = '' } = order;
  const by = deciderOf(store, asker, runId);
  checkLeaderOf(store, leaderId, runId);
  if (by === 'manager' && revision === undefined) throw new Refusal("Give the checkpoint's --revision.");
  return retryLeader(services, leaderId, { by, reason, revision });
}

const roleOf = ({ origin }: Asker) => (origin === 'person' ? 'person' : 'manager');

function deciderOf(store: Store, asker: Asker, runId: string): Decider['by'] {
  const { managerId } = runFor(store, asker, runId);
  const by = roleOf(asker);
  if (by === 'manager' && managerId !== asker.sessionId)
    throw new Refusal(`Nothing changed: ${runId} has another manager.`);
  return by;
}

/** Says what is wrong with the result, if it is not accepted. One with a reproduction gives the work that decides that. */
export function handIn(services: CheckServices, { origin, sessionId }: Asker, result: string) {
  if (origin !== 'agent' || sessionId === null)
    throw new Refusal('only the leader itself can hand in its result. Send it a message instead.');
  return receiveResult(services, sessionId, result);
}

export function liveRuns(store: Store): Run[] {
  return openRuns(store).filter((run) => run.endedAt === null && run.status !== 'awaiting_review' && !run.treePaused);
}

/** The leaders that are at work in these runs, and how many could be. */
export function slotUse(store: Store, runs: Run[]) {
  const led = runs
    .map((run) => ({ run, leaders: countLeaders(store, run.id, 'running') }))
    .filter(({ leaders }) => leaders > 0);
  return {
    runningLeaders: led.reduce((total, { leaders }) => total + leaders, 0),
    slots: led.reduce((total, { run }) => total + grantedTo(store, run.managerId).maxConcurrency, 0),
  };
}

// How sessions read, as leaders and as managers.

export { fellAtChecks } from './runs/checks.ts';
export { roundOfLeader } from './runs/leaders.ts';
export { STAND_IN } from './runs/stand-in.ts';

/** A leader reads as its run judged it, which its session alone cannot tell. */
const LEADER_STATES: Record<LeaderStatus, SessionState> = {
  queued: 'queued',
  running: 'working',
  completed: 'completed',
  failed: 'failed',
  budget_exhausted: 'failed',
  cancelled: 'cancelled',
  blocked: 'cancelled',
};

/** The state as its run makes it, if it has one. */
export function stateOf(store: Store, session: Session): SessionState {
  if (RULES[session.kind].isScheduledByRun) return LEADER_STATES[getLeader(store, session.id).status];
  const managed = latestRunOf(store, session.id);
  return managed ? managerState(store, session, managed) : session.state;
}

export function owesSynthesis(store: Store, managerId: string): boolean {
  return openRuns(store).some((run) => run.managerId === managerId && run.expects === 'synthesis');
}

/** A manager that sleeps through a round is at work, and one whose latest run failed does not read as completed. */
function managerState(store: Store, { state }: Session, run: Run): SessionState {
  if (run.endedAt === null) return 'working';
  return state === 'completed' && run.status === 'failed' && isLastWord(store, run) ? 'failed' : state;
}

/** How a manager's run was cut short, if it was. Its own turn may have completed, but it must not read as a job done. */
export function cutShortAs(store: Store, run: Run): 'stopped' | 'cancelled' | undefined {
  return (run.status === 'stopped' || run.status === 'cancelled') && isLastWord(store, run) ? run.status : undefined;
}

/** Once the person writes again, a conversation reads by how that turn went. */
function isLastWord(store: Store, { managerId, endedAt }: Run): boolean {
  return (lastWrittenToAt(store, managerId) ?? 0) <= (endedAt ?? 0);
}

/** The profiles of a run's leaders, and the hash of the conventions that they are given. */
export function givenToLeaders(store: Store, runId: string) {
  const { crew, conventions } = snapshotOf(store, runId);
  return { conventions, profiles: [...new Map(crew.map(({ profile }) => [profile.name, profile])).values()] };
}
