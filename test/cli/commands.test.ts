import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { atTerminal, quarterdeck, spawnQuarterdeck } from '../support/command-line.ts';
import { makeWorld, openDeck } from '../support/deck.ts';
import { fanOut } from '../support/workflow-files.ts';

const NO_MODEL = { AGENT_MODELS: undefined, LLM_BASE_URL: undefined };
const offline = (files) => makeWorld(() => '', { files, env: NO_MODEL });

test('-p prints only the reply on stdout, with control sequences made harmless', async () => {
  const world = await makeWorld(({ last }) =>
    last.role === 'user' ? { text: 'Looking.', scripts: ['ls'] } : 'Done \x1b]0;title\x07\u009b2J.',
  );
  expect(await quarterdeck(world, '-p', 'Look.')).toEqual({
    code: 0,
    stdout: 'Done \\u001b]0;title\\u0007\\u009b2J.\n',
    stderr: expect.stringMatching(/^Looking\.\n\$ ls\n/),
  });
});

test('a dead endpoint exits 1 and names its address', async () => {
  const world = await makeWorld(() => '');
  await world.server.close();
  const { code, stdout, stderr } = await quarterdeck(world, '-p', 'Hi.');
  expect([code, stdout]).toEqual([1, '']);
  expect(stderr.trim().split('\n').at(-1)).toContain(new URL(world.server.url).host);
});

test.each([
  [['wrokflow', 'list'], 'Did you mean workflow?'],
  [['help', 'wrokflow'], 'Did you mean workflow?'],
  [['help', 'chat', 'send', 'mine'], 'too many arguments'],
  [['--model', 'x'], 'go with -p'],
  [['sh', '--session', 'x'.repeat(65)], 'Keep it to 64 characters'],
  [['storage', '--sessions', '0'], 'from 1 to 10,000'],
  [['workflow', 'continue', 'run-1'], "required option '--revision"],
  [['workflow', 'explain', 'audit', '--arg', 'subject'], 'key=value'],
])('wrong usage exits 2: %j', async (argv, cause) => {
  expect(await quarterdeck(await offline(), ...argv)).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(cause),
  });
});

test('sh passes on both streams and the exit code, and a name reopens its files and folder', async () => {
  const world = await offline({ 'src/a.txt': 'real\n' });
  const sh = (script, ...options) => quarterdeck(world, 'sh', ...options, '-c', script);
  expect(await sh('cd src; echo staged > a.txt; echo out; echo err >&2; exit 7', '--session', 'mine')).toEqual({
    code: 7,
    stdout: 'out\n',
    stderr: 'err\n',
  });
  expect((await sh('cat a.txt', '--session', 'mine')).stdout).toBe('staged\n');
  expect((await sh('cat src/a.txt')).stdout).toBe('real\n');
  expect(readFileSync(join(world.workspace, 'src/a.txt'), 'utf8')).toBe('real\n');
});

test('sh takes piped input, and never cuts its output', async () => {
  const text = 'línea\n'.repeat(40_000);
  const { child, ended } = spawnQuarterdeck(await offline(), 'sh', '-c', 'cat');
  child.stdin.end(text);
  expect((await ended).stdout).toBe(text);
});

test('a signal ends a command that still waits for the end of its input', async () => {
  const { child, ended } = spawnQuarterdeck(await offline(), 'sh');
  // More than a pipe holds, so the write ends only once the command is reading.
  await new Promise((resolve) => child.stdin.write('\n'.repeat(4_000_000), resolve));
  child.kill('SIGTERM');
  expect(await ended).toEqual({ code: 130, stdout: '', stderr: '' });
});

test("a program's words reach it as typed, but for -C", async () => {
  const world = await makeWorld(({ last }) => `Heard: ${last.text}`);
  const elsewhere = { ...world, workspace: '/nowhere' };
  const argv = ['chat', 'create', '- item', '-C', world.workspace, '--model', 'test-model', '--', '-C', '--name'];
  expect(await quarterdeck(elsewhere, ...argv)).toMatchObject({ code: 0, stderr: 'Heard: - item -C --name\n' });
});

test.each([['allowed'], ['cache'], ['storage restore --list']])('%s takes --json', async (listing) => {
  expect((await quarterdeck(await offline(), ...listing.split(' '), '--json')).stdout).toBe('[]\n');
});

test('at a terminal, sh is a prompt where Ctrl-C ends only the command', async () => {
  const terminal = atTerminal(await offline(), 'sh');
  await terminal.answer('quarterdeck$', 'name=kept; echo "set $((6 * 7))"\r');
  await terminal.answer('set 42', 'sleep 600\r');
  await terminal.answer('sleep 600', '\x03');
  await terminal.answer('Cancelled', 'echo "still $name"; exit 3\r');
  await terminal.answer('still kept', '\x04');
  expect((await terminal.ended).code).toBe(3);
});

test('list, check and explain need no model', async () => {
  const broken = { '.quarterdeck/workflows/audit/WORKFLOW.md': '---\nname: audit\ndescripton: x\n---\n' };
  const world = await offline({ ...fanOut(), ...broken });

  const listed = JSON.parse((await quarterdeck(world, 'workflow', 'list', '--json')).stdout);
  expect(listed.map(({ name, scope }) => `${name} ${scope}`)).toEqual([
    'audit built-in',
    'compete built-in',
    'fan workspace',
    'implement built-in',
    'research built-in',
    'review built-in',
  ]);
  expect(await quarterdeck(world, 'workflow', 'check', 'audit')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/WORKFLOW\.md:3: .*description/),
  });
  expect(await quarterdeck(world, 'workflow', 'check', '.quarterdeck/workflows/fan')).toMatchObject({
    code: 0,
    stdout: 'fan is valid.\n',
  });
  expect((await quarterdeck(world, 'workflow', 'explain', 'fan')).stdout).toMatch(
    /tokens, .* from the shape of the workflow alone. The ceiling is 640,000,000 tokens/,
  );
});

test("a workspace's own profile is withheld until it is trusted", async () => {
  const world = await makeWorld(({ system }) => system.split('\n')[0], {
    files: { '.quarterdeck/agents/pirate.md': '---\ngrants: [read_workspace]\n---\nYou are a pirate.\n' },
  });
  const ask = () => quarterdeck(world, '-p', 'Who are you?', '--agent', 'pirate');
  expect(await ask()).toMatchObject({ code: 1, stderr: expect.stringContaining('trust') });

  const terminal = atTerminal(world, 'trust');
  await terminal.answer('[y/N]', 'y\n');
  expect(await terminal.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('pirate.md') });
  expect((await ask()).stdout).toBe('You are a pirate.\n');
});

test('a shell opens a session by its id, and a mistyped id makes none', async () => {
  const deck = await openDeck(() => 'Done.');
  const id = await deck.session();
  await deck.say(id, '$ echo staged > a.txt; chat wait $(chat create Help.)');
  await deck.invoke('sessions.rename', { sessionId: id, title: 'My work' });
  await deck.close();
  const sh = (name) => quarterdeck(deck, 'sh', '--session', name, '-c', 'cat a.txt');
  expect(await sh(id)).toMatchObject({ code: 0, stdout: 'staged\n' });
  expect(await sh(id.slice(0, -1))).toMatchObject({ code: 1, stderr: expect.stringContaining('There is no session') });
  expect((await quarterdeck(deck, 'chat', 'list', '--top-level')).stdout).toMatch(new RegExp(`^${id} .* My work\n$`));
});
