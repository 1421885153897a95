import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Leases } from '../../src/main/sessions/leases.ts';
import { describeSets } from '../../src/shared/changes.ts';
import { describePreview, describeRun, whyNoSynthesis } from '../../src/shared/run-text.ts';
import { waitsOf } from '../../src/renderer/timeline/scale.ts';
import { workedMsOf } from '../../src/shared/work-time.ts';
import { quarterdeck } from '../support/command-line.ts';
import { attach, gate, makeWorld, openDeck } from '../support/deck.ts';
import { makeFolder, makeRepository } from '../support/folders.ts';
import { admiral, handIn, items, team } from '../support/team.ts';
import { fanOut, workflowFiles } from '../support/workflow-files.ts';

// What the window and the terminal say of a run must be true in every state that it can reach.

const statusOf = async (deck, sessionId) => (await deck.invoke('sessions.view', { sessionId })).status;
const solo = workflowFiles('solo', [{ id: 'only' }]);

const HOUR = 3_600_000;
function skipAnHour() {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + HOUR, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}

/** The names of the timeline's waits of about an hour, once it is seen that the hour is no work. */
function longWaitsOf(run) {
  expect(workedMsOf(run.leaders, Date.now())).toBeLessThan(HOUR / 2);
  return waitsOf(run, Date.now()).flatMap(({ name, from, to }) => (to - from > HOUR / 2 ? name : []));
}

async function continued(deck, { id: runId, revision }, action = 'continue') {
  await deck.invoke('runs.decide', { runId, revision, action, reason: '' });
  return deck.rest(runId);
}

test('"Retry all" starts every leader or none, and its refusal names the cap that all of them need', async () => {
  let isBroken = true;
  const work = () => (isBroken ? { status: 400 } : 'Done.');
  const deck = await openDeck(team({ scan: () => handIn(items(3)), work }), { files: fanOut() });
  const run = await continued(deck, await deck.run('fan', { hold: true, maxTotalLeaders: 6 }));
  const leaderIds = run.checkpoint.failures.map(({ leaderId }) => leaderId);
  await expect(deck.invoke('leaders.retryAll', { leaderIds })).rejects.toThrow(
    /^Nothing was retried\. It takes 3 leaders.* has 2 left.* raise the leader cap to 7/,
  );
  expect(await deck.rest(run.id)).toMatchObject({ leaderCount: 4, revision: run.revision });

  isBroken = false;
  await deck.invoke('runs.setLimits', { runId: run.id, limits: { ...run.allowance.limits, maxTotalLeaders: 8 } });
  await deck.invoke('leaders.retryAll', { leaderIds });
  expect(await deck.rest(run.id)).toMatchObject({ leaderCount: 7, checkpoint: { failures: [] } });
});

test('Stop during a review is not recorded as a refusal of the run', async () => {
  const deck = await openDeck(team(), { files: solo });
  const { runId, managerId } = await deck.invoke('runs.request', { workspace: deck.workspace, name: 'solo', args: {} });
  await deck.invoke('sessions.cancel', { sessionId: managerId });
  const run = await deck.rest(runId);
  expect(run).toMatchObject({ status: 'cancelled', decisions: [{ action: 'cancel' }] });
  expect(describeRun(run) + JSON.stringify(await deck.events(managerId))).not.toMatch(/declined/i);
});

test('the conversation of a stopped or cancelled run has no tick, until a later turn earns one', async () => {
  const deck = await openDeck(team({ scan: () => handIn(items(1)) }), { files: fanOut() });
  const { managerId } = await continued(deck, await deck.run('fan', { hold: true }), 'stop');
  expect(await statusOf(deck, managerId)).toBe('stopped');
  await deck.say(managerId, 'Thanks.');
  expect(await statusOf(deck, managerId)).toBe('completed');

  const { runId } = await deck.invoke('runs.request', {
    workspace: deck.workspace,
    name: 'fan',
    args: {},
    sessionId: managerId,
  });
  await deck.invoke('runs.cancel', { runId });
  expect(await statusOf(deck, managerId)).toBe('cancelled');
});

test('the time that a run stood still on its budget is no work', async () => {
  const heavy = { scripts: ['echo step'], usage: { input: 19_000, output: 10 } };
  const deck = await openDeck(team({ only: ({ last }) => (last.role === 'user' ? heavy : 'Done.') }), { files: solo });
  const { id, resumable, allowance } = await deck.run('solo', { budgetTokens: 20_000 });
  expect(resumable).toBe(true);

  skipAnHour();
  await deck.invoke('runs.resume', { runId: id, limits: { ...allowance.limits, budgetTokens: 99_000 } });
  const run = await deck.rest(id);
  expect(run.status).toBe('completed');
  expect(longWaitsOf(run)).toEqual(['Out of budget']);
});

test('the time that a leader waits for an answer is no work, while it waits and after', async () => {
  const only = ({ last }) => (last.role === 'user' ? { scripts: ['ask-user "Which one?"'] } : 'Done.');
  const deck = await openDeck(team({ only }), { files: workflowFiles('solo', [{ id: 'only', profile: 'coder' }]) });
  const { id } = await deck.run('solo');
  skipAnHour();
  expect(longWaitsOf(await deck.rest(id))).toEqual(['Waiting for you']);

  const [leader] = (await deck.rest(id)).leaders;
  expect((await deck.invoke('sessions.view', { sessionId: leader.id })).pausedAt).toBe(leader.pausedAt);

  const [question] = await deck.invoke('needs.list');
  await deck.invoke('needs.answer', { needId: question.id, text: 'The first.' });
  const run = await deck.rest(id);
  expect(run.status).toBe('completed');
  expect(longWaitsOf(run)).toEqual(['Waiting for you']);
});

test.each(['quit', 'died'])('the time after the app has %s is no work', async (ending) => {
  const reply = gate();
  const deck = await openDeck(team({ only: () => reply.pass('Done.') }), { files: solo });
  const id = await deck.start('solo');
  await reply.reached;
  // A process that dies lets go of nothing.
  if (ending === 'died') vi.spyOn(Leases.prototype, 'release').mockImplementationOnce(() => {});
  await deck.close();
  skipAnHour();
  reply.open();
  const run = await attach(deck).rest(id);
  expect(run.status).toBe('completed');
  expect(longWaitsOf(run)).toEqual(['App not running']);
});

test('a synthesis reads as being written, paused or written, and each verdict has its reasons', async () => {
  const writing = gate();
  const votes = ['confirmed', 'refuted'];
  const verify = () => {
    const verdict = votes.shift();
    return handIn({ finding_id: 'f1', verdict, reason: `I ${verdict}\nit.`, evidence: ['a.txt:1 shows it'] });
  };
  const deck = await openDeck(team({ verify, manager: (request) => writing.pass(admiral(request)) }), {
    files: workflowFiles('judge', [{ id: 'verify', type: 'verdict', fanout: 2, accept: 'all(verdict, confirmed)' }]),
  });
  const runId = await deck.start('judge', { maxConcurrency: 1 });
  const view = () => deck.invoke('runs.view', { runId });
  await writing.reached;
  const run = await view();
  expect(whyNoSynthesis(run)).toBe('Admiral is writing it.');
  expect(describeRun(run)).toMatch(/voted confirmed: I confirmed it\.\n +voted refuted: I refuted it\./);

  await deck.invoke('sessions.pause', { sessionId: run.managerId });
  expect(describeRun(await view())).toContain('Synthesis: Admiral is paused');
  await deck.invoke('sessions.resume', { sessionId: run.managerId });
  writing.open();
  expect(await deck.rest(runId)).toMatchObject({ synthesis: 'That is the report.', synthesisState: null });
});

test('agents that are paused, or wait for the person, are not said to be working', async () => {
  const second = gate();
  const edit = ({ last }) => (last.role === 'user' ? { scripts: ['echo 1 > a.txt'] } : 'Done.');
  const deck = await openDeck(team({ edit, next: () => second.pass('Done.') }), {
    files: workflowFiles('two', [{ id: 'edit', profile: 'coder' }, { id: 'next' }]),
  });
  const listing = async () => describeSets(await deck.invoke('changes.list', { workspace: deck.workspace }));
  const { id: runId, managerId, revision } = await deck.run('two', { hold: true });
  expect(await listing()).toContain('agents waiting for you');

  await deck.invoke('runs.decide', { runId, revision, action: 'continue', reason: '' });
  await second.reached;
  expect(await listing()).toContain('agents still working');

  await deck.invoke('sessions.pause', { sessionId: managerId });
  expect(await listing()).toContain('agents paused');
  expect((await listing()) + describeRun(await deck.invoke('runs.view', { runId }))).not.toMatch(/working|running/);
});

test('installing says what the workflow would replace, hide or be hidden by', async () => {
  const deck = await openDeck(team(), { files: solo });
  const effectsOf = async (name) => {
    const source = makeFolder(onTestFinished, workflowFiles(name, [{ id: 'only' }]));
    const folder = join(source, '.quarterdeck/workflows', name);
    return (await deck.invoke('workflows.preview', { workspace: deck.workspace, folder })).effects;
  };
  const saying = (words) => [expect.stringContaining(words)];
  const hides = saying('It hides the built-in workflow');
  expect(await effectsOf('fresh')).toEqual({ workspace: [], global: [] });
  expect(await effectsOf('audit')).toEqual({ workspace: hides, global: hides });
  expect(await effectsOf('solo')).toEqual({
    workspace: saying('It replaces the workspace workflow'),
    global: saying('Here it stays hidden by the workspace workflow'),
  });

  const broken = join(deck.workspace, '.quarterdeck/workflows/broken');
  mkdirSync(broken);
  writeFileSync(join(broken, 'WORKFLOW.md'), 'No frontmatter.');
  expect((await effectsOf('broken')).global).toEqual(saying('once that is repaired'));
});

test('a limit below what is used is refused, for a run and for a session', async () => {
  const reply = () => ({ text: 'Done.', usage: { input: 1000, output: 1000 } });
  const deck = await openDeck(team({ one: reply, manager: reply }), {
    files: workflowFiles('pair', [{ id: 'one', fanout: 2 }]),
  });
  const { id: runId, managerId, allowance } = await deck.run('pair');
  const set = (change) => deck.invoke('runs.setLimits', { runId, limits: { ...allowance.limits, ...change } });
  await expect(set({ maxTotalLeaders: 1 })).rejects.toThrow('cannot be 1, which is below the 2 already used');
  await expect(set({ budgetTokens: 7999 })).rejects.toThrow('cannot be 7,999, which is below the 8,000 already used');
  await expect(set({ budgetUsd: 0.01 })).rejects.toThrow('cannot be $0.01, which is below the $0.11 already used');
  const budget = { budgetTokens: 10, budgetUsd: null };
  await expect(deck.invoke('sessions.raiseBudget', { sessionId: managerId, budget })).rejects.toThrow('already used');
  expect((await deck.rest(runId)).allowance.limits).toEqual(allowance.limits);

  await set({ maxTotalLeaders: 2, budgetTokens: 8000 });
  expect((await deck.rest(runId)).allowance.limits).toMatchObject({ maxTotalLeaders: 2, budgetTokens: 8000 });
});

test('a round that calls no model is counted as no leader, before it runs and after', async () => {
  const rounds = [{ id: 'diff', type: 'diff' }, { id: 'read' }, { id: 'check', type: 'checks', commands: ['true'] }];
  const world = await makeWorld(team());
  const workspace = makeRepository(onTestFinished, { ...workflowFiles('mixed', rounds), 'a.txt': '1\n' });
  writeFileSync(join(workspace, 'a.txt'), '2\n');
  const deck = attach({ ...world, workspace });
  const { runId } = await deck.invoke('runs.request', { workspace, name: 'mixed', args: {} });
  const review = await deck.invoke('runs.review', { runId });
  expect(review.firstRoundLeaders).toBe(0);
  expect(describePreview(review, false).match(/(?<=Leaders: )\w+/g)).toEqual(['none', '1', 'none']);

  await deck.approve(runId, { hold: true });
  const run = await continued(deck, await deck.rest(runId));
  expect(run).toMatchObject({ leaderCount: 1, checkpoint: { round: 'check', leaders: [] } });
  expect(run.decisions.map(({ summary }) => summary)).toEqual([
    'Approved mixed: started diff',
    'Continued to read with 1 leader',
  ]);
  expect(describeRun(run)).toMatch(/check: proposed \(no leader\)[^]*Proposed: check$/m);

  await deck.invoke('runs.decide', { runId, revision: run.revision, action: 'continue', reason: '' });
  await deck.invoke('leaders.cancel', { leaderId: (await deck.rest(runId)).leaders.at(-1).id });
  expect(await deck.rest(runId)).toMatchObject({
    leaderCount: 1,
    reason: expect.stringMatching(/^The round check did not/),
  });
});

test('cancelling a manager at a terminal says that its run goes on', async () => {
  const working = gate();
  const deck = await openDeck(team({ look: () => working.pass('Seen.') }), {
    files: workflowFiles('one', [{ id: 'look' }]),
  });
  const runId = await deck.start('one');
  await working.reached;
  const { managerId } = await deck.invoke('runs.status', { runId });
  const cancel = async () => (await quarterdeck(deck, 'chat', 'cancel', managerId)).stderr;
  expect(await cancel()).toContain(`Its run goes on until: quarterdeck workflow cancel ${runId}`);
  working.open();
  expect((await deck.rest(runId)).status).toBe('completed');
  expect(await cancel()).toBe('');
});
