import { numericIdRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { changedEntry, createLayer, deleteLayer, entryPaths, putEntry, stackOf, type StagedLayer } from './layers.ts';
import { mergeIntoParent, rebase } from './merge.ts';

// An attempt's layer never merges. A pick merges a copy, so the attempt can still be read, and taken back out.

interface Swap {
  /** The layers of the attempt that leaves, and of the one that joins. */
  from: number | undefined;
  to: number | undefined;
  overwrite: boolean;
}

/** Returns the files that conflict. If there are any, the caller must roll its transaction back. */
export function swapAttempt(run: StagedLayer, { from, to, overwrite }: Swap): string[] {
  const leaving = from === undefined ? [] : mergeCopy(run, from, { isReversed: true, overwrite });
  if (leaving.length > 0) return leaving;
  if (from !== undefined) oweOutput(run.store, from, 'clear');
  if (to === undefined) return [];
  oweOutput(run.store, to, 'copy');
  return mergeCopy(run, to, { isReversed: false, overwrite });
}

const EDITS_OF_RUN = `SELECT step.position AS id FROM layers
  JOIN steps AS step ON step.layer_id = parent_id AND step.name = step_name
  JOIN step_edits AS edit ON edit.layer_id = step.layer_id AND edit.position = step.position
  LEFT JOIN steps AS closer ON closer.layer_id = step.layer_id AND closer.position = closed_by
  WHERE layers.id = :layerId AND closer.kind IS NOT 'discard'`;

/** The place in the conversation's log of what has just merged into a run. Undefined if that came to nothing. */
export function latestStepOf(store: Store, layerId: number): number | undefined {
  const isLast = 'step.position = (SELECT max(position) FROM steps WHERE layer_id = parent_id)';
  return store.get(numericIdRow, `${EDITS_OF_RUN} AND ${isLast} LIMIT 1`, { layerId });
}

/** Whether any of what a run did there is staged or applied, and so was neither discarded nor rewound. */
export function stepStands(store: Store, layerId: number, step: number): boolean {
  return store.get(numericIdRow, `${EDITS_OF_RUN} AND step.position = :step LIMIT 1`, { layerId, step }) !== undefined;
}

function mergeCopy(
  { store, workspace, layerId }: StagedLayer,
  attemptId: number,
  { isReversed, overwrite }: { isReversed: boolean; overwrite: boolean },
): string[] {
  const copyId = createLayer(store, layerId);
  for (const path of entryPaths(store, attemptId)) {
    const entry = changedEntry(store, attemptId, path);
    if (entry)
      putEntry(store, copyId, path, isReversed ? { ...entry, base: entry.version, version: entry.base } : entry);
  }
  let { conflicts } = mergeIntoParent(store, workspace, copyId);
  if (overwrite && conflicts.length > 0) {
    rebase(store, workspace, copyId, conflicts);
    ({ conflicts } = mergeIntoParent(store, workspace, copyId));
  }
  deleteLayer(store, copyId);
  return conflicts;
}

function oweOutput(store: Store, layerId: number, way: 'copy' | 'clear'): void {
  const lowestId = Math.min(...stackOf(store, layerId));
  store.run('INSERT INTO output_joins (layer_id, lowest_id, way) VALUES (?, ?, ?)', layerId, lowestId, way);
}
