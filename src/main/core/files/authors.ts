import { z } from 'zod';
import type { Store } from '../../platform/database/store.ts';
import { IS_CHANGED_FILE } from './layers.ts';
import { joinPath } from './paths.ts';

// Where the edits that were first made in one layer, their author, are today.

const BY_AUTHOR = `${IS_CHANGED_FILE} AND EXISTS (SELECT 1 FROM json_each(authors) WHERE value = :authorId)`;
const AMONG = 'IN (SELECT value FROM json_each(:layers))';

const stagedRow = z
  .object({ layerId: z.number(), folder: z.string(), name: z.string() })
  .transform(({ layerId, folder, name }) => ({ layerId, path: joinPath(folder, name) }));
const pathRow = z.object({ path: z.string() }).transform(({ path }) => path);

/** Those of the lowest layer come first. */
export function stagedBy(store: Store, layers: number[], authorId: number): z.infer<typeof stagedRow>[] {
  const sql = `SELECT layer_id AS layerId, folder, name FROM layer_entries WHERE layer_id ${AMONG} AND ${BY_AUTHOR} ORDER BY layer_id`;
  return store.all(stagedRow, sql, { layers: JSON.stringify(layers), authorId });
}

/** Only applies that can still be undone are known. */
export function appliedBy(store: Store, layers: number[], authorId: number): string[] {
  const sql = `SELECT DISTINCT path FROM applies JOIN applied_entries ON apply_id = applies.id
    WHERE applies.layer_id ${AMONG} AND ${BY_AUTHOR}`;
  return store.all(pathRow, sql, { layers: JSON.stringify(layers), authorId });
}
