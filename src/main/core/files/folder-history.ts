import { existsSync, lstatSync, realpathSync, type Stats } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { z } from 'zod';
import { reportFault } from '../../platform/log/log.ts';
import { countRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { wayOnDisk } from './disk-paths.ts';
import {
  contentOf,
  keepCopy,
  NOT_KEPT,
  readCopy,
  UNREAD,
  type Content,
  type Earlier,
  type SecretTest,
} from './file-copies.ts';
import { FileRefusal } from './file-error.ts';
import { guardedGit, objectsIn, topOf, withoutFilters } from './git.ts';
import { realFolderOf } from './layer-tree.ts';
import {
  MAX_COPIED_BYTES,
  MAX_COPIES_OF_A_FILE,
  MAX_COPY_DAYS,
  MAX_MERGED_BYTES,
  MAX_SCANNED_BYTES,
  MAX_SCANNED_FILES,
} from './limits.ts';
import { foldersAbove, joinPath, splitPath } from './paths.ts';
import { secretMatcher } from './secret-files.ts';

// What the person's folder has held while sessions worked on it. Scans run in the background, store only what differs
// from the scan before, and serve every session of the workspace.

/** The row of the commit. A skipped folder's row has a path that ends in a slash. */
const COMMIT = '.git';
/** Scans of a workspace rest for this many times as long as the last one took, and at least `MIN_REST_MS`. */
const REST_RATIO = 10;
const MIN_REST_MS = 500;
const FILES_AT_ONCE = 50;
const DAY_MS = 24 * 60 * 60 * 1000;

const stateRow = z.object({ path: z.string(), changedAt: z.number(), hash: z.string().nullable() });
const heldRow = stateRow.extend({ since: z.number(), until: z.number().nullable() });
type State = z.infer<typeof stateRow>;
type Found = Omit<State, 'hash'> & ({ content: Content } | { hash: string | null });

const isSecret = secretMatcher([]);

/** One scan of a workspace runs at a time, and all who ask meanwhile share the next. */
class Scanner {
  /** It settles when no scan is running or queued, and never rejects. */
  idle = Promise.resolve();
  #next: Promise<number | undefined> | undefined;
  #restsUntil = 0;
  #putOff: NodeJS.Timeout | undefined;
  readonly #store: Store;
  readonly #workspace: string;

  constructor(store: Store, workspace: string) {
    this.#store = store;
    this.#workspace = workspace;
  }

  /** A scan that is asked for during the rest is put off, not dropped, since the next script may be hours away. */
  scanWhenRested(holdsSecret: SecretTest): void {
    if (!this.#store.isOpen) return;
    const rest = this.#restsUntil - performance.now();
    if (rest <= 0) return this.scan(holdsSecret);
    const retry = () => {
      this.#putOff = undefined;
      this.scanWhenRested(holdsSecret);
    };
    this.#putOff ??= setTimeout(retry, Math.min(rest, MIN_REST_MS)).unref();
  }

  scan(holdsSecret: SecretTest, onScanned?: (at: number) => void): void {
    this.#next ??= this.idle.then(async () => {
      clearTimeout(this.#putOff);
      this.#putOff = undefined;
      this.#next = undefined;
      this.#restsUntil = Infinity;
      const began = performance.now();
      try {
        return await record(this.#store, this.#workspace, holdsSecret);
      } finally {
        this.#restsUntil = performance.now() + Math.max(MIN_REST_MS, (performance.now() - began) * REST_RATIO);
      }
    });
    const told = this.#next.then((at) => at !== undefined && this.#store.isOpen && onScanned?.(at));
    this.idle = Promise.all([this.idle, told]).then(
      () => {},
      (error: unknown) => {
        if (this.#store.isOpen && statsOf(this.#workspace, ''))
          reportFault('The workspace could not be scanned.', error);
      },
    );
  }
}

const scanners = new WeakMap<Store, Map<string, Scanner>>();

export function scannerOf(store: Store, workspace: string): Scanner {
  const ofStore = scanners.get(store) ?? new Map<string, Scanner>();
  const scanner = ofStore.get(workspace) ?? new Scanner(store, workspace);
  scanners.set(store, ofStore.set(workspace, scanner));
  return scanner;
}

/** A short-lived process waits for this before it ends, or its sessions' baselines would be lost. */
export async function finishScans(store: Store): Promise<void> {
  for (const scanner of scanners.get(store)?.values() ?? []) await scanner.idle;
}

export function statsOf(workspace: string, path: string): Stats | undefined {
  try {
    return lstatSync(join(workspace, path), { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Returns the time under which the scan is stored. */
async function record(store: Store, workspace: string, holdsSecret: SecretTest): Promise<number | undefined> {
  const at = Date.now();
  const { commit, files, skipped, unread = [] } = await scanFolder(workspace);
  if (!store.isOpen) return undefined;
  const found: Found[] = [
    ...(commit ? [{ path: COMMIT, changedAt: 0, hash: commit }] : []),
    ...[...new Set(skipped)].map((folder) => ({ path: `${folder}/`, changedAt: 0, hash: UNREAD })),
    ...unread.map((path) => ({ path, changedAt: 0, hash: UNREAD })),
    ...(await readFiles(store, workspace, files, holdsSecret)),
  ];
  return store.isOpen ? storeScan(store, workspace, at, found) : undefined;
}

/** Reads only the files that have changed since the last scan. */
async function readFiles(store: Store, workspace: string, files: string[], holdsSecret: SecretTest): Promise<Found[]> {
  const held = presentStates(store, workspace);
  const real = realFolderOf(store, workspace);
  const found: Found[] = [];
  let room = MAX_SCANNED_BYTES;
  for (const [index, path] of files.entries()) {
    if (index % FILES_AT_ONCE === FILES_AT_ONCE - 1) await nextTurn();
    if (path === COMMIT) continue;
    const { ctimeMs: changedAt = 0, size = 0 } = statsOf(workspace, path) ?? {};
    const last = held.get(path);
    const unread = { path, changedAt, hash: UNREAD };
    if (last?.changedAt === changedAt) found.push(last);
    else if (size > Math.min(room, MAX_COPIED_BYTES) || isSecret(path)) found.push(unread);
    else {
      room -= size;
      try {
        const content = contentOf(real.read(path));
        found.push(holdsSecret(content) ? unread : { path, changedAt, content });
      } catch (error) {
        if (!(error instanceof FileRefusal)) throw error;
        found.push(unread);
      }
    }
  }
  return found;
}

function presentStates(store: Store, workspace: string): Map<string, State> {
  const sql = 'SELECT path, changed_at AS changedAt, hash FROM folder_history WHERE workspace = ? AND until IS NULL';
  return new Map(store.all(stateRow, sql, workspace).map((state) => [state.path, state]));
}

function storeScan(store: Store, workspace: string, began: number, found: Found[]): number {
  return store.transaction(() => {
    // Another process may have stored a scan that began later.
    const latest = 'SELECT coalesce(max(coalesce(until, since)), 0) AS count FROM folder_history WHERE workspace = ?';
    const at = Math.max(began, store.one(countRow, latest, workspace) + 1);
    const ended = presentStates(store, workspace);
    const isAsHeld = (file: Found, last = ended.get(file.path)) =>
      last?.changedAt === file.changedAt && ('content' in file || file.hash === last.hash);
    const fresh = found.filter((file) => !(isAsHeld(file) && ended.delete(file.path)));

    for (const path of ended.keys()) {
      const sql = 'UPDATE folder_history SET until = ? WHERE workspace = ? AND path = ? AND until IS NULL';
      store.run(sql, at, workspace, path);
    }
    for (const file of fresh) {
      const hash = 'content' in file ? keepCopy(store, file.content) : file.hash;
      const sql = 'INSERT INTO folder_history (workspace, path, since, changed_at, hash) VALUES (?, ?, ?, ?, ?)';
      store.run(sql, workspace, file.path, at, file.changedAt, hash);
    }
    if (ended.size > 0) dropOldCopies(store, workspace);
    return at;
  });
}

/** A row that some session may need outlives its copy, so that the change is still reported. */
function dropOldCopies(store: Store, workspace: string): void {
  store.run(
    `DELETE FROM folder_history WHERE workspace = :workspace
       AND until < (SELECT min(at) FROM baselines WHERE workspace = :workspace)`,
    { workspace },
  );
  store.run(
    `UPDATE folder_history SET hash = :UNREAD WHERE rowid IN (
       SELECT rowid FROM (
         SELECT rowid, until, row_number() OVER (PARTITION BY path ORDER BY since DESC) AS age FROM folder_history
         WHERE workspace = :workspace AND until IS NOT NULL AND hash != :UNREAD AND path != :COMMIT)
       WHERE age > :MAX_COPIES_OF_A_FILE OR until < :oldest)`,
    { workspace, UNREAD, COMMIT, MAX_COPIES_OF_A_FILE, oldest: Date.now() - MAX_COPY_DAYS * DAY_MS },
  );
}

export interface Period {
  path: string;
  /** What is there today. */
  current: Content;
  /** The file's ctime at the end of the period. */
  changedAt: number;
  from: number;
  to: number;
  /** Asks for the version at `from` too. It is the time of the scan that began then, or null if that never finished. */
  firstScan?: number | null;
}

/** The versions that scans found in each period, oldest first. */
export async function versionsOnDisk(store: Store, workspace: string, periods: Period[]): Promise<Earlier[][]> {
  const wanted: { commit: string; path: string }[] = [];
  // Each number is an index into `wanted`.
  const versions = periods.map((period) =>
    sourcesOf(store, workspace, period).map((source) =>
      typeof source === 'string' ? wanted.push({ commit: source, path: period.path }) - 1 : source,
    ),
  );
  const committed = await committedFiles(workspace, wanted);
  return periods.map(({ current, changedAt, from }, index) =>
    (versions[index] ?? [])
      .map((version) => (typeof version === 'number' ? asCheckedOut(committed[version] ?? null, current) : version))
      // A version that was not kept is no cause for a conflict unless the file's own time says that it changed.
      .filter((version) => version !== NOT_KEPT || changedAt === 0 || changedAt > from + 1),
  );
}

/** A string is the commit that holds the version. */
function sourcesOf(
  store: Store,
  workspace: string,
  { path, current, from, to, firstScan }: Period,
): (Earlier | string)[] {
  const rows = store.all(
    heldRow,
    `SELECT path, changed_at AS changedAt, hash, since, until FROM folder_history
     WHERE workspace = ? AND path IN (SELECT value FROM json_each(?)) AND coalesce(until >= ?, 1) AND since < ?`,
    workspace,
    JSON.stringify([path, COMMIT, '/', ...foldersAbove(path).map((folder) => `${folder}/`)]),
    from,
    Math.max(to, (firstScan ?? 0) + 1),
  );
  // If no scan saw a file and it is absent today, there is no evidence that it ever existed.
  const unscanned: Earlier = current && NOT_KEPT;

  const sourceAt = (at: number): Earlier | string => {
    const held = rows.filter(({ since, until }) => since <= at && at < (until ?? Infinity));
    const own = held.find((row) => row.path === path);
    if (own) return at === firstScan && own.changedAt > from + 1 ? NOT_KEPT : readCopy(store, own.hash, current);
    return held.some((row) => row.path !== COMMIT) ? unscanned : (held[0]?.hash ?? null);
  };
  const changes = rows.flatMap(({ since, until }) => [since, until ?? Infinity]);
  const times = changes.filter((at) => at > (firstScan ?? from) && at < to).toSorted((one, other) => one - other);
  const first: (Earlier | string)[] =
    firstScan === undefined ? [] : [firstScan === null ? unscanned : sourceAt(firstScan)];
  return [...new Set([...first, ...times.map(sourceAt)])];
}

/** What the folder's commit has of those paths whose files differ from it. Null stands for a file that git does not track. */
export async function committedUnderWork(workspace: string, paths: string[]): Promise<Map<string, Earlier>> {
  const { commit, files } = await scanFolder(workspace);
  if (!commit) return new Map();
  const worked = [...new Set(paths).intersection(new Set(files))];
  const blobs = await committedFiles(
    workspace,
    worked.map((path) => ({ commit, path })),
  );
  return new Map(worked.map((path, index) => [path, blobs[index] ?? null]));
}

/** Git may store with LF what it checks out with CRLF. */
export function asCheckedOut(blob: Earlier, current: Content): Earlier {
  if (!blob || blob === NOT_KEPT || !current) return blob;
  const [text, today] = [blob, current].map((bytes) => Buffer.from(bytes).toString('latin1'));
  const isConverted = today?.includes('\r\n') && !/(?<!\r)\n|\0/.test(today) && !text?.includes('\r');
  return isConverted && text ? Buffer.from(text.replaceAll('\n', '\r\n'), 'latin1') : blob;
}

// Git already holds most of a repository's files, so a scan names only those that differ from the commit.

interface Scan {
  commit?: string;
  /** The files that may differ from the commit. Without a commit, all of them. */
  files: string[];
  /** The folders that were not looked into. */
  skipped: string[];
  /** The files in skipped folders, other than dependencies. Only their names are stored, so that a deletion is noticed. */
  unread?: string[];
}

const GIT_TIMEOUT_MS = 30_000;
export const DEPENDENCIES = /^(?:\.git|node_modules|\.?venv|__pycache__|target)$/;
const STATUS =
  'status --porcelain=v2 -z --branch --no-ahead-behind --no-renames -uall --ignored=matching --ignore-submodules .';
/** A record of `git status --porcelain=v2`: changed, unmerged, or untracked or ignored. */
const STATUS_RECORD = /^(?:1(?: \S+){7}|u(?: \S+){9}|[?!]) (.+)$/s;

async function scanFolder(workspace: string): Promise<Scan> {
  const root = realpathSync.native(workspace);
  const top = topOf(root);
  // Where git is missing or refuses the repository, the folder is a folder like any other.
  const scan = top === undefined ? undefined : await scanRepository(root, top).catch(() => undefined);
  if (!scan) return walk(root, ['']);
  const own = scan.skipped.filter((folder) => !DEPENDENCIES.test(splitPath(folder).name));
  const unread = new Set((await walk(root, own)).files).difference(new Set(scan.files));
  return { ...scan, unread: [...unread] };
}

/** The content of each path in a commit. One answer is given for each question, in order. */
async function committedFiles(workspace: string, wanted: { commit: string; path: string }[]): Promise<Earlier[]> {
  const found: Earlier[] = wanted.map(() => NOT_KEPT);
  const asked = [...wanted.entries()].filter(([, { path }]) => !/[\r\n]/.test(path) && !isInSubmodule(workspace, path));
  if (asked.length === 0) return found;
  try {
    // The commit is asked for too, to tell a file that it lacks from a commit that git has thrown away.
    const names = asked.map(([, { commit, path }]) => `${commit}\n${commit}:./${path}\n`).join('');
    const lines = (await guardedGit(['cat-file', '--batch-check'], readOnly(workspace), names)).toString().split('\n');
    const blobs = asked.flatMap(([index], line) => {
      if (lines[2 * line]?.endsWith(' missing')) return [];
      const [, id, size] = /^(\w+) blob (\d+)$/.exec(lines[2 * line + 1] ?? '') ?? [];
      if (!id) found[index] = null;
      return id && Number(size) <= MAX_MERGED_BYTES ? { index, id } : [];
    });
    if (blobs.length === 0) return found;

    const output = await guardedGit(
      ['cat-file', '--batch'],
      readOnly(workspace),
      blobs.map(({ id }) => `${id}\n`).join(''),
    );
    const contents = objectsIn(output);
    for (const [at, { index }] of blobs.entries()) found[index] = contents[at] ?? NOT_KEPT;
  } catch {
    // What git could not give counts as not kept, which makes a conflict and loses nothing.
  }
  return found;
}

function isInSubmodule(workspace: string, path: string): boolean {
  return foldersAbove(path).some((folder) => existsSync(join(workspace, folder, '.git')));
}

/** Undefined if the repository around the folder ignores it. */
async function scanRepository(root: string, top: string): Promise<Scan | undefined> {
  const prefix = root === top ? '' : `${wayOnDisk(top, root)}/`;
  const status = await guardedGit(STATUS.split(' '), await withoutFilters(readOnly(root)));

  const scan: Scan = { files: [], skipped: [] };
  for (const record of status.toString().split('\0')) {
    scan.commit ??= /^# branch\.oid (\w+)$/.exec(record)?.[1];
    const path = STATUS_RECORD.exec(record)?.[1];
    if (path === undefined) continue;
    if (path.length <= prefix.length) return undefined;
    if (path.endsWith('/')) scan.skipped.push(path.slice(prefix.length, -1));
    else scan.files.push(path.slice(prefix.length));
  }
  if (scan.files.length <= MAX_SCANNED_FILES) return scan;

  const shallowFirst = scan.files.toSorted((one, other) => one.split('/').length - other.split('/').length);
  const skipped = new Set(shallowFirst.splice(MAX_SCANNED_FILES).map((path) => splitPath(path).folder));
  return { ...scan, files: shallowFirst, skipped: [...scan.skipped, ...skipped] };
}

/** Goes breadth first, so that the limit leaves out what lies deepest. */
async function walk(root: string, starts: string[]): Promise<Scan> {
  const scan: Scan = { files: [], skipped: [] };
  const folders = [...starts];
  for (const [visited, folder] of folders.entries()) {
    const room = MAX_SCANNED_FILES - scan.files.length - visited;
    const entries = room > 0 ? await readdir(join(root, folder), { withFileTypes: true }).catch(() => null) : null;
    if (!entries || entries.length > room) scan.skipped.push(folder);
    for (const entry of entries?.slice(0, room) ?? []) {
      const path = joinPath(folder, entry.name);
      if (!entry.isDirectory()) scan.files.push(path);
      else (DEPENDENCIES.test(entry.name) ? scan.skipped : folders).push(path);
    }
  }
  return scan;
}

/** With these options, git does not even refresh its index. */
export function readOnly(cwd: string) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_'));
  return { cwd, env: { ...Object.fromEntries(inherited), GIT_OPTIONAL_LOCKS: '0' }, timeout: GIT_TIMEOUT_MS };
}
