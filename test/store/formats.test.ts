import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import Database from 'better-sqlite3';
import { describe, expect, test } from 'vitest';
import { root } from '../../scripts/runtime.js';
import { spendSince } from '../../src/main/core/budget/spend.ts';
import { mailSetOf } from '../../src/main/tools/mail/environment.ts';
import { MIGRATIONS } from '../../src/main/platform/database/migrate.ts';
import { readEdit } from '../../src/shared/steering.ts';
import { agentRuns, below, line } from '../peers/scripted.ts';
import { withAgent } from '../support/agent-world.ts';
import { attach, makeWorld } from '../support/deck.ts';
import { git, writeFiles } from '../support/folders.ts';
import { widthsIn } from '../support/images.ts';
import { roundOf } from '../support/team.ts';
import {
  FORMATS,
  moved,
  PLACEHOLDERS,
  relocate,
  respond,
  sha256,
  startRepository,
  TRUSTED_FILE,
  trustRecord,
} from './formats.ts';

describe.each(readdirSync(FORMATS))('the data of %s', (release) => {
  const read = (name) => readFileSync(join(FORMATS, release, name));
  const fixture = JSON.parse(read('fixture.json').toString());
  const { editor, asker, finished, held, staged, applied, paused, tokens, later } = fixture.made;

  /** `sql` changes the data before it is upgraded. */
  async function openCopy(sql = '') {
    const world = await makeWorld(respond, { files: fixture.workspace });
    const { home, workspace } = world;
    const places = { home, workspace, root };
    writeFiles(home, {
      ...JSON.parse(moved(JSON.stringify(fixture.home), PLACEHOLDERS, places)),
      [trustRecord(workspace, fixture.workspace[TRUSTED_FILE])]: `${workspace}\n`,
      'quarterdeck.db': gunzipSync(read('quarterdeck.db.gz')),
    });
    relocate(join(home, 'quarterdeck.db'), PLACEHOLDERS, places);
    new Database(join(home, 'quarterdeck.db')).exec(sql).close();
    const deck = attach(later ? withAgent(world) : world);
    return {
      ...deck,
      onDisk: (path) => readFileSync(join(workspace, path), 'utf8'),
      managerOf: async (runId) => (await deck.invoke('runs.view', { runId })).managerId,
      stagedIn: async (id) =>
        Object.fromEntries((await deck.invoke('changes.diffs', { id })).map(({ path, after }) => [path, after])),
    };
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

    expect(await invoke('runs.list', page)).toHaveLength(later ? 8 : 5);
    expect(await invoke('runs.view', { runId: finished })).toMatchObject({ status: 'completed', leaderCount: 4 });
    const { managerId, admiral, total, allowance } = await invoke('runs.view', { runId: finished });
    expect(admiral).toEqual((await invoke('sessions.budget', { sessionId: managerId })).spend);
    expect(admiral.usd).toBeGreaterThan(0);
    expect(allowance.used.usd).toBeCloseTo(total.usd, 9);
    expect(await invoke('runs.report', { runId: finished, format: 'markdown' })).toContain('That is the report.');
    // Version 0.1.0 did not record which files its checks ran on.
    expect(await invoke('tasks.list', page)).toMatchObject([{ id: 'mend', ...(!later && { stage: 'outdated' }) }]);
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

  test("shows a run's edits to a follow-up, and settles, commits and applies them", async () => {
    const deck = await openCopy();
    const { invoke, workspace } = deck;
    const path = 'staged.txt';
    startRepository(deck);
    const managerId = await deck.managerOf(staged);
    expect(await line(deck, managerId, `cat ${path}; echo > more.txt`)).toMatchObject({
      stdout: 'first\nsecond\n',
      stderr: '',
    });
    expect(await deck.stagedIn(staged)).toEqual({ [path]: 'first\nsecond\n' });

    writeFiles(workspace, { [path]: '7\n' });
    await invoke('changes.resolve', { id: staged, path, settlement: { take: 'bytes', bytes: Buffer.from('49\n') } });
    const choices = { id: staged, branch: 'fix', withEdits: true };
    const { stamp, commit } = await invoke('shipping.plan', choices);
    expect(commit).toMatchObject({ files: [path], message: expect.stringContaining('That is the report.') });
    await invoke('shipping.ship', { ...choices, stamp });
    expect(git(workspace, 'show', `fix:${path}`)).toBe('49\n');
    expect(await invoke('changes.apply', { id: staged })).toMatchObject({ files: [path] });
    expect(deck.onDisk(path)).toBe('49\n');
    expect(await deck.stagedIn(managerId)).toEqual({ 'more.txt': '\n' });
  });

  test.runIf(release === '0.1.0')("keeps a run apart that conflicts with its conversation's own edits", async () => {
    const deck = await openCopy(
      `CREATE TEMP TABLE copy AS SELECT * FROM layer_entries WHERE layer_id = (SELECT layer_id FROM runs WHERE id = '${staged}');
       UPDATE copy SET content = CAST('mine' AS BLOB), layer_id = (SELECT parent_id FROM layers WHERE id = layer_id);
       INSERT INTO layer_entries SELECT * FROM copy`,
    );
    expect(await deck.stagedIn(await deck.managerOf(staged))).toEqual({ 'staged.txt': 'mine' });
    expect(await deck.invoke('changes.apply', { id: staged })).toMatchObject({ files: ['staged.txt'] });
    expect(deck.onDisk('staged.txt')).toBe('first\nsecond\n');
  });

  test('finishes a run that was paused in mid-round, and runs no script twice', async () => {
    const deck = await openCopy();
    const sessionId = await deck.managerOf(paused);
    expect((await deck.rest(paused)).status).not.toBe('completed');
    expect(deck.server.requests).toEqual([]);
    await deck.invoke('sessions.resume', { sessionId });
    expect(await deck.rest(paused)).toMatchObject({ status: 'completed', synthesis: 'That is the report.' });
    expect(deck.server.requests.map(roundOf).filter(Boolean)).toEqual(['second']);
    expect((await line(deck, sessionId, 'cat paused.txt')).stdout).toBe('first\nsecond\n');
    await deck.invoke('changes.apply', { id: paused });
    expect(deck.onDisk('paused.txt')).toBe('first\nsecond\n');
    const fork = await deck.invoke('forks.request', { runId: paused, from: 'second' }).catch(({ message }) => message);
    expect(JSON.stringify(fork)).toContain(later ? 'runId' : 'stored by an earlier version');
  });

  test("undoes a run's apply, and answers its mail", async () => {
    const deck = await openCopy();
    const { invoke } = deck;
    await invoke('changes.undo', { id: applied });
    expect(() => deck.onDisk('applied.txt')).toThrow('ENOENT');
    await invoke('changes.apply', { id: applied });
    expect(deck.onDisk('applied.txt')).toBe('first\nsecond\n');

    const mailSet = mailSetOf(deck.environment);
    const threadsOf = async (mailbox) => (await invoke('mail.threads', { mailSet, mailbox })).rows;
    const [{ message }] = await threadsOf('project-lead');
    await invoke('mail.send', { mailSet, to: 'project-lead', type: 'ask', ticket: '', body: 'Try again' });
    await invoke('mail.ack', { mailSet, mailbox: 'project-lead', id: message.id });
    const threads = await threadsOf('project-lead');
    expect(threads.map((thread) => thread.message.body)).toContain('Try again');
    expect(threads.filter(({ blockers }) => blockers > 0)).toEqual([]);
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
    const { invoke, onDisk } = deck;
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

  describe.runIf(later)('has what is stored since 0.2.0', () => {
    const { writer, keptId, raced, steered, fork, outsider, commit } = later ?? {};

    test('steps, a discard, a comment, a check, a commit and a rewind', async () => {
      const deck = await openCopy();
      const { invoke, workspace } = deck;
      const set = { id: writer };
      expect((await invoke('changes.view', set)).steps).toMatchObject([{ files: 1 }, { files: 1 }]);
      expect(await invoke('comments.list', set)).toMatchObject([{ text: 'Why two?', line: 2 }]);
      await invoke('checks.look', { workspace });
      expect((await invoke('checks.view', set)).checks).toMatchObject({ outcome: 'passed' });
      expect(await invoke('shipping.status', set)).toMatchObject({ branch: 'steps', commit, hasChanged: false });
      await invoke('changes.restore', { ...set, paths: ['dropped.txt'], overwrite: false });
      expect(await deck.stagedIn(writer)).toEqual({ 'steps.txt': 'one\ntwo\n', 'dropped.txt': 'dropped\n' });

      expect(await deck.stagedIn(keptId)).toEqual({ 'steps.txt': 'one\ntwo\ncut\n' });
      const [, , two] = await invoke('rewind.messages', { sessionId: writer });
      await invoke('rewind.back', { sessionId: writer, messageId: two.id });
      expect((await line(deck, writer, 'cat steps.txt /tmp/last')).stdout).toBe('one\none\n');
    });

    test('an image, and the conventions that a run was given', async () => {
      const deck = await openCopy();
      const { workspace } = deck;
      await deck.say(writer, 'Hello.');
      expect(widthsIn(deck.server.requests.at(-1))).toEqual([12]);
      writeFiles(workspace, { 'AGENTS.md': 'Use spaces.\n' });
      expect((await deck.invoke('context.view', { workspace, runId: raced })).given).toEqual(
        expect.arrayContaining([
          expect.objectContaining({ file: 'AGENTS.md', bytes: 'Use tabs.'.length }),
          expect.objectContaining({ what: 'tidy' }),
        ]),
      );
    });

    test('attempts, a changed plan and a fork', async () => {
      const deck = await openCopy();
      const { invoke } = deck;
      expect(await deck.stagedIn(raced)).toEqual({ 'tried.txt': 'try\n' });
      await invoke('runs.pick', { runId: raced, attemptId: null });
      expect(await deck.stagedIn(await deck.managerOf(raced))).toEqual({});
      const [first] = (await deck.rest(raced)).leaders;
      await invoke('runs.pick', { runId: raced, attemptId: first.id });
      expect(await deck.stagedIn(raced)).toEqual({ 'tried.txt': 'try\n' });

      expect(await deck.rest(steered)).toMatchObject({ leaderCount: 2, checkpoint: { round: 'wrap' } });
      const forked = await deck.rest(fork);
      expect(forked).toMatchObject({ status: 'completed', leaderCount: 1, leaders: { length: 3 } });
      expect(JSON.stringify(forked)).toContain(steered);
    });

    test("an outside agent's session", async () => {
      const deck = await openCopy();
      await deck.say(outsider, 'Hello.');
      expect(deck.server.requests).toMatchObject([{ model: 'agent-model' }]);
      expect(JSON.stringify(deck.server.requests[0].messages)).toContain('echo outside');
      expect((await agentRuns(deck, outsider, 'cat outside.txt')).stdout).toBe('outside\n');
    });
  });
});
