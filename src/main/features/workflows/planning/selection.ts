import { formatNumber } from '../../../../shared/format.ts';
import type { Json } from '../../../../shared/json.ts';
import { formatFilter, formatReference } from '../format/expressions.ts';
import { isRepeated, roundOf, type Filter, type Reference, type Round, type Workflow } from '../format/workflow.ts';
import { amendedCommands } from './amendments.ts';
import { firstOfEach, identityOf } from './novelty.ts';
import { listsAt, listsToMerge } from './state.ts';
import { Unplannable, type RoundRecord } from './unit.ts';
import { equalsLiteral, isSet, valueAt } from './values.ts';
import { asWorkItems, chosenDependencies, orderingFault, type WorkItem } from './work-items.ts';
import { lackOfAttempts } from './attempts.ts';

const MAX_ROUND_LEADERS = 1024;

export interface Selected {
  item: Json;
  /** `needs` are positions in the selection. */
  work: (WorkItem & { needs: number[] }) | null;
}

type Selection = { items: Selected[] } | { skip: string };

/** An entry, and where it is in the lists that the leaders of the source round gave. */
interface Entry {
  item: Json;
  list: number;
  position: number;
}

export function select(workflow: Workflow, round: Round, history: readonly RoundRecord[]): Selection {
  const { over, when } = round;
  // A condition asks how things stand now, so earlier passes do not count.
  const isEmpty = (list: Reference) => listsAt(workflow, history, list, { latest: true }).flat().length === 0;
  if (when.length > 0 && when.every(isEmpty)) return { skip: when.map(describeEmpty).join(' ') };
  const lack = lackOfAttempts(round, history);
  if (lack !== undefined) return { skip: lack };
  if (over.kind === 'once')
    return { items: [{ item: round.type === 'checks' ? amendedCommands(history, round.commands) : null, work: null }] };

  if (round.type === 'merge') {
    const given = listsToMerge(workflow, history, round);
    const givers = given.filter((list) => list.length > 0).length;
    if (givers > 1) return { items: [{ item: given.flat(), work: null }] };
    return {
      skip: givers === 0 ? 'There is nothing to merge.' : 'One leader gave every entry, so they go on as they are.',
    };
  }

  const source = formatReference(over.source);
  const where = over.kind === 'each' ? over.where : null;
  const lists = listsAt(workflow, history, over.source);
  const entries = lists.flatMap((items, list) => items.map((item, position) => ({ item, list, position })));
  const matching = entries.filter(({ item }) => !where || passes(item, where));
  const isFresh = freshness(workflow, round, over.source, history);
  const fresh = matching.filter(({ item }) => isFresh(item));

  if (matching.length > 0 && fresh.length === 0) return { skip: `Nothing in ${source} is new.` };
  if (round.type === 'checks' && entries.length === 0) return { skip: `${source} names no command.` };
  if (over.kind === 'all') return { items: [{ item: fresh.map(({ item }) => item), work: null }] };
  if (entries.length === 0) return { skip: describeEmpty(over.source) };
  if (where && matching.length === 0) return { skip: `Nothing in ${source} matches "${formatFilter(where)}".` };
  if (fresh.length * round.fanout > MAX_ROUND_LEADERS) {
    const leaders = formatNumber(fresh.length * round.fanout);
    throw new Unplannable(`It would take ${leaders} leaders, far more than a run may have. Stop, and narrow the task.`);
  }
  const items = withOrder(fresh, lists, roundOf(workflow, over.source.round));
  // No attempt sees another's changes, so none waits for them.
  return {
    items: round.holds ? items.map(({ item, work }) => ({ item, work: work && { ...work, needs: [] } })) : items,
  };
}

function describeEmpty({ round, path }: Reference): string {
  if (path.length === 0) return `No ${round} round ran.`;
  return `The ${round} round listed nothing under "${path.join('.').replaceAll('_', ' ')}".`;
}

function passes(item: Json, { field, equals }: Filter): boolean {
  const value = valueAt(item, field);
  return equals === null ? isSet(value) : equalsLiteral(value, equals);
}

/**
 * A list that grows with each pass is worked through once, and nothing is judged twice. A fixed list, such as the
 * areas of an audit, is gone over again: that is what a repeat is for.
 */
function freshness(
  workflow: Workflow,
  round: Round,
  source: Reference,
  history: readonly RoundRecord[],
): (item: Json) => boolean {
  const dedupeBy = workflow.repeat?.dedupeBy ?? [];
  const grows = isRepeated(workflow, source.round);
  const takesEachOnce = round.type === 'verdict' || (grows && round.over.kind === 'each' && round.type !== 'checks');
  const done = history
    .filter(({ roundId }) => takesEachOnce && roundId === round.id)
    .flatMap(({ units }) => units.filter(({ result }) => result !== undefined))
    .flatMap(({ unit: { item } }) => (round.over.kind === 'all' && Array.isArray(item) ? item : [item]));
  const handled = new Set(done.map((item) => identityOf(item, dedupeBy)));
  const isFirst = firstOfEach(grows ? dedupeBy : []);
  return (item) => isFirst(item) && (handled.size === 0 || !handled.has(identityOf(item, dedupeBy)));
}

/** Ids count within one leader's list, so two leaders that both say "item-1" do not collide. */
function withOrder(entries: Entry[], lists: Json[][], source: Round): Selected[] {
  const selected: Selected[] = entries.map(({ item }) => ({ item, work: null }));
  const placed = entries.map((entry, index) => ({ ...entry, index }));
  for (const [list, members] of Map.groupBy(placed, (entry) => entry.list)) {
    const given = asWorkItems(lists[list]);
    if (!given) continue;
    const items = source.accept ? withoutRejected(given) : given;
    const fault = orderingFault(items);
    if (fault) throw new Unplannable(`The work items of ${source.id} cannot be put in order. ${fault} Stop the run.`);

    const indexOf = new Map(members.map(({ position, index }) => [items[position]?.id ?? '', index]));
    const dependencies = chosenDependencies(items, new Set(indexOf.keys()));
    for (const { item, position, index } of members) {
      const work = items[position];
      if (!work) continue;
      const needs = (dependencies.get(work.id) ?? []).flatMap((id) => indexOf.get(id) ?? []);
      selected[index] = { item, work: { ...work, needs } };
    }
  }
  return selected;
}

/** An accept rule splits a list, and an item's dependency may have gone the other way. */
function withoutRejected(items: WorkItem[]): WorkItem[] {
  const ids = new Set(items.map(({ id }) => id));
  return items.map((item) => ({ ...item, dependencies: item.dependencies.filter((id) => ids.has(id)) }));
}
