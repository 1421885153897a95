import { join } from 'node:path';
import { chooseFromMenu, choosePath } from '../support/app.ts';
import { makeFolder } from '../support/folders.ts';
import { admiral, isAdmiral, roundOf } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { dock } from './dock.ts';
import { button, composer, conversation, expect, goTo, requestRun, send, test } from './window.ts';

test('what is typed stays where it was typed, and Stop, Continue and Ctrl T do what they say', async ({
  onEnd,
  serve,
  launch,
}, { outputDir }) => {
  const leaderEnds = Promise.withResolvers();
  const syntheses = [{ text: 'In sum', hang: true }];
  const server = await serve(async (request) => {
    const { text } = request.last;
    if (isAdmiral(request)) return (text.includes('Write the synthesis') && syntheses.shift()) || admiral(request);
    if (roundOf(request)) return leaderEnds.promise;
    if (text === 'Go.') return { text: 'First, the', hang: true };
    if (text === 'Ask.') return { scripts: ['ask-user "Which port?"'] };
    if (request.messages[0].text !== 'Loop.') return `Re: ${text}`;
    return request.messages.filter(({ role }) => role === 'tool').length < 3 ? { scripts: ['true'] } : 'All done.';
  });
  const workspace = makeFolder(onEnd, workflowFiles('one', [{ id: 'look' }]));
  const other = makeFolder(onEnd);
  const { app, page } = await launch({ workspace, env: { ...server.env, MAX_STEPS: '3', SHELL: '/bin/sh' } });
  const shoot = (name) => page.screenshot({ path: join(outputDir, `${name}.png`) });
  const newSession = () => button(conversation(page), 'New session').click();
  const open = (folder) => choosePath(app, folder).then(() => chooseFromMenu(app, 'Open a folder…'));
  const command = async (name) => {
    await page.keyboard.press('ControlOrMeta+Shift+k');
    await page.keyboard.type(name);
    await page.keyboard.press('Enter');
  };

  await test.step('a draft from 0.1.0 is kept, and a new session’s draft stays in its workspace', async () => {
    await composer(page).waitFor();
    await page.evaluate(() => localStorage.setItem('unsent:new', 'From before'));
    await page.reload();
    await expect(composer(page)).toHaveValue('From before');
    await open(other);
    await expect(composer(page)).toHaveValue('');
    await open(workspace);
    await expect(composer(page)).toHaveValue('From before');
  });

  await test.step('a message that was queued is answered after Stop', async () => {
    await send(page, 'Go.');
    await expect(conversation(page)).toContainText('First, the');
    await send(page, '$5 per run is too much');
    await expect(conversation(page)).toContainText('Queued for the next step');
    await button(page, 'Stop this turn').click();
    await expect(conversation(page)).toContainText(/Stopped.*Re: \$5 per run is too much/);
  });

  await test.step('an answer outlasts its question', async () => {
    await send(page, 'Ask.');
    await page.getByLabel('Your answer').fill('Port 80');
    await button(page, 'Stop this turn').click();
    await button(page, 'Move to the conversation').click();
    await expect(composer(page)).toHaveValue('Port 80');
  });

  await test.step('Up recalls only this session’s message', async () => {
    await composer(page).fill('');
    await composer(page).press('ArrowUp');
    await expect(composer(page)).toHaveValue('Ask.');
    await newSession();
    await composer(page).press('ArrowUp');
    await expect(composer(page)).toHaveValue('');
  });

  await test.step('a turn that is out of steps offers Continue', async () => {
    await send(page, 'Loop.');
    await button(page, 'Continue').waitFor();
    await shoot('steps');
    await button(page, 'Continue').click();
    await expect(conversation(page)).toContainText('All done.');
  });

  await test.step('Ctrl T shows the session’s own shell, whatever seat was shown last', async () => {
    await command('New seat');
    await page.getByLabel('Name and mailbox').fill('api-project-lead');
    await page.keyboard.press('Escape');
    await command('New seat');
    await button(page, 'Open seat').click();
    await expect(dock(page).getByRole('tab', { selected: true })).toHaveText(/api-project-lead.*unsandboxed/);
    await newSession();
    await page.keyboard.press('ControlOrMeta+t');
    await expect(dock(page).getByRole('tab', { selected: true })).toHaveText(/New session.*· sandbox/);
    await button(page, 'Hide the terminal').click();
  });

  await test.step('a setting outlasts its tab, and is never written to the window’s storage', async () => {
    await goTo(page, 'Settings');
    await page.getByLabel('API key').fill('half-a-key');
    await page.getByRole('tab', { name: 'Obelisk' }).click();
    const token = page.getByRole('form', { name: 'obelisk.token' }).locator('input');
    await token.fill('half-a-token');
    await page.getByRole('tab', { name: 'Models' }).click();
    await expect(page.getByLabel('API key')).toHaveValue('half-a-key');
    await page.getByRole('tab', { name: 'Obelisk' }).click();
    await expect(token).toHaveValue('half-a-token');
    expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain('half-a');
  });

  await test.step('mail that is typed the moment its box shows is kept', async () => {
    await page.evaluate(() => {
      const changes = new MutationObserver(() => {
        const box = document.getElementById('mail-body');
        if (!box) return;
        changes.disconnect();
        box.focus();
        document.execCommand('insertText', false, 'At once');
      });
      changes.observe(document.body, { childList: true, subtree: true });
    });
    await command('New mail');
    await page.waitForFunction(() => Object.keys(localStorage).some((name) => name.startsWith('draft:mail:')));
    expect(await page.evaluate(() => localStorage.getItem('draft:mail:'))).toBeNull();
    await expect(page.getByLabel('Text', { exact: true })).toHaveValue('At once');
    await page.keyboard.press('Escape');
  });

  await test.step('mail, a task and a long message outlast Escape and the page', async () => {
    await goTo(page, 'Conversation');
    const long = 'word '.repeat(5000);
    await composer(page).fill(long);
    const boxes = { 'New mail': 'Text', 'New task': 'task.toml' };
    for (const [dialog, label] of Object.entries(boxes)) {
      await command(dialog);
      await page.getByLabel(label, { exact: true }).fill(`# ${dialog}`);
      await page.keyboard.press('Escape');
    }
    await page.reload();
    await expect(composer(page)).toHaveValue(long);
    await composer(page).fill('');
    for (const [dialog, label] of Object.entries(boxes)) {
      await command(dialog);
      await expect(page.getByLabel(label, { exact: true })).toHaveValue(`# ${dialog}`);
      await page.keyboard.press('Escape');
    }
  });

  await test.step('a message outlasts its leader, and a stopped synthesis is written again', async () => {
    await button(await requestRun(page, 'one'), 'Approve round 1').click();
    await page.getByRole('article').getByRole('button').first().click();
    await page.getByLabel('Steer this leader').fill('Look at the tests too');
    leaderEnds.resolve('Done.');
    await expect(conversation(page)).toContainText('In sum');
    await button(page, 'Stop this turn').click();
    await shoot('left-over');
    await button(page, 'Move to the conversation').click();
    await expect(composer(page)).toHaveValue('Look at the tests too');
    await button(page, 'Back to one').click();
    await button(page, 'Write the synthesis').waitFor();
    await shoot('no-synthesis');
    await button(page, 'Write the synthesis').click();
    await expect(page.getByRole('tabpanel')).toContainText('That is the report.');
  });

  await test.step('a draft that cannot be stored says so, and stays on screen', async () => {
    await page.evaluate(() => {
      Storage.prototype.setItem = () => {
        throw new DOMException('Full', 'QuotaExceededError');
      };
    });
    await composer(page).fill('more '.repeat(100));
    await expect(page.getByText('There is no room to save')).toBeVisible();
    await expect(composer(page)).toHaveValue('more '.repeat(100));
  });
});
