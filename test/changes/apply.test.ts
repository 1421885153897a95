import { chmodSync, mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { commitChanges, fileWrite } from '../../src/main/core/files/stage.ts';
import { makeFolder, writeFiles } from '../support/folders.ts';
import { makeStaging, numbered, snapshot } from './staging.ts';

test("apply and undo both keep the person's edits, in a Latin-1 file with a BOM, CRLF and no final newline", () => {
  const text = (replaced) => `\xef\xbb\xbf${numbered(replaced, '\r\n')}caf\xe9`;
  const { workspace, layer, read, disk } = makeStaging({ a: Buffer.from(text(), 'latin1') });
  const save = (replaced) => writeFiles(workspace, { a: Buffer.from(text(replaced), 'latin1') });
  const session = layer();
  session.write('a', text({ 2: 'agent' }));
  save({ 6: 'before' });
  chmodSync(join(workspace, 'a'), 0o750);

  expect(session.apply()).toEqual({ files: ['a'], merged: ['a'], conflicts: [] });
  expect(disk()).toEqual({ a: `750 ${text({ 2: 'agent', 6: 'before' })}` });
  expect([session.staged(), session.contents().a]).toEqual([[], read('a')]);

  save({ 2: 'agent', 6: 'before', 9: 'after' });
  expect(session.undo()).toEqual({ files: ['a'], merged: ['a'], conflicts: [] });
  expect(read('a')).toBe(text({ 6: 'before', 9: 'after' }));
  expect(session.staged()).toEqual(['a']);
});

test('any conflict changes nothing, and each says where', () => {
  const files = { lines: numbered(), gone: 'x', doomed: 'x', image: '\0a', fine: 'x', 'swap/a': 'x' };
  const { workspace, layer, disk } = makeStaging(files);
  const session = layer();
  session.write('lines', numbered({ 2: 'agent', 3: 'agent', 8: 'agent' }));
  for (const path of ['gone', 'fine', 'twin']) session.write(path, 'agent');
  session.write('image', '\0b');
  session.remove('doomed');
  session.remove('swap');
  session.write('swap', 'now a file');
  const mine = `new first line\n${numbered({ 3: 'me', 8: 'me' })}`;
  writeFiles(workspace, { lines: mine, doomed: 'me', image: '\0c', twin: 'me', 'swap/mine': 'me' });
  rmSync(join(workspace, 'gone'));
  const [before, staged] = [disk(), session.staged()];

  const { files: applied, conflicts } = session.apply();
  expect(Object.fromEntries(conflicts.map(({ path, reason }) => [path, reason]))).toEqual({
    lines: 'You changed line 4 and line 9 too.',
    gone: 'It is no longer in your folder.',
    doomed: 'You changed it, and it would be deleted.',
    image: 'You changed it too, and only text up to 2 MiB can be merged.',
    twin: 'Your folder already has a different file there.',
    swap: 'It would replace a folder that still holds swap/mine.',
  });
  expect([applied, disk(), session.staged()]).toEqual([[], before, staged]);
  expect(session.apply(['fine']).files).toEqual(['fine']);
});

test('only emptied folders go, and undo removes only those that the apply made', () => {
  const { workspace, layer, disk } = makeStaging({ 'old/deep/a': 'x', 'shared/a': 'x' });
  for (const folder of ['empty', 'untouched']) mkdirSync(join(workspace, folder));
  chmodSync(join(workspace, 'old'), 0o700);
  const session = layer();
  for (const path of ['old', 'shared']) session.remove(path);
  for (const path of ['empty/a', 'new/deep/a']) session.write(path, 'x');
  writeFiles(workspace, { 'shared/mine': 'x' });
  const before = disk();

  session.apply();
  expect(Object.keys(disk()).join(' ')).toBe('empty empty/a new new/deep new/deep/a shared shared/mine untouched');
  expect(Object.keys(session.contents()).toSorted()).toEqual(['empty/a', 'new/deep/a', 'shared/mine']);
  session.undo();
  expect(disk()).toEqual(before);
});

test('nothing is written through a link that appeared after staging', () => {
  const { workspace, layer } = makeStaging({ 'src/a': 'x', b: 'x' });
  const outside = makeFolder(onTestFinished);
  const session = layer();
  for (const path of ['src/a', 'src/new', 'b']) session.write(path, 'agent');
  for (const path of ['src', 'b']) {
    renameSync(join(workspace, path), join(outside, path));
    symlinkSync(join(outside, path), join(workspace, path));
  }
  const before = snapshot(outside);
  expect(session.apply().conflicts.map(({ path, reason }) => `${path}: ${reason}`)).toEqual([
    'b: You replaced it with a link.',
    'src/a: src is a link in your folder, and nothing is written through it.',
    'src/new: src is a link in your folder, and nothing is written through it.',
  ]);
  expect(snapshot(outside)).toEqual(before);
});

test.each(['.git/hooks/pre-commit', '.GIT/config', 'vendor/.Git'])(
  '%s is not written, however it was staged',
  (path) => {
    const { store, layer, disk } = makeStaging({});
    const session = layer();
    commitChanges(store, session.view, [fileWrite(`/workspace/${path}`, 'x')]);
    expect(session.apply().conflicts).toEqual([{ path, reason: expect.stringContaining('.git') }]);
    expect(disk()).toEqual({});
  },
);

test('successive applies undo in turn, under a later edit, and an undo that conflicts changes nothing', () => {
  const { workspace, layer, read } = makeStaging({ a: numbered() });
  const session = layer();
  session.write('a', numbered({ 1: 'first' }));
  session.apply();
  session.write('a', numbered({ 1: 'second' }));
  session.apply();
  session.write('a', numbered({ 1: 'second', 5: 'third' }));

  writeFiles(workspace, { a: numbered({ 1: 'mine' }) });
  expect(session.undo().conflicts).toEqual([{ path: 'a', reason: 'You changed line 1 too.' }]);
  writeFiles(workspace, { a: numbered({ 1: 'second' }) });
  session.undo();
  expect(read('a')).toBe(numbered({ 1: 'first' }));
  session.undo();
  expect(read('a')).toBe(numbered());
  expect(() => session.undo()).toThrow('nothing to undo');
  session.apply();
  expect(read('a')).toBe(numbered({ 1: 'second', 5: 'third' }));
});

test('a discarded file comes back, even from a folder that was deleted or replaced', () => {
  const { layer } = makeStaging({ 'gone/deep/a': 'a', 'gone/b': 'b', 'swap/c': 'c' });
  const session = layer();
  for (const path of ['gone', 'swap']) session.remove(path);
  for (const path of ['swap', 'new/d', 'new/e']) session.write(path, 'agent');
  expect(() => session.discard(['new/d', 'misspelt'])).toThrow('No change is staged at misspelt');
  expect(session.discard(['gone/deep', 'swap/c', 'new/d'])).toEqual(['gone/deep/a', 'new/d', 'swap', 'swap/c']);
  expect(session.contents()).toEqual({ 'gone/deep/a': 'a', 'swap/c': 'c', 'new/e': 'agent' });
});

test("a run's edit takes along the manager's edit under it, leaves its others staged, and undo gives both back", () => {
  const { layer, disk, read } = makeStaging({ both: numbered() });
  const manager = layer();
  const run = layer(manager);
  const leader = layer(run);
  manager.write('new/file', 'by the manager');
  manager.write('own', 'by the manager');
  leader.write('new/file', 'by the leader');
  leader.write('both', numbered({ 1: 'leader' }));
  leader.merge();
  manager.write('both', numbered({ 9: 'manager' }));
  const before = [disk(), manager.contents(), run.contents()];

  run.apply();
  expect([read('new/file'), read('both')]).toEqual(['by the leader', numbered({ 1: 'leader' })]);
  expect([run.staged(), manager.staged()]).toEqual([[], ['both', 'own']]);
  expect(manager.contents()).toMatchObject({
    'new/file': 'by the leader',
    both: numbered({ 1: 'leader', 9: 'manager' }),
  });
  run.undo();
  expect([disk(), manager.contents(), run.contents()]).toEqual(before);

  manager.discard(['own']);
  run.discard(['new']);
  expect(run.contents()['new/file']).toBe('by the manager');
});

test("a run keeps its files, and none of its manager's, when the manager's are discarded", () => {
  const { layer } = makeStaging({ a: numbered() });
  const manager = layer();
  const run = layer(manager);
  const leader = layer(run);
  manager.write('a', numbered({ 1: 'manager' }));
  manager.write('new/m', 'x');
  leader.write('a', numbered({ 1: 'manager', 5: 'leader' }));
  leader.write('new/l', 'x');
  leader.merge();
  manager.discard();
  expect(run.contents()).toEqual({ a: numbered({ 5: 'leader' }), 'new/l': 'x' });
});

test('a leader at work sees no change from an apply, and its own work joins the run once', () => {
  const { workspace, layer, read } = makeStaging({ a: numbered() });
  const run = layer(layer());
  const [first, second] = [layer(run), layer(run)];
  first.write('a', numbered({ 1: 'first' }));
  first.merge();
  second.write('other', 'x');
  writeFiles(workspace, { a: numbered({ 5: 'mine' }) });
  run.apply();

  expect(second.contents().a).toBe(numbered({ 1: 'first' }));
  second.write('a', numbered({ 1: 'first', 9: 'second' }));
  expect(second.merge()).toEqual([]);
  run.apply();
  expect(read('a')).toBe(numbered({ 1: 'first', 5: 'mine', 9: 'second' }));
});
