import { dirname } from 'node:path';
import { z } from 'zod';
import { textRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { stackOf, versionRow } from './layers.ts';
import { joinPath, splitPath } from './paths.ts';
import { RealFolder } from './real-folder.ts';
import { Tree, type Details, type Listing } from './tree.ts';
import { DIRECTORY, kindSchema, type Version } from './version.ts';

const listedRow = z.object({
  name: z.string(),
  kind: kindSchema.nullable(),
  mode: z.number(),
  size: z.number(),
  modifiedAt: z.number(),
});

/** After this many folders it is a walk, for which one question about all of them is quicker than one about each. */
const FOLDERS_ASKED_SINGLY = 100;

const IN_STACK = 'layer_id IN (SELECT value FROM json_each(:stack))';

/** The database lies in Quarterdeck's home, with the keys and every other session's work, so that folder is hidden. */
export function realFolderOf(store: Store, workspace: string): RealFolder {
  return new RealFolder(workspace, dirname(store.file));
}

/** A stack of layers over a real folder, or over nothing. It remembers listings: make a new one after a write. */
export class LayerTree extends Tree {
  readonly #store: Store;
  readonly #stack: string;
  readonly #real: RealFolder | undefined;
  readonly #staged = new Map<string, Details>();
  #loaded = 0;
  #stagedFolders: Set<string> | undefined;

  constructor(store: Store, layerId: number, workspace: string | null) {
    super();
    this.#store = store;
    this.#stack = JSON.stringify(stackOf(store, layerId));
    if (workspace !== null) this.#real = realFolderOf(store, workspace);
  }

  details(path: string): Details {
    return this.#staged.get(path) ?? this.#real?.details(path) ?? { mode: DIRECTORY.mode, size: 0, modifiedAt: 0 };
  }

  read(path: string): Version | null {
    if (!this.kindOf(path)) return null;
    const staged = this.#staged.has(path)
      ? this.#store.get(
          versionRow,
          `SELECT kind, mode, content FROM layer_entries
           WHERE ${IN_STACK} AND folder = :folder AND name = :name ORDER BY layer_id DESC LIMIT 1`,
          { stack: this.#stack, ...splitPath(path) },
        )
      : undefined;
    return staged === undefined ? (this.#real?.read(path) ?? null) : staged;
  }

  /** True also for what is on the disk and staged as deleted, since a script may be about to make it again. */
  isTaken(path: string): boolean {
    return (this.kindOf(path) ?? this.#real?.kindOf(path)) !== undefined;
  }

  protected load(folder: string): Listing {
    const real = this.#real?.list(folder);
    if (real && !this.#mayStageIn(folder)) return real;
    const rows = this.#store.all(
      listedRow,
      `SELECT name, kind, coalesce(mode, 0) AS mode, coalesce(length(content), 0) AS size, modified_at AS modifiedAt
       FROM layer_entries WHERE ${IN_STACK} AND folder = :folder ORDER BY layer_id`,
      { stack: this.#stack, folder },
    );
    if (real && rows.length === 0) return real;

    const listing = new Map(real);
    for (const { name, kind, ...details } of rows) {
      if (kind) listing.set(name, kind);
      else listing.delete(name);
      this.#staged.set(joinPath(folder, name), details);
    }
    return listing;
  }

  #mayStageIn(folder: string): boolean {
    if (++this.#loaded <= FOLDERS_ASKED_SINGLY) return true;
    const sql = `SELECT DISTINCT folder AS text FROM layer_entries WHERE ${IN_STACK}`;
    this.#stagedFolders ??= new Set(this.#store.all(textRow, sql, { stack: this.#stack }));
    return this.#stagedFolders.has(folder);
  }
}
