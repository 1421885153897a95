import { isUtf8 } from 'node:buffer';
import { hash } from 'node:crypto';
import { z } from 'zod';
import type { Conflict } from '../../../shared/changes.ts';
import {
  MARKERS,
  withMarkers,
  type ConflictSide,
  type FileConflict,
  type Settlement,
} from '../../../shared/conflicts.ts';
import { Refusal } from '../../../shared/errors.ts';
import { formatNumber } from '../../../shared/format.ts';
import { getSession, viewOf, type Session } from '../../sessions/session.ts';
import { sendPrompt, setTreePaused } from '../../sessions/turns.ts';
import { jsonColumn } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { clashReason } from '../../core/files/apply/plan.ts';
import {
  askedVersion,
  clashesOf,
  conflictsOf,
  forgetAsked,
  joinRegions,
  linesInConflict,
  noteAsked,
  settledMode,
  withClashesSettled,
} from '../../core/files/conflicts.ts';
import { replaceEntries, watchDiscard } from '../../core/files/discards.ts';
import { statsOf } from '../../core/files/folder-history.ts';
import { foldersOf } from '../../core/files/restage.ts';
import { diskStamp } from '../../core/files/follow.ts';
import { realFolderOf } from '../../core/files/layer-tree.ts';
import { changedFiles, getLayer, stackOf, type Entry, type StagedLayer } from '../../core/files/layers.ts';
import { MAX_FILE_BYTES, MEBIBYTE } from '../../core/files/limits.ts';
import { byteText } from '../../core/files/lines.ts';
import { moveEdits, stagedSteps, stepsThrough } from '../../core/files/steps.ts';
import { secretMatcher } from '../../core/files/secret-files.ts';
import { commitChanges } from '../../core/files/stage.ts';
import { selectAmong, stagedFile, withoutFolder, type StagedFile } from '../../core/files/staged-files.ts';
import {
  bytesIn,
  CONFLICT,
  isMergeable,
  mergeLines,
  mergeVersions,
  plainText,
  type Clash,
} from '../../core/files/three-way.ts';
import { FILE_MODE, fingerprintOf, type Version } from '../../core/files/version.ts';
import { TMP_MOUNT } from '../../core/files/view.ts';
import { notifier } from './decisions.ts';
import { reviserOf } from './reviser.ts';
import { getOwner, obstacleOf, textOf, type Owner } from './sets.ts';

// How a person settles a conflict between staged work and their folder. Only the staged side ever changes.

const CONTEXT_LINES = 3;

/** For a window, which asks every few seconds. It reads files only if one of them has changed. */
export function conflictLister(store: Store): (owner: Owner, paths?: string[]) => Conflict[] {
  let last: { key: string; conflicts: Conflict[] } | undefined;
  return (owner, paths) => {
    if (obstacleOf(store, owner)) return [];
    const staged = changedFiles(store, owner.layerId);
    const stamps = staged.map((path) => diskStamp(owner.workspace, path));
    const folders = foldersOf(staged).map((path) => statsOf(owner.workspace, path)?.isDirectory());
    const writes = stackOf(store, owner.layerId).map((id) => getLayer(store, id).writes);
    const key = JSON.stringify([owner.layerId, writes, stamps, folders]);
    if (last?.key !== key || stamps.includes(undefined)) last = { key, conflicts: conflictsOf({ store, ...owner }) };
    if (last.conflicts.length === 0) return [];
    // A step is applied together with those that it builds on.
    const steps = owner.step === null ? undefined : stepsThrough(stagedSteps({ store, ...owner }), owner.step);
    const files = steps ? steps.flatMap((step) => step.files) : staged;
    const chosen = new Set(selectAmong(files, paths));
    return last.conflicts.filter(({ path }) => chosen.has(path));
  };
}

/** A file's conflict as it is at this moment. */
function openConflict(layer: StagedLayer, path: string) {
  const { store, workspace, layerId } = layer;
  const file = stagedFile(store, layerId, path);
  const around = filesAround(layer, path);
  const conflictOver = (base: Version | null) =>
    conflictsOf(layer, [...around, { ...file, base }]).find((other) => other.path === path);
  const conflict = conflictOver(file.base);
  if (!conflict) return undefined;
  const found = withoutFolder(realFolderOf(store, workspace).read(path));
  const merge = linesInConflict(file, found);
  const versions = [file.base, file.version, found];

  const repeats = new Map<string, number>();
  const hunks = clashesOf(merge).map((clash) => {
    const text = JSON.stringify([clash.base, clash.ours, clash.theirs]);
    repeats.set(text, (repeats.get(text) ?? 0) + 1);
    return { clash, key: digest([text, repeats.get(text)]) };
  });
  const whole = versions.map((version) => version && (hunks.length > 0 ? version.mode : fingerprintOf(version)));
  // Where any version is not UTF-8, each byte is one character, so that all of them come back as they were.
  const encoding = versions.every((version) => !version || isUtf8(version.content)) ? 'utf8' : 'latin1';
  return {
    ...conflict,
    file,
    found,
    merge,
    hunks,
    key: digest([whole, hunks.map(({ key }) => key)]),
    encoding,
    isBlocked: conflictOver(found) !== undefined,
    decode: (bytes: string) => Buffer.from(bytes, 'latin1').toString(encoding),
  } as const;
}
type OpenConflict = NonNullable<ReturnType<typeof openConflict>>;

const digest = (value: unknown) => hash('sha256', JSON.stringify(value), 'base64url');

/** Where a file and a folder swap places, the one fits only together with the deletion of the other. */
function filesAround({ store, layerId }: StagedLayer, path: string): StagedFile[] {
  return changedFiles(store, layerId)
    .filter((other) => path.startsWith(`${other}/`) || other.startsWith(`${path}/`))
    .map((other) => stagedFile(store, layerId, other));
}

/** `key` is that of the file's conflict or of one hunk, as the person saw it. Without it, the file's is meant. */
function chosenConflict(layer: StagedLayer, path: string, key: string | undefined) {
  const conflict = openConflict(layer, path);
  if (!conflict) throw new Refusal(`${path} is not in conflict with your folder, so there is nothing to settle.`);
  const hunk = conflict.hunks.find((other) => other.key === key)?.clash;
  if (key !== undefined && key !== conflict.key && !hunk) throw changedMeanwhile(path);
  return { conflict, hunk };
}

function changedMeanwhile(path: string): Refusal {
  return new Refusal(`${path} changed after you last looked, so nothing was settled. Look again first.`);
}

/** Null if the file is not staged, or is not in conflict. */
export function viewConflict(store: Store, owner: Owner, path: string): FileConflict | null {
  const isStaged = !obstacleOf(store, owner) && changedFiles(store, owner.layerId).includes(path);
  const conflict = isStaged && openConflict({ store, ...owner }, path);
  if (!conflict) return null;
  const { file, found, merge, decode, key, reason, isBlocked } = conflict;
  const textIn = (lines: string[] = []) => decode(lines.join(''));
  const hunks = conflict.hunks.map(({ clash, ...hunk }) => {
    const [start, end] = [clash.theirsStart, clash.theirsStart + clash.theirs.length];
    return {
      ...hunk,
      reason: clashReason([clash]),
      line: start + 1,
      base: textIn(clash.base),
      mine: textIn(clash.theirs),
      theirs: textIn(clash.ours),
      above: textIn(merge?.theirs.slice(Math.max(0, start - CONTEXT_LINES), start)),
      below: textIn(merge?.theirs.slice(end, end + CONTEXT_LINES)),
    };
  });
  return {
    path,
    reason,
    key,
    hunks,
    mine: merge ? { text: textIn(merge.theirs) } : sideOf(found, 'No file is there.'),
    theirs: merge ? { text: textIn(merge.ours) } : sideOf(file.version, 'Deleted.'),
    merged: merge ? decode(joinRegions(merge, ({ ours }) => ours)) : null,
    isBlocked,
    isAsked: askedVersion(store, owner.layerId, path, file) !== undefined,
  };
}

function sideOf(version: Version | null, absent: string): ConflictSide {
  if (!version) return { note: absent };
  if (version.kind === 'link') return { note: `A link to ${textOf(version)}` };
  if (isMergeable(version.content)) return { text: textOf(version) ?? '' };
  return { note: `${formatNumber(version.content.length)} bytes, which cannot be shown as text.` };
}

/** Both sides merged, with each conflict between markers, in the file's own encoding and line ends. */
export function markedFile(store: Store, owner: Owner, path: string): Buffer {
  const marked = markedVersion(chosenConflict({ store, ...owner }, path, undefined).conflict);
  if (!marked) throw new Refusal(`${path} has no lines to merge. Settle it with --mine, --theirs or --from FILE.`);
  return marked;
}

function markedVersion({ merge }: OpenConflict): Buffer | undefined {
  const marked = ({ base, ours, theirs }: Clash) => [
    withMarkers({ mine: theirs.join(''), base: base.join(''), theirs: ours.join('') }),
  ];
  return merge && bytesIn(merge.style, joinRegions(merge, marked));
}

interface Choice {
  id: string;
  path: string;
  key?: string;
}

/** Returns what is still in conflict in that file. */
export function settleConflict(store: Store, { id, path, key, settlement }: Choice & { settlement: Settlement }) {
  return store.transaction(() => {
    const owner = ownerToSettle(store, id);
    settleFile({ store, ...owner }, path, settlement, key);
    const deed = 'settled a conflict with their own edits there. Read it again before you change it';
    notifier(store, owner, 'Settled a conflict in', deed)([path]);
    return viewConflict(store, owner, path);
  });
}

function ownerToSettle(store: Store, id: string): Owner {
  const owner = getOwner(store, id);
  const obstacle = obstacleOf(store, owner);
  if (obstacle) throw obstacle;
  return owner;
}

/** Call it in a transaction. */
export function settleFile(layer: StagedLayer, path: string, settlement: Settlement, key?: string): void {
  const { conflict, hunk } = chosenConflict(layer, path, key);
  if (conflict.isBlocked && settlement.take !== 'mine')
    throw new Refusal(`${path}: ${conflict.reason} Move that out of the way, or keep yours.`);
  if (
    settlement.take === 'bytes' &&
    !settlement.overwrite &&
    hasChangedUnseen(layer, conflict, key, settlement.writtenAt)
  )
    throw new Refusal(
      `The conflict in ${path} has changed since you prepared that file, so nothing was settled. ` +
        'Look at the conflicts again and bring the file up to date, or add --overwrite.',
    );
  const entry = settledEntry(conflict, hunk, settlement);
  const record = watchDiscard(layer, [path], true);
  rebase(layer, conflict.file, entry);
  record();
  forgetAsked(layer.store, layer.layerId, path);
  layer.store.run('DELETE FROM shown_conflicts WHERE layer_id = ? AND path = ?', layer.layerId, path);
}

/** A terminal has nowhere to keep the keys of a conflict and its hunks while the person prepares a file. */
export function noteShown(store: Store, { id, path, keys }: { id: string; path: string; keys: string[] }): void {
  const sql = 'INSERT OR REPLACE INTO shown_conflicts (layer_id, path, keys) VALUES (?, ?, ?)';
  store.run(sql, getOwner(store, id).layerId, path, JSON.stringify(keys));
}

const shownRow = z.object({ keys: jsonColumn(z.array(z.string())) });

/** Goes by what the person was last shown. Without that, a text file must be no older than their own. */
function hasChangedUnseen(layer: StagedLayer, { path, key, merge }: OpenConflict, hunkKey = key, writtenAt = Infinity) {
  const sql = 'SELECT keys FROM shown_conflicts WHERE layer_id = ? AND path = ?';
  const shown = layer.store.get(shownRow, sql, layer.layerId, path);
  if (shown) return !shown.keys.includes(hunkKey);
  return merge !== undefined && (statsOf(layer.workspace, path)?.mtimeMs ?? 0) > writtenAt;
}

function settledEntry(conflict: OpenConflict, hunk: Clash | undefined, settlement: Settlement): Entry {
  const { path, file, found, merge } = conflict;
  const withLines = (linesFor: (clash: Clash) => string[]) =>
    merge &&
    file.base &&
    found &&
    withClashesSettled(file, found, merge, (clash) => (!hunk || clash === hunk ? linesFor(clash) : undefined));
  const withContent = (content: Uint8Array): Entry => {
    const fileMode = [file.version, found].find((version) => version?.kind === 'file')?.mode ?? FILE_MODE;
    return {
      base: found,
      version: { kind: 'file', mode: merge && found ? settledMode(file, found) : fileMode, content },
    };
  };

  switch (settlement.take) {
    case 'theirs':
      return withLines(({ ours }) => ours) ?? { base: found, version: file.version };
    case 'mine': {
      const entry = withLines(({ theirs }) => theirs);
      if (!entry?.version || !found) return { base: found, version: found };
      return found.mode === file.base?.mode ? entry : { ...entry, version: { ...entry.version, mode: found.mode } };
    }
    case 'bytes': {
      const { bytes } = settlement;
      if (bytes.length > MAX_FILE_BYTES)
        throw new Refusal(`A staged file can hold ${MAX_FILE_BYTES / MEBIBYTE} MiB at most.`);
      refuseMarkers(conflict, byteText(bytes));
      const entry = hunk && withLines(() => [endedIn(conflict, hunk, plainText(bytes))]);
      if (!entry && !settlement.overwrite) refuseLostEdits(conflict, bytes);
      return entry ?? withContent(bytes);
    }
    case 'text': {
      if (!merge) break;
      const typed = encoded(conflict, settlement.text);
      const entry = hunk && withLines(() => [endedIn(conflict, hunk, typed)]);
      if (entry) return entry;
      const started = encoded(conflict, settlement.started);
      // What either side has changed elsewhere in the file since the editor opened is kept too.
      const asFile = (text: string): Version => ({
        kind: 'file',
        mode: FILE_MODE,
        content: bytesIn(merge.style, text),
      });
      const result = mergeVersions(asFile(started), asFile(typed), asFile(joinRegions(merge, ({ ours }) => ours)));
      if (result === CONFLICT || !result) throw changedMeanwhile(path);
      return withContent(result.content);
    }
  }
  throw new Refusal(`${path} has no lines to edit. Keep one side, or give a whole file.`);
}

/** Lines that others follow must end, or they would run into the next. */
function endedIn({ merge }: OpenConflict, hunk: Clash, text: string): string {
  return text === '' || text.endsWith('\n') || merge?.regions.at(-1) === hunk ? text : `${text}\n`;
}

function encoded({ path, encoding }: OpenConflict, text: string): string {
  const stray = encoding === 'latin1' && /[\u0100-\u{10FFFF}]/u.exec(text)?.[0];
  if (stray)
    throw new Refusal(`${path} is not in UTF-8, so "${stray}" cannot be written to it from here. Take it out.`);
  return byteText(Buffer.from(text, encoding));
}

function refuseMarkers({ path, file, found }: OpenConflict, text: string): void {
  const sides = [file.version, found].map((version) => (version ? byteText(version.content) : ''));
  const left = [MARKERS.mine, MARKERS.base, MARKERS.theirs].find(
    (marker) => text.includes(marker) && !sides.some((side) => side.includes(marker)),
  );
  if (left) throw new Refusal(`The new ${path} still has the line "${left}". Finish editing it first.`);
}

/** A file that was prepared before the person's latest edit would take that edit back. */
function refuseLostEdits({ path, file, found, merge }: OpenConflict, bytes: Uint8Array): void {
  if (!file.base || !found || !merge) return;
  const withOtherEdits = withClashesSettled(file, found, merge, () => undefined).base ?? found;
  const kept = mergeLines(file.base.content, bytes, withOtherEdits.content);
  if (!kept || joinRegions(kept, ({ ours }) => ours) === kept.ours.join('')) return;
  throw new Refusal(
    `The new ${path} lacks edits of yours that are not in conflict, so applying it would take them back. ` +
      'Make it again from your file as it is, or add --overwrite.',
  );
}

/** The entry then stands on the person's file, and holds what lower layers stage there. Those keep their own sets. */
function rebase(layer: StagedLayer, file: StagedFile, { base, version }: Entry): void {
  const { store, layerId } = layer;
  moveEdits(store, layerId, file.path, file, { base, version });
  const entry = { ...file.parts.get(layerId), authors: file.authors, base, version };
  replaceEntries(layer, new Map([[file.path, entry]]), { keepsBases: true });
}

/** Gives an agent the three versions, and returns it. The conflict stays until that agent has rewritten its lines. */
export function askAgent(
  store: Store,
  { id, path, key, note }: Choice & { note?: string },
  allowedSecrets: string[],
): Session {
  return store.transaction(() => {
    const owner = ownerToSettle(store, id);
    const layer = { store, ...owner };
    const { conflict, hunk } = chosenConflict(layer, path, key);
    const { file, found, merge, reason } = conflict;
    if (conflict.isBlocked) throw new Refusal(`${path}: ${reason} No edit of the file can change that.`);
    if (secretMatcher(allowedSecrets)(path))
      throw new Refusal(`${path} looks like a secret, so no agent is given your version. Settle it yourself.`);
    const isOwnLayer = owner.kind === 'run' && owner.step === null;
    const agent = isOwnLayer ? reviserOf(store, owner, undefined) : getSession(store, owner.sessionId);
    const view = viewOf(agent, []);
    if (view.access !== 'write') throw new Refusal(`${agent.id} may not edit files. Settle ${path} yourself.`);

    const folder = `${TMP_MOUNT}/conflicts/${path}`;
    const copies = [
      ['base', 'what the staged edit started from', file.base?.content],
      ['mine', 'my version', found?.content],
      ['staged', 'the staged version', file.version?.content],
      ...(merge
        ? [['marked', 'both merged, with each conflict between markers', markedVersion(conflict)] as const]
        : []),
    ] as const;
    commitChanges(
      store,
      view,
      copies.map(([name, , content]) => ({
        path: `${folder}/${name}`,
        version: content ? { kind: 'file', mode: FILE_MODE, content } : null,
      })),
    );
    // The agent's file takes the person's other edits now, so that it has only the conflicts left to edit.
    if (merge && found)
      rebase(
        layer,
        file,
        withClashesSettled(file, found, merge, () => undefined),
      );
    if (!viewConflict(store, owner, path)) throw new Refusal(`No edit of ${path} can settle this. Keep one side.`);
    noteAsked(store, owner.layerId, path, stagedFile(store, owner.layerId, path), found);

    const text = [
      `The staged ${JSON.stringify(path)} conflicts with my own edits. ${(hunk ? clashReason([hunk]) : reason).replace(/^You/, 'I').replaceAll(/\b[Yy]our\b/g, 'my')}`,
      `In ${JSON.stringify(folder)}:\n${copies.map(([name, what, content]) => `- ${name}: ${content ? what : `absent, since there is no file in ${what}`}`).join('\n')}`,
      `Edit the file in the workspace so that it does what both sides meant${hunk ? ' in those lines, and leave its other conflicts' : ''}. ` +
        `${merge ? 'It already has my other edits. ' : ''}Leave no markers. What you rewrite counts as settled. ` +
        'If one side should simply win, change nothing and say which.',
      ...(note ? [note] : []),
    ].join('\n\n');
    setTreePaused(store, agent.rootId, false);
    sendPrompt(store, agent.id, { origin: 'person', text });
    return agent;
  });
}
