import { z } from 'zod';
import { countRow, flagColumn, jsonColumn, numericIdRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { joinPath, nameTowards, splitPath } from './paths.ts';
import { bytesSchema, isSameVersion, kindSchema, type Kind, type Version } from './version.ts';
import type { StagedView } from './view.ts';

const layerRow = z.object({
  parentId: z.number().nullable(),
  held: flagColumn,
  apart: flagColumn,
  revision: z.number(),
  writes: z.number(),
  stepName: z.string().nullable(),
  stepTitle: z.string().nullable(),
});

export interface StagedLayer {
  store: Store;
  workspace: string;
  layerId: number;
}

export function createLayer(store: Store, parentId: number | null): number {
  return store.run('INSERT INTO layers (parent_id) VALUES (?)', parentId).id;
}

/** A run's layer stays empty. What merges into it goes on to its parent, as one step of that layer's log. */
export function createRunLayer(store: Store, parentId: number, runId: string, title: string): number {
  return store.run('INSERT INTO layers (parent_id, step_name, step_title) VALUES (?, ?, ?)', parentId, runId, title).id;
}

/** Turns an empty layer into what `createRunLayer` makes. */
export function makeRunLayer(store: Store, id: number, runId: string, title: string): void {
  store.run('UPDATE layers SET step_name = ?, step_title = ? WHERE id = ?', runId, title, id);
}

/** Every layer above it is included. */
export function deleteLayer(store: Store, id: number): void {
  store.run('DELETE FROM layers WHERE id = ?', id);
}

export function getLayer(store: Store, id: number): z.infer<typeof layerRow> {
  const columns =
    'parent_id AS parentId, held, apart, revision, writes, step_name AS stepName, step_title AS stepTitle';
  return store.one(layerRow, `SELECT ${columns} FROM layers WHERE id = ?`, id);
}

export function layerExists(store: Store, id: number): boolean {
  return store.get(numericIdRow, 'SELECT id FROM layers WHERE id = ?', id) !== undefined;
}

/** The layer that keeps what merges into this one. */
export function keeperOf(store: Store, id: number): number {
  const { parentId, stepName } = getLayer(store, id);
  return stepName === null ? id : (parentId ?? id);
}

/** The revision also goes up in each changed layer above this one, since those layers show its files. */
export function countRevision(store: Store, id: number): void {
  store.run('UPDATE layers SET revision = revision + 1 WHERE id = :id OR (parent_id = :id AND revision > 0)', { id });
}

/** This SQL applies to a row of `layer_entries`. */
export const IS_CHANGED_FILE = "changed AND (kind != 'directory' OR base_kind != 'directory')";
const CHANGED_FILES = `layer_entries WHERE layer_id = ? AND ${IS_CHANGED_FILE}`;

/** The files and links that a layer adds, changes or deletes, relative to the workspace. */
export function changedFiles(store: Store, layerId: number): string[] {
  return store.all(pathRow, `SELECT folder, name FROM ${CHANGED_FILES}`, layerId).toSorted();
}

export function countChangedFiles(store: Store, layerId: number): number {
  return store.one(countRow, `SELECT count(*) AS count FROM ${CHANGED_FILES}`, layerId);
}

/** The names in a folder of the workspace at or under which a layer changes a file. */
export function stagedNames(store: Store, layerId: number, folder: string): string[] {
  return changedFiles(store, layerId).flatMap((path) => nameTowards(folder, path) ?? []);
}

/**
 * From now until it is merged, a writer's layer stops following the layers under it. Otherwise a sibling's change could
 * arrive between its read and its write, pass for the content that it meant to replace, and be lost without a conflict.
 * Call it before each script, so that a queued session starts from everything merged while it waited.
 */
export function holdView(store: Store, { layerId, access }: StagedView): void {
  if (access !== 'write') return;
  store.run('UPDATE layers SET held = 1 WHERE id = ? AND parent_id IS NOT NULL AND NOT held', layerId);
}

/** Makes a layer an attempt. It is held from now on, so that all of a round's attempts start from the same files. */
export function keepApart(store: Store, id: number): void {
  store.run('UPDATE layers SET held = 1, apart = 1 WHERE id = ?', id);
}

export function releaseLayer(store: Store, id: number): void {
  store.run('UPDATE layers SET held = 0 WHERE id = ?', id);
}

/** The nearest held layers over one. Those further up are shielded by these. */
export function heldLayersOver(store: Store, id: number): number[] {
  return store.all(
    numericIdRow,
    `WITH RECURSIVE upper AS (
       SELECT id, held FROM layers WHERE parent_id = ?
       UNION ALL
       SELECT layers.id, layers.held FROM layers JOIN upper ON layers.parent_id = upper.id WHERE NOT upper.held
     )
     SELECT id FROM upper WHERE held`,
    id,
  );
}

/** A layer and those under it. A layer is younger than its parent, so a higher id lies on top. */
export function stackOf(store: Store, id: number): number[] {
  const { parentId } = getLayer(store, id);
  return parentId === null ? [id] : [id, ...stackOf(store, parentId)];
}

/** Every layer that shares its lowest layer with this one, each after those under it. */
export function familyOf(store: Store, id: number): number[] {
  return store.all(
    numericIdRow,
    `WITH RECURSIVE family AS (
       SELECT id FROM layers WHERE id = ? UNION ALL SELECT layers.id FROM layers JOIN family ON layers.parent_id = family.id
     )
     SELECT id FROM family ORDER BY id`,
    Math.min(...stackOf(store, id)),
  );
}

/** What a layer has at a path, and what that replaced. */
export interface Entry {
  version: Version | null;
  base: Version | null;
  /** The layers in which it was edited, first edit first. */
  authors?: number[];
  /** The branch that the folder was on at the first edit. */
  branch?: string | undefined;
}

const pathRow = z
  .object({ folder: z.string(), name: z.string() })
  .transform(({ folder, name }) => joinPath(folder, name));

const versionColumns = z.object({
  kind: kindSchema.nullable(),
  mode: z.number().nullable(),
  content: bytesSchema.nullable(),
});

export const versionRow = versionColumns.transform(({ kind, mode, content }) => versionOf(kind, mode, content));

export const entryRow = versionColumns
  .extend({
    changed: flagColumn,
    base_kind: kindSchema.nullable(),
    base_mode: z.number().nullable(),
    base_content: bytesSchema.nullable(),
    authors: jsonColumn(z.array(z.number())),
    branch: z.string().nullable(),
  })
  .transform((row): Entry => {
    const version = versionOf(row.kind, row.mode, row.content);
    const base = row.changed ? versionOf(row.base_kind, row.base_mode, row.base_content) : version;
    return { version, base, authors: row.authors, branch: row.branch ?? undefined };
  });

function versionOf(kind: Kind | null, mode: number | null, content: Uint8Array | null): Version | null {
  return kind === null || mode === null || content === null ? null : { kind, mode, content };
}

const AT_PATH = 'layer_id = :layerId AND folder = :folder AND name = :name';

/** What `entryRow` reads and `entryValues` fills. */
const ENTRY_COLUMNS = 'changed, kind, mode, content, base_kind, base_mode, base_content, authors, branch';
const ENTRY_PARAMETERS = ENTRY_COLUMNS.replaceAll(/\w+/g, ':$&');

export function entryValues({ version, base, authors = [], branch }: Entry) {
  const changed = !isSameVersion(version, base);
  const stored = changed ? base : null;
  return {
    changed: Number(changed),
    kind: version?.kind ?? null,
    mode: version?.mode ?? null,
    content: version?.content ?? null,
    base_kind: stored?.kind ?? null,
    base_mode: stored?.mode ?? null,
    base_content: stored?.content ?? null,
    authors: JSON.stringify(changed ? [...new Set(authors)] : []),
    branch: (changed && branch) || null,
  };
}

export function getEntry(store: Store, layerId: number, path: string): Entry | undefined {
  return store.get(entryRow, `SELECT ${ENTRY_COLUMNS} FROM layer_entries WHERE ${AT_PATH}`, {
    layerId,
    ...splitPath(path),
  });
}

/** Undefined also for a held layer's unchanged copy. */
export function changedEntry(store: Store, layerId: number, path: string): Entry | undefined {
  const entry = getEntry(store, layerId, path);
  return entry && !isSameVersion(entry.version, entry.base) ? entry : undefined;
}

export function putEntry(store: Store, layerId: number, path: string, entry: Entry): void {
  store.run(
    `INSERT OR REPLACE INTO layer_entries (layer_id, folder, name, modified_at, ${ENTRY_COLUMNS})
     VALUES (:layerId, :folder, :name, :now, ${ENTRY_PARAMETERS})`,
    { layerId, ...splitPath(path), now: Date.now(), ...entryValues(entry) },
  );
}

export function removeEntry(store: Store, layerId: number, path: string): void {
  store.run(`DELETE FROM layer_entries WHERE ${AT_PATH}`, { layerId, ...splitPath(path) });
}

const stampRow = z.object({ folder: z.string(), name: z.string(), stamp: z.string() });

/** By path. An entry's stamp changes whenever it is written. */
export function entryStamps(store: Store, layerId: number): Map<string, string> {
  const sql = "SELECT folder, name, rowid || ' ' || modified_at AS stamp FROM layer_entries WHERE layer_id = ?";
  return new Map(store.all(stampRow, sql, layerId).map(({ folder, name, stamp }) => [joinPath(folder, name), stamp]));
}

export function entryPaths(store: Store, layerId: number): string[] {
  return store.all(pathRow, 'SELECT folder, name FROM layer_entries WHERE layer_id = ?', layerId);
}
