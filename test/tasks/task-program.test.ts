import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { getSession } from '../../src/main/sessions/session.ts';
import { agentRuns, decide, lastToolOutput, line, obedient } from '../peers/scripted.ts';
import { writeFiles } from '../support/folders.ts';
import { CHECKED, isTaskAgent, taskFile, worker } from '../support/task-team.ts';
import { openTaskDeck } from './driving.ts';

const fed = (command, text) => `${command} <<'EOF'\n${text}\nEOF`;

async function outputAfterAsking(deck, sessionId) {
  await deck.store.until(() => getSession(deck.store, sessionId).state === 'completed' || undefined);
  return lastToolOutput(deck, sessionId);
}

async function openWith(script, choices) {
  const work = worker(script);
  const deck = await openTaskDeck((request) => (isTaskAgent(request) ? work : obedient)(request));
  return { deck, sessionId: await deck.session(choices) };
}

test("an agent's task needs approval for its checks, and its verified work joins the agent's files", async () => {
  const { deck, sessionId } = await openWith('echo 42 > src/answer.txt');
  const script = `${fed('cat > /tmp/task.toml', taskFile(CHECKED))}\ntask drive /tmp/task.toml > /tmp/out; echo $? $(jq -r .agent_id /tmp/out) $(cat src/answer.txt)`;
  await deck.say(sessionId, `RUN ${script}`);
  expect(await deck.invoke('tasks.list', { workspace: deck.workspace, limit: 9 })).toEqual([]);
  expect((await decide(deck, 'once')).detail).toMatch(/^sh check.sh\n/);
  expect(await outputAfterAsking(deck, sessionId)).toMatchObject({ stdout: '0 mend 42\n' });
  expect(existsSync(join(deck.workspace, 'tasks'))).toBe(false);
});

test("a task's agent sees its own edits in changes, and its starter is not sent the bundle", async () => {
  const scripts = ['echo 42 > src/answer.txt', 'changes diff; changes list --json | jq length'];
  const work = ({ messages, last }) => {
    const script = scripts[messages.filter(({ role }) => role === 'tool').length];
    return script ? { scripts: [script] } : last.text;
  };
  const deck = await openTaskDeck((request) => (isTaskAgent(request) ? work : obedient)(request));
  const sessionId = await deck.session();
  await line(deck, sessionId, 'echo Mine. > README.md');
  const { stdout } = await agentRuns(deck, sessionId, fed('task drive -', taskFile()));
  expect(Object.keys(JSON.parse(stdout))).toEqual(['agent_id', 'next_step']);
  expect(deck.server.requests.findLast(isTaskAgent).last.text).toMatch(/^-Read me\.\n\+Mine\.$.*^-0\n\+42\n2$/ms);
});

test('a task whose checks outgrow their approval gives a command that drives it afresh', async () => {
  const { deck, sessionId } = await openWith('touch Cargo.toml');
  const file = taskFile({ ...CHECKED, scope: { 'files-whitelist': ['Cargo.toml'] } });
  await deck.say(sessionId, `RUN ${fed('task drive -', file)}`);
  await decide(deck, 'once');
  const { stdout, stderr } = await outputAfterAsking(deck, sessionId);
  const [, reading] = /nobody approved.*: (grep .*) \| quarterdeck task drive -/.exec(stdout + stderr);
  expect(await deck.begin(execSync(reading, { encoding: 'utf8' }))).toMatch(/^ag-edit-local/);
});

test('a denied check starts nothing, even as a bundle that the person might verify later', async () => {
  const { deck, sessionId } = await openWith('true');
  await deck.say(sessionId, `RUN ${fed('kei-spawn spawn -', taskFile(CHECKED))}`);
  await decide(deck, 'deny');
  expect(await outputAfterAsking(deck, sessionId)).toMatchObject({ exitCode: 1 });
  expect((await line(deck, sessionId, 'task list-pending')).stdout).toBe('(no agents)\n');
});

test("a person's own line asks nobody, and failed work stays out of the session", async () => {
  const { deck, sessionId } = await openWith('echo 7 > src/answer.txt');
  expect(await line(deck, sessionId, fed('task drive --detach -', taskFile(CHECKED)))).toMatchObject({ exitCode: 0 });
  expect(await line(deck, sessionId, 'task wait mend')).toMatchObject({ exitCode: 2 });
  expect((await line(deck, sessionId, 'cat src/answer.txt')).stdout).toBe('0\n');
});

test('a session that only reads gets no writer, no command and no folder of the machine through a task', async () => {
  const { deck, sessionId } = await openWith('true', { profile: 'explorer' });
  const refusal = async (script) => (await agentRuns(deck, sessionId, script)).stderr;
  expect(await refusal(fed('task drive -', taskFile()))).toContain('this session may not');
  expect(await refusal(fed('task drive -', taskFile({ role: 'explorer', ...CHECKED })))).toContain('run_commands');
  expect(await refusal('task roles --kit-root ..')).toContain('Only the person');

  await deck.drive(taskFile());
  expect(await refusal('task verify mend ..')).toContain('Only the person');
  expect(await refusal('task cancel mend')).toContain('did not start mend');
});

test("a task's checks run no command that the asker's own file leaves out", async () => {
  const { deck, sessionId } = await openWith('true');
  writeFiles(deck.home, { 'agents/narrow.md': '---\ntools: Read, Edit, Task, Bash(make:*)\n---\n' });
  await deck.invoke('sessions.configure', { sessionId, profile: 'narrow' });
  const { stderr } = await agentRuns(deck, sessionId, fed('task drive -', taskFile(CHECKED)));
  expect(stderr).toContain('you may run are `make *`');
});

test("verify takes /workspace for the session's own staged work", async () => {
  const { deck, sessionId } = await openWith('true');
  await agentRuns(deck, sessionId, `${fed('task spawn -', taskFile())}\necho x > README.md`);
  const { stdout, exitCode } = await agentRuns(deck, sessionId, 'task verify mend /workspace');
  expect([exitCode, JSON.parse(stdout).failed]).toMatchObject([2, [{ capability: 'scope::files-whitelist' }]]);
});

test('the running tasks and the roles come as JSON too, a broken role with its cause', async () => {
  const { deck, sessionId } = await openWith('true');
  writeFiles(deck.home, { 'roles/broken.toml': '[capabilities]\nextends = "nobody"' });
  const json = async (verb) => JSON.parse((await line(deck, sessionId, `task ${verb} --json`)).stdout);
  await line(deck, sessionId, fed('task spawn -', taskFile()));
  expect(await json('list-pending')).toMatchObject([{ id: 'mend', stage: 'waiting' }]);
  expect((await json('roles')).slice(0, 2)).toMatchObject([
    { name: 'auditor', spawnable: true, problem: null },
    { name: 'broken', spawnable: false, problem: expect.stringContaining('no role "nobody"') },
  ]);
});
