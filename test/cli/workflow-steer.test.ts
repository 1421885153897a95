import { expect, test } from 'vitest';
import { plan, BUILD, workItem } from '../runs/build-team.ts';
import { atTerminal, listedRuns, quarterdeck } from '../support/command-line.ts';
import { attach, makeWorld } from '../support/deck.ts';
import { admiral, team } from '../support/team.ts';

const manager = (request) => (request.last.text === 'Why three rounds?' ? 'One plans.' : admiral(request));
const buildWorld = () =>
  makeWorld(team({ manager, plan: plan(workItem('a', { goal: 'Mend a.' }), workItem('b', { dependencies: ['a'] })) }), {
    files: BUILD,
  });

test('at a terminal the person asks Admiral, holds after the plan, reads it and changes it', async () => {
  const world = await buildWorld();
  const terminal = atTerminal(world, 'workflow', 'run', 'build');
  for (const line of ['ask Why three rounds?', 'hold plan', 'y']) await terminal.answer('[y/N]', `${line}\n`);
  for (const line of ['oops', 'set a.dependencies=b', 'y', 'undo', 'drop b', 'reason Not now', 'y'])
    await terminal.answer('[y/n/?]', `${line}\n`);
  const { code, stdout } = await terminal.ended;
  expect(stdout).toMatch(/One plans\.[^]*goal +Mend a\.\s+files +a\.txt[^]*dependencies +a[^]*wait for each other/);
  expect(stdout).toContain('"b" was dropped from work by hand: Not now.');
  expect(code).toBe(0);
  expect(await listedRuns(world)).toMatchObject([{ status: 'completed', leaderCount: 3 }]);
});

test('what was typed is handed back when another process decides first', async () => {
  const world = await buildWorld();
  const terminal = atTerminal(world, 'workflow', 'run', 'build', '--hold-after', 'plan');
  await terminal.answer('[y/N]', 'y\n');
  await terminal.answer('[y/n/?]', "note Don't rush.\n");
  await terminal.answer('Note for work', '');
  const deck = attach(world);
  const [{ id }] = await deck.invoke('runs.list', { workspace: world.workspace, limit: 1 });
  await quarterdeck(world, 'workflow', 'continue', id, '--revision', '1', '--merge', 'a,b');
  expect((await terminal.ended).stdout).toContain(String.raw`--note 'Don'\''t rush.'`);
  expect((await deck.rest(id)).decisions[1].changes).toEqual(['Merged "a" and "b"']);
});
