import { existsSync, statSync } from 'node:fs';
import { lstat, readdir } from 'node:fs/promises';
import { platform } from 'node:os';
import { dirname, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { z } from 'zod';
import {
  prunableSchema,
  type DatabasePart,
  type SessionUse,
  type StorageArea,
  type StorageView,
} from '../../../shared/storage.ts';
import { cacheFolder } from '../../tools/real-shell/sandbox/cache-entry.ts';
import { outputOf, runTool } from '../../tools/real-shell/sandbox/disk.ts';
import { logFolder } from '../../platform/log/log.ts';
import { SESSIONS } from '../../sessions/published.ts';
import { backupFolder, listBackups, setAsideFolder } from '../../platform/database/backups.ts';
import { countRow, flagColumn } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { IS_CHANGED_FILE } from '../../core/files/layers.ts';

const AREAS: StorageArea[] = [...prunableSchema.options, 'setAside'];

/** Only the kinds that need the database open it, so the others can make the room that it needs. */
export interface Data {
  file: string;
  open: () => Store;
}

export function pathOfArea(file: string, area: StorageArea): string {
  const home = dirname(file);
  return {
    database: file,
    cache: cacheFolder(home),
    worktrees: join(home, 'worktrees'),
    bundles: join(home, 'tasks'),
    adapters: join(home, 'adapters'),
    codex: join(home, 'codex'),
    backups: backupFolder(file),
    logs: logFolder(home),
    setAside: setAsideFolder(file),
  }[area];
}

export async function measureArea({ file, open }: Data, area: StorageArea): Promise<number> {
  const path = pathOfArea(file, area);
  if (area === 'database') return bytesOnDisk(open());
  if (!existsSync(path)) return 0;
  if (platform() === 'win32') return bytesUnder(path);
  return (Number.parseInt(await outputOf(runTool('du', ['-skH', path]))) || 0) * 1024;
}

/** Windows has no `du`. A file that goes meanwhile counts as nothing. */
async function bytesUnder(folder: string): Promise<number> {
  let bytes = 0;
  for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
    if (entry.isFile()) bytes += (await lstat(join(entry.parentPath, entry.name)).catch(() => undefined))?.size ?? 0;
  }
  return bytes;
}

export async function viewStorage(store: Store, sessions: number): Promise<StorageView> {
  const data = { file: store.file, open: () => store };
  const [database, areas] = await Promise.all([
    measureDatabase(store, sessions),
    Promise.all(
      AREAS.map(async (area) => ({ area, path: pathOfArea(store.file, area), bytes: await measureArea(data, area) })),
    ),
  ]);
  const bytes = areas.reduce((sum, area) => sum + area.bytes, 0);
  return { home: dirname(store.file), bytes, areas, ...database, backups: listBackups(store.file) };
}

/** A column's length is in its row's header, so a slice costs the same however large its values are. */
const SLICE_ROWS = 2000;

/** The tables that grow large. `owner` gives the id of a session, a run or a layer. */
const BULK: { part: DatabasePart; table: string; owner: string; columns: string[] }[] = [
  { part: 'transcripts', table: 'events', owner: 'session_id', columns: ['body', 'point'] },
  { part: 'transcripts', table: 'journal', owner: 'session_id', columns: ['entry'] },
  { part: 'transcripts', table: 'shell_states', owner: 'session_id', columns: ['state'] },
  { part: 'transcripts', table: 'system_prompts', owner: 'NULL', columns: ['text'] },
  { part: 'transcripts', table: 'conventions', owner: 'NULL', columns: ['body'] },
  { part: 'files', table: 'skill_files', owner: 'NULL', columns: ['content'] },
  { part: 'files', table: 'layer_entries', owner: 'layer_id', columns: ['content', 'base_content'] },
  { part: 'files', table: 'file_copies', owner: 'NULL', columns: ['content'] },
  { part: 'files', table: 'marked_entries', owner: 'layer_id', columns: ['content'] },
  { part: 'files', table: 'mount_edits', owner: 'layer_id', columns: ['content'] },
  { part: 'files', table: 'commented_versions', owner: 'session_id', columns: ['content'] },
  {
    part: 'files',
    table: 'committed_files',
    owner: '(SELECT layer_id FROM commits WHERE id = commit_id)',
    columns: ['content', 'base_content'],
  },
  { part: 'undo', table: 'applied_pieces', owner: 'layer_id', columns: ['content'] },
  {
    part: 'undo',
    table: 'discarded_entries',
    owner: '(SELECT layer_id FROM discards WHERE id = discard_id)',
    columns: ['content', 'base_content'],
  },
  { part: 'runs', table: 'run_snapshots', owner: 'run_id', columns: ['snapshot'] },
  { part: 'runs', table: 'proposals', owner: 'run_id', columns: ['proposal'] },
  { part: 'runs', table: 'leaders', owner: 'id', columns: ['unit', 'result'] },
  { part: 'mail', table: 'mail', owner: 'NULL', columns: ['body'] },
];

const ownerColumn = z.union([z.string(), z.number()]).nullable();
type Owner = z.infer<typeof ownerColumn>;
const sliceRow = z.object({ owner: ownerColumn, bytes: z.number(), last: z.number() });
const ownerRow = z.object({ owner: ownerColumn, root: z.string() });
const rootRow = z.object({ id: z.string(), title: z.string(), workspace: z.string(), archived: flagColumn });

/** Reads in slices, so the window stays live. The parts add up to the size on disk. */
async function measureDatabase(
  store: Store,
  sessions: number,
): Promise<Pick<StorageView, 'database' | 'sessions' | 'sessionCount'>> {
  const roots = rootsByOwner(store);
  const byPart = new Map<DatabasePart, number>();
  const byRoot = new Map<string | undefined, number>();
  for (const bulk of BULK) {
    for await (const { owner, bytes } of sizesIn(store, bulk)) {
      byPart.set(bulk.part, (byPart.get(bulk.part) ?? 0) + bytes);
      byRoot.set(roots.get(owner), (byRoot.get(roots.get(owner)) ?? 0) + bytes);
    }
  }
  const { bytes, freeBytes } = store.size();
  const counted = byPart.values().reduce((sum, part) => sum + part, 0);
  const parts = new Map<DatabasePart, number>([
    ...BULK.map(({ part }) => [part, byPart.get(part) ?? 0] as const),
    ['other', Math.max(0, bytes - freeBytes - counted)],
    ['free', freeBytes],
    ['log', Math.max(0, bytesOnDisk(store) - bytes)],
  ]);

  const all = store.all(rootRow, `SELECT id, title, workspace, archived FROM ${SESSIONS} WHERE parent_id IS NULL`);
  const largest = all
    .map((root) => ({ ...root, bytes: byRoot.get(root.id) ?? 0 }))
    .toSorted((one, other) => other.bytes - one.bytes)
    .slice(0, sessions);
  return {
    database: [...parts].map(([part, size]) => ({ part, bytes: size })),
    sessions: largest.map((root): SessionUse => ({ ...root, staged: countStaged(store, root.id) })),
    sessionCount: all.length,
  };
}

function bytesOnDisk({ file }: Store): number {
  const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  return sizeOf(file) + sizeOf(`${file}-wal`);
}

async function* sizesIn(store: Store, { table, owner, columns }: (typeof BULK)[number]) {
  const bytes = columns.map((column) => `coalesce(octet_length(${column}), 0)`).join(' + ');
  const sql = `
    WITH slice AS MATERIALIZED (
      SELECT rowid AS row, ${owner} AS owner, ${bytes} AS bytes FROM ${table} WHERE rowid > ? ORDER BY rowid LIMIT ${SLICE_ROWS}
    )
    SELECT owner, sum(bytes) AS bytes, max(row) AS last FROM slice GROUP BY owner`;
  for (let after = 0, slice; (slice = store.all(sliceRow, sql, after)).length > 0;) {
    yield* slice;
    after = Math.max(...slice.map(({ last }) => last));
    await nextTurn();
  }
}

function rootsByOwner(store: Store): Map<Owner, string> {
  const owners = store.all(
    ownerRow,
    `SELECT id AS owner, root_id AS root FROM ${SESSIONS}
     UNION ALL SELECT layer_id, root_id FROM ${SESSIONS}
     UNION ALL SELECT tmp_layer_id, root_id FROM ${SESSIONS}
     UNION ALL SELECT runs.id, root_id FROM runs JOIN ${SESSIONS} AS sessions ON sessions.id = manager_id
     UNION ALL SELECT runs.layer_id, root_id FROM runs JOIN ${SESSIONS} AS sessions ON sessions.id = manager_id`,
  );
  return new Map(owners.map(({ owner, root }) => [owner, root]));
}

function countStaged(store: Store, rootId: string): number {
  return store.one(
    countRow,
    `SELECT count(DISTINCT folder || '/' || name) AS count FROM layer_entries WHERE ${IS_CHANGED_FILE} AND layer_id IN (
       SELECT layer_id FROM ${SESSIONS} WHERE root_id = :rootId
       UNION SELECT layer_id FROM runs WHERE manager_id IN (SELECT id FROM ${SESSIONS} WHERE root_id = :rootId))`,
    { rootId },
  );
}
