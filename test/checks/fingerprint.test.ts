import { chmodSync, rmSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { filesFingerprint, lookAt } from '../../src/main/core/files/fingerprint.ts';
import { Store } from '../../src/main/platform/database/store.ts';
import { withDatabase } from '../support/database.ts';
import { git, makeFolder, makeRepository, writeFiles } from '../support/folders.ts';

const FILES = { '.gitignore': 'out\n', 'a.txt': 'a\n', 'dir/é b.txt': 'b\n' };
const file = (text) => (text === null ? null : { kind: 'file', mode: 0o644, content: Buffer.from(text) });

function watch(folder, home = makeFolder(onTestFinished)) {
  const store = new Store(withDatabase(join(home, 'test.db')));
  onTestFinished(() => store.close());
  return async (staged = {}) => {
    await lookAt(store, folder);
    const fingerprint = filesFingerprint(
      store,
      folder,
      new Map(Object.entries(staged).map(([path, text]) => [path, file(text)])),
    );
    expect(fingerprint).toEqual(expect.any(String));
    return fingerprint;
  };
}

function commit(folder) {
  git(folder, 'add', '--all');
  git(folder, 'commit', '--quiet', '--allow-empty', '--message=Next');
}

test('two folders have one fingerprint exactly when they have the same files, whether staged, written or committed', async () => {
  const folder = makeRepository(onTestFinished, FILES);
  const print = watch(folder);
  const step = fc.tuple(
    fc.constantFrom('a.txt', 'dir/é b.txt', 'new\n.txt'),
    fc.constantFrom('a\n', 'a\r\n', null),
    fc.constantFrom('keep', 'add', 'commit'),
  );
  const files = { ...FILES };
  const [byFiles, byPrint] = [new Map(), new Map()];
  for (const [path, text, then] of await fc.sample(step, { seed: 15, numRuns: 30 })) {
    const staged = await print({ [path]: text });
    if (text === null) rmSync(join(folder, path), { force: true });
    else writeFiles(folder, { [path]: text });
    if (then === 'add') git(folder, 'add', '--all');
    if (then === 'commit') commit(folder);
    expect(await print()).toBe(staged);

    files[path] = text;
    const key = JSON.stringify(Object.entries(files).filter(([, content]) => content !== null));
    expect([byFiles.get(key) ?? staged, byPrint.get(staged) ?? key]).toEqual([staged, key]);
    byFiles.set(key, staged);
    byPrint.set(staged, key);
  }
  expect(byFiles.size).toBeLessThan(25);
  expect(await watch(folder)()).toBe(await print());
});

test.each([
  ['a repository', makeRepository],
  ['a plain folder', makeFolder],
])('in %s, a mode or a link counts, and a touch, dependencies and our own home do not', async (_, make) => {
  const folder = make(onTestFinished, { ...FILES, '.gitignore': 'node_modules\n' });
  writeFiles(folder, { 'home/settings.json': '{}' });
  const print = watch(folder, join(folder, 'home'));
  const before = await print();
  utimesSync(join(folder, 'a.txt'), 1, 1);
  writeFiles(folder, { 'node_modules/x.js': '', 'home/settings.json': '{ }' });
  expect(await print()).toBe(before);
  chmodSync(join(folder, 'a.txt'), 0o755);
  const runnable = await print();
  symlinkSync('a.txt', join(folder, 'link'));
  expect(new Set([before, runnable, await print()]).size).toBe(3);
});

test.each([
  ['core.autocrlf', (folder) => git(folder, 'config', 'core.autocrlf', 'true')],
  ['.gitattributes', (folder) => writeFiles(folder, { '.gitattributes': '*.txt text eol=crlf\n' })],
])('committing a file whose line ends %s converts changes nothing', async (_, convert) => {
  const folder = makeRepository(onTestFinished, FILES);
  convert(folder);
  const staged = await watch(folder)({ 'a.txt': 'one\r\ntwo\r\n' });
  writeFiles(folder, { 'a.txt': 'one\r\ntwo\r\n' });
  expect(await watch(folder)()).toBe(staged);
  commit(folder);
  expect(await watch(folder)()).toBe(staged);
});

test('an edit is noticed in a nested repository, a submodule, and a file that git was told not to look at', async () => {
  const folder = makeRepository(onTestFinished, FILES);
  const print = watch(folder);
  writeFiles(folder, { 'sub/c.txt': 'c\n' });
  git(join(folder, 'sub'), 'init', '--quiet');
  commit(join(folder, 'sub'));
  const prints = [await print()];
  writeFiles(folder, { 'sub/c.txt': 'd\n' });
  prints.push(await print());
  commit(folder);
  expect(await print()).toBe(prints[1]);
  writeFiles(folder, { 'sub/c.txt': 'e\n' });
  prints.push(await print());
  for (const [flag, path] of [
    ['--assume-unchanged', 'a.txt'],
    ['--skip-worktree', 'dir/é b.txt'],
  ]) {
    git(folder, 'update-index', flag, path);
    writeFiles(folder, { [path]: 'hidden\n' });
    prints.push(await print());
  }
  expect(new Set(prints).size).toBe(5);
});
