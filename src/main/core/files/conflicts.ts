import type { Conflict } from '../../../shared/changes.ts';
import { textRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { planWrite } from './apply/plan.ts';
import { FileRefusal } from './file-error.ts';
import { realFolderOf } from './layer-tree.ts';
import { changedEntry, changedFiles, getLayer, versionRow, type Entry, type StagedLayer } from './layers.ts';
import { splitLines } from './lines.ts';
import type { RealFolder } from './real-folder.ts';
import { stagedFile, withoutFolder } from './staged-files.ts';
import { bytesIn, changedLines, mergeLines, plainText, type Clash, type LineMerge } from './three-way.ts';
import { fingerprintOf, isSameVersion, type Version } from './version.ts';
import { holdsTheirEdit } from './words.ts';

// In a conflict with the folder, `ours` is the staged side and `theirs` is the person's.

/** What an apply of these files, or of all that a layer stages, would refuse. It writes nothing. */
export function conflictsOf(
  { store, workspace, layerId }: StagedLayer,
  staged = changedFiles(store, layerId).map((path) => stagedFile(store, layerId, path)),
): Conflict[] {
  const files = new Map(staged.map((file) => [file.path, file]));
  try {
    return planWrite(realFolderOf(store, workspace), { files, mayRemove: () => true, folders: new Map() }).conflicts;
  } catch (error) {
    if (!(error instanceof FileRefusal)) throw error;
    // A file that cannot be read must not hide the others.
    if (staged.length > 1) return staged.flatMap((file) => conflictsOf({ store, workspace, layerId }, [file]));
    return staged.map(({ path }) => ({ path, reason: error.message }));
  }
}

/** Undefined where the conflict is about the file as a whole. Two new files are merged as if from an empty one. */
export function linesInConflict({ base, version }: Entry, found: Version | null): LineMerge | undefined {
  if (version?.kind !== 'file' || found?.kind !== 'file' || (base && base.kind !== 'file')) return undefined;
  return mergeLines(base?.content ?? new Uint8Array(), version.content, found.content);
}

export function clashesOf(merge: LineMerge | undefined): Clash[] {
  return merge?.regions.filter((region) => typeof region !== 'string') ?? [];
}

export function joinRegions({ regions }: LineMerge, linesFor: (clash: Clash) => string[]): string {
  return regions.map((region) => (typeof region === 'string' ? region : linesFor(region).join(''))).join('');
}

/** The staged mode, unless only the person changed it. */
export function settledMode({ base, version }: Entry, found: Version): number {
  return !version || version.mode === base?.mode ? found.mode : version.mode;
}

/**
 * The entry once it stands on the person's file, with `choose`'s lines for each clash. A clash for which it gives none
 * keeps its old lines in the base, and so is still a conflict.
 */
export function withClashesSettled(
  entry: Entry,
  found: Version,
  merge: LineMerge,
  choose: (clash: Clash) => string[] | undefined,
): Entry {
  const open = new Set(clashesOf(merge).filter((clash) => !choose(clash)));
  const baseParts: string[][] = [];
  let at = 0;
  for (const { base, theirs, theirsStart } of open) {
    baseParts.push(merge.theirs.slice(at, theirsStart), base);
    at = theirsStart + theirs.length;
  }
  const baseText = [...baseParts, merge.theirs.slice(at)].flat().join('');
  const text = joinRegions(merge, (clash) => choose(clash) ?? clash.ours);
  return {
    ...entry,
    base: open.size === 0 ? found : entry.base && { ...found, content: bytesIn(merge.theirStyle, baseText) },
    version: { kind: 'file', mode: settledMode(entry, found), content: bytesIn(merge.style, text) },
  };
}

// An agent that is asked to settle a conflict only edits the file. Its edit of the lines in conflict is its answer.

const printOf = (base: Version | null) => (base ? fingerprintOf(base) : '');

export function noteAsked(store: Store, layerId: number, path: string, { base }: Entry, found: Version | null): void {
  const sql =
    'INSERT OR REPLACE INTO asked_conflicts (layer_id, path, base, kind, mode, content) VALUES (?, ?, ?, ?, ?, ?)';
  store.run(sql, layerId, path, printOf(base), found?.kind ?? null, found?.mode ?? null, found?.content ?? null);
}

export function forgetAsked(store: Store, layerId: number, path: string): void {
  store.run('DELETE FROM asked_conflicts WHERE layer_id = ? AND path = ?', layerId, path);
}

export function forgetAllAsked(store: Store, layerId: number): void {
  store.run('DELETE FROM asked_conflicts WHERE layer_id = ?', layerId);
}

/** The person's version that an agent was given for this entry. It is undefined if none was asked. */
export function askedVersion(store: Store, layerId: number, path: string, { base }: Entry): Version | null | undefined {
  const sql = 'SELECT kind, mode, content FROM asked_conflicts WHERE layer_id = ? AND path = ? AND base = ?';
  return store.get(versionRow, sql, layerId, path, printOf(base));
}

/**
 * Call it before `writes` are staged. It returns the entries that take the place of those that settle a conflict.
 */
export function takeAnswers(
  store: Store,
  workspace: string | null,
  layerId: number,
  writes: Map<string, Entry>,
): Map<string, Entry> {
  const asked = new Set(store.all(textRow, 'SELECT path AS text FROM asked_conflicts WHERE layer_id = ?', layerId));
  const folder = workspace !== null && getLayer(store, layerId).parentId === null && realFolderOf(store, workspace);
  const answers = new Map<string, Entry>();
  for (const [path, { version }] of writes) {
    if (version?.kind === 'directory' || !(folder || asked.has(path))) continue;
    const earlier = changedEntry(store, layerId, path);
    const given = earlier && asked.has(path) ? askedVersion(store, layerId, path, earlier) : undefined;
    if (asked.has(path)) forgetAsked(store, layerId, path);
    if (!earlier) continue;
    let entry: Entry = { ...earlier, version };
    if (given !== undefined) {
      const answer = answerOf(earlier, entry, given);
      entry = answer.entry;
      if (!answer.isWhole) noteAsked(store, layerId, path, entry, given);
    } else if (folder) entry = withCombinedLines(folder, path, earlier, entry);
    if (isSameVersion(entry.base, earlier.base)) continue;
    answers.set(path, entry);
  }
  return answers;
}

function answerOf(earlier: Entry, entry: Entry, found: Version | null): { entry: Entry; isWhole: boolean } {
  const merge = linesInConflict(entry, found);
  const before = withoutFolder(earlier.version);
  if (!found || !merge || !before || !entry.version) return { entry: { ...entry, base: found }, isWhole: true };
  const isRewritten = rewrittenIn(before, entry.version);
  const settled = withClashesSettled(entry, found, merge, (clash) => (isRewritten(clash) ? clash.ours : undefined));
  return { entry: settled, isWhole: clashesOf(merge).every(isRewritten) };
}

/** An agent that was not asked may know nothing of the person's lines. So only lines that hold their whole edit are settled. */
function withCombinedLines(folder: RealFolder, path: string, earlier: Entry, entry: Entry): Entry {
  if (earlier.version?.kind !== 'file' || !entry.version) return entry;
  let found;
  try {
    found = withoutFolder(folder.read(path));
  } catch (error) {
    if (!(error instanceof FileRefusal)) throw error;
  }
  const merge = found && !isSameVersion(found, entry.base) ? linesInConflict(entry, found) : undefined;
  if (!found || !merge) return entry;
  const combined = clashesOf(merge).filter(holdsTheirEdit).filter(rewrittenIn(earlier.version, entry.version));
  if (combined.length === 0) return entry;
  return withClashesSettled(entry, found, merge, (clash) => (combined.includes(clash) ? clash.ours : undefined));
}

function rewrittenIn(before: Version, after: Version): (clash: Clash) => boolean {
  const linesOf = ({ content }: Version) => splitLines(plainText(content));
  const edits = changedLines(linesOf(before), linesOf(after));
  return ({ ours, oursStart }) => edits.some(({ start, end }) => start <= oursStart + ours.length && end >= oursStart);
}
