import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { LAUNCHER } from '../support/command-line.ts';

const TRIPWIRE = join(import.meta.dirname, 'tripwire.js');
/** No process here needs a tenth of this, even on a busy machine. */
const HANG_MS = 300_000;

/** The built command with the tripwire in it, whose variables `fatal` sets. `marks` has its writes and commits. */
export function spawnWatched({ workspace, environment }, fatal, ...argv) {
  const child = spawn(process.execPath, ['--import', TRIPWIRE, LAUNCHER, ...argv], {
    cwd: workspace,
    env: { ...environment, ...fatal },
    stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
    timeout: HANG_MS,
    killSignal: 'SIGALRM',
  });
  const kill = () => child.kill('SIGKILL');
  onTestFinished(kill);
  const ended = Promise.all([once(child, 'close'), text(child.stderr)]).then(([[, signal], said]) => {
    expect([null, 'SIGKILL'], `it hung or crashed:\n${said}`).toContain(signal);
    return { isKilled: signal !== null, said };
  });
  return { kill, ended, marks: child.stdio[3].resume() };
}

/** Runs the command until the tripwire ends it. */
export async function killedAt(world, fatal, ...argv) {
  const { isKilled, said } = await spawnWatched(world, fatal, ...argv).ended;
  expect(isKilled, `it ended before ${JSON.stringify(fatal)}:\n${said}`).toBe(true);
}

export const expectNoOrphans = (world) =>
  expect.poll(() => processesIn(world), { timeout: 60_000, message: 'orphans' }).toEqual([]);

/** The processes at work in a world's folders. All that its command starts are, since that starts there itself. */
export function processesIn({ home, workspace }) {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((id) => {
      try {
        const folder = readlinkSync(`/proc/${id}/cwd`);
        if (!folder.startsWith(home) && !folder.startsWith(workspace)) return [];
        return { id: Number(id), line: readFileSync(`/proc/${id}/cmdline`, 'utf8').replaceAll('\0', ' ').trim() };
      } catch {
        // It has ended, or is another user's.
        return [];
      }
    });
}

/** With 0, every write of that process to any file fails. */
export function limitFiles(processId, bytes) {
  execFileSync('prlimit', [`--pid=${processId}`, `--fsize=${bytes}:`]);
}

export function openFilesOf(processId) {
  return readdirSync(`/proc/${processId}/fd`).flatMap((descriptor) => {
    try {
      return readlinkSync(`/proc/${processId}/fd/${descriptor}`);
    } catch {
      // It has been closed.
      return [];
    }
  });
}
