import { describeSet, describeSets } from '../../../shared/changes.ts';
import { describeConflict } from '../../../shared/conflicts.ts';
import { Refusal } from '../../../shared/errors.ts';
import { ancestorsOf, getSession, type Session } from '../../sessions/session.ts';
import { patchOfFiles } from '../../tools/shell/patch.ts';
import { runWithArguments } from '../../tools/shell/program-arguments.ts';
import { printed, printedJson, type Program } from '../../tools/shell/program.ts';
import type { Store } from '../../platform/database/store.ts';
import { conflictsOf } from '../../core/files/conflicts.ts';
import { changedEntry, changedFiles, countChangedFiles, stackOf } from '../../core/files/layers.ts';
import { stagedFile, withoutFolder, type StagedFile } from '../../core/files/staged-files.ts';
import { mergeFavouringOurs } from '../../core/files/three-way.ts';
import { isSameVersion } from '../../core/files/version.ts';
import { WORKSPACE_MOUNT } from '../../core/files/view.ts';
import { changeSetOf, filesOf, getOwner, listSets, ownerCalled, ownersInTree, typedPaths, type Owner } from './sets.ts';
import { viewConflict } from './settling.ts';
import { isEarlierAttempt } from '../workflows/runs/attempts.ts';
import { filesOfRound } from '../workflows/runs/marks.ts';
import { getRun, latestRunOf } from '../workflows/runs/run.ts';

const ID = 'this session, one under it, or its conversation or a run or step of that';

/** It only reads: applying and discarding are a person's commands. */
export function changesProgram(store: Store): Program {
  return {
    name: 'changes',
    summary:
      'Shows staged edits, which only the person can apply. changes diff prints all that is staged in your files, new ones included, up to your last call. ' +
      'changes list [ID] and changes diff ID [PATH…] take one run, step or session under you. ' +
      "changes conflicts shows where they clash with the person's own edits.",
    isGrantedTo: ({ grants }) => grants.includes('read_workspace'),
    begin: ({ argv, caller }) =>
      runWithArguments('changes', argv, (changes, finish) => {
        const reader = getSession(store, caller.sessionId ?? '');
        const list = (id: string | undefined, paths: string[], { json = false }) => {
          if (id === undefined) {
            const seen = ownersInTree(store, reader.rootId).filter((owner) => maySee(store, reader, owner));
            const own = seen.some((owner) => owner.id === reader.id) ? [] : [getOwner(store, reader.id)];
            const sets = listSets(store, [...own, ...seen]);
            return finish(json ? printedJson(sets) : printed(describeSets(sets)));
          }
          const owner = ownerFor(store, reader, id);
          const set = changeSetOf(store, owner, typedPaths(paths, WORKSPACE_MOUNT));
          finish(json ? printedJson(set) : printed(describeSet(set)));
        };
        const diff = (id: string | undefined, paths: string[], { round }: { round?: string }) => {
          const ownRun = round === undefined ? undefined : (reader.runId ?? latestRunOf(store, reader.rootId)?.id);
          const owner = ownerFor(store, reader, id ?? ownRun ?? reader.rootId);
          const wanted = typedPaths(paths, WORKSPACE_MOUNT);
          const staged = () => (id === undefined && filesSeenBy(store, reader)) || filesOf(store, owner, wanted);
          const patch = patchOfFiles(
            round === undefined ? staged() : filesOfRound(store, getRun(store, owner.id), round, wanted),
          );
          finish({ stdout: patch.toString(), stderr: '', exitCode: 0 });
        };

        const conflicts = () => {
          const owner = getOwner(store, reader.rootId);
          const files = conflictsOf({ store, ...owner }).flatMap(({ path }) => viewConflict(store, owner, path) ?? []);
          const advice =
            `"mine" is the person's side. Rewrite the lines in the file, without markers. Lines that hold the person's whole edit count as settled. ` +
            `If this still lists them in your next call, tell the person to accept them with "Take the agent's" in Changes, ` +
            `or with: quarterdeck changes resolve ${owner.id} PATH --theirs`;
          finish(
            printed(files.length > 0 ? [...files.map(describeConflict), advice].join('\n\n') : 'Nothing conflicts.'),
          );
        };

        changes.description('Show staged changes. A person applies them, in the window or with "quarterdeck changes".');
        changes
          .command('list')
          .description("the sets of changes, or one's files with their line counts and authors")
          .argument('[id]', ID)
          .argument('[path...]')
          .option('--json', 'print JSON')
          .action(list);
        changes
          .command('diff')
          .description('print a patch; without an id, of all that is staged in your files')
          .argument('[id]', ID)
          .argument('[path...]')
          .option('--round <round>', 'only what that round of a run changed; without an id, of your own run')
          .action(diff);
        changes.command('conflicts').description("show the person's lines beside the staged ones").action(conflicts);
      }),
  };
}

/** Undefined if that is just the conversation's result. A worker's own edits, or an attempt, lie over it. */
function filesSeenBy(store: Store, { layerId }: Session): StagedFile[] | undefined {
  const stack = stackOf(store, layerId).toReversed();
  if (stack.slice(1).every((layer) => countChangedFiles(store, layer) === 0)) return undefined;
  const files = new Map<string, StagedFile>();
  for (const layer of stack) {
    for (const path of changedFiles(store, layer)) {
      const [under, own] = [files.get(path), changedEntry(store, layer, path)];
      const version = under && own && mergeFavouringOurs(own.base, withoutFolder(own.version), under.version);
      files.set(path, under ? { ...under, version: version ?? null } : stagedFile(store, layer, path));
    }
  }
  return [...files.values()]
    .filter(({ base, version }) => !isSameVersion(base, version))
    .toSorted((one, other) => (one.path < other.path ? -1 : 1));
}

function ownerFor(store: Store, reader: Session, id: string): Owner {
  const owner = ownerCalled(store, reader.workspace, id, reader.id);
  if (!maySee(store, reader, owner)) throw new Refusal(`${id} is not yours to see. Name ${ID}.`);
  return owner;
}

/** The conversation's result lies under every reader's files. A sibling's work does not, and may be half done. */
function maySee(store: Store, reader: Session, { id, step, sessionId, rootId }: Owner): boolean {
  if (rootId !== reader.rootId) return false;
  if (id === rootId || step !== null || id === reader.runId || sessionId === reader.id) return true;
  if (isEarlierAttempt(store, sessionId, reader.leaderId)) return true;
  return ancestorsOf(store, getSession(store, sessionId)).some((above) => above.id === reader.id);
}
