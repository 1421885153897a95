import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Refusal } from '../../src/shared/errors.ts';
import { hasEnded } from '../../src/shared/runs.ts';
import { attach, MAX_TOKENS, openDeck } from '../support/deck.ts';
import { admiral, isAdmiral, itemOf, items, roundOf } from '../support/team.ts';
import { fanOut } from '../support/workflow-files.ts';

const WHOLE = { scan: 1, work: 4, wrap: 1 };
const ROUNDS = Object.keys(WHOLE);

const scenarios = fc.record({
  /** Which earlier run is forked, forks included, and at which of the rounds that it reached. */
  origin: fc.nat(),
  point: fc.nat(),
  fails: fc.option(fc.constantFrom('i0', 'i3'), { freq: 2 }),
  hold: fc.boolean(),
  limits: fc.record({
    maxConcurrency: fc.integer({ min: 1, max: 3 }),
    maxTotalLeaders: fc.integer({ min: 1, max: 8 }),
    budgetTokens: fc.option(fc.integer({ min: 8000, max: 40_000 }), { freq: 2 }),
    budgetUsd: fc.option(
      fc.integer({ min: 8, max: 30 }).map((cents) => cents / 100),
      { freq: 2 },
    ),
  }),
});

test('whatever is forked, and however two processes race: one approval, no round twice, no excess, and no change to another run', async () => {
  let [scenario, calls, billedUsd] = [undefined, [], 0];
  const deck = await openDeck(
    (request) => {
      const round = isAdmiral(request) ? undefined : roundOf(request);
      if (round) calls.push(round);
      if (round === 'work' && itemOf(request) === scenario?.fails) return { status: 400, error: 'Broken.' };
      const reply = round ? JSON.stringify(items(WHOLE.work)) : admiral(request);
      // The dearest reply that a provider may give.
      const input = Buffer.byteLength(request.system + request.messages.map(({ text }) => text).join(''));
      billedUsd += (input * 3 + (MAX_TOKENS - 1) * 15) / 1e6;
      return { ...(typeof reply === 'string' ? { text: reply } : reply), usage: { input, output: MAX_TOKENS - 1 } };
    },
    { files: fanOut() },
  );
  const decks = [deck, attach(deck)];
  const runs = [await deck.run('fan')];
  const endings = new Set();
  /** Both processes give the command at once. Gives how many of them were heard. */
  const race = async (command, input) => {
    const outcomes = await Promise.allSettled(decks.map((each) => each.invoke(command, input)));
    for (const { reason } of outcomes) if (reason && !(reason instanceof Refusal)) throw reason;
    return outcomes.filter(({ status }) => status === 'fulfilled').length;
  };

  await fc.assert(
    fc.asyncProperty(scenarios, async (next) => {
      const { hold, limits } = (scenario = next);
      [calls, billedUsd] = [[], 0];
      const origin = runs[next.origin % runs.length];
      const { points } = await deck.invoke('forks.choices', { runId: origin.id });
      const { from } = points[next.point % points.length];
      const { runId } = await deck.invoke('forks.request', { runId: origin.id, from });
      expect(await race('runs.decide', { runId, revision: 0, action: 'continue', reason: '' })).toBe(0);

      const approvals = await race('runs.approve', { runId, limits, hold });
      expect(approvals).toBeLessThanOrEqual(1);
      if (approvals === 0) expect(await race('runs.decline', { runId })).toBe(1);
      let run = await deck.rest(runId);
      for (; !hasEnded(run.status); run = await deck.rest(runId)) {
        const action = run.checkpoint.obstacle ? 'stop' : 'continue';
        expect(await race('runs.decide', { runId, revision: run.revision, action, reason: '' })).toBe(1);
      }

      const inherited = ROUNDS.slice(0, ROUNDS.indexOf(from));
      for (const [round, leaders] of Map.groupBy(run.leaders, (leader) => leader.round)) {
        expect(leaders.map((leader) => leader.inherited)).toEqual(Array(WHOLE[round]).fill(inherited.includes(round)));
        expect(calls.filter((call) => call === round).length).toBeLessThanOrEqual(
          inherited.includes(round) ? 0 : WHOLE[round],
        );
      }
      const own = run.leaders.filter((leader) => !leader.inherited).length;
      expect([run.leaderCount, run.allowance.used.leaders]).toEqual([own, own]);
      expect(own).toBeLessThanOrEqual(approvals * limits.maxTotalLeaders);
      expect(run.usage.tokens).toBeLessThanOrEqual(limits.budgetTokens ?? Infinity);
      expect(billedUsd).toBeLessThanOrEqual(approvals * (limits.budgetUsd ?? 100));
      expect(run.total.usd ?? 0).toBeCloseTo(billedUsd, 9);
      const isWhole = run.leaders.length === 6 && run.leaders.every(({ status }) => status === 'completed');
      expect(run.status === 'completed').toBe(isWhole);
      expect(await deck.rest(origin.id)).toEqual(origin);
      endings.add(run.resumable ? 'out of budget' : run.status);
      runs.push(run);
    }),
    { seed: 16, numRuns: 30, endOnFailure: true },
  );
  expect(endings).toEqual(new Set(['completed', 'failed', 'stopped', 'out of budget', 'cancelled']));
}, 120_000);
