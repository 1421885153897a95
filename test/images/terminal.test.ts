import { join } from 'node:path';
import { expect, test } from 'vitest';
import { quarterdeck } from '../support/command-line.ts';
import { makeWorld } from '../support/deck.ts';
import { png, widthsIn } from '../support/images.ts';

const files = { 'écran 1.PNG': png(10, 10), 'b=c.png': png(11, 11), 'logo.svg': '<svg/>' };

test('-p sends its images, and sends nothing if one is no image', async () => {
  const world = await makeWorld(() => 'Seen.', { files });
  const ask = (...names) =>
    quarterdeck(world, '-p', ...names.flatMap((name) => ['--image', join(world.workspace, name)]), 'What is it?');
  expect((await ask('écran 1.PNG', 'logo.svg')).stderr).toMatch(/Nothing was sent\. .*logo\.svg: It is not a PNG/);
  expect((await ask('écran 1.PNG', 'b=c.png')).stdout).toBe('Seen.\n');
  expect(world.server.requests.map(widthsIn)).toEqual([[10, 11]]);
});
