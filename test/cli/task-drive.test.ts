import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { quarterdeck, spawnQuarterdeck } from '../support/command-line.ts';
import { gate, makeWorld } from '../support/deck.ts';
import { CHECKED, PROJECT, taskFile, worker } from '../support/task-team.ts';

async function worldWith(respond, options) {
  const world = await makeWorld(respond, { files: { ...PROJECT, 'task.toml': taskFile(CHECKED) }, ...options });
  return { world, drive: ['task', 'drive', join(world.workspace, 'task.toml')] };
}

test("kei-spawn's two variables are enough to drive a task, and stdout is only its JSON", async () => {
  const { world, drive } = await worldWith(worker('echo 42 > src/answer.txt'));
  const { AGENT_MODELS: _, LLM_BASE_URL: url, ...rest } = world.environment;
  const environment = { ...rest, KEI_ANTHROPIC_KEY: 'kei-key', KEI_ANTHROPIC_ENDPOINT: `${url}/v1/messages` };
  const { code, stdout, stderr } = await quarterdeck({ ...world, environment }, ...drive);

  expect([code, JSON.parse(stdout)]).toMatchObject([0, { agent_id: 'mend', role: 'edit-local' }]);
  expect(stderr).toMatch(/mend: \$ echo 42[^]*mend passed[^]*1 file staged/);
  expect(world.server.requests[0].headers['x-api-key']).toBe('kei-key');
  expect(existsSync(join(world.workspace, 'tasks'))).toBe(false);
});

test('with no model, drive prints the bundle and exits 64', async () => {
  const { world, drive } = await worldWith(worker('true'), { env: { AGENT_MODELS: '' } });
  const { code, stdout } = await quarterdeck(world, ...drive);
  expect([code, existsSync(JSON.parse(stdout).prompt_path)]).toEqual([64, true]);
});

test('a task that is killed goes on with resume, which exits 1 when its checks keep failing', async () => {
  const held = gate();
  const work = worker('echo 7 > src/answer.txt');
  const respond = (request) => (world.server.requests.length === 3 ? held.pass('Lost.') : work(request));
  const { world, drive } = await worldWith(respond, { settings: { task_attempts: 2 } });
  const first = spawnQuarterdeck(world, ...drive);
  await held.reached;
  first.child.kill('SIGKILL');
  await first.ended;

  const { code, stdout } = await quarterdeck(world, 'resume');
  expect([code, stdout]).toEqual([1, expect.stringMatching(/^mend failed.*\n {2}2 of 2 attempts/)]);
  expect(world.server.requests).toHaveLength(5);
});
