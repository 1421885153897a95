import { z } from 'zod';
import { countRow, flagColumn, numericIdRow } from '../store/columns.ts';
import type { Store } from '../store/store.ts';
import { pathRow } from './entries.ts';
import { nameTowards } from './paths.ts';
import type { View } from './view.ts';

const layerRow = z.object({
  parentId: z.number().nullable(),
  held: flagColumn,
  revision: z.number(),
  writes: z.number(),
});

export function createLayer(store: Store, parentId: number | null): number {
  return store.run('INSERT INTO layers (parent_id) VALUES (?)', parentId).id;
}

/** With every layer over it. */
export function deleteLayer(store: Store, id: number): void {
  store.run('DELETE FROM layers WHERE id = ?', id);
}

export function getLayer(store: Store, id: number): z.infer<typeof layerRow> {
  return store.one(layerRow, 'SELECT parent_id AS parentId, held, revision, writes FROM layers WHERE id = ?', id);
}

/** It counts too for the layers over it that have had a change, since those show its files. */
export function countRevision(store: Store, id: number): void {
  store.run('UPDATE layers SET revision = revision + 1 WHERE id = :id OR (parent_id = :id AND revision > 0)', { id });
}

/** Of a row of `layer_entries`. */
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
export function holdView(store: Store, { layerId, access }: View): void {
  if (access !== 'write') return;
  store.run('UPDATE layers SET held = 1 WHERE id = ? AND parent_id IS NOT NULL AND NOT held', layerId);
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
