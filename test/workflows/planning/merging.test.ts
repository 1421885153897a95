import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkArgs } from '../../../src/main/features/workflows/format/args.ts';
import { resultContract } from '../../../src/main/features/workflows/planning/results.ts';
import { readRounds, said, workflowOf } from '../format/documents.ts';
import { discovery, finding, findings, play, verdict, workItem } from './play.ts';

const merging = (verify = 'each(merge.findings)') =>
  workflowOf([
    { id: 'one', type: 'findings' },
    { id: 'two', type: 'findings' },
    { id: 'merge', type: 'merge', over: 'all(one.findings, two.findings)' },
    { id: 'verify', type: 'verdict', over: verify },
  ]);
const playWith = (workflow, one, two, duplicates) =>
  play(
    workflow,
    (id) => ({ one: findings(one), two: findings(two), merge: { duplicates } })[id] ?? verdict('confirmed'),
  );

test('however entries are grouped, each reaches exactly one verifier', async () => {
  const workflow = merging();
  const labels = fc.array(fc.nat(5), { minLength: 2, maxLength: 12 });
  await fc.assert(
    fc.property(labels, (causes) => {
      const found = causes.map((_, index) => finding(`claim ${index}`));
      const groups = [...Map.groupBy(causes.keys(), (index) => causes[index]).values()];
      const duplicates = groups.map((group) => group.map((index) => index + 1).toReversed());
      const items = playWith(workflow, found.slice(0, 1), found.slice(1), duplicates)
        .unitsOf('verify')
        .map(({ item }) => item);
      expect(items).toHaveLength(groups.length);
      const reached = items.flatMap((item) => [item, ...(item.duplicates ?? [])]).map(({ claim }) => claim);
      expect([reached.length, new Set(reached)]).toEqual([found.length, new Set(found.map(({ claim }) => claim))]);
    }),
    { seed: 1, numRuns: 40 },
  );
});

test("one leader's entries go on with no merge, and a duplicate's flag is kept", () => {
  const [plain, flagged] = [finding('a', { needs_verification: false }), finding('b')];
  expect(playWith(merging(), [plain, flagged], [])).toMatchObject({ leaders: 4, skips: [{ roundId: 'merge' }] });
  const { unitsOf } = playWith(merging('each(merge.findings where needs_verification)'), [plain], [flagged], [[1, 2]]);
  expect(unitsOf('merge')[0].brief).toMatch(/^2\. .*"claim":"b"/m);
  expect(unitsOf('verify')).toMatchObject([{ item: { claim: 'a', duplicates: [flagged] } }]);
});

test.each([
  ['merge', 2],
  ['two', 1],
])('findings are still verified when the leader of %s fails', (failed, verifiers) => {
  const answer = (id) => (id === 'verify' ? verdict('confirmed') : findings([finding(id)]));
  expect(play(merging(), (id) => (id === failed ? undefined : answer(id))).unitsOf('verify')).toHaveLength(verifiers);
});

test('a field that is read after a merge is asked of every source', () => {
  const workflow = merging('each(merge.findings where severity = high)');
  for (const id of ['one', 'two']) expect(resultContract(workflow, id).instructions).toContain('"severity"');
});

test.each([
  [[[1, 3]], 'no entry 3'],
  [[[1, 2], [2]], 'named twice'],
  [[['1', '2']], 'whole numbers'],
])('the groups %j are sent back', (duplicates, error) => {
  expect(resultContract(merging(), 'merge', ['a', 'b']).check({ duplicates }).error).toContain(error);
});

test.each([
  [{ type: 'merge', over: 'each(scan.findings)' }, 'takes whole lists'],
  [{ over: 'all(scan.findings, scan.coverage_gaps)' }, 'Only a merge round'],
  [{ reproduce: true }, 'Only a verdict round'],
  [{ type: 'diff' }, 'so it has no brief'],
  [{ title: '{{titles}}' }, 'A title cannot hold'],
])('%j is an error', (round, message) => {
  expect(
    said(
      readRounds([
        { id: 'scan', type: 'findings' },
        { id: 'next', ...round },
      ]).problems,
    ).join(),
  ).toContain(message);
});

test('an optional arg may be left out, and no other', () => {
  const workflow = workflowOf([{ id: 'look', brief: '{{args.what}}: {{args.how}}' }], { args: ['what', 'how?'] });
  expect(() => checkArgs(workflow, {})).toThrow('needs a value for what.');
  expect(play(workflow, () => 'Done', { what: 'it' }).unitsOf('look')[0].brief).toBe('it: (not given)');
});

test('a further pass is told what every round of its type has found', () => {
  const workflow = workflowOf(
    [
      { id: 'scan', type: 'discovery' },
      { id: 'review', type: 'findings', over: 'each(scan.work_items)' },
      { id: 'gaps', type: 'findings' },
    ],
    { repeat: { rounds: ['review'], dedupe_by: ['claim'], max_rounds: 1 } },
  );
  const { unitsOf } = play(workflow, (id) =>
    id === 'scan' ? discovery([workItem('a')]) : findings([finding(`From ${id}`)]),
  );
  expect(unitsOf('review', 1)[0].brief).toContain('- From review\n- From gaps');
});
