import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { root } from '../../scripts/runtime.js';
import { spendSince } from '../../src/main/core/budget/spend.ts';
import { putEntry } from '../../src/main/core/files/layers.ts';
import { fileWrite } from '../../src/main/core/files/stage.ts';
import { getRun } from '../../src/main/features/workflows/runs/run.ts';
import { mailSetOf } from '../../src/main/tools/mail/environment.ts';
import { MIGRATIONS } from '../../src/main/platform/database/migrate.ts';
import { readEdit } from '../../src/shared/steering.ts';
import { below, line } from '../peers/scripted.ts';
import { attach, makeWorld } from '../support/deck.ts';
import { git, writeFiles } from '../support/folders.ts';
import { roundOf } from '../support/team.ts';
import { FORMATS, moved, PLACEHOLDERS, relocate, respond, sha256, TRUSTED_FILE, trustRecord } from './formats.ts';

describe.each(readdirSync(FORMATS))('the data of %s', (release) => {
  const read = (name) => readFileSync(join(FORMATS, release, name));
  const fixture = JSON.parse(read('fixture.json').toString());
  const { editor, asker, finished, held, tokens } = fixture.made;

  async function openCopy() {
    const world = await makeWorld(respond, { files: fixture.workspace });
    const { home, workspace } = world;
    const places = { home, workspace, root };
    writeFiles(home, {
      ...JSON.parse(moved(JSON.stringify(fixture.home), PLACEHOLDERS, places)),
      [trustRecord(workspace, fixture.workspace[TRUSTED_FILE])]: `${workspace}\n`,
      'quarterdeck.db': gunzipSync(read('quarterdeck.db.gz')),
    });
    relocate(join(home, 'quarterdeck.db'), PLACEHOLDERS, places);
    return attach(world);
  }

  test('was made by migrations that have not been edited since', () => {
    const edited = fixture.migrations.flatMap((hash, index) =>
      sha256(MIGRATIONS[index] ?? '') === hash ? [] : index + 1,
    );
    expect(edited, 'Append a migration instead. Before that version is released, run "npm run fixture".').toEqual([]);
  });

  test('reads back through the commands', async () => {
    const deck = await openCopy();
    const { invoke, workspace } = deck;
    const page = { workspace, limit: 100 };
    expect((await invoke('workspaces.view', { workspace })).trust.state).toBe('trusted');
    expect(deck.engine.services.configurationOf(workspace).settings.workflows).toMatchObject({
      maxConcurrency: 3,
      maxTotalLeaders: 99,
    });

    for (const { id } of await invoke('sessions.list', page)) {
      for (const { id: sessionId } of [{ id }, ...(await below(deck, id))]) {
        await invoke('sessions.view', { sessionId });
        expect(await deck.events(sessionId)).not.toEqual([]);
      }
    }
    expect((await deck.events(editor))[1].reply.text).toBe('Heard: Crème brûlée ☃');
    expect(await below(deck, editor)).toMatchObject([{ title: 'helper', status: 'completed' }]);
    expect((await invoke('sessions.budget', { sessionId: editor })).spend.tokens).toBe(tokens);

    expect(await invoke('runs.list', page)).toHaveLength(2);
    expect(await invoke('runs.view', { runId: finished })).toMatchObject({ status: 'completed', leaderCount: 4 });
    const { managerId, admiral, total, allowance } = await invoke('runs.view', { runId: finished });
    expect(admiral).toEqual((await invoke('sessions.budget', { sessionId: managerId })).spend);
    expect(admiral.usd).toBeGreaterThan(0);
    expect(allowance.used.usd).toBeCloseTo(total.usd, 9);
    expect(await invoke('runs.report', { runId: finished, format: 'markdown' })).toContain('That is the report.');
    // That version did not record which files its checks ran on.
    expect(await invoke('tasks.list', page)).toMatchObject([{ id: 'mend', stage: 'outdated' }]);
    expect(await invoke('tasks.view', { workspace, taskId: 'mend' })).toMatchObject({ changes: { verified: true } });
    expect(JSON.stringify(await invoke('tasks.view', { workspace, taskId: 'mend' }))).toContain('sh check.sh');
    const threads = await invoke('mail.threads', { mailSet: mailSetOf(deck.environment), mailbox: 'project-lead' });
    expect(threads).toMatchObject({ rows: [{ blockers: 1, message: { body: 'Stuck' } }] });
    const { files } = await invoke('changes.view', { id: editor });
    expect(files.map(({ path }) => path)).toEqual(['child.txt', 'staged.bin']);
    expect(await invoke('changes.list', { workspace })).toContainEqual(
      expect.objectContaining({ id: editor, files: 2 }),
    );
    expect(spendSince(deck.store, 0).tokens).toBeGreaterThanOrEqual(tokens + total.tokens);
    expect(deck.server.requests).toEqual([]);
  });

  test('describes the shell that a stored session has today, once, and can hand try_commands down', async () => {
    const deck = await openCopy();
    await deck.invoke('needs.decideConsent', { workspace: deck.workspace, allow: true });
    await deck.say(editor, 'Hello.');
    const { system } = deck.server.requests.at(-1);
    expect(system).toMatch(/^You are [^]*[^\n]\n\n# Your environment\n[^]*real bash/);
    expect(system.split('# Your environment')).toHaveLength(2);
    expect((await deck.invoke('sessions.view', { sessionId: editor })).grants).toContain('try_commands');
  });

  test('can go back to a stored message without its files, and to a new one with them', async () => {
    const deck = await openCopy();
    await line(deck, editor, 'echo later > staged.bin');
    const messages = await deck.invoke('rewind.messages', { sessionId: editor });
    await deck.invoke('rewind.back', { sessionId: editor, messageId: messages.at(-1).id });
    expect((await line(deck, editor, 'cat staged.bin /tmp/note')).stdout).toBe('\0\u0001scratch\n');

    const first = { sessionId: editor, messageId: messages[0].id };
    if (!messages[0].hasFiles) await expect(deck.invoke('rewind.back', first)).rejects.toThrow('kept no record');
    await deck.invoke('rewind.back', { ...first, keepFiles: true });
    expect(await deck.invoke('rewind.messages', first)).toEqual([]);
    expect((await deck.invoke('changes.view', { id: editor })).files).toHaveLength(2);
  });

  test("settles and commits a stored run's changes, and its conversation takes a follow-up", async () => {
    const deck = await openCopy();
    const { invoke, workspace, store, home } = deck;
    const path = 'src/answer.txt';
    for (const words of ['init -q', 'add .', 'commit -qm Start']) git(workspace, ...words.split(' '));
    writeFiles(home, { '.gitconfig': '[user]\nname = Ada\nemail = ada@example.com\n' });
    // The stored runs edited nothing, so this stands for what a leader merged.
    const { layerId, managerId } = getRun(store, finished);
    const [base, version] = ['0\n', '42\n'].map((text) => fileWrite(path, text).version);
    putEntry(store, layerId, path, { base, version });
    await deck.say(managerId, 'And one thing more.');

    writeFiles(workspace, { [path]: '7\n' });
    await invoke('changes.resolve', { id: finished, path, settlement: { take: 'bytes', bytes: Buffer.from('49\n') } });
    const choices = { id: finished, branch: 'fix', withEdits: true };
    const { stamp, commit } = await invoke('shipping.plan', choices);
    expect(commit.message).toContain('That is the report.');
    await invoke('shipping.ship', { ...choices, stamp });
    expect(git(workspace, 'show', `fix:${path}`)).toBe('49\n');
    expect(await invoke('changes.apply', { id: finished })).toMatchObject({ files: [path] });
  });

  test('has a waiting run whose plan can be changed, and which can then be forked', async () => {
    const deck = await openCopy();
    const { plan } = (await deck.invoke('runs.view', { runId: held })).checkpoint;
    const edits = [readEdit('drop', plan.items[0].key)];
    await deck.invoke('runs.decide', { runId: held, revision: 1, action: 'continue', reason: '', edits });
    expect(await deck.rest(held)).toMatchObject({ leaderCount: 2, checkpoint: { round: 'wrap' } });
    const { runId } = await deck.invoke('forks.request', { runId: held, from: 'wrap' });
    await deck.approve(runId);
    expect(await deck.rest(runId)).toMatchObject({ status: 'completed', leaderCount: 1 });
  });

  test('goes on from where it waited, and pays for nothing twice', async () => {
    const deck = await openCopy();
    const { invoke, workspace } = deck;
    const onDisk = (path) => readFileSync(join(workspace, path), 'utf8');
    expect((await line(deck, editor, 'echo $KEPT; cat /tmp/note')).stdout).toBe('yes\nscratch\n');
    await invoke('changes.undo', { id: editor });
    expect(onDisk('README.md')).toBe('Read me.\n');
    await invoke('changes.apply', { id: editor });
    expect(['README.md', 'child.txt', 'staged.bin'].map(onDisk)).toEqual(['applied\n', 'child\n', '\0\u0001']);

    const approval = (await invoke('needs.list')).find(({ kind }) => kind === 'approval');
    await invoke('needs.decide', { needId: approval.id, verdict: 'once' });
    await deck.settled(asker);
    expect((await deck.events(asker)).at(-1).reply.text).toContain('Saw: approved');
    expect(deck.server.requests).toHaveLength(1);

    for (const revision of [1, 2]) {
      await invoke('runs.decide', { runId: held, revision, action: 'continue', reason: '' });
      await deck.rest(held);
    }
    expect(await deck.rest(held)).toMatchObject({ status: 'completed', leaderCount: 4 });
    expect(deck.server.requests.map(roundOf).filter(Boolean)).toEqual(['work', 'work', 'wrap']);
  });
});
