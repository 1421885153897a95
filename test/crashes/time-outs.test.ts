import { tmpdir } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { curlProgram } from '../../src/main/tools/integrations/curl/curl-program.ts';
import { McpConnections } from '../../src/main/tools/integrations/mcp/connections.ts';
import { serverProgram } from '../../src/main/tools/integrations/mcp/mcp-program.ts';
import { callFunction } from '../../src/main/tools/integrations/obelisk/client.ts';
import { startSite } from '../curl/site.ts';
import { ADD, startObelisk, TOKEN } from '../obelisk/stand-in.ts';
import { overStdio, recorder, UNRULY } from '../support/mcp.ts';

const NIGHT_MS = 9 * 3_600_000;
const LIMIT_MS = 5 * 60_000;
const { signal } = new AbortController();

async function complaintOf(program, ...argv) {
  let step = program.begin({ argv, stdin: '', cwd: '/workspace', isAllowed: () => true });
  while (step.outside) step = await step.outside(signal);
  return step.stderr;
}

/** Each has a server that hears a request and never answers it. */
const STALLING = {
  async curl() {
    const { url, requests } = await startSite();
    const program = curlProgram({ allowedHosts: [url], docsUrls: [] });
    return { call: () => complaintOf(program, '-m', '300', `${url}/stall`), heard: () => requests };
  },
  async MCP() {
    const { flags, seen } = recorder();
    const server = { name: 'odd', transport: 'stdio', env: {}, cwd: tmpdir(), ...overStdio(UNRULY, ...flags) };
    const connections = new McpConnections();
    onTestFinished(() => connections.disconnect());
    const [remote] = connections.remotesOf({ workspace: '/', settings: { mcpServers: [server] } });
    return { call: () => complaintOf(serverProgram(remote), 'call', 'stall'), heard: () => seen('tools/call stall') };
  },
  async Obelisk() {
    const { url, requests } = await startObelisk({ override: () => true });
    const call = () => callFunction({ apiUrl: url, token: TOKEN }, ADD, [1, 2], signal).catch(({ message }) => message);
    return { call, heard: () => requests };
  },
};

test.each([
  ['curl', 'timed out after 300 s'],
  ['MCP', 'did not answer within 5m'],
  ['Obelisk', 'it took more than 5m'],
])('the time limit of %s counts waking time, and not a sleep', async (name, complaint) => {
  const { call, heard } = await STALLING[name]();
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => vi.useRealTimers());
  const ending = call();
  await expect.poll(heard, { timeout: 20_000 }).toHaveLength(1);

  // As on waking, each timer that is overdue fires once.
  setTimeout.clock.jump(NIGHT_MS);
  expect(await Promise.race([ending, setImmediate('still waiting')])).toBe('still waiting');
  vi.advanceTimersByTime(LIMIT_MS);
  vi.useRealTimers();
  expect(await ending).toContain(complaint);
});
