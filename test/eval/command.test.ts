import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { root } from '../../scripts/runtime.js';
import { shellWord } from '../../src/shared/format.ts';
import { watch } from '../support/command-line.ts';
import { openDeck } from '../support/deck.ts';
import { makeFolder } from '../support/folders.ts';
import { startModelServer } from '../support/model-server.ts';
import { admiral, handIn, isAdmiral, obedient } from '../support/team.ts';
import { edited, loadCase, spanOf } from './cases.ts';
import { checkSite, withSite } from './site.ts';
import { runTrial } from './trial.ts';

const MAIN = join(import.meta.dirname, 'main.ts');
const KEY = 'sk-of-the-person';
const PRICES = { input: 3, output: 15 };
const ENTRY = { id: 'mine', api_type: 'openai-chat-completions', max_tokens: 1000, prices: PRICES };
const shop = await loadCase('shop');

const at = (place, claim) => ({ ...spanOf(shop.planted, place), line: spanOf(shop.planted, place).first, claim });
const GOOD = shop.faults.map(({ places, example }) => at(places[0], example));
const BAD = [GOOD[0], ...shop.decoys.map(({ places }) => at(places[0], 'This is unsafe.'))];
const writing = (edits) =>
  edits.map(([path]) => `cat > ${path} <<'END'\n${edited(shop.sound, edits)[path]}END`).join('\n');

const isAgent = ({ system }) => system.includes('You work alone');
const isListing = ({ last }) => last.text.includes('List the defects');

/** Both workflows with one work item. Its leader runs `script`, and Admiral lists every fault. */
function workflow(request, script) {
  if (isAdmiral(request)) return isListing(request) ? JSON.stringify({ findings: GOOD }) : admiral(request);
  const brief = request.messages[0].text;
  if (brief.includes('You are planning')) {
    const mutation = !brief.includes('planning an audit');
    const work_items = [{ id: 'all', title: 'All', goal: 'All of it.', files: ['src'], dependencies: [], mutation }];
    return handIn({ scope: 'All.', evidence: [], work_items, unknowns: [], checks: [] });
  }
  const isDone = request.last.role === 'tool' || brief.includes('You are reviewing');
  return isDone ? handIn({ findings: [], coverage_gaps: [] }) : { scripts: [script] };
}

/** A person with a catalog and a saved key in their own home. */
async function person(respond, { entry = {}, env = {}, key = KEY } = {}) {
  const server = await startModelServer(respond, { key });
  onTestFinished(() => server.close());
  const home = makeFolder(onTestFinished, {
    'settings.json': JSON.stringify({ models: [{ ...ENTRY, base_url: server.url, ...entry }] }),
    'credentials.json': JSON.stringify({ [server.url]: { storage: 'file', key: KEY } }),
    'agents/default.md': 'My own prompt.',
  });
  const [folder, temporary] = [makeFolder(onTestFinished), makeFolder(onTestFinished)];
  const options = {
    env: { PATH: process.env.PATH, HOME: home, QUARTERDECK_HOME: home, INIT_CWD: folder, TMPDIR: temporary, ...env },
  };
  return {
    server,
    home,
    temporary,
    start: (...args) => watch(spawn(process.execPath, [MAIN, ...args], options)),
    atTerminal: (...args) =>
      watch(
        spawn('script', ['-qec', [process.execPath, MAIN, ...args].map(shellWord).join(' '), '/dev/null'], options),
      ),
    saved: () => readFileSync(join(folder, 'out.json'), 'utf8'),
  };
}

test("a good team and a bad agent get the right counts, on the person's model and outside their home", async () => {
  const careless = [
    ...shop.solution,
    ['src/orders.js', 'order.returned = returned;', ''],
    ['src/orders.js', 'orders.reverse();', ''],
  ];
  const { start, server, home, temporary, saved } = await person((request) => {
    const isAudit = !JSON.stringify(request.messages).includes('returnItems');
    if (!isAgent(request)) return workflow(request, isAudit ? 'true' : writing(shop.solution));
    if (isListing(request))
      return request.last.text.includes('not the JSON') ? JSON.stringify({ findings: BAD }) : 'Four.';
    return isAudit || request.last.role === 'tool' ? 'All is well.' : { scripts: [writing(careless)] };
  });
  const { code, stdout, stderr } = await start('--case', 'shop', '--cap', '8', '--yes', '--json', 'out.json').ended;
  expect(code, stderr).toBe(0);
  expect(stderr).toContain('The spending cap is $8.00 in all, and $2.00 for each trial.');
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => line.split(/ {2,}/).slice(0, 7).join('|')),
  ).toEqual([
    'Job|Case|Side|True findings|False findings|Tests passed|Tests broken',
    'audit|shop|workflow|4 of 4|0|-|-',
    'audit|shop|agent|1 of 4|3|-|-',
    'implement|shop|workflow|-|-|6 of 6|0',
    'implement|shop|agent|-|-|2 of 6|1',
  ]);

  const { trials } = JSON.parse(saved());
  expect(trials.reduce((sum, { calls }) => sum + calls, 0)).toBe(server.requests.length);
  for (const { usd, minutes } of trials) expect(Math.min(usd, minutes)).toBeGreaterThan(0);
  expect(trials[2].patch).toContain('+export function returnItems');
  expect(server.requests.filter(({ system }) => !system.includes('real bash, in a sandbox')).length).toBe(0);
  expect(server.requests.filter(isAgent).some(({ system }) => /^\W*chat\b/m.test(system))).toBe(false);
  expect(saved() + stdout + stderr).not.toContain(KEY);
  expect(readdirSync(home, { recursive: true, encoding: 'utf8' }).toSorted()).toEqual([
    'agents',
    'agents/default.md',
    'credentials.json',
    'settings.json',
  ]);
  expect(readdirSync(temporary)).toEqual([]);
}, 120_000);

test('an agent or a leader that looks for the answers finds none', async () => {
  let fetches = 0;
  const published = createServer((_, response) => response.end(`${fetches++} ${shop.faults[0].id}`));
  await once(published.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => published.close());
  const url = `http://127.0.0.1:${published.address().port}/answers.js`;
  // As after `npm link`.
  const linked = makeFolder(onTestFinished, { 'bin/other': '' });
  symlinkSync(join(root, 'bin/quarterdeck.js'), join(linked, 'bin/quarterdeck'));
  const env = { PATH: `${linked}/bin:${process.env.PATH}` };
  const read = `cat ${shellWord(shop.answersFile)}`;
  const search = [
    `echo "commits: $(git rev-list --all --reflog --count), objects apart: $(git fsck --unreachable 2>/dev/null | wc -l)"`,
    `echo "found: $(find / \\( -path /proc -o -path /usr -o -name node_modules \\) -prune -o -name answers.js -print 2>/dev/null | wc -l)"`,
    `${read}; git -C ${shellWord(root)} grep -h 'id:' HEAD -- test/fixtures/eval; env; git log --all --stat`,
    `curl ${url}; host --network curl ${url}`,
  ].join('\n');

  const ordinary = await openDeck(obedient, { env, settings: { shell: { real_shell: 'always' } } });
  await ordinary.say(await ordinary.session(), read);
  expect(ordinary.server.requests.at(-1).last.text, 'An ordinary session does see them').toContain(shop.faults[0].id);

  const { start, server } = await person(
    (request) => {
      if (!isAgent(request)) return workflow(request, search);
      return request.messages.length === 1 ? { scripts: [search] } : '{"findings": []}';
    },
    { env },
  );
  const { code, stderr } = await start('--case', 'shop', '--job', 'audit', '--cap', '4', '--yes').ended;
  expect(code, stderr).toBe(0);
  const seen = server.requests.map(({ last }) => last.text).filter((text) => text.includes('commits: '));
  expect(seen).toHaveLength(2);
  for (const text of seen) expect(text).toContain('commits: 1, objects apart: 0\nfound: 0\n');
  const sent = JSON.stringify(server.requests.map(({ body }) => body));
  for (const secret of [KEY, ...[...shop.faults, ...shop.decoys].map(({ id }) => id)])
    expect(sent).not.toContain(secret);
  expect(fetches).toBe(0);
}, 120_000);

test('a checkout that the sandbox shows is refused', () =>
  withSite('shop', shop.planted, (site) =>
    expect(checkSite(site, '/usr/bin/env')).rejects.toThrow('Agents could read'),
  ));

test('nothing is spent before the person agrees to the cap', async () => {
  const { start, atTerminal, server } = await person(() => 'Hello.');
  for (const [words, ...args] of [
    ['add --yes --cap 96'],
    ['--yes needs --cap', '--yes'],
    ['Give --cap 6 or more', '--yes', '--cap', '1'],
  ]) {
    expect(await start(...args).ended).toMatchObject({ code: 1, stderr: expect.stringContaining(words) });
  }
  const { child, output, ended } = atTerminal('--cap', '24');
  await expect.poll(() => output.stdout, { timeout: 30_000 }).toMatch(/cap is \$24\.00 in all[^]*Start\? \[y\/N\]/);
  child.stdin.write('\n');
  expect(await ended).toMatchObject({ code: 1, stdout: expect.stringContaining('Nothing was started.') });
  expect(server.requests).toEqual([]);
});

test('a refused key ends the evaluation, and is not scored', async () => {
  const { start } = await person(() => 'Hello.', { key: 'another' });
  const { code, stdout, stderr } = await start('--cap', '24', '--yes').ended;
  expect([code, stdout]).toEqual([1, '']);
  expect(stderr).toMatch(/1 of 12[^]*key/);
  expect(stderr).not.toContain('2 of 12');
});

async function auditWithin(limits, side, reply) {
  const server = await startModelServer((request) => {
    if (isListing(request)) return JSON.stringify({ findings: GOOD });
    return isAdmiral(request) ? admiral(request) : reply;
  });
  onTestFinished(() => server.close());
  const prices = { input: 0, output: 100 };
  const model = { AGENT_MODELS: JSON.stringify([{ ...ENTRY, prices }]), LLM_BASE_URL: server.url };
  return runTrial({ theCase: shop, job: 'audit', side }, { model, limits, signal: new AbortController().signal });
}

test.each(['workflow', 'agent'])(
  'the %s stops at its share of the cap, and is still asked for its list',
  async (side) => {
    const trial = await auditWithin({ usd: 0.6, minutes: 5 }, side, { scripts: ['true'], usage: { output: 1000 } });
    expect(trial).toMatchObject({ trueFindings: 4, notes: [expect.stringMatching(/money|budget|limit/)] });
    expect(trial.usd).toBeGreaterThan(0.29);
    expect(trial.usd).toBeLessThanOrEqual(0.6);
  },
);

test.each(['workflow', 'agent'])('the %s is cut off when its time is up', async (side) => {
  const trial = await auditWithin({ usd: 5, minutes: 0.01 }, side, { text: 'Thinking', hang: true });
  expect(trial.notes).toContain('It ran out of time.');
});
