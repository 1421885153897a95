import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { logFault, logIn, reportFault } from '../../src/main/platform/log/log.ts';
import { line } from '../peers/scripted.ts';
import { attach, makeWorld } from '../support/deck.ts';
import { makeFolder } from '../support/folders.ts';

const filesIn = (home) => readdirSync(join(home, 'logs')).map((name) => join(home, 'logs', name));
const textIn = (home) => filesIn(home).reduce((text, file) => text + readFileSync(file, 'utf8'), '');
const linesIn = (home) =>
  textIn(home)
    .trimEnd()
    .split('\n')
    .map((text) => JSON.parse(text));

function writeAtOnce(home, lines) {
  const argv = [join(import.meta.dirname, 'logging-process.ts'), home, String(lines)];
  return Promise.all([1, 2, 3].map(() => promisify(execFile)(process.execPath, argv)));
}

test('processes that log at once lose and mix no line across a rotation, and the whole stays bounded', async () => {
  const home = makeFolder(onTestFinished);
  await writeAtOnce(home, 400);
  expect(filesIn(home).length).toBeGreaterThan(1);
  expect(new Set(linesIn(home).map(({ pid, count }) => `${pid} ${count}`)).size).toBe(1200);

  await writeAtOnce(home, 3000);
  expect(filesIn(home).length).toBeLessThanOrEqual(5);
  expect(textIn(home).length).toBeLessThan(5.1 * 1024 * 1024);
  expect(new Set(filesIn(home).map((file) => statSync(file).mode & 0o777))).toEqual(new Set([0o600]));
});

test('a failing model and failing MCP servers are logged without keys, prompts or files', async () => {
  const echo = ({ headers, last }) => ({
    status: deck.server.requests.length === 1 ? 503 : 400,
    headers: { 'retry-after': '0' },
    error: `(PLANTED_CODE) ${headers.authorization} ${last.text}`,
  });
  const dying = { command: 'sh', args: ['-c', 'echo $TOKEN >&2; exit 1'], env: { TOKEN: 'planted-mcp-value' } };
  const remote = { url: '${LLM_BASE_URL}/planted-path?key=planted-query', headers: { 'X-Key': 'planted-header' } };
  const world = await makeWorld(echo, {
    env: { LLM_API_KEY: 'planted-provider-key' },
    files: { 'a.txt': 'planted-file' },
    settings: { mcp_servers: { dying, remote } },
  });
  const deck = attach({ ...world, isFirstStart: true });
  const sessionId = await deck.session();
  expect((await line(deck, sessionId, 'cat a.txt; dying tools; remote tools')).stderr).toMatch(/dying.*remote/s);
  await deck.say(sessionId, 'planted-prompt');
  expect(JSON.stringify(await deck.events(sessionId))).toContain('PLANTED_CODE');

  expect(linesIn(deck.home)).toMatchObject([
    { event: 'start', node: process.versions.node },
    { event: 'database.created' },
    {
      event: 'model.failed',
      model: 'test-model',
      kind: 'server',
      cause: 'HTTP 503',
      host: new URL(deck.server.url).host,
    },
    { event: 'model.retry', kind: 'server' },
    { event: 'model.failed', kind: 'request', cause: 'HTTP 400' },
    { event: 'turn.failed', session: sessionId },
  ]);
  expect(textIn(deck.home)).not.toMatch(/planted/i);
});

test('an unexpected error is logged by kind and place, never by what it quotes', () => {
  const home = makeFolder(onTestFinished);
  logIn(home);
  const printed = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => printed.mockRestore());
  const mistakes = [
    () => JSON.parse('planted'),
    () => new URL('https://user:planted@[/planted?key=planted'),
    () => new Headers({ authorization: 'Bearer planted\nplanted' }),
    () => readFileSync(join(home, 'planted')),
    () => ({}).missing.planted,
    () => {
      throw new Error('planted\n    at planted (planted.js:1:1)', { cause: 'planted' });
    },
  ];
  for (const mistake of mistakes) {
    try {
      mistake();
    } catch (error) {
      reportFault('A command failed.', error);
    }
  }
  expect(linesIn(home).map(({ error }) => error.split('\n')[0])).toEqual([
    'SyntaxError',
    'TypeError ERR_INVALID_URL',
    'TypeError',
    'Error ENOENT',
    'TypeError Cannot read properties of undefined',
    'Error',
  ]);
  for (const { error } of linesIn(home)) expect(error).toContain('log.test.ts:');
  expect(textIn(home)).not.toContain('planted');
  expect(printed).toHaveBeenCalledTimes(mistakes.length);
});

test('a fault that keeps coming back is logged once, and a log that cannot be written stops nothing', () => {
  const home = makeFolder(onTestFinished);
  const error = new Error('Again.');
  logIn(home);
  for (let count = 0; count < 50; count++) logFault('error', error);
  expect(linesIn(home)).toHaveLength(1);

  logIn(makeFolder(onTestFinished, { logs: 'A file.' }));
  expect(() => logFault('error', error)).not.toThrow();
});
