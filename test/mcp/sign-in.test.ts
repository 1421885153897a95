import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { LAUNCHER, quarterdeck, watch } from '../support/command-line.ts';
import { makeWorld, openDeck } from '../support/deck.ts';
import { makeFolder, writeFiles } from '../support/folders.ts';
import { openMcpShell, overStdio, SAMPLE } from '../support/mcp.ts';
import { startGuardedServer } from '../support/oauth.ts';
import { isExpected } from '../support/programs.ts';

const LOGIN = 'quarterdeck mcp login tracker';
const ANSWER = 'You hold [hidden token]\n';

async function openTracker({ entry, env, ...options } = {}) {
  const tracker = await startGuardedServer(onTestFinished, options);
  const deck = await openMcpShell({ tracker: { url: tracker.url, ...entry } }, { env });
  const target = { workspace: deck.workspace, name: 'tracker' };
  const begin = () => deck.invoke('mcp.beginSignIn', { ...target, keyStorage: 'file' });
  const finish = async (page) => {
    const [shown] = await Promise.all([fetch(page), deck.invoke('mcp.awaitSignIn', { page })]);
    return shown.text();
  };
  const signIn = async () => finish(await begin());
  return { ...deck, tracker, target, begin, finish, signIn, call: () => deck.sh('tracker call whoami') };
}

const paramOf = (page, name) => new URL(page).searchParams.get(name);
const filesHolding = (home, tokens) =>
  readdirSync(home, { recursive: true, withFileTypes: true })
    .filter((file) => file.isFile())
    .filter((file) => tokens.some((token) => readFileSync(join(file.parentPath, file.name)).includes(token)))
    .map(({ name }) => name);

test('a shell is told what the person must do, works once they have, and never sees a token', async () => {
  const { tracker, target, invoke, signIn, call, home } = await openTracker({ entry: { headers: { 'X-Team': 'a' } } });
  expect((await call()).stderr).toContain(LOGIN);
  expect(await invoke('mcp.test', target)).toMatchObject({ outcome: 'needs sign-in' });
  expect(tracker.authority.seen).toEqual([]);

  expect(await signIn()).toContain('is signed in to tracker');
  expect((await call()).stdout).toBe(ANSWER);
  expect(await invoke('mcp.test', target)).toEqual({
    outcome: 'works',
    tools: [{ name: 'whoami', summary: 'Says who is signed in.' }],
  });
  expect(tracker.authority.seen.filter(({ headers }) => headers['x-team'])).toEqual([]);
  expect(filesHolding(home, tracker.issued)).toEqual(['credentials.json']);

  await invoke('mcp.signOut', target);
  expect((await call()).stderr).toContain(LOGIN);
  expect(filesHolding(home, tracker.issued)).toEqual([]);
});

test('a token is renewed once for requests that fail together, outlasts an outage, and ends when revoked', async () => {
  const { tracker, target, invoke, signIn, call } = await openTracker();
  await signIn();
  tracker.access.clear();
  const tests = await Promise.all([1, 2, 3].map(() => invoke('mcp.test', target)));
  expect([tracker.renewals, ...tests.map(({ outcome }) => outcome)]).toEqual([1, 'works', 'works', 'works']);

  tracker.access.clear();
  tracker.isDown = true;
  expect((await call()).stderr).toContain('could not renew its sign-in. Try again later.');
  tracker.isDown = false;
  expect((await call()).stdout).toBe(ANSWER);

  tracker.access.clear();
  tracker.refresh.clear();
  expect((await call()).stderr).toMatch(/does not accept the saved sign-in.*mcp login tracker/);
});

test('a scope that the server misses is asked for at the next sign-in', async () => {
  const { tracker, signIn, begin, finish, call } = await openTracker();
  await signIn();
  tracker.required = ['write'];
  expect((await call()).stderr).toMatch(/needs more access.*mcp login tracker/);
  tracker.required = ['read'];
  const page = await begin();
  expect(paramOf(page, 'scope')).toBe('read write');
  await finish(page);
  tracker.required = ['write'];
  expect((await call()).stdout).toBe(ANSWER);
});

test("a workspace's entry is not contacted until trusted, and gets no token for having the same name", async () => {
  const { tracker, target, invoke, signIn, workspace } = await openTracker();
  await signIn();
  const mcpServers = { tracker: { url: `${tracker.url}/other`, oauth: { clientSecret: '${HOME}' } } };
  writeFiles(workspace, { '.quarterdeck/settings.json': JSON.stringify({ mcpServers }) });
  const atOther = () => tracker.resource.seen.filter(({ path }) => path === '/mcp/other');
  await invoke('mcp.test', target);
  expect(atOther()).toEqual([]);

  const { trust } = await invoke('workspaces.view', { workspace });
  expect(trust.allows[0].effect).toMatch(/A sign-in to it uses .*\$\{HOME\}.*filled in from your environment/);
  await invoke('workspaces.trust', { workspace, fingerprint: trust.fingerprint });
  expect(await invoke('mcp.test', target)).toMatchObject({ outcome: 'needs sign-in' });
  expect(atOther().map(({ headers }) => headers.authorization)).toEqual([undefined]);
});

test('the port takes only its own state, and closes however the sign-in ends', async () => {
  const { begin, finish, invoke, tracker } = await openTracker();
  const callback = (page, query) => fetch(`${paramOf(page, 'redirect_uri')}?${query}`);
  const endings = {
    'access_denied: No': (page) =>
      callback(page, `state=${paramOf(page, 'state')}&error=access_denied&error_description=No`),
    invalid_grant: (page) => callback(page, `state=${paramOf(page, 'state')}&code=wrong`),
    cancelled: () => invoke('mcp.cancelSignIn'),
  };
  for (const [cause, end] of Object.entries(endings)) {
    const page = await begin();
    await Promise.all([expect(invoke('mcp.awaitSignIn', { page })).rejects.toThrow(cause), end(page)]);
    await expect(callback(page, '')).rejects.toThrow('fetch failed');
  }
  expect(tracker.issued).toEqual([]);

  const [replaced, page] = [await begin(), await begin()];
  expect(paramOf(page, 'redirect_uri')).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/callback$/);
  expect((await callback(page, `state=${paramOf(replaced, 'state')}&code=wrong`)).status).toBe(400);
  expect(await finish(page)).toContain('is signed in');
  for (const each of [replaced, page]) await expect(callback(each, '')).rejects.toThrow('fetch failed');
});

test('a given client signs in on its own port, and renews with its secret', async () => {
  const taken = createServer().listen(0, '127.0.0.1');
  await once(taken, 'listening');
  const { port } = taken.address();
  const { tracker, signIn, call } = await openTracker({
    metadata: { registration_endpoint: undefined },
    clients: { mine: { client_secret: 'hush-hush', redirect_uris: [`http://localhost:${port}/callback`] } },
    entry: { oauth: { clientId: 'mine', clientSecret: '${SECRET}', callbackPort: port } },
    env: { SECRET: 'hush-hush' },
  });
  await expect(signIn()).rejects.toThrow(`Port ${port}`);
  await once(taken.close(), 'close');
  await signIn();
  tracker.access.clear();
  expect((await call()).stdout).toBe(ANSWER);
});

test.each([
  [{ metadata: { registration_endpoint: undefined } }, 'give its "oauth.clientId"'],
  [{ metadata: { authorization_endpoint: 'notes://authorize' } }, 'needs https'],
  [{ entry: { headers: { authorization: 'Bearer mine' } } }, 'takes no sign-in'],
])('no page is given for %j', async (options, cause) => {
  await expect((await openTracker(options)).begin()).rejects.toThrow(cause);
});

test('a test shows tools or the cause, and starts nothing that trust withholds', async () => {
  const mark = join(makeFolder(onTestFinished), 'started');
  const theirs = { mcpServers: { theirs: { command: 'touch', args: [mark] } } };
  const { invoke, workspace } = await openDeck(() => '', {
    settings: { mcpServers: { sample: overStdio(SAMPLE), typo: { command: 'notes-sevrer' } } },
    files: { '.quarterdeck/settings.json': JSON.stringify(theirs) },
  });
  const tryOut = (name) => invoke('mcp.test', { workspace, name });
  expect((await tryOut('sample')).tools.map(({ name }) => name)).toContain('add');
  expect(await tryOut('typo')).toEqual({
    outcome: 'fails',
    cause: 'The server could not start: notes-sevrer was not found. Install it, or correct its "command".',
  });
  await expect(tryOut('theirs')).rejects.toThrow('quarterdeck trust');
  expect(existsSync(mark)).toBe(false);
});

test.runIf(process.platform === 'linux' && isExpected('gnome-keyring-daemon'))(
  'at the terminal, a sign-in goes to the keychain and to no file, and a seat cannot make one',
  async () => {
    const tracker = await startGuardedServer(onTestFinished);
    const world = await makeWorld(() => '', { settings: { mcpServers: { tracker: { url: tracker.url } } } });
    const seat = { ...world, environment: { ...world.environment, QUARTERDECK_SEAT: 'one' } };
    expect((await quarterdeck(seat, 'mcp', 'login', 'tracker')).stderr).toContain('this is a seat');

    // The bus is the test's own, so it never reaches the keychain of whoever runs it.
    const bus = ['--config-file', join(import.meta.dirname, '../support/session-bus.conf'), '--'];
    const script = `"$@" login tracker; printf password | gnome-keyring-daemon --unlock --components=secrets >/dev/null
      "$@" login tracker && "$@" && cp "$HOME/credentials.json" "$HOME/before" && "$@" logout tracker; "$@" test tracker`;
    const command = ['sh', '-c', script, 'sh', process.execPath, LAUNCHER, '-C', world.workspace, 'mcp'];
    const env = { ...world.environment, XDG_RUNTIME_DIR: makeFolder(onTestFinished), ELECTRON_RUN_AS_NODE: '1' };
    const { output, ended } = watch(spawn('dbus-run-session', [...bus, ...command], { env }));
    await expect.poll(() => output.stderr, { timeout: 30_000 }).toMatch(/authorize\S+\n/);
    await fetch(/http\S+authorize\S+/.exec(output.stderr)[0]);

    const { stdout, stderr, code } = await ended;
    expect(stderr).toMatch(/keychain is locked or missing.*--file/);
    expect(stdout).toMatch(/has 1 tool.\n {2}whoami[^]*signed in\nSigned out[^]*needs a sign-in/);
    expect(code).toBe(1);
    expect(readFileSync(join(world.home, 'before'), 'utf8')).toContain('"keychain"');
    expect(filesHolding(world.home, tracker.issued)).toEqual([]);
  },
);
