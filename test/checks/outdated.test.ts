import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { lookAt } from '../../src/main/core/files/fingerprint.ts';
import { lapseOf } from '../../src/shared/checks.ts';
import { atTerminal, quarterdeck } from '../support/command-line.ts';
import { attach, gate, makeWorld, openDeck } from '../support/deck.ts';
import { git, makeRepository, writeFiles } from '../support/folders.ts';
import { team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { run } from '../runs/build-team.ts';

const CHECK = 'sh check.sh';
const LINES = 'answer 0\n.\n.\n.\n.\nlimit 1\n';
const PROJECT = {
  '.gitignore': 'local.txt\n',
  'check.sh':
    'grep -q "answer 42" data.txt && grep -q "limit 1" data.txt && test ! -e broken || { echo wrong; exit 1; }\n',
  'data.txt': LINES,
};

async function checkedRun({ command = CHECK, settings = { shell: { real_shell: 'always' } } } = {}) {
  const rounds = [
    { id: 'work', profile: 'coder' },
    { id: 'check', type: 'checks', commands: [command] },
  ];
  const world = await makeWorld(
    team({ work: run(`sed -i 's/answer 0/answer 42/' data.txt`), more: run('touch broken') }),
    { settings },
  );
  const workspace = makeRepository(onTestFinished, { ...PROJECT, ...workflowFiles('gate', rounds) });
  const deck = attach({ ...world, workspace });
  const runId = await deck.start('gate');
  const { managerId: id } = await deck.invoke('runs.status', { runId });
  const checks = async () => {
    await deck.invoke('checks.look', { workspace });
    const view = await deck.invoke('checks.view', { id });
    // The lists' marks are remembered, and must keep up with every kind of change.
    expect((await deck.invoke('checks.lapses', { workspace }))[id]).toBe(lapseOf(view.checks));
    return view.checks;
  };
  return { deck, workspace, runId, id, checks, outcome: async () => (await checks()).outcome };
}

test('a hand edit outdates the checks everywhere, running them again finds what it broke, and taking it back restores them', async () => {
  const { deck, workspace, runId, id, outcome } = await checkedRun();
  await deck.rest(runId);
  expect(await outcome()).toBe('passed');

  writeFiles(workspace, { broken: '' });
  const printed = await Promise.all(
    [
      ['changes', 'list', id],
      ['workflow', 'show', runId, '--markdown'],
    ].map((words) => quarterdeck(deck, ...words)),
  );
  for (const { stdout } of printed) expect(stdout).toMatch(/The checks are outdated: .*earlier it passed/);
  expect(printed[0].stdout).toContain(`quarterdeck changes check ${id}`);
  expect(printed[1].stdout).toContain('1 passed, outdated');
  expect((await deck.say(id, `$ workflow show ${runId}`)).output.stdout).toContain('The checks are outdated');

  const calls = deck.server.requests.length;
  expect(await quarterdeck(deck, 'changes', 'check', runId)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/wrong[^]*The checks failed/),
  });
  expect(await deck.rest(runId)).toMatchObject({ status: 'completed', checks: { outcome: 'failed' } });
  expect(deck.server.requests).toHaveLength(calls);
  expect((await deck.events(id)).at(-1).text).toContain('> wrong');

  rmSync(join(workspace, 'broken'));
  expect(await outcome()).toBe('passed');
}, 60_000);

test('a fork of the conversation has its checks, which hold for the files that the fork starts with', async () => {
  const { deck, workspace, runId, id, outcome } = await checkedRun();
  await deck.rest(runId);
  await deck.say(id, '$ touch broken');
  expect(await outcome()).toBe('outdated');

  const messageId = (await deck.invoke('rewind.messages', { sessionId: id })).at(-1).id;
  const { sessionId } = await deck.invoke('rewind.fork', { sessionId: id, messageId });
  const checksOfFork = async () => (await deck.invoke('checks.view', { id: sessionId })).checks;
  expect(await checksOfFork()).toMatchObject({ outcome: 'passed', results: [{ command: CHECK }] });

  writeFiles(workspace, { broken: '' });
  expect(await quarterdeck(deck, 'changes', 'check', sessionId)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('wrong'),
  });
  await deck.invoke('checks.look', { workspace });
  expect((await checksOfFork()).outcome).toBe('failed');
});

test('applying, undoing and committing the very same work leave the checks true', async () => {
  const { deck, workspace, runId, id, outcome } = await checkedRun();
  await deck.rest(runId);
  writeFiles(workspace, { 'data.txt': LINES });
  for (const name of ['changes.apply', 'changes.undo', 'changes.apply']) {
    await deck.invoke(name, { id });
    expect((await deck.invoke('checks.view', { id })).checks.outcome).toBe('passed');
    expect(await outcome()).toBe('passed');
  }
  writeFiles(workspace, { 'local.txt': 'Mine.' });
  git(workspace, 'commit', '--quiet', '--all', '--message=Work');
  expect(await outcome()).toBe('passed');
}, 60_000);

test('work that is applied with outdated checks keeps its mark, until other work is applied', async () => {
  const { deck, workspace, runId, id, outcome } = await checkedRun();
  await deck.rest(runId);
  await deck.say(id, '$ touch broken');
  await deck.invoke('changes.apply', { id });
  expect(await outcome()).toBe('outdated');
  await deck.invoke('checks.run', { id });
  expect(await outcome()).toBe('failed');

  const other = await deck.session();
  await deck.say(other, '$ touch other');
  await deck.invoke('changes.apply', { id: other });
  expect(await deck.invoke('checks.lapses', { workspace })).toEqual({});
}, 60_000);

test('the window hears of a hand edit that something else noticed first', async () => {
  const { deck, workspace, runId, outcome } = await checkedRun();
  await deck.rest(runId);
  await outcome();
  writeFiles(workspace, { broken: '' });
  await lookAt(deck.store, workspace);
  const refreshes = [];
  deck.engine.subscribe((event) => event.kind === 'changed' && !event.tables && refreshes.push(event));
  for (let look = 0; look < 2; look++) await deck.invoke('checks.look', { workspace });
  expect(refreshes).toHaveLength(1);
}, 60_000);

test('a baseline that passed is not outdated by the work that follows it', async () => {
  const building = gate();
  const rounds = [
    { id: 'baseline', type: 'checks', commands: ['true'] },
    { id: 'work', profile: 'coder' },
    { id: 'more', profile: 'coder' },
  ];
  const respond = team({ work: run('touch made'), more: () => building.pass('Done.') });
  const settings = { shell: { real_shell: 'always' } };
  const deck = await openDeck(respond, { settings, files: workflowFiles('gate', rounds) });
  const runId = await deck.start('gate');
  await building.reached;
  await deck.invoke('checks.look', { workspace: deck.workspace });
  const { checks, leaders } = await deck.invoke('runs.view', { runId });
  expect([checks.outcome, leaders[0]]).toMatchObject(['outdated', { checks: 'passed', isOutdated: false }]);
  expect(checks.summary).toContain('was not run on the latest changes (it passed before them)');
}, 60_000);

test("the checks run again on a follow-up merged with the person's edit of the same file, and on a conflict once it is settled", async () => {
  const { deck, workspace, runId, id, checks, outcome } = await checkedRun();
  await deck.rest(runId);
  await deck.say(id, '$ echo note > note.txt');
  expect(await outcome()).toBe('outdated');
  await deck.invoke('checks.run', { id });
  expect(await outcome()).toBe('passed');

  writeFiles(workspace, { 'data.txt': LINES.replace('limit 1', 'limit 2') });
  expect(await outcome()).toBe('outdated');
  await deck.invoke('checks.run', { id });
  expect(await outcome()).toBe('failed');

  writeFiles(workspace, { 'data.txt': LINES.replace('answer 0', 'answer 7') });
  expect(await checks()).toMatchObject({
    outcome: 'outdated',
    summary: expect.stringContaining('conflicts with your folder in data.txt'),
  });
  await expect(deck.invoke('checks.run', { id })).rejects.toThrow(`changes resolve ${id} data.txt`);

  await quarterdeck(deck, 'changes', 'resolve', id, 'data.txt', '--theirs');
  await deck.invoke('checks.run', { id });
  expect(await outcome()).toBe('passed');
  expect(readFileSync(join(workspace, 'data.txt'), 'utf8')).toContain('answer 7');
}, 60_000);

test("a second run with no checks outdates the first one's, which run again on the work of both", async () => {
  const { deck, workspace, runId, id, outcome } = await checkedRun();
  await deck.rest(runId);
  writeFiles(workspace, workflowFiles('more', [{ id: 'more', profile: 'coder' }]));
  await deck.invoke('checks.run', { id });
  await deck.say(id, '$ workflow run more');
  const [second] = await deck.invoke('runs.list', { workspace, limit: 1 });
  await deck.approve(second.id);
  expect(await deck.rest(second.id)).toMatchObject({ status: 'completed', changedFiles: ['broken'] });
  expect(await outcome()).toBe('outdated');
  await deck.invoke('checks.run', { id: second.id });
  expect(await outcome()).toBe('failed');
  await deck.invoke('changes.discard', { id: second.id });
  expect(await outcome()).toBe('passed');
}, 60_000);

test('an edit while a check runs leaves it outdated without failing the run, and a check can be stopped', async () => {
  const { deck, workspace, runId, id, outcome } = await checkedRun({ command: 'echo began; sleep 1' });
  const began = Promise.withResolvers();
  deck.engine.subscribe((event) => JSON.stringify(event).includes('began\\n') && began.resolve());
  await began.promise;
  writeFiles(workspace, { other: '' });
  expect(await deck.rest(runId)).toMatchObject({ status: 'completed', checks: { outcome: 'outdated' } });

  const checking = deck.invoke('checks.run', { id, commands: ['sleep 60'] });
  expect(await deck.invoke('checks.view', { id })).toMatchObject({ isChecking: true });
  await expect(deck.invoke('checks.run', { id })).rejects.toThrow('already');
  await deck.invoke('checks.stop', { id });
  await checking;
  expect(await deck.invoke('checks.view', { id })).toMatchObject({ isChecking: false, checks: { results: [{}] } });
  expect(await outcome()).toBe('outdated');
}, 60_000);

test('a check that the person denied runs again only once they have read it', async () => {
  const { deck, runId, id, outcome } = await checkedRun({ settings: {} });
  const need = await deck.store.until(() => deck.engine.read('needs.list', {}).find(({ kind }) => kind === 'approval'));
  await deck.invoke('needs.decide', { needId: need.id, verdict: 'deny' });
  await deck.rest(runId);
  await expect(deck.invoke('checks.run', { id })).rejects.toThrow(`changes check ${id} 'sh check.sh'`);
  const terminal = atTerminal(deck, 'changes', 'check', id);
  await terminal.answer(CHECK, '');
  await terminal.answer('[y/N]', 'y\n');
  expect([(await terminal.ended).code, await outcome()]).toEqual([0, 'passed']);
}, 60_000);

test('a staged file that git ignores is part of what was checked, and a folder in its place is a conflict', async () => {
  const world = await makeWorld(() => 'Done.', { settings: { shell: { real_shell: 'never' } } });
  const workspace = makeRepository(onTestFinished, PROJECT);
  const deck = attach({ ...world, workspace });
  const id = await deck.session({ profile: 'coder' });
  const checks = () => deck.invoke('checks.look', { workspace }).then(() => deck.invoke('checks.view', { id }));
  await deck.say(id, '$ echo staged > local.txt');
  await deck.invoke('checks.run', { id, commands: ['grep staged local.txt'] });
  writeFiles(workspace, { 'local.txt/mine': '' });
  expect((await checks()).checks.summary).toContain('conflicts with your folder in local.txt');
  rmSync(join(workspace, 'local.txt'), { recursive: true });
  expect(await deck.invoke('changes.apply', { id })).toMatchObject({ files: ['local.txt'] });
  expect((await checks()).checks.outcome).toBe('passed');
});

test('a conversation with no run takes checks that the person names, and keeps the latest of them', async () => {
  const world = await makeWorld(() => 'Done.', { files: PROJECT });
  const deck = attach(world);
  const id = await deck.session({ profile: 'coder' });
  await expect(deck.invoke('checks.run', { id })).rejects.toThrow('has no checks yet');
  await deck.invoke('checks.run', { id, commands: ['false'] });
  await deck.invoke('checks.run', { id, commands: [CHECK] });
  await deck.say(id, "$ sed -i 's/answer 0/answer 42/' data.txt");
  await deck.invoke('checks.run', { id });
  expect((await deck.invoke('checks.view', { id })).checks.summary).toBe(`The checks passed: "${CHECK}".`);
}, 60_000);
