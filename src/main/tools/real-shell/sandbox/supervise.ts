import { addAbortListener } from 'node:events';
import type { Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { formatNumber } from '../../../../shared/format.ts';
import { AwakeTimer } from '../../../platform/clock/awake-timer.ts';
import { textOfBytes } from '../../shell/lossless-text.ts';
import { TIMED_OUT_EXIT_CODE } from '../../shell/program.ts';
import { MEBIBYTE } from '../../../core/files/limits.ts';
import type { Printed } from '../sandbox-job.ts';
import type { Running } from './route.ts';
import { DROPPED, type Watcher } from './watcher.ts';

/** This much of a stream's start is kept, and as much of its end. */
const KEPT_BYTES = 16 * MEBIBYTE;
const MAX_PRINTED_BYTES = 64 * MEBIBYTE;
const FLOODED = `It printed over ${MAX_PRINTED_BYTES / MEBIBYTE} MiB, ${DROPPED} Ask it for less.`;

export interface Ended extends Printed {
  timedOut: boolean;
}

/** Follows a job's processes until they end, run out of time or are stopped. */
export class Supervisor {
  /** Throws the signal's reason, once every process is gone. */
  readonly ended: Promise<Ended>;
  readonly #running: Running;
  readonly #watcher: Watcher;
  #timer: AwakeTimer;
  #timeoutMs: number;
  #waits = 0;
  #printed = 0;
  #timedOut = false;

  constructor(
    running: Running,
    watcher: Watcher,
    timeoutMs: number,
    onOutput: ((text: string) => void) | undefined,
    signal: AbortSignal,
  ) {
    [this.#running, this.#watcher, this.#timeoutMs] = [running, watcher, timeoutMs];
    this.#timer = this.#startTimer();
    const abort = addAbortListener(signal, () => running.kill());
    const [stdout, stderr] = [this.#follow(running.stdout, onOutput), this.#follow(running.stderr, onOutput)];
    const ended = running.ended
      .then((exitCode) => {
        signal.throwIfAborted();
        return {
          stdout: stdout.text(),
          stderr: stderr.text(),
          exitCode: this.#timedOut ? TIMED_OUT_EXIT_CODE : exitCode,
          timedOut: this.#timedOut,
        };
      })
      .finally(() => {
        this.#timer.cancel();
        abort[Symbol.dispose]();
      });
    this.ended = watcher.watch(running, ended);
  }

  /** The job's time stands still meanwhile. */
  async whileWaiting(work: () => Promise<void>): Promise<void> {
    this.#addWaits(1);
    try {
      await work();
    } finally {
      this.#addWaits(-1);
    }
  }

  /** Within `whileWaiting`: the job's time runs meanwhile, since it is the job that is waited for. */
  whileWorking<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#addWaits(-1);
    return work().finally(() => this.#addWaits(1));
  }

  /** Within `whileWaiting`: the job gets its whole time again, or `durationMs` if that is more. */
  allow(durationMs: number): void {
    this.#timeoutMs = Math.max(this.#timeoutMs, durationMs);
    this.#timer.cancel();
    this.#timer = this.#startTimer();
    this.#timer.pause();
  }

  #addWaits(count: number): void {
    const wasWaiting = this.#waits > 0;
    const isWaiting = (this.#waits += count) > 0;
    if (isWaiting !== wasWaiting) this.#timer[isWaiting ? 'pause' : 'resume']();
  }

  #startTimer(): AwakeTimer {
    return new AwakeTimer(this.#timeoutMs, () => {
      this.#timedOut = true;
      this.#running.kill();
    });
  }

  #follow(stream: Readable, onOutput: ((text: string) => void) | undefined): StreamEnds {
    const decoder = new StringDecoder();
    const ends = new StreamEnds();
    stream.on('data', (chunk: Buffer) => {
      if ((this.#printed += chunk.length) > MAX_PRINTED_BYTES) return this.#watcher.stop(FLOODED);
      ends.add(chunk);
      onOutput?.(decoder.write(chunk));
    });
    stream.resume();
    return ends;
  }
}

class StreamEnds {
  readonly #head: Buffer[] = [];
  #tail: Buffer[] = [];
  #tailBytes = 0;
  #total = 0;

  add(chunk: Buffer): void {
    const room = Math.max(KEPT_BYTES - this.#total, 0);
    this.#total += chunk.length;
    if (room > 0) this.#head.push(chunk.subarray(0, room));
    if (room >= chunk.length) return;
    this.#tail.push(chunk.subarray(room));
    this.#tailBytes += chunk.length - room;
    if (this.#tailBytes < 2 * KEPT_BYTES) return;
    this.#tail = [Buffer.concat(this.#tail).subarray(-KEPT_BYTES)];
    this.#tailBytes = KEPT_BYTES;
  }

  text(): string {
    const leftOut = this.#total - 2 * KEPT_BYTES;
    const notice = leftOut > 0 ? `\n[${formatNumber(leftOut)} bytes are left out here]\n` : '';
    const tail = Buffer.concat(this.#tail).subarray(-KEPT_BYTES);
    return textOfBytes(Buffer.concat([...this.#head, Buffer.from(notice), tail]));
  }
}
