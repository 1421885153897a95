import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { OVERWRITE_REMEDY } from '../../src/shared/attempts.ts';
import { attemptIds, THREE_MODELS } from '../support/contest.ts';
import { attach, makeWorld } from '../support/deck.ts';
import { makeRepository } from '../support/folders.ts';
import { handIn, leaderRequests, obedient, roundOf, team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { BROKEN, run } from './build-team.ts';

const MODELS = ['small', 'medium', 'large'];
const TRY = { id: 'try', profile: 'coder', changes: 'hold', fanout: 3, model: MODELS };
const JUDGE = { id: 'judge', pick: 'try' };
const checkEach = (...commands) => ({ id: 'check', type: 'checks', within: 'try', commands });
const ORIGINAL = 'first\n1\n2\n3\n4\nlast\n';

/** Each attempt rewrites the same line, and adds a file of its own. */
const attempt = (request) =>
  run(`sed -i s/first/${request.model}/ a.txt; echo new > ${request.model}.txt`, () => 'Done.')(request);
const picking = (index) => (request) => handIn({ pick: attemptIds(request)[index] ?? 'none', reason: 'It is best.' });

async function contest(rounds, leaders = {}, { real = false } = {}) {
  const settings = real ? { shell: { real_shell: 'always' } } : undefined;
  const files = { '.gitignore': 'out\ndeps\n', 'a.txt': ORIGINAL, ...workflowFiles('race', rounds) };
  const world = await makeWorld(team({ try: attempt, ...leaders }), { env: THREE_MODELS, settings, files });
  return attach(real ? { ...world, workspace: makeRepository(onTestFinished, files) } : world);
}

const contestOf = async (deck, { id }) => (await deck.invoke('runs.attempts', { runId: id }))[0];
const pick = (deck, { id, leaders }, index, rest) =>
  deck.invoke('runs.pick', {
    runId: id,
    attemptId: leaders.filter(({ round }) => round === 'try')[index]?.id ?? null,
    ...rest,
  });
const view = (deck, { id }) => deck.invoke('runs.view', { runId: id });

/** By path, the first line of each file that a set stages. */
async function staged(deck, id) {
  const diffs = await deck.invoke('changes.diffs', { id });
  return Object.fromEntries(diffs.map(({ path, after }) => [path, after.split('\n')[0]]));
}
const only = (index) => (index < MODELS.length ? { 'a.txt': MODELS[index], [`${MODELS[index]}.txt`]: 'new' } : {});

test('attempts run at once on the same file, the judge reads each, and only its pick joins the run', async () => {
  const together = Promise.withResolvers();
  let started = 0;
  const deck = await contest([TRY, JUDGE, { id: 'after' }], {
    async try(request) {
      if (++started === 3) together.resolve();
      await together.promise;
      return attempt(request);
    },
    judge(request) {
      const turn = request.messages.filter(({ role }) => role === 'tool').length;
      const reading = `head -1 a.txt; ${attemptIds(request)
        .map((id) => `changes diff ${id} a.txt | grep '^+[a-z]'`)
        .join('; ')}`;
      return [{ scripts: [reading] }, handIn({ pick: 'second', reason: '' }), picking(1)(request)][turn];
    },
    after: run('head -1 a.txt; ls'),
  });
  const ended = await deck.run('race');

  const heard = leaderRequests(deck.server).filter((request) => roundOf(request) === 'judge');
  expect(heard[0].last.text).not.toMatch(/model|"medium"/);
  expect(heard[1].last.text).toBe('first\n+small\n+medium\n+large');
  expect(heard[2].last.text).toMatch(/pick must be "s-\w+" or .* or "none"/);
  expect(ended).toMatchObject({ status: 'completed', changedFiles: ['a.txt', 'medium.txt'] });
  expect((await deck.invoke('leaders.view', { leaderId: ended.leaders.at(-1).id })).result).toMatch(
    /^medium\na.txt\nmedium.txt$/,
  );
  expect(await staged(deck, ended.managerId)).toEqual(only(1));
  expect(await contestOf(deck, ended)).toMatchObject({
    pickedId: ended.leaders[1].id,
    pickedBy: 'judge',
    attempts: MODELS.map((model) => ({
      model,
      files: [{ path: 'a.txt', added: 1, removed: 1 }, { path: `${model}.txt` }],
    })),
  });
});

test('after any series of picks, the conversation holds the last one alone, and every attempt is as it was made', async () => {
  const deck = await contest([TRY, JUDGE], { judge: picking(0) });
  const ended = await deck.run('race');
  let current = 0;
  const property = fc.asyncProperty(fc.nat(3), fc.boolean(), async (index, speaks) => {
    // A message starts a new step, so the picks do not all fall into one.
    if (speaks) await deck.say(ended.managerId, 'Hm.');
    const twice = await Promise.allSettled([pick(deck, ended, index), pick(deck, ended, index)]);
    expect(twice.filter(({ status }) => status === 'fulfilled')).toHaveLength(index === current ? 0 : 1);
    current = index;
    expect(await staged(deck, ended.managerId)).toEqual(only(index));
    expect((await view(deck, ended)).changedFiles).toEqual(Object.keys(only(index)));
    for (const one of MODELS.keys()) expect(await staged(deck, ended.leaders[one].id)).toEqual(only(one));
  });
  await fc.assert(property, { seed: 16, numRuns: 20, endOnFailure: true });
});

test("checks run on each attempt's own files and builds, and the run stands or falls by the picked one's", async () => {
  const build = (request) =>
    run(`mkdir out; echo > out/${request.model}; sed -i s/first/${request.model}/ a.txt`, () => 'Done.')(request);
  const command = 'ls out; head -1 a.txt; grep -q large a.txt';
  const deck = await contest([TRY, checkEach(command), JUDGE], { try: build, judge: picking(0) }, { real: true });
  const ended = await deck.run('race');
  const built = async () =>
    JSON.stringify(await deck.say(ended.managerId, '$ echo "built: $(ls out 2>/dev/null | xargs)."'));
  const standings = async () => {
    await deck.invoke('checks.look', { workspace: deck.workspace });
    return (await contestOf(deck, ended)).attempts.map(({ checks }) => `${checks.outcome} ${checks.results[0].output}`);
  };
  const expected = ['failed small\nsmall', 'failed medium\nmedium', 'passed large\nlarge'];
  expect(await standings()).toEqual(expected);
  expect(ended).toMatchObject({ status: 'failed', reason: expect.stringContaining('The checks failed') });
  expect(await built()).toContain('built: small.');

  await pick(deck, ended, 2);
  expect(await standings()).toEqual(expected);
  expect(await view(deck, ended)).toMatchObject({ status: 'completed', reason: null, checks: { outcome: 'passed' } });
  expect(await built()).toContain('built: large.');

  await pick(deck, ended, 1);
  writeFileSync(join(deck.workspace, 'b.txt'), 'mine');
  expect((await standings()).map((line) => line.split(' ')[0])).toEqual(['outdated', 'outdated', 'outdated']);
  expect((await view(deck, ended)).checks.summary).toContain('earlier it failed');
  await pick(deck, ended, 3);
  expect(await built()).toContain('built: .');
});

test('a pick brings only what its attempt built, and taking it out brings back what that replaced', async () => {
  const build = (request) => run(`echo ${request.model} | tee out/built > a.txt`, () => 'Done.')(request);
  const rounds = [
    { id: 'install', profile: 'coder' },
    { ...TRY, fanout: 2, model: MODELS.slice(0, 2) },
  ];
  const install = run('mkdir out; echo early > out/built', () => 'Done.');
  const deck = await contest(rounds, { install, try: build }, { real: true });
  const ended = await deck.run('race');
  const kept = async ({ managerId }) => (await deck.say(managerId, '$ cat out/* deps/* | xargs')).output.stdout;
  await deck.say(ended.managerId, '$ mkdir deps; echo installed > deps/later');
  await pick(deck, ended, 0);
  expect(await kept(ended)).toBe('small installed\n');
  await pick(deck, ended, 1);
  await pick(deck, ended, 2);
  expect(await kept(ended)).toBe('early installed\n');
}, 60_000);

test('a pick counts only while its work is staged or applied, and the synthesis says when another does', async () => {
  const deck = await contest([TRY, JUDGE], { judge: picking(0) });
  const ended = await deck.run('race');
  const { managerId: id } = ended;
  const standing = async () => [
    ended.leaders.findIndex(
      await contestOf(deck, ended).then(
        ({ pickedId }) =>
          (one) =>
            one.id === pickedId,
      ),
    ),
    (await view(deck, ended)).synthesis.split('\n')[0],
  ];
  const AS_ENDED = [0, 'That is the report.'];
  const SECOND = [1, expect.stringMatching(/pick has changed.*2\/3/)];

  await deck.invoke('changes.discard', { id });
  expect(await standing()).toEqual([-1, expect.stringMatching(/pick has changed.*no attempt/)]);
  await deck.invoke('changes.restore', { id, overwrite: false });
  expect(await standing()).toEqual(AS_ENDED);

  await deck.say(id, 'Hm.');
  await pick(deck, ended, 1);
  expect(await standing()).toEqual(SECOND);
  const [message] = await deck.invoke('rewind.messages', { sessionId: id });
  await deck.invoke('rewind.back', { sessionId: id, messageId: message.id });
  expect([await standing(), await staged(deck, id)]).toEqual([AS_ENDED, only(0)]);

  await deck.invoke('changes.apply', { id });
  await pick(deck, ended, 1);
  await deck.invoke('changes.discard', { id });
  expect(await standing()).toEqual(AS_ENDED);
  await pick(deck, ended, 1);
  await deck.invoke('changes.apply', { id });
  expect(await standing()).toEqual(SECOND);
  expect(readFileSync(join(deck.workspace, 'a.txt'), 'utf8')).toMatch(/^medium/);
});

test('an attempt that passed completes the run when it is picked after a discard, or in a fork with its builds', async () => {
  const build = (request) => run(`mkdir out; echo ${request.model} | tee out/built > a.txt`, () => 'Done.')(request);
  const rounds = [{ ...TRY, fanout: 2, model: MODELS.slice(0, 2) }, checkEach('true'), JUDGE];
  const deck = await contest(rounds, { try: build, judge: picking(0) }, { real: true });
  const ended = await deck.run('race');
  await deck.invoke('changes.discard', { id: ended.id });
  await pick(deck, ended, 0);
  expect(await view(deck, ended)).toMatchObject({ status: 'completed', changedFiles: ['a.txt'] });

  const { runId } = await deck.invoke('forks.request', { runId: ended.id, from: 'judge' });
  await deck.approve(runId);
  const forked = await deck.rest(runId);
  await pick(deck, forked, 1);
  expect(await view(deck, forked)).toMatchObject({ status: 'completed', checks: { outcome: 'passed' } });
  expect((await deck.say(forked.managerId, '$ cat out/built')).output.stdout).toBe('medium\n');
}, 60_000);

test("a person's early pick stands against the judge, and leaks into no rival's review", async () => {
  const deck = await contest([TRY, { id: 'look', within: 'try', profile: 'coder' }, JUDGE], {
    look: run('head -1 a.txt; ls | wc -l; echo x 2>/dev/null > b.txt; true'),
    judge: picking(0),
  });
  let now = await deck.run('race', { hold: true });
  await pick(deck, now, 2);
  while (now.checkpoint) {
    await deck.invoke('runs.decide', { runId: now.id, revision: now.revision, action: 'continue', reason: '' });
    now = await deck.rest(now.id);
  }
  const brief = leaderRequests(deck.server).at(-1).messages[0].text;
  for (const model of MODELS) expect(brief).toContain(`From look:\n> ${model}\n> 2`);
  expect(await contestOf(deck, now)).toMatchObject({ pickedBy: 'person', judged: { attemptId: now.leaders[0].id } });
  expect(await staged(deck, now.managerId)).toEqual(only(2));
  expect(await deck.invoke('runs.report', { runId: now.id, format: 'markdown' })).toMatch(
    /small · not picked[^]*large · picked by the person/,
  );
});

test('a judge that picks none fails the run with nothing staged, until the person picks', async () => {
  const deck = await contest([TRY, JUDGE], {
    try: (request) => (request.model === 'small' && request.last.role === 'tool' ? BROKEN : attempt(request)),
    judge: picking(3),
  });
  const ended = await deck.run('race');
  expect(ended).toMatchObject({
    status: 'failed',
    reason: 'The judge chose none. No attempt (round try) is in the run.',
  });
  expect(await staged(deck, ended.managerId)).toEqual({});

  const [{ id }] = ended.leaders;
  const remedy = `quarterdeck workflow pick ${ended.id} ${id}`;
  await expect(deck.invoke('leaders.keepChanges', { leaderId: id })).rejects.toThrow(remedy);
  for (const verb of ['apply', 'discard']) await expect(deck.invoke(`changes.${verb}`, { id })).rejects.toThrow(remedy);
  await pick(deck, ended, 0);
  expect(await view(deck, ended)).toMatchObject({ status: 'completed', changedFiles: ['a.txt', 'small.txt'] });
});

test('a failed attempt is retried on its own model, but not on top of a picked rival', async () => {
  let isBroken = true;
  const deck = await contest([TRY], {
    try: (request) => (isBroken && request.model === 'large' ? BROKEN : attempt(request)),
  });
  const ended = await deck.run('race');
  const retry = () => deck.invoke('leaders.retry', { leaderId: ended.leaders[2].id });
  await pick(deck, ended, 0);
  await expect(retry()).rejects.toThrow(`quarterdeck workflow pick ${ended.id} none`);
  await pick(deck, ended, 3);
  isBroken = false;
  await retry();
  const { attempts } = await contestOf(deck, await deck.rest(ended.id));
  expect(await staged(deck, attempts[2].id)).toEqual(only(2));
});

test('without a judge the person is asked before the run goes on, and may go on with none', async () => {
  const deck = await contest([TRY, { id: 'after' }]);
  const waiting = await deck.run('race');
  expect(waiting.checkpoint).toMatchObject({ decider: 'person', round: 'after' });
  await deck.invoke('runs.decide', { runId: waiting.id, revision: 1, action: 'continue', reason: '' });
  expect(await deck.rest(waiting.id)).toMatchObject({
    status: 'completed',
    reason: 'No attempt (round try) is in the run.',
    changedFiles: [],
  });
});

test('a change of pick keeps later edits, changes nothing on a conflict, and works after an apply', async () => {
  const deck = await contest([TRY, JUDGE], { judge: picking(0) });
  const ended = await deck.run('race');
  const text = async () => (await deck.invoke('changes.file', { id: ended.managerId, path: 'a.txt' })).after;
  await deck.say(ended.managerId, '$ sed -i s/last/later/ a.txt');
  await pick(deck, ended, 1);
  expect(await text()).toBe('medium\n1\n2\n3\n4\nlater\n');

  await deck.invoke('changes.apply', { id: ended.managerId });
  await pick(deck, ended, 2);
  await deck.invoke('changes.apply', { id: ended.managerId });
  expect(readFileSync(join(deck.workspace, 'a.txt'), 'utf8')).toBe('large\n1\n2\n3\n4\nlater\n');
  expect(() => readFileSync(join(deck.workspace, 'medium.txt'))).toThrow('ENOENT');

  await deck.say(ended.managerId, '$ sed -i s/large/tuned/ a.txt');
  const refusal = await pick(deck, ended, 0).catch((error) => error);
  expect(refusal.message).toMatch(/conflicts with later edits in a.txt.*--overwrite/);
  // The window shows its button where it finds these words.
  expect(deck.engine.inWindow(refusal).split(OVERWRITE_REMEDY)).toEqual([expect.stringContaining('a.txt'), '']);
  expect(await staged(deck, ended.managerId)).toEqual({ 'a.txt': 'tuned' });
  await pick(deck, ended, 0, { overwrite: true });
  expect(await text()).toMatch(/^small\n/);
});

test("a rival cannot read an attempt, and a losing attempt does not hide the person's edits", async () => {
  const slow = Promise.withResolvers();
  const deck = await contest([TRY], {
    async try(request) {
      if (request.model === 'small') return attempt(request);
      if (request.model === 'medium') return run('echo all new > a.txt')(request);
      return request.last.role === 'user'
        ? slow.promise.then((rival) => ({ scripts: [`changes diff ${rival}; head -1 a.txt`] }))
        : obedient(request);
    },
  });
  const runId = await deck.start('race');
  await expect
    .poll(async () => (await view(deck, { id: runId })).leaders[0].status, { timeout: 20_000 })
    .toBe('completed');
  const live = await view(deck, { id: runId });

  await expect(pick(deck, live, 2)).rejects.toThrow('has not finished');
  await pick(deck, live, 0);
  slow.resolve(live.leaders[0].id);
  const ended = await deck.rest(runId);
  const { report } = (await contestOf(deck, ended)).attempts[2];
  expect(report).toContain('not yours to see');
  expect(report).toContain('first');

  writeFileSync(join(deck.workspace, 'a.txt'), ORIGINAL.replace('last', 'mine'));
  expect(JSON.stringify(await deck.say(ended.managerId, '$ cat a.txt | xargs'))).toContain('small 1 2 3 4 mine');
});

test.each([
  [[{ id: 'try', changes: 'hold' }], 'profile: coder'],
  [[{ id: 'try', model: ['small', 'large'] }], 'fanout: 2'],
  [[{ id: 'try', profile: 'coder' }, JUDGE], 'changes: hold'],
  [[TRY, { ...JUDGE, fanout: 3 }], 'no fanout'],
  [[TRY, { ...checkEach('true'), model: 'small' }], 'has no model'],
])('a workflow that misuses these keys is told the remedy: %#', async (rounds, remedy) => {
  const deck = await contest(rounds);
  await expect(deck.start('race')).rejects.toThrow(remedy);
});
