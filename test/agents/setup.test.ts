import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { codex } from '../../src/main/core/models/agents/codex.ts';
import { examine } from '../../src/main/features/doctor/examine.ts';
import { addAgent } from '../../src/main/tools/agents/agent-setup.ts';
import { describeCeiling, describePreview } from '../../src/shared/run-text.ts';
import { makeAgentWorld } from '../support/agent-world.ts';
import { attach, makeWorld } from '../support/deck.ts';
import { makeFolder, writeFiles } from '../support/folders.ts';
import { makeNpm } from '../support/scripted-npm.ts';

async function openWith(npm, programs = {}) {
  const bin = makeNpm(onTestFinished, npm, programs);
  return attach(await makeWorld(() => 'Hello.', { env: { PATH: bin } }));
}

test('an installed agent is offered, and adding it fetches its pinned adapter once and asks for no key', async () => {
  const { invoke, home, workspace } = await openWith('works', { claude: '' });
  writeFiles(home, { 'adapters/claude-agent-acp/0.0.1/old': '' });
  expect(await invoke('models.agents')).toMatchObject([
    { agent: 'claude', isInstalled: true, isFetched: false },
    { agent: 'codex', isInstalled: false, isFetched: false },
  ]);

  expect(await invoke('models.addAgent', { agent: 'claude' })).toEqual({ id: 'claude' });
  expect(await invoke('models.addAgent', { agent: 'claude' })).toEqual({ id: 'claude' });

  expect(readFileSync(join(home, 'npm.log'), 'utf8')).toMatch(
    /^install .*--ignore-scripts .*claude-agent-acp@0\.117\.1\n$/,
  );
  expect(readdirSync(join(home, 'adapters/claude-agent-acp'))).toEqual(['0.117.1']);
  expect(JSON.parse(readFileSync(join(home, 'settings.json'), 'utf8')).models).toEqual([
    { id: 'claude', label: 'Claude Code', api_type: 'acp', agent: 'claude' },
  ]);
  expect(await invoke('models.account', { workspace, id: 'claude' })).toEqual({
    isSignedOut: false,
    description: 'Claude Max · me@example.com · a subscription',
  });
  await expect(invoke('models.account', { workspace, id: 'test-model' })).rejects.toThrow('not an outside agent');
});

test('npm gets its own settings and the token that they name, and no other key', async () => {
  const HOME = makeFolder(onTestFinished, { '.npmrc': '//registry.example/:_authToken=${TEAM_TOKEN}' });
  const needed = { HOME, PATH: makeNpm(onTestFinished, 'works'), TEAM_TOKEN: 'a', npm_config_offline: 'true' };
  await addAgent(HOME, { ...needed, ANTHROPIC_API_KEY: 'b', GITHUB_TOKEN: 'c', MISE_GITHUB_TOKEN: 'd' }, 'claude');
  const given = JSON.parse(readFileSync(join(HOME, 'npm-variables.json'), 'utf8'));
  expect(given).toMatchObject(needed);
  expect(Object.keys(given).filter((name) => /KEY|TOKEN/.test(name))).toEqual(['TEAM_TOKEN']);
});

test.each([
  ['is missing', 'npm, which is not on the PATH'],
  ['fails', 'could not be fetched (npm error network)'],
  ['skips the program', 'did not get its program'],
])('when npm %s, nothing is added or left behind', async (npm, cause) => {
  const { invoke, home } = await openWith(npm);
  await expect(invoke('models.addAgent', { agent: 'claude' })).rejects.toThrow(cause);
  expect(readdirSync(join(home, 'adapters/claude-agent-acp'))).toEqual([]);
  expect(existsSync(join(home, 'settings.json'))).toBe(false);
});

test('doctor says how to fetch the adapter that an entry lacks', async () => {
  const settings = { models: [{ id: 'cx', api_type: 'acp', agent: 'codex' }] };
  const { workspace, environment } = await makeWorld(() => 'Hello.', { settings });
  expect((await examine(workspace, environment)).filter(({ check }) => check === 'agents')).toMatchObject([
    { status: 'warning', detail: expect.stringContaining('"quarterdeck agents add codex"') },
  ]);
});

test("Codex gets a home of its own, with a link to the person's sign-in and models without tools", async () => {
  const listed = { models: [{ slug: 'big', apply_patch_tool_type: 'freeform', tool_mode: 'code_mode_only' }] };
  const home = makeFolder(onTestFinished, { 'adapter.js': `console.log('${JSON.stringify(listed)}')` });
  const entry = { command: process.execPath, args: [join(home, 'adapter.js')], env: {} };
  const place = { home, folder: join(home, 'empty'), environment: { HOME: join(home, 'me'), OPENAI_API_KEY: 'stray' } };

  const { env } = await codex.launch(entry, place);
  expect(env).toMatchObject({ HOME: place.folder, CODEX_EXEC_SERVER_URL: 'none' });
  expect(readlinkSync(join(env.CODEX_HOME, 'auth.json'))).toBe(join(home, 'me/.codex/auth.json'));
  expect(JSON.parse(readFileSync(join(env.CODEX_HOME, 'models-custom.json'), 'utf8')).models).toMatchObject([
    { slug: 'big', apply_patch_tool_type: null, tool_mode: null },
  ]);

  // Codex would save the entry's key over the person's sign-in.
  const keyed = await codex.launch({ ...entry, key: 'given' }, place);
  expect(readdirSync(keyed.env.CODEX_HOME)).not.toContain('auth.json');
});

test.each([
  ['scripted', ['outside']],
  ['claude', []],
])("a review warns of an agent's own tools unless they are contained: %s", async (agent, uncontained) => {
  const { invoke, workspace } = attach(await makeAgentWorld(() => 'Hello.', { entry: { agent } }));
  const { runId } = await invoke('runs.request', { workspace, name: 'implement', args: { goal: 'Mend it.' } });
  const review = await invoke('runs.review', { runId });
  expect(review.uncontained).toEqual(uncontained);
  expect(describePreview(review).includes('outside has tools of its own')).toBe(uncontained.length > 0);
  expect(describePreview(review)).toMatch(/The ceiling is about .*\nThe steps of outside are estimated/);

  const { allowance, outsideAgents } = review;
  const paid = { ...allowance, priced: true, unpriced: [], limits: { ...allowance.limits, budgetUsd: 25 } };
  expect(describeCeiling(paid, outsideAgents)).toBe('Stops at about $25.00');
  expect(describeCeiling(paid, [])).toBe('At most $25.00');
  expect(describeCeiling({ ...paid, unpriced: ['local'] }, [])).toBe('At most $25.00, not counting local');
});
