import { rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { measureCache, pruneCache, tidyCache } from '../../src/main/tools/real-shell/sandbox/cache-upkeep.ts';
import { quarterdeck } from '../support/command-line.ts';
import { writeFiles } from '../support/folders.ts';
import { file, openSandbox } from './support.ts';

const IGNORING = { '.gitignore': 'out' };

test('make never takes output of other content for fresh', async () => {
  const { run } = openSandbox({ ...IGNORING, source: 'real', Makefile: 'out: source\n\t@cp source out' });
  const build = async (staged) => (await run('make -s; cat out', { staged })).stdout;
  expect([await build({}), await build({ source: file('staged') }), await build({})]).toEqual([
    'real',
    'staged',
    'real',
  ]);
});

test('kept output gives way to the person’s own build, and goes when it is no longer ignored', async () => {
  const { run, folder } = openSandbox(IGNORING);
  await run('mkdir out; echo cached | tee out/a out/b');
  writeFiles(folder, { 'out/a': 'theirs' });
  expect((await run('cat out/*; echo cached > out/b')).stdout).toBe('theirs');
  expect((await run('cat out/*', { staged: { '.gitignore': null } })).stdout).toBe('theirs');
});

test('the person’s test run leaves a job’s install alone, and their own install overtakes it', async () => {
  const { run, folder } = openSandbox();
  writeFiles(folder, { 'node_modules/old/a': '' });
  await run('mkdir node_modules/added');
  writeFiles(folder, { 'node_modules/.vite/results.json': '' });
  expect((await run('ls node_modules')).stdout).toBe('added\nold\n');
  writeFiles(folder, { 'node_modules/theirs/a': '' });
  expect((await run('ls node_modules')).stdout).toBe('old\ntheirs\n');
});

test('a source that was only moved away and back is not built again', async () => {
  const { run } = openSandbox({ ...IGNORING, source: '', Makefile: 'out: source\n\tcp source out' });
  await run('make; mv source away; mv away source');
  expect((await run('make -q')).exitCode).toBe(0);
});

test('a staged deletion of a folder takes the output in it along', async () => {
  const { run } = openSandbox({ ...IGNORING, 'package/a': '' });
  await run('touch package/out');
  expect((await run('ls', { staged: { package: null, 'package/a': null } })).stdout).toBe('');
});

test('jobs of one key run side by side, and the output of each is kept', async () => {
  const { run } = openSandbox(IGNORING);
  await Promise.all(['a', 'b', 'c'].map((name) => run(`mkdir -p out; echo ${name} > out/${name}`)));
  expect((await run('cat out/*')).stdout).toBe('a\nb\nc\n');
});

test('a running job is not pruned, and holds up no other', async () => {
  const { run, home } = openSandbox(IGNORING);
  const [stop, started] = [new AbortController(), Promise.withResolvers()];
  const running = run('echo ready; sleep 600', { signal: stop.signal, onOutput: started.resolve }).catch(() => {});
  await started.promise;
  await run('true');
  await run('touch out', { cacheKey: 'other' });
  expect(await pruneCache(home)).toMatchObject({ removed: [{}], inUse: [{}] });
  stop.abort();
  await running;
});

test('old entries go by themselves, and then the least recent over the limit', async () => {
  const { run, home } = openSandbox(IGNORING);
  for (const cacheKey of ['old', 'earlier', 'last']) await run('head -c 1M /dev/zero > out', { cacheKey });
  const [last, earlier, old] = (await measureCache(home)).map(({ root }) => root);
  const afterTidying = async (maxBytes) => {
    rmSync(join(home, 'cache/tidied'));
    await tidyCache(home, maxBytes);
    return (await measureCache(home)).map(({ root }) => root);
  };
  utimesSync(join(old, 'folder'), 0, Date.now() / 1000 - 8 * 24 * 3600);
  expect(await afterTidying()).toEqual([last, earlier]);
  expect(await afterTidying(1_500_000)).toEqual([last]);
});

test('a job runs though the tidying fails', async () => {
  const { run, home } = openSandbox();
  writeFiles(home, { 'cache/tidied/in-the-way': '' });
  utimesSync(join(home, 'cache/tidied'), 0, 0);
  await expect(tidyCache(home)).rejects.toThrow('EISDIR');
  expect((await run('echo ran')).stdout).toBe('ran\n');
});

test('the command line checks the sandbox, shows the cache and prunes it', async () => {
  const { run, folder, home, environment } = openSandbox(IGNORING);
  const said = async (...argv) => (await quarterdeck({ workspace: folder, environment }, ...argv)).stdout;
  await run('head -c 2M /dev/zero > out');
  expect(await said('sandbox')).toBe('The sandbox works (bubblewrap).\n');
  expect(await said('cache')).toMatch(new RegExp(`\n2\\.\\d MiB +[\\d: -]{16} +${folder}\n2\\.\\d MiB in all`));
  expect(await said('cache', 'prune')).toMatch(/^Freed 2\.\d MiB\.\n$/);
  expect(await measureCache(home)).toEqual([]);
});
