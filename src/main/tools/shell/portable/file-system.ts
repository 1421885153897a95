import { posix } from 'node:path';
import type { BufferEncoding, FileContent, FsStat, IFileSystem } from 'just-bash';
import { FileError, FileRefusal } from '../../../core/files/file-error.ts';
import { DIRECTORY, linkTo, type Kind, type Version } from '../../../core/files/version.ts';
import type { ViewFiles } from '../../../core/files/view-files.ts';
import { bytesOfText, textOfBytes } from '../lossless-text.ts';

const NULL_DEVICE = '/dev/null';
const FIRST_DEVICE = 63;

type EncodingOption = BufferEncoding | { encoding?: BufferEncoding | null } | undefined;

/** A view's files, as the shell's commands and just-bash's want them. */
export class FileSystem implements IFileSystem {
  readonly #files: ViewFiles;
  readonly #onRefusal: (message: string) => void;
  /** The files that `<(…)` and `>(…)` stand for. */
  readonly #devices = new Map<string, Buffer>();

  constructor(files: ViewFiles, onRefusal: (message: string) => void) {
    this.#files = files;
    this.#onRefusal = onRefusal;
  }

  /** An empty name is no file. Taken for the current folder, it would make `[ -d "$unset" ]` true. */
  resolvePath(base: string, path: string): string {
    if (path === '') return "/''";
    if (!/(?:^|\/)\.\.(?:\/|$)/.test(path)) return posix.resolve('/', base, path);
    // After a link, `..` is the folder above its target.
    const step = (folder: string, name: string) =>
      name === '..' && this.#exists(folder, true)
        ? posix.dirname(this.#files.find(folder).path)
        : posix.join(folder, name);
    return path.split('/').reduce(step, path.startsWith('/') ? '/' : base);
  }

  openDevice(content: Buffer): string {
    let number = FIRST_DEVICE;
    while (this.#devices.has(`/dev/fd/${number}`)) number++;
    this.#devices.set(`/dev/fd/${number}`, content);
    return `/dev/fd/${number}`;
  }

  closeDevice(path: string): Buffer | undefined {
    const content = this.#devices.get(path);
    this.#devices.delete(path);
    return content;
  }

  /** Undefined if no file is there. */
  sizeOf(path: string): number | undefined {
    return this.#exists(path, true) ? this.#stat(path, true).size : undefined;
  }

  isWritable(path: string): boolean {
    try {
      this.#files.checkWritable(path);
      return true;
    } catch {
      return false;
    }
  }

  /** Nothing in just-bash needs it, and it would walk the whole repository. */
  getAllPaths(): string[] {
    return [];
  }

  async exists(path: string) {
    return this.#exists(path, true);
  }

  stat(path: string) {
    return this.#attempt(() => this.#stat(path, true));
  }

  lstat(path: string) {
    return this.#attempt(() => this.#stat(path, false));
  }

  realpath(path: string) {
    return this.#attempt((files) => files.find(path).path);
  }

  readlink(path: string) {
    return this.#attempt((files) => files.readLink(path));
  }

  readdir(path: string) {
    return this.#attempt((files) => [...files.list(path).keys()].sort());
  }

  readdirWithFileTypes(path: string) {
    return this.#attempt((files) => {
      const listing = files.list(path);
      return [...listing.keys()].sort().map((name) => {
        const kind = listing.get(name);
        return { name, isFile: kind === 'file', isDirectory: kind === 'directory', isSymbolicLink: kind === 'link' };
      });
    });
  }

  readFile(path: string, encoding?: EncodingOption) {
    return this.#attempt(() => decode(this.read(path), encodingOf(encoding)));
  }

  /** Only just-bash calls this, so it has loaded by then. */
  async readFileBytes(path: string) {
    const { unsafeBytesFromLatin1 } = await import('just-bash');
    return this.#attempt(() => unsafeBytesFromLatin1(this.read(path).toString('latin1')));
  }

  readFileBuffer(path: string) {
    return this.#attempt(() => new Uint8Array(this.read(path)));
  }

  writeFile(path: string, content: FileContent, encoding?: EncodingOption) {
    return this.#attempt(() => this.write(path, encode(content, encodingOf(encoding)), false));
  }

  appendFile(path: string, content: FileContent, encoding?: EncodingOption) {
    return this.#attempt(() => this.write(path, encode(content, encodingOf(encoding)), true));
  }

  mkdir(path: string, options?: { recursive?: boolean }) {
    return this.#attempt((files) => (options?.recursive ? files.makeFolders(path) : files.create(path, DIRECTORY)));
  }

  createExclusive(path: string, { mode, directory }: { mode: number; directory?: boolean }) {
    const version: Version = directory ? DIRECTORY : { kind: 'file', mode, content: new Uint8Array() };
    return this.#attempt((files) => files.create(path, version));
  }

  symlink(target: string, path: string) {
    return this.#attempt((files) => files.create(path, linkTo(target)));
  }

  link(_from: string, to: string) {
    return this.#attempt(() => {
      throw new FileRefusal(`${to} would be a hard link, which cannot be staged.`);
    });
  }

  rm(path: string, options?: { recursive?: boolean; force?: boolean }) {
    return this.#attempt((files) => {
      if (!options?.force || this.#exists(path, false)) files.remove(path, options);
    });
  }

  cp(from: string, to: string, options?: { recursive?: boolean }) {
    return this.#attempt((files) => files.copy(from, to, options));
  }

  mv(from: string, to: string) {
    return this.#attempt((files) => files.move(from, to));
  }

  chmod(path: string, mode: number) {
    return this.#attempt((files) => files.setMode(path, mode));
  }

  /** A time is not a change worth staging. */
  utimes(path: string) {
    return this.#attempt((files) => files.checkWritable(path));
  }

  /** Most commands would drop the reason of a refusal. */
  async #attempt<Result>(work: (files: ViewFiles) => Result): Promise<Result> {
    try {
      return work(this.#files);
    } catch (error) {
      if (error instanceof FileRefusal) this.#onRefusal(error.message);
      throw error;
    }
  }

  #exists(path: string, follow: boolean): boolean {
    if (this.#devices.has(path)) return true;
    try {
      return this.#files.resolve(path, { follow }).kind !== undefined;
    } catch (error) {
      if (error instanceof FileRefusal) this.#onRefusal(error.message);
      else if (!(error instanceof FileError)) throw error;
      return false;
    }
  }

  #stat(wanted: string, follow: boolean): FsStat {
    const files = this.#files;
    const device = this.#devices.get(wanted);
    if (device) return { ...flagsOf('file'), mode: 0o600, size: device.length, mtime: new Date(), identity: wanted };
    const { path, kind, mode, size, isUnmeasured, modifiedAt } = files.stat(wanted, { follow });
    return {
      ...flagsOf(kind),
      mode,
      // Most callers want only the kind, and must not cause a fetch.
      get size() {
        return isUnmeasured ? files.measure(path) : size;
      },
      mtime: new Date(modifiedAt),
      identity: path,
    };
  }

  /** Commands report any link that cannot be followed as a missing file. */
  read(path: string): Buffer {
    try {
      return this.#devices.get(path) ?? this.#files.read(path);
    } catch (error) {
      if (error instanceof FileRefusal) this.#onRefusal(error.message);
      if (error instanceof FileError && this.#exists(path, false) && !this.#exists(path, true)) {
        this.#onRefusal(`${path} is a link that leads out of the workspace, to nothing, or round in a loop.`);
      }
      throw error;
    }
  }

  write(path: string, bytes: Buffer, append: boolean): void {
    const device = this.#devices.get(path);
    try {
      if (device) this.#devices.set(path, Buffer.concat([device, bytes]));
      else if (path !== NULL_DEVICE) this.#files.write(path, bytes, { append });
    } catch (error) {
      if (error instanceof FileRefusal) this.#onRefusal(error.message);
      throw error;
    }
  }
}

function flagsOf(kind: Kind) {
  return { isFile: kind === 'file', isDirectory: kind === 'directory', isSymbolicLink: kind === 'link' };
}

function encodingOf(option: EncodingOption): BufferEncoding {
  return (typeof option === 'string' ? option : option?.encoding) ?? 'utf8';
}

function encode(text: FileContent, encoding: BufferEncoding): Buffer {
  if (typeof text !== 'string') return Buffer.from(text);
  return encoding.startsWith('utf') ? bytesOfText(text) : Buffer.from(text, encoding);
}

function decode(bytes: Buffer, encoding: BufferEncoding): string {
  return encoding.startsWith('utf') ? textOfBytes(bytes) : bytes.toString(encoding);
}
