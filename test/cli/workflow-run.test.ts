import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { atTerminal, listedRuns, quarterdeck } from '../support/command-line.ts';
import { attach, gate, makeWorld } from '../support/deck.ts';
import { makeRepository } from '../support/folders.ts';
import { handIn, isAdmiral, items, team } from '../support/team.ts';
import { fanOut, workflowFiles } from '../support/workflow-files.ts';

const fanWorld = (rounds, settings) =>
  makeWorld(team({ scan: () => handIn(items(2)), ...rounds }), { files: fanOut(), settings });

test('the release-review folder of the Clarvis manual runs from a terminal, on a real repository', async () => {
  const world = await makeWorld((request) => {
    if (isAdmiral(request)) return `Blocker: ${/Notes say: (.*)/.exec(request.last.text)[1]}`;
    return request.last.role === 'user' ? { scripts: ['cat NOTES.md'] } : `Notes say: ${request.last.text}`;
  });
  world.workspace = makeRepository(onTestFinished, { 'NOTES.md': 'the migration is missing\n' });
  cpSync(
    join(import.meta.dirname, '../fixtures/release-review'),
    join(world.workspace, '.clarvis/workflows/release-review'),
    { recursive: true },
  );

  const terminal = atTerminal(world, 'workflow', 'run', 'release-review', '--arg', 'target=candidate');
  await terminal.answer('[y/N]', 'briefs\n');
  await terminal.answer('[y/N]', 'y\n');
  const { code, stdout } = await terminal.ended;
  const [review, briefs, run] = stdout.split('[y/N]');
  expect(review).toMatch(/Round 1: inspect[^]*\$25\.00/);
  expect(review).not.toContain('│');
  expect(briefs).toContain('Review candidate for release readiness');
  expect(run).toContain('Blocker: the migration is missing');
  expect(code).toBe(0);
  expect(await listedRuns(world)).toMatchObject([
    {
      id: expect.any(String),
      workflow: 'release-review',
      status: 'completed',
      revision: 1,
      usage: { tokens: expect.any(Number), usd: expect.any(Number) },
      leaders: [
        {
          id: expect.any(String),
          round: 'inspect',
          title: 'Review candidate',
          status: 'completed',
          result: 'Notes say: the migration is missing',
        },
      ],
    },
  ]);
});

test.each([
  ['Enter', '\n', 1, 'decline'],
  ['Ctrl-D', '\x04', 1, 'decline'],
  ['Ctrl-C', '\x03', 130, 'cancel'],
])('%s at the review starts nothing', async (_, keys, exitCode, action) => {
  const world = await fanWorld();
  const terminal = atTerminal(world, 'workflow', 'run', 'fan');
  await terminal.answer('[y/N]', keys);
  expect((await terminal.ended).code).toBe(exitCode);
  expect(await listedRuns(world)).toMatchObject([{ status: 'cancelled', leaders: [], decisions: [{ action }] }]);
  expect(world.server.requests).toEqual([]);
});

test('without a terminal, a run is refused', async () => {
  const world = await fanWorld();
  expect(await quarterdeck(world, 'workflow', 'run', 'fan')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no terminal'),
  });
  expect(await listedRuns(world)).toEqual([]);
});

test('with --hold the person decides each checkpoint, and no stops the run', async () => {
  const world = await fanWorld();
  const terminal = atTerminal(world, 'workflow', 'run', 'fan', '--hold');
  await terminal.answer('[y/N]', 'y\n');
  for (const keys of ['yes\n', 'n\n']) await terminal.answer('[y/n/?]', keys);
  expect(await terminal.ended).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Proposed: work, with 2 leaders'),
  });
  const [run] = await listedRuns(world);
  expect(run.decisions.map(({ by, action }) => `${by} ${action}`)).toEqual([
    'person approve',
    'person continue',
    'person stop',
  ]);
});

test('a round over the cap exits 1 and leaves its checkpoint; only a typed number raises the cap', async () => {
  const world = await fanWorld({}, { workflows: { max_total_leaders: 2 } });
  const first = atTerminal(world, 'workflow', 'run', 'fan');
  await first.answer('(Enter keeps it)', '\n');
  await first.answer('[y/N]', 'y\n');
  expect((await first.ended).code).toBe(1);
  const [{ id }] = await listedRuns(world);
  expect((await quarterdeck(world, 'workflow', 'continue', id, '--revision', '1')).code).toBe(1);

  const second = atTerminal(world, 'workflow', 'resume', id);
  await second.answer('type a number', 'y\n');
  expect((await second.ended).code).toBe(1);
  expect(await listedRuns(world)).toMatchObject([{ status: 'awaiting_manager', revision: 1, leaderCount: 1 }]);

  const third = atTerminal(world, 'workflow', 'resume', id);
  await third.answer('type a number', '4\n');
  await third.answer('No stops the run', 'y\n');
  expect((await third.ended).code).toBe(0);
  expect(await listedRuns(world)).toMatchObject([{ status: 'completed', leaderCount: 4 }]);
}, 90_000);

test('a run that failed on its budget resumes when a higher one is typed', async () => {
  const scan = () => ({ text: JSON.stringify(items(2)), usage: { input: 19_900, output: 0 } });
  const world = await fanWorld({ scan }, { workflows: { budget_tokens: 20_000 } });
  const failed = await attach(world).run('fan');
  const terminal = atTerminal(world, 'workflow', 'resume', failed.id);
  await terminal.answer('New token limit', '20,200\n');
  await terminal.answer('New cost limit', '\n');
  await terminal.answer('Nothing was resumed', '');
  await terminal.answer('New token limit', '1,000,000\n');
  await terminal.answer('New cost limit', '\n');
  expect((await terminal.ended).code).toBe(0);
  expect(await listedRuns(world)).toMatchObject([
    { status: 'completed', allowance: { limits: { budgetTokens: 1_000_000, budgetUsd: 25 } } },
  ]);
});

test('a review that an assumed price makes too dear asks for the real prices', async () => {
  const models = [{ id: 'gpt-9-unheard-of', api_type: 'openai-responses', max_tokens: 32_000 }];
  const world = await fanWorld({}, { models });
  delete world.environment.AGENT_MODELS;
  const terminal = atTerminal(world, 'workflow', 'run', 'fan');
  await terminal.answer('[y/N]', 'y\n');
  await terminal.answer('real input price', '3\n');
  await terminal.answer('real output price', '15\n');
  await terminal.answer('[y/N]', 'y\n');
  expect((await terminal.ended).code).toBe(0);
  expect(await listedRuns(world)).toMatchObject([
    { status: 'completed', allowance: { limits: { budgetUsd: 25 }, assumed: [] } },
  ]);
});

test('a review whose cost limit cannot pay for one call asks for more, and the closing line has the whole cost', async () => {
  const world = await fanWorld({}, { workflows: { budget_usd: 0.08 } });
  const terminal = atTerminal(world, 'workflow', 'run', 'fan');
  await terminal.answer('below the estimate', '');
  await terminal.answer('New cost limit', '\n');
  await terminal.answer('[y/N]', 'y\n');
  await terminal.answer('New token limit', '\n');
  await terminal.answer('New cost limit', '3\n');
  await terminal.answer('[y/N]', 'y\n');
  const { code, stdout } = await terminal.ended;
  expect([code, stdout]).toEqual([0, expect.stringContaining('That is the report.')]);
  const [{ total, usage, admiral, allowance }] = await listedRuns(world);
  expect(allowance.limits.budgetUsd).toBe(3);
  expect(total.usd).toBeCloseTo(usage.usd + admiral.usd, 9);
  expect(stdout).toContain(`$${total.usd.toFixed(2)} (Admiral $${admiral.usd.toFixed(2)})`);
});

test('Ctrl-C pauses a run, and resume finishes it', async () => {
  const held = gate();
  const world = await fanWorld({ work: () => held.pass('Done.') });
  const terminal = atTerminal(world, 'workflow', 'run', 'fan');
  await terminal.answer('[y/N]', 'y\n');
  await held.reached;
  terminal.type('\x03');
  expect((await terminal.ended).code).toBe(130);
  expect(await listedRuns(world)).toMatchObject([{ status: 'paused' }]);

  held.open();
  expect(await quarterdeck(world, 'resume')).toMatchObject({ code: 0, stdout: 'That is the report.\n' });
});

test('continue drives the round that it launches, and the same words again launch nothing', async () => {
  const world = await fanWorld();
  const deck = attach(world);
  const { id } = await deck.run('fan', { hold: true });
  await deck.close();
  const decide = (verb, revision) => quarterdeck(world, 'workflow', verb, id, '--revision', revision);

  expect((await decide('continue', '1')).code).toBe(0);
  expect(await decide('continue', '1')).toMatchObject({ code: 1, stderr: expect.stringContaining('at revision 2') });
  expect(await decide('stop', '2')).toMatchObject({ code: 0, stdout: expect.stringContaining('That is the report.') });
  expect(await listedRuns(world)).toMatchObject([{ status: 'stopped', leaderCount: 3 }]);
});

test('a review that is answered in the window withdraws the question at the terminal', async () => {
  const world = await fanWorld();
  const terminal = atTerminal(world, 'workflow', 'run', 'fan');
  await terminal.answer('[y/N]', '');
  const window = attach(world);
  await window.approve((await window.invoke('needs.list'))[0].runId);
  expect(await terminal.ended).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/decided elsewhere[^]*That is the report/),
  });
});

test('a line typed during a round does not answer the checkpoint that follows', async () => {
  const held = gate();
  const world = await fanWorld({ scan: () => held.pass(handIn(items(2))) });
  const terminal = atTerminal(world, 'workflow', 'run', 'fan', '--hold');
  await terminal.answer('[y/N]', 'y\n');
  await held.reached;
  terminal.type('stray\n');
  await terminal.answer('stray', '');
  held.open();
  await terminal.answer('Continue to work?', 'y\n');
  await terminal.answer('Continue to wrap?', 'y\n');
  expect((await terminal.ended).stdout).toMatch(/: completed · 4 leaders/);
});

test('a run whose check was denied names the command that runs it again, which asks again', async () => {
  const files = workflowFiles('gate', [{ id: 'check', type: 'checks', commands: ['true'] }]);
  const world = await makeWorld(team(), { files });
  const first = atTerminal(world, 'workflow', 'run', 'gate');
  for (const keys of ['y\n', 'n\n']) await first.answer('[y/N]', keys);
  const { code, stdout } = await first.ended;
  expect(code).toBe(1);

  const again = atTerminal(world, .../quarterdeck (workflow recheck \S+)/.exec(stdout)[1].split(' '));
  await again.answer('Allow it?', 'y\n');
  expect(await again.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('The checks passed') });
});

test("Admiral's own budget can be raised at the terminal", async () => {
  const world = await fanWorld({}, { session_budget_tokens: 100 });
  const deck = attach(world);
  const { id } = await deck.run('fan', { hold: true });
  await deck.invoke('runs.decide', { runId: id, revision: 1, action: 'stop', reason: '' });
  await deck.rest(id);

  const terminal = atTerminal(world, 'workflow', 'resume', id);
  await terminal.answer('New token limit', '900000\n');
  await terminal.answer('New cost limit', '0\n');
  expect(await terminal.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('That is the report.') });
});

test("with --session a run starts from that conversation's staged work", async () => {
  const work = ({ last }) => (last.role === 'user' ? { scripts: ['cp mine.txt copy.txt'] } : 'Done.');
  const world = await makeWorld(team({ work }), { files: workflowFiles('copy', [{ id: 'work', profile: 'coder' }]) });
  await quarterdeck(world, 'sh', '--session', 'tidy', '-c', 'echo mine > mine.txt');
  const terminal = atTerminal(world, 'workflow', 'run', 'copy', '--session', 'tidy');
  await terminal.answer('[y/N]', 'y\n');
  const runId = /changes apply (run-\w+)/.exec((await terminal.ended).stdout)[1];
  expect((await quarterdeck(world, 'changes', 'list', 'tidy')).stdout).toMatch(
    /Steps, oldest first:\n {2}step-\w+ {2}\$ echo mine > mine.txt {2}\(1 file\)\n {2}run-\w+ {2}copy {2}\(1 file\)/,
  );
  const { stdout, stderr } = await quarterdeck(world, 'changes', 'apply', runId);
  expect(stderr).toContain('This builds on "$ echo mine > mine.txt"');
  expect(stdout).toBe('Applied 2 files:\n  copy.txt\n  mine.txt\n');
});
