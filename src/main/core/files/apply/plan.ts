import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Conflict } from '../../../../shared/changes.ts';
import { withBytesSpelt } from '../../../../shared/file-names.ts';
import { formatNumber, listInWords } from '../../../../shared/format.ts';
import { resourcePath } from '../../../platform/config/package-root.ts';
import { currentBranch, unfinishedOperation } from '../git.ts';
import type { Entry } from '../layers.ts';
import { MAX_MERGED_BYTES, MEBIBYTE } from '../limits.ts';
import { foldersAbove, joinPath, splitPath } from '../paths.ts';
import { IN_GIT_FOLDER } from '../permissions.ts';
import { withoutFolder } from '../staged-files.ts';
import { changedLines, CONFLICT, isMergeable, mergeLines, mergeVersions, type Clash } from '../three-way.ts';
import type { Tree } from '../tree.ts';
import { DIRECTORY, fingerprintOf, isSameVersion, type Kind, type Version } from '../version.ts';
import { statIfPresent } from './disk.ts';

export interface Wanted {
  /** Files and links only. */
  files: Map<string, Entry>;
  /** Whether a folder goes once this has emptied it. */
  mayRemove(folder: string): boolean;
  /** Folders to make even if nothing goes into them, with their modes. */
  folders: Map<string, Version>;
  /** How to make a folder that a file needs. */
  folderAt?(path: string): Version | null;
}

export interface Plan {
  /** For each path that changes, folders included: what the disk has as the base, and what it is to have. */
  steps: Map<string, Entry>;
  merged: string[];
  conflicts: Conflict[];
}

/** Works out how a folder takes changes, merged with whatever it has come to hold since they were made. */
export function planWrite(disk: Tree, wanted: Wanted): Plan {
  const plan: Plan = { steps: new Map(), merged: [], conflicts: [] };
  for (const [path, entry] of wanted.files) planFile(disk, plan, path, entry);
  const needed = makeFolders(disk, plan, wanted);
  removeFolders(disk, plan, (folder) => wanted.mayRemove(folder) && !needed.has(folder));
  return plan;
}

function planFile(disk: Tree, { steps, merged, conflicts }: Plan, path: string, { base, version }: Entry): void {
  if (IN_GIT_FOLDER.test(path) || /(?:^|\/)\.{0,2}(?:\/|$)/.test(path)) {
    conflicts.push({ path, reason: 'Nothing is ever written into .git or outside the workspace.' });
    return;
  }
  const found = disk.read(path);
  const theirs = withoutFolder(found);
  const result = mergeVersions(base, version, theirs);
  if (result === CONFLICT) {
    const link = foldersAbove(path).find((folder) => disk.kindOf(folder) === 'link');
    conflicts.push({ path, reason: link ? inTheWay(link, 'link') : conflictReason(base, version, found) });
  } else if (!isSameVersion(result, theirs)) {
    steps.set(path, { base: found, version: result });
    if (!isSameVersion(result, version)) merged.push(path);
  }
}

/** Returns every folder that something is put in. */
function makeFolders(disk: Tree, { steps, conflicts }: Plan, wanted: Wanted): Set<string> {
  const restored = wanted.folders;
  const newFolder = (path: string) => {
    const version = restored.get(path) ?? wanted.folderAt?.(path);
    return version?.kind === 'directory' ? version : DIRECTORY;
  };
  const needed = new Set<string>();
  const files = [...steps].flatMap(([path, { version }]) => (version ? path : []));
  for (const path of [...files, ...restored.keys()]) {
    for (const folder of [...(restored.has(path) ? [path] : []), ...foldersAbove(path)]) {
      const step = steps.get(folder);
      const kind = step ? step.version?.kind : disk.kindOf(folder);
      if (!kind) steps.set(folder, { base: step?.base ?? null, version: newFolder(folder) });
      else if (kind !== 'directory' && !restored.has(path)) conflicts.push({ path, reason: inTheWay(folder, kind) });
      needed.add(folder);
    }
  }
  return needed;
}

function removeFolders(disk: Tree, { steps, conflicts }: Plan, mayRemove: (folder: string) => boolean): void {
  const contentsOf = (folder: string) => [...disk.list(folder).keys()].map((name) => joinPath(folder, name));
  const isGone = (path: string) => steps.get(path)?.version === null;
  const remove = (folder: string, version: Version | null = null) =>
    steps.set(folder, { base: { ...DIRECTORY, mode: disk.details(folder).mode }, version });

  /** Gives a file that stays in a folder, or else removes the folders in it. */
  function clear(folder: string): string | undefined {
    for (const path of contentsOf(folder)) {
      if (isGone(path)) continue;
      const kept = disk.kindOf(path) === 'directory' ? clear(path) : path;
      if (kept) return kept;
      remove(path);
    }
    return undefined;
  }
  for (const [path, { base, version }] of steps) {
    if (base?.kind !== 'directory' || !version) continue;
    const kept = clear(path);
    if (kept) conflicts.push({ path, reason: `It would replace a folder that still holds ${kept}.` });
    else remove(path, version);
  }

  const above = new Set([...steps.keys()].filter(isGone).flatMap((path) => [...foldersAbove(path)]));
  for (const folder of [...above].toSorted().toReversed()) {
    if (!steps.has(folder) && mayRemove(folder) && contentsOf(folder).every(isGone)) remove(folder);
  }
}

function inTheWay(folder: string, kind: keyof typeof KIND_NAMES): string {
  return `${folder} is a ${KIND_NAMES[kind]} in your folder, and nothing is written through it.`;
}

const MAX_NAMED_RANGES = 10;
const KIND_NAMES: Record<Kind, string> = { file: 'file', directory: 'folder', link: 'link' };

/** Why a change does not fit with what the person has. Lines are counted in the person's file. */
function conflictReason(base: Version | null, ours: Version | null, theirs: Version | null): string {
  if (!theirs) return 'It is no longer in your folder.';
  if (!base) return `Your folder already has a different ${KIND_NAMES[theirs.kind]} there.`;
  if (theirs.kind !== base.kind) return `You replaced it with a ${KIND_NAMES[theirs.kind]}.`;
  if (!ours) return 'You changed it, and it would be deleted.';
  if (ours.kind !== base.kind) return `You changed it, and it would be replaced with a ${KIND_NAMES[ours.kind]}.`;
  if (base.kind === 'link') return 'You pointed the link elsewhere too.';
  if (new Set([base.mode, ours.mode, theirs.mode]).size === 3) {
    return `You changed its mode too, to ${theirs.mode.toString(8)}.`;
  }

  if (![base, ours, theirs].every(({ content }) => isMergeable(content))) {
    return `You changed it too, and only text up to ${MAX_MERGED_BYTES / MEBIBYTE} MiB can be merged.`;
  }
  const merge = mergeLines(base.content, ours.content, theirs.content);
  if (!merge) return 'You changed it too, and so many changes to so repetitive a file cannot be merged.';
  return clashReason(merge.regions.filter((region) => typeof region !== 'string'));
}

/** A clash spans the lines of both sides, so only the person's own changes within it are named. */
export function clashReason(clashes: Clash[]): string {
  const places = clashes.flatMap(({ base, theirs, theirsStart }) =>
    changedLines(base, theirs).map(({ start, end }) => describeLines(theirsStart + start, end - start)),
  );
  const more = places.length - MAX_NAMED_RANGES;
  return `You changed ${listInWords([...places.slice(0, MAX_NAMED_RANGES), ...(more > 0 ? [`${more} more`] : [])])} too.`;
}

function describeLines(start: number, length: number): string {
  if (length === 0) return start === 0 ? 'the start' : `what followed line ${start}`;
  return length === 1 ? `line ${start + 1}` : `lines ${start + 1} to ${start + length}`;
}

// What a person should know before an apply or an undo, though it is no conflict.

const MAX_NAMED_FILES = 5;

/** `done` is what happened to the entries on their branches: they were staged, or applied. */
export function checkoutWarnings(workspace: string, entries: Entry[], done: string): string[] {
  const now = currentBranch(workspace);
  const others = new Set(entries.flatMap(({ branch }) => (branch && branch !== now ? branch : [])));
  const operation = unfinishedOperation(workspace);
  return [
    ...(now && others.size > 0
      ? [`These changes were ${done} on ${listInWords(others)}, and your folder is on ${now}.`]
      : []),
    ...(operation ? [`A ${operation} is under way in your folder, and these changes can get mixed into it.`] : []),
  ];
}

const WORKFLOW_FILE = /^\.(?:quarterdeck|clarvis)\/workflows\/([^/]+)(?:\/workflow\.md)?$/i;

/** Workflows need no trust, so nothing else would tell the person that a name they know has come to mean another. */
export function builtInWarnings(files: Map<string, Entry>): string[] {
  return [...files].flatMap(([path, { base, version }]) => {
    const name = WORKFLOW_FILE.exec(path)?.[1]?.toLowerCase();
    const takesName = name !== undefined && version && !base && readdirSync(resourcePath('workflows')).includes(name);
    return takesName ? `${path} takes the place of the built-in ${name} workflow in this workspace.` : [];
  });
}

/** Writing into the shared file instead would not be atomic, and would change files outside the workspace. */
export function hardLinkWarnings(workspace: string, steps: Map<string, Entry>): string[] {
  const hasOtherNames = (path: string) => (statIfPresent(join(workspace, path))?.nlink ?? 0) > 1;
  const linked = [...steps].flatMap(([path, { base }]) => (base?.kind === 'file' && hasOtherNames(path) ? path : []));
  if (linked.length === 0) return [];
  return [
    `This splits the hard links of ${nameSome(linked)}. The other names keep the old content, and Undo does not join them again.`,
  ];
}

/** `lost` has, by path, what the system refused to give to the new version. */
export function attributeWarnings(lost: Map<string, string[]>): string[] {
  const byLoss = Map.groupBy(lost.keys(), (path) => listInWords(lost.get(path) ?? []));
  return [...byLoss].map(([what, paths]) => `Your account is not allowed to keep the ${what} of ${nameSome(paths)}.`);
}

export function nameSome(paths: string[]): string {
  const more = paths.length - MAX_NAMED_FILES;
  const named = paths.slice(0, MAX_NAMED_FILES).map(withBytesSpelt);
  return listInWords(more > 0 ? [...named, `${formatNumber(more)} more`] : named);
}

type Sighting = [path: string, version: Version];

const nameOf = (path: string) => splitPath(path).name;

/** What tells that two files are one, from the surest sign to the least sure. */
const SIGNS: ((file: Sighting) => string)[] = [
  ([path, version]) => `${nameOf(path)}/${fingerprintOf(version)}`,
  ([, version]) => fingerprintOf(version),
  ([path, { kind }]) => `${nameOf(path)}/${kind}`,
];

/** A layer holds a move as a deletion and an addition. Like git, this pairs them again: new paths, with their old ones. */
export function findMoves(steps: Map<string, Entry>): Map<string, string> {
  const gone = new Map<string, Version>();
  const added = new Map<string, Version>();
  for (const [path, { base, version }] of [...steps].toSorted(([one], [other]) => (one < other ? -1 : 1))) {
    if (base?.kind === version?.kind) continue;
    if (base && base.kind !== 'directory') gone.set(path, base);
    if (version && version.kind !== 'directory') added.set(path, version);
  }

  const moves = new Map<string, string>();
  for (const sign of SIGNS) {
    if (gone.size === 0 || added.size === 0) break;
    const origins = Map.groupBy(gone, sign);
    for (const [key, arrivals] of Map.groupBy(added, sign)) {
      // Files that move together stay in the same order.
      for (const [index, [to]] of arrivals.entries()) {
        const from = origins.get(key)?.[index]?.[0];
        if (from === undefined) break;
        moves.set(to, from);
        pairFolders(steps, moves, from, to);
        gone.delete(from);
        added.delete(to);
      }
    }
  }
  return moves;
}

/** A folder has moved if it goes, and a file from it arrives in a new one of the same mode. */
function pairFolders(steps: Map<string, Entry>, moves: Map<string, string>, from: string, to: string): void {
  const [origin, arrival] = [splitPath(from).folder, splitPath(to).folder];
  const [old, made] = [steps.get(origin)?.base, steps.get(arrival)?.version];
  if (old?.kind !== 'directory' || made?.kind !== 'directory' || old.mode !== made.mode || moves.has(arrival)) return;
  moves.set(arrival, origin);
  if (nameOf(origin) === nameOf(arrival)) pairFolders(steps, moves, origin, arrival);
}
