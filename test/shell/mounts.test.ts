import { describe, expect, test } from 'vitest';
import { listFolder, readFile } from '../../src/main/tools/shell/browse.ts';
import { MountCache } from '../../src/main/tools/shell/mounts.ts';
import { changedFiles } from '../../src/main/core/files/layers.ts';
import { Refusal } from '../../src/shared/errors.ts';
import { makeShell } from './shell.ts';

const DOCS = '/workspace/mcp/docs';
const DEPLOYMENT = '/workspace/deployment';

/** A mount of `contents` that notes in `asked` what it is asked for. */
function mountOf(path, contents, more = {}) {
  const asked = [];
  const fileOf = (name) => ({
    path: name,
    size: undefined,
    async read() {
      asked.push(name);
      return Buffer.from(contents[name]);
    },
  });
  const list = async () => {
    asked.push('list');
    return Object.keys(contents).map(fileOf);
  };
  return { path, source: 'the test', asked, list, ...more };
}

const dead = () =>
  mountOf('/workspace/mcp/dead', {}, { list: () => Promise.reject(new Refusal('The server is down. Start it.')) });
const deployment = () => mountOf(DEPLOYMENT, { 'one/a.js': 'old\n', 'one/b.js': 'b\n' }, { editable: true });

test('a mount is listed only when a script goes in, and a file is fetched once until mount --refresh', async () => {
  const contents = { 'guide/é one.md': 'needle\n', 'logo.png': Buffer.from([0, 255, 128]) };
  const docs = mountOf(DOCS, contents);
  const { run } = makeShell({ 'a.txt': 'needle\n' }).session({ mounts: [docs] });

  const walks = 'find /; grep -r needle . *; rg needle; ls -R; ls -l . mcp; cp -r . /tmp/copy; mount';
  const walked = await run(walks);
  expect([walked.stderr, docs.asked]).toEqual([expect.stringMatching(/^.*ls -l knows no.*\n$/), []]);
  expect(walked.stdout).toContain(`the test on ${DOCS} (ro`);
  expect((await run('ls; ls mcp')).stdout).toBe('a.txt\nmcp\ndocs\n');

  expect((await run(`find ${DOCS} -type f; ls -l ${DOCS} >/dev/null`)).stdout).toBe(
    `${DOCS}/guide/é one.md\n${DOCS}/logo.png\n`,
  );
  expect(docs.asked).toEqual(['list']);
  expect((await run(`cd ${DOCS}; cat guide/*; base64 logo.png`)).stdout).toBe('needle\nAP+A\n');
  contents['guide/é one.md'] = 'changed\n';
  expect((await run('cat guide/*; mount --refresh >/dev/null; cat guide/*')).stdout).toBe('needle\nchanged\n');
  expect(docs.asked.filter((name) => name !== 'list')).toEqual(['guide/é one.md', 'logo.png', 'guide/é one.md']);
  expect((await run('stat -c %s logo.png; mount --refresh >/dev/null')).stdout).toBe('3\n');
  expect((await run('rg -l changed /workspace/mcp; grep -rl changed .')).stdout).toMatch(
    /^\/workspace\/mcp\/docs\/guide\/é one.md\n(\.\/)?guide\/é one.md\n$/,
  );
});

test('a dead, silent or unruly source gives a clear error, and the script goes on', async () => {
  let waits = 0;
  const silent = mountOf(
    '/workspace/mcp/silent',
    {},
    {
      list: async () => ['a', 'b'].map((path) => ({ path, size: 1, read: () => new Promise(() => waits++) })),
    },
  );
  const unruly = mountOf(DOCS, { '../../../tmp/x': '', '/etc/x': '', a: '', 'a/b': 'kept\n' });
  const huge = mountOf('/workspace/mcp/huge', {}, { list: async () => [{ path: 'big', size: 200e6 }] });
  const { run } = makeShell({}, { limits: { mountWaitMs: 100 } }).session({ mounts: [dead(), silent, unruly, huge] });

  const down = '/workspace/mcp/dead cannot be listed: The server is down. Start it.';
  for (const script of ['ls mcp/dead', 'cat mcp/dead/x', '[ -f mcp/dead/x ]', 'cat < mcp/dead/x']) {
    expect(await run(`${script} || echo failed`)).toMatchObject({
      stdout: 'failed\n',
      stderr: expect.stringContaining(down),
    });
  }
  const found = await run('find mcp -type f');
  expect(found.stdout).toBe('mcp/docs/a/b\nmcp/huge/big\nmcp/silent/a\nmcp/silent/b\n');
  expect(found).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(down) });
  expect(found.stderr).toContain(`${DOCS} leaves out 3`);

  const { stdout, stderr } = await run('cat mcp/silent/* mcp/huge/big mcp/docs/a/b');
  expect([stdout, waits]).toEqual(['kept\n', 1]);
  expect(stderr).toMatch(
    /silent\/b cannot be read: the test did not answer[^]*big cannot be read: It is larger than 64 MiB/,
  );
});

test('a script that waits for a mount can be cancelled, and that stops the request', async () => {
  const stop = new AbortController();
  let given;
  const list = (signal) => {
    given = signal;
    stop.abort(new Error('Cancelled.'));
    return new Promise(() => {});
  };
  const { run } = makeShell().session({ mounts: [mountOf(DOCS, {}, { list })] });
  await expect(run(`ls ${DOCS}`, { signal: stop.signal })).rejects.toThrow('Cancelled.');
  expect(given.aborted).toBe(true);
});

test('edits under an editable mount last, stay private and are never staged; other mounts refuse them', async () => {
  const { session, store } = makeShell();
  const mounts = [deployment(), mountOf(DOCS, { 'a.md': 'a\n' })];
  const owner = session({ mounts, access: 'read' });
  const child = session({ mounts, parentId: owner.view.layerId });

  await owner.run('cd deployment; cp -r one two; sed -i s/old/new/ one/a.js; rm one/b.js; mv two/b.js two/c.js');
  expect((await owner.run('find . -type f; cat one/a.js')).stdout).toBe('./one/a.js\n./two/a.js\n./two/c.js\nnew\n');
  expect((await owner.run('rm -r two; mkdir two; ls two; ls /tmp')).stdout).toBe('');
  expect((await child.run('cat deployment/one/*')).stdout).toBe('old\nb\n');

  for (const script of [`echo x > ${DOCS}/a.md`, `rm ${DOCS}/a.md`, `mkdir ${DOCS}/new`, 'rm -r mcp']) {
    expect((await child.run(script)).stderr).toContain('read-only mount');
  }
  expect((await child.run('rm -r deployment')).stderr).toContain('only what is inside it');
  expect([changedFiles(store, owner.view.layerId), changedFiles(store, child.view.layerId)]).toEqual([[], []]);

  await child.run(`cp ${DOCS}/a.md .; mkdir -p mcp; echo x > mcp/server.ts`);
  expect(changedFiles(store, child.view.layerId)).toEqual(['a.md', 'mcp/server.ts']);
  expect((await child.run('ls mcp; cat mcp/docs/a.md')).stdout).toBe('docs\nserver.ts\na\n');
});

test('a real folder keeps its name, even while it is staged as deleted, and the mount stays within reach', async () => {
  const { session, store } = makeShell({ 'deployment/real.yaml': 'real\n', mcp: 'a file\n' });
  const { run, view } = session({ mounts: [deployment(), mountOf(DOCS, { 'a.md': 'a\n' })] });
  expect((await run('cat deployment/* mcp /mnt/deployment/one/a.js /mnt/mcp/docs/a.md')).stdout).toBe(
    'real\na file\nold\na\n',
  );
  expect((await run('mount')).stdout).toContain('the test on /mnt/deployment');
  await run('rm -r deployment');
  await run('mkdir deployment && echo x > deployment/new.yaml');
  expect(changedFiles(store, view.layerId)).toEqual(['deployment/new.yaml', 'deployment/real.yaml']);
});

test('a program reads the files of its script, with its changes so far and under its permissions', async () => {
  const show = async ({ argv: [path] }, _onWait, files) => ({
    stdout: await files.read(path).then(
      (content) => Buffer.from(content).toString(),
      (error) => `${error.message}\n`,
    ),
  });
  const { run } = makeShell({ '.env': 'KEY=1' }).session({ mounts: [deployment()], programs: { show } });
  const { stdout } = await run(
    `echo fresh > /tmp/a; for f in /tmp/a ${DEPLOYMENT}/one/a.js /workspace/.env /etc/passwd; do show $f; done`,
  );
  expect(stdout).toMatch(/^fresh\nold\n.*looks like a secret.*\n.*no such file.*\n$/);
});

test('the cache drops the files that were read longest ago', () => {
  const cache = new MountCache();
  const content = new Uint8Array(50 * 1024 * 1024);
  for (const key of ['a', 'b', 'a', 'c']) cache.keep(key, content);
  expect(['a', 'b', 'c'].filter((key) => cache.get(key))).toEqual(['a', 'c']);
});

describe('browsing', () => {
  const { signal } = new AbortController();

  test('shows mounts and staged changes, and says in plain words what cannot be shown', async () => {
    const { session, store } = makeShell({ 'src/a.ts': 'a', 'b.txt': 'b', 'c.bin': '\0', '.env': '' });
    const mounts = [mountOf(DOCS, { 'guide/a.md': 'héllo' }), dead()];
    const { run, view } = session({ mounts });
    await run('echo x > src/a.ts');
    const list = (path) => listFolder(store, view, mounts, path, signal);
    const read = (path, maxBytes = 99) => readFile(store, view, mounts, path, maxBytes, signal);

    expect((await list('/workspace')).map(({ name, staged }) => name + (staged ? '*' : '')).join(' ')).toBe(
      'mcp src* .env b.txt c.bin',
    );
    expect(mounts[0].asked).toEqual([]);
    expect(await list(`${DOCS}/guide`)).toEqual([{ name: 'a.md', kind: 'file', staged: false }]);
    expect(await read('mcp/docs/guide/a.md', 2)).toEqual({ text: 'h', cut: true });
    await expect(list('mcp/dead')).rejects.toThrow('The server is down.');
    await expect(read('c.bin')).rejects.toThrow('is a binary file');
    await expect(read('.env')).rejects.toThrow('looks like a secret');
    await expect(read('gone')).rejects.toThrow('/workspace/gone cannot be opened: no such file or directory.');
  });
});
