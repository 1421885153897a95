import { z } from 'zod';
import { shownPath, type ChangeSetSummary, type Conflict } from './changes.ts';

/** Lines that the person and the agent both changed. */
export interface ConflictHunk {
  /** Names these very lines, wherever in the file they have moved. */
  key: string;
  reason: string;
  /** Where it starts in the person's file. */
  line: number;
  base: string;
  mine: string;
  theirs: string;
  /** The person's lines before it and after it. */
  above: string;
  below: string;
}

/** `mine` is the person's side and `theirs` the agent's. Text comes without its byte order mark, and with CRLF as LF. */
export interface FileConflict extends Conflict {
  /** Differs whenever what is in conflict does. */
  key: string;
  /** None where the conflict is about the file as a whole. */
  hunks: ConflictHunk[];
  /** Each side's text, or a sentence in its place. */
  mine: ConflictSide;
  theirs: ConflictSide;
  /** What an edit starts from: both sides merged, with the agent's lines where they conflict. Null if it is not text. */
  merged: string | null;
  /** Something in the folder is in the way, so the staged file can only be dropped. */
  isBlocked: boolean;
  /** An agent has been asked to settle it. */
  isAsked: boolean;
}

export type ConflictSide = { text: string; note?: undefined } | { note: string; text?: undefined };

export const settlementSchema = z.discriminatedUnion('take', [
  z.object({ take: z.enum(['mine', 'theirs']) }),
  /** From an editor. `started` is the text that it was opened with. */
  z.object({ take: z.literal('text'), text: z.string(), started: z.string() }),
  /** Staged byte for byte. Unless it may `overwrite`, it must hold the person's other edits, and be newer than the conflict. */
  z.object({
    take: z.literal('bytes'),
    bytes: z.instanceof(Uint8Array),
    writtenAt: z.number().optional(),
    overwrite: z.boolean().optional(),
  }),
]);
export type Settlement = z.infer<typeof settlementSchema>;

const lines = z.number().int().min(0);
/** A stretch of a diff. Lines count from 0, and an end is the line after the last. */
export const hunkSchema = z.object({ beforeStart: lines, beforeEnd: lines, afterStart: lines, afterEnd: lines });
export type Hunk = z.infer<typeof hunkSchema>;

export type Discard = NonNullable<ChangeSetSummary['discarded']>;

/** As git writes them in its `diff3` style. */
export const MARKERS = { mine: '<<<<<<< mine', base: '||||||| base', middle: '=======', theirs: ">>>>>>> agent's" };

export function withMarkers({ mine, base, theirs }: Pick<ConflictHunk, 'mine' | 'base' | 'theirs'>): string {
  const ended = (text: string) => (text === '' || text.endsWith('\n') ? text : `${text}\n`);
  return `${MARKERS.mine}\n${ended(mine)}${MARKERS.base}\n${ended(base)}${MARKERS.middle}\n${ended(theirs)}${MARKERS.theirs}\n`;
}

export function describeConflicts(conflicts: Conflict[]): string[] {
  return conflicts.map(({ path, reason }) => `  ${shownPath(path)}: ${reason}`);
}

export function describeConflict({ path, reason, hunks }: FileConflict): string {
  const shown = hunks.map((hunk, index) => `Hunk ${index + 1}, at line ${hunk.line}:\n${withMarkers(hunk)}`);
  return `${shownPath(path)}: ${reason}\n${shown.join('')}`.trimEnd();
}
