import { z } from 'zod';
import { Refusal } from '../../../../shared/errors.ts';
import { roundName } from '../../../../shared/forks.ts';
import { editsBetween, lossSince, markRun } from '../../../core/files/earlier-files.ts';
import { getLayer, type StagedLayer } from '../../../core/files/layers.ts';
import type { StagedFile } from '../../../core/files/staged-files.ts';
import { allSteps } from '../../../core/files/steps.ts';
import { didYouMean } from '../../../platform/config/mistake.ts';
import { textRow } from '../../../platform/database/columns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { getSession } from '../../../sessions/session.ts';
import { isEarlyRun } from './early-runs.ts';
import { roundsOf } from './rounds.ts';
import type { Run } from './run.ts';

// A run sets a mark in its conversation's log of steps as each round begins, and one at its end. The marks say which files
// a checkpoint had, and which edits a round made.

const END = -1;
/** A mark after every step of any log. */
const NOW = Number.MAX_SAFE_INTEGER;

const markRow = z.object({ position: z.number(), mark: z.number(), revision: z.number(), picks: z.string() });
type Mark = z.infer<typeof markRow>;

/** Without a round's position, it marks the end. */
export function setMark(store: Store, { id, layerId }: Run, position = END): void {
  const mark = isEarlyRun(store, id) ? undefined : markRun(store, layerId);
  if (mark === undefined) return;
  const sql = 'INSERT OR REPLACE INTO run_marks (run_id, position, mark, revision, picks) VALUES (?, ?, ?, ?, ?)';
  store.run(sql, id, position, mark, getLayer(store, layerId).revision, picksOf(store, id));
}

function picksOf(store: Store, runId: string): string {
  const sql =
    'SELECT json_group_object(cast(position AS TEXT), pick) AS text FROM rounds WHERE run_id = ? AND pick IS NOT NULL';
  return store.one(textRow, sql, runId);
}

export function conversationLayerOf(store: Store, { workspace, managerId }: Run): StagedLayer {
  return { store, workspace, layerId: getSession(store, managerId).layerId };
}

/** Where the run stood before the round at `position`. Past its last round, that is its end, or now while it goes on. */
export function markBefore(store: Store, run: Run, position = Infinity): Omit<Mark, 'position'> {
  const all = store.all(
    markRow,
    'SELECT position, mark, revision, picks FROM run_marks WHERE run_id = ? ORDER BY mark',
    run.id,
  );
  const { revision, stepName } = getLayer(store, run.layerId);
  const now = { mark: NOW, revision, picks: picksOf(store, run.id) };
  const end = run.endedAt === null ? undefined : all.find((mark) => mark.position === END);
  const found = all.find((mark) => mark.position >= position) ?? end ?? now;

  const upTo = all.map(({ mark }) => mark).filter((mark) => mark <= found.mark);
  const isMarked = stepName !== null && (all.length > 0 || revision === 0);
  const loss = isMarked
    ? lossSince(conversationLayerOf(store, run), run.id, upTo)
    : 'it was stored by an earlier version, which kept no record of each round';
  if (loss === undefined) return found;
  // A run that changed nothing can do with its conversation's files as they are.
  if (revision === 0) return now;
  throw new Refusal(`The files of ${run.id} are not known round by round: ${loss}.`);
}

/** The mark after all of a run's work. A pick, or the answer to a comment, may have added to that since its end. */
export function markAfter(store: Store, run: Run): number {
  const own = allSteps(store, conversationLayerOf(store, run).layerId).findLast(({ name }) => name === run.id);
  return Math.max(markBefore(store, run).mark, (own?.position ?? 0) + 1);
}

/** A round's id alone names its first pass. */
export function findRound<Round extends { roundId: string; pass: number }>(rounds: Round[], name: string, of: string) {
  const names = rounds.map(roundName);
  const position = names.indexOf(name);
  const round = rounds[position];
  if (round) return { ...round, position };
  const remedy = names.length > 0 ? didYouMean(name, names) : 'It has not begun.';
  throw new Refusal(`${of} has not reached a round "${name}". ${remedy}`);
}

/** What one round changed, and nothing that came before or after. */
export function filesOfRound(store: Store, run: Run, name: string, paths?: string[]): Iterable<StagedFile> {
  const { position } = findRound(roundsOf(store, run.id), name, run.id);
  const [from, to] = [markBefore(store, run, position), markBefore(store, run, position + 1)];
  return editsBetween(conversationLayerOf(store, run), run.id, [from.mark, to.mark], paths);
}
