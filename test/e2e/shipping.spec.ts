import { spawnSync } from 'node:child_process';
import { delimiter } from 'node:path';
import { git, makeFolder, makeRepository, writeFiles } from '../support/folders.ts';
import { makeForge, PULL_REQUEST } from '../support/forge.ts';
import { FAILING_PROJECT, implementTeam } from '../support/implement-team.ts';
import { button, expect, expectAccessible, goTo, requestRun, runStatus, test } from './window.ts';

test('checked work becomes a pull request whose tests pass, and the folder keeps only its own edit', async ({
  onEnd,
  serve,
  launch,
}) => {
  const workspace = makeRepository(onEnd, FAILING_PROJECT);
  const forge = makeForge(onEnd, workspace);
  git(workspace, 'config', 'user.name', 'Ada');
  git(workspace, 'config', 'user.email', 'ada@example.com');
  writeFiles(workspace, { 'notes.txt': 'Mine.\n' });
  const server = await serve(implementTeam());
  const { app, page } = await launch({
    workspace,
    env: { ...server.env, PATH: forge.bin + delimiter + process.env.PATH },
  });
  const review = await requestRun(page, 'implement', { goal: 'Make the basket test pass' });
  await button(review, 'Approve round 1').click();
  await button(page, 'Allow for this run').first().click();
  await expect(runStatus(page)).toHaveText('completed', { timeout: 60_000 });

  await goTo(page, 'Changes');
  const dialog = page.getByRole('dialog', { name: 'Open a pull request' });
  await button(page, 'Pull request…').click();
  await expect(dialog).toContainText('Your uncommitted edits to notes.txt are left out');
  await expect(dialog.getByLabel('Body')).toHaveValue(/`npm test` passed[^]*review in implement: no findings\./);
  await dialog.getByLabel('Title').fill('Total the basket');
  await page.keyboard.press('Escape');
  await button(page, 'Pull request…').click();
  await expect(dialog.getByLabel('Title')).toHaveValue('Total the basket');
  await dialog.getByLabel('Branch', { exact: true }).fill('main');
  await expect(dialog.getByRole('alert')).toContainText('main');
  await dialog.getByLabel('Branch', { exact: true }).fill('basket');
  await expect(dialog).toContainText('2 files on the new branch basket');
  await expectAccessible(page);
  await button(dialog, 'Push and open pull request').click();

  await expect(page.getByTestId('main').getByText(/Committed on basket as \w+ and pushed/)).toContainText(PULL_REQUEST);
  await app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0].setContentSize(1024, 700));
  await expect(button(page, 'Apply all')).toBeInViewport({ ratio: 1 });
  expect(forge.ghCall().args).toContain('--title=Total the basket');
  expect(git(workspace, 'status', '--short', '--branch')).toBe('## main\n?? notes.txt\n');
  const clone = makeFolder(onEnd);
  git(clone, 'clone', '-q', '--branch=basket', forge.remote, '.');
  expect(spawnSync(process.execPath, ['--test'], { cwd: clone }).status).toBe(0);
});
