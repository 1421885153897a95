import { readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { git, makeFolder, writeFiles } from '../support/folders.ts';
import { calling, DONE, file, inShell, openSandbox, shown } from './support.ts';

test('joining a child’s output takes nothing through a link that the child made', async () => {
  const outside = makeFolder(onTestFinished, { 'out/mine': '' });
  const { run } = openSandbox({ '.gitignore': 'out\n' });
  await run('mkdir -p a/out; touch a/out/built', { cacheKey: 'child' });
  await run(`echo a >> .gitignore; rm -r a; ln -s '${outside}' a`, { cacheKey: 'child' });
  await run('true', { joins: [{ from: 'child', into: ['test'] }] });
  expect(readdirSync(outside, { recursive: true })).toEqual(['out', 'out/mine']);
});

test('joining a child’s output writes nothing through a link that the parent made', async () => {
  const outside = makeFolder(onTestFinished, { 'out/mine': '' });
  const { run } = openSandbox({ '.gitignore': 'out\n' });
  await run(`mkdir -p a/out; touch a/out/first`);
  await run(`echo a >> .gitignore; rm -r a; ln -s '${outside}' a`);
  await run('mkdir -p a/out; touch a/out/built', { cacheKey: 'child' });
  await run('true', { joins: [{ from: 'child', into: ['test'] }] });
  expect(readdirSync(join(outside, 'out'))).toEqual(['mine']);
});

test.each([
  ['is killed before it is asked for its input', 'timeout 0.2 ours', 600],
  ['is killed while it is asked for its input', 'sleep 600 | timeout 0.2 ours', 0],
  ['has input that never ends', 'sleep 600 | ours', 0],
])('a script still runs out of time if a caller %s', async (_, call, delay) => {
  const { run } = openSandbox();
  const answer = async (caller) => {
    await new Promise((resolve) => setTimeout(resolve, delay));
    await caller.readInput().catch(() => {});
  };
  const outcome = await run(inShell(`${call}; sleep 600`), {
    ...calling(answer),
    timeoutMs: 500,
    signal: AbortSignal.timeout(15_000),
  });
  expect(outcome.timedOut).toBe(true);
});

test('what is staged during a call leaves the script’s own work alone', async () => {
  const { run } = openSandbox({ 'gone/a': '', 'empty/deep/a': '', 'swapped/a': '' });
  const deleted = ['gone', 'gone/a', 'empty', 'empty/deep', 'empty/deep/a', 'swapped/a'];
  const staged = new Map([
    ...deleted.map((path) => [path, null] as const),
    ['swapped', file('theirs')],
    ['both', file('theirs')],
  ]);
  const { stdout, edits } = await run(
    inShell('mkdir both; echo mine | tee gone/new > both/new; ours; ls; cat swapped'),
    calling((call) => call.restage(staged).then(() => call.finish(DONE))),
  );
  expect(stdout).toBe('both\ngone\nswapped\ntheirs');
  expect(shown(edits)).toEqual({
    both: 'nothing > folder',
    'both/new': 'nothing > mine',
    'gone/new': 'nothing > mine',
  });
});

test('a commit that the person makes while a script runs resets its index', async () => {
  const { run, folder } = openSandbox({ a: '' });
  const commit = async (call) => {
    writeFiles(folder, { theirs: '' });
    git(folder, 'add', 'theirs');
    git(folder, 'commit', '--quiet', '--message=Theirs');
    call.finish(DONE);
  };
  const { gitEdits } = await run(inShell('git rm -q --cached a; ours'), calling(commit));
  expect((await run('git status --short', { git: gitEdits })).stdout).toBe('');
});

test('git’s upkeep does not cost a session its stash', async () => {
  const { run } = openSandbox({ a: 'old' });
  const script = 'echo new > a; git -c user.name=A -c user.email=a@localhost stash -q; git gc -q';
  const { gitEdits } = await run(inShell(script), calling(undefined));
  expect((await run('git stash pop -q; cat a', { git: gitEdits })).stdout).toBe('new\n');
});

test('what git is given to keep is limited as edits are', async () => {
  const { run } = openSandbox();
  const objects = 'mkdir -p .git/objects/aa; cd .git/objects/aa; for name in $(seq 9); do truncate -s 32M $name; done';
  expect(await run(objects)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('nothing was kept') });
});

test('a sandbox that was made ready does not hide what the person has done since', async () => {
  const { run, folder } = openSandbox({ a: 'old' });
  const said = async (script) => (await run(`${script}; sleep 0.2`, { expectsMore: true })).stdout;
  await said('true');
  git(folder, 'remote', 'add', 'theirs', '../elsewhere');
  expect(await said('git remote')).toBe('theirs\n');
  renameSync(folder, join(makeFolder(onTestFinished), 'away'));
  writeFiles(folder, { a: 'new' });
  expect(await said('cat a')).toBe('new');
});
