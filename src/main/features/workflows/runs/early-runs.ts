import {
  changedEntry,
  countRevision,
  entryPaths,
  getLayer,
  makeRunLayer,
  removeEntry,
  type Entry,
} from '../../../core/files/layers.ts';
import { foldersAbove } from '../../../core/files/paths.ts';
import { stage } from '../../../core/files/stage.ts';
import { CONFLICT, mergeVersions } from '../../../core/files/three-way.ts';
import { idRow } from '../../../platform/database/columns.ts';
import { whyUnwritable } from '../../../platform/database/errors.ts';
import type { Store } from '../../../platform/database/store.ts';
import { titleOf } from '../../../sessions/session.ts';
import { getRun, type Run } from './run.ts';

// Version 0.1.0 kept a run's edits in the run's own layer, where its conversation could not see them.

/** Such a run has no record of its first rounds, so it is given none of its later ones. */
export function isEarlyRun(store: Store, runId: string): boolean {
  return store.get(idRow, 'SELECT run_id AS id FROM early_runs WHERE run_id = ?', runId) !== undefined;
}

/** Makes each run that the upgrade chose a step of its conversation. It must come before any work is driven. */
export function joinEarlyRuns(store: Store): void {
  const waiting = () => store.all(idRow, 'SELECT run_id AS id FROM early_runs WHERE is_waiting');
  if (waiting().length === 0) return;
  try {
    store.transaction(() => {
      for (const id of waiting()) join(store, getRun(store, id));
      store.run('UPDATE early_runs SET is_waiting = 0');
    });
  } catch (error) {
    if (!whyUnwritable(error)) throw error;
  }
}

/** The folder has no say in this, since it may be gone or on another branch. A run that does not fit stays apart. */
function join(store: Store, { id, layerId, workspace, workflow, args }: Run): void {
  const { parentId } = getLayer(store, layerId);
  if (parentId === null) return;
  const [below, own] = [changesIn(store, parentId), changesIn(store, layerId)];
  const joined = new Map<string, Entry>();
  for (const [path, entry] of own) {
    const base = (below.get(path) ?? { version: entry.base }).version;
    const version = mergeVersions(entry.base, entry.version, base);
    if (version === CONFLICT) return;
    joined.set(path, { ...entry, base, version });
  }
  const all = new Map([...below, ...joined]);
  const isInTheWay = (folder: string) => all.has(folder) && all.get(folder)?.version?.kind !== 'directory';
  if (all.entries().some(([path, { version }]) => version && foldersAbove(path).some(isInTheWay))) return;

  const title = titleOf([workflow, ...Object.values(args)].join(' · '));
  stage(store, workspace, parentId, joined, { name: id, kind: 'run', title });
  for (const path of entryPaths(store, layerId)) removeEntry(store, layerId, path);
  if (joined.size > 0) countRevision(store, parentId);
  makeRunLayer(store, layerId, id, title);
}

function changesIn(store: Store, layerId: number): Map<string, Entry> {
  return new Map(
    entryPaths(store, layerId).flatMap((path) => {
      const entry = changedEntry(store, layerId, path);
      return entry ? [[path, entry] as const] : [];
    }),
  );
}
