import { realpathSync, statSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import type { Store } from '../../../../platform/database/store.ts';
import { pathWithinOnDisk } from '../../../../core/files/disk-paths.ts';
import { FileError } from '../../../../core/files/file-error.ts';
import { entryPaths, stackOf } from '../../../../core/files/layers.ts';
import { foldersAbove, pathWithin } from '../../../../core/files/paths.ts';
import { RealFolder } from '../../../../core/files/real-folder.ts';
import { secretMatcher } from '../../../../core/files/secret-files.ts';
import type { Kind } from '../../../../core/files/version.ts';
import { WORKSPACE_MOUNT, type StagedView } from '../../../../core/files/view.ts';
import type { ViewFiles } from '../../../../core/files/view-files.ts';

/** How a script's view differs from the disk that a native tool reads, as of one command. Paths are relative to the workspace. */
export class DiskView {
  readonly files: ViewFiles;
  readonly isReadable: boolean;
  /** The workspace on the disk, through no link. */
  readonly root: string;
  readonly real: RealFolder;
  /** Quarterdeck's home, if it lies in the workspace. */
  readonly home: string | undefined;
  /** What the layers and the running script have added, changed or deleted. */
  readonly staged: Set<string>;
  readonly isSecret: (path: string) => boolean;

  constructor(store: Store, view: StagedView, files: ViewFiles) {
    this.files = files;
    this.isReadable = view.access !== 'none' && statSync(view.workspace, { throwIfNoEntry: false }) !== undefined;
    this.root = this.isReadable ? realpathSync.native(view.workspace) : view.workspace;
    this.real = new RealFolder(this.root, dirname(store.file));
    this.home = pathWithinOnDisk(this.root, realpathSync.native(dirname(store.file)));
    this.isSecret = secretMatcher(view.allowedSecrets);
    this.staged = new Set([
      ...stackOf(store, view.layerId).flatMap((layerId) => entryPaths(store, layerId)),
      ...files.changes().flatMap(({ path }) => pathWithin(WORKSPACE_MOUNT, path) ?? []),
    ]);
  }

  onDisk(path: string): string {
    return join(this.root, path);
  }

  /** The path in the workspace, if the disk has the same kind of thing there. `resolved` is absolute. */
  realPathOf(resolved: string, kind: Kind): string | undefined {
    const path = pathWithin(WORKSPACE_MOUNT, resolved);
    return path !== undefined && this.isReadable && this.real.kindOf(path) === kind ? path : undefined;
  }

  isInHome(path: string): boolean {
    return this.home !== undefined && (this.home === '' || pathWithin(this.home, path) !== undefined);
  }

  /** Whether a real file is replaced or deleted in the view, alone or with a folder above it. */
  isCovered(path: string): boolean {
    if (this.staged.has(path)) return true;
    for (const folder of foldersAbove(path)) if (this.staged.has(folder)) return this.kindOf(path) === undefined;
    return false;
  }

  /** This looks in the view, and follows no link. */
  kindOf(path: string): Kind | undefined {
    const wanted = posix.join(WORKSPACE_MOUNT, path);
    try {
      const found = this.files.resolve(wanted, { follow: false });
      return found.path === wanted ? found.kind : undefined;
    } catch (error) {
      if (error instanceof FileError) return undefined;
      throw error;
    }
  }

  read(path: string): Buffer {
    return this.files.read(posix.join(WORKSPACE_MOUNT, path));
  }

  /** Whether a staged ignore file may let through a file that the real one keeps out. */
  loosensIgnoring(path: string): boolean {
    const before = this.real.kindOf(path) === 'file' ? Buffer.from(this.real.read(path)?.content ?? []).toString() : '';
    const after = this.kindOf(path) === 'file' ? this.read(path).toString() : '';
    return !after.startsWith(before) || !/(?:^|\n)$/.test(before) || after.includes('!', before.length);
  }
}
