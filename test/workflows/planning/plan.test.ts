import { describe, expect, test } from 'vitest';
import { judgementsOf } from '../../../src/main/features/workflows/planning/state.ts';
import { planNext } from '../../../src/main/features/workflows/planning/plan.ts';
import { workflowOf } from '../format/documents.ts';
import { discovery, finding, findings, play, verdict, workItem } from './play.ts';

const briefs = (units) => units.map(({ brief }) => brief);

describe('selectors', () => {
  const items = [
    { name: 'a', needs_verification: true, severity: 'low' },
    { name: 'b', needs_verification: false, severity: 'High' },
    { name: 'c', needs_verification: true, severity: 'high' },
  ];
  const over = (selector, brief, list = items) =>
    play(workflowOf([{ id: 'scan' }, { id: 'next', over: selector, brief }]), (id) =>
      id === 'scan' ? { items: list } : 'Done',
    );

  test.each([
    ['each(scan.items)', ['a', 'b', 'c']],
    ['each(scan.items where needs_verification)', ['a', 'c']],
    ['each(scan.items where severity = high)', ['b', 'c']],
  ])('%s starts a leader for each of %j', (selector, names) => {
    expect(briefs(over(selector, '{{item.name}}').unitsOf('next'))).toEqual(names);
  });

  test('all gives one leader the whole list, even an empty one', () => {
    expect(briefs(over('all(scan.items)', '{{item}}').unitsOf('next'))).toEqual([JSON.stringify(items)]);
    expect(briefs(over('all(scan.items)', '{{item}}', []).unitsOf('next'))).toEqual(['[]']);
  });

  test('a number matches however it is written, and an empty list is not set', () => {
    expect(briefs(over('each(scan.items where n = 3.0)', '{{item.n}}', [{ n: 3 }, { n: 30 }]).unitsOf('next'))).toEqual(
      ['3'],
    );
    expect(briefs(over('each(scan.items where n)', '{{item.n}}', [{ n: [] }, { n: [1] }]).unitsOf('next'))).toEqual([
      '[1]',
    ]);
  });

  test('an empty selection skips, and says why', () => {
    const { skips, last } = over('each(scan.items where severity = fatal)', 'Go');
    expect(skips).toEqual([{ roundId: 'next', pass: 0, reason: 'Nothing in scan.items matches "severity = fatal".' }]);
    expect(last).toEqual({ kind: 'end' });
  });

  test('254 items are planned whole, and thousands are refused with the count', () => {
    const numbers = (length) => Array.from({ length }, (_, index) => index);
    expect(over('each(scan.items)', '{{item}}', numbers(254)).leaders).toBe(255);
    const wide = workflowOf([{ id: 'scan' }, { id: 'next', over: 'each(scan.items)', fanout: 8 }]);
    expect(play(wide, () => ({ items: numbers(1000) })).last.reason).toMatch(/8,000 leaders/);
  });

  test("braces in a leader's text are not filled in", () => {
    expect(briefs(over('each(scan.items)', '{{item}}', ['{{state.scan}} $&']).unitsOf('next'))).toEqual([
      '{{state.scan}} $&',
    ]);
  });

  test('a long title is clipped to one line and does not stop the round', () => {
    const workflow = workflowOf([
      { id: 'scan' },
      { id: 'next', over: 'each(scan.items)', title: 'On {{item}}', fanout: 2 },
    ]);
    const run = play(workflow, (id) => (id === 'scan' ? { items: [`a\n\u001B${'😀'.repeat(500)}`] } : 'Done'));
    expect(run.unitsOf('next').map(({ key, title }) => [key, title])).toEqual([
      ['next[0]#1', `On a ${'😀'.repeat(68)}… (1/2)`],
      ['next[0]#2', `On a ${'😀'.repeat(68)}… (2/2)`],
    ]);
  });

  test.each([
    ['a value that is not there', '{{state.scan.items.5}}', ['a'], /\{\{state\.scan\.items\.5\}\} has no value/],
    ['a brief too long to send', '{{item}}', ['a'.repeat(600_000)], /over 500,000 characters/],
  ])('%s stops at the round and does not skip it', (_, brief, list, reason) => {
    const { last, skips } = over('each(scan.items)', brief, list);
    expect(last).toEqual({ kind: 'unplannable', roundId: 'next', pass: 0, reason: expect.stringMatching(reason) });
    expect(skips).toEqual([]);
  });
});

describe('merging', () => {
  const workflow = workflowOf([
    { id: 'scan', type: 'discovery' },
    { id: 'review', type: 'findings', over: 'each(scan.work_items)' },
    { id: 'gaps', when: 'review.coverage_gaps' },
    { id: 'sum', brief: '{{state.review.findings.length}}|{{state.review.note}}|{{state.gaps}}|{{state.review}}' },
  ]);
  const reviewing = (review) =>
    play(workflow, (id, { item }) => {
      if (id === 'scan') return discovery(['a', 'b', 'c'].map((name) => workItem(name)));
      return id === 'review' ? review(item.id) : 'Prose';
    });

  test('a failed leader does not spoil the results of the others', () => {
    const run = reviewing((id) => (id === 'b' ? undefined : { ...findings([finding(id)], [id]), note: id }));
    const [count, notes, gaps, whole] = run.unitsOf('sum')[0].brief.split('|');
    expect([count, notes, gaps]).toEqual(['2', '["a","c"]', 'Prose']);
    expect(JSON.parse(whole)).toEqual({ ...findings([finding('a'), finding('c')], ['a', 'c']), note: ['a', 'c'] });
  });

  test('a false `when` skips its round, and a later brief says so', () => {
    const run = reviewing(() => ({ ...findings([]), note: '' }));
    expect(run.skips).toEqual([
      { roundId: 'gaps', pass: 0, reason: 'The review round listed nothing under "coverage gaps".' },
    ]);
    expect(run.unitsOf('sum')[0].brief).toContain('|(nothing: the gaps round was skipped)|');
  });

  test('a round where every leader failed is not taken for one that found nothing', () => {
    const { last, skips } = reviewing(() => undefined);
    expect(last).toMatchObject({
      kind: 'unplannable',
      roundId: 'gaps',
      reason: expect.stringMatching(/no leader succeeded/),
    });
    expect(skips).toEqual([]);
  });

  test("a round's own name selects the results of its leaders", () => {
    const panel = workflowOf([
      { id: 'draft', fanout: 2 },
      { id: 'pick', over: 'all(draft)', brief: '{{item}}' },
    ]);
    expect(briefs(play(panel, (_, { replica }) => `Draft ${replica}`).unitsOf('pick'))).toEqual([
      '["Draft 0","Draft 1"]',
    ]);
  });
});

describe('accept rules', () => {
  const judge = (accept, answers) => {
    const workflow = workflowOf([
      { id: 'review', type: 'findings' },
      { id: 'verify', type: 'verdict', over: 'each(review.findings)', fanout: answers.length, accept },
      { id: 'sum', brief: '{{state.verify}}' },
    ]);
    const run = play(workflow, (id, { replica }) => {
      if (id === 'review') return findings([finding('Leak')]);
      return id === 'sum' ? 'Done' : answers[replica] && verdict(answers[replica]);
    });
    return { judgement: judgementsOf(workflow, run.history[1])[0], state: JSON.parse(run.unitsOf('sum')[0].brief) };
  };

  test.each([
    ['threshold(verdict, refuted, 2)', ['refuted', 'refuted', 'confirmed'], 'refuted', true],
    ['threshold(verdict, refuted, 2)', ['confirmed', 'refuted', 'confirmed'], 'confirmed', false],
    ['threshold(verdict, refuted, 2)', ['confirmed', 'refuted', 'inconclusive'], 'inconclusive', false],
    ['majority(verdict, confirmed)', ['confirmed', 'refuted'], 'inconclusive', false],
    ['majority(verdict, confirmed)', ['confirmed', undefined, undefined], 'inconclusive', false],
    ['all(verdict, confirmed)', ['confirmed', 'confirmed', 'refuted'], 'inconclusive', false],
    ['any(verdict, confirmed)', ['refuted', 'refuted', 'confirmed'], 'confirmed', true],
  ])('%s on %j reads as %s', (accept, answers, outcome, accepted) => {
    const { judgement, state } = judge(accept, answers);
    expect(judgement).toMatchObject({ title: 'Leak', outcome });
    expect(state[outcome]).toEqual([finding('Leak')]);
    expect(state[accepted ? 'accepted' : 'rejected']).toEqual([finding('Leak')]);
    expect(state[accepted ? 'rejected' : 'accepted']).toEqual([]);
  });

  test('a failed replica is counted as unavailable, and the reasons of the others are kept', () => {
    const { judgement, state } = judge('any(verdict, confirmed)', ['confirmed', undefined]);
    expect(judgement.tally).toEqual({ confirmed: 1, '(unavailable)': 1 });
    expect(state.decisions[0].results).toEqual([verdict('confirmed')]);
  });

  test('a round of another type accepts or rejects on a field of its own', () => {
    const workflow = workflowOf([{ id: 'vote', fanout: 3, accept: 'majority(ship, true)' }]);
    const { history } = play(workflow, (_, { replica }) => ({ ship: replica > 0 }));
    expect(judgementsOf(workflow, history[0])).toEqual([
      { item: null, title: 'vote', outcome: 'accepted', reasons: [], tally: { true: 2, false: 1 } },
    ]);
  });
});

describe('work items', () => {
  const building = (over, rest = {}, plan = {}) =>
    workflowOf([
      { id: 'plan', type: 'discovery', ...plan },
      { id: 'build', over, ...rest },
    ]);
  const needs = (workflow, items) =>
    Object.fromEntries(
      play(workflow, (id) => (id === 'plan' ? discovery(items) : 'Done'))
        .unitsOf('build')
        .map((unit) => [unit.key, unit.needs]),
    );
  const pair = [workItem('a', { dependencies: ['b'] }), workItem('b')];

  test('an item needs every replica of what it depends on', () => {
    expect(needs(building('each(plan.work_items)', { fanout: 2 }), pair)).toMatchObject({
      'build[0]#1': ['build[1]#1', 'build[1]#2'],
      'build[1]#2': [],
    });
  });

  test('a dependency that is filtered out hands on its own', () => {
    const chain = [
      workItem('a', { mutation: true }),
      workItem('b', { dependencies: ['a'] }),
      workItem('c', { dependencies: ['b'], mutation: true }),
    ];
    expect(needs(building('each(plan.work_items where mutation)'), chain)).toEqual({
      'build[0]': [],
      'build[1]': ['build[0]'],
    });
  });

  test('two planners may use the same ids', () => {
    expect(needs(building('each(plan.work_items)', {}, { fanout: 2 }), pair)).toEqual({
      'build[0]': ['build[1]'],
      'build[1]': [],
      'build[2]': ['build[3]'],
      'build[3]': [],
    });
  });

  test('an item whose dependency was not accepted still runs', () => {
    const workflow = workflowOf([
      { id: 'plan', type: 'discovery' },
      { id: 'vet', over: 'each(plan.work_items)', accept: 'all(safe, true)' },
      { id: 'build', over: 'each(vet.accepted)' },
    ]);
    const run = play(
      workflow,
      (id, { item }) => ({ plan: discovery(pair), vet: { safe: item?.id === 'a' }, build: 'Done' })[id],
    );
    expect(run.unitsOf('build')).toMatchObject([{ item: { id: 'a' }, needs: [] }]);
  });

  test('a leader is told its files', () => {
    const items = [workItem('a', { files: ['src/a.ts'], mutation: true })];
    const [unit] = play(building('each(plan.work_items)'), (id) => (id === 'plan' ? discovery(items) : 'Done')).unitsOf(
      'build',
    );
    expect(unit).toMatchObject({
      files: ['src/a.ts'],
      writes: true,
      brief: expect.stringMatching(/only its files[^]*- src\/a\.ts$/),
    });
  });

  test('a cycle stops at the round, and names its members', () => {
    const workflow = building('each(plan.work_items)');
    const [unit] = planNext(workflow, {}, []).next.units;
    const result = discovery([pair[0], workItem('b', { dependencies: ['a'] })]);
    const { next } = planNext(workflow, {}, [{ roundId: 'plan', pass: 0, skipped: false, units: [{ unit, result }] }]);
    expect(next).toMatchObject({ kind: 'unplannable', reason: expect.stringContaining('a → b → a') });
  });
});
