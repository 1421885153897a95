import { z } from 'zod';
import type { Discard } from '../../../shared/conflicts.ts';
import { Refusal } from '../../../shared/errors.ts';
import { flagColumn, numericIdRow, textRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import {
  changedEntry,
  changedFiles,
  countRevision,
  entryRow,
  entryValues,
  stackOf,
  type Entry,
  type StagedLayer,
} from './layers.ts';
import { foldersAbove } from './paths.ts';
import { setEntry, withLayersFollowing } from './restage.ts';
import { withoutFolder } from './staged-files.ts';
import { editsOf, moveEdits, reopenDiscarded, replaceEdits } from './steps.ts';
import { CONFLICT, mergeVersions } from './three-way.ts';
import { isSameVersion } from './version.ts';

// What the person has dropped from a layer, kept so that they can have it back.

const MAX_RESTORABLE_DISCARDS = 50;

const COLUMNS = 'changed, kind, mode, content, base_kind, base_mode, base_content, authors, branch';
/** The tables of entries, each with the column that tells a file's entries apart. */
const KEYS = { discarded_entries: 'is_left', settled_edits: 'position' };
/** Of an entry joined to its discard. A conflict whose result has been applied cannot be reopened. */
const IS_RESTORABLE = `NOT is_left AND (NOT changed OR kind != 'directory' OR base_kind != 'directory')
  AND NOT (is_settling AND EXISTS (
  SELECT 1 FROM applies JOIN applied_entries AS applied ON apply_id = applies.id
  WHERE applies.layer_id = discards.layer_id AND applies.at > discards.at AND applied.path = discarded_entries.path))`;
const RESTORABLE = `discards JOIN discarded_entries ON discard_id = discards.id WHERE layer_id = :layerId AND ${IS_RESTORABLE}`;

const discardRow = z.object({ files: z.number(), isSettling: flagColumn, at: z.number() });
const fileRow = z.object({ id: z.number(), isSettling: flagColumn, path: z.string() });

/** Call it inside the transaction, before these files change. The function that it returns records what they lost. */
export function watchDiscard({ store, layerId }: StagedLayer, files: string[], isSettling = false): () => void {
  const named = new Set(files);
  const before = withFolders(files).map((path) => ({ path, entry: changedEntry(store, layerId, path) }));
  const logs = new Map(isSettling ? files.map((path) => [path, editsOf(store, layerId, path)]) : []);
  return () => {
    const sql = `INSERT INTO discards (layer_id, is_settling, at, position)
      SELECT :layerId, :isSettling, :at, coalesce(max(position), 0) FROM steps WHERE layer_id = :layerId`;
    const { id } = store.run(sql, { layerId, isSettling: Number(isSettling), at: Date.now() });
    const keep = (path: string, key: number, entry: Entry, table: keyof typeof KEYS = 'discarded_entries') =>
      store.run(
        `INSERT INTO ${table} (discard_id, path, ${KEYS[table]}, ${COLUMNS})
         VALUES (:id, :path, :key, ${COLUMNS.replaceAll(/\w+/g, ':$&')})`,
        { id, path, key, ...entryValues(entry) },
      );
    for (const [path, edits] of logs) for (const [position, edit] of edits) keep(path, position, edit, 'settled_edits');
    for (const { path, entry } of before) {
      const left = changedEntry(store, layerId, path);
      if (!entry && !named.has(path)) continue;
      // A file that two steps change and change back has no entry, until one of them is discarded.
      const unchanged = left?.base ?? null;
      keep(path, 0, entry ?? { base: unchanged, version: unchanged });
      if (left) keep(path, 1, left);
    }
    forgetSpent(store, layerId);
  };
}

/** Forgets the discards that have no file left to restore, and the oldest. */
function forgetSpent(store: Store, layerId: number): void {
  store.run(
    `DELETE FROM discards WHERE layer_id = :layerId AND id NOT IN (
       SELECT DISTINCT id FROM ${RESTORABLE} ORDER BY id DESC LIMIT ${MAX_RESTORABLE_DISCARDS})`,
    { layerId },
  );
}

export function lastDiscard(store: Store, layerId: number): Discard | null {
  const sql = `SELECT count(*) AS files, is_settling AS isSettling, at FROM ${RESTORABLE} GROUP BY id ORDER BY id DESC LIMIT 1`;
  return store.get(discardRow, sql, { layerId }) ?? null;
}

/**
 * Unlike `restage`, it keeps what the session knew of the files, so that a rewrite from memory cannot undo this. With
 * `keepsBases`, neither the entries nor those under them are merged onto what they lie over.
 */
export function replaceEntries(layer: StagedLayer, entries: Map<string, Entry>, { keepsBases = false } = {}): void {
  const { store, layerId } = layer;
  const work = () => entries.forEach((entry, path) => setEntry(store, layerId, path, entry));
  const unmoved = keepsBases ? stackOf(store, layerId) : [];
  withLayersFollowing(layer, [...entries.keys()], work, { isSettled: (id) => unmoved.includes(id) });
  countRevision(store, layerId);
}

/**
 * Stages again the last discard, or the last one under `paths`, merged with what has been staged since. Where the two
 * collide it changes nothing, unless it may `overwrite`, and what it then replaces counts as discarded in its turn.
 */
export function restoreDiscard(
  layer: StagedLayer,
  paths: string[] | undefined,
  overwrite: boolean,
): { files: string[]; collisions: string[] } {
  const { store, layerId } = layer;
  const sql = `SELECT id, is_settling AS isSettling, path FROM ${RESTORABLE} ORDER BY id DESC, path`;
  const wanted = new Set(paths ?? ['']);
  const found = store
    .all(fileRow, sql, { layerId })
    .filter(({ path }) => [path, ...foldersAbove(path), ''].some((name) => wanted.has(name)));
  const [last] = found;
  if (!last) throw new Refusal(`Nothing has been discarded${paths ? ' there' : ''}, so there is nothing to restore.`);
  const files = found.flatMap((file) => (file.id === last.id ? file.path : []));
  const { hidden, ...outcome } = restoreFiles(layer, last, files, overwrite);
  if (hidden === undefined) return outcome;
  throw new Refusal(
    `${hidden} is staged in a folder where this would put a file, so nothing was restored. Discard it first.`,
  );
}

function restoreFiles(
  layer: StagedLayer,
  { id, isSettling }: z.infer<typeof fileRow>,
  files: string[],
  overwrite: boolean,
) {
  const { store, layerId } = layer;
  const stored = `discarded_entries WHERE discard_id = ? AND path = ?`;
  const entries = new Map<string, Entry>();
  const collisions: string[] = [];
  const untouched = new Set<string>();
  for (const path of withFolders(files)) {
    const [dropped, left] = store.all(entryRow, `SELECT ${COLUMNS} FROM ${stored} ORDER BY is_left`, id, path);
    if (!dropped) continue;
    const current = changedEntry(store, layerId, path);
    if ((['base', 'version'] as const).every((side) => isSameVersion(left?.[side] ?? null, current?.[side] ?? null)))
      untouched.add(path);
    const entry = restored(dropped, left, current);
    if (!entry) collisions.push(path);
    entries.set(path, entry ?? dropped);
  }
  const hidden = changedFiles(store, layerId).find(
    (path) =>
      foldersAbove(path).some((folder) => withoutFolder(entries.get(folder)?.version ?? null)) &&
      (entries.get(path) ?? changedEntry(store, layerId, path))?.version,
  );
  if (hidden !== undefined || (collisions.length > 0 && !overwrite)) return { files: [], collisions, hidden };

  for (const path of files) store.run(`DELETE FROM ${stored}`, id, path);
  const record = watchDiscard(layer, collisions);
  if (!isSettling) reopenDiscarded(store, layerId, files);
  for (const [path, entry] of entries) {
    const now = changedEntry(store, layerId, path) ?? { base: entry.base, version: entry.base };
    // Only the record says which step each reopened line came from. It fits while the file is as it was settled.
    if (isSettling && untouched.has(path)) replaceEdits(store, layerId, path, settledEdits(store, id, path));
    else if (isSettling || collisions.includes(path)) moveEdits(store, layerId, path, now, entry);
  }
  replaceEntries(layer, entries, { keepsBases: isSettling });
  record();
  return { files, collisions };
}

export function filesSettledSince({ store, layerId }: StagedLayer, mark: number): string[] {
  const sql = `SELECT DISTINCT path AS text FROM ${RESTORABLE} AND is_settling AND position >= :mark`;
  return store.all(textRow, sql, { layerId, mark });
}

/**
 * Call it before `rewindFiles`, which takes the discards from a mark on back by the log of steps. Settling is no step, so
 * each conflict that was settled since is opened again here.
 */
export function rewindDiscards(layer: StagedLayer, mark: number): void {
  const { store, layerId } = layer;
  const sql = `SELECT id, is_settling AS isSettling, path FROM ${RESTORABLE} AND position >= :mark ORDER BY id DESC`;
  const settled = new Set(filesSettledSince(layer, mark));
  for (const file of store.all(fileRow, sql, { layerId, mark }))
    if (settled.has(file.path)) restoreFiles(layer, file, [file.path], true);
  store.run('DELETE FROM discards WHERE layer_id = ? AND position >= ?', layerId, mark);
}

/** Gives the copy of a conversation what can be restored in the original. */
export function copyDiscards(store: Store, layerId: number, to: number): void {
  for (const from of store.all(numericIdRow, `SELECT DISTINCT id FROM ${RESTORABLE} ORDER BY id`, { layerId })) {
    const { id } = store.run(
      'INSERT INTO discards (layer_id, is_settling, at, position) SELECT ?, is_settling, at, position FROM discards WHERE id = ?',
      to,
      from,
    );
    for (const [table, key] of Object.entries(KEYS))
      store.run(
        `INSERT INTO ${table} (discard_id, path, ${key}, ${COLUMNS})
       SELECT ?, path, ${key}, ${COLUMNS} FROM ${table} WHERE discard_id = ?`,
        id,
        from,
      );
  }
}

function settledEdits(store: Store, id: number, path: string): Map<number, Entry> {
  const sql = `SELECT position, ${COLUMNS} FROM settled_edits WHERE discard_id = ? AND path = ?`;
  const rows = store.all(z.looseObject({ position: z.number() }), sql, id, path);
  return new Map(rows.map((row) => [row.position, entryRow.parse(row)]));
}

function restored(dropped: Entry, left: Entry | undefined, current: Entry | undefined): Entry | undefined {
  const then = left ?? { base: dropped.base, version: dropped.base };
  const now = current ?? { base: then.version, version: then.version };
  const base = mergeVersions(then.base, dropped.base, now.base);
  const version = mergeVersions(then.version, dropped.version, now.version);
  if (base === CONFLICT || version === CONFLICT) return undefined;
  return { ...dropped, base, version, authors: [...(dropped.authors ?? []), ...(current?.authors ?? [])] };
}

function withFolders(files: string[]): string[] {
  return [...new Set(files.flatMap((path) => [path, ...foldersAbove(path)]))];
}
