import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { realWorld } from '../real-shell/deck.ts';
import { attach } from '../support/deck.ts';
import { git, makeFolder, writeFiles } from '../support/folders.ts';
import { makeForge } from '../support/forge.ts';
import { admiral, handIn, isAdmiral, leaderRequests } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { finding, findings } from '../workflows/planning/play.ts';

const FIND = workflowFiles('find', [{ id: 'change', type: 'diff', target: '{{args.target}}' }], { args: ['target?'] });

function commit(workspace, files) {
  writeFiles(workspace, files);
  git(workspace, 'add', '.');
  git(workspace, 'commit', '-qm', 'Change');
}

/** main has moved on since the branch `fix` left it. */
async function project(respond = admiral, env = {}) {
  const world = await realWorld({ files: { ...FIND, 'double.sh': 'echo $(($1 * 2))\n' }, respond, env });
  const { workspace } = world;
  git(workspace, 'switch', '-qc', 'fix');
  commit(workspace, { 'double.sh': 'echo $((${1#-} * 2))\n' });
  commit(workspace, { 'é b.txt': 'b\n' });
  git(workspace, 'switch', '-q', 'main');
  commit(workspace, { 'later.txt': 'later\n' });
  const deck = attach(world);
  const resultOf = async ({ leaders }) => (await deck.invoke('leaders.view', { leaderId: leaders[0].id })).result;
  const find = async (target) => resultOf(await deck.run('find', { args: target ? { target } : {} }));
  return { ...deck, resultOf, find };
}

test('a branch, a range and a commit each give their own files', async () => {
  const { find } = await project();
  expect(await find('fix')).toMatchObject({
    summary: '2 files in the branch fix (2 commits)',
    files: ['double.sh', 'é b.txt'],
  });
  expect((await find('main..fix~1')).files).toEqual(['double.sh']);
  expect((await find('HEAD')).files).toEqual(['later.txt']);
  expect((await find('HEAD~1')).files).toContain('double.sh');
});

test('without a target it takes staged work, then uncommitted edits, then the branch', async () => {
  const deck = await project();
  git(deck.workspace, 'switch', '-q', 'fix');
  expect(await deck.find()).toMatchObject({
    summary: expect.stringContaining('the branch fix'),
    guide: expect.not.stringContaining('git restore'),
  });
  writeFiles(deck.workspace, { 'double.sh': '', 'new.txt': 'new\n' });
  expect(await deck.find()).toMatchObject({
    summary: '2 files in the uncommitted edits',
    files: ['double.sh', 'new.txt'],
  });

  const sessionId = await deck.session();
  await deck.say(sessionId, '$ echo a > staged.txt');
  const { runId } = await deck.invoke('runs.request', { workspace: deck.workspace, name: 'find', args: {}, sessionId });
  await deck.approve(runId);
  expect((await deck.resultOf(await deck.rest(runId))).files).toEqual(['staged.txt']);
});

test.each(['agent', 'person'])("a round sees the edits of the %s's script that launched it", async (who) => {
  const script = 'echo a > late.txt; workflow run find --arg target=staged; sleep 0.5';
  const deck = await project((request) => (request.last.text === 'Review.' ? { scripts: [script] } : admiral(request)));
  await deck.say(await deck.session({ profile: 'admiral' }), who === 'agent' ? 'Review.' : `$ ${script}`);
  const [{ id: runId }] = await deck.invoke('runs.list', { workspace: deck.workspace, limit: 1 });
  await deck.approve(runId);
  expect((await deck.resultOf(await deck.rest(runId))).files).toEqual(['late.txt']);
});

test('a script that goes on to wait for its run does not hold the run up', async () => {
  const script =
    'workflow run find --arg target=fix; until workflow runs | grep -q completed; do sleep 0.2; done; ask-user Ready?';
  const deck = await project((request) => (request.last.text === 'Review.' ? { scripts: [script] } : admiral(request)));
  await deck.say(await deck.session({ profile: 'admiral' }), 'Review.');
  const [{ id: runId }] = await deck.invoke('runs.list', { workspace: deck.workspace, limit: 1 });
  await deck.approve(runId);
  await expect
    .poll(async () => (await deck.invoke('runs.status', { runId })).status, { timeout: 30_000 })
    .toBe('completed');
  await expect
    .poll(() => deck.invoke('needs.list'), { timeout: 30_000 })
    .toContainEqual(expect.objectContaining({ kind: 'question' }));
}, 60_000);

test('a large change is split among at most four reviewers', async () => {
  const { workspace, find } = await project();
  const names = 'abcdefghijkl'.split('');
  commit(workspace, Object.fromEntries(names.map((name) => [name, 'line\n'.repeat(400)])));
  expect((await find('HEAD')).parts.map(({ files }) => files.join(''))).toEqual(['abc', 'def', 'ghi', 'jkl']);
});

test.each([
  [{}, 'stopped', 'There is nothing to review'],
  [{ target: 'staged' }, 'stopped', 'There is nothing to review'],
  [{ target: 'fix..fix' }, 'stopped', 'There is nothing to review'],
  [{ target: '--output=x' }, 'failed', 'no branch or commit "--output=x"'],
  [{ target: '#7' }, 'failed', 'no remote'],
])('a review of %j ends as %s and starts no reviewer', async (args, status, reason) => {
  const deck = await project();
  expect(await deck.run('review', { args })).toMatchObject({
    status,
    reason: expect.stringContaining(reason),
    allowance: { used: { leaders: 0 } },
  });
  expect(leaderRequests(deck.server)).toEqual([]);
});

test('a branch that is not checked out is read and reproduced as its guide says', async () => {
  const deck = await project((request) => {
    if (isAdmiral(request)) return admiral(request);
    const brief = request.messages[0].text;
    if (brief.startsWith('You are reviewing')) return handIn(findings([finding('The sign is lost')]));
    const restore = /`(git restore [^`]+)`/.exec(brief)[1];
    const script = `${restore}\nn=-2; [ -z "$CONTROL" ] || n=2\ngot=$(bash double.sh $n); echo "$n gave $got"; [ $got = $((n * 2)) ]`;
    return handIn({
      finding_id: 'f1',
      verdict: 'confirmed',
      evidence: [],
      reason: 'Seen.',
      reproduction: { script, symptom: '-2 gave 4' },
    });
  });
  const run = await deck.run('review', { args: { target: 'fix' } });
  expect(run).toMatchObject({ status: 'completed', changedFiles: [] });
  expect(run.leaders.map(({ gist }) => gist)).toEqual(['2 changed files', '1 finding', 'confirmed, reproduced']);
  expect(git(deck.workspace, 'status', '--short')).toBe('');

  const script = `set -e\ngit restore --source=fix --worktree -- :/\n[ -n "$CONTROL" ] || { echo got $((2 + 2)); exit 1; }`;
  expect(await deck.invoke('checks.reproduce', { runId: run.id, script, symptom: 'got 4' })).toMatchObject({
    outcome: 'broken',
    reason: expect.stringContaining("project's files removed"),
  });

  const fix = () => deck.invoke('runs.fix', { runId: run.id, numbers: [], note: '' });
  await expect(fix()).rejects.toThrow(/which main lacks. Check out the work that was reviewed first/);
  for (const lines of [['switch -q fix'], ['switch -q main', 'merge -q --squash fix', 'commit -qm Squash']]) {
    for (const line of lines) git(deck.workspace, ...line.split(' '));
    const { runId, managerId } = await fix();
    expect(managerId).toBe(run.managerId);
    await deck.invoke('runs.cancel', { runId });
  }
}, 60_000);

test('a pull request is fetched only once the person allows it, and moves no branch', async () => {
  const bin = makeFolder(onTestFinished, { gh: `#!/bin/sh\necho '{"title":"Add c","body":"","baseRefName":"fix"}'\n` });
  chmodSync(join(bin, 'gh'), 0o755);
  const deck = await project(admiral, { PATH: `${bin}:${process.env.PATH}` });
  const { workspace } = deck;
  const { remote } = makeForge(onTestFinished, workspace);
  git(workspace, 'push', '-q', 'origin', 'fix');
  const theirs = makeFolder(onTestFinished);
  git(theirs, 'clone', '-qb', 'fix', remote, '.');
  commit(theirs, { 'c.txt': 'c\n' });
  git(theirs, 'push', '-q', 'origin', 'HEAD:refs/pull/7/head');
  const [head, refs] = [git(theirs, 'rev-parse', 'HEAD').trim(), git(workspace, 'show-ref')];

  const decided = async (target, verdict) => {
    const runId = await deck.start('find', { args: { target } });
    const need = await deck.store.until(() =>
      deck.engine.read('needs.list', {}).find(({ kind }) => kind === 'approval'),
    );
    expect(need.title).toBe('Fetch pull request 7 from origin');
    await deck.invoke('needs.decide', { needId: need.id, verdict });
    return deck.rest(runId);
  };
  expect(await decided('#7', 'deny')).toMatchObject({
    status: 'failed',
    reason: expect.stringContaining('did not allow'),
  });
  expect(() => git(workspace, 'cat-file', '-t', head)).toThrow('cat-file');

  expect(await deck.resultOf(await decided('https://github.com/acme/shop/pull/7/files', 'once'))).toMatchObject({
    summary: '1 file in pull request 7, into fix (1 commit)',
    guide: expect.stringContaining('Add c'),
  });
  expect(git(workspace, 'show-ref')).toBe(refs);
  const elsewhere = await deck.run('find', { args: { target: 'https://github.com/other/shop/pull/7' } });
  expect(elsewhere.reason).toContain('No remote of this repository');
});
