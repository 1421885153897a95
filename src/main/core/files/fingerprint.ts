import { spawnSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { z } from 'zod';
import type { Store } from '../../platform/database/store.ts';
import { conflictsOf } from './conflicts.ts';
import { bytesOfPath, nameOfBytes, onDisk } from './disk-paths.ts';
import { FileRefusal } from './file-error.ts';
import { DEPENDENCIES, readOnly } from './folder-history.ts';
import { guardedGit, NO_PROGRAMS, withoutFilters } from './git.ts';
import { realFolderOf } from './layer-tree.ts';
import { entryPaths, getEntry, getLayer, stackOf, type StagedLayer } from './layers.ts';
import { isBinary } from './lines.ts';
import { foldersAbove, joinPath } from './paths.ts';
import type { RealFolder } from './real-folder.ts';
import { withoutFolder, type StagedFile } from './staged-files.ts';
import { CONFLICT, mergeFavouringOurs, mergeVersions } from './three-way.ts';
import { asBuffer, isSameVersion, type Version } from './version.ts';

// A fingerprint names the content of a folder with staged files over it. It is the XOR of one hash for each file, so a file
// can be swapped without visiting the others. Files are named by git's blob ids: the index already has nearly all of them,
// and a file has the same id whether it is staged, applied or committed.

type Versions = ReadonlyMap<string, Version | null>;

const MAX_WALKED_FILES = 200_000;
const MAX_REMEMBERED = 64;
/** A scan lets other work run this often. */
const SLICE_MS = 10;
/** A file that changed this recently may change again with the same timestamp. */
const SETTLED_MS = 2000;
const LIST_FILES = 'ls-files -z -v --stage --cached --modified --others --exclude-standard'.split(' ');
/** A record of that listing: its tag, then for a tracked file its mode and id, then its path. */
const LISTED = /(?:\?|(\w) (\d+) (\w+) \d)\s([^\0]+)\0/g;
const SUBMODULE = '160000';

const partOf = (path: string, id: string | undefined) => (id ? BigInt(`0x${hash('sha256', `${path}\0${id}`)}`) : 0n);

/** `isWhole` says that one listing by git covered every file. */
interface Listed {
  files: Map<string, string | undefined>;
  isWhole: boolean;
}

/** What the last look at a folder found. */
class Folder {
  /** It is undefined before the first look, and if the folder could not be read. */
  sum: bigint | undefined;
  toldSum: bigint | undefined;
  /** By layer, until the next look. */
  readonly results = new Map<number, Result & { writes: string }>();
  #ids = new Map<string, string>();
  #git: Map<string, string> | undefined;
  /** The hash of git's last listing, and the files that it left to be read. */
  #last: { listing: string; unknown: string[] } | undefined;
  #read = new Map<string, { stamp: string; id: string }>();
  #converts = new Map<string, boolean>();
  #looking: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | undefined;
  readonly #store: Store;
  readonly #root: string;

  constructor(store: Store, root: string) {
    this.#store = store;
    this.#root = root;
  }

  /** One scan runs at a time, and all who ask meanwhile share the next. */
  look(): Promise<void> {
    this.#next ??= this.#looking.then(async () => {
      this.#next = undefined;
      await this.#scan().catch(() => (this.sum = undefined));
      this.results.clear();
    });
    return (this.#looking = this.#next);
  }

  /** `reread` are taken from the disk as they are at this moment. */
  fingerprint(staged: Versions, reread: string[]): string | null {
    if (this.sum === undefined) return null;
    const real = realFolderOf(this.#store, this.#root);
    this.#askAboutLineEnds([...staged].flatMap(([path, version]) => (hasCrlf(version) ? path : [])));
    let sum = this.sum;
    for (const path of new Set([...staged.keys(), ...reread])) {
      const version = staged.get(path);
      const id = version === undefined ? this.#idOnDisk(real, path, reread) : this.#idOf(path, version);
      sum ^= partOf(path, this.#ids.get(path)) ^ partOf(path, id);
    }
    return sum.toString(36);
  }

  async #scan(): Promise<void> {
    const real = realFolderOf(this.#store, this.#root);
    const pause = pacer();
    // Where git is missing, refuses the repository or ignores the whole folder, it is a folder like any other.
    const listing = await listFiles(this.#root).catch(() => Buffer.alloc(0));
    const listingHash = hash('sha1', listing);
    if (await this.#isUnchanged(listingHash, real, pause)) return;
    this.#last = undefined;
    const { files, isWhole } =
      listing.length > 0
        ? await this.#filesIn(listing, '', real, pause)
        : { files: await walk(real, pause), isWhole: false };
    this.#git = listing.length > 0 ? await settingsOf(this.#root) : undefined;
    this.#converts = new Map();

    const unknown = [...files].flatMap(([path, id]) => (id ? [] : path));
    for (const path of unknown) {
      files.set(path, this.#idOnDisk(real, path, unknown));
      await pause();
    }
    const before = this.sum === undefined ? new Map<string, string>() : this.#ids;
    const ids = new Map<string, string>();
    let sum = this.sum ?? 0n;
    for (const [path, listedId] of files) {
      if (!listedId) continue;
      const id = this.#git?.get('core.filemode') === 'false' ? listedId.replace(/^100755/, '100644') : listedId;
      ids.set(path, id);
      if (id !== before.get(path)) sum ^= partOf(path, before.get(path)) ^ partOf(path, id);
      if (ids.size % 1000 === 0) await pause();
    }
    for (const [path, id] of before) if (!ids.has(path)) sum ^= partOf(path, id);
    [this.#ids, this.sum] = [ids, sum];
    if (isWhole) this.#last = { listing: listingHash, unknown };
  }

  /** Most looks find nothing new, and this spares them the work on every file. */
  async #isUnchanged(listing: string, real: RealFolder, pause: Pause): Promise<boolean> {
    const last = this.#last;
    if (last?.listing !== listing || this.sum === undefined) return false;
    for (const path of last.unknown) {
      if (this.#idOnDisk(real, path, last.unknown) !== this.#ids.get(path)) return false;
      await pause();
    }
    return true;
  }

  /** Gives the id of each file that is as the index has it, and undefined for each that must be read. */
  async #filesIn(listing: Buffer, folder: string, real: RealFolder, pause: Pause): Promise<Listed> {
    const files = new Map<string, string | undefined>();
    const nested = new Set<string>();
    for (const [, tag, mode, id, bytes = ''] of listing.toString('latin1').matchAll(LISTED)) {
      const name = /^[ -~]*$/.test(bytes) ? bytes : nameOfBytes(Buffer.from(bytes, 'latin1'));
      const path = joinPath(folder, name.replace(/\/$/, ''));
      if (mode === SUBMODULE || name.endsWith('/')) nested.add(path);
      // A changed file is listed twice. Any tag but H also covers the files that git was told not to look at.
      else files.set(path, tag === 'H' && !files.has(path) ? `${mode} ${id}` : undefined);
      if (files.size % 1000 === 0) await pause();
    }
    for (const path of nested) {
      if (!real.kindOf(`${path}/.git`)) continue;
      const inner = await listFiles(join(this.#root, path)).catch(() => undefined);
      for (const file of inner ? (await this.#filesIn(inner, path, real, pause)).files : await walk(real, pause, path))
        files.set(...file);
    }
    return { files, isWhole: nested.size === 0 };
  }

  /** If git must be asked about this file's line ends, it is asked about those of `others` at the same time. */
  #idOnDisk(real: RealFolder, path: string, others: string[]): string | undefined {
    let stamp = 'unreadable';
    try {
      if ((real.kindOf(path) ?? 'directory') === 'directory') return undefined;
      const { ino, size, ctimeMs, mtimeMs } = lstatSync(onDisk(join(this.#root, path)));
      stamp = `${ino} ${size} ${ctimeMs} ${mtimeMs}`;
      const known = this.#read.get(path);
      if (known?.stamp === stamp) return known.id;
      const version = real.read(path);
      if (hasCrlf(version) && !this.#converts.has(path)) this.#askAboutLineEnds(others);
      const id = this.#idOf(path, version);
      if (id && Date.now() - ctimeMs > SETTLED_MS) this.#read.set(path, { stamp, id });
      return id;
    } catch (error) {
      // A file that is too large or closed to us goes by its size and its times.
      if (error instanceof FileRefusal || stamp === 'unreadable') return stamp;
      throw error;
    }
  }

  #idOf(path: string, version: Version | null): string | undefined {
    if (!version || version.kind === 'directory') return undefined;
    let content = asBuffer(version.content);
    if (this.#converts.get(path) && hasCrlf(version))
      content = Buffer.from(content.toString('latin1').replaceAll('\r\n', '\n'), 'latin1');
    const isRunnable = version.mode & 0o100 && this.#git?.get('core.filemode') !== 'false';
    const mode = version.kind === 'link' ? '120000' : isRunnable ? '100755' : '100644';
    const algorithm = this.#git?.get('extensions.objectformat') === 'sha256' ? 'sha256' : 'sha1';
    return `${mode} ${hash(algorithm, Buffer.concat([Buffer.from(`blob ${content.length}\0`), content]))}`;
  }

  /** Finds out which of these files git would store with LF in place of CRLF. */
  #askAboutLineEnds(paths: string[]): void {
    const asked = paths.filter((path) => !this.#converts.has(path));
    if (!this.#git || asked.length === 0) return;
    const input = bytesOfPath(asked.map((path) => `${path}\0`).join(''));
    const args = [...NO_PROGRAMS, 'check-attr', '-z', '--stdin', 'text', 'eol'];
    const { stdout } = spawnSync('git', args, { ...readOnly(this.#root), input, maxBuffer: Infinity });
    const fields = String(stdout).split('\0');
    const byDefault = /^(?:true|input|yes|on|1)$/i.test(this.#git.get('core.autocrlf') ?? '');
    for (const [index, path] of asked.entries()) {
      const [text = 'unset', eol] = [fields[6 * index + 2], fields[6 * index + 5]];
      this.#converts.set(path, text === 'unspecified' ? byDefault || eol !== 'unspecified' : text !== 'unset');
    }
  }
}

function hasCrlf(version: Version | null): boolean {
  return version?.kind === 'file' && asBuffer(version.content).includes('\r\n') && !isBinary(version.content);
}

async function listFiles(folder: string): Promise<Buffer> {
  return guardedGit(LIST_FILES, await withoutFilters(readOnly(folder)));
}

async function settingsOf(root: string): Promise<Map<string, string>> {
  const listing = await guardedGit(['config', '--list', '--null'], readOnly(root));
  const settings = listing.toString().matchAll(/(?<=^|\0)((?:core|extensions)\.\w+)\n([^\0]*)/g);
  return new Map(settings.map(([, key = '', value = '']) => [key, value]));
}

async function walk(real: RealFolder, pause: Pause, top = ''): Promise<Map<string, string | undefined>> {
  const files = new Map<string, undefined>();
  const folders = [top];
  for (const folder of folders) {
    for (const [name, kind] of real.list(folder)) {
      if (kind !== 'directory') files.set(joinPath(folder, name), undefined);
      else if (!DEPENDENCIES.test(name)) folders.push(joinPath(folder, name));
    }
    if (files.size + folders.length > MAX_WALKED_FILES) throw new Error('The folder has too many files.');
    await pause();
  }
  return files;
}

type Pause = () => Promise<void>;

function pacer(): Pause {
  let since = performance.now();
  return async () => {
    if (performance.now() - since < SLICE_MS) return;
    await nextTurn();
    since = performance.now();
  };
}

const folders = new WeakMap<Store, Map<string, Folder>>();

function folderAt(store: Store, root: string): Folder {
  const known = folders.get(store) ?? new Map<string, Folder>();
  const folder = known.get(root) ?? new Folder(store, root);
  known.delete(root);
  folders.set(store, known.set(root, folder));
  for (const old of known.keys().take(Math.max(known.size - MAX_REMEMBERED, 0))) known.delete(old);
  return folder;
}

/** Fingerprints go by the last look at their folder. */
export function lookAt(store: Store, root: string): Promise<void> {
  return folderAt(store, root).look();
}

/** Whether any look has found other files since this was last asked. */
export function takeNewsOf(store: Store, root: string): boolean {
  const folder = folderAt(store, root);
  const isNews = folder.sum !== folder.toldSum;
  folder.toldSum = folder.sum;
  return isNews;
}

const pathRow = z.object({ path: z.string() }).transform(({ path }) => path);

/**
 * Null if the folder has not been read. The files that were applied from a layer's stack are read afresh, so an apply
 * changes no fingerprint, even before the next look or where git ignores one of them.
 */
export function filesFingerprint(
  store: Store,
  root: string,
  staged: Versions = new Map(),
  layerId?: number,
): string | null {
  const sql = `SELECT DISTINCT path FROM applies JOIN applied_entries ON apply_id = applies.id
    WHERE applies.layer_id IN (SELECT value FROM json_each(?))`;
  const applied = layerId === undefined ? [] : store.all(pathRow, sql, JSON.stringify(stackOf(store, layerId)));
  return folderAt(store, root).fingerprint(staged, applied);
}

/** Gives what `work` gives, and the fingerprint that held both before and after it. That is null if the files changed meanwhile. */
export async function withFingerprint<Value>(
  store: Store,
  roots: string[],
  fingerprint: () => string | null,
  work: () => Promise<Value>,
): Promise<{ value: Value; fingerprint: string | null }> {
  const look = async () => {
    for (const root of new Set(roots)) await lookAt(store, root);
    return fingerprint();
  };
  const before = await look();
  const value = await work();
  return { value, fingerprint: before === (await look()) ? before : null };
}

/** What a layer and those under it would put over the folder if they were applied now. A file that conflicts stays as staged. */
export function mergedWithFolder(
  store: Store,
  workspace: string,
  layerId: number,
): { staged: Versions; conflicts: string[] } {
  const real = realFolderOf(store, workspace);
  const staged = new Map<string, Version | null>();
  const conflicts = new Set<string>();
  const replaced = new Set<string>();
  const merge = (path: string, base: Version | null, version: Version | null) => {
    if (isSameVersion(base, version) || !(withoutFolder(base) ?? withoutFolder(version))) return version;
    try {
      const under = staged.has(path) ? (staged.get(path) ?? null) : real.read(path);
      const merged = mergeVersions(withoutFolder(base), withoutFolder(version), withoutFolder(under));
      return merged ?? (withoutFolder(version) ? null : version);
    } catch (error) {
      if (error instanceof FileRefusal) return CONFLICT;
      throw error;
    }
  };
  const lowestBases = new Map<string, Version | null>();
  for (const id of stackOf(store, layerId).toReversed()) {
    const { apart } = getLayer(store, id);
    for (const path of entryPaths(store, id)) {
      const { base = null, version = null } = getEntry(store, id, path) ?? {};
      if (!lowestBases.has(path)) lowestBases.set(path, base);
      // An attempt merges with the folder alone, since a rival may have been picked into the layers under it.
      if (apart) staged.delete(path);
      const merged = merge(path, apart ? (lowestBases.get(path) ?? null) : base, version);
      if (merged === CONFLICT) conflicts.add(path);
      if (withoutFolder(base)) replaced.add(path);
      staged.set(path, merged === CONFLICT ? version : merged);
    }
  }
  // Apply also refuses where the person has a file in place of a folder, or the other way round.
  for (const [path, version] of staged) {
    if (!withoutFolder(version)) continue;
    const kindOf = (other: string) => (staged.has(other) ? staged.get(other)?.kind : real.kindOf(other));
    const isUnderFile = foldersAbove(path).some(
      (folder) => real.kindOf(folder) && real.kindOf(folder) !== 'directory' && !replaced.has(folder),
    );
    if (
      isUnderFile ||
      real
        .list(path)
        .keys()
        .some((name) => kindOf(joinPath(path, name)))
    )
      conflicts.add(path);
  }
  return { staged, conflicts: [...conflicts].toSorted() };
}

export interface Result {
  fingerprint: string | null;
  conflicts: string[];
}

/** Names a layer's files as they would be applied now. Views ask often, so it is worked out only after a write or a look. */
export function resultOfLayer(store: Store, workspace: string, layerId: number): Result {
  const { results } = folderAt(store, workspace);
  const writes = stackOf(store, layerId)
    .map((id) => getLayer(store, id).writes)
    .join();
  let result = results.get(layerId);
  if (result?.writes !== writes) {
    const { staged, conflicts } = mergedWithFolder(store, workspace, layerId);
    result = { writes, conflicts, fingerprint: filesFingerprint(store, workspace, staged, layerId) };
    results.set(layerId, result);
  }
  return result;
}

/** Names the folder with just these of a layer's files applied. */
export function resultOfFiles({ store, workspace, layerId }: StagedLayer, files: StagedFile[]): Result {
  const conflicts = conflictsOf({ store, workspace, layerId }, files).map(({ path }) => path);
  if (conflicts.length > 0) return { fingerprint: null, conflicts };
  const real = realFolderOf(store, workspace);
  const staged = files.map(
    ({ path, base, version }) => [path, mergeFavouringOurs(base, version, withoutFolder(real.read(path)))] as const,
  );
  return { fingerprint: filesFingerprint(store, workspace, new Map(staged), layerId), conflicts };
}
