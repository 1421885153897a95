import { join } from 'node:path';
import { root } from '../../scripts/runtime.js';
import { invoke, launchApp } from '../support/app.ts';
import { startSite } from '../support/hostile.ts';
import { expect, test } from './window.ts';

test('the page has the bridge, and neither Node nor any permission', async ({ launch }) => {
  const { app, page } = await launch();
  await expect(page).toHaveTitle(/Quarterdeck/);
  const seen = await page.evaluate(async () => ({
    bridge: Object.keys(window.quarterdeck),
    node: ['require', 'process', 'Buffer'].filter((name) => name in window),
    notifications: await Notification.requestPermission(),
    clipboard: (await navigator.permissions.query({ name: 'clipboard-read' })).state,
  }));
  expect(seen).toEqual({
    bridge: ['invoke', 'subscribe', 'pathOf'],
    node: [],
    notifications: 'denied',
    clipboard: 'denied',
  });

  const preferences = await app.evaluate(({ webContents }) =>
    webContents.getAllWebContents()[0].getLastWebPreferences(),
  );
  expect(preferences).toMatchObject({
    sandbox: true,
    contextIsolation: true,
    webSecurity: true,
    nodeIntegration: false,
    nodeIntegrationInSubFrames: false,
    allowRunningInsecureContent: false,
    experimentalFeatures: false,
    enableBlinkFeatures: '',
    webviewTag: false,
  });
  expect(page.url()).toBe('quarterdeck://app/index.html');
});

test('the page runs no added script, fetches nothing and goes nowhere', async ({ home, onEnd }) => {
  const site = await startSite(onEnd);
  // Not through `launch`, which counts the page's reports of what it blocked as errors.
  const { app, page } = await launchApp({ home });
  onEnd(() => app.close());

  const outcome = await page.evaluate(async (url) => {
    document.head.append(Object.assign(document.createElement('script'), { text: 'window.scriptRan = true' }));
    const image = Object.assign(new Image(), { src: url });
    const loads = await Promise.allSettled([fetch(url, { mode: 'no-cors' }), image.decode()]);
    return { scriptRan: 'scriptRan' in window, loads: loads.map(({ status }) => status), popUp: window.open(url) };
  }, site.url);
  expect(outcome).toEqual({ scriptRan: false, loads: ['rejected', 'rejected'], popUp: null });

  const wasPrevented = await app.evaluate(({ webContents }, url) => {
    const [contents] = webContents.getAllWebContents();
    void contents.executeJavaScript(`location.href = ${JSON.stringify(url)}`);
    return new Promise((resolve) => contents.once('will-frame-navigate', (event) => resolve(event.defaultPrevented)));
  }, site.url);
  expect(wasPrevented).toBe(true);

  // Outside the content policy, as a worker is.
  const fetched = app.evaluate(({ session }, url) => session.defaultSession.fetch(url).then(({ ok }) => ok), site.url);
  await expect(fetched).rejects.toThrow('ERR_BLOCKED_BY_CLIENT');
  expect(site.visits).toEqual([]);
});

test("the page's origin serves the built page and nothing above it", async ({ launch }) => {
  const { app } = await launch();
  const paths = ['index.html', '../main/cli.cjs', '%2e%2e/main/cli.cjs', '..%2fmain%2fcli.cjs', '..%5cmain%5ccli.cjs'];
  const outcomes = await app.evaluate(({ net }, asked) => {
    const fetches = asked.map((path) => net.fetch(`quarterdeck://app/${path}`));
    return Promise.all(
      fetches.map((fetched) =>
        fetched.then(
          ({ status }) => status,
          ({ message }) => message,
        ),
      ),
    );
  }, paths);
  expect(outcomes).toEqual([200, ...Array(4).fill('net::ERR_FILE_NOT_FOUND')]);
});

test('a command from any other page is refused', async ({ launch }) => {
  const { app } = await launch();
  const answer = await app.evaluate(
    async ({ BrowserWindow }, preload) => {
      const other = new BrowserWindow({ show: false, webPreferences: { preload } });
      await other.loadURL('quarterdeck://app/index.html');
      return other.webContents.executeJavaScript("quarterdeck.invoke('needs.list', {})");
    },
    join(root, 'out/preload/preload.cjs'),
  );
  expect(answer).toEqual({ ok: false, message: 'Only the Quarterdeck window may send commands.' });
});

test('an unknown command or a wrong input is refused, and only a web link leaves the app', async ({ launch }) => {
  const { app, page } = await launch();
  await app.evaluate(({ shell }) => {
    globalThis.opened = [];
    shell.openExternal = async (url) => void globalThis.opened.push(url);
  });

  await expect(invoke(page, 'constructor')).rejects.toThrow('There is no command named "constructor"');
  await expect(invoke(page, 'runs.view', { runId: 7 })).rejects.toThrow('Check the run id');
  for (const url of ['file:///tmp/notes.txt', 'javascript:void 0', 'mailto:a@example.com', 'notes.txt']) {
    await expect(invoke(page, 'desktop.openLink', { url })).rejects.toThrow('url');
  }
  await invoke(page, 'desktop.openLink', { url: 'https://example.com/a b' });
  expect(await app.evaluate(() => globalThis.opened)).toEqual(['https://example.com/a%20b']);
});
