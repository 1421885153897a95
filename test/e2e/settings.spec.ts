import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { chooseFromMenu, invoke } from '../support/app.ts';
import { makeFolder, writeFiles } from '../support/folders.ts';
import { startGuardedServer } from '../support/oauth.ts';
import { team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { button, checkpoint, composer, expect, expectAccessible, requestRun, runStatus, test } from './window.ts';

const SETTINGS = `{
  // Mine
  "max_steps": 5,
  "mcpServers": { "notes": { "command": "notes-server", "env": { "TOKEN": "hush-hush" }, "enabled": false } }
}`;

const tab = (page, name) => page.getByRole('tab', { name });
const boundsOf = (app) => app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0].getBounds());

test('settings are edited, a waiting workspace is found again, and the layout outlives a restart', async ({
  onEnd,
  home,
  serve,
  launch,
}) => {
  writeFiles(home, { 'settings.json': SETTINGS });
  const saved = () => readFileSync(join(home, 'settings.json'), 'utf8');
  const env = { ...(await serve(team())).env, MAX_STEPS: '30' };
  const workspace = makeFolder(onEnd, workflowFiles('pair', [{ id: 'first' }, { id: 'second' }]));
  const { app, page } = await launch({ workspace, env });

  await test.step('a held run waits in a workspace that is left, and is decided from the palette', async () => {
    const review = await requestRun(page, 'pair');
    await review.getByRole('checkbox', { name: 'Hold at each checkpoint' }).check();
    await button(review, 'Approve round 1').click();
    await expect(checkpoint(page)).toBeVisible();
    const other = await invoke(page, 'desktop.openWorkspace', { path: makeFolder(onEnd) });
    await page.getByRole('button', { name: `${basename(other)} needs you` }).click();
    await expectAccessible(page);
    await page.getByRole('menuitem', { name: '1 waiting' }).click();
    await expect(checkpoint(page)).toBeVisible();
    await page.keyboard.press('Control+k');
    await page.getByRole('option', { name: 'Continue to second' }).click();
    await expect(runStatus(page)).toHaveText('completed');
  });

  await test.step('a limit is refused with its cause, then saved', async () => {
    expect(await chooseFromMenu(app, 'Settings')).toBe('CommandOrControl+9');
    await tab(page, 'Limits').click();
    await expect(page.getByRole('form', { name: 'max_steps' })).toContainText(/In force: 30.*MAX_STEPS.*overrides/);
    const row = page.getByRole('form', { name: 'workflows.max_concurrency' });
    await row.getByRole('textbox').fill('21');
    await page.keyboard.press('Enter');
    await expect(row.getByRole('alert')).toContainText('from 1 to 20');
    await expectAccessible(page);
    await row.getByRole('textbox').fill('8');
    await page.keyboard.press('Enter');
    await expect(row).toContainText(/In force: 8.*global file/);
  });

  await test.step('a server is enabled and edited around its secret, whatever a stray click does', async () => {
    await tab(page, 'MCP servers').click();
    await button(page, 'Edit notes').click();
    await expect(page.getByLabel('Variables')).toHaveValue('TOKEN=••••••1');
    await page.getByLabel('Variables').fill('TOKEN=••••••1\nMODE=fast');
    await page.getByRole('group', { name: 'Enabled' }).getByLabel('Yes').check();
    await page.mouse.click(5, 300);
    await expectAccessible(page);
    await button(page, 'Save').click();
    await expect(page.getByRole('dialog')).toBeHidden();
    expect(saved()).toMatch(/\/\/ Mine[^]*"TOKEN": "hush-hush", "MODE": "fast"[^]*"max_concurrency": 8/);
    await expect(page.getByRole('list', { name: 'MCP servers' })).toContainText('not tested');
    await button(page, 'Test notes').click();
    await expect(page.getByRole('list', { name: 'MCP servers' })).toContainText(/fails.*notes-server was not found/);
    await expectAccessible(page);
  });

  await test.step('a server is signed in to, shows its tools, and is signed out of', async () => {
    const tracker = await startGuardedServer(onEnd);
    await app.evaluate(({ shell }) => void (shell.openExternal = async (url) => void (globalThis.opened = url)));
    await button(page, 'New MCP server').click();
    await page.getByLabel('Name', { exact: true }).fill('tracker');
    await page.getByLabel('Address', { exact: true }).fill(tracker.url);
    await page.getByLabel('Scopes').fill('read write');
    await button(page, 'Save').click();
    await button(page, 'Sign in to tracker').click();
    await page.getByLabel('A private file').check();
    await button(page, 'Open the browser').click();
    await expect.poll(() => app.evaluate(() => globalThis.opened)).toContain('scope=read+write');
    await expectAccessible(page);
    await fetch(await app.evaluate(() => globalThis.opened));
    const row = page.getByRole('listitem').filter({ hasText: tracker.url });
    await expect(row).toContainText(/works.*signed in.*whoami/);
    await button(page, 'Sign out of tracker').click();
    await expect(row).toContainText('needs sign-in');
  });

  await tab(page, 'Appearance').click();
  await page.getByRole('radio', { name: 'Light' }).check();
  await page.keyboard.press('Control+/');
  await expect(page.getByRole('dialog', { name: 'Keyboard shortcuts' })).toContainText('SettingsCtrl 9');
  await expectAccessible(page);
  await button(page, 'Close').click();
  await page.keyboard.press('Control+l');
  await composer(page).fill('Half a thought');
  await page.keyboard.press('Control+9');
  await chooseFromMenu(app, 'Terminal');
  await expect(page.locator('#dock')).toBeVisible();
  const bounds = { x: 40, y: 30, width: 1024, height: 700 };
  await app.evaluate(({ BrowserWindow }, wanted) => BrowserWindow.getAllWindows()[0].setBounds(wanted), bounds);
  await expect.poll(() => boundsOf(app)).toEqual(bounds);
  await app.close();

  const again = await launch({ env });
  await expect(again.page.getByRole('heading', { name: 'Settings' })).toBeVisible();
  await expect(again.page.locator('#dock')).toBeVisible();
  await expect(again.page.locator('html')).toHaveCSS('color-scheme', 'light');
  expect(await boundsOf(again.app)).toEqual(bounds);
  await again.page.keyboard.press('Control+l');
  await expect(composer(again.page)).toHaveValue('Half a thought');

  writeFiles(home, { 'settings.json': '{ "max_stepz": 5 }' });
  await expect(again.page.getByRole('region', { name: 'Workspace notices' })).toContainText('max_stepz');
  await button(again.page, 'Show').click();
  await expectAccessible(again.page);
});
