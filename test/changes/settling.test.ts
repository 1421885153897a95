import { chmodSync, readFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { writeFiles } from '../support/folders.ts';
import { KEPT, rewrite, sharedFile } from './shared-file.ts';
import { numbered, snapshot } from './staging.ts';

const AGENT = { 2: 'agent', 3: 'agent', 6: 'agent', 10: 'only agent' };
const MINE = { 3: 'mine', 6: 'mine', 8: 'only mine' };
const CLEAN = { 8: 'only mine', 10: 'only agent' };

async function openSet(options) {
  const deck = await sharedFile(undefined, options);
  const { invoke, id, workspace } = deck;
  return {
    ...deck,
    conflicts: async () => (await invoke('changes.conflicts', { id })).map(({ path, reason }) => `${path}: ${reason}`),
    view: (path = 'a.txt') => invoke('changes.conflict', { id, path }),
    restore: (more) => invoke('changes.restore', { id, overwrite: false, ...more }),
    staged: async () => (await invoke('changes.file', { id, path: 'a.txt' })).after,
    async resolve(settlement, key, path = 'a.txt') {
      const before = snapshot(workspace);
      const left = await invoke('changes.resolve', { id, path, key, settlement });
      expect(snapshot(workspace)).toEqual(before);
      return left;
    },
  };
}

async function conflicted(options) {
  const set = await openSet(options);
  await set.run(rewrite(AGENT));
  set.save(MINE);
  return set;
}

describe('a conflict', () => {
  test.each([
    ['mine', { 3: 'mine', 6: 'mine' }],
    ['theirs', { 2: 'agent', 3: 'agent', 6: 'agent' }],
  ])('shows before an apply, and "%s" decides only the lines in conflict', async (take, lines) => {
    const { conflicts, resolve, restore, apply } = await conflicted();
    const listed = ['a.txt: You changed line 3 and line 6 too.'];
    expect(await conflicts()).toEqual(listed);
    expect(await resolve({ take })).toBeNull();
    expect(await conflicts()).toEqual([]);
    await restore();
    expect(await conflicts()).toEqual(listed);
    await resolve({ take });
    expect(await apply()).toBe(numbered({ ...CLEAN, ...lines }));
    await expect(restore()).rejects.toThrow('nothing to restore');
  });

  test('can be read by the agent, whose combined lines the person then takes', async () => {
    const { run, resolve, apply } = await conflicted();
    expect((await run('changes conflicts')).stdout).toContain('<<<<<<< mine\nmine\n||||||| base\nline 6\n');
    await run("sed -i '3s/.*/both/; 6s/.*/both/' a.txt");
    await resolve({ take: 'theirs' });
    expect(await apply()).toBe(numbered({ ...CLEAN, 2: 'agent', 3: 'both', 6: 'both' }));
  });

  test("is settled by an ordinary edit only in the lines that hold the person's whole edit", async () => {
    const { run, conflicts, apply } = await conflicted();
    await run("sed -i '3s/.*/agent and mine/; 6s/.*/renamed/' a.txt");
    expect(await conflicts()).toEqual(['a.txt: You changed line 6 too.']);
    await run("sed -i '6s/.*/mine, renamed line 6/' a.txt");
    expect(await conflicts()).toHaveLength(1);
    await run("sed -i '6s/.*/mine, renamed/' a.txt");
    expect(await apply()).toBe(numbered({ ...CLEAN, 2: 'agent', 3: 'agent and mine', 6: 'mine, renamed' }));
  });

  test('is told to the agent once, with its next message', async () => {
    const { say, id, server } = await conflicted({ respond: () => 'Yes.' });
    for (const text of ['Combine them.', 'Go on.']) await say(id, text);
    const told = server.requests.map((request) => JSON.stringify(request.messages).match(/edits conflict with/g));
    expect(told.map((found) => found?.length)).toEqual([1, 1]);
  });

  test('is settled hunk by hunk, while the file moves under it', async () => {
    const { view, resolve, apply, workspace, conflicts } = await conflicted();
    const [first, second] = (await view()).hunks;
    expect(first).toMatchObject({ mine: 'line 2\nmine\n', theirs: 'agent\nagent\n', base: 'line 2\nline 3\n' });
    expect((await resolve({ take: 'mine' }, second.key)).hunks).toMatchObject([{ key: first.key }]);
    writeFiles(workspace, { 'a.txt': `top\n${numbered(MINE)}` });
    expect(await conflicts()).toEqual(['a.txt: You changed line 4 too.']);
    await resolve({ take: 'text', text: 'agent\nboth', started: first.theirs }, first.key);
    expect(await apply()).toBe(`top\n${numbered({ ...CLEAN, 2: 'agent', 3: 'both', 6: 'mine' })}`);
  });

  test('that changes in its own lines is not settled unseen, and an edit elsewhere is kept', async () => {
    const { view, resolve, save, apply } = await conflicted();
    const { key, merged } = await view();
    const typed = { take: 'text', started: merged, text: merged.replace('agent\nagent', 'both\nboth') };
    save({ ...MINE, 3: 'mine again' });
    for (const way of [typed, { take: 'theirs' }]) await expect(resolve(way, key)).rejects.toThrow('changed after');
    save({ ...MINE, 8: 'later' });
    await resolve(typed, key);
    expect(await apply()).toBe(numbered({ ...AGENT, 2: 'both', 3: 'both', 8: 'later' }));
  });

  test("is not settled from a file with markers, or one that lacks the person's other edits", async () => {
    const { invoke, id, resolve, apply } = await conflicted();
    const from = (bytes, overwrite) => resolve({ take: 'bytes', bytes: Buffer.from(bytes), overwrite });
    await expect(from(await invoke('changes.marked', { id, path: 'a.txt' }))).rejects.toThrow('<<<<<<< mine');
    await expect(from(numbered({ 3: 'both' }))).rejects.toThrow('lacks edits of yours');
    await from(numbered({ 3: 'both' }), true);
    expect(await apply()).toBe(numbered({ 3: 'both' }));
  });

  test('is not settled from a file that was prepared before its lines last changed', async () => {
    const { invoke, id, resolve, view, save, apply } = await conflicted();
    const both = numbered({ ...CLEAN, 3: 'both', 6: 'both' });
    const from = (writtenAt) => resolve({ take: 'bytes', bytes: Buffer.from(both), writtenAt });
    const look = async () => invoke('changes.shown', { id, path: 'a.txt', keys: [(await view()).key] });
    await expect(from(Date.now() - 60_000)).rejects.toThrow('has changed since you prepared');
    await look();
    save({ ...MINE, 3: 'mine again' });
    await expect(from(Date.now() + 60_000)).rejects.toThrow('has changed since you prepared');
    await look();
    await from(0);
    expect(await apply()).toBe(both);
  });

  test("that is settled stays so through the agent's rewrite from memory", async () => {
    const { resolve, run, apply } = await conflicted();
    await resolve({ take: 'theirs' });
    expect(await run(rewrite({ ...AGENT, 1: 'again' }))).toMatchObject(KEPT);
    expect(await apply()).toBe(numbered({ ...AGENT, ...CLEAN, 1: 'again' }));
  });

  test.each([
    ['UTF-8 with a byte order mark', 'utf8', '\uFEFF'],
    ['Latin-1', 'latin1', ''],
  ])('in %s and CRLF is edited as plain text, and keeps its bytes', async (_, encoding, mark) => {
    const bytes = (lines) => Buffer.from(mark + numbered({ 9: 'café', ...lines }, '\r\n'), encoding);
    const { run, workspace, view, resolve, apply } = await openSet({ files: { 'a.txt': bytes() } });
    await run("sed -i 's/line 3/agent/' a.txt");
    writeFiles(workspace, { 'a.txt': bytes({ 3: 'né' }) });
    const { key, merged, hunks } = await view();
    expect([merged, hunks[0].mine]).toEqual([numbered({ 3: 'agent', 9: 'café' }), 'né\n']);
    const type = (text) => resolve({ take: 'text', started: merged, text: merged.replace('agent', text) }, key);
    if (encoding === 'latin1') await expect(type('→')).rejects.toThrow('not in UTF-8');
    await type('né\nagent');
    await apply();
    expect(readFileSync(join(workspace, 'a.txt'))).toEqual(bytes({ 3: 'né\r\nagent' }));
  });

  test.each(['mine', 'theirs'])('about a whole file is settled by taking %s', async (take) => {
    const files = { image: '\0a', doomed: 'x\n', 'gone/file': 'x\n', mode: 'x\n' };
    const { run, workspace, view, resolve, conflicts, invoke, id } = await openSet({ files });
    await run("printf '\\0b' > image; rm doomed; echo agent | tee gone/file twin; chmod 755 mode; echo x > extra");
    writeFiles(workspace, { image: '\0c', doomed: 'mine\n', twin: 'mine\n' });
    rmSync(join(workspace, 'gone'), { recursive: true });
    chmodSync(join(workspace, 'mode'), 0o600);
    const mine = snapshot(workspace);
    expect(await view('doomed')).toMatchObject({
      mine: { text: 'mine\n' },
      theirs: { note: 'Deleted.' },
      merged: null,
    });
    expect(await conflicts()).toHaveLength(5);

    for (const path of ['image', 'doomed', 'gone/file', 'twin', 'mode']) await resolve({ take }, undefined, path);
    expect((await run('cat gone/file')).stdout).toBe(take === 'mine' ? '' : 'agent\n');
    expect((await invoke('changes.apply', { id })).conflicts).toEqual([]);
    const theirs = {
      image: '644 \0b',
      doomed: undefined,
      gone: 'folder 755',
      'gone/file': '644 agent\n',
      twin: '644 agent\n',
      mode: '755 x\n',
    };
    expect(snapshot(workspace)).toEqual({ ...mine, extra: '644 x\n', ...(take === 'theirs' && theirs) });
  });

  test('with a file too large to read is listed beside the others', async () => {
    const { run, workspace, conflicts } = await conflicted({ files: { log: 'x' } });
    await run('echo agent > log');
    truncateSync(join(workspace, 'log'), 65 * 1024 * 1024);
    expect(await conflicts()).toEqual([expect.stringContaining('line 3'), expect.stringContaining('larger than')]);
  });

  test('with a folder in the way can only be dropped', async () => {
    const { run, workspace, view, resolve, conflicts } = await openSet();
    await run('echo agent > b');
    writeFiles(workspace, { 'b/mine': 'x' });
    expect(await view('b')).toMatchObject({ isBlocked: true });
    await expect(resolve({ take: 'theirs' }, undefined, 'b')).rejects.toThrow('out of the way');
    await resolve({ take: 'mine' }, undefined, 'b');
    expect(await conflicts()).toEqual([]);
  });

  test('in a file that looks secret is given to no agent once the settings stop allowing it', async () => {
    const { run, save, invoke, id, home } = await openSet({ files: { '.env': numbered() } });
    writeFiles(home, { 'settings.json': '{ "shell": { "allow_secrets": [".env"] } }' });
    await run(rewrite(AGENT, '.env'));
    writeFiles(home, { 'settings.json': '{}' });
    save(MINE, '.env');
    await expect(invoke('changes.askAgent', { id, path: '.env' })).rejects.toThrow('looks like a secret');
  });

  test('is given to the agent in all three versions, and only what it rewrites is settled', async () => {
    const replies = [
      { scripts: ["cd /tmp/conflicts/a.txt; sed -sn 3p base mine staged; cd /workspace; sed -i '3s/.*/both/' a.txt"] },
      'One is done.',
      'I cannot tell.',
      { scripts: ["sed -i '6s/.*/both/' a.txt"] },
      'Done.',
    ];
    const { invoke, id, settled, server, conflicts, apply } = await conflicted({ respond: () => replies.shift() });
    const ask = () => invoke('changes.askAgent', { id, path: 'a.txt' }).then(() => settled(id));
    await ask();
    expect(server.requests[1].last.text).toBe('line 3\nmine\nagent');
    expect(await conflicts()).toEqual(['a.txt: You changed line 6 too.']);
    await ask();
    expect(await conflicts()).toEqual(['a.txt: You changed line 6 too.']);
    await ask();
    expect(await apply()).toBe(numbered({ ...CLEAN, 2: 'agent', 3: 'both', 6: 'both' }));
  });
});

describe('a settled file with several steps', () => {
  async function twoSteps(options) {
    const set = await openSet(options);
    for (const script of ["sed -i '1s/.*/first/' a.txt", "sed -i '5s/.*/second/' a.txt"]) await set.run(script);
    set.save({ 5: 'mine' });
    const [first, second] = (await set.invoke('changes.view', { id: set.id })).steps;
    const applyStep = async ({ id }) => {
      expect((await set.invoke('changes.apply', { id })).conflicts).toEqual([]);
      return readFileSync(join(set.workspace, 'a.txt'), 'utf8');
    };
    return { ...set, first, second, applyStep };
  }

  test('keeps a later step that changed other words of the settled line', async () => {
    const { run, save, resolve, invoke, id, workspace } = await openSet();
    for (const line of ['f(cents) * 2', 'f(amount) * 2']) await run(`sed -i '5s/.*/${line}/' a.txt`);
    save({ 5: 'f(cents = 0)' });
    await resolve({ take: 'bytes', bytes: Buffer.from(numbered({ 5: 'f(amount = 0) * 2' })), overwrite: false });
    const { steps } = await invoke('changes.view', { id });
    expect(steps).toHaveLength(2);
    await invoke('changes.apply', { id: steps[0].id });
    expect(readFileSync(join(workspace, 'a.txt'), 'utf8')).toBe(numbered({ 5: 'f(cents = 0) * 2' }));
  });

  test("keeps the person's line when an earlier step is applied alone", async () => {
    const { resolve, first, second, applyStep } = await twoSteps();
    await resolve({ take: 'theirs' });
    expect(await applyStep(first)).toBe(numbered({ 1: 'first', 5: 'mine' }));
    expect(await applyStep(second)).toBe(numbered({ 1: 'first', 5: 'second' }));
  });

  test("keeps the person's line when the step that conflicted is discarded", async () => {
    const { resolve, second, invoke, apply } = await twoSteps();
    await resolve({ take: 'theirs' });
    await invoke('changes.discard', { id: second.id });
    expect(await apply()).toBe(numbered({ 1: 'first', 5: 'mine' }));
  });

  test.each([1, 5])('gives each step its own line back when keeping mine in line %i is reopened', async (line) => {
    const { save, resolve, restore, first, second, invoke } = await twoSteps();
    const diffs = () => Promise.all([first, second].map(({ id }) => invoke('changes.diffs', { id })));
    save({ [line]: 'mine' });
    const before = await diffs();
    await resolve({ take: 'mine' });
    await restore();
    expect(await diffs()).toEqual(before);
  });

  test("has the agent's answer in the step that conflicted", async () => {
    const replies = [{ scripts: ["sed -i '5s/.*/both/' a.txt"] }, 'Done.'];
    const { invoke, settled, id, second, applyStep } = await twoSteps({ respond: () => replies.shift() });
    await invoke('changes.askAgent', { id: second.id, path: 'a.txt' });
    await settled(id);
    expect(await applyStep(second)).toBe(numbered({ 1: 'first', 5: 'both' }));
  });
});

describe('a hunk', () => {
  async function twoHunks() {
    const set = await openSet();
    await set.run(rewrite({ 1: 'first', 10: 'last' }));
    const { stamp, hunks } = await set.invoke('changes.hunks', { id: set.id, path: 'a.txt' });
    const decide = (verb, index) =>
      set.invoke(`changes.${verb}`, { id: set.id, paths: ['a.txt'], hunks: [hunks[index]], seen: [['a.txt', stamp]] });
    return { ...set, decide, onDisk: () => readFileSync(join(set.workspace, 'a.txt'), 'utf8') };
  }

  test('is applied alone, even beside one that conflicts, and undone', async () => {
    const { decide, save, onDisk, conflicts, invoke, id, apply } = await twoHunks();
    save({ 10: 'mine' });
    expect((await decide('apply', 1)).conflicts).toHaveLength(1);
    await decide('apply', 0);
    expect([onDisk(), await conflicts()]).toEqual([numbered({ 1: 'first', 10: 'mine' }), [expect.any(String)]]);
    await expect(decide('apply', 1)).rejects.toThrow('changed after');
    await invoke('changes.undo', { id });
    expect(onDisk()).toBe(numbered({ 10: 'mine' }));
    save();
    expect(await apply()).toBe(numbered({ 1: 'first', 10: 'last' }));
  });

  test('is discarded alone, and restored after the rest has been applied', async () => {
    const { decide, apply, restore } = await twoHunks();
    await decide('discard', 0);
    expect(await apply()).toBe(numbered({ 10: 'last' }));
    await restore();
    expect(await apply()).toBe(numbered({ 1: 'first', 10: 'last' }));
  });
});

describe('a discard', () => {
  test('is restored by path or whole, with its folders, and its set stays listed until then', async () => {
    const { run, discard, restore, invoke, workspace, apply } = await openSet({ files: { 'old/a': 'x', swap: 'x' } });
    expect(await run('rm -r old swap; mkdir new swap; chmod 700 new; echo x | tee new/b swap/c a.txt')).toMatchObject({
      exitCode: 0,
    });
    await discard();
    expect(await invoke('changes.list', { workspace })).toMatchObject([{ files: 0, discarded: { files: 5 } }]);
    expect((await restore({ paths: ['new'] })).files).toEqual(['new/b']);
    expect((await restore()).files).toEqual(['a.txt', 'old/a', 'swap', 'swap/c']);
    await expect(restore()).rejects.toThrow('nothing to restore');
    await apply();
    expect(Object.keys(snapshot(workspace))).toEqual(['a.txt', 'new', 'new/b', 'swap', 'swap/c']);
    expect(statSync(join(workspace, 'new')).mode & 0o777).toBe(0o700);
  });

  test('is merged with later edits, and loses neither where they collide', async () => {
    const { run, discard, restore, staged } = await openSet();
    await run(rewrite({ 1: 'old' }));
    await discard();
    await run("sed -i '5s/.*/later/' a.txt");
    await restore();
    expect(await staged()).toBe(numbered({ 1: 'old', 5: 'later' }));

    await discard();
    await run("sed -i '1s/.*/new/' a.txt");
    expect(await restore()).toEqual({ files: [], collisions: ['a.txt'] });
    await restore({ overwrite: true });
    expect(await staged()).toBe(numbered({ 1: 'old', 5: 'later' }));
    await restore({ overwrite: true });
    expect(await staged()).toBe(numbered({ 1: 'new' }));
  });
});
