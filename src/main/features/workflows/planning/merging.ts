import { z } from 'zod';
import { isJsonObject, type Json } from '../../../../shared/json.ts';
import { textOf } from './values.ts';

// A merge round's leader names duplicates by number and rewrites nothing, so no entry can be lost or changed on the way.

const groupsSchema = z.object({ duplicates: z.array(z.array(z.int())) });

/** The end of the leader's brief. */
export function numberedEntries(item: Json): string {
  const entries = Array.isArray(item) ? item : [];
  return ['## The entries', ...entries.map((entry, index) => `${index + 1}. ${textOf(entry)}`)].join('\n');
}

/** What is wrong with a leader's groups, if anything is. */
export function groupingFault(result: Json, count: number): string | undefined {
  const numbers = groupsSchema.safeParse(result).data?.duplicates.flat();
  if (!numbers) return 'Each group of duplicates is a list of whole numbers, as in [[2, 7], [3, 4, 9]].';
  const unknown = numbers.find((number) => number < 1 || number > count);
  if (unknown !== undefined) return `There is no entry ${unknown}. They are numbered from 1.`;
  const twice = Map.groupBy(numbers, (number) => number)
    .values()
    .find((same) => same.length > 1);
  return twice && `Entry ${twice[0]} is named twice. Join its groups into one.`;
}

/** The first of each group stands for it, in its own place. It carries the others, and any flag that one of them has set. */
export function distinctEntries(entries: readonly Json[], result: Json | undefined): Json[] {
  const groups = groupsSchema.safeParse(result).data?.duplicates ?? [];
  const othersOf = new Map(groups.map(([first, ...others]) => [first, others]));
  const merged = new Set([...othersOf.values()].flat());
  return entries.flatMap((entry, index): Json[] => {
    if (merged.has(index + 1)) return [];
    const duplicates = (othersOf.get(index + 1) ?? []).map((number) => entries[number - 1] ?? null);
    if (duplicates.length === 0 || !isJsonObject(entry)) return [entry];
    const flags = duplicates
      .filter(isJsonObject)
      .flatMap((duplicate) => Object.entries(duplicate).filter(([, value]) => value === true));
    return [{ ...entry, ...Object.fromEntries(flags), duplicates }];
  });
}
