import { expect, onTestFinished, test } from 'vitest';
import { giveConsent } from '../../src/main/core/approvals/consent.ts';
import { openNeed } from '../../src/main/core/approvals/needs.ts';
import { approvalStillNeeded } from '../../src/main/tools/real-shell/host-approval.ts';
import { appendEvent, latestEventId } from '../../src/main/sessions/events.ts';
import { writeEntry } from '../../src/main/sessions/journal.ts';
import { attach, makeWorld } from '../support/deck.ts';
import { makeRepository } from '../support/folders.ts';
import { handIn, team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { run } from './build-team.ts';

const CONSENT = { shell: { real_shell: 'always' } };
const checks = (id, ...commands) => ({ id, type: 'checks', commands });
const outcomes = (ended) => ended.checks.results.map(({ outcome }) => outcome);

async function worldOf(rounds, { leaders = {}, files = {}, settings = CONSENT } = {}) {
  const world = await makeWorld(team(leaders), { settings });
  const all = { '.gitignore': 'out\n', ...workflowFiles('gate', rounds), ...files };
  return { ...world, workspace: makeRepository(onTestFinished, all) };
}

async function nextApproval(deck) {
  const approvals = async () => (await deck.invoke('needs.list')).filter(({ kind }) => kind === 'approval');
  await expect.poll(approvals, { timeout: 20_000 }).toHaveLength(1);
  return (await approvals())[0];
}

const allowNext = async (deck) =>
  deck.invoke('needs.decide', { needId: (await nextApproval(deck)).id, verdict: 'once' });

test('with consent nothing is asked, and builders and checks share what they install and build', async () => {
  const rounds = [
    checks('baseline', 'mkdir -p out && echo built >> out/log'),
    { id: 'work', profile: 'coder' },
    checks('check', 'cat out/log out/installed'),
  ];
  const leaders = { work: run('cp out/log out/installed') };
  const ended = await attach(await worldOf(rounds, { leaders })).run('gate');
  expect(ended.checks.results.at(-1)).toMatchObject({ outcome: 'passed', output: 'built\nbuilt' });
  expect(ended.changedFiles).toEqual([]);
});

test("no check sees another's edits to sources, and a round that fails cannot break the run's dependencies", async () => {
  const rounds = [
    { id: 'work', profile: 'coder' },
    checks('wreck', 'echo changed > a.txt', 'cat a.txt', 'rm -r out; false'),
    checks('check', 'cat out/installed'),
  ];
  const leaders = { work: run('mkdir out; echo installed > out/installed') };
  const ended = await attach(await worldOf(rounds, { leaders, files: { 'a.txt': 'as it was' } })).run('gate');
  expect(ended.checks.results.map(({ output }) => output)).toEqual(['', 'as it was', '', 'installed']);
});

test('what a failed round built joins the run, but not an install that it left half done', async () => {
  const rounds = [
    { id: 'work', profile: 'coder' },
    checks('fail', 'mkdir out; echo built > out/a; rm node_modules/b; echo half > node_modules/a; false'),
    checks('check', 'cat out/a node_modules/*'),
  ];
  const leaders = { work: run('mkdir node_modules; echo whole | tee node_modules/a node_modules/b') };
  const ended = await attach(await worldOf(rounds, { leaders })).run('gate');
  expect(ended.checks.results.at(-1).output).toBe('built\nwhole\nwhole');
});

test('a program that is not installed did not run, but one that a script lacks is a failure', async () => {
  const ended = await attach(await worldOf([checks('check', 'no-such-tool test', 'sh -c no-such-tool')])).run('gate');
  expect(ended.checks.results).toMatchObject([
    { outcome: 'not_run', exit_code: null, output: expect.stringContaining('not on the PATH') },
    { outcome: 'failed', exit_code: 127 },
  ]);
});

const SECRET = 'q8Zk3vLm9Xw2Rt7Yb4Nc';
const TRACKED_SECRET = { 'fixtures/.env': `API_TOKEN=${SECRET}\n` };
const FAILS_ON_THE_FILE = 'if test -e fixtures/.env; then cat fixtures/.env; exit 1; fi';

test('a check that could not see a tracked file has not passed, and everyone is told which and what to do', async () => {
  const deck = attach(await worldOf([checks('check', FAILS_ON_THE_FILE)], { files: TRACKED_SECRET, settings: {} }));
  const runId = await deck.start('gate');
  await allowNext(deck);
  const ended = await deck.rest(runId);
  const advice = expect.stringMatching(/fixtures\/\.env\. A person can allow the real shell/);
  expect(ended).toMatchObject({ status: 'failed', reason: advice, leaders: [{ gist: '1 incomplete' }] });
  expect(ended.checks.results).toMatchObject([{ outcome: 'not_run', withheld: ['fixtures/.env'], output: advice }]);
  expect(deck.server.requests.at(-1).last.text).toEqual(advice);

  giveConsent(deck.store, deck.workspace);
  await deck.invoke('runs.recheck', { runId });
  expect(outcomes(await deck.rest(runId))).toEqual(['failed']);
});

test('with consent a check sees tracked secrets, and their values are masked in its output', async () => {
  const ended = await attach(await worldOf([checks('check', FAILS_ON_THE_FILE)], { files: TRACKED_SECRET })).run(
    'gate',
  );
  expect(ended.checks.results).toMatchObject([
    { outcome: 'failed', output: expect.stringMatching(/^API_TOKEN=MASKED/) },
  ]);
  expect(JSON.stringify(ended)).not.toContain(SECRET);
});

test('output shows while a check runs, and a restart repeats only that check, without asking again', async () => {
  const slow = 'echo begun; sleep 1';
  const world = await worldOf([checks('check', 'true', slow)], { settings: {} });
  const first = attach(world);
  const runId = await first.start('gate');
  await allowNext(first);
  const { id: needId, sessionId } = await nextApproval(first);
  await first.invoke('needs.decide', { needId, verdict: 'once' });
  await expect
    .poll(() => first.engine.services.outputs.of(sessionId, null), { timeout: 20_000, interval: 10 })
    .toBe(`$ ${slow}\nbegun\n`);
  await first.close();

  const second = attach(world);
  expect(outcomes(await second.rest(runId))).toEqual(['passed', 'passed']);
  expect(await second.events(sessionId)).toMatchObject([{ kind: 'input' }, { script: 'true' }, { script: slow }]);
});

test('a command that is too long to read is not put to the person', async () => {
  const rounds = [{ id: 'plan' }, { id: 'check', type: 'checks', over: 'all(plan.checks)' }];
  const leaders = { plan: () => handIn({ checks: [`echo ${'a'.repeat(20_001)}`] }) };
  const ended = await attach(await worldOf(rounds, { leaders, settings: {} })).run('gate');
  expect(ended.checks.results).toMatchObject([{ outcome: 'not_run', output: expect.stringContaining('in a file') }]);
});

test('a checks round takes no leader slot', async () => {
  const deck = attach(await worldOf([checks('before', 'true'), { id: 'work' }, checks('after', 'true')]));
  const ended = await deck.run('gate', { maxTotalLeaders: 1 });
  expect(ended).toMatchObject({ status: 'completed', leaderCount: 1, allowance: { used: { leaders: 1 } } });
});

test('cancelling a checks round withdraws what it was asking', async () => {
  const deck = attach(await worldOf([checks('check', 'true')], { settings: {} }));
  const runId = await deck.start('gate');
  await nextApproval(deck);
  await deck.invoke('runs.cancel', { runId });
  expect(await deck.invoke('needs.list')).toEqual([]);
});

test('a round that version 0.1.0 left waiting at a call of host goes on, with one request at a time', async () => {
  const world = await worldOf([checks('check', 'true')], { settings: {} });
  const first = attach(world);
  const runId = await first.start('gate');
  const { sessionId, workspace } = await nextApproval(first);
  const { store } = first;
  const { managerId } = await first.rest(runId);
  await first.invoke('sessions.pause', { sessionId: managerId });
  store.transaction(() => {
    store.run('DELETE FROM alerts');
    store.run("DELETE FROM needs WHERE kind = 'approval'");
    const toolCalls = [{ id: 'call-1-0', name: 'bash', arguments: '{"script":"host true"}' }];
    const reply = { text: '', reasoning: '', toolCalls, stop: 'end' };
    appendEvent(store, sessionId, { kind: 'reply', reply, model: 'Quarterdeck' });
    const asked = approvalStillNeeded(
      { argv: ['true'], cwd: '', stdin: '', variables: {}, network: false },
      () => false,
    );
    const needId = openNeed(store, { ...asked, kind: 'approval', workspace, sessionId, runId });
    const slot = { sessionId, scriptKey: `${latestEventId(store)}-0`, position: 0 };
    writeEntry(store, slot, '', { state: 'asking', needId, subject: asked.subject, allowed: [] });
  });
  const old = await nextApproval(first);
  await first.close();

  const second = attach(world);
  await second.invoke('sessions.resume', { sessionId: managerId });
  await expect.poll(async () => (await nextApproval(second)).id).not.toBe(old.id);
  await allowNext(second);
  expect(await second.rest(runId)).toMatchObject({ status: 'completed', checks: { outcome: 'passed' } });
});
