import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readEdit } from '../../src/shared/steering.ts';
import { openProject } from '../shipping/project.ts';
import { attemptIds, THREE_MODELS } from '../support/contest.ts';
import { openDeck } from '../support/deck.ts';
import { draftScript } from '../support/drafts.ts';
import { writeFiles } from '../support/folders.ts';
import { auditTeam, PROJECT } from '../support/sized-team.ts';
import { handIn, isAdmiral, itemOf, items, leaderRequests, obedient, team } from '../support/team.ts';
import { fanOut, workflowFiles } from '../support/workflow-files.ts';
import { BROKEN, BUILD, leaderNamed, plan, run, workItem } from './build-team.ts';

// Forks, edited plans, attempts, drafts and shipping, each with another.

async function steer(deck, runId, ...lines) {
  const { revision } = await deck.invoke('runs.status', { runId });
  const edits = lines.map((line) => readEdit(line.split(' ')[0], line.slice(line.indexOf(' ') + 1)));
  await deck.invoke('runs.decide', { runId, revision, action: 'continue', reason: '', edits });
  return deck.rest(runId);
}

async function fork(deck, { id }, from) {
  const { runId } = await deck.invoke('forks.request', { runId: id, from });
  const review = await deck.invoke('runs.review', { runId });
  await deck.approve(runId);
  return { ...(await deck.rest(runId)), review };
}

const builders = { plan: plan(workItem('a'), workItem('b')), work: run('echo x >> ITEM.txt', () => 'Done.') };

test("a fork of an audit verifies the inherited findings again, and Fix these takes the fork's", async () => {
  const deck = await openDeck(auditTeam(), { files: PROJECT });
  const original = await deck.run('audit', { args: { subject: 'the shop' } });
  const forked = await fork(deck, original, 'second');
  expect(forked).toMatchObject({ status: 'completed', leaderCount: 1 });
  const findings = await deck.invoke('runs.findings', { runId: forked.id });
  expect(findings).toHaveLength(12);
  expect(findings).toEqual(await deck.invoke('runs.findings', { runId: original.id }));

  const { runId } = await deck.invoke('runs.fix', { runId: forked.id, numbers: [2], note: '' });
  const { outline } = await deck.invoke('runs.review', { runId });
  expect(outline.passed[`{{${forked.id}.findings.2}}`]).toContain(findings[1].title);
  const fix = await deck.invoke('runs.view', { runId });
  expect(fix).toMatchObject({ status: 'awaiting_review', managerId: forked.managerId });
}, 60_000);

test('a fork keeps an edited plan, and its review says so', async () => {
  const deck = await openDeck(team(builders), { files: BUILD });
  const { id } = await deck.run('build', { hold: ['plan'] });
  const forked = await fork(deck, await steer(deck, id, 'drop b', 'note Be brief.'), 'work');
  expect(forked).toMatchObject({ changedFiles: ['a.txt'], reason: '"b" was dropped from work by hand.' });
  expect(forked.review.fork.notes.join(' ')).toMatch(/changed the plan.*"b" was dropped.*Be brief/s);
});

test('a fork from before a late retry has neither that work nor the remark on it', async () => {
  let isBroken = true;
  const work = (request) => (isBroken && itemOf(request) === 'i1' ? BROKEN : 'Done.');
  const deck = await openDeck(team({ scan: () => handIn(items(2)), work }), { files: fanOut() });
  const failed = await deck.run('fan');
  isBroken = false;
  await deck.invoke('leaders.retry', { leaderId: leaderNamed(failed, 'Work i1').id });
  expect((await deck.rest(failed.id)).reason).toContain('was retried after wrap');
  expect(await fork(deck, failed, 'wrap')).toMatchObject({ status: 'failed', caveats: [] });
});

test('a fork of a further pass knows what the first found', async () => {
  const repeat = { rounds: ['look'], until: 'no_new', dedupe_by: ['title'], max_rounds: 3 };
  const finding = { id: 'f', title: 'A leak', claim: '', evidence: [], impact: '', confidence: 'high' };
  const look = () => handIn({ findings: [{ ...finding, needs_verification: false }], coverage_gaps: [] });
  const files = workflowFiles('hunt', [{ id: 'look', type: 'findings' }], { repeat });
  const deck = await openDeck(team({ look }), { files });
  const original = await deck.run('hunt');
  const { points } = await deck.invoke('forks.choices', { runId: original.id });
  const forked = await fork(deck, original, points[1].from);
  expect(forked).toMatchObject({ status: 'completed', leaderCount: original.leaderCount - 1 });
  expect(leaderRequests(deck.server).at(-1).messages[0].text).toMatch(/known already.*\n- A leak/);
});

test('the items of a round of attempts can be edited, and each that is left is one attempt', async () => {
  const files = workflowFiles('ways', [
    { id: 'plan', type: 'discovery' },
    { id: 'work', profile: 'coder', changes: 'hold', over: 'each(plan.work_items)', brief: 'ITEM {{item.id}}' },
    { id: 'look', within: 'work' },
    { id: 'judge', pick: 'work' },
  ]);
  const judge = (request) => handIn({ pick: attemptIds(request).at(-1), reason: 'Best.' });
  const planner = plan(workItem('a'), workItem('b'), workItem('c'));
  const deck = await openDeck(team({ ...builders, plan: planner, judge }), { files });
  const { id } = await deck.run('ways', { hold: ['plan'] });
  const ended = await steer(deck, id, 'drop c');
  expect(ended).toMatchObject({ status: 'completed', changedFiles: ['b.txt'] });
  expect(ended.leaders.map(({ round }) => round).join()).toBe('plan,work,work,look,look,judge');
});

test('a pull request says nothing of a run that was discarded', async () => {
  const files = {
    ...BUILD,
    ...workflowFiles('more', [
      { id: 'plan', type: 'discovery' },
      { id: 'work', profile: 'coder', over: 'each(plan.work_items)', title: '{{item.id}}', brief: 'ITEM {{item.id}}' },
      { id: 'look', type: 'findings' },
    ]),
  };
  const look = () => handIn({ findings: [], coverage_gaps: [] });
  const project = await openProject(files, { respond: team({ ...builders, look }) });
  const { id, managerId, workspace } = await project.run('build', { hold: ['plan'] });
  await steer(project, id, 'drop b');
  const { runId } = await project.invoke('runs.request', { workspace, sessionId: managerId, name: 'more', args: {} });
  await project.approve(runId, { hold: ['plan'] });
  await project.rest(runId);
  await steer(project, runId, 'drop a');
  await project.invoke('changes.discard', { id: runId });

  await project.ship({ id: managerId, branch: 'fix', pullRequest: {} });
  expect(project.ghCall().body).toMatch(/Left out\n\n- "b" was dropped[^\n]*\n\n## Review\n\nNo agent reviewed/);
}, 60_000);

test("Admiral hears of no edit when its run's work is applied or undone, but does of the person's", async () => {
  const rounds = ['one', 'two'].map((id) => ({ id, profile: 'coder' }));
  const edit = run('echo more >> a.txt', () => 'Done.');
  const files = { 'a.txt': 'first\n', ...workflowFiles('twice', rounds) };
  const deck = await openDeck(team({ one: edit, two: edit }), { files });
  const { id, managerId } = await deck.run('twice');
  const isToldOfEdits = async () => {
    await deck.say(managerId, 'Hm.');
    return JSON.stringify(deck.server.requests.findLast(isAdmiral).messages).includes('Someone else has edited');
  };
  for (const verb of ['apply', 'undo', 'apply']) {
    await deck.invoke(`changes.${verb}`, { id });
    expect([verb, await isToldOfEdits()]).toEqual([verb, false]);
  }
  writeFileSync(join(deck.workspace, 'a.txt'), 'mine\n');
  expect(await isToldOfEdits()).toBe(true);
});

test('a saved draft has the models that were chosen in its review, before the approval and after it', async () => {
  const rounds = [
    { id: 'try', profile: 'coder', changes: 'hold', fanout: 3, model: 'small' },
    { id: 'judge', pick: 'try' },
  ];
  const deck = await openDeck((request) => (isAdmiral(request) ? obedient(request) : BROKEN), { env: THREE_MODELS });
  await deck.say(
    await deck.session({ profile: 'admiral' }),
    `${draftScript('/tmp/race', rounds)}\nworkflow run /tmp/race`,
  );
  const { runId } = (await deck.invoke('needs.list')).find(({ kind }) => kind === 'review');
  const choices = { try: { models: ['medium', 'large'] }, judge: { effort: 'high' } };
  const folder = await deck.invoke('workflows.save', { runId, scope: 'global', replace: false, choices });
  expect(readFileSync(join(folder, 'WORKFLOW.md'), 'utf8')).toMatch(/\n---\nLead with what matters.\n$/);

  const again = await deck.invoke('runs.request', { workspace: deck.workspace, name: 'race', args: {} });
  const { outline, allowance } = await deck.invoke('runs.review', again);
  expect(outline.rounds.map(({ staffing }) => staffing)).toMatchObject([choices.try, choices.judge]);
  await deck.invoke('runs.approve', { runId, choices, hold: true, limits: allowance.limits });
  expect((await deck.invoke('workflows.saveOffer', { runId })).places.at(-1).isSaved).toBe(true);
});

test('a leader whose profile runs no commands cannot have one run as a reproduction', async () => {
  const reproduction = { script: 'cat a.txt; [ -n "$CONTROL" ]', symptom: 'private' };
  const files = {
    'a.txt': 'private\n',
    ...workflowFiles('prove', [{ id: 'verify', type: 'verdict', profile: 'blind', reproduce: true }]),
  };
  const verify = () => handIn({ finding_id: 'f', verdict: 'confirmed', evidence: [], reason: 'Seen.', reproduction });
  const deck = await openDeck(team({ verify }), { files, settings: { shell: { real_shell: 'always' } } });
  writeFiles(deck.home, { 'agents/blind.md': '---\ndescription: Thinks.\ngrants: []\n---\nYou think.\n' });
  const { leaders } = await deck.run('prove');
  const view = await deck.invoke('leaders.view', { leaderId: leaders[0].id });
  expect(view.reproduction).toMatchObject({ outcome: 'not_run', output: '' });
}, 60_000);
