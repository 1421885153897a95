import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { delimiter, join, relative } from 'node:path';
import { git, makeFolder, makeRepository, writeFiles } from '../support/folders.ts';
import { makeForge, PULL_REQUEST } from '../support/forge.ts';
import { FAILING_PROJECT, FIXES, implementTeam, partOf, writeFix } from '../support/implement-team.ts';
import { handIn } from '../support/team.ts';
import {
  button,
  conversation,
  expect,
  expectAccessible,
  goTo,
  pane,
  requestRun,
  runStatus,
  send,
  test,
} from './window.ts';

const FOLLOW_UP = 'Also rename cents to amount';
const MINE = 'export const format = (cents = 0) => `${cents}`;\n';
const BOTH = 'export const format = (amount = 0) => `$${(amount / 100).toFixed(2)}`;\n';
const AREA = { id: 'diff', title: 'The diff', goal: 'Read it.', files: ['src'], dependencies: [], mutation: false };

/** Every name, mode and byte. Of .git, it leaves out only what a commit on another branch adds. */
function contentsOf(folder) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).map((entry) => {
    const path = join(entry.parentPath, entry.name);
    return [relative(folder, path), [statSync(path).mode, entry.isFile() && readFileSync(path, 'latin1')]];
  });
  return Object.fromEntries(entries.filter(([path]) => !/^\.git\/(?:objects\/|.*\/basket$)/.test(path)));
}

const testsPassIn = (cwd) => spawnSync(process.execPath, ['--test'], { cwd }).status === 0;

test('work goes from implement, through a follow-up, a review and a conflict, to a pushed branch whose tests pass', async ({
  onEnd,
  serve,
  launch,
}, info) => {
  test.slow();
  const workspace = makeRepository(onEnd, FAILING_PROJECT);
  const forge = makeForge(onEnd, workspace);
  git(workspace, 'config', 'user.name', 'Ada');
  git(workspace, 'config', 'user.email', 'ada@example.com');
  let own = contentsOf(workspace);

  const seenTogether = Promise.withResolvers();
  const team = implementTeam({ build: (part) => `${writeFix(part)}\necho > test/basket.test.js\nnpm test` });
  const isAuditor = ({ messages }) => messages[0].text.startsWith('You are one of several reviewers');
  const server = await serve(async (request) => {
    const { messages, last } = request;
    if (partOf(request) && last.role === 'tool') await seenTogether.promise;
    if (last.text.includes(FOLLOW_UP)) return { scripts: ['sed -i s/cents/amount/g src/format.js'] };
    if (messages[0].text.startsWith('You are planning an audit'))
      return handIn({ scope: 'The staged work.', evidence: [], work_items: [AREA], unknowns: [] });
    return isAuditor(request) && last.role !== 'tool' ? { scripts: ['git diff'] } : team(request);
  });
  const heardBy = (isAgent) => server.requests.filter((request) => isAgent(request) && request.last.role === 'tool');
  const { app, page } = await launch({
    workspace,
    env: { ...server.env, PATH: forge.bin + delimiter + process.env.PATH },
  });

  const main = page.getByTestId('main');
  const steps = page.getByRole('navigation', { name: 'Steps' });
  const diff = page.getByRole('grid', { name: 'Diff' });
  const outdatedTicks = page.locator('.session-row').getByRole('img', { name: 'checks outdated' });
  const resize = (...size) =>
    app.evaluate(({ BrowserWindow }, to) => BrowserWindow.getAllWindows()[0].setContentSize(...to), size);
  async function picture(name, themes = ['light', 'dark']) {
    for (const colorScheme of themes) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: info.outputPath(`${name}-${colorScheme}.png`) });
    }
  }
  const stage = (name, work) =>
    test.step(name, async () => {
      await work();
      expect(contentsOf(workspace), 'the folder holds only the person’s own edit').toEqual(own);
    });

  await stage('implement makes a failing test pass, with two builders', async () => {
    const review = await requestRun(page, 'implement', { goal: 'Make the basket test pass' });
    await expect(review).toContainText(/coder in build may[^:]*only in its work item's files, run/);
    await button(review, 'Approve round 1').click();
    await expect(pane(page, 'Baseline checks')).toContainText('needs you');
    await button(page, 'Allow for this run').first().click();

    // Each builder has half of the cure and cannot empty the test, so it still fails for both.
    await expect.poll(() => heardBy(partOf).length, { timeout: 30_000 }).toBe(2);
    const heard = Object.fromEntries(heardBy(partOf).map((request) => [partOf(request), request.last.text]));
    expect(heard.total).toMatch(/'425' !== '\$4\.25'[^]*basket\.test\.js cannot be changed/);
    expect(heard.format).toMatch(/'\$0\.02' !== '\$4\.25'[^]*basket\.test\.js cannot be changed/);
    for (const title of ['Mend total', 'Mend format']) await expect(pane(page, title)).toContainText('running');
    const rounds = page.getByRole('list', { name: 'Rounds' });
    await expect(rounds.getByRole('button', { name: 'baseline' })).toContainText('1 failed');
    await resize(1024, 700);
    await expect(rounds.getByRole('button', { name: 'rereview' })).toBeInViewport({ ratio: 0.9 });
    await resize(1440, 900);
    seenTogether.resolve();

    await expect(runStatus(page)).toHaveText('completed', { timeout: 60_000 });
    await expect(main).toContainText('The checks passed: "npm test" passed (failed before the change).');
    await page.getByRole('tabpanel', { name: 'Outcome' }).getByText('npm test').click();
    await expect(page.getByRole('list', { name: 'Checks' })).toContainText(/exit 0[^]*pass 1/);
    await expectAccessible(page);
    await picture('1-implemented', ['dark']);
    expect(testsPassIn(workspace)).toBe(false);
  });

  await stage('a follow-up edits on top of the run, and outdates its checks', async () => {
    await send(page, FOLLOW_UP);
    await expect(main).toContainText('The checks are outdated');
    await expect(runStatus(page)).toHaveText('checks outdated');
    await expect(conversation(page)).toContainText(/implement completed[^]*checks outdated/);
    await expect(outdatedTicks).toHaveCount(2);
    await picture('2-outdated-run', ['dark']);
    await goTo(page, 'Changes');
    await expect(steps.getByRole('listitem')).toHaveText([/implement.*2 files/, /rename.*1 file/]);
    await expect(diff).toContainText('(amount / 100)');
    await expect(main).toContainText('The checks are outdated');
    await picture('2-follow-up');
    await steps.getByRole('button', { name: /implement/ }).click();
    await expect(diff).toContainText('(cents / 100)');
    await picture('2-step');
    await button(steps, 'Whole result').click();
  });

  await stage('a second run reviews the staged result', async () => {
    await goTo(page, 'Workflows');
    await page.getByRole('list', { name: 'Workflows' }).getByRole('button', { name: 'audit' }).click();
    await page.getByLabel('subject', { exact: true }).fill('the staged diff');
    await page.getByRole('checkbox', { name: /Start from the 2 files staged/ }).check();
    await button(page, 'Run').click();
    await button(page, 'Approve round 1').click();
    await expect.poll(() => heardBy(isAuditor).length, { timeout: 30_000 }).toBe(1);
    expect(heardBy(isAuditor)[0].last.text).toMatch(/^\+.*\(amount \/ 100\)[^]*^\+.*prices\.reduce/m);
    await expect(runStatus(page)).toHaveText('completed', { timeout: 30_000 });
    await picture('3-reviewed', ['dark']);
  });

  await stage('a hand edit conflicts, and is settled with both intents', async () => {
    await goTo(page, 'Changes');
    writeFiles(workspace, { 'src/format.js': MINE });
    own = { ...own, 'src/format.js': [own['src/format.js'][0], MINE] };
    await expect(page.getByRole('group', { name: 'Yours', exact: true })).toContainText('cents = 0');
    await expect(page.getByRole('group', { name: 'The agent’s', exact: true })).toContainText('amount / 100');
    await picture('4-conflict');
    await button(page.getByRole('group', { name: 'The whole file' }), 'Edit').click();
    await page.getByRole('textbox', { name: 'Result' }).fill(BOTH);
    await button(page, 'Stage the result').click();
    await expect(diff).toContainText('(amount = 0)');
    await picture('4-settled');
  });

  await stage('the checks run again', async () => {
    await button(main, 'Check again').click();
    await expect(main).toContainText('The checks passed', { timeout: 30_000 });
    await expect(outdatedTicks).toHaveCount(0);
    await picture('5-checked');
  });

  await stage('the branch is pushed, and its tests pass', async () => {
    const dialog = page.getByRole('dialog', { name: 'Open a pull request' });
    await button(page, 'Pull request…').click();
    await expect(dialog.getByRole('alert')).toContainText('cannot be parted from your uncommitted edits');
    await picture('6-entangled', ['dark']);
    await dialog.getByLabel('Title').fill('Total the basket');
    await page.keyboard.press('Escape');
    await button(page, 'Pull request…').click();
    await expect(dialog.getByLabel('Title')).toHaveValue('Total the basket');
    await dialog.getByRole('checkbox', { name: 'Include my uncommitted edits to src/format.js' }).check();
    await dialog.getByLabel('Branch', { exact: true }).fill('basket');
    await expect(dialog).toContainText('2 files on the new branch basket');
    await expectAccessible(page);
    await picture('6-pull-request', ['dark']);

    // The remote reads what git sends and never answers.
    git(workspace, 'config', 'remote.origin.receivepack', `touch '${forge.bin}/stalled'; read line; :`);
    await button(dialog, 'Push and open pull request').click();
    await expect.poll(() => readdirSync(forge.bin)).toContain('stalled');
    await button(dialog, 'Stop').click();
    await expect(dialog.getByRole('alert')).toContainText(/Committed 2 files.*You stopped it/);
    git(workspace, 'config', '--unset', 'remote.origin.receivepack');
    await button(dialog, 'Push and open pull request').click();
    await expect(main).toContainText(/Committed on basket as \w+ and pushed/);
    await expect(button(main, 'Pull request #7')).toHaveAttribute('title', PULL_REQUEST);
    await expectAccessible(page);
    await picture('6-pushed');

    expect(forge.ghCall().args).toContain('--title=Total the basket');
    expect(forge.ghCall().body).toMatch(/rename cents[^]*`npm test` passed[^]*review in audit: no findings/);
    const clone = makeFolder(onEnd);
    git(clone, 'clone', '-q', '--branch=basket', forge.remote, '.');
    expect(readFileSync(join(clone, 'src/format.js'), 'utf8')).toBe(BOTH);
    expect(testsPassIn(clone)).toBe(true);
  });

  await stage('only Apply touches the folder: a step takes what it builds on, and Undo takes both back', async () => {
    await resize(1024, 700);
    await steps.getByRole('button', { name: /rename/ }).click();
    await button(page, 'Apply step').click();
    await expect(page.getByRole('alert')).toContainText('This builds on');
    await picture('7-narrow');
    await button(page, 'Apply anyway').click();
    await expect(button(page, 'Undo')).toBeVisible();
    const applied = Object.entries({ 'src/format.js': BOTH, 'src/total.js': FIXES.total });
    for (const [path, text] of applied) expect(readFileSync(join(workspace, path), 'utf8')).toBe(text);
    await picture('7-applied', ['dark']);
    await button(page, 'Undo').click();
    await expect(steps.getByRole('listitem')).toHaveCount(2);
  });
});
