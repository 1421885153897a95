import { availableParallelism } from 'node:os';
import { pathToFileURL } from 'node:url';
import { formatDuration } from '../../shared/format.ts';
import type { Outcome, ProgramCall, Step } from '../shell/program.ts';
import { literalPattern } from '../shell/search/posix-pattern.ts';
import { Slots } from '../shell/slots.ts';
import type { Store } from '../store/store.ts';
import { withLinesAdded } from '../vfs/lines.ts';
import { WORKSPACE_MOUNT } from '../vfs/view.ts';
import { logCommand } from './command-log.ts';
import type { HostCommand } from './host-command.ts';
import type { RunInSandbox } from './sandbox-job.ts';

export interface CommandRunner {
  store: Store;
  sandbox: RunInSandbox;
  slots: Slots;
}

interface Bounds {
  /** In seconds. */
  timeout: number;
  allowedSecrets: string[];
}

/** Few, since a build or a test runner uses every core by itself. */
export function commandSlots(): Slots {
  return new Slots(Math.min(Math.max(Math.floor(availableParallelism() / 2), 2), 4));
}

/** Waiting for a slot is a step of its own, so that a command that a crash caught in the queue still runs. */
export function runStep(runner: CommandRunner, call: ProgramCall, command: HostCommand, bounds: Bounds): Step {
  return {
    repeatable: true,
    async outside(signal) {
      const release = await runner.slots.take(signal);
      // The script may end between the two steps.
      if (signal.aborted) release();
      signal.addEventListener('abort', release, { once: true });
      return {
        outside: () =>
          run(runner, call, command, bounds, signal).finally(() => {
            signal.removeEventListener('abort', release);
            release();
          }),
      };
    },
  };
}

async function run(
  { store, sandbox }: CommandRunner,
  { caller, files, showOutput }: ProgramCall,
  command: HostCommand,
  { timeout, allowedSecrets }: Bounds,
  signal: AbortSignal,
): Promise<Outcome> {
  const { workspace, sessionId } = caller;
  const { staged, tmp } = await files.unapplied();
  const timeoutMs = timeout * 1000;
  const job = {
    ...command,
    folder: workspace,
    staged,
    tmp,
    allowedSecrets,
    cacheKey: sessionId ?? workspace,
    timeoutMs,
  };
  const { exitCode, timedOut, edits, ...printed } = await sandbox({ ...job, onOutput: showOutput }, signal);

  const stdout = withMountedPaths(printed.stdout, workspace);
  const stderr = withMountedPaths(printed.stderr, workspace);
  if (sessionId)
    await store.whenWritable(() => logCommand(store, sessionId, { ...command, exitCode, timedOut }), signal);
  const notice = `host: it was stopped after ${formatDuration(timeoutMs)}, and its edits were dropped. --timeout SECONDS gives it longer.\n`;
  return {
    stdout,
    stderr: timedOut ? withLinesAdded(stderr, notice) : stderr,
    exitCode,
    edits: timedOut ? [] : [...edits].map(([path, edit]) => ({ path: `${WORKSPACE_MOUNT}/${path}`, ...edit })),
  };
}

/** A real program sees the workspace at its real path, which means nothing in the shell. Stack traces give it as a URL. */
function withMountedPaths(text: string, workspace: string): string {
  const spellings = [workspace, pathToFileURL(workspace).pathname].map(literalPattern);
  const whole = new RegExp(`(?<![\\w.-])(?:${spellings.join('|')})(?![\\w-]|\\.\\w)`, 'g');
  return text.replaceAll(whole, WORKSPACE_MOUNT);
}
