import { z } from 'zod';
import { Refusal } from '../../shared/errors.ts';
import type { Checkpoint } from '../../shared/runs.ts';
import { applyEdits, editsSchema, type Edit, type Plan } from '../../shared/steering.ts';
import { call } from '../engine/bridge.ts';
import { storedDrafts } from '../ui/drafts.ts';
import { attempt } from '../ui/toasts.tsx';

const draftSchema = z.object({
  runId: z.string(),
  revision: z.number(),
  /** That of the plan which the edits are to. */
  round: z.string().nullable(),
  edits: editsSchema,
  note: z.string(),
  /** A command that has been typed and not yet added. */
  check: z.string(),
  reason: z.string(),
});
/** What the person has typed at one checkpoint. It outlasts the checkpoint, until it is used or thrown away. */
export type Draft = z.infer<typeof draftSchema>;

export const checkpointDrafts = storedDrafts('checkpoint', draftSchema);

type Place = Pick<Draft, 'runId' | 'revision'>;

const keyOf = ({ runId, revision }: Place) => `${runId} ${revision}`;

export function draftAt(
  runId: string,
  { revision, plan }: Checkpoint,
  drafts = checkpointDrafts.store.getState(),
): Draft {
  const blank = { runId, revision, round: plan.round, edits: [], note: '', check: '', reason: '' };
  return drafts.get(keyOf(blank)) ?? blank;
}

export function discardDraft(place: Place): void {
  checkpointDrafts.set(keyOf(place), undefined);
}

/** The first change makes the checkpoint the person's, so that Admiral does not decide it while they type. */
export function changeDraft(runId: string, checkpoint: Checkpoint, change: Partial<Draft>): void {
  const draft = { ...draftAt(runId, checkpoint), ...change };
  checkpointDrafts.set(keyOf(draft), editsOf(draft).length > 0 || draft.reason || draft.note ? draft : undefined);
  if (checkpoint.decider === 'manager') attempt(call('runs.takeCheckpoint', { runId, revision: draft.revision }));
}

export function editsOf({ edits, check, note }: Draft): Edit[] {
  const typed = [
    { kind: 'add-check', text: check },
    { kind: 'note', text: note },
  ] as const;
  return [...edits, ...typed.filter(({ text }) => text.trim() !== '')];
}

/** Applies the edits that fit. A field that is being typed may not, and the engine says why if it is left so. */
export function tryEdits(plan: Plan, edits: Edit[]) {
  let edited = plan;
  const outcomes = edits.map((edit) => {
    try {
      const next = applyEdits(edited, [edit], plan.items[0]?.value);
      edited = next;
      return { edit, fits: true, text: next.changes.join() };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { edit, fits: false, text: error.message };
    }
  });
  return { edited, outcomes };
}

export async function decideWithDraft(runId: string, checkpoint: Checkpoint, action: 'continue' | 'stop') {
  const draft = draftAt(runId, checkpoint);
  const edits = action === 'continue' ? editsOf(draft) : [];
  await call('runs.decide', { runId, revision: draft.revision, action, reason: draft.reason, edits });
  discardDraft(draft);
}
