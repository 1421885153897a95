import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { asText } from '../../src/main/features/changes/shipping/drafts.ts';
import { siteOf } from '../../src/main/features/changes/shipping/pull-request.ts';
import { factsOf } from '../../src/shared/shipping.ts';
import { git } from '../support/folders.ts';
import { PULL_REQUEST } from '../support/forge.ts';
import { openProject } from './project.ts';

const FIX = { branch: 'fix', pullRequest: {} };

async function stagedProject(options) {
  const project = await openProject({ a: 'a' }, options);
  await project.stage('echo > b', '--web $(touch x)');
  return project;
}

test('one step commits, pushes and opens the pull request, and the next updates it', async () => {
  const project = await stagedProject();
  const shipped = await project.ship({ ...FIX, isDraft: true });
  expect(shipped).toMatchObject({ url: PULL_REQUEST, isOpened: true, pushedTo: 'origin', failure: null });
  expect(git(project.remote, 'rev-parse', 'fix').trim()).toBe(shipped.commit);
  expect(project.ghCall()).toEqual({
    args: [
      'pr',
      'create',
      '--repo=github.com/acme/shop',
      '--base=main',
      '--head=fix',
      '--title=--web $(touch x)',
      '--body-file=-',
      '--draft',
    ],
    body: '## Goal\n\n--web $(touch x)\n\n## Summary\n\nDone.\n\n## Checks\n\nNo checks were run.\n\n## Review\n\nNo agent reviewed this.',
  });

  await project.stage('echo > c');
  expect(await project.status()).toMatchObject({ hasChanged: true, url: PULL_REQUEST });
  const again = await project.ship({ pullRequest: {} });
  expect(again.done.at(-1)).toMatch(/already open/);
  expect(git(project.remote, 'rev-list', '--count', 'fix')).toBe('3\n');
});

test('a further push gives the open pull request its checks as they stand, and keeps what people wrote', async () => {
  const project = await stagedProject();
  await project.invoke('checks.run', { id: project.id, commands: ['true'] });
  await project.ship(FIX);
  const { body } = project.ghCall();
  expect(body).toContain('- `true` passed\n');
  const edited = `Fixes #3.\n\n${body}\n\nSigned off.`;
  writeFileSync(join(project.bin, 'body'), edited.replaceAll('\n', '\r\n'));
  await project.stage('echo > c');
  expect((await project.ship(FIX)).done.at(-1)).toMatch(/^Updated the checks/);
  expect(project.ghCall().body).toBe(edited.replace('passed', 'was not run on the latest changes (earlier it passed)'));
});

test('a push that stalls can be stopped, and trying again does the rest', async () => {
  const project = await stagedProject();
  const hook = join(project.bin, 'stall');
  // Like ssh, it outlives git and holds git's output open.
  writeFileSync(hook, `#!/bin/sh\ntouch "$0.began"\nwhile [ -e "$0" ]; do sleep 0.1; done\n`, { mode: 0o755 });
  project.inGit('config', 'remote.origin.receivepack', `'${hook}'`);
  const shipping = project.ship(FIX);
  await expect.poll(() => existsSync(`${hook}.began`), { timeout: 20_000 }).toBe(true);
  await project.invoke('shipping.stop', { id: project.id });
  expect(await shipping).toMatchObject({ pushedTo: null, failure: expect.stringContaining('You stopped it') });
  rmSync(hook);
  project.inGit('config', '--unset', 'remote.origin.receivepack');
  expect(await project.ship(FIX)).toMatchObject({ pushedTo: 'origin', isOpened: true });
});

test('from a fork, the branch goes to origin and the pull request to upstream, with a warning of unpushed commits', async () => {
  const project = await stagedProject({ url: 'https://github.com/ada/shop' });
  const upstream = project.addRemote('upstream', 'ssh://git@ssh.github.com:443/acme/shop.git');
  project.inGit('commit', '-q', '--allow-empty', '-m', 'Private notes');
  expect((await project.plan(FIX)).warnings).toEqual([
    'The pull request also carries 1 commit that upstream/main lacks: "Private notes".',
  ]);
  await expect(project.plan({ pullRequest: { remote: '--all' } })).rejects.toThrow('Choose origin or upstream');
  await project.ship(FIX);
  expect(project.ghCall().args.slice(2, 5)).toEqual(['--repo=github.com/acme/shop', '--base=main', '--head=ada:fix']);
  expect([project.remote, upstream].map((bare) => git(bare, 'branch', '--list', 'fix'))).toEqual(['  fix\n', '']);
});

test("a push never lands on someone else's branch or over their commits, and the commit is kept", async () => {
  const project = await stagedProject();
  git(project.remote, 'branch', 'fix', 'main');
  expect(await project.ship(FIX)).toMatchObject({
    pushedTo: null,
    failure: expect.stringContaining('another branch named fix'),
  });
  git(project.remote, 'branch', '-D', 'fix');
  await project.ship(FIX);

  const theirs = git(project.remote, 'commit-tree', '-p', 'fix', '-m', 'Theirs', 'fix^{tree}').trim();
  git(project.remote, 'branch', '-f', 'fix', theirs);
  await project.stage('echo > c');
  expect((await project.ship(FIX)).failure).toMatch(/fix on origin has commits that yours lacks/);
  expect(git(project.remote, 'rev-parse', 'fix').trim()).toBe(theirs);
});

test("a server's refusal is quoted, and a gh that is signed out leaves the address to open", async () => {
  const project = await stagedProject();
  const hook = join(project.remote, 'hooks/pre-receive');
  writeFileSync(hook, '#!/bin/sh\necho Sign your commits. >&2; exit 1\n', { mode: 0o755 });
  expect((await project.ship(FIX)).failure).toMatch(/Nothing was pushed to origin. remote: Sign your commits/);
  rmSync(hook);
  project.setGh('signed-out');
  expect(await project.ship(FIX)).toMatchObject({
    isOpened: false,
    url: expect.stringContaining('https://github.com/acme/shop/compare/main...fix?expand=1&title=--web+'),
    failure: expect.stringContaining('gh auth login'),
  });
});

test('a server that wants a password fails at once, and the login in its address is never shown', async () => {
  const server = createServer((_, response) => response.writeHead(401, { 'www-authenticate': 'Basic' }).end());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const project = await stagedProject();
  project.inGit('remote', 'set-url', 'origin', `http://hunter2@127.0.0.1:${server.address().port}/acme/shop.git`);
  const told = [await project.plan(FIX), await project.ship(FIX)];
  expect(told[1].failure).toMatch(/terminal prompts disabled/);
  expect(JSON.stringify(told)).not.toContain('hunter2');
});

test.each([
  [
    'https://ada:hunter2@github.com/acme/shop.git',
    'https://github.com/acme/shop/compare/main...fix/%23%C3%A9?expand=1&title=T&body=B',
  ],
  [
    'git@gitlab.example.com:group/sub/shop.git',
    'https://gitlab.example.com/group/sub/shop/-/merge_requests/new?merge_request%5Bsource_branch%5D=fix%2F%23%C3%A9&',
  ],
  [
    'git@bitbucket.org:acme/shop.git',
    'https://bitbucket.org/acme/shop/pull-requests/new?source=fix%2F%23%C3%A9&dest=main',
  ],
])('without gh, %s is pushed to and gives the address to open', async (url, address) => {
  const project = await stagedProject({ url });
  project.setGh('absent');
  const shipped = await project.ship({ ...FIX, branch: 'fix/#é', title: 'T', body: 'B' });
  expect(shipped).toMatchObject({ url: expect.stringContaining(address), isOpened: false, pushedTo: 'origin' });
});

test.each([
  ['git@github.com:acme/shop', 'https://github.com', 'acme/shop'],
  ['ssh://git@Code.example.com:2222/a/b.git/', 'https://code.example.com', 'a/b'],
  ['http://u:p@code.example.com:3000/a/b.git?token=1', 'http://code.example.com:3000', 'a/b'],
  ['git@ssh.dev.azure.com:v3/org/project/shop', 'https://dev.azure.com', 'org/project/_git/shop'],
  ...['/srv/a:b.git', '../shop', 'C:\\shop', 'file:///srv/shop'].map((path) => [path, undefined, undefined]),
])('the site of %s', (url, origin, path) => {
  expect([siteOf(url)?.origin, siteOf(url)?.path]).toEqual([origin, path]);
});

test.each([
  ['- Use `Map<a>` in **b**, a@b.c', '- Use `Map<a>` in **b**, a@b.c'],
  ['Fixes #12, cc @acme/all', 'Fixes `#12`, cc `@acme/all`'],
  ['![x](http://a) <img> <!--', '!\\[x](http://a) \\<img> \\<!--'],
  ['## Checks\n/merge\n===\n```', '\\## Checks\n\\/merge\n\\===\n\\`\\`\\`'],
])("a model's %j stays text in a body", (text, shown) => expect(asText(text)).toBe(shown));

test('a remote that is a folder is pushed to, with no promise of a page', async () => {
  const project = await stagedProject();
  project.setGh('absent');
  expect(factsOf(await project.plan(FIX))['Pull request']).toMatch(/which you open in your browser$/);
  project.inGit('remote', 'set-url', 'origin', project.remote);
  expect(factsOf(await project.plan(FIX))['Pull request']).toBe('None, since origin is a folder');
  expect(await project.ship(FIX)).toMatchObject({ pushedTo: 'origin', url: null, failure: null });
});
