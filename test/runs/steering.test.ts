import { expect, test } from 'vitest';
import { readEdit } from '../../src/shared/steering.ts';
import { openProject } from '../shipping/project.ts';
import { gate, openDeck } from '../support/deck.ts';
import { admiral, handIn, isAdmiral, itemOf, items, leaderRequests, roundOf, team } from '../support/team.ts';
import { fanOut, workflowFiles } from '../support/workflow-files.ts';
import { BROKEN, leaderNamed, run as runs, statuses, workItem } from './build-team.ts';

/** The shape of `implement`. */
const BUILD = workflowFiles('build', [
  { id: 'plan', type: 'discovery' },
  { id: 'baseline', type: 'checks', over: 'all(plan.checks)' },
  {
    id: 'work',
    profile: 'coder',
    over: 'each(plan.work_items)',
    title: '{{item.id}}',
    brief: 'ITEM {{item.id}} {{item.goal}}',
  },
  { id: 'check', type: 'checks', over: 'all(plan.checks)' },
  { id: 'wrap', brief: '{{state.plan.work_items.length}} items in {{state.plan}}' },
]);
const WORK = [workItem('a'), workItem('b', { dependencies: ['a'] }), workItem('c', { dependencies: ['b'] })];
const plan =
  (checks = []) =>
  () =>
    handIn({ scope: 'All.', evidence: [], unknowns: [], work_items: WORK, checks });

const CONFIRMED = handIn({ finding_id: 'x', verdict: 'confirmed', evidence: [], reason: 'Seen.' });

const typed = (...lines) => lines.map((line) => readEdit(line.split(' ')[0], line.slice(line.indexOf(' ') + 1)));
async function steer(deck, runId, ...lines) {
  const { revision } = await deck.invoke('runs.status', { runId });
  await deck.invoke('runs.decide', { runId, revision, action: 'continue', reason: 'Mine', edits: typed(...lines) });
  return deck.rest(runId);
}
const briefs = (deck, round) =>
  leaderRequests(deck.server)
    .filter((request) => roundOf(request) === round && request.messages.length === 1)
    .map(({ messages }) => messages[0].text);

/** An Admiral that first tries these options at each revision, and notes every refusal. */
function steering(optionsByRevision) {
  const refusals = [];
  let command;
  const manager = (request) => {
    const { role, text } = request.last;
    const offer = /workflow continue \S+ --revision (\d+)/.exec(text);
    if (role === 'tool') refusals.push(text);
    else if (offer) command = offer;
    else return admiral(request);
    return { scripts: [`${command[0]} ${optionsByRevision[command[1]]?.shift() ?? ''}`] };
  };
  return { manager, refusals };
}

async function allowChecks(deck) {
  const stop = deck.store.onChange(async () => {
    const need = (await deck.invoke('needs.list')).find(({ kind }) => kind === 'approval');
    if (need) await deck.invoke('needs.decide', { needId: need.id, verdict: 'once' }).catch(() => {});
  });
  return async (runId) => {
    const rests = ({ synthesis, checkpoint }) => synthesis !== null || checkpoint?.decider === 'person';
    await expect.poll(async () => rests(await deck.invoke('runs.view', { runId })), { timeout: 40_000 }).toBe(true);
    stop();
    return deck.rest(runId);
  };
}

test('the edited items are the ones that run and that later rounds read, and the note reaches one round', async () => {
  const work = runs('echo x > ITEM.txt; echo x > more.txt; true', () => 'Done.');
  const deck = await openDeck(team({ plan: plan(), work }), { files: BUILD });
  const { id, checkpoint, leaders } = await deck.run('build', { hold: ['plan'] });
  expect(checkpoint.plan).toEqual({
    round: 'work',
    items: WORK.map((value) => ({ key: value.id, value })),
    checks: [],
  });

  const run = await steer(
    deck,
    id,
    'drop b',
    'set c.files=c.txt, more.txt',
    'add d',
    'set d.title=D',
    'set d.goal=Write d.',
    'set d.files=d.txt',
    'note Mind the units.',
  );
  expect(statuses(run)).toEqual(['plan', 'a', 'c', 'd', 'wrap'].map((title) => `${title}: completed`));
  expect(run.changedFiles).toEqual(['a.txt', 'c.txt', 'd.txt', 'more.txt']);
  expect(leaderNamed(run, 'c').startedAt).toBeGreaterThanOrEqual(leaderNamed(run, 'a').endedAt);
  expect(briefs(deck, 'work')).toEqual(Array(3).fill(expect.stringContaining('from the person\nMind the units.')));
  const [wrap] = briefs(deck, 'wrap');
  expect(wrap).toMatch(/3 items in .*"id":"c".*"more.txt"\],"dependencies":\["a"\].*Write d\./);
  expect(wrap).not.toMatch(/"id":"b"|Mind the units/);

  expect(run.decisions[1]).toMatchObject({
    by: 'person',
    reason: 'Mine',
    changes: expect.arrayContaining(['Dropped "b"']),
  });
  expect(run.decisions[2]).toMatchObject({ by: 'manager' });
  expect(run).toMatchObject({
    status: 'completed',
    reason: expect.stringContaining('"b" was dropped from work by hand: Mine.'),
  });
  expect(deck.server.requests.at(-1).last.text).toContain('"b" was dropped');
  expect((await deck.invoke('leaders.view', { leaderId: leaders[0].id })).result.work_items).toEqual(WORK);
});

test('an edit that a leader would be sent back for is refused, and leaves the checkpoint as it was', async () => {
  const deck = await openDeck(team({ plan: plan() }), { files: BUILD });
  const before = await deck.run('build', { hold: true, maxTotalLeaders: 4 });
  for (const [lines, cause] of [
    [['set a.dependencies=c'], /wait for each other/],
    [['merge a,c'], /wait for each other/],
    [['set a.dependencies=bb'], /depends on "bb", which is not in the list/],
    [['set a.mutation=perhaps'], /true or false/],
    [['set a.id=z'], /can be set are title, goal/],
    [['drop z'], /no item z\. The items are a, b, c/],
    [['add a'], /taken/],
    [['add d'], /needs its title and goal/],
    [['drop-check make'], /not a check/],
    [['note Lost.', 'add d', 'set d.title=D', 'set d.goal=D'], /takes 4 leaders, and the leader cap of 4 has 3 left/],
  ])
    await expect(steer(deck, before.id, ...lines)).rejects.toThrow(cause);
  expect(await deck.rest(before.id)).toEqual(before);
  await steer(deck, before.id);
  expect(briefs(deck, 'work').join()).not.toContain('Lost.');
});

test('merging lets a round fit the cap, and dropping every item skips it', async () => {
  const deck = await openDeck(team({ plan: plan() }), { files: BUILD });
  const tight = await deck.run('build', { maxTotalLeaders: 4, hold: true });
  await steer(deck, tight.id, 'merge a,b');
  expect(briefs(deck, 'work')[0]).toMatch(/a\n\nb[^]*- a\.txt\n- b\.txt/);
  expect(await steer(deck, tight.id)).toMatchObject({ status: 'completed', leaderCount: 4, caveats: [] });

  const { id } = await deck.run('build', { hold: true });
  const emptied = await steer(deck, id, 'drop a', 'drop b', 'drop c');
  expect(emptied).toMatchObject({ revision: 2, leaderCount: 1, checkpoint: { round: 'wrap' } });
  expect(emptied.rail[2]).toMatchObject({ id: 'work', status: 'skipped' });
});

test('a finding leaves a merged list only by a drop, which the outcome tells', async () => {
  const files = workflowFiles('audit', [
    { id: 'look', type: 'findings', fanout: 2 },
    { id: 'merge', type: 'merge', over: 'all(look.findings)' },
    { id: 'verify', type: 'verdict', over: 'each(merge.findings where needs_verification)', title: '{{item.title}}' },
  ]);
  let count = 0;
  const finding = (id) => ({
    id,
    title: id,
    claim: id,
    evidence: [],
    impact: '',
    confidence: 'low',
    needs_verification: true,
  });
  const look = () => handIn({ findings: [finding(`f${++count}`)], coverage_gaps: [] });
  const deck = await openDeck(team({ look, verify: () => CONFIRMED, merge: () => handIn({ duplicates: [] }) }), {
    files,
  });
  const { id } = await deck.run('audit', { hold: ['merge'] });
  await expect(steer(deck, id, 'set f1.needs_verification=false')).rejects.toThrow(/would pass over f1/);
  await expect(steer(deck, id, 'set f1.confidence=sure')).rejects.toThrow(/f1\.confidence must be "low" or/);
  const run = await steer(deck, id, 'drop f1', 'set f2.claim=Sharper.');
  expect(await deck.invoke('runs.findings', { runId: id })).toMatchObject([
    { outcome: 'confirmed', item: { claim: 'Sharper.' } },
    { outcome: 'unverified', title: 'f1' },
  ]);
  expect(run.leaders.filter(({ round }) => round === 'verify')).toMatchObject([{ title: 'f2' }]);
  expect(await deck.invoke('runs.report', { runId: id, format: 'markdown' })).toContain('"f1" was dropped from verify');
});

test('Admiral changes a plan past its checks, and a check that it removes shows in the outcome and the pull request', async () => {
  const { manager, refusals } = steering({
    1: ['--drop c', "--reason R --set 'a.files='", "--reason 'b is part of a' --merge a,b --note 'Be brief.'"],
    2: ['--reason R --drop-check true', "--reason 'No such script' --drop-check 'exit 3' --add-check 'test -f a.txt'"],
  });
  const work = runs('echo x > ITEM.txt', () => 'Done.');
  const project = await openProject(BUILD, { respond: team({ manager, plan: plan(['true', 'exit 3']), work }) });
  const run = await (await allowChecks(project))(await project.start('build'));

  expect(refusals).toEqual(
    [/give a --reason/, /Name its files/, /only the person can remove it/].map((cause) => expect.stringMatching(cause)),
  );
  expect(project.server.requests.find(isAdmiral).last.text).toContain('- b: b (b.txt; writes; after a)');
  expect(briefs(project, 'work')).toEqual(Array(2).fill(expect.stringContaining('from its manager\nBe brief.')));
  expect(run.checks.results.map(({ command, outcome }) => `${command}: ${outcome}`)).toEqual([
    'true: passed',
    'test -f a.txt: passed',
  ]);
  const caveat = 'The check "exit 3" (it last failed with exit 3) was removed by Admiral: No such script.';
  expect(run).toMatchObject({ status: 'completed', reason: caveat });
  await project.ship({ id: run.managerId, branch: 'fix', pullRequest: {} });
  expect(project.ghCall().body).toContain(`## Left out\n\n- ${caveat}`);
}, 60_000);

test('Admiral undoes nothing that the person chose, and removes no check that the work fails', async () => {
  const { manager, refusals } = steering({
    2: ['--reason R --drop a', '--reason R --drop-check nonesuch'],
    3: ['--reason R --drop-check false'],
  });
  const work = runs('echo x > ITEM.txt', () => 'Done.');
  const deck = await openDeck(team({ manager, plan: plan(['false']), work }), { files: BUILD });
  const { id: runId } = await deck.run('build', { hold: ['plan'] });
  const ended = await allowChecks(deck);
  await deck.invoke('runs.decide', {
    runId,
    revision: 1,
    action: 'continue',
    reason: '',
    edits: typed('add-check nonesuch'),
  });
  expect(await ended(runId)).toMatchObject({ status: 'failed', caveats: [] });
  expect(refusals).toEqual(
    [/has settled the items/, /the person chose the check/, /has run and failed/].map((cause) =>
      expect.stringMatching(cause),
    ),
  );
}, 60_000);

test('a person who begins to edit takes the checkpoint from Admiral', async () => {
  const held = gate();
  const manager = (request) =>
    request.last.text.includes('revision 1.') ? held.pass(admiral(request)) : admiral(request);
  const deck = await openDeck(team({ scan: () => handIn(items(2)), manager }), { files: fanOut() });
  const runId = await deck.start('fan');
  await held.reached;
  await deck.invoke('runs.takeCheckpoint', { runId, revision: 1 });
  held.open();
  expect(await deck.rest(runId)).toMatchObject({ revision: 1, checkpoint: { decider: 'person' } });
  expect(await steer(deck, runId, 'drop i0')).toMatchObject({ status: 'completed', leaderCount: 3 });
});

test('a hold names rounds of the workflow, and holds in the place of one that is skipped', async () => {
  const deck = await openDeck(team({ scan: () => handIn(items(0)) }), { files: fanOut() });
  await expect(deck.run('fan', { hold: ['wrok'] })).rejects.toThrow(/no round wrok.*scan, work, wrap/);
  expect(await deck.run('fan', { hold: ['work'] })).toMatchObject({
    holdAfter: ['work'],
    checkpoint: { round: 'wrap' },
  });
});

test('a leader that later rounds went on without can be retried, and the outcome says what they did not see', async () => {
  let isDown = true;
  const held = gate();
  const work = (request) => (isDown && itemOf(request) === 'i1' ? BROKEN : CONFIRMED);
  const deck = await openDeck(team({ scan: () => handIn(items(2)), work, wrap: () => held.pass('Done.') }), {
    files: fanOut({ type: 'verdict', accept: 'all(verdict, confirmed)' }),
  });
  const runId = await deck.start('fan');
  await held.reached;
  const failed = leaderNamed(await deck.invoke('runs.view', { runId }), 'Work i1');
  expect(failed).toMatchObject({ canRetry: false, whyNoRetry: expect.stringMatching(/wrap is under way/) });
  held.open();
  expect(leaderNamed(await deck.rest(runId), 'Work i1')).toMatchObject({ canRetry: true, whyNoRetry: null });

  isDown = false;
  await deck.invoke('leaders.retry', { leaderId: failed.id });
  const run = await deck.rest(runId);
  expect(run).toMatchObject({
    status: 'completed',
    reason: '"Work i1" was retried after wrap, where nobody saw its work.',
  });
  expect(run.rail[1].judgements.map(({ outcome }) => outcome)).toEqual(['confirmed', 'confirmed']);
  expect(briefs(deck, 'wrap')).toHaveLength(1);
});

test('a run that was stopped at a failed leader goes on after a retry, but a plan that nothing would read says so', async () => {
  let calls = 0;
  const files = workflowFiles('build', [{ id: 'plan', type: 'discovery', fanout: 2 }, { id: 'wrap' }]);
  const deck = await openDeck(team({ plan: () => (++calls <= 2 ? BROKEN : plan()()) }), { files });
  const { id: runId, leaders } = await deck.run('build', { hold: true });
  await deck.invoke('runs.decide', { runId, revision: 1, action: 'stop', reason: '' });
  await deck.rest(runId);
  await deck.invoke('leaders.retry', { leaderId: leaders[0].id });
  expect(await deck.rest(runId)).toMatchObject({ checkpoint: { round: 'wrap' } });
  expect(leaderNamed(await steer(deck, runId), 'plan (2/2)').insteadOfRetry).toContain(
    `workflow fork ${runId} --from plan`,
  );
});

test('Admiral answers while its review waits, may replace that review, and is told of the approval', async () => {
  const manager = (request) => {
    const { text } = request.last;
    if (text.startsWith('Run')) return { scripts: ['workflow run fan'] };
    return text.startsWith('Why') ? 'Because it fits.' : admiral(request);
  };
  const deck = await openDeck(team({ manager, scan: () => handIn(items(1)) }), { files: fanOut() });
  const sessionId = await deck.session({ profile: 'admiral' });
  await deck.say(sessionId, 'Run it.');
  const [first] = await deck.invoke('needs.list');
  expect((await deck.say(sessionId, 'Why that one?')).reply.text).toBe('Because it fits.');
  expect(await deck.invoke('needs.list')).toEqual([first]);

  await deck.say(sessionId, 'Run it another way.');
  const [second, ...more] = await deck.invoke('needs.list');
  expect([(await deck.rest(first.runId)).status, more]).toEqual(['cancelled', []]);
  await deck.say(sessionId, 'Why again?');
  await deck.approve(second.runId);
  expect(await deck.rest(second.runId)).toMatchObject({ status: 'completed', synthesis: 'That is the report.' });
});

test('asked during a review that the person opened, Admiral is told which run that is', async () => {
  const manager = ({ messages, last }) =>
    last.role === 'tool' ? last.text : { scripts: [/workflow explain.*/.exec(messages[0].text)[0]] };
  const deck = await openDeck(team({ manager }), { files: fanOut() });
  const { managerId } = await deck.invoke('runs.request', { workspace: deck.workspace, name: 'fan', args: {} });
  expect((await deck.say(managerId, 'What does it do?')).reply.text).toContain('Round 2: work');
});
