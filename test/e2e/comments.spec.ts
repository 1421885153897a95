import { chooseFromMenu, choosePath, invoke } from '../support/app.ts';
import { makeRepository } from '../support/folders.ts';
import { button, conversation, expect, expectAccessible, goTo, send, test } from './window.ts';

const LINKS = Array.from({ length: 30 }, (_, index) => `export const days${index + 1} = 30;\n`).join('');

test('drafts outlive a restart and are answered in place, and Changes reopens the set that was left', async ({
  onEnd,
  serve,
  launch,
}, testInfo) => {
  const server = await serve(({ last }) =>
    last.role === 'tool'
      ? '[1] It is **sixty** days.\n\n[2] The cache reads it.'
      : { scripts: ["sed -i -e 's/= 90/= 60/' -e '1i // Days.' links.js"] },
  );
  const workspace = makeRepository(onEnd, { 'links.js': LINKS });
  let { app, page } = await launch({ workspace, env: server.env });
  const cards = () => page.getByRole('grid', { name: 'Diff' }).getByRole('article');
  const restart = async () => {
    await app.close();
    ({ app, page } = await launch({ workspace, env: server.env }));
  };

  await goTo(page, 'Conversation');
  await send(page, "$ sed -i 's/days20 = 30/days20 = 90/' links.js");
  await button(conversation(page), '1 file changed Review').click();
  for (const line of [20, 21, 22]) {
    await page.getByTitle(`Comment on line ${line}`).click();
    await page.keyboard.type(line === 21 ? 'Who reads this?' : 'Too long');
    await page.keyboard.press('ControlOrMeta+Enter');
    await expect(cards()).toHaveCount(line - 19);
  }
  await button(cards().last(), 'Delete').click();
  await button(cards().first(), 'Edit').click();
  await page.getByRole('textbox', { name: 'Edit the draft' }).fill('Make it sixty.');
  await page.keyboard.press('Enter');
  await expect(button(cards().first(), 'Edit')).toBeVisible();

  await page.getByTitle('Comment on line 22').click();
  await page.keyboard.type('Half a thought');
  await page.keyboard.press('Escape');

  await restart();
  await expect(cards()).toContainText(['Make it sixty.', 'Who reads this?']);
  await expect(page.getByRole('textbox', { name: 'Comment on line 22' })).toHaveValue('Half a thought');
  await button(page, 'Cancel').click();
  await page.screenshot({ path: testInfo.outputPath('drafts.png') });
  await button(page, 'Send 2 drafts').click();
  await expect(cards()).toContainText([
    /Outdated.*days20 = 90.*It is sixty days\.$/,
    /^AnsweredDismiss.*The cache reads it\.$/,
  ]);
  await expect(page.getByRole('gridcell').filter({ hasText: 'Who reads this?' })).toContainText('days21 = 30');
  await button(page, 'List comments').click();
  await expectAccessible(page);
  await page.screenshot({ path: testInfo.outputPath('answers.png') });

  const { sessionId } = await invoke(page, 'sessions.create', { workspace });
  await invoke(page, 'sessions.send', { sessionId, text: '$ echo 1 > other.txt' });
  await expect(button(page.getByRole('navigation'), 'Changes 2 files')).toBeVisible();
  await button(page, 'Apply all').click();
  const expectSameSet = async () => {
    await expect(button(page, 'Undo')).toBeVisible();
    await expect(button(page, 'Apply all')).toHaveCount(0);
  };
  await expectSameSet();
  await goTo(page, 'Runs');
  await goTo(page, 'Changes');
  await expectSameSet();
  for (const path of [makeRepository(onEnd, { 'a.txt': '' }), workspace]) {
    await choosePath(app, path);
    await chooseFromMenu(app, 'Open a folder…');
    await expect(button(page, 'Undo')).toHaveCount(Number(path === workspace));
  }
  await restart();
  await expectSameSet();

  await test.step('choosing a session that has changes of its own shows those', async () => {
    await page.keyboard.press('ControlOrMeta+n');
    await goTo(page, 'Changes');
    await expectSameSet();
    await page.getByRole('navigation').getByText('other.txt').click();
    await goTo(page, 'Changes');
    await expect(page.getByRole('listbox', { name: 'Changed files' })).toContainText('other.txt');
  });
});
