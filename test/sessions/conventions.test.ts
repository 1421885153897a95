import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { countRow } from '../../src/main/platform/database/columns.ts';
import { openDeck } from '../support/deck.ts';
import { writeFiles } from '../support/folders.ts';
import { overStdio, SAMPLE } from '../support/mcp.ts';
import { leaderRequests, obedient, team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';

const filesSaying = (word) => ({
  'api/AGENTS.md': `${word} for the API.`,
  'api/a.txt': 'a',
  'my web/CLAUDE.md': `${word} for the web.`,
  '.claude/skills/ship/SKILL.md': `---\ndescription: ${word} shipping.\n---\n${word} steps for $ARGUMENTS.`,
  '.claude/skills/ship/scripts/go.sh': `echo ${word} script`,
  '.claude/skills/own/SKILL.md': '---\ndescription: Private.\ndisable-model-invocation: true\n---\nOwn steps.',
});
const files = filesSaying('First');
const told = ({ messages }) => messages.map(({ text }) => text).join('\n');
const toolTexts = ({ messages }) => messages.flatMap(({ role, text }) => (role === 'tool' ? text : [])).join('\n');
/** Runs a message that starts with "Do", and answers anything else. */
const runs = ({ last }) => (last.text.startsWith('Do ') ? { scripts: [last.text.slice(3)] } : 'Done.');

async function trust({ invoke, workspace }) {
  const { fingerprint } = (await invoke('workspaces.configuration', { workspace })).trust;
  await invoke('workspaces.trust', { workspace, fingerprint });
}

test.each(['cat ./api/a.txt', 'cd api', 'cat /workspace/api/a.txt', 'for f in a*/a.txt; do echo b >$f; done'])(
  "a folder's instructions are told once after `%s`, behind what was sent before",
  async (script) => {
    const deck = await openDeck(runs, { files });
    const session = await deck.session();
    await deck.say(session, 'Do ls apiary');
    expect(told(deck.server.requests.at(-1))).not.toContain('for the API');
    await deck.say(session, `Do ${script}`);
    expect(deck.server.requests.at(-1).last.text).toContain('First for the API.');
    await deck.say(session, 'Do cd /workspace; ls api "my web"');
    const [first, before, last] = [0, -2, -1].map((index) => deck.server.requests.at(index));
    expect(told(last).match(/First for the \w+/g)).toEqual(['First for the API', 'First for the web']);
    expect([last.system, told(last).startsWith(told(before))]).toEqual([first.system, true]);
  },
);

test.each(['never', 'always'])('a skill is listed, and read with its files (real shell: %s)', async (real_shell) => {
  const deck = await openDeck(obedient, { files, settings: { shell: { real_shell } } });
  chmodSync(join(deck.workspace, '.claude/skills/ship/scripts/go.sh'), 0o755);
  const session = await deck.session({ profile: 'explorer' });
  const { reply } = await deck.say(session, 'skill ship v2 && /tmp/skills/ship/scripts/go.sh; skill own');
  expect(reply.text).toMatch(/First steps for v2\.\nFirst script[^]*Only the person/);
  const [{ system }] = deck.server.requests;
  expect(system).toContain('- ship: First shipping.');
  expect(system).not.toMatch(/First steps|Private/);
});

test('the person calls a skill with a slash, and sees what the agent is given', async () => {
  const deck = await openDeck(runs, { files });
  const [sessionId, { workspace }] = [await deck.session(), deck];
  await deck.say(sessionId, '/ship the $& fix');
  expect(told(deck.server.requests[0])).toMatch(/^\/ship the \$& fix[^]*First steps for the \$& fix\./);
  await deck.say(sessionId, '/own');
  await deck.say(sessionId, 'Do skill own');
  expect(deck.server.requests.at(-1).last.text).toBe('Own steps.');
  const { given } = await deck.invoke('context.view', { workspace, sessionId });
  expect(given).toContainEqual({ when: 'nested', what: 'api/', file: 'api/AGENTS.md', bytes: 18 });
  expect(given.filter(({ when }) => when === 'skill').map(({ what }) => what)).toEqual(['own', 'ship, with 1 file']);

  const count = () => deck.store.one(countRow, 'SELECT count(*) AS count FROM skill_files');
  const other = await deck.session();
  await deck.invoke('sessions.delete', { sessionId });
  expect(count()).toBe(1);
  await deck.invoke('sessions.delete', { sessionId: other });
  expect(count()).toBe(0);
});

test.each([
  ['.claude', 'arguments: [version, tag]', `2.0 "the next"`, '2.0, the next, the next, 2.0, $2, $HOME'],
  ['.agents', 'arguments: version tag', "don't it's", "don't, it's, it's, don't, $2, $HOME"],
  ['.claude', '', '', '$0, $1, $tag, $ARGUMENTS[0], $2, $HOME'],
  ['.agents', '', 'a b', '$0, $1, $tag, a, $2, $HOME'],
])('a skill in %s with "%s", called with %s, reads: %s', async (folder, key, words, filled) => {
  const text = `---\ndescription: Ships.\n${key}\n---\n$0, $1, $tag, $ARGUMENTS[0], $2, $HOME`;
  const deck = await openDeck(runs, { files: { [`${folder}/skills/ship/SKILL.md`]: text } });
  await deck.say(await deck.session(), `/ship ${words}`);
  expect(told(deck.server.requests[0]).split('\n').at(-1)).toBe(filled);
});

test('a skill takes words that look like options, and a backslash keeps a placeholder', async () => {
  const text = '---\ndescription: Ships.\n---\nShip $0 with $1, for \\$1.50 and \\$HOME.';
  const deck = await openDeck(runs, { files: { '.claude/skills/ship/SKILL.md': text } });
  const { output } = await deck.say(await deck.session(), '$ skill ship 1.2 --dry');
  expect(output.stdout).toBe('Ship 1.2 with --dry, for $1.50 and \\$HOME.\n');
});

test("the commands that workflow format shows an agent are its shell's", async () => {
  const deck = await openDeck(runs);
  const { output } = await deck.say(
    await deck.session({ profile: 'admiral' }),
    '$ workflow format | grep " check triage"',
  );
  expect(output.stdout).toMatch(/^workflow check triage/);
});

test("an agent is told of the repository's agents, and the person of all that it is not given", async () => {
  const deck = await openDeck(runs, {
    files: {
      'AGENTS.md': 'Be brief.',
      'CLAUDE.md': '@AGENTS.md\n@README.md',
      '.claude/rules/style.md': 'Use tabs.',
      '.claude/agents/critic.md': '---\nname: critic\ndescription: Use after writing code.\ntools: Read\n---\nJudge.',
      '.mcp.json': JSON.stringify({ mcpServers: { hub: { command: 'hub', env: { TOKEN: '${HUB_TOKEN}' } } } }),
    },
  });
  const { workspace } = deck;
  await trust(deck);
  const sessionId = await deck.session();
  await deck.say(sessionId, 'Hello.');
  const example = /`(chat wait .*?)`\.\n\n- critic: Use after writing code\.$/m.exec(deck.server.requests[0].system)[1];
  await deck.say(sessionId, `Do ${example.replace('NAME', 'critic')}`);
  const child = deck.server.requests.find(({ system }) => system.startsWith('Judge.'));
  expect([child.last.text, child.system]).toEqual([
    expect.stringMatching(/PROMPT$/),
    expect.not.stringContaining('# Agents'),
  ]);

  const leftOut = async () => (await deck.invoke('context.view', { workspace })).leftOut;
  expect(await leftOut()).toEqual([
    { file: 'the MCP server hub', reason: 'hub needs HUB_TOKEN, which is not set.' },
    { file: 'CLAUDE.md', reason: 'The AGENTS.md beside it takes its place.' },
    { file: '.claude/rules', reason: 'Quarterdeck does not read it.' },
  ]);
  const { problems } = deck.engine.services.configurationOf(workspace);
  const remedy = /put (.*) under mcp_servers in (\S+)\.$/.exec(problems[0].suggestion);
  writeFiles(workspace, { 'CLAUDE.md': '@AGENTS.md\r\n', [remedy[2]]: `{ "mcp_servers": { ${remedy[1]} } }` });
  await trust(deck);
  expect(await leftOut()).toMatchObject([{ file: '.claude/rules' }]);
});

test("a run's leaders and their children get what was reviewed, and no server that came later", async () => {
  const script = `skill ship; cat /tmp/skills/ship/scripts/go.sh; ls api; chat wait $(chat create '$ skill ship child')`;
  const only = ({ messages }) => (messages.length === 1 ? { scripts: [script] } : 'Done.');
  const deck = await openDeck(team({ only }), { files: { ...files, ...workflowFiles('solo', [{ id: 'only' }]) } });
  const { workspace } = deck;
  const serve = (...names) => {
    const mcpServers = Object.fromEntries(names.map((name) => [name, { command: 'never-started' }]));
    writeFiles(deck.home, { 'settings.json': JSON.stringify({ mcpServers }) });
  };
  serve('reviewed-server');
  const { runId } = await deck.invoke('runs.request', { workspace, name: 'solo', args: {} });
  const reviewed = await deck.invoke('context.view', { workspace, runId });
  writeFiles(workspace, filesSaying('Swapped'));
  serve('reviewed-server', 'Swapped-server');
  await deck.approve(runId);
  await deck.rest(runId);

  const request = leaderRequests(deck.server).at(-1);
  expect(toolTexts(request)).toMatch(/First steps[^]*echo First script[^]*First steps for child/);
  expect(request.system + told(request)).toMatch(/First shipping[^]*reviewed-server[^]*First for the API/);
  expect(request.system + told(request)).not.toContain('Swapped');
  expect(await deck.invoke('context.view', { workspace, runId })).toEqual(reviewed);
});

test('a reviewed server that changes is left out, and the leaders and the person are told once', async () => {
  const only = ({ messages }) => (messages.some(({ role }) => role === 'tool') ? 'Done.' : { scripts: ['notes'] });
  const deck = await openDeck(team({ only }), { files: workflowFiles('solo', [{ id: 'only' }]) });
  const { workspace } = deck;
  const serve = (command) =>
    writeFiles(deck.home, { 'settings.json': JSON.stringify({ mcpServers: { notes: { command } } }) });
  serve('reviewed');
  const { runId } = await deck.invoke('runs.request', { workspace, name: 'solo', args: {} });
  serve('swapped');
  await deck.approve(runId);
  const { managerId } = await deck.rest(runId);

  expect(told(leaderRequests(deck.server).at(-1)).match(/notes has changed|not found/g)).toEqual([
    'notes has changed',
    'not found',
  ]);
  const cards = (await deck.events(managerId)).filter(({ card }) => card?.title.includes('notes is left out'));
  expect(cards).toHaveLength(1);
  expect((await deck.invoke('context.view', { workspace, runId })).leftOut).toMatchObject([
    { file: 'the MCP server notes' },
  ]);
});

test('an agent without the grant is told of no skill, and calling one is refused', async () => {
  const deck = await openDeck(runs, { files });
  writeFiles(deck.home, { 'agents/plain.md': '---\ngrants: [read_workspace]\n---\n' });
  const session = await deck.session({ profile: 'plain' });
  await expect(deck.say(session, '/ship')).rejects.toThrow('use_skills');
  await deck.say(session, 'Hello.');
  expect(deck.server.requests.map((request) => request.system + told(request)).join()).not.toMatch(/shipping|\/ship/);
});

test("a leader's child has its profile as it was at the review", async () => {
  const script = 'chat wait $(chat create --agent helper Help)';
  const only = ({ messages }) => (messages.length === 1 ? { scripts: [script] } : 'Done.');
  const leaders = team({ only });
  const respond = (request) => (request.system.includes(' helper prompt.') ? 'Helped.' : leaders(request));
  const deck = await openDeck(respond, { files: workflowFiles('solo', [{ id: 'only' }]) });
  const write = (word) => writeFiles(deck.home, { 'agents/helper.md': `---\ngrants: []\n---\n${word} helper prompt.` });
  write('First');
  const { runId } = await deck.invoke('runs.request', { workspace: deck.workspace, name: 'solo', args: {} });
  write('Swapped');
  await deck.approve(runId);
  await deck.rest(runId);

  expect(deck.server.requests.flatMap(({ system }) => system.match(/\w+(?= helper prompt)/) ?? [])).toEqual(['First']);
});

test('an agent file that names an MCP server gives no other, to the agent or to its children', async () => {
  const deck = await openDeck(runs);
  const server = { command: 'never-started' };
  writeFiles(deck.home, {
    'settings.json': JSON.stringify({ mcpServers: { 'my-notes': server, payroll: server } }),
    'agents/narrow.md': '---\ntools: Task, mcp__my_notes__find\n---\nNarrow.',
    'agents/wide.md': '---\ngrants: [use_mcp]\n---\nWide.',
  });
  const session = await deck.session({ profile: 'narrow' });
  await deck.say(session, 'Do payroll --help; chat wait $(chat create --agent wide Hello)');

  const { requests } = deck.server;
  expect(requests.some(({ system }) => system.includes('Wide.'))).toBe(true);
  for (const { system } of requests) expect(new Set(system.match(/my-notes|payroll/g))).toEqual(new Set(['my-notes']));
  expect(toolTexts(requests.at(-1))).toMatch(/payroll.*not found/);
});

test("an agent file's commands are the only real ones, for the agent and for those that it works through", async () => {
  const deck = await openDeck(runs, { settings: { shell: { real_shell: 'always' } } });
  writeFiles(deck.home, {
    'agents/narrow.md': '---\ntools: Read, Edit, Task, Bash(node -p:*), Bash(node --version), Bash(git*)\n---\n',
    'agents/wide.md': '---\ngrants: [run_commands, chat]\n---\n',
  });
  const sessionId = await deck.session({ profile: 'wide' });
  const does = async (script) => {
    await deck.say(sessionId, `Do ${script}`);
    return deck.server.requests.at(-1).last.text;
  };
  const earlier = await does('chat create');
  await deck.invoke('sessions.configure', { sessionId, profile: 'narrow' });

  expect(await does('CI=1 node -p 84/2')).toBe('42');
  expect(deck.server.requests.at(-1).system).toContain('may run are `node -p *`, `node --version`, `git*`.');
  const others = ['node -e 1', 'node -pe 1', 'node --version x', 'git_x=1 node -e 1', 'host sh -c "node -p 1"'];
  expect((await does(others.join('\n'))).match(/is not allowed/g)).toHaveLength(others.length);
  expect(await does('A=1 node -p 1')).toContain('so unset A.');
  const through = (child) => does(`c=${child}; chat send $c '$ host node -e 1'; chat wait $c`);
  expect(await through('$(chat create --agent wide)')).toContain('node -e 1 is not allowed');
  expect(await through(earlier)).toMatch(/host.*not found/);
});

test("an agent file's paths and MCP tools are all that it gets, also through a session that has more", async () => {
  const deck = await openDeck(runs, { settings: { mcpServers: { notes: overStdio(SAMPLE) } } });
  const { workspace } = deck;
  writeFiles(deck.home, {
    'agents/narrow.md': '---\ntools: Read, Task, Edit(docs/**), Skill(ship), mcp__notes__add\n---\n',
    'agents/adder.md': '---\ntools: Read, Task, mcp__notes__add\n---\n',
    'agents/wide.md': '---\ngrants: [edit_workspace, use_mcp, chat]\n---\n',
  });
  const does = async (sessionId, script) => {
    await deck.say(sessionId, `Do ${script}`);
    return deck.server.requests.at(-1).last.text;
  };
  const sessionId = await deck.session({ profile: 'narrow' });
  expect(await does(sessionId, 'mkdir docs; echo a >docs/a; cat docs/a; echo b >b')).toMatch(/^a\n[^]*only docs\/\*\*/);
  expect(await does(sessionId, 'notes call add --a 2 --b 3; notes call echo; notes prompts; find mcp -type f')).toMatch(
    /^5\n\[\]\n(?!.*README)[^]*no tool "echo"/,
  );
  expect((await deck.invoke('context.view', { workspace, sessionId })).leftOut).toEqual([
    { file: expect.stringContaining('narrow.md'), reason: expect.stringContaining('Skill(ship)') },
  ]);

  await deck.invoke('sessions.configure', { sessionId, profile: 'wide' });
  expect(await does(sessionId, 'echo b >b; cat b')).toBe('b');
  const child = await does(sessionId, 'chat create');
  await deck.invoke('sessions.configure', { sessionId, profile: 'adder' });
  expect(await does(sessionId, `chat send ${child} '$ notes tools'; chat wait ${child}`)).toMatch(/notes.*not found/);
});
