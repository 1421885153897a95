import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { projectFactsOf } from '../../src/main/sessions/project-facts.ts';
import { openRealShell } from '../real-shell/deck.ts';
import { git, makeFolder } from '../support/folders.ts';

const TESTED = '\uFEFF{\r\n "scripts": { "test": "vitest" }\r\n}';

test.for([
  [{ 'package.json': TESTED }, ['npm'], ['npm test']],
  [{ 'package.json': TESTED, 'pnpm-lock.yaml': '' }, ['pnpm'], ['pnpm test']],
  [{ 'package.json': TESTED, 'bun.lock': '' }, ['bun'], ['bun run test']],
  [{ 'package.json': '{"packageManager":"yarn@4.1.0"}', 'pnpm-lock.yaml': '' }, ['yarn'], []],
  [{ 'package.json': JSON.stringify({ scripts: { test: 'echo "Error: no test specified"' } }) }, ['npm'], []],
  [{ 'pyproject.toml': '[tool.pytest.ini_options]', 'uv.lock': '' }, ['uv'], ['pytest']],
  [{ 'requirements.txt': 'pytest\n', 'venv/pyvenv.cfg': '' }, ['pip'], ['venv/bin/python -m pytest']],
  [{ 'Cargo.toml': '', 'package.json/inside': '' }, ['cargo', 'npm'], ['cargo test']],
  [{ Makefile: 'all:\ntest: all\n' }, [], ['make test']],
])('what %j tells', ([files, managers, tests]) => {
  expect(projectFactsOf(makeFolder(onTestFinished, files))).toMatchObject({ managers, tests });
});

test('an agent is told of the project', async () => {
  const deck = await openRealShell({ files: { 'setup.py': '', 'conftest.py': '', '.venv/pyvenv.cfg': '' } });
  await deck.say(deck.sessionId, 'Hello.');
  expect(deck.server.requests[0].system).toMatch(
    /Branch: main\. Package manager: pip.*\. Virtual environment: \.venv.* `\.venv\/bin\/python -m pytest`/,
  );
});

test('a change of branch reaches the prompt at the next turn, so that the cache lasts through this one', async () => {
  const deck = await openRealShell({
    respond({ last }) {
      if (last.text !== 'Hello.') return 'Done.';
      git(deck.workspace, 'switch', '--quiet', '--create', 'other');
      return { scripts: ['true'] };
    },
  });
  await deck.say(deck.sessionId, 'Hello.');
  await deck.say(deck.sessionId, 'Again.');
  expect(deck.server.requests.map(({ system }) => /Branch: (\w+)/.exec(system)[1])).toEqual(['main', 'main', 'other']);
});

test('an agent is told when the machine lacks the package manager', async () => {
  const files = { 'package.json': '{}', 'mix.exs': '' };
  const bin = makeFolder(onTestFinished);
  symlinkSync(process.execPath, join(bin, 'npm'));
  const deck = await openRealShell({ files, env: { PATH: `${bin}:/usr/bin:/bin` } });
  await deck.say(deck.sessionId, 'Hello.');
  expect(deck.server.requests[0].system).toContain('Package manager: mix (not on the PATH), npm.');
});
