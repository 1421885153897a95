import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../scripts/runtime.js';
import { sampleRepository } from '../e2e/scripted-team.ts';
import { button, conversation, expect, pane, send, test } from '../e2e/window.ts';
import { makeFolder } from '../support/folders.ts';
import { auditInProgress, REQUEST, REVIEWS } from './audit-in-progress.ts';

test("the README's picture: an audit of the sample in its second round", async ({ onEnd, home, serve, launch }) => {
  const folder = makeFolder(onEnd);
  const workspace = join(folder, 'link-service');
  renameSync(sampleRepository(onEnd), workspace);
  const { env } = await serve(auditInProgress);
  const AGENT_MODELS = env.AGENT_MODELS.replace('test-model', 'scripted-model');
  const { app, page } = await launch({ workspace, env: { ...env, AGENT_MODELS } });
  await app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0].setContentSize(1440, 860));

  await button(page, 'Approve each command').click();
  await send(page, '/agent admiral');
  await expect(conversation(page).locator('header').getByText('workflow')).toBeVisible();
  await send(page, REQUEST);
  await button(conversation(page), 'Review').click();
  await button(page.getByRole('dialog'), 'Approve round 1').click();

  await expect(pane(page, 'Access control')).toContainText('Anyone can delete a link');
  for (const [area, replies] of Object.entries(REVIEWS)) {
    const { text, hang } = replies.at(-1);
    if (hang) await expect(pane(page, area)).toContainText(text);
  }
  for (const path of [folder, home, root]) await expect(page.locator('body')).not.toContainText(path);
  await page.mouse.move(0, 0);
  await page.screenshot({ path: join(root, 'docs/control-room.png'), animations: 'disabled' });
});
