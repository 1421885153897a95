import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { isJsonObject, jsonSchema, type Json } from '../../../../shared/json.ts';
import { dependenciesOf, fieldsOf } from '../../../../shared/steering.ts';
import { callsModel } from '../../../../shared/workflows.ts';
import { isRepeated, roundOf, sourcesOf, type Reference, type Workflow } from '../format/workflow.ts';
import { identityOf } from './novelty.ts';
import type { RoundRecord } from './unit.ts';
import { textOf } from './values.ts';

// What checkpoints changed. The leaders' results stay as they were handed in, and are read through these.

const texts = z.array(z.string()).default([]);

export const amendmentSchema = z.object({
  by: z.enum(['person', 'manager']),
  /** The label of the round whose plan was shown. */
  round: z.string().nullable().default(null),
  /** The lists that the round works from. New entries join the first. */
  sources: z.array(z.object({ round: z.string(), path: z.array(z.string()) })).default([]),
  /** An entry that was dropped, or merged into another, becomes an empty list. */
  replaced: z.array(z.object({ entry: jsonSchema, becomes: z.array(jsonSchema), isDropped: z.boolean() })).default([]),
  added: z.array(jsonSchema).default([]),
  addedChecks: texts,
  droppedChecks: texts,
  note: z.string().default(''),
  /** What a reader of the run's outcome must know, such as that a finding went unverified. */
  caveats: texts,
});
export type Amendment = z.infer<typeof amendmentSchema>;

type History = readonly Pick<RoundRecord, 'amendments'>[];

export const amendmentsIn = (history: History) => history.flatMap(({ amendments = [] }) => amendments);

const checkSources = ({ rounds }: Workflow) => rounds.filter(({ type }) => type === 'checks').flatMap(sourcesOf);

/** The paths of the lists in a round's results that no longer read as its leaders gave them. */
export function amendedPaths(workflow: Workflow, history: History, roundId: string): string[][] {
  return amendmentsIn(history)
    .flatMap(({ sources, addedChecks, droppedChecks }) => [
      ...sources,
      ...(addedChecks.length + droppedChecks.length > 0 ? checkSources(workflow) : []),
    ])
    .flatMap(({ round, path }) => (round === roundId ? [path] : []));
}

/** `given` has one list for each leader that gave some of `source`. */
export function amendedLists(workflow: Workflow, history: History, source: Reference, given: Json[][]): Json[][] {
  const isSource = (other: Reference) => isDeepStrictEqual(other, source);
  // A list that grows holds an entry again whenever a pass finds it again, and all of those are the one item.
  const dedupeBy = isRepeated(workflow, source.round) ? workflow.repeat?.dedupeBy : undefined;
  const identify = (entry: Json) => (dedupeBy ? identityOf(entry, dedupeBy) : JSON.stringify(entry));
  let lists = given;
  for (const { sources, replaced, added, addedChecks, droppedChecks } of amendmentsIn(history)) {
    if (addedChecks.length + droppedChecks.length > 0 && checkSources(workflow).some(isSource)) {
      const kept = lists.map((list) => commandsIn(list).filter((command) => !droppedChecks.includes(command)));
      lists = extended(kept, addedChecks);
    }
    if (!sources.some(isSource)) continue;
    const pending = Map.groupBy(replaced, ({ entry }) => identify(entry));
    const successorsOf = (entry: Json) => {
      const same = pending.get(identify(entry));
      return (dedupeBy ? same?.[0] : same?.shift())?.becomes ?? [entry];
    };
    lists = lists.map((list) => withoutLostDependencies(list, list.flatMap(successorsOf)));
    lists = extended(lists, sources.findIndex(isSource) === 0 ? added : []);
  }
  return lists;
}

function extended(lists: Json[][], added: Json[]): Json[][] {
  return added.length === 0 ? lists : [...lists.slice(0, -1), [...(lists.at(-1) ?? []), ...added]];
}

/** An entry that a filter kept out of the plan may have waited for one that is gone. */
function withoutLostDependencies(before: Json[], after: Json[]): Json[] {
  const idsOf = (list: Json[]) => new Set(list.map((entry) => fieldsOf(entry).id));
  const lost = idsOf(before).difference(idsOf(after));
  const unedited = new Set(before);
  return after.map((entry) =>
    isJsonObject(entry) && unedited.has(entry) && dependenciesOf(entry).some((id) => lost.has(id))
      ? { ...entry, dependencies: dependenciesOf(entry).filter((id) => !lost.has(id)) }
      : entry,
  );
}

/** The commands of a checks round's item, each once. */
export function commandsIn(item: Json): string[] {
  const lines = (Array.isArray(item) ? item : [item]).map((entry) => textOf(entry).trim());
  return [...new Set(lines.map((line) => line.replace(/^host +/, '')))].filter(Boolean);
}

export function amendedCommands(history: History, commands: string[]): string[] {
  return amendmentsIn(history).reduce(
    (list, { addedChecks, droppedChecks }) =>
      commandsIn([...list, ...addedChecks]).filter((command) => !droppedChecks.includes(command)),
    commands,
  );
}

/** For the end of a brief. A note waits through rounds that call no model, and only the next other one reads it. */
export function noteFor(workflow: Workflow, history: readonly RoundRecord[]): string {
  const last = history.findLastIndex(({ roundId, skipped }) => !skipped && callsModel(roundOf(workflow, roundId)));
  return amendmentsIn(history.slice(Math.max(0, last)))
    .filter(({ note }) => note !== '')
    .map(({ by, note }) => `## A note for this round, from ${by === 'person' ? 'the person' : 'its manager'}\n${note}`)
    .join('\n\n');
}
