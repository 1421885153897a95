import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { fetchedPrograms } from '../../src/main/tools/real-shell/sandbox/bubblewrap.ts';
import { seatbeltArguments } from '../../src/main/tools/real-shell/sandbox/seatbelt.ts';
import { linkTo } from '../../src/main/core/files/version.ts';
import { makeFolder, writeFiles } from '../support/folders.ts';
import { allVariables, file, onEachRoute, openSandbox, shown, spawnJobs, writePrograms } from './support.ts';

const NOBODY = 65_534;
const HOME_FILES = {
  '.ssh/id_ed25519': 'SECRET',
  'notes.txt': 'SECRET',
  '.cargo/credentials.toml': 'token = "SECRET"',
  '.cargo/config.toml':
    '[registries.own]\nindex = "sparse+https://crates.test/"\ntoken = "SECRET"\n[env]\nA = "SECRET"',
  '.cargo/registry/crate': 'a crate',
  '.npmrc': 'registry=https://npm.test/\r\n//npm.test/:_authToken=SECRET\r\n@a:registry=https://me:SECRET@npm.test/',
  '.m2/settings.xml': 'SECRET',
  '.m2/repository/jar': 'a jar',
  '.gitconfig': '[user]\nname = Ann\n[http]\nextraHeader = SECRET',
  '.local/share/keyrings/login': 'SECRET',
  '.local/bin/.env': 'SECRET',
  'tools/own/lib/data': 'a library',
  'tools/own/etc/settings': 'SECRET',
  'Downloads/letter.txt': 'SECRET',
};

onEachRoute(({ isClone }) => {
  test('toolchains in the home folder work, and nothing else of it is there', async () => {
    const variables = { OPENAI_API_KEY: 'SECRET', HTTPS_PROXY: 'http://me:SECRET@proxy.test' };
    const { run, userHome, environment } = openSandbox({}, { homeFiles: HOME_FILES, variables });
    writePrograms(userHome, {
      'tools/own/bin/linked': 'cat "$(dirname "$(readlink -f "$0")")/../lib/data"',
      '.local/bin/local': 'echo local',
      'Downloads/loose': 'echo loose',
    });
    symlinkSync(join(userHome, 'tools/own/bin/linked'), join(userHome, '.local/bin/linked'));
    environment.PATH += `:${userHome}/.local/bin:${userHome}/Downloads:${userHome}`;
    // On macOS a link can be followed without the right to read it, which the stand-in cannot copy.
    if (isClone) environment.PATH += `:${userHome}/tools/own/bin`;

    const { stdout } = await run(
      `linked; env local; loose; git config user.name; grep -Rh "" ~/; ${allVariables(isClone)}`,
    );
    for (const seen of [
      'a librarylocal\nloose\nAnn\n',
      'a crate',
      'a jar',
      'https://crates.test/',
      'registry=https://npm.test/',
    ])
      expect(stdout).toContain(seen);
    expect(stdout).not.toMatch(/SECRET|the database/);
  });

  test('the workspace’s secrets are absent unless allowed, and git works without its settings', async () => {
    const { run, folder } = openSandbox({ '.env.example': 'example', '.gitignore': '.env\nout' });
    writeFiles(folder, { '.env': 'SECRET', 'out/copy/.env': 'SECRET', 'test.pem': 'allowed' });
    execFileSync('git', ['remote', 'add', 'origin', 'https://me:SECRET@git.test/a'], { cwd: folder });
    writeFiles(folder, {
      '.git/modules/logs/HEAD': '',
      '.git/modules/logs/config': 'url = https://me:SECRET@git.test/b',
    });
    const { stdout } = await run('grep -rh SECRET .; cat .env.example test.pem; git log --format=%s', {
      allowedSecrets: ['test.pem'],
    });
    expect(stdout).toBe('exampleallowedStart\n');
  });

  test('a rustup outside the home folder has the folders that it insists on', async () => {
    const rustup = makeFolder(onTestFinished, { 'toolchains/stable': '', 'update-hashes/stable': '', other: '' });
    const { run } = openSandbox({}, { variables: { RUSTUP_HOME: rustup } });
    expect((await run('ls "$RUSTUP_HOME"')).stdout).toBe('toolchains\nupdate-hashes\n');
  });

  test('a program named in the repository’s settings is never run', async () => {
    const { run, folder, userHome } = openSandbox({ 'out/a': '' });
    writeFiles(folder, { '.gitignore': 'out' });
    execFileSync('git', ['config', 'core.fsmonitor', `touch '${userHome}/ran'`], { cwd: folder });
    expect(shown((await run('echo b > out/a', { allowedSecrets: ['.git/config'] })).edits)).toEqual({
      'out/a': ' > b',
    });
    expect(existsSync(join(userHome, 'ran'))).toBe(false);
  });

  test('a linked worktree under the home folder reads its history, whatever its path holds', async () => {
    const { run, folder: main, userHome } = openSandbox({ a: 'old' });
    const folder = join(userHome, 'wörk, a:b\\c');
    execFileSync('git', ['worktree', 'add', '--quiet', folder, '-b', 'side'], { cwd: main });
    const script = `git branch --show-current; echo new > ${isClone ? '$WORKSPACE' : '/workspace'}/a; git status --short; git branch other`;
    const { stdout, stderr, edits } = await run(script, { folder });
    expect([stdout, shown(edits)]).toEqual(['side\n M a\n', { a: 'old > new' }]);
    expect(stderr).toContain('branches and tags made here are not kept');
    expect(execFileSync('git', ['branch', '--list', 'other'], { cwd: main }).toString()).toBe('');
  });

  test('a package of a larger repository sees the rest of it, and changes only its own files', async () => {
    const { run, folder } = openSandbox({ '.gitignore': 'app/out', 'app/a': '', 'other/b': '' });
    writeFiles(folder, { 'node_modules/dep': 'hoisted\n' });
    writeFiles(folder, { 'other/.env': 'SECRET' });
    const script =
      'cat ../node_modules/dep; ls -A ../other; git status --short .; touch out; echo new | tee a > ../other/b';
    const { stdout, stderr, edits } = await run(script, { folder: join(folder, 'app') });
    expect([stdout, shown(edits)]).toEqual(['hoisted\nb\n', { a: ' > new' }]);
    expect(stderr).toBe('quarterdeck: The change to ../other/b was not kept: it is outside the workspace.\n');
  });

  test('nothing is written through a staged link', async () => {
    const outside = makeFolder(onTestFinished);
    const { stdout } = await openSandbox().run('ls', { staged: { link: linkTo(outside), 'link/a': file('a') } });
    expect([stdout, readdirSync(outside)]).toEqual(['link\n', []]);
  });

  test('the network is its own loopback unless granted, and a socket file is out of reach either way', async () => {
    const { run, folder, environment } = openSandbox();
    environment.PATH += `:${dirname(process.execPath)}`;
    const servers = [createServer().listen(0, '127.0.0.1'), createServer().listen(join(folder, 'socket'))];
    await Promise.all(servers.map((server) => once(server, 'listening')));
    onTestFinished(() => servers.forEach((server) => server.close()));
    const program = `const net = require('net');
    const reaches = (...to) => new Promise((say) => net.connect(...to, () => say(true)).on('error', () => say(false)));
    net.createServer().listen(0, '127.0.0.1', async function () {
      const ports = [this.address().port, ${servers[0].address().port}];
      console.log(...(await Promise.all([...ports.map((port) => reaches(port, '127.0.0.1')), reaches('socket')])));
      process.exit();
    });`;
    // By name, since a clone respells a path under /tmp, where a checkout may lie.
    const argv = ['node', '-e', program];
    expect((await run('', { argv })).stdout).toBe('true false false\n');
    expect((await run('', { argv, network: true })).stdout).toBe('true true false\n');
  });
});

const users =
  process.getuid() === 0
    ? [
        ['root', undefined],
        ['another user', NOBODY],
      ]
    : [['this user', undefined]];

test.each(users)('as %s, a program has no privilege and writes only its view', async (_, uid) => {
  const world = openSandbox(
    { a: 'old', gone: '', '.env': 'SECRET', 'd/x': 'x', '.gitignore': 'out' },
    { homeFiles: HOME_FILES },
  );
  const { folder, userHome, home } = world;
  if (uid && existsSync(fetchedPrograms())) {
    // The one that set-up fetched is closed to other users.
    cpSync(dirname(fetchedPrograms()), join(userHome, 'bubblewrap'), { recursive: true, dereference: true });
    world.environment.PATH = `${userHome}/bubblewrap/bin:${world.environment.PATH}`;
  }
  if (uid) execFileSync('chown', ['-R', `${uid}:${uid}`, folder, userHome]);
  const scripts = [
    `id -u; grep -E '^(Cap...|NoNewPrivs|Seccomp):' /proc/self/status | cut -f2; ls /proc | grep -c '^[0-9]'
     for path in / /usr /etc /etc/passwd /dev /var/quarterdeck/objects /var/quarterdeck/control /proc/sys/kernel/core_pattern; do test -w $path && echo writes $path; done
     for path in /run /etc/shadow .env ~/.ssh ~/.quarterdeck; do test -e "$path" && echo sees $path; done`,
    [
      `echo new > a; rm -r d; mkdir d; touch .git/new ~/new ~/.cargo/registry/new; mkdir -p out/shut; touch out/shut/x; chmod 0 out/shut; ls gone`,
      { staged: { gone: null } },
    ],
    'ls out/shut ~/.cargo/registry/new',
  ];
  const [[first, second, third]] = await once(spawnJobs(world, scripts, uid), 'message');
  // conda-forge's build leaves capabilities 37 to 40 in the bounding set, where no-new-privileges keeps them out of reach.
  const capabilities = '(0{16}\n){3}0{5}(00|1e)0{9}\n0{16}';
  expect(first.stdout).toMatch(new RegExp(`^${uid ?? process.getuid()}\n${capabilities}\n1\n2\n[3-4]\n$`));
  expect([second.exitCode, shown(second.edits)]).toEqual([2, { a: 'old > new', 'd/x': 'x > nothing' }]);
  expect(third).toMatchObject({ exitCode: 0, stderr: '' });
  expect(['new', '.cargo/registry/new'].filter((path) => existsSync(join(userHome, path)))).toEqual([]);
  expect(existsSync(join(folder, '.git/new'))).toBe(false);
  expect(readdirSync(join(home, 'cache'))).toEqual(['tidied']);
});

test('a workspace that holds the home folder, or Quarterdeck’s, is refused', async () => {
  const { run, userHome, environment } = openSandbox();
  await expect(run('true', { folder: userHome })).rejects.toThrow('holds your home folder');
  environment.HOME = makeFolder(onTestFinished);
  await expect(run('true', { folder: userHome })).rejects.toThrow('Move QUARTERDECK_HOME');
});

test('the macOS profile denies by default, and no path is part of its text', () => {
  const odd = '/Users/a") (allow default) ("';
  const access = { readable: [], withheld: ['/home'], writable: [odd], frozen: [], network: false };
  const args = seatbeltArguments(access);
  const profile = args.at(-1);
  const name = args.find((word) => word.endsWith(`=${odd}`)).split('=')[0];
  expect(profile).toMatch(/^\(version 1\)\n\(deny default\)\n/);
  expect(profile).toContain(`file-write* file-map-executable (subpath (param "${name}")))`);
  expect(profile).not.toMatch(/allow default|remote ip|deny file-write/);
  expect(seatbeltArguments({ ...access, network: true }).at(-1)).toContain('(remote ip "*:*")');
});
