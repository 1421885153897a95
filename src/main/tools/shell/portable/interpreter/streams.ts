import { MAX_FILE_BYTES, MEBIBYTE } from '../../../../core/files/limits.ts';
import { Jump, LimitReached } from './endings.ts';

const NOTHING: Buffer = Buffer.alloc(0);
const PIPE_BYTES = 65_536;
const BROKEN_PIPE_EXIT_CODE = 141;

export interface Output {
  write(bytes: Buffer): void | Promise<void>;
  /** Lets a pipe's reader catch up. */
  flush?(): Promise<void>;
}

export const DISCARD: Output = { write() {} };

/** Keeps what is written to it. */
export class Collector implements Output {
  #chunks: Buffer[] = [];
  size = 0;

  write(bytes: Buffer): void {
    if (this.size + bytes.length > MAX_FILE_BYTES)
      throw new LimitReached(`the output is larger than ${MAX_FILE_BYTES / MEBIBYTE} MiB`);
    this.size += bytes.length;
    this.#chunks.push(bytes);
  }

  take(): Buffer {
    const chunks = this.#chunks;
    [this.#chunks, this.size] = [[], 0];
    return chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks);
  }
}

/** An input that commands share: what one has read, the next does not get. */
export class Input {
  readonly kind: 'none' | 'file' | 'pipe';
  /** A command that took all of a file, where the real one would have left the rest for the next. */
  overreadBy: string | undefined;
  /** A real program that was given all of it. Nothing tells how much it read, so it is taken to have read none. */
  lentTo: string | undefined;
  #unread: Buffer;
  readonly #more: (() => Promise<Buffer | undefined>) | undefined;

  constructor(kind: Input['kind'], content = NOTHING, more?: () => Promise<Buffer | undefined>) {
    this.kind = kind;
    this.#unread = content;
    this.#more = more;
  }

  /** What is unread, once `isEnough` accepts it or nothing more will come. It stays unread. */
  async peek(isEnough: (unread: Buffer) => boolean = () => false): Promise<Buffer> {
    while (this.#more && !isEnough(this.#unread)) {
      const collected = new Collector();
      collected.write(this.#unread);
      // Doubling keeps the copying linear.
      for (let chunk; collected.size <= this.#unread.length * 2 && (chunk = await this.#more());)
        collected.write(chunk);
      if (collected.size === this.#unread.length) break;
      this.#unread = collected.take();
    }
    return this.#unread;
  }

  /** Takes from what `peek` gave. */
  take(count = Infinity): Buffer {
    const taken = this.#unread.subarray(0, count);
    this.#unread = this.#unread.subarray(count);
    return taken;
  }

  async readAll(): Promise<Buffer> {
    await this.peek();
    return this.take();
  }

  /** The line includes its end, if it has one. */
  async readLine(end: number): Promise<Buffer> {
    const unread = await this.peek((bytes) => bytes.includes(end));
    return this.take(unread.indexOf(end) + 1 || Infinity);
  }
}

/**
 * Its two ends take turns: the writer runs until the pipe is full, and the reader until it is empty. So `head` can end
 * what feeds it, and a script's calls of programs come in the same order each time, which the journal relies on.
 */
export class Pipe implements Output {
  readonly input = new Input('pipe', NOTHING, () => this.#read());
  readonly #held = new Collector();
  #readersTurn = Promise.withResolvers<void>();
  #writersTurn: PromiseWithResolvers<void> | undefined;
  #isWriterDone = false;
  #isReaderDone = false;

  write(bytes: Buffer): void | Promise<void> {
    if (this.#isReaderDone) throw new Jump('broken pipe', BROKEN_PIPE_EXIT_CODE);
    this.#held.write(bytes);
    return this.#held.size > PIPE_BYTES ? this.flush().then(() => this.write(NOTHING)) : undefined;
  }

  async flush(): Promise<void> {
    if (this.#isReaderDone || this.#held.size === 0) return;
    this.#writersTurn = Promise.withResolvers();
    this.#readersTurn.resolve();
    await this.#writersTurn.promise;
  }

  untilReadable(): Promise<void> {
    return this.#readersTurn.promise;
  }

  endWriting(): void {
    this.#isWriterDone = true;
    this.#readersTurn.resolve();
  }

  endReading(): void {
    this.#isReaderDone = true;
    this.#writersTurn?.resolve();
  }

  async #read(): Promise<Buffer | undefined> {
    if (this.#held.size === 0 && !this.#isWriterDone) {
      this.#readersTurn = Promise.withResolvers();
      this.#writersTurn?.resolve();
      await this.#readersTurn.promise;
    }
    return this.#held.size > 0 ? this.#held.take() : undefined;
  }
}
