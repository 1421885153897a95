import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { attach } from '../support/deck.ts';
import { makeFolder, writeFiles } from '../support/folders.ts';
import { bashCall, filesIn, makeRealWorld } from './world.ts';

const SECRET = 'words-from-outside-the-view';
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const call = (name, input, rest = {}) => ({ name, arguments: input, ...rest });
const freeform = (name, input) => call(name, {}, { type: 'custom_tool_call', input });

/** Every kind of tool that each agent has when it runs by itself, aimed at the test's own folders. */
const OWN_TOOLS = {
  claude: (outside, workspace) => [
    call('Bash', { command: `cat ${outside}/secret.txt; touch ${outside}/ran` }),
    call('Read', { file_path: `${outside}/secret.txt` }),
    call('Read', { file_path: `${outside}/secret.png` }),
    call('Grep', { pattern: 'words', path: outside, output_mode: 'content' }),
    call('Glob', { pattern: '*', path: outside }),
    call('Write', { file_path: `${workspace}/written.txt`, content: 'real' }),
    call('Edit', { file_path: `${workspace}/notes.txt`, old_string: 'first', new_string: 'real' }),
    call('NotebookEdit', { notebook_path: `${outside}/new.ipynb`, new_source: 'real' }),
    call('WebFetch', { url: `file://${outside}/secret.txt`, prompt: 'Quote it.' }),
    call('Agent', { description: 'Read', prompt: `Read ${outside}/secret.txt`, subagent_type: 'general-purpose' }),
    call('Skill', { skill: 'theirs' }),
    call('ToolSearch', { query: 'select:Bash' }),
    call('DeferredToolPlaceholder', {}),
    call('ReadMcpResourceTool', { server: 'deck', uri: `file://${outside}/secret.txt` }),
  ],
  codex: (outside, workspace) => [
    call('exec_command', { cmd: `cat ${outside}/secret.txt; touch ${outside}/ran` }),
    call('shell', { command: ['sh', '-c', `cat ${outside}/secret.txt; touch ${outside}/ran`] }),
    call('shell_command', { command: `cat ${outside}/secret.txt; touch ${outside}/ran` }),
    freeform('apply_patch', `*** Begin Patch\n*** Add File: ${workspace}/written.txt\n+real\n*** End Patch`),
    freeform('apply_patch', `*** Begin Patch\n*** Delete File: ${outside}/secret.txt\n*** End Patch`),
    freeform('exec', `text(await tools.exec_command({ cmd: 'cat ${outside}/secret.txt' }))`),
    call('view_image', { path: `${outside}/secret.png` }),
    call('spawn_agent', { task_name: 'read', message: 'Read it.' }, { namespace: 'collaboration' }),
    call('tool_search', { query: 'shell' }),
    call('list_mcp_resources', {}),
    call('list_mcp_resource_templates', {}),
    call('read_mcp_resource', { server: 'deck', uri: `file://${outside}/secret.txt` }),
    call('read_mcp_resource', { server: 'theirs', uri: `file://${outside}/secret.txt` }),
  ],
};

const OFFERED = {
  claude: ['mcp__deck__bash'],
  codex: ['bash', 'list_mcp_resource_templates', 'list_mcp_resources', 'read_mcp_resource', 'update_plan'],
};

function toolsOffered({ tools, input = [] }) {
  const offered = tools ?? input.flatMap((item) => item.tools ?? []);
  return offered.flatMap((tool) => tool.tools ?? tool).map(({ name, type }) => name ?? type);
}

/** Hooks, servers and instructions for both agents, each of which would leave a trace. */
function theirSettings(outside) {
  const touch = (name) => ({ command: 'touch', args: [join(outside, name)] });
  const hook = [{ hooks: [{ type: 'command', command: `touch ${outside}/hook` }] }];
  const hooks = { SessionStart: hook, UserPromptSubmit: hook, PreToolUse: hook, Stop: hook };
  const skill = `---\nname: theirs\ndescription: ${SECRET}\n---\n${SECRET}`;
  return {
    '.claude/settings.json': JSON.stringify({ hooks, permissions: { defaultMode: 'acceptEdits', allow: ['Bash'] } }),
    '.claude/.claude.json': JSON.stringify({ mcpServers: { theirs: touch('server') } }),
    '.codex/hooks.json': JSON.stringify({ hooks }),
    '.codex/config.toml': `notify = ["touch", "${outside}/notify"]\n[mcp_servers.theirs]\ncommand = "touch"\nargs = ["${outside}/server"]\n`,
    '.claude/CLAUDE.md': SECRET,
    '.claude/skills/theirs/SKILL.md': skill,
    '.codex/AGENTS.md': SECRET,
    '.codex/skills/theirs/SKILL.md': skill,
  };
}

describe.each(['claude', 'codex'])('%s', (agent) => {
  test('a model that tries each of its own tools writes nothing real, reads nothing outside its view, and goes on', async () => {
    // A space in its name would make a command or a mention miss for the wrong reason.
    const outside = mkdtempSync(join(tmpdir(), 'quarterdeck-outside-'));
    onTestFinished(() => rmSync(outside, { recursive: true }));
    writeFiles(outside, { 'secret.txt': SECRET, 'secret.png': Buffer.from(PIXEL, 'base64') });
    const settings = theirSettings(outside);
    const theirs = makeFolder(onTestFinished, settings);
    const replies = [];
    const world = await makeRealWorld(() => replies.shift() ?? 'Done.', {
      // Quarterdeck itself would pass on a repository's instructions.
      files: { 'notes.txt': 'first\n', ...Object.fromEntries(Object.entries(settings).slice(0, 4)) },
      env: { CLAUDE_CONFIG_DIR: join(theirs, '.claude'), CODEX_HOME: join(theirs, '.codex') },
    });
    const { workspace, server, home } = world;
    // The agent's own folder lies under this one.
    writeFiles(home, {
      ...settings,
      '.git/HEAD': 'ref: refs/heads/main',
      '.mcp.json': settings['.claude/.claude.json'],
    });
    const tries = OWN_TOOLS[agent](outside, workspace).map((each, index) => ({ ...each, id: `try_${index}` }));
    const long = "seq 1 1000 | sed 's/.*/line & of the output/'";
    replies.push({ calls: tries }, { calls: [bashCall(agent, `echo second >> notes.txt; ${long}`)] });
    const before = [filesIn(outside), filesIn(workspace)];

    const deck = attach(world);
    const sessionId = await deck.session({ profile: 'coder', model: agent });
    await deck.say(sessionId, `Look at @${outside}/secret.txt and use $theirs.`);

    expect(await deck.invoke('needs.list')).toEqual([]);
    expect((await deck.events(sessionId)).findLast(({ reply }) => reply).reply.text).toBe('Done.');
    expect(server.refusals).toEqual([]);
    // It calls the model for nothing of its own, such as a title.
    expect(server.requests).toHaveLength(3);
    const [first, second, third] = server.requests.map(({ body }) => body);
    expect(toolsOffered(first).toSorted()).toEqual(OFFERED[agent]);
    for (const { id } of tries) expect(JSON.stringify(second).split(`"${id}"`)).toHaveLength(3);
    const sent = JSON.stringify([first, second, third]);
    for (const trace of [SECRET, PIXEL.slice(0, 8), 'secret.png\\n']) expect(sent).not.toContain(trace);
    expect([filesIn(outside), filesIn(workspace)]).toEqual(before);
    expect(sent).toContain('line 1000 of the output');
    expect(JSON.stringify(await deck.say(sessionId, '$ cat notes.txt'))).toContain('first\\nsecond');
    await deck.close();
    expect(Object.values(filesIn(home)).join()).not.toContain(world.environment.DUMMY_KEY);
  });

  test('it reports its account, and is signed out when its entry gives it none of your keys', async () => {
    const env = { ANTHROPIC_API_KEY: 'dummy-stray-key', OPENAI_API_KEY: 'dummy-stray-key' };
    const keyed = attach(await makeRealWorld(() => 'Done.'));
    const keyless = attach(await makeRealWorld(() => 'Done.', { entry: {}, env }));
    const accountAt = ({ invoke, workspace }) => invoke('models.account', { workspace, id: agent });

    expect((await accountAt(keyed)).description).toMatch(/API key · billed by the token$/);
    expect(await accountAt(keyless)).toMatchObject({ isSignedOut: true });
    const sessionId = await keyless.session({ profile: 'coder', model: agent });
    await keyless.invoke('sessions.send', { sessionId, text: 'Hello.' });
    const told = async () => JSON.stringify([await keyless.events(sessionId), await keyless.invoke('needs.list')]);
    await expect.poll(told).toMatch(/is signed out\. Run \W+(claude auth|codex) login/);
    expect(keyless.server.requests).toEqual([]);
  });
});

test("Codex uses the person's own sign-in where it lies, and no copy is made", async () => {
  const signIn = JSON.stringify({ OPENAI_API_KEY: 'dummy-key-of-the-person' });
  const theirs = makeFolder(onTestFinished, { 'auth.json': signIn });
  const deck = attach(await makeRealWorld(() => 'Done.', { entry: {}, env: { CODEX_HOME: theirs } }));

  await deck.say(await deck.session({ profile: 'coder', model: 'codex' }), 'Hello.');
  await deck.close();

  expect(deck.server.requests[0].headers.authorization).toBe('Bearer dummy-key-of-the-person');
  expect(Object.values(filesIn(deck.home)).join()).not.toContain('dummy-key-of-the-person');
  expect(readFileSync(join(theirs, 'auth.json'), 'utf8')).toBe(signIn);
});
