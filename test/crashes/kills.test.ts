import { afterAll, expect, test } from 'vitest';
import { killApplies } from './apply-trial.ts';
import { killCommits } from './commit-trial.ts';
import { runThrough } from './trial.ts';

/** `npm run test:crashes` sets these. `npm test` makes a few kills of each kind. */
const OPTIONS = JSON.parse(process.env.CRASH_OPTIONS ?? '{}');
const FEW = { portable: 5, real: 5, agents: 3, apply: 8, commit: 3 };
const SHARES = { portable: 3, real: 6, agents: 5, apply: 3, commit: 3 };
const [KILLS, SEED, JOBS] = [OPTIONS.kills ?? 0, OPTIONS.seed ?? 1, OPTIONS.jobs ?? 1].map(Number);
const MAX_FAILURES = 5;
const TIMEOUT_MS = 600_000 + KILLS * 20_000;

/** The kinds take turns by their shares, so that their kills add up to exactly what was asked for. */
function quotaOf(kind) {
  if (!KILLS) return FEW[kind];
  const turns = OPTIONS.only ? [OPTIONS.only] : Object.entries(SHARES).flatMap(([one, n]) => Array(n).fill(one));
  return Array.from({ length: KILLS }).filter((_, kill) => turns[kill % turns.length] === kind).length;
}

const results = {};

/** Gives `trial` one seed after another, in several lanes, until the kind has had its kills. A failure stops no other seed. */
async function spend(kind, trial) {
  const counts = (results[kind] = new Map([['Kills', 0]]));
  const count = (...labels) => labels.forEach((label) => counts.set(label, (counts.get(label) ?? 0) + 1));
  let left = quotaOf(kind);
  const tally = {
    take: () => left > 0 && left-- > 0,
    giveBack: () => left++,
    note: (...labels) => count('Kills', ...labels),
  };
  const failures = [];
  let next = SEED;
  async function lane() {
    while (left > 0 && failures.length < MAX_FAILURES) {
      const seed = next++;
      count('Seeds');
      await trial(seed, tally).catch((error) => {
        failures.push(Object.assign(error, { message: `With --only ${kind} --seed ${seed}: ${error.message}` }));
        count('Seeds that failed');
      });
      if (KILLS) console.log(`${kind}, seed ${seed}: ${counts.get('Kills')} kills, ${failures.length} failures`);
    }
  }
  await Promise.all(Array.from({ length: JOBS }, lane));
  if (failures.length > 0) throw new AggregateError(failures);
  return counts.get('Kills');
}

afterAll(() => {
  if (!KILLS) return;
  const columns = Object.values(results);
  const labels = new Set([
    'Kills',
    'Seeds',
    ...columns.flatMap((counts) => [...counts.keys()].toSorted((one, other) => one.localeCompare(other))),
  ]);
  const lines = [...labels].map((label) => {
    const counts = columns.map((column) => column.get(label) ?? 0);
    return [label, ...counts.map((count) => count || ''), counts.reduce((sum, count) => sum + count)];
  });
  const head = [`From seed ${SEED}`, ...Object.keys(results), 'All'];
  for (const [label, ...cells] of [head, head.map(() => '---'), ...lines])
    console.log(`| ${[label.padEnd(38), ...cells.map((cell) => `${cell}`.padStart(8))].join(' | ')} |`);
});

const unkilled = {};

/** Whoever does the work, a run in that shell must end as this one does. */
async function runWithoutKills(shell) {
  const run = await runThrough({ shell });
  expect(run.outcome).toMatchObject({
    status: 'completed',
    checks: 'The checks passed: "sh check.sh".',
    files: { 'colours.txt': 'Grey\nTeal\nBlack\n', 'i1.txt': 'Teal\nBlack\nbuilt\n', 'help-i0.txt': 'help\n' },
    mail: { length: 6 },
    sessions: { length: 8 },
  });
  return run;
}

const killRuns = (kind, shell, traitsOf) => async (seed, tally) => {
  const { outcome: expected, seen: length } = await (unkilled[shell] ??= runWithoutKills(shell));
  // A few kills are spread over the whole run.
  const longestLife = Math.max(1 / 18, 1.2 / quotaOf(kind));
  const { outcome } = await runThrough({ shell, traits: traitsOf?.(seed) }, { seed, tally, length, longestLife });
  expect(outcome).toEqual(expected);
};

const KINDS = [
  ['portable', 'a run in the portable shell ends as one that was never killed', killRuns('portable', 'portable')],
  ['real', 'so does a run in the real shell', killRuns('real', 'real')],
  [
    'agents',
    'so does a run of outside agents, whether or not they can resume their sessions',
    killRuns('agents', 'real', (seed) => (seed % 3 === 0 ? 'stubborn plain' : 'stubborn')),
  ],
  ['apply', 'an apply or an undo leaves every file whole, and has happened wholly or not at all', killApplies],
  ['commit', 'a commit or a push is reported truly, and trying again does exactly what is left', killCommits],
];

test.for(KINDS.filter(([kind]) => quotaOf(kind) > 0))('%s: %s', { timeout: TIMEOUT_MS }, async ([kind, , trial]) => {
  expect(await spend(kind, trial)).toBe(quotaOf(kind));
});
