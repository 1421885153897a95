import { isJsonObject, type Json } from '../../../../shared/json.ts';
import type { Shape } from '../format/shape.ts';
import { roundOf, type Workflow } from '../format/workflow.ts';
import { resultShape } from './results.ts';
import type { Unit } from './unit.ts';
import { valueAt } from './values.ts';
import { asWorkItems } from './work-items.ts';

const ENTRIES_OF_A_LONE_LEADER = 3;
const NOTICE = 'No model looked at this.';

interface Spot {
  /** The name of the field that is being filled. */
  name: string;
  /** Tells the entry from every other in the round, and is the same in each pass, so that a repeat runs dry. */
  label: string;
  /** Picks among a field's values: the first is one that a filter or an accept rule looks for. */
  turn: number;
}

/** A valid result for a rehearsal. Some of its entries pass each later filter and some do not. */
export function placeholderResult(workflow: Workflow, roundId: string, unit: Unit, files: readonly string[]): Json {
  const result = resultShape(workflow, roundId);
  if (result.kind === 'any') {
    const read =
      files.length > 0 ? ` A real leader would start from files such as ${files.slice(0, 3).join(', ')}.` : '';
    return `Placeholder result for "${unit.title}". ${NOTICE}${read}`;
  }

  const { type, over, fanout } = roundOf(workflow, roundId);
  if (type === 'merge') return { duplicates: [] };
  // One entry each from several leaders keeps a chain of each(…) rounds from multiplying.
  const isAlone = over.kind !== 'each' && fanout === 1;
  const fileFor = ({ turn }: Spot) => files[(unit.itemIndex + turn) % files.length] ?? '.';

  const build = (shape: Shape, spot: Spot): Json => {
    if (shape.kind === 'object') {
      return Object.fromEntries([...shape.fields].map(([name, field]) => [name, build(field, { ...spot, name })]));
    }
    const { entry } = shape;
    if (!entry) return pick(shape, spot.turn) ?? textFor(spot, unit, fileFor(spot));
    if (spot.name === 'files' && entry.kind !== 'object') return [fileFor(spot)];
    if (spot.name === 'dependencies' && entry.kind !== 'object') return [];
    const isTopLevel = result.fields.get(spot.name) === shape;
    const length = Math.max(isAlone && isTopLevel ? ENTRIES_OF_A_LONE_LEADER : 1, turnsNeeded(entry));
    const entries = Array.from({ length }, (_, turn) =>
      build(entry, { ...spot, label: `${spot.label}.${turn + 1}`, turn }),
    );
    // The third work item waits for the first, so that a rehearsal shows their order too.
    const [first, , third] = asWorkItems(entries) ?? [];
    return first && third && isJsonObject(entries[2])
      ? entries.with(2, { ...entries[2], dependencies: [first.id] })
      : entries;
  };
  const label = `${roundId} ${unit.itemIndex * fanout + unit.replica + 1}`;
  return build(result, { name: 'result', label, turn: unit.itemIndex });
}

const idOf = (label: string) => `placeholder-${label.replace(' ', '-')}`;

/** One entry for each value that is looked for, and one that has none of them. */
function turnsNeeded({ sought, fields }: Shape): number {
  return Math.max(sought.length > 0 ? new Set(sought).size + 1 : 0, ...fields.values().map(turnsNeeded));
}

function pick({ kind, choices, sought }: Shape, turn: number): Json | undefined {
  const values = [...new Set([...sought, ...choices])];
  if (kind === 'any' && values.includes('true') && !values.includes('false')) values.push('false');
  const value = choices.length > 0 || values.includes('false') ? values[turn % values.length] : values[turn];
  return kind !== 'text' && (value === 'true' || value === 'false') ? value === 'true' : value;
}

function textFor({ name, label }: Spot, unit: Unit, file: string): Json {
  if (name === 'id') return idOf(label);
  if (name === 'path' || name === 'file') return file;
  if (name === 'evidence') return `${file}:1 is a placeholder. ${NOTICE}`;
  if (name === 'finding_id') {
    const id = valueAt(unit.item, ['id']);
    return typeof id === 'string' ? id : idOf(label);
  }
  return name === 'title' ? `Placeholder ${label}` : `Placeholder ${name.replaceAll('_', ' ')} (${label})`;
}
