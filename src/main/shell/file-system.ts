import { posix } from 'node:path';
import type { BufferEncoding, FileContent, FsStat, IFileSystem } from 'just-bash';
import { unsafeBytesFromLatin1 } from 'just-bash';
import { FileError, FileRefusal } from '../vfs/file-error.ts';
import { DIRECTORY, linkTo, type Kind, type Version } from '../vfs/version.ts';
import type { ViewFiles } from '../vfs/view-files.ts';
import { bytesOfText, textOfBytes } from './lossless-text.ts';

const NULL_DEVICE = '/dev/null';

type EncodingOption = BufferEncoding | { encoding?: BufferEncoding | null } | undefined;

/**
 * A view's files, as just-bash wants them. It has to be a class: for every command that it runs, just-bash copies a plain
 * object's methods one by one.
 */
export class FileSystem implements IFileSystem {
  readonly #files: ViewFiles;
  readonly #onRefusal: (message: string) => void;

  constructor(files: ViewFiles, onRefusal: (message: string) => void) {
    this.#files = files;
    this.#onRefusal = onRefusal;
  }

  /** An empty name is no file. Taken for the current folder, it would make `[ -d "$unset" ]` true. */
  resolvePath(base: string, path: string): string {
    return path === '' ? "/''" : posix.resolve('/', base, path);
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
    return this.#attempt(() => this.#sortedListing(path).map(([name]) => name));
  }

  readdirWithFileTypes(path: string) {
    return this.#attempt(() => this.#sortedListing(path).map(([name, kind]) => ({ name, ...flagsOf(kind) })));
  }

  readFile(path: string, encoding?: EncodingOption) {
    return this.#attempt(() => decode(this.#read(path), encodingOf(encoding)));
  }

  readFileBytes(path: string) {
    return this.#attempt(() => unsafeBytesFromLatin1(this.#read(path).toString('latin1')));
  }

  readFileBuffer(path: string) {
    return this.#attempt(() => new Uint8Array(this.#read(path)));
  }

  writeFile(path: string, content: FileContent, encoding?: EncodingOption) {
    return this.#attempt(() => this.#write(path, content, encoding, false));
  }

  appendFile(path: string, content: FileContent, encoding?: EncodingOption) {
    return this.#attempt(() => this.#write(path, content, encoding, true));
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

  /** Layers have no hard links: this makes a copy. */
  link(from: string, to: string) {
    return this.#attempt((files) =>
      files.create(to, { kind: 'file', mode: files.stat(from).mode, content: files.read(from) }),
    );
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
  #read(path: string): Buffer {
    try {
      return this.#files.read(path);
    } catch (error) {
      if (error instanceof FileError && this.#exists(path, false) && !this.#exists(path, true)) {
        this.#onRefusal(`${path} is a link that leads out of the workspace, to nothing, or round in a loop.`);
      }
      throw error;
    }
  }

  #write(path: string, content: FileContent, encoding: EncodingOption, append: boolean): void {
    if (path === NULL_DEVICE) return;
    const bytes = typeof content === 'string' ? encode(content, encodingOf(encoding)) : Buffer.from(content);
    this.#files.write(path, bytes, { append });
  }

  #sortedListing(path: string): [string, Kind][] {
    return [...this.#files.list(path)].toSorted(([one], [other]) => (one < other ? -1 : 1));
  }
}

function flagsOf(kind: Kind) {
  return { isFile: kind === 'file', isDirectory: kind === 'directory', isSymbolicLink: kind === 'link' };
}

function encodingOf(option: EncodingOption): BufferEncoding {
  return (typeof option === 'string' ? option : option?.encoding) ?? 'utf8';
}

function encode(text: string, encoding: BufferEncoding): Buffer {
  return encoding.startsWith('utf') ? bytesOfText(text) : Buffer.from(text, encoding);
}

function decode(bytes: Buffer, encoding: BufferEncoding): string {
  return encoding.startsWith('utf') ? textOfBytes(bytes) : bytes.toString(encoding);
}
