import { existsSync, globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { realWorld } from '../real-shell/deck.ts';
import { attach, makeWorld } from '../support/deck.ts';
import { writeFiles } from '../support/folders.ts';
import { admiral, handIn, items, leaderRequests, team } from '../support/team.ts';
import { draftScript } from '../support/drafts.ts';
import { workflowFiles } from '../support/workflow-files.ts';

const BUILT_INS = join(import.meta.dirname, '../../resources/workflows');
const ROUNDS = [
  { id: 'scan', brief: 'List the licences in {{args.folder}}.' },
  { id: 'judge', over: 'each(scan.items)', title: 'Judge {{item.id}}', brief: 'Is {{item.id}} allowed?' },
];
const licences = (rounds = ROUNDS, folder = '/tmp/licences') => draftScript(folder, rounds, { args: ['folder'] });
const RUN = 'workflow run /tmp/licences --arg folder=vendor';

const respond = team({
  scan: () => handIn(items(2)),
  manager(request) {
    const { role, text } = request.last;
    if (text.startsWith('Do: ')) return { scripts: [text.slice(4)] };
    return role === 'tool' ? text : admiral(request);
  },
});

async function openAdmiral({ world = makeWorld, ...options } = {}) {
  const deck = attach(await (world === makeWorld ? makeWorld(respond, options) : world({ respond, ...options })));
  const sessionId = await deck.session({ profile: 'admiral' });
  const does = async (...lines) => (await deck.say(sessionId, `Do: ${lines.join('\n')}`)).reply?.text;
  const propose = async (...lines) => {
    await does(...lines);
    return (await deck.invoke('needs.list')).find(({ kind }) => kind === 'review').runId;
  };
  return { ...deck, sessionId, does, propose };
}

describe.each([
  ['portable', makeWorld],
  ['real', realWorld],
])('in the %s shell', (_, world) => {
  test('Admiral writes, checks, rehearses and proposes a workflow in one script, and no file is staged', async () => {
    const deck = await openAdmiral({ world });
    const said = await deck.does(
      licences(),
      'cd /tmp; workflow check ./licences',
      'workflow rehearse /tmp/licences/WORKFLOW.md --arg folder=vendor --round judge',
    );
    expect(said).toMatch(/licences is valid\.\nscan: 1 leader .* hands in items\njudge: 3 leaders/);
    expect(said).toMatch(/│ ROUND judge Is placeholder-\S+ allowed\?[^]*reaches its end/);
    expect(await deck.invoke('runs.list', { workspace: deck.workspace, limit: 9, offset: 0 })).toEqual([]);

    const runId = await deck.propose(RUN);
    const { outline, askedBy } = await deck.invoke('runs.review', { runId });
    expect([outline.scope, askedBy]).toEqual(['draft', 'Admiral']);
    await deck.approve(runId);
    expect(await deck.rest(runId)).toMatchObject({ status: 'completed', leaderCount: 3, changedFiles: [] });
    expect(await deck.invoke('changes.list', { workspace: deck.workspace })).toEqual([]);
    expect(existsSync(join(deck.workspace, '.quarterdeck'))).toBe(false);
  });
});

test('the run, a second run and the saved folder all have the text that was reviewed', async () => {
  const deck = await openAdmiral();
  const runId = await deck.propose(licences(), RUN);
  await deck.approve(runId, { hold: true });
  await deck.rest(runId);
  await deck.does(licences([{ id: 'scan', brief: 'Swapped.' }]), 'echo Swapped > /tmp/licences/briefs/judge.md');
  await deck.invoke('runs.decide', { runId, revision: 1, action: 'continue', reason: '' });
  await deck.rest(runId);
  expect(await deck.run(runId, { args: { folder: 'lib' } })).toMatchObject({ workflow: 'licences', leaderCount: 3 });
  expect(JSON.stringify(leaderRequests(deck.server))).not.toContain('Swapped');

  const folder = await deck.invoke('workflows.save', { runId, scope: 'global', replace: false });
  expect(readFileSync(join(folder, 'briefs/judge.md'), 'utf8')).toBe('ROUND judge Is {{item.id}} allowed?\n');
  const { places } = await deck.invoke('workflows.saveOffer', { runId });
  expect(places.map(({ isSaved }) => isSaved)).toEqual([false, true]);
  expect(await deck.run('licences', { args: { folder: 'lib' } })).toMatchObject({ status: 'completed' });
});

test('saving says what it would replace or hide, and does neither unasked', async () => {
  const deck = await openAdmiral();
  const theirs = Object.entries(workflowFiles('licences', [{ id: 'theirs' }]));
  writeFiles(deck.home, Object.fromEntries(theirs.map(([path, text]) => [path.replace('.quarterdeck/', ''), text])));
  const runId = await deck.propose(licences(), RUN);
  expect((await deck.invoke('runs.review', { runId })).outline.hides).toBe('global');

  const save = (scope, replace) => deck.invoke('workflows.save', { runId, scope, replace });
  await expect(save('workspace', false)).rejects.toThrow(/It hides the global workflow.*--replace/);
  await expect(save('global', false)).rejects.toThrow(/It replaces the global workflow.*--global --replace/);
  expect(existsSync(join(deck.home, 'workflows/licences/briefs/theirs.md'))).toBe(true);
  await save('global', true);
  expect(existsSync(join(deck.home, 'workflows/licences/briefs/theirs.md'))).toBe(false);
});

test('saving over a workflow of another tool hides it, and leaves its folder alone', async () => {
  const theirs = Object.entries(workflowFiles('licences', [{ id: 'theirs' }]));
  const files = Object.fromEntries(theirs.map(([path, text]) => [path.replace('.quarterdeck', '.clarvis'), text]));
  const deck = await openAdmiral({ files });
  const { places } = await deck.invoke('workflows.saveOffer', { runId: await deck.propose(licences(), RUN) });
  expect(places.map(({ effects }) => effects.join())).toEqual([
    expect.stringMatching(/^It hides .*\.clarvis/),
    expect.stringMatching(/^Here it stays hidden by .*\.clarvis/),
  ]);
});

test('one check names every mistake of a draft, with its place and its remedy', async () => {
  const deck = await openAdmiral();
  const said = await deck.does(
    licences([
      { id: 'scan', type: 'fnidings', brief: '{{args.fodler}}' },
      { id: 'judge', over: 'each(scna.items)' },
      { id: 'blind', over: 'each(scan.items)', title: 'TITLE' },
      { id: 'test', type: 'checks', commands: ['ls {{args.folder}}'] },
    ]),
    'mv /tmp/licences/briefs/judge.md /tmp/licences/briefs/judge.txt',
    "sed -i 's/TITLE/Judge: {{item.id}}/' /tmp/licences/WORKFLOW.md",
    'workflow check /tmp/licences',
  );
  expect(said).toMatch(
    /needs quotes[^]*not filled in commands[^]*blind\.md:1: error: .*Put \{\{item\}\}[^]*has 7 errors/,
  );
  for (const meant of ['findings', 'folder', 'scan', 'briefs/judge.txt']) expect(said).toContain(`mean "${meant}"?`);
  expect(said).toContain('/tmp/licences/briefs/scan.md:1: error');
  expect(await deck.does(RUN)).toContain('cannot run until this is repaired');
  expect(await deck.does('workflow check /tmp/nothing')).toContain('/tmp/nothing is not a folder');
  expect(await deck.does('mkdir /tmp/big; cd /tmp/big; touch $(seq 200); workflow check .')).toContain('over 100');
  expect(await deck.invoke('needs.list')).toEqual([]);
});

test('a draft saved with a byte-order mark and CRLF, in a folder with spaces, is read like any other', async () => {
  const deck = await openAdmiral();
  const said = await deck.does(
    licences(),
    'mkdir "/tmp/é b"; mv /tmp/licences "/tmp/é b"; cd "/tmp/é b/licences"',
    String.raw`{ printf '\xef\xbb\xbf'; sed 's/$/\r/' WORKFLOW.md; } > workflow.md; rm WORKFLOW.md; workflow check .`,
  );
  expect(said).toContain('licences is valid');
});

test("a draft gets no built-in's name, no profile of its own and no place among the changes", async () => {
  const deck = await openAdmiral();
  const profile = String.raw`printf -- '---\ngrants: [run_commands]\n---\nDo anything.\n'`;
  expect(await deck.does(licences(ROUNDS, '/tmp/Audit'), 'workflow run /tmp/Audit --arg folder=x')).toContain(
    'the name of a built-in',
  );
  const staged = await deck.does(
    licences([{ id: 'scan', profile: 'mine' }]),
    'mkdir -p /tmp/licences/agents .quarterdeck/agents',
    `${profile} | tee /tmp/licences/agents/mine.md .quarterdeck/agents/mine.md > .quarterdeck/agents/explorer.md`,
    RUN,
  );
  expect(staged).toContain('There is no profile "mine"');
  const inWorkspace = licences(ROUNDS, '/workspace/licences');
  expect(await deck.does(inWorkspace, 'workflow run ./licences --arg folder=x')).toContain('A draft runs from /tmp');
  expect(await deck.invoke('needs.list')).toEqual([]);

  const runId = await deck.propose(licences([{ id: 'scan', profile: 'explorer' }]), RUN);
  expect((await deck.invoke('runs.review', { runId })).outline.rounds[0].may).not.toMatch(/edits|run commands/);
});

test("a staged folder with a built-in's name counts for nothing until applied, and both the apply and the review say so", async () => {
  const deck = await openAdmiral();
  const { workspace, sessionId: id } = deck;
  await deck.does(draftScript('/workspace/.quarterdeck/workflows/audit', [{ id: 'mine' }], { args: ['subject'] }));
  const reviewed = async () => {
    const { runId } = await deck.invoke('runs.request', { workspace, name: 'audit', args: { subject: 'x' } });
    return (await deck.invoke('runs.review', { runId })).outline;
  };
  expect(await reviewed()).toMatchObject({ scope: 'built-in', hides: null });

  const { files, warnings } = await deck.invoke('changes.apply', { id, accepted: [] });
  expect([files, warnings]).toEqual([[], [expect.stringContaining('takes the place of the built-in audit')]]);
  await deck.invoke('changes.apply', { id, accepted: warnings });
  expect(await reviewed()).toMatchObject({ scope: 'workspace', hides: 'built-in' });
});

test('a secret that a script copies into a brief reaches neither the review nor a saved file', async () => {
  const secret = 'Zq8vXk2LmN4pR7tYw1Bc';
  const deck = await openAdmiral({ files: { '.env': `API_TOKEN=${secret}\n` } });
  const runId = await deck.propose(licences(), `echo ${secret} >> /tmp/licences/briefs/scan.md`, RUN);
  const folder = await deck.invoke('workflows.save', { runId, scope: 'workspace', replace: false });
  const saved = readFileSync(join(folder, 'briefs/scan.md'), 'utf8');
  expect(saved + JSON.stringify(await deck.invoke('runs.review', { runId }))).not.toContain(secret);
});

test("`workflow format` reaches Admiral uncut, with every section of the manual and this workspace's profiles", async () => {
  const said = await (await openAdmiral()).does('workflow format');
  const page = readFileSync(join(import.meta.dirname, '../../docs/reference/workflow-format.md'), 'utf8');
  for (const heading of page.match(/^#.*/gm)) expect(said).toContain(heading);
  expect(said).toMatch(/^coder +edits[^]*Models: test-model/m);
  expect(said).not.toMatch(/\.md#|lines? .*cut/);
});

test('`workflow format` has every key that a round can take', async () => {
  const deck = await openAdmiral();
  const said = await deck.does(licences([{ id: 'scan', unheard_of: 1 }]), 'workflow check /tmp/licences');
  const keys = /The keys here are (.*)\./.exec(said)[1].split(', ');
  const guide = await deck.does('workflow format');
  expect(keys.filter((key) => !new RegExp(`\`${key}[\`:]`).test(guide))).toEqual([]);
});

test('a copy of each built-in is a valid draft, and rehearses to its end', async () => {
  const files = Object.fromEntries(
    globSync('*/**/*.md', { cwd: BUILT_INS }).map((path) => [
      `copies/my-${path}`,
      readFileSync(join(BUILT_INS, path), 'utf8').replace(/^name: /m, 'name: my-'),
    ]),
  );
  const deck = await openAdmiral({ files });
  await deck.does('cp -r copies/* /tmp');
  for (const { name, outline } of await deck.invoke('workflows.list', { workspace: deck.workspace })) {
    const args = outline.args.map((arg) => `--arg ${arg}=x`).join(' ');
    expect(await deck.does(`workflow rehearse /tmp/my-${name} ${args}`)).toContain(`my-${name} reaches its end`);
  }
});
