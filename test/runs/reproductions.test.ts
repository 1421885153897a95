import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { attach, makeWorld } from '../support/deck.ts';
import { quarterdeck } from '../support/command-line.ts';
import { writeFiles } from '../support/folders.ts';
import { handIn, leaderRequests, team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';

const DOUBLE = 'if [ "$1" -lt 0 ]; then echo 0; else echo $(($1 * 2)); fi\n';
const PROOF = {
  script:
    'n=-2; [ -z "$CONTROL" ] || n=2\ngot=$(bash double.sh $n); echo "got $got"; touch left-behind\n[ "$got" = $((n * 2)) ]',
  symptom: 'got 0',
};
const confirm = (reproduction) =>
  handIn({ finding_id: 'a', verdict: 'confirmed', evidence: [], reason: 'Seen.', reproduction });

async function deckWith(verify, { consent = true, reproduce = true, profile = 'explorer' } = {}) {
  const rounds = [
    { id: 'verify', type: 'verdict', accept: 'all(verdict, confirmed)', reproduce, profile },
    { id: 'second', over: 'each(verify.inconclusive)' },
  ];
  const files = { 'double.sh': DOUBLE, ...workflowFiles('prove', rounds) };
  const settings = consent ? { shell: { real_shell: 'always' } } : undefined;
  return attach(await makeWorld(team({ verify }), { files, settings }));
}

test('a reproduction is rerun with no model, kept, and can be run again once the fault is fixed', async () => {
  const deck = await deckWith(() => confirm(PROOF));
  const run = await deck.run('prove');
  expect(run).toMatchObject({ status: 'completed', changedFiles: [], leaders: [{ gist: 'confirmed, reproduced' }] });
  expect(run.rail[0].judgements[0].reproduction).toMatchObject({
    ...PROOF,
    outcome: 'reproduced',
    exit_code: 1,
    output: 'got 0',
    control: { exit_code: 0, output: 'got 4' },
  });
  expect(leaderRequests(deck.server)).toHaveLength(1);
  expect(() => readFileSync(join(deck.workspace, 'left-behind'))).toThrow('ENOENT');

  expect((await quarterdeck(deck, 'workflow', 'reproductions', run.id)).stdout).toMatch(
    /bash double\.sh.*exit 1:\n.*got 0/s,
  );
  writeFileSync(join(deck.workspace, 'double.sh'), 'echo $(($1 * 2))\n');
  expect(await quarterdeck(deck, 'workflow', 'reproductions', run.id, '--run')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/not reproduced.*got -4/s),
  });
});

test('the script of a leader that may run only certain commands is not run', async () => {
  const deck = await deckWith(() => confirm(PROOF), { profile: 'narrow' });
  writeFiles(deck.home, { 'agents/narrow.md': '---\ntools: Read, Bash(make:*)\n---\n' });
  const { rail } = await deck.run('prove');
  expect(JSON.stringify(rail)).toContain('may not run scripts');
});

test('a script that is merely broken does not count', async () => {
  const deck = await deckWith(() => confirm(null));
  const { id: runId } = await deck.run('prove');
  const guarded = (line) => `[ -z "$CONTROL" ] || exit 0; ${line}`;
  for (const [script, symptom, reason] of [
    ['bash duoble.sh -2', 'No such file', 'harmless input too'],
    [guarded('echo got $((1 - 1)); exit 1'), 'got 0', "project's files removed"],
    [guarded('exit 1'), 'got 0', 'without printing the symptom'],
    [guarded('no-such-program'), 'not found', 'could not start'],
    ['echo got $((1 - 1)); [ -n "$CONTROL" ]', 'got 0', 'prints the symptom on harmless input'],
  ]) {
    expect(await deck.invoke('checks.reproduce', { runId, script, symptom })).toMatchObject({
      outcome: 'broken',
      reason: expect.stringContaining(reason),
    });
  }
});

test('a verifier is shown why its script failed, and after three its finding goes to a second opinion', async () => {
  const deck = await deckWith(() => confirm({ script: 'bash duoble.sh -2', symptom: 'got 0', outcome: 'reproduced' }));
  const run = await deck.run('prove');
  expect(leaderRequests(deck.server)[1].last.text).toMatch(
    /not accepted.*harmless input too.*duoble\.sh: No such file/s,
  );
  expect(run.leaders.map(({ gist }) => gist)).toEqual(['inconclusive, broken script', 'Done.']);
});

test('a symptom that the script only echoes is refused', async () => {
  const echo = { script: '[ -n "$CONTROL" ] || { echo it is wrong; exit 1; }', symptom: 'it is wrong' };
  const deck = await deckWith(({ last }) => confirm(last.text.includes('written in the script') ? PROOF : echo));
  expect((await deck.run('prove')).rail[0].judgements[0].reproduction).toMatchObject(PROOF);
});

test('without consent nothing runs until the person says so, and a model cannot claim an outcome', async () => {
  const claimed = { ...PROOF, outcome: 'reproduced', reason: '', exit_code: 1, output: 'got 0', control: null };
  const deck = await deckWith(() => confirm(claimed), { consent: false });
  const run = await deck.run('prove');
  expect(run.rail[0].judgements).toMatchObject([
    { outcome: 'confirmed', reproduction: { outcome: 'not_run', output: '' } },
  ]);
  expect(await deck.invoke('checks.reproduce', { runId: run.id, ...PROOF })).toMatchObject({ outcome: 'reproduced' });

  const plain = await deckWith(() => confirm(claimed), { reproduce: false });
  const { rail, leaders } = await plain.run('prove');
  expect(rail[0].judgements[0].reproduction).toBeUndefined();
  expect((await plain.invoke('leaders.view', { leaderId: leaders[0].id })).reproduction).toBeNull();
});
