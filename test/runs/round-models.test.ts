import { expect, test } from 'vitest';
import { THREE_MODELS } from '../support/contest.ts';
import { openDeck } from '../support/deck.ts';
import { leaderRequests, roundOf, team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';

async function requested(rounds, { choices, env = THREE_MODELS, leaders } = {}) {
  const deck = await openDeck(team(leaders), { env, files: workflowFiles('crew', rounds) });
  const { runId } = await deck.invoke('runs.request', { workspace: deck.workspace, name: 'crew', args: {}, choices });
  const review = (chosen) => deck.invoke('runs.review', { runId, choices: chosen });
  const approve = async (chosen, limits) => {
    const { allowance } = await review(chosen);
    await deck.invoke('runs.approve', {
      runId,
      choices: chosen,
      hold: false,
      limits: { ...allowance.limits, ...limits },
    });
    return deck.rest(runId);
  };
  const calls = () =>
    leaderRequests(deck.server)
      .map((request) => `${roundOf(request)} ${request.model} ${request.body.reasoning_effort ?? 'auto'}`)
      .toSorted();
  return { deck, runId, review, approve, calls };
}

const staffing = ({ outline }) => outline.rounds.map((round) => round.staffing);

test('each round and replica runs on the model and effort that the review shows, at that price', async () => {
  const { review, approve, calls } = await requested([
    { id: 'one', model: 'LARGE', effort: 'high' },
    { id: 'two', fanout: 3, model: ['medium', 'small'] },
    { id: 'zed', model: 'retired' },
  ]);
  expect(staffing(await review())).toEqual([
    { models: ['large'], effort: 'high', missing: [] },
    { models: ['medium', 'small', 'medium'], effort: 'auto', missing: [] },
    { models: ['small'], effort: 'auto', missing: ['retired'] },
  ]);
  const { leaders } = await approve();
  expect(calls()).toEqual(['one large high', 'two medium auto', 'two medium auto', 'two small auto', 'zed small auto']);
  const [medium, small] = leaders.slice(1).map(({ usage }) => usage.usd / usage.tokens);
  expect(medium / small).toBeCloseTo(10, 1);
});

test('only the choices that an approval names bind the run', async () => {
  const { review, approve, calls } = await requested(
    [{ id: 'one', profile: 'coder', changes: 'hold', fanout: 3, effort: 'high' }, { id: 'two' }],
    { choices: { two: { models: ['medium'] } } },
  );
  await review({ two: { models: ['large'] } });
  const choices = { one: { models: ['large', 'small'], effort: 'auto' } };
  expect((await review(choices)).firstRoundLeaders).toBe(2);
  await approve(choices);
  expect(calls()).toEqual(['one large auto', 'one small auto', 'two medium auto']);
});

test("a limit that pays for one model's call does not pay for a dearer one's", async () => {
  const { approve, calls } = await requested([{ id: 'one' }]);
  await expect(approve({ one: { models: ['large'] } }, { budgetUsd: 0.1 })).rejects.toThrow('Nothing was started');
  expect(await approve(undefined, { budgetUsd: 0.1 })).toMatchObject({ status: 'completed' });
  expect(calls()).toEqual(['one small auto']);
});

test('choosing a paid model among local ones brings the usual cost limit', async () => {
  const [paid] = JSON.parse(THREE_MODELS.AGENT_MODELS);
  const env = { AGENT_MODELS: JSON.stringify([{ id: 'local', api_type: paid.api_type }, paid]) };
  const { review } = await requested([{ id: 'one' }], { env });
  expect((await review()).allowance.limits.budgetUsd).toBeNull();
  expect((await review({ one: { models: ['small'] } })).allowance).toMatchObject({
    priced: true,
    limits: { budgetUsd: 25 },
  });
});

test('a choice that cannot be kept is refused with its remedy', async () => {
  const { review } = await requested([{ id: 'scan' }, { id: 'gate', type: 'checks', commands: ['true'] }]);
  await expect(review({ scna: { effort: 'low' } })).rejects.toThrow('Did you mean "scan"?');
  await expect(review({ gate: { effort: 'low' } })).rejects.toThrow('no round "gate" that calls a model');
  await expect(review({ scan: { models: ['larg'] } })).rejects.toThrow('Did you mean large?');
  await expect(review({ scan: { models: ['small', 'large'] } })).rejects.toThrow('one model for each replica');
  await expect(review({ scan: { attempts: 2 } })).rejects.toThrow('makes no attempts');
});
