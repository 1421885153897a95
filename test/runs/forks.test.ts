import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { attach, gate, makeWorld, openDeck } from '../support/deck.ts';
import { makeRepository } from '../support/folders.ts';
import { admiral, handIn, isAdmiral, itemOf, items, leaderRequests, roundOf, team } from '../support/team.ts';
import { fanOut, workflowFiles } from '../support/workflow-files.ts';
import { BROKEN } from './build-team.ts';

const NOTES = 'one\ntwo\nthree\nfour\nfive\nsix\nseven\n';
const DRAFTED = NOTES.replace('one', 'drafted');
const FILES = {
  'notes.txt': NOTES,
  ...workflowFiles('write', [
    {
      id: 'draft',
      profile: 'coder',
      brief: 'DO sed -i s/one/drafted/ notes.txt; mkdir -p new; echo d > new/draft.txt',
    },
    { id: 'polish', profile: 'coder', brief: 'DO sed -i s/four/polished/ notes.txt; echo p > polish.txt' },
    { id: 'read', brief: 'DO changes diff --round polish' },
  ]),
};
const SHINE = { polish: 'ROUND polish DO cat notes.txt; ls; sed -i s/four/shining/ notes.txt' };

/** Each leader runs what follows DO in its brief, and reports what that printed. */
function doer(request) {
  if (isAdmiral(request)) {
    const order = /^DO (.*)/s.exec(request.last.text);
    return order ? { scripts: [order[1]] } : request.last.role === 'tool' ? request.last.text : admiral(request);
  }
  return request.last.role === 'user' ? { scripts: [/DO (.*)/.exec(request.last.text)[1]] } : request.last.text;
}

const request = async (deck, runId, from, rest = {}) =>
  (await deck.invoke('forks.request', { runId, from, ...rest })).runId;
async function fork(deck, runId, from, { limits, ...rest } = {}) {
  const id = await request(deck, runId, from, rest);
  await deck.approve(id, limits);
  return deck.rest(id);
}
const resultOf = async (deck, run, round) =>
  (await deck.invoke('leaders.view', { leaderId: run.leaders.findLast((leader) => leader.round === round).id })).result;
const sides = (files) => Object.fromEntries(files.map(({ path, before, after }) => [path, [before, after]]));
const staged = async (deck, id) => sides(await deck.invoke('changes.diffs', { id }));
const past = async (deck, of) => sides(await deck.invoke('forks.diffs', { of }));
const onDisk = (deck, path) => readFileSync(join(deck.workspace, path), 'utf8');

test('a fork waits for its review, pays for no earlier round, and leaves the original as it was', async () => {
  const deck = await openDeck(doer, { files: FILES });
  const original = await deck.run('write', { maxTotalLeaders: 3 });
  const [before, calls] = [await staged(deck, original.managerId), deck.server.requests.length];

  const runId = await request(deck, original.id, 'polish', { briefs: SHINE });
  const review = await deck.invoke('runs.review', { runId });
  expect(review).toMatchObject({
    fork: { originId: original.id, inherited: ['draft'], notes: ['Changed: polish (brief).'] },
    outline: { rounds: [{ id: 'polish', brief: SHINE.polish }, { id: 'read' }] },
    allowance: { limits: { maxTotalLeaders: 3 }, used: { leaders: 0, usd: 0 } },
  });
  expect((await deck.rest(runId)).status).toBe('awaiting_review');
  expect(deck.server.requests).toHaveLength(calls);

  await deck.approve(runId, { maxTotalLeaders: 2 });
  const run = await deck.rest(runId);
  expect(run).toMatchObject({ status: 'completed', forkOf: original.id, leaderCount: 2 });
  expect(run.rail.map(({ inherited }) => inherited)).toEqual([true, false, false]);
  expect(run.leaders[0]).toMatchObject({ inherited: true, status: 'completed', usage: { tokens: 0 } });
  const later = deck.server.requests.slice(calls);
  expect(new Set(later.filter((each) => !isAdmiral(each)).map(roundOf))).toEqual(new Set(['polish', 'read']));
  expect(JSON.stringify(later.findLast(isAdmiral).messages)).toContain(run.leaders[0].id);

  expect(await resultOf(deck, run, 'polish')).toContain(DRAFTED);
  expect(await staged(deck, run.id)).toEqual({
    'new/draft.txt': [null, 'd\n'],
    'notes.txt': [NOTES, DRAFTED.replace('four', 'shining')],
  });
  expect(await staged(deck, original.managerId)).toEqual(before);
  expect(await deck.invoke('runs.view', { runId: original.id })).toEqual(original);
});

describe("a fork has the checkpoint's files", () => {
  const apply = (deck, { id }) => deck.invoke('changes.apply', { id });
  const edit = (deck, from, to) =>
    writeFileSync(join(deck.workspace, 'notes.txt'), onDisk(deck, 'notes.txt').replace(from, to));
  const FATES = {
    applied: apply,
    discarded: (deck, { id }) => deck.invoke('changes.discard', { id }),
    'applied and undone': (deck, run) => apply(deck, run).then(() => deck.invoke('changes.undo', { id: run.id })),
    'applied in part': (deck, { id }) => deck.invoke('changes.apply', { id, paths: ['polish.txt'] }),
    'applied and reverted by hand': async (deck, run) => {
      await apply(deck, run);
      writeFileSync(join(deck.workspace, 'notes.txt'), NOTES);
      for (const path of ['new', 'polish.txt']) rmSync(join(deck.workspace, path), { recursive: true });
    },
    'built on by a later turn': (deck, { managerId }) => deck.say(managerId, '$ echo later > notes.txt; rm -r new'),
  };

  test.each(Object.keys(FATES))('when the original was %s', async (fate) => {
    const deck = await openDeck(doer, { files: FILES });
    const original = await deck.run('write');
    await FATES[fate](deck, original);
    const run = await fork(deck, original.id, 'polish', { briefs: SHINE });
    const seen = await resultOf(deck, run, 'polish');
    expect(seen).toContain(DRAFTED);
    expect(seen).not.toContain('polish.txt');
    expect(await past(deck, { runId: original.id, otherId: run.id })).toEqual({
      'notes.txt': [DRAFTED.replace('four', 'polished'), DRAFTED.replace('four', 'shining')],
      'polish.txt': ['p\n', null],
    });

    expect((await apply(deck, run)).conflicts).toEqual([]);
    expect([onDisk(deck, 'notes.txt'), onDisk(deck, 'new/draft.txt')]).toEqual([
      DRAFTED.replace('four', 'shining'),
      'd\n',
    ]);
    expect(existsSync(join(deck.workspace, 'polish.txt'))).toBe(false);
  });

  test("with the person's later edits, and never over one in the same lines", async () => {
    const deck = await openDeck(doer, { files: FILES });
    const original = await deck.run('write');
    await apply(deck, original);
    edit(deck, 'seven', 'mine');
    const run = await fork(deck, original.id, 'polish', { briefs: SHINE });
    expect(await resultOf(deck, run, 'polish')).toContain(DRAFTED.replace('seven', 'mine'));

    edit(deck, 'polished', 'mine too');
    const clashing = await fork(deck, original.id, 'polish', { briefs: SHINE });
    expect(await resultOf(deck, clashing, 'polish')).toContain(DRAFTED);
    expect((await apply(deck, clashing)).conflicts).toMatchObject([{ path: 'notes.txt' }]);
    expect(onDisk(deck, 'notes.txt')).toContain('mine too');
  });

  test('with what its conversation had staged before the run, as a step of its own', async () => {
    const deck = await openDeck(doer, { files: FILES });
    const sessionId = await deck.session({ profile: 'admiral' });
    await deck.say(sessionId, '$ echo early > early.txt');
    const { runId } = await deck.invoke('runs.request', {
      workspace: deck.workspace,
      name: 'write',
      args: {},
      sessionId,
    });
    await deck.approve(runId);
    await deck.rest(runId);
    const { managerId } = await deck.rest(await request(deck, runId, 'draft'));
    expect(await staged(deck, managerId)).toEqual({ 'early.txt': [null, 'early\n'] });
    expect((await deck.invoke('changes.view', { id: managerId })).steps).toMatchObject([{ kind: 'turn', files: 1 }]);
  });

  test('while the original is still in that round, and after the original is deleted', async () => {
    const held = gate();
    const respond = (each) => (each.messages[0].text.includes('s/four/polished') ? held.pass(doer(each)) : doer(each));
    const deck = await openDeck(respond, { files: FILES });
    const originId = await deck.start('write');
    await held.reached;
    const run = await fork(deck, originId, 'polish', { briefs: SHINE });
    held.open();
    const original = await deck.rest(originId);
    expect([original.status, run.status]).toEqual(['completed', 'completed']);
    expect((await staged(deck, originId))['notes.txt'][1]).toContain('polished');

    await deck.invoke('sessions.delete', { sessionId: original.managerId });
    await expect(request(deck, originId, 'polish')).rejects.toThrow('There is no run');
    const again = await fork(deck, run.id, 'polish');
    expect(await resultOf(deck, again, 'polish')).toContain(DRAFTED);
    expect(await staged(deck, again.id)).toEqual(await staged(deck, run.id));
    expect(Object.keys(await past(deck, { runId: again.id, round: 'draft' }))).toEqual(['new/draft.txt', 'notes.txt']);
  });

  test('from the round before which the original was stopped', async () => {
    const deck = await openDeck(doer, { files: FILES });
    const { id, managerId } = await deck.run('write', { hold: true });
    await deck.invoke('runs.decide', { runId: id, revision: 1, action: 'stop', reason: '' });
    await deck.rest(id);
    await deck.invoke('changes.discard', { id: managerId });
    await expect(request(deck, id, 'read')).rejects.toThrow('has not reached a round "read"');
    expect(await resultOf(deck, await fork(deck, id, 'polish', { briefs: SHINE }), 'polish')).toContain(DRAFTED);
  });
});

test("a later round and the person see one round's diff alone, even once it is applied", async () => {
  const deck = await openDeck(doer, { files: FILES });
  const run = await deck.run('write');
  const seen = await resultOf(deck, run, 'read');
  expect(seen.split('\n').filter((line) => /^[-+]\w/.test(line))).toEqual(['-four', '+polished', '+p']);
  await deck.invoke('changes.apply', { id: run.id });
  expect(await past(deck, { runId: run.id, round: 'draft' })).toEqual({
    'new/draft.txt': [null, 'd\n'],
    'notes.txt': [NOTES, DRAFTED],
  });
  expect(await past(deck, { runId: run.id, round: 'read' })).toEqual({});
  await expect(past(deck, { runId: run.id, round: 'polsh' })).rejects.toThrow('Did you mean "polish"?');
});

test("a fork reads the rounds that it runs from the workflow's files, unless those no longer fit", async () => {
  const deck = await openDeck(doer, { files: FILES });
  const { id } = await deck.run('write');
  const reviewed = async () => deck.invoke('runs.review', { runId: await request(deck, id, 'polish') });
  const folder = join(deck.workspace, '.quarterdeck/workflows/write');
  writeFileSync(join(folder, 'briefs/read.md'), 'Read it aloud.');
  expect(await reviewed()).toMatchObject({
    fork: { notes: ['Changed: read (brief).'] },
    outline: { rounds: [{}, { brief: 'Read it aloud.' }] },
  });
  const added = await request(deck, id, 'read', { briefs: { read: '{{brief}} Twice.' } });
  expect((await deck.invoke('runs.review', { runId: added })).outline.rounds[0].brief).toBe('Read it aloud. Twice.');
  const document = join(folder, 'WORKFLOW.md');
  writeFileSync(document, readFileSync(document, 'utf8').replace('id: draft', 'id: sketch'));
  expect((await reviewed()).fork.notes).toEqual([expect.stringContaining('no longer fits')]);
  rmSync(folder, { recursive: true });
  expect((await reviewed()).outline.rounds[1].brief).toContain('changes diff');
});

test('a fork gives a round another model, and a fork of that keeps it', async () => {
  const deck = await openDeck(doer, { files: FILES });
  const [usual] = JSON.parse(deck.environment.AGENT_MODELS);
  deck.environment.AGENT_MODELS = JSON.stringify([usual, { ...usual, id: 'other-model' }]);
  const original = await deck.run('write');
  const run = await fork(deck, original.id, 'polish', { choices: { read: { models: ['other-model'] } } });
  const again = await fork(deck, run.id, 'read');
  const { rounds } = await deck.invoke('forks.compare', { runId: original.id, otherId: again.id });
  expect(rounds.at(-1).sides.map(({ models }) => models)).toEqual([['test-model'], ['other-model']]);
});

test('a declined fork leaves nothing to review in Changes', async () => {
  const deck = await openDeck(doer, { files: FILES });
  const { id } = await deck.run('write');
  const sets = () => deck.invoke('changes.list', { workspace: deck.workspace });
  const before = await sets();
  await deck.invoke('runs.decline', { runId: await request(deck, id, 'polish') });
  expect(await sets()).toEqual(before);
});

test('a bad request is refused, and leaves nothing behind', async () => {
  const deck = await openDeck(doer, { files: FILES });
  const { id } = await deck.run('write');
  for (const [bad, message] of [
    [{ from: 'polsh' }, 'Did you mean "polish"?'],
    [{ briefs: { draft: 'Again.' } }, 'would call no model in a round "draft"'],
    [{ choices: { draft: { effort: 'low' } } }, 'would call no model in a round "draft"'],
    [{ briefs: { read: ' \n' } }, 'is empty'],
    [{ briefs: { read: 'See\n{{state.nothing}}' } }, 'Line 2'],
    [{ briefs: { polish: '{{item}}' } }, 'has no value in a round with `over: once`'],
    [{ choices: { read: { models: ['nobody'] } } }, 'nobody'],
  ])
    await expect(request(deck, id, 'polish', bad)).rejects.toThrow(message);
  expect(await deck.invoke('sessions.list', { workspace: deck.workspace, limit: 10 })).toHaveLength(1);
});

test('an inherited failure still counts, and retrying it cannot start the fork before its review', async () => {
  const work = (each) => (itemOf(each) === 'i1' ? BROKEN : 'Done.');
  const deck = await openDeck(team({ scan: () => handIn(items(2)), work }), { files: fanOut() });
  const runId = await request(deck, (await deck.run('fan')).id, 'wrap');
  const failed = (await deck.rest(runId)).leaders.at(-1);
  expect(failed).toMatchObject({ status: 'failed', inherited: true, canRetry: false });
  await expect(deck.invoke('leaders.retry', { leaderId: failed.id })).rejects.toThrow('waits for its review');
  await deck.approve(runId);
  expect(await deck.rest(runId)).toMatchObject({ status: 'failed', reason: expect.stringContaining('Work i1') });
});

test('a comparison says what only one run found, and what each round cost', async () => {
  const scan = ({ messages }) => handIn(items(messages[0].text.includes('wider') ? 3 : 2));
  const deck = await openDeck(team({ scan }), { files: fanOut() });
  const original = await deck.run('fan');
  const wider = await fork(deck, original.id, 'scan', { briefs: { scan: 'ROUND scan wider' } });
  const { runs, rounds } = await deck.invoke('forks.compare', { runId: original.id, otherId: wider.id });
  expect(runs).toMatchObject([{ total: original.total }, { total: wider.total, forkOf: original.id }]);
  expect(rounds.map(({ name, hasSameResults }) => [name, hasSameResults])).toEqual([
    ['scan', false],
    ['work', false],
    ['wrap', true],
  ]);
  expect(rounds[0].sides.map(({ only }) => only)).toEqual([[], ['items: {"id":"i2"}']]);
  expect(rounds.reduce((total, { sides: [, own] }) => total + own.spend.tokens, 0)).toBe(wider.usage.tokens);
});

test('Admiral can ask for one fork at a time, and sees the files of its own runs and their forks only', async () => {
  const deck = await openDeck(doer, { files: FILES });
  const { id, managerId } = await deck.run('write');
  const order = async (sessionId, script) => (await deck.say(sessionId, `DO ${script}`)).reply.text;
  const line = `workflow fork ${id} --from polish --brief 'polish=${SHINE.polish}'`;
  const calls = leaderRequests(deck.server).length;
  const [forkId] = /run[-_]\w+/.exec(await order(managerId, line));
  expect(await order(managerId, line)).toContain(`${forkId} already waits`);
  expect(leaderRequests(deck.server)).toHaveLength(calls);
  expect(await deck.invoke('runs.review', { runId: forkId })).toMatchObject({ askedBy: 'Admiral' });

  await deck.approve(forkId);
  const run = await deck.rest(forkId);
  const diff = `workflow compare ${id} ${forkId} --diff`;
  for (const kin of [managerId, run.managerId]) expect(await order(kin, diff)).toContain('-polished\n+shining');
  const stranger = await deck.session({ profile: 'admiral' });
  expect(await order(stranger, diff)).toContain('not yours to see');
  expect(await order(stranger, `workflow compare ${id} ${forkId}`)).toMatch(/draft: same report[^]*not yours to see/);
  expect(await order(stranger, line)).toContain('has another manager');
});

test('a checkpoint that a rewind has taken out of the record is refused', async () => {
  const deck = await openDeck(doer, { files: FILES });
  const sessionId = await deck.session({ profile: 'admiral' });
  await deck.say(sessionId, 'Hello');
  const { runId } = await deck.invoke('runs.request', {
    workspace: deck.workspace,
    name: 'write',
    args: {},
    sessionId,
  });
  await deck.approve(runId);
  await deck.rest(runId);
  const [{ id: messageId }] = await deck.invoke('rewind.messages', { sessionId });
  await deck.invoke('rewind.back', { sessionId, messageId });
  await expect(request(deck, runId, 'polish')).rejects.toThrow('was rewound');
});

test('inherited checks hold only while the files are those that they ran on, and what was built is still there', async () => {
  const rounds = [
    { id: 'work', profile: 'coder', brief: 'DO echo a > a.txt; mkdir out; echo built > out/log' },
    { id: 'check', type: 'checks', commands: ['test -f a.txt'] },
    { id: 'wrap', profile: 'coder', brief: 'DO cat out/log' },
  ];
  const world = await makeWorld(doer, { settings: { shell: { real_shell: 'always' } } });
  const workspace = makeRepository(onTestFinished, { '.gitignore': 'out\n', ...workflowFiles('gate', rounds) });
  const deck = attach({ ...world, workspace });
  const { id } = await deck.run('gate');
  const same = await fork(deck, id, 'wrap');
  expect(same).toMatchObject({ status: 'completed', checks: { outcome: 'passed' } });
  expect(await resultOf(deck, same, 'wrap')).toContain('built');
  const changed = await fork(deck, id, 'wrap', { briefs: { wrap: 'DO rm a.txt' } });
  expect(changed).toMatchObject({ status: 'failed', checks: { outcome: 'outdated' } });

  writeFileSync(join(workspace, 'mine.txt'), 'mine\n');
  await deck.invoke('checks.look', { workspace });
  expect((await deck.rest(same.id)).checks.outcome).toBe('outdated');
}, 60_000);

test('a run that 0.1.0 stored can be forked and compared in full only if it changed no files', async () => {
  const respond = (each) =>
    roundOf(each) === 'scan' ? handIn(items(1)) : /^(work|wrap)$/.test(roundOf(each)) ? 'Done.' : doer(each);
  const deck = await openDeck(respond, { files: { ...FILES, ...fanOut() } });
  const [writer, reader] = [await deck.run('write'), await deck.run('fan')];
  // Such a run is no step of its conversation, and set no marks.
  deck.store.run('UPDATE layers SET step_name = NULL, step_title = NULL');
  deck.store.run('DELETE FROM run_marks');
  expect(await fork(deck, reader.id, 'wrap')).toMatchObject({ status: 'completed', leaderCount: 1 });
  await expect(request(deck, writer.id, 'polish')).rejects.toThrow('stored by an earlier version');
  expect((await deck.invoke('forks.compare', { runId: writer.id, otherId: reader.id })).rounds).toHaveLength(6);
});

test('a fork inherits attempts apart from its files, and only the pick that stood at its checkpoint', async () => {
  const rounds = [
    { id: 'try', profile: 'coder', changes: 'hold', fanout: 2 },
    { id: 'judge', pick: 'try', brief: '{{state.try}} CHOOSE first' },
    { id: 'read', brief: 'DO cat notes.txt' },
  ];
  let attempts = 0;
  const respond = (each) => {
    const brief = each.messages[0].text;
    if (roundOf(each) === 'try')
      return each.last.role === 'user' ? { scripts: [`echo try ${++attempts} > notes.txt`] } : 'Done.';
    if (roundOf(each) !== 'judge') return doer(each);
    const ids = [...new Set(brief.match(/\bs[-_][a-z0-9]{6,}/g))];
    return handIn({ pick: ids[brief.includes('CHOOSE first') ? 0 : 1], reason: 'It reads well.' });
  };
  const deck = await openDeck(respond, { files: { 'notes.txt': NOTES, ...workflowFiles('rivals', rounds) } });
  const original = await deck.run('rivals', { maxConcurrency: 1 });
  expect(await resultOf(deck, original, 'read')).toContain('try 1');
  await deck.invoke('changes.apply', { id: original.id });

  const other = await fork(deck, original.id, 'judge', { briefs: { judge: 'ROUND judge {{state.try}}' } });
  expect([other.status, await resultOf(deck, other, 'read')]).toEqual(['completed', expect.stringContaining('try 2')]);
  const same = await fork(deck, other.id, 'read');
  expect([same.status, await resultOf(deck, same, 'read')]).toEqual(['completed', expect.stringContaining('try 2')]);
  expect(attempts).toBe(2);

  const between = () => past(deck, { runId: other.id, otherId: same.id });
  expect(await between()).toEqual({});
  await deck.invoke('runs.pick', { runId: same.id, attemptId: same.leaders[0].id, overwrite: false });
  expect(await between()).toEqual({ 'notes.txt': ['try 2\n', 'try 1\n'] });
});
