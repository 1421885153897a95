import { z } from 'zod';
import { Refusal } from '../../../../shared/errors.ts';
import { isUnfinished } from '../../../../shared/runs.ts';
import { copyFilesAt } from '../../../core/files/earlier-files.ts';
import { changedEntry, entryPaths, getEntry, getLayer, keepApart, putEntry } from '../../../core/files/layers.ts';
import { idRow, newId } from '../../../platform/database/columns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { appendNote } from '../../../sessions/events.ts';
import { createSession } from '../../../sessions/new-session.ts';
import { copyResults } from '../../../sessions/run-check.ts';
import { getSession } from '../../../sessions/session.ts';
import { closeTurn } from '../../../sessions/turns.ts';
import { roundOf } from '../format/workflow.ts';
import { personaOf } from './crew.ts';
import { getLeader, type Leader } from './leaders.ts';
import { conversationLayerOf, markBefore } from './marks.ts';
import { snapshotOf, type Run } from './run.ts';

// A fork gets copies of all that it inherits, and the original is only read. So either run may then go on, be applied or
// be deleted without the other.

/** Copies the rounds before `position`, with their leaders, results and checks, and the files as they then stood. */
export function inherit(store: Store, origin: Run, run: Run, position: number): void {
  const { mark, revision, picks } = markBefore(store, origin, position);
  const manager = getSession(store, run.managerId);
  const snapshot = snapshotOf(store, run.id);
  const leaders = leadersBefore(store, origin, position);
  const ids = new Map([[origin.id, run.id], ...leaders.map(({ id }) => [id, newId('s')] as const)]);
  const pattern = new RegExp([...ids.keys()].join('|'), 'g');
  // Ids are replaced wherever they stand, since results, briefs and picks quote them.
  const renamed = (text: string) => text.replaceAll(pattern, (id) => ids.get(id) ?? id);
  const copyRows = rowCopier(store, renamed);

  copyRows('rounds', 'run_id = ? AND position < ?', origin.id, position);
  store.run('UPDATE rounds SET pick = ? ->> cast(position AS TEXT) WHERE run_id = ?', renamed(picks), run.id);
  const layers = new Map<number, number>();
  for (const leader of leaders) {
    const was = getSession(store, leader.id);
    const under = layers.get(getLayer(store, was.layerId).parentId ?? 0) ?? run.layerId;
    const { id, layerId } = createSession(store, {
      id: renamed(was.id),
      under: { parent: manager, layerId: under, kind: was.kind === 'checks' ? 'checks' : 'leader' },
      runId: run.id,
      workspace: run.workspace,
      rehearsal: false,
      mailSet: manager.mailSet,
      ledgerId: manager.ledgerId,
      persona: {
        ...personaOf(snapshot, roundOf(snapshot.workflow, leader.roundId)),
        model: was.model,
        effort: was.effort,
      },
      title: was.title,
      scope: was.scope,
    });
    layers.set(was.layerId, layerId);
    closeTurn(store, id, leader.status === 'completed' ? 'completed' : 'cancelled');
    const source = leader.inheritedFrom ?? was.id;
    const detail = 'An earlier run did this work. Its transcript stays with that run.';
    appendNote(store, id, { kind: 'notice', title: 'Inherited', detail, sessionId: source });
    copyResults(store, { rootId: was.rootId, source: was.id }, { rootId: manager.id, source: id });
    copyRows('leaders', 'id = ?', was.id);
    const last = leaders.findLast((other) => other.position === leader.position && other.place === leader.place);
    store.run('UPDATE leaders SET inherited_from = ?, replaced = ? WHERE id = ?', source, Number(last !== leader), id);
  }

  copyFilesAt(conversationLayerOf(store, origin), mark, { layerId: manager.layerId, names: ids, authors: layers });
  for (const [from, to] of layers) copyOwnFiles(store, from, to);
  const isInLog = 'mark IN (SELECT position FROM steps WHERE name = ?)';
  copyRows('run_marks', `run_id = ? AND position >= 0 AND position < ? AND ${isInLog}`, origin.id, position, run.id);
  // The inherited checks ran at this revision or an earlier one, and the run's verdict goes by that.
  store.run('UPDATE layers SET revision = ? WHERE id = ?', revision, run.layerId);
}

/** In the order of their start. A retry that came after the checkpoint is no part of it. */
function leadersBefore(store: Store, { id }: Run, position: number): Leader[] {
  const sql = `SELECT id FROM leaders WHERE run_id = :id AND position < :position AND NOT EXISTS (
    SELECT 1 FROM leaders AS later WHERE run_id = :id AND position >= :position AND later.rowid < leaders.rowid) ORDER BY rowid`;
  const leaders = store.all(idRow, sql, { id, position }).map((leaderId) => getLeader(store, leaderId));
  const busy = leaders.find(isUnfinished);
  if (busy) throw new Refusal(`"${busy.title}" is at work again in ${busy.roundId}. Fork once it has ended.`);
  return leaders;
}

/** An attempt, or work that did not merge, is still in its leader's layer. An attempt also keeps the files that it started from. */
function copyOwnFiles(store: Store, from: number, to: number): void {
  const { apart } = getLayer(store, from);
  for (const path of entryPaths(store, from)) {
    const entry = (apart ? getEntry : changedEntry)(store, from, path);
    if (entry) putEntry(store, to, path, { ...entry, authors: [to] });
  }
  if (!apart) return;
  keepApart(store, to);
  store.run('UPDATE layers SET output_from = ? WHERE id = ?', from, to);
}

const anyRow = z.record(z.string(), z.union([z.string(), z.number(), z.null()]));

/** It copies whole rows, so that a column that is added later is inherited too. */
function rowCopier(store: Store, renamed: (text: string) => string) {
  return (table: 'rounds' | 'leaders' | 'run_marks', where: string, ...values: (string | number)[]): void => {
    for (const row of store.all(anyRow, `SELECT * FROM ${table} WHERE ${where}`, ...values)) {
      const cells = Object.values(row).map((cell) => (typeof cell === 'string' ? renamed(cell) : cell));
      store.run(`INSERT INTO ${table} (${Object.keys(row).join()}) VALUES (${cells.map(() => '?').join()})`, ...cells);
    }
  };
}
