import { z } from 'zod';
import { withBytesSpelt } from './file-names.ts';
import { plural } from './format.ts';

type ChangeStatus = 'added' | 'modified' | 'deleted';

/** The staged changes of one session, or of one step of a conversation, such as a run. */
export interface ChangeSetSummary {
  /** The id of the session, the run or the step. */
  id: string;
  kind: 'session' | 'run' | 'step';
  title: string;
  /** For a step, the id of the conversation whose set includes its files. */
  partOf: string | null;
  /** The conversation that belongs beside it: the session itself, or the run's manager. */
  sessionId: string;
  files: number;
  /** Its agents have not finished, so more may change. */
  isLive: boolean;
  /** Why none of them is at work all the same. */
  standstill: 'paused' | 'needs_you' | null;
  /** Its last apply, while that can be undone. */
  applied: { files: number; at: number } | null;
  /** The last time that the person dropped staged work, while that can be restored. */
  discarded: { files: number; isSettling: boolean; at: number } | null;
}

export interface ChangedFile {
  path: string;
  status: ChangeStatus;
  kind: 'text' | 'binary' | 'link';
  added: number;
  removed: number;
  /** Only where it changes. */
  mode: { from: number; to: number } | null;
  /** Differs whenever either side of the change does. */
  stamp: string;
  /** In the order of their first edit. */
  authors: { sessionId: string; title: string }[];
}

/** A command that installs a project's dependencies. */
export interface Install {
  command: string;
  /** Where to run it, from the workspace. It is empty for the workspace itself. */
  folder: string;
}

/** A run, a turn or a task, as one part of a conversation's result. */
export interface ChangeStep {
  id: string;
  kind: 'run' | 'turn' | 'task';
  title: string;
  files: number;
  /** Applying the step that is shown takes this one along. */
  isBuiltOn: boolean;
}

export interface ChangeSet extends Omit<ChangeSetSummary, 'files'> {
  files: ChangedFile[];
  /** Says that its last apply or undo was cut off, and what became of the files. */
  interruption: string | null;
  /** What the person must run, because its last apply changed dependencies. */
  installs: Install[];
  /** Why it cannot be applied, if it cannot. */
  obstacle: string | null;
  /** An attempt can only be read. */
  isAttempt: boolean;
  /** The staged steps of the conversation that it is, or is a step of. The oldest comes first. */
  steps: ChangeStep[];
  /** Other sets whose staged files its agents saw, and which applying it leaves staged. */
  buildsOn: Pick<ChangeSetSummary, 'id' | 'kind' | 'title' | 'files'>[];
}

export interface FileDiff extends ChangedFile {
  /** The text, or a link's target. Null on the side where nothing is. */
  before: string | null;
  after: string | null;
  /** Why both are null instead: the file is binary or too large to show. */
  withheld: string | null;
}

/** The stamps of the files as a person was shown them, by path. */
export const seenSchema = z.array(z.tuple([z.string(), z.string()]));
export type Seen = z.infer<typeof seenSchema>;

export interface Conflict {
  path: string;
  /** Says where, such as "You changed lines 12 to 14 too." */
  reason: string;
}

/** With any conflict, or a warning that was not accepted, nothing was changed and `files` is empty. */
export interface ApplyOutcome {
  files: string[];
  /** Those of `files` that were merged with the person's own edits. */
  merged: string[];
  conflicts: Conflict[];
  /** What the person should know, such as that the branch has changed. It is left out when there is nothing. */
  warnings?: string[];
}

/** The warnings that a person has agreed to. Any other stops an apply or an undo. Without the list, none does. */
export const acceptedSchema = z.array(z.string()).optional();

/** Whether it waits only for the person to accept its warnings. */
export function awaitsConsent({ files, conflicts, warnings }: ApplyOutcome): boolean {
  return warnings !== undefined && files.length + conflicts.length === 0;
}

export const diffSideSchema = z.enum(['before', 'after']);
export type DiffSide = z.infer<typeof diffSideSchema>;

const LETTERS = { added: 'A', modified: 'M', deleted: 'D' };

export function describeSets(sets: ChangeSetSummary[]): string {
  return sets.map((set) => `${set.id}  ${set.title}  (${standing(set)})`).join('\n') || 'No changes are staged.';
}

export function describeSet(set: ChangeSet): string {
  return [
    `${set.id}  ${set.title}  (${standing({ ...set, files: set.files.length })})`,
    ...set.files.map((file) => describeChange(file, set.sessionId)),
    ...describeSteps(set),
    ...set.buildsOn.map(
      ({ id, files }) =>
        `Its agents also saw ${plural(files, 'file')} staged in ${id}, which applying this leaves staged.`,
    ),
    ...(set.interruption ? [set.interruption] : []),
  ].join('\n');
}

function describeSteps({ partOf, steps }: ChangeSet): string[] {
  const shown = partOf === null ? steps : steps.filter(({ isBuiltOn }) => isBuiltOn);
  if (shown.length < (partOf === null ? 2 : 1)) return [];
  return [
    partOf === null ? 'Steps, oldest first:' : 'It builds on these steps, and applying it takes them along:',
    ...shown.map(({ id, title, files }) => `  ${id}  ${title}  (${plural(files, 'file')})`),
  ];
}

/** A name with a line break in it must not pass for two files. */
export function shownPath(path: string): string {
  return withBytesSpelt(/[\n\t"]/.test(path) ? JSON.stringify(path) : path);
}

/** It completes "Agents are", for a set that is live. */
export function describeAgents({ standstill }: Pick<ChangeSetSummary, 'standstill'>): string {
  return standstill === null ? 'still working' : { paused: 'paused', needs_you: 'waiting for you' }[standstill];
}

function standing({ files, partOf, isLive, standstill, applied, discarded }: ChangeSetSummary): string {
  const parts = [
    `${plural(files, 'file')} staged`,
    partOf && `a step of ${partOf}`,
    isLive && `agents ${describeAgents({ standstill })}`,
    applied && `the last apply, of ${plural(applied.files, 'file')}, can be undone`,
    discarded && !discarded.isSettling && `the last discard, of ${plural(discarded.files, 'file')}, can be restored`,
  ];
  return parts.filter(Boolean).join('; ');
}

/** The set's own session has the set's title, which would read as that of a step. */
export function nameAuthors(authors: ChangedFile['authors'], ownId: string): string {
  return authors.map(({ title, sessionId }) => (sessionId === ownId ? 'this session' : title || sessionId)).join(', ');
}

function describeChange({ path, status, kind, added, removed, mode, authors }: ChangedFile, ownId: string): string {
  const parts = [
    `${LETTERS[status]} ${shownPath(path)}`,
    kind === 'text' ? `+${added} -${removed}` : kind,
    mode && `mode ${mode.from.toString(8)} → ${mode.to.toString(8)}`,
    authors.some(({ sessionId }) => sessionId !== ownId) && `by ${nameAuthors(authors, ownId)}`,
  ];
  return parts.filter(Boolean).join('  ');
}
