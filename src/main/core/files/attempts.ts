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
