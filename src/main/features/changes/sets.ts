import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { z } from 'zod';
import type { ChangedFile, ChangeSet, ChangeSetSummary, ChangeStep, FileDiff } from '../../../shared/changes.ts';
import { Refusal } from '../../../shared/errors.ts';
import { shellWord } from '../../../shared/format.ts';
import { openNeeds } from '../../core/approvals/needs.ts';
import { liveTrees } from '../../sessions/live-trees.ts';
import { SESSIONS } from '../../sessions/published.ts';
import { descendantIds, getSession, sessionNamed } from '../../sessions/session.ts';
import { lineChanges, patchOfFiles } from '../../tools/shell/patch.ts';
import { flagColumn, idRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { getApply, lastApply } from '../../core/files/apply/history.ts';
import { interruptionOf } from '../../core/files/apply/journal.ts';
import { lastDiscard } from '../../core/files/discards.ts';
import { wayOnDisk } from '../../core/files/disk-paths.ts';
import { topOf } from '../../core/files/git.ts';
import {
  changedEntry,
  changedFiles,
  countChangedFiles,
  getLayer,
  IS_CHANGED_FILE,
  stackOf,
} from '../../core/files/layers.ts';
import { MEBIBYTE } from '../../core/files/limits.ts';
import {
  contentKind,
  noChangeAt,
  selectAmong,
  stagedFile,
  stampOf,
  type StagedFile,
} from '../../core/files/staged-files.ts';
import {
  findStep,
  historyReader,
  lastApplyOfStep,
  stagedSteps,
  stepFile,
  stepsThrough,
} from '../../core/files/steps.ts';
import { asBuffer, type Version } from '../../core/files/version.ts';
import { installsAfterApply } from './installs.ts';

const ownerRow = z.object({
  id: z.string(),
  kind: z.enum(['session', 'run', 'step']),
  /** A run's title is made of its args, which may have many lines. */
  title: z.string().transform((title) => title.replace(/\r?\n[^]*/, '')),
  sessionId: z.string(),
  rootId: z.string(),
  workspace: z.string(),
  layerId: z.number(),
  /** Set where the changes are one step of the layer's log. The layer is then its conversation's. */
  step: z.string().nullable(),
  isLive: flagColumn,
});
/** The session, run or step that a set of changes belongs to. */
export type Owner = z.infer<typeof ownerRow>;

const worksOver = (
  layer: string,
) => `EXISTS (SELECT 1 FROM ${SESSIONS} AS worker JOIN layers ON layers.id = worker.layer_id
  WHERE worker.state = 'working' AND worker.root_id = sessions.root_id AND layers.parent_id = ${layer})`;

const RUN_IS_LIVE = `runs.ended_at IS NULL OR ${worksOver('runs.layer_id')}`;

/** Changes that are on their way to a parent or a run are not listed by themselves. A run from 0.1.0 is no step. */
const OWNERS = `(
  SELECT id, 'session' AS kind, coalesce(nullif(title, ''), id) AS title, id AS sessionId, root_id AS rootId, workspace,
    layer_id AS layerId, NULL AS step, created_at, state = 'working' OR ${worksOver('sessions.layer_id')} OR EXISTS (
      SELECT 1 FROM runs WHERE manager_id = sessions.id AND status != 'awaiting_review' AND (${RUN_IS_LIVE})) AS isLive,
    iif(parent_id IS NULL, cut_at IS NULL, leader_id IS NULL AND task_id IS NULL AND state != 'working') AS isListed
  FROM ${SESSIONS} AS sessions
  UNION ALL
  SELECT runs.id, 'run', workflow || coalesce(' · ' || (SELECT substr(group_concat(value, ' · '), 1, 100) FROM json_each(args)), ''),
    manager_id, root_id, runs.workspace, iif(step_name IS NULL, runs.layer_id, sessions.layer_id), step_name,
    runs.created_at, ${RUN_IS_LIVE}, cut_at IS NULL
  FROM runs JOIN ${SESSIONS} AS sessions ON sessions.id = manager_id JOIN layers AS own ON own.id = runs.layer_id
)`;

export function findOwner(store: Store, id: string): Owner | undefined {
  const owner = store.get(ownerRow, `SELECT * FROM ${OWNERS} WHERE id = ?`, id);
  const step = owner ? undefined : findStep(store, id);
  const whole = step && ownerOfLayer(store, step.layerId);
  return whole ? { ...whole, id, kind: 'step', title: step.title, step: id } : owner;
}

function ownerOfLayer(store: Store, layerId: number): Owner | undefined {
  return store.get(ownerRow, `SELECT * FROM ${OWNERS} WHERE layerId = ? AND step IS NULL`, layerId);
}

/** By its id, or else by the name of a session under `parentId`. */
export function ownerCalled(store: Store, workspace: string, name: string, parentId?: string): Owner {
  return findOwner(store, name) ?? getOwner(store, sessionNamed(store, workspace, name, parentId)?.id ?? name);
}

export function getOwner(store: Store, id: string): Owner {
  const owner = findOwner(store, id);
  if (!owner)
    throw new Refusal(`There is no session or run ${id}.`, {
      hint: '"changes list" shows those with changes.',
      inWindow: 'Those changes are gone. Their session may have been deleted.',
    });
  return owner;
}

/** Of a workspace's sets with nothing staged, a list has this many that were applied, and as many that were discarded. */
const MAX_LISTED_DECISIONS = 50;

const holdersOf = (layers: string) => `
  SELECT id FROM ${SESSIONS} WHERE layer_id IN (${layers}) AND +workspace = :workspace
  UNION ALL SELECT manager_id FROM runs WHERE layer_id IN (${layers}) AND +workspace = :workspace`;

const latestIn = (table: string) => `SELECT layer_id FROM (SELECT DISTINCT layer_id FROM ${table} AS decided NOT INDEXED
  WHERE EXISTS (${holdersOf('decided.layer_id')}) ORDER BY id DESC LIMIT ${MAX_LISTED_DECISIONS})`;

const listedOf = (sessionIds: string) => `SELECT * FROM ${OWNERS} WHERE sessionId IN (${sessionIds}) AND isListed AND (
    EXISTS (SELECT 1 FROM applies WHERE layer_id = layerId) OR
    EXISTS (SELECT 1 FROM discards WHERE layer_id = layerId) OR
    EXISTS (SELECT 1 FROM layer_entries WHERE layer_id = layerId AND ${IS_CHANGED_FILE}))
  ORDER BY created_at DESC`;

/** Those with staged changes, and those of the latest applies and discards, newest first. It reads no other session. */
export function ownersIn(store: Store, workspace: string): Owner[] {
  const sql = `WITH listed AS (SELECT * FROM filled_layers UNION ${latestIn('applies')} UNION ${latestIn('discards')})
    ${holdersOf('SELECT * FROM listed')}`;
  const ids = store.all(idRow, sql, { workspace });
  return store.all(ownerRow, listedOf('SELECT value FROM json_each(?)'), JSON.stringify(ids));
}

export function ownersInTree(store: Store, rootId: string): Owner[] {
  return store.all(ownerRow, listedOf(`SELECT id FROM ${SESSIONS} WHERE root_id = ?`), rootId);
}

/** What deleting a session would lose. */
export function unappliedFilesUnder(store: Store, sessionId: string): number {
  const sql = `SELECT * FROM ${OWNERS} WHERE sessionId IN (SELECT value FROM json_each(?))`;
  const owners = store.all(ownerRow, sql, JSON.stringify([sessionId, ...descendantIds(store, sessionId)]));
  return new Set(owners.flatMap(({ layerId }) => changedFiles(store, layerId))).size;
}

/** The changed files of a set at or under any of `paths`; without paths, all of them. A step's show that step alone. */
export function* filesOf(store: Store, owner: Owner, paths?: string[]): Generator<StagedFile> {
  const { layerId, step } = owner;
  const read = historyReader({ store, ...owner });
  for (const path of selectAmong(pathsOf(store, owner), paths)) {
    const file = step === null ? stagedFile(store, layerId, path) : stepFile(store, read(path), step, path);
    if (file) yield file;
  }
}

export function findFile(store: Store, owner: Owner, path: string): StagedFile | undefined {
  if (owner.step !== null) return stepFile(store, historyReader({ store, ...owner })(path), owner.step, path);
  return changedEntry(store, owner.layerId, path) && stagedFile(store, owner.layerId, path);
}

export function fileOf(store: Store, owner: Owner, path: string): StagedFile {
  const file = findFile(store, owner, path);
  if (!file) throw noChangeAt(path);
  return file;
}

function pathsOf(store: Store, owner: Owner): string[] {
  if (owner.step === null) return changedFiles(store, owner.layerId);
  return stagedSteps({ store, ...owner }, owner.step)[0]?.files ?? [];
}

function countFiles(store: Store, owner: Owner): number {
  return owner.step === null ? countChangedFiles(store, owner.layerId) : pathsOf(store, owner).length;
}

/** The last apply that took something of a set. A step's may have later ones on top. */
export function lastApplyOf(store: Store, { layerId, step }: Owner) {
  if (step === null) return lastApply(store, layerId);
  const id = lastApplyOfStep(store, step);
  return id === undefined ? undefined : getApply(store, id);
}

function summaryOf(store: Store, owner: Owner): Omit<ChangeSetSummary, 'files'> {
  const { id, kind, title, sessionId, step, isLive } = owner;
  const last = lastApplyOf(store, owner);
  const applied = last ? { files: last.files, at: last.at } : null;
  return {
    id,
    kind,
    title,
    sessionId,
    partOf: step === null ? null : sessionId,
    isLive,
    standstill: standstillOf(store, owner),
    applied,
    discarded: lastDiscard(store, owner.layerId),
  };
}

function standstillOf(store: Store, { isLive, rootId }: Owner): ChangeSetSummary['standstill'] {
  if (!isLive) return null;
  if (getSession(store, rootId).treePaused) return 'paused';
  const isAsked = openNeeds(store).some((need) => need.rootId === rootId);
  return isAsked && !liveTrees(store).has(rootId) ? 'needs_you' : null;
}

export function attemptRefusal(store: Store, { id, sessionId }: Owner): Refusal {
  const rest = "an attempt, and stays as it was made. To stage it, pick it under its run's Attempts";
  return new Refusal(`${id} is ${rest}, or with`, {
    command: `quarterdeck workflow pick ${getSession(store, sessionId).runId} ${id}`,
    inWindow: `This is ${rest}.`,
  });
}

/** Why a set cannot be applied. */
export function obstacleOf(store: Store, owner: Owner): Refusal | null {
  const { id, sessionId } = owner;
  const { leaderId, runId, taskId, layerId } = getSession(store, sessionId);
  if (getLayer(store, layerId).apart) return attemptRefusal(store, owner);
  if (leaderId !== null)
    return new Refusal(
      `${id} works for ${runId}, and its changes are applied with that run's once they have joined it.`,
      { inWindow: "These are a leader's changes. They are applied with its run's once they have joined it." },
    );
  if (!taskId) return null;
  const rest = `works on the task ${taskId}, and its changes can be applied only once they pass its checks.`;
  return new Refusal(`${id} ${rest}`, { inWindow: `This agent ${rest}` });
}

function stepsOf(store: Store, owner: Owner): ChangeStep[] {
  const steps = stagedSteps({ store, ...owner });
  const taken = new Set(owner.step === null ? [] : stepsThrough(steps, owner.step));
  return steps.map((step) => ({
    id: step.name,
    kind: step.kind === 'run' || step.kind === 'task' ? step.kind : 'turn',
    title: step.title,
    files: step.files.length,
    isBuiltOn: taken.has(step) && step.name !== owner.step,
  }));
}

export function changeSetOf(store: Store, owner: Owner, paths?: string[]): ChangeSet {
  const authors = authorsIn(store, owner.rootId);
  const summary = summaryOf(store, owner);
  const isAttempt = getLayer(store, owner.layerId).apart;
  return {
    ...summary,
    files: Array.from(filesOf(store, owner, paths), (file) => describeFile(file, authors)),
    installs: summary.applied ? installsAfterApply(store, owner.layerId, owner.workspace) : [],
    obstacle: obstacleOf(store, owner)?.inWindow ?? null,
    steps: stepsOf(store, owner),
    isAttempt,
    buildsOn: isAttempt ? [] : setsUnder(store, owner),
    interruption: interruptionOf(store, owner.layerId),
  };
}

/** As `changeSetOf`, for a window, which asks after every change to the store. It reads files only if the set has changed. */
export function changeSetViewer(store: Store): (owner: Owner) => ChangeSet {
  let last: { key: string; set: ChangeSet } | undefined;
  return (owner) => {
    const writes = stackOf(store, owner.layerId).map((id) => getLayer(store, id).writes);
    const key = JSON.stringify([owner.id, writes, [...authorsIn(store, owner.rootId).values()]]);
    if (last?.key !== key) last = { key, set: changeSetOf(store, owner) };
    return { ...last.set, ...summaryOf(store, owner), interruption: interruptionOf(store, owner.layerId) };
  };
}

function setsUnder(store: Store, { layerId }: Owner): ChangeSet['buildsOn'] {
  const own = new Set(changedFiles(store, layerId));
  return stackOf(store, layerId)
    .slice(1)
    .flatMap((lowerId) => {
      const files = changedFiles(store, lowerId).filter(
        (path) => !own.has(path) || !stagedFile(store, layerId, path).parts.has(lowerId),
      ).length;
      const lower = files > 0 && ownerOfLayer(store, lowerId);
      return lower ? { id: lower.id, kind: lower.kind, title: lower.title, files } : [];
    });
}

/** The workspace's own form of paths as people type them, such as ./src/. No paths stand for every file. */
export function typedPaths(paths: string[], root: string): string[] | undefined {
  return paths.length > 0 ? paths.map((path) => posix.relative(root, posix.resolve(root, path))) : undefined;
}

/** Leaves out those with no staged changes, no apply to undo and no discard to restore. */
export function listSets(store: Store, owners: Owner[]): ChangeSetSummary[] {
  return owners
    .map((owner) => ({ ...summaryOf(store, owner), files: countFiles(store, owner) }))
    .filter(
      ({ files, applied, discarded, partOf }) =>
        files > 0 || applied !== null || (discarded !== null && partOf === null),
    );
}

export function countStaged(store: Store, id: string): number {
  const owner = findOwner(store, id);
  return owner ? countFiles(store, owner) : 0;
}

export function diffOf(store: Store, owner: Owner, path: string): FileDiff {
  return fileDiff(fileOf(store, owner, path), authorsIn(store, owner.rootId), commandFor(owner, path));
}

export function diffsOf(store: Store, owner: Owner, paths?: string[]): FileDiff[] {
  const authors = authorsIn(store, owner.rootId);
  return Array.from(filesOf(store, owner, paths), (file) => fileDiff(file, authors, commandFor(owner, file.path)));
}

const commandFor = ({ id }: Owner, path: string) => `changes diff ${id} ${shellWord(path)}`;

export function patchForGit(
  store: Store,
  owner: Owner,
  { paths, binary }: { paths?: string[]; binary: boolean },
): Buffer {
  return patchInRepository(filesOf(store, owner, paths), owner.workspace, binary);
}

/** In any folder of a repository, git takes a patch's paths from the top, and skips the others without a word. */
export function patchInRepository(files: Iterable<StagedFile>, workspace: string, binary: boolean): Buffer {
  return patchOfFiles(files, { binary, prefix: wayOnDisk(topOf(workspace) ?? workspace, workspace) });
}

const MAX_SHOWN_BYTES = 2 * MEBIBYTE;
const MAX_REMEMBERED_COUNTS = 50_000;

type Counts = Pick<ChangedFile, 'added' | 'removed'>;
type Authors = Map<number, ChangedFile['authors'][number]>;

const authorRow = z.object({ layerId: z.number(), sessionId: z.string(), title: z.string() });

/** The sessions of a tree, by their layers. */
export function authorsIn(store: Store, rootId: string): Authors {
  const sql = `SELECT layer_id AS layerId, id AS sessionId, title FROM ${SESSIONS} WHERE root_id = ?`;
  return new Map(store.all(authorRow, sql, rootId).map(({ layerId, ...author }) => [layerId, author]));
}

export function describeFile(file: StagedFile, authors: Authors): ChangedFile {
  const { path, base, version } = file;
  const kind = contentKind(file);
  const stamp = stampOf(file);
  return {
    path,
    status: base && version ? 'modified' : version ? 'added' : 'deleted',
    kind,
    ...(kind === 'binary' ? { added: 0, removed: 0 } : countLines(file, stamp)),
    mode: base && version && base.mode !== version.mode ? { from: base.mode, to: version.mode } : null,
    stamp,
    authors: file.authors.flatMap((layerId) => authors.get(layerId) ?? []),
  };
}

/** `command` prints the diff of a file that is too large to show. */
export function fileDiff(file: StagedFile, authors: Authors, command: string): FileDiff {
  const described = describeFile(file, authors);
  const withhold = (withheld: string) => ({ ...described, before: null, after: null, withheld });
  if (described.kind === 'binary') return withhold('This is a binary file.');
  if ([file.base, file.version].some((side) => side && side.content.length > MAX_SHOWN_BYTES)) {
    return withhold(`This file is larger than ${MAX_SHOWN_BYTES / MEBIBYTE} MiB. To print it: quarterdeck ${command}`);
  }
  return { ...described, before: textOf(file.base), after: textOf(file.version), withheld: null };
}

/** Bytes that are not UTF-8 are read as Latin-1, so that two different files never look the same. */
export function textOf(version: Version | null): string | null {
  return version && asBuffer(version.content).toString(isUtf8(version.content) ? 'utf8' : 'latin1');
}

/** By stamp. When a set changes, few of its files are new. */
const rememberedCounts = new Map<string, Counts>();

function countLines({ base, version }: StagedFile, stamp: string): Counts {
  let counts = rememberedCounts.get(stamp);
  if (counts) return counts;
  counts = { added: 0, removed: 0 };
  for (const { beforeStart, beforeEnd, afterStart, afterEnd } of lineChanges(base, version).changes) {
    counts.added += afterEnd - afterStart;
    counts.removed += beforeEnd - beforeStart;
  }
  if (rememberedCounts.size >= MAX_REMEMBERED_COUNTS) rememberedCounts.clear();
  rememberedCounts.set(stamp, counts);
  return counts;
}
