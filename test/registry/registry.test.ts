import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { registryPrograms } from '../../src/main/tools/integrations/registry-programs.ts';
import { configured, GLOBAL } from '../config/configured.ts';
import { attach, makeWorld, openDeck } from '../support/deck.ts';
import { writeFiles } from '../support/folders.ts';
import { isRunning } from '../support/programs.ts';
import { obedient } from '../support/team.ts';

const shell = (script, more = {}) => ({ command: 'sh', args: ['-c', script, 'sh'], ...more });
const WITH_CHILD = 'sleep 300 & echo $! >> pids';

const pidsIn = (folder) => {
  const file = join(folder, 'pids');
  return existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];
};

/** One registered program, without a shell around it. */
function registered(entry, variables = {}) {
  const { load, workspace } = configured({ [GLOBAL]: { programs: { tool: entry } } }, { PATH: process.env.PATH });
  const [program] = registryPrograms(load(variables));
  const run = (argv = [], stdin = '') => program.begin({ argv, stdin }).outside(new AbortController().signal);
  return { workspace, run };
}

test('an entry added in mid-session is a program on the next turn, for the agents with the grant', async () => {
  const deck = await openDeck(obedient);
  const sessionId = await deck.session();
  expect((await deck.say(sessionId, 'shout')).reply.text).toContain('not found');

  const programs = { shout: shell('printf "[%s]" "$@"; tr a-z A-Z; exit 3', { description: 'Says it louder.' }) };
  writeFiles(deck.home, { 'settings.json': JSON.stringify({ programs }) });
  const { reply } = await deck.say(sessionId, `echo crème | shout 'a b' '$(touch made); *' --help; echo $?`);
  expect(reply.text).toBe('Saw: [a b][$(touch made); *][--help]CRèME\n3');
  expect(deck.server.requests.at(-1).system).toContain('- shout: Says it louder.');

  writeFiles(deck.workspace, { 'data.bin': Buffer.from([0xff, 0x00, 0xc3, 0x80]) });
  expect((await deck.say(sessionId, '$ shout < data.bin | tail -c 4 | base64')).output.stdout).toBe('/wDDgA==\n');

  expect((await deck.say(await deck.session({ profile: 'explorer' }), 'shout')).reply.text).toContain('not found');
  expect(deck.server.requests.at(-1).system).not.toContain('louder');
});

test('a restart or a cancel ends all that a command started, and it is not run again', async () => {
  const world = await makeWorld(obedient, { settings: { programs: { slow: shell(`${WITH_CHILD}; wait`) } } });
  const pids = () => pidsIn(world.workspace);
  const first = attach(world);
  const sessionId = await first.session();
  await first.invoke('sessions.send', { sessionId, text: 'slow' });
  await expect.poll(pids, { timeout: 20_000 }).toHaveLength(1);
  expect(pids().filter(isRunning)).toHaveLength(1);
  await first.close();

  const second = attach(world);
  await second.settled(sessionId);
  expect((await second.events(sessionId)).at(-1).reply.text).toContain('not repeated');
  expect(pids()).toHaveLength(1);

  await second.invoke('sessions.send', { sessionId, text: 'slow' });
  await expect.poll(pids, { timeout: 20_000 }).toHaveLength(2);
  await second.invoke('sessions.cancel', { sessionId });
  await expect.poll(() => pids().filter(isRunning), { timeout: 20_000 }).toEqual([]);
});

test('a command inherits only what it needs to start, and what its entry names', async () => {
  const variables = { ANTHROPIC_API_KEY: 'k', LLM_API_KEY: 'k', TARGET_OBELISK_TOKEN: 'k', MINE: 'yes', LANG: 'C' };
  const { stdout } = await registered({ command: 'env', env: { GIVEN: '${MINE}' } }, variables).run();
  expect(stdout.match(/^\w+/gm).toSorted()).toEqual(['GIVEN', 'HOME', 'LANG', 'PATH', 'QUARTERDECK_SERVER_ID']);
  expect(stdout).toContain('GIVEN=yes');
});

test.each([
  ['leaves a process behind', shell(`${WITH_CHILD}; echo done`), 0, /^$/],
  ['prints without end', shell(`${WITH_CHILD}; echo done; yes`), 1, /over 16 MiB/],
  ['hangs', shell(`trap '' TERM; ${WITH_CHILD}; echo done; wait`, { timeout_seconds: 1 }), 124, /took over 1 s/],
])('a command that %s gives a bounded result, and nothing of it lives on', async (_, entry, exitCode, cause) => {
  const { workspace, run } = registered(entry);
  const outcome = await run([], 'unread'.repeat(100_000));
  expect([outcome.exitCode, outcome.stdout.slice(0, 5)]).toEqual([exitCode, 'done\n']);
  expect(outcome.stdout.length).toBeLessThanOrEqual(16 << 20);
  expect(outcome.stderr).toMatch(cause);
  await expect.poll(() => pidsIn(workspace).map(isRunning)).toEqual([false]);
});

test.each([
  [{ command: 'echo hello' }, [], 'echo hello was not found'],
  [{ command: './README.md' }, [], 'cannot be run (EACCES)'],
  [{ command: 'true', cwd: 'gone' }, [], 'gone does not exist'],
  [{ command: 'true' }, ['a'.repeat(4 << 20)], 'too long'],
  [{ command: 'true' }, ['a\0'], 'zero byte'],
])('%j that cannot start says why', async (entry, argv, cause) => {
  await expect(registered(entry).run(argv)).rejects.toThrow(cause);
});

test('an Obelisk function gets stdin and the arguments, and its record is the outcome', async () => {
  const endings = [{ ok: { stdout: 'out', stderr: 'err', exit_code: 256 } }, { ok: 'text' }, { err: 'no luck' }];
  const calls = [];
  const server = createServer(async (request, response) => {
    calls.push({ body: await json(request), authorization: request.headers.authorization });
    if (endings.length > 0) response.end(JSON.stringify(endings.shift()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const target = {
    TARGET_OBELISK_API_URL: `http://127.0.0.1:${server.address().port}`,
    TARGET_OBELISK_TOKEN: 'a-token',
  };
  const ffqn = 'acme:tools/program.greet';
  const { run } = registered({ ffqn }, target);

  expect(await run(['-n', 'é'], 'input')).toEqual({ stdout: 'out', stderr: 'err', exitCode: 255 });
  expect(calls).toEqual([{ body: { ffqn, params: ['input', ['-n', 'é']] }, authorization: 'Bearer a-token' }]);
  await expect(run()).rejects.toThrow('must return a record');
  await expect(run()).rejects.toThrow('no luck');
  expect(await registered({ ffqn, timeout_seconds: 1 }, target).run()).toMatchObject({
    exitCode: 124,
    stderr: expect.stringContaining('may still be running'),
  });
});
