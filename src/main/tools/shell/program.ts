import type { Grant } from '../../../shared/profiles.ts';
import type { EffectKind } from '../../../shared/rewind.ts';
import type { Origin } from '../../../shared/sessions.ts';
import type { ScriptFiles } from './script-files.ts';
import type { ProgramResult } from './script.ts';

/** The program that runs real ones. The shell hands it the commands that it lacks. */
export const HOST = 'host';
export const FLEET_MAIL = 'fleet-mail';

/** This is the exit code of timeout(1). */
export const TIMED_OUT_EXIT_CODE = 124;
export const NOT_FOUND_EXIT_CODE = 127;

export interface Caller {
  workspace: string;
  /** Null on the command line. */
  sessionId: string | null;
  /** Set when the session is a leader. */
  runId: string | null;
  /** The session's layer, and that of its /tmp and its mounts' edits. */
  layerId?: number;
  tmpLayerId?: number;
  origin: Origin;
  grants: readonly Grant[];
}

export interface ProgramCall {
  argv: string[];
  stdin: string;
  cwd: string;
  caller: Caller;
  /** What the script has exported. Only `host` gets these, and `fleet-mail` gets its own variables. */
  variables?: Record<string, string>;
  /** The limit of a `timeout` command around the call. Only `host` gets it. */
  timeoutSeconds?: number;
  /** Shows the person output while the call goes on. The script gets only the outcome. */
  showOutput?: (text: string) => void;
  /** For use in an `outside` step. */
  files: ScriptFiles;
  /** Set when the script runs in the real shell, and so is in the sandbox already. */
  realShell?: {
    hasNetwork: boolean;
    runWithNetwork(
      command: { argv: string[]; cwd: string; stdin: string; variables: Record<string, string>; timeoutMs: number },
      signal: AbortSignal,
    ): Promise<ProgramResult & { timedOut: boolean }>;
  };
  /** True for a person's own line, and for a subject that a person has approved for this call or for longer. */
  isAllowed(subject: string): boolean;
}

interface Lasting {
  /** The step reaches outside the session tree and its staged files. A rewind lists the call as one that it cannot take back. */
  effect?: EffectKind | undefined;
}

export interface Outcome extends ProgramResult, Lasting {
  /** The agent's turn ends with this script, and it sleeps until its next input. */
  endsTurn?: boolean;
  /** In the real shell, this real program runs in place of the call, for at most that long. */
  becomes?: { argv: string[]; seconds?: number };
  /** What a script that runs again after a crash gets instead, because the files of this call were lost with it. */
  onRerun?: Outcome;
}

export interface Approval {
  /** A key for what is asked, such as "curl https://example.com". */
  subject: string;
  title: string;
  /** Exactly what would happen. */
  detail: string;
  /** The subject in words, if a person may allow it for the whole run or session tree. */
  always?: string;
  /** They may also allow it for good in this workspace. */
  canBeKept?: boolean;
}

export type Step =
  | Outcome
  /** Something stored will settle it. `finishWait` gets the token, after a restart too. `expiry` ends it at a set time. */
  | { wait: string; expiry?: { at: number; outcome: Outcome } }
  /** Waits for the person's answer, and prints it. */
  | { question: string }
  /** If the person agrees, the call begins again with that subject allowed. If not, it fails. */
  | { approval: Approval }
  /** Work that no transaction can cover. It is tried at most once, unless it only reads and so is `repeatable`. */
  | ({ outside: (signal: AbortSignal) => Promise<Step>; repeatable?: boolean } & Lasting);

/** A capability, as a command. One implementation serves the model, a person's `$` line and the command line. */
export interface Program {
  name: string;
  /** A line or two for the agent's prompt and for `help`. It must not vary by session or by time. */
  summary: string;
  /** It is left out of the prompt, as another name for a program or as one that has nothing to work on. */
  isUnlisted?: boolean;
  /** When the person denies an approval; 1 unless the program has a code of its own. */
  deniedExitCode?: number;
  /** For `host`, the PATH on which it finds real programs. */
  searchPath?: string;
  isGrantedTo(caller: Caller): boolean;
  /** In the real shell, any other call leaves the standard input alone, since a `while read` loop around it may need that. */
  readsInput?(argv: string[]): boolean;
  /** Runs in the transaction that journals the call, so that what it stores happens exactly once. A Refusal exits 1. */
  begin(call: ProgramCall): Step;
  /** Undefined while the wait goes on. Tried after every change to the store. A function runs in the transaction that journals its outcome. */
  finishWait?(token: string, caller: Caller): Outcome | (() => Outcome) | undefined;
}

export function printed(text: string): Outcome {
  return { stdout: `${text}\n`, stderr: '', exitCode: 0 };
}

export function printedJson(value: unknown): Outcome {
  return printed(JSON.stringify(value, null, 2));
}

export function failed(message: string): Outcome {
  return { stdout: '', stderr: `${message}\n`, exitCode: 1 };
}
