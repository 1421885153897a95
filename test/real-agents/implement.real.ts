import { execFileSync } from 'node:child_process';
import { readdirSync, readlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { lookAt } from '../../src/main/core/files/fingerprint.ts';
import { unlessThrown } from '../../src/shared/errors.ts';
import { quarterdeck, spawnQuarterdeck } from '../support/command-line.ts';
import { attach } from '../support/deck.ts';
import { FAILING_PROJECT, FIXES, implementTeam, writeFix } from '../support/implement-team.ts';
import { handIn } from '../support/team.ts';
import { agentOf, bashCall, filesIn, makeRealWorld } from './world.ts';

const PARTS = { claude: 'total', codex: 'format' };

function processesUnder(folder) {
  const isUnder = (pid) => unlessThrown(() => readlinkSync(`/proc/${pid}/cwd`))?.startsWith(folder);
  return readdirSync('/proc').filter((pid) => /^\d+$/.test(pid) && isUnder(pid));
}

test('implement, built by Claude Code, mended by Codex and reviewed by an API model, outlives a kill under each', async () => {
  const team = implementTeam();
  const killed = new Set();
  let command;
  const respond = (request) => {
    const agent = agentOf(request);
    if (!agent && !request.messages[0].text.startsWith('You are planning')) return team(request);
    if (!agent) {
      const item = {
        id: 'total',
        title: 'Mend total',
        goal: 'Make total right.',
        files: ['src/total.js', 'claude.log'],
      };
      const work_items = [{ ...item, dependencies: [], mutation: true }];
      return handIn({ scope: 'Prices are in cents.', evidence: [], work_items, unknowns: [], checks: ['npm test'] });
    }
    if (!JSON.stringify(request.body).includes(`${agent} has written`)) {
      const script = `${writeFix(PARTS[agent])}\necho ${agent} >> ${agent}.log\necho ${agent} has "written"`;
      return { calls: [bashCall(agent, script)] };
    }
    if (killed.has(agent))
      return { calls: [bashCall(agent, handIn({ findings: [], coverage_gaps: [], tests: 'None run.' }).scripts[0])] };
    // Its edit is staged, and it waits for the next reply.
    killed.add(agent);
    command.child.kill('SIGKILL');
    return { hang: true };
  };
  const world = await makeRealWorld(respond, { files: FAILING_PROJECT, settings: { shell: { real_shell: 'always' } } });
  const { workspace, home, server } = world;
  const before = filesIn(workspace);

  const person = attach(world, { drives: 'adopted' });
  const { runId } = await person.invoke('runs.request', { workspace, name: 'implement', args: { goal: 'Mend it.' } });
  const choices = { build: { models: ['claude'] }, mend: { models: ['codex'] } };
  const { allowance } = await person.invoke('runs.review', { runId, choices });
  await person.invoke('runs.approve', { runId, choices, hold: false, limits: allowance.limits });
  await person.close();

  for (const agent of ['claude', 'codex']) {
    command = spawnQuarterdeck(world, 'resume');
    const { stderr } = await command.ended;
    expect([...killed].at(-1), stderr).toBe(agent);
    await expect.poll(() => processesUnder(home)).toEqual([]);
  }
  expect(await quarterdeck(world, 'resume')).toMatchObject({ code: 0 });

  const deck = attach(world, { drives: 'adopted' });
  await lookAt(deck.store, workspace);
  const run = await deck.invoke('runs.view', { runId });
  const story = run.leaders.map(({ round, status, error, gist }) => `${round} ${status}: ${error ?? gist}`).join('\n');
  expect(run, story).toMatchObject({ status: 'completed', checks: { outcome: 'passed' } });
  expect(server.refusals).toEqual([]);
  const reviews = server.requests.filter(({ messages }) => messages[0].text.startsWith('You are reviewing'));
  expect(new Set(reviews.map(({ model }) => model))).toEqual(new Set(['test-model']));
  // Each went on in its own session, which holds its earlier call as a call.
  for (const agent of killed)
    expect(server.requests.findLast((each) => agentOf(each) === agent).callIds).not.toEqual([]);
  expect(filesIn(workspace)).toEqual(before);

  expect(await quarterdeck(world, 'changes', 'apply', runId)).toMatchObject({ code: 0 });
  expect(filesIn(workspace)).toEqual({
    ...before,
    'src/total.js': FIXES.total,
    'src/format.js': FIXES.format,
    'claude.log': 'claude\n',
    'codex.log': 'codex\n',
  });
  execFileSync(process.execPath, ['--test'], { cwd: workspace });
});
