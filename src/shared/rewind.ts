import { z } from 'zod';

/** `network` is a script that ran with the network open to it, and `git` is a commit, a push or a pull request. */
export const effectKindSchema = z.enum(['apply', 'git', 'message', 'call', 'network']);
export type EffectKind = z.infer<typeof effectKindSchema>;

/** Something that a conversation did outside its staged files, which no rewind can take back. */
export interface Effect {
  kind: EffectKind;
  at: number;
  text: string;
}
