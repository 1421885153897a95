import { z } from 'zod';
import { jsonSchema, type Json } from '../../../../shared/json.ts';
import type { Amendment } from './amendments.ts';

/** One leader's share of a round. */
export const unitSchema = z.object({
  /** `round[item]`, with `#replica` under a fanout. Unique within its round and pass. */
  key: z.string(),
  title: z.string(),
  brief: z.string(),
  /** The start and end of each passage of the brief that differs among the round's units. */
  own: z.array(z.tuple([z.number().int(), z.number().int()])).optional(),
  /** Null under `once`, and the whole list under `all`. */
  item: jsonSchema,
  itemIndex: z.number().int(),
  /** From 0. */
  replica: z.number().int(),
  /** The keys of the units that must complete first. */
  needs: z.array(z.string()),
  files: z.array(z.string()),
  /** Whether its work item changes files. Null for anything but a work item. */
  writes: z.boolean().nullable(),
  /** In a round within attempts, the key of the unit whose files it gets. */
  attempt: z.string().optional(),
});
export type Unit = z.infer<typeof unitSchema>;

export const replicaMark = (replica: number, fanout: number) => (fanout > 1 ? ` (${replica + 1}/${fanout})` : '');
export const withoutReplicaMark = (title: string) => title.replace(/ \(\d\/\d\)$/, '');

export interface RoundRecord {
  roundId: string;
  /** 0 for the authored rounds, then 1, 2, … for repeat passes. */
  pass: number;
  /** In the order planned. The result is undefined where the leader did not succeed. */
  units: { unit: Unit; result: Json | undefined }[];
  skipped: boolean;
  /** What the checkpoint after it changed. */
  amendments?: Amendment[];
}

export function resultsOf(records: readonly RoundRecord[]): Json[] {
  return records.flatMap(({ units }) => units.flatMap(({ result }) => (result === undefined ? [] : [result])));
}

/** Stops planning a round. Its message is shown at the checkpoint. */
export class Unplannable extends Error {}
