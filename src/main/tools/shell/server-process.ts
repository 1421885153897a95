import { execFile, spawn, type ChildProcess, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { constants, platform } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { unlessThrown } from '../../../shared/errors.ts';
import crossSpawn from 'cross-spawn';

const GRACE_MS = 500;
const MARK = 'QUARTERDECK_SERVER_ID';
/** Its input ends only when this process dies, however it dies. If that is before it is told the group, Linux finds that by its mark. */
const WATCHER = `read -r groups || { sleep 1; groups=$(grep -ls "${MARK}=$1" /proc/[0-9]*/environ | cut -d/ -f3); }
read -r _; for group in $groups; do kill -s TERM -- "-$group" && sleep 1 && kill -s KILL -- "-$group"; done`;

export interface ServerProcess {
  child: ChildProcessWithoutNullStreams;
  /** Ends the server and all that it started. */
  stop(): Promise<void>;
}

/** Launchers such as npx put the real server a level down, so the unit that is ended is a process group. */
export function startServerProcess(
  command: string,
  args: string[],
  options: { cwd: string; env: NodeJS.ProcessEnv },
): ServerProcess {
  if (platform() === 'win32') return startOnWindows(command, args, options);
  const id = randomUUID();
  const watcher = spawn('/bin/sh', ['-c', WATCHER, 'quarterdeck-mcp', id], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    env: { PATH: options.env.PATH },
  });
  let child: ChildProcessWithoutNullStreams;
  let group: number | undefined;
  try {
    child = spawn(command, args, { ...options, env: { ...options.env, [MARK]: id }, detached: true });
    group = child.pid;
  } finally {
    watcher.stdin.on('error', () => {}).write(`${group ?? ''}\n`);
    if (group === undefined) watcher.stdin.end();
  }
  watcher.on('error', (error) => child.emit('error', error));
  if (group === undefined) return { child, stop: async () => {} };

  const closed = once(child, 'close').catch(() => {});
  const grace = () => Promise.race([closed, sleep(GRACE_MS, undefined, { ref: false })]);
  return {
    child,
    async stop() {
      child.stdin.end();
      for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
        await grace();
        // The group may be empty already.
        unlessThrown(() => process.kill(-group, signal));
      }
      watcher.kill('SIGKILL');
      // A process that left the group may still hold the other ends.
      for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
      await grace();
    },
  };
}

/** Windows has no process groups, and its launchers are batch files, which only cmd.exe runs. */
function startOnWindows(
  command: string,
  args: string[],
  options: { cwd: string; env: NodeJS.ProcessEnv },
): ServerProcess {
  const child = crossSpawn(command, args, { ...options, windowsHide: true });
  const closed = once(child, 'close').catch(() => {});
  return {
    child,
    async stop() {
      child.stdin.end();
      await Promise.race([closed, sleep(GRACE_MS, undefined, { ref: false })]);
      // Once it has ended, its number may be another process's.
      if (child.pid !== undefined && child.exitCode === null && child.signalCode === null) {
        const tree = ['/T', '/F', '/PID', String(child.pid)];
        await new Promise((resolve) => execFile('taskkill', tree, { windowsHide: true }, resolve));
      }
      for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
    },
  };
}

/** The exit code is the one that a shell would report. */
export function exitCodeOf({ signalCode, exitCode }: ChildProcess): number {
  return signalCode ? 128 + constants.signals[signalCode] : (exitCode ?? 1);
}
