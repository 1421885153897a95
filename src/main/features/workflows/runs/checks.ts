import { checksIn, isOutdated, summarize, UNTESTED, type Check, type RunChecks } from '../../../../shared/checks.ts';
import { Refusal } from '../../../../shared/errors.ts';
import { spellOutLines } from '../../../../shared/unseen.ts';
import { closeNeed, closeSessionNeeds, openNeed, openNeeds } from '../../../core/approvals/needs.ts';
import { answerTo, isAlwaysAllowed } from '../../../core/approvals/requests.ts';
import { withOutputOf } from '../../../tools/real-shell/session-files.ts';
import { appendEvent, appendNote } from '../../../sessions/events.ts';
import { endTurn } from '../../../sessions/finish.ts';
import { storedHistory } from '../../../sessions/history.ts';
import { approvalOfCheck, keepResult, runCheck, standingOf, type CheckRunner } from '../../../sessions/run-check.ts';
import { getSession, viewOf, type Session } from '../../../sessions/session.ts';
import { abandonCalls, countStep, pendingInputs, takePrompts } from '../../../sessions/turns.ts';
import type { Approval } from '../../../tools/shell/program.ts';
import { numericIdRow } from '../../../platform/database/columns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { filesFingerprint, mergedWithFolder, resultOfLayer, withFingerprint } from '../../../core/files/fingerprint.ts';
import { getLayer, holdView } from '../../../core/files/layers.ts';
import { roundOf, type Workflow } from '../format/workflow.ts';
import { amendedCommands, commandsIn } from '../planning/amendments.ts';
import { gistOfChecks } from '../planning/results.ts';
import { getLeader, handedIn, handIn, leadersOf, resultOf, unitOf, type Leader } from './leaders.ts';
import type { Run } from './run.ts';
import { roundsOf } from './rounds.ts';
import { standingsOfExaminers } from './attempts.ts';

/** Empty for any other kind of leader, and for a rehearsal's placeholder. */
export function checksOfLeader(store: Store, workflow: Workflow, leader: Leader): Check[] {
  return roundOf(workflow, leader.roundId).type === 'checks' ? checksIn(resultOf(store, leader)) : [];
}

/** The checks that a checks round has finished, while it is still under way too. */
export function checksSoFar(store: Store, leaderId: string): Check[] {
  return checksIn(handedIn(store, leaderId));
}

/** Whether a session ran checks, of which one did not pass. */
export function fellAtChecks(store: Store, session: Session): boolean {
  if (session.rehearsal || session.kind !== 'checks') return false;
  return checksIn(resultOf(store, getLeader(store, session.id))).some(({ outcome }) => outcome !== 'passed');
}

/**
 * The run's own verdict, by which it ends: only its own later changes outdate a check here. Null for a workflow that has no
 * checks round, and while a run has neither checked nor changed anything.
 */
export function checksOfRun(store: Store, run: Run, workflow: Workflow): RunChecks | null {
  if (run.rehearsal || !workflow.rounds.some(({ type }) => type === 'checks')) return null;
  const { revision } = getLayer(store, run.layerId);
  const latest = new Map<string, RunChecks['results'][number]>();
  const baseline = new Map<string, Check['outcome']>();
  const standings = standingsOfExaminers(store, run, workflow);
  for (const leader of leadersOf(store, run.id)) {
    const standing = standings.get(leader.id);
    if (standing === 'apart') continue;
    const stale = standing ? standing === 'stale' : leader.layerRevision < revision;
    for (const check of checksOfLeader(store, workflow, leader)) {
      const isBaseline = !standing && leader.layerRevision === 0;
      if (isBaseline) baseline.set(check.command, check.outcome);
      const before = isBaseline && !stale ? null : (baseline.get(check.command) ?? null);
      latest.set(check.command, { ...check, leaderId: leader.id, stale, before });
    }
  }

  const results = amendedCommands(roundsOf(store, run.id), [...latest.keys()]).flatMap(
    (command) => latest.get(command) ?? [],
  );
  if (results.length > 0) return summarize(results);
  return revision === 0 ? null : { ...UNTESTED, results };
}

/** How a run's checks stand on its files as they would be applied now. */
export function checksNow(store: Store, run: Run, workflow: Workflow): RunChecks | null {
  const own = checksOfRun(store, run, workflow);
  if (!own?.results.length) return own;
  const { rootId } = getSession(store, run.managerId);
  const now = resultOfLayer(store, run.workspace, run.layerId);
  const results = own.results.map(({ leaderId, before, ...check }) => ({
    ...standingOf(store, { rootId, source: leaderId }, { cwd: '', check }, now),
    leaderId,
    before,
  }));
  return summarize(results, now.conflicts);
}

/** The leaders of these checks whose own outcomes no longer hold. Earlier rounds and a baseline are history, and stay as they were. */
export function outdatedLeaders(store: Store, run: Run, workflow: Workflow, checks: RunChecks | null): Set<string> {
  const holds = ({ leaderId, command, outcome }: RunChecks['results'][number]) =>
    checksSoFar(store, leaderId).some((own) => own.command === command && own.outcome === outcome);
  const isBaseline = (id: string) =>
    getLeader(store, id).layerRevision === 0 &&
    getLayer(store, run.layerId).revision > 0 &&
    !standingsOfExaminers(store, run, workflow).has(id);
  const lapsed = checks?.results.flatMap((check) => (isOutdated(check) || !holds(check) ? check.leaderId : []));
  return new Set(lapsed?.filter((id) => !isBaseline(id)));
}

interface Order {
  command: string;
  network: boolean;
}

/**
 * The next step of a checks round's session: ask about a command, run it, or end. No model stands between an exit code and
 * the result. Nothing is stored until the returned function is called, so a crash only repeats the step.
 */
export async function nextCheckStep(runner: CheckRunner, session: Session, signal: AbortSignal): Promise<() => void> {
  const { store, settings } = runner;
  const { id } = session;
  const done = checksSoFar(store, id);
  const command = commandsIn(unitOf(store, id).item)[done.length];
  if (pendingInputs(store, id, 'prompt').length > 0 || storedHistory(store, id).unanswered.length > 0) {
    return () => {
      abandonCalls(store, id, 'The checks start again.');
      takePrompts(store, id, 'any');
      // Every command of the round then sees the same staged files.
      if (command !== undefined) holdView(store, viewOf(session, settings.allowedSecrets));
    };
  }
  if (command === undefined) {
    return () => {
      keep(store, id, done);
      endTurn(store, id);
    };
  }

  const record =
    ({ value: check, fingerprint }: { value: Check; fingerprint: string | null }) =>
    () => {
      keepResult(store, { rootId: session.rootId, source: id, fingerprint }, { cwd: '', check });
      keep(store, id, [...done, check]);
      show(store, id, check);
      countStep(store, id);
    };
  try {
    const order = { command, network: settings.commands.allowsNetwork };
    const stillNeeded = () => approvalOfCheck(runner, order, (subject) => isAlwaysAllowed(store, id, subject));
    return (
      (await awaitApproval(store, session, stillNeeded, signal)) ?? record(await run(runner, session, order, signal))
    );
  } catch (error) {
    if (!(error instanceof Refusal) || signal.aborted) throw error;
    return record({
      value: { command, outcome: 'not_run', exit_code: null, output: error.message },
      fingerprint: null,
    });
  }
}

/** The step that asks the person, or that follows their answer. Undefined once the command may run. Refuses if it may not. */
export async function awaitApproval(
  store: Store,
  { id, workspace, runId }: Session,
  stillNeeded: () => Approval | undefined,
  signal: AbortSignal,
): Promise<(() => void) | undefined> {
  const approval = stillNeeded();
  if (!approval) {
    // A request stays open if its subject was allowed for longer during a pause.
    const isAsking = openNeeds(store).some(({ sessionId, kind }) => sessionId === id && kind === 'approval');
    return isAsking ? () => closeSessionNeeds(store, id, 'approval') : undefined;
  }
  const needId = requestFor(store, id, approval);
  if (needId === undefined)
    return () => openNeed(store, { ...approval, kind: 'approval', workspace, sessionId: id, runId });

  const answer = answerTo(store, needId);
  if (answer === 'deny') throw new Refusal('The person did not allow this.');
  if (answer !== undefined) return undefined;
  // Allowing the same subject for longer, in another request, settles this one too.
  await store.until(() => answerTo(store, needId) !== undefined || !stillNeeded() || undefined, signal);
  return () => closeNeed(store, needId);
}

/** The session's request about exactly this command, unless it was withdrawn. Its answer outlasts a restart. */
function requestFor(store: Store, sessionId: string, { subject, detail }: Approval): number | undefined {
  return store.get(
    numericIdRow,
    `SELECT id FROM needs WHERE session_id = ? AND subject = ? AND detail = ? AND (closed_at IS NULL OR answer IS NOT NULL)
     ORDER BY id DESC LIMIT 1`,
    sessionId,
    subject,
    spellOutLines(detail),
  );
}

function run(runner: CheckRunner, { workspace, layerId }: Session, { command, network }: Order, signal: AbortSignal) {
  const { store, settings } = runner;
  const timeoutMs = settings.commands.timeoutSeconds * 1000;
  const { staged } = mergedWithFolder(store, workspace, layerId);
  const site = { folder: workspace, staged, cwd: '', network, timeoutMs };
  const check = async () =>
    (await withOutputOf(store, layerId, (keys) => runCheck(runner, command, { ...site, ...keys }, signal))).check;
  return withFingerprint(store, [workspace], () => filesFingerprint(store, workspace, staged, layerId), check);
}

function keep(store: Store, leaderId: string, results: Check[]): void {
  const result = { results, failed: results.filter(({ outcome }) => outcome === 'failed') };
  handIn(store, leaderId, result, gistOfChecks(result));
}

function show(store: Store, sessionId: string, { command, exit_code: exitCode, output }: Check): void {
  if (exitCode === null)
    return appendNote(store, sessionId, { kind: 'notice', title: `Not run: ${command}`, detail: output });
  const shown = { stdout: output, stderr: '', exitCode, lines: output ? output.split('\n').length : 0 };
  appendEvent(store, sessionId, { kind: 'command', inputId: 0, origin: 'system', script: command, output: shown });
}
