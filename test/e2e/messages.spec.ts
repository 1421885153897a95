import { join } from 'node:path';
import { choosePath, invoke } from '../support/app.ts';
import { makeFolder, writeFiles } from '../support/folders.ts';
import { admiral, handIn, team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { button, expect, goTo, openPane, requestRun, runStatus, test } from './window.ts';

const REASON = 'DELETE reads no token, so anyone can remove a link.';

test('the window says what is true of a run that stalls, pauses and is summed up', async ({ onEnd, serve, launch }) => {
  const edit = ({ last }) =>
    last.role === 'user'
      ? { scripts: ["ask-user 'Write `a.txt`?\n**Yes**\nNo'; echo 1 > a.txt"], usage: { input: 49_000, output: 0 } }
      : 'Done.';
  const verdict = handIn({ finding_id: 'f1', verdict: 'confirmed', reason: REASON, evidence: ['a.txt:1 shows it'] });
  const verify = ({ last }) => (last.role === 'user' ? { scripts: ['[ -e go ] || sleep 60'] } : verdict);
  const manager = (request) =>
    request.last.text.includes('has ended: completed') ? { text: 'One finding stands', hang: true } : admiral(request);
  const server = await serve(team({ edit, verify, manager }));
  const rounds = [
    { id: 'edit', profile: 'coder' },
    { id: 'verify', title: 'verify `DELETE`', type: 'verdict', accept: 'all(verdict, confirmed)' },
  ];
  const workspace = makeFolder(onEnd, workflowFiles('pair', rounds));
  const { app, page } = await launch({ workspace, env: server.env });
  const dialog = page.getByRole('dialog');
  const panel = page.getByRole('tabpanel');

  const review = await requestRun(page, 'pair');
  await review.getByLabel('Token limit').fill('50,000');
  await button(review, 'Approve round 1').click();
  const question = page.locator('.request-detail');
  await expect(question).toHaveText('Write a.txt?\nYes\nNo', { useInnerText: true });
  await page.getByLabel('Your answer').fill('Yes');
  await page.getByLabel('Your answer').press('Enter');
  await button(page, 'Raise and resume').click();
  await page.getByLabel('Token limit').fill('1,000,000');
  await button(dialog, 'Resume').click();

  await openPane(page, 'verify `DELETE`');
  await expect(panel.getByRole('img', { name: 'running' })).toBeVisible();
  const [{ managerId }] = await invoke(page, 'runs.list', { workspace, limit: 1 });
  await invoke(page, 'sessions.pause', { sessionId: managerId });
  await expect(panel.getByRole('img', { name: 'paused' })).toBeVisible();
  await button(page, 'Back to pair').click();
  await page.locator('.changes-bar').first().click();
  await expect(page.getByText('Agents are paused. More may change.')).toBeVisible();
  await button(page, 'Show this session’s run').click();
  // The script starts again after a pause, and then finds this file.
  writeFiles(workspace, { go: '' });
  await button(page, 'Resume').first().click();

  await expect(runStatus(page)).toHaveText('completed');
  await page.getByRole('tab', { name: 'Outcome' }).click();
  await expect(panel).toHaveText(new RegExp(`${REASON}.*Admiral is writing it.*One finding stands`));
  await panel.getByRole('button', { name: 'verify DELETE confirmed' }).click();
  await expect(panel.getByLabel('Reasons')).toContainText(`voted confirmed${REASON}`);
  await page.getByRole('tab', { name: 'Timeline' }).click();
  await expect(panel.locator('p.timeline-row .clip')).toContainText(['Waiting for you', 'Out of budget', 'Paused']);

  await button(page, 'Change limits').click();
  await page.getByLabel('Leader cap').fill('1');
  await expect(dialog).toContainText('2 already used');
  await button(dialog, 'Save limits').click();
  await expect(dialog.getByRole('alert')).toContainText('below the 2 already used');
  await button(dialog, 'Cancel').click();

  await goTo(page, 'Workflows');
  await choosePath(app, join(makeFolder(onEnd, workflowFiles('audit', rounds)), '.quarterdeck/workflows/audit'));
  await button(page, 'Install from a folder').click();
  await expect(dialog).toContainText('It hides the built-in workflow');
  await button(dialog, 'Install').click();
  await expect(page.getByRole('region', { name: 'audit' })).toContainText('which hides the built-in one');
});
