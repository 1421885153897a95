import type { Version } from '../../core/files/version.ts';

/** Paths are relative. Null deletes. */
export type Versions = ReadonlyMap<string, Version | null>;

/** One real program, run over a folder that it cannot change. */
export interface SandboxJob extends Command {
  /** The workspace, or an outside agent's worktree. */
  folder: string;
  /** What lies over the folder. */
  staged: Versions;
  /** What its private /tmp starts with. */
  tmp?: Versions;
  /** What earlier jobs gave as `gitEdits`: their index and their stash. */
  git?: Versions;
  network: boolean;
  allowedSecrets: string[];
  /** The secret-looking files that git tracks are there too. It takes the person's consent. */
  showsTrackedSecrets?: boolean;
  /** Jobs with the same folder and key share their ignored output, such as dependencies and builds. */
  cacheKey: string;
  /** A new key starts with the output of the first of these that has any. */
  inherits?: string[];
  /** Output that changes hands before the job starts, in this order. */
  joins?: OutputJoin[];
  /** If it fails, it removes no ignored output, and an install from which it removed something stays as it was. */
  sparesOutputOnFailure?: boolean;
  /** Both streams come as `stdout`, in the order in which they were written. */
  mergesOutput?: boolean;
  /** Another job with this key is likely, so a sandbox is made ready for it. */
  expectsMore?: boolean;
  /** What each earlier attempt could not rename. The job starts by copying these folders, so that it can. */
  copiedFirst?: string[][];
  shell?: ShellPart;
  onOutput?(text: string): void;
}

export interface Command {
  /** Run as it is: no shell reads it. */
  argv: string[];
  /** Relative to the workspace. A shell's may also be absolute, as /tmp is. */
  cwd: string;
  stdin: string;
  /** Added to the few that the sandbox passes on. */
  variables: Record<string, string>;
  timeoutMs: number;
}

export interface OutputJoin {
  from: string;
  /** The key that takes the output, followed by those that it inherits from. */
  into: string[];
  /** `copy` lends that key what `from` has written, and `clear` takes that back. Both leave `from` as it is. */
  way?: 'move' | 'copy' | 'clear';
}

/** What makes a job a session's shell. */
interface ShellPart {
  /**
   * The job starts in a read-only folder with these files. QUARTERDECK_FOLDER names its `cwd` and QUARTERDECK_PROGRAMS the
   * folder of its programs. To the file QUARTERDECK_REPLY it may write its last folder, a zero byte and then its `reply`.
   */
  files: Record<string, string>;
  /** The commands that `answer` answers. */
  programs: string[];
  /** A rejection ends the job, which throws it. The job's time stands still while a call is open. */
  answer(call: SandboxCall): Promise<void>;
}

export interface Printed {
  stdout: string;
  stderr: string;
  exitCode: number;
}

/** A process in the sandbox that has called a program and waits. Paths are absolute, as a session spells them. */
export interface SandboxCall {
  name: string;
  argv: string[];
  cwd: string;
  readInput(): Promise<string>;
  /** What it has exported, beyond what the sandbox gave it. */
  readVariables(): Promise<Record<string, string>>;
  readFile(path: string): Promise<Buffer>;
  /** Undefined if there is no such folder. */
  namesIn(path: string): Promise<string[] | undefined>;
  writeFile(path: string, content: Uint8Array, mode?: number): Promise<void>;
  /** Whether a server in the sandbox has this port. */
  isListening(port: number): Promise<boolean>;
  /** Brings the job's files up to date with what is staged now. */
  restage(staged: Versions): Promise<void>;
  /** Runs one program with the network, on the job's files as they are now. What it writes joins them. */
  runWithNetwork(command: Command, signal: AbortSignal): Promise<Printed & { timedOut: boolean }>;
  /** Ends the call by running a real program in its place, for at most that long. */
  become(argv: string[], seconds?: number): void;
  finish(printed: Printed): void;
}

export interface SandboxEdit {
  /** Null deletes. */
  version: Version | null;
  replaced: Version | null;
}

export interface SandboxOutcome extends Printed {
  timedOut: boolean;
  /** What it changed that git does not ignore. */
  edits: Map<string, SandboxEdit>;
  /** What it changed in /tmp, less what is so bulky that the cache keeps it. */
  tmpEdits: Map<string, SandboxEdit>;
  gitEdits: Versions;
  /** The ignored paths of the workspace that it wrote. A new folder stands for all that is in it. */
  output?: string[];
  /** The files that git tracks and that the job could not see, because they look like secrets. */
  withheld: string[];
  /** With the variables that the sandbox gave the job. */
  reply?: { cwd: string; text: string; variables: Record<string, string> };
}

/** Refuses, with the cause and the remedy, where there is no sandbox. An abort ends the whole process tree, and throws. */
export type RunInSandbox = (job: SandboxJob, signal: AbortSignal) => Promise<SandboxOutcome>;
