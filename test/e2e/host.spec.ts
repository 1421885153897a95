import { makeRepository } from '../support/folders.ts';
import { button, conversation, expect, expectAccessible, goTo, send, test } from './window.ts';

const PROJECT = {
  'package.json': JSON.stringify({ scripts: { test: 'node slow.js' } }),
  'slow.js': "console.log('\\x1b[32mfirst <b>case</b>\\x1b[0m passed'); setTimeout(() => {}, 600_000);\n",
};

test('an approved command streams until it is stopped, and its approval can be revoked', async ({
  launch,
  serve,
  onEnd,
}) => {
  const model = await serve(() => ({ scripts: ['CI=1 npm test'] }));
  const { page } = await launch({ workspace: makeRepository(onEnd, PROJECT), env: model.env });

  await send(page, 'Run the tests.');
  const card = page.getByRole('region', { name: 'Run a command in the sandbox' });
  await expect(card).toContainText(/CI=1 npm test\s+In \/workspace, with no network\..*npm test …/s);
  await expect(conversation(page).locator('.script')).toContainText('waiting');
  await expect(page.getByRole('contentinfo')).toContainText(/Idle.*1 needs you/);
  await expectAccessible(page);
  await button(card, 'Always allow').click();

  const output = conversation(page).getByRole('group', { name: 'Live output' });
  await expect(output).toContainText('first <b>case</b> passed');
  await button(page, 'Stop this turn').click();
  await expect(output).toBeHidden();

  await page.keyboard.press('ControlOrMeta+t');
  await expect(page.getByRole('textbox', { name: 'Terminal input' })).toBeFocused();
  await page.keyboard.type('node slow.js\n');
  await expect(page.locator('.xterm-rows')).toContainText('first <b>case</b> passed');
  await page.keyboard.press('Control+c');
  await expect(page.locator('.xterm-rows')).toContainText(/slow\.js\s*first <b>case<\/b> passed\s*\^C.*\[130\] \$/s);

  await goTo(page, 'Needs you');
  const allowed = page.getByRole('region', { name: 'Always allowed' });
  await expect(allowed).toContainText('npm test …');
  await button(allowed, 'Revoke').click();
  await expect(allowed).toBeHidden();
});
