import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { isRecentNode, root } from '../../scripts/runtime.js';
import { makeFolder } from '../support/folders.ts';

const WAITS = "setInterval(() => {}, 1000); console.log('ready');";

/** The real launcher, in front of `program`, on a Node that reports itself as `version`. */
function launch({ version, program, args = [], hasPrivateNode = true, isCheckout = true, electron }) {
  const project = makeFolder(onTestFinished, {
    'package.json': '{ "type": "module", "devDependencies": { "electron": "1" } }',
    ...(isCheckout && { 'src/.keep': '' }),
    'out/main/cli.cjs': program,
    'version.cjs': `
      Object.defineProperty(process.versions, 'node', { value: '${version}' });
      Object.defineProperty(process.features, 'typescript', { value: ${isRecentNode(version)} });`,
  });
  for (const folder of ['bin', 'scripts']) cpSync(join(root, folder), join(project, folder), { recursive: true });
  const fetched = join(project, isCheckout ? '.runtime' : 'user/.cache/quarterdeck', 'node/bin');
  mkdirSync(fetched, { recursive: true });
  if (hasPrivateNode) symlinkSync(process.execPath, join(fetched, 'node'));
  if (electron) {
    mkdirSync(join(fetched, '../../electron'));
    writeFileSync(join(fetched, '../../electron/electron'), `#!/bin/sh\n${electron}`, { mode: 0o755 });
  }

  const words = ['--require', join(project, 'version.cjs'), join(project, 'bin/quarterdeck.js'), ...args];
  const launcher = spawn(process.execPath, words, { env: { PATH: project, HOME: join(project, 'user') } });
  onTestFinished(() => void launcher.kill('SIGKILL'));
  return launcher;
}

describe.each(['20.20.2', '24.0.0'])('on Node %s', (version) => {
  test('arguments, standard input and the exit code pass through, on a recent Node', async () => {
    const program = `
      const input = require('node:fs').readFileSync(0, 'utf8');
      console.log(JSON.stringify([process.argv.slice(2), input, parseInt(process.versions.node) >= 22]));
      process.exitCode = 7;`;
    const launcher = launch({ version, program, args: ['-p', 'two words', '--version', '$HOME'] });
    launcher.stdin.end('piped');

    const [output, [code]] = await Promise.all([text(launcher.stdout), once(launcher, 'exit')]);
    expect(JSON.parse(output)).toEqual([['-p', 'two words', '--version', '$HOME'], 'piped', true]);
    expect(code).toBe(7);
  });

  test.each(['SIGINT', 'SIGTERM', 'SIGHUP'])('the program gets to handle %s', async (signal) => {
    const launcher = launch({ version, program: `process.on('${signal}', () => process.exit(42)); ${WAITS}` });
    await once(launcher.stdout, 'data');
    launcher.kill(signal);
    expect(await once(launcher, 'exit')).toEqual([42, null]);
  });

  test('a program that a signal ends is seen to end by that signal', async () => {
    const launcher = launch({ version, program: "process.kill(process.pid, 'SIGTERM'); setInterval(() => {}, 1000);" });
    expect(await once(launcher, 'exit')).toEqual([null, 'SIGTERM']);
  });

  test('killing the launcher leaves no program running', async () => {
    const launcher = launch({ version, program: WAITS });
    await once(launcher.stdout, 'data');
    launcher.kill('SIGKILL');
    // The pipes close only when every process that holds them has ended.
    expect(await once(launcher, 'close')).toEqual([null, 'SIGKILL']);
  });
});

test("an installed copy takes its Node from the person's cache", async () => {
  const launcher = launch({ version: '20.20.2', program: 'console.log(process.versions.node)', isCheckout: false });
  expect(await text(launcher.stdout)).toBe(`${process.versions.node}\n`);
});

const ONLY_ELECTRON = { version: '20.5.1', hasPrivateNode: false, isCheckout: false };

test('Node 20 with no micromamba runs the program on the Node inside Electron', async () => {
  const electron = `[ "$ELECTRON_RUN_AS_NODE" = 1 ] && exec '${process.execPath}' "$@"`;
  const launcher = launch({ ...ONLY_ELECTRON, electron, program: 'console.log(process.versions.node)' });
  expect(await text(launcher.stdout)).toBe(`${process.versions.node}\n`);
});

test('an Electron that cannot run is not taken for Node, and its complaint is shown', async () => {
  const launcher = launch({ ...ONLY_ELECTRON, electron: 'echo "libgtk is missing" >&2; exit 127', program: '' });
  expect(await text(launcher.stderr)).toMatch(/libgtk is missing\nInstall what Electron lacks, or Node 22.18/);
});

test('an old Node with no way to a newer one gets the remedy, not a crash', async () => {
  const launcher = launch({ version: '18.0.0', program: '', hasPrivateNode: false });
  const [message, [code]] = await Promise.all([text(launcher.stderr), once(launcher, 'exit')]);
  expect(message).toMatch(/^quarterdeck: Node 18.0.0 is too old. Install Node 20 or newer.\n$/);
  expect(code).toBe(1);
});
