import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { makeShell } from './shell.ts';

const block = (search, replacement, width = 7) =>
  `${'<'.repeat(width)} SEARCH\n${search}${'='.repeat(width)}\n${replacement}${'>'.repeat(width)} REPLACE\n`;
const withInput = (command, input) => `${command} <<'END'\n${input}END`;
const contentsOf = ({ changes }) =>
  Object.fromEntries(
    changes.map(({ path, version }) => [
      path.replace('/workspace/', ''),
      version && Buffer.from(version.content).toString(),
    ]),
  );

const refusal = (reason) => ({ stderr: expect.stringContaining(reason), exitCode: 1, changes: [] });

test('edit replaces exact text, and keeps line ends, the byte order mark, other bytes and the mode', async () => {
  const { session, workspace } = makeShell({
    'run me.sh': '\ufeffone\r\ntwo $x\r\nthree\r\nfour',
    latin: Buffer.from('café x\n', 'latin1'),
    title: 'Old\n=======\n',
    flags: '-a -a\n',
  });
  chmodSync(join(workspace, 'run me.sh'), 0o755);
  const { run } = session();

  const edited = await run(
    withInput("edit 'run me.sh'", block('one\ntwo $x\n', "é $& \\1 `a` 'b'\n2\n") + block('three\n', '')),
  );
  expect(edited.stdout).toBe('run me.sh: replaced at line 1\nrun me.sh: replaced at line 3\n');
  expect(contentsOf(edited)).toEqual({ 'run me.sh': "\ufeffé $& \\1 `a` 'b'\r\n2\r\nfour" });
  expect(edited.changes[0].version.mode).toBe(0o755);

  expect((await run('edit latin x y; od -An -tx1 latin')).stdout).toContain('63 61 66 e9 20 79 0a');
  expect(contentsOf(await run('edit --all flags -a --b'))).toEqual({ flags: '--b --b\n' });
  expect(contentsOf(await run(withInput('edit title', block('Old\n=======\n', 'New\n', 9))))).toEqual({
    title: 'New\n',
  });
});

test('an edit that is not certain changes nothing and says why', async () => {
  const { run } = makeShell({
    a: 'if (x) {\n\tgo();\n}\ngo();\n',
    binary: 'a\0',
    latin: Buffer.from([0xe9, 0x61]),
  }).session();
  for (const [script, reason] of [
    ['edit a "go()" stop', 'occurs 2 times, at lines 2, 4'],
    [withInput('edit a', block('if (x) {\n  go();\n', 'b\n')), 'at line 1 with other spacing'],
    [withInput('edit a', block('if (x) {\n\tstop();\n', 'b\n')), 'line 2 differs'],
    [withInput('edit a', block('if\n', 'while\n') + block('absent\n', 'b\n')), 'block 2: the text was not found'],
    [withInput('edit a', block('if\n=======\n', 'b\n')), 'make all three markers longer'],
    [withInput('edit a', '<<<<<<< SEARCH\nif\n=======\n'), 'does not end with'],
    ['edit a "" b', 'is empty'],
    ['edit a', 'usage: edit'],
    ['edit missing a b', 'missing: No such file'],
    ['edit binary a b', 'binary'],
    ['edit latin a é', 'not UTF-8'],
  ]) {
    expect(await run(script)).toMatchObject(refusal(reason));
  }
});

test('patch takes a diff as a model writes it, and applies all of it or none', async () => {
  const { run } = makeShell({ 'src/a': '\ufeffone\r\n\r\ntwo\r\n', b: 'b\n', 'é c': 'c\n' }).session();
  const miscounted = '--- a/src/a\n+++ b/src/a\n@@ -7,9 +7,2 @@\n one\n\n-two\n+2\n';
  for (const [rest, reason] of [
    ['--- a/b\n+++ b/b\n@@ -1 +1 @@\n-other\n+c\n', 'b: hunk 1 does not match'],
    ['--- /dev/null\n+++ b/b\n@@ -0,0 +1 @@\n+c\n', 'b already exists'],
    ['--- /dev/null\n+++ b/.git/hook\n@@ -0,0 +1 @@\n+c\n', '.git'],
    ['--- a/b\n+++ b/b\n@@\n-b\n+c\n', 'Without line numbers, use edit'],
    ['lost its space\n+more\n', 'outside any hunk'],
  ]) {
    expect(await run(withInput('patch', miscounted + rest))).toMatchObject(refusal(reason));
  }
  expect(await run('echo "*** Begin Patch" | patch')).toMatchObject(refusal('not a unified diff'));

  const rename = 'diff --git "a/\\303\\251 c" b/d\nsimilarity index 100%\nrename from "\\303\\251 c"\nrename to d\n';
  expect(contentsOf(await run(withInput('patch', miscounted + rename)))).toEqual({
    'src/a': '\ufeffone\r\n\r\n2\r\n',
    'é c': null,
    d: 'c\n',
  });
});

test('patch passes over blank lines after a hunk', async () => {
  const { run } = makeShell({ a: 'one\n' }).session();
  const patched = await run(withInput('patch', '--- a/a\n+++ b/a\n@@ -1 +1 @@\n-one\n+two\n\n   \n'));
  expect(contentsOf(patched)).toEqual({ a: 'two\n' });
});

test('patch does not take a changed line for the header of another file', async () => {
  const { run } = makeShell({ a: '-- a\nx\n' }).session();
  const patched = await run(withInput('patch', '--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n--- a\n+++ b\n x\n'));
  expect(contentsOf(patched)).toEqual({ a: '++ b\nx\n' });
});

test('patch makes the new file from what diff prints, and the old one in reverse', async () => {
  const { run } = makeShell().session();
  const text = fc
    .array(fc.constantFrom('a\n', 'b\n', '\n', 'é', '-- x\n', '+\n'), { maxLength: 14 })
    .map((parts) => parts.join(''));
  await fc.assert(
    fc.asyncProperty(text, text, fc.nat(3), async (before, after, context) => {
      fc.pre(before !== after);
      const { stdout, stderr } = await run(`printf %s '${before}' > a; printf %s '${after}' > b
        diff -U${context} a b > p; patch -s a p; cat a; patch -sR a p; cat a`);
      expect(stderr.replace(/.*may pair repeated lines.*\n/, '') + stdout).toBe(after + before);
    }),
    { seed: 1, numRuns: 60 },
  );
});
