import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { formatRunSpend } from '../../src/shared/runs.ts';
import { gate, MAX_TOKENS, openDeck } from '../support/deck.ts';
import { writeFiles } from '../support/folders.ts';
import { admiral, handIn, isAdmiral, items, leaderRequests, team } from '../support/team.ts';
import { fanOut, workflowFiles } from '../support/workflow-files.ts';

const SOLO = workflowFiles('solo', [{ id: 'only' }]);
/** At the test model's prices, 2,000 input tokens cost $0.006. */
const using = (input, reply) => ({
  ...(typeof reply === 'string' ? { text: reply } : reply),
  usage: { input, output: 0 },
});
const dearest = ({ system, messages }, reply) => ({
  ...(typeof reply === 'string' ? { text: reply } : reply),
  usage: { input: Buffer.byteLength(system + messages.map(({ text }) => text).join('')), output: MAX_TOKENS - 1 },
});
/** Asks for a run when the person says "go". */
const asking = (request) => (request.last.text === 'go' ? { scripts: ['workflow run solo'] } : admiral(request));
const admiralCalls = ({ server }) => server.requests.filter(isAdmiral).length;

async function askForRun(deck, sessionId) {
  await deck.say(sessionId, 'go');
  return (await deck.invoke('needs.list')).find(({ kind }) => kind === 'review').runId;
}

test("every figure of a run is its whole cost, with Admiral's share", async () => {
  const script = team({ only: () => using(100_000, 'Done.'), manager: (request) => using(50_000, admiral(request)) });
  const deck = await openDeck(script, { files: SOLO });
  const { id: runId } = await deck.run('solo');

  const record = JSON.parse(await deck.invoke('runs.report', { runId, format: 'json' }));
  expect(record.usage).toEqual({ tokens: 100_000, usd: 0.3, estimated: false });
  expect(record.total).toEqual({ tokens: 150_000, usd: expect.closeTo(0.45) });
  const whole = '150k tokens · $0.45 (Admiral $0.15)';
  expect(await deck.invoke('runs.report', { runId, format: 'markdown' })).toContain(whole);
  expect((await deck.invoke('runs.list', { workspace: deck.workspace, limit: 5 })).map(formatRunSpend)).toEqual([
    whole,
  ]);

  const next = await deck.invoke('runs.request', { workspace: deck.workspace, name: 'solo', args: {} });
  expect((await deck.invoke('runs.review', next)).estimate).toMatchObject({
    usd: [expect.closeTo(0.45 / 1.5), expect.closeTo(0.45 * 1.5)],
    admiralUsd: [expect.closeTo(0.15 / 1.5), expect.closeTo(0.15 * 1.5)],
  });
  expect((await deck.invoke('spend.report', { days: 2 })).total.usd).toBeCloseTo(0.45);
});

test('a second run has its own figures, and the talk between runs belongs to neither', async () => {
  const script = team({ only: () => using(100_000, 'Done.'), manager: (request) => using(10_000, asking(request)) });
  const deck = await openDeck(script, { files: SOLO });
  const sessionId = await deck.session({ profile: 'admiral' });
  const runIds = [];
  for (const _ of ['first', 'second']) {
    runIds.push(await askForRun(deck, sessionId));
    await deck.approve(runIds.at(-1), { budgetUsd: 3 });
    await deck.rest(runIds.at(-1));
    await deck.say(sessionId, 'Thanks.');
  }
  for (const runId of runIds) {
    expect(await deck.invoke('runs.view', { runId })).toMatchObject({
      total: { tokens: 120_000, usd: expect.closeTo(0.36) },
      allowance: { used: { leaders: 2, usd: expect.closeTo(0.72) } },
    });
  }
});

test('the turn in which Admiral asks for a run is part of its cost, and draws on its limit', async () => {
  const manager = (request) => using(100_000, asking(request));
  const deck = await openDeck(team({ only: () => using(0, 'Done.'), manager }), { files: SOLO });
  const sessionId = await deck.session({ profile: 'admiral' });
  await deck.say(sessionId, 'Good morning.');
  const runId = await askForRun(deck, sessionId);
  expect((await deck.invoke('runs.review', { runId })).allowance.used.usd).toBeCloseTo(0.3);
  await expect(deck.approve(runId, { budgetUsd: 0.3 })).rejects.toThrow('cost limit has $0.00 left');
  await deck.approve(runId, { budgetUsd: 3 });
  const run = await deck.rest(runId);
  expect(run.admiral.usd).toBeCloseTo(0.3 * (admiralCalls(deck) - 1));
  expect(run.allowance.used.usd).toBeCloseTo(run.total.usd);
});

test('a first run is refused when its token limit cannot pay for one call', async () => {
  const deck = await openDeck(team(), { files: SOLO });
  await expect(deck.start('solo', { budgetTokens: 100 })).rejects.toThrow(/Nothing was started.*token limit has 100/);
  expect(deck.server.requests).toEqual([]);
});

test('a retry that the limits cannot pay for is refused, and pays for no new synthesis', async () => {
  const deck = await openDeck(team({ only: () => ({ status: 400, error: 'Broken.' }) }), { files: SOLO });
  const { id: runId, allowance, leaders } = await deck.run('solo');
  await deck.invoke('runs.setLimits', { runId, limits: { ...allowance.limits, budgetTokens: 100 } });
  await expect(deck.invoke('leaders.retry', { leaderId: leaders[0].id })).rejects.toThrow('Nothing was retried');
  expect([(await deck.rest(runId)).leaderCount, admiralCalls(deck)]).toEqual([1, 1]);
});

test('a review is refused when the limits have nothing left, and stays open for higher ones', async () => {
  const deck = await openDeck(team({ only: () => using(100_000, 'Done.'), manager: asking }), { files: SOLO });
  const sessionId = await deck.session({ profile: 'admiral' });
  const first = await askForRun(deck, sessionId);
  await deck.approve(first);
  await deck.rest(first);

  const second = await askForRun(deck, sessionId);
  await expect(deck.approve(second, { budgetTokens: 100_000 })).rejects.toThrow('token limit has 0 left');
  const refusal = await deck.approve(second, { budgetUsd: 0.3 }).catch(({ message }) => message);
  expect(refusal).toContain('cost limit has $0.00 left');
  expect(leaderRequests(deck.server)).toHaveLength(1);

  await deck.approve(second, { budgetUsd: Number(/Raise it to \$([\d.]+)/.exec(refusal)[1]) });
  expect(await deck.rest(second)).toMatchObject({ status: 'completed' });
});

test.each([[{ budgetUsd: 0.3 }], [{ budgetTokens: 30_000 }]])(
  'a run that is out of %j has its synthesis, and resuming under the same limits pays for nothing',
  async (choices) => {
    let step = 0;
    const only = (request) => dearest(request, { scripts: [`echo ${step++}`] });
    const deck = await openDeck(team({ only, manager: (request) => dearest(request, admiral(request)) }), {
      files: SOLO,
    });
    const failed = await deck.run('solo', choices);
    expect(failed).toMatchObject({ resumable: true, synthesis: 'That is the report.' });
    expect(failed.total.usd).toBeLessThanOrEqual(choices.budgetUsd ?? Infinity);

    const { limits } = failed.allowance;
    await expect(deck.invoke('runs.resume', { runId: failed.id, limits })).rejects.toThrow(
      /Nothing was resumed.*Raise it to/,
    );
    expect(await deck.rest(failed.id)).toEqual(failed);
    expect(admiralCalls(deck)).toBe(1);
  },
);

test('results that the limit cannot pay for in full are cut, so that the synthesis is still written', async () => {
  const script = team({ only: () => using(2000, 'word '.repeat(11_000)) });
  const deck = await openDeck(script, { files: SOLO });
  const run = await deck.run('solo', { budgetUsd: 0.15 });
  expect(run).toMatchObject({ status: 'completed', synthesis: 'That is the report.' });
  expect(deck.server.requests.at(-1).last.text).toMatch(/word \w*\s*\[cut: workflow show[^]*only one more reply/);
});

test('a checkpoint that Admiral cannot pay for goes to the person, who can still stop with a synthesis', async () => {
  const deck = await openDeck(team({ scan: () => using(20_000, handIn(items(1))) }), { files: fanOut() });
  const { id: runId, checkpoint } = await deck.run('fan', { budgetUsd: 0.14 });
  expect(checkpoint).toMatchObject({ decider: 'person' });
  expect(await deck.invoke('needs.list')).toMatchObject([
    { kind: 'checkpoint', detail: expect.stringContaining('kept for the synthesis') },
  ]);
  await deck.invoke('runs.decide', { runId, revision: 1, action: 'stop', reason: '' });
  expect(await deck.rest(runId)).toMatchObject({ status: 'stopped', synthesis: 'That is the report.' });
});

test('a synthesis of many steps stops at the cost limit, and goes on under a higher one', async () => {
  let steps = 0;
  const manager = (request) => dearest(request, steps++ < 8 ? { scripts: [`echo ${steps}`] } : 'At last.');
  const deck = await openDeck(team({ manager }), { files: SOLO });
  const run = await deck.run('solo', { budgetUsd: 0.15 });
  expect(run).toMatchObject({ status: 'completed', synthesisUnpaid: true, synthesis: null });
  expect(run.total.usd).toBeLessThanOrEqual(0.15);

  const needs = () => deck.invoke('needs.list');
  const setLimit = (budgetUsd) =>
    deck.invoke('runs.setLimits', { runId: run.id, limits: { ...run.allowance.limits, budgetUsd } });
  const unpaid = [{ kind: 'run_budget', runId: run.id, title: expect.stringContaining('synthesis') }];
  await expect.poll(needs).toMatchObject(unpaid);
  await deck.invoke('needs.dismiss', { needId: (await needs())[0].id });
  await deck.rest(run.id);
  expect(await needs()).toEqual([]);
  await setLimit(0.15);
  await expect.poll(needs).toMatchObject(unpaid);

  await setLimit(1);
  expect(await deck.rest(run.id)).toMatchObject({ synthesisUnpaid: false, synthesis: 'At last.' });
  expect(await needs()).toEqual([]);
});

test("an answer that Admiral owes when the run ends does not take the synthesis's money", async () => {
  const held = gate();
  const script = team({
    only: (request) => held.pass(dearest(request, 'Done.')),
    manager: (request) => dearest(request, admiral(request)),
  });
  const deck = await openDeck(script, { files: SOLO });
  const runId = await deck.start('solo', { budgetUsd: 0.14 });
  await held.reached;
  const { managerId: sessionId } = await deck.invoke('runs.view', { runId });
  await deck.invoke('sessions.send', { sessionId, text: 'How is it going?' });
  await expect.poll(async () => (await deck.events(sessionId)).at(-1).text).toBe('How is it going?');
  held.open();
  expect(await deck.rest(runId)).toMatchObject({ status: 'completed', synthesis: 'That is the report.' });
});

test('an agent that Admiral starts during a run is part of its cost', async () => {
  const deck = await openDeck(
    (request) => {
      if (!isAdmiral(request)) return using(request.last.text.includes('Look') ? 7000 : 100, 'Done.');
      return using(1000, request.last.role === 'user' ? { scripts: ['chat create Look'] } : 'Report.');
    },
    { files: SOLO },
  );
  const run = await deck.run('solo');
  expect(run.usage.tokens).toBe(100);
  expect(run.admiral.tokens).toBe(7000 + 1000 * admiralCalls(deck));
});

const UNLISTED = { wire_model: 'claude-unheard-of-9', prices: undefined };

test('a hosted model that the price list lacks is stopped by the cost limit, at a price shown as assumed', async () => {
  let step = 0;
  const only = (request) => dearest(request, { scripts: [`echo ${step++}`] });
  const deck = await openDeck(team({ only }), { files: SOLO, model: UNLISTED });
  const run = await deck.run('solo', { budgetUsd: 1 });
  expect(run).toMatchObject({ resumable: true, allowance: { priced: true, assumed: ['test-model'] } });
  expect(run.reason).toContain('The price of test-model is assumed');
  expect(run.total.usd).toBeLessThanOrEqual(1);
  expect(formatRunSpend(run)).toMatch(/\$[\d.]+ assumed \(Admiral /);
  expect((await deck.invoke('spend.report', { days: 2 })).total.assumed).toBe(true);
});

test('a model that is saved with prices, or given them later, is counted at those', async () => {
  const deck = await openDeck(() => 'Hello.');
  const model = { apiType: 'anthropic-messages', baseUrl: 'https://api.anthropic.com', model: 'claude-unheard-of-9' };
  const saved = () => JSON.parse(readFileSync(join(deck.home, 'settings.json'), 'utf8')).models[0].prices;
  expect(await deck.invoke('models.assumedRates', model)).toEqual({ input: 15, output: 75 });
  await deck.invoke('models.add', { ...model, keyStorage: 'file', prices: { input: 2, output: 8 } });
  expect([saved(), await deck.invoke('models.assumedRates', model)]).toEqual([{ input: 2, output: 8 }, null]);
  await deck.invoke('models.setPrices', { id: model.model, prices: { input: 0, output: 1 } });
  expect(saved()).toEqual({ input: 0, output: 1 });
});

test('one local model in a run does not lift the cost limit from the others', async () => {
  const files = workflowFiles('solo', [{ id: 'only', profile: 'local' }]);
  const deck = await openDeck(team(), { files });
  const [paid] = JSON.parse(deck.environment.AGENT_MODELS);
  deck.environment.AGENT_MODELS = JSON.stringify([paid, { id: 'at-home', api_type: paid.api_type }]);
  writeFiles(deck.home, { 'agents/local.md': '---\nname: local\ndescription: Reads.\nmodel: at-home\n---\nRead.' });
  const run = await deck.run('solo');
  expect(run).toMatchObject({
    status: 'completed',
    total: { usd: null },
    allowance: { limits: { budgetUsd: 25 }, unpriced: ['at-home'], used: { usd: run.admiral.usd } },
  });
});

/** The default model is local and has no price, and `paid` has one. */
async function deckOnLocalModel(respond) {
  const deck = await openDeck(respond, { files: SOLO });
  const [entry] = JSON.parse(deck.environment.AGENT_MODELS);
  deck.environment.AGENT_MODELS = JSON.stringify([
    { id: 'at-home', api_type: entry.api_type },
    { ...entry, id: 'paid' },
  ]);
  return deck;
}

test('a run that is switched from a local model to a paid one gets the usual cost limit', async () => {
  const deck = await deckOnLocalModel((request) =>
    request.model === 'at-home' ? { status: 401, error: 'No.' } : team()(request),
  );
  const paused = await deck.run('solo');
  expect(paused).toMatchObject({ status: 'paused', allowance: { limits: { budgetUsd: null } } });
  const [{ id: needId }] = await deck.invoke('needs.list');
  await deck.invoke('needs.switchModel', { needId, model: 'paid' });
  expect(await deck.rest(paused.id)).toMatchObject({
    status: 'completed',
    allowance: { limits: { budgetUsd: 25 }, unpriced: [] },
  });
});

test('a run on a paid model is offered the usual cost limit, though the one before it was local and had none', async () => {
  const deck = await deckOnLocalModel(team({ manager: asking }));
  const { managerId: sessionId } = await deck.run('solo');
  await deck.invoke('sessions.configure', { sessionId, model: 'paid' });
  const { allowance } = await deck.invoke('runs.review', { runId: await askForRun(deck, sessionId) });
  expect(allowance.limits.budgetUsd).toBe(25);
});
