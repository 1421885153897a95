import { describe, expect, test } from 'vitest';
import { writeFiles } from '../support/folders.ts';
import { calling, DONE, file, inShell, openSandbox, overClone, shown } from './support.ts';

/** `meanwhile` runs to its end while the script waits in its call of `ours`. */
const around = (run, script, meanwhile, job = {}) =>
  run(inShell(script), {
    ...calling((call) => meanwhile(call).then(() => call.finish(DONE))),
    expectsMore: true,
    ...job,
  });

describe.each([
  ['an overlay', undefined],
  ['a clone', overClone],
])('jobs of one session side by side, on %s', (_, route) => {
  const open = () => openSandbox({ '.gitignore': 'out\n', real: 'real\n' }, { route });

  test('a running script keeps its files while another job lays out other ones', async () => {
    const { run } = open();
    const later = { staged: { mine: file('later\n'), added: file(''), real: null } };
    const { stdout, edits } = await around(run, 'ours; ls; cat mine real; echo more >> mine', () => run(':', later), {
      staged: { mine: file('first\n') },
    });
    expect([stdout, shown(edits)]).toEqual(['mine\nreal\nfirst\nreal\n', { mine: 'first > first\nmore' }]);
    expect((await run('ls; cat mine', later)).stdout).toBe('added\nmine\nlater\n');
  });

  test('a child’s output that joins meanwhile shows from the next script on', async () => {
    const { run } = open();
    await run('mkdir out; echo old > out/a');
    await run('echo new | tee out/a > out/b', { cacheKey: 'child', inherits: ['test'] });
    const join = () => run(':', { cacheKey: 'sibling', joins: [{ from: 'child', into: ['test'] }] });
    let fetched;
    const command = { argv: ['sh', '-c', 'cat out/*'], cwd: '', stdin: '', variables: {}, timeoutMs: 50_000 };
    const { stdout } = await around(run, 'ours; cat out/*', async (call) => {
      await join();
      fetched = await call.runWithNetwork(command, new AbortController().signal);
    });
    expect([stdout, fetched.stdout, (await run('cat out/*')).stdout]).toEqual(['old\n', 'old\n', 'new\nnew\n']);
  });

  test('a removal of output holds, and so does what another job has added', async () => {
    const { run } = open();
    await run('mkdir out; touch out/stale out/kept');
    await around(run, 'rm out/stale; mkdir out/new; touch out/new/a; ours', () =>
      run('mkdir out/new; touch out/new/b'),
    );
    expect((await run('find out -type f | sort')).stdout).toBe('out/kept\nout/new/a\nout/new/b\n');
  });

  test('the job that ends first leaves the files of the other alone', async () => {
    const { run } = open();
    await run('mkdir out; touch out/a');
    const started = Promise.withResolvers<void>();
    let second: ReturnType<typeof run>;
    const first = around(run, 'rm out/a; ours', () => {
      second = around(run, 'ours; ls out', () => (started.resolve(), first));
      return started.promise;
    });
    await first;
    expect([(await second).stdout, (await run('ls out')).stdout]).toEqual(['a\n', '']);
  });
});

test.each([
  ['is cancelled', 'echo ready; sleep 600', true],
  ['passes a limit', 'yes', false],
  ['runs again to rename a folder', `perl -e 'rename "sub", "moved" or die qq($!: "sub" -> "moved")'`, false],
])('that the person’s build replaced kept output is told once, though the job %s', async (_, script, isCancelled) => {
  const { run, folder } = openSandbox({ '.gitignore': 'out\n', 'sub/a': '' });
  await run('mkdir out; touch out/a');
  writeFiles(folder, { 'out/a': 'theirs' });
  const stop = new AbortController();
  const first = await run(script, { signal: stop.signal, onOutput: () => isCancelled && stop.abort() }).catch(() => {});
  const told = [first, await run(':'), await run(':')].map((outcome) => outcome?.stderr).join('');
  expect(told.match(/out has changed in the person's folder/g)).toHaveLength(1);
});
