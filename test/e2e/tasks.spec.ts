import { execFile, execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { choosePath } from '../support/app.ts';
import { makeFolder, makeRepository, writeFiles } from '../support/folders.ts';
import { CHECKED, PROJECT, taskFile, worker } from '../support/task-team.ts';
import { button, expect, expectAccessible, goTo, test } from './window.ts';

const KEI_SPAWN = join(import.meta.dirname, '../../bin/kei-spawn.js');

test("an out-of-scope write is refused, and an outside agent's out-of-scope file fails verify", async ({
  launch,
  serve,
  onEnd,
}) => {
  const workspace = makeRepository(onEnd, PROJECT);
  const elsewhere = makeFolder(onEnd, {
    'inside.toml': taskFile(CHECKED),
    'outside.toml': taskFile({ id: 'outside' }),
  });
  const { env } = await serve(worker('echo mine > README.md; echo 42 > src/answer.txt'));
  const { app, page, environment } = await launch({ workspace, env });
  const check = (name) => page.getByRole('list', { name: 'Checks' }).getByRole('listitem').filter({ hasText: name });

  await goTo(page, 'Tasks');
  await button(page, 'Write a task').click();
  await choosePath(app, join(elsewhere, 'inside.toml'));
  await button(page, 'Open a file…').click();
  await expect(page.getByRole('definition').last()).toHaveText('sh check.sh');
  await expectAccessible(page);
  await page.keyboard.press('Escape');
  await button(page, 'New task').click();
  await button(page, 'Start task').click();
  await expect(check('quality::tests-green')).toContainText('passed', { timeout: 30_000 });
  await expect(page.getByRole('list', { name: 'Refusals' })).toContainText('README.md cannot be changed');
  await button(page, 'Review changes').click();
  await expect(page.getByRole('listbox', { name: 'Changed files' }).getByRole('option')).toHaveText([/answer\.txt/]);
  expect(execFileSync('git', ['status', '--porcelain'], { cwd: workspace, encoding: 'utf8' })).toBe('');
  await button(page, 'Discard all').click();
  await button(page.getByRole('dialog'), 'Discard').click();

  const keiSpawn = (...argv) =>
    promisify(execFile)(process.execPath, [KEI_SPAWN, ...argv], { cwd: workspace, env: environment });
  await keiSpawn('spawn', join(elsewhere, 'outside.toml'));
  const worktree = join(elsewhere, 'worktree');
  execFileSync('git', ['worktree', 'add', '--quiet', '-b', 'agent/outside', worktree], { cwd: workspace });
  writeFiles(worktree, { 'src/answer.txt': '42\n', 'docs/stray.md': 'Not mine.\n' });
  await expect(keiSpawn('verify', 'outside', worktree)).rejects.toMatchObject({ code: 2 });

  await goTo(page, 'Tasks');
  await expect(page.getByRole('list', { name: 'Tasks' }).locator('.pill')).toHaveText(['failed', 'discarded']);
  await expectAccessible(page);
  await page.getByRole('list', { name: 'Tasks' }).getByRole('button', { name: 'outside' }).click();
  await expect(check('scope::files-whitelist')).toContainText(/failed[^]*docs\/stray\.md/);
  await expectAccessible(page);

  execFileSync('git', ['clean', '-fdq'], { cwd: worktree });
  await choosePath(app, worktree);
  await button(page, 'Verify a worktree…').click();
  await expect(check('scope::files-whitelist')).toContainText('passed');
  expect(readFileSync(join(workspace, 'src/answer.txt'), 'utf8')).toBe('0\n');
});

test('a hand edit outdates a task in the open window, and its failed revision offers no Apply', async ({
  launch,
  serve,
  onEnd,
}, info) => {
  const workspace = makeRepository(onEnd, PROJECT);
  const { env } = await serve(worker('echo 42 > src/answer.txt', 'echo 13 > src/answer.txt'));
  const home = makeFolder(onEnd, { 'settings.json': JSON.stringify({ task_attempts: 1 }) });
  const { page } = await launch({ workspace, env, home });
  const main = page.getByTestId('main');
  const invoke = (name, input) =>
    page.evaluate(([command, given]) => window.quarterdeck.invoke(command, given), [name, input]);
  const { value: task } = await invoke('tasks.start', {
    workspace,
    text: taskFile(CHECKED),
    driver: 'session',
    pipeline: false,
  });
  await goTo(page, 'Tasks');
  await page.getByRole('list', { name: 'Tasks' }).getByRole('button', { name: 'mend' }).click();
  await expect(main.getByText('It passed its checks. Its changes are staged')).toBeVisible({ timeout: 30_000 });

  writeFiles(workspace, { 'check.sh': 'echo "the limit is gone"; exit 1\n' });
  await expect(main.getByText('the files have changed since.')).toBeVisible();
  await expectAccessible(page);
  await page.screenshot({ path: info.outputPath('task.png') });
  await button(page, 'Review changes').click();
  await expect(main.getByText('The checks are outdated')).toBeVisible();
  await button(page, 'Check again').click();
  await expect(main.getByText('The checks failed')).toBeVisible();
  await main.getByRole('list', { name: 'Checks' }).getByText('sh check.sh').click();
  await expect(main.getByText('the limit is gone')).toBeVisible();
  await expectAccessible(page);
  await page.screenshot({ path: info.outputPath('changes.png') });
  writeFiles(workspace, PROJECT);
  await expect(main.getByText('The checks passed')).toBeVisible();

  await button(page, 'Apply all').click();
  await expect(button(page, 'Undo')).toBeVisible();
  await invoke('sessions.send', { sessionId: task.agent.sessionId, text: 'Try 13.' });
  await goTo(page, 'Tasks');
  await page.getByRole('list', { name: 'Tasks' }).getByRole('button', { name: 'mend' }).click();
  await expect(main.getByText('its changes were applied. A later revision failed')).toBeVisible({ timeout: 30_000 });
  await page.screenshot({ path: info.outputPath('revision.png') });
  await button(page, 'Unverified revision').click();
  await expect(main.getByText('can be applied only once they pass')).toBeVisible();
  await expect(main.getByRole('button', { name: /^Apply/ })).toHaveCount(0);
});
