import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { numbered } from '../changes/staging.ts';
import { quarterdeck } from '../support/command-line.ts';
import { attach, makeWorld } from '../support/deck.ts';
import { writeFiles } from '../support/folders.ts';

test('conflicts are listed and settled, and hunks are applied, discarded and restored', async () => {
  const replies = [{ scripts: ["sed -i '1s/.*/both/' b"] }, 'Combined.'];
  const world = await makeWorld(() => replies.shift(), { files: { a: numbered(), b: numbered() } });
  const deck = attach(world);
  const id = await deck.session({ profile: 'coder' });
  await deck.say(id, "$ sed -i '1s/.*/agent/; 10s/.*/agent/' a b");
  await deck.close();
  const changes = (verb, ...argv) => quarterdeck(world, 'changes', verb, id, ...argv);
  const onDisk = (path) => readFileSync(join(world.workspace, path), 'utf8');
  writeFiles(world.workspace, { a: numbered({ 1: 'mine', 10: 'mine' }), b: numbered({ 1: 'mine' }) });

  const [listed, shown, twoWays] = await Promise.all([
    changes('list'),
    changes('conflicts', 'a'),
    changes('resolve', 'a', '--mine', '--theirs'),
  ]);
  expect(listed.stdout).toContain('a: You changed line 1 and line 10 too.');
  expect(listed.stdout).toContain(`quarterdeck changes resolve ${id} PATH`);
  expect(shown.stdout).toContain('Hunk 2, at line 10:\n<<<<<<< mine\nmine\n||||||| base\nline 10\n=======\nagent\n');
  expect(twoWays).toMatchObject({ code: 1, stderr: expect.stringContaining('exactly one') });

  expect((await changes('resolve', 'a', '--theirs', '--hunk', '2')).stdout).toContain('Still in conflict');
  const result = join(world.home, 'result');
  writeFileSync(result, (await changes('conflicts', 'a', '--marked')).stdout.replace(/<{7}[^]*>{7}.*/, 'both'));
  writeFiles(world.workspace, { a: numbered({ 1: 'mine again', 10: 'mine' }) });
  expect((await changes('resolve', 'a', '--from', result)).stderr).toContain('has changed since you prepared');
  writeFiles(world.workspace, { a: numbered({ 1: 'mine', 10: 'mine' }) });
  expect((await changes('resolve', 'a', '--from', result)).stdout).toContain('Settled a.');
  expect(await changes('resolve', 'b', '--agent')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Combined.'),
  });

  await changes('apply', 'a', '--hunk', '2');
  expect(onDisk('a')).toBe(numbered({ 1: 'mine', 10: 'agent' }));
  expect((await changes('discard', 'b', '--hunk', '1')).stderr).toContain(`quarterdeck changes restore ${id}`);
  await changes('restore');
  await changes('apply');
  expect([onDisk('a'), onDisk('b')]).toEqual(Array(2).fill(numbered({ 1: 'both', 10: 'agent' })));
});
