import { listFiles } from '../../shared/format.ts';
import type { Masker } from '../core/secrets/masker.ts';
import { withSecretsPutBack } from '../core/secrets/write-back.ts';
import type { ScriptResult } from '../tools/shell/script.ts';
import { countRow } from '../platform/database/columns.ts';
import type { Store } from '../platform/database/store.ts';
import { findMoves } from '../core/files/apply/plan.ts';
import { contentOf, isSameContent, NOT_KEPT } from '../core/files/file-copies.ts';
import { asCheckedOut, committedUnderWork, statsOf } from '../core/files/folder-history.ts';
import { candidatesFor, keepVersions, setBaselines } from '../core/files/known-files.ts';
import { withLinesAdded } from '../core/files/lines.ts';
import { pathWithin } from '../core/files/paths.ts';
import { overtakenFiles, type FileChange } from '../core/files/stage.ts';
import { CONFLICT } from '../core/files/three-way.ts';
import { isSameVersion, type Version } from '../core/files/version.ts';
import { WORKSPACE_MOUNT, type StagedView } from '../core/files/view.ts';
import {
  fitWrite,
  namesOf,
  outputsSinceChange,
  showEdits,
  watchNamedFiles,
  withoutEdits,
  type Fit,
} from './edit-news.ts';
import { lastReplyId, latestEventId } from './events.ts';
import type { Session } from './session.ts';

const DROPPED = 'so all its file changes were dropped. Redo them on the files as they are now.';

interface Script {
  text: string;
  /** Set when the script is a `$` line. */
  inputId?: number;
}

interface Fitted {
  result: ScriptResult;
  isDropped: boolean;
  /** Runs `stage`, which stores the changes, and notes what the session knows from then on. */
  remember: (stage: () => void) => void;
}

/** One file that a script wrote. `path` is relative to the workspace. */
interface Write extends Fit {
  path: string;
  written: Version | null;
  current: Version | null;
  /** It was moved here, and `current` is what its old place has. */
  isMoved?: boolean;
}

/** Fits a script's changes to the edits that others have made to the same files. If any does not fit, it drops them all. */
export async function fitChanges(
  store: Store,
  session: Session,
  view: StagedView,
  script: Script,
  result: ScriptResult,
  masker: Masker,
): Promise<Fitted> {
  const { changes: unmasked, refused } = withSecretsPutBack(masker, result.changes);
  if (refused.length > 0) {
    const reason =
      `This script wrote a masked secret into ${listFiles(refused)}, which did not hold that secret, or held it fewer times, ` +
      'so its file changes were dropped. A mask can stay in the file where you read it, but cannot be copied. ' +
      'Use a variable for the secret, or leave it out. Rename a file with mv, and read it again if the secret may have changed.\n';
    return { result: dropped(result, reason), isDropped: true, remember: (stage) => stage() };
  }
  const writes = await fitWrites(store, session, view, script, unmasked);
  const objection = await objectionToWiping(store, session.id, view, script.text, writes);
  if (objection) return { result: dropped(result, objection), isDropped: true, remember: (stage) => stage() };
  const edited = writes.filter((write) => write.unseen.length > 0 && !needsNoWord(write));
  const conflicts = edited.filter(({ version }) => version === CONFLICT);
  const merged = new Map<string, Version | null>();
  for (const { path, version, written } of edited)
    if (version !== CONFLICT && !isSameVersion(version, written)) merged.set(`${WORKSPACE_MOUNT}/${path}`, version);
  const changes = unmasked.map((change) =>
    merged.has(change.path) ? { ...change, version: merged.get(change.path) ?? null } : change,
  );
  const overtaken = overtakenFiles(store, view, changes);
  const isDropped = conflicts.length + overtaken.length > 0;

  const diffs = showEdits([...new Set([...conflicts, ...edited])], masker);
  const headline = () => {
    if (conflicts.length > 0)
      return `This script would undo edits made to ${namesOf(conflicts)} by someone else, ${DROPPED}`;
    if (isDropped) return `${listFiles(overtaken)} changed while this script ran, ${DROPPED}`;
    return `Edits made to ${namesOf(edited)} by someone else were kept${merged.size > 0 ? ', merged with yours' : ''}.`;
  };
  const report = isDropped || edited.length > 0 ? `${headline()}\n${diffs.text}` : '';

  const remember = (stage: () => void) => {
    const isLine = script.inputId !== undefined;
    // An agent reads a `$` line, but not what it wrote, so the agent's own baselines stay where they are.
    const isBesideAgent = isLine && session.steps > 0;
    if (isBesideAgent)
      keepVersions(
        store,
        view,
        writes.map(({ path }) => path),
      );
    stage();
    const lastEvent = isLine || writes.every(({ unseen }) => unseen.length === 0) ? 0 : latestEventId(store);
    const reported = edited.filter(
      ({ path, version, isMoved }) => !isMoved && (version === CONFLICT || diffs.shown.has(path)),
    );
    const baselines = (isDropped ? reported : writes).map((write) => ({
      ...baselineAfter(write, isDropped, diffs.shown.has(write.path)),
      afterEvent: isBesideAgent ? null : write.unseen.length > 0 ? lastEvent : 0,
    }));
    setBaselines(store, view, baselines);
    watchNamedFiles(store, view, script.text, result.state.cwd, masker);
  };
  const fitted = isDropped
    ? dropped(result, report)
    : { ...result, stderr: withLinesAdded(result.stderr, report), changes };
  return { result: fitted, isDropped, remember };
}

function dropped(result: ScriptResult, reason: string): ScriptResult {
  return { ...result, stderr: withLinesAdded(result.stderr, reason), exitCode: 1, changes: [] };
}

async function fitWrites(
  store: Store,
  session: Session,
  view: StagedView,
  script: Script,
  changes: FileChange[],
): Promise<Write[]> {
  const writes = changes.flatMap(({ path: absolute, version: written, replaced: current }) => {
    const path = pathWithin(WORKSPACE_MOUNT, absolute);
    // A folder only follows its files.
    return path && current !== undefined && (contentOf(written) ?? contentOf(current))
      ? { path, written, current }
      : [];
  });
  if (writes.length === 0) return [];
  // The calls of one reply were all written before the agent read the result of any.
  const lastEvent = script.inputId === undefined ? (lastReplyId(store, session.id) ?? 0) : undefined;
  const currents = new Map(writes.map(({ path, current }) => [path, contentOf(current)]));
  const candidates = await candidatesFor(store, view, currents, lastEvent);
  const fitted = writes.map(({ path, written, current }) => {
    const outputs = () => outputsSinceChange(store, session.id, view, path, lastEvent);
    return {
      path,
      written,
      current,
      ...fitWrite(candidates.get(path) ?? [], current, written, { script: script.text, outputs }),
    };
  });
  return withMovesCarried(fitted);
}

/** A file that moves whole takes others' edits along. So its deletion undoes none, and they are watched in its new place. */
function withMovesCarried(writes: Write[]): Write[] {
  if (!writes.some(({ written, unseen }) => !written && unseen.length > 0)) return writes;
  const byPath = new Map(writes.map((write) => [write.path, write]));
  const entries = new Map(writes.map(({ path, current, written }) => [path, { base: current, version: written }]));
  for (const [to, from] of findMoves(entries)) {
    const [arrival, origin] = [byPath.get(to), byPath.get(from)];
    if (!arrival || !origin || arrival.unseen.length > 0 || !isSameVersion(arrival.written, origin.current)) continue;
    byPath.set(to, { ...arrival, current: origin.current, unseen: origin.unseen, isMoved: true });
    byPath.set(from, { ...origin, version: origin.written, unseen: [] });
  }
  return [...byPath.values()];
}

/** The write has the edits in it already, and they can be told apart from it, so a later write will keep them too. */
function needsNoWord({ version, written, current, unseen: [oldest, ...later] }: Write): boolean {
  if (version === CONFLICT || oldest === undefined || !isSameVersion(version, written)) return false;
  return later.length === 0 && withoutEdits(version, oldest, current) !== NOT_KEPT;
}

/** Edits that were kept without being shown stay out of the baseline, so that the next write keeps them too. */
function baselineAfter({ path, current, version, unseen: [oldest] }: Write, isDropped: boolean, isShown: boolean) {
  const inView = isDropped || version === CONFLICT ? current : version;
  const withoutTheirs = oldest === undefined ? NOT_KEPT : withoutEdits(inView, oldest, current);
  if (isDropped || isShown || withoutTheirs === NOT_KEPT)
    return { path, content: contentOf(inView), superseded: withoutTheirs } as const;
  return { path, content: withoutTheirs };
}

// Agents take their own edits back with git, which knows no difference between those and the person's uncommitted work.

const WIPING_COMMAND = /\bgit\b[^\n;|&]*\s(?:checkout|restore|reset|clean|stash|show\s+["']?HEAD(?=:))\b/;
/** An objection stands for this many of the session's events. */
const RECENT_EVENTS = 20;

/** Says why a script must not take these files back to the commit, unless the session has just been told so. */
async function objectionToWiping(
  store: Store,
  sessionId: string,
  { workspace }: StagedView,
  script: string,
  writes: { path: string; written: Version | null }[],
): Promise<string | undefined> {
  if (writes.length === 0 || !WIPING_COMMAND.test(script)) return undefined;
  const committed = await committedUnderWork(
    workspace,
    writes.map(({ path }) => path),
  );
  const wiped = writes.filter(({ path, written }) => {
    const [blob = NOT_KEPT, content] = [committed.get(path), contentOf(written)];
    // A file that the person has deleted holds no work to lose.
    return isSameContent(asCheckedOut(blob, content), content) && statsOf(workspace, path);
  });
  if (wiped.length === 0) return undefined;
  const objection =
    `This script would throw away the person's own uncommitted work in ${listFiles(wiped.map(({ path }) => path).toSorted())}, ` +
    'so all its file changes were dropped. To take back only your own edits, reverse them by hand. ' +
    'To try something without that work, stash and pop it in one script. ' +
    'If you were asked to throw that work away, run the script again.\n';
  return wasTold(store, sessionId, objection) ? undefined : objection;
}

function wasTold(store: Store, sessionId: string, text: string): boolean {
  const sql = `SELECT count(*) AS count
    FROM (SELECT body FROM history WHERE session_id = ? ORDER BY id DESC LIMIT ${RECENT_EVENTS})
    WHERE instr(body ->> '$.output.stderr', ?)`;
  return store.one(countRow, sql, sessionId, text) > 0;
}
