import { tmpdir } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { McpConnections } from '../../src/main/tools/integrations/mcp/connections.ts';
import { PATIENCE } from '../../src/main/tools/integrations/mcp/limits.ts';
import { serverProgram } from '../../src/main/tools/integrations/mcp/mcp-program.ts';
import { makeFolder } from '../support/folders.ts';
import { quarterdeck, spawnQuarterdeck } from '../support/command-line.ts';
import { makeWorld } from '../support/deck.ts';
import { EVERYTHING_HTTP, listen, overStdio, recorder, UNRULY } from '../support/mcp.ts';
import { isRunning } from '../support/programs.ts';

const PATIENTLY = { timeout: 30_000 };
const stdio = (entry) => ({ name: 'odd', transport: 'stdio', env: {}, cwd: tmpdir(), ...entry });
const http = ({ url }) => ({ name: 'odd', transport: 'http', url, headers: {} });
const unruly = async (transport, ...flags) =>
  transport === 'http' ? http(await listen([UNRULY, '--http', ...flags])) : stdio(overStdio(UNRULY, ...flags));
/** As under npx: a launcher, above a server that ignores both the end of its input and SIGTERM. */
const launched = (...flags) => ({
  command: 'sh',
  args: ['-c', '"$@"; exit', 'sh', process.execPath, UNRULY, '--stubborn', ...flags],
});

function connect(patience) {
  const home = makeFolder(onTestFinished);
  const connections = new McpConnections({ ...PATIENCE, ...patience });
  onTestFinished(() => connections.disconnect());
  const run = async (server, line, signal = new AbortController().signal) => {
    const [remote] = connections.remotesOf({ workspace: '/', home, settings: { mcpServers: [server] } });
    let step = serverProgram(remote).begin({ argv: line.split(' '), stdin: '', isAllowed: () => true });
    while (step.outside) step = await step.outside(signal);
    return step.stdout + step.stderr;
  };
  return { run };
}

test('one process serves every call, until it dies or its settings change', async () => {
  const { run } = connect();
  const server = { ...(await unruly('stdio')), env: { TOKEN: 'long-secret' } };
  const [first, second] = await Promise.all([run(server, 'call pid'), run({ ...server }, 'call pid')]);
  expect([second, isRunning(first)]).toEqual([first, true]);

  expect(await run(server, 'call die')).toMatch(
    /exit code 3.*\nLost the database \[hidden TOKEN\]\nThe call may have taken effect/s,
  );
  const revived = await run(server, 'call pid');
  const changed = await run({ ...server, env: {} }, 'call pid');
  expect([first, revived, changed].map(isRunning)).toEqual([false, false, true]);
  expect(revived).toMatch(/^\d+\n$/);
});

test('an idle server is ended, and started again when wanted', async () => {
  const { run } = connect({ idle: 300 });
  const server = await unruly('stdio');
  const pid = await run(server, 'call pid');
  expect(pid).toMatch(/^\d+\n$/);
  await expect.poll(() => isRunning(pid), PATIENTLY).toBe(false);
  expect(await run(server, 'call save')).toBe('saved {}\n');
});

test.each(['stdio', 'http'])('an endless, silent or dying server gives a clear error over %s', async (transport) => {
  const { flags, seen } = recorder();
  const server = await unruly(transport, ...flags);
  const { run } = connect();
  expect(await run(server, 'call flood')).toBe(
    'odd: the server sent more than 16 MiB for one answer. Ask it for less.\n',
  );

  const cancel = new AbortController();
  const stalled = run(server, 'call stall', cancel.signal);
  await expect.poll(() => seen('tools/call stall'), PATIENTLY).toHaveLength(1);
  cancel.abort(new Error('Cancelled'));
  await expect(stalled).rejects.toThrow('Cancelled');
  await expect.poll(() => seen('notifications/cancelled'), PATIENTLY).toHaveLength(1);

  expect(await connect({ toolCall: 50 }).run(server, 'call stall')).toContain('did not answer within');
  expect(await run(server, 'call die')).toMatch(transport === 'http' ? /hung up before it answered/ : /exit code 3/);
  expect(seen('tools/call die')).toHaveLength(1);
  expect(await run(server, 'call save')).toMatch(transport === 'http' ? /could not be reached at http:/ : /^saved/);
});

test.each(['stdio', 'http'])('a server of the protocol without a handshake works over %s', async (transport) => {
  const { run } = connect();
  const server = await unruly(transport, '--modern');
  expect(await run(server, 'info')).toContain('"protocolVersion": "2026-07-28"');
  expect(await run(server, 'call save --count 1')).toBe('saved {"count":1}\n');
});

test.each([
  ['is missing', { command: 'no-such-server', args: [] }, /no-such-server was not found/],
  ['has no folder', { command: 'cat', args: [], cwd: '/no/such/folder' }, /folder \/no\/such\/folder does not exist/],
  ['exits', { command: 'sh', args: ['-c', 'echo No key >&2; exit 2'] }, /exit code 2.*No key/s],
  ['prints for ever', { command: 'yes', args: [] }, /over 10,000 lines that are not MCP messages/],
])('a command that %s is named as the cause', async (_, entry, message) => {
  expect(await connect().run(stdio(entry), 'tools')).toMatch(message);
});

test('a server that logs for ever and never answers gives a short error', async () => {
  const message = await connect({ start: 200 }).run(stdio({ command: 'sh', args: ['-c', 'yes >&2'] }), 'tools');
  expect(message).toContain('did not answer within');
  expect(message.length).toBeLessThan(1200);
});

test('a restarted HTTP server gets a new session, unnoticed', async () => {
  const { run } = connect();
  const first = await listen(EVERYTHING_HTTP);
  expect(await run(http(first), 'call echo --message a')).toBe('Echo: a\n');
  await first.stop();
  await listen(EVERYTHING_HTTP, new URL(first.url).port);
  expect(await run(http(first), 'call echo --message b')).toBe('Echo: b\n');
});

test('no server outlives the command, even one that is killed', async () => {
  const { flags, seen } = recorder();
  const world = await makeWorld(() => 'Done.', { settings: { mcpServers: { odd: launched(...flags) } } });
  const { stdout, code } = await quarterdeck(world, 'sh', '-c', 'odd call pid');
  expect({ stdout, code }).toEqual({ stdout: expect.stringMatching(/^\d+\n$/), code: 0 });
  expect(isRunning(stdout)).toBe(false);

  const { child, output } = spawnQuarterdeck(world, 'sh', '-c', 'odd call stall');
  await expect.poll(() => seen('tools/call stall'), PATIENTLY).toHaveLength(1);
  const pid = seen('started').at(-1).split(' ')[1];
  expect(isRunning(pid), output.stderr).toBe(true);
  child.kill('SIGKILL');
  await expect.poll(() => isRunning(pid), PATIENTLY).toBe(false);
});
