import { z } from 'zod';
import { scopeNameSchema } from '../../../../shared/profiles.ts';
import { roundEffortSchema, roundTypeSchema } from '../../../../shared/workflows.ts';

const pathSchema = z.array(z.string());

/** A place in an earlier round's results, written `round.field`. */
const referenceSchema = z.object({ round: z.string(), path: pathSchema });
export type Reference = z.infer<typeof referenceSchema>;

/** With a null `equals`, the field only has to be set. */
const filterSchema = z.object({ field: pathSchema, equals: z.string().nullable() });
export type Filter = z.infer<typeof filterSchema>;

const selectorSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('once') }),
  // Only a merge round has `more` sources.
  z.object({ kind: z.literal('all'), source: referenceSchema, more: z.array(referenceSchema).optional() }),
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
  /** Replicas take these in turn. Without them, and without `effort`, the profile decides. */
  models: z.array(z.string()).optional(),
  effort: roundEffortSchema.optional(),
  /** Each leader's edits are kept apart, as an attempt. */
  holds: z.boolean().optional(),
  /** The round on each of whose attempts this one runs. */
  within: z.string().optional(),
  /** The round of whose attempts this one's leader picks one. */
  pick: z.string().optional(),
  /** Only in a verdict round: Quarterdeck runs the script that a leader offers as proof. */
  reproduce: z.boolean().default(false),
  /** Only in a diff round: which change to find. */
  target: z.string().default(''),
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
  /** A draft was read from a session's files, and is saved in no scope. */
  scope: scopeNameSchema.or(z.literal('draft')),
  folder: z.string(),
  /** The scope of a workflow of the same name that this one stands in for. */
  hides: scopeNameSchema.optional(),
  /** A draft's WORKFLOW.md, so that it can be saved. */
  document: z.string().optional(),
  /** The text of each reference to an earlier run that the args hold. */
  passed: z.record(z.string(), z.string()).optional(),
  args: z.array(z.string()),
  optionalArgs: z.array(z.string()).default([]),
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

export function sourcesOf({ over }: Pick<Round, 'over'>): Reference[] {
  if (over.kind === 'once') return [];
  return [over.source, ...((over.kind === 'all' && over.more) || [])];
}

/** A merge round gives its list under the name that its first source has. */
export function mergedName(round: Round): string {
  return sourcesOf(round)[0]?.path.at(-1) ?? 'items';
}

export function isRepeated(workflow: Pick<Workflow, 'repeat'>, id: string): boolean {
  return workflow.repeat?.rounds.includes(id) ?? false;
}
