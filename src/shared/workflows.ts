import { z } from 'zod';
import type { Problem } from './problems.ts';
import type { ScopeName } from './profiles.ts';
import { effortSchema } from './models.ts';

export const roundTypeSchema = z.enum(['discovery', 'findings', 'verdict', 'free', 'merge', 'checks', 'diff']);
export type RoundType = z.infer<typeof roundTypeSchema>;

/** Quarterdeck does the other rounds itself, so they cost nothing and take no leader slot. */
export function callsModel({ type }: { type: RoundType | undefined }): boolean {
  return type !== 'checks' && type !== 'diff';
}

export const MAX_FANOUT = 8;

/** With `auto`, the request names no effort, whatever the profile or Admiral has. */
export const roundEffortSchema = z.enum(['auto', ...effortSchema.options]);

/** What a person or Admiral changes in a workflow's rounds for one run, by round. */
export const roundChoicesSchema = z.record(
  z.string(),
  z.object({
    /** Replicas take these in turn. In a round of attempts, several also set how many there are. */
    models: z.array(z.string()).min(1).max(MAX_FANOUT).optional(),
    effort: roundEffortSchema.optional(),
    attempts: z.int().min(1).max(MAX_FANOUT).optional(),
  }),
);
export type RoundChoices = z.infer<typeof roundChoicesSchema>;

/** Who does a round. Only a run's outline has one, for each round that calls a model. */
export interface Staffing {
  /** One for each replica. */
  models: string[];
  effort: z.infer<typeof roundEffortSchema>;
  /** The models that the workflow names and the catalog lacks. The profile's model stands in for them. */
  missing: string[];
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
  /** Its leaders' edits are kept apart, as attempts. */
  holds: boolean;
  staffing?: Staffing | undefined;
}

export interface WorkflowOutline {
  name: string;
  description: string;
  /** A draft is one that Admiral wrote. */
  scope: ScopeName | 'draft';
  folder: string;
  /** The scope of a workflow of the same name that this one stands in for. */
  hides: ScopeName | null;
  /** What each reference to an earlier run in the args stands for. */
  passed: Record<string, string>;
  args: string[];
  /** Those of `args` that may be left out. */
  optionalArgs: string[];
  rounds: RoundOutline[];
  /** The repeat rule as a sentence. */
  repeat: string | null;
  synthesis: string;
}

/** What a review says of a workflow that is not what its name would suggest. */
export function describeOrigin({ name, scope, hides }: WorkflowOutline): string | null {
  const other = hides && `It is not the ${hides} workflow named ${name}.`;
  if (scope !== 'draft') return other && `This is the ${scope} workflow named ${name}, which hides the ${hides} one.`;
  return ['Admiral wrote this workflow. Read its briefs and commands before you approve.', other].join(' ').trim();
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

/** Where a workflow that Admiral wrote can be saved. */
export interface SaveOffer {
  name: string;
  places: {
    scope: InstallScope;
    folder: string;
    /** That folder has the same text already. */
    isSaved: boolean;
    /** A sentence for each workflow of this name that it would replace, hide or be hidden by. */
    effects: string[];
  }[];
}

export interface InstallPreview extends WorkflowEntry {
  folder: string;
  /** The scopes that have a workflow of this name already. */
  replaces: InstallScope[];
  /** By scope, a sentence for each workflow of this name that it would replace, hide or be hidden by. */
  effects: Partial<Record<InstallScope, string[]>>;
}
