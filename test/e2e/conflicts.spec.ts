import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeRepository, writeFiles } from '../support/folders.ts';
import { button, conversation, expect, expectAccessible, goTo, send, test } from './window.ts';

const links = (days = {}) =>
  Array.from({ length: 30 }, (_, index) => `export const days${index + 1} = ${days[index + 1] ?? 30};\r\n`).join('');

test('a person settles conflicts by hunk, by editing and by the agent, then takes single hunks', async ({
  onEnd,
  serve,
  launch,
}, info) => {
  const replies = [
    { scripts: [`sed -i -E 's/(days(3|12|20|28)) = 30/\\1 = 90/' links.js; printf '\\0b' > logo.png`] },
    'Done.',
    { scripts: [`sed -i 's/days28 = 90/days28 = 52/' links.js`] },
    'I took the mean.',
  ];
  const server = await serve(() => replies.shift());
  const workspace = makeRepository(onEnd, { 'links.js': links(), 'logo.png': '\0a' });
  const onDisk = () => readFileSync(join(workspace, 'links.js'), 'utf8');
  const { page } = await launch({ workspace, env: server.env });
  const hunk = (line) => page.getByRole('group', { name: `You changed line ${line} too.` });
  const result = page.getByRole('textbox', { name: 'Result' });
  const diff = page.getByRole('grid', { name: 'Diff' });
  const look = async (name) => {
    await page.screenshot({ path: info.outputPath(`${name}.png`) });
    await expectAccessible(page);
  };
  const mine = { 3: 14, 12: 14, 20: 14, 28: 14 };

  await test.step('conflicts show before Apply is pressed', async () => {
    await goTo(page, 'Conversation');
    await send(page, 'Keep links longer.');
    await button(conversation(page), '2 files changed Review').click();
    await expect(diff).toContainText('days3 = 90');
    writeFiles(workspace, { 'links.js': links(mine), 'logo.png': '\0c' });
    await expect(page.getByText('2 files conflict with your folder')).toBeVisible();
    await expect(hunk(3).getByRole('group', { name: 'Yours' })).toContainText('days3 = 14');
    await look('conflicts');
    await button(hunk(3), 'Keep mine').click();
    await expect(hunk(3)).toHaveCount(0);
    await button(hunk(28), 'Ask the agent').click();
    await expect(conversation(page)).toContainText('I took the mean.');
    await expect(hunk(28)).toHaveCount(0);
  });

  await test.step('what is typed outlasts a reload and another edit of the same lines', async () => {
    await button(page.getByRole('group', { name: 'The whole file' }), 'Edit').click();
    await expect(result).toBeFocused();
    await result.getByText('days12').click();
    await page.keyboard.press('End');
    await page.keyboard.type(' // both');
    await page.reload();
    await goTo(page, 'Changes');
    await expect(result).toContainText('days12 = 90; // both');
    writeFiles(workspace, { 'links.js': links({ ...mine, 12: 15 }) });
    await expect(page.getByRole('textbox', { name: 'Your version' })).toContainText('days12 = 15');
    await expect(button(page, 'Stage the result')).toBeDisabled();
    await look('editor');
    await button(page, 'Go on with my text').click();
    await button(page, 'Stage the result').click();
    await expect(diff).toContainText('// both');
    expect(onDisk()).toBe(links({ ...mine, 12: 15 }));
    await button(page, 'Show it').click();
    await expect(page.getByRole('group', { name: 'Yours' })).toContainText('cannot be shown as text');
    await button(page, 'Keep mine').click();
  });

  await test.step('a hunk is discarded and restored, and another is applied alone', async () => {
    await diff.getByRole('row').filter({ hasText: 'days20 = 90' }).hover();
    await look('hunks');
    await button(diff, 'Discard hunk').click();
    await expect(diff).not.toContainText('days20 = 90');
    await button(page, 'Restore').click();
    await expect(diff).toContainText('days20 = 90');
    await diff.focus();
    for (const key of ['Home', 'n', 'Shift+A']) await page.keyboard.press(key);
    await expect.poll(onDisk).toBe(links({ ...mine, 12: 90 }).replace('= 90;', '= 90; // both'));
    await expect(diff).not.toContainText('// both');
    await button(page, 'Apply all').click();
    await expect.poll(onDisk).toBe(links({ 3: 14, 12: 90, 20: 90, 28: 52 }).replace('= 90;', '= 90; // both'));
  });
});
