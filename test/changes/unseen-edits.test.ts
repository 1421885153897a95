import { appendFileSync, existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { commandOutput } from '../../src/main/sessions/events.ts';
import { countRow } from '../../src/main/platform/database/columns.ts';
import { finishScans } from '../../src/main/core/files/folder-history.ts';
import { MAX_SCANNED_FILES } from '../../src/main/core/files/limits.ts';
import { openDeck } from '../support/deck.ts';
import { git, makeFolder, writeFiles } from '../support/folders.ts';
import { numbered } from './staging.ts';
import { CLEAN, committed, CONFLICT, KEPT, plain, READ_ALL, rewrite, sharedFile } from './shared-file.ts';

describe.each([
  ['a folder', plain],
  ['a repository', committed],
  [
    'a repository where the file is not committed',
    (workspace) => {
      writeFiles(workspace, { 'a.txt': 'older\n' });
      committed(workspace);
      writeFiles(workspace, { 'a.txt': numbered() });
    },
  ],
])('in %s', (_, prepare) => {
  test('a look at another part of the file does not pass for having seen the edit', async () => {
    const { run, apply, workspace } = await sharedFile(prepare);
    await run(READ_ALL);
    appendFileSync(join(workspace, 'a.txt'), 'mine\n');
    await run('wc -l a.txt; head -1 a.txt');
    const { stderr } = await run(rewrite({ 5: 'one' }));
    expect(stderr).toContain('+++ a.txt (now)\n@@ -9,2 +9,3 @@\n line 9\n line 10\n+mine\n');
    expect(await apply()).toBe(`${numbered({ 5: 'one' })}mine\n`);
  });

  test('an edit that the session saw and the person then took back stays out', async () => {
    const { run, save, apply } = await sharedFile(prepare);
    await run('true');
    save({ 1: 'stays', 9: 'goes' });
    await run(READ_ALL);
    save({ 1: 'stays' });
    expect(await run(rewrite({ 1: 'stays', 5: 'one', 9: 'goes' }))).toMatchObject(KEPT);
    expect(await apply()).toBe(numbered({ 1: 'stays', 5: 'one' }));
  });

  test('a deleted file is not brought back, and a new one is not written over, until the session is told', async () => {
    const { run, save, workspace } = await sharedFile(prepare);
    await run(READ_ALL);
    rmSync(join(workspace, 'a.txt'));
    save({}, 'new.txt');
    expect((await run(rewrite({ 5: 'one' }))).stderr).toMatch(/would undo.*\na\.txt was deleted/);
    expect(await run('echo theirs > new.txt')).toMatchObject(CONFLICT);
    expect(await run(`echo theirs > new.txt; touch other.txt; ${rewrite({ 5: 'one' })}`)).toMatchObject(CLEAN);
  });
});

test('an edit is kept through later rewrites and applies, until the session takes out exactly that', async () => {
  const { run, save, apply } = await sharedFile();
  await run('cat a.txt');
  save({ 1: 'mine' });
  expect(await run(rewrite({ 5: 'one' }))).toMatchObject(KEPT);
  await run(rewrite({ 5: 'two' }));
  expect(await apply()).toBe(numbered({ 1: 'mine', 5: 'two' }));
  save({ 1: 'mine', 5: 'two', 9: 'later' });
  await run(`${rewrite({ 5: 'three' }, '/tmp/new')}\nmv /tmp/new a.txt`);
  expect(await apply()).toBe(numbered({ 1: 'mine', 5: 'three', 9: 'later' }));
  expect(await run(rewrite({ 5: 'three' }))).toMatchObject(CLEAN);
  expect(await apply()).toBe(numbered({ 5: 'three' }));
});

test.each([rewrite({ 1: 'theirs' }), 'rm a.txt'])(
  'a conflict shows the edit, and comes only once: %#',
  async (script) => {
    const { run, save } = await sharedFile();
    await run('head -3 a.txt');
    save({ 1: 'mine' });
    const refused = await run(script);
    expect(refused).toMatchObject(CONFLICT);
    expect(refused.stderr).toContain('-line 1\n+mine\n');
    expect(await run(script)).toMatchObject(CLEAN);
  },
);

test.each([
  ["sed -i 's/mine/ours/' a.txt", { 1: 'ours' }],
  ["sed -i 's/\\bmine\\b/ours/' a.txt", { 1: 'ours' }],
  ["sed -i 's/line 2/next/' a.txt", { 1: 'mine', 2: 'next' }],
  ["sed -i '1s/$/ too/' a.txt", { 1: 'mine too' }],
])('a write that builds on the edit is taken as it is: %s', async (script, lines) => {
  const { run, save, apply } = await sharedFile();
  await run('true');
  save({ 1: 'mine' });
  expect(await run(script)).toMatchObject(KEPT);
  expect(await apply()).toBe(numbered(lines));
});

test('a write that already has the edit draws no remark, and a later one from memory still keeps it', async () => {
  const { run, save, apply } = await sharedFile();
  await run(READ_ALL);
  save({ 1: 'mine' });
  for (const line of [5, 7]) expect(await run(`sed -i '${line}s/.*/one/' a.txt`)).toMatchObject(CLEAN);
  expect(await run(rewrite({ 5: 'two' }))).toMatchObject(KEPT);
  expect(await apply()).toBe(numbered({ 1: 'mine', 5: 'two' }));
});

test('a move is no conflict, and takes the edit along', async () => {
  const { run, save, apply } = await sharedFile(committed);
  await run(READ_ALL);
  save({ 1: 'mine' });
  expect(await run('mv a.txt b.txt')).toMatchObject(CLEAN);
  expect(await run(rewrite({ 5: 'one' }, 'b.txt'))).toMatchObject(KEPT);
  expect(await apply('b.txt')).toBe(numbered({ 1: 'mine', 5: 'one' }));
});

test('an edit that a script saw while scans were resting stays out once it is taken back', async () => {
  const { run, say, id, save, apply, store } = await sharedFile();
  await run('true');
  save({ 9: 'goes' });
  await say(id, `$ ${READ_ALL}`);
  const sql = "SELECT count(*) AS count FROM file_copies WHERE instr(content, CAST('goes' AS BLOB))";
  await expect.poll(() => store.one(countRow, sql), { timeout: 20_000 }).toBe(1);
  save({});
  await run(rewrite({ 5: 'one', 9: 'goes' }));
  expect(await apply()).toBe(numbered({ 5: 'one' }));
});

test('a file that is deleted from an ignored folder is not brought back unawares', async () => {
  const { run, workspace } = await sharedFile(committed, { files: { '.gitignore': 'notes/\n', 'notes/old/a': 'a\n' } });
  await run('cat notes/*/*');
  rmSync(join(workspace, 'notes/old/a'));
  expect(await run('echo b > notes/old/b')).toMatchObject(CLEAN);
  expect((await run('echo again > notes/old/a')).stderr).toContain('notes/old/a was deleted');
});

test("git does not wipe the person's uncommitted work, unless the session insists", async () => {
  const { run, save, apply } = await sharedFile(committed, { files: { 'b.txt': 'b\n' } });
  save({ 1: 'mine' });
  await run('echo agent | tee -a a.txt b.txt');
  const restore = (path) => run(`git show HEAD:./${path} > ${path}`);
  expect(await restore('b.txt')).toMatchObject({ exitCode: 0 });
  expect(await restore('a.txt')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("the person's own uncommitted work in a.txt,"),
  });
  expect((await run('head -1 a.txt')).stdout).toBe('mine\n');
  expect(await restore('a.txt')).toMatchObject({ exitCode: 0 });
  expect(await apply()).toBe(numbered());
});

test('a session that has read the edit may take it out, and may redo what was discarded', async () => {
  const { run, save, discard, apply } = await sharedFile();
  await run('cat a.txt');
  save({ 3: 'mine' });
  await run('grep -n -C1 mine *.txt');
  expect(await run(rewrite({ 5: 'one' }))).toMatchObject(CLEAN);
  await discard();
  expect(await run(rewrite({ 3: 'mine', 5: 'one' }))).toMatchObject(CLEAN);
  expect(await apply()).toBe(numbered({ 3: 'mine', 5: 'one' }));
});

test('an edit of a file that is staged outlives a rewrite, before an apply and after it', async () => {
  const { run, save, apply } = await sharedFile(committed);
  await run(rewrite({ 5: 'one' }));
  save({ 1: 'mine' });
  expect(await run(rewrite({ 5: 'two' }))).toMatchObject(KEPT);
  await apply();
  expect(await run(rewrite({ 5: 'three' }))).toMatchObject(KEPT);
  expect(await apply()).toBe(numbered({ 1: 'mine', 5: 'three' }));
});

test('a commit, or a checkout with other line ends than git stores, changes nothing', async () => {
  const { run, apply, workspace } = await sharedFile((folder) => {
    writeFiles(folder, { '.gitattributes': '*.txt eol=crlf\n', 'a.txt': numbered({}, '\r\n') });
    committed(folder);
  });
  await run(READ_ALL);
  writeFiles(workspace, { 'a.txt': numbered({ 1: 'mine' }, '\r\n') });
  git(workspace, 'commit', '--quiet', '--all', '--message=Mine');
  await run(`printf '${numbered({ 5: 'one' }, '\\r\\n')}' > a.txt`);
  expect(await apply()).toBe(numbered({ 1: 'mine', 5: 'one' }, '\r\n'));
});

test('one package of a repository has its history too, and a folder that is swapped for another counts', async () => {
  const { session, say, store } = await openDeck(() => '');
  const top = makeFolder(onTestFinished, { 'é p/src/a.txt': numbered(), 'é p/next/a.txt': numbered({ 1: 'mine' }) });
  const workspace = join(top, 'é p');
  committed(top);
  const id = await session({ workspace, profile: 'coder' });
  await say(id, '$ true');
  await finishScans(store);
  rmSync(join(workspace, 'src'), { recursive: true });
  renameSync(join(workspace, 'next'), join(workspace, 'src'));
  expect((await say(id, `$ ${rewrite({ 5: 'one' }, 'src/a.txt')}`)).output).toMatchObject(KEPT);
});

test('where no earlier version was kept, an edit is a conflict, and an untouched file is not', async () => {
  const many = Array.from({ length: MAX_SCANNED_FILES }, (_, index) => [`many/${index}`, '']);
  const unkept = ['out/ignored.txt', 'many/deep/past-the-limit.txt', 'large.txt'];
  const files = { ...Object.fromEntries(many), [unkept[0]]: '', [unkept[1]]: '', 'out/untouched.txt': 'old\n' };
  const { run, workspace } = await sharedFile((folder) => {
    committed(folder);
    writeFiles(folder, { ...files, '.gitignore': 'out/\n', 'large.txt': 'long line\n'.repeat(120_000) });
  });
  await run('true');
  for (const path of unkept) {
    appendFileSync(join(workspace, path), 'mine\n');
    expect(await run(`echo new > ${path}`)).toMatchObject(CONFLICT);
    expect(await run(`echo new > ${path}`)).toMatchObject(CLEAN);
  }
  expect(await run('echo new > out/untouched.txt; echo new > out/another.txt')).toMatchObject(CLEAN);
});

test('a scan runs no program of the repository, copies no secret, and leaves nothing after its sessions', async () => {
  const { run, save, workspace, store, invoke, id } = await sharedFile((folder) => {
    writeFiles(folder, { '.gitattributes': '* filter=own\n' });
    committed(folder);
    git(folder, 'config', 'filter.own.clean', 'touch ran; cat');
    writeFiles(folder, { '.env': 'KEY=hunter2hunter2\n' });
  });
  const copies = (part) =>
    store.one(countRow, 'SELECT count(*) AS count FROM file_copies WHERE instr(content, CAST(? AS BLOB))', part);
  save({ 1: 'mine 1' });
  await run('cat .env');
  expect([existsSync(join(workspace, 'ran')), copies('hunter2'), copies('mine')]).toEqual([false, 0, 1]);
  await invoke('sessions.delete', { sessionId: id });
  expect(copies('mine')).toBe(0);
});

describe('an agent', () => {
  /** Each step is the scripts of one reply, or a function that acts as the person and then gives them. */
  async function agent(...steps) {
    const deck = await sharedFile(committed, {
      async respond() {
        const step = steps.shift();
        await finishScans(deck.store);
        const scripts = typeof step === 'function' ? await step(deck) : step;
        return scripts ? { scripts: [scripts].flat() } : 'Done.';
      },
    });
    await deck.say(deck.id, 'Go.');
    const events = await deck.events(deck.id);
    return { ...deck, outputs: events.flatMap(({ kind, output }) => (kind === 'tool_result' ? output : [])) };
  }

  test('is shown an edit of a file that it has read, once, before its next step', async () => {
    const { server, apply } = await agent(
      'cat a.txt',
      ({ save }) => (save({ 9: 'mine' }), 'wc -l a.txt'),
      'true',
      rewrite({ 5: 'one' }),
    );
    const notices = server.requests.map(({ last }) => last.text.includes('-line 9\n+mine\n'));
    expect(notices.slice(0, 4)).toEqual([false, false, true, false]);
    expect(await apply()).toBe(numbered({ 5: 'one', 9: 'mine' }));
  });

  test('has not seen what an earlier call of the same reply showed', async () => {
    const theirs = rewrite({ 1: 'theirs' });
    const { outputs } = await agent(READ_ALL, ({ save }) => (save({ 1: 'mine' }), [theirs, READ_ALL, theirs]), theirs);
    expect(outputs.map(({ exitCode }) => exitCode)).toEqual([0, 1, 0, 1, 0]);
  });

  test('keeps what its child has merged', async () => {
    const { apply } = await agent(
      READ_ALL,
      `chat wait $(chat create '$ sed -i "1s/.*/by the child/" *.txt')`,
      rewrite({ 5: 'one' }),
    );
    expect(await apply()).toBe(numbered({ 1: 'by the child', 5: 'one' }));
  });

  test('keeps what the person wrote with a line in its shell', async () => {
    const typed = async ({ invoke, id, store }) => {
      const { inputId } = await invoke('terminals.run', { sessionId: id, script: "sed -i 's/line 9/mine/' *.txt" });
      await store.until(() => commandOutput(store, id, inputId));
      return rewrite({ 5: 'one' });
    };
    expect(await (await agent(READ_ALL, typed)).apply()).toBe(numbered({ 5: 'one', 9: 'mine' }));
  });
});
