import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { makeRepository } from '../support/folders.ts';
import { admiral, isAdmiral } from '../support/team.ts';
import { button, expect, goTo, openPane, pane, requestRun, runStatus, test } from './window.ts';

const WRITE_NOTES = {
  '.quarterdeck/workflows/notes/brief.md': 'Write the notes.',
  '.quarterdeck/workflows/notes/WORKFLOW.md': `---
name: notes
description: One leader that stages a file.
rounds:
  - { id: write, title: Write the notes, type: free, profile: coder, over: once, brief: brief.md }
---
Sum it up.`,
};

test("a run that was quit resumes from the window, and a cancelled leader's changes can be kept", async ({
  onEnd,
  serve,
  launch,
}) => {
  const workspace = makeRepository(onEnd, WRITE_NOTES);
  const server = await serve((request) => {
    if (isAdmiral(request)) return admiral(request);
    return request.last.role === 'user' ? { scripts: ['echo Drafted > NOTES.md'] } : { text: 'Polishing', hang: true };
  });
  const first = await launch({ workspace, env: server.env });
  await button(await requestRun(first.page, 'notes'), 'Approve round 1').click();
  await expect(pane(first.page, 'Write the notes')).toContainText('Polishing');
  await first.app.close();

  const { page } = await launch({ workspace, env: server.env });
  await goTo(page, 'Runs');
  await page.getByRole('list', { name: 'Runs' }).getByRole('button').click();
  await expect(runStatus(page)).toHaveText('paused');
  await expect(pane(page, 'Write the notes')).toContainText('paused');
  await button(page, 'Resume').first().click();
  await expect(pane(page, 'Write the notes')).toContainText('Polishing');

  await openPane(page, 'Write the notes');
  await button(page, 'Cancel leader').click();
  await button(page.getByRole('dialog'), 'Cancel leader').click();
  await button(page, 'Keep changes').click();
  await button(page, 'Back to notes').click();
  await button(page, '1 file changed Review').click();
  await expect(page.getByRole('grid', { name: 'Diff' })).toContainText('Drafted');
  expect(existsSync(join(workspace, 'NOTES.md'))).toBe(false);
});
