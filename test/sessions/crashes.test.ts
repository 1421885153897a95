import { expect, test } from 'vitest';
import { quarterdeck, spawnQuarterdeck } from '../support/command-line.ts';
import { attach, gate, makeWorld } from '../support/deck.ts';
import { admiral, handIn, isAdmiral, items, roundOf, team } from '../support/team.ts';
import { fanOut } from '../support/workflow-files.ts';

const NEVER = new Promise(() => {});

async function kill({ child, ended }) {
  child.kill('SIGKILL');
  await ended;
}

test('after kill -9, no committed call is paid for again, and the lost one is charged as an estimate', async () => {
  const held = gate();
  let isFirstLife = true;
  const world = await makeWorld(({ last }) => {
    if (last.text === 'Go.') return { scripts: ['echo once >> /tmp/log; echo written'] };
    if (last.text !== 'written') return `The log says ${last.text}`;
    return isFirstLife ? held.pass(NEVER) : { scripts: ['cat /tmp/log'] };
  });
  const first = spawnQuarterdeck(world, '-p', 'Go.');
  await held.reached;
  await kill(first);
  isFirstLife = false;

  expect(await quarterdeck(world, 'resume')).toMatchObject({ code: 0, stdout: 'The log says once\n' });
  expect(world.server.requests.map(({ last }) => last.text)).toEqual(['Go.', 'written', 'written', 'once']);
  const deck = attach(world);
  const [{ id }] = await deck.invoke('sessions.list', { workspace: world.workspace, limit: 1 });
  expect((await deck.invoke('sessions.view', { sessionId: id })).spend.estimated).toBe(true);
});

test("a live holder's tree is left alone, and a dead holder's is taken over", async () => {
  const held = gate();
  const world = await makeWorld(() => (world.server.requests.length === 1 ? held.pass(NEVER) : 'Taken over.'));
  const holder = spawnQuarterdeck(world, '-p', 'Go.');
  await held.reached;
  const deck = attach(world);
  const [{ id }] = await deck.invoke('sessions.list', { workspace: world.workspace, limit: 1 });
  expect(deck.engine.driver.isLive(id)).toBe(true);
  expect(deck.engine.hasLiveWork()).toBe(false);

  await kill(holder);
  await deck.settled(id);
  expect((await deck.events(id)).at(-1).reply.text).toBe('Taken over.');
  expect(world.server.requests).toHaveLength(2);
});

test('a run whose manager is killed at a checkpoint, and in its synthesis, makes each decision once', async () => {
  const script = team({ scan: () => handIn(items(2)) });
  const fatal = ['workflow continue', 'Write the synthesis'];
  let driver;
  const world = await makeWorld(
    (request) => {
      if (fatal.length === 0 || !request.last.text.includes(fatal[0])) return script(request);
      fatal.shift();
      driver.child.kill('SIGKILL');
      return NEVER;
    },
    { files: fanOut() },
  );
  const deck = attach(world, { drives: 'adopted' });
  const runId = await deck.start('fan');
  for (const code of [null, null, 0]) {
    driver = spawnQuarterdeck(world, 'resume');
    expect((await driver.ended).code).toBe(code);
  }

  const run = await deck.invoke('runs.view', { runId });
  expect(run).toMatchObject({ status: 'completed', synthesis: 'That is the report.', leaderCount: 4 });
  expect(run.decisions.map(({ action }) => action)).toEqual(['approve', 'continue', 'continue']);
});

test('a call that was lost in a crash is charged even if its run is never driven again', async () => {
  const held = gate();
  const world = await makeWorld(team({ scan: () => held.pass(NEVER) }), { files: fanOut() });
  const runId = await attach(world, { drives: 'adopted' }).start('fan');
  const driver = spawnQuarterdeck(world, 'resume');
  await held.reached;
  await kill(driver);

  const later = attach(world, { drives: 'adopted' });
  await later.invoke('runs.cancel', { runId });
  const { usage } = await later.invoke('runs.view', { runId });
  expect([usage.tokens > 0, usage.estimated]).toEqual([true, true]);
});

test('a review outlives the process that asked for it, and is not asked twice', async () => {
  const world = await makeWorld(
    (request) => {
      if (!isAdmiral(request)) return roundOf(request) === 'scan' ? handIn(items(0)) : 'Done.';
      return request.last.text === 'Run it.' ? { scripts: ['workflow run fan'] } : admiral(request);
    },
    { files: fanOut() },
  );
  const first = attach(world);
  await first.say(await first.session({ profile: 'admiral' }), 'Run it.');
  await first.close();

  const second = attach(world);
  const [{ runId }] = await second.invoke('needs.list');
  await second.approve(runId);
  expect((await second.rest(runId)).status).toBe('completed');
  expect(await second.invoke('runs.list', { workspace: world.workspace, limit: 9 })).toHaveLength(1);
});

test('quitting pauses a run, and it stays paused until a person resumes it', async () => {
  const held = gate();
  const world = await makeWorld(team({ scan: () => held.pass(handIn(items(1))) }), { files: fanOut() });
  const first = attach(world);
  const runId = await first.start('fan');
  await held.reached;
  expect(first.engine.hasLiveWork()).toBe(true);
  first.engine.pauseLiveWork();
  await first.close();
  held.open();

  const second = attach(world);
  const paused = await second.rest(runId);
  expect(paused.status).toBe('paused');
  expect(world.server.requests).toHaveLength(1);
  await second.invoke('sessions.resume', { sessionId: paused.managerId });
  expect((await second.rest(runId)).status).toBe('completed');
});
