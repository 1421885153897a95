import { expect, test } from 'vitest';
import { groupByRound } from '../../src/renderer/sessions/session-groups.ts';
import { openDeck } from '../support/deck.ts';
import { team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';

const listing = (sessions) =>
  groupByRound(sessions, ({ title }) => title).map(({ heading, members }) => [
    heading,
    ...members.map(({ label }) => label),
  ]);

test("a run's leaders are listed under their rounds", async () => {
  const rounds = [
    { id: 'look', type: 'free', title: 'Parser', fanout: 2 },
    { id: 'verify', type: 'free', title: 'Parser' },
  ];
  const { run, invoke } = await openDeck(team({ look: () => 'Seen.', verify: () => 'True.' }), {
    files: workflowFiles('twice', rounds),
  });
  const { managerId } = await run('twice');
  expect(listing(await invoke('sessions.descendants', { sessionId: managerId }))).toEqual([
    ['look', 'Parser (1/2)', 'Parser (2/2)'],
    ['verify', 'Parser'],
  ]);
});

test('equal titles in one round are numbered, and so are the runs of one conversation', () => {
  const leader = (id, runId) => ({ id, runId, title: 'Leak', round: { label: 'verify' } });
  const child = { id: 'c', runId: null, title: 'Leak', round: null };
  expect(listing([leader('a', 'first'), child, leader('b', 'first'), leader('d', 'second')])).toEqual([
    ['Run 1 · verify', '1. Leak', '2. Leak'],
    [null, 'Leak'],
    ['Run 2 · verify', 'Leak'],
  ]);
});
