import { cpSync, renameSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { root } from '../../scripts/runtime.js';
import { button, conversation, expect, goTo, pane, runStatus, test } from '../e2e/window.ts';
import { choosePath } from '../support/app.ts';
import { git, makeFolder } from '../support/folders.ts';
import { makeForge } from '../support/forge.ts';
import { REVIEWS, sampleJob } from './sample-job.ts';

const A_RUN = { timeout: 180_000 };

test("the manual's pictures, from the first launch to a pull request", async ({ onEnd, serve, launch }) => {
  test.setTimeout(480_000);
  const folder = makeFolder(onEnd);
  const workspace = join(folder, 'shortlink');
  cpSync(join(root, 'resources/sample'), workspace, { recursive: true });
  git(workspace, 'init', '--initial-branch=main');
  git(workspace, 'config', 'user.name', 'You');
  git(workspace, 'config', 'user.email', 'you@example.com');
  git(workspace, 'add', '.');
  git(workspace, 'commit', '--message=Start');
  const forge = makeForge(onEnd, workspace, { url: 'git@github.com:example/shortlink.git' });
  // The pull request's dialog shows where a push really goes, and a temporary folder's path has no place in a picture.
  renameSync(forge.remote, join(folder, 'shortlink.git'));
  git(workspace, 'config', '--rename-section', `url.${forge.remote}`, 'url.../shortlink.git');
  const { env } = await serve(sampleJob);
  const AGENT_MODELS = env.AGENT_MODELS.replace('test-model', 'scripted-model');
  const { app, page } = await launch({
    env: {
      ...env,
      AGENT_MODELS,
      PATH: forge.bin + delimiter + process.env.PATH,
    },
  });
  const resize = (...size) =>
    app.evaluate(({ BrowserWindow }, to) => BrowserWindow.getAllWindows()[0].setContentSize(...to), size);
  await resize(1440, 860);
  const dialog = page.getByRole('dialog');

  /** A picture of one part is smaller, and easier to read on a page. */
  async function picture(name, part = page) {
    for (const path of [tmpdir(), root]) await expect(page.locator('body')).not.toContainText(path);
    await page.mouse.move(0, 0);
    await part.screenshot({ path: join(root, `docs/pictures/${name}.png`), animations: 'disabled' });
  }

  await expect(page.getByRole('list', { name: 'First steps' })).toBeVisible();
  await picture('first-launch', page.getByRole('main'));
  await choosePath(app, workspace);
  await page.getByRole('button', { name: 'Open a folder' }).click();
  await button(page, 'Allow the real shell…').click();
  await button(dialog, 'Allow').click();

  await page.getByRole('button', { name: 'Find bugs' }).click();
  await dialog.getByLabel('Cost limit').fill('5');
  await dialog.getByRole('heading').first().click();
  await picture('review', dialog);
  await button(dialog, 'Approve round 1').click();

  await expect(pane(page, 'Access control')).toContainText('Anyone can delete a link', A_RUN);
  for (const [area, replies] of Object.entries(REVIEWS)) {
    const { text, lingers } = replies.at(-1);
    if (lingers) await expect(pane(page, area)).toContainText(text);
  }
  await picture('run');

  await expect(page.getByRole('tabpanel', { name: 'Outcome' })).toContainText('was refuted', A_RUN);
  await expect(page.getByRole('button', { name: /(?<!not) reproduced/ })).toHaveCount(2);
  await expect(conversation(page)).toContainText('was refuted');
  await expect(page.locator('.status-bar')).toContainText('Idle');
  await picture('outcome');

  await button(page, 'Fix these…').click();
  await button(dialog, 'Review the fix of 2 findings').click();
  await button(dialog, 'Approve round 1').click();
  await expect(page.getByRole('tabpanel', { name: 'Outcome' })).toContainText('Both faults are fixed', A_RUN);
  await expect(runStatus(page)).toHaveText('completed');
  await goTo(page, 'Changes');
  await expect(page.getByRole('grid', { name: 'Diff' }).locator('[style*=color]').first()).toBeVisible();
  await picture('changes');

  await resize(1440, 1160);
  await button(page, 'Pull request…').click();
  await expect(button(dialog, 'Push and open pull request')).toBeEnabled();
  await picture('pull-request', dialog);
});
