import { createHash } from 'node:crypto';
import type { Store } from '../../platform/database/store.ts';
import { mergedWithFolder } from '../../core/files/fingerprint.ts';
import { changedEntry, entryPaths, getLayer, type Entry } from '../../core/files/layers.ts';
import type { Version } from '../../core/files/version.ts';

/** What an agent did, in staged layers or in a worktree. Its files are `folder`, overlaid with `beneath` and then with `changes`. */
export interface Work {
  /** The workspace, or an outside agent's worktree. */
  folder: string;
  /** The folder that the work is to join. */
  workspace: string;
  /** What is staged under the agent's own layer, merged with the folder. Null deletes. */
  beneath: ReadonlyMap<string, Version | null>;
  /** The files in which that conflicts with the folder. Only the person can settle them. */
  conflictsBeneath?: string[];
  /** The agent's own changes, by path in the folder. A rename is a deletion and a new file. */
  changes: ReadonlyMap<string, Entry>;
  /** The agent's layer, whose dependencies and build output the checks get. An outside agent's are in its worktree. */
  layerId?: number;
  report: string | null;
  /** Only an outside agent has this, since no gate held it back. */
  outside?: {
    /** Its commits and changes of branch, in words. */
    gitActivity: string[];
    /** What it changed in the repository beyond the workspace. */
    strays: string[];
    /** Where the report was looked for. */
    reportFile: string;
  };
}

/** The changed files and links, in order. Folders are left out. */
export function changedPaths({ changes }: Pick<Work, 'changes'>): string[] {
  const isContent = (version: Version | null) => version !== null && version.kind !== 'directory';
  return [...changes]
    .flatMap(([path, { version, base }]) => (isContent(version) || isContent(base) ? path : []))
    .sort();
}

/** Names exactly these changes, so that a verdict cannot be taken for one on other work. */
export function fingerprintOf(work: Pick<Work, 'changes'>): string {
  const hash = createHash('sha256');
  for (const path of changedPaths(work)) {
    const version = work.changes.get(path)?.version;
    hash.update(JSON.stringify([path, version?.kind, version?.mode, version?.content.length]));
    hash.update(version?.content ?? '');
  }
  return hash.digest('hex');
}

/** A layer's own changes, over those of the layers under it. */
export function stagedWork(store: Store, workspace: string, layerId: number, report: string | null): Work {
  const { parentId } = getLayer(store, layerId);
  const under = parentId === null ? undefined : mergedWithFolder(store, workspace, parentId);
  const changes = new Map<string, Entry>();
  for (const path of entryPaths(store, layerId)) {
    const entry = changedEntry(store, layerId, path);
    if (entry) changes.set(path, entry);
  }
  const [beneath, conflictsBeneath] = [under?.staged ?? new Map(), under?.conflicts ?? []];
  return { folder: workspace, workspace, beneath, conflictsBeneath, changes, layerId, report };
}
