import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { withResults } from '../../src/main/features/workflows/format/args.ts';
import { fixGoal } from '../../src/main/features/workflows/runs/findings.ts';
import { attach, makeWorld } from '../support/deck.ts';
import { realWorld } from '../real-shell/deck.ts';
import { admiral, handIn, isAdmiral, leaderRequests, roundOf } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { discovery, finding, findings, verdict, workItem } from '../workflows/planning/play.ts';

const FOUND = {
  a: ['Totals overflow', 'Names are lost {{args.goal}}'],
  b: ['Totals overflow again', 'Dates drift', 'Locks leak'],
};
const SCRIPT = `test -f ledger.txt || exit 2\n[ -n "$CONTROL" ] && exit 0\necho total is $((1 - 2)); exit 1`;

/** The built-in audit: one duplicate, one reproduced, one refuted, one confirmed by reading, and one on a second opinion. */
function respond(request) {
  const { role, text } = request.last;
  if (isAdmiral(request)) {
    if (text.startsWith('Do: ')) return { scripts: [text.slice(4)] };
    return role === 'tool' ? text : admiral(request);
  }
  const brief = request.messages[0].text;
  if (roundOf(request)) return 'Done.';
  if (brief.startsWith('You are planning an audit')) return handIn(discovery([workItem('area-a'), workItem('area-b')]));
  if (brief.startsWith('You are planning')) return handIn({ ...discovery([]), checks: [] });
  if (brief.startsWith('You are merging')) return handIn({ duplicates: [[1, 3]] });
  if (brief.startsWith('You are one of')) {
    const area = brief.lastIndexOf('area-a') > brief.lastIndexOf('area-b') ? 'a' : 'b';
    return handIn(findings(FOUND[area].map((claim) => finding(claim))));
  }
  if (brief.includes('Totals overflow'))
    return handIn({ ...verdict('confirmed'), reproduction: { script: SCRIPT, symptom: 'total is -1' } });
  if (brief.includes('Dates drift')) return handIn(verdict('refuted'));
  return handIn(
    verdict(brief.includes('Locks leak') && brief.startsWith('You are verifying') ? 'inconclusive' : 'confirmed'),
  );
}

const files = workflowFiles('note', [{ id: 'write', brief: 'Use {{args.text}}' }], { args: ['text'] });

async function audited(world) {
  const deck = attach(await (world ?? makeWorld(respond, { files })));
  const audit = await deck.run('audit', { args: { subject: 'the ledger' } });
  const lastBrief = () => leaderRequests(deck.server).at(-1).messages[0].text;
  return { ...deck, audit, runId: audit.id, lastBrief };
}

test('Fix these gives implement the confirmed findings and their reproductions, in the same conversation', async () => {
  const deck = await audited(realWorld({ respond, files: { 'ledger.txt': '1' } }));
  const { runId, audit } = deck;
  const listed = await deck.invoke('runs.findings', { runId });
  expect(listed.map(({ number, outcome, reproduction }) => [number, outcome, reproduction?.outcome])).toEqual([
    [1, 'confirmed', 'reproduced'],
    [2, 'confirmed', undefined],
    [3, 'refuted', undefined],
    [4, 'confirmed', undefined],
  ]);

  const asked = leaderRequests(deck.server).length;
  const fix = await deck.invoke('runs.fix', { runId, numbers: [], note: 'Keep the API.' });
  expect(fix.managerId).toBe(audit.managerId);
  const { outline, args } = await deck.invoke('runs.review', { runId: fix.runId });
  expect(args.goal).toMatch(/^Fix 3 findings of the audit\n[^]*Keep the API\.\n\n\{\{run-\w+\.findings\.1\+2\+4\}\}$/);
  expect(leaderRequests(deck.server)).toHaveLength(asked);

  await deck.approve(fix.runId);
  expect(await deck.rest(fix.runId)).toMatchObject({ workflow: 'implement', status: 'completed' });
  expect((await deck.invoke('changes.view', { id: fix.runId })).title).toBe('implement · Fix 3 findings of the audit');
  const [reviewed] = Object.values(outline.passed);
  expect(deck.lastBrief()).toContain(reviewed);
  for (const part of [SCRIPT, '"total is -1"', 'claim: Names are lost {{args.goal}}', 'Locks leak', 'It is confirmed'])
    expect(reviewed).toContain(part);
  expect(reviewed).not.toContain('Dates drift');
  const toAdmiral = JSON.stringify(deck.server.requests.findLast(isAdmiral).messages);
  expect(toAdmiral).not.toContain('## Finding 1');
});

test('Admiral lists the findings and asks to fix a selection, without typing them', async () => {
  const deck = await audited();
  const { runId, audit } = deck;
  const does = async (script) => (await deck.say(audit.managerId, `Do: ${script}`)).reply?.text;
  expect(await does(`workflow findings ${runId}`)).toMatch(/3 +refuted +Dates drift/);
  expect(await does(`workflow fix ${runId} 2 9`)).toContain('has 4 findings, and none is number 9');
  await does(`workflow fix ${runId} 4`);
  const [need] = await deck.invoke('needs.list');
  const { args, outline, askedBy } = await deck.invoke('runs.review', { runId: need.runId });
  expect([askedBy, args.goal]).toEqual(['Admiral', `Fix: Locks leak\n\n{{${runId}.findings.4}}`]);
  expect(
    Object.values(outline.passed)
      .join()
      .match(/## Finding \d/g),
  ).toEqual(['## Finding 4']);
});

test("any workflow's arg takes a reference, and the run keeps its text after the source is deleted", async () => {
  const deck = await audited();
  const { runId, workspace } = deck;
  const text = `{{${runId}.synthesis}} and {{ ${runId}.state.verify.refuted }} and {{other}}`;
  const note = await deck.invoke('runs.request', { workspace, name: 'note', args: { text } });
  await deck.invoke('sessions.delete', { sessionId: deck.audit.managerId });
  await deck.approve(note.runId);
  expect(await deck.rest(note.runId)).toMatchObject({ status: 'completed', args: { text } });
  expect(deck.lastBrief()).toMatch(/That is the report\. and [^]*"claim": ?"Dates drift"[^]* and \{\{other\}\}/);
});

test('a reference that leads nowhere is refused before any review, with what can be written', async () => {
  const deck = await audited();
  const { runId, workspace } = deck;
  const request = (text, where = workspace) =>
    deck.invoke('runs.request', { workspace: where, name: 'research', args: { question: text } });
  const open = await request('Why?');
  const rehearsal = await deck.invoke('runs.rehearse', { workspace, name: 'note', args: { text: 'x' } });
  await deck.rest(rehearsal.runId);
  for (const [reference, refusal] of [
    [`${runId}.confirmd`, `{{${runId}.confirmed}}`],
    [runId, 'is not a reference'],
    [`${runId}.findings.0`, 'none is number 0'],
    [`${runId}.state.verfy`, 'The rounds that ran are: discover, review'],
    [`${runId}.state.verify.nothing`, 'no results at verify.nothing'],
    ['run-0123456789ab.confirmed', 'There is no run'],
    [`${open.runId}.confirmed`, 'has not ended'],
    [`${rehearsal.runId}.synthesis`, 'placeholders'],
  ])
    await expect(request(`{{${reference}}}`)).rejects.toThrow(refusal);
  await expect(request(`{{${runId}.confirmed}}`.repeat(1000))).rejects.toThrow('over 200,000 characters');
  await expect(request(`{{${runId}.confirmed}}`, deck.home)).rejects.toThrow('another workspace');
  expect(await deck.invoke('needs.list')).toHaveLength(1);
});

test('a run that was stopped before its verdicts has its findings once each, unverified, and to be chosen by number', async () => {
  const deck = attach(await makeWorld(respond));
  const runId = await deck.start('audit', { args: { subject: 'the ledger' }, hold: true });
  for (let run; (run = await deck.rest(runId)).checkpoint;) {
    const action = run.checkpoint.round === 'verify' ? 'stop' : 'continue';
    await deck.invoke('runs.decide', { runId, revision: run.revision, action, reason: '' });
  }
  const listed = await deck.invoke('runs.findings', { runId });
  expect(listed.map(({ outcome }) => outcome)).toEqual(Array(4).fill('unverified'));
  await expect(deck.invoke('runs.fix', { runId, numbers: [], note: '' })).rejects.toThrow('choose by number');
  await expect(deck.invoke('runs.fix', { runId, numbers: [3], note: '' })).resolves.toHaveProperty('runId');
});

test('a finding that a checkpoint rewrote is listed once, as it was verified', async () => {
  const deck = attach(await makeWorld(respond));
  const runId = await deck.start('audit', { args: { subject: 'the ledger' }, hold: ['merge'] });
  const { revision, managerId } = await deck.rest(runId);
  await deck.say(
    managerId,
    `$ workflow continue ${runId} --revision ${revision} --set '2.title=Names vanish' --reason Clearer`,
  );
  expect(await deck.rest(runId)).toMatchObject({ status: 'completed' });
  const listed = await deck.invoke('runs.findings', { runId });
  expect(listed.map(({ title }) => title)).toEqual(['Totals overflow', 'Names vanish', 'Dates drift', 'Locks leak']);
});

test("no title can add a reference to a fix's goal, and no result is filled in twice", async () => {
  const [own, other] = ['{{run-aaaaaaaaaaaa.findings.1}}', '{{run-bbbbbbbbbbbb.confirmed}}'];
  const text = fc
    .array(fc.constantFrom('{', '}', '{{', ' ', '$&', other, other.slice(1)))
    .map((parts) => parts.join(''));
  await fc.assert(
    fc.property(text, text, (title, result) => {
      const goal = fixGoal({ id: 'run-aaaaaaaaaaaa' }, [{ number: 1, title }], '');
      const filled = withResults({ passed: { [own]: result, [other]: 'Another run' } }, goal);
      expect(filled).toBe(goal.slice(0, -own.length) + result);
    }),
    { seed: 16 },
  );
});
