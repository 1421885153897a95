import { join } from 'node:path';
import { expect, test } from 'vitest';
import { atTerminal, quarterdeck } from '../support/command-line.ts';
import { makeWorld } from '../support/deck.ts';
import { png, widthsIn } from '../support/images.ts';
import { leaderRequests, team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';

const files = { 'écran 1.PNG': png(10, 10), 'b=c.png': png(11, 11), 'logo.svg': '<svg/>' };

test('-p sends its images, and sends nothing if one is no image', async () => {
  const world = await makeWorld(() => 'Seen.', { files });
  const ask = (...names) =>
    quarterdeck(world, '-p', ...names.flatMap((name) => ['--image', join(world.workspace, name)]), 'What is it?');
  expect((await ask('écran 1.PNG', 'logo.svg')).stderr).toMatch(/Nothing was sent\. .*logo\.svg: It is not a PNG/);
  expect((await ask('écran 1.PNG', 'b=c.png')).stdout).toBe('Seen.\n');
  expect(world.server.requests.map(widthsIn)).toEqual([[10, 11]]);
});

test('workflow run gives an image to the arg that is named', async () => {
  const workflow = workflowFiles('solo', [{ id: 'look', brief: '{{args.b}}' }], { args: ['a', 'b'] });
  const world = await makeWorld(team(), { files: { ...files, ...workflow } });
  const [first, named] = [join(world.workspace, 'écran 1.PNG'), `b=${join(world.workspace, 'b=c.png')}`];
  const options = ['--arg', 'a=x', '--arg', 'b=y', '--image', first, '--image', named];
  const terminal = atTerminal(world, 'workflow', 'run', 'solo', ...options);
  await terminal.answer('[y/N]', 'y\n');
  expect((await terminal.ended).code).toBe(0);
  expect(leaderRequests(world.server).map(widthsIn)).toEqual([[11]]);
});
