import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { answerQuestions, invoke, questionsAsked } from '../support/app.ts';
import { makeFolder, makeRepository } from '../support/folders.ts';
import { isRunning } from '../support/programs.ts';
import { CHECKED, PROJECT, taskFile } from '../support/task-team.ts';
import { dock, input, screen } from './dock.ts';
import { button, expect, expectAccessible, goTo, test } from './window.ts';

const env = { SHELL: '/bin/bash' };

/** In the background, deaf to a hang-up, in a session of its own, orphaned there, and deaf to every polite signal. */
const STRAYS = `
  sleep 600 & echo $! >> pids
  nohup sleep 600 > /dev/null 2>&1 & echo $! >> pids
  (setsid sh -c 'echo $$ >> pids; exec sleep 600' &)
  (env -i sh -c 'trap "" HUP TERM; echo $$ >> pids; exec sleep 600' &)
`;

async function type(page, line) {
  await expect(input(page)).toBeFocused();
  await page.keyboard.insertText(line);
  await page.keyboard.press('Enter');
}

async function openSeat(page, name) {
  await button(page, 'Terminal').waitFor();
  await page.keyboard.press('ControlOrMeta+Shift+k');
  await page.keyboard.type('New seat');
  await page.keyboard.press('Enter');
  await page.getByLabel('Name and mailbox').fill(name);
  await button(page, 'Open seat').click();
  await expect(page.getByRole('tab', { name, selected: true })).toContainText('unsandboxed');
}

async function startStrays(page, workspace) {
  const file = join(workspace, 'pids');
  const pids = () => (existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n').map(Number) : []);
  await type(page, 'rm -f pids; . ./strays.sh; echo started-$?');
  await expect(screen(page)).toContainText('started-0');
  await expect.poll(() => pids().filter(isRunning)).toHaveLength(4);
  return pids();
}

test('mail typed into a seat reaches the Inbox, and the seat is a whole terminal', async ({ launch, onEnd }) => {
  const workspace = makeFolder(onEnd, { 'strays.sh': STRAYS });
  const { app, page } = await launch({ workspace, env });
  await goTo(page, 'Inbox');
  await openSeat(page, 'api-project-lead');

  // With no Node on the PATH.
  await type(page, 'PATH=${PATH%%:*} fleet-mail send --type ask --ticket API-7 --body "Café ☕ or 茶?"');
  await page.getByRole('list', { name: 'Threads' }).getByRole('button', { name: /API-7/ }).click();
  const message = page.getByRole('region', { name: 'Thread' }).getByRole('article');
  await expect(message).toContainText('Café ☕ or 茶?');
  await button(message, 'Ack').click();
  await expect(message).toContainText('acked');
  await expectAccessible(page);
  await input(page).focus();
  await type(page, 'clear; fleet-mail inbox --mailbox conductor');
  await expect(screen(page)).toContainText('[acked]');

  await type(page, 'clear; echo sockets=$(ls -l /dev/fd/ | grep -c socket).');
  await expect(screen(page)).toContainText('sockets=0.');
  await type(page, `clear; stty raw -echo; echo ready-$?; head -c 6 | cat -v; stty sane`);
  await expect(screen(page)).toContainText('ready-0');
  for (const letter of 'kntlrw') await page.keyboard.press(`Control+${letter}`);
  await expect(screen(page)).toContainText('^K^N^T^L^R^W');

  await type(page, 'yes flood');
  await expect(screen(page)).toContainText('floodfloodflood');
  await page.keyboard.press('Control+c');
  const countRows = () => screen(page).locator('> div').count();
  const usualRows = await countRows();
  await button(page, 'Enlarge or shrink the terminal').click();
  await expect.poll(countRows).toBeGreaterThan(usualRows);
  await expect(async () => {
    await type(page, 'clear; echo rows=$(stty size)');
    await expect(screen(page)).toContainText(`rows=${await countRows()} `, { timeout: 1000 });
  }).toPass();

  const pids = await startStrays(page, workspace);
  await page.getByRole('tab', { name: 'New session' }).click();
  await expect(screen(page)).not.toContainText('started-0');
  await page.getByRole('tab', { name: 'api-project-lead' }).click();
  await expect(screen(page)).toContainText('started-0');
  await page.reload();
  await expect(screen(page)).toContainText('started-0');
  await answerQuestions(app, 'Keep working');
  await app.evaluate((electron) => electron.app.quit());
  await expect
    .poll(() => questionsAsked(app))
    .toMatchObject([{ detail: expect.stringContaining('api-project-lead: sleep') }]);
  await answerQuestions(app, 'End and quit');
  await button(page, 'Close this seat').click();
  await expect(page.getByRole('dialog')).toContainText('Still running: sleep');
  await expectAccessible(page);
  await button(page, 'End and close').click();
  await expect(page.getByRole('dialog')).toBeHidden();
  expect(pids.filter(isRunning)).toEqual([]);

  await openSeat(page, 'api-project-lead');
  const orphans = await startStrays(page, workspace);
  app.process().kill('SIGKILL');
  await expect.poll(() => orphans.filter(isRunning)).toEqual([]);
});

test("a task opens in a seat's worktree, and is verified with one click", async ({ launch, onEnd }) => {
  const workspace = makeRepository(onEnd, PROJECT);
  const { page } = await launch({ workspace, env });
  await invoke(page, 'tasks.start', { workspace, text: taskFile(CHECKED), driver: 'manual', pipeline: false });
  await goTo(page, 'Tasks');
  await page.getByRole('list', { name: 'Tasks' }).getByRole('button', { name: 'mend' }).click();
  await button(page, 'Open in a seat…').click();
  await page.getByText('Your shell').click();
  await expectAccessible(page);
  await button(page, 'Open seat').click();

  await type(page, 'kei-spawn roles | cut -f1 | head -1; echo "$QUARTERDECK_PROMPT" | grep answer');
  await expect(screen(page)).toContainText('auditorMake the answer 42.');
  await button(dock(page), 'Verify').click();
  const tests = page.getByRole('list', { name: 'Checks' }).getByRole('listitem').filter({ hasText: 'tests-green' });
  await expect(tests).toContainText('the answer is 0');

  await input(page).focus();
  await type(page, 'echo 42 > src/answer.txt; exit');
  await expect(dock(page)).toContainText('Exited with code 0');
  await button(page, 'Close this seat').click();
  await expect(page.getByText('Its worktree stays')).toBeVisible();
  await button(page, 'Verify the seat’s work').click();
  await expect(tests).toContainText('passed');
  expect(execFileSync('git', ['status', '--porcelain'], { cwd: workspace, encoding: 'utf8' })).toBe('');
});
