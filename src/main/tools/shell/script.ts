import type { MessagePort } from 'node:worker_threads';
import type { MaskerData } from '../../core/secrets/masker.ts';
import type { MountPoint } from '../../core/files/mounts.ts';
import type { FileChange } from '../../core/files/stage.ts';
import type { StagedView } from '../../core/files/view.ts';
import type { Mount } from './mounts.ts';
import type { MountLine } from './portable/mount-line.ts';
import type { NativeRequest } from './portable/native/native-line.ts';
import type { FileAnswer, FileQuestion, ScriptFiles } from './script-files.ts';
import type { ShellState } from './shell-state.ts';

export interface ProgramRequest {
  name: string;
  argv: string[];
  stdin: string;
  cwd: string;
  variables?: Record<string, string>;
  timeoutSeconds?: number;
  /** Whether the script's own text surely made this call. */
  isSpeltOut: boolean;
}

export interface ProgramResult {
  stdout: string;
  stderr: string;
  exitCode: number;
  /**
   * Made in the calling script's files, under its permissions, before its next command runs.
   * Deleting a mount's home discards the script's edits there.
   */
  changes?: FileChange[];
  /** The edits of a real program. Those that the script could not have made are dropped, and stderr says why. */
  edits?: FileChange[];
  /** Written there as `>` would: through a link, and keeping the mode of a file that exists. */
  saves?: { path: string; content: Uint8Array };
  /** The call has used up its standard input. */
  tookInput?: boolean;
}

/** The part of a request that can cross to a worker. */
export interface ScriptJob {
  script: string;
  stdin: string;
  view: StagedView;
  state: ShellState;
  /** Exported to the script, unless `state` says otherwise. Real programs do not get them. */
  defaults?: Record<string, string>;
  /** Lets `edit` find the secrets that the script names by their masks. */
  masking?: MaskerData | undefined;
  /** The commands that `callProgram` answers. */
  programs: { name: string; summary: string; searchPath?: string }[];
  mounts?: MountPoint[];
}

export interface ScriptRequest extends ScriptJob {
  programs: (ScriptJob['programs'][number] & { readsInput?(argv: string[]): boolean })[];
  mounts?: Mount[];
  /** Calls `onWait` if the answer may take long. A rejection ends the script and rejects its run. */
  callProgram(call: ProgramRequest, onWait: () => void, files: ScriptFiles): Promise<ProgramResult>;
  signal: AbortSignal;
}

export interface ScriptResult {
  stdout: string;
  stderr: string;
  exitCode: number;
  state: ShellState;
  /** Not stored yet. */
  changes: FileChange[];
}

/** What a worker is told. It says nothing about a script after `finished`, and is told nothing about it after the next `run`. */
export type WorkerOrder = RunOrder | CallMessage | { kind: 'release' };

export interface RunOrder {
  kind: 'run';
  databaseFile: string;
  job: ScriptJob;
  /** Only for a script that has mounts. */
  mountLine: MountLine | undefined;
}

export type WorkerMessage =
  | { kind: 'call'; call: ProgramRequest }
  | { kind: 'fileAnswer'; answer: FileAnswer }
  | { kind: 'native'; request: NativeRequest; port: MessagePort }
  | { kind: 'sleeping' }
  | { kind: 'finished'; result: ScriptResult }
  /** The worker has started, or has closed its database. */
  | { kind: 'ready' };

/** What a worker hears while it waits for a program. The result comes last. */
export type CallMessage = { kind: 'fileQuestion'; question: FileQuestion } | { kind: 'result'; result: ProgramResult };

/** The result of a script that changed nothing. */
export function unfinished({ state }: ScriptJob, exitCode: number, message: string): ScriptResult {
  return { stdout: '', stderr: `bash: ${message}\n`, exitCode, state, changes: [] };
}
