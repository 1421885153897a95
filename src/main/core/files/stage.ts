import { z } from 'zod';
import type { Store } from '../../platform/database/store.ts';
import { takeAnswers } from './conflicts.ts';
import { watchDiscard } from './discards.ts';
import { currentBranch } from './git.ts';
import { shieldLayersOver } from './held-layers.ts';
import { LayerTree } from './layer-tree.ts';
import { getEntry, getLayer, putEntry, removeEntry, type Entry } from './layers.ts';
import { MOUNTS_FOLDER, putMountEdit } from './mounts.ts';
import { foldersAbove, pathWithin } from './paths.ts';
import { logEdits, moveEdits, type StepLabel } from './steps.ts';
import { CONFLICT, mergeVersions } from './three-way.ts';
import { DIRECTORY, FILE_MODE, isSameVersion, versionSchema } from './version.ts';
import { TMP_MOUNT, WORKSPACE_MOUNT, type StagedView } from './view.ts';

export const fileChangeSchema = z.object({
  /** Absolute, under /workspace, /tmp or /mnt. */
  path: z.string(),
  /** Null deletes. */
  version: versionSchema.nullable(),
  /** What the writer saw there. Without it, the change replaces whatever is there when it is committed. */
  replaced: versionSchema.nullable().optional(),
});
export type FileChange = z.infer<typeof fileChangeSchema>;

export function fileWrite(path: string, text: string): FileChange {
  return { path, version: { kind: 'file', mode: FILE_MODE, content: Buffer.from(text) } };
}

/** Stages changes in a view's layers. Whether they are allowed was settled where they were made. */
export function commitChanges(store: Store, view: StagedView, changes: FileChange[]): void {
  const inWorkspace = changesWithin(WORKSPACE_MOUNT, changes);
  const inTmp = changesWithin(TMP_MOUNT, changes);
  const mounted = changes.filter(({ path }) => pathWithin(MOUNTS_FOLDER, path));
  if (inWorkspace.length + inTmp.length + mounted.length < changes.length) {
    throw new Error('A change lies outside the mounts.');
  }
  store.transaction(() => {
    commitToLayer(store, view.workspace, view.layerId, inWorkspace);
    commitToLayer(store, null, view.tmpLayerId, inTmp);
    for (const { path, version } of mounted) putMountEdit(store, view.tmpLayerId, path, version);
  });
}

/** The workspace files that something else changed while a script ran, in a way that does not fit with the script's change. */
export function overtakenFiles(store: Store, view: StagedView, changes: FileChange[]): string[] {
  return changesWithin(WORKSPACE_MOUNT, changes).flatMap(({ path, version, replaced }) => {
    const current = getEntry(store, view.layerId, path);
    const collides =
      current && replaced !== undefined && mergeVersions(replaced, version, current.version) === CONFLICT;
    return collides ? path : [];
  });
}

function changesWithin(mount: string, changes: FileChange[]): FileChange[] {
  return changes.flatMap((change) => {
    const path = pathWithin(mount, change.path);
    return path ? [{ ...change, path }] : [];
  });
}

function commitToLayer(store: Store, workspace: string | null, layerId: number, changes: FileChange[]): void {
  if (changes.length === 0) return;
  const tree = new LayerTree(store, layerId, workspace);
  const entries = new Map<string, Entry>();

  for (const { path, version, replaced } of changes) {
    const base = replaced === undefined ? tree.read(path) : replaced;
    // Something else may have written to this layer while the script ran. Both edits are kept if they fit together.
    const current = getEntry(store, layerId, path);
    const both = current ? mergeVersions(base, version, current.version) : version;
    entries.set(path, { version: both === CONFLICT ? version : both, base });
  }
  for (const [path, { version }] of entries) {
    for (const folder of version ? foldersAbove(path) : []) {
      if (entries.has(folder) || tree.kindOf(folder) === 'directory') continue;
      entries.set(folder, { version: DIRECTORY, base: tree.read(folder) });
    }
  }
  stage(store, workspace, layerId, entries);
}

/** Writes to a layer. A path that it has changed before keeps its first base. */
export function stage(
  store: Store,
  workspace: string | null,
  layerId: number,
  entries: Map<string, Entry>,
  step?: StepLabel,
): void {
  if (entries.size === 0) return;
  shieldLayersOver(store, workspace, layerId, [...entries.keys()]);
  const { held, parentId } = getLayer(store, layerId);
  const answers = takeAnswers(store, workspace, layerId, entries);
  const recordSettling =
    workspace !== null && answers.size > 0 && watchDiscard({ store, workspace, layerId }, [...answers.keys()], true);
  // An answer belongs to the step that made the conflict, so that applying that step gives the settled lines.
  for (const [path, answer] of answers)
    moveEdits(store, layerId, path, getEntry(store, layerId, path) ?? answer, answer);
  const edits = new Map([...entries].filter(([path]) => !answers.has(path)));
  if (workspace !== null && parentId === null) logEdits({ store, workspace, layerId }, edits, step);
  const branchNow = workspace === null ? undefined : currentBranch(workspace);
  for (const [path, entry] of entries) {
    const earlier = getEntry(store, layerId, path);
    const { base, version } = answers.get(path) ?? { ...entry, base: (earlier ?? entry).base };
    const authors = [...(earlier?.authors ?? []), ...(entry.authors ?? [layerId])];
    const branch = earlier?.branch ?? entry.branch ?? branchNow;
    // An undone change goes back to following what is under it.
    if (!held && isSameVersion(version, base)) removeEntry(store, layerId, path);
    else putEntry(store, layerId, path, { version, base, authors, branch });
  }
  if (recordSettling) recordSettling();
}
