import { shownPath, type ApplyOutcome } from '../../../../shared/changes.ts';
import { Refusal } from '../../../../shared/errors.ts';
import { plural } from '../../../../shared/format.ts';
import { currentBranch } from '../git.ts';
import { forgetFiles } from '../known-files.ts';
import { LayerTree, realFolderOf } from '../layer-tree.ts';
import {
  changedEntry,
  changedFiles,
  countRevision,
  entryPaths,
  familyOf,
  getLayer,
  layerExists,
  removeEntry,
  type Entry,
  type StagedLayer,
} from '../layers.ts';
import { foldersOf, restage, setEntry, withLayersFollowing } from '../restage.ts';
import { isFileChange, selectAmong, selectFiles, stagedFile, withoutFolder, type StagedFile } from '../staged-files.ts';
import {
  authorsOf,
  historyReader,
  keeping,
  logApply,
  logDiscard,
  logUndo,
  stagedSteps,
  stepsThrough,
  type Edit,
  type StagedStep,
} from '../steps.ts';
import { CONFLICT, mergeVersions } from '../three-way.ts';
import { isSameVersion, type Version } from '../version.ts';
import { appliedEntries, forgetApply, lastApply, recordApply } from './history.ts';
import { noteInterruption } from './journal.ts';
import { builtInWarnings, checkoutWarnings, nameSome, planWrite } from './plan.ts';
import { folderTransaction, type Write } from './write-folder.ts';

/** The callback is given the affected files, inside the same transaction. */
type Notify = (files: string[]) => void;

interface Choice {
  /** If this is left out, every file is chosen. */
  paths?: string[] | undefined;
  /** The name of one step of the layer's log. */
  step?: string | null;
  /** This is called with the chosen files, inside the same transaction, and may throw to refuse them. */
  vet?: (files: string[]) => void;
}

interface ApplyChoice extends Choice {
  /** Gives a version on the way to the staged one, which is applied in its place. The rest stays staged. */
  upTo?: (file: StagedFile) => Version | null;
  /** The layers of the workspace's other conversations, which may stage the same changes. */
  others?: number[];
}

/** The warnings that the person has agreed to. Any other warning stops the write. Undefined accepts them all. */
type Accepted = string[] | undefined;

/** Ends a transaction that the person has to be asked about. */
class Unaccepted extends Error {}

interface Selection {
  /** Each is measured from the folder. */
  files: StagedFile[];
  /** The paths that were asked for, without what they build on. */
  chosen: string[];
  /** The other steps that come along, each with those of its files that do. */
  buildsOn: StagedStep[];
  /** What stays staged in files that are taken only in part. */
  rests: Map<string, Entry>;
  /** The edits of the log that are taken. */
  leaving: { paths?: string[] | undefined; through?: number };
}

/** What an apply takes: a layer's files, or a step's together with all that it builds on. */
export function filesToApply(layer: StagedLayer, { paths, step, upTo }: ApplyChoice): Selection {
  if (step) return throughStep(layer, step, paths);
  const { store, layerId } = layer;
  const chosen = withFilesInTheWay(layer, selectFiles(store, layerId, paths), 'base');
  const rests = new Map<string, Entry>();
  const files = chosen.map((path) => {
    const file = stagedFile(store, layerId, path);
    const [top, version] = [file.parts.get(layerId), upTo ? upTo(file) : file.version];
    if (!top || isSameVersion(version, file.version)) return file;
    rests.set(path, { ...top, base: version });
    return { ...file, version, parts: new Map(file.parts).set(layerId, { ...top, version }) };
  });
  const whole = chosen.filter((path) => !rests.has(path));
  return { files, chosen, buildsOn: [], rests, leaving: { paths: paths || upTo ? whole : undefined } };
}

function throughStep(layer: StagedLayer, step: string, paths: string[] | undefined): Selection {
  const { store, layerId } = layer;
  const steps = stepsThrough(stagedSteps(layer), step);
  const through = Math.max(0, ...steps.map(({ to }) => to));
  const chosen = selectAmong(steps.find(({ name }) => name === step)?.files ?? [], paths);
  const all = new Set(steps.flatMap(({ files }) => files));
  const taken = paths ? new Set([...chosen, ...foldersOf(chosen).filter((path) => all.has(path))]) : all;
  const isTaken = ({ position }: Edit) => position <= through;
  const read = historyReader(layer);
  const rests = new Map<string, Entry>();
  const files = [...taken].toSorted().flatMap((path): StagedFile[] => {
    const { entry, edits } = read(path);
    const later = edits.filter((edit) => !isTaken(edit));
    const version = keeping(store, { entry, edits }, isTaken);
    if (version === CONFLICT) {
      const last = later.at(-1)?.name;
      throw new Refusal(`In ${shownPath(path)}, this step cannot be told apart from later ones. Apply them with it.`, {
        command: `quarterdeck changes apply ${last}`,
      });
    }
    const base = withoutFolder(entry.base);
    if (isSameVersion(version, base)) return [];
    const isWhole = isSameVersion(version, withoutFolder(entry.version));
    const part = isWhole ? entry : { ...entry, version, authors: authorsOf(edits.filter(isTaken)) };
    // A folder that has taken a file's place stays staged for what a later step puts in it.
    if (!isSameVersion(version, entry.version)) rests.set(path, { ...entry, base: version, authors: authorsOf(later) });
    return [{ path, base, version, authors: part.authors ?? [], parts: new Map([[layerId, part]]) }];
  });
  const buildsOn = steps
    .map((other) => ({ ...other, files: other.files.filter((path) => taken.has(path)) }))
    .filter((other) => other.name !== step && other.files.length > 0);
  return { files, chosen, buildsOn, rests, leaving: { paths: [...taken], through } };
}

/** Writes a layer's changes to the real folder, and takes them out of the layer: all that were named, or none. */
export function applyChanges(
  layer: StagedLayer,
  choice: ApplyChoice,
  notify: Notify,
  accepted?: Accepted,
): ApplyOutcome {
  const { store, workspace, layerId } = layer;
  return changeFolder(layer, accepted, (write, warn) => {
    const { files: selected, chosen, buildsOn, rests, leaving } = filesToApply(layer, choice);
    if (chosen.length === 0) throw new Refusal('Nothing is staged, so there is nothing to apply.');
    if (selected.length === 0) throw new Refusal('This only takes back earlier steps, so there is nothing to apply.');
    choice.vet?.(chosen);
    const staged = new Map(selected.map((file) => [file.path, file]));
    const files = [...staged.keys()];
    const taken = selected.flatMap(({ path, parts }) =>
      [...parts].map(([partId, entry]) => ({ ...entry, layerId: partId, path })),
    );
    warn([...buildsOn.map(describeTaken), ...checkoutWarnings(workspace, taken, 'staged'), ...builtInWarnings(staged)]);
    const seen = new LayerTree(store, layerId, workspace);
    const wanted = { files: staged, mayRemove: () => true, folders: new Map(), folderAt: seen.read.bind(seen) };
    const { steps, merged, conflicts } = planWrite(realFolderOf(store, workspace), wanted);
    if (conflicts.length > 0) return { files: [], merged: [], conflicts };

    const folders = foldersOf(files).flatMap((path) => {
      const entry = changedEntry(store, layerId, path);
      return entry && !isFileChange(entry) ? { ...entry, layerId, path } : [];
    });
    const copies = copiesOf(layer, choice.others ?? [], staged, steps);
    const work = () => {
      const replaced = write(steps);
      const branch = currentBranch(workspace);
      const written = [...steps].map(([path, step]) => ({
        ...step,
        layerId: null,
        path,
        branch,
        attributes: replaced.get(path),
      }));
      const applyId = recordApply(store, layerId, files.length, [...taken, ...folders, ...copies, ...written]);
      logApply(store, layerId, applyId, leaving);
      for (const entry of taken) removeEntry(store, entry.layerId, entry.path);
      for (const [path, rest] of rests) setEntry(store, layerId, path, rest);
    };
    withLayersFollowing(layer, files, work, { others: copies.map((copy) => copy.layerId) });
    notify(files);
    return { files, merged, conflicts };
  });
}

function describeTaken({ name, title, files }: StagedStep): string {
  return `This builds on "${title}" (${name}), and takes ${plural(files.length, 'file')} of that step along: ${nameSome(files)}.`;
}

/**
 * Other layers' entries that make some of the same changes, as after a fork or a pasted diff. Those changes stop being
 * staged there once the folder has them, so Undo has to give them back.
 */
function copiesOf(
  { store, layerId }: StagedLayer,
  others: number[],
  staged: Map<string, StagedFile>,
  steps: Map<string, Entry>,
) {
  const layers = [...new Set([...familyOf(store, layerId), ...others])].filter(
    (id) => id !== layerId && !getLayer(store, id).held,
  );
  return layers.flatMap((id) =>
    changedFiles(store, id).flatMap((path) => {
      const step = staged.get(path)?.parts.has(id) ? undefined : steps.get(path);
      const entry = step && changedEntry(store, id, path);
      if (!entry) return [];
      const followed = mergeVersions(entry.base, entry.version, step.version);
      if (followed === CONFLICT) return [];
      const undone = mergeVersions(step.version, followed, entry.base);
      return undone !== CONFLICT && isSameVersion(undone, entry.version) ? [] : { ...entry, layerId: id, path };
    }),
  );
}

/** Takes the layer's last apply back out of the folder, keeping what the person has done since, and stages it again. */
export function undoApply(
  layer: StagedLayer,
  notify: Notify,
  accepted?: Accepted,
  vet?: (applyId: number) => void,
): ApplyOutcome {
  const { store, workspace, layerId } = layer;
  return changeFolder(layer, accepted, (write, warn) => {
    const last = lastApply(store, layerId);
    if (!last) throw new Refusal('Nothing has been applied, so there is nothing to undo.');
    vet?.(last.id);
    const entries = appliedEntries(store, last.id);
    const written = new Map(entries.flatMap((entry) => (entry.layerId === null ? [[entry.path, entry] as const] : [])));
    warn(checkoutWarnings(workspace, [...written.values()], 'applied'));
    const { steps, merged, conflicts } = planWrite(realFolderOf(store, workspace), reversalOf(written));
    if (conflicts.length > 0) return { files: [], merged: [], conflicts };

    const files = entries
      .flatMap((entry) => (entry.layerId === layerId && isFileChange(entry) ? entry.path : []))
      .toSorted();
    const restaged = new Set(entries.map((entry) => `${entry.layerId} ${entry.path}`));
    const staged = entries.flatMap(({ layerId: id, ...entry }) =>
      id !== null && layerExists(store, id) ? { ...entry, id } : [],
    );
    const work = () => {
      write(steps, new Map([...written].map(([path, { attributes }]) => [path, attributes])));
      for (const entry of staged) stageAgain({ ...layer, layerId: entry.id }, entry);
    };
    const isSettled = (id: number, path: string) => restaged.has(`${id} ${path}`);
    withLayersFollowing(layer, files, work, { isSettled, others: staged.map(({ id }) => id) });
    logUndo(store, layerId, last.id, files);
    forgetApply(store, layerId, last.id);
    notify(files);
    return { files, merged, conflicts };
  });
}

/** Gathers the warnings of `work` and of its write, so that the person is asked about them all at once. */
function changeFolder(
  layer: StagedLayer,
  accepted: Accepted,
  work: (write: Write, warn: (warnings: string[]) => void) => ApplyOutcome,
): ApplyOutcome {
  const warnings: string[] = [];
  const warn = (more: string[]) => void warnings.push(...more);
  const vet = (more: string[]) => {
    warn(more);
    if (accepted && warnings.some((warning) => !accepted.includes(warning))) throw new Unaccepted();
  };
  try {
    const outcome = folderTransaction(layer, vet, (write) => work(write, warn));
    return warnings.length > 0 ? { ...outcome, warnings } : outcome;
  } catch (error) {
    if (error instanceof Unaccepted) return { files: [], merged: [], conflicts: [], warnings };
    throw error;
  }
}

/** Returns the files that were dropped. What a lower layer stages in them stays there. */
export function discardChanges(layer: StagedLayer, choice: Choice, notify: Notify): string[] {
  const { store, layerId } = layer;
  return store.transaction(() => {
    const files = choice.step ? discardStep(layer, choice.step, choice) : discardFiles(layer, choice);
    noteInterruption(store, layerId, null);
    notify(files);
    return files;
  });
}

const NOTHING_TO_DISCARD = 'Nothing is staged, so there is nothing to discard.';

function discardFiles(layer: StagedLayer, { paths, vet }: Choice): string[] {
  const { store, layerId } = layer;
  const files = withFilesInTheWay(layer, selectFiles(store, layerId, paths), 'version');
  if (files.length === 0) throw new Refusal(NOTHING_TO_DISCARD);
  vet?.(files);
  const reversals = files.map((path): [string, Entry] => {
    const entry = changedEntry(store, layerId, path);
    return [path, { base: entry?.version ?? null, version: entry?.base ?? null }];
  });
  logDiscard(store, layerId, new Map(reversals), { paths: paths && files });
  const dropped = paths ? files : entryPaths(store, layerId);
  withLayersFollowing(layer, dropped, () => dropped.forEach((path) => removeEntry(store, layerId, path)));
  countRevision(store, layerId);
  forgetFiles(store, layerId, files);
  return files;
}

/** Takes one step's edits out, and leaves those of the steps before and after it. */
function discardStep(layer: StagedLayer, step: string, { paths, vet }: Choice): string[] {
  const { store, layerId } = layer;
  const own = stagedSteps(layer, step)[0]?.files ?? [];
  const chosen = selectAmong(own, paths);
  const above = new Set(foldersOf(chosen));
  const files = [...new Set([...chosen, ...own.filter((path) => above.has(path))])].toSorted();
  if (files.length === 0) throw new Refusal(NOTHING_TO_DISCARD);
  vet?.(files);
  const read = historyReader(layer);
  const [entries, dropped] = [new Map<string, Entry>(), new Map<string, Entry>()];
  for (const path of files) {
    const { entry, edits } = read(path);
    const others = edits.filter(({ name }) => name !== step);
    const version = keeping(store, { entry, edits }, ({ name }) => name !== step);
    if (version === CONFLICT) {
      const later = others.at(-1);
      throw new Refusal(
        `Nothing was discarded, because "${later?.title}" builds on this step's edit of ${shownPath(path)}. Discard that first.`,
        { command: `quarterdeck changes discard ${later?.name}` },
      );
    }
    entries.set(path, { ...entry, version, authors: authorsOf(others) });
    dropped.set(path, { base: entry.version, version });
  }
  logDiscard(store, layerId, dropped, { paths: files, step });
  restage(layer, entries);
  return files;
}

/** Where a file and a folder swap places, what is in the folder cannot arrive while that side's file is there. */
function withFilesInTheWay({ store, layerId }: StagedLayer, files: string[], side: 'base' | 'version'): string[] {
  const inTheWay = foldersOf(files).filter((path) => withoutFolder(changedEntry(store, layerId, path)?.[side] ?? null));
  return [...new Set([...files, ...inTheWay])].toSorted();
}

function reversalOf(written: Map<string, Entry>) {
  const files = new Map<string, Entry>();
  const folders = new Map<string, Version>();
  for (const [path, step] of written) {
    if (isFileChange(step)) files.set(path, { base: withoutFolder(step.version), version: withoutFolder(step.base) });
    if (step.base?.kind === 'directory') folders.set(path, step.base);
  }
  return { files, folders, mayRemove: (folder: string) => written.get(folder)?.version?.kind === 'directory' };
}

/** An edit that has been staged on top of the applied one stays on top of it. */
function stageAgain(
  { store, layerId }: StagedLayer,
  { path, base, version, authors = [], branch }: Entry & { path: string },
): void {
  const later = changedEntry(store, layerId, path) ?? { base: version, version };
  const both = mergeVersions(later.base, later.version, version);
  const entry = {
    base,
    version: both === CONFLICT ? later.version : both,
    authors: [...authors, ...(later.authors ?? [])],
    branch,
  };
  setEntry(store, layerId, path, entry);
}
