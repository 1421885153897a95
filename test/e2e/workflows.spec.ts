import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { choosePath } from '../support/app.ts';
import { makeFolder, makeRepository, writeFiles } from '../support/folders.ts';
import { button, composer, expect, expectAccessible, goTo, runStatus, test } from './window.ts';

const workflowFiles = (description, over = 'once') => ({
  'triage/brief.md': 'Sort the reports about {{args.topic}}.',
  'triage/WORKFLOW.md': `---
name: triage
description: ${description}
args: [topic]
rounds:
  - id: sort
    title: Sort
    type: free
    over: ${over}
    brief: brief.md
---
Sum it up.`,
});

async function drop(page, folder) {
  const browser = await page.context().newCDPSession(page);
  const data = { items: [], files: [folder], dragOperationsMask: 1 };
  for (const type of ['dragEnter', 'dragOver', 'drop']) {
    await browser.send('Input.dispatchDragEvent', { type, x: 500, y: 300, data });
  }
}

test('a dropped folder is checked, previewed and installed, and replaces nothing unasked', async ({
  onEnd,
  home,
  launch,
}) => {
  const workspace = makeRepository(onEnd, {});
  const downloads = makeFolder(onEnd, workflowFiles('The first draft.', 'onec'));
  const folder = join(downloads, 'triage');
  const installed = join(workspace, '.quarterdeck/workflows/triage/WORKFLOW.md');
  const { app, page } = await launch({ workspace });
  const dialog = page.getByRole('dialog');
  await goTo(page, 'Workflows');
  await expect(page.getByRole('heading', { name: 'audit' })).toBeVisible();
  await expectAccessible(page);

  await drop(page, folder);
  await expect(dialog.getByRole('list', { name: 'Problems' })).toContainText(/onec.*WORKFLOW\.md:9/s);
  await expect(button(dialog, 'Install')).toBeHidden();
  await expectAccessible(page);
  writeFiles(downloads, workflowFiles('The first draft.'));
  await expect(dialog).toContainText('Install triage');
  expect(existsSync(installed)).toBe(false);
  await button(dialog, 'Install').click();
  await expect(page.getByRole('region', { name: 'triage' })).toContainText('The first draft.');

  writeFiles(downloads, workflowFiles('The second draft.'));
  await drop(page, folder);
  await expect(dialog).toContainText('It replaces the workspace workflow');
  await expectAccessible(page);
  await button(dialog, 'Cancel').click();
  expect(readFileSync(installed, 'utf8')).toContain('The first draft.');

  await choosePath(app, folder);
  await button(page, 'Install from a folder').click();
  await button(dialog, 'Replace').click();
  await expect(page.getByRole('region', { name: 'triage' })).toContainText('The second draft.');
  await button(page, 'Install from a folder').click();
  await dialog.getByLabel('Every workspace').check();
  await button(dialog, 'Install').click();
  await expect(dialog).toBeHidden();
  expect(existsSync(join(home, 'workflows/triage/brief.md'))).toBe(true);

  await button(page, 'Rehearse').click();
  await expect(page.getByRole('alert')).toContainText('Fill in topic');
  await page.getByLabel('topic').fill('crashes');
  await button(page, 'Rehearse').click();
  await expect(runStatus(page)).toHaveText('completed');
});

test("a workspace's own profile is withheld until exactly that content is trusted", async ({ onEnd, launch }) => {
  const profile = (grant) => ({ '.quarterdeck/agents/scribe.md': `---\ngrants: [${grant}]\n---\nWrite the docs.` });
  const workspace = makeRepository(onEnd, profile('read_workspace'));
  const { page } = await launch({ workspace });
  const dialog = page.getByRole('dialog');
  const scribe = page.getByRole('option', { name: '/agent scribe' });
  await goTo(page, 'Conversation');
  await composer(page).fill('/agent ');
  await expect(page.getByRole('option', { name: '/agent admiral' })).toBeVisible();
  await expect(scribe).toBeHidden();

  await button(page, 'See what they allow').click();
  await expect(dialog).toContainText(/Adds the agent scribe.*It may read the workspace\./);
  await expectAccessible(page);
  writeFiles(workspace, profile('edit_workspace'));
  await button(dialog, 'Trust').click();
  await expect(dialog.getByRole('alert')).toContainText('changed');
  await button(dialog, 'Not now').click();

  await button(page, 'See what they allow').click();
  await expect(dialog).toContainText('stage edits');
  await button(dialog, 'Trust').click();
  await expect(page.getByRole('contentinfo')).toContainText('Workspace trusted');
  await expect(scribe).toBeVisible();

  writeFiles(workspace, profile('run_commands'));
  await expect(button(page, 'See what they allow')).toBeVisible();
  await expect(scribe).toBeHidden();
});
