import { existsSync } from 'node:fs';
import { plural } from '../../../shared/format.ts';
import { isClean, type TaskCheck } from '../../../shared/task-checks.ts';
import type { TaskStage } from '../../../shared/tasks.ts';
import { keepResult, type RanCheck, type RunCheck } from '../../sessions/run-check.ts';
import { findSession, type Session } from '../../sessions/session.ts';
import type { Store } from '../../platform/database/store.ts';
import { appliedBy, stagedBy } from '../../core/files/authors.ts';
import { filesFingerprint, resultOfLayer, type Result } from '../../core/files/fingerprint.ts';
import { familyOf } from '../../core/files/layers.ts';
import type { HasFile } from './checks/cargo.ts';
import { COMMAND_CHECKS, siteOf } from './checks/commands.ts';
import { checkMerge, MERGE_CHECK } from './checks/merged.ts';
import {
  getTask,
  placesOfCheckedTasks,
  setPassed,
  summaryOfChecks,
  tasksPassedTo,
  type Passed,
  type TaskRecord,
} from './records.ts';
import { pairFingerprint } from './verify.ts';

// What has become of a task's work since it was checked: where it is, and whether its checks still hold.

const MAX_VERIFICATIONS = 10;
const MAX_WATCHED_WORKTREES = 20;

/** Call it when an attempt's staged work has passed. `author` is the session that wrote it. */
export function keepPassedWork(store: Store, id: string, { rootId, layerId }: Session): void {
  const { passed, files, checks, ran } = getTask(store, id);
  const { fingerprints, commands } = ran;
  setPassed(store, id, {
    rootId,
    authorId: layerId,
    files: [...new Set([...(passed?.files ?? []), ...files])],
    applied: passed?.applied ?? [],
    verifications: [{ fingerprints, checks }, ...(passed?.verifications ?? [])].slice(0, MAX_VERIFICATIONS),
  });
  for (const command of commands)
    keepResult(store, { rootId, source: id, fingerprint: fingerprints[0] ?? null }, command);
}

/** `layerId` shows the work, wherever it is. It is undefined once the conversation has been deleted. */
function whereabouts(store: Store, { passed, sessionId }: TaskRecord & { passed: Passed }) {
  const root = passed.rootId === null ? undefined : findSession(store, passed.rootId);
  if (!root || passed.authorId === null) return { layerId: undefined, staged: [], applied: passed.applied };
  // What an agent still has in its own layer has not passed. The session that verified its own work has no such layer.
  const layers = familyOf(store, root.layerId).filter((id) => sessionId === null || id !== passed.authorId);
  const found = stagedBy(store, layers, passed.authorId);
  const staged = found.map(({ path }) => path);
  const isStaged = new Set(staged);
  const applied = new Set([
    ...appliedBy(store, layers, passed.authorId),
    ...passed.applied.filter((path) => !isStaged.has(path)),
  ]);
  return { layerId: found[0]?.layerId ?? root.layerId, staged, applied: [...applied] };
}

/** Call it with each apply and undo in a session tree. */
export function noteAppliedWork(store: Store, workspace: string, rootId: string): void {
  for (const { passed, ...record } of tasksPassedTo(store, workspace, rootId))
    if (passed) setPassed(store, record.id, { ...passed, applied: whereabouts(store, { ...record, passed }).applied });
}

/** The tasks whose passed work is staged in a session tree or was applied from it, oldest first. */
export function tasksThatCount(store: Store, workspace: string, rootId: string): TaskRecord[] {
  return tasksPassedTo(store, workspace, rootId).filter(({ passed, ...record }) => {
    const work = passed && whereabouts(store, { ...record, passed });
    return work && (passed.files.length === 0 || work.staged.length + work.applied.length > 0);
  });
}

export interface Standing {
  /** It is undefined for a task that has no passed work to speak of. */
  verdict?: { stage: TaskStage; summary: string };
  checks: TaskCheck[];
  /** The layer that shows its passed work, unless that is gone. */
  layerId?: number;
}

export function standingOfTask(store: Store, record: TaskRecord): Standing {
  const { workspace, worktree, sessionId, status, passed, checks, ran } = record;
  if (passed && (status === 'done' || passed.files.length > 0) && worktree === null)
    return standingOfPassed(store, { ...record, passed });
  if (checks.length === 0) return { checks };

  const home = ran.workspace ?? workspace;
  const author = findSession(store, sessionId ?? record.creatorId ?? '');
  const now =
    worktree === null
      ? [author && resultOfLayer(store, workspace, author.layerId).fingerprint]
      : [pairFingerprint(store, home, worktree), filesFingerprint(store, home)];
  // An outside agent can go on editing, so none of its checks outlasts a change.
  const shown = ran.fingerprints.some((one) => now.includes(one)) ? checks : outdated(checks, worktree !== null);
  return { checks: shown, ...(status === 'done' && { verdict: verdictOn(shown) }) };
}

function standingOfPassed(store: Store, record: TaskRecord & { passed: Passed }): Standing {
  const { files, verifications } = record.passed;
  const { layerId, staged, applied } = whereabouts(store, record);
  const latest = verifications[0]?.checks ?? [];
  const now =
    layerId !== undefined && latest.some(dependsOnFiles) ? resultOfLayer(store, record.workspace, layerId) : undefined;
  const checks = now ? checksOn(verifications, now) : outdated(latest);
  const shown = { checks, ...(layerId !== undefined && { layerId }) };
  if (files.length === 0 || staged.length > 0) return { ...shown, verdict: verdictOn(checks) };

  const lost = layerId === undefined ? 'deleted with its session' : 'discarded';
  if (applied.length === 0)
    return {
      checks: outdated(latest),
      verdict: { stage: 'discarded', summary: `It passed its checks, and its changes were ${lost}.` },
    };
  const summary =
    applied.length < files.length
      ? `It passed its checks, and its changes to ${applied.length} of ${plural(files.length, 'file')} were applied. The rest were ${lost}.`
      : 'It passed its checks, and its changes were applied.';
  return { ...shown, verdict: { stage: 'applied', summary } };
}

function checksOn(verifications: Passed['verifications'], { fingerprint, conflicts }: Result): TaskCheck[] {
  const current = verifications.find(({ fingerprints }) => fingerprint !== null && fingerprints.includes(fingerprint));
  const checks = current && conflicts.length === 0 ? current.checks : outdated(verifications[0]?.checks ?? []);
  // Whether the work merges is known without running anything.
  return checks.map((check) => (check.capability === MERGE_CHECK ? checkMerge({}, conflicts) : check));
}

/** The other checks judge only the agent's own edits and report. */
function dependsOnFiles({ capability, status }: TaskCheck): boolean {
  return capability === MERGE_CHECK || (COMMAND_CHECKS.has(capability) && status !== 'skipped');
}

function outdated(checks: TaskCheck[], isAll = false): TaskCheck[] {
  return checks.map((check) =>
    check.status !== 'skipped' && (isAll || dependsOnFiles(check))
      ? { ...check, status: 'outdated', reason: `the files have changed since it ${check.status}: ${check.reason}` }
      : check,
  );
}

function verdictOn(checks: TaskCheck[]): NonNullable<Standing['verdict']> {
  const conflict = checks.find(({ capability, status }) => capability === MERGE_CHECK && status === 'failed');
  if (conflict) return { stage: 'outdated', summary: `It passed its checks, but the work ${conflict.reason}.` };
  if (!isClean(checks))
    return {
      stage: 'failed',
      summary: `It passed once, but fails on the files as they are now. ${summaryOfChecks(checks)}`,
    };
  return checks.some(({ status }) => status === 'outdated')
    ? { stage: 'outdated', summary: 'It passed its checks, but the files have changed since.' }
    : { stage: 'passed', summary: summaryOfChecks(checks) };
}

/** Runs the commands of passed work on other files. Nothing is stored until the returned function is called. */
export async function recheckTask(store: Store, { id, task, passed }: TaskRecord, has: HasFile, run: RunCheck) {
  const commands: RanCheck[] = [];
  const checks: TaskCheck[] = [];
  for (const check of passed?.verifications[0]?.checks ?? []) {
    const finding = await COMMAND_CHECKS.get(check.capability)?.(task, siteOf(task, has, run, commands));
    checks.push({ ...check, ...finding });
  }
  return (rootId: string, fingerprint: string | null) => {
    const { passed: latest } = getTask(store, id);
    if (!latest) return;
    const verifications = [
      { fingerprints: fingerprint === null ? [] : [fingerprint], checks },
      ...latest.verifications,
    ];
    setPassed(store, id, { ...latest, verifications: verifications.slice(0, MAX_VERIFICATIONS) });
    for (const command of commands) keepResult(store, { rootId, source: id, fingerprint }, command);
  };
}

/** The folders that the checks of a workspace's tasks ran on. */
export function foldersOfTasks(store: Store, workspace: string): string[] {
  const checked = placesOfCheckedTasks(store, workspace);
  const outside = checked
    .filter(({ worktree }) => worktree !== null && existsSync(worktree))
    .slice(0, MAX_WATCHED_WORKTREES);
  return [
    ...(checked.length > 0 ? [workspace] : []),
    ...outside.flatMap(({ worktree, ran }) => [worktree ?? workspace, ran.workspace ?? workspace]),
  ];
}
