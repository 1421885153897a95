import { join } from 'node:path';
import { appendEvent } from '../../src/main/sessions/events.ts';
import { DATABASE_NAME, Store } from '../../src/main/platform/database/store.ts';
import { invoke } from '../support/app.ts';
import { makeRepository } from '../support/folders.ts';
import { team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { button, composer, expect, expectAccessible, requestRun, runStatus, test } from './window.ts';

const SOURCE = 'const café = listen();\n';
const FILES = { 'src/server.js': SOURCE, ...workflowFiles('pair', [{ id: 'read' }, { id: 'wrap' }]) };
const read = ({ last }) => (last.role === 'user' ? { scripts: ['cat src/server.js'] } : 'It listens.');

test('a person traces a run, finds and copies old output, names a file and checks the spend', async ({
  home,
  onEnd,
  serve,
  launch,
}) => {
  const server = await serve(team({ read }));
  const workspace = makeRepository(onEnd, FILES);
  const { app, page } = await launch({ workspace, env: server.env });
  const heading = page.getByRole('heading', { level: 1 });

  await test.step('a bar of the timeline opens its leader', async () => {
    await button(await requestRun(page, 'pair'), 'Approve round 1').click();
    await page.getByRole('tab', { name: 'Timeline' }).click();
    await expect(runStatus(page)).toHaveText('completed', { timeout: 30_000 });
    const timeline = page.getByRole('tabpanel', { name: 'Timeline' });
    await expect(timeline).toContainText(/Review · you.*read.*Checkpoint · Admiral.*wrap/);
    await expectAccessible(page);
    await timeline.getByRole('button', { name: 'wrap' }).click();
    await expect(heading).toHaveText('wrap');
  });

  await test.step('a search opens a line that lies pages back in another transcript', async () => {
    const [{ id: runId }] = await invoke(page, 'runs.list', { workspace, limit: 1 });
    const [reader] = (await invoke(page, 'runs.view', { runId })).leaders;
    const store = new Store(join(home, DATABASE_NAME));
    for (let count = 0; count < 220; count++) appendEvent(store, reader.id, { kind: 'error', message: 'Later.' });
    store.close();

    await page.keyboard.press('ControlOrMeta+k');
    await page.getByRole('combobox').fill('CAFE');
    await page.keyboard.press('Enter');
    await expect(page.getByRole('option').locator('mark')).toHaveText('café');
    await expectAccessible(page);
    await page.keyboard.press('Enter');
    await expect(heading).toHaveText('read');
    const found = page.getByRole('group', { name: 'Found' });
    await expect(found).toBeInViewport();
    await button(found, 'Copy the output').click();
    await expect.poll(() => app.evaluate(({ clipboard }) => clipboard.readText())).toBe(SOURCE);
  });

  await test.step('@ completes a path, and Escape keeps what was typed', async () => {
    await composer(page).pressSequentially('See @srvr');
    await expect(page.getByRole('listbox')).toHaveAttribute('aria-busy', 'false');
    await expect(page.getByRole('option')).toHaveText(['src/server.js']);
    await page.keyboard.press('Tab');
    await page.keyboard.type('or @');
    await expect(page.getByRole('listbox')).toBeVisible();
    await page.keyboard.press('Escape');
    await expect(page.getByRole('listbox')).toBeHidden();
    await expect(composer(page)).toHaveValue('See @src/server.js or @');
  });

  await test.step('the status bar leads to the spend', async () => {
    await page.getByRole('button', { name: /^Today/ }).click();
    const calls = page.getByRole('table', { name: 'By model' }).getByRole('cell').first();
    await expect(calls).toHaveText(String(server.requests.length));
    await expectAccessible(page);
  });
});
