import { expect, test } from 'vitest';
import { agentRuns, obedient } from '../peers/scripted.ts';
import { atTerminal, quarterdeck } from '../support/command-line.ts';
import { attach, makeWorld } from '../support/deck.ts';

test('the terminal lists the messages, forks, and rewinds only once it has shown what stays done', async () => {
  const world = await makeWorld(obedient);
  const deck = attach(world);
  const id = await deck.session();
  await agentRuns(deck, id, 'echo one > a.txt');
  await agentRuns(deck, id, 'echo two > a.txt; fleet-mail send --type done --body Finished');
  await deck.close();
  const chat = (...argv) => quarterdeck(world, 'chat', ...argv);

  expect(JSON.parse((await chat('messages', id, '--json')).stdout)).toMatchObject([
    { number: 1, text: 'RUN echo one > a.txt', hasFiles: true },
    { number: 2 },
  ]);
  expect(await chat('rewind', id, '2')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^These cannot be taken back:\n.*Finished\n[^]*a\.txt[^]*Add --yes/),
  });
  const forked = await chat('fork', id, '2', '--json', 'RUN cat a.txt');
  expect(JSON.parse(forked.stdout)).toMatchObject({
    sessionId: expect.not.stringMatching(id),
    effects: [{ kind: 'message' }],
  });
  expect(forked.stderr).toContain('Saw: one');

  const terminal = atTerminal(world, 'chat', 'rewind', id);
  await terminal.answer('which message?', '2\n');
  await terminal.answer('Rewind? [y/N]', 'y\n');
  expect(await terminal.ended).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`quarterdeck chat send ${id}`),
  });
  expect((await chat('rewind', id, '2', '--yes')).stderr).toContain('from 1 to 1');
});
