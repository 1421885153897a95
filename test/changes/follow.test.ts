import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { followFolder } from '../../src/main/core/files/follow.ts';
import { RealFolder } from '../../src/main/core/files/real-folder.ts';
import { CONFLICT, mergeVersions } from '../../src/main/core/files/three-way.ts';
import { openRealShell } from '../real-shell/deck.ts';
import { git, writeFiles } from '../support/folders.ts';
import { committed, sharedFile } from './shared-file.ts';
import { makeStaging, numbered } from './staging.ts';

test.each([
  ['real', () => openRealShell({ files: { 'a.txt': numbered() } })],
  ['portable', () => sharedFile(committed)],
])("after a pull, git diff in the %s shell shows only the agent's lines", async (_, open) => {
  const { run, workspace } = await open();
  await run("sed -i 's/line 2/agent/' a.txt");
  writeFiles(workspace, { 'a.txt': numbered({ 8: 'pulled' }) });
  git(workspace, 'commit', '--quiet', '--all', '--message=Pulled');
  expect((await run('git diff')).stdout.match(/^[-+]\w.*/gm)).toEqual(['-line 2', '+agent']);
});

test('a visit to a branch that has the staged edit does not lose it', () => {
  const { workspace, store, layer } = makeStaging({ a: numbered() });
  const session = layer();
  session.write('a', numbered({ 2: 'agent', 5: 'agent' }));
  for (const [folder, seen] of [
    [{ 2: 'agent', 9: 'other' }, { 9: 'other' }],
    [{ 2: 'agent', 5: 'agent' }, {}],
    [{}, {}],
  ]) {
    writeFiles(workspace, { a: numbered(folder) });
    followFolder(store, session.view);
    expect(session.contents().a).toBe(numbered({ 2: 'agent', 5: 'agent', ...seen }));
  }
});

test("a child follows with its parent, unless the child's edit conflicts, which then waits for the person", () => {
  const { workspace, store, layer } = makeStaging({ a: numbered() });
  const parent = layer();
  parent.write('a', numbered({ 1: 'parent' }));
  const child = layer(parent);
  child.write('a', numbered({ 1: 'parent', 4: 'child' }));
  for (const mine of [{ 8: 'mine' }, { 4: 'mine', 8: 'mine' }]) {
    writeFiles(workspace, { a: numbered(mine) });
    followFolder(store, child.view);
    expect(child.contents().a).toBe(numbered({ 1: 'parent', 4: 'child', 8: 'mine' }));
  }
  expect(child.merge()).toEqual([]);
  expect(parent.apply().conflicts).toEqual([{ path: 'a', reason: 'You changed line 4 too.' }]);
});

test('only a file that has changed is read again', () => {
  const { workspace, store, layer } = makeStaging({ a: numbered(), b: numbered() });
  const session = layer();
  for (const path of ['a', 'b']) session.write(path, numbered({ 1: 'agent' }));
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 });
  followFolder(store, session.view);
  const read = vi.spyOn(RealFolder.prototype, 'read');
  writeFiles(workspace, { b: numbered({ 9: 'mine' }) });
  followFolder(store, session.view);
  expect(read.mock.calls).toEqual([['b']]);
});

const file = (text) => ({ kind: 'file', mode: 0o644, content: Buffer.from(text, 'latin1') });

test('a side that only converts line ends or adds a byte order mark conflicts with no line, and its style is kept', async () => {
  const style = fc.record({ mark: fc.constantFrom('', '\xef\xbb\xbf'), end: fc.constantFrom('\n', '\r\n') });
  const holds = (base, ours, theirs, isClash) => {
    const text = ({ mark, end }, lines) => file(mark + numbered(lines, end));
    const changed = (part) => (ours[part] === base[part] ? theirs : ours)[part];
    const mine = isClash ? { 1: 'min\xe9' } : { 10: 'min\xe9' };
    expect(mergeVersions(text(base), text(ours, { 1: 'agent' }), text(theirs, mine))).toEqual(
      isClash ? CONFLICT : text({ mark: changed('mark'), end: changed('end') }, { 1: 'agent', ...mine }),
    );
  };
  await fc.assert(fc.property(style, style, style, fc.boolean(), holds), { seed: 1, numRuns: 200 });
  const mixed = (lines) => file(`first\r\n${numbered(lines)}`);
  expect(mergeVersions(mixed(), mixed({ 2: 'a' }), mixed({ 9: 'b' }))).toEqual(mixed({ 2: 'a', 9: 'b' }));
});
