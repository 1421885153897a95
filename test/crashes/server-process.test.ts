import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { makeFolder } from '../support/folders.ts';
import { expectNoOrphans, processesIn } from './processes.ts';

const MODULE = join(import.meta.dirname, '../../src/main/tools/shell/server-process.ts');

test.each(['as soon as it has started', 'later'])(
  'a server that ignores its input is ended by a kill %s',
  async (when) => {
    const workspace = makeFolder(onTestFinished);
    const starter = `
    const children = require('node:child_process');
    const { spawn } = children;
    const die = () => process.kill(process.pid, 'SIGKILL');
    children.spawn = (file, ...rest) => {
      const child = spawn(file, ...rest);
      if (file === 'sleep') ${when === 'later' ? 'setTimeout(die, 50)' : 'die()'};
      return child;
    };
    require(process.argv[1]).startServerProcess('sleep', ['300'], { cwd: process.argv[2], env: process.env });`;
    const { signal } = spawnSync(process.execPath, ['-e', starter, MODULE, workspace], { stdio: 'ignore' });
    const world = { home: workspace, workspace };
    onTestFinished(() => processesIn(world).forEach(({ id }) => process.kill(id)));
    expect(signal).toBe('SIGKILL');
    await expectNoOrphans(world);
  },
  90_000,
);
