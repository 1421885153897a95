import { join } from 'node:path';
import { expect } from 'vitest';
import { openNeeds } from '../../src/main/core/approvals/needs.ts';
import { answerQuestion, giveVerdict } from '../../src/main/core/approvals/requests.ts';
import { DATABASE_NAME, Store } from '../../src/main/platform/database/store.ts';
import { attach, makeWorld } from '../support/deck.ts';
import { isAdmiral, itemOf, roundOf } from '../support/team.ts';
import { expectBalancedLedger, outcomeOf, rows } from './outcome.ts';
import { processesIn } from './processes.ts';
import { ANSWER, FILES, respond } from './scenario.ts';

const numberIn = (reasoning) => Number(/^Reply (\d+)$/.exec(reasoning)?.[1]);

/** The same for two requests when they ask the same agent for the same step. */
function stepOf(request) {
  const agent = isAdmiral(request) ? 'Admiral' : `${roundOf(request) ?? 'help'} ${itemOf(request) ?? ''}`;
  return `${agent}, step ${request.messages.filter(({ role }) => role === 'assistant').length + 1}`;
}

/** One approved run of the scenario, with the checks that hold whatever befalls the processes that drive it. */
export async function startTrial(onRequest, shell) {
  const committed = new Set();
  const repeated = [];
  const waiting = new Set();
  const world = await makeWorld(
    (request) => {
      const number = world.server.requests.length;
      if (committed.has(stepOf(request))) repeated.push(stepOf(request));
      onRequest();
      const reply = respond(request, shell === 'real');
      const usage = { input: number, output: 7 };
      return { ...(typeof reply === 'string' ? { text: reply } : reply), reasoning: `Reply ${number}`, usage };
    },
    { files: FILES, settings: { shell: { real_shell: shell === 'real' ? 'always' : 'never' } } },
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
        for (const number of storedReplies(store)) committed.add(stepOf(world.server.requests[number - 1]));
        expect(repeated, 'committed calls that were made again').toEqual([]);
        const open = openNeeds(store).map(({ id }) => id);
        expect(open, 'what was waiting for the person').toEqual(expect.arrayContaining([...waiting]));
        for (const id of open) waiting.add(id);
        return rows(
          store,
          `SELECT ended_at IS NOT NULL AND expects IS NULL AS isOver,
             coalesce(iif(ended_at, 'synthesis', NULL), iif(status = 'running_round', NULL, 'checkpoint'),
               (SELECT round_id FROM rounds ORDER BY position DESC)) AS stage,
             EXISTS (SELECT 1 FROM calls WHERE in_flight) AS inModelCall,
             EXISTS (SELECT 1 FROM journal WHERE state = 'started') AS inHostCommand,
             EXISTS (SELECT 1 FROM journal WHERE state = 'finished') AS inScriptWithEffects,
             EXISTS (SELECT 1 FROM needs WHERE closed_at IS NULL) AS withPersonAsked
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
      await expect.poll(() => processesIn(world), { timeout: 20_000, message: 'orphans' }).toEqual([]);
      withStore((store) => {
        expect(rows(store, 'PRAGMA integrity_check')).toEqual([{ integrity_check: 'ok' }]);
        expectBalancedLedger(store, world.server.requests.length, storedReplies(store));
      });
      return outcomeOf(world, runId);
    },
  };
}
