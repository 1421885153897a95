import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { makeAgentWorld } from '../support/agent-world.ts';
import { spawnQuarterdeck } from '../support/command-line.ts';
import { attach } from '../support/deck.ts';
import { makeRepository } from '../support/folders.ts';
import { FAILING_PROJECT, FIXES, implementTeam, partOf, writeFix } from '../support/implement-team.ts';
import { isRunning } from '../support/programs.ts';

test('implement, built by outside agents and killed in the middle, passes its checks and leaves no process', async () => {
  // Each file ends with the number of times that its script had run before.
  const build = (part) => `runs=$(grep -c '^//' src/${part}.js)\n${writeFix(part)}\necho "// $runs" >> src/${part}.js`;
  const team = implementTeam({ checks: ['node test/basket.test.js'], build });
  let isKilled = false;
  const respond = (request) => {
    const isResult = request.last.role === 'tool' || request.last.text.includes('-output>');
    if (isKilled || !isResult || partOf(request) !== 'total')
      return team(isResult ? { ...request, last: { ...request.last, role: 'tool' } } : request);
    isKilled = driver.child.kill('SIGKILL');
    return new Promise(() => {});
  };
  const agentWorld = await makeAgentWorld(respond, { traits: 'stubborn', settings: { default_model: 'test-model' } });
  const world = { ...agentWorld, workspace: makeRepository(onTestFinished, FAILING_PROJECT) };
  const deck = attach(world);
  const { workspace } = world;
  const choices = { build: { models: ['outside'] } };
  const { runId } = await deck.invoke('runs.request', {
    workspace,
    name: 'implement',
    args: { goal: 'Pass.' },
    choices,
  });
  await deck.approve(runId);
  const approval = () => deck.engine.read('needs.list', {}).find(({ kind }) => kind === 'approval');
  await deck.invoke('needs.decide', { needId: (await deck.store.until(approval)).id, verdict: 'always' });
  await deck.close();

  const driver = spawnQuarterdeck(world, 'resume');
  const { code, stderr } = await driver.ended;
  expect(code, stderr).toBeNull();
  await expect.poll(() => world.agentLog().filter(({ pid }) => isRunning(pid)), { timeout: 10_000 }).toEqual([]);

  const again = attach(world);
  expect(await again.rest(runId)).toMatchObject({ status: 'completed', checks: { outcome: 'passed' } });
  expect(world.agentLog().map(({ method }) => method)).toContain('resume');
  const total = () => readFileSync(join(workspace, 'src/total.js'), 'utf8');
  expect(total()).toBe(FAILING_PROJECT['src/total.js']);
  await again.invoke('changes.apply', { id: runId });
  expect(total()).toBe(`${FIXES.total}// 0\n`);
}, 90_000);
