import { z } from 'zod';
import type { Store } from '../../platform/database/store.ts';
import { LayerTree } from './layer-tree.ts';
import { versionRow } from './layers.ts';
import { foldersAbove, nameTowards, pathWithin, splitPath } from './paths.ts';
import { Tree, type Details, type Listing } from './tree.ts';
import { DIRECTORY, FILE_MODE, kindSchema, linkTo, type Kind, type Version } from './version.ts';
import { TMP_MOUNT, WORKSPACE_MOUNT, type StagedView } from './view.ts';

/** Every mount lives under this folder. Its path in the workspace is a second name, which gives way to a real file or folder. */
export const MOUNTS_FOLDER = '/mnt';

export interface MountPoint {
  /** Under /workspace, such as /workspace/mcp/docs. */
  path: string;
  /** Where it comes from, as `mount` prints it. Never holds a secret. */
  source: string;
  /** Edits are kept for the one session, and never staged. Without this the mount is read-only. */
  editable?: boolean;
}

export interface RemoteFile {
  /** Relative to the mount, with no dot segments. */
  path: string;
  /** In bytes, where the source tells it before the file is read. */
  size: number | undefined;
  /** Makes it a symbolic link, which is never read. */
  linkTarget?: string;
}

/** The files behind a view's mount points. A failure is a MountRefusal. */
export interface Remote {
  points: MountPoint[];
  list(point: MountPoint): RemoteFile[];
  read(point: MountPoint, path: string): Uint8Array;
}

export function homeOf({ path }: Pick<MountPoint, 'path'>): string {
  return MOUNTS_FOLDER + path.slice(WORKSPACE_MOUNT.length);
}

/**
 * The trees of a view, by absolute path. No real folder lists the way to a remote mount, so no walk of the workspace
 * ever waits for a server: a script gets there only by naming it.
 */
export class Mounts {
  readonly #root: Tree;
  readonly #trees = new Map<string, Tree>();
  /** Maps a mount's path in the workspace to its home, where nothing else has that path. */
  readonly #homes = new Map<string, string>();
  /** Folders that exist only to lead to a mount. */
  readonly #waysIn = new Set<string>();
  readonly #ways: Tree;

  /** `placeholders` are shown outside the mounts. */
  constructor(store: Store, view: StagedView, placeholders: Placeholders, remote: Remote | undefined) {
    const workspace = view.access === 'none' ? undefined : new LayerTree(store, view.layerId, view.workspace);
    this.#root = new PlaceholderTree([WORKSPACE_MOUNT, TMP_MOUNT], placeholders);
    this.#trees.set(TMP_MOUNT, new LayerTree(store, view.tmpLayerId, null));
    if (workspace) this.#trees.set(WORKSPACE_MOUNT, workspace);
    if (remote) this.#attach(store, view, remote, workspace);
    this.#ways = new PlaceholderTree([...this.#trees.keys(), ...this.#homes.keys()]);
  }

  /** The tree that holds a path, and the path within it. */
  locate(absolute: string): { tree: Tree; path: string } {
    if (this.#waysIn.has(absolute)) return { tree: this.#ways, path: absolute.slice(1) };
    for (const [mount, tree] of this.#trees) {
      const path = pathWithin(mount, absolute);
      if (path !== undefined) return { tree, path };
    }
    return { tree: this.#root, path: absolute.slice(1) };
  }

  /** The home of the mount that is at exactly this path, or else the path itself. */
  placeOf(absolute: string): string {
    return this.#homes.get(absolute) ?? absolute;
  }

  /** The names in a folder that are mounts or lead to one. */
  waysFrom(folder: string): Listing {
    return this.#ways.list(folder.slice(1));
  }

  #attach(store: Store, view: StagedView, remote: Remote, workspace: LayerTree | undefined): void {
    for (const point of remote.points) {
      const home = homeOf(point);
      this.#trees.set(home, new MountTree(store, view.tmpLayerId, remote, point));
      for (const folder of foldersAbove(home)) this.#waysIn.add(folder);

      const path = point.path.slice(WORKSPACE_MOUNT.length + 1);
      const absent = [...foldersAbove(path)].filter((folder) => workspace?.kindOf(folder) !== 'directory');
      if ([path, ...absent].some((wanted) => workspace?.isTaken(wanted))) continue;
      this.#homes.set(point.path, home);
      for (const folder of absent) this.#waysIn.add(`${WORKSPACE_MOUNT}/${folder}`);
    }
  }
}

interface Item extends Details {
  kind: Kind;
  linkTarget?: string | undefined;
}

const FOLDER: Item = { kind: 'directory', mode: DIRECTORY.mode, size: 0, modifiedAt: 0 };

/** One mount under a session's edits. Its source is asked nothing until something inside it is wanted. */
class MountTree extends Tree {
  readonly #store: Store;
  readonly #layerId: number;
  readonly #remote: Remote;
  readonly #point: MountPoint;
  #items: Map<string, Item> | undefined;
  #byFolder: Map<string, [string, Item][]> | undefined;

  constructor(store: Store, layerId: number, remote: Remote, point: MountPoint) {
    super();
    [this.#store, this.#layerId, this.#remote, this.#point] = [store, layerId, remote, point];
  }

  details(path: string): Details {
    const { mode, size, isUnmeasured, modifiedAt } = (path && this.#all().get(path)) || FOLDER;
    return { mode, size, isUnmeasured, modifiedAt };
  }

  read(path: string): Version | null {
    const kind = this.kindOf(path);
    if (kind === 'directory') return DIRECTORY;
    const item = this.#all().get(path);
    if (!kind || !item) return null;
    const edited = getMountEdit(this.#store, this.#layerId, `${homeOf(this.#point)}/${path}`);
    if (edited !== undefined) return edited;
    if (item.linkTarget !== undefined) return linkTo(item.linkTarget);
    const content = this.#remote.read(this.#point, path);
    if (item.isUnmeasured) Object.assign(item, { size: content.length, isUnmeasured: false });
    return { kind, mode: item.mode, content };
  }

  protected load(folder: string): Listing {
    this.#byFolder ??= Map.groupBy(this.#all(), ([path]) => splitPath(path).folder);
    return new Map(this.#byFolder.get(folder)?.map(([path, { kind }]) => [splitPath(path).name, kind]));
  }

  #all(): Map<string, Item> {
    if (this.#items) return this.#items;
    const items = new Map<string, Item>();
    for (const { path, size, linkTarget } of this.#remote.list(this.#point)) {
      const kind = linkTarget === undefined ? 'file' : 'link';
      items.set(path, {
        kind,
        mode: FILE_MODE,
        size: size ?? 0,
        isUnmeasured: size === undefined,
        modifiedAt: 0,
        linkTarget,
      });
      for (const folder of foldersAbove(path)) items.set(folder, FOLDER);
    }
    const home = homeOf(this.#point);
    for (const { path, kind, ...details } of mountEdits(this.#store, this.#layerId, home)) {
      if (kind) items.set(path.slice(home.length + 1), { kind, ...details });
      else items.delete(path.slice(home.length + 1));
    }
    return (this.#items = items);
  }
}

// Edits belong to a session's private layer, the one of its /tmp. Paths are absolute, under /mnt.

const editRow = z.object({
  path: z.string(),
  kind: kindSchema.nullable(),
  mode: z.number(),
  size: z.number(),
  modifiedAt: z.number(),
});

/** The range ends at `0`, which is the character after `/`. */
const UNDER_HOME = "layer_id = :layerId AND path > :home || '/' AND path < :home || '0'";

function mountEdits(store: Store, layerId: number, home: string): z.infer<typeof editRow>[] {
  return store.all(
    editRow,
    `SELECT path, kind, coalesce(mode, 0) AS mode, coalesce(length(content), 0) AS size, modified_at AS modifiedAt
     FROM mount_edits WHERE ${UNDER_HOME}`,
    { layerId, home },
  );
}

/** Null for a deletion, and undefined where there is no edit. */
function getMountEdit(store: Store, layerId: number, path: string): Version | null | undefined {
  const query = 'SELECT kind, mode, content FROM mount_edits WHERE layer_id = ? AND path = ?';
  return store.get(versionRow, query, layerId, path);
}

export function putMountEdit(store: Store, layerId: number, path: string, version: Version | null): void {
  store.run(
    `INSERT OR REPLACE INTO mount_edits (layer_id, path, modified_at, kind, mode, content)
     VALUES (:layerId, :path, :now, :kind, :mode, :content)`,
    { layerId, path, now: Date.now(), ...(version ?? { kind: null, mode: null, content: null }) },
  );
}

export function discardMountEdits(store: Store, layerId: number, home: string): void {
  store.run(`DELETE FROM mount_edits WHERE ${UNDER_HOME}`, { layerId, home });
}

/** The names of empty files, by the absolute path of their folder. */
export type Placeholders = Record<string, string[]>;

/** Empty folders and files, given by absolute path, and the folders that lead to them. */
class PlaceholderTree extends Tree {
  readonly #folders: string[];
  readonly #files: Placeholders;

  constructor(folders: string[], files: Placeholders = {}) {
    super();
    this.#folders = [...folders, ...Object.keys(files)].map((folder) => folder.slice(1));
    this.#files = files;
  }

  details(): Details {
    return { mode: DIRECTORY.mode, size: 0, modifiedAt: 0 };
  }

  read(path: string): Version | null {
    const kind = this.kindOf(path);
    return kind ? { ...DIRECTORY, kind } : null;
  }

  protected load(wanted: string): Listing {
    const listing = new Map<string, Kind>();
    for (const name of this.#files[`/${wanted}`] ?? []) listing.set(name, 'file');
    for (const folder of this.#folders) {
      const name = nameTowards(wanted, folder);
      if (name) listing.set(name, 'directory');
    }
    return listing;
  }
}
