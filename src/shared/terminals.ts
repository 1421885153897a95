import type { Need } from './needs.ts';

export const MAX_LINE_CHARACTERS = 100_000;

/** The command in a message such as "$ ls". Undefined for prose, such as "$5 is too much" or "$HOME is not set". */
export function scriptIn(message: string): string | undefined {
  return /^\$(?:\s|$)/.test(message) && !/^\$\s+\d[\d.,]*(?:\s|$)/.test(message) ? message.slice(1).trim() : undefined;
}

export interface TerminalView {
  title: string;
  profile: string;
  /** The shell's current folder. */
  folder: string;
  /** Why it takes no input. Null while it does. */
  refusal: string | null;
  /** The oldest `$` line that has not ended, wherever it was typed. */
  running: { inputId: number; script: string; isAsking: boolean } | null;
}

export interface Printed {
  stdout: string;
  stderr: string;
  exitCode: number;
}

export interface ShownStream {
  text: string;
  /** Where the whole is, when `text` is only its end. */
  wholeFile: string | null;
}

/** The end of what a running script's real commands have printed. */
export interface LiveOutput {
  sessionId: string;
  /** Of a `$` line. Null for the script of the agent's turn. */
  inputId: number | null;
  text: string;
}

export type LineProgress =
  | { kind: 'running'; need: Need | null }
  | { kind: 'ended'; streams: ShownStream[]; exitCode: number; folder: string };

export interface FolderEntry {
  name: string;
  kind: 'file' | 'directory' | 'link';
  /** It, or something inside it, has a staged change. */
  staged: boolean;
}
