import { shownPath, type DiffSide } from './changes.ts';

export const MAX_DRAFT_COMMENTS = 200;
export const MAX_COMMENT_CHARACTERS = 100_000;

/** A person's comment on a line of a change set. */
export interface ReviewComment {
  id: number;
  path: string;
  side: DiffSide;
  /** Where its line is now, or what has taken that line's place. Null when the diff has no such place. */
  line: number | null;
  /** The line as it read when the comment was written. */
  quote: string;
  /** That line has changed since, or has left the diff. */
  isOutdated: boolean;
  text: string;
  /** `unanswered`: the agent's turn was stopped, or failed, before it replied. */
  status: 'draft' | 'waiting' | 'answered' | 'unanswered';
  to: Recipient | null;
  answer: string | null;
}

export interface Recipient {
  sessionId: string;
  title: string;
}

export function placeOfComment({ path, side, line }: ReviewComment): string {
  return `${shownPath(path)}${line === null ? '' : `:${line}`}${side === 'before' ? ' (old)' : ''}`;
}
