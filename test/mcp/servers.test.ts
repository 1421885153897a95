import { expect, test } from 'vitest';
import { networkVariables } from '../../src/main/platform/network/fetch-outward.ts';
import {
  EVERYTHING,
  EVERYTHING_HTTP,
  listen,
  openMcpShell,
  overStdio,
  recorder,
  SAMPLE,
  UNRULY,
} from '../support/mcp.ts';

test.each(['stdio', 'http'])('the sample and the reference server work in a shell, over %s', async (transport) => {
  const [sample, everything] =
    transport === 'http'
      ? (await Promise.all([listen([SAMPLE, '--http']), listen(EVERYTHING_HTTP)])).map(({ url }) => ({ url }))
      : [overStdio(SAMPLE), overStdio(EVERYTHING)];
  const { sh } = await openMcpShell({ 'obelisk-local': sample, everything });
  const printed = async (script) => {
    const { stdout, stderr, exitCode } = await sh(script);
    expect({ stderr, exitCode }, script).toEqual({ stderr: '', exitCode: 0 });
    return stdout;
  };

  expect(await printed('mcp list')).toContain(
    sample.url ? `obelisk-local  url=${sample.url}  auth=no\n` : 'obelisk-local  command=node\n',
  );
  expect(await printed('obelisk-local --help')).toContain('add --a NUMBER --b NUMBER (read-only)\n');
  expect(await printed('obelisk-local tools add --a 2 --b 3')).toBe('5\n');
  expect(await printed('obelisk-local prompt greeting --name world')).toBe(
    '# Greet someone.\n[user] Say hello to world.\n',
  );
  expect(await printed('find /workspace/mcp/obelisk-local -type f')).toBe(
    '/workspace/mcp/obelisk-local/README.md\n/workspace/mcp/obelisk-local/config/settings.json\n',
  );
  expect(await printed('obelisk-local call echo --text "a\u2028b"')).toBe('a\u2028b\n');
  expect(await printed('jq .sample mcp/obelisk-local/config/settings.json')).toBe('true\n');

  expect(await printed('mcp tools | grep "^##"')).toBe('## obelisk-local\n## everything\n');
  expect(await printed('everything info | jq -r .serverInfo.name')).toBe('mcp-servers/everything\n');
  expect(await printed("everything tools | jq -r '.[].name'")).toContain('get-sum\n');
  expect(await printed("everything prompts | jq -r '.[].name'")).toContain('args-prompt\n');
  expect(await printed('everything call echo --message 007; everything call echo --message=café')).toBe(
    'Echo: 007\nEcho: café\n',
  );
  expect(await printed(`echo '{"a": 2, "b": 3}' | everything call get-sum`)).toBe('The sum of 2 and 3 is 5.\n');
  expect(await printed('everything call get-sum --help | jq -c .inputSchema.required')).toBe('["a","b"]\n');
  expect(await printed('everything prompts args-prompt --arg city=10115')).toMatch(/^\[user\] .*10115/);
  expect(await printed('everything call get-tiny-image')).toMatch(/\[image \d+x\d+ [\da-f]{16}\]/);
  expect(await printed("everything call --json get-tiny-image | jq -r '.content[1].data' | head -c 5")).toBe('iVBOR');
  expect(await printed('head -n 1 mcp/everything/architecture.md')).toMatch(/^# .*Architecture/);
  expect(await sh('everything call get-summ')).toMatchObject({
    exitCode: 1,
    stderr: 'everything: there is no tool "get-summ". everything --help lists them.\n',
  });
});

test("a server gets no provider's key, and what it was given stays out of the transcript", async () => {
  const { url } = await listen([UNRULY, '--http']);
  const { sh, events, sessionId } = await openMcpShell(
    {
      everything: { ...overStdio(EVERYTHING), env: { TOKEN: 'hush"hush\\value', LEVEL: 'info' } },
      remote: { url: `${url}?key=hush-in-the-query`, headers: { Authorization: 'Bearer hush-in-a-header' } },
      locked: { url, headers: { Authorization: 'Bearer hush-expired' } },
    },
    { env: { LLM_API_KEY: 'hush-provider-key' } },
  );
  const { TOKEN, LEVEL, ...inherited } = JSON.parse((await sh('everything call get-env')).stdout);
  expect({ TOKEN, LEVEL }).toEqual({ TOKEN: '[hidden TOKEN]', LEVEL: 'info' });
  const network = Object.keys(networkVariables(process.env));
  expect(['HOME', 'LOGNAME', 'PATH', 'SHELL', 'TERM', 'USER', 'QUARTERDECK_SERVER_ID', ...network]).toEqual(
    expect.arrayContaining(Object.keys(inherited)),
  );
  expect((await sh('remote call leak')).stdout).toBe('[hidden Authorization] [hidden Authorization]\n');
  expect((await sh('mcp; mount; env')).stdout).toContain(`remote  url=${url}  auth=yes\n`);

  const { stdout, stderr, exitCode } = await sh('set -o pipefail; mcp tools | grep "^##"');
  expect({ stdout, exitCode }).toEqual({ stdout: '## everything\n## remote\n', exitCode: 1 });
  expect(stderr).toContain('locked: the server answered HTTP 401. Put a valid token');
  expect(JSON.stringify(await events(sessionId))).not.toContain('hush');
});

test('resources are fetched on first read, and a failing server leaves the session usable', async () => {
  const { flags, seen } = recorder();
  const { sh } = await openMcpShell({ odd: overStdio(UNRULY, ...flags), absent: { command: 'no-such-server' } });
  await sh('mcp list; ls');
  expect(seen('initialize')).toEqual([]);

  expect((await sh('cd mcp/odd; find . -type f')).stdout).toMatch(
    /^\.\/__\/__\/notes.md\n\.\/logo.bin\n(\.\/twin~\w{8}\.txt\n){2}$/,
  );
  expect(seen('resources/read')).toEqual([]);
  await sh('cat logo.bin');
  expect((await sh('base64 logo.bin')).stdout).toBe('AP+ACg==\n');
  expect(seen('resources/read')).toEqual(['resources/read a://2']);
  expect((await sh('cat twin*')).stdout).toMatch(/^(onetwo|twoone)$/);

  expect(await sh('odd call complain')).toMatchObject({ stdout: '', stderr: 'No such record.\n', exitCode: 1 });
  expect((await sh('odd prompts')).stderr).toBe('odd: the server lists its prompts on over 1,000 pages.\n');
  expect((await sh('ls ../absent')).stderr).toContain('no-such-server was not found');
  expect(await sh('absent --help')).toMatchObject({ stdout: expect.stringContaining('Usage: absent'), exitCode: 1 });
  expect(seen('initialize')).toHaveLength(1);
});
