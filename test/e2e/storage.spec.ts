import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { _electron } from 'playwright';
import { isRoot, root } from '../../scripts/runtime.js';
import { electronFlags, findElectron } from '../../scripts/setup/electron.js';
import { invoke, questionsAsked } from '../support/app.ts';
import { makeFolder } from '../support/folders.ts';
import { button, expect, expectAccessible, goTo, test } from './window.ts';

/** Loaded before the app, which asks before it has a window. */
const CHOOSE_RESTORE = `require('electron').dialog.showMessageBox = async (_window, question) => {
  (globalThis.questions ??= []).push(question);
  return { response: question.buttons.indexOf('Restore the backup') };
};`;

test('the window shows and frees disk space, and offers its backup when the database is damaged', async ({
  home,
  onEnd,
  launch,
}) => {
  const workspace = makeFolder(onEnd, { 'data.txt': 'x'.repeat(4_000_000) });
  const { app, page, environment } = await launch({ workspace });
  const ids = {};
  for (const title of ['Small', 'Large']) {
    ({ sessionId: ids[title] } = await invoke(page, 'sessions.create', { workspace }));
    await invoke(page, 'sessions.rename', { sessionId: ids[title], title });
  }
  const { inputId } = await invoke(page, 'terminals.run', { sessionId: ids.Large, script: 'cp data.txt copy.txt' });
  await invoke(page, 'terminals.follow', { sessionId: ids.Large, inputId });

  await goTo(page, 'Settings');
  await page.getByRole('tab', { name: 'Storage' }).click();
  const sessions = page.getByRole('list', { name: 'Largest sessions' }).getByRole('listitem');
  await expect(sessions.first()).toContainText(/Large.*MiB/);
  await button(page, 'Back up now').click();
  await expect(page.getByRole('list', { name: 'Backups' })).toContainText('made on request');
  await expectAccessible(page);

  await button(page, 'Delete: Large').click();
  await expect(page.getByRole('dialog')).toContainText('You have not applied its changes to 1 file.');
  await button(page.getByRole('dialog'), 'Delete').click();
  await expect(sessions).toHaveText([/Small/]);
  await expect(page.getByRole('list', { name: 'Disk use' }).locator('.storage-size').first()).toContainText('KiB');
  await button(page, 'Prune: Backups').click();
  await expectAccessible(page);
  await button(page.getByRole('dialog'), 'Prune').click();
  await expect(page.getByText('Freed 0 B.')).toBeVisible();

  await app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0].webContents.forcefullyCrashRenderer());
  await expect.poll(() => readFileSync(join(home, 'logs/quarterdeck.log'), 'utf8')).toContain('window.crashed');
  await app.close();

  writeFileSync(join(home, 'quarterdeck.db'), 'Garbage');
  const helper = makeFolder(onEnd, { 'choose.cjs': CHOOSE_RESTORE });
  const again = await _electron.launch({
    executablePath: findElectron(),
    args: [...electronFlags(), '-r', join(helper, 'choose.cjs'), root],
    env: { ...environment, HOME: helper },
    chromiumSandbox: !isRoot,
  });
  onEnd(() => again.close());
  const restored = await again.firstWindow();
  await restored.waitForLoadState();
  expect(await invoke(restored, 'sessions.list', { workspace, limit: 9 })).toHaveLength(2);
  expect(await questionsAsked(again)).toMatchObject([{ message: expect.stringContaining('damaged') }]);
  const [aside] = readdirSync(join(home, 'set-aside'));
  expect(readFileSync(join(home, 'set-aside', aside, 'quarterdeck.db'), 'utf8')).toBe('Garbage');
});
