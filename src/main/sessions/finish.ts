import { messageOf } from '../../shared/errors.ts';
import { listFiles, plural } from '../../shared/format.ts';
import { newId } from '../platform/database/columns.ts';
import type { Store } from '../platform/database/store.ts';
import { changedFiles, getLayer, keeperOf } from '../core/files/layers.ts';
import { mergeIntoParent, rebase } from '../core/files/merge.ts';
import { scopeJudge } from '../core/files/scope.ts';
import { appendEvent } from './events.ts';
import { RULES } from './kinds.ts';
import { getSession, type Failure, type Session } from './session.ts';
import { abandonCalls, cancelChildren, closeTurn, inform, renewTurn, sendPrompt } from './turns.ts';

type Verdict =
  | { action: 'accept'; keepsApart?: boolean }
  | { action: 'send back'; title: string; text: string }
  | { action: 'fail'; error: string };

/** What became of a session's changes: all of them merged, or none. `rejected` is the judge's doing. */
export type Outcome =
  | { status: 'merged'; files: string[]; error?: undefined }
  | { status: 'conflict'; files: string[]; error: string }
  | { status: 'rejected' | 'unmergeable'; error: string };

/** Each kind of delegated work has one. Both methods run in the transaction of `finish`. */
export interface Judge {
  verdictOn(store: Store, session: Session): Verdict;
  /** Records the outcome, and tells whoever waits for it. */
  report(store: Store, session: Session, outcome: Outcome): void;
}

/** The one end of all delegated work, once its session has given a final reply. Call it in a transaction. */
export function finish(store: Store, session: Session, judge: Judge): void {
  const verdict = judge.verdictOn(store, session);
  if (verdict.action === 'accept')
    return judge.report(
      store,
      session,
      verdict.keepsApart ? { status: 'merged', files: [] } : mergeWork(store, session),
    );
  if (verdict.action === 'fail') return judge.report(store, session, { status: 'rejected', error: verdict.error });
  const { title, text } = verdict;
  sendPrompt(store, session.id, { origin: 'system', text, card: { kind: 'notice', title } });
  renewTurn(store, session.id);
}

/** Moves a session's changes into the layer under its own. Only a person chooses to `overwrite` what conflicts. */
export function mergeWork(store: Store, session: Session, overwrite = false): Outcome {
  const { id, kind, workspace, layerId, scope } = session;
  const { mergesOnlyInScope, describeConflict } = RULES[kind];
  const merge = (): Outcome => {
    const files = changedFiles(store, layerId);
    const ruleAgainst = scopeJudge(mergesOnlyInScope ? scope : []);
    const strays = files.filter((path) => ruleAgainst(path));
    if (strays.length > 0) {
      const error = `It changed ${listFiles(strays)}, outside its work item's files, so none of its changes were merged.`;
      return { status: 'unmergeable', error };
    }
    const step = kind === 'task' ? ({ name: newId('step'), kind, title: session.title } as const) : undefined;
    let { conflicts } = mergeIntoParent(store, workspace, layerId, step);
    if (overwrite && conflicts.length > 0) {
      rebase(store, workspace, layerId, conflicts);
      ({ conflicts } = mergeIntoParent(store, workspace, layerId, step));
    }
    if (conflicts.length === 0) return { status: 'merged', files };
    const error =
      describeConflict?.(listFiles(conflicts), id) ??
      `Its changes conflict with others made meanwhile in ${listFiles(conflicts)}, so none of them were merged.`;
    return { status: 'conflict', files: conflicts, error };
  };
  try {
    return store.transaction(merge);
  } catch (error) {
    return { status: 'unmergeable', error: `Its changes could not be merged: ${messageOf(error)}` };
  }
}

/** The turn goes on instead if a prompt has arrived meanwhile. */
export function endTurn(store: Store, sessionId: string, failure?: Failure): void {
  if (failure) {
    abandonCalls(store, sessionId, 'It did not finish, and its effects are unknown.');
    appendEvent(store, sessionId, { kind: 'error', message: failure.message });
  }
  if (renewTurn(store, sessionId)) return;
  closeTurn(store, sessionId, failure ? 'failed' : 'completed', failure);
  const session = getSession(store, sessionId);
  if (RULES[session.kind].stopsChildren) cancelChildren(store, session);
  finishIfSettled(store, sessionId);
}

/** Call it when a session's files have changed. A child's changes travel on past any parent that has finished too. */
export function finishIfSettled(store: Store, sessionId: string): void {
  const session = getSession(store, sessionId);
  const { kind, state, failure } = session;
  const isSettled = state === 'idle' || state === 'completed' || failure?.cause === 'conflict';
  if (RULES[kind].finishesItself && isSettled) finish(store, session, CHILD_JUDGE);
}

const CHILD_JUDGE: Judge = {
  verdictOn: () => ({ action: 'accept' }),

  report(store, child, outcome) {
    const { id, title, parentId, failure: earlier } = child;
    if (parentId === null) return;
    if (outcome.status !== 'merged') {
      const { error: message } = outcome;
      if (message === earlier?.message) return;
      appendEvent(store, id, { kind: 'error', message });
      closeTurn(store, id, 'failed', { cause: 'conflict', message });
      const card = { kind: 'notice', title: `Not merged: ${title}` } as const;
      return inform(store, parentId, `The child ${id} has finished. ${message}`, card);
    }
    if (earlier) closeTurn(store, id, 'completed');
    const { files } = outcome;
    if (files.length === 0) return;
    const card = { kind: 'notice', title: `Merged ${plural(files.length, 'file')} from ${title}` } as const;
    inform(store, parentId, describeMerge(store, child, files), card);
    finishIfSettled(store, parentId);
  },
};

/** Words the outcome of a merge for the child's parent. */
export function describeMerge(store: Store, { id, layerId, parentId, runId }: Session, files: string[]): string {
  // The Reviser works over its run's layer, which may keep a set of its own.
  const keeperId = keeperOf(store, getLayer(store, layerId).parentId ?? layerId);
  const isOverParent = parentId !== null && getSession(store, parentId).layerId === keeperId;
  return `The child ${id} has finished, and its changes are now staged in ${isOverParent ? 'your files' : runId}: ${listFiles(files)}.`;
}
