import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect } from 'vitest';
import { openNeeds } from '../../src/main/core/approvals/needs.ts';
import { answerQuestion, giveVerdict } from '../../src/main/core/approvals/requests.ts';
import { DATABASE_NAME, Store } from '../../src/main/platform/database/store.ts';
import { makeAgentWorld } from '../support/agent-world.ts';
import { attach, makeWorld } from '../support/deck.ts';
import { isAdmiral, itemOf, roundOf } from '../support/team.ts';
import { expectBalancedLedger, outcomeOf, rows } from './outcome.ts';
import { expectNoOrphans, spawnWatched } from './processes.ts';
import { ANSWER, asStored, FILES, numbered, respond } from './scenario.ts';

const numberIn = (reasoning) => Number(/^Reply (\d+)$/.exec(reasoning)?.[1]);

/** The same for two requests when they ask the same agent for the same step. */
function stepOf(request) {
  const agent = isAdmiral(request) ? 'Admiral' : `${roundOf(request) ?? 'help'} ${itemOf(request) ?? ''}`;
  return `${agent}, step ${request.messages.filter(({ role }) => role === 'assistant').length + 1}`;
}

/** One approved run of the scenario, with the checks that hold whatever befalls the processes that drive it. */
async function startTrial(onRequest, { shell, traits }) {
  const isAgent = traits !== undefined;
  const steps = [];
  const committed = new Set();
  const repeated = [];
  const waiting = new Set();
  const world = await (isAgent ? makeAgentWorld : makeWorld)(
    (seen) => {
      const request = isAgent ? asStored(seen) : seen;
      const number = steps.push(stepOf(request));
      if (committed.has(stepOf(request))) repeated.push(stepOf(request));
      onRequest();
      const reply = respond(request, shell === 'real');
      const usage = { input: number, output: 7 };
      const said = typeof reply === 'string' ? { text: reply } : numbered(reply, request);
      return { ...said, reasoning: `Reply ${number}`, usage };
    },
    {
      files: FILES,
      settings: { shell: { real_shell: shell === 'real' ? 'always' : 'never' } },
      traits,
      entry: { max_tokens: 1000, prices: { input: 3, output: 15 } },
    },
  );
  const deck = attach(world, { drives: 'adopted' });
  const runId = await deck.start('paint');
  await deck.close();

  /** Not through an engine, which would do the recovery that is under test. */
  function withStore(work) {
    const store = new Store(join(world.home, DATABASE_NAME));
    try {
      return work(store);
    } finally {
      store.close();
    }
  }
  const storedReplies = (store) =>
    rows(store, "SELECT body ->> '$.reply.reasoning' AS reasoning FROM events WHERE kind = 'reply'")
      .map(({ reasoning }) => numberIn(reasoning))
      .filter(Boolean)
      .toSorted((one, other) => one - other);

  return {
    world,
    /** Checks what a process has left, and says how the run stands. */
    inspect: () =>
      withStore((store) => {
        for (const number of storedReplies(store)) committed.add(steps[number - 1]);
        expect(repeated, 'committed calls that were made again').toEqual([]);
        const open = openNeeds(store).map(({ id }) => id);
        expect(open, 'what was waiting for the person').toEqual(expect.arrayContaining([...waiting]));
        for (const id of open) waiting.add(id);
        return rows(
          store,
          `SELECT ended_at IS NOT NULL AND expects IS NULL AS isOver,
             coalesce(iif(ended_at, 'the synthesis', NULL), iif(status = 'running_round', NULL, 'a checkpoint'),
               (SELECT 'the round ' || round_id FROM rounds ORDER BY position DESC)) AS stage,
             EXISTS (SELECT 1 FROM calls WHERE in_flight) AS 'with a model call in flight',
             EXISTS (SELECT 1 FROM journal WHERE state = 'started') AS 'with a host command running',
             EXISTS (SELECT 1 FROM journal WHERE state = 'finished') AS 'in a script that had called a program',
             EXISTS (SELECT 1 FROM needs WHERE closed_at IS NULL) AS 'with the person asked'
           FROM runs`,
        )[0];
      }),
    /** Gives how many there were to answer. */
    answer: () =>
      withStore((store) => {
        const needs = openNeeds(store);
        for (const { id, kind } of needs) {
          if (kind === 'question') answerQuestion(store, id, ANSWER);
          else giveVerdict(store, id, 'always');
          waiting.delete(id);
        }
        return needs.length;
      }),
    async finish() {
      await expectNoOrphans(world);
      withStore((store) => {
        expect(rows(store, 'PRAGMA integrity_check')).toEqual([{ integrity_check: 'ok' }]);
        const replies = storedReplies(store);
        expect(replies.length, 'replies kept').toBeGreaterThan(0);
        expectBalancedLedger(store, steps.length, replies, isAgent);
      });
      return outcomeOf(world, runId);
    },
  };
}

const MOMENTS = { write: 'at a write', commit: 'after a transaction', request: 'after a model request' };

/** A process lives for up to the share `longestLife` of what a whole run does. */
const momentsOf = (seed, longestLife) =>
  fc.sample(
    fc.record({
      at: fc.constantFrom('write', 'commit', 'commit', 'request'),
      share: fc.integer({ min: 1, max: 1000 }).map((thousandths) => (thousandths / 1000) * longestLife),
      jitterMs: fc.oneof(fc.nat(10), fc.nat(150)),
      isAnswered: fc.boolean(),
    }),
    { seed, numRuns: 200, unbiased: true },
  );

/**
 * Resumes one run until it is over, and kills each process at its moment for as long as `tally` grants kills.
 * `length` is what a run does without kills, which is the `seen` of one that has no `tally`.
 */
export async function runThrough(team, { seed, tally, length, longestLife } = {}) {
  const moments = tally ? await momentsOf(seed, longestLife) : [];
  const seen = { write: 0, commit: 0, request: 0 };
  let note;
  const trial = await startTrial(() => note('request'), team);

  for (let life = 0; ; life++) {
    const { at, share, jitterMs, isAnswered } = moments[life] && tally.take() ? moments[life] : {};
    const count = at && Math.ceil(share * length[at]);
    const fatal = seen[at] + count;
    const { kill, ended, marks } = spawnWatched(trial.world, { FATAL_WRITE: at === 'write' ? count : 0 }, 'resume');
    note = (event) => ++seen[event] === fatal && event === at && setTimeout(kill, jitterMs);
    marks.on('data', (bytes) => bytes.forEach((mark) => note(String.fromCodePoint(mark) === 'w' ? 'write' : 'commit')));
    const { isKilled, said } = await ended;

    const { isOver, stage, ...states } = trial.inspect();
    if (isKilled) tally.note(MOMENTS[at], `in ${stage}`, ...Object.keys(states).filter((name) => states[name]));
    else if (at) tally.giveBack();
    if (!isKilled && isOver) return { outcome: await trial.finish(), seen };
    if (!isKilled) expect(trial.answer(), `it stopped with nothing to ask:\n${said}`).toBeGreaterThan(0);
    else if (isAnswered) trial.answer();
  }
}
