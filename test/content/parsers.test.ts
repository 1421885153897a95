import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Flags } from '../../src/main/tools/mail/command.ts';
import { runWithArguments } from '../../src/main/tools/shell/program-arguments.ts';
import { parseTask, taskText } from '../../src/main/features/tasks/format/task-file.ts';
import { checkArgs, fillArgs } from '../../src/main/features/workflows/format/args.ts';
import { Mistake } from '../../src/main/platform/config/mistake.ts';
import {
  fill,
  formatSelector,
  parseAcceptRule,
  parsePlaceholder,
  parseSelector,
  placeholdersIn,
} from '../../src/main/features/workflows/format/expressions.ts';
import { valueAt } from '../../src/main/features/workflows/planning/values.ts';
import { argOption } from '../../src/main/features/workflows/programs/options.ts';
import { Refusal } from '../../src/shared/errors.ts';
import { LEAD, mailWorld } from '../mail/mailing.ts';

const RUNS = { seed: 7, numRuns: Number(process.env.FUZZ_RUNS ?? 1000) };
const IDS = { all: ['scan', 'scan.v2', 'later'], earlier: ['scan', 'scan.v2'] };
const INHERITED = ['__proto__', 'constructor', 'prototype', 'toString'];
const AWKWARD = [
  ...INHERITED,
  ' ',
  '\n',
  '\t',
  '\0',
  '\u00A0',
  '\uD800',
  'é',
  '$&',
  '\\',
  '"',
  "'",
  '.',
  ',',
  '=',
  '-1',
];

const PROTOTYPE = Object.getOwnPropertyDescriptors(Object.prototype);

const scrap = fc.oneof(fc.constantFrom(...AWKWARD), fc.string({ unit: 'binary', maxLength: 3 }));

/** One of the valid `samples`, with up to three pieces cut out or put in, so that many stay valid. */
function mangled(...samples) {
  const splice = fc.tuple(fc.nat(), fc.nat(6), fc.oneof(fc.constant(''), scrap));
  return fc.tuple(fc.constantFrom(...samples), fc.array(splice, { maxLength: 3 })).map(([sample, splices]) =>
    splices.reduce((text, [place, cut, added]) => {
      const at = place % (text.length + 1);
      return text.slice(0, at) + added + text.slice(at + cut);
    }, sample),
  );
}

/** Each input is refused in words, or gives a result that `check` agrees with. Both must happen. */
async function fuzz(inputs, parse, check) {
  const counts = { taken: 0, refused: 0 };
  const property = fc.property(inputs, (input) => {
    let result;
    try {
      result = parse(input);
    } catch (error) {
      if (!(error instanceof Mistake || error instanceof Refusal) || error.message === '') throw error;
      counts.refused++;
      return;
    }
    counts.taken++;
    check(result, input);
  });
  await fc.assert(property, RUNS);
  expect(Object.entries(Object.getOwnPropertyDescriptors(Object.prototype))).toEqual(Object.entries(PROTOTYPE));
  expect(Math.min(counts.taken, counts.refused)).toBeGreaterThan(RUNS.numRuns / 20);
}

const SELECTORS = [
  'once',
  'all(scan.v2.items)',
  'each(scan.__proto__ where a.b)',
  'each(scan.items where a = "x or y")',
];

test('a selector reads back as it is printed, and reaches nothing inherited', () =>
  fuzz(
    mangled(...SELECTORS),
    (text) => parseSelector(text, IDS),
    (selector) => {
      expect(parseSelector(formatSelector(selector), IDS)).toEqual(selector);
      if (selector.source?.path.length > 0) expect(valueAt({}, selector.source.path)).toBeUndefined();
    },
  ));

test('an accept rule asks for a whole number of votes, on a field and a value that were written', () =>
  fuzz(
    mangled('all(verdict, confirmed)', 'majority(a.constructor, "x, y")', 'threshold(verdict, yes, 2)'),
    (text) => parseAcceptRule(text, 3),
    ({ field, value, votes }, text) => {
      expect(Number.isSafeInteger(votes) && votes >= 1).toBe(true);
      for (const part of [field.join('.'), value]) expect(text).toContain(part);
    },
  ));

test('a template fills exactly the placeholders that were checked, and no value is read as one', () =>
  fuzz(
    mangled('{{args.constructor}} {{ item.a.b }}', '{{state.scan.v2.items}}\n{{item}} {{args.a}}'),
    (text) => [...placeholdersIn(text).keys()].filter((name) => parsePlaceholder(name, IDS)),
    (names, text) => {
      const asked = new Set();
      expect(fill(text, (name) => void asked.add(name))).toBe(text);
      expect([...asked]).toEqual(names);
      expect(fillArgs(text, {})).toBe(text);
      expect(fillArgs('{{args.a}}', { a: `!${text}` })).toBe(`!${text}`);
    },
  ));

function readArgs(pairs) {
  let args = {};
  const { exitCode, stderr } = runWithArguments(
    'run',
    pairs.flatMap((pair) => ['--arg', pair]),
    (command) => command.addOption(argOption()).action(({ arg = {} }) => void (args = arg)),
  );
  if (exitCode !== 0) throw new Refusal(stderr);
  checkArgs({ name: 'demo', args: ['target', ...INHERITED], optionalArgs: [] }, args, { partial: true });
  return args;
}

test('each --arg arrives as it was typed', () =>
  fuzz(
    fc.array(mangled('target=a=b', '__proto__=some text', 'constructor=--help'), { maxLength: 2 }),
    readArgs,
    (args, pairs) => expect(Object.entries(args).map((pair) => pair.join('='))).toEqual(pairs),
  ));

const TASKS = [
  '[task]\nrole = "edit-local"\nagent-id = "one"\n[scope]\nfiles-whitelist = ["src/**"]\n[body]\ntext = """\nDo it, and say so."""\n',
  'task.role = "explorer"\ntask.__proto__.polluted = 1\nverification = { commands = ["npm test"], timeout-seconds = 5 }\n',
];

test('a task reads back as it is stored', () =>
  fuzz(
    mangled(...TASKS),
    (text) => parseTask(text, 'task.toml').task,
    (task) => expect(parseTask(taskText(task), 'task.toml').task).toEqual(task),
  ));

test('mail is stored as it was typed, or refused', () => {
  const { run } = mailWorld().withVariables({ FLEET_MAIL_RATE_LIMIT: '1000000' });
  const line = `--from=worker:a --to ${LEAD} --type ask --__proto__ x --ticket T-1 --body=some_text_to_send`;
  return fuzz(
    mangled(line).map((text) => text.split(' ')),
    (argv) => {
      const { stdout, stderr, exitCode } = run('send --json', ...argv);
      if (exitCode !== 0) throw new Refusal(stderr);
      return JSON.parse(stdout).message;
    },
    ({ body }, argv) => expect(argv.join(' ').toWellFormed()).toContain(body),
  );
});

test('a task that is all mistakes, each also in a comment, is refused without being parsed for each', () => {
  const keys = (count, line) => Array.from({ length: count }, (_, index) => line(`k${index}`)).join('');
  const text = `${keys(50, (key) => `#${key}= `.repeat(200))}\n[scope]\n${keys(15_000, (key) => `${key} = 1\n`)}`;
  expect(() => parseTask(text, 'task.toml')).toThrow('"k49" is not a known key');
});

test('an empty key is a mistake like any other', () => {
  expect(() => parseTask('[scope]\n"" = 1\n', 'task.toml')).toThrow('task.toml:1');
});

// At this size a parser that is quadratic would need many minutes, and so could not finish.
const HUGE = 1_000_000;

test.each([' ', 'a', '.', ',', '"', '(', '{{', '{{a', ' where ', ' = ', '--a '])(
  'a million of %j are got through',
  (piece) => {
    const run = piece.repeat(HUGE / piece.length);
    const parsers = [
      () => parseSelector(`each(scan.items${run}where a${run}= b${run}x`, IDS),
      () => parseSelector(`each(scan.items where a${run}b = c${run}d)`, IDS),
      () => parseSelector(`each(scan.items where a = b${run}c)`, IDS),
      () => parseAcceptRule(`threshold(a${run}b, c${run}d, 2)`, 3),
      () => [...placeholdersIn(`{{${run}`).keys(), fill(`{{a${run}`, () => '')],
      () => new Flags([`--a${run}!`, ...run.split(' ')]),
      () => parseTask(`[task]\nrole = "a${run.slice(0, HUGE / 4)}b"\n"${run.slice(0, 100)}" = 1`, 'task.toml'),
      () => readArgs(Array.from({ length: HUGE / 50 }, (_, index) => `${piece}${index}=a`)),
    ];
    for (const parse of parsers) {
      const faults = [];
      try {
        parse();
      } catch (error) {
        faults.push(error);
      }
      expect(faults.filter((fault) => !(fault instanceof Mistake || fault instanceof Refusal))).toEqual([]);
    }
  },
);
