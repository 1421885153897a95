import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as installation from '../../src/main/platform/config/package-root.ts';
import { sandboxStatus } from '../../src/main/tools/real-shell/sandbox.ts';
import { measureCache, tidyCache } from '../../src/main/tools/real-shell/sandbox/cache-upkeep.ts';
import { file, openSandbox, processesWith, shown, spawnJobs, writePrograms } from './support.ts';

/** Sleepers that ignore SIGTERM and leave their process group. The mark is in no command line but theirs. */
function stubbornTree() {
  const digits = randomInt(1e8, 1e9);
  const script = `trap '' TERM; n=${digits}; setsid sleep 600.$n & sleep 600.$n & sleep 0.05; echo ready`;
  return { script, sleepers: () => processesWith(`600.${digits}`) };
}

test('a real npm test fails on the folder and passes with the staged fix', async () => {
  const { run, environment } = openSandbox({
    'package.json': JSON.stringify({ scripts: { test: 'node check.js' } }),
    'check.js': `require('assert').equal(require('./sum.js')(2, 3), 5)`,
    'sum.js': 'module.exports = (a, b) => a - b',
  });
  environment.PATH = `${dirname(process.execPath)}:${process.env.PATH}`;
  const argv = ['npm', 'test'];
  expect(await run('', { argv })).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('-1 == 5') });
  const staged = { 'sum.js': file('module.exports = (a, b) => a + b') };
  expect(await run('', { argv, staged })).toMatchObject({ exitCode: 0, edits: new Map() });
});

test('input, folder, variables and /tmp arrive, and words stay words', async () => {
  const { run } = openSandbox({ 'sub/a': '' });
  const argv = ['sh', '-c', 'cat /dev/stdin /tmp/note; ls; echo "$1 $A" > /dev/stderr; exit 7', 'sh', '$(id); *'];
  const tmp = new Map([['note', file('a note\n')]]);
  const outcome = await run('', { argv, cwd: 'sub', stdin: 'é\n', variables: { A: '--bind' }, tmp });
  expect(outcome).toMatchObject({
    stdout: 'é\na note\na\n',
    stderr: '$(id); * --bind\n',
    exitCode: 7,
    timedOut: false,
  });
  expect(await run('', { argv: ['no such'] })).toMatchObject({ exitCode: 127, stderr: 'no such: command not found\n' });
});

test.each([
  [{ argv: [] }, 'no command'],
  [{ argv: ['a\0b'] }, 'zero byte'],
  [{ argv: ['echo', 'x'.repeat(200_000)] }, 'too long'],
  [{ variables: { 'A=B': '' } }, 'cannot name a variable'],
  [{ cwd: '../up' }, 'not a path inside'],
  [{ cwd: 'missing' }, 'does not exist'],
  [{ staged: { '../up': file('') } }, 'not a path inside'],
  [{ folder: '/no/such' }, 'not a folder'],
])('bad job %# is refused', async (job, message) => {
  await expect(openSandbox().run('true', job)).rejects.toThrow(message);
});

test('long output keeps its two ends, and endless output is stopped', async () => {
  const { run } = openSandbox();
  const { stdout } = await run('echo first; head -c 36457280 /dev/zero; echo last');
  expect(stdout.replaceAll('\0', '')).toBe('first\n\n[2,902,859 bytes are left out here]\nlast\n');
  const flood = await run('touch edit; mkdir node_modules; yes');
  expect([flood.exitCode, flood.stderr, flood.edits.size]).toEqual([
    1,
    expect.stringContaining('printed over 64 MiB'),
    0,
  ]);
  expect((await run('ls')).stdout).toBe('');
});

test('what a command leaves running ends with it', async () => {
  const { script, sleepers } = stubbornTree();
  expect(await openSandbox().run(script)).toMatchObject({ stdout: 'ready\n', exitCode: 0 });
  expect(sleepers()).toEqual([]);
});

test('a time-out ends the whole tree, and keeps the output and the edits', async () => {
  const { script, sleepers } = stubbornTree();
  const outcome = await openSandbox().run(`echo a > a; ${script}; wait`, { timeoutMs: 2000 });
  expect(outcome).toMatchObject({ stdout: 'ready\n', exitCode: 124, timedOut: true });
  expect([sleepers(), shown(outcome.edits)]).toEqual([[], { a: 'nothing > a' }]);
});

test('output streams while it runs, and an abort ends the whole tree', async () => {
  const { script, sleepers } = stubbornTree();
  const stop = new AbortController();
  let streamed = '';
  const running = openSandbox().run(`${script}; wait`, { signal: stop.signal, onOutput: (text) => (streamed += text) });
  await expect.poll(() => [streamed, sleepers().length], { timeout: 20_000 }).toEqual(['ready\n', 2]);
  stop.abort(new Error('cancelled'));
  await expect(running).rejects.toThrow('cancelled');
  expect(sleepers()).toEqual([]);
});

test('kill -9 of Quarterdeck orphans nothing, and its job folder is swept', async () => {
  const { script, sleepers } = stubbornTree();
  const world = openSandbox();
  const child = spawnJobs(world, [`${script}; wait`]);
  await expect.poll(() => sleepers().length, { timeout: 20_000 }).toBe(2);
  child.kill('SIGKILL');
  await once(child, 'exit');
  await expect.poll(() => [...sleepers(), ...processesWith(world.folder)], { timeout: 20_000 }).toEqual([]);

  const [{ root }] = await measureCache(world.home);
  expect(readdirSync(root)).toContain('jobs');
  // The killed process has had this hour's tidying.
  rmSync(join(world.home, 'cache/tidied'));
  await tidyCache(world.home);
  expect(readdirSync(root)).not.toContain('jobs');
});

test.each([
  ['', 'bubblewrap is not installed'],
  ['bwrap: Unknown option --overlay-src', 'install micromamba and run "npm run setup"'],
  ['bwrap: setting up uid map: Permission denied', 'forbids the user namespaces'],
])('with no usable sandbox nothing runs, and the refusal gives the remedy (%s)', async (complaint, remedy) => {
  const { run, home, userHome, environment } = openSandbox();
  // One that set-up has fetched would come before the stand-in.
  const unfetched = vi.spyOn(installation, 'runtimeFolder', 'get').mockReturnValue(userHome);
  onTestFinished(() => unfetched.mockRestore());
  writePrograms(userHome, { 'bin/bwrap': `echo '${complaint}' >&2; exit 1` });
  if (!complaint) rmSync(join(userHome, 'bin/bwrap'));
  for (const name of ['bash', 'cat']) symlinkSync(`/bin/${name}`, join(userHome, 'bin', name));
  environment.PATH = join(userHome, 'bin');
  await expect(run(`: > '${userHome}/ran'`)).rejects.toThrow(remedy);
  expect(existsSync(join(userHome, 'ran'))).toBe(false);
  expect(await sandboxStatus(home, environment)).toEqual({ usable: false, reason: expect.stringContaining(remedy) });
});
