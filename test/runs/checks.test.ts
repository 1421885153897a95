import { expect, onTestFinished, test } from 'vitest';
import { atTerminal, quarterdeck } from '../support/command-line.ts';
import { attach, makeWorld, openDeck } from '../support/deck.ts';
import { makeRepository } from '../support/folders.ts';
import { FAILING_PROJECT, implementTeam, partOf, writeFix } from '../support/implement-team.ts';
import { isAdmiral, leaderRequests, team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { BROKEN, leaderNamed, run } from './build-team.ts';

const CHECK = 'node test/basket.test.js';
const notes = ({ rail }) => rail.map(({ id, status }) => `${id} ${status}`).join(', ');

/** Answers every approval so, until the run has ended or waits at a checkpoint. */
async function attend(deck, runId, verdict) {
  const stop = deck.store.onChange(async () => {
    const need = (await deck.invoke('needs.list')).find(({ kind }) => kind === 'approval');
    // Another change may have had it answered already.
    if (need) await deck.invoke('needs.decide', { needId: need.id, verdict }).catch(() => {});
  });
  const view = () => deck.invoke('runs.view', { runId });
  const rests = ({ synthesis, checkpoint }) => synthesis !== null || checkpoint?.decider === 'person';
  await expect.poll(async () => rests(await view()), { timeout: 50_000 }).toBe(true);
  stop();
  return deck.rest(runId);
}

async function implement(script, verdict = 'always') {
  const world = await makeWorld(implementTeam({ checks: [CHECK], ...script }));
  const deck = attach({ ...world, workspace: makeRepository(onTestFinished, FAILING_PROJECT) });
  return { deck, ended: await attend(deck, await deck.start('implement', { args: { goal: 'Pass.' } }), verdict) };
}

const halfDone = (part) => (part === 'total' ? writeFix(part) : 'true');

test('a failed check goes to a mender though the review found nothing, and is run again', async () => {
  const { deck, ended } = await implement({ build: halfDone, mend: writeFix('format') });
  const briefs = [...new Set(leaderRequests(deck.server).map(({ messages }) => messages[0].text))];
  expect(notes(ended)).toContain(
    'check not_passed, review completed, mend completed, recheck completed, rereview completed',
  );
  expect(ended).toMatchObject({
    status: 'completed',
    changedFiles: ['src/format.js', 'src/total.js'],
    checks: { summary: `The checks passed: "${CHECK}" passed (failed before the change).` },
  });
  expect(briefs.at(-2)).toMatch(/<checks_after>[^]*'425' !== '\$4\.25'/);
  expect(briefs.at(-1)).toMatch(/^You are reviewing the last edits[^]*'425' !== [^]*<checks_after>[^]*"passed"/);
  const sidebar = await deck.invoke('sessions.descendants', { sessionId: ended.managerId });
  expect(sidebar.filter(({ status }) => status !== 'completed')).toMatchObject([
    { title: 'Baseline checks', status: 'not_passed' },
    { title: 'Check the merged work', status: 'not_passed' },
  ]);

  const checksNow = async () => (await deck.invoke('runs.view', { runId: ended.id })).checks.outcome;
  await deck.invoke('changes.apply', { id: ended.id, paths: ['src/total.js'] });
  expect(await checksNow()).toBe('passed');
  await deck.invoke('changes.discard', { id: ended.id, paths: ['src/format.js'] });
  expect(await checksNow()).toBe('outdated');
}, 60_000);

test("a Reviser's edit outdates the checks that passed, and running them again finds what it broke", async () => {
  const { deck, ended } = await implement({ mend: 'echo > src/total.js' });
  expect(ended.checks.outcome).toBe('passed');
  await deck.invoke('changes.comment', { id: ended.id, path: 'src/total.js', side: 'after', line: 1, text: 'More.' });
  await deck.settled(ended.managerId);
  const { stdout } = await quarterdeck(deck, 'changes', 'list', ended.id);
  expect(stdout).toMatch(/Mend total, Reviser\n.*was not run on the latest changes \(earlier it passed\)/);

  const calls = leaderRequests(deck.server).length;
  await deck.invoke('runs.recheck', { runId: ended.id });
  const rechecked = await deck.rest(ended.id);
  expect(rechecked).toMatchObject({
    status: 'failed',
    reason: `The checks failed: "${CHECK}" failed with exit 1 (failed before the change too).`,
    synthesis: ended.synthesis,
    leaderCount: ended.leaderCount,
  });
  expect(notes(rechecked)).toBe(`${notes(ended)}, check not_passed`);
  expect(leaderRequests(deck.server)).toHaveLength(calls);
  expect(deck.server.requests.at(-1).last.text).toContain(rechecked.reason);
}, 60_000);

const GATE = workflowFiles('gate', [{ id: 'check', type: 'checks', commands: ['true'] }, { id: 'wrap' }]);

test('a check that was denied can be run again, even after a try that was cancelled', async () => {
  const deck = await openDeck(team(), { files: GATE });
  const { id: runId, status } = await attend(deck, await deck.start('gate'), 'deny');
  expect(status).toBe('failed');

  await deck.invoke('runs.recheck', { runId });
  expect(await deck.rest(runId)).toMatchObject({ status: 'running_round', canRecheck: false });
  await deck.invoke('runs.cancel', { runId });
  expect(await deck.rest(runId)).toMatchObject({ status: 'cancelled', canRecheck: true });

  await deck.invoke('runs.recheck', { runId });
  const passed = await attend(deck, runId, 'once');
  expect(passed).toMatchObject({ status: 'completed', reason: null, checks: { outcome: 'passed' } });
  expect(notes(passed)).toBe('check not_passed, wrap completed, check completed');
});

test('running its checks again cannot complete a run that was stopped', async () => {
  const deck = await openDeck(team(), { files: GATE });
  const { id: runId } = await attend(deck, await deck.start('gate', { hold: true }), 'deny');
  await deck.invoke('runs.decide', { runId, revision: 1, action: 'stop', reason: '' });
  await expect(deck.invoke('runs.recheck', { runId })).rejects.toThrow('this one is stopped');
  expect(await deck.rest(runId)).toMatchObject({ status: 'stopped', canRecheck: false });
});

test('discarding what the manager has staged under the run outdates its checks', async () => {
  const rounds = [
    { id: 'work', profile: 'coder' },
    { id: 'check', type: 'checks', commands: ['true'] },
  ];
  const deck = await openDeck(team({ work: run('echo a > a.txt') }), { files: workflowFiles('gate', rounds) });
  const { id, managerId, checks } = await attend(deck, await deck.start('gate'), 'once');
  expect(checks.outcome).toBe('passed');
  await deck.say(managerId, '$ echo b > b.txt');
  await deck.invoke('changes.discard', { id: managerId });
  expect((await deck.rest(id)).checks.outcome).toBe('outdated');
  expect((await deck.say(managerId, '$ workflow runs')).output.stdout).toContain('completed (checks outdated)');
});

test("a real program's write outside its builder's files is not staged", async () => {
  const stray = `node -e "require('fs').writeFileSync('test/basket.test.js', '')"`;
  const { deck, ended } = await implement({ checks: [], build: (part) => `${writeFix(part)}\n${stray}` });
  const heard = deck.server.requests.findLast(partOf).last.text;
  expect(heard).toContain("basket.test.js cannot be changed: it is not among your work item's files");
  expect(ended.changedFiles).toEqual(['src/format.js', 'src/total.js']);
}, 60_000);

test('a run whose check still fails has failed, whatever its leaders claim', async () => {
  const { deck, ended } = await implement({ build: halfDone });
  const reason = `The checks failed: "${CHECK}" failed with exit 1 (failed before the change too).`;
  expect(ended).toMatchObject({ status: 'failed', reason });
  expect(deck.server.requests.findLast(isAdmiral).last.text).toContain(reason);
}, 60_000);

test.each([
  ['was denied', {}, 'failed', `The work is not fully checked: "${CHECK}" could not be run.`],
  ['does not exist', { checks: [] }, 'completed', 'No check was run: the changes are untested.'],
])('a run says so when its check %s, and nobody is sent to mend that', async (_, script, status, reason) => {
  const { ended } = await implement(script, 'deny');
  expect(ended).toMatchObject({ status, reason });
  expect(notes(ended)).toContain('mend skipped, recheck skipped');
});

test("a workflow's own commands call no model and leave no files, and changes that are kept later outdate them", async () => {
  const commands = ["echo 'a b' > left.txt", 'false | cat'];
  const deck = await openDeck(team({ work: run('echo a > a.txt', () => BROKEN) }), {
    files: workflowFiles('gate', [
      { id: 'work', profile: 'coder' },
      { id: 'check', type: 'checks', commands },
    ]),
  });
  const ended = await attend(deck, await deck.start('gate'), 'once');
  expect(ended.checks.results.map(({ outcome }) => outcome)).toEqual(['passed', 'failed']);
  expect(leaderNamed(ended, 'check')).toMatchObject({ gist: '1 of 2 failed', usage: { tokens: 0 } });
  expect(ended.changedFiles).toEqual([]);

  await deck.invoke('leaders.keepChanges', { leaderId: leaderNamed(ended, 'work').id });
  expect((await deck.rest(ended.id)).checks).toMatchObject({
    outcome: 'outdated',
    summary: expect.stringContaining('was not run on the latest changes (it passed before them)'),
  });
});

test('implement runs from a terminal, asks once for the tests, and says how to apply its work', async () => {
  const world = await makeWorld(implementTeam({ checks: [CHECK] }));
  world.workspace = makeRepository(onTestFinished, FAILING_PROJECT);
  const terminal = atTerminal(world, 'workflow', 'run', 'implement', '--arg', 'goal=Pass.');
  await terminal.answer('[y/N]', 'y\n');
  await terminal.answer(CHECK, '');
  await terminal.answer('Allow it', 'a\n');
  const { code, stdout } = await terminal.ended;
  expect(stdout).toMatch(
    /started +Baseline[^]*Allow it[^]*1 failed[^]*1 passed[^]*The checks passed[^]*quarterdeck changes apply/,
  );
  expect(code).toBe(0);
}, 60_000);
