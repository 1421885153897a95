import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageRoot } from '../../../src/main/platform/config/package-root.ts';
import { checkWorkflow, findWorkflow } from '../../../src/main/features/workflows/library/library.ts';
import { discovery, finding, findings, play, rehearse, verdict, workItem } from '../planning/play.ts';
import { libraryOf } from './library-of.ts';

const checked = (folder) => checkWorkflow(libraryOf().library, join(packageRoot, folder));

test.each([
  ['resources/workflows/audit', [1, 3, 1, 1, 6, 2]],
  ['resources/workflows/research', [1, 3, 1, 1, 5, 1]],
  ['resources/workflows/review', [1, 3, 1, 3, 1]],
  ['resources/workflows/implement', [1, 1, 3, 1, 1, 1, 1, 1]],
  ['resources/workflows/compete', [1, 1, 3, 3, 1]],
  ['resources/sample/.quarterdeck/workflows/release-review', [1, 3, 6, 1]],
  ['test/fixtures/release-review', [1]],
])('%s has no problems, and rehearses with every brief filled in', (folder, leaders) => {
  const { workflow, problems } = checked(folder);
  expect(problems).toEqual([]);
  const { history, last } = rehearse(workflow, { [workflow.args[0]]: 'candidate' });
  expect(last.kind).toBe('end');
  expect(history.map(({ units }) => units.length)).toEqual(leaders);
  for (const { unit } of history.flatMap(({ units }) => units)) expect(unit.title + unit.brief).not.toContain('{{');
});

test('an audit gives each distinct finding one verifier, and fits the default cap together with its fix', () => {
  const { library } = libraryOf();
  const answer = (id, { item }) => {
    if (id === 'discover') return discovery(['a', 'b', 'c', 'd'].map((area) => workItem(area)));
    if (id === 'review')
      return findings(
        [1, 2, 3].map((n) => finding(`${item.id}${n}`, { needs_verification: false })),
        ['Tests'],
      );
    if (id === 'gaps') return findings([finding('gap1'), finding('gap2')]);
    if (id === 'merge')
      return {
        duplicates: [
          [1, 4],
          [13, 7],
        ],
      };
    return verdict(id === 'verify' && item.claim === 'd3' ? 'inconclusive' : 'confirmed');
  };
  const audit = play(findWorkflow(library, 'audit').workflow, answer, { subject: 'auth' });
  const claimsOf = (id) =>
    audit
      .unitsOf(id)
      .map(({ item }) => item.claim)
      .join(' ');
  expect(claimsOf('verify')).toBe('a1 a2 a3 b2 b3 c2 c3 d1 d2 d3 gap1 gap2');
  expect(claimsOf('second')).toBe('d3');
  expect(audit.unitsOf('review')[0].brief).toContain('- a\n- b\n- c\n- d');

  const plan = { ...discovery('abcdef'.split('').map((id) => workItem(id))), checks: [] };
  const fix = play(
    findWorkflow(library, 'implement').workflow,
    (id) => (id === 'plan' ? plan : findings([finding(id)])),
    { goal: 'Fix these' },
  );
  expect([audit.leaders, fix.leaders]).toEqual([20, 10]);
});

test('implement starts nobody after a plan with no work in it', () => {
  const { workflow } = findWorkflow(libraryOf().library, 'implement');
  expect(play(workflow, () => ({ ...discovery([]), checks: ['npm test'] }), { goal: 'Done already' })).toMatchObject({
    leaders: 1,
    last: { kind: 'end' },
  });
});
