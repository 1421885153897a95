import { hash } from 'node:crypto';
import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { z } from 'zod';
import { Refusal, unlessThrown } from '../../shared/errors.ts';
import { MAX_SLUG_CHARACTERS } from '../../shared/sessions.ts';
import type { TakenAlong, WorkspaceMove } from '../../shared/workspaces.ts';
import type { Configuration } from '../platform/config/configuration.ts';
import { carryTrust } from '../platform/config/trust.ts';
import { Worktrees } from '../features/seats/worktrees.ts';
import { rootsIn, sessionNamed, setName } from '../sessions/session.ts';
import { countRow, idRow } from '../platform/database/columns.ts';
import { whyUnwritable } from '../platform/database/errors.ts';
import type { Store } from '../platform/database/store.ts';
import { settleJournals } from '../core/files/apply/journal.ts';
import { topOf } from '../core/files/git.ts';

/** How many of a missing folder's neighbours are looked at for its new name. */
const MAX_NEIGHBOURS = 2000;

const knownRow = z.object({
  path: z.string(),
  identity: z.string(),
  device: z.string(),
  lineage: z.string().nullable(),
  notedAt: z.number(),
});
type Known = z.infer<typeof knownRow>;

const SELECT = 'SELECT path, identity, device, lineage, noted_at AS notedAt FROM folders';

/** Remembers which folder is at this path, so that it can be recognised at another. */
export function noteFolder(store: Store, path: string): void {
  const folder = folderAt(path);
  if (!folder) return;
  const { identity, device } = folder;
  const lineage = lineageOf(path);
  const known = store.get(knownRow, `${SELECT} WHERE path = ? AND identity = ?`, path, identity);
  if (known?.device === device && known.lineage === lineage) return;
  try {
    store.run(
      `INSERT INTO folders (path, identity, device, lineage, noted_at) VALUES (:path, :identity, :device, :lineage, :now)
       ON CONFLICT DO UPDATE SET device = :device, lineage = :lineage`,
      { path, identity, device, lineage, now: Date.now() },
    );
  } catch (error) {
    // A full disk must not keep a person from looking at their work. The next look notes the folder.
    if (!whyUnwritable(error)) throw error;
  }
}

/** Ends the offer to take along what is stored under that path. */
export function forgetFolder(store: Store, path: string): void {
  store.run('DELETE FROM folders WHERE path = ?', path);
}

/** The latest path that this folder had before, if work is still stored under it. The folder must have been noted. */
export function findMove(store: Store, workspace: string): WorkspaceMove | null {
  const here = folderAt(workspace);
  if (!here) return null;
  const relatives = store.all(
    knownRow,
    `${SELECT} WHERE path != :workspace AND (identity = :identity
       OR lineage = (SELECT lineage FROM folders WHERE path = :workspace AND identity = :identity))
     ORDER BY noted_at DESC`,
    { workspace, identity: here.identity },
  );
  const wasHere = (known: Known) => {
    if (known.identity === here.identity) return folderAt(known.path)?.identity !== here.identity;
    // A move to another disk makes a new folder. Unlike a copy, it is younger than all the work, and the old one is gone.
    const lastUse = Math.max(known.notedAt, latestWorkIn(store, known.path));
    return known.device !== here.device && here.bornAt >= lastUse && !isFolderAt(known.path);
  };
  const moves = relatives
    .filter((known) => wasHere(known) && !hasSuccessor(store, known))
    .map(({ path }) => storedUnder(store, path));
  return moves.find(holdsWork) ?? null;
}

function storedUnder(store: Store, from: string): WorkspaceMove {
  const count = (table: string) =>
    store.one(countRow, `SELECT count(*) AS count FROM ${table} WHERE workspace = ?`, from);
  return {
    from,
    sessions: rootsIn(store, from).length,
    runs: count('runs'),
    tasks: count('tasks'),
    approvals: count('standing_approvals'),
  };
}

function holdsWork({ sessions, tasks, approvals }: WorkspaceMove): boolean {
  return sessions + tasks + approvals > 0;
}

/** Where a folder that was renamed in place is now. */
export function renamedTo(store: Store, path: string): string | undefined {
  const known = store.get(knownRow, `${SELECT} WHERE path = ? ORDER BY noted_at DESC`, path);
  if (!known) return undefined;
  const neighbours = unlessThrown(() => readdirSync(dirname(path), { withFileTypes: true })) ?? [];
  return neighbours
    .filter((entry) => entry.isDirectory())
    .slice(0, MAX_NEIGHBOURS)
    .map(({ parentPath, name }) => join(parentPath, name))
    .find((neighbour) => folderAt(neighbour)?.identity === known.identity);
}

/** A link that was left in a moved folder's place does not count. */
export function isFolderAt(path: string): boolean {
  return unlessThrown(() => realpathSync.native(path) === path && statSync(path).isDirectory()) ?? false;
}

/** A rename keeps the inode and the time of birth. The inode alone would not do, as a new folder may get a deleted one's. */
function folderAt(path: string): { identity: string; device: string; bornAt: number } | undefined {
  const stats = isFolderAt(path) ? statSync(path, { bigint: true, throwIfNoEntry: false }) : undefined;
  if (!stats?.birthtimeNs) return undefined;
  return { identity: `${stats.ino}:${stats.birthtimeNs}`, device: `${stats.dev}`, bornAt: Number(stats.birthtimeMs) };
}

/** The first line of the reflog says when this very clone was made, so two clones of one project differ in it. */
function lineageOf(path: string): string | null {
  const top = topOf(path);
  if (top === undefined) return null;
  const [first] = unlessThrown(() => readFileSync(join(top, '.git/logs/HEAD'), 'utf8').split('\n', 1)) ?? [];
  return first ? hash('sha256', `${first}\n${relative(top, path)}`) : null;
}

/** Whether another folder has taken the path and been worked in. What is stored under the path is then that folder's too. */
function hasSuccessor(store: Store, { path, notedAt }: Known): boolean {
  const next = store.get(knownRow, `${SELECT} WHERE path = ? AND noted_at > ? ORDER BY noted_at`, path, notedAt);
  return next !== undefined && latestWorkIn(store, path) >= next.notedAt;
}

function latestWorkIn(store: Store, path: string): number {
  const sql = 'SELECT coalesce(max(started_at), 0) AS count FROM tasks WHERE workspace = ?';
  return rootsIn(store, path).reduce(
    (latest, root) => Math.max(latest, root.createdAt),
    store.one(countRow, sql, path),
  );
}

/** The columns that may hold a path inside the workspace, or inside one of its worktrees. */
const PATH_COLUMNS = [
  ['tasks', 'bundle'],
  ['tasks', 'worktree'],
  ['task_drives', 'kit_root'],
] as const;

const LAST_SCAN = 'SELECT coalesce(max(since), 0) AS count FROM folder_history WHERE workspace = ?';

/**
 * Gives a workspace all that is stored under its former path. The steps on disk come first and can be repeated, and the rest is
 * one transaction. After a crash the offer therefore still stands, and accepting it again finishes the job.
 */
export async function takeAlong(store: Store, configuration: Configuration, from: string): Promise<TakenAlong> {
  const { workspace: to, home, environment } = configuration;
  if (isFolderAt(from) && findMove(store, to)?.from !== from)
    throw new Refusal(`${from} is still there, so its work stays with it. A copy or a second clone starts afresh.`);
  const stored = storedUnder(store, from);
  if (!holdsWork(stored)) throw new Refusal(`Nothing is stored under ${from}. Give the path that the folder had.`);

  const unsettled = settleJournals(store, { move: { from, to } }).get(to);
  if (unsettled) throw unsettled;
  const movedWorktrees = await new Worktrees(home, to, environment).takeOver(from);
  carryTrust(configuration, from);
  return store.transaction(() => {
    const renamed = freeNames(store, from, to);
    // An approval that both paths have is needed only once.
    store.run(
      `DELETE FROM standing_approvals WHERE workspace = :from
       AND subject IN (SELECT subject FROM standing_approvals WHERE workspace = :to)`,
      { from, to },
    );
    // What scans found at the old path held only until the first scan at the new one.
    store.run(
      `UPDATE folder_history SET until = (SELECT min(since) FROM folder_history WHERE workspace = :to AND since > :last)
       WHERE workspace = :from AND until IS NULL`,
      { from, to, last: store.one(countRow, LAST_SCAN, from) },
    );
    for (const table of tablesWith(store, 'workspace'))
      store.run(`UPDATE OR IGNORE ${table} SET workspace = :to WHERE workspace = :from`, { from, to });
    for (const move of [{ from, to }, ...movedWorktrees]) {
      for (const [table, column] of PATH_COLUMNS)
        store.run(`UPDATE ${table} SET ${column} = ${movedPath(column)} WHERE ${isInside(column)}`, { ...move, sep });
    }
    moveMail(store, from, to);
    store.run('UPDATE OR IGNORE workspaces SET path = :to WHERE path = :from', { from, to });
    store.run('DELETE FROM workspaces WHERE path = ?', from);
    forgetFolder(store, from);
    noteFolder(store, to);
    return { ...stored, renamed };
  });
}

const isInside = (column: string) => `substr(${column} || :sep, 1, length(:from) + 1) = :from || :sep`;
const movedPath = (column: string) => `:to || substr(${column}, length(:from) + 1)`;

/** Read from the schema, so that no table is forgotten. */
function tablesWith(store: Store, column: string): string[] {
  const sql = `SELECT tables.name AS id FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS columns
    WHERE tables.type = 'table' AND columns.name = ?`;
  return store.all(idRow, sql, column);
}

/** Names are unique in a workspace. The session with the history keeps its name, and one made since the move gets a number. */
function freeNames(store: Store, from: string, to: string): TakenAlong['renamed'] {
  const clashes = rootsIn(store, to).flatMap(({ id, name }) =>
    name && sessionNamed(store, from, name) ? { id, was: name } : [],
  );
  return clashes.map(({ id, was }) => {
    for (let number = 2; ; number++) {
      const name = `${was.slice(0, MAX_SLUG_CHARACTERS - `-${number}`.length)}-${number}`;
      if (sessionNamed(store, from, name) ?? sessionNamed(store, to, name)) continue;
      setName(store, id, name);
      return { was, name };
    }
  });
}

/** Mail belongs to a `PI_FLEET_HOME`, so only a set inside the folder moves. Two sets that both hold mail are never mixed. */
function moveMail(store: Store, from: string, to: string): void {
  const sets = store.all(
    z.object({ old: z.string(), moved: z.string() }),
    `SELECT mail_set AS old, ${movedPath('mail_set')} AS moved
     FROM (SELECT mail_set FROM addresses UNION SELECT mail_set FROM mail_threads) WHERE ${isInside('mail_set')}`,
    { from, to, sep },
  );
  for (const set of sets) {
    if (store.one(countRow, 'SELECT EXISTS (SELECT 1 FROM mail WHERE mail_set = ?) AS count', set.moved)) continue;
    for (const table of tablesWith(store, 'mail_set'))
      store.run(`UPDATE OR IGNORE ${table} SET mail_set = :moved WHERE mail_set = :old`, set);
    store.run('UPDATE mail_revision SET count = count + 1');
  }
}
