import { spawn } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { atTerminal, watch } from '../support/command-line.ts';
import { makeWorld, openDeck } from '../support/deck.ts';
import { makeFolder, makeRepository, writeFiles } from '../support/folders.ts';
import { makeForge } from '../support/forge.ts';
import { auditor, isAuditor, worker } from '../support/task-team.ts';
import { admiral, handIn, isAdmiral, team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';

const ROOT = join(import.meta.dirname, '../..');

/** The code block of a page that holds `words`. */
function example(page, words) {
  const blocks = readFileSync(join(ROOT, 'docs', page), 'utf8').matchAll(/^```\w+\n([^]*?)^```$/gm);
  const block = [...blocks].find(([, code]) => code.includes(words));
  if (!block) throw new Error(`docs/${page} has no example with "${words}".`);
  return block[1];
}

/** Runs lines as a reader would, with the commands on the PATH. */
async function typed({ workspace, environment }, lines) {
  const bin = makeFolder(onTestFinished);
  for (const name of ['quarterdeck', 'kei-spawn']) symlinkSync(join(ROOT, `bin/${name}.js`), join(bin, name));
  const env = { ...environment, PATH: `${bin}:${environment.PATH}` };
  const ended = await watch(spawn('bash', ['-ec', lines], { cwd: workspace, env })).ended;
  expect(ended.code, ended.stdout + ended.stderr).toBe(0);
  return ended;
}

const TRIAGE = {
  '.quarterdeck/workflows/triage/WORKFLOW.md': example('reference/workflow-format.md', 'name: triage'),
  '.quarterdeck/workflows/triage/briefs/scan.md': 'ROUND scan',
  '.quarterdeck/workflows/triage/briefs/explain.md': 'ROUND explain {{item.path}}',
};

test('the triage workflow passes the commands below it, and explains only what is severe', async () => {
  const items = [
    { path: 'src/a.js', severity: 'high' },
    { path: 'src/b.js', severity: 'low' },
  ];
  const deck = await openDeck(team({ scan: () => handIn({ items }) }), { files: TRIAGE });
  const { status, leaders } = await deck.run('triage', { args: { folder: 'src' } });
  expect([status, ...leaders.map(({ title }) => title)]).toEqual(['completed', 'Scan src', 'Explain src/a.js']);

  await deck.close();
  const { stdout, stderr } = await typed(deck, example('reference/workflow-format.md', 'workflow rehearse'));
  expect(stdout + stderr).toContain('Scan src');
});

test('the checks round and the repeat block make a workflow that rehearses to its end', async () => {
  const rounds = [
    { id: 'review', type: 'findings' },
    { id: 'verify', type: 'verdict', over: 'each(review.findings)' },
    ...parse(example('reference/workflow-format.md', 'type: checks')),
  ];
  const files = workflowFiles('parts', rounds, parse(example('reference/workflow-format.md', 'repeat:')));
  const { invoke, workspace, rest } = await openDeck(team(), { files });
  const { runId } = await invoke('runs.rehearse', { workspace, name: 'parts', args: {} });
  const { status, leaders } = await rest(runId);
  const order = leaders.map(({ round }) => round);
  expect(status).toBe('completed');
  expect(order.lastIndexOf('review')).toBeGreaterThan(order.indexOf('check'));
});

const MEND = 'echo mended > src/parser/fields.js';
const TASK = example('reference/tasks.md', 'agent-id = "fix-parser"');

/** A repository whose `npm test` fails until MEND, inside a folder that also takes its worktree. */
async function parserWorld(respond, files = {}) {
  const repository = makeRepository(onTestFinished, {
    'package.json': JSON.stringify({ scripts: { test: 'grep -q mended src/parser/fields.js' } }),
    'src/parser/fields.js': 'broken\n',
    'task.toml': TASK,
  });
  const world = await makeWorld(respond);
  await typed(world, `git clone -q '${repository}' project`);
  writeFiles(world.home, files);
  return { ...world, workspace: join(world.workspace, 'project') };
}

test("the task is spawned, and verified after an outside agent's work", async () => {
  const lines = example('reference/tasks.md', 'kei-spawn verify').replace(
    /^(?=kei-spawn verify)/m,
    `(cd ../fix; ${MEND})\n`,
  );
  const { stdout } = await typed(await parserWorld(worker('true')), lines);
  expect(stdout).toMatch(/"is_clean": ?true/);
});

test('the task is driven, audited and applied', async () => {
  const [write, audit] = [worker(MEND), auditor('true', () => 'PASS')];
  const world = await parserWorld((request) => (isAuditor(request) ? audit(request) : write(request)));
  const [drive, ...rest] = example('reference/tasks.md', 'kei-spawn drive').split('\n');
  const { stderr } = await typed(world, drive);
  const [, session] = /changes \w+ (\S+)/.exec(stderr.trim().split('\n').at(-1));
  const { stdout } = await typed(world, rest.join('\n').replaceAll('SESSION', session));
  expect(stdout).toContain('+mended');
  expect(readFileSync(join(world.workspace, 'src/parser/fields.js'), 'utf8')).toBe('mended\n');
});

test('the role can be given a task', async () => {
  const world = await parserWorld(worker('true'), {
    'roles/npm-only.toml': example('reference/tasks.md', 'relaxes = '),
  });
  writeFiles(world.workspace, { 'task.toml': TASK.replace('edit-local', 'npm-only') });
  const { stdout } = await typed(world, 'kei-spawn spawn task.toml');
  expect(JSON.parse(stdout).role).toBe('npm-only');
});

const guide = (words) => example('guide.md', words);

/** The guide's own repository, made by its own lines. */
async function shortlinkWorld(respond) {
  const world = await makeWorld(respond);
  writeFiles(world.home, { '.gitconfig': '[user]\nname = Test\nemail = test@example.com\n' });
  await typed({ ...world, workspace: ROOT }, guide('resources/sample'));
  return { ...world, workspace: join(world.home, 'shortlink') };
}

function expiryTeam(request) {
  if (isAdmiral(request)) return admiral(request);
  const brief = request.messages[0].text;
  const files = ['src/links.js'];
  const work_items = [{ id: 'ttl', title: 'Count seconds', goal: 'Do so.', files, dependencies: [], mutation: true }];
  if (brief.startsWith('You are planning'))
    return handIn({ scope: 'One line.', evidence: [], work_items, unknowns: [], checks: ['node --test'] });
  if (brief.startsWith('You are building') && request.last.role === 'user')
    return { scripts: ["edit src/links.js '+ ttlSeconds' '+ ttlSeconds * 1000'"] };
  return brief.startsWith('You are') ? handIn({ findings: [], coverage_gaps: [] }) : 'In src/links.js.';
}

test("the guide's commands lead from the sample to a commit, a pull request and an applied change", async () => {
  const world = await shortlinkWorld(expiryTeam);
  const forge = makeForge(onTestFinished, world.workspace);
  world.environment.PATH = `${forge.bin}:${world.environment.PATH}`;
  // What the doctor finds depends on the machine.
  await typed(world, guide('quarterdeck doctor').replace('quarterdeck doctor', '$& || true'));

  writeFiles(world.home, { 'settings.json': guide('budget_usd') });
  const [, words, goal] = /^quarterdeck (.*) goal='(.*)'/.exec(guide('workflow run implement'));
  const terminal = atTerminal(world, ...words.split(' '), `goal=${goal}`);
  await terminal.answer('Approve, and start', 'y\n');
  const shown = (await terminal.ended).stdout;
  expect(shown).toContain('The ceiling is $5.00');
  const [, run] = /changes commit (run-\w+)/.exec(shown);

  const { stdout } = await typed(world, guide('changes commit').replaceAll('RUN', run));
  expect(stdout).toMatch(/^\+.*ttlSeconds \* 1000[^]*Count the life of a link in seconds/m);
  await typed(world, guide('changes pr').replace('pr RUN', '$& --yes').replaceAll('RUN', run));
  expect(forge.ghCall().body).toContain('`node --test` passed');
  expect(readFileSync(join(world.workspace, 'src/links.js'), 'utf8')).toContain('ttlSeconds * 1000');
});

test("the guide's workflow rehearses every round, and its profile answers", async () => {
  const world = await shortlinkWorld(({ system }) =>
    system.includes('Trace each input') ? 'Anyone can.' : 'No idea.',
  );
  writeFiles(join(world.workspace, '.quarterdeck/workflows/check-docs'), {
    'WORKFLOW.md': guide('name: check-docs'),
    'briefs/list.md': guide('Give them as'),
    'briefs/compare.md': guide('compare each statement'),
    'briefs/correct.md': guide('these false statements'),
  });
  writeFiles(world.home, { 'agents/security.md': guide('grants:') });
  const { stdout } = await typed(world, guide('rehearse check-docs') + guide('--agent security'));
  expect(stdout).toMatch(/- list: completed.*\n- compare: completed.*\n- correct: completed.*\n- test: completed/);
  expect(stdout).toContain('Anyone can.');
});
