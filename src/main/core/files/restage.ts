import { Refusal } from '../../../shared/errors.ts';
import type { Store } from '../../platform/database/store.ts';
import { dropUnusedPieces } from './apply/history.ts';
import { shieldHeldLayers } from './held-layers.ts';
import { forgetFiles } from './known-files.ts';
import { LayerTree, realFolderOf } from './layer-tree.ts';
import {
  changedEntry,
  changedFiles,
  countRevision,
  entryPaths,
  familyOf,
  getEntry,
  getLayer,
  putEntry,
  removeEntry,
  stackOf,
  type Entry,
  type StagedLayer,
} from './layers.ts';
import { foldersAbove, joinPath } from './paths.ts';
import { withoutFolder } from './staged-files.ts';
import {
  authorsOf,
  copyLog,
  cutLog,
  editsAndDiscards,
  historyReader,
  keeping,
  pathsEditedSince,
  readSide,
} from './steps.ts';
import { CONFLICT, mergeVersions } from './three-way.ts';
import type { Tree } from './tree.ts';
import { DIRECTORY, isSameVersion } from './version.ts';

// Changing what a layer stages on a person's word, while the layers around it stay consistent.

/** The files that `rewindFiles` would change. */
export function filesChangedSince(layer: StagedLayer, mark: number): string[] {
  return [...entriesAt(layer, mark).keys()];
}

/** Puts a conversation's staged files back as they were at a mark. What has been applied since stays in the folder. */
export function rewindFiles(layer: StagedLayer, mark: number): string[] {
  const { store, layerId } = layer;
  return store.transaction(() => {
    const entries = entriesAt(layer, mark);
    restage(layer, entries);
    cutLog(store, layerId, mark);
    dropUnusedPieces(store, layerId);
    return [...entries.keys()];
  });
}

function entriesAt(layer: StagedLayer, mark: number): Map<string, Entry> {
  const { store, layerId } = layer;
  const read = historyReader(layer);
  const entries = new Map<string, Entry>();
  for (const path of pathsEditedSince(store, layerId, mark)) {
    const { entry, edits: open } = read(path);
    const edits = editsAndDiscards(store, layerId, path, mark) ?? open;
    const kept = edits.filter(({ position }) => position < mark);
    const version = keeping(store, { entry, edits }, ({ position }) => position < mark);
    const logged = () => ({
      base: readSide(store, kept[0]?.old ?? null),
      version: readSide(store, edits[kept.length]?.old ?? null),
    });
    // Where the folder has moved on in the same lines, the file goes back to its old base, and shows as a conflict.
    const then = { ...entry, ...(version === CONFLICT ? logged() : { version }), authors: authorsOf(kept) };
    if (!isSameVersion(then.version, withoutFolder(entry.version))) entries.set(path, then);
  }
  return entries;
}

/** Gives the empty layer of a new conversation the same staged files and steps. */
export function copyStaged({ store, layerId }: StagedLayer, to: number): void {
  store.transaction(() => {
    for (const path of entryPaths(store, layerId)) {
      const entry = changedEntry(store, layerId, path);
      if (entry) putEntry(store, to, path, { ...entry, authors: [to] });
    }
    copyLog(store, layerId, to);
  });
}

/** Replaces the entries of files, and makes the folders suit them. */
export function restage(layer: StagedLayer, entries: Map<string, Entry>): void {
  const { store, workspace, layerId } = layer;
  if (entries.size === 0) return;
  const tree = new LayerTree(store, layerId, workspace);
  const isFile = (path: string) =>
    entries.has(path) ? entries.get(path)?.version !== null : (tree.kindOf(path) ?? 'directory') !== 'directory';
  const holdsFile = (folder: string): boolean =>
    tree
      .list(folder)
      .keys()
      .map((name) => joinPath(folder, name))
      .some((path) => isFile(path) || holdsFile(path));
  const files = [...entries.keys()].filter(isFile);
  const needed = new Set(foldersOf(files));
  const clash = [...needed].find(isFile) ?? files.find(holdsFile);
  if (clash) throw new Refusal(`${clash} would have to be both a file and a folder, so nothing was changed.`);

  const all = new Map(entries);
  for (const [path, entry] of entries)
    if (!entry.version && holdsFile(path)) all.set(path, { ...entry, version: DIRECTORY });
  for (const folder of needed) {
    if (tree.kindOf(folder) === 'directory') continue;
    const entry = entries.get(folder) ?? getEntry(store, layerId, folder) ?? { base: null };
    all.set(folder, { ...entry, version: DIRECTORY });
  }
  withLayersFollowing(layer, [...entries.keys()], () => {
    for (const [path, entry] of all) setEntry(store, layerId, path, entry);
  });
  countRevision(store, layerId);
  forgetFiles(store, layerId, [...entries.keys()]);
}

/** A path whose change has come to nothing goes back to following what is under it. */
export function setEntry(store: Store, layerId: number, path: string, entry: Entry): void {
  if (isSameVersion(entry.version, entry.base)) removeEntry(store, layerId, path);
  else putEntry(store, layerId, path, entry);
}

/** Lists the folders above the paths, with each folder after the folders inside it. */
export function foldersOf(paths: string[]): string[] {
  return [...new Set(paths.flatMap((path) => [...foldersAbove(path)]))].toSorted().toReversed();
}

/**
 * Runs `work`, which changes `paths` in the folder or in a layer's stack, and then updates the related layers. A held
 * layer keeps seeing the old content. In any other layer, an edit of the same file is merged onto the new content,
 * unless `work` has settled that entry itself. Layers of other conversations follow only if they are among `others`.
 */
export function withLayersFollowing(
  { store, workspace, layerId }: StagedLayer,
  paths: string[],
  work: () => void,
  { isSettled, others = [] }: { isSettled?: (layerId: number, path: string) => boolean; others?: number[] } = {},
): void {
  const folders = foldersOf(paths);
  const changing = [...new Set([layerId, ...others])];
  for (const id of new Set(changing.flatMap((top) => stackOf(store, top))))
    shieldHeldLayers(store, workspace, id, [...paths, ...folders]);
  work();

  for (const id of new Set(changing.flatMap((member) => familyOf(store, member)))) {
    const { parentId, held } = getLayer(store, id);
    if (held && id !== layerId) continue;
    const under = parentId === null ? realFolderOf(store, workspace) : new LayerTree(store, parentId, workspace);
    for (const path of paths) if (!isSettled?.(id, path)) carryOver(store, id, under, path);
    repairFolders(store, id, under, folders, id === layerId);
  }
}

function carryOver(store: Store, layerId: number, under: Tree, path: string): void {
  const entry = changedEntry(store, layerId, path);
  if (!entry) return;
  const base = under.read(path);
  const version = mergeVersions(entry.base, entry.version, base);
  if (version !== CONFLICT) setEntry(store, layerId, path, { ...entry, version, base });
}

/** A layer's folders follow its files: none hides a file that has come back, and none that holds a file is missing. */
function repairFolders(store: Store, layerId: number, under: Tree, folders: string[], dropsEmpty: boolean): void {
  const isDeleted = (path: string) => getEntry(store, layerId, path)?.version === null;
  const occupied = new Set(foldersOf(changedFiles(store, layerId).filter((path) => !isDeleted(path))));

  for (const folder of folders) {
    const entry = getEntry(store, layerId, folder);
    if (entry && (withoutFolder(entry.version) ?? withoutFolder(entry.base))) {
      if (!entry.version && occupied.has(folder)) putEntry(store, layerId, folder, { ...entry, version: DIRECTORY });
      continue;
    }
    const isUnder = under.kindOf(folder) === 'directory';
    if (occupied.has(folder) && !isUnder) {
      putEntry(store, layerId, folder, { version: entry?.version ?? DIRECTORY, base: null });
    } else if (entry) {
      const hidesNothing = () =>
        under
          .list(folder)
          .keys()
          .every((name) => isDeleted(joinPath(folder, name)));
      const stays = entry.version ? !isUnder && !dropsEmpty : isUnder && !occupied.has(folder) && hidesNothing();
      if (!stays) removeEntry(store, layerId, folder);
    }
  }
}
