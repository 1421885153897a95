import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { attach } from '../support/deck.ts';

export const rows = (store, sql) => store.all({ parse: (row) => row }, sql);

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** Applies the run, and gives all of it that no crash may change. */
export async function outcomeOf(world, runId) {
  const { invoke, store, close } = attach(world, { drives: 'adopted' });
  await invoke('checks.look', { workspace: world.workspace });
  const { status, synthesis, decisions, checks } = await invoke('runs.view', { runId });
  await invoke('changes.apply', { id: runId });
  const names = readdirSync(world.workspace).filter((name) => name.endsWith('.txt'));
  const outcome = {
    status,
    synthesis,
    checks: checks.summary,
    decisions: decisions.map(({ action }) => action),
    files: Object.fromEntries(names.map((name) => [name, readFileSync(join(world.workspace, name), 'utf8')])),
    rounds: rows(store, 'SELECT round_id, pass FROM rounds ORDER BY position'),
    leaders: rows(store, 'SELECT title, status, result FROM leaders ORDER BY position, place'),
    sessions: rows(store, 'SELECT title, state FROM sessions ORDER BY title'),
    mail: rows(store, 'SELECT sender, type, body FROM mail ORDER BY body'),
    needs: rows(store, 'SELECT kind, detail, answer FROM needs WHERE answer IS NOT NULL ORDER BY detail'),
    openNeeds: await invoke('needs.list'),
    journal: rows(store, 'SELECT * FROM journal'),
  };
  await close();
  return outcome;
}

/**
 * The server numbers its replies by their input tokens, so the ledger shows which ones were paid for in full. An outside
 * agent reports only the sum of a prompt's replies, and only if that prompt ends.
 */
export function expectBalancedLedger(store, requests, storedReplies, isAgent) {
  const calls = rows(
    store,
    "SELECT in_flight, estimated, input FROM calls WHERE model IN ('test-model', 'outside') ORDER BY input",
  );
  expect(
    calls.filter((call) => call.in_flight),
    'reservations left',
  ).toEqual([]);
  expect(calls.length, 'calls charged, of those that the provider saw').toBeGreaterThanOrEqual(requests);
  const paid = calls.filter((call) => !call.estimated).map((call) => call.input);
  if (isAgent) expect(sum(paid), 'tokens paid in full').toBeLessThanOrEqual((requests * (requests + 1)) / 2);
  else expect(paid, 'calls paid in full, against replies kept').toEqual(storedReplies);
  const totals = rows(
    store,
    `SELECT spent_tokens - total(tokens) FILTER (WHERE ledger_id = ledgers.id) AS tokens, spent_usd - total(usd) AS usd
     FROM ledgers JOIN calls ON ledgers.id IN (ledger_id, run_ledger_id) GROUP BY ledgers.id`,
  );
  for (const difference of totals)
    expect(difference, 'total less charges').toEqual({ tokens: 0, usd: expect.closeTo(0, 9) });
}

export function mailTo({ store, invoke }, sessionId, type, body) {
  const [{ name, mail_set }] = rows(store, `SELECT name, mail_set FROM addresses WHERE session_id = '${sessionId}'`);
  return invoke('mail.send', { mailSet: mail_set, to: name, type, ticket: '', body });
}
