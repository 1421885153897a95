import { expect, test } from 'vitest';
import { describePreview } from '../../src/shared/run-text.ts';
import { openDeck } from '../support/deck.ts';
import { admiral, handIn, isAdmiral } from '../support/team.ts';
import { discovery, finding, findings, verdict, workItem } from '../workflows/planning/play.ts';

const args = { subject: 'it' };

/** Two areas with three findings each, every one of which needs a second opinion. */
function doubters(request) {
  if (isAdmiral(request)) return admiral(request);
  const brief = request.messages[0].text;
  if (brief.startsWith('You are planning')) return handIn(discovery([workItem('a'), workItem('b')]));
  if (brief.startsWith('You are merging')) return handIn({ duplicates: [] });
  if (brief.includes('"finding_id"')) return handIn(verdict('inconclusive'));
  return handIn(findings([1, 2, 3].map((n) => finding(`${/Your area: (\w)/.exec(brief)[1]}${n}`))));
}

test('a review says when the run will not fit what is left', async () => {
  const deck = await openDeck(doubters);
  const { workspace } = deck;
  const first = await deck.invoke('runs.request', { workspace, name: 'audit', args });
  expect(describePreview(await deck.invoke('runs.review', first))).not.toContain('may not fit');
  await deck.approve(first.runId);
  await deck.rest(first.runId);

  const reviewOf = async (name, given) => {
    const { runId } = await deck.invoke('runs.request', { workspace, name, args: given, sessionId: first.managerId });
    const text = describePreview(await deck.invoke('runs.review', { runId }));
    await deck.invoke('runs.decline', { runId });
    return text;
  };
  expect(await reviewOf('audit', args)).toMatch(/may not fit.*about \d+ leaders, and the leader cap has 16 left/);
  expect(await reviewOf('implement', { goal: 'Fix these' })).not.toContain('may not fit');
});

test('a run that stalls at its cap asks once, for enough to finish', async () => {
  const deck = await openDeck(doubters);
  const { id: runId, checkpoint, enough } = await deck.run('audit', { args, maxTotalLeaders: 3 });
  expect(checkpoint.obstacle).toMatchObject({
    needed: 4,
    message: expect.stringContaining(`${enough.maxTotalLeaders} should`),
  });
  expect(enough.maxTotalLeaders).toBe(16);
  await deck.invoke('runs.setLimits', { runId, limits: enough });
  await deck.invoke('runs.decide', { runId, revision: checkpoint.revision, action: 'continue', reason: '' });
  expect(await deck.rest(runId)).toMatchObject({ status: 'completed', enough: null });
});

test('so does one that runs out of tokens', async () => {
  const deck = await openDeck((request) => {
    const reply = doubters(request);
    return isAdmiral(request) ? reply : { ...reply, usage: { input: 20_000, output: 100 } };
  });
  const { id: runId, resumable, enough } = await deck.run('audit', { args, budgetTokens: 70_000, maxConcurrency: 1 });
  expect([resumable, enough.budgetUsd]).toEqual([true, 25]);
  await deck.invoke('runs.resume', { runId, limits: enough });
  expect((await deck.rest(runId)).status).toBe('completed');
});
