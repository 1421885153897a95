import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../scripts/runtime.js';
import { INBOX_PAGE } from '../../src/shared/inbox.ts';
import { invoke } from '../support/app.ts';
import { makeFolder } from '../support/folders.ts';
import { startNotifications } from '../support/notifications.ts';
import { openedThread, openMailbox, threads } from './inbox.ts';
import { button, expect, expectAccessible, goTo, test } from './window.ts';

const LEAD = 'api-project-lead';
const PR = 'https://example.com/acme/api/pull/7';

/** The real command, as another process. */
function fleetMail(env) {
  const run = (verb, flags) => {
    const argv = Object.entries(flags).map((flag) => `--${flag.join('=')}`);
    return JSON.parse(
      execFileSync(process.execPath, [join(root, 'bin/fleet-mail.js'), verb, '--json', ...argv], { env }),
    );
  };
  return {
    send: (type, body, flags) => run('send', { from: LEAD, to: 'conductor', type, body, ...flags }),
    unread: (mailbox) => run('inbox', { mailbox, unread: true }).map(({ body }) => body),
  };
}

test('a blocker from another process raises one notification, which opens its thread to answer and ack', async ({
  onEnd,
  home,
  launch,
}) => {
  test.skip(process.platform !== 'linux', 'The desktop bus runs on Linux.');
  const desktop = await startNotifications();
  onEnd(desktop.stop);
  const env = { QUARTERDECK_HOME: home, PI_FLEET_HOME: makeFolder(onEnd) };
  const mail = fleetMail(env);
  mail.send('ask', 'Asked while the app was closed', { ticket: 'API-1' });
  const { app, page } = await launch({ env: { ...env, ...desktop.env } });
  await page.getByRole('button', { name: 'Open a folder' }).waitFor();

  mail.send('status', '1 of 3 done', { ticket: 'API-2' });
  mail.send('blocker', '<b>CI</b> is \u001B[31mred \u202Egnp.exe', { ticket: 'API-2', pr: PR, head: 'abc1234' });
  await expect.poll(() => desktop.received().map(({ title }) => title)).toEqual([`Blocker from ${LEAD} on API-2`]);
  desktop.click();
  await expect(page.getByRole('status')).toContainText('the Inbox will show this mail');
  await invoke(page, 'desktop.openWorkspace', { path: makeFolder(onEnd) });
  await expect(page.getByRole('navigation').getByRole('button', { name: 'Inbox 3 unread' })).toBeVisible();
  const thread = openedThread(page);
  await expect(thread.getByRole('article')).toContainText(['<b>CI</b> is ‹U+001B›[31mred ‹U+202E›gnp.exe', '1 of 3']);

  mail.send('status', '2 of 3 done', { ticket: 'API-2', pr: 'javascript:alert(1)' });
  await expect(thread.getByRole('article')).toHaveText([/CI/, /2 of 3 done.*javascript:alert/]);
  await app.evaluate(({ shell }) => {
    shell.openExternal = async (url) => void (globalThis.opened = url);
  });
  await thread.getByRole('link').click();
  await expect.poll(() => app.evaluate(() => globalThis.opened)).toBe(PR);

  await page.keyboard.press('r');
  await expect(page.getByRole('textbox', { name: 'Reply' })).toBeFocused();
  await page.keyboard.type('a rerun, man\n');
  await expect(thread.getByRole('article', { name: 'ask from you' })).toContainText('not acked yet');
  expect(mail.unread(LEAD)).toEqual(['a rerun, man']);
  await expectAccessible(page);

  await button(thread.getByRole('article').first(), 'Ack').dblclick();
  await expect.poll(() => mail.unread('conductor')).toEqual(['Asked while the app was closed', '2 of 3 done']);
  await page.keyboard.press('a');
  await expect(button(thread, 'Ack thread')).toBeDisabled();
  await page.keyboard.press('Escape');
  await expect(threads(page)).toContainText(['API-1', 'API-2']);
  await expect(threads(page).last()).toBeFocused();
  expect(desktop.received()).toHaveLength(1);
});

test("a corrupt file is named, and a lead's mail is searched, answered through the lead and acked for it", async ({
  onEnd,
  home,
  launch,
}) => {
  const fleet = makeFolder(onEnd, { [`mail/${LEAD}/inbox.json`]: '{"version":1}' });
  const { page } = await launch({ workspace: makeFolder(onEnd), env: { PI_FLEET_HOME: fleet } });
  await goTo(page, 'Inbox');
  await expect(page.getByRole('alert')).toContainText(`corrupt inbox: ${LEAD}`);
  await expect(page.getByRole('heading', { name: 'No mail for you' })).toBeVisible();

  const message = (id, type, body) => ({ id, type, body, from: 'worker:db', ticket: id, ts: '2025-01-01T00:00:00Z' });
  const messages = [message('DB-1', 'ask', 'Which index?'), message('DB-2', 'done', 'Migrated')];
  writeFileSync(join(fleet, 'mail', LEAD, 'inbox.json'), JSON.stringify({ messages }));
  await button(page, 'Try again').click();
  await openMailbox(page, LEAD);
  await expect(threads(page)).toContainText(['DB-1', 'DB-2']);

  await page.getByRole('searchbox', { name: 'Search mail' }).fill('migrated');
  await expect(threads(page)).toHaveText([/DB-2/]);
  await button(page, 'Ack all for them').click();
  await expect(page.getByRole('dialog')).toBeVisible();
  await expectAccessible(page);
  await button(page.getByRole('dialog', { name: 'Ack 1 message?' }), 'Ack all for them').click();
  const mail = fleetMail({ QUARTERDECK_HOME: home, PI_FLEET_HOME: fleet });
  await expect.poll(() => mail.unread(LEAD)).toEqual(['Which index?']);
  await threads(page).click();
  await expect(openedThread(page)).toContainText('You can write only to leads, so not to worker:db');
  await expect(button(page, `To ${LEAD}`)).toBeVisible();

  await button(page, 'New mail').click();
  const dialog = page.getByRole('dialog', { name: 'New mail' });
  await dialog.getByLabel('To', { exact: true }).fill('worker:db');
  await dialog.getByLabel('Text').fill('Use the partial one');
  await button(dialog, 'Send').click();
  await expect(dialog.getByRole('alert')).toContainText('You can write only to leads');
  await dialog.getByLabel('To', { exact: true }).fill(`x${LEAD}`);
  await expect(dialog).toContainText(`Did you mean ${LEAD}?`);
  await expect(dialog.getByLabel('Start a new mailbox')).not.toBeChecked();
  await expectAccessible(page);
  await dialog.getByLabel('To', { exact: true }).fill(LEAD);
  await button(dialog, 'Send').click();
  await expect(openedThread(page).getByRole('article')).toHaveText([/Use the partial one/]);
  expect(mail.unread(LEAD)).toEqual(['Which index?', 'Use the partial one']);
});

test('a search opens a message that lies a page back, and the Inbox takes the keyboard on each return', async ({
  onEnd,
  launch,
}) => {
  const messages = Array.from({ length: INBOX_PAGE + 10 }, (_, index) => ({
    id: `m${index}`,
    type: 'review',
    body: index === 0 ? 'The zebra case' : `Review ${index}`,
    from: LEAD,
    ticket: 'API-1',
    ts: new Date(Date.UTC(2025, 0, 1, 0, index)).toISOString(),
  }));
  const fleet = makeFolder(onEnd, { 'mail/conductor/inbox.json': JSON.stringify({ messages }) });
  const { app, page } = await launch({ workspace: makeFolder(onEnd), env: { PI_FLEET_HOME: fleet } });
  await app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0].setSize(1024, 700));
  await goTo(page, 'Inbox');
  await expect(threads(page)).toHaveCount(1);

  await page.keyboard.press('ControlOrMeta+f');
  await page.getByRole('combobox').fill('zebra');
  await page.getByRole('option').click();
  const found = openedThread(page).locator('[aria-current="true"]');
  await expect(found).toContainText('The zebra case');
  await expect(found).toBeInViewport();

  await goTo(page, 'Tasks');
  await goTo(page, 'Inbox');
  await expect(page.getByRole('group', { name: 'Messages' })).toBeFocused();
  await page.keyboard.press('m');
  await expect(page.getByRole('list', { name: 'Mailboxes' })).toBeVisible();
  await expectAccessible(page);
});
