import { numericIdRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { FileRefusal } from './file-error.ts';
import { statsOf } from './folder-history.ts';
import { clockTickOf, keepVersions } from './known-files.ts';
import { realFolderOf } from './layer-tree.ts';
import { changedEntry, entryStamps, getEntry, getLayer, putEntry, stackOf, type Entry } from './layers.ts';
import { CONFLICT, mergeVersions } from './three-way.ts';
import { isSameVersion, type Version } from './version.ts';

// A staged file hides the folder's. So when the person edits it or pulls, their change is merged into the staged one.

const MAX_REMEMBERED_LAYERS = 128;

/** Differs whenever the file in the folder does. It is undefined while the file is too new for that to be sure. */
export function diskStamp(workspace: string, path: string): string | undefined {
  const { ino = 0, size = 0, ctimeMs = 0 } = statsOf(workspace, path) ?? {};
  const isFresh = Math.abs(Date.now() - ctimeMs) < clockTickOf(ctimeMs);
  return isFresh ? undefined : `${ino} ${size} ${ctimeMs}`;
}

interface Compared {
  writes: number;
  entries: Map<string, string>;
  /** By path, the stamps of the entry and of the file when they were last compared. */
  stamps: Map<string, string>;
}

const remembered = new WeakMap<Store, Map<number, Compared>>();

/** Brings a layer and those under it up to the folder. A file that is as it was at the last call costs one stat. */
export function followFolder(store: Store, { workspace, layerId }: { workspace: string; layerId: number }): void {
  const stack = stackOf(store, layerId).toReversed();
  let folder: ReturnType<typeof realFolderOf> | undefined;
  for (const [depth, id] of stack.entries()) {
    const { entries, stamps } = comparedIn(store, id);
    for (const [path, entryStamp] of entries) {
      const onDisk = diskStamp(workspace, path);
      const stamp = `${entryStamp} ${onDisk}`;
      if (onDisk && stamps.get(path) === stamp) continue;
      const isOverFolder = !stack.slice(0, depth).some((lowerId) => getEntry(store, lowerId, path));
      const base = isOverFolder ? changedEntry(store, id, path)?.base : undefined;
      try {
        const found = base?.kind === 'file' ? (folder ??= realFolderOf(store, workspace)).read(path) : null;
        const hasMoved = base && found && !isSameVersion(base, found);
        if (hasMoved) store.transaction(() => follow(store, workspace, id, path, found));
      } catch (error) {
        // A file that cannot be read stays as it is staged, and Apply says why.
        if (!(error instanceof FileRefusal)) throw error;
      }
      stamps.set(path, stamp);
    }
  }
}

function comparedIn(store: Store, layerId: number): Compared {
  const layers = remembered.get(store) ?? new Map<number, Compared>();
  const { writes } = getLayer(store, layerId);
  const last = layers.get(layerId);
  const compared =
    last?.writes === writes
      ? last
      : { writes, entries: entryStamps(store, layerId), stamps: last?.stamps ?? new Map<string, string>() };
  layers.delete(layerId);
  remembered.set(store, layers.set(layerId, compared));
  for (const old of layers.keys().take(Math.max(layers.size - MAX_REMEMBERED_LAYERS, 0))) layers.delete(old);
  return compared;
}

const LAYER_AND_THOSE_OVER = `WITH RECURSIVE upper AS (
  SELECT ? AS id UNION ALL SELECT layers.id FROM layers JOIN upper ON layers.parent_id = upper.id) SELECT id FROM upper`;

/** Every layer over this one follows with it, or none does, so that a conflict with the person never fails an agent's merge. */
function follow(store: Store, workspace: string, layerId: number, path: string, found: Version): void {
  const entry = changedEntry(store, layerId, path);
  const base = entry ? baseAfter(entry, found) : CONFLICT;
  if (!entry || base === CONFLICT || isSameVersion(base, entry.base)) return;

  const layers = store.all(numericIdRow, LAYER_AND_THOSE_OVER, layerId);
  const moved = new Map<number, Entry>();
  for (const id of layers) {
    const old = getEntry(store, id, path);
    if (!old) continue;
    const from = mergeVersions(entry.base, old.base, base);
    const to = mergeVersions(entry.base, old.version, base);
    if (from !== CONFLICT && to !== CONFLICT) moved.set(id, { ...old, base: from, version: to });
    // An attempt stays for good, and must not keep the conversation from following.
    else if (!getLayer(store, id).apart) return;
  }
  // A session may still write the file from what it read before.
  for (const id of layers) keepVersions(store, { workspace, layerId: id }, [path]);
  for (const [id, next] of moved) putEntry(store, id, path, next);
}

/**
 * The folder's file, less any of the staged edit that it holds too. That edit so stays staged, and is not lost when
 * the person only visits a branch that has it.
 */
function baseAfter({ base, version }: Entry, found: Version): Version | null | typeof CONFLICT {
  const merged = mergeVersions(base, version, found);
  if (merged === CONFLICT) return CONFLICT;
  const moved = mergeVersions(version, merged, base);
  if (moved === CONFLICT || isSameVersion(moved, found)) return moved;
  // Repeated lines can be matched in another way on the way back, and following must never change what Apply writes.
  const isMerged = (result: Version | null | typeof CONFLICT) => result !== CONFLICT && isSameVersion(result, merged);
  return isMerged(mergeVersions(base, version, moved)) && isMerged(mergeVersions(moved, merged, found))
    ? moved
    : CONFLICT;
}
