import type { ApplyOutcome, Seen } from '../../../shared/changes.ts';
import type { Hunk } from '../../../shared/conflicts.ts';
import { Refusal } from '../../../shared/errors.ts';
import { listFiles, plural } from '../../../shared/format.ts';
import { inform } from '../../sessions/turns.ts';
import type { Store } from '../../platform/database/store.ts';
import { noteAppliedWork } from '../tasks/passed-work.ts';
import { applyChanges, discardChanges, undoApply } from '../../core/files/apply/apply.ts';
import { restoreDiscard, watchDiscard } from '../../core/files/discards.ts';
import { discardHunks, splitAt, wholeFileOf } from './hunks.ts';
import { stampOf, type StagedFile } from '../../core/files/staged-files.ts';
import { attemptRefusal, findFile, getOwner, lastApplyOf, obstacleOf, ownersIn, type Owner } from './sets.ts';
import { getLayer } from '../../core/files/layers.ts';

// What a person can do with a set of changes. No program may call these.

interface Decision {
  id: string;
  /** If this is left out, every file is chosen. */
  paths?: string[];
  /** If given, the decision covers nothing else. */
  seen?: Seen;
  /** Only these parts of the one file in `paths`. */
  hunks?: Hunk[];
}

export function applySet(
  store: Store,
  { id, paths, seen, hunks, accepted }: Decision & { accepted?: string[] },
): ApplyOutcome {
  const owner = getOwner(store, id);
  const obstacle = obstacleOf(store, owner);
  if (obstacle) throw obstacle;
  if (hunks) fileOfHunks(store, owner, paths, seen);
  const upTo = hunks && ((file: StagedFile) => splitAt(file, hunks, 'only'));
  const others = ownersIn(store, owner.workspace).map(({ layerId }) => layerId);
  const rest = owner.step === null && !hunks ? 'they are no longer staged' : 'only your other edits are still staged';
  const notify = notifier(store, owner, 'Applied', `applied these to the real folder, so ${rest}`);
  return applyChanges(
    { store, ...owner },
    { paths, step: owner.step, others, upTo, vet: seen && onlyAsSeen(store, owner, seen, 'applied') },
    notify,
    accepted,
  );
}

export function undoSet(store: Store, id: string, accepted?: string[]): ApplyOutcome {
  const owner = getOwner(store, id);
  const notify = notifier(
    store,
    owner,
    'Undid the apply of',
    'took these back out of the real folder, so they are staged again',
  );
  const vet = (lastId: number) => {
    const own = lastApplyOf(store, owner);
    if (!own) throw new Refusal(`Nothing of ${id} has been applied, so there is nothing to undo.`);
    if (own.id !== lastId)
      throw new Refusal(`A later apply builds on that of ${id}. Undo that first.`, {
        command: `quarterdeck changes undo ${owner.sessionId}`,
      });
  };
  return undoApply({ store, ...owner }, notify, accepted, vet);
}

export function discardSet(store: Store, { id, paths, seen, hunks }: Decision): string[] {
  const owner = getOwner(store, id);
  // A change of pick takes back exactly what the attempt holds.
  if (getLayer(store, owner.layerId).apart) throw attemptRefusal(store, owner);
  const notify = notifier(
    store,
    owner,
    'Discarded',
    'discarded these, so they are gone. Do not redo them unless asked',
  );
  const layer = { store, ...owner };
  let record: (() => void) | undefined;
  const vet = (files: string[]) => {
    if (seen) onlyAsSeen(store, owner, seen, 'discarded')(files);
    record = watchDiscard(layer, files);
  };
  return store.transaction(() => {
    const files = hunks
      ? discardHunks(layer, fileOfHunks(store, owner, paths, seen), hunks, vet)
      : discardChanges(layer, { paths, step: owner.step, vet }, notify);
    if (hunks)
      notifier(store, owner, 'Discarded a part of', 'discarded a part of these. Do not redo it unless asked')(files);
    record?.();
    return files;
  });
}

export function restoreSet(store: Store, { id, paths, overwrite }: Decision & { overwrite: boolean }) {
  return store.transaction(() => {
    const owner = getOwner(store, id);
    const outcome = restoreDiscard({ store, ...owner }, paths, overwrite);
    const deed = 'took back what they had discarded or settled, so these are staged again';
    if (outcome.files.length > 0) notifier(store, owner, 'Restored', deed)(outcome.files);
    return outcome;
  });
}

/** A hunk is a range of lines, so it means something only in a file as it was seen. */
function fileOfHunks(store: Store, owner: Owner, [path, other]: string[] = [], seen?: Seen): StagedFile {
  if (path === undefined || other !== undefined || !seen)
    throw new Refusal('Hunks need exactly one file, as it was seen.');
  return wholeFileOf(store, owner, path);
}

export function onlyAsSeen(store: Store, owner: Owner, seen: Seen, done: string) {
  const stamps = new Map(seen);
  return (files: string[]) => {
    const unseen = files.filter((path) => {
      const file = findFile(store, owner, path);
      return stamps.get(path) !== (file && stampOf(file));
    });
    if (unseen.length === 0) return;
    throw new Refusal(`${listFiles(unseen)} changed after you last looked, so nothing was ${done}. Look again first.`);
  };
}

/** The returned function updates the tasks and informs the agent. The agent is not woken, and reads it at its next call. */
export function notifier(store: Store, { id, kind, workspace, sessionId, rootId }: Owner, title: string, deed: string) {
  return (files: string[]) => {
    const whose = kind === 'run' ? `The changes of ${id}` : 'Your changes';
    const detail = listFiles(files);
    noteAppliedWork(store, workspace, rootId);
    inform(store, sessionId, `${whose} to ${detail}: the person ${deed}.`, {
      kind: 'notice',
      title: `${title} ${plural(files.length, 'file')}`,
      detail,
    });
  };
}
