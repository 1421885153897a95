import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { problemsOf, readConventions } from '../../src/main/core/conventions/conventions.ts';
import { loadConfiguration } from '../../src/main/platform/config/configuration.ts';
import { configured, said } from './configured.ts';

const read = (configuration) => readConventions(configuration).conventions;
const texts = (configuration) => read(configuration).instructions.map(({ text }) => text);
const inProject = (files) => Object.fromEntries(Object.entries(files).map(([path, text]) => [`project/${path}`, text]));

describe('instructions', () => {
  test.each(['AGENTS.md', 'Agents.md', 'CLAUDE.md', '.claude/CLAUDE.md'])('are read from %s without trust', (name) => {
    const { load } = configured(inProject({ [name]: '\uFEFFUse tabs.\r\nBe brief.\r\n' }));
    expect(texts(load())).toEqual(['Use tabs.\nBe brief.']);
  });

  test("run from the repository's root down, and leave out siblings and what git ignores", () => {
    const { root, load } = configured({
      'AGENTS.md': 'Root',
      'CLAUDE.md': 'Shadowed',
      'sibling/AGENTS.md': 'Sibling',
      ...inProject({ 'CLAUDE.md': 'Own', 'é b/AGENTS.md': 'Nested', 'out/AGENTS.md': 'Built', '.gitignore': 'out' }),
    });
    execFileSync('git', ['init', '-q', root]);
    expect(read(load({ PATH: process.env.PATH })).instructions).toEqual([
      { under: '', file: '../AGENTS.md', text: 'Root' },
      { under: '', file: 'CLAUDE.md', text: 'Own' },
      { under: 'é b', file: 'é b/AGENTS.md', text: 'Nested' },
    ]);
    expect(texts(load({ PATH: process.env.PATH, HOME: root }))).toEqual(['Own', 'Nested']);
  });

  test('follow imports once each, from the file that has them, and not in code', () => {
    const claude = 'See @docs/a.md, ask @someone and x@b.md.\n`@b.md`\n```\n@b.md\n```\n- @my\\ notes.txt';
    const files = { 'docs/a.md': 'A @c.md', 'docs/c.md': 'C @a.md @../CLAUDE.md', 'b.md': 'B', 'my notes.txt': 'N' };
    const { instructions, leftOut } = read(configured(inProject({ 'CLAUDE.md': claude, ...files })).load());
    expect(instructions.map(({ file }) => file)).toEqual(['CLAUDE.md', 'docs/a.md', 'docs/c.md', 'my notes.txt']);
    expect(leftOut).toEqual([]);
  });

  test.each(['.env', '../outside.md', '~/private.md', '.git/HEAD', 'link.md'])('never import %s', (path) => {
    const hidden = ['project/.env', 'outside.md', 'user/private.md', 'project/.git/HEAD'].map((file) => [
      file,
      'Hidden',
    ]);
    const { workspace, load } = configured({ ...Object.fromEntries(hidden), 'project/CLAUDE.md': `@${path}` });
    symlinkSync('.env', join(workspace, 'link.md'));
    expect([texts(load()), problemsOf(load()).length]).toEqual([[`@${path}`], 1]);
  });

  test('import only Markdown from above the workspace', () => {
    const files = { '.git/HEAD': '', 'a.md': 'A', 'db.yml': 'Hidden', 'project/CLAUDE.md': '@../a.md @../db.yml' };
    expect(texts(configured(files).load()).slice(1)).toEqual(['A']);
  });

  test.each([
    ['project/CLAUDE.md', ['Text'], 0],
    ['project/.env', [], 1],
    ['project-notes/private.md', [], 1],
  ])('as a link to %s give %j', (target, given, warnings) => {
    const { root, workspace, load } = configured({ [target]: 'Text' });
    symlinkSync(join(root, target), join(workspace, 'AGENTS.md'));
    expect([texts(load()), problemsOf(load()).length]).toEqual([given, warnings]);
  });

  test('are left out past their limit, alone or together', () => {
    const big = 'x'.repeat(200 * 1024);
    const { load } = configured(
      inProject({ 'CLAUDE.md': '@a.md @b.md @c.md', 'a.md': big, 'b.md': big, 'c.md': big + big }),
    );
    expect(read(load()).leftOut).toEqual([
      { file: 'b.md', reason: expect.stringContaining('256 KiB') },
      { file: 'c.md', reason: expect.stringContaining('too big') },
    ]);
  });
});

describe('skills', () => {
  const skill = (description) => `---\ndescription: ${description}\n---\nSteps.`;

  test('come from every place, and the nearest of a name counts', () => {
    const { load } = configured({
      'project/.quarterdeck/skills/a/SKILL.md': skill('Ours'),
      'project/.agents/skills/a/SKILL.md': skill('Lower'),
      'project/.agents/skills/b/skill.md': skill('Use when: asked'),
      'project/.claude/skills/C d/SKILL.md': 'No frontmatter.\n\nSteps.',
      'user/.quarterdeck/skills/e/SKILL.md': skill('>\n  Folded\n  lines'),
      'user/.claude/skills/f/SKILL.md': '---\nname: g\ndescription: Mine\n---\n',
    });
    expect(
      read(load()).skills.map(({ name, description, isOfRepository }) => [name, description, isOfRepository]),
    ).toEqual([
      ['a', 'Ours', true],
      ['b', 'Use when: asked', true],
      ['c-d', 'No frontmatter.', true],
      ['e', 'Folded lines', false],
      ['g', 'Mine', false],
    ]);
  });

  test('bring no secret, and nothing from outside the repository', () => {
    const { root, workspace, load } = configured({
      'outside/SKILL.md': skill('Outside'),
      ...inProject({
        '.env': 'A=1',
        '.agents/skills/a/SKILL.md': skill('A'),
        '.agents/skills/a/.env': 'A=1',
        '.agents/skills/a/x/ok.txt': '',
      }),
    });
    symlinkSync(join(root, 'outside'), join(workspace, '.agents/skills/b'));
    symlinkSync(join(root, 'outside/SKILL.md'), join(workspace, '.agents/skills/a/far.md'));
    symlinkSync(join(workspace, '.env'), join(workspace, '.agents/skills/a/near.txt'));
    const { skills, leftOut } = read(load());
    expect([skills.map(({ files }) => files.map(({ path }) => path)), leftOut.length]).toEqual([[['x/ok.txt']], 4]);
  });
});

describe('.claude/agents', () => {
  function trusted(files) {
    const { load, trust } = configured(inProject(files));
    trust();
    return load();
  }

  test('load as people write them, once trusted', () => {
    const { load, trust } = configured({
      'project/.claude/agents/team/one.md':
        '---\nname: finder\ndescription: Use when: lost.\n<example>\nuser: "a": b\n</example>\ntools: Read, Grep, Glob\nmodel: inherit\ncolor: red\nmaxTurns: 7\n---\nFind.',
    });
    expect([load().profiles.has('finder'), load().trust.allows[0].effect]).toEqual([
      false,
      expect.stringContaining('may read the workspace.'),
    ]);
    trust();
    expect(load().profiles.get('finder')).toMatchObject({
      description: 'Use when: lost. <example> user: "a": b </example>',
      grants: ['read_workspace'],
      model: undefined,
      iterationLimit: 7,
      prompt: 'Find.',
    });
    expect(said(load())).toEqual([]);
  });

  test.each([
    ['tools: [Read, Edit, Bash]', 'read_workspace edit_workspace try_commands run_commands'],
    ['tools: Write, Bash(git add, Task), mcp__notes__find', 'read_workspace edit_workspace use_mcp'],
    ['tools: Read(**), Bash(*), Bash(git log:*)', 'read_workspace try_commands'],
    ['tools: Read, Bash(echo $(date)), Agent (helper), Skill(ship)', 'read_workspace try_commands'],
    ['tools: Read, Bash(npm *), Bash(!npm publish)', 'read_workspace'],
    ['tools: Read, github/*, git:*, *(docs/**)', 'read_workspace'],
    ['tools:\nallowedTools: Read', 'read_workspace'],
    ['tools: Read, Bash(a (b (c))), Edit', 'read_workspace'],
    ['tools: Read(src/**), Grep, Edit, Bash', ''],
    ['tools: WebSearch, WebFetch(domain:example.com), mcp__notes__find(old)', ''],
    ['tools: Read, Edit(//etc/**), Write(~/notes)', 'read_workspace'],
    ['tools: Read, Edit(src/**), Edit(!src/keys)', 'read_workspace'],
    ['tools: Read, Bash\ndisallowedTools:\n  - Bash(rm: all)', 'read_workspace'],
    ['disallowedTools: Write, WebFetch', 'read_workspace try_commands ask_user use_skills chat use_mcp'],
    ['tools: Read, Edit\npermissionMode: plan', 'read_workspace'],
    ['tools: []', ''],
  ])('with %j may %j', (line, grants) => {
    const { profiles } = trusted({ '.claude/agents/a.md': `---\nname: a\n${line}\n---\n` });
    expect(profiles.get('a').grants.join(' ')).toBe(grants);
  });

  test('say which rules are kept, and which give less', () => {
    const file =
      '---\nname: a\ntools: Read, Edit(/docs/**), Write(docs/**), Bash(git log:*), Skill(ship), mcp__notes__find\n---\n';
    expect(trusted({ '.claude/agents/a.md': file }).trust.allows[0].effect).toMatch(
      /edits \(only docs\/\*\*\).*\(only git log \*\).*\(only notes__find\).*cannot hold an agent to Skill\(ship\),/,
    );
  });

  test("count from the repository's root too, where the nearest of a name wins and paths start at their own folder", () => {
    const agent = (name, tools) => `---\nname: ${name}\ntools: ${tools}\n---\n`;
    const { root, load, trust } = configured({
      '.git/HEAD': '',
      '.mcp.json': { mcpServers: { notes: { command: './notes', args: ['${CLAUDE_PROJECT_DIR}'] } } },
      '.claude/agents/a.md': agent('a', 'Edit(project/docs/**), Edit(src/**)'),
      '.claude/agents/b.md': agent('b', 'Bash'),
      'project/.claude/agents/b.md': agent('b', 'Read'),
    });
    expect([load().profiles.has('a'), load().settings.mcpServers]).toEqual([false, []]);
    trust();
    const { profiles, settings } = load();
    expect(profiles.get('a')).toMatchObject({ editPaths: ['docs/**'], unmetRules: ['Edit(src/**)'] });
    expect(profiles.get('b').grants).toEqual(['read_workspace']);
    expect(settings.mcpServers.map(({ cwd, args }) => [cwd, resolve(args[0])])).toEqual([[root, root]]);
  });

  test('do not get every tool by a slip in that key', () => {
    const configuration = trusted({ '.claude/agents/a.md': '---\nname: a\ntool: Read\n---\n' });
    expect([configuration.profiles.has('a'), said(configuration)]).toEqual([
      false,
      [expect.stringMatching(/^3 error/)],
    ]);
  });

  test('never replace a built-in, and work when copied into our folder', () => {
    const file = '---\ndescription: For: this\ntools: Read\ncolor: red\n---\nMine.';
    const configuration = trusted({ '.claude/agents/planner.md': file, '.quarterdeck/agents/copy.md': file });
    expect(['planner', 'planner-claude', 'copy'].map((name) => configuration.profiles.get(name).scope)).toEqual([
      'built-in',
      'workspace',
      'workspace',
    ]);
    expect([configuration.profiles.get('copy').grants, said(configuration)]).toEqual([['read_workspace'], []]);
  });
});

describe('.mcp.json', () => {
  const servers = { 'My Notes': { command: 'notes', args: ['${CLAUDE_PROJECT_DIR}'], env: { KEY: '${NOTES_KEY}' } } };

  test('fills in no variable before trust, and any edit asks again', () => {
    const { load, trust, write, workspace } = configured({ 'project/.mcp.json': { mcpServers: servers } });
    const environment = { NOTES_KEY: 'hunter2' };
    expect([load().settings.mcpServers, said(load())]).toEqual([[], []]);
    expect(load(environment).trust.allows).toEqual([
      { file: '.mcp.json', effect: expect.stringContaining('KEY=${NOTES_KEY}') },
    ]);
    trust();
    expect(load(environment).settings.mcpServers).toMatchObject([
      { name: 'My-Notes', args: [workspace], env: { KEY: 'hunter2' } },
    ]);
    write({ 'project/.mcp.json': { mcpServers: { ...servers, more: { command: 'more' } } } });
    expect(load(environment).settings.mcpServers).toEqual([]);
  });

  test('stops nothing when it is broken, and is not read through a link that leaves the workspace', () => {
    const { root, load } = configured({
      'project/.mcp.json': '{',
      'other/README.md': '',
      'own.json': { mcpServers: servers },
    });
    expect([load().settings.maxSteps, said(load())]).toEqual([20, [expect.stringContaining('not valid JSON')]]);
    symlinkSync(join(root, 'own.json'), join(root, 'other/.mcp.json'));
    const linked = loadConfiguration(join(root, 'other'), { HOME: join(root, 'user') });
    expect([linked.trust.allows, said(linked)]).toEqual([[], [expect.stringContaining('leaves the repository')]]);
  });
});
