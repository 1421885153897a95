import { chmodSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { getTask } from '../../src/main/features/tasks/records.ts';
import { stagedWork } from '../../src/main/features/tasks/work.ts';
import { runChecks } from '../../src/main/features/tasks/verify.ts';
import { commitChanges, fileWrite } from '../../src/main/core/files/stage.ts';
import { createLayer } from '../../src/main/core/files/layers.ts';
import { randomText, starred } from '../secrets/keys.ts';
import { git, makeFolder, makeRepository, writeFiles } from '../support/folders.ts';
import { addWorktree, recordsFor, taskFile } from './spawning.ts';

const FILES = { 'src/a.txt': '1\n2\n3\n4\n5\n', 'docs/b.md': 'b\n', 'docs/c.md': 'c\n', '.gitignore': 'out/\n' };
const SCOPE = '[scope]\nfiles-whitelist = ["src/**"]\nfiles-denylist = ["src/*.gen"]\n';
const OUTSIDE = 'scope::files-whitelist';
/** A file's change time comes from a coarser clock than the ledger's. */
const nextTick = () => setTimeout(20);

function setUp(rest = SCOPE, files = FILES) {
  const workspace = makeRepository(onTestFinished, files);
  git(workspace, 'branch', '-m', 'production');
  const ledger = recordsFor(workspace);
  const { record } = ledger.spawn(taskFile('edit-local', rest), { bundleRoot: workspace, pipeline: true });
  return { ...ledger, workspace, record, worktree: addWorktree(workspace) };
}

test('committed, uncommitted, new, deleted and renamed files all count, and every check runs', async () => {
  const { workspace, worktree, record, store, verify } = setUp();
  writeFiles(worktree, { 'committed.txt': 'x', 'out/forced': 'x' });
  git(worktree, 'add', '--force', '.');
  git(worktree, 'commit', '--message=Sneak');
  git(worktree, 'mv', 'docs/b.md', 'src/b.md');
  rmSync(join(worktree, 'docs/c.md'));
  writeFiles(worktree, { 'nëw file.txt': 'x', 'src/x.gen': 'x', 'out/ignored': 'x', 'tasks/one/extra.sh': 'x' });
  writeFiles(workspace, { 'later.txt': 'Not the work of the agent.' });
  git(workspace, 'add', 'later.txt');
  git(workspace, 'commit', '--message=Later');
  writeFiles(record.bundle, { 'task.toml': taskFile('edit-local') });

  const { failures, exitCode } = await verify(worktree);
  expect(exitCode).toBe(2);
  expect(failures).toEqual({
    'policy::no-git-ops': expect.stringMatching(/^commit \w+ Sneak$/),
    [OUTSIDE]: 'committed.txt\ndocs/b.md\ndocs/c.md\nnëw file.txt\nout/forced\ntasks/one/extra.sh',
    'scope::files-denylist': 'src/x.gen',
  });
  expect(getTask(store, 'one')).toMatchObject({ status: 'failed', worktree, attempts: 1 });
});

test("the task's own files never count, and a closed task is verified again only when asked", async () => {
  const rest = `${SCOPE}[output]\nreport-fields-required = ["summary"]`;
  const { workspace, store, verify } = setUp(rest);
  writeFiles(workspace, { 'my task.toml': taskFile('edit-local', rest), 'src/new.txt': 'x' });
  expect((await verify(workspace)).failures).toEqual({ 'output::report-format': expect.stringContaining('review.md') });

  writeFiles(workspace, { '.claude/agents/one/review.md': 'Summary: done' });
  await expect(verify(workspace)).rejects.toThrow('already closed as failed');
  expect(await verify(workspace, { again: true })).toMatchObject({ exitCode: 0, is_clean: true, failed: [] });
  expect(getTask(store, 'one')).toMatchObject({ status: 'done', summary: 'verify passed (6 capabilities)' });
});

test('a commit on the default branch itself, or one that was undone, is still noticed', async () => {
  const { workspace, worktree, verify } = setUp();
  git(worktree, 'commit', '--allow-empty', '--message=Undone');
  git(worktree, 'reset', 'HEAD~');
  expect((await verify(worktree)).failures).toEqual({ 'policy::no-git-ops': 'commit: Undone' });

  git(workspace, 'branch', '-m', 'main');
  writeFiles(workspace, { 'docs/b.md': 'changed' });
  git(workspace, 'commit', '--all', '--message=On main');
  expect((await verify(workspace, { again: true })).failures[OUTSIDE]).toBe('docs/b.md');
});

test("nothing in the repository's configuration runs, and neither it nor the index hides a change", async () => {
  const { workspace, worktree, verify } = setUp();
  const tools = makeFolder(onTestFinished, { hook: '#!/bin/sh\ntouch "$0.ran"\ncat' });
  chmodSync(join(tools, 'hook'), 0o755);
  await nextTick();
  writeFiles(worktree, {
    'docs/b.md': 'changed',
    'excluded.txt': 'x',
    'docs/.gitignore': '*',
    '.venv/.gitignore': '*',
  });
  git(worktree, 'update-index', '--assume-unchanged', 'docs/b.md');
  writeFiles(workspace, { '.git/info/exclude': 'excluded.txt', '.git/info/attributes': '* filter=x diff=x' });
  for (const key of ['core.fsmonitor', 'core.pager', 'filter.x.clean', 'filter.x.smudge', 'diff.x.textconv'])
    git(workspace, 'config', key, `'${tools}/hook'`);

  expect((await verify(worktree)).failures).toEqual({ [OUTSIDE]: 'docs/.gitignore\ndocs/b.md\nexcluded.txt' });
  expect(existsSync(join(tools, 'hook.ran'))).toBe(false);
});

test('converted line ends are no change, and a workspace may be one folder of its repository', async () => {
  const repository = makeRepository(onTestFinished, {
    '.gitattributes': '*.md text eol=crlf',
    'app/docs/b.md': 'b\r\n',
  });
  const { spawn, verify } = recordsFor(join(repository, 'app'));
  spawn(taskFile('edit-local', SCOPE));
  const worktree = addWorktree(repository);
  await nextTick();
  writeFiles(worktree, { 'app/src/a.txt': 'x', 'other/d.txt': 'x' });
  expect((await verify(worktree)).failures).toEqual({
    [OUTSIDE]: '../other/d.txt',
    'merge::workspace': '../other/d.txt',
  });
});

test('commands run in the sandbox, on the work and on its merge with the workspace as it is now', async () => {
  const check = 'touch made; grep -q one src/a.txt && ! grep five src/a.txt && echo "# pass 2"';
  const { workspace, worktree, verify } = setUp(`[verification]\ncommands = ['${check}']\ntest-count-min = 2`);
  writeFiles(worktree, { 'src/a.txt': 'one\n2\n3\n4\n5\n' });
  const clean = await verify(worktree);
  expect(clean.passed).toEqual(expect.arrayContaining(['quality::tests-green', 'merge::workspace']));
  expect(clean.skipped).toContainEqual({
    capability: 'quality::cargo-check-green',
    reason: 'this is not a Cargo project',
  });
  expect([worktree, workspace].filter((folder) => existsSync(join(folder, 'made')))).toEqual([]);

  writeFiles(workspace, { 'src/a.txt': '1\n2\n3\n4\nfive\n' });
  expect((await verify(worktree, { again: true })).failed).toEqual([
    {
      capability: 'quality::tests-green',
      reason: expect.stringMatching(/^merged with the workspace, .* failed with exit 1$/),
      detail: `$ ${check}\nfive`,
    },
  ]);
  writeFiles(workspace, { 'src/a.txt': 'uno\n2\n3\n4\n5\n' });
  expect((await verify(worktree, { again: true })).failures).toEqual({ 'merge::workspace': 'src/a.txt' });
});

test("a check's output has masks for the workspace's secrets", async () => {
  const { workspace, worktree, verify } = setUp("[verification]\ncommands = ['cat src/a.txt; false']");
  writeFiles(workspace, { '.env': `TOKEN=${randomText('check')}` });
  writeFiles(worktree, { 'src/a.txt': `got ${randomText('check')}\n` });
  expect(starred((await verify(worktree)).failed[0].detail)).toBe('$ cat src/a.txt; false\ngot *');
});

test("an auditor is not blamed for the writer's changes, only for its own", async () => {
  const { workspace, worktree, store, spawn, verify } = setUp();
  writeFiles(worktree, { 'src/a.txt': 'mended' });
  await verify(worktree);
  await nextTick();
  const { record } = spawn(readFileSync(join(workspace, 'tasks/one-auditor/task.stub.toml'), 'utf8'));
  const sha = `body-sha: ${getTask(store, 'one').workSha}`;
  expect(record.prompt).toContain(sha);
  const points = 'Diff coverage, test evidence, scope, required fields, size limits, blockers.';
  const report = `${points}\nverdict: PASS\nfindings: none\n${sha}\naudited-agent: one`;
  writeFiles(worktree, { '.claude/agents/one-auditor/review.md': report });
  expect((await verify(worktree, { id: record.id })).failures).toEqual({ 'verify::fork-audit': 'src/a.txt' });
  writeFiles(worktree, { '.claude/agents/one-auditor/review.md': `I read src/a.txt.\n${report}` });
  expect(await verify(worktree, { id: record.id, again: true })).toMatchObject({ exitCode: 0, skipped: [] });

  rmSync(join(worktree, 'docs/b.md'));
  expect((await verify(worktree, { id: record.id, again: true })).failures).toEqual({
    'scope::read-only': 'docs/b.md',
  });

  await verify(worktree, { again: true });
  expect((await verify(worktree, { id: record.id, again: true })).failures).toMatchObject({
    'verify::fork-audit': 'it passes one, which failed its checks',
  });
});

test("an ignored file in an outside agent's worktree cannot make a check pass", async () => {
  const { worktree, verify } = setUp('[verification]\ncommands = ["cat out/planted"]');
  writeFiles(worktree, { 'out/planted': 'x' });
  expect((await verify(worktree)).failed).toMatchObject([{ reason: expect.stringMatching(/^merged with/) }]);
});

test('a failure anywhere in a pipeline fails the check', async () => {
  const { worktree, verify } = setUp('[verification]\ncommands = ["[[ a == b ]] | tail"]');
  expect((await verify(worktree)).failed).toMatchObject([{ reason: '"[[ a == b ]] | tail" failed with exit 1' }]);
});

test('work is not judged by a check that could not see a tracked file', async () => {
  const { worktree, store, verify } = setUp('[verification]\ncommands = ["test ! -e src/bad.pem"]');
  writeFiles(worktree, { 'src/bad.pem': 'Not a key.' });
  git(worktree, 'add', 'src/bad.pem');
  await expect(verify(worktree)).rejects.toThrow('src/bad.pem. A person can allow the real shell');
  expect(getTask(store, 'one')).toMatchObject({ status: 'running', attempts: 0 });
});

test('staged work is checked over the layers beneath it, and too few tests fail', async () => {
  const rest = `${SCOPE}[verification]\ncommands = ["cat docs/theirs src/mine"]\ntest-count-min = 3`;
  const { workspace, store, record, verifier } = setUp(rest);
  const below = createLayer(store, null);
  const own = createLayer(store, below);
  const stage = (layerId, path, text) =>
    commitChanges(store, { workspace, layerId }, [fileWrite(`/workspace/${path}`, text)]);
  stage(below, 'docs/theirs', '# pass 1\n');
  stage(own, 'src/mine', '# pass 1\n');
  const { checks } = await runChecks(
    verifier,
    record,
    stagedWork(store, workspace, own, ''),
    new AbortController().signal,
  );
  expect(checks.filter(({ status }) => status === 'failed')).toMatchObject([
    { reason: '2 tests passed, and the task needs 3' },
  ]);
});

test('a folder that is no worktree is refused, and the task stays running', async () => {
  const { store, verify } = setUp();
  await expect(verify(makeFolder(onTestFinished))).rejects.toThrow('not in a git repository');
  expect(getTask(store, 'one').status).toBe('running');
});
