import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { workflowSchema } from '../../../src/main/features/workflows/format/workflow.ts';
import { readRounds, readText, said, workflowOf } from './documents.ts';

const MINIMAL = `---
name: demo
description: A demo
rounds:
  - id: look
    type: free
    over: once
    title: Look
    brief: look.md
---
Sum up.
`;
const review = { id: 'review', type: 'findings' };
const verify = { id: 'verify', type: 'verdict', over: 'each(review.findings)', fanout: 3 };

test('reports every problem at once, each on its line and with its fix', () => {
  const { definition, problems } = readText(
    `---
name: other
description: A demo
args: [target]
rounds:
  - id: scan
    tpye: discovry
    over: each(scan.items)
    title: Scan {{args.targt}}
    brief: scan.md
  - id: check
    type: verdict
    profile: explorrer
    over: each(sum.items)
    fanout: 9
    brief: check.md
  - id: sum
    type: free
    over: all(scna.items)
    title: Sum
    brief: sum.md
repeat:
  rounds: [scan, chekc]
  dedupe_by: [title]
---
`,
    { 'scan.md': '\nFirst line.\n\nUse {{state.sum}}.' },
  );
  expect(definition).toBeUndefined();
  const errors = problems.filter(({ severity }) => severity === 'error');
  expect(errors.map(({ file, line, suggestion }) => [file.replace('/flows/demo/', ''), line, suggestion])).toEqual([
    ['WORKFLOW.md', 2, 'Rename the folder to "other", or write `name: demo`.'],
    ['WORKFLOW.md', 7, 'Did you mean "type"?'],
    ['WORKFLOW.md', 7, 'Did you mean "discovery"?'],
    ['WORKFLOW.md', 8, 'Write `over: once`, or put a round before it that makes the list.'],
    ['WORKFLOW.md', 9, 'Did you mean "target"?'],
    ['WORKFLOW.md', 11, 'Add a line such as `title: Review the change`.'],
    ['WORKFLOW.md', 13, 'Did you mean "explorer"?'],
    ['WORKFLOW.md', 14, 'Put it before this round. Name an earlier round: scan.'],
    ['WORKFLOW.md', 15, 'Use a whole number from 1 to 8.'],
    ['WORKFLOW.md', 19, 'Did you mean "scan"?'],
    ['WORKFLOW.md', 22, 'Add a line such as `max_rounds: 2`.'],
    ['WORKFLOW.md', 23, 'Did you mean "check"?'],
    ['scan.md', 4, 'Put it before this round. No round comes before this one.'],
  ]);
});

test.each([
  ['a byte-order mark', `\uFEFF${MINIMAL}`],
  ['CRLF', MINIMAL.replaceAll('\n', '\r\n')],
  ['blank lines', `\n\n${MINIMAL.replaceAll('\n', '\n\n')}`],
  [
    'other letter case',
    MINIMAL.replace('rounds', 'Rounds').replace('type: free', 'TYPE: Free').replace('once', 'Once'),
  ],
  ['`control: fixed`', MINIMAL.replace('rounds:', 'control: fixed\nrounds:')],
])('reads the same with %s', (_, text) => {
  expect(readText(text)).toEqual({ definition: readText(MINIMAL).definition, problems: [] });
  expect(readText(text).definition).toMatchObject({ rounds: [{ id: 'look', type: 'free' }], synthesis: 'Sum up.' });
});

test.each(['{{args.target}}', '{{args.target}} review', 'Review: the release'])(
  'shows how to quote the title %s',
  (title) => {
    const { problems } = readText(
      MINIMAL.replace('title: Look', `title: ${title}`).replace('rounds:', 'args: [target]\nrounds:'),
    );
    expect(problems).toMatchObject([{ severity: 'error', line: 9, suggestion: `Write: title: "${title}"` }]);
  },
);

test('says that manager control is not supported, and nothing else about such a file', () => {
  const { problems } = readText('---\nname: demo\ncontrol: manager\nobjective: Win\nstages: []\n---\n');
  expect(problems).toMatchObject([{ severity: 'error', line: 3, message: '`control: manager` is not supported.' }]);
});

test("passes over another tool's keys with a warning, even one that looks a little like ours", () => {
  const { definition, problems } = readText(MINIMAL.replace('rounds:', 'tags: [a]\nversion: 2\nrounds:'));
  expect(definition?.args).toEqual([]);
  expect(problems).toMatchObject([
    { severity: 'warning', line: 4 },
    { severity: 'warning', line: 5 },
  ]);
});

test.each([
  ['no frontmatter', '# Demo\n', /does not start with frontmatter/],
  ['an empty file', '', /does not start with frontmatter/],
  ['a list for frontmatter', '---\n- a\n---\n', /not a set of keys/],
  ['two YAML documents', MINIMAL.replace('rounds:', '...\nrounds:'), /second YAML document/],
  ['a key twice', MINIMAL.replace('type: free', 'type: free\n    Type: verdict'), /"type" is given twice/],
  ['an arg with a default', MINIMAL.replace('rounds:', 'args:\n  - target: main\nrounds:'), /no type or default/],
  ['no rounds', '---\nname: demo\ndescription: A\nrounds: []\n---\n', /from 1 to 16/],
])('refuses %s with one message', (_, text, message) => {
  expect(said(readText(text).problems)).toEqual([expect.stringMatching(message)]);
});

test.each([
  ['an item under once', [{ id: 'a', brief: '{{item.title}}' }], /^error: .*no value in a round with `over: once`/],
  ['an unknown placeholder', [{ id: 'a', brief: '{{arg.x}}' }], /^error: .*Did you mean "args"/],
  ['two rounds with one id', [{ id: 'a' }, { id: 'a' }], /^error: Two rounds have the id "a"/],
  [
    'text as a list',
    [
      { id: 'a', type: 'discovery' },
      { id: 'b', over: 'each(a.scope)' },
    ],
    /^error: .*a\.work_items/,
  ],
  [
    'a field of a list',
    [review, { id: 'b', over: 'all(review.findings)', brief: '{{item.title}}' }],
    /^error: .*each\(…\)/,
  ],
  [
    'a value that never occurs',
    [review, { id: 'b', over: 'each(review.findings where confidence = hgih)' }],
    /^error: .*"high"/,
  ],
  ['a verdict that never occurs', [review, { ...verify, accept: 'any(verdict, refutd)' }], /^error: .*"refuted"/],
  [
    'a threshold out of reach',
    [review, { ...verify, accept: 'threshold(verdict, refuted, 4)' }],
    /^warning: .*Raise fanout/,
  ],
  ['a misspelt field', [review, { id: 'b', over: 'each(review.findngs)' }], /^warning: .*Did you mean "findings"/],
  [
    'a field that an accept rule does not give',
    [review, { ...verify, accept: 'any(verdict, refuted)' }, { id: 'c', over: 'all(verify.confirmd)' }],
    /^error: .*Did you mean "confirmed"/,
  ],
  [
    'too many placeholders',
    [{ id: 'a' }, { id: 'b', brief: Array.from({ length: 5000 }, (_, n) => `{{state.a.f${n}}}`).join('') }],
    /^error: This has over 256/,
  ],
])('explains %s', (_, rounds, message) => {
  expect(said(readRounds(rounds).problems)).toEqual([expect.stringMatching(message)]);
});

test('warns of a placeholder in the body that will not be filled in', () => {
  const { problems } = readText(`${MINIMAL}\nUse {{state.look}} and {{args.x}}.`);
  expect(problems).toMatchObject([
    { severity: 'warning', line: 13 },
    { severity: 'warning', line: 13, suggestion: 'Add "x" to args.' },
  ]);
});

test('a workflow comes back unchanged from its stored form', () => {
  const workflow = workflowOf([review, { ...verify, accept: 'all(verdict, confirmed)', when: 'review.findings' }], {
    repeat: { rounds: ['review'], dedupe_by: 'claim', max_rounds: 2 },
  });
  expect(workflowSchema.parse(JSON.parse(JSON.stringify(workflow)))).toEqual(workflow);
});

test('any edit gives a valid workflow or an error on a line of the file, never a crash', async () => {
  const lines = MINIMAL.split('\n');
  const key = fc.constantFrom('id', 'type', 'over', 'title', 'when', 'accept', 'fanout', 'args', 'repeat', '__proto__');
  const value = fc.oneof(fc.json({ maxDepth: 2 }), fc.string());
  const entry = fc
    .tuple(fc.constantFrom('', '    ', '  - '), key, value)
    .map(([indent, k, v]) => `${indent}${k}: ${v}`);
  await fc.assert(
    fc.property(fc.nat(lines.length), fc.nat(1), entry, (at, removed, line) => {
      const edited = lines.toSpliced(at, removed, line);
      const { definition, problems } = readText(edited.join('\n'));
      expect(definition === undefined).toBe(problems.some(({ severity }) => severity === 'error'));
      if (definition) workflowSchema.parse({ ...definition, scope: 'global', folder: '/' });
      for (const problem of problems) {
        expect(problem.line).toSatisfy((number) => number >= 1 && number <= edited.length);
        expect(problem.suggestion).not.toBe('');
      }
    }),
    { seed: 1, numRuns: 600 },
  );
});

test.each([
  [{ type: 'checks', brief: null }, '"commands" is missing.'],
  [{ type: 'checks', commands: 'make' }, 'so it has no brief.'],
  [{ type: 'checks', brief: null, commands: 'make', profile: 'coder' }, 'so it has no profile.'],
  [{ type: 'checks', brief: null, over: 'all(review.findings)' }, 'A check is a command, and this is an object.'],
  [{ commands: ['make'] }, 'Only a checks round runs commands.'],
  [{ when: ['review.findings', 'nowhere.items'] }, 'nowhere'],
])('a round with %j is refused', (round, message) => {
  const { problems } = readRounds([review, { id: 'check', ...round }]);
  expect(problems).toMatchObject([{ severity: 'error', message: expect.stringContaining(message) }]);
});
