import { makeRepository } from '../support/folders.ts';
import { button, conversation, expect, expectAccessible, send, test } from './window.ts';

const TITLE = 'Split the review in two.';
const SCRIPTS = {
  [TITLE]: 'chat wait $(chat create --name storage Storage) $(chat create --name routes Routes)',
  Storage: 'chat wait $(chat create --name migrations Migrations)',
};

test('children are indented, and a tree is paused, renamed, archived, restored and deleted', async ({
  onEnd,
  serve,
  launch,
}) => {
  let isHeld = true;
  const server = await serve(({ messages, last }) => {
    const task = messages[0].text.split('\n').at(-1);
    if (last.role === 'tool') return `Heard: ${last.text}`;
    return SCRIPTS[task]
      ? { scripts: [SCRIPTS[task]] }
      : { text: `${task} are sound.`, hang: isHeld && task === 'Migrations' };
  });
  const { page } = await launch({ workspace: makeRepository(onEnd, { 'a.txt': 'a\n' }), env: server.env });
  const list = page.getByRole('list', { name: 'Sessions' });
  const row = (title) => list.getByTitle(title, { exact: true });
  const dialog = page.getByRole('dialog');
  const choose = async (title, item) => {
    await button(row(title).locator('..'), 'Session menu').click();
    await page.getByRole('menuitem', { name: item }).click();
  };

  await send(page, TITLE);
  await row('migrations').click();
  await expect(conversation(page)).toContainText('Migrations are sound.');
  const indents = [];
  for (const title of [TITLE, 'storage', 'migrations']) indents.push((await row(title).boundingBox()).x);
  expect([indents[1] - indents[0], indents[2] - indents[1]]).toEqual([14, 14]);

  await choose(TITLE, 'Pause');
  await expect(row('migrations').getByRole('img')).toHaveAccessibleName('paused');
  isHeld = false;
  await choose(TITLE, 'Resume');
  await row(TITLE).click();
  await expect(conversation(page)).toContainText('Heard: Migrations are sound.');
  await expect(row(TITLE).getByRole('img')).toHaveAccessibleName('completed');

  await choose(TITLE, 'Rename');
  await expect(dialog.getByLabel('Title')).toBeFocused();
  await page.keyboard.type('Review <b>one</b>\n');
  await expect(row('Review <b>one</b>')).toBeVisible();
  await expectAccessible(page);

  await page.keyboard.press('ControlOrMeta+k');
  await page.getByRole('option', { name: 'Archive this session' }).click();
  await expect(list.getByRole('listitem')).toHaveCount(0);
  await button(page, 'Archived sessions').click();
  await dialog.getByLabel('Search by title').fill('two');
  await expect(dialog).toContainText('No archived session has that');
  await dialog.getByLabel('Search by title').fill('review');
  await expectAccessible(page);
  await dialog.getByRole('button', { name: 'Restore' }).click();
  await page.keyboard.press('Escape');
  await expect(dialog).toBeHidden();
  // The children are drawn after their parent.
  await expect(row('routes')).toBeVisible();

  await row('Review <b>one</b>').press('ArrowDown');
  await expect(list.getByRole('button', { name: /storage|routes/ }).first()).toBeFocused();
  await row('routes').click();
  await choose('Review <b>one</b>', 'Delete');
  await expect(dialog).toContainText('with the 3 sessions under it');
  await expectAccessible(page);
  await button(dialog, 'Delete').click();
  await expect(page.getByText('Your first message starts one.')).toBeVisible();
  await expect(page.getByRole('alert')).toHaveCount(0);
});
