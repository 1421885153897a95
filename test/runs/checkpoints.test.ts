import { expect, test } from 'vitest';
import { attach, gate, openDeck } from '../support/deck.ts';
import { admiral, handIn, isAdmiral, items, team } from '../support/team.ts';
import { fanOut, workflowFiles } from '../support/workflow-files.ts';

const scan = () => handIn(items(3));
const decide = (deck, runId, revision, action = 'continue', reason = '') =>
  deck.invoke('runs.decide', { runId, revision, action, reason });

function collectAlerts(deck) {
  const titles = [];
  deck.engine.onAlert(({ title }) => titles.push(title));
  return titles;
}

test('Admiral decides each checkpoint, every decision is kept with its reason, and each raises one alert', async () => {
  const deck = await openDeck(team({ scan }), { files: fanOut() });
  const alerts = collectAlerts(deck);
  const run = await deck.run('fan');
  expect(run).toMatchObject({ status: 'completed', revision: 3, leaderCount: 5 });
  expect(run.decisions).toMatchObject([
    { revision: 0, by: 'person', action: 'approve' },
    { revision: 1, by: 'manager', summary: 'Continued to work with 3 leaders', reason: 'The results so far hold up.' },
    { revision: 2, by: 'manager', summary: 'Continued to wrap with 1 leader' },
  ]);
  expect(alerts).toEqual(['Review fan', 'fan is at checkpoint 1', 'fan is at checkpoint 2', 'fan completed']);
});

test('a stale, repeated or racing decision launches nothing', async () => {
  const deck = await openDeck(team({ scan }), { files: fanOut() });
  const other = attach(deck);
  const { id, checkpoint } = await deck.run('fan', { hold: true });
  expect(checkpoint).toMatchObject({
    revision: 1,
    decider: 'person',
    round: 'work',
    leaders: ['Work i0', 'Work i1', 'Work i2'],
  });

  await expect(decide(deck, id, 0)).rejects.toThrow(/Nothing changed/);
  const race = await Promise.allSettled([decide(deck, id, 1), decide(other, id, 1), decide(other, id, 1, 'stop')]);
  expect(race.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'rejected']);
  expect(await deck.rest(id)).toMatchObject({ status: 'awaiting_manager', revision: 2, leaderCount: 4 });
  await expect(decide(deck, id, 1)).rejects.toThrow(/is awaiting_manager at revision 2/);
  expect((await deck.rest(id)).leaderCount).toBe(4);
});

test("a held checkpoint is the person's: Admiral is not woken, and cannot decide it when asked to", async () => {
  const manager = ({ last }) => (last.role === 'tool' ? last.text : { scripts: [last.text] });
  const deck = await openDeck(team({ scan, manager }), { files: fanOut() });
  const { id, managerId } = await deck.run('fan', { hold: true });
  expect(deck.server.requests.filter(isAdmiral)).toEqual([]);
  expect(await deck.invoke('needs.list')).toMatchObject([{ kind: 'checkpoint', runId: id }]);

  const line = `workflow continue ${id} --revision 1`;
  expect((await deck.say(managerId, line)).reply.text).toContain('for the person to decide');
  expect((await deck.say(await deck.session({ profile: 'admiral' }), line)).reply.text).toContain(
    'has another manager',
  );
  expect((await deck.rest(id)).leaderCount).toBe(1);

  await deck.say(managerId, `$ ${line}`);
  expect((await deck.rest(id)).decisions.at(-1)).toMatchObject({ action: 'continue', by: 'person' });
});

test('a reminder offers only the choices that the checkpoint has', async () => {
  const failing = () => ({ status: 400, error: { message: 'No.' } });
  const deck = await openDeck(team({ scan: failing, manager: () => 'Hm.' }), { files: fanOut() });
  await deck.run('fan');
  const offered = deck.server.requests.filter(isAdmiral).map(({ last }) => last.text.match(/(?<=^ {2}workflow )\w+/gm));
  expect(offered).toEqual([
    ['retry', 'stop'],
    ['retry', 'stop'],
  ]);
});

test('an Admiral that does not decide is reminded once, and then the person is asked', async () => {
  const deck = await openDeck(team({ scan, manager: () => 'Looks good to me.' }), { files: fanOut() });
  const run = await deck.run('fan');
  expect(deck.server.requests.filter(isAdmiral).map(({ last }) => last.text)).toEqual([
    expect.stringContaining('awaiting_manager, revision 1'),
    expect.stringContaining('still waits for your decision'),
  ]);
  expect(run.checkpoint.decider).toBe('person');
  expect(await deck.invoke('needs.list')).toMatchObject([
    { kind: 'checkpoint', detail: expect.stringContaining('did not decide') },
  ]);
});

test('a stopped run gets its synthesis, and never reads as completed', async () => {
  const deck = await openDeck(team({ scan }), { files: fanOut() });
  const { id } = await deck.run('fan', { hold: true });
  await decide(deck, id, 1, 'stop', 'Enough');
  const run = await deck.rest(id);
  expect(run).toMatchObject({
    status: 'stopped',
    reason: 'Stopped before work by hand: Enough.',
    synthesis: 'That is the report.',
  });
  expect(run.rail.map(({ note }) => note).slice(1)).toEqual(['not run', 'not run']);
  expect(
    deck.server.requests
      .at(-1)
      .messages.map(({ text }) => text)
      .join(),
  ).toContain('"id":"i2"');
});

test('a round over the cap starts no leader, until a person raises the cap', async () => {
  const deck = await openDeck(team({ scan }), { files: fanOut() });
  const { id, checkpoint, allowance } = await deck.run('fan', { maxTotalLeaders: 3 });
  expect(checkpoint).toMatchObject({ decider: 'person', obstacle: { kind: 'cap', needed: 4 } });
  await expect(decide(deck, id, 1)).rejects.toThrow(/Nothing was started/);
  expect(await deck.rest(id)).toMatchObject({ status: 'awaiting_manager', revision: 1, leaderCount: 1 });

  const asked = async () => (await deck.invoke('needs.list')).map(({ detail }) => detail);
  expect(await asked()).toEqual([expect.stringContaining('raise the leader cap to 4 or more')]);
  await deck.invoke('runs.setLimits', { runId: id, limits: { ...allowance.limits, maxTotalLeaders: 5 } });
  expect(await asked()).toEqual(['Next: work, with 3 leaders.']);
  await decide(deck, id, 1);
  expect(await deck.rest(id)).toMatchObject({ status: 'completed', leaderCount: 5 });
});

test('an empty selection skips its round visibly', async () => {
  const deck = await openDeck(team({ scan: () => handIn(items(0)) }), { files: fanOut() });
  const { id, checkpoint } = await deck.run('fan', { hold: true });
  expect(checkpoint).toMatchObject({
    round: 'wrap',
    skips: [{ round: 'work', reason: 'The scan round listed nothing under "items".' }],
  });
  await decide(deck, id, 1);
  expect((await deck.rest(id)).rail.map(({ status }) => status)).toEqual(['completed', 'skipped', 'completed']);
});

test('a round that cannot be planned stops at the checkpoint with the reason', async () => {
  const deck = await openDeck(team({ scan: () => ({ status: 400, error: 'Broken.' }) }), { files: fanOut() });
  const { id, checkpoint } = await deck.run('fan', { hold: true });
  expect(checkpoint).toMatchObject({ obstacle: { kind: 'unplannable' }, failures: [{ title: 'scan' }] });
  await expect(decide(deck, id, 1)).rejects.toThrow(/cannot be planned/);
  await decide(deck, id, 1, 'stop');
  expect(await deck.rest(id)).toMatchObject({
    status: 'stopped',
    reason: expect.stringMatching(/could not be planned.*did not finish/),
  });
});

test('a person who decides while Admiral is thinking wins, and Admiral is told', async () => {
  const held = gate();
  const manager = (request) =>
    request.last.text.includes('revision 1.') ? held.pass(admiral(request)) : admiral(request);
  const deck = await openDeck(team({ scan, manager }), { files: fanOut() });
  const runId = await deck.start('fan');
  await held.reached;
  await decide(deck, runId, 1, 'stop', 'Mine.');
  held.open();
  expect(await deck.rest(runId)).toMatchObject({ status: 'stopped', leaderCount: 1, synthesis: 'That is the report.' });
  expect(
    deck.server.requests
      .at(-1)
      .messages.map(({ text }) => text)
      .join(),
  ).toContain('Nothing changed');
});

test("long results are cut in Admiral's notice, which says how to read the rest", async () => {
  const files = workflowFiles('pair', [{ id: 'long' }]);
  const manager = ({ last }) => {
    const rest = /\[cut: (.*)\]/.exec(last.text)?.[1];
    return last.role === 'user' ? { scripts: [`${rest} | tail -c 8`] } : last.text;
  };
  const deck = await openDeck(team({ manager, long: () => `${'word '.repeat(40_000)}THE END` }), { files });
  expect((await deck.run('pair')).synthesis).toBe('THE END');
  expect(deck.server.requests[1].last.text.length).toBeLessThan(62_000);
});
