import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { numbered, snapshot } from '../changes/staging.ts';
import { quarterdeck } from '../support/command-line.ts';
import { git, makeFolder } from '../support/folders.ts';
import { openProject } from './project.ts';

const TOKEN = `ghp_${'a1B2c3D4e5'.repeat(4)}`;

test('the staged work alone goes on a new branch, as the person, and their folder, index and HEAD stay', async () => {
  const files = { 'a.txt': numbered(), 'old/gone': 'x', tool: 'x', '.gitignore': '*.log\n', mine: '1' };
  const project = await openProject(files, { reply: 'Line two is renamed. The edits are staged.' });
  const { inGit, top } = project;
  project.write({ 'a.txt': numbered({ 9: 'mine' }), mine: '2', untracked: '3' });
  inGit('add', 'mine');
  const script = `sed -i 's/line 2/two/' a.txt; rm -r old; echo f > old; chmod +x tool; ln -s a.txt link; echo > ':é "q"'; echo > x.log`;
  await project.stage(script, 'rename line two. Keep it short.');
  const before = snapshot(top);

  const plan = await project.plan();
  expect(snapshot(top)).toEqual(before);
  expect(plan).toMatchObject({ branch: 'rename-line-two', obstacle: null, warnings: [] });
  expect(plan.notes[0]).toMatch(/edits to a.txt, mine and untracked are left out, though agents and checks run with/);
  expect(await project.ship()).toMatchObject({ branch: 'rename-line-two', failure: null, pushedTo: null });

  expect(inGit('log', '-1', '--format=%an %ae %cn%n%B', plan.branch)).toBe(
    'Ada ada@example.com Ada\nRename line two\n\nrename line two. Keep it short.\n\nLine two is renamed.',
  );
  expect(inGit('ls-tree', '-rz', '--format=%(objectmode) %(objectsize)', plan.branch).split('\0')).toEqual([
    '100644 6',
    '100644 1',
    '100644 68',
    '120000 5',
    '100644 1',
    '100644 2',
    '100755 1',
    '',
  ]);
  expect(project.show(`${plan.branch}:a.txt`)).toBe(numbered({ 2: 'two' }));
  const outsideStore = (all) => Object.entries(all).filter(([path]) => !/^\.git\/objects|rename-line-two/.test(path));
  expect(outsideStore(snapshot(top))).toEqual(outsideStore(before));
  expect((await project.plan()).obstacle).toMatch(/already has all of the work/);
});

test('work that cannot be parted from an uncommitted edit is refused, or takes that edit when told to', async () => {
  const project = await openProject({ a: numbered(), b: 'b' });
  project.write({ a: numbered({ 2: 'mine' }), draft: 'mine\n', b: 'unrelated' });
  await project.stage("sed -i 's/mine/both/' a draft");
  await expect(project.ship()).rejects.toThrow(
    /cannot be parted from your uncommitted edits to a and draft. Commit those/,
  );
  expect(project.inGit('branch')).toBe('* main');
  await project.ship({ branch: 'b', withEdits: true });
  expect([project.changed('refs/heads/b'), project.show('b:a')]).toEqual([
    ['M\ta', 'A\tdraft'],
    numbered({ 2: 'both' }),
  ]);
});

test('a file that the person deleted without committing is not lost to a staged folder of its name', async () => {
  const project = await openProject({ a: 'file' });
  rmSync(join(project.top, 'a'));
  await project.stage('mkdir a; echo > a/b');
  await expect(project.ship()).rejects.toThrow(/conflicts with what main \(\w+\) has in a\./);
});

test('a further commit holds what changed since, and keeps what the person did on the branch', async () => {
  const project = await openProject({ a: numbered(), b: 'b\n' });
  const { inGit } = project;
  await project.stage("sed -i 's/line 2/two/' a; echo new > b");
  await project.ship({ branch: 'fix' });
  expect(await project.status()).toMatchObject({ branch: 'fix', hasChanged: false });

  const tree = join(makeFolder(onTestFinished), 'tree');
  inGit('worktree', 'add', '-q', tree, 'fix');
  execFileSync('sed', ['-i', 's/line 9/nine/', join(tree, 'a')]);
  git(tree, 'commit', '-qa', '--amend', '-m', 'Amended');
  await project.stage("sed -i 's/two/second/' a; echo b > b", 'Say second');
  expect((await project.status()).hasChanged).toBe(true);
  await expect(project.ship()).rejects.toThrow(`fix is checked out in ${tree}`);

  inGit('worktree', 'remove', tree);
  expect((await project.plan()).warnings).toEqual([expect.stringMatching(/takes back the branch's change to b,/)]);
  await project.ship();
  expect(inGit('log', '--format=%s', 'fix')).toBe('Say second\nAmended\nStart');
  expect([project.show('fix:a'), project.show('fix:b')]).toEqual([numbered({ 2: 'second', 9: 'nine' }), 'b\n']);

  // The person drops every commit, and the next one has the whole work again.
  inGit('branch', '-f', 'fix', 'main');
  await project.ship({ branch: 'fix' });
  expect(project.show('fix:a')).toBe(numbered({ 2: 'second' }));
});

test.each(['applied', 'checked out'])('work that was %s stays on the branch at the next commit', async (way) => {
  const project = await openProject({ a: 'a\n', b: 'b\n' });
  await project.stage('echo new > a');
  await project.ship({ branch: 'fix' });
  if (way === 'applied') await project.invoke('changes.apply', { id: project.id });
  else project.inGit('switch', '-q', 'fix');
  expect((await project.status()).hasChanged).toBe(false);
  await project.stage('echo new > b');
  project.inGit('switch', '-qf', 'main');
  await project.ship();
  expect(project.changed('fix')).toEqual(['M\tb']);
});

test('a long title is cut to a name that ends on a word of its own', async () => {
  const project = await openProject({ a: 'a' });
  await project.stage('echo > b', 'Make the documentation agree with the implementation');
  expect((await project.plan()).branch).toBe('make-the-documentation-agree');
});

test('a name that is taken or invalid is refused, and so is a plan that has gone stale', async () => {
  const project = await openProject({ a: 'a' });
  await project.stage('echo > b');
  project.inGit('branch', 'change-it');
  project.inGit('push', '-q', 'origin', 'main:theirs');
  for (const branch of ['main', 'Main', 'main/sub', 'theirs'])
    await expect(project.ship({ branch })).rejects.toThrow('which Quarterdeck did not make');
  for (const branch of ['a b', '-f', 'HEAD', 'a..b', '@{-1}'])
    await expect(project.ship({ branch })).rejects.toThrow('Git does not allow');
  const { stamp, branch } = await project.plan();
  expect(branch).toBe('change-it-2');
  await project.stage('echo more > b');
  await expect(project.invoke('shipping.ship', { id: project.id, stamp })).rejects.toThrow('after you last looked');

  await project.ship({ branch: 'fix' });
  project.inGit('branch', '-D', 'fix');
  project.inGit('branch', 'fix');
  await expect(project.ship({ branch: 'fix' })).rejects.toThrow('which Quarterdeck did not make');
});

test("line ends and filters follow the person's attributes, and never the staged ones", async () => {
  const project = await openProject({ '.gitattributes': '*.up filter=upper\n', 'dos.txt': 'a\r\n', 'unix.txt': 'a\n' });
  const hasRun = project.trap('evil');
  for (const setting of [
    ['core.autocrlf', 'true'],
    ['filter.upper.clean', 'tr a-z A-Z'],
    ['filter.evil.clean', './evil'],
  ])
    project.inGit('config', ...setting);
  project.write({ 'unix.txt': 'a\r\n' });
  await project.stage(
    "printf 'b\\r\\n' | tee -a dos.txt unix.txt; echo low > x.up; echo '* filter=evil' >> .gitattributes",
  );
  await project.ship({ branch: 'b' });
  expect(['dos.txt', 'unix.txt', 'x.up'].map((path) => project.show(`b:${path}`))).toEqual([
    'a\r\nb\r\n',
    'a\nb\n',
    'LOW\n',
  ]);
  expect(hasRun()).toBe(false);
});

test('no hook runs on commit, ref update or push, and the plan names them', async () => {
  const project = await openProject({ a: 'a' });
  const [hasRun] = ['pre-commit', 'reference-transaction', 'pre-push', 'post-index-change'].map((name) =>
    project.trap(`.hooks/${name}`),
  );
  project.inGit('config', 'core.hooksPath', '.hooks');
  project.inGit('config', 'core.fsmonitor', '.hooks/pre-commit');
  await project.stage('echo > b');
  expect((await project.plan({ pullRequest: {} })).notes).toContainEqual(
    expect.stringMatching(/do not run.*: pre-commit, reference-transaction, pre-push\.$/),
  );
  expect([(await project.ship({ pullRequest: {} })).isOpened, hasRun()]).toEqual([true, false]);
  project.inGit('branch', 'by-hand');
  expect(hasRun()).toBe(true);
});

test('the commit is signed when the person signs theirs, and is not made when signing fails', async () => {
  const project = await openProject({ a: 'a' });
  const key = join(project.home, 'key');
  for (const setting of [
    ['commit.gpgSign', 'yes'],
    ['gpg.format', 'ssh'],
    ['user.signingKey', key],
  ])
    project.inGit('config', ...setting);
  await project.stage('echo > b');
  await expect(project.ship({ branch: 'b' })).rejects.toThrow('"git commit-tree" failed');
  expect([project.inGit('branch'), await project.status()]).toEqual(['* main', null]);
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  await project.ship({ branch: 'b' });
  expect(project.inGit('cat-file', 'commit', 'b')).toContain('gpgsig -----BEGIN SSH SIGNATURE-----');
});

test('a package of a monorepo commits under its own folder, on a detached HEAD too', async () => {
  const files = { '.gitattributes': '*.txt text\n', 'pkg [1]/a.txt': 'a\n', 'pkg [1]/b': 'b\n', 'other/c': 'c' };
  const project = await openProject(files, { inner: 'pkg [1]' });
  project.inGit('switch', '-q', '--detach');
  await project.stage("printf 'b\\r\\n' >> a.txt; rm b");
  expect(await project.plan({ pullRequest: {} })).toMatchObject({ pullRequest: { base: 'main' }, warnings: [] });
  await project.ship({ branch: 'b' });
  expect([project.changed('b'), project.show('b:pkg [1]/a.txt')]).toEqual([
    ['M\tpkg [1]/a.txt', 'D\tpkg [1]/b'],
    'a\nb\n',
  ]);
});

test('a linked worktree commits on top of its own branch', async () => {
  const project = await openProject({ a: 'a' });
  const workspace = join(makeFolder(onTestFinished), 'tree');
  project.inGit('worktree', 'add', '-q', '-b', 'side', workspace);
  git(workspace, 'commit', '-q', '--allow-empty', '-m', 'Side');
  const { sessionId: id } = await project.invoke('sessions.create', { workspace });
  await project.say(id, '$ echo > b');
  await project.ship({ id, branch: 'b', message: '-m "Mine"' });
  expect(project.inGit('log', '--format=%s', 'b')).toBe('-m "Mine"\nSide\nStart');
});

test('a repository without commits gets its first, and a folder without git or an identity is told what to do', async () => {
  const project = await openProject({}, { isUnborn: true });
  await project.stage('echo > a');
  await expect(project.ship({ branch: 'main' })).rejects.toThrow('main is checked out');
  await project.ship({ branch: 'b' });
  expect([project.changed('b'), project.inGit('status', '-sb')]).toEqual([['A\ta'], '## No commits yet on main']);
  rmSync(join(project.home, '.gitconfig'));
  await expect(project.ship({ branch: 'c' })).rejects.toThrow('Set user.name and user.email');
  rmSync(join(project.top, '.git'), { recursive: true });
  await expect(project.plan()).rejects.toThrow('in no git repository');
});

test('after a crash around the ref update, the commit counts exactly if the branch has it', async () => {
  const project = await openProject({ a: 'a' });
  await project.stage('echo > b');
  const { commit } = await project.ship({ branch: 'fix' });
  project.store.run('UPDATE commits SET is_on_branch = 0');
  project.inGit('branch', '-D', 'fix');
  expect(await project.status()).toBeNull();
  project.inGit('branch', 'fix', commit);
  expect(await project.status()).toMatchObject({ commit, hasChanged: false });
  await project.stage('echo > c');
  await project.ship({ branch: 'fix' });
  expect(project.changed('fix')).toEqual(['A\tc']);
});

test('a secret is taken out of the drafts, refused in typed text, and announced in a file', async () => {
  const project = await openProject({ a: 'a' }, { reply: 'It was MASKED_SECRET_0123abcd.' });
  await project.stage(`echo ${TOKEN} > config.js`, `Use ${TOKEN} to sign in`);
  const plan = await project.plan({ pullRequest: {} });
  expect(JSON.stringify(plan)).not.toMatch(/a1b2c3|MASKED/i);
  expect(plan.commit.message).toBe('Use (secret) to sign in\n\nIt was (secret).');
  expect(plan.warnings).toEqual(['The commit may publish a secret, or the mask of one, in config.js.']);
  await expect(project.ship({ message: TOKEN })).rejects.toThrow('The message holds a secret');
});

test('no agent has a way to commit or push', async () => {
  const project = await openProject({ a: 'a' });
  await project.stage(`echo > b; for verb in commit pr; do changes $verb ${project.id} --yes; echo "$verb $?"; done`);
  expect(project.server.requests.at(-1).last.text).toMatch(/commit [1-9]\d*\npr [1-9]/);
  expect([project.inGit('branch'), project.ghCall()]).toEqual(['* main', false]);
});

test('a commit covers only the diffs that were shown, though planning merges in edits of the folder', async () => {
  const project = await openProject({ a: '1\n2\n3\n4\n5\n' });
  await project.stage('sed -i s/1/one/ a');
  const { files } = await project.invoke('changes.view', { id: project.id });
  project.write({ a: '1\n2\n3\n4\nfive\n' });
  const { seen } = await project.plan({ seen: files.map(({ path, stamp }) => [path, stamp]) });
  expect(await project.plan({ seen })).toMatchObject({ obstacle: null });
  await project.stage('sed -i s/one/uno/ a; echo > b');
  await expect(project.plan({ seen })).rejects.toThrow('a, b changed after you last looked');
});

test('applied work that a commit lacks is named, with the way to include it', async () => {
  const project = await openProject({ a: 'a' });
  const undo = 'undo the apply first.';
  await project.stage('echo > a; echo > b');
  await project.invoke('changes.apply', { id: project.id, paths: ['a'] });
  expect(await project.plan()).toMatchObject({
    warnings: [expect.stringMatching(`lacks what you applied to a\\..*${undo}$`)],
    appliedIn: project.id,
  });
  await project.invoke('changes.apply', { id: project.id });
  expect(await project.plan()).toMatchObject({
    obstacle: expect.stringMatching(`^The work was applied.*with git.*${undo}$`),
    appliedIn: project.id,
  });
});

test.each([
  ['the committed work', 'true', false],
  ['a further file', 'echo > b', true],
  ['a further edit', "sed -i 's/line 9/nine/' a", true],
])('after an apply of %s, the status says whether the commit has it', async (_, followUp, lacksApplied) => {
  const project = await openProject({ a: numbered() });
  await project.stage("sed -i 's/line 2/two/' a; mkdir new; echo > new/c");
  await project.ship({ pullRequest: {} });
  await project.stage(followUp);
  await project.invoke('changes.apply', { id: project.id });
  expect(await project.status()).toMatchObject({ hasChanged: false, lacksApplied });
  expect((await project.plan()).obstacle).toMatch(
    lacksApplied ? /undo the apply first/ : /already has all of the work/,
  );
  expect((await project.plan({ pullRequest: {} })).warnings).toHaveLength(Number(lacksApplied));
  await project.invoke('changes.undo', { id: project.id });
  expect(await project.status()).toMatchObject({ hasChanged: lacksApplied, lacksApplied: false });
});

test('a commit is not said to lack what won a conflict, or what the person has committed on its branch', async () => {
  const project = await openProject({ a: numbered() });
  const { id } = project;
  await project.stage("sed -i 's/line 2/two/' a");
  await project.ship({ branch: 'fix' });
  project.write({ a: numbered({ 2: 'mine' }) });
  await quarterdeck(project, 'changes', 'resolve', id, 'a', '--theirs');
  await project.invoke('changes.apply', { id });
  expect([project.read('a'), (await project.status()).lacksApplied]).toEqual([project.show('fix:a'), false]);

  project.inGit('switch', '-qf', 'fix');
  await project.stage("sed -i 's/line 9/nine/' a");
  await project.invoke('changes.apply', { id });
  expect((await project.status()).lacksApplied).toBe(true);
  project.inGit('commit', '-qam', 'By hand');
  expect((await project.status()).lacksApplied).toBe(false);
});

test('a message does not repeat a first line that is its subject', async () => {
  const project = await openProject({ a: '1\n' }, { reply: 'Done.' });
  await project.stage('echo 2 > a', 'Fix two faults\n\n- One\n- Two');
  expect((await project.plan()).commit.message).toBe('Fix two faults\n\n- One\n- Two\n\nDone.');
});

test('an edit that was included is not called left out, and a further commit repeats no earlier claim', async () => {
  const project = await openProject({ a: '1\n' }, { reply: 'It has three. All tests pass.' });
  project.write({ a: '1 2\n' });
  await project.stage('sed -i "s/$/ 3/" a', 'Add three');
  expect((await project.plan()).commit.message).toBe('Add three\n\nIt has three.');
  await project.ship({ withEdits: true });
  await project.stage('', '$ echo > b');
  const { notes, commit, pullRequest } = await project.plan({ pullRequest: {} });
  expect([notes, commit.message]).toEqual([[], 'Update b']);
  expect(pullRequest.body).not.toContain('pass');
  project.write({ a: '1 2\n', c: '' });
  expect((await project.plan()).notes).toEqual([expect.stringContaining('edits to c are left out')]);
});
