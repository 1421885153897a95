import { EventEmitter } from 'node:events';
import { join } from 'node:path';
import { SHARE_ENV, Worker } from 'node:worker_threads';
import type { EngineEvent } from '../../../shared/bridge.ts';
import type { EngineCommand, InputOf, OutputOf } from '../../../shared/commands.ts';
import { messageOf, Refusal } from '../../../shared/errors.ts';
import type { Alert } from '../../../shared/needs.ts';
import { log } from '../../platform/log/log.ts';
import { traceOf } from '../../platform/log/trace.ts';
import type { Calls, Message, Request } from './engine-calls.ts';

const INTERRUPTED = 'The engine stopped before it answered. Look whether this was done, and if not, try again.';

type Result<Method extends keyof Calls> = Awaited<ReturnType<Calls[Method]>>;

/**
 * The window's engine, which runs on a worker thread so that no work of its own holds up input. Calls wait while it is
 * not open. When the thread dies, its leases and programs end with it, as they do with a process, and `crash` asks the
 * owner to open it again.
 */
export class EngineThread extends EventEmitter<{ events: [EngineEvent[]]; alert: [Alert]; crash: [] }> {
  readonly #waiting = new Map<number, PromiseWithResolvers<unknown>>();
  #worker: Worker | undefined = this.#startWorker();
  #state: 'waiting' | 'open' | 'closed' = 'waiting';
  #settled = Promise.withResolvers<void>();
  #lastId = 0;

  /** Gives the reason if the database cannot be used. */
  async open(options: { paused: boolean }): Promise<Result<'open'>> {
    if (this.#state === 'closed') return undefined;
    const unusable = await this.#send('open', options);
    if (!unusable && this.#state === 'waiting') {
      this.#enter('open');
      // After a crash, nobody has heard of the last commits, and the drafts are gone.
      this.emit('events', [{ kind: 'changed' }]);
    }
    return unusable;
  }

  async ask<Method extends keyof Calls>(method: Method, ...input: Parameters<Calls[Method]>): Promise<Result<Method>> {
    while (this.#state === 'waiting') await this.#settled.promise;
    if (this.#state === 'closed') throw new Refusal('Quarterdeck is quitting.');
    return this.#send(method, ...input);
  }

  /** As `invoke`, with the tables that the command read. */
  read<Name extends EngineCommand>(name: Name, input: InputOf<Name>) {
    return this.ask('invoke', name, input) as Promise<{ value: OutputOf<Name>; tables: string[] }>;
  }

  async invoke<Name extends EngineCommand>(name: Name, input: InputOf<Name>): Promise<OutputOf<Name>> {
    return (await this.read(name, input)).value;
  }

  async close(): Promise<void> {
    const wasOpen = this.#state === 'open';
    this.#enter('closed');
    if (wasOpen) await this.#send('close');
    await this.#worker?.terminate();
  }

  #enter(state: 'waiting' | 'open' | 'closed'): void {
    this.#state = state;
    this.#settled.resolve();
    this.#settled = Promise.withResolvers();
  }

  #send<Method extends keyof Calls>(method: Method, ...parameters: Parameters<Calls[Method]>): Promise<Result<Method>> {
    const request: Request = { id: ++this.#lastId, method, parameters };
    (this.#worker ??= this.#startWorker()).postMessage(request);
    const answer = Promise.withResolvers<unknown>();
    this.#waiting.set(request.id, answer);
    return answer.promise as Promise<Result<Method>>;
  }

  #receive(message: Message): void {
    if (message.kind === 'events') return void this.emit('events', message.events);
    if (message.kind === 'alert') return void this.emit('alert', message.alert);
    const answer = this.#waiting.get(message.id);
    this.#waiting.delete(message.id);
    if (message.kind === 'answer') answer?.resolve(message.value);
    else answer?.reject(new Refusal(message.message));
  }

  #startWorker(): Worker {
    const worker = new Worker(join(import.meta.dirname, 'engine-worker.cjs'), {
      // The PATH and the proxy that the engine learns from the login shell are for the seats too.
      env: SHARE_ENV,
      execArgv: [],
      // Node misses that a socket has closed a descriptor, and at the thread's end would close whatever has its number.
      trackUnmanagedFds: false,
    });
    let cause: unknown;
    worker.on('message', (message: Message) => this.#receive(message));
    worker.on('error', (error) => {
      console.error('The engine stopped.', error);
      cause = error;
    });
    return worker.on('exit', (exitCode) => {
      this.#worker = undefined;
      const why = this.#state === 'waiting' && cause ? `The engine cannot start: ${messageOf(cause)}` : INTERRUPTED;
      for (const { reject } of this.#waiting.values()) reject(new Refusal(why));
      this.#waiting.clear();
      if (this.#state !== 'closed') log('engine.crashed', { exitCode, error: cause ? traceOf(cause) : undefined });
      if (this.#state !== 'open') return;
      this.#enter('waiting');
      this.emit('crash');
    });
  }
}
