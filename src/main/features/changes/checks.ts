import { lapseOf, summarize, type Check, type Checks, type Lapse, type StandingCheck } from '../../../shared/checks.ts';
import { Refusal } from '../../../shared/errors.ts';
import { listFiles } from '../../../shared/format.ts';
import { isAlwaysAllowed } from '../../core/approvals/requests.ts';
import { filesToApply } from '../../core/files/apply/apply.ts';
import { lastApply } from '../../core/files/apply/history.ts';
import {
  filesFingerprint,
  lookAt,
  mergedWithFolder,
  resultOfFiles,
  resultOfLayer,
  withFingerprint,
  type Result,
} from '../../core/files/fingerprint.ts';
import { countChangedFiles } from '../../core/files/layers.ts';
import { stagedSteps, stepsThrough } from '../../core/files/steps.ts';
import { textRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { SESSIONS } from '../../sessions/published.ts';
import {
  approvalOfCheck,
  checksFrom,
  copyResults,
  disownChecks,
  keepResult,
  stampOfResults,
  standingOf,
  withCopyOfOutput,
  type CheckRunner,
  type RanCheck,
  type RunCheck,
} from '../../sessions/run-check.ts';
import { findSession } from '../../sessions/session.ts';
import { inform } from '../../sessions/turns.ts';
import { commandLine } from '../../tools/real-shell/host-approval.ts';
import { filesIn } from '../tasks/checks/commands.ts';
import { recheckTask, tasksThatCount } from '../tasks/passed-work.ts';
import { checksNow, checksOfRun, outdatedLeaders } from '../workflows/runs/checks.ts';
import { runsManagedBy, snapshotOf } from '../workflows/runs/run.ts';
import { ownersIn, type Owner } from './sets.ts';

// The checks of a set of changes: those of its conversation's latest run, of its tasks, and those that the person named.

type Wanted = RanCheck & { source: string } & Pick<StandingCheck, 'before'>;

function sourcesOf(store: Store, { id, workspace, sessionId, rootId }: Owner) {
  const runs = runsManagedBy(store, sessionId).toSorted(
    (one, other) => Number(other.id === id) - Number(one.id === id),
  );
  const verdicts = runs.flatMap((run) => checksOfRun(store, run, snapshotOf(store, run.id).workflow) ?? []);
  const ofRun = verdicts.find(({ results }) => results.length > 0) ?? verdicts[0];
  const tasks = tasksThatCount(store, workspace, rootId).filter(
    ({ creatorId }) => sessionId === rootId || creatorId === sessionId,
  );
  const from = (source: string): Wanted[] =>
    checksFrom(store, rootId, source).map(({ cwd, check }) => ({ cwd, check, source, before: null }));
  return {
    ofRun,
    tasks,
    fromRun: (ofRun?.results ?? []).map(({ leaderId, before, ...check }): Wanted => ({
      cwd: '',
      check,
      source: leaderId,
      before,
    })),
    fromTasks: tasks.flatMap((task) => from(task.id)),
    named: from(sessionId),
  };
}

/** A fork has no runs, so their checks become its own. Those run unasked, so one that was never allowed is left out. */
export function copyChecks(store: Store, owner: Owner, copyId: string): void {
  const { fromRun, named } = sourcesOf(store, owner);
  const allowed = [...fromRun.filter(({ check }) => check.exit_code !== null), ...named];
  const commands = allowed.map(({ check }) => check.command);
  copyResults(store, { rootId: owner.rootId, commands }, { rootId: copyId, source: copyId });
}

const keyOf = (command: string, cwd: string) => `${cwd}\0${command}`;

/** How they stand on the set's files as they would be applied now, by the last look at the folder. Null if there are none. */
export function checksOfSet(store: Store, owner: Owner): Checks | null {
  const checks = checksOn(store, owner, () => resultOfLayer(store, owner.workspace, owner.layerId));
  if (checks?.outcome !== 'passed' || owner.step === null) return checks;
  const steps = stagedSteps({ store, ...owner });
  const taken = stepsThrough(steps, owner.step).length;
  if (taken === 0 || taken === steps.length) return checks;
  return { ...checks, summary: `${checks.summary} They ran with the later steps, which applying this one leaves out.` };
}

/** How they stand on the folder with just what an apply or a commit of the set takes, after a new look at it. */
export async function checksOfWork(store: Store, owner: Owner): Promise<Checks | null> {
  const { workspace, layerId, step } = owner;
  const { fromRun, fromTasks, named } = sourcesOf(store, owner);
  if (fromRun.length + fromTasks.length + named.length > 0) await lookAt(store, workspace);
  const result = () => resultOfFiles({ store, workspace, layerId }, filesToApply({ store, ...owner }, { step }).files);
  return store.snapshot(() => checksOn(store, owner, result));
}

function checksOn(store: Store, owner: Owner, result: () => Result): Checks | null {
  const { ofRun, fromRun, fromTasks, named } = sourcesOf(store, owner);
  const wanted = Map.groupBy([...fromRun, ...fromTasks, ...named], ({ check, cwd }) => keyOf(check.command, cwd));
  if (wanted.size === 0) return ofRun ?? null;
  const now = result();
  const results = [...wanted.values()]
    .flatMap((same) => same.slice(0, 1))
    .map(({ source, before, ...ran }) => ({
      ...standingOf(store, { rootId: owner.rootId, source }, ran, now),
      before,
    }));
  return summarize(results, now.conflicts);
}

type Lapses = Record<string, Lapse | undefined>;

/** All that the checks of a resting tree depend on, apart from their results and the folder. */
const STANDING = `SELECT json_array(
  (SELECT json_array(count(*), total(writes)) FROM layers WHERE id IN (
    SELECT layer_id FROM ${SESSIONS} WHERE root_id = :rootId UNION ALL SELECT layer_id FROM runs WHERE manager_id = :sessionId)),
  (SELECT json_group_array(json_array(revision, status, pick))
    FROM runs LEFT JOIN rounds ON run_id = runs.id WHERE manager_id = :sessionId),
  (SELECT json_group_array(passed) FROM tasks WHERE workspace = :workspace AND passed ->> 'rootId' = :rootId)) AS text`;

/**
 * Gives, by id, the conversations whose work in hand has checks that do not hold, with their runs and leaders of which that
 * is true. A window asks after every step of any agent, so the answer for a conversation at rest is kept until it changes.
 */
export function lapseFinder(store: Store): (workspace: string) => Lapses {
  const remembered = new Map<string, Map<string, { key: string; lapses: Lapses }>>();
  return (workspace) => {
    const earlier = remembered.get(workspace);
    const known: typeof earlier = new Map();
    const folder = filesFingerprint(store, workspace);
    for (const [sessionId, owners] of Map.groupBy(setsInHand(store, workspace), (owner) => owner.sessionId)) {
      const rootId = owners[0]?.rootId ?? sessionId;
      const isLive = owners.some((owner) => owner.isLive);
      const standing = store.one(textRow, STANDING, { workspace, rootId, sessionId });
      const key = [folder, isLive, stampOfResults(store, rootId), standing].join();
      const last = earlier?.get(sessionId);
      known.set(sessionId, !isLive && last?.key === key ? last : { key, lapses: lapsesOf(store, sessionId, owners) });
    }
    remembered.set(workspace, known);
    return Object.fromEntries(known.values().flatMap(({ lapses }) => Object.entries(lapses)));
  };
}

/** Those with staged files, and the one that was applied last. Earlier ones are history, which every edit would outdate. */
function setsInHand(store: Store, workspace: string): Owner[] {
  const owners = ownersIn(store, workspace);
  const applies = owners.map(({ layerId }) => lastApply(store, layerId)?.id ?? -1);
  const latest = Math.max(0, ...applies);
  return owners.filter(({ layerId }, index) => applies[index] === latest || countChangedFiles(store, layerId) > 0);
}

function lapsesOf(store: Store, sessionId: string, owners: Owner[]): Lapses {
  const own = owners.find(({ id }) => id === sessionId);
  const lapses: Lapses = own ? { [sessionId]: lapseOf(checksOfSet(store, own)) } : {};
  for (const run of runsManagedBy(store, sessionId)) {
    const { workflow } = snapshotOf(store, run.id);
    const checks = checksNow(store, run, workflow);
    lapses[run.id] = lapseOf(checks);
    for (const leaderId of outdatedLeaders(store, run, workflow, checks)) lapses[leaderId] = lapses[run.id];
  }
  return lapses;
}

interface Request {
  /** These replace the commands that the person named before. */
  commands?: string[] | undefined;
  /** The person has read these commands, and lets them run although they were never approved. */
  allowed?: string[] | undefined;
}

/** Runs a set's checks on its files as they would be applied now. It calls no model, and stores nothing until all have ended. */
export async function checkAgain(
  runner: CheckRunner,
  owner: Owner,
  { commands, allowed = [] }: Request,
  signal: AbortSignal,
): Promise<void> {
  const { store, settings } = runner;
  const { id, workspace, layerId, sessionId, rootId } = owner;
  const { fromRun, tasks, named } = sourcesOf(store, owner);
  const own = commands ?? named.map(({ check }) => check.command);
  const lines = [...new Set([...fromRun.map(({ check }) => check.command), ...own])];
  if (lines.length + tasks.length === 0)
    throw new Refusal(`${id} has no checks yet.`, { hint: `To name one: quarterdeck changes check ${id} 'npm test'` });

  const network = settings.commands.allowsNetwork;
  for (const { command, exit_code } of fromRun.map(({ check }) => check)) {
    if (exit_code !== null || [...own, ...allowed].includes(command)) continue;
    if (approvalOfCheck(runner, { command, network }, (subject) => isAlwaysAllowed(store, sessionId, subject)))
      throw new Refusal('A check was never allowed to run. To allow it, name it.', {
        command: `quarterdeck ${commandLine(['changes', 'check', id, command])}`,
      });
  }
  const { staged, conflicts } = mergedWithFolder(store, workspace, layerId);
  if (conflicts[0] !== undefined) {
    const settle = commandLine(['changes', 'resolve', id, conflicts[0]]);
    throw new Refusal(
      `Nothing was checked: the work conflicts with your folder in ${listFiles(conflicts)}. Settle that first.`,
      { command: `quarterdeck ${settle} --mine | --theirs | --from FILE | --agent` },
    );
  }

  const results: Check[] = [];
  const checkAll = async (runOnce: RunCheck) => {
    // A run and a task often name the same command.
    const done = new Map<string, Awaited<ReturnType<RunCheck>>>();
    const run: RunCheck = async (command, bounds) => {
      const key = keyOf(command, bounds.cwd);
      const result = done.get(key) ?? (await runOnce(command, bounds));
      done.set(key, result);
      return result;
    };
    const bounds = { cwd: '', network, timeoutMs: settings.commands.timeoutSeconds * 1000 };
    for (const command of lines) results.push((await run(command, bounds)).check);
    const keepers = [];
    for (const task of tasks) keepers.push(await recheckTask(store, task, filesIn(workspace, staged), run));
    return keepers;
  };
  const { value: keepers, fingerprint } = await withFingerprint(
    store,
    [workspace],
    () => filesFingerprint(store, workspace, staged, layerId),
    () => withCopyOfOutput(runner, { folder: workspace, staged, layerId }, signal, checkAll),
  );

  store.transaction(() => {
    if (!findSession(store, sessionId)) throw new Refusal(`${id} was deleted while its checks ran.`);
    if (commands) disownChecks(store, rootId, sessionId);
    for (const check of results)
      keepResult(
        store,
        { rootId, source: own.includes(check.command) ? sessionId : null, fingerprint },
        { cwd: '', check },
      );
    for (const keep of keepers) keep(rootId, fingerprint);
    tellAgent(store, owner);
  });
}

/** The agent is not woken. It reads this at its next call, so that "fix the failing test" needs no more words. */
function tellAgent(store: Store, owner: Owner): void {
  const checks = checksOfSet(store, owner);
  if (!checks) return;
  const outputs = checks.results
    .filter(({ outcome }) => outcome === 'failed')
    .map(({ command, output }) => `$ ${command}\n${output}`.replaceAll(/^/gm, '> '));
  const text = [
    `The person ran the checks on the staged files, merged with their own. ${checks.summary}`,
    ...outputs,
  ].join('\n\n');
  inform(store, owner.sessionId, text, { kind: 'notice', title: 'Checked again', detail: checks.summary });
}
