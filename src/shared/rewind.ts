import { z } from 'zod';
import { listFiles, plural } from './format.ts';

/** `network` is a script that ran with the network open to it, and `git` is a commit, a push or a pull request. */
export const effectKindSchema = z.enum(['apply', 'git', 'message', 'call', 'network']);
export type EffectKind = z.infer<typeof effectKindSchema>;

/** Something that a conversation did outside its staged files, which no rewind can take back. */
export interface Effect {
  kind: EffectKind;
  at: number;
  text: string;
}

export const EFFECT_LABELS: Record<EffectKind, string> = {
  apply: 'Apply',
  git: 'Git',
  message: 'Sent',
  call: 'Outside call',
  network: 'Network',
};

/** A prompt or a `$` line that the person sent to a conversation. */
export interface OwnMessage {
  /** The id of its event. */
  id: number;
  /** Counts from 1. */
  number: number;
  at: number;
  /** As it was typed, so a `$` line starts with `$`. */
  text: string;
  /** False for a message that was stored by 0.1.0, which kept no earlier files, shell or outside calls. */
  hasFiles: boolean;
}

/** What going back to just before a message would do. */
export interface RewindPreview {
  message: OwnMessage;
  /** Applies, commits and pushes come first. `effectCount` also counts those past the limit of the list. */
  effects: Effect[];
  effectCount: number;
  /** The person's messages that leave the conversation, with this one and those that are queued. */
  messages: number;
  /** The staged files that go back. */
  files: string[];
  /** In words, the work under way that a rewind stops. A fork stops nothing. */
  stops: string[];
}

export const NO_RECORD =
  'Quarterdeck 0.1.0 stored this message, and kept no record of the files, the shell, or the mail and calls that followed. ' +
  'The conversation can go back, with the staged files as they are now. Changes can then discard any of them.';

/** What a rewind does, as the window and the terminal both say it. */
export function consequencesOf({ messages, files, stops }: RewindPreview, keepFiles: boolean): string[] {
  const later = messages > 1 ? ` (${plural(messages - 1, 'more message')} of yours)` : '';
  const back =
    files.length > 0 ? `The staged files go back to how they were: ${listFiles(files)}.` : 'No staged file changes.';
  return [
    `This message and all after it${later} leave the conversation.`,
    keepFiles ? 'The staged files and the shell stay as they are now.' : back,
    ...(stops.length > 0 ? [`This stops ${listFiles(stops)}.`] : []),
    'An archived copy keeps the conversation and its files as they are now. What was spent stays counted.',
  ];
}
