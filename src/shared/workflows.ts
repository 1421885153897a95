import { z } from 'zod';
import type { Problem } from './problems.ts';
import type { ScopeName } from './profiles.ts';

export const roundTypeSchema = z.enum(['discovery', 'findings', 'verdict', 'free', 'merge', 'checks', 'diff']);
export type RoundType = z.infer<typeof roundTypeSchema>;

/** Quarterdeck does the other rounds itself, so they cost nothing and take no leader slot. */
export function callsModel({ type }: { type: RoundType | undefined }): boolean {
  return type !== 'checks' && type !== 'diff';
}

export interface RoundOutline {
  id: string;
  type: RoundType;
  /** With the args filled in where they are known. So is the brief. */
  title: string;
  brief: string;
  profile: string;
  /** What its leaders may do, such as "read" or "read, stage edits". */
  may: string;
  over: string;
  /** How many leaders it takes, such as "1" or "3 per flagged finding". */
  leaders: string;
  repeats: boolean;
}

export interface WorkflowOutline {
  name: string;
  description: string;
  scope: ScopeName;
  folder: string;
  args: string[];
  /** Those of `args` that may be left out. */
  optionalArgs: string[];
  rounds: RoundOutline[];
  /** The repeat rule as a sentence. */
  repeat: string | null;
  synthesis: string;
}

export interface WorkflowEntry {
  name: string;
  /** The definition in force. Null when every definition of this name is malformed. */
  outline: WorkflowOutline | null;
  /** Its own warnings, and the errors of any override that was passed over. */
  problems: Problem[];
}

export const installScopeSchema = z.enum(['workspace', 'global']);
export type InstallScope = z.infer<typeof installScopeSchema>;

export interface InstallPreview extends WorkflowEntry {
  folder: string;
  /** The scopes where installing would overwrite a workflow of this name. */
  replaces: InstallScope[];
}
