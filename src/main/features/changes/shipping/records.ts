import { z } from 'zod';
import { entryRow, entryValues, type Entry } from '../../../core/files/layers.ts';
import { flagColumn } from '../../../platform/database/columns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { SESSIONS } from '../../../sessions/published.ts';
import type { Repository } from './repository.ts';

/** Staged files, by their paths in the workspace. */
export type Work = Map<string, Entry>;

const commitRow = z.object({
  id: z.number(),
  /** The layer of the set whose work it holds. */
  layerId: z.number(),
  branch: z.string(),
  /** The branch that `branch` started from. */
  base: z.string().nullable(),
  hash: z.string(),
  at: z.number(),
  isOnBranch: flagColumn,
  pushedTo: z.string().nullable(),
  url: z.string().nullable(),
  isOpened: flagColumn,
});
export type CommitRecord = z.infer<typeof commitRow>;

const SELECT = `SELECT id, layer_id AS layerId, branch, base, hash, at, is_on_branch AS isOnBranch,
  pushed_to AS pushedTo, url, is_opened AS isOpened FROM commits`;
const IN_WORKSPACE = `:workspace IN (SELECT workspace FROM ${SESSIONS} WHERE layer_id = commits.layer_id
  UNION ALL SELECT workspace FROM runs WHERE layer_id = commits.layer_id)`;
const FILE_COLUMNS = 'kind, mode, content, base_kind, base_mode, base_content';

/** Newest first. A commit that a crash left unconfirmed counts if git has it on its branch. */
export async function commitsIn(store: Store, workspace: string, open: () => Promise<Repository>) {
  const commits: CommitRecord[] = [];
  for (const commit of store.all(commitRow, `${SELECT} WHERE ${IN_WORKSPACE} ORDER BY id DESC`, { workspace })) {
    if (!commit.isOnBranch) {
      const repository = await open().catch(() => undefined);
      if (!(await repository?.holds(`refs/heads/${commit.branch}`, commit.hash))) continue;
      confirmCommit(store, commit);
    }
    commits.push(commit);
  }
  return commits;
}

/** This comes before the branch moves, so that a crash cannot leave a branch that Quarterdeck does not know as its own. */
export function announceCommit(
  store: Store,
  commit: Pick<CommitRecord, 'layerId' | 'branch' | 'base' | 'hash' | 'url' | 'isOpened'>,
  work: Work,
): CommitRecord {
  return store.transaction(() => {
    const { id } = store.run(
      `INSERT INTO commits (layer_id, branch, base, hash, at, url, is_opened)
       VALUES (:layerId, :branch, :base, :hash, :at, :url, :isOpened)`,
      { ...commit, at: Date.now(), isOpened: Number(commit.isOpened) },
    );
    const sql = `INSERT INTO committed_files (commit_id, path, ${FILE_COLUMNS})
      VALUES (:id, :path, ${FILE_COLUMNS.replaceAll(/\w+/g, ':$&')})`;
    for (const [path, entry] of work) store.run(sql, { ...entryValues(entry), id, path });
    return store.one(commitRow, `${SELECT} WHERE id = ?`, id);
  });
}

/** Only the work of a conversation's latest commit on each branch is kept. */
export function confirmCommit(store: Store, { id, layerId, branch }: CommitRecord): void {
  const earlier = 'SELECT id FROM commits WHERE layer_id = ? AND branch = ? AND id < ?';
  store.transaction(() => {
    store.run('UPDATE commits SET is_on_branch = 1 WHERE id = ?', id);
    store.run(`DELETE FROM committed_files WHERE commit_id IN (${earlier})`, layerId, branch, id);
  });
}

export function forgetCommit(store: Store, { id }: CommitRecord): void {
  store.run('DELETE FROM commits WHERE id = ?', id);
}

export function notePush(store: Store, { id, pushedTo, url, isOpened }: CommitRecord): void {
  const sql = 'UPDATE commits SET pushed_to = ?, url = ?, is_opened = ? WHERE id = ?';
  store.run(sql, pushedTo, url, Number(isOpened), id);
}

const fileRow = z.looseObject({ path: z.string() });

/** The work as it was staged when it was committed. */
export function committedWork(store: Store, { id }: CommitRecord): Work {
  const sql = `SELECT path, ${FILE_COLUMNS}, 1 AS changed, '[]' AS authors, NULL AS branch
    FROM committed_files WHERE commit_id = ?`;
  return new Map(store.all(fileRow, sql, id).map((row) => [row.path, entryRow.parse(row)]));
}
