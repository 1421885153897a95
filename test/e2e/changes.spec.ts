import { existsSync, linkSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { listAttrsSync, setAttrSync } from 'fs-native-extensions';
import { withOpen } from '../../src/main/core/files/apply/disk.ts';
import { git, makeRepository, writeFiles } from '../support/folders.ts';
import { button, conversation, expect, expectAccessible, goTo, send, test } from './window.ts';

const MARKUP = '<img src=x id=raw>';
const LINKS = Array.from({ length: 30 }, (_, index) => `export const days${index + 1} = 30;\n`).join('');

test('a person reviews staged changes, comments, meets a conflict, applies, undoes and discards', async ({
  onEnd,
  serve,
  launch,
}) => {
  const replies = [
    {
      scripts: [
        `sed -i 's/days20 = 30/days20 = 90/' src/links.js; echo 'ship on Monday' > notes.txt; echo '${MARKUP}\u202E' > '${MARKUP}.md'`,
      ],
    },
    'Done.',
    { scripts: [`sed -i 's/= 90/= 60/' src/links.js`] },
    'Sixty it is.',
  ];
  const server = await serve(() => replies.shift());
  const workspace = makeRepository(onEnd, { 'src/links.js': LINKS, 'notes.txt': 'ship on Friday\n' });
  const onDisk = (path) => readFileSync(join(workspace, path), 'utf8');
  const { page } = await launch({ workspace, env: server.env });
  const files = page.getByRole('listbox', { name: 'Changed files' }).getByRole('option');
  const diff = page.getByRole('grid', { name: 'Diff' });
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };

  await test.step('the conversation leads to the changes, where markup stays text', async () => {
    await goTo(page, 'Changes');
    await expect(page.getByRole('heading', { name: 'Nothing is staged' })).toBeVisible();
    await goTo(page, 'Conversation');
    await send(page, 'Keep links longer.');
    await button(conversation(page), '3 files changed Review').click();
    await expect(button(page.getByRole('navigation'), 'Changes 3 files')).toBeVisible();
    await expect(files).toContainText([`${MARKUP}.md`, 'notes.txt', 'links.js']);
    await expect(diff).toContainText(`${MARKUP}U+202E`);
    await expect(page.locator('img, #raw')).toHaveCount(0);
  });

  await test.step('a comment from the keyboard reaches the agent, whose edit shows at once', async () => {
    await press('Enter', ']');
    await expect(diff).toContainText('Monday');
    await expect(diff).toBeFocused();
    await press('Escape', 'End');
    await expect(diff.getByRole('mark')).toHaveText(['30', '90']);
    await expect(diff.getByText('export', { exact: true }).first()).toHaveAttribute('style', /keyword/);
    await press('Enter', 'Enter');
    await expect(diff).toContainText('days1 = 30');
    await press('n', 'ArrowDown', 'c');
    await expect(page.getByRole('textbox', { name: 'Comment on line 20' })).toBeFocused();
    await page.keyboard.type('Make it sixty.');
    await expectAccessible(page);
    await press('Enter');
    await expect(conversation(page)).toContainText('Sixty it is.');
    expect(server.requests[2].last.text).toMatch(/src\/links\.js\D+20[^]*Make it sixty\./);
    await expect(diff.getByRole('mark')).toHaveText(['30', '60']);
    await expect(diff).toContainText(
      'The line then read export const days20 = 90;Make it sixty. Answer from “Keep links longer.”Sixty it is.',
    );
  });

  await test.step('an edit to a file that was read is not applied unseen', async () => {
    await send(page, `$ echo 'ship on Tuesday' > notes.txt`);
    await expect(files.filter({ hasText: 'notes.txt' })).toContainText('updated');
    await button(page, 'Apply all').click();
    await expect(page.getByText('notes.txt changed after you last looked, so nothing was applied')).toBeVisible();
    expect(onDisk('src/links.js')).toBe(LINKS);
    await files.filter({ hasText: 'notes.txt' }).click();
    await expect(diff).toContainText('Tuesday');
  });

  await test.step('a conflict says where, and changes nothing', async () => {
    await button(page, 'Split diff').click();
    writeFiles(workspace, { 'notes.txt': 'ship on Sunday\n' });
    await button(page, 'Apply all').click();
    await expect(page.getByRole('alert').filter({ hasText: 'conflict' })).toContainText(
      /1 conflict, so nothing was changed\.\s*notes\.txt.*line 1/,
    );
    expect([onDisk('notes.txt'), onDisk('src/links.js')]).toEqual(['ship on Sunday\n', LINKS]);
    await expectAccessible(page);
    await button(page, 'Apply the other 2').click();
    await expect(files).toContainText(['notes.txt']);
    await button(page, 'Undo').click();
    await expect(files).toHaveCount(3);
    await files.last().click();
  });

  await test.step('one file is applied, a double click does no more, and it is taken back from the palette', async () => {
    await button(page, 'Apply file').click();
    await expect(files).toHaveCount(2);
    for (const name of ['Apply file', 'Undo']) await button(page, name).dispatchEvent('click', { detail: 2 });
    expect(onDisk('src/links.js')).toBe(LINKS.replace('days20 = 30', 'days20 = 60'));
    await press('ControlOrMeta+k');
    await page.keyboard.type('undo');
    await expect(page.locator('.change-row')).toHaveCount(2);
    await page.getByRole('option', { name: 'Undo the last apply' }).click();
    await expect(files).toHaveCount(3);
    expect(onDisk('src/links.js')).toBe(LINKS);
  });

  await test.step('discarding asks first', async () => {
    await files.filter({ hasText: 'notes.txt' }).click();
    await press('Delete');
    await button(page.getByRole('dialog', { name: 'Discard the change to notes.txt?' }), 'Discard').click();
    await expect(files).toHaveCount(2);
    await page.reload();
    await goTo(page, 'Changes');
    await expect(button(page, 'Split diff')).toHaveAttribute('aria-pressed', 'true');
    await page.getByRole('textbox', { name: 'Filter' }).fill('added');
    await expect(files).toHaveCount(1);
    await button(page, 'Discard all').click();
    await expectAccessible(page);
    await button(page.getByRole('dialog'), 'Discard').click();
    await expect(page.getByRole('heading', { name: 'Nothing is staged' })).toBeVisible();
    expect([onDisk('notes.txt'), existsSync(join(workspace, `${MARKUP}.md`))]).toEqual(['ship on Sunday\n', false]);
  });
});

test('the window asks before it applies on another branch or splits a hard link', async ({ onEnd, serve, launch }) => {
  const replies = [{ scripts: ["echo 'ship on Monday' > notes.txt; echo six > requirements.txt"] }, 'Done.'];
  const server = await serve(() => replies.shift());
  const workspace = makeRepository(onEnd, { 'notes.txt': 'ship on Friday\n' });
  const notes = join(workspace, 'notes.txt');
  withOpen(notes, 'r', (file) => setAttrSync(file, 'user.tag', Buffer.from('red')));
  linkSync(notes, join(workspace, 'twin.txt'));
  const { page } = await launch({ workspace, env: server.env });
  await goTo(page, 'Conversation');
  await send(page, 'Ship later.');
  await button(conversation(page), '2 files changed Review').click();
  await expect(page.getByRole('grid', { name: 'Diff' })).toContainText('Monday');
  git(workspace, 'switch', '--quiet', '--create', 'release');

  await button(page, 'Apply all').click();
  const question = page.getByRole('alert');
  await expect(question).toContainText('staged on main, and your folder is on release');
  await expect(question).toContainText('splits the hard links of notes.txt');
  await expectAccessible(page);
  await button(question, 'Cancel').click();
  expect(readFileSync(notes, 'utf8')).toBe('ship on Friday\n');

  await button(page, 'Apply all').click();
  await button(question, 'Apply anyway').click();
  await expect(page.getByRole('heading', { name: 'Nothing left to review' })).toBeVisible();
  expect(readFileSync(notes, 'utf8')).toBe('ship on Monday\n');
  expect(withOpen(notes, 'r', listAttrsSync)).toContain('user.tag');
  await expect(page.getByText('To install them, run pip install -r requirements.txt in your folder.')).toBeVisible();
});
