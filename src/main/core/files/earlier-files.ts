import { countRow, newId } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { changedEntry, changedFiles, entryPaths, getLayer, putEntry, type Entry, type StagedLayer } from './layers.ts';
import { foldersAbove } from './paths.ts';
import { restage } from './restage.ts';
import { withoutFolder, type StagedFile } from './staged-files.ts';
import {
  addStep,
  allEdits,
  allSteps,
  authorsOf,
  historyReader,
  insertStep,
  pathsEditedSince,
  putEdit,
  readSide,
  takeBack,
  type Edit,
} from './steps.ts';
import { CONFLICT, mergeVersions } from './three-way.ts';
import { isSameVersion, type Version } from './version.ts';

// A conversation's files as they stood at a mark in its log of steps. A rewind leaves applied work in place, but here every
// later edit is taken back, whether it has since been applied or discarded. The person's own edits to the folder stay.

/** What merges into a run's layer from here on is logged after the mark returned. Undefined for a run that is no step. */
export function markRun(store: Store, runLayerId: number): number | undefined {
  const { parentId, stepName: name, stepTitle: title } = getLayer(store, runLayerId);
  if (parentId === null || name === null) return undefined;
  return addStep(store, parentId, { name, kind: 'run', title: title ?? name });
}

/** Why the log no longer tells what happened since a run set these marks, in this order, if it does not. */
export function lossSince({ store, layerId }: StagedLayer, runId: string, marks: number[]): string | undefined {
  const own = new Set(allSteps(store, layerId).flatMap(({ name, position }) => (name === runId ? position : [])));
  if (!marks.every((mark) => own.has(mark))) return 'its conversation was rewound to before that';
  const forgotten = store.one(
    countRow,
    `SELECT count(*) AS count FROM steps
     WHERE layer_id = ? AND position > ? AND apply_id IS NOT NULL AND apply_id NOT IN (SELECT id FROM applies)`,
    layerId,
    marks.at(-1) ?? 0,
  );
  return forgotten > 0 ? 'its conversation has had more applies since than Undo keeps' : undefined;
}

export interface EarlierFile extends Entry {
  path: string;
  /** The edits that were staged at the mark, and the file without them. */
  edits: Edit[];
  start: Version | null;
}

/** Every file that was staged at the mark or has been edited since. Its base is what the folder has today. */
export function* filesAt(layer: StagedLayer, mark: number, within?: string[]): Generator<EarlierFile> {
  const { store, layerId } = layer;
  const read = historyReader(layer);
  const staged = new Set(changedFiles(store, layerId));
  for (const path of among([...staged.union(new Set(pathsEditedSince(store, layerId, 0)))], within)) {
    const all = allEdits(store, layerId, path);
    const relevant = all.filter(({ closedBy }) => closedBy === null || closedBy >= mark);
    if (relevant.length === 0 && !staged.has(path)) continue;
    const edits = relevant.filter(({ position }) => position < mark);
    const later = relevant.slice(edits.length);
    const { entry } = read(path);
    const [first, last] = [relevant[0], all.at(-1)];
    const logged = () => readSide(store, later[0] ? later[0].old : (last?.new ?? null));

    // The folder may be back where it began, as after a discard, or after an apply that git then reverted.
    const isAtStart = first && !staged.has(path) && isSameVersion(entry.version, readSide(store, first.old));
    let { base } = entry;
    let version = isAtStart ? logged() : takeBack(store, entry.version, later);
    if (version === CONFLICT) {
      // The person has changed the same lines. The file keeps its old base, and so shows as a conflict with the folder.
      const open = relevant.find(({ closedBy }) => closedBy === null);
      [base, version] = [readSide(store, open ? open.old : (last?.new ?? null)), logged()];
    }
    const start = takeBack(store, version, edits);
    yield {
      ...entry,
      path,
      base,
      version,
      edits,
      start: start === CONFLICT ? readSide(store, edits[0]?.old ?? null) : start,
    };
  }
}

/** The files at or under any of `within`; without it, all of them. */
function among(files: string[], within: string[] | undefined): string[] {
  const wanted = new Set(within ?? ['']);
  return files.filter((file) => [file, ...foldersAbove(file), ''].some((path) => wanted.has(path)));
}

interface Copy {
  /** The empty layer of a new conversation. */
  layerId: number;
  /** A step's new name. Any other gets one of its own. */
  names: Map<string, string>;
  /** The new layers of those who made edits. */
  authors: Map<number, number>;
}

const FIRST_STEP = 'Back to the files at the fork';

/** Gives a new conversation the files and steps as they stood at a mark. Earlier marks hold in the copy too. */
export function copyFilesAt(from: StagedLayer, mark: number, { layerId, names, authors }: Copy): void {
  const { store } = from;
  const renamed = new Map(names);
  const steps = allSteps(store, from.layerId).filter(
    ({ position, kind }) => position < mark && kind !== 'apply' && kind !== 'discard',
  );
  if (steps[0]?.position !== 0) steps.unshift({ position: 0, name: '', kind: 'turn', title: FIRST_STEP });
  for (const step of steps) {
    const name = renamed.get(step.name) ?? newId('step');
    renamed.set(step.name, name);
    insertStep(store, layerId, { ...step, name }, null);
  }

  for (const path of entryPaths(store, from.layerId)) {
    const entry = changedEntry(store, from.layerId, path);
    if (entry) putEntry(store, layerId, path, entry);
  }
  const moved = (ids: number[]) => ids.map((id) => authors.get(id) ?? layerId);
  const entries = new Map<string, Entry>();
  for (const { path, edits, start, ...entry } of filesAt(from, mark)) {
    entries.set(path, { ...entry, authors: edits.length > 0 ? moved(authorsOf(edits)) : [layerId] });
    // Applied work is in the folder. A first step takes it out, so that the inherited steps show what they showed before.
    putEdit(store, layerId, 0, path, { base: withoutFolder(entry.base), version: start });
    for (const edit of edits) {
      const sides = { base: readSide(store, edit.old), version: readSide(store, edit.new) };
      putEdit(store, layerId, edit.position, path, { ...sides, authors: moved(edit.authors) });
    }
  }
  restage({ ...from, layerId }, entries);
  store.run('UPDATE layers SET output_from = ? WHERE id = ?', from.layerId, layerId);
}

/** What one step did from one mark up to another, whatever has become of it since. */
export function* editsBetween(
  { store, layerId }: StagedLayer,
  step: string,
  [from, to]: [number, number],
  within?: string[],
): Generator<StagedFile> {
  for (const path of among(pathsEditedSince(store, layerId, from), within)) {
    const edits = allEdits(store, layerId, path).filter(
      ({ name, position }) => name === step && position >= from && position < to,
    );
    const [first, ...rest] = edits;
    if (!first) continue;
    const base = readSide(store, first.old);
    // Others may have edited the file in between, and their lines are left out where they can be.
    const version = rest.reduce(
      (soFar, edit) => {
        const merged = mergeVersions(readSide(store, edit.old), soFar, readSide(store, edit.new));
        return merged === CONFLICT ? readSide(store, edit.new) : merged;
      },
      readSide(store, first.new),
    );
    if (!isSameVersion(base, version)) yield { path, base, version, authors: authorsOf(edits), parts: new Map() };
  }
}
