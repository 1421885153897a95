import { setImmediate as tick, setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Refusal } from '../../src/shared/errors.ts';
import { hasEnded } from '../../src/shared/runs.ts';
import { attach, MAX_TOKENS, openDeck } from '../support/deck.ts';
import { admiral, handIn, isAdmiral, itemOf, items, leaderRequests, roundOf, team } from '../support/team.ts';
import { fanOut, workflowFiles } from '../support/workflow-files.ts';

/** Wraps a script, and notes the most leaders that were ever in a call together. */
function counting(respond) {
  const count = { now: 0, most: 0 };
  const counted = async (request) => {
    if (isAdmiral(request)) return respond(request);
    count.most = Math.max(count.most, ++count.now);
    try {
      return await respond(request);
    } finally {
      count.now--;
    }
  };
  return { count, counted };
}

/** The dearest reply that a provider may give: a token for each byte of text, and the whole output limit. */
const dearest = ({ system, messages }, reply) => ({
  ...reply,
  usage: { input: Buffer.byteLength(system + messages.map(({ text }) => text).join('')), output: MAX_TOKENS - 1 },
});

test('a run that fails on its budget resumes under a higher one, with nothing redone', async () => {
  const work = (request) =>
    dearest(request, request.last.role === 'user' ? { scripts: ['echo step'] } : { text: 'Done.' });
  const deck = await openDeck(team({ scan: () => handIn(items(4)), work }), { files: fanOut() });
  const failed = await deck.run('fan', { budgetTokens: 25_000, maxConcurrency: 2 });
  expect(failed).toMatchObject({ status: 'failed', resumable: true, reason: expect.stringContaining('token limit') });
  expect(failed.usage.tokens).toBeGreaterThan(12_000);
  expect(failed.usage.tokens).toBeLessThanOrEqual(25_000);
  expect(await deck.invoke('needs.list')).toMatchObject([{ kind: 'run_budget', runId: failed.id }]);

  await deck.invoke('runs.resume', { runId: failed.id, limits: { ...failed.allowance.limits, budgetTokens: 500_000 } });
  expect(await deck.rest(failed.id)).toMatchObject({ status: 'completed', leaderCount: 6 });
  expect(leaderRequests(deck.server).filter((request) => roundOf(request) === 'work')).toHaveLength(8);
  expect(await deck.invoke('needs.list')).toEqual([]);
});

test("the manager's calls do not draw on the run's token limit", async () => {
  const reply = (input) => () => ({ text: 'Done.', usage: { input, output: 0 } });
  const deck = await openDeck(team({ only: reply(100), manager: reply(7000) }), {
    files: workflowFiles('solo', [{ id: 'only' }]),
  });
  const run = await deck.run('solo');
  expect([run.usage.tokens, run.allowance.used.spend.tokens]).toEqual([100, 100]);
  expect((await deck.invoke('sessions.budget', { sessionId: run.managerId })).spend.tokens).toBe(7000);
});

test('a cost limit is not passed over when the price goes missing in mid-run', async () => {
  const deck = await openDeck(team({ scan: () => handIn(items(1)) }), { files: fanOut() });
  const { id } = await deck.run('fan', { hold: true });
  deck.environment.AGENT_MODELS = JSON.stringify([{ id: 'test-model', api_type: 'openai-chat-completions' }]);
  await deck.invoke('runs.decide', { runId: id, revision: 1, action: 'continue', reason: '' });
  expect((await deck.rest(id)).leaders[1].error).toContain('no longer known');
  expect(leaderRequests(deck.server)).toHaveLength(1);
});

test.each([
  [{ maxTotalLeaders: 3 }, 'leader cap'],
  [{ budgetTokens: 350_000 }, 'token limit'],
])('a workflow that repeats until its budget ends cleanly between passes: %j', async (limits, name) => {
  const repeat = { rounds: ['hunt'], until: 'budget', dedupe_by: ['claim'], max_rounds: 8 };
  const files = workflowFiles('hunt', [{ id: 'hunt', type: 'findings' }], { repeat });
  const hunt = () => ({ text: '{"findings":[],"coverage_gaps":[]}', usage: { input: 100_000, output: 0 } });
  const deck = await openDeck(team({ hunt }), { files });
  const run = await deck.run('hunt', limits);
  expect(run).toMatchObject({ status: 'completed', leaderCount: 3 });
  expect(run.rail.at(-1)).toMatchObject({ status: 'skipped', pass: 3, note: expect.stringContaining(name) });
});

test('255 leaders, 20 at once, each give their own result', async () => {
  const files = workflowFiles('wide', [
    { id: 'scan' },
    { id: 'work', over: 'each(scan.items)', fanout: 4, title: 'Work {{item.id}}', brief: 'ITEM {{item.id}}' },
    { id: 'wrap', fanout: 2 },
  ]);
  const full = Promise.withResolvers();
  const { count, counted } = counting(
    team({
      scan: () => handIn(items(63)),
      async work(request) {
        if (request.last.role === 'tool') return request.last.text;
        if (count.now === 20) full.resolve();
        await full.promise;
        return { scripts: [`cat ${itemOf(request)}.txt`] };
      },
    }),
  );
  const contents = items(63).items.map(({ id }) => [`${id}.txt`, `content of ${id}`]);
  const deck = await openDeck(counted, { files: { ...files, ...Object.fromEntries(contents) } });
  const { id } = await deck.run('wide', { maxConcurrency: 20, maxTotalLeaders: 255 });

  const run = JSON.parse(await deck.invoke('runs.report', { runId: id, format: 'json' }));
  expect(run).toMatchObject({ status: 'completed', leaderCount: 255 });
  expect(count.most).toBe(20);
  expect(run.leaders.slice(1, -2).map(({ result }) => result)).toEqual(
    contents.flatMap(([, text]) => Array(4).fill(text)),
  );
  expect(run.usage.tokens).toBe(run.leaders.reduce((total, { usage }) => total + usage.tokens, 0));
}, 180_000);

const scenarios = fc.record({
  width: fc.integer({ min: 1, max: 6 }),
  maxConcurrency: fc.integer({ min: 1, max: 4 }),
  maxTotalLeaders: fc.integer({ min: 3, max: 18 }),
  budgetTokens: fc.option(fc.integer({ min: 8000, max: 90_000 }), { freq: 3 }),
  budgetUsd: fc.option(
    fc.integer({ min: 8, max: 60 }).map((cents) => cents / 100),
    { freq: 2 },
  ),
  hold: fc.boolean(),
  /** How much each leader reports, all of which Admiral is offered. */
  resultBytes: fc.constantFrom(5, 900, 9000),
  calls: fc.array(fc.record({ delay: fc.nat(8), fails: fc.nat(5).map((roll) => roll === 5) }), {
    minLength: 20,
    maxLength: 20,
  }),
  /** What Admiral and each of two people would make of the plan: how many items they add, and how many they drop. */
  edits: fc.array(fc.record({ adds: fc.nat(3), drops: fc.nat(2) }), { minLength: 3, maxLength: 3 }),
  /** What two people do, in two processes, whenever they like. */
  moves: fc.array(
    fc.record({ move: fc.constantFrom('continue', 'continue', 'stale', 'retry', 'wait'), deck: fc.nat(1) }),
    { minLength: 8, maxLength: 8 },
  ),
});

/** Nobody races the decider, so that a loaded machine still sees these endings. A held run's leaders all fail. */
const unraced = (hold) => ({
  width: 2,
  maxConcurrency: 2,
  maxTotalLeaders: 18,
  budgetTokens: null,
  budgetUsd: null,
  hold,
  resultBytes: 5,
  calls: [{ delay: 0, fails: hold }],
  edits: Array.from({ length: 3 }, () => ({ adds: 2, drops: 1 })),
  moves: [{ move: 'wait', deck: 0 }],
});

test('whatever the schedule, the failures and the races: no excess in the whole cost, no part of a round, no round twice, the edits of one decider alone', async () => {
  let scenario;
  let calls = 0;
  let billedUsd = 0;
  const billed = (request, reply) => {
    const answer = dearest(request, typeof reply === 'string' ? { text: reply } : reply);
    billedUsd += (answer.usage.input * 3 + answer.usage.output * 15) / 1e6;
    return answer;
  };
  const leader = async (request) => {
    const { delay, fails } = scenario.calls[calls++ % scenario.calls.length];
    await sleep(delay);
    return fails ? { status: 400, error: 'Broken.' } : billed(request, 'x'.repeat(scenario.resultBytes));
  };
  const editsOf = (who) => [
    ...Array.from({ length: scenario.edits[who].adds }, (_, index) => ({ kind: 'add', item: `by${who}-${index}` })),
    ...items(Math.min(scenario.width, scenario.edits[who].drops)).items.map(({ id }) => ({ kind: 'drop', item: id })),
  ];
  const manager = (request) => {
    const reply = admiral(request);
    if (!reply.scripts || !request.last.text.includes('Items of work')) return reply;
    return {
      scripts: [
        reply.scripts[0] +
          editsOf(2)
            .map(({ kind, item }) => ` --${kind} ${item}`)
            .join(''),
      ],
    };
  };
  const { count, counted } = counting(
    team({
      scan: (request) => billed(request, JSON.stringify(items(scenario.width))),
      work: leader,
      wrap: leader,
      manager: (request) => billed(request, manager(request)),
    }),
  );
  const first = await openDeck(counted, { files: fanOut({ fanout: 2 }) });
  const decks = [first, attach(first)];
  const endings = new Set();

  await fc.assert(
    fc.asyncProperty(scenarios, async (next) => {
      const { width, calls: _, resultBytes: __, edits: ___, moves, ...choices } = (scenario = next);
      [calls, count.most, billedUsd] = [0, 0, 0];
      const runId = await first.start('fan', choices).catch((error) => {
        expect(error.message).toMatch(/^Nothing was started\. The (cost|token) limit/);
        endings.add('refused');
      });
      if (!runId) return;
      const view = () => first.invoke('runs.view', { runId });

      for (let turn = 0, run = await view(); !hasEnded(run.status); turn++, run = await view()) {
        expect(run.leaders.filter(({ status }) => status === 'running').length).toBeLessThanOrEqual(
          choices.maxConcurrency,
        );
        const { move, deck } = moves[turn % moves.length];
        // Edits that do not fit the cap are refused, and are given up after a while.
        const decide = (on, revision, action) =>
          decks[on].invoke('runs.decide', {
            runId,
            revision,
            action,
            reason: `${on}`,
            edits: revision === 1 && turn < 27 ? editsOf(on) : [],
          });
        const retryable = run.leaders.find(({ canRetry }) => canRetry);
        const attempts = [];
        if (move === 'retry' && retryable)
          attempts.push(...decks.map((each) => each.invoke('leaders.retry', { leaderId: retryable.id })));
        if (move === 'stale') attempts.push(decide(deck, run.revision - 1, 'continue'));
        if (move === 'continue' || (turn % 9 === 8 && run.checkpoint?.decider === 'person'))
          attempts.push(decide(deck, run.revision, 'continue'), decide(1 - deck, run.revision, 'continue'));
        if (run.checkpoint?.obstacle) attempts.push(decide(deck, run.revision, 'stop'));
        for (const { reason } of await Promise.allSettled(attempts))
          if (reason && !(reason instanceof Refusal)) throw reason;
        await (turn % 2 ? sleep(3) : tick());
      }

      const run = await first.rest(runId);
      const standing = Object.groupBy(
        run.leaders.filter(({ replaced }) => !replaced),
        ({ round }) => round,
      );
      const [planned, ...rivals] = run.decisions.filter(
        ({ action, revision }) => action === 'continue' && revision === 1,
      );
      expect(rivals).toEqual([]);
      const edits = planned?.changes ? editsOf(planned.by === 'manager' ? 2 : Number(planned.reason)) : [];
      const named = (kind) => edits.flatMap((edit) => (edit.kind === kind ? edit.item : []));
      const ids = [
        ...items(width)
          .items.map(({ id }) => id)
          .filter((id) => !named('drop').includes(id)),
        ...named('add'),
      ];
      const titles = planned ? ids.flatMap((id) => [`Work ${id} (1/2)`, `Work ${id} (2/2)`]) : [];
      expect((standing.work ?? []).map(({ title }) => title)).toEqual(titles);
      expect(run.caveats.filter((caveat) => caveat.includes('dropped'))).toHaveLength(
        Math.min(1, named('drop').length),
      );
      if (edits.length > 0) endings.add(`edited by the ${planned.by}`);
      const whole = { scan: 1, work: titles.length, wrap: 1 };
      for (const [round, leaders] of Object.entries(standing)) expect(leaders).toHaveLength(whole[round]);
      const launches = run.decisions.filter(({ action }) => action === 'continue');
      expect(launches).toHaveLength(Object.keys(standing).length - (ids.length > 0 ? 1 : 0));
      expect(count.most).toBeLessThanOrEqual(choices.maxConcurrency);
      expect(run.leaderCount).toBeLessThanOrEqual(choices.maxTotalLeaders);
      expect(run.usage.tokens).toBeLessThanOrEqual(choices.budgetTokens ?? Infinity);
      expect(billedUsd).toBeLessThanOrEqual(choices.budgetUsd ?? Infinity);
      expect(run.total.usd).toBeCloseTo(billedUsd, 9);
      expect(run.synthesis).not.toBeNull();
      const allWell = Object.values(standing)
        .flat()
        .every(({ status }) => status === 'completed');
      expect(run.status === 'completed').toBe(allWell && 'wrap' in standing);
      endings.add(run.resumable ? 'out of budget' : run.status);
    }),
    { seed: 11, numRuns: 40, endOnFailure: true, examples: [[unraced(false)], [unraced(true)]] },
  );
  expect(endings).toEqual(
    new Set([
      'completed',
      'failed',
      'stopped',
      'out of budget',
      'refused',
      'edited by the person',
      'edited by the manager',
    ]),
  );
}, 180_000);
