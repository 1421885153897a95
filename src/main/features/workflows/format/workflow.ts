import { z } from 'zod';
import { scopeNameSchema } from '../../../../shared/profiles.ts';
import { roundTypeSchema } from '../../../../shared/workflows.ts';

const pathSchema = z.array(z.string());

/** A place in an earlier round's results, written `round.field`. */
const referenceSchema = z.object({ round: z.string(), path: pathSchema });
export type Reference = z.infer<typeof referenceSchema>;

/** With a null `equals`, the field only has to be set. */
const filterSchema = z.object({ field: pathSchema, equals: z.string().nullable() });
export type Filter = z.infer<typeof filterSchema>;

const selectorSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('once') }),
  z.object({ kind: z.literal('all'), source: referenceSchema }),
  z.object({ kind: z.literal('each'), source: referenceSchema, where: filterSchema.nullable() }),
]);
export type Selector = z.infer<typeof selectorSchema>;

/** Every rule comes down to a number of replicas that must give the value. */
const acceptRuleSchema = z.object({ field: pathSchema, value: z.string(), votes: z.number().int() });
export type AcceptRule = z.infer<typeof acceptRuleSchema>;

const roundSchema = z.object({
  id: z.string(),
  type: roundTypeSchema,
  profile: z.string().nullable(),
  over: selectorSchema,
  title: z.string(),
  /** The text of `briefFile`, which is relative to the workflow's folder. */
  brief: z.string(),
  briefFile: z.string(),
  fanout: z.number().int(),
  accept: acceptRuleSchema.nullable(),
  /** It runs if any of these lists has entries, or if none is named. */
  when: z.array(referenceSchema),
  /** Only a checks round that is `over: once` lists commands. */
  commands: z.array(z.string()),
});
export type Round = z.infer<typeof roundSchema>;

const repeatSchema = z.object({
  rounds: z.array(z.string()),
  until: z.enum(['no_new', 'budget']),
  dedupeBy: z.array(z.string()),
  dryPasses: z.number().int(),
  maxPasses: z.number().int(),
});
export type Repeat = z.infer<typeof repeatSchema>;

/** All that a run needs, so that it never reads the workflow's files again. */
export const workflowSchema = z.object({
  name: z.string(),
  description: z.string(),
  scope: scopeNameSchema,
  folder: z.string(),
  args: z.array(z.string()),
  rounds: z.array(roundSchema),
  repeat: repeatSchema.optional(),
  synthesis: z.string(),
});
export type Workflow = z.infer<typeof workflowSchema>;

export function roundOf(workflow: Workflow, id: string): Round {
  const round = workflow.rounds.find((candidate) => candidate.id === id);
  if (!round) throw new Error(`The ${workflow.name} workflow has no round "${id}".`);
  return round;
}

export function isRepeated(workflow: Pick<Workflow, 'repeat'>, id: string): boolean {
  return workflow.repeat?.rounds.includes(id) ?? false;
}
