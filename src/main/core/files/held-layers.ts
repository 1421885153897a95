import type { Store } from '../../platform/database/store.ts';
import { keepVersions, keepVersionsFromDisk } from './known-files.ts';
import { LayerTree } from './layer-tree.ts';
import { getEntry, heldLayersOver, putEntry } from './layers.ts';

/** Call it before anyone but a layer's own session changes `paths` there. That session may have seen what they replace. */
export function shieldHeldLayers(store: Store, workspace: string, layerId: number, paths: string[]): void {
  keepVersions(store, { workspace, layerId }, paths);
  shieldLayersOver(store, workspace, layerId, paths);
}

/** Before `paths` change in a layer, gives each held layer over it a copy of what it sees there now. */
export function shieldLayersOver(store: Store, workspace: string | null, layerId: number, paths: string[]): void {
  for (const heldId of heldLayersOver(store, layerId)) {
    if (workspace !== null) keepVersionsFromDisk(store, { workspace, layerId: heldId }, paths);
    const tree = new LayerTree(store, heldId, workspace);
    for (const path of paths) {
      if (getEntry(store, heldId, path)) continue;
      const version = tree.read(path);
      putEntry(store, heldId, path, { version, base: version });
    }
  }
}
