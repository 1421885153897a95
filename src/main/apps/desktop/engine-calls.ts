// This file runs on the engine's thread, where Electron cannot be imported. `engine-thread.ts` is the other end.
import { parentPort } from 'node:worker_threads';
import type { EngineEvent } from '../../../shared/bridge.ts';
import type { EngineCommand } from '../../../shared/commands.ts';
import { messageOf, Refusal } from '../../../shared/errors.ts';
import type { Alert } from '../../../shared/needs.ts';
import { openEngine, type Engine } from '../../engine/engine.ts';
import { reportFault } from '../../platform/log/log.ts';
import { keepCompiledCode } from '../../platform/config/quick-loading.ts';
import { useStarter } from '../../platform/processes/run-program.ts';
import { adoptLoginPath } from '../../features/seats/login-path.ts';
import { UnusableDatabase, whyUnwritable } from '../../platform/database/errors.ts';
import { EventBatcher } from './event-batcher.ts';
import { answerAhead } from './first-questions.ts';

export type Calls = typeof calls;
export type Unusable = Pick<UnusableDatabase, 'kind' | 'finding'>;
export interface Request {
  id: number;
  method: keyof Calls;
  parameters: unknown[];
}
export type Message =
  | { kind: 'answer'; id: number; value: unknown }
  | { kind: 'failure'; id: number; message: string }
  | { kind: 'events'; events: EngineEvent[] }
  | { kind: 'alert'; alert: Alert };

const post = (message: Message) => parentPort?.postMessage(message);
// Not awaited: start-up files can take seconds, and the engine reads the PATH afresh for each real command.
const hasLoginPath = adoptLoginPath();
const closeStarter = useStarter();
let engine: Engine;
let answerer: ReturnType<typeof answerAhead>;
let undoings: (() => void)[] = [];

const calls = {
  /** Comes before any other call. Gives the reason if the database cannot be used, and may then be called again. */
  async open({ paused }: { paused: boolean }): Promise<Unusable | undefined> {
    try {
      engine = openEngine({ environment: process.env, drives: 'everything', reviews: 'queue' });
    } catch (error) {
      if (error instanceof UnusableDatabase) return { kind: error.kind, finding: error.finding };
      throw error;
    }
    try {
      if (paused) engine.pauseLiveWork();
    } catch (error) {
      await engine.close();
      throw error;
    }
    const batcher = new EventBatcher((events) => post({ kind: 'events', events }));
    answerer = answerAhead(engine);
    undoings = [
      answerer.endStart,
      engine.subscribe((event) => batcher.add(event)),
      engine.onAlert((alert) => post({ kind: 'alert', alert })),
      engine.followInboxFiles(),
    ];
    return undefined;
  },

  /** The engine checks the input itself. */
  invoke: (name: EngineCommand, input: unknown) => answerer.answer(name, input),
  openWorkspace: (folder: string) => engine.openWorkspace(folder),
  reserveForSeat: (mailbox: { mailSet: string; name: string }) => engine.reserveForSeat(mailbox),
  awaitLoginPath: () => hasLoginPath,
  hasLiveWork: () => engine.hasLiveWork(),
  pauseLiveWork: () => engine.pauseLiveWork(),

  close(): Promise<void> {
    for (const undo of undoings) undo();
    keepCompiledCode();
    return engine.close().finally(closeStarter);
  },
};

async function answer({ id, method, parameters }: Request): Promise<void> {
  try {
    post({ kind: 'answer', id, value: await Reflect.apply(calls[method], calls, parameters) });
  } catch (error) {
    if (!(error instanceof Refusal)) reportFault('A command failed.', error);
    post({
      kind: 'failure',
      id,
      message: whyUnwritable(error) ?? (method === 'open' ? messageOf(error) : engine.inWindow(error)),
    });
  }
}

parentPort?.on('message', (request: Request) => void answer(request));
