import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { cleanSettings } from '../../src/main/tools/real-shell/sandbox/credentials.ts';
import { git, makeFolder, writeFiles } from '../support/folders.ts';
import { file, openSandbox, shown, writePrograms } from './support.ts';

const SITE = 'lib/python3.12/site-packages';

function link(target, path) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

describe('settings', () => {
  test.each([
    [
      '.npmrc',
      '\uFEFFignore-scripts=true\r\n; _auth=SECRET\r\n//a.test:8/:_authToken = SECRET\r\n@auth0:registry="https://me:SECRET@a.test/"',
      'ignore-scripts=true\n@auth0:registry="https://a.test/"\n',
    ],
    ['.yarnrc', '"//a.test/:_authToken" "SECRET"\nregistry "https://a.test" # SECRET', 'registry "https://a.test"\n'],
    [
      '.yarnrc.yml',
      'nodeLinker: pnp\nnpmRegistries:\n  //a.test:\n    npmAuthToken: >-\n      SECRET',
      'nodeLinker: pnp\nnpmRegistries:\n  //a.test: {}\n',
    ],
    [
      'pip.conf',
      '[global]\nextra-index-url =\n  https://SECRET@a.test/simple\n  https://b.test/?k=SECRET\nproxy: me:SECRET@p.test:80',
      '[global]\nextra-index-url =\n  https://a.test/simple\n  https://b.test/\nproxy: p.test:80\n',
    ],
    ['uv.toml', '[[index]]\nurl = "https://me:SE@CRET@a.test"\npassword = 1234', '[[index]]\nurl = "https://a.test"\n'],
    ['.condarc', 'channels: [https://a.test/t/SECRET/own]', 'channels:\n  - https://a.test/own\n'],
  ])('%s loses its credentials and nothing else', (name, text, clean) => {
    expect(cleanSettings(name, text)).toMatchObject({ text: clean, heldCredentials: true });
  });

  test('a project’s own are there without credentials, and are never written back', async () => {
    const { run, folder, userHome } = openSandbox({}, { homeFiles: { private: 'a=SECRET' } });
    writeFiles(folder, {
      '.npmrc': `ignore-scripts=true\n_authToken=SECRET\ncafile=${userHome}/private`,
      'a/.yarnrc.yml': 'nodeLinker: pnp\nnpmAuthToken: SECRET',
      'b/.yarnrc.yml': '# As it is.\n',
    });
    link(join(userHome, 'private'), join(folder, 'b/.npmrc'));
    const script = 'head -1 .npmrc; cat */.yarnrc.yml; grep -Rsh SECRET . ~; echo x | tee .npmrc > a/.yarnrc.yml';
    const { stdout, stderr, edits } = await run(script);
    expect([stdout, edits.size]).toEqual(['ignore-scripts=true\nnodeLinker: pnp\n# As it is.\n', 0]);
    expect(stderr.match(/it is a secret file/g)).toHaveLength(2);
    expect((await run('head -1 .npmrc')).stdout).toBe('ignore-scripts=true\n');
  });

  test('a company’s registry, certificates and wheels reach the tools, from files and from variables', async () => {
    const homeFiles = {
      '.npmrc': 'cafile=~/company/ca.pem\nsave-exact=true',
      'company/ca.pem': 'authority\n',
      'company/client.pem': 'SECRET',
      'wheels/a.whl': 'wheel\n',
      'elsewhere/uv/uv.toml': 'native-tls = true',
    };
    const variables = {
      UV_INDEX: 'https://me:SECRET@a.test/',
      UV_INDEX_A_PASSWORD: 'SECRET',
      CARGO_REGISTRY_TOKEN: 'SECRET',
    };
    const { run, environment, userHome } = openSandbox({}, { homeFiles, variables });
    Object.assign(environment, {
      PIP_FIND_LINKS: join(userHome, 'wheels'),
      PIP_CLIENT_CERT: join(userHome, 'company/client.pem'),
      XDG_CONFIG_HOME: join(userHome, 'elsewhere'),
    });
    const script =
      'cat ~/company/* "$PIP_FIND_LINKS"/* ~/.config/uv/*; tail -1 ~/.npmrc; echo $UV_INDEX $CI; env | grep SECRET';
    expect((await run(script)).stdout).toBe('authority\nwheel\nnative-tls = true\nsave-exact=true\nhttps://a.test/\n');
  });

  test('a tracked .npmrc counts as withheld only if it has lost something', async () => {
    const { run } = openSandbox({ '.npmrc': 'save-exact=true', 'a/.npmrc': '_auth=SECRET' });
    expect(await run('cat .npmrc a/.npmrc')).toMatchObject({ stdout: 'save-exact=true\n', withheld: ['a/.npmrc'] });
  });

  test('a token that they refer to is set but empty, and a repository can ask for no variable', async () => {
    const variables = { NPM_TOKEN: 'SECRET', DATABASE: 'SECRET', MIRROR: 'https://a.test', PIP_CACHE_DIR: '/dev/null' };
    const files = { '.yarnrc.yml': 'npmAuthToken: ${NPM_TOKEN}\nother: ${DATABASE}' };
    const { run } = openSandbox(files, { variables, homeFiles: { '.npmrc': 'registry=${MIRROR}' } });
    expect((await run('echo "${NPM_TOKEN-unset},${DATABASE-unset},$MIRROR"')).stdout).toBe(',unset,https://a.test\n');
  });

  test('a secret in a folder whose name is not UTF-8 is absent', async () => {
    const { run, folder } = openSandbox();
    const odd = Buffer.concat([Buffer.from(`${folder}/caf`), Buffer.of(0xe9)]);
    mkdirSync(odd);
    for (const name of ['/.env', '/plain']) writeFileSync(Buffer.concat([odd, Buffer.from(name)]), '');
    expect((await run('ls -A caf*')).stdout).toBe('plain\n');
  });
});

describe('what lies outside the project', () => {
  test('its Python environment works unactivated, with editable installs, and takes installs until the person’s own', async () => {
    const { run, folder, userHome } = openSandbox();
    const environment = join(userHome, '.virtualenvs/own');
    writeFiles(userHome, { 'library/code.py': 'library\n', 'library/deep/.env': 'SECRET', 'other/code.py': 'SECRET' });
    writeFiles(userHome, { '.venvs/other/pyvenv.cfg': '', [`.venvs/other/${SITE}/a.pth`]: `${userHome}/other` });
    writeFiles(environment, { 'pyvenv.cfg': '', [`${SITE}/a.pth`]: `${folder}/src\n${folder}\n${userHome}/library\n` });
    writePrograms(environment, { 'bin/tool': 'cat ~/library/code.py' });
    const site = `~/.virtualenvs/own/${SITE}`;
    const { stdout } = await run(`~/.virtualenvs/own/bin/tool; grep -rh SECRET ~; touch ${site}/added`);
    expect([stdout, existsSync(join(environment, SITE, 'added'))]).toEqual(['library\n', false]);
    expect((await run(`ls ${site}`, { cacheKey: 'child', inherits: ['test'] })).stdout).toBe('a.pth\nadded\n');
    writeFiles(environment, { [`${SITE}/theirs`]: '' });
    expect((await run(`ls ${site}`)).stdout).toBe('a.pth\ntheirs\n');
  });

  test('a linked tool finds its packages, and a repository cannot choose what is shown', async () => {
    const { run, folder, userHome, environment } = openSandbox();
    writeFiles(userHome, {
      'tools/node_modules/helper/text': 'helper\n',
      'linked/package.json': 'linked\n',
      'linked/.env': 'SECRET',
      'private/package.json': 'SECRET',
    });
    writePrograms(userHome, { 'tools/node_modules/tool/cli': 'cat "$(dirname "$(readlink -f "$0")")/../helper/text"' });
    link('../tool/cli', join(userHome, 'tools/node_modules/.bin/tool'));
    link(join(userHome, 'linked'), join(folder, 'node_modules/@own/linked'));
    link(join(userHome, 'private'), join(folder, 'app/node_modules/private'));
    git(folder, 'add', '--force', 'app');
    environment.PATH += `:${userHome}/tools/node_modules/.bin`;
    const script = 'tool; cat ../node_modules/@own/linked/package.json; grep -rh SECRET ~';
    expect((await run(script, { folder: join(folder, 'app') })).stdout).toBe('helper\nlinked\n');
  });

  test('caches in the home folder last, and pass to those that inherit', async () => {
    const { run } = openSandbox();
    const caches = '~/.cache/pip/a ~/.cache/any-tool/a ~/.yarn/berry/a ~/.npm/_npx/a';
    await run(`for file in ${caches}; do mkdir -p "\${file%/a}"; printf x > "$file"; done`);
    expect((await run(`cat ${caches}`, { cacheKey: 'later', inherits: ['test'] })).stdout).toBe('xxxx');
  });
});

describe('renaming a folder', () => {
  const files = { 'a/one/x': 'x', 'a/two/y': 'y', 'a/three/z': 'z', '.gitignore': 'out' };
  const rename = (names) =>
    `'${process.execPath}' -e 'for (const name of process.argv.slice(1)) fs.renameSync(name, name + "2")' ${names}`;
  const open = () => openSandbox(files, { variables: { PATH: `${dirname(process.execPath)}:/usr/bin:/bin` } });

  test('works from any folder and in a loop, and the script seems to run once', async () => {
    const script = `mkdir out && echo once >> log && cd a && ${rename('one two three')} && ls`;
    const { stdout, stderr, edits } = await open().run(script, { staged: { 'a/one/x': file('staged') } });
    expect([stdout, stderr]).toEqual(['one2\nthree2\ntwo2\n', '']);
    expect(shown(edits)).toMatchObject({
      log: 'nothing > once',
      'a/one2/x': 'nothing > staged',
      'a/two/y': 'y > nothing',
    });
  });

  test('works where the error names no folder', async () => {
    const { exitCode, edits } = await open().run(`perl -e 'rename "a/two", "b" or die $!'`);
    expect([exitCode, [...edits.keys()].toSorted((one, other) => one.localeCompare(other))]).toEqual([
      0,
      ['a/two', 'a/two/y', 'b', 'b/y'],
    ]);
  });

  test('a job with the network is not run twice, and is told what to do', async () => {
    const { exitCode, stderr } = await open().run(rename('a'), { network: true });
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining('start with: mv FOLDER FOLDER.tmp')]);
  });
});

describe('git’s layouts', () => {
  const cloned =
    (...options) =>
    (origin, folder) =>
      git(origin, 'clone', '--quiet', ...options, `file://${origin}`, folder);
  const layouts = {
    'a shallow clone': cloned('--depth=1'),
    'a sparse partial clone': cloned('--sparse', '--filter=blob:none'),
    'a clone with a reference': (origin, folder) => cloned(`--reference=${origin}`)(origin, folder),
    'a clone with a relative reference': (origin, folder) => {
      git(origin, 'clone', '--quiet', '--bare', origin, `${folder}.git`);
      cloned(`--reference=${folder}.git`)(origin, folder);
      writeFiles(folder, { '.git/objects/info/alternates': '../../../work.git/objects\n' });
    },
    'a separate git folder': (origin, folder) => cloned(`--separate-git-dir=${folder}.git`)(origin, folder),
    'a link for .git': (origin, folder) => {
      cloned()(origin, folder);
      execFileSync('mv', [join(folder, '.git'), `${folder}.git`]);
      link('../work.git', join(folder, '.git'));
    },
    'a worktree inside a bare repository': (origin, folder) => {
      cloned('--bare')(origin, folder);
      for (const name of ['own', 'other']) git(folder, 'worktree', 'add', '--quiet', name);
      writeFiles(folder, { 'other/.env': 'SECRET' });
      return join(folder, 'own');
    },
    'a repository with a submodule': (origin, folder) => {
      cloned()(origin, folder);
      git(folder, '-c', 'protocol.file.allow=always', 'submodule', '--quiet', 'add', origin, 'inner');
      git(folder, 'commit', '--quiet', '--message=Add');
    },
    'a submodule': (origin, folder) => {
      layouts['a repository with a submodule'](origin, folder);
      return join(folder, 'inner');
    },
  };
  const LOOK = 'git status -sb; git log --oneline; git show HEAD:a; git submodule status; git remote -v; ls';

  test.each(Object.keys(layouts))('in %s git says what it says outside, and a stash lasts', async (name) => {
    const { run, folder: origin, environment } = openSandbox({ a: 'old\n', 'deep/b': '' });
    git(origin, 'config', 'uploadpack.allowFilter', 'true');
    const place = join(makeFolder(onTestFinished), 'work');
    const folder = layouts[name](origin, place) || place;
    const outside = execFileSync('sh', ['-c', LOOK], { cwd: folder, env: environment }).toString();
    const first = await run(`${LOOK}; grep -rsh SECRET ..; echo new > a; git stash -q`, { folder });
    expect([first.stdout, first.stderr.replace(/^quarterdeck: git stash.*\n/, '')]).toEqual([outside, '']);
    const second = await run('git stash pop -q', { folder, git: first.gitEdits });
    expect([second.stderr, shown(second.edits)]).toEqual(['', { a: 'old > new' }]);
  });

  test('a repository with no commit has an index, and the person’s own ignore rules count', async () => {
    const { run } = openSandbox({}, { homeFiles: { '.gitconfig': '[core]\nexcludesFile = ~/rules', rules: '.idea' } });
    const folder = makeFolder(onTestFinished, { a: '', '.idea/b': '' });
    git(folder, 'init', '--quiet');
    const { gitEdits } = await run('git add -A', { folder });
    expect((await run('git status -s', { folder, git: gitEdits })).stdout).toBe('A  a\n');
  });

  test('a workspace in a folder that another repository ignores has edits of its own', async () => {
    const { run, folder } = openSandbox({ '.gitignore': 'scratch/', other: '' });
    writeFiles(folder, { 'scratch/app/a': 'old' });
    const { stdout, edits } = await run('ls ../..; echo new | tee b > a', { folder: join(folder, 'scratch/app') });
    expect([stdout, shown(edits)]).toEqual(['scratch\n', { a: 'old > new', b: 'nothing > new' }]);
  });
});
