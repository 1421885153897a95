import { posix } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import type { Store } from '../../platform/database/store.ts';
import { isMisreadOnDisk, withSlashes } from './disk-paths.ts';
import { FileError, FileRefusal, MountRefusal } from './file-error.ts';
import { MAX_CHANGED_BYTES, MAX_CHANGED_PATHS, MAX_FILE_BYTES, MAX_LINKS_FOLLOWED, MEBIBYTE } from './limits.ts';
import { Mounts, MOUNTS_FOLDER, type Placeholders, type Remote } from './mounts.ts';
import { pathWithin, splitPath } from './paths.ts';
import { Permissions } from './permissions.ts';
import type { FileChange } from './stage.ts';
import type { Details, Listing } from './tree.ts';
import { asBuffer, DIRECTORY, FILE_MODE, isSameVersion, type Kind, type Version } from './version.ts';
import { WORKSPACE_MOUNT, type StagedView } from './view.ts';

type Write = [path: string, version: Version | null];

/** File operations on a view, by absolute path. Writes stay in memory until someone commits `changes()`. */
export class ViewFiles {
  readonly #workspace: string;
  readonly #draft: Draft;
  readonly #permissions: Permissions;
  /** Content that has room after it. Appending there keeps a loop of `>>` from copying the file each time round. */
  readonly #roomAfter = new WeakMap<Uint8Array, Buffer>();
  #showsMounts = false;

  constructor(store: Store, view: StagedView, placeholders: Placeholders = {}, remote?: Remote) {
    this.#workspace = view.workspace;
    this.#draft = new Draft(() => new Mounts(store, view, placeholders, remote));
    this.#permissions = new Permissions(view, remote?.points);
  }

  changes(): FileChange[] {
    return this.#draft.changes();
  }

  refresh(): void {
    this.#draft.refresh();
  }

  /** Forgets the changes, not yet committed, inside a folder. */
  discard(folder: string): void {
    this.#draft.discard(folder);
  }

  /** Whether a mount is at exactly this path of the workspace. One gives way to what the workspace has there. */
  leadsToMount(path: string): boolean {
    return this.#draft.placeOf(path) !== path;
  }

  resolve(path: string, { follow = true } = {}): Resolved {
    return resolvePath(this.#draft, this.#workspace, path, follow);
  }

  /** This is `resolve` for something that must exist. */
  find(wanted: string, { follow = true } = {}): { path: string; kind: Kind } {
    const { path, kind } = this.resolve(wanted, { follow });
    if (!kind) throw new FileError('ENOENT', wanted);
    return { path, kind };
  }

  stat(wanted: string, { follow = true } = {}): Details & { path: string; kind: Kind } {
    const found = this.find(wanted, { follow });
    return { ...found, ...this.#draft.details(found.path) };
  }

  /** The size of an unmeasured file, which takes fetching it. Showing a folder is not worth that. */
  measure(path: string): number {
    try {
      return this.#showsMounts ? 0 : this.read(path).length;
    } catch (error) {
      // Whoever goes on to read the file is told why.
      if (error instanceof MountRefusal) return 0;
      throw error;
    }
  }

  /** `withMounts` is for showing one folder. A walk leaves it out, and so stays clear of every server. */
  list(wanted: string, { withMounts = this.#showsMounts } = {}): Listing {
    const { path, kind } = this.find(wanted);
    if (kind !== 'directory') throw new FileError('ENOTDIR', wanted);
    const listing = this.#draft.list(path);
    return withMounts ? new Map([...this.#draft.waysFrom(path), ...listing]) : listing;
  }

  /** Every listing is `withMounts` until `work` ends. */
  async showingMounts<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#showsMounts = true;
    try {
      return await work();
    } finally {
      this.#showsMounts = false;
    }
  }

  read(wanted: string): Buffer {
    const { path, kind } = this.find(wanted);
    if (kind === 'directory') throw new FileError('EISDIR', wanted);
    return asBuffer(this.#versionAt(path, kind).content);
  }

  readLink(wanted: string): string {
    const { path, kind } = this.find(wanted, { follow: false });
    if (kind !== 'link') throw new FileError('EINVAL', wanted);
    return asBuffer(this.#versionAt(path, kind).content).toString();
  }

  checkWritable(wanted: string): void {
    const { path, kind } = this.find(wanted);
    this.#permissions.checkWrite(path, kind);
  }

  /** An existing file keeps its mode. */
  write(wanted: string, content: Uint8Array, { append = false } = {}): void {
    const { path, kind } = this.resolve(wanted);
    if (kind === 'directory') throw new FileError('EISDIR', wanted);
    this.#permissions.checkWrite(path, 'file');
    const mode = kind ? this.#draft.details(path).mode : FILE_MODE;
    const whole = append && kind ? this.#joined(this.#versionAt(path, kind).content, content) : content;
    this.#draft.write([[path, { kind: 'file', mode, content: whole }]]);
  }

  /** Refuses a name that is taken, by a link too. */
  create(wanted: string, version: Version): void {
    const { path, kind } = this.resolve(wanted, { follow: false });
    if (kind) throw new FileError('EEXIST', wanted);
    this.#permissions.checkWrite(path, version.kind);
    this.#draft.write([[path, version]]);
  }

  makeFolders(wanted: string): void {
    if (wanted !== '/') this.makeFolders(posix.dirname(wanted));
    if (this.resolve(wanted).kind !== 'directory') this.create(wanted, DIRECTORY);
  }

  /** A folder takes a mode only while it is new: one that the person has keeps theirs. */
  setMode(wanted: string, mode: number): void {
    const { path, kind } = this.find(wanted);
    this.#permissions.checkWrite(path, kind);
    if (kind !== 'link') this.#draft.write([[path, { ...this.#versionAt(path, kind), mode: mode & 0o777 }]]);
  }

  remove(wanted: string, { recursive = false } = {}): void {
    const { path, kind } = this.find(wanted, { follow: false });
    if (kind === 'directory' && !recursive && this.#draft.list(path).size > 0) throw new FileError('ENOTEMPTY', wanted);
    this.#draft.write(this.#removals(path, kind));
  }

  /** A file that is copied over keeps its mode. */
  copy(from: string, to: string, { recursive = false } = {}): void {
    const source = this.find(from, { follow: !recursive });
    if (source.kind === 'directory' && !recursive) throw new FileError('EISDIR', from);
    if (source.kind === 'file' && this.resolve(to).kind === 'file') return this.write(to, this.read(from));
    const { path } = this.resolve(to, { follow: source.kind !== 'link' });
    this.#draft.write(this.#copies(source.path, source.kind, path));
  }

  move(from: string, to: string): void {
    const source = this.find(from, { follow: false });
    const { path, kind } = this.resolve(to, { follow: false });
    if (path === source.path) return;
    if (kind === 'directory' && this.#draft.list(path).size > 0) throw new FileError('ENOTEMPTY', to);
    const halves = [this.#copies(source.path, source.kind, path), this.#removals(source.path, source.kind)];
    this.#draft.write(halves.values().flatMap((writes) => writes));
  }

  *#removals(root: string, rootKind: Kind): Generator<Write> {
    for (const [path, kind] of this.#walk(root, rootKind)) {
      this.#permissions.checkWrite(path, kind);
      yield [path, null];
    }
  }

  *#copies(root: string, rootKind: Kind, destination: string): Generator<Write> {
    if (root === '/' || pathWithin(root, destination) !== undefined) throw new FileError('EINVAL', destination);
    for (const [path, kind, copy] of this.#walk(root, rootKind, destination)) {
      const existing = this.#draft.kindOf(copy);
      if (existing === 'directory' && kind === 'directory') continue;
      if (existing === 'directory') throw new FileError('EISDIR', copy);
      if (existing && kind === 'directory') throw new FileError('ENOTDIR', copy);
      this.#permissions.checkWrite(copy, existing === 'file' ? existing : kind);
      yield [copy, this.#versionAt(path, kind)];
    }
  }

  /** Yields each path together with its counterpart under `mirror`. */
  *#walk(path: string, kind: Kind, mirror = path): Generator<[string, Kind, string]> {
    yield [path, kind, mirror];
    if (kind !== 'directory') return;
    for (const [name, inner] of this.#draft.list(path)) {
      yield* this.#walk(
        this.#draft.placeOf(posix.join(path, name)),
        inner,
        this.#draft.placeOf(posix.join(mirror, name)),
      );
    }
  }

  /** Every read of content comes through here. */
  #versionAt(path: string, kind: Kind): Version {
    if (kind === 'file') this.#permissions.checkRead(path);
    const version = this.#draft.read(path);
    if (version?.kind !== kind) throw new FileError('ENOENT', path);
    return version;
  }

  #joined(head: Uint8Array, tail: Uint8Array): Uint8Array {
    const length = head.length + tail.length;
    let room = this.#roomAfter.get(head);
    // A copy of the file may share `head`, and only one of the two can have the room.
    this.#roomAfter.delete(head);
    if (!room || room.length < length) room = Buffer.concat([head], Math.ceil(length * 1.5));
    room.set(tail, head.length);
    const joined = room.subarray(0, length);
    this.#roomAfter.set(joined, room);
    return joined;
  }
}

/** A file as a session sees it, under the same rules. */
export function readViewFile(
  store: Store,
  view: StagedView,
  path: string,
  maxBytes: number,
): { text: string; cut: boolean } {
  return textOf(new ViewFiles(store, view).read(posix.resolve(WORKSPACE_MOUNT, path)), maxBytes);
}

/** A cut never splits a character. */
export function textOf(content: Buffer, maxBytes: number): { text: string; cut: boolean } {
  const cut = content.length > maxBytes;
  return { text: cut ? new StringDecoder().write(content.subarray(0, maxBytes)) : content.toString(), cut };
}

interface Resolved {
  /** Absolute, and through no link. */
  path: string;
  /** Undefined when the folder exists and the name is free. */
  kind: Kind | undefined;
}

/** Follows links by their text, inside the view alone. The disk is never asked where a link leads. */
function resolvePath(draft: Draft, workspace: string, wanted: string, followLast: boolean): Resolved {
  const remaining = namesOf(wanted);
  let path = '';
  let kind: Kind | undefined = 'directory';
  let links = 0;

  for (let name = remaining.pop(); name !== undefined; name = remaining.pop()) {
    if (kind !== 'directory') throw new FileError(kind ? 'ENOTDIR' : 'ENOENT', wanted);
    if (name === '..') {
      path = splitPath(path).folder;
      continue;
    }
    const next = draft.placeOf(`${path}/${name}`);
    kind = draft.kindOf(next);
    const link = kind === 'link' && (followLast || remaining.length > 0) && draft.read(next);
    if (!link) {
      path = next;
      continue;
    }
    if (++links > MAX_LINKS_FOLLOWED) throw new FileError('ELOOP', wanted);
    const target = withSlashes(asBuffer(link.content).toString());
    // A real link may name the workspace by its place on the disk.
    const inWorkspace = pathWithin(withSlashes(workspace), target);
    remaining.push(...namesOf(inWorkspace === undefined ? target : `${WORKSPACE_MOUNT}/${inWorkspace}`));
    if (inWorkspace !== undefined || target.startsWith('/')) path = '';
    kind = 'directory';
  }
  return { path: path || '/', kind };
}

/** The names are in reverse order. */
function namesOf(path: string): string[] {
  if (path.includes('\0') || isMisreadOnDisk(path)) throw new FileError('EINVAL', path);
  return path
    .split('/')
    .filter((name) => name !== '' && name !== '.')
    .toReversed();
}

interface Pending {
  path: string;
  version: Version | null;
  /** Undefined under a remote mount, where nothing is merged and reading it would fetch it. */
  replaced: Version | null | undefined;
  modifiedAt: number;
}

/** One script's changes, kept in memory over the mounts. Paths are absolute and lead through no link. */
class Draft {
  readonly #mount: () => Mounts;
  readonly #byFolder = new Map<string, Map<string, Pending>>();
  #mounts: Mounts;
  #paths = 0;
  #bytes = 0;

  constructor(mount: () => Mounts) {
    this.#mount = mount;
    this.#mounts = mount();
  }

  /** Forgets what it has listed, to see what has changed under it. */
  refresh(): void {
    this.#mounts = this.#mount();
  }

  placeOf(absolute: string): string {
    return this.#mounts.placeOf(absolute);
  }

  waysFrom(folder: string): Listing {
    return this.#mounts.waysFrom(folder);
  }

  /** Forgets this script's changes inside a folder. */
  discard(absolute: string): void {
    for (const folder of this.#byFolder.keys()) {
      if (pathWithin(absolute, folder) !== undefined) this.#byFolder.delete(folder);
    }
  }

  kindOf(absolute: string): Kind | undefined {
    const pending = this.#pendingAt(absolute);
    if (pending) return pending.version?.kind;
    const { tree, path } = this.#mounts.locate(absolute);
    return tree.kindOf(path);
  }

  details(absolute: string): Details {
    const { version, modifiedAt = 0 } = this.#pendingAt(absolute) ?? {};
    if (version) return { mode: version.mode, size: version.content.length, modifiedAt };
    const { tree, path } = this.#mounts.locate(absolute);
    return tree.details(path);
  }

  read(absolute: string): Version | null {
    const pending = this.#pendingAt(absolute);
    return pending ? pending.version : this.#under(absolute);
  }

  list(absolute: string): Listing {
    const { tree, path } = this.#mounts.locate(absolute);
    const written = this.#byFolder.get(absolute);
    if (!written) return tree.list(path);
    const listing = new Map(tree.list(path));
    for (const [name, { version }] of written) {
      if (version) listing.set(name, version.kind);
      else listing.delete(name);
    }
    return listing;
  }

  /** All or nothing. It stops at a limit as soon as it is passed, without taking the rest of `versions`. */
  write(versions: Iterable<[string, Version | null]>): void {
    const batch: Pending[] = [];
    let paths = this.#paths;
    let bytes = this.#bytes;
    for (const [path, version] of versions) {
      const earlier = this.#pendingAt(path);
      const replaced = earlier ? earlier.replaced : this.#baseOf(path);
      paths += earlier ? 0 : 1;
      bytes += sizeOf(version) + (earlier ? -sizeOf(earlier.version) : sizeOf(replaced));
      checkLimits(path, sizeOf(version), paths, bytes);
      batch.push({ path, version, replaced, modifiedAt: Date.now() });
    }

    for (const pending of batch) {
      const { folder, name } = splitPath(pending.path);
      this.#byFolder.set(folder, (this.#byFolder.get(folder) ?? new Map<string, Pending>()).set(name, pending));
    }
    this.#paths = paths;
    this.#bytes = bytes;
  }

  changes(): FileChange[] {
    return this.#byFolder
      .values()
      .flatMap((folder) => folder.values())
      .filter(
        ({ version, replaced }) =>
          replaced === undefined || version?.mode !== replaced?.mode || !isSameVersion(version, replaced),
      )
      .map(({ path, version, replaced }) => ({ path, version, replaced }))
      .toArray();
  }

  #baseOf(path: string): Pending['replaced'] {
    return pathWithin(MOUNTS_FOLDER, path) ? undefined : this.#under(path);
  }

  #under(absolute: string): Version | null {
    const { tree, path } = this.#mounts.locate(absolute);
    return tree.read(path);
  }

  #pendingAt(path: string): Pending | undefined {
    if (this.#paths === 0) return undefined;
    const { folder, name } = splitPath(path);
    return this.#byFolder.get(folder)?.get(name);
  }
}

function sizeOf(version: Version | null | undefined): number {
  return version?.content.length ?? 0;
}

function checkLimits(path: string, size: number, paths: number, bytes: number): void {
  if (size > MAX_FILE_BYTES) {
    throw new FileRefusal(`${path} would be larger than ${MAX_FILE_BYTES / MEBIBYTE} MiB. Write smaller files.`);
  }
  if (paths > MAX_CHANGED_PATHS || bytes > MAX_CHANGED_BYTES) {
    throw new FileRefusal(
      `One script can change ${MAX_CHANGED_PATHS} paths and ${MAX_CHANGED_BYTES / MEBIBYTE} MiB. ` +
        'Leave out dependencies and build output, or do the work in parts.',
    );
  }
}
