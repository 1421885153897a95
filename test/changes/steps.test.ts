import { expect, onTestFinished, test } from 'vitest';
import { attach, gate, makeWorld, openDeck } from '../support/deck.ts';
import { makeRepository } from '../support/folders.ts';
import { admiral, isAdmiral } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { numbered, snapshot } from './staging.ts';

const ROUND = { id: 'work', profile: 'coder', brief: 'DO {{args.script}}' };
const files = { 'a.txt': numbered(), '.gitignore': 'out\n', ...workflowFiles('do', [ROUND], { args: ['script'] }) };
const BUILD = "sed -i 's/line 2$/--colour/' a.txt; echo new > b.txt";

/** Whoever is told "DO script" runs it, and replies with what it printed. */
function respond(request) {
  const { last } = request;
  if (last.role === 'tool') return `Saw: ${last.text}`;
  const script = /^(?:ROUND work )?DO (.*)/.exec(last.text)?.[1];
  return script ? { scripts: [script] } : admiral(request);
}

async function afterRun(opening = openDeck(respond, { files })) {
  const deck = await opening;
  const { invoke, workspace } = deck;
  const { id, managerId } = await deck.run('do', { args: { script: BUILD } });
  return {
    ...deck,
    id,
    managerId,
    paths: async (set) => (await invoke('changes.view', { id: set })).files.map(({ path }) => path),
    steps: async () => (await invoke('changes.view', { id: managerId })).steps,
    patch: async (set) => Buffer.from(await invoke('changes.patch', { id: set, binary: true })).toString(),
    async runAgain(script, sessionId = managerId) {
      const { runId } = await invoke('runs.request', { workspace, name: 'do', args: { script }, sessionId });
      await deck.approve(runId);
      return runId;
    },
  };
}

test('a follow-up edits on top of a run, a later run starts from both, and each can be seen alone', async () => {
  const { say, rest, invoke, steps, patch, runAgain, server, workspace, id, managerId } = await afterRun();
  const before = snapshot(workspace);
  expect(server.requests.at(-1).last.text).toContain('a.txt, b.txt. Your files include them');
  await say(managerId, "DO sed -i 's/--colour/--color/' a.txt");
  expect(server.requests.at(-1).last.text).not.toContain('someone else');
  const review = await rest(await runAgain('changes diff; cat b.txt > c.txt'));
  const { result } = await invoke('leaders.view', { leaderId: review.leaders[0].id });
  expect(result).toMatch(/-line 2\n\+--color\n[^]*\+new/);
  expect(review.changedFiles).toEqual(['c.txt']);

  const [, turn] = await steps();
  expect(await steps()).toMatchObject([
    { id, kind: 'run', files: 2 },
    { kind: 'turn', title: "DO sed -i 's/--colour/--color/' a.txt", files: 1 },
    { id: review.id, kind: 'run', files: 1 },
  ]);
  expect(await patch(id)).toContain('-line 2\n+--colour\n');
  expect(await patch(turn.id)).toContain('---colour\n+--color\n');
  expect(await patch(managerId)).toContain('-line 2\n+--color\n');
  expect(snapshot(workspace)).toEqual(before);
});

test("a manager that rewrites a file from memory does not undo its run's edit", async () => {
  const { say, rest, runAgain, patch, managerId } = await afterRun();
  await say(managerId, 'DO cat a.txt');
  await rest(await runAgain("sed -i 's/line 6/later/' a.txt"));
  await say(managerId, `DO printf -- '${numbered({ 2: '--colour', 10: 'mine' }, '\\n')}' > a.txt`);
  expect(await patch(managerId)).toMatch(/\+later\n[^]*\+mine\n/);
});

test('a comment on the whole result goes to whoever wrote that file last', async () => {
  const { say, invoke, settled, managerId } = await afterRun();
  await say(managerId, "DO sed -i 's/--colour/--color/' a.txt");
  const comment = (path) => invoke('changes.comment', { id: managerId, path, side: 'after', line: 1, text: 'Why?' });
  expect(await comment('a.txt')).toMatchObject({ sessionId: managerId });
  expect(await comment('b.txt')).toMatchObject({ title: 'Reviser' });
  await settled(managerId);
});

test('applying a step takes what it builds on, asks first, and leaves what came later', async () => {
  const { say, invoke, steps, paths, workspace, id, managerId } = await afterRun();
  await say(managerId, "DO sed -i 's/--colour/--color/' a.txt");
  await say(managerId, "DO sed -i 's/--color/--tint/' a.txt; rm b.txt");
  const [before, staged] = [snapshot(workspace), await steps()];
  const second = staged[1].id;

  const { warnings, files: none } = await invoke('changes.apply', { id: second, accepted: [] });
  expect(warnings).toEqual([
    expect.stringContaining(`(${id}), and takes 2 files of that step along: a.txt and b.txt.`),
  ]);
  expect([none, snapshot(workspace)]).toEqual([[], before]);

  await invoke('changes.apply', { id: second, accepted: warnings });
  expect(snapshot(workspace)).toMatchObject({ 'a.txt': `644 ${numbered({ 2: '--color' })}`, 'b.txt': '644 new\n' });
  expect([await steps(), await paths(managerId)]).toEqual([[staged[2]], ['a.txt', 'b.txt']]);

  await invoke('changes.apply', { id: managerId });
  await expect(invoke('changes.undo', { id })).rejects.toThrow(
    `Undo that first: quarterdeck changes undo ${managerId}`,
  );
  await invoke('changes.undo', { id: managerId });
  await invoke('changes.undo', { id });
  expect([snapshot(workspace), await steps()]).toEqual([before, staged]);
  await expect(invoke('changes.undo', { id })).rejects.toThrow('nothing to undo');
});

test('discarding a step leaves the others, unless one builds on its very lines', async () => {
  const { say, invoke, steps, patch, id, managerId } = await afterRun();
  await say(managerId, "DO sed -i 's/line 8/eight/' a.txt");
  await say(managerId, "DO sed -i 's/--colour/--color/' a.txt");
  const [whole, [, , rename]] = [await patch(managerId), await steps()];
  await expect(invoke('changes.discard', { id })).rejects.toThrow(`quarterdeck changes discard ${rename.id}`);
  expect(await patch(managerId)).toBe(whole);

  await invoke('changes.discard', { id: rename.id });
  expect(await invoke('changes.discard', { id })).toEqual(['a.txt', 'b.txt']);
  expect(await invoke('changes.diffs', { id: managerId })).toMatchObject([{ after: numbered({ 8: 'eight' }) }]);
  await invoke('changes.restore', { id, overwrite: false });
  expect(await patch(id)).toMatch(/\+--colour\n[^]*\+new\n/);
});

test('a step that removed what another added builds on it', async () => {
  const { say, invoke, steps, id, managerId } = await afterRun();
  await say(managerId, 'DO rm b.txt');
  const [, removal] = await steps();
  await expect(invoke('changes.discard', { id })).rejects.toThrow(`quarterdeck changes discard ${removal.id}`);
});

test.each([
  ['its manager', false],
  ['its manager, where version 0.1.0 stored the run', true],
  ['another conversation', false],
])("a run's diff that was copied into %s survives applying and undoing the run", async (target, isOld) => {
  const deck = await openDeck(respond, { files });
  const runId = await deck.start('do', { args: { script: BUILD } });
  // A run's layer had no step before, and kept what merged into it.
  if (isOld) deck.store.run('UPDATE layers SET step_name = NULL, step_title = NULL');
  const { managerId } = await deck.rest(runId);
  const id = target === 'another conversation' ? await deck.session() : managerId;
  await deck.say(id, `$ ${BUILD}; echo more >> b.txt; echo own > c.txt`);
  const staged = () => Promise.all([id, runId].map((set) => deck.invoke('changes.diffs', { id: set })));
  const before = await staged();
  expect(before.map((set) => set.length)).toEqual([3, 2]);

  await deck.invoke('changes.apply', { id: runId });
  await deck.say(id, '$ true');
  await deck.invoke('changes.undo', { id: runId });
  expect(await staged()).toEqual(before);
  await deck.invoke('changes.apply', { id });
  expect(snapshot(deck.workspace)).toMatchObject({
    'a.txt': `644 ${numbered({ 2: '--colour' })}`,
    'b.txt': '644 new\nmore\n',
    'c.txt': '644 own\n',
  });
});

test('a leader never overwrites what its manager edited meanwhile', async () => {
  const waiting = gate();
  const held = (request) =>
    !isAdmiral(request) && request.last.text.includes('held') && request.last.role === 'tool'
      ? waiting.pass('Done.')
      : respond(request);
  const { invoke, rest, runAgain, patch, steps, managerId } = await afterRun(openDeck(held, { files }));
  const runId = await runAgain("sed -i 's/line 6/leader/' a.txt; echo held");
  await waiting.reached;
  await invoke('sessions.send', { sessionId: managerId, text: "$ sed -i 's/line 6/manager/' a.txt" });
  await expect.poll(() => patch(managerId)).toContain('+manager');
  expect(await invoke('changes.view', { id: managerId })).toMatchObject({ isLive: true });
  waiting.open();
  const { status, leaders } = await rest(runId);
  expect([status, leaders[0].conflicts]).toEqual(['failed', ['a.txt']]);
  expect(await patch(managerId)).toContain('+manager');

  await invoke('leaders.keepChanges', { leaderId: leaders[0].id, overwrite: true });
  await rest(runId);
  expect(await patch(runId)).toContain('-manager\n+leader\n');
  expect((await steps()).map(({ kind }) => kind)).toEqual(['run', 'turn', 'run']);
});

test("a run starts from any conversation's work, which Admiral takes over unless the request is refused", async () => {
  const { invoke, session, say, rest, runAgain, paths, workspace } = await afterRun();
  const sessionId = await session();
  await say(sessionId, '$ echo mine > mine.txt');
  const profile = async () => (await invoke('sessions.view', { sessionId })).profile;
  await expect(invoke('runs.request', { workspace, name: 'none', args: {}, sessionId })).rejects.toThrow('none');
  expect(await profile()).toBe('default');
  await rest(await runAgain('cp mine.txt copy.txt', sessionId));
  expect([await profile(), await paths(sessionId)]).toEqual(['admiral', ['copy.txt', 'mine.txt']]);
});

test("what a run installed and built is there for its conversation's next script", async () => {
  const world = await makeWorld(respond, { settings: { shell: { real_shell: 'always' } } });
  const deck = attach({ ...world, workspace: makeRepository(onTestFinished, files) });
  const { managerId } = await deck.run('do', { args: { script: `${BUILD}; mkdir out; echo built > out/log` } });
  const { output } = await deck.say(managerId, '$ cat out/log; git status --short');
  expect(output.stdout).toBe('built\n M a.txt\n?? b.txt\n');
});
