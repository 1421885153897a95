import { z } from 'zod';
import { flagColumn } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import {
  contentOf,
  isSameContent,
  keepCopy,
  NOT_KEPT,
  readCopy,
  UNREAD,
  type Content,
  type Earlier,
  type SecretTest,
} from './file-copies.ts';
import { FileRefusal } from './file-error.ts';
import { scannerOf, statsOf, versionsOnDisk, type Period } from './folder-history.ts';
import { LayerTree } from './layer-tree.ts';
import { stackOf } from './layers.ts';
import { MAX_COPIED_BYTES, MAX_WATCHED_FILES } from './limits.ts';
import { foldersAbove, splitPath } from './paths.ts';
import { bytesSchema, type Version } from './version.ts';
import type { StagedView } from './view.ts';

// The versions of a file that a session may have in mind. Nothing says which files a script read, so that is every
// version that its view has shown since its baseline: its first script, or the last time that it wrote the file or was
// shown it. The folder's history has those that were on the disk, and `known_versions` those that were staged.

type ViewLayer = Pick<StagedView, 'workspace' | 'layerId'>;

export interface Candidate {
  content: Earlier;
  /** The session has been shown how the file went on from this version. */
  isSuperseded: boolean;
}

const CLOCK_TICK_MS = 10;
const COARSE_TICK_MS = 2000;

/** How far a file's time may run behind: a tick, or two seconds on a file system that keeps whole ones. */
export function clockTickOf(time: number): number {
  return time % 1000 === 0 ? COARSE_TICK_MS : CLOCK_TICK_MS;
}

const baselineRow = z.object({ at: z.number(), firstScan: z.number().nullable() });
const stampRow = z.object({ staged: flagColumn, changedAt: z.number() });
const versionRow = stampRow.extend({
  id: z.number(),
  at: z.number(),
  hash: z.string().nullable(),
  isBaseline: flagColumn,
  isSuperseded: flagColumn,
  afterEvent: z.number().nullable(),
});
const replacedRow = z.object({ isNew: flagColumn, content: bytesSchema.nullable() });
const watchedRow = z.object({ path: z.string(), diskTime: z.number().nullable() });
type Stamp = z.infer<typeof stampRow>;

const TOP_ENTRY = `layer_id IN (SELECT value FROM json_each(:stack)) AND folder = :folder AND name = :name
  ORDER BY layer_id DESC LIMIT 1`;
const VERSIONS = `SELECT id, at, hash, staged, changed_at AS changedAt, is_baseline AS isBaseline,
  is_superseded AS isSuperseded, after_event AS afterEvent FROM known_versions WHERE layer_id = ? AND path = ? ORDER BY id`;

/**
 * The notes on each watched file since the agent last heard of it, except those of staged files that still hold.
 * `diskTime` is set where only the disk can say whether the note holds.
 */
const WATCHED = `
  WITH recent AS (
    SELECT DISTINCT path, rtrim(path, replace(path, '/', '')) AS above FROM (
      SELECT path FROM known_versions WHERE layer_id = :layerId ORDER BY id DESC LIMIT ${MAX_WATCHED_FILES * 2})
    LIMIT ${MAX_WATCHED_FILES}),
  watched AS MATERIALIZED (
    SELECT path,
      (SELECT modified_at FROM layer_entries
       WHERE layer_id IN (SELECT value FROM json_each(:stack)) AND folder = rtrim(above, '/') AND name = substr(path, length(above) + 1)
       ORDER BY layer_id DESC LIMIT 1) AS staged_at,
      (SELECT max(id) FROM known_versions INDEXED BY known_versions_by_path
       WHERE layer_id = :layerId AND path = recent.path AND after_event IS NOT NULL) AS heard
    FROM recent)
  SELECT watched.path, iif(staged OR staged_at IS NOT NULL, NULL, changed_at) AS diskTime
  FROM watched CROSS JOIN known_versions AS note ON layer_id = :layerId AND note.path = watched.path AND id >= coalesce(heard, 0)
  WHERE NOT (staged AND changed_at IS staged_at)`;

/** Call it before and after each script. The first sets the baseline. None waits for the scan that it starts. */
export function watchFolder(store: Store, { workspace, layerId, access }: StagedView, holdsSecret: SecretTest): void {
  if (access !== 'write') return;
  const scanner = scannerOf(store, workspace);
  if (baselineOf(store, { workspace, layerId })) return scanner.scanWhenRested(holdsSecret);
  store.run(
    'INSERT OR IGNORE INTO baselines (layer_id, workspace, at) VALUES (?, ?, ?)',
    layerId,
    workspace,
    Date.now(),
  );
  scanner.scan(holdsSecret, (at) => store.run('UPDATE baselines SET first_scan = ? WHERE layer_id = ?', at, layerId));
}

function baselineOf(store: Store, { workspace, layerId }: ViewLayer) {
  const sql = 'SELECT at, iif(workspace = ?, first_scan, NULL) AS firstScan FROM baselines WHERE layer_id = ?';
  return store.get(baselineRow, sql, workspace, layerId);
}

/** Tells, without reading a file, where a view has it from and when it changed there. */
export function stampsOf(store: Store, { workspace, layerId }: ViewLayer): (path: string) => Stamp {
  const stack = JSON.stringify(stackOf(store, layerId));
  return (path) =>
    store.get(stampRow, `SELECT 1 AS staged, modified_at AS changedAt FROM layer_entries WHERE ${TOP_ENTRY}`, {
      stack,
      ...splitPath(path),
    }) ?? { staged: false, changedAt: statsOf(workspace, path)?.ctimeMs ?? 0 };
}

/** For each file, the versions that the session may have in mind, oldest first. `lastEvent` is the last that it has read. */
export async function candidatesFor(
  store: Store,
  view: ViewLayer,
  files: Map<string, Content>,
  lastEvent: number | undefined,
): Promise<Map<string, Candidate[]>> {
  const began = baselineOf(store, view)?.at ?? Infinity;
  const stampOf = stampsOf(store, view);
  const periods: Period[] = [];
  // Each number is an index into `periods`.
  const found = new Map<string, (Candidate | number)[]>();

  for (const [path, current] of files) {
    const all = store.all(versionRow, VERSIONS, view.layerId, path);
    const isRead = ({ afterEvent }: (typeof all)[number]) =>
      lastEvent === undefined || (afterEvent !== null && afterEvent < lastEvent);
    const start = all.findLastIndex((row) => row.isBaseline && isRead(row));
    const candidates: (Candidate | number)[] = all.length === 0 ? replacedBelow(store, view, path, began) : [];
    let from = began;
    for (const [index, row] of [...all.slice(Math.max(start, 0)), undefined].entries()) {
      const { staged, changedAt } = row ?? stampOf(path);
      const isStart = index === 0 && start >= 0;
      if (!isStart && !staged && mayHaveChanged(view.workspace, path, changedAt, from)) {
        const first = index === 0 && { firstScan: null };
        candidates.push(periods.push({ path, current, from, to: row?.at ?? Infinity, changedAt, ...first }) - 1);
      }
      if (row)
        candidates.push({ content: readCopy(store, row.hash, current), isSuperseded: isStart && row.isSuperseded });
      from = row?.at ?? from;
    }
    found.set(path, candidates);
  }

  if (periods.length > 0) await scannerOf(store, view.workspace).idle;
  const firstScan = baselineOf(store, view)?.firstScan ?? null;
  for (const period of periods) if (period.firstScan === null) period.firstScan = firstScan;
  const onDisk = await versionsOnDisk(store, view.workspace, periods);
  const expand = (candidate: Candidate | number): Candidate | Candidate[] =>
    typeof candidate === 'number'
      ? (onDisk[candidate] ?? []).map((content) => ({ content, isSuperseded: false }))
      : candidate;
  return new Map([...found].map(([path, candidates]) => [path, candidates.flatMap(expand)]));
}

/** A layer that has been merged follows those under it again, where others may have staged the file since. */
function replacedBelow(store: Store, { layerId }: ViewLayer, path: string, since: number): Candidate[] {
  const row = store.get(
    replacedRow,
    `SELECT changed AND layer_id != :layerId AND modified_at > :since AS isNew,
       iif(base_kind = 'directory', NULL, base_content) AS content
     FROM layer_entries WHERE ${TOP_ENTRY}`,
    { layerId, since, stack: JSON.stringify(stackOf(store, layerId)), ...splitPath(path) },
  );
  return row?.isNew ? [{ content: row.content, isSuperseded: false }] : [];
}

/** A deletion shows in the time of the folder above. So does the move of a folder, which changes its ctime alone. */
function mayHaveChanged(workspace: string, path: string, changedAt: number, since: number): boolean {
  const isLater = (time: number) => time >= since - clockTickOf(time);
  if (isLater(changedAt)) return true;
  const folders = [...foldersAbove(path)].flatMap((folder) => statsOf(workspace, folder) ?? []);
  if (changedAt === 0 && isLater((folders[0] ?? statsOf(workspace, ''))?.ctimeMs ?? 0)) return true;
  return folders.some(({ ctimeMs, mtimeMs }) => isLater(ctimeMs) && ctimeMs !== mtimeMs);
}

/**
 * Notes what a session's view shows at these paths, which the caller may have `read` already. With `isTold`, the agent need
 * not hear again that they changed.
 */
export function keepVersions(
  store: Store,
  view: ViewLayer,
  paths: string[],
  { isTold = false, read }: { isTold?: boolean; read?: ReadonlyMap<string, Version | null> } = {},
): void {
  if (paths.length === 0 || !baselineOf(store, view)) return;
  const stampOf = stampsOf(store, view);
  const files = read
    ? { read: (path: string) => read.get(path) ?? null }
    : new LayerTree(store, view.layerId, view.workspace);
  for (const path of paths)
    addVersion(store, view, path, hashAt(store, files, path), stampOf(path), { afterEvent: isTold ? 0 : null });
}

/** A held layer is about to freeze these paths. What the person did to them before that would be hidden. */
export function keepVersionsFromDisk(store: Store, view: ViewLayer, paths: string[]): void {
  const began = baselineOf(store, view)?.at;
  if (began === undefined) return;
  const stampOf = stampsOf(store, view);
  const isTouched = (path: string, { staged, changedAt } = stampOf(path)) =>
    !staged && mayHaveChanged(view.workspace, path, changedAt, began);
  keepVersions(
    store,
    view,
    paths.filter((path) => isTouched(path)),
  );
}

/** Returns the paths that are staged or are small files, and that have not been noted as they are. */
export function unnotedFiles(store: Store, view: ViewLayer, paths: string[]): string[] {
  const stampOf = stampsOf(store, view);
  const unnoted = paths.filter((path) => {
    const stamp = stampOf(path);
    if (stamp.changedAt === 0 || isNoted(store, view, path, stamp)) return false;
    const stats = statsOf(view.workspace, path);
    return stamp.staged || (stats?.isFile() && stats.size <= MAX_COPIED_BYTES);
  });
  return unnoted.slice(0, MAX_WATCHED_FILES);
}

/** Returns the recently noted files that may have changed since. It runs at every step, so it is one query. */
export function touchedFiles(store: Store, { workspace, layerId }: ViewLayer): string[] {
  const rows = store.all(watchedRow, WATCHED, { layerId, stack: JSON.stringify(stackOf(store, layerId)) });
  const touched = rows.filter(
    ({ path, diskTime }) => diskTime === null || diskTime !== (statsOf(workspace, path)?.ctimeMs ?? 0),
  );
  return [...new Set(touched.map(({ path }) => path))];
}

/** Whether a file is still as it was when the agent last heard that it had changed. An apply only moves it to the disk. */
export function isAsTold(store: Store, { layerId }: ViewLayer, path: string, current: Content): boolean {
  const heard = store.all(versionRow, VERSIONS, layerId, path).findLast(({ afterEvent }) => afterEvent !== null);
  if (!heard || heard.isBaseline) return false;
  const content = readCopy(store, heard.hash, current);
  return content !== NOT_KEPT && isSameContent(content, current);
}

function isNoted(store: Store, { layerId }: ViewLayer, path: string, { staged, changedAt }: Stamp): boolean {
  const last = store.get(versionRow, `${VERSIONS} DESC LIMIT 1`, layerId, path);
  return last?.staged === staged && last.changedAt === changedAt;
}

interface Baseline {
  path: string;
  content: Content;
  /** The same without the edits of others that the session has only been told of. */
  superseded?: Earlier;
  /** The agent knows it in every reply after this event. With null, only `$` lines do. */
  afterEvent: number | null;
}

/** The session knows each file as given, which is how its view has it. */
export function setBaselines(store: Store, view: ViewLayer, baselines: Baseline[]): void {
  if (baselines.length === 0) return;
  const stampOf = stampsOf(store, view);
  for (const { path, content, superseded = NOT_KEPT, afterEvent } of baselines) {
    // Nothing older is needed by a reply that is still being carried out.
    if (afterEvent === 0) forgetFiles(store, view.layerId, [path]);
    const stamp = stampOf(path);
    const isSuperseded = superseded !== NOT_KEPT;
    const first = keepCopy(store, isSuperseded ? superseded : content);
    addVersion(store, view, path, first, stamp, { isBaseline: true, isSuperseded, afterEvent });
    if (isSuperseded) addVersion(store, view, path, keepCopy(store, content), stamp);
  }
}

/** Drops these files' baselines, so that every version since the session's first script counts again. */
export function forgetFiles(store: Store, layerId: number, paths: string[]): void {
  for (const path of paths) store.run('DELETE FROM known_versions WHERE layer_id = ? AND path = ?', layerId, path);
}

/** For a session that no longer remembers what it was shown from a time on. */
export function forgetFilesSince(store: Store, layerId: number, since: number): void {
  store.run('DELETE FROM known_versions WHERE layer_id = ? AND at >= ?', layerId, since);
}

/** A copy of a session has the same versions in mind. */
export function copyKnownFiles(store: Store, from: number, to: number): void {
  const columns = {
    baselines: 'workspace, at, first_scan',
    known_versions: 'path, at, hash, staged, changed_at, is_baseline, is_superseded, after_event',
  };
  for (const [table, names] of Object.entries(columns))
    store.run(
      `INSERT INTO ${table} (layer_id, ${names}) SELECT ?, ${names} FROM ${table} WHERE layer_id = ? ORDER BY rowid`,
      to,
      from,
    );
}

function hashAt(store: Store, tree: Pick<LayerTree, 'read'>, path: string): string | null {
  try {
    return keepCopy(store, contentOf(tree.read(path)));
  } catch (error) {
    if (error instanceof FileRefusal) return UNREAD;
    throw error;
  }
}

function addVersion(
  store: Store,
  { layerId }: ViewLayer,
  path: string,
  hash: string | null,
  { staged, changedAt }: Stamp,
  { isBaseline = false, isSuperseded = false, afterEvent = null as number | null } = {},
): void {
  store.run(
    `INSERT INTO known_versions (layer_id, path, at, hash, staged, changed_at, is_baseline, is_superseded, after_event)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    layerId,
    path,
    Date.now(),
    hash,
    Number(staged),
    changedAt,
    Number(isBaseline),
    Number(isSuperseded),
    afterEvent,
  );
}
