import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { codeOf, messageOf, Refusal } from '../../../shared/errors.ts';
import { formatNumber } from '../../../shared/format.ts';
import { AwakeTimer } from '../../clock/awake-timer.ts';
import { textOfBytes } from '../../shell/lossless-text.ts';
import { TIMED_OUT_EXIT_CODE } from '../../shell/program.ts';
import { exitCodeOf, startServerProcess } from '../../shell/server-process.ts';
import { MEBIBYTE } from '../../vfs/limits.ts';
import type { SandboxJob } from '../sandbox-job.ts';

/** Of a stream's start, and again of its end. */
const KEPT_BYTES = MEBIBYTE;
const MAX_PRINTED_BYTES = 64 * MEBIBYTE;

export interface Launch {
  command: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

export interface Ended {
  stdout: string;
  stderr: string;
  exitCode: number;
  timedOut: boolean;
  /** It was ended from here. */
  wasStopped: boolean;
}

/** Runs a process to its end, the job's time-out or `signal`, and then ends its group. */
export async function supervise(launch: Launch, job: SandboxJob, signal: AbortSignal): Promise<Ended> {
  signal.throwIfAborted();
  const { child, stop } = await start(launch);
  const ending = Promise.withResolvers<'exit' | 'abort' | 'time' | 'flood'>();
  const abort = () => ending.resolve('abort');
  const timer = new AwakeTimer(job.timeoutMs, () => ending.resolve('time'));
  child.once('exit', () => ending.resolve('exit'));
  signal.addEventListener('abort', abort);
  if (signal.aborted) abort();

  let printed = 0;
  function follow(stream: Readable): () => string {
    const decoder = new StringDecoder();
    const ends = new StreamEnds();
    stream.on('data', (chunk: Buffer) => {
      if ((printed += chunk.length) > MAX_PRINTED_BYTES) return ending.resolve('flood');
      ends.add(chunk);
      job.onOutput?.(decoder.write(chunk));
    });
    return () => ends.text();
  }
  const [stdout, stderr] = [follow(child.stdout), follow(child.stderr)];

  const cause = await ending.promise;
  timer.cancel();
  signal.removeEventListener('abort', abort);
  child.kill('SIGTERM');
  await stop();

  const own = exitCodeOf(child);
  const flooded = `\nquarterdeck: It printed over ${MAX_PRINTED_BYTES / MEBIBYTE} MiB, and was stopped. Ask it for less.\n`;
  return {
    stdout: stdout(),
    stderr: stderr() + (cause === 'flood' ? flooded : ''),
    exitCode: { exit: own, abort: own, time: TIMED_OUT_EXIT_CODE, flood: 1 }[cause],
    timedOut: cause === 'time',
    wasStopped: cause !== 'exit',
  };
}

async function start({ command, args, cwd, env }: Launch) {
  try {
    const started = startServerProcess(command, args, { cwd, env });
    await once(started.child, 'spawn');
    return { child: started.child, stop: () => started.stop() };
  } catch (error) {
    if (codeOf(error) === 'E2BIG')
      throw new Refusal('The command is too long. Give long text on standard input, or in a file.');
    throw new Refusal(`The sandbox cannot start (${messageOf(error)}). Check that ${command} is installed.`);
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
