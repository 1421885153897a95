import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { quarterdeck } from '../support/command-line.ts';
import { gate } from '../support/deck.ts';
import { git, makeFolder, writeFiles } from '../support/folders.ts';
import { CHECKED, PROJECT, taskFile, worker } from '../support/task-team.ts';
import { openTaskDeck } from './driving.ts';

const answer = (value) => `echo ${value} > src/answer.txt`;
const statusOf = ({ checks }, name) => checks.find(({ capability }) => capability.endsWith(name)).status;

async function passedTask(...scripts) {
  const deck = await openTaskDeck(worker(...scripts), { settings: { task_attempts: 1 } });
  const task = await deck.drive(taskFile(CHECKED));
  expect(task.stage).toBe('passed');
  const now = async () => {
    await deck.invoke('checks.look', { workspace: deck.workspace });
    return deck.task();
  };
  const revise = async () => {
    await deck.invoke('sessions.send', { ...task.agent, text: 'Again.' });
    return deck.ended();
  };
  return { deck, task, now, revise };
}

test('a hand edit outdates a passed task, checking again fails it, and taking the edit back passes it', async () => {
  const { deck, task, now } = await passedTask(answer(42));
  writeFiles(deck.workspace, { 'check.sh': 'exit 1\n' });
  const outdated = await now();
  expect([outdated.stage, statusOf(outdated, 'tests-green'), statusOf(outdated, 'whitelist')]).toEqual([
    'outdated',
    'outdated',
    'passed',
  ]);
  expect((await quarterdeck(deck, 'task', 'show', 'mend')).stdout).toMatch(
    new RegExp(`^mend outdated[^]*quarterdeck changes check ${task.changes.id}`),
  );

  await deck.invoke('checks.run', { id: outdated.again.changesId });
  expect(await now()).toMatchObject({ stage: 'failed', summary: expect.stringContaining('exit 1') });
  expect(await deck.invoke('tasks.results', { ids: ['mend'], afterStart: false })).toMatchObject({ exitCode: 2 });
  expect((await deck.invoke('checks.view', task.changes)).checks.outcome).toBe('failed');

  writeFiles(deck.workspace, PROJECT);
  expect(await now()).toMatchObject({ stage: 'passed', again: null });
  expect((await deck.invoke('checks.view', task.changes)).checks.outcome).toBe('passed');
});

test('a task never says that it merges while Apply conflicts, even after its agent hands in again', async () => {
  const { deck, task, now, revise } = await passedTask(answer(42), 'true');
  writeFiles(deck.workspace, { 'src/answer.txt': 'mine\n' });
  for (const seen of [await now(), await revise()]) {
    expect(seen).toMatchObject({ stage: 'outdated', summary: expect.stringContaining('src/answer.txt') });
    expect(statusOf(seen, 'merge::workspace')).toBe('failed');
  }
  expect((await deck.invoke('changes.apply', task.changes)).conflicts).toHaveLength(1);
});

test('work that passed keeps its stage when a later revision fails', async () => {
  const { deck, task, now, revise } = await passedTask(answer(42), answer(13));
  await deck.invoke('changes.apply', task.changes);
  const revised = await revise();
  expect(revised).toMatchObject({
    stage: 'applied',
    summary: expect.stringContaining('A later revision failed'),
    changes: task.changes,
    revision: { changesId: task.agent.sessionId, failures: [{ capability: 'quality::tests-green' }] },
  });
  expect(statusOf(revised, 'tests-green')).toBe('passed');
  expect((await deck.invoke('changes.view', { id: revised.revision.changesId })).obstacle).toContain('pass its checks');
  await deck.invoke('changes.undo', task.changes);
  expect((await now()).stage).toBe('passed');
  await deck.invoke('changes.discard', task.changes);
  expect((await now()).stage).toBe('discarded');
});

test.each([
  ['nothing', [], 'discarded', 'its changes were deleted with its session'],
  ['one file', ['src/answer.txt'], 'applied', '1 of 2 files were applied. The rest were deleted'],
  ['everything', ['src'], 'applied', 'its changes were applied'],
])('a task whose session was deleted after %s was applied says so', async (_, paths, stage, words) => {
  const { deck, task, now } = await passedTask(`${answer(42)}; echo note > src/note.txt`);
  if (paths.length > 0) await deck.invoke('changes.apply', { ...task.changes, paths });
  await deck.invoke('sessions.delete', { sessionId: task.changes.id });
  expect(await now()).toMatchObject({ stage, summary: expect.stringContaining(words), changes: null, again: null });
});

test("deleting only a task's agent leaves its passed work staged", async () => {
  const { deck, task, now } = await passedTask(answer(42));
  await deck.invoke('sessions.delete', task.agent);
  expect(await now()).toMatchObject({ stage: 'passed', agent: null, changes: task.changes });
});

test('a cancelled task is taken up again by a message', async () => {
  const held = gate();
  const work = worker(answer(42));
  const deck = await openTaskDeck((request) => held.pass(work(request)));
  await deck.begin(taskFile(CHECKED));
  await held.reached;
  await deck.invoke('tasks.cancel', { workspace: deck.workspace, taskId: 'mend' });
  const { stage, agent } = await deck.ended();
  held.open();
  await deck.invoke('sessions.send', { ...agent, text: 'Go on.' });
  expect([stage, (await deck.ended()).stage]).toEqual(['cancelled', 'passed']);
});

test("an outside agent's task is outdated by an edit in either folder, and true again once its work is merged", async () => {
  const deck = await openTaskDeck(() => 'Unused.');
  const { workspace, invoke } = deck;
  git(workspace, 'init', '--quiet', '--initial-branch=main');
  git(workspace, 'add', '.');
  git(workspace, 'commit', '--quiet', '--message=Start');
  await invoke('tasks.start', { workspace, text: taskFile(CHECKED), driver: 'manual', pipeline: false });
  const worktree = join(makeFolder(onTestFinished), 'tree');
  git(workspace, 'worktree', 'add', '--quiet', '-b', 'agent/mend', worktree);
  writeFiles(worktree, { 'src/answer.txt': '42\n' });
  await invoke('tasks.verify', { workspace, taskId: 'mend', worktree });
  const now = () => invoke('checks.look', { workspace }).then(() => deck.task());

  for (const folder of [worktree, workspace]) {
    expect((await now()).stage).toBe('passed');
    writeFiles(folder, { 'stray.txt': '' });
    expect(await now()).toMatchObject({ stage: 'outdated', again: { worktree } });
    rmSync(join(folder, 'stray.txt'));
  }
  git(worktree, 'commit', '--quiet', '--all', '--message=Work');
  git(workspace, 'merge', '--quiet', 'agent/mend');
  git(workspace, 'worktree', 'remove', worktree);
  expect((await now()).stage).toBe('passed');
});
