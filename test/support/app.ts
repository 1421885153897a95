import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { _electron } from 'playwright';
import { isRoot, root } from '../../scripts/runtime.js';
import { electronFlags, findElectron } from '../../scripts/setup/electron.js';
import { COMMAND_CHANNEL } from '../../src/shared/bridge.ts';

const INHERITED = ['PATH', 'DISPLAY', 'XAUTHORITY', 'TMPDIR', 'SystemRoot'];

/** Holds nothing of the person who runs the tests: no keys, no settings, no keychain, no desktop bus. */
export function cleanEnvironment(home, userFolder) {
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.includes(name))),
    HOME: userFolder,
    QUARTERDECK_HOME: home,
    LANG: 'C.UTF-8',
    DBUS_SESSION_BUS_ADDRESS: 'disabled:',
    DBUS_SYSTEM_BUS_ADDRESS: 'disabled:',
  };
}

/** Answers the app's native message boxes with the button of that name, and keeps them for `questionsAsked`. */
export function answerQuestions(app, button) {
  return app.evaluate(({ dialog }, label) => {
    globalThis.questions ??= [];
    dialog.showMessageBox = async (...args) => {
      const question = args.at(-1);
      globalThis.questions.push(question);
      return { response: question.buttons?.indexOf(label) ?? 0, checkboxChecked: false };
    };
  }, button);
}

export function questionsAsked(app) {
  return app.evaluate(() => globalThis.questions);
}

/** Answers the native open and save dialogs with `path`, or closes them when it is null. */
export function choosePath(app, path) {
  return app.evaluate(({ dialog }, chosen) => {
    const canceled = chosen === null;
    dialog.showOpenDialog = async () => ({ canceled, filePaths: canceled ? [] : [chosen] });
    dialog.showSaveDialog = async () => ({ canceled, filePath: chosen ?? '' });
  }, path);
}

/** Chooses an item of the native menu, and gives its shortcut. */
export function chooseFromMenu(app, label) {
  return app.evaluate(async ({ Menu }, wanted) => {
    // The menu is made once the engine has opened.
    while (!Menu.getApplicationMenu()) await new Promise((resolve) => setTimeout(resolve, 20));
    const items = Menu.getApplicationMenu().items.flatMap(({ submenu }) => submenu.items);
    const item = items.find((each) => each.label === wanted);
    item.click();
    return item.accelerator;
  }, label);
}

/** Sends a command over the page's own bridge, and throws its refusal. */
export async function invoke(page, name, input = {}) {
  const answer = await page.evaluate((call) => window.quarterdeck.invoke(...call), [name, input]);
  if (!answer.ok) throw new Error(answer.message);
  return answer.value;
}

/**
 * The inspector runs Playwright's code in the middle of whatever the main process is doing, such as a query.
 * No real event can, so this has that code, and the quit behind `close`, wait for a turn of the event loop.
 */
function waitItsTurn(app) {
  const [evaluate, close] = [app.evaluate.bind(app), app.close.bind(app)];
  app.evaluate = (work, argument) => {
    const source = `(...given) => new Promise(setImmediate).then(() => (${work})(...given))`;
    // Playwright sends a function as its text.
    return evaluate(
      Object.assign(() => {}, { toString: () => source }),
      argument,
    );
  };
  const putOffQuit = ({ app: main }) => {
    const quit = main.quit.bind(main);
    main.quit = () => {
      main.quit = quit;
      setImmediate(() => quit());
    };
  };
  // It fails only if the app has gone already.
  app.close = () =>
    evaluate(putOffQuit)
      .catch(() => {})
      .then(() => close());
}

/** Holds up one command in eight, and all that come after it, as a busy machine does. */
function stallEngine(app, mostMs) {
  const stall = ({ ipcMain }, [channel, most]) => {
    // Electron has no public way to wrap a handler.
    const handlers = ipcMain._invokeHandlers;
    const answer = handlers.get(channel);
    let queue = Promise.resolve();
    handlers.set(channel, (...given) => {
      const delay = Math.random() < 1 / 8 ? Math.random() * most : 0;
      queue = Promise.all([queue, new Promise((resolve) => setTimeout(resolve, delay))]).then(() => {});
      return queue.then(() => answer(...given));
    });
  };
  return app.evaluate(stall, [COMMAND_CHANNEL, mostMs]);
}

/** Starts the built app in real Electron. `app.close()` quits it, agreeing to pause any live work. */
export async function launchApp({ home, workspace, env = {} }) {
  const userFolder = mkdtempSync(join(tmpdir(), 'quarterdeck-user-'));
  const environment = { ...cleanEnvironment(home, userFolder), ...env };
  const app = await _electron.launch({
    executablePath: findElectron(),
    args: [...electronFlags(), root, ...(workspace ? [workspace] : [])],
    env: environment,
    chromiumSandbox: !isRoot,
    colorScheme: 'dark',
  });
  waitItsTurn(app);
  app.on('close', () => rmSync(userFolder, { recursive: true, force: true, maxRetries: 3 }));
  const page = await app.firstWindow();
  await answerQuestions(app, 'Pause and quit');
  if (process.env.STALL_MS) await stallEngine(app, Number(process.env.STALL_MS));
  await page.waitForLoadState();
  return { app, page, environment };
}
