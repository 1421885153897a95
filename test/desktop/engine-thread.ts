// Ways for a test in real Electron to reach the engine's thread.

/** Runs `work` there through the inspector, in a turn of its own, and waits for it. */
export function inEngine(app, work, argument) {
  return app.evaluate(
    (_electron, expression) => {
      const session = new (process.getBuiltinModule('node:inspector').Session)();
      const request = { id: 1, method: 'Runtime.evaluate', params: { expression, awaitPromise: true } };
      session.connect();
      return new Promise((resolve, reject) => {
        session.on('NodeWorker.attachedToWorker', ({ params: { sessionId, workerInfo } }) => {
          if (!workerInfo.url.endsWith('engine-worker.cjs')) return;
          session.post('NodeWorker.sendMessageToWorker', { sessionId, message: JSON.stringify(request) });
        });
        session.on('NodeWorker.receivedMessageFromWorker', ({ params: { message } }) => {
          if (JSON.parse(message).result?.exceptionDetails) reject(new Error(message));
          else setImmediate(() => resolve(null));
        });
        session.post('NodeWorker.enable', { waitForDebuggerOnStart: false });
      }).finally(() => session.disconnect());
    },
    `new Promise(setImmediate).then(() => (${work})(${JSON.stringify(argument)}))`,
  );
}

/** Has the thread throw an error that nothing catches, and waits for its end. */
export async function crashEngine(app) {
  await app.evaluate(() => {
    const { prototype } = process.getBuiltinModule('node:worker_threads').Worker;
    globalThis.engineEnded = new Promise((resolve) => {
      prototype.emit = function (name, ...values) {
        if (name === 'exit') resolve(delete prototype.emit);
        return Object.getPrototypeOf(prototype).emit.call(this, name, ...values);
      };
    });
  });
  await inEngine(app, () => {
    setTimeout(() => {
      throw new Error('A test crashes the engine.');
    }, 200);
  });
  await app.evaluate(() => globalThis.engineEnded);
}

/** Gives a function that names the commands sent to the engine since its last call. */
export async function recordCommands(app) {
  await app.evaluate(() => {
    const { prototype } = process.getBuiltinModule('node:worker_threads').Worker;
    const postMessage = Reflect.get(prototype, 'postMessage');
    globalThis.commands = [];
    prototype.postMessage = function (request) {
      if (request.method === 'invoke') globalThis.commands.push(request.parameters[0]);
      postMessage.call(this, request);
    };
  });
  return () => app.evaluate(() => globalThis.commands.splice(0));
}
