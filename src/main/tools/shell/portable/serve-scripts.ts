import { parentPort, type MessagePort } from 'node:worker_threads';
import { keepCompiledCode } from '../../../platform/config/quick-loading.ts';
import { Store } from '../../../platform/database/store.ts';
import type { CallMessage, ProgramResult, RunOrder, WorkerMessage, WorkerOrder } from '../script.ts';
import { interpret } from './interpret.ts';
import { askOver } from './mount-line.ts';

let store: Store | undefined;
let hear: ((message: CallMessage) => void) | undefined;

parentPort?.on('message', (order: WorkerOrder) => {
  // A rejection is left unhandled on purpose: it ends the worker, and the pool reports why.
  if (order.kind === 'run') void serve(order);
  else if (order.kind === 'release') release();
  else hear?.(order);
});
tell({ kind: 'ready' });

function tell(message: WorkerMessage, transfers: MessagePort[] = []): void {
  parentPort?.postMessage(message, transfers);
}

function release(): void {
  store?.close();
  store = undefined;
  // A spare thread never exits.
  keepCompiledCode();
  tell({ kind: 'ready' });
}

async function serve({ databaseFile, job, mountLine }: RunOrder): Promise<void> {
  store ??= new Store(databaseFile, { readonly: true });
  // A command that `timeout` gave up on can outlive its script, and must not pass for the next one's.
  let isOver = false;
  // One call at a time, even under `xargs -P`, since calls are journalled by their order.
  let lastCall: Promise<unknown> = Promise.resolve();

  const result = await interpret(store, job, {
    onSleep() {
      if (!isOver) tell({ kind: 'sleeping' });
    },
    sendNative: (request, port) => (isOver ? port.close() : tell({ kind: 'native', request, port }, [port])),
    askMount: (request) => (mountLine && !isOver ? askOver(mountLine, request) : {}),
    callProgram(call, answerQuestion) {
      const answer = lastCall.then(
        () =>
          new Promise<ProgramResult>((resolve) => {
            if (isOver) return;
            hear = (message) =>
              message.kind === 'result'
                ? resolve(message.result)
                : tell({ kind: 'fileAnswer', answer: answerQuestion(message.question) });
            tell({ kind: 'call', call });
          }),
      );
      lastCall = answer;
      return answer;
    },
  });
  isOver = true;
  hear = undefined;
  tell({ kind: 'finished', result });
}
