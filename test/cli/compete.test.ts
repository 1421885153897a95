import { expect, onTestFinished, test } from 'vitest';
import { atTerminal, quarterdeck, spawnQuarterdeck } from '../support/command-line.ts';
import { competeTeam, SLUG_PROJECT, THREE_MODELS } from '../support/contest.ts';
import { attach, makeWorld } from '../support/deck.ts';
import { makeRepository } from '../support/folders.ts';
import { admiral } from '../support/team.ts';

async function slugWorld(respond) {
  const world = await makeWorld(respond, { env: THREE_MODELS, settings: { shell: { real_shell: 'always' } } });
  return { ...world, workspace: makeRepository(onTestFinished, SLUG_PROJECT) };
}

test('at a terminal the review takes other models, and the command that the report gives changes the pick', async () => {
  const world = await slugWorld(competeTeam(admiral));
  const terminal = atTerminal(world, 'workflow', 'run', 'compete', '--arg', 'goal=Dashes', '--effort', 'judge=high');
  await terminal.answer('[y/N]', 'model attempt=small,larg\n');
  await terminal.answer('[y/N]', 'model attempt=small,large\n');
  await terminal.answer('[y/N]', 'y\n');
  const { code, stdout } = await terminal.ended;
  expect(stdout).toMatch(/Did you mean large\?[^]*on small, large .*Leaders: 2/);
  expect(stdout).toContain('on small at effort high');
  expect(stdout).toMatch(
    /small +completed +checks failed +1 file, \+1 -1 .*\$[^]*large +picked by the judge +checks passed +2 files/,
  );
  expect(code).toBe(0);

  const argv = /quarterdeck (workflow pick \S+ \S+)/.exec(stdout)[1].split(' ');
  expect((await quarterdeck(world, 'changes', 'diff', argv[3])).stdout).toContain("replace(' ', '-')");
  expect(await quarterdeck(world, ...argv)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('Picked "Attempt (1/2)" in place of "Attempt (2/2)".'),
    stderr: expect.stringContaining('The checks failed'),
  });
  expect((await quarterdeck(world, 'workflow', 'attempts', argv[2])).stdout).toMatch(/small +picked by the person/);
});

test('killed amid the attempts, at the judge and after its pick, a run still takes in one attempt, once', async () => {
  const script = competeTeam(admiral);
  const fatal = [
    ({ model, last }) => model === 'large' && last.role === 'tool',
    ({ last }) => last.text.includes('You are judging'),
    ({ last }) => last.text.includes('Write the synthesis'),
  ];
  let driver;
  const world = await slugWorld((request) => {
    if (!fatal[0]?.(request)) return script(request);
    fatal.shift();
    driver.child.kill('SIGKILL');
    return new Promise(() => {});
  });
  const deck = attach(world, { drives: 'adopted' });
  const choices = { attempt: { models: ['small', 'medium', 'large'] } };
  const { runId } = await deck.invoke('runs.request', {
    workspace: world.workspace,
    name: 'compete',
    args: { goal: 'Dashes' },
    choices,
  });
  await deck.approve(runId);
  for (const code of [null, null, null, 0]) {
    driver = spawnQuarterdeck(world, 'resume');
    expect((await driver.ended).code).toBe(code);
  }
  const { status, managerId } = await deck.invoke('runs.view', { runId });
  expect(status).toBe('completed');
  expect(await deck.invoke('changes.diffs', { id: managerId })).toMatchObject([
    { path: 'slug.js', added: 1, removed: 1, after: expect.stringContaining('split') },
  ]);
});
