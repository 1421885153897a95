import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { mergeVersions } from '../../src/main/core/files/three-way.ts';
import { changesSince } from '../../src/main/features/changes/shipping/commit-tree.ts';
import { numbered } from '../changes/staging.ts';
import { quarterdeck } from '../support/command-line.ts';
import { writeFiles } from '../support/folders.ts';
import { PROJECT, taskFile } from '../support/task-team.ts';
import { admiral, handIn, roundOf } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { openProject } from './project.ts';

const FINDING = {
  id: 'empty',
  title: 'Empty basket',
  claim: 'It throws, so tell @team.',
  evidence: ['a:1'],
  impact: 'A crash.',
  confidence: 'high',
  needs_verification: false,
};

test("the body has each request, a later run's findings, and checks that say when they are outdated", async () => {
  const files = workflowFiles('look', [{ id: 'review', type: 'findings', profile: 'explorer' }]);
  const respond = (request) => {
    const name = /^Add (\w)/.exec(request.last.text)?.[1];
    if (name) return { scripts: [`echo > ${name}`] };
    if (request.last.text === 'Review it') return { scripts: ['workflow run look'] };
    if (roundOf(request)) return handIn({ findings: [FINDING], coverage_gaps: [] });
    return request.last.role === 'tool' ? 'Added.' : admiral(request, 'Looked.');
  };
  const project = await openProject({ ...files, mine: '1' }, { respond });
  const id = await project.session({ profile: 'admiral' });
  const body = async () => (await project.plan({ id, pullRequest: {} })).pullRequest.body;
  await project.say(id, 'What is here?');
  await project.say(id, 'Add a');
  await project.say(id, 'Review it');
  const [{ id: runId }] = await project.invoke('runs.list', { workspace: project.workspace, limit: 1 });
  await project.approve(runId);
  await project.rest(runId);
  await project.invoke('checks.run', { id, commands: ['test -f a'], allowed: ['test -f a'] });
  expect(await body()).toBe(
    '## Goal\n\nAdd a\n\n## Summary\n\nAdded.\n\n## Checks\n\n- `test -f a` passed\n\n## Review\n\n' +
      "- An agent's review in look: 1 finding.\n  - Empty basket: It throws, so tell `@team`.",
  );

  await project.say(id, 'Add b');
  project.write({ mine: '2' });
  expect(await body()).toMatch(
    /^## Goal\n\nAdd a\n\nAsked for afterwards:\n\n- Add b\n[^]*`test -f a` .*earlier it passed[^]*uncommitted edits to 1 file[^]*the files changed afterwards/,
  );
});

test('a branch that takes each further commit ends as the work, without the edits that the person made meanwhile', async () => {
  const file = (lines) => ({ kind: 'file', mode: 0o644, content: Buffer.from(numbered(lines)) });
  const word = fc.constantFrom(undefined, 'x', 'y');
  const moment = fc.record({
    agent: fc.record({ 1: word, 3: word, 5: word }),
    person: fc.record({ 7: word, 9: word }),
  });
  const property = fc.property(fc.array(moment, { minLength: 1 }), (moments) => {
    let [branch, earlier] = [file({}), new Map()];
    for (const { agent, person } of moments) {
      const entry = { base: file(person), version: file({ ...person, ...agent }) };
      const work = new Map(Object.values(agent).some(Boolean) ? [['a', entry]] : []);
      const change = changesSince(earlier, work, { read: () => entry.base }).get('a');
      if (change) branch = mergeVersions(change.base, change.version, branch);
      expect(branch).toEqual(file(agent));
      earlier = work;
    }
  });
  await fc.assert(property, { seed: 15, numRuns: 100 });
});

test("the goal of a run that was given another's results does not name that run", async () => {
  const files = {
    ...workflowFiles('look', [{ id: 'review', type: 'findings' }]),
    ...workflowFiles('implement', [{ id: 'build', profile: 'coder', brief: '{{args.goal}}' }], { args: ['goal'] }),
  };
  const respond = (request) => {
    if (roundOf(request) === 'review') return handIn({ findings: [FINDING], coverage_gaps: [] });
    if (roundOf(request)) return request.last.role === 'tool' ? 'Built.' : { scripts: ['echo > a'] };
    return admiral(request);
  };
  const project = await openProject(files, { respond });
  const look = await project.run('look');
  const { runId, managerId: id } = await project.invoke('runs.fix', { runId: look.id, numbers: [1], note: '' });
  await project.approve(runId);
  await project.rest(runId);
  const { body } = (await project.plan({ id, pullRequest: {} })).pullRequest;
  expect(body).toMatch(/^## Goal\n\nFix: Empty basket\n\n## Summary/);
});

test('once a failed run is repaired, its pull request drops the old synthesis, and the run says which outcome is which', async () => {
  const rounds = [
    { id: 'build', profile: 'coder' },
    { id: 'check', type: 'checks', commands: ['test -e fixed'] },
  ];
  const respond = (request) => {
    if (!roundOf(request)) return admiral(request, 'Not met.');
    return request.last.role === 'tool' ? 'Built.' : { scripts: ['echo > a'] };
  };
  const project = await openProject(workflowFiles('gate', rounds), { respond });
  writeFiles(project.home, { 'settings.json': JSON.stringify({ shell: { real_shell: 'always' } }) });
  const { id: runId, managerId: id } = await project.run('gate');
  const body = async () => (await project.plan({ id, pullRequest: {} })).pullRequest.body;
  expect(await body()).toMatch(/Not met.*failed with exit 1/s);

  await project.say(id, '$ touch fixed');
  await project.invoke('checks.run', { id });
  expect(await body()).toMatch(/`test -e fixed` passed/);
  expect(await body()).not.toContain('Not met');
  const { stdout } = await quarterdeck(project, 'workflow', 'show', runId);
  expect(stdout).toMatch(/^When the run ended: The checks failed.*^Now: The checks passed/ms);
  const step = await quarterdeck(project, 'changes', 'commit', runId, '--dry-run');
  expect(step.stdout).toMatch(
    new RegExp(`Warning: .*done later in this conversation, to fixed\\.\\n.*changes commit ${id}`),
  );

  const { runId: forkId } = await project.invoke('forks.request', { runId, from: 'check' });
  expect((await quarterdeck(project, 'workflow', 'compare', runId, forkId)).stdout).toMatch(/The checks failed/);
}, 60_000);

test("a message has an account's links as plain words, and keeps its word that tests cannot pass", async () => {
  const reply =
    'See [peek](a.js:61) and [`b.js`](/workspace/b.js). The tests cannot pass offline.\n\nCall `a [b](c)` or table[op](x).';
  const project = await openProject({}, { reply, isUnborn: true });
  await project.stage('echo > a.js', 'Add peek');
  const { message } = (await project.plan()).commit;
  expect(message).toBe(
    'Add peek\n\nSee peek (`a.js:61`) and `b.js`. The tests cannot pass offline.\n\nCall `a [b](c)` or table[op](x).',
  );
});

test("a task's commit is worded from its body and its report", async () => {
  const work = ({ last }) => (last.role === 'tool' ? 'It is 42 now.' : { scripts: ['echo 42 > src/answer.txt'] });
  const project = await openProject(PROJECT, { respond: work });
  const { workspace } = project;
  const { agent } = await project.invoke('tasks.start', {
    workspace,
    text: taskFile(),
    driver: 'session',
    pipeline: false,
  });
  const { rootId: id } = await project.invoke('sessions.view', agent);
  await project.settled(id);
  expect(await project.plan({ id })).toMatchObject({
    branch: 'make-the-answer-42',
    commit: { message: 'Make the answer 42\n\nIt is 42 now.' },
  });
});
