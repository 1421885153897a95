import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { getSystemErrorMessage } from 'node:util';
import Database from 'better-sqlite3';
import { messageOf, Refusal } from '../../../../shared/errors.ts';
import { withBytesSpelt } from '../../../../shared/file-names.ts';
import { newId } from '../../../platform/database/columns.ts';
import type { Entry, StagedLayer } from '../layers.ts';
import { foldersAbove } from '../paths.ts';
import { fingerprintOf, type Version } from '../version.ts';
import {
  attributesAt,
  checkReachable,
  create,
  exists,
  fingerprintAt,
  isSyncedTogether,
  remove,
  rename,
  statIfPresent,
  syncFilesystems,
  syncFolders,
  tryToLink,
  tryToSwap,
  type Attributes,
} from './disk.ts';
import {
  isReplacedAtOnce,
  makeScratch,
  noteInterruption,
  placeSteps,
  settleJournals,
  writeJournal,
  type PlacedStep,
} from './journal.ts';
import { attributeWarnings, findMoves, hardLinkWarnings } from './plan.ts';

type AttributesByPath = Map<string, Attributes | undefined>;

/**
 * `changes` has, for each path, what the disk has as the base and what it is to have. `restored` is for what comes back
 * after it was removed. Returns the attributes of the bases.
 */
export type Write = (changes: Map<string, Entry>, restored?: AttributesByPath) => AttributesByPath;

/** This is called with the warnings about a write before anything changes, and may throw to stop it. */
type Vet = (warnings: string[]) => void;

/**
 * A transaction that also covers a real folder: what `work` writes there stays only if the transaction commits. This is
 * the only way in which Quarterdeck changes a workspace's files. It must not be nested in another transaction.
 */
export function folderTransaction<Result>(layer: StagedLayer, vet: Vet, work: (write: Write) => Result): Result {
  const { store, workspace } = layer;
  const settle = () => settleJournals(store).get(workspace);
  let result: Result;
  try {
    // Recovery has its own transaction, so that its record survives if this write is refused.
    settle();
    result = store.transaction(() => {
      const failure = settle();
      if (failure) throw failure;
      return work((changes, restored) => writeFolder(layer, vet, changes, restored));
    });
  } catch (error) {
    throw settle() ?? (error instanceof Database.SqliteError ? unwritten(store.file, error) : error);
  }
  settle();
  return result;
}

/** Every step that needs disk space or can be refused comes first. Only renames follow. */
function writeFolder(
  { store, workspace: named, layerId }: StagedLayer,
  vet: Vet,
  changes: Map<string, Entry>,
  restored?: AttributesByPath,
): AttributesByPath {
  const [id, workspace] = [newId('apply'), fs.realpathSync.native(named)];
  const unplaced = [...changes]
    .toSorted(([one], [other]) => (one < other ? -1 : 1))
    .map(([path, { base, version }]) => ({
      path,
      base,
      attributes: base ? attempt(path, () => attributesAt(join(workspace, path))) : undefined,
      puts: version && fingerprintOf(version),
    }));
  const steps = placeSteps(workspace, id, unplaced);
  const replaced = new Map(steps.map(({ path, attributes }) => [path, attributes]));
  const moves = findMoves(changes);
  const attributesFor = ({ path, base, attributes }: PlacedStep, { kind }: Version) =>
    base?.kind === kind ? attributes : (restored?.get(path) ?? replaced.get(moves.get(path) ?? ''));

  attempt('The journal', () => writeJournal(store, { id, workspace, layerId, steps: unplaced }));
  const isTogether = isSyncedTogether(steps.length);
  const scratches = new Set<string>();
  const lost = new Map<string, string[]>();
  for (const step of steps) {
    attempt(step.path, () => {
      if (!scratches.has(step.scratch)) {
        checkReachable(step.scratch);
        makeScratch(step.scratch);
        scratches.add(step.scratch);
      }
      const version = changes.get(step.path)?.version;
      const refused = version ? create(step.incoming, version, attributesFor(step, version), !isTogether) : [];
      if (refused.length > 0) lost.set(step.path, refused);
    });
  }
  vet([...hardLinkWarnings(workspace, changes), ...attributeWarnings(lost)]);
  if (isTogether) attempt(workspace, () => syncFilesystems([...scratches]));

  renameAll(steps);
  attempt(workspace, () => syncFolders(steps.map(({ target }) => dirname(target))));
  store.run('INSERT INTO committed_writes (id) VALUES (?)', id);
  noteInterruption(store, layerId, null);
  return replaced;
}

/** A deletion that blocks no other step comes last, so that a moved file always exists under at least one name. */
function renameAll(steps: PlacedStep[]): void {
  // Many disks take such names for the same one.
  const folded = (path: string) => path.normalize().toLowerCase();
  const puts = steps.filter((step) => step.puts);
  const wanted = new Set(puts.map(({ path }) => folded(path)));
  const isInTheWay = ({ path }: PlacedStep) => [path, ...foldersAbove(path)].some((name) => wanted.has(folded(name)));
  const removals = steps.filter((step) => step.base && !isReplacedAtOnce(step)).toReversed();

  for (const step of removals) if (isInTheWay(step)) attempt(step.path, () => takeOut(step));
  for (const step of puts) attempt(step.path, () => put(step));
  for (const step of removals) if (!isInTheWay(step)) attempt(step.path, () => takeOut(step));
}

function takeOut({ base, target, outgoing }: PlacedStep): void {
  checkReachable(target);
  checkUnchanged(target, base);
  rename(target, outgoing);
  checkUnchanged(outgoing, base);
}

/** No rename goes over a file, since an editor may have just saved it. The base is checked again once it is out of reach. */
function put(step: PlacedStep): void {
  const { base, target, incoming, outgoing } = step;
  checkReachable(target);
  if (!isReplacedAtOnce(step)) return fill(step);
  checkUnchanged(target, base);
  rename(incoming, outgoing);
  if (tryToSwap(outgoing, target)) return checkUnchanged(outgoing, base);
  rename(outgoing, incoming);
  takeOut(step);
  fill(step);
}

/** Unlike a rename, a hard link fails if its name has just been taken. On macOS one to a link would be one to its target. */
function fill({ target, incoming }: PlacedStep): void {
  if (statIfPresent(incoming)?.isFile() && tryToLink(incoming, target)) return remove(incoming);
  if (exists(target)) throw new Refusal('something else is there, perhaps under a name in another letter case');
  rename(incoming, target);
}

function checkUnchanged(path: string, base: Version | null): void {
  if (!base || fingerprintAt(path) !== fingerprintOf(base)) throw new Refusal('it has just changed');
}

function attempt<Result>(what: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw unwritten(withBytesSpelt(what), error);
  }
}

function unwritten(what: string, error: unknown): Refusal {
  const errno = error instanceof Error && 'errno' in error ? error.errno : undefined;
  const cause = typeof errno === 'number' && errno < 0 ? getSystemErrorMessage(errno) : messageOf(error);
  return new Refusal(`${what} could not be written (${cause}), so nothing was changed. Fix that and try again.`, {
    cause: error,
  });
}
