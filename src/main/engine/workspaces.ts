import { realpathSync, statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { Refusal } from '../../shared/errors.ts';
import type { WorkspaceSummary } from '../../shared/workspaces.ts';
import { idRow } from '../platform/database/columns.ts';
import type { Store } from '../platform/database/store.ts';
import { isFolderAt } from './moved-folders.ts';

const RECENT_WORKSPACES = 12;

export function workspacePath(folder: string): string {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw new Refusal(`${resolve(folder)} is not a folder. Choose the folder of a repository.`);
  return realpathSync.native(folder);
}

export function openWorkspace(store: Store, folder: string): string {
  const path = workspacePath(folder);
  store.run('INSERT OR REPLACE INTO workspaces (path, opened_at) VALUES (?, ?)', path, Date.now());
  return path;
}

/** Newest first. `follow` gives the new path of one that is gone, which is otherwise left out. */
export function recentWorkspaces(store: Store, follow?: (path: string) => string | undefined): WorkspaceSummary[] {
  const paths = store
    .all(idRow, 'SELECT path AS id FROM workspaces ORDER BY opened_at DESC, rowid DESC LIMIT ?', RECENT_WORKSPACES)
    .flatMap((path) => (isFolderAt(path) ? path : (follow?.(path) ?? [])));
  return [...new Set(paths)].map(workspaceSummary);
}

export function workspaceSummary(path: string): WorkspaceSummary {
  return { path, name: basename(path) || path };
}
