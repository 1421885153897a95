import { obedient } from '../peers/scripted.ts';
import { invoke } from '../support/app.ts';
import { makeRepository } from '../support/folders.ts';
import { button, composer, conversation, expect, expectAccessible, send, test } from './window.ts';

const SECOND = 'RUN echo two | tee a.txt; fleet-mail send --type done --body "The file says two" > /dev/null';

test('a message is rewound to and edited, and forked from by the keyboard', async ({ onEnd, serve, launch }, info) => {
  const server = await serve(obedient);
  const { page } = await launch({ workspace: makeRepository(onEnd, { 'a.txt': 'a\n' }), env: server.env });
  const [dialog, log] = [page.getByRole('dialog'), conversation(page).getByRole('log')];
  await send(page, 'RUN echo one | tee a.txt');
  await expect(log).toContainText('Saw: one');
  await send(page, SECOND);
  await expect(log).toContainText('Saw: two');

  await log.getByText(SECOND).hover();
  await button(log, 'Rewind or fork from here').last().click();
  await expect(dialog).toContainText(/cannot be taken back.*The file says two.*go back to how they were: a\.txt/);
  await expectAccessible(page);
  await page.screenshot({ path: info.outputPath('confirm.png') });
  await button(dialog, 'Rewind').click();
  await expect(composer(page)).toHaveValue(SECOND);
  await expect(composer(page)).toBeFocused();
  await expect(log).not.toContainText('Saw: two');
  await send(page, '$ echo now $(cat a.txt)');
  await expect(log).toContainText('now one');
  await log.getByText('now one').hover();
  await expectAccessible(page);
  await page.screenshot({ path: info.outputPath('rewound.png') });

  await button(log, 'Open that session').click();
  await expect(log).toContainText('Saw: two');
  await page.keyboard.press('ControlOrMeta+e');
  await expect(dialog.getByRole('button', { name: /echo two/ })).toBeFocused();
  await page.screenshot({ path: info.outputPath('choose.png') });
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Enter');
  await expect(button(dialog, 'Fork')).toBeEnabled();
  await button(dialog, 'Fork').press('Enter');
  await expect(composer(page)).toHaveValue('RUN echo one | tee a.txt');
  await expect(log).toContainText('Forked here');
  await expect(log).not.toContainText('Saw: one');

  const { workspace } = await invoke(page, 'desktop.start');
  const [{ id: forkId }] = await invoke(page, 'sessions.list', { workspace, limit: 1 });
  const { events } = await invoke(page, 'sessions.transcript', { sessionId: forkId, limit: 10 });
  await invoke(page, 'sessions.delete', { sessionId: events.at(-1).card.sessionId });
  await button(log, 'Open that session').click();
  await expect(page.locator('.toasts')).toContainText('That session is gone');
  await page.screenshot({ path: info.outputPath('gone.png') });
  await expect(log).toContainText('Forked here');
});
