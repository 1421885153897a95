import { expect, test } from 'vitest';
import { numbered } from '../changes/staging.ts';
import { admiral } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { openProject } from './project.ts';

const put = (number, text) => `sed -i '${number}s/.*/${text}/' a`;

test.each(['uncommitted', 'committed'])('a file settled with an edit that is %s has both intents', async (state) => {
  const project = await openProject({ a: numbered() });
  const { id, invoke } = project;
  await project.stage(`${put(1, 'agent')}; ${put(5, 'agent')}`);
  await project.ship({ branch: 'before' });
  project.write({ a: numbered({ 5: 'mine' }) });
  if (state === 'committed') project.inGit('commit', '-qam', 'Mine');
  const both = numbered({ 1: 'agent', 5: 'both' });
  await invoke('changes.resolve', { id, path: 'a', settlement: { take: 'bytes', bytes: Buffer.from(both) } });

  for (const branch of ['after', 'before']) {
    if (state === 'uncommitted') expect((await project.plan({ branch })).obstacle).toContain('cannot be parted');
    else if (branch === 'before') return expect((await project.plan({ branch })).obstacle).toContain('a new branch');
    await project.ship({ branch, withEdits: true });
    expect(project.show(`${branch}:a`)).toBe(both);
  }
  expect(project.read('a')).toBe(numbered({ 5: 'mine' }));
});

test.each([
  ['among others', `${put(1, 'agent')}; ${put(5, 'agent')}`, { 1: 'agent' }],
  ['alone', put(5, 'agent'), {}],
])('a committed line, %s, leaves the branch when the person keeps their own', async (_, script, left) => {
  const project = await openProject({ a: numbered() });
  const { id, invoke } = project;
  await project.stage(script);
  await project.ship({ branch: 'fix' });
  project.write({ a: numbered({ 5: 'mine' }) });
  await invoke('changes.resolve', { id, path: 'a', settlement: { take: 'mine' } });

  expect(await invoke('shipping.status', { id })).toMatchObject({ hasChanged: true });
  await project.ship({ branch: 'fix' });
  expect(project.show('fix:a')).toBe(numbered(left));
  expect(await invoke('shipping.status', { id })).toMatchObject({ hasChanged: false });
});

test('a step that is committed alone does not borrow the outcome of checks that ran with later steps', async () => {
  const project = await openProject({ a: numbered() });
  const { id, invoke, workspace } = project;
  await project.stage(put(1, 'broken'));
  await project.stage(put(1, 'mended'));
  await invoke('needs.decideConsent', { workspace, allow: true });
  await invoke('checks.run', { id, commands: ['grep -q mended a'] });
  const [first, last] = (await invoke('changes.view', { id })).steps;
  for (const set of [id, last.id]) expect((await project.plan({ id: set })).checks).toContain('The checks passed');
  const plan = await project.plan({ id: first.id, pullRequest: {} });
  expect(plan.checks).toContain('outdated');
  expect(plan.pullRequest.body).toContain('was not run on');
  expect((await invoke('checks.view', { id: first.id })).checks.summary).toContain('with the later steps');
});

/** Its run keeps a set of its own, as one that version 0.1.0 stored does. */
async function afterOldRun(before) {
  const respond = (request) => {
    const { last } = request;
    if (last.role === 'tool') return 'Done.';
    if (last.text.includes('conflicts with my own')) return { scripts: [put(5, 'both')] };
    const script = /^(?:ROUND work )?DO (.*)/.exec(last.text)?.[1];
    return script ? { scripts: [script] } : admiral(request);
  };
  const round = { id: 'work', profile: 'coder', brief: 'DO {{args.script}}' };
  const files = { a: numbered(), ...workflowFiles('do', [round], { args: ['script'] }) };
  const project = await openProject(files, { respond });
  const { id, invoke } = project;
  if (before) await project.say(id, `$ ${before}`);
  const args = { script: put(5, 'run') };
  const { runId } = await invoke('runs.request', { workspace: project.workspace, name: 'do', args, sessionId: id });
  await project.approve(runId);
  project.store.run('UPDATE layers SET step_name = NULL, step_title = NULL');
  const { managerId } = await project.rest(runId);
  const apply = async (set) => expect((await invoke('changes.apply', { id: set })).conflicts).toEqual([]);
  return { ...project, runId, managerId, apply };
}

test.each([
  ['alone', undefined, {}],
  ["over its conversation's edit", put(1, 'first'), { 1: 'first' }],
])('the set of a run from 0.1.0, %s, is settled by an agent or by hand, and committed', async (_, before, lines) => {
  const project = await afterOldRun(before);
  const { invoke, runId: id, managerId } = project;
  project.write({ a: numbered({ 5: 'mine' }) });
  await invoke('changes.resolve', { id, path: 'a', settlement: { take: 'theirs' } });
  await invoke('changes.restore', { id, overwrite: false });
  expect(await invoke('changes.conflicts', { id })).toHaveLength(1);
  const { sessionId } = await invoke('changes.askAgent', { id, path: 'a' });
  for (const session of [sessionId, managerId]) await project.settled(session);
  expect(await invoke('changes.conflicts', { id })).toEqual([]);
  await project.ship({ id, branch: 'fix', withEdits: true });
  expect(project.show('fix:a')).toBe(numbered({ ...lines, 5: 'both' }));
  await project.apply(id);
  expect(project.read('a')).toBe(numbered({ ...lines, 5: 'both' }));
});

test('a run from 0.1.0 and a follow-up in its conversation are committed apart, and both apply', async () => {
  const project = await afterOldRun();
  const { runId, managerId, invoke } = project;
  await project.say(managerId, `DO ${put(9, 'later')}`);
  await project.ship({ id: runId, branch: 'run' });
  expect(await invoke('shipping.status', { id: managerId })).toBeNull();
  const { branch } = await project.ship({ id: managerId });
  expect(['run', branch].map((name) => project.show(`${name}:a`))).toEqual([
    numbered({ 5: 'run' }),
    numbered({ 9: 'later' }),
  ]);
  expect(await invoke('shipping.status', { id: runId })).toMatchObject({ branch: 'run', hasChanged: false });
  for (const set of [managerId, runId]) await project.apply(set);
  expect(project.read('a')).toBe(numbered({ 5: 'run', 9: 'later' }));
});
