import { symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeShell } from './shell.ts';

test('a 200 MB file and a link to itself are refused by name, and the script goes on', async () => {
  const { session, workspace } = makeShell({ huge: '', 'src/a': 'a\n' });
  truncateSync(join(workspace, 'huge'), 200_000_000);
  symlinkSync('loop', join(workspace, 'loop'));
  symlinkSync('..', join(workspace, 'src/up'));
  const { run } = session();

  for (const command of ['cat', 'head', 'sed -i 1d', 'sort', 'awk 1', 'wc -l', 'diff src/a', 'xxd']) {
    const huge = await run(`${command} huge || echo failed`);
    expect(huge, command).toMatchObject({ stderr: expect.stringMatching(/64 MiB|size limit/), changes: [] });
    expect(huge.stdout, command).toContain('failed');
    expect(await run(`${command} loop`), command).toMatchObject({
      stderr: expect.stringContaining('loop'),
      changes: [],
    });
  }
  expect((await run('cat loop')).stderr).toContain('/workspace/loop is a link that');
  expect(await run('find -L . -name a')).toMatchObject({
    stdout: './src/a\n',
    stderr: expect.stringContaining('src/up is a link'),
  });
  expect((await run('diff -r src src/ >/dev/null; rm loop; ls')).stdout).toBe('huge\nsrc\n');
});

test('an argument that no real program can be given fails its command alone', async () => {
  const { run } = makeShell({ a: 'a\n', long: 'x'.repeat(3_000_000), zero: 'a\0b\n' }).session();
  expect(await run('rg "$(cat long)" a; echo $?; grep -f zero a; echo $?')).toMatchObject({
    stdout: '2\n2\n',
    stderr: expect.stringMatching(/^rg: its arguments are too long.*\ngrep: an argument cannot hold a zero byte/),
  });
});

test('a command that would never end is stopped', async () => {
  const { run } = makeShell().session();
  expect((await run('yes | head -2')).stdout).toBe('y\ny\n');
  expect((await run("echo | sed ':a;ba'")).stderr).toContain('loops without end');
  expect((await run("echo x | sed ':a;h;G;ba'")).stderr).toContain('too large');
  expect((await run('f() { f; }; f')).stderr).toContain('nested deeper');
  expect((await run('echo {1..999999999}')).stderr).toContain('seq makes more');
  expect((await run('echo ' + '$('.repeat(5000))).stderr).toContain('nesting deeper');
  const endless = await run('line=$(printf %1000000s); while true; do echo "$line"; done');
  expect(endless).toMatchObject({ exitCode: 126, stderr: expect.stringContaining('Give the script less to do') });
});

test('what is missing names what to use, and help and which know what there is', async () => {
  const { run } = makeShell().session({ programs: { deploy: () => ({}) } });
  expect((await run('npm test 2>&1 | tail -1')).stdout).toContain('takes the run_commands grant');
  expect(await run('apply_patch')).toMatchObject({ exitCode: 127, stderr: expect.stringContaining('edit --help') });
  expect((await run('sort --random-sort')).stderr).toContain('These are: -b');
  expect((await run('which edit deploy node; command -v python3')).stdout).toBe('/usr/bin/edit\n/usr/bin/deploy\n');
  expect((await run('help')).stdout).toMatch(/ patch [^]*\n {2}deploy: The deploy program\.\n$/);
  expect((await run('help edit')).stdout).toContain('<<<<<<< SEARCH');
});
