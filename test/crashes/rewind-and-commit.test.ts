import { expect, test } from 'vitest';
import { line } from '../peers/scripted.ts';
import { openProject } from '../shipping/project.ts';
import { killedAt } from './processes.ts';

test('a rewind that is killed after it has cut the history and the files has not happened, and can be done again', async () => {
  const project = await openProject({ a: 'a\n' });
  const { id, invoke, workspace } = project;
  for (const script of ['echo one > a', 'echo two > a; touch b /tmp/c']) await project.stage(script);
  const standing = () =>
    Promise.all([
      project.events(id),
      invoke('changes.diffs', { id }),
      invoke('sessions.list', { workspace, archived: true, limit: 9 }),
    ]);
  const before = await standing();
  await killedAt(project, { FATAL_STATEMENT: 'DELETE FROM marked_entries' }, 'chat', 'rewind', id, '2', '--yes');
  expect(await standing()).toEqual(before);

  const [, second] = await invoke('rewind.messages', { sessionId: id });
  await invoke('rewind.back', { sessionId: id, messageId: second.id });
  expect((await line(project, id, 'cat *; ls /tmp')).stdout).toBe('one\n');
});

test('a commit that is killed just before or after its branch moves is made exactly once', async () => {
  const project = await openProject({ a: 'a\n' });
  const commit = ['changes', 'commit', project.id, '--branch', 'fix', '-m', 'Add b'];
  await project.stage('echo > b');
  await killedAt(project, { FATAL_STATEMENT: 'INSERT INTO committed_files' }, ...commit);
  expect([await project.status(), project.inGit('branch')]).toEqual([null, '* main']);
  await killedAt(project, { FATAL_STATEMENT: 'SET is_on_branch = 1' }, ...commit);
  expect(await project.status()).toMatchObject({ commit: project.inGit('rev-parse', 'fix'), hasChanged: false });

  await project.stage('echo > c');
  await project.ship({ branch: 'fix' });
  expect([project.changed('fix~'), project.changed('fix')]).toEqual([['A\tb'], ['A\tc']]);
  expect(project.inGit('status', '--porcelain')).toBe('');
});

test('a push that arrived, though git was ended before it noted that, does not make the branch a stranger', async () => {
  const project = await openProject({ a: 'a\n' });
  await project.stage('echo > b');
  await project.ship({ branch: 'fix' });
  // A push to a path leaves no record here.
  project.inGit('push', '-q', project.remote, 'fix');
  await project.stage('echo > c');
  expect(await project.ship({ branch: 'fix', pullRequest: {} })).toMatchObject({ failure: null, pushedTo: 'origin' });
});
