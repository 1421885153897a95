import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../scripts/runtime.js';
import { electronFlags } from '../../scripts/setup/electron.js';
import { auditTeam } from '../e2e/scripted-team.ts';
import { button, conversation, expect, goTo, requestRun, runStatus, test } from '../e2e/window.ts';
import { makeFolder } from '../support/folders.ts';
import { attach, expectCommandsToWork, expectWholeResources, filesIn, newUser, npm } from './installed.ts';

/** Ubuntu 22.04 has glibc 2.35, and RHEL 9 has these. */
const NEWEST = { GLIBC: '2.34', GLIBCXX: '3.4.29' };

const cleanUps = [];
let folder;

test.beforeAll(async () => {
  await npm('run', 'package', '--', '--dir');
  // Moved away, so that it cannot lean on the checkout's node_modules.
  folder = makeFolder((cleanUp) => cleanUps.push(cleanUp));
  const built = process.arch === 'x64' ? 'linux-unpacked' : `linux-${process.arch}-unpacked`;
  cpSync(join(root, 'dist', built), folder, { recursive: true, verbatimSymlinks: true });
});
test.afterAll(() => cleanUps.splice(0).forEach((cleanUp) => cleanUp()));

test("its native modules are this system's, and ask for no newer libraries than the manual says", () => {
  const modules = filesIn(folder).filter((file) => /\.(?:node|bare)$/.test(file));
  expect(modules.filter((file) => file.includes('/prebuilds/') && !file.includes(`/linux-${process.arch}`))).toEqual(
    [],
  );
  const versions = execFileSync('readelf', ['--version-info', ...modules], { cwd: folder, encoding: 'utf8' });
  for (const [library, newest] of Object.entries(NEWEST)) {
    const needed = versions.match(new RegExp(`(?<=Name: ${library}_)[\\d.]+`, 'g'));
    expect(needed.filter((version) => version.localeCompare(newest, 'en', { numeric: true }) > 0)).toEqual([]);
  }
});

test('its commands work through links, on its own Electron', async ({ onEnd }) => {
  const bin = join(makeFolder(onEnd), 'bin');
  mkdirSync(bin);
  for (const name of readdirSync(join(folder, 'resources/bin'))) {
    symlinkSync(join(folder, 'resources/bin', name), join(bin, name));
  }
  expectWholeResources(join(folder, 'resources/app'));
  await expectCommandsToWork(newUser(onEnd, bin), 'The packaged app');
});

test('its window runs an audit, the shell, a real command and a seat', async ({ onEnd, serve }) => {
  const server = await serve(auditTeam);
  const { workspace, env, run } = newUser(onEnd, join(folder, 'resources/bin'));
  await run('quarterdeck', 'setup');
  const executable = join(folder, 'quarterdeck-desktop');
  const page = await attach(onEnd, executable, [...electronFlags(), workspace], { ...env, ...server.env });
  const screen = page.locator('.xterm-rows');
  async function type(line) {
    await expect(page.getByRole('textbox', { name: 'Terminal input' })).toBeFocused();
    await page.keyboard.insertText(line);
    await page.keyboard.press('Enter');
  }

  await button(await requestRun(page, 'audit', { subject: 'the link service' }), 'Approve round 1').click();
  await expect(conversation(page)).toContainText('One finding stands');
  await expect(runStatus(page)).toHaveText('completed');
  expect(JSON.stringify(server.requests)).toContain('export function');

  await page.keyboard.press('Control+t');
  await type('echo found-$(rg -l createServer src)');
  await expect(screen).toContainText('found-src/server.js');
  // Only in the sandbox is process 1 a bash.
  await type('echo under-$(host cat /proc/1/comm)');
  await expect(screen).toContainText('under-bash');

  await goTo(page, 'Inbox');
  await page.keyboard.press('Control+Shift+k');
  await page.keyboard.type('New seat');
  await page.keyboard.press('Enter');
  await page.getByLabel('Name and mailbox').fill('api-project-lead');
  await button(page, 'Open seat').click();
  await expect(page.getByRole('tab', { name: 'api-project-lead', selected: true })).toBeVisible();
  await type('PATH=${PATH%%:*} fleet-mail send --type ask --ticket API-7 --body Ready; kei-spawn roles | cut -f1');
  await expect(page.getByRole('list', { name: 'Threads' })).toContainText('API-7');
  await expect(screen).toContainText('edit-local');

  await run('quarterdeck', makeFolder(onEnd, { 'second/file': '' }) + '/second');
  await expect(page.getByRole('navigation')).toContainText('second');
});
