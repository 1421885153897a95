import type { CommandsOf, Handlers } from '../../shared/commands.ts';
import { Refusal } from '../../shared/errors.ts';
import {
  addComment,
  deleteComment,
  editComment,
  listComments,
  sendComment,
  sendComments,
} from '../features/changes/comment.ts';
import { applySet, discardSet, restoreSet, undoSet } from '../features/changes/decisions.ts';
import { viewHunks } from '../features/changes/hunks.ts';
import {
  askAgent,
  conflictLister,
  markedFile,
  noteShown,
  settleConflict,
  viewConflict,
} from '../features/changes/settling.ts';
import {
  changeSetOf,
  changeSetViewer,
  countStaged,
  diffOf,
  diffsOf,
  getOwner,
  listSets,
  ownerCalled,
  ownersIn,
  patchForGit,
  typedPaths,
  unappliedFilesUnder,
} from '../features/changes/sets.ts';
import { maskerFor } from '../sessions/masking.ts';
import type { Using } from '../sessions/services.ts';

export function changeHandlers(
  { store, configurationOf }: Using<'store' | 'configurationOf'>,
  closing: AbortSignal,
): Handlers<CommandsOf<'changes' | 'comments'>> {
  const view = changeSetViewer(store);
  const listConflicts = conflictLister(store);
  const secrecyOf = (id: string) => {
    const { workspace } = getOwner(store, id);
    return { workspace, allowedSecrets: configurationOf(workspace).settings.allowedSecrets };
  };
  const maskerOf = (id: string) => maskerFor(store, secrecyOf(id), closing);
  return {
    'changes.list': ({ workspace }) => listSets(store, ownersIn(store, workspace)),
    'changes.find'({ workspace, name, paths }) {
      const owner = ownerCalled(store, workspace, name);
      if (owner.workspace !== workspace)
        throw new Refusal(`${name} belongs to ${owner.workspace}. Go there, or name it with -C.`);
      return { id: owner.id, paths: typedPaths(paths, workspace) };
    },
    'changes.count': ({ id }) => countStaged(store, id),
    'changes.countUnder': ({ sessionId }) => unappliedFilesUnder(store, sessionId),
    'changes.view': ({ id, paths }) =>
      paths ? changeSetOf(store, getOwner(store, id), paths) : view(getOwner(store, id)),
    'changes.file': ({ id, path }) => diffOf(store, getOwner(store, id), path),
    'changes.diffs': ({ id, paths }) => diffsOf(store, getOwner(store, id), paths),
    'changes.patch': ({ id, ...options }) => patchForGit(store, getOwner(store, id), options),
    'changes.apply': (decision) => applySet(store, decision),
    'changes.discard': (decision) => discardSet(store, decision),
    'changes.restore': (decision) => restoreSet(store, decision),
    'changes.hunks': ({ id, path }) => viewHunks(store, getOwner(store, id), path),
    'changes.conflicts': ({ id, paths }) => listConflicts(getOwner(store, id), paths),
    'changes.conflict': ({ id, path }) => viewConflict(store, getOwner(store, id), path),
    'changes.marked': ({ id, path }) => markedFile(store, getOwner(store, id), path),
    'changes.shown': (shown) => noteShown(store, shown),
    'changes.resolve': (choice) => settleConflict(store, choice),
    'changes.askAgent': (choice) => ({ sessionId: askAgent(store, choice, secrecyOf(choice.id).allowedSecrets).id }),
    'changes.undo': ({ id, accepted }) => undoSet(store, id, accepted),
    'changes.comment': async (comment) => sendComment(store, await maskerOf(comment.id), comment),
    'comments.list': ({ id }) => listComments(store, id),
    'comments.add': (comment) => addComment(store, comment),
    'comments.edit': (edit) => editComment(store, edit),
    'comments.delete': (which) => deleteComment(store, which),
    'comments.send': async ({ id }) => sendComments(store, await maskerOf(id), id),
  };
}
