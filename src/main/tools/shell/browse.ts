import { posix } from 'node:path';
import { Refusal } from '../../../shared/errors.ts';
import type { FolderEntry } from '../../../shared/terminals.ts';
import type { Store } from '../../platform/database/store.ts';
import { FileError } from '../../core/files/file-error.ts';
import { stagedNames } from '../../core/files/layers.ts';
import { pathWithin } from '../../core/files/paths.ts';
import { WORKSPACE_MOUNT, type StagedView } from '../../core/files/view.ts';
import { textOf, ViewFiles } from '../../core/files/view-files.ts';
import {
  MOUNT_WAIT_MS,
  MountCache,
  MountFetcher,
  ScriptMounts,
  type Mount,
  type MountAnswer,
  type MountRequest,
} from './mounts.ts';

/** A folder as a session sees it, with its mounts: folders first, then by name. A relative path starts at /workspace. */
export function listFolder(
  store: Store,
  view: StagedView,
  mounts: Mount[],
  path: string,
  signal: AbortSignal,
): Promise<FolderEntry[]> {
  return browse(store, view, mounts, path, signal, (files, absolute) => {
    const listing = files.list(absolute, { withMounts: true });
    const inWorkspace = pathWithin(WORKSPACE_MOUNT, files.find(absolute).path);
    const staged = new Set(inWorkspace === undefined ? [] : stagedNames(store, view.layerId, inWorkspace));
    return [...listing].map(([name, kind]) => ({ name, kind, staged: staged.has(name) })).toSorted(foldersFirst);
  });
}

export function readFile(
  store: Store,
  view: StagedView,
  mounts: Mount[],
  path: string,
  maxBytes: number,
  signal: AbortSignal,
): Promise<{ text: string; cut: boolean }> {
  return browse(store, view, mounts, path, signal, (files, absolute) => {
    const content = files.read(absolute);
    if (content.includes(0)) throw new Refusal(`${absolute} is a binary file, so it cannot be shown as text.`);
    return textOf(content, maxBytes);
  });
}

function foldersFirst(one: FolderEntry, other: FolderEntry): number {
  return Number(other.kind === 'directory') - Number(one.kind === 'directory') || one.name.localeCompare(other.name);
}

class Unanswered extends Error {
  readonly request: MountRequest;

  constructor(request: MountRequest) {
    super('A mount has yet to answer.');
    this.request = request;
  }
}

/** This thread cannot sleep as a worker does. So `look` stops at what has to be fetched, and is tried again after. */
async function browse<Result>(
  store: Store,
  view: StagedView,
  mounts: Mount[],
  path: string,
  signal: AbortSignal,
  look: (files: ViewFiles, absolute: string) => Result,
): Promise<Result> {
  const absolute = posix.resolve(WORKSPACE_MOUNT, path);
  const fetcher = new MountFetcher(mounts, new MountCache(), view.tmpLayerId, MOUNT_WAIT_MS);
  const answers = new Map<string, MountAnswer>();
  const ask = (request: MountRequest) => {
    const answer = answers.get(JSON.stringify(request));
    if (!answer) throw new Unanswered(request);
    return answer;
  };
  const files = new ViewFiles(store, view, {}, new ScriptMounts(mounts, ask, () => {}));
  for (;;) {
    try {
      return look(files, absolute);
    } catch (error) {
      if (error instanceof FileError) throw new Refusal(`${absolute} cannot be opened: ${error.reason}.`);
      if (!(error instanceof Unanswered)) throw error;
      answers.set(JSON.stringify(error.request), await fetcher.answer(error.request, signal));
    }
  }
}
