import type { Store } from '../../platform/database/store.ts';
import { shieldHeldLayers } from './held-layers.ts';
import { keepVersions } from './known-files.ts';
import { LayerTree } from './layer-tree.ts';
import {
  changedEntry,
  countRevision,
  entryPaths,
  getEntry,
  getLayer,
  keeperOf,
  putEntry,
  releaseLayer,
  removeEntry,
  stackOf,
  type Entry,
} from './layers.ts';
import { foldersAbove, joinPath } from './paths.ts';
import { stage } from './stage.ts';
import type { StepLabel } from './steps.ts';
import { CONFLICT, mergeVersions } from './three-way.ts';
import type { Tree } from './tree.ts';
import { DIRECTORY, isSameVersion } from './version.ts';

/**
 * Moves a layer's changes into its parent, leaving it empty. If any path conflicts, nothing changes at all. In a
 * conversation they become the step `label`, or that of their run, or else part of the latest turn.
 */
export function mergeIntoParent(
  store: Store,
  workspace: string,
  layerId: number,
  label?: StepLabel,
): { conflicts: string[] } {
  return store.transaction(() => {
    const { parentId, held } = getLayer(store, layerId);
    if (parentId === null) throw new Error(`Layer ${layerId} has no parent to merge into.`);
    const parent = new LayerTree(store, parentId, workspace);
    const paths = entryPaths(store, layerId);
    const merged = new Map<string, Entry>();
    const conflicts = new Set<string>();

    for (const path of paths) {
      const entry = changedEntry(store, layerId, path);
      if (!entry) continue;
      const theirs = parent.read(path);
      const version = mergeVersions(entry.base, entry.version, theirs);
      if (version === CONFLICT) conflicts.add(path);
      else if (!isSameVersion(version, theirs)) merged.set(path, { ...entry, version, base: theirs });
    }
    for (const path of settleFolders(parent, merged)) conflicts.add(path);
    if (conflicts.size > 0) return { conflicts: [...conflicts].toSorted() };

    shieldHeldLayers(store, workspace, layerId, paths);
    // Only a writer's layer is held. What any other session builds is its scratch work.
    if (held)
      store.run(
        'INSERT INTO output_joins (layer_id, lowest_id) VALUES (?, ?)',
        layerId,
        Math.min(...stackOf(store, layerId)),
      );
    releaseLayer(store, layerId);
    const keeperId = keeperOf(store, parentId);
    const { stepName: name, stepTitle: title } = getLayer(store, parentId);
    keepVersions(store, { workspace, layerId: keeperId }, [...merged.keys()]);
    stage(store, workspace, keeperId, merged, name === null ? label : { name, kind: 'run', title: title ?? name });
    // A manager hears of its run from the run's notices, and need not pay for reading every edit.
    if (name !== null) keepVersions(store, { workspace, layerId: keeperId }, [...merged.keys()], { isTold: true });
    if (merged.size > 0) for (const id of new Set([keeperId, parentId])) countRevision(store, id);
    for (const path of paths) removeEntry(store, layerId, path);
    return { conflicts: [] };
  });
}

/** A folder that one side deleted stays for what the other put in it. Returns the paths needed as both file and folder. */
function settleFolders(parent: Tree, merged: Map<string, Entry>): string[] {
  const kindOf = (path: string) => (merged.has(path) ? merged.get(path)?.version?.kind : parent.kindOf(path));
  const conflicts: string[] = [];
  const deepestFirst = [...merged].toSorted(([one], [other]) => other.length - one.length);

  for (const [path, { version, base }] of deepestFirst) {
    const keepsContents =
      base?.kind === 'directory' &&
      parent
        .list(path)
        .keys()
        .some((name) => kindOf(joinPath(path, name)));
    if (keepsContents && version) conflicts.push(path);
    else if (keepsContents) merged.delete(path);
    if (!version) continue;

    for (const folder of foldersAbove(path)) {
      const kind = kindOf(folder);
      if (!kind) merged.set(folder, { version: DIRECTORY, base: parent.read(folder) });
      else if (kind !== 'directory') conflicts.push(folder);
    }
  }
  return conflicts;
}

/** Makes a layer's versions of these paths replace what its parent has now, so that they no longer conflict with it. */
export function rebase(store: Store, workspace: string, layerId: number, paths: string[]): void {
  const { parentId } = getLayer(store, layerId);
  if (parentId === null) throw new Error(`Layer ${layerId} has no parent.`);
  const parent = new LayerTree(store, parentId, workspace);
  for (const path of paths) {
    const entry = getEntry(store, layerId, path);
    if (entry) putEntry(store, layerId, path, { ...entry, base: parent.read(path) });
  }
}
