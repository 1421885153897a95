import { z } from 'zod';
import { Refusal } from '../../../../shared/errors.ts';
import { formatNumber, plural } from '../../../../shared/format.ts';
import { readOnly } from '../../../core/files/folder-history.ts';
import { blockingGit, currentBranch } from '../../../core/files/git.ts';
import type { Store } from '../../../platform/database/store.ts';
import { appendNote } from '../../../sessions/events.ts';
import { endTurn } from '../../../sessions/finish.ts';
import type { Session } from '../../../sessions/session.ts';
import { abandonCalls, takePrompts } from '../../../sessions/turns.ts';
import type { Approval } from '../../../tools/shell/program.ts';
import { roundOf } from '../format/workflow.ts';
import { gistOf } from '../planning/results.ts';
import { textOf } from '../planning/values.ts';
import { awaitApproval } from './checks.ts';
import { getLeader, handIn, leadersOf, resultOf, unitOf } from './leaders.ts';
import { snapshotOf, type Run } from './run.ts';

const MAX_FILES = 1000;
const MAX_PARTS = 4;
const LINES_A_PART = 600;

export const TARGETS =
  'A target is a branch, a commit, a range such as main..fix, a pull request as #12 or its address, "staged" for what a conversation has staged, or "uncommitted".';

export interface Change {
  /** Such as "the branch fix (2 commits)". */
  name: string;
  /** Tells an agent how to read the change, and how to run it. */
  guide: string;
  files: { path: string; lines: number }[];
  /** Set for a commit that is not in the folder's history, with the branch that the folder is on. */
  elsewhere?: { commit: string; branch: string } | undefined;
}

/** A change that lies on a server is fetched only once the person approves. */
export type Found = Change | { approval: Approval; fetch(): Promise<Change> };

export function isDiffRound(store: Store, leaderId: string): boolean {
  const { runId, roundId } = getLeader(store, leaderId);
  return roundOf(snapshotOf(store, runId).workflow, roundId).type === 'diff';
}

/** The next step of a diff round's session: ask about a fetch, or hand in the change. A crash only repeats the step. */
export async function nextDiffStep(
  store: Store,
  session: Session,
  find: (target: string) => Promise<Found>,
  signal: AbortSignal,
): Promise<() => void> {
  const { id } = session;
  const settle = (failure?: string) => {
    abandonCalls(store, id, 'No model takes part.');
    takePrompts(store, id, 'any');
    endTurn(store, id, failure === undefined ? undefined : { cause: 'error', message: failure });
  };
  try {
    const found = await find(textOf(unitOf(store, id).item).trim());
    const asking = 'approval' in found && (await awaitApproval(store, session, () => found.approval, signal));
    if (asking) return asking;
    const result = resultFor('approval' in found ? await found.fetch() : found);
    return () => {
      handIn(store, id, result, gistOf('diff', result));
      appendNote(store, id, { kind: 'notice', title: result.summary, detail: result.files.join('\n') });
      settle();
    };
  } catch (error) {
    if (!(error instanceof Refusal) || signal.aborted) throw error;
    return () => settle(error.message);
  }
}

function resultFor({ name, guide, files, elsewhere }: Change) {
  if (files.length > MAX_FILES) {
    throw new Refusal(
      `There are ${formatNumber(files.length)} files in ${name}, and the limit is ${formatNumber(MAX_FILES)}. Give a smaller range.`,
    );
  }
  const summary =
    files.length > 0
      ? `${plural(files.length, 'file')} in ${name}`
      : `There is nothing to review: no file is changed in ${name}. ${TARGETS}`;
  const sorted = files.toSorted((one, other) => (one.path < other.path ? -1 : 1));
  return {
    summary,
    guide,
    files: sorted.map(({ path }) => path),
    parts: partsOf(sorted),
    ...(elsewhere && { elsewhere }),
  };
}

const elsewhereSchema = z.object({
  files: z.array(z.string()),
  elsewhere: z.object({ commit: z.string(), branch: z.string() }),
});

/** Agents edit the folder's files, so they cannot fix what was found in a commit that it lacks. On another branch, the person knows best. */
export function checkFolderHasChange(store: Store, { id, workspace }: Run): void {
  for (const leader of leadersOf(store, id)) {
    const { data: change } = elsewhereSchema.safeParse(resultOf(store, leader));
    if (!change || change.elsewhere.branch !== currentBranch(workspace)) continue;
    const { commit, branch } = change.elsewhere;
    const git = blockingGit(readOnly(workspace));
    if (git('merge-base', commit, 'HEAD').startsWith(commit)) continue;
    // A squash leaves the commit out of the history, but brings its files.
    const differing = new Set(git('diff-tree', '-r', '--name-only', '--relative', '-z', commit, 'HEAD').split('\0'));
    if (!change.files.every((path) => differing.has(path))) continue;
    throw new Refusal(
      `Its findings are about the commit ${commit}, which ${branch} lacks. Check out the work that was reviewed first.`,
    );
  }
}

/** Neighbouring files stay together, in parts of about one size. A huge file, such as a lock file, counts as one part. */
function partsOf(files: Change['files']) {
  const weightOf = ({ lines }: Change['files'][number]) => Math.min(lines, LINES_A_PART);
  const total = files.reduce((sum, file) => sum + weightOf(file), 0);
  const size = total / Math.min(MAX_PARTS, Math.ceil(total / LINES_A_PART));
  let before = 0;
  const groups = Map.groupBy(files, (file) => {
    before += weightOf(file);
    return Math.floor((before - weightOf(file) / 2) / size);
  });
  return [...groups.values()].map((group, index) => ({
    title: groups.size === 1 ? 'the whole change' : `part ${index + 1} of ${groups.size}, from ${group[0]?.path}`,
    files: group.map(({ path }) => path),
  }));
}
