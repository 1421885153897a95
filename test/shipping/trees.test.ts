import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { writeTree } from '../../src/main/features/changes/shipping/commit-tree.ts';
import { Repository } from '../../src/main/features/changes/shipping/repository.ts';
import { git, makeFolder, writeFiles } from '../support/folders.ts';
import { openProject } from './project.ts';

const paths = fc
  .array(fc.constantFrom('a', 'a.b', 'é\n0'), { minLength: 1, maxLength: 3 })
  .map((names) => names.join('/'));
const folders = fc
  .array(fc.tuple(paths, fc.constantFrom('', 'text')))
  .map((files) => Object.fromEntries(files.filter(([path]) => !files.some(([other]) => other.startsWith(`${path}/`)))));

test.each(['sha1', 'sha256'])('a tree is written as git writes it, with ids of %s', async (format) => {
  const top = makeFolder(onTestFinished);
  git(top, 'init', '--quiet', `--object-format=${format}`);
  const repository = await Repository.open(top, process.env, new AbortController().signal);
  const sample = [...(await fc.sample(folders, { seed: 1, numRuns: 8 })), {}];
  let [before, parent] = [{}, undefined];
  for (const files of sample) {
    for (const path of Object.keys(before)) rmSync(join(top, path.split('/')[0]), { recursive: true, force: true });
    writeFiles(top, files);
    const versionOf = (path) =>
      path in files ? { kind: 'file', mode: 0o644, content: Buffer.from(files[path]) } : null;
    const changed = Object.keys({ ...before, ...files }).filter((path) => before[path] !== files[path]);
    const own = await writeTree(
      repository,
      parent,
      new Map(changed.map((path) => [path, { version: versionOf(path) }])),
    );
    git(top, 'add', '--all');
    expect(own).toBe(git(top, 'write-tree').trim());
    [before, parent] = [files, git(top, 'commit-tree', '-m', 'Next', own).trim()];
  }
});

test('a commit reads nothing of the folders that it leaves alone', async () => {
  const project = await openProject({ 'src/a': 'a', 'other/deep/untouched': 'b' });
  await project.stage('echo changed > src/a');
  const run = vi.spyOn(Repository.prototype, 'run');
  onTestFinished(() => run.mockRestore());
  const { branch } = await project.ship();
  expect(project.changed(branch)).toEqual(['M\tsrc/a']);
  expect(run.mock.settledResults.map(({ value }) => value.stdout).join()).not.toMatch(/deep|untouched/);
  expect(run.mock.calls.map(([, [verb]]) => verb)).not.toContain('read-tree');
});
