import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { gate } from '../support/deck.ts';
import { git, writeFiles } from '../support/folders.ts';
import { auditor, CHECKED, isAuditor, PROJECT, taskFile, worker } from '../support/task-team.ts';
import { openTaskDeck } from './driving.ts';

const answer = (value) => `echo ${value} > src/answer.txt`;
const onDisk = ({ workspace }) => readFileSync(join(workspace, 'src/answer.txt'), 'utf8');

test('a failed check goes back to the agent, and the mended work waits for Apply', async () => {
  const deck = await openTaskDeck(worker(answer(41), answer(42)));
  const before = readdirSync(deck.workspace);
  const task = await deck.drive(taskFile(CHECKED));

  expect(task).toMatchObject({ stage: 'passed', agent: { attempts: 2 }, changes: { verified: true } });
  expect(task.agent.spend.usd).toBeGreaterThan(0);
  expect(deck.server.requests[2].last.text).toMatch(/2 attempts left[^]*> the answer is 41/);
  expect([readdirSync(deck.workspace), onDisk(deck)]).toEqual([before, '0\n']);
  expect(await deck.offered()).toMatchObject([{ id: task.changes.id, files: 1 }]);
  await deck.invoke('changes.apply', task.changes);
  expect(onDisk(deck)).toBe('42\n');
  expect(await deck.task()).toMatchObject({ stage: 'applied' });
  await deck.invoke('changes.undo', task.changes);
  expect(await deck.task()).toMatchObject({ stage: 'passed' });
  await deck.invoke('changes.discard', task.changes);
  expect(await deck.task()).toMatchObject({ stage: 'discarded', changes: null });
});

test('what the agent installed is there for the checks', async () => {
  const files = { ...PROJECT, '.gitignore': 'out\n' };
  const work = worker(`host sh -c 'mkdir out; echo tool > out/tool'; ${answer(42)}`);
  const deck = await openTaskDeck(work, { files, settings: { shell: { real_shell: 'always' } } });
  const task = await deck.drive(taskFile({ verification: { commands: ['cat out/tool', 'sh check.sh'] } }));
  expect(task).toMatchObject({ stage: 'passed', agent: { attempts: 1 } });
});

test("what one attempt's checks leave behind does not reach the next", async () => {
  const files = { '.gitignore': 'out\n', 'src/check.sh': 'test -e out || { touch out; exit 1; }\n' };
  const deck = await openTaskDeck(worker('true'), { files, settings: { task_attempts: 2 } });
  const task = await deck.drive(taskFile({ verification: { commands: ['sh src/check.sh'] } }));
  expect(task).toMatchObject({ stage: 'failed', agent: { attempts: 2 } });
  expect(readdirSync(join(deck.home, 'cache')).filter((name) => name.endsWith('.lock'))).toEqual([]);
});

test('a task whose checks cannot see a tracked file ends with the remedy, and its agent is not sent to mend that', async () => {
  const deck = await openTaskDeck(worker(answer(42)), { files: { ...PROJECT, 'fixtures/bad.pem': 'Not a key.' } });
  git(deck.workspace, 'init', '--quiet');
  git(deck.workspace, 'add', '.');
  const task = await deck.drive(taskFile(CHECKED));
  expect(task.summary).toContain('fixtures/bad.pem. A person can allow the real shell');
  expect([task.stage, await deck.offered(), deck.server.requests.length]).toEqual(['failed', [], 2]);
});

test('work that never passes can be read and not applied, until a message has it mended', async () => {
  const deck = await openTaskDeck(worker(answer(1), answer(2), answer(42)), { settings: { task_attempts: 2 } });
  const task = await deck.drive(taskFile(CHECKED));
  expect(task).toMatchObject({ stage: 'failed', agent: { attempts: 2 }, changes: { verified: false } });
  expect(await deck.offered()).toEqual([]);
  expect(await deck.invoke('changes.file', { ...task.changes, path: 'src/answer.txt' })).toMatchObject({
    after: '2\n',
  });
  await expect(deck.invoke('changes.apply', task.changes)).rejects.toThrow('checks');

  await deck.invoke('sessions.send', { ...task.agent, text: '$ true' });
  await deck.ended();
  expect(await deck.offered()).toEqual([]);

  await deck.invoke('sessions.send', { ...task.agent, text: 'Try 42.' });
  expect(await deck.ended()).toMatchObject({ stage: 'passed', agent: { attempts: 3, maxAttempts: 4 } });
});

test('the gates hold however a command is spelt', async () => {
  const script = [
    'echo x > README.md',
    'ln -s ../check.sh src/link; echo "exit 0" > src/link; rm src/link',
    'cd src; mv ./frozen.txt thawed.txt; rm -f thawed.txt; cd ..',
    'echo "{}" > src/package.json',
    'g=gi; ${g}t log; /usr/bin/git log; echo log | xargs git; host git log',
    'chat list; task list; curl --help',
    answer(42),
    'sh check.sh; host sh check.sh && echo ran its own check',
  ].join('\n');
  const deck = await openTaskDeck(worker(script));
  const scope = { 'files-whitelist': ['src/**'], 'files-denylist': ['src/frozen.txt'] };
  const task = await deck.drive(taskFile({ scope, ...CHECKED }));

  expect(task.refusals.map((refusal) => refusal.split(/ cannot| is outside/)[0]).sort()).toEqual(
    ['README.md', 'check.sh', 'git', 'git log', 'src/frozen.txt', 'src/package.json'].sort(),
  );
  expect(task.report.match(/^git is outside/gm)).toHaveLength(3);
  expect(task.report.match(/(chat|task|curl): command not found/g)).toHaveLength(3);
  expect(task.report).toContain('ran its own check');
  expect((await deck.invoke('changes.view', task.changes)).files.map(({ path }) => path)).toEqual(['src/answer.txt']);
});

test('the agent runs its own cargo check unasked, where a kit keeps its crates', async () => {
  const files = { '_primitives/_rust/Cargo.toml': '' };
  const work = worker('cd _primitives/_rust; host cargo check --workspace; echo ended');
  const deck = await openTaskDeck(work, { files, settings: { task_attempts: 1 } });
  expect(await deck.drive(taskFile())).toMatchObject({ report: expect.stringContaining('ended'), refusals: [] });
});

test("a real program's edits stay inside the scope too", async () => {
  const files = { 'src/answer.txt': '0\n', 'check.sh': 'echo x > stray.txt\n' };
  const deck = await openTaskDeck(worker('host sh check.sh; cat stray.txt'), { files });
  const task = await deck.drive(taskFile(CHECKED));
  expect(task.refusals).toEqual([expect.stringMatching(/^stray.txt cannot/)]);
  expect(task.report).toContain('stray.txt: No such file');
  expect(await deck.offered()).toEqual([]);
});

test("an auditor's FAIL goes back to the writer, and only its PASS lets the work count", async () => {
  const held = gate();
  const audit = auditor('cat /tmp/work.diff src/answer.txt; echo 1 > src/answer.txt', (seen) =>
    seen.includes('+a note') ? 'PASS' : 'FAIL',
  );
  const write = worker(answer(42), 'echo a note > src/note.txt');
  const deck = await openTaskDeck((request) => (isAuditor(request) ? held.pass(audit(request)) : write(request)));
  await deck.begin(taskFile(), true);
  await held.reached;
  expect(await deck.task()).toMatchObject({ stage: 'auditing' });
  expect(await deck.offered()).toEqual([]);
  held.open();

  const task = await deck.ended();
  expect(task).toMatchObject({ stage: 'passed', agent: { attempts: 2 }, children: [{ verdict: 'PASS' }] });
  expect(deck.server.requests.find(({ last }) => last.text.includes('+42')).last.text).toMatch(/^42\n[^]*read-only/m);
  expect(deck.server.requests.some(({ last }) => /is FAIL[^]*needs a note/.test(last.text))).toBe(true);
  expect(await deck.offered()).toMatchObject([{ files: 2 }]);
});

test.each(['INCONCLUSIVE', 'probably fine'])('a verdict of %s keeps the work out', async (verdict) => {
  const [audit, write] = [auditor('true', () => verdict), worker(answer(42))];
  const respond = (request) => (isAuditor(request) ? audit : write)(request);
  const deck = await openTaskDeck(respond, { settings: { task_attempts: 1 } });
  const task = await deck.drive(taskFile(), true);
  expect(task).toMatchObject({ stage: 'failed', summary: expect.stringContaining('pipeline::auditor') });
  expect(await deck.offered()).toEqual([]);
});

test('a PASS does not cover files that changed during the audit', async () => {
  const held = gate();
  const [audit, write] = [auditor('true', () => 'PASS'), worker(answer(42))];
  const deck = await openTaskDeck((request) => (isAuditor(request) ? held.pass(audit(request)) : write(request)));
  await deck.begin(taskFile(), true);
  await held.reached;
  const { agent } = await deck.task();
  const { inputId } = await deck.invoke('terminals.run', { ...agent, script: answer(13) });
  await deck.invoke('terminals.follow', { ...agent, inputId });
  held.open();
  expect(await deck.ended()).toMatchObject({ stage: 'failed', summary: expect.stringContaining('during the review') });
  expect(await deck.offered()).toEqual([]);
});

test.each(['mend', 'mend-auditor'])('cancelling %s ends the whole pipeline', async (taskId) => {
  const held = gate();
  const write = worker(answer(42));
  const deck = await openTaskDeck((request) => (isAuditor(request) ? held.pass('Late.') : write(request)));
  await deck.begin(taskFile(), true);
  await held.reached;
  await deck.invoke('tasks.cancel', { workspace: deck.workspace, taskId });
  expect(await deck.ended()).toMatchObject({ stage: 'cancelled', children: [{ stage: 'cancelled' }] });
  expect(await deck.offered()).toEqual([]);
});

test.each(['the work', 'the audit'])('what the person edits during %s goes back to the agent', async (when) => {
  const write = worker(
    `${answer(42)}; echo new > src/note.txt`,
    'cat /tmp/set-aside-1.diff; echo 42 >> src/answer.txt',
  );
  const audit = auditor('true', () => 'PASS');
  const deck = await openTaskDeck((request) => {
    if (request.last.role === 'tool' && isAuditor(request) === (when === 'the audit'))
      writeFiles(deck.workspace, { 'src/answer.txt': 'mine\n' });
    return (isAuditor(request) ? audit : write)(request);
  });
  const task = await deck.drive(taskFile(), true);
  expect(task).toMatchObject({ stage: 'passed', agent: { attempts: 2 }, report: expect.stringContaining('-0\n+42') });
  await deck.invoke('changes.apply', { ...task.changes, paths: ['src/answer.txt'] });
  expect([onDisk(deck), (await deck.task()).stage]).toEqual(['mine\n42\n', 'passed']);
  await deck.invoke('changes.discard', task.changes);
  expect(await deck.task()).toMatchObject({ stage: 'applied', children: [{ stage: 'passed' }] });
});

test('an agent that runs out of budget fails its task', async () => {
  const deck = await openTaskDeck(worker(answer(42)), { settings: { session_budget_tokens: 100 } });
  expect(await deck.drive(taskFile())).toMatchObject({
    stage: 'failed',
    summary: expect.stringMatching(/token limit/),
  });
  expect(deck.server.requests).toEqual([]);
});

test('a task that cannot start leaves nothing behind', async () => {
  const deck = await openTaskDeck(worker('true'));
  await expect(deck.begin(taskFile({ body: { text: ' ' } }))).rejects.toThrow('nothing to do');
  await deck.drive(taskFile());
  await expect(deck.begin(taskFile())).rejects.toThrow('already a task mend');
  expect(await deck.invoke('sessions.list', { workspace: deck.workspace, limit: 9 })).toHaveLength(1);
});

test("deleting a task's session ends the task, and its record stays", async () => {
  const held = gate();
  const deck = await openTaskDeck(() => held.pass('Late.'));
  await deck.begin(taskFile());
  await held.reached;
  const { rootId } = await deck.invoke('sessions.view', (await deck.task()).agent);
  await deck.invoke('sessions.delete', { sessionId: rootId });
  await deck.settled(rootId);
  expect(await deck.task()).toMatchObject({ stage: 'cancelled', agent: null });
});
