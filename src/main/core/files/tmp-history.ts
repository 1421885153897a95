import { countRow, numericIdRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { createLayer } from './layers.ts';

// A conversation's /tmp, and git's private layer over it, as they were at each mark. Nothing lies under these layers and
// nothing is applied from them, so no merging is needed: a trigger keeps what a path held when it is first written after a mark.

const OWN_LAYERS = 'layer_id IN (SELECT id FROM layers WHERE :tmpLayerId IN (id, parent_id))';
const COLUMNS = 'folder, name, modified_at, changed, kind, mode, content';

export function markTmp(store: Store, tmpLayerId: number): number {
  const sql = 'UPDATE layers SET mark = coalesce(mark, 0) + 1 WHERE id = ?';
  store.run(sql, tmpLayerId);
  return store.one(countRow, 'SELECT mark AS count FROM layers WHERE id = ?', tmpLayerId);
}

export function rewindTmp(store: Store, tmpLayerId: number, mark: number): void {
  const values = { tmpLayerId, mark };
  const since = `marked_entries WHERE ${OWN_LAYERS} AND mark >= :mark`;
  store.run(
    `DELETE FROM layer_entries WHERE (layer_id, folder, name) IN (SELECT layer_id, folder, name FROM ${since})`,
    values,
  );
  // With min(), SQLite takes the other columns from the row that has the minimum.
  store.run(
    `INSERT INTO layer_entries (layer_id, authors, ${COLUMNS})
     SELECT layer_id, '[]', ${COLUMNS} FROM (SELECT *, min(mark) FROM ${since} GROUP BY layer_id, folder, name)
     WHERE modified_at IS NOT NULL`,
    values,
  );
  store.run(`DELETE FROM ${since}`, values);
  store.run('UPDATE layers SET mark = nullif(:mark - 1, 0) WHERE id = :tmpLayerId', values);
}

/** `to` is a new, empty layer. The marks hold for it too. */
export function copyTmp(store: Store, from: number, to: number): void {
  const gitLayers = store.all(numericIdRow, 'SELECT id FROM layers WHERE parent_id = ?', from);
  for (const pair of [{ from, to }, ...gitLayers.map((id) => ({ from: id, to: createLayer(store, to) }))]) {
    for (const [table, columns] of Object.entries({
      layer_entries: `authors, ${COLUMNS}`,
      marked_entries: `mark, ${COLUMNS}`,
    }))
      store.run(
        `INSERT INTO ${table} (layer_id, ${columns}) SELECT :to, ${columns} FROM ${table} WHERE layer_id = :from`,
        pair,
      );
  }
  store.run('UPDATE layers SET mark = (SELECT mark FROM layers WHERE id = ?) WHERE id = ?', from, to);
}
