import { z } from 'zod';
import { jsonColumn, newId, numericIdRow, textRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { copyPieces, joinPieces, storePieces } from './apply/history.ts';
import { LayerTree } from './layer-tree.ts';
import { changedEntry, changedFiles, getLayer, type Entry, type StagedLayer } from './layers.ts';
import { isFileChange, withoutFolder, type StagedFile } from './staged-files.ts';
import { CONFLICT, mergeFavouringOurs, mergeVersions } from './three-way.ts';
import { isSameVersion, kindSchema, type Version } from './version.ts';
import { mergeWithinLines } from './words.ts';

// A conversation's layer holds its whole result, and this log says which step made which part. The layer alone says what
// is staged: an earlier state of a file is worked out from its entry, by taking later edits back. So the log stays right
// when an entry follows the folder or a conflict is settled, and no mistake in it can lose a file.

const stepRow = z.object({
  position: z.number(),
  name: z.string(),
  kind: z.enum(['turn', 'run', 'task', 'apply', 'discard']),
  title: z.string(),
});
type Step = z.infer<typeof stepRow>;
export type StepLabel = Omit<Step, 'position'>;

const STEPS = 'SELECT position, name, kind, title FROM steps WHERE layer_id = ?';

const sideColumn = jsonColumn(z.object({ kind: kindSchema, mode: z.number(), pieces: z.array(z.number()) })).nullable();
const editRow = stepRow.extend({
  closedBy: z.number().nullable(),
  authors: jsonColumn(z.array(z.number())),
  old: sideColumn,
  new: sideColumn,
});
export type Edit = z.infer<typeof editRow>;

const EDITS = `SELECT position, name, kind, title, closed_by AS closedBy, authors, old, new
  FROM step_edits JOIN steps USING (layer_id, position) WHERE layer_id = ? AND path = ?`;

function storeSide(store: Store, layerId: number, version: Version | null): string | null {
  const file = withoutFolder(version);
  return (
    file && JSON.stringify({ kind: file.kind, mode: file.mode, pieces: storePieces(store, layerId, file.content) })
  );
}

export function readSide(store: Store, side: Edit['old']): Version | null {
  return side && { kind: side.kind, mode: side.mode, content: joinPieces(store, side.pieces) };
}

// Writing the log.

/** A conversation's edits belong to this turn from here on. Returns a mark that `rewindFiles` can go back to. */
export function beginStep(store: Store, layerId: number, title: string): number {
  return addStep(store, layerId, { name: newId('step'), kind: 'turn', title });
}

function lastStep(store: Store, layerId: number): Step | undefined {
  return store.get(stepRow, `${STEPS} ORDER BY position DESC LIMIT 1`, layerId);
}

export function addStep(store: Store, layerId: number, label: StepLabel, applyId: number | null = null): number {
  const position = (lastStep(store, layerId)?.position ?? startLog(store, layerId)) + 1;
  insertStep(store, layerId, { ...label, position }, applyId);
  return position;
}

export function insertStep(
  store: Store,
  layerId: number,
  { position, name, kind, title }: Step,
  applyId: number | null,
) {
  const sql = 'INSERT INTO steps (layer_id, position, name, kind, title, apply_id) VALUES (?, ?, ?, ?, ?, ?)';
  store.run(sql, layerId, position, name, kind, title, applyId);
}

/** What a layer already stages when its log starts is its first step. */
function startLog(store: Store, layerId: number): number {
  const files = changedFiles(store, layerId);
  if (files.length > 0)
    insertStep(store, layerId, { position: 0, name: newId('step'), kind: 'turn', title: 'Earlier edits' }, null);
  for (const path of files) {
    const entry = changedEntry(store, layerId, path);
    if (entry) putEdit(store, layerId, 0, path, entry);
  }
  return 0;
}

/** A second edit of a file in one step extends the first. */
export function putEdit(
  store: Store,
  layerId: number,
  position: number,
  path: string,
  edit: Entry,
  closedBy?: number,
): void {
  const at = { layerId, path, position };
  const where = 'WHERE layer_id = :layerId AND path = :path AND position = :position';
  const first = store.get(
    z.object({ old: z.string().nullable(), authors: editRow.shape.authors }),
    `SELECT old, authors FROM step_edits ${where}`,
    at,
  );
  const old = first ? first.old : storeSide(store, layerId, edit.base);
  const now = storeSide(store, layerId, edit.version);
  if (old === now) return void store.run(`DELETE FROM step_edits ${where}`, at);
  const authors = JSON.stringify([...new Set([...(first?.authors ?? []), ...(edit.authors ?? [layerId])])]);
  store.run(
    `INSERT OR REPLACE INTO step_edits (layer_id, path, position, closed_by, authors, old, new)
     VALUES (:layerId, :path, :position, :closedBy, :authors, :old, :now)`,
    { ...at, closedBy: closedBy ?? null, authors, old, now },
  );
}

/** Call it before `entries` are staged in a conversation's layer. Without a label they belong to the latest turn. */
export function logEdits(layer: StagedLayer, entries: Map<string, Entry>, label?: StepLabel): void {
  const { store, layerId } = layer;
  const last = lastStep(store, layerId);
  const goesOn = last && (label ? last.name === label.name : last.kind === 'turn');
  const position = goesOn ? last.position : addStep(store, layerId, label ?? resumedTurn(store, layerId));
  const read = historyReader(layer);
  for (const [path, entry] of entries) {
    const earlier = changedEntry(store, layerId, path);
    const edit = { ...entry, base: earlier ? earlier.version : entry.base };
    if (!isFileChange(edit)) continue;
    const isOutdated = !earlier && openEdits(store, layerId, path).length > 0 && read(path).edits.length === 0;
    if (isOutdated) replaceEdits(store, layerId, path, new Map());
    putEdit(store, layerId, position, path, edit);
  }
}

/** A turn that edits again after another step stands on that step, so it goes on as a step of its own. */
function resumedTurn(store: Store, layerId: number): StepLabel {
  const turn = store.get(
    stepRow,
    `${STEPS} AND kind = 'turn' AND position > 0 ORDER BY position DESC LIMIT 1`,
    layerId,
  );
  return { name: newId('step'), kind: 'turn', title: turn?.title ?? 'Edits' };
}

function hasLog(store: Store, layerId: number): boolean {
  return getLayer(store, layerId).parentId === null;
}

/** The edits that leave what is staged: those of `paths`, or of every file, up to a position or by one step. */
interface Leaving {
  paths?: string[] | undefined;
  through?: number | undefined;
  step?: string | null | undefined;
}

function closeEdits(store: Store, layerId: number, by: number, { paths, through = by, step = null }: Leaving): void {
  const sql = `UPDATE step_edits SET closed_by = :by WHERE layer_id = :layerId AND closed_by IS NULL AND position <= :through
    AND (:step IS NULL OR position IN (SELECT position FROM steps WHERE name = :step))`;
  if (!paths) store.run(sql, { layerId, by, through, step });
  for (const path of paths ?? []) store.run(`${sql} AND path = :path`, { layerId, by, through, step, path });
}

/** Call it, like `logDiscard`, before the layer changes. */
export function logApply(store: Store, layerId: number, applyId: number, leaving: Leaving): void {
  if (!hasLog(store, layerId)) return;
  const position = addStep(store, layerId, { name: newId('step'), kind: 'apply', title: '' }, applyId);
  closeEdits(store, layerId, position, leaving);
}

/**
 * A settled file stands on the person's lines, so each of its edits is moved onto them. Otherwise taking a step back
 * would bring back the lines that the person had replaced.
 */
export function moveEdits(store: Store, layerId: number, path: string, from: Entry, to: Entry): void {
  const edits = openEdits(store, layerId, path);
  const isIdle = isSameVersion(to.base, to.version);
  let [state, after] = [from.version, to.version];
  for (const edit of edits.toReversed()) {
    state = mergeFavouringOurs(readSide(store, edit.new), withoutFolder(state), readSide(store, edit.old));
    // An earlier state that conflicts too takes the settled lines, less the later edits' words. A deleted file stays so.
    let before = edit === edits[0] ? to.base : mergeVersions(from.base, state, to.base);
    if (before === CONFLICT) before = state && mergeWithinLines(from.version, to.version, state);
    const [old, now] = [storeSide(store, layerId, before), storeSide(store, layerId, after)];
    const where = 'WHERE layer_id = :layerId AND path = :path AND position = :position';
    const at = { layerId, path, position: edit.position };
    // One edit stays even if nothing is left, so that a step still has the file when the conflict is reopened.
    if (old === now && !(isIdle && edit === edits.at(-1))) store.run(`DELETE FROM step_edits ${where}`, at);
    else store.run(`UPDATE step_edits SET old = :old, new = :now ${where}`, { ...at, old, now });
    after = before;
  }
}

/** A file's staged edits, by position. */
export function editsOf(store: Store, layerId: number, path: string): Map<number, Entry> {
  const entryOf = (edit: Edit) => ({
    base: readSide(store, edit.old),
    version: readSide(store, edit.new),
    authors: edit.authors,
  });
  return new Map(openEdits(store, layerId, path).map((edit) => [edit.position, entryOf(edit)]));
}

export function replaceEdits(store: Store, layerId: number, path: string, edits: Map<number, Entry>): void {
  store.run('DELETE FROM step_edits WHERE layer_id = ? AND path = ? AND closed_by IS NULL', layerId, path);
  for (const [position, edit] of edits) {
    // An apply may have closed an edit that was left empty.
    store.run('DELETE FROM step_edits WHERE layer_id = ? AND path = ? AND position = ?', layerId, path, position);
    putEdit(store, layerId, position, path, edit);
  }
}

const restoredStep = (): StepLabel => ({ name: newId('step'), kind: 'turn', title: 'Restored edits' });

/** The edits that an apply took are staged again. Call it once `files` are. */
export function logUndo(store: Store, layerId: number, applyId: number, files: string[]): void {
  const step = store.get(stepRow, `${STEPS} AND apply_id = ?`, layerId, applyId);
  if (!step) return;
  removeStep(store, layerId, step.position);
  let restored: number | undefined;
  for (const path of files) {
    // The step that a hunk came from has been discarded since, so the hunk comes back as a step of its own.
    const entry = openEdits(store, layerId, path).length === 0 && changedEntry(store, layerId, path);
    if (entry && isFileChange(entry))
      putEdit(store, layerId, (restored ??= addStep(store, layerId, restoredStep())), path, entry);
  }
}

/** Each of `dropped` goes from what was staged to what is left. Without `leaving`, every step keeps a part. */
export function logDiscard(store: Store, layerId: number, dropped: Map<string, Entry>, leaving?: Leaving): void {
  if (!hasLog(store, layerId)) return;
  const position = addStep(store, layerId, { name: newId('step'), kind: 'discard', title: '' });
  if (leaving) closeEdits(store, layerId, position, leaving);
  for (const [path, edit] of dropped) putEdit(store, layerId, position, path, edit, position);
}

/** Gives the steps back what the latest discard of each path took from them. */
export function reopenDiscarded(store: Store, layerId: number, paths: string[]): void {
  let restored: number | undefined;
  for (const path of paths) {
    const discard = store.get(editRow, `${EDITS} AND kind = 'discard' ORDER BY position DESC LIMIT 1`, layerId, path);
    if (!discard) continue;
    const at = [layerId, path, discard.position];
    store.run('DELETE FROM step_edits WHERE layer_id = ? AND path = ? AND position = ?', ...at);
    store.run('UPDATE step_edits SET closed_by = NULL WHERE layer_id = ? AND path = ? AND closed_by = ?', ...at);
    if (openEdits(store, layerId, path).some(({ position }) => position < discard.position)) continue;
    // The step that a hunk came from has been applied since, so the hunk comes back as a step of its own.
    restored ??= addStep(store, layerId, restoredStep());
    putEdit(store, layerId, restored, path, {
      base: readSide(store, discard.new),
      version: readSide(store, discard.old),
    });
  }
}

function removeStep(store: Store, layerId: number, position: number): void {
  store.run('UPDATE step_edits SET closed_by = NULL WHERE layer_id = ? AND closed_by = ?', layerId, position);
  store.run('DELETE FROM steps WHERE layer_id = ? AND position = ?', layerId, position);
}

/** Forgets what happened from `mark` on, apart from the applies and what they took. */
export function cutLog(store: Store, layerId: number, mark: number): void {
  const later = 'layer_id = :layerId AND position >= :mark';
  const discards = `SELECT position FROM steps WHERE ${later} AND kind = 'discard'`;
  for (const sql of [
    `UPDATE step_edits SET closed_by = NULL WHERE layer_id = :layerId AND closed_by IN (${discards})`,
    `DELETE FROM step_edits WHERE ${later} AND closed_by IS NULL`,
    `DELETE FROM steps WHERE ${later} AND kind != 'apply'
       AND position NOT IN (SELECT position FROM step_edits WHERE ${later})`,
  ])
    store.run(sql, { layerId, mark });
}

/** The copy keeps every position, so marks hold in both. Its steps get names of their own. */
export function copyLog(store: Store, from: number, to: number): void {
  const names = new Map<string, string>();
  for (const step of store.all(stepRow, STEPS, from)) {
    const name = names.get(step.name) ?? newId('step');
    names.set(step.name, name);
    insertStep(store, to, { ...step, name }, null);
  }
  copyPieces(store, from, to);
  const copied = (side: string) => `json_set(${side}, '$.pieces', json((
    SELECT json_group_array(copy.id ORDER BY piece.key) FROM json_each(${side}, '$.pieces') AS piece
    CROSS JOIN applied_pieces AS original ON original.id = piece.value
    CROSS JOIN applied_pieces AS copy ON copy.layer_id = :to AND copy.hash = original.hash)))`;
  store.run(
    `INSERT INTO step_edits (layer_id, path, position, closed_by, authors, old, new)
     SELECT :to, path, position, closed_by, json_array(CAST(:to AS INTEGER)), ${copied('old')}, ${copied('new')} FROM step_edits WHERE layer_id = :from`,
    { from, to },
  );
}

// Reading the log.

export function allSteps(store: Store, layerId: number): Step[] {
  return store.all(stepRow, `${STEPS} ORDER BY position`, layerId);
}

/** Those that were applied or discarded are included, and so are the discards. Oldest first. */
export function allEdits(store: Store, layerId: number, path: string): Edit[] {
  return store.all(editRow, `${EDITS} ORDER BY position`, layerId, path);
}

export function pathsEditedSince(store: Store, layerId: number, mark: number): string[] {
  const sql = 'SELECT DISTINCT path AS text FROM step_edits WHERE layer_id = ? AND position >= ?';
  return store.all(textRow, sql, layerId, mark).toSorted();
}

function openEdits(store: Store, layerId: number, path: string): Edit[] {
  return store.all(editRow, `${EDITS} AND closed_by IS NULL ORDER BY position`, layerId, path);
}

/** A file's edits that are staged or were discarded from `mark` on, with those discards. Undefined if there was none. */
export function editsAndDiscards(store: Store, layerId: number, path: string, mark: number): Edit[] | undefined {
  const discards = "SELECT position FROM steps WHERE layer_id = ? AND position >= ? AND kind = 'discard'";
  const sql = `${EDITS} AND (closed_by IS NULL OR closed_by IN (${discards})) ORDER BY position`;
  const edits = store.all(editRow, sql, layerId, path, layerId, mark);
  return edits.some(({ closedBy }) => closedBy !== null) ? edits : undefined;
}

export interface FileHistory {
  /** Its two sides are the same where nothing is staged. */
  entry: Entry;
  /** The edits that it is made of, oldest first. */
  edits: Edit[];
}

/** The reader remembers listings: make a new one after a write. */
export function historyReader({ store, workspace, layerId }: StagedLayer): (path: string) => FileHistory {
  let tree: LayerTree | undefined;
  return (path) => {
    const edits = openEdits(store, layerId, path);
    const staged = changedEntry(store, layerId, path);
    if (staged && isFileChange(staged)) return { entry: staged, edits };
    const version = staged ? staged.version : (tree ??= new LayerTree(store, layerId, workspace)).read(path);
    const entry = staged ?? { base: version, version };
    // Edits that cancel out are still staged. Any others have reached the folder by another way, such as a pull.
    const first = edits.length > 1 ? takeBack(store, version, edits) : CONFLICT;
    return { entry, edits: first !== CONFLICT && isSameVersion(first, withoutFolder(version)) ? edits : [] };
  };
}

export function takeBack(store: Store, version: Version | null, edits: Edit[]): Version | null | typeof CONFLICT {
  let left = withoutFolder(version);
  for (const edit of edits.toReversed()) {
    const earlier = mergeVersions(readSide(store, edit.new), left, readSide(store, edit.old));
    if (earlier === CONFLICT) return CONFLICT;
    left = earlier;
  }
  return left;
}

/** The file with only the edits that `stays` lets through. It is a conflict if one of those builds on one that goes. */
export function keeping(store: Store, { entry, edits }: FileHistory, stays: (edit: Edit) => boolean) {
  if (edits.length > 0 && !edits.some(stays)) return withoutFolder(entry.base);
  const first = edits.findIndex((edit) => !stays(edit));
  const since = first === -1 ? [] : edits.slice(first);
  let version = takeBack(store, entry.version, since);
  for (const edit of since.filter(stays)) {
    if (version === CONFLICT) break;
    const next = mergeVersions(readSide(store, edit.old), version, readSide(store, edit.new));
    // An edit that removes what has gone merges cleanly, but taking it back later would bring that back.
    const again = next === CONFLICT ? CONFLICT : takeBack(store, next, [edit]);
    version = again !== CONFLICT && isSameVersion(again, version) ? next : CONFLICT;
  }
  return version;
}

export function authorsOf(edits: Edit[]): number[] {
  return [...new Set(edits.flatMap(({ authors }) => authors))];
}

/** A step's own change to a file, or undefined if none of it is staged. */
export function stepFile(store: Store, history: FileHistory, step: string, path: string): StagedFile | undefined {
  const own = history.edits.filter(({ name }) => name === step);
  const [first, last] = [own[0], own.at(-1)];
  if (!first || !last) return undefined;
  const after = keeping(store, history, ({ position }) => position <= last.position);
  const before = keeping(store, history, ({ position, name }) => position < last.position && name !== step);
  const isTangled = before === CONFLICT || after === CONFLICT;
  const [base, version] = isTangled ? [readSide(store, first.old), readSide(store, last.new)] : [before, after];
  return isSameVersion(base, version) ? undefined : { path, base, version, authors: authorsOf(own), parts: new Map() };
}

export interface StagedStep extends StepLabel {
  /** Its first and last positions in the log. */
  from: number;
  to: number;
  /** Sorted. */
  files: string[];
}

const openPathRow = stepRow.extend({ path: z.string() });

/** The steps of which something is staged, oldest first, or just the one named. Only files whose edits may cancel out are read. */
export function stagedSteps(layer: StagedLayer, name: string | null = null): StagedStep[] {
  const { store, layerId } = layer;
  const rows = store.all(
    openPathRow,
    `SELECT position, name, kind, title, path FROM steps CROSS JOIN step_edits USING (layer_id, position)
     WHERE layer_id = ? AND name = coalesce(?, name) AND closed_by IS NULL ORDER BY position`,
    layerId,
    name,
  );
  const staged = new Set(rows.length > 0 ? changedFiles(store, layerId) : []);
  const read = historyReader(layer);
  for (const path of new Set(rows.map((row) => row.path)).difference(staged))
    // Edits of one step that cancel out, as when a run's pick changes, leave nothing of it in the file.
    if (new Set(read(path).edits.map((edit) => edit.name)).size > 1) staged.add(path);
  const steps = new Map<string, StagedStep>();
  for (const { position, path, ...label } of rows.filter((row) => staged.has(row.path))) {
    const step = steps.get(label.name) ?? { ...label, from: position, to: position, files: [] };
    step.to = position;
    step.files.push(path);
    steps.set(label.name, step);
  }
  return [...steps.values()].map((step) => ({ ...step, files: [...new Set(step.files)].toSorted() }));
}

/** A step, with those that it builds on: every earlier one, whole, and whatever these build on in turn. */
export function stepsThrough(steps: StagedStep[], name: string): StagedStep[] {
  let end = steps.find((step) => step.name === name)?.to ?? -1;
  return steps.filter(({ from, to }) => from <= end && (end = Math.max(end, to)) >= 0);
}

/** The files that a layer or one of its steps stages. A run's layer stands for its step. */
export function filesStagedBy(store: Store, workspace: string, layerId: number): string[] {
  const { parentId, stepName } = getLayer(store, layerId);
  if (parentId === null || stepName === null) return changedFiles(store, layerId);
  return stagedSteps({ store, workspace, layerId: parentId }, stepName)[0]?.files ?? [];
}

export function findStep(store: Store, name: string): (Step & { layerId: number }) | undefined {
  const sql = `SELECT layer_id AS layerId, position, name, kind, title FROM steps
    WHERE name = ? AND kind NOT IN ('apply', 'discard') LIMIT 1`;
  return store.get(stepRow.extend({ layerId: z.number() }), sql, name);
}

/** The latest apply that took something of a step, and can still be undone. */
export function lastApplyOfStep(store: Store, name: string): number | undefined {
  return store.get(
    numericIdRow,
    `SELECT applies.id FROM steps AS own JOIN step_edits USING (layer_id, position)
     JOIN steps AS closer ON closer.layer_id = own.layer_id AND closer.position = closed_by
     JOIN applies ON applies.id = closer.apply_id WHERE own.name = ? ORDER BY applies.id DESC LIMIT 1`,
    name,
  );
}
