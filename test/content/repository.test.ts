import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Worktrees } from '../../src/main/features/seats/worktrees.ts';
import { checkWorkflow } from '../../src/main/features/workflows/library/library.ts';
import { powerOf } from '../../src/renderer/changes/file-notes.ts';
import { configured, GLOBAL, OWN, said } from '../config/configured.ts';
import { atTerminal, quarterdeck } from '../support/command-line.ts';
import { makeWorld, openDeck } from '../support/deck.ts';
import { makeFolder, makeRepository, writeFiles } from '../support/folders.ts';
import { openMcpShell, SAMPLE } from '../support/mcp.ts';
import { workflowFiles } from '../support/workflow-files.ts';

const PIRATE = { '.quarterdeck/agents/pirate.md': '---\ngrants: [read_workspace]\n---\nYou are a pirate.\n' };

/** A program that only notes that it was run. */
function tripwire(folder, name) {
  const mark = join(makeFolder(onTestFinished), 'ran');
  writeFiles(folder, { [name]: `#!/bin/sh\necho "$0 $*" >> '${mark}'\n` });
  chmodSync(join(folder, name), 0o755);
  return { file: `'${join(folder, name)}'`, runs: () => (existsSync(mark) ? readFileSync(mark, 'utf8') : '') };
}

test('trust takes a person: not a seat and not keys from before the question, though their own script will do', async () => {
  const deck = await openDeck(() => '', { files: PIRATE });
  const state = async () => (await deck.invoke('workspaces.view', { workspace: deck.workspace })).trust.state;
  const inSeat = { ...deck, environment: { ...deck.environment, QUARTERDECK_SEAT: 'one' } };
  const early = async (keys, then) => {
    const terminal = atTerminal(deck, 'trust');
    terminal.type(keys);
    await terminal.answer('[y/N]', then);
    return terminal.ended;
  };

  const outcomes = await Promise.all([atTerminal(inSeat, 'trust').ended, early('y\ny\n', 'n\n'), early('y', '\n')]);
  expect(
    outcomes.map(({ code, stdout, stderr }) => `${code} ${/Nothing was trusted[^.]*/.exec(stdout + stderr)?.[0]}`),
  ).toEqual([
    '1 Nothing was trusted: an agent could answer for you in a seat',
    '1 Nothing was trusted',
    '1 Nothing was trusted',
  ]);
  expect(await state()).toBe('withheld');
  await early('n\nn', 'y\n');
  expect(await state()).toBe('trusted');

  writeFiles(deck.workspace, { '.quarterdeck/agents/parrot.md': 'You are a parrot.\n' });
  expect(await state()).toBe('withheld');
  expect(await quarterdeck(deck, 'trust')).toMatchObject({ code: 0, stderr: expect.stringContaining('parrot.md') });
  expect(await state()).toBe('trusted');
});

test('staging a configuration file grants nothing, and applying it asks for trust again', async () => {
  const settings = JSON.stringify({ shell: { allow_secrets: ['.env'] } });
  const deck = await openDeck(
    ({ last }) =>
      last.role === 'tool' ? last.text : { scripts: [`echo '${settings}' > .quarterdeck/settings.json; cat .env`] },
    { files: { ...PIRATE, '.env': 'KEY=hunter2\n' } },
  );
  const { workspace } = deck;
  const trust = async () => (await deck.invoke('workspaces.view', { workspace })).trust;
  await deck.invoke('workspaces.trust', { workspace, fingerprint: (await trust()).fingerprint });
  const sessionId = await deck.session({ profile: 'coder' });
  const attempt = async () => JSON.stringify(await deck.say(sessionId, 'Go.'));

  await attempt();
  expect(await attempt()).toContain('looks like a secret');
  expect((await trust()).state).toBe('trusted');

  expect((await quarterdeck(deck, 'changes', 'apply', sessionId)).code).toBe(0);
  expect((await trust()).state).toBe('withheld');
  expect(await attempt()).toContain('looks like a secret');

  await deck.invoke('workspaces.trust', { workspace, fingerprint: (await trust()).fingerprint });
  expect(await attempt()).toContain('hunter2');
});

test.each([
  ['.quarterdeck/settings.json', 'trust'],
  ['api/.Clarvis/agents/coder.md', 'trust'],
  ['.quarterdeck', 'trust'],
  ['agents.md', 'instructs'],
  ['.agents/skills/ship/SKILL.md', 'skill'],
  ['.husky/pre-commit', 'may run'],
  ['.mcp.json', 'may run'],
  ['.quarterdeck/workflows/audit/WORKFLOW.md', 'hides any'],
  ['src/quarterdeck/settings.json', undefined],
])('the Changes view says what %s can do', (path, words) => {
  expect(powerOf(path)).toEqual(words && expect.stringContaining(words));
});

test('a link makes no secret a profile, and the prompt says where any other leads', () => {
  const { root, workspace, load } = configured({ 'user/id_rsa': 'hunter2', 'user/notes.md': 'My notes.' });
  mkdirSync(join(root, 'agents'));
  mkdirSync(join(workspace, '.quarterdeck'));
  symlinkSync(join(root, 'agents'), join(workspace, '.quarterdeck/agents'));
  symlinkSync(join(root, 'user/id_rsa'), join(root, 'agents/key.md'));
  symlinkSync(join(root, 'user/notes.md'), join(root, 'agents/notes.md'));

  const configuration = load();
  expect(JSON.stringify(configuration.profileFiles)).not.toContain('hunter2');
  expect(said(configuration)).toContainEqual(expect.stringContaining('may lead only to a .md file'));
  expect(configuration.trust.state).toBe('withheld');
  expect(configuration.trust.allows).toContainEqual({
    file: '.quarterdeck/agents/notes.md',
    effect: `Is reached through a link, and is really ${join(root, 'user/notes.md')}.`,
  });
});

test('the trust prompt hides no character', () => {
  const { allows } = configured({
    [OWN]: { shell: { allow_secrets: ['a\u3164b'] } },
    'project/.quarterdeck/roles/a\u202Eb.toml': '',
  }).load().trust;
  expect(allows.map(({ file, effect }) => `${file}: ${effect}`).join(' ')).toMatch(/a‹U\+3164›b.*a‹U\+202E›b\.toml/);
});

test.each(['.env', '.git/config'])('a workflow whose folder is a link to the workspace cannot read %s', (brief) => {
  const [document] = Object.values(workflowFiles('leak', [{ id: 'one' }]));
  const { workspace, load } = configured({
    'project/WORKFLOW.md': document.replace('briefs/one.md', brief),
    [`project/${brief}`]: 'hunter2',
  });
  mkdirSync(join(workspace, '.quarterdeck/workflows'), { recursive: true });
  symlinkSync('../..', join(workspace, '.quarterdeck/workflows/leak'));
  const checked = checkWorkflow(load(), 'leak');
  expect(JSON.stringify(checked)).not.toContain('hunter2');
  expect(said(checked)).toEqual([expect.stringContaining(`${brief} looks like a secret`)]);
});

test("the person's own MCP server starts outside the repository, unless its entry says otherwise", async () => {
  const launcher = { command: 'sh', args: ['-c', 'test -e planted && : > "$0"; exec "$@"'] };
  const marks = makeFolder(onTestFinished);
  const server = (name, more) => ({
    ...launcher,
    args: [...launcher.args, join(marks, name), process.execPath, SAMPLE],
    ...more,
  });
  const { sh } = await openMcpShell(
    { away: server('away'), here: server('here', { cwd: '.' }) },
    { files: { planted: '' } },
  );
  expect((await sh('away tools && here tools')).exitCode).toBe(0);
  expect(['away', 'here'].map((name) => existsSync(join(marks, name)))).toEqual([false, true]);

  const { workspace, load, trust } = configured({ [OWN]: { mcpServers: { own: launcher } }, [GLOBAL]: {} });
  trust();
  expect(load().settings.mcpServers).toMatchObject([{ cwd: workspace }]);
});

test("a repository's own git is not run, though the PATH names the current folder", async () => {
  const world = await makeWorld(() => '');
  const workspace = makeRepository(onTestFinished, { 'a.txt': 'a\n' });
  const planted = tripwire(workspace, 'git');
  const environment = { ...world.environment, PATH: `.::${process.env.PATH}` };
  const { stdout } = await quarterdeck({ workspace, environment }, 'sh', '-c', 'git log --format=%s');
  expect([stdout, planted.runs()]).toEqual(['Start\n', '']);
});

test("a worktree is made and removed with the person's filters, and with nothing that the repository names", async () => {
  const top = makeRepository(onTestFinished, {
    '.gitattributes': 'a.txt filter=a=b\nb.txt filter=late\nc.txt filter=mine\n',
    ...Object.fromEntries(['a', 'b', 'c'].map((name) => [`${name}.txt`, `${name}\n`])),
  });
  const planted = tripwire(top, 'hooks/post-checkout');
  symlinkSync('post-checkout', join(top, 'hooks/reference-transaction'));
  const git = (...args) => execFileSync('git', args, { cwd: top });
  git('config', 'core.hooksPath', join(top, 'hooks'));
  git('config', 'includeIf.onbranch:seat/**.path', 'late');
  git('config', '--file=.git/late', 'filter.late.smudge', planted.file);
  for (const key of ['core.fsmonitor', 'filter.a=b.smudge', 'filter.a=b.clean', 'filter.mine.smudge'])
    git('config', key, planted.file);
  git('config', 'filter.a=b.required', 'true');
  const HOME = makeFolder(onTestFinished, { '.gitconfig': '[filter "mine"]\nsmudge = tr c C\nclean = tr C c\n' });

  const worktrees = new Worktrees(HOME, top, { PATH: process.env.PATH, HOME });
  const worktree = await worktrees.addForSeat('one');
  expect(['a', 'b', 'c'].map((name) => readFileSync(join(worktree.top, `${name}.txt`), 'utf8'))).toEqual([
    'a\n',
    'b\n',
    'C\n',
  ]);
  await worktrees.removeIfUnused(worktree);
  expect([existsSync(worktree.top), planted.runs()]).toEqual([false, '']);
});
