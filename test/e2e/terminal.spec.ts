import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { makeFolder } from '../support/folders.ts';
import { admiral, isAdmiral } from '../support/team.ts';
import { dock, input, screen } from './dock.ts';
import {
  button,
  composer,
  conversation,
  expect,
  expectAccessible,
  goTo,
  openPane,
  requestRun,
  send,
  test,
} from './window.ts';

const file = (page, name) => page.getByRole('treeitem', { name });

/** The rows in view that hold anything. */
async function rows(page) {
  const texts = await screen(page).locator('> div').allTextContents();
  return texts.map((text) => text.replaceAll('\u00A0', ' ').trimEnd()).filter(Boolean);
}
const expectEnding = (page, ...last) => expect.poll(async () => (await rows(page)).slice(-last.length)).toEqual(last);

async function openTerminal(page) {
  await button(page, 'Terminal').waitFor();
  await page.keyboard.press('ControlOrMeta+t');
  await expect(input(page)).toBeFocused();
}

async function paste({ app, page }, text) {
  await app.evaluate(({ clipboard }, copied) => clipboard.writeText(copied), text);
  await page.keyboard.press('ControlOrMeta+v');
}

test("a terminal edits, completes and runs lines on its agent's files, in mid-turn too", async ({
  onEnd,
  serve,
  launch,
}) => {
  const workspace = makeFolder(onEnd, { 'docs/my notes.txt': 'ship on Friday\n' });
  const replies = [{ text: 'Thinking', hang: true }, 'Seen.'];
  const server = await serve(() => replies.shift());
  const launched = await launch({ workspace, env: server.env });
  const { page } = launched;
  const { keyboard } = page;
  await send(page, '/agent coder');
  await openTerminal(page);

  await keyboard.type('cd docs\n');
  await keyboard.type('ta\t');
  await expect(screen(page)).toContainText(/tac +tail/);
  await keyboard.type('c m\t\n');
  await expectEnding(page, '/workspace/docs $ tac my\\ notes.txt', 'ship on Friday', '/workspace/docs $');

  await paste(launched, 'echo 漢字e\u0301 wrong\r\ncat > new.txt <<END\r\n');
  await expectEnding(page, '/workspace/docs $ echo 漢字e\u0301 wrong', '> cat > new.txt <<END', '>');
  for (const key of ['ArrowUp', 'ArrowUp', 'Control+e', 'Control+w', 'Backspace', 'ArrowLeft', '!'])
    await keyboard.press(key);
  await keyboard.type('\n');
  await keyboard.type('staged\nEND\n');
  await expectEnding(page, '> END', '漢字!e\u0301', '/workspace/docs $');
  expect(existsSync(join(workspace, 'docs/new.txt'))).toBe(false);

  await keyboard.press('Control+l');
  await paste(launched, `echo ${'x'.repeat(250)}`);
  await page.setViewportSize({ width: 1024, height: 700 });
  await keyboard.press('Control+a');
  await keyboard.type(': ');
  await expect.poll(async () => (await rows(page)).join('')).toBe(`/workspace/docs $ : echo ${'x'.repeat(250)}`);
  await keyboard.press('Control+c');

  await send(page, 'Think it over.');
  await expect(conversation(page)).toContainText('Thinking');
  await openTerminal(page);
  await keyboard.type('while true; do :; sleep 1; done\n');
  await expect(dock(page).getByRole('img', { name: 'working' })).toBeVisible();
  await keyboard.press('Control+c');
  await expectEnding(page, '/workspace/docs [130] $');
  await keyboard.type("printf '\\e[31mred\\e[2J\\n'\n");
  await expectEnding(page, 'red␛[2J', '/workspace/docs $');
  await expectAccessible(page);
  await button(page, 'Stop this turn').click();
  await send(page, 'What did I run?');
  await expect(conversation(page)).toContainText('Seen.');
  expect(JSON.stringify(server.requests[1].body)).toContain('ship on Friday');

  await openTerminal(page);
  await keyboard.type('seq 100001 110005\n');
  await expect(screen(page)).toContainText(/110005\s*This is only the end. The whole is in \/tmp\/stdout/);
  await button(conversation(page), 'New session').click();
  await expectEnding(page, '/workspace $');
  await page.getByRole('tab', { name: 'cd docs' }).click();
  await expect(screen(page)).toContainText('110005');

  await button(page, 'Browse this session’s files').click();
  await file(page, 'docs staged inside').click();
  await expect(file(page, 'new.txt staged')).toBeVisible();
  await expectAccessible(page);
  await keyboard.type('n\n');
  await expect(page.getByRole('dialog', { name: '/workspace/docs/new.txt' })).toContainText('staged');
  await keyboard.press('Escape');

  await openTerminal(page);
  await keyboard.press('Shift+Tab');
  await expect(button(page, 'Hide the terminal')).toBeFocused();
  await keyboard.press('ControlOrMeta+t');
  await expect(dock(page)).toBeHidden();
});

test('an agent’s question and the history outlive a restart, and the answered turn goes on through an approval and a compaction', async ({
  onEnd,
  serve,
  launch,
}) => {
  const workspace = makeFolder(onEnd, {});
  const replies = [{ scripts: ["ask-user 'Which <b>port</b>?'"] }];
  const server = await serve(() => replies.shift());
  const first = await launch({ workspace, env: server.env });
  await send(first.page, '/agent coder');
  await send(first.page, 'Set it up.');
  await expect(conversation(first.page).getByLabel('Your answer')).toBeVisible();
  await expect(composer(first.page)).toBeFocused();
  await openTerminal(first.page);
  await first.page.keyboard.type('echo earlier\n');
  await first.page.keyboard.type('ask-user Colour? | rev\n');
  await expectEnding(first.page, 'answer>');
  await first.app.close();

  const { page } = await launch({ workspace, env: server.env });
  await page.getByRole('list', { name: 'Sessions' }).getByRole('button', { name: 'Set it up.' }).first().click();
  await expect(conversation(page)).toContainText('Interrupted: Quarterdeck stopped while this line ran');
  await openTerminal(page);
  await page.keyboard.type('ask-user Colour? | rev\n');
  await expect(screen(page)).toContainText(/Colour\?\s*Waiting for you/);
  await expectAccessible(page);
  await page.keyboard.type('teal\n');
  await expectEnding(page, 'answer> teal', 'laet', '/workspace $');
  await page.keyboard.press('ArrowUp');
  await page.keyboard.press('ArrowUp');
  await expectEnding(page, '/workspace $ echo earlier');

  const overflow = { status: 400, error: { message: 'Too long.', code: 'context_length_exceeded' } };
  replies.push({ scripts: [`curl ${server.url}/guide`] }, overflow, 'The port is settled.', 'All set.');
  await goTo(page, 'Needs you');
  await expect(page.getByText('Which <b>port</b>?', { exact: true })).toBeVisible();
  // The terminal's question has left the list by then.
  await expect(page.getByLabel('Your answer')).toHaveCount(1);
  await page.getByLabel('Your answer').fill('8080');
  await page.getByLabel('Your answer').press('Enter');
  await expect(page.getByText('Asked by “Set it up.”')).toBeVisible();
  expect(JSON.stringify(server.requests[1].messages)).toContain('8080');
  await button(page, 'Deny').click();
  await expect(conversation(page)).toContainText('All set.');
  await conversation(page)
    .getByText(/compacted/i)
    .first()
    .click();
  await expect(conversation(page).getByText('The port is settled.')).toBeVisible();
  await expect(conversation(page).getByText(/^context \d/)).toBeVisible();
  await expect(page.getByRole('heading', { name: 'Nothing needs you' })).toBeVisible();
});

const LOOK = `---
name: look
description: One leader.
rounds:
  - { id: look, title: Look around, type: free, profile: explorer, over: once, brief: brief.md }
---
Sum it up.`;

test("a leader's terminal takes lines while it runs, and then says why it does not", async ({
  onEnd,
  serve,
  launch,
}) => {
  const workspace = makeFolder(onEnd, {
    '.quarterdeck/workflows/look/WORKFLOW.md': LOOK,
    '.quarterdeck/workflows/look/brief.md': 'Look.',
  });
  const server = await serve((request) => (isAdmiral(request) ? admiral(request) : { text: 'Looking', hang: true }));
  const { page } = await launch({ workspace, env: server.env });
  await button(await requestRun(page, 'look'), 'Approve round 1').click();
  await openPane(page, 'Look around');
  await openTerminal(page);
  await expect(dock(page).getByRole('tab', { selected: true })).toContainText('Look around');
  await page.keyboard.type('echo $((6 * 7))\n');
  await expectEnding(page, '42', '/workspace $');
  await button(page, 'Cancel leader').click();
  await button(page.getByRole('dialog'), 'Cancel leader').click();
  await expect(screen(page)).toContainText('This leader’s work has ended');
});
