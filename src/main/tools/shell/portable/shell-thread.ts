import { extname, join } from 'node:path';
import { Worker, type MessagePort } from 'node:worker_threads';
import { Refusal } from '../../../../shared/errors.ts';
import { formatDuration } from '../../../../shared/format.ts';
import { AwakeTimer } from '../../../platform/clock/awake-timer.ts';
import { logFault } from '../../../platform/log/log.ts';
import type { MountFetcher, MountRequest } from '../mounts.ts';
import { TIMED_OUT_EXIT_CODE } from '../program.ts';
import {
  unfinished,
  type CallMessage,
  type ProgramRequest,
  type ScriptRequest,
  type ScriptResult,
  type WorkerMessage,
  type WorkerOrder,
} from '../script.ts';
import { scriptFilesOver, type FileAnswer } from '../script-files.ts';
import { openMountLine } from './mount-line.ts';
import { NativeRunner } from './native/native-runner.ts';

/** The worker lies beside this file, as TypeScript in the source and as JavaScript in the build. */
const WORKER_FILE = join(import.meta.dirname, `shell-worker${extname(import.meta.filename)}`);

/** Left to V8, this part of the heap grows to hold about 100 MB more garbage in every worker, for no gain in speed. */
const YOUNG_GENERATION_MB = 24;
export const SCRIPT_ENDED = new Error('The script has ended.');
const KILLED_EXIT_CODE = 137;
const DROPPED = 'Its output and file changes were dropped. Give it less to do, such as fewer folders to search.';

export class ShellDied extends Refusal {}

export interface ScriptSetting {
  /** A worker keeps to one database until it is released. */
  databaseFile: string;
  /** Time spent in programs does not count. */
  timeMs: number;
  fetcher: MountFetcher;
}

/** One worker, running one script at a time. */
export class ShellThread {
  readonly memoryMb: number;
  /** Resolves too if the worker fails to start. Its first script is then told why. */
  readonly started: Promise<void>;
  readonly #worker: Worker;
  readonly #native = new NativeRunner();
  #onDeath: ((cause: Error) => void) | undefined;
  #causeOfDeath: Error | undefined;
  #alive = true;

  constructor(memoryMb: number) {
    this.memoryMb = memoryMb;
    this.#worker = new Worker(WORKER_FILE, {
      env: {},
      execArgv: [],
      resourceLimits: { maxOldGenerationSizeMb: memoryMb, maxYoungGenerationSizeMb: YOUNG_GENERATION_MB },
    });
    const die = (cause: Error) => {
      if (this.#alive) logFault('shell.crashed', cause);
      this.#alive = false;
      this.#causeOfDeath ??= cause;
      this.#onDeath?.(cause);
    };
    this.#worker.on('error', die).on('exit', (code) => die(new Error(`exit code ${code}`)));
    this.started = this.#untilReady();
  }

  get alive(): boolean {
    return this.#alive;
  }

  async stop(): Promise<void> {
    this.#alive = false;
    await this.#worker.terminate();
    await this.#native.settled();
  }

  /** Has an idle worker close its database, after which it can serve another. */
  async release(): Promise<void> {
    if (this.#alive) {
      this.#tell({ kind: 'release' });
      await this.#untilReady();
    }
    await this.#native.settled();
  }

  /** A script that does not finish by itself takes the worker with it. */
  async run(request: ScriptRequest, setting: ScriptSetting, onWait: () => void): Promise<ScriptResult> {
    const { databaseFile, timeMs, fetcher } = setting;
    const { script, stdin, view, state, signal } = request;
    const programs = request.programs.map(({ name, summary, searchPath }) => ({ name, summary, searchPath }));
    const { promise, resolve, reject } = Promise.withResolvers<ScriptResult>();
    const abort = () => reject(signal.reason);
    const timer = new AwakeTimer(timeMs, () => {
      const message = `the script was stopped after ${formatDuration(timeMs)}. ${DROPPED}`;
      resolve(unfinished(request, TIMED_OUT_EXIT_CODE, message));
    });
    let finished = false;

    const ended = new AbortController();
    const mounts = request.mounts?.map(({ path, source, editable }) => ({ path, source, editable }));
    const answerMount = (mountRequest: MountRequest) => {
      onWait();
      return fetcher.answer(mountRequest, ended.signal);
    };
    const mountLine = mounts?.length ? openMountLine(answerMount, reject, ended.signal) : undefined;
    // A late answer must not reach the next script.
    const send = (message: CallMessage) => {
      if (!ended.signal.aborted) this.#tell(message);
    };
    const unanswered: ((answer: FileAnswer) => void)[] = [];
    const files = scriptFilesOver(
      (question) =>
        new Promise((hear) => {
          unanswered.push(hear);
          send({ kind: 'fileQuestion', question });
        }),
    );

    const answer = async (call: ProgramRequest) => {
      timer.pause();
      const tookInput = request.programs.find(({ name }) => name === call.name)?.readsInput?.(call.argv);
      send({ kind: 'result', result: { ...(await request.callProgram(call, onWait, files)), tookInput } });
      timer.resume();
    };
    const hear = (message: WorkerMessage) => {
      if (message.kind === 'call') answer(message.call).catch(reject);
      else if (message.kind === 'fileAnswer') unanswered.shift()?.(message.answer);
      else if (message.kind === 'native') this.#native.serve(message.request, message.port, ended.signal);
      else if (message.kind === 'sleeping') onWait();
      else if (message.kind === 'finished') {
        finished = true;
        resolve(message.result);
      }
    };
    this.#onDeath = (cause) => {
      if ('code' in cause && cause.code === 'ERR_WORKER_OUT_OF_MEMORY') {
        resolve(unfinished(request, KILLED_EXIT_CODE, `the script ran out of memory. ${DROPPED}`));
      } else {
        reject(new ShellDied(`The shell stopped unexpectedly (${cause.message}). No file was changed; try again.`));
      }
    };
    if (this.#causeOfDeath) this.#onDeath(this.#causeOfDeath);
    signal.addEventListener('abort', abort);
    this.#worker.on('message', hear).ref();
    const job = { script, stdin, view, state, programs, mounts, defaults: request.defaults, masking: request.masking };
    this.#tell({ kind: 'run', databaseFile, job, mountLine }, mountLine ? [mountLine.port] : []);

    try {
      return await promise;
    } finally {
      timer.cancel();
      ended.abort(SCRIPT_ENDED);
      this.#worker.off('message', hear);
      signal.removeEventListener('abort', abort);
      this.#onDeath = undefined;
      if (finished) this.#worker.unref();
      else await this.stop();
    }
  }

  async #untilReady(): Promise<void> {
    const { promise, resolve } = Promise.withResolvers();
    this.#onDeath = resolve;
    this.#worker.once('message', resolve).ref();
    await promise;
    this.#worker.unref();
  }

  #tell(order: WorkerOrder, transfers: MessagePort[] = []): void {
    this.#worker.postMessage(order, transfers);
  }
}
