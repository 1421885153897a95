import type { Store } from '../store/store.ts';
import { LayerTree } from './layer-tree.ts';
import { MountTree } from './mount-tree.ts';
import { foldersAbove, pathWithin } from './paths.ts';
import { PlaceholderTree, type Placeholders } from './placeholder-tree.ts';
import { homeOf, type Remote } from './remote.ts';
import type { Listing, Tree } from './tree.ts';
import { TMP_MOUNT, WORKSPACE_MOUNT, type View } from './view.ts';

/**
 * The trees of a view, by absolute path. No real folder lists the way to a remote mount, so no walk of the workspace
 * ever waits for a server: a script gets there only by naming it.
 */
export class Mounts {
  readonly #root: Tree;
  readonly #trees = new Map<string, Tree>();
  /** From a mount's path in the workspace to its home, where nothing else has that path. */
  readonly #homes = new Map<string, string>();
  /** Folders that exist only to lead to a mount. */
  readonly #waysIn = new Set<string>();
  readonly #ways: Tree;

  /** `placeholders` are shown outside the mounts. */
  constructor(store: Store, view: View, placeholders: Placeholders, remote: Remote | undefined) {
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

  #attach(store: Store, view: View, remote: Remote, workspace: LayerTree | undefined): void {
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
