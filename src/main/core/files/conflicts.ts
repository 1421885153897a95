import { z } from 'zod';
import type { Conflict } from '../../../shared/changes.ts';
import type { Store } from '../../platform/database/store.ts';
import { planWrite } from './apply/plan.ts';
import { realFolderOf } from './layer-tree.ts';
import { changedFiles, versionRow, type Entry } from './layers.ts';
import { splitLines } from './lines.ts';
import { stagedFile, withoutFolder } from './staged-files.ts';
import { bytesIn, changedLines, mergeLines, plainText, type Clash, type LineMerge } from './three-way.ts';
import { fingerprintOf, type Version } from './version.ts';

// In a conflict with the folder, `ours` is the staged side and `theirs` is the person's.

/** What an apply of these files, or of all that a layer stages, would refuse. It writes nothing. */
export function conflictsOf(
  { store, workspace, layerId }: { store: Store; workspace: string; layerId: number },
  staged = changedFiles(store, layerId).map((path) => stagedFile(store, layerId, path)),
): Conflict[] {
  const files = new Map(staged.map((file) => [file.path, file]));
  return planWrite(realFolderOf(store, workspace), { files, mayRemove: () => true, folders: new Map() }).conflicts;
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
const pathRow = z.object({ path: z.string() }).transform(({ path }) => path);

export function noteAsked(store: Store, layerId: number, path: string, { base }: Entry, found: Version | null): void {
  const sql =
    'INSERT OR REPLACE INTO asked_conflicts (layer_id, path, base, kind, mode, content) VALUES (?, ?, ?, ?, ?, ?)';
  store.run(sql, layerId, path, printOf(base), found?.kind ?? null, found?.mode ?? null, found?.content ?? null);
}

export function forgetAsked(store: Store, layerId: number, path: string): void {
  store.run('DELETE FROM asked_conflicts WHERE layer_id = ? AND path = ?', layerId, path);
}

export function askedPaths(store: Store, layerId: number): Set<string> {
  return new Set(store.all(pathRow, 'SELECT path FROM asked_conflicts WHERE layer_id = ?', layerId));
}

/** The person's version that an agent was given for this entry. It is undefined if none was asked. */
export function askedVersion(store: Store, layerId: number, path: string, { base }: Entry): Version | null | undefined {
  const sql = 'SELECT kind, mode, content FROM asked_conflicts WHERE layer_id = ? AND path = ? AND base = ?';
  return store.get(versionRow, sql, layerId, path, printOf(base));
}

/** `entry` replaces `earlier`. Returns it with each conflict settled that an agent was asked about and has rewritten. */
export function withAnswerTaken(store: Store, layerId: number, path: string, earlier: Entry, entry: Entry): Entry {
  const found = askedVersion(store, layerId, path, earlier);
  forgetAsked(store, layerId, path);
  if (found === undefined) return entry;
  const merge = linesInConflict(entry, found);
  const before = withoutFolder(earlier.version);
  if (!found || !merge || !before || !entry.version) return { ...entry, base: found };

  const linesOf = ({ content }: Version) => splitLines(plainText(content));
  const edits = changedLines(linesOf(before), linesOf(entry.version));
  const isRewritten = ({ ours, oursStart }: Clash) =>
    edits.some(({ start, end }) => start <= oursStart + ours.length && end >= oursStart);
  const settled = withClashesSettled(entry, found, merge, (clash) => (isRewritten(clash) ? clash.ours : undefined));
  if (!clashesOf(merge).every(isRewritten)) noteAsked(store, layerId, path, settled, found);
  return settled;
}
