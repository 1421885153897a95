import { checkOutcomeSchema } from '../../../../shared/checks.ts';
import type { RoundType } from '../../../../shared/workflows.ts';
import { didYouMean, Mistake, slipFor, tolerating } from '../../../platform/config/mistake.ts';
import { formatReference, parsePlaceholder, placeholdersIn } from './expressions.ts';
import {
  isRepeated,
  mergedName,
  sourcesOf,
  type Reference,
  type Repeat,
  type Round,
  type Workflow,
} from './workflow.ts';

/**
 * What a result, or a part of one, must look like. It starts from the round's type and grows with what later rounds
 * read from it. The result's check, the leader's instructions and a rehearsal's placeholder all come from it.
 */
export interface Shape {
  /** `any` turns into a list or an object when it is read as one. */
  kind: 'any' | 'text' | 'boolean' | 'list' | 'object';
  /** What to tell the leader about it. */
  hint: string;
  /** If there are any, the only values allowed. */
  choices: string[];
  /** The values that filters and accept rules look for here. */
  sought: string[];
  fields: Map<string, Shape>;
  /** A list's entries. */
  entry: Shape | null;
  /** True for what Quarterdeck works out itself: no leader can add a field to it. */
  closed: boolean;
}

function shape(kind: Shape['kind'], details: Partial<Shape> = {}): Shape {
  return { kind, hint: '', choices: [], sought: [], fields: new Map(), entry: null, closed: false, ...details };
}

const list = (entry: Shape) => shape('list', { entry });
const object = (fields: Record<string, Shape>) => shape('object', { fields: new Map(Object.entries(fields)) });
const text = (hint: string) => shape('text', { hint });
const flag = (hint: string) => shape('boolean', { hint, choices: ['true', 'false'] });
const oneOf = (choices: readonly string[]) => shape('text', { choices: [...choices] });

export const VERDICTS = ['confirmed', 'refuted', 'inconclusive'] as const;

const citations = () => list(text('path:line, then what it shows'));

const checks = () => {
  const check = object({
    command: text('the command'),
    outcome: oneOf(checkOutcomeSchema.options),
    exit_code: shape('any'),
    output: text('the end of what it printed'),
  });
  return list({ ...check, closed: true });
};

const BASE_SHAPES: Record<RoundType, () => Shape> = {
  free: () => shape('any'),
  checks: () => ({ ...object({ results: checks(), failed: checks() }), closed: true }),
  diff: () => ({
    ...object({
      summary: text('which change it is'),
      guide: text('how to read it and run it'),
      files: list(text('a changed file')),
      parts: list({ ...object({ title: text('a few words'), files: list(text('a changed file')) }), closed: true }),
    }),
    closed: true,
  }),
  merge: () =>
    object({ duplicates: list(list(shape('any', { hint: 'the number of an entry; put first the one to keep' }))) }),
  discovery: () =>
    object({
      scope: text('what the work covers, and what it leaves out'),
      evidence: list(object({ path: text('a file that you read'), observation: text('what it shows') })),
      work_items: list(
        object({
          id: text('a short slug, unique in this list'),
          title: text('a few words'),
          goal: text('what to do, complete enough for someone who sees nothing else'),
          files: list(text('a file or folder, relative to the workspace')),
          dependencies: list(text('the id of an item in this list that must finish first')),
          mutation: flag('whether the item changes files'),
        }),
      ),
      unknowns: list(text('something that you could not establish')),
    }),
  findings: () =>
    object({
      findings: list(
        object({
          id: text('a short slug that describes it'),
          title: text('a few words'),
          claim: text('one statement that can be checked'),
          evidence: citations(),
          impact: text('why it matters'),
          confidence: oneOf(['low', 'medium', 'high']),
          needs_verification: flag('whether others should check it'),
        }),
      ),
      coverage_gaps: list(text('something in your task that you did not cover')),
    }),
  verdict: () =>
    object({
      finding_id: text('the id of what you judged'),
      verdict: oneOf(VERDICTS),
      evidence: citations(),
      reason: text('why the evidence leads to this verdict'),
    }),
};

const pickShape = () =>
  object({ pick: text('the id of the attempt that joins the run, or "none"'), reason: text('why') });

export function baseShape(type: RoundType): Shape {
  return BASE_SHAPES[type]();
}

/** What later rounds see of a round with an accept rule. Its lists hold the round's own items. */
function judgedShape(type: RoundType, item: Shape, result: Shape): Shape {
  const outcomes = ['accepted', 'rejected', ...(type === 'verdict' ? VERDICTS : [])];
  const decision = object({
    item,
    accepted: flag(''),
    outcome: oneOf(type === 'verdict' ? VERDICTS : outcomes),
    tally: shape('any'),
    results: list(result),
  });
  const lists = Object.fromEntries(outcomes.map((outcome) => [outcome, list(item)]));
  return { ...object({ decisions: list({ ...decision, closed: true }), ...lists }), closed: true };
}

/** Where a demand was made: a key of the round at that index, a line of its brief, or the repeat rule. */
type Site = { round: number; key: string } | { round: number; briefLine: number } | 'dedupe_by';
type Report = (severity: 'error' | 'warning', site: Site, mistake: Mistake) => void;
type Warn = (mistake: Mistake) => void;

interface Producer {
  round: Round;
  /** What one leader hands in. */
  result: Shape;
  /** What later rounds read. */
  value: Shape;
}

const NOUNS = { any: 'a value', text: 'text', boolean: 'true or false', list: 'a list', object: 'an object' };

/** Each round's result: the fields of its type, and every other field that the workflow reads from it. */
export function resultShapes(
  workflow: Pick<Workflow, 'rounds' | 'repeat'>,
  report: Report = () => {},
): Map<string, Shape> {
  const producers = new Map<string, Producer>();
  const at = <Value>(site: Site, demand: (warn: Warn) => Value) =>
    tolerating(
      () => demand((mistake) => report('warning', site, mistake)),
      (mistake) => report('error', site, mistake),
    );

  for (const [index, round] of workflow.rounds.entries()) {
    const key = (name: string) => ({ round: index, key: name });
    const { accept, when } = round;
    const item = at(key('over'), (warn) => itemOf(round, producers, warn)) ?? shape('any');
    if (round.type === 'checks' && round.over.kind !== 'once') at(key('over'), () => demandCommand(item.entry ?? item));
    for (const source of when) at(key('when'), (warn) => entryOf(source, producers, warn));

    const read = (placeholder: string) => (warn: Warn) => demandPlaceholder(placeholder, item, producers, warn);
    for (const placeholder of placeholdersIn(round.title).keys()) at(key('title'), read(placeholder));
    for (const [placeholder, briefLine] of placeholdersIn(round.brief)) {
      at({ round: index, briefLine }, read(placeholder));
    }

    const result = round.pick === undefined ? baseShape(round.type) : pickShape();
    if (accept) at(key('accept'), (warn) => seek(fieldAt(result, accept.field, warn), accept.field, accept.value));
    let value = accept ? judgedShape(round.type, item, result) : result;
    if (round.type === 'merge') value = { ...object({ [mergedName(round)]: item }), closed: true };
    producers.set(round.id, { round, result, value });
  }

  // Whatever is read from a merged entry may have come from any of its sources. A later merge passes its demands back.
  for (const [index, round] of [...workflow.rounds.entries()].toReversed()) {
    if (round.type !== 'merge') continue;
    const [first, ...others] = sourcesOf(round).map((source) =>
      at({ round: index, key: 'over' }, (warn) => entryOf(source, producers, warn)),
    );
    for (const other of others) if (first && other) at({ round: index, key: 'over' }, () => demandAlike(first, other));
  }

  const { repeat } = workflow;
  const repeated = [...producers.values()].filter(({ round }) => isRepeated(workflow, round.id));
  if (repeat && repeated.length > 0) at('dedupe_by', (warn) => demandKeys(repeat, repeated, warn));
  return new Map([...producers].map(([id, { result }]) => [id, result]));
}

function fieldAt(start: Shape, path: readonly string[], warn: Warn): Shape {
  return path.reduce((parent, name) => fieldOf(parent, name, warn), start);
}

function fieldOf(parent: Shape, name: string, warn: Warn): Shape {
  const isIndex = /^\d+$/.test(name);
  if (isIndex) readAsList(parent);
  if (parent.entry && isIndex) return parent.entry;
  if (parent.entry && name === 'length') return shape('text');
  if (parent.kind === 'any') parent.kind = 'object';
  if (parent.kind !== 'object') {
    const remedy = parent.entry ? 'Use each(…) to take its entries one at a time.' : `Leave out ".${name}".`;
    throw new Mistake(`"${name}" is read from ${NOUNS[parent.kind]}, which has no fields.`, remedy);
  }
  const known = parent.fields.get(name);
  if (known) return known;

  const names = [...parent.fields.keys()];
  if (parent.closed)
    throw new Mistake(`Quarterdeck works out this result itself, and it gives no "${name}".`, didYouMean(name, names));
  // Only the type's own fields: two short names that the author made up are often alike.
  const meant = slipFor(
    name,
    names.filter((other) => isDescribed(parent.fields.get(other))),
  );
  if (meant !== undefined) {
    warn(new Mistake(`Leaders will be asked for "${name}" as an extra field.`, `Did you mean "${meant}"?`));
  }
  const added = shape('any');
  parent.fields.set(name, added);
  return added;
}

function readAsList(part: Shape): void {
  if (part.kind !== 'any') return;
  part.kind = 'list';
  part.entry = shape('any');
}

function isDescribed(part: Shape | null | undefined): boolean {
  if (!part) return false;
  return part.kind === 'text' || part.kind === 'boolean' || [part.entry, ...part.fields.values()].some(isDescribed);
}

function entryOf(source: Reference, producers: Map<string, Producer>, warn: Warn): Shape {
  const producer = producers.get(source.round);
  if (!producer) return shape('any');
  const { round, value } = producer;
  if (source.path.length === 0 && !round.accept) return value;

  const found = fieldAt(value, source.path, warn);
  readAsList(found);
  if (found.entry) return found.entry;
  // One value from each of several leaders makes a list too.
  if (!round.accept && (round.over.kind === 'each' || round.fanout > 1)) return found;
  const lists = [...value.fields].filter(([, field]) => field.entry).map(([name]) => `${source.round}.${name}`);
  const remedy = lists.length > 0 ? `Name a list: ${lists.join(', ')}.` : 'Name another field.';
  throw new Mistake(`${formatReference(source)} is ${NOUNS[found.kind]}, not a list.`, remedy);
}

function itemOf({ over }: Round, producers: Map<string, Producer>, warn: Warn): Shape {
  if (over.kind === 'once') return shape('any');
  const entry = entryOf(over.source, producers, warn);
  if (over.kind === 'all') return list(entry);
  if (over.where) seek(fieldAt(entry, over.where.field, warn), over.where.field, over.where.equals);
  return entry;
}

function demandAlike(first: Shape, other: Shape): void {
  for (const [name, field] of first.fields) {
    if (other.fields.has(name)) continue;
    fieldOf(other, name, () => {});
    other.fields.set(name, field);
  }
}

function demandCommand(entry: Shape): void {
  if (entry.kind !== 'any' && entry.kind !== 'text') {
    throw new Mistake(`A check is a command, and this is ${NOUNS[entry.kind]}.`, 'Select a list of commands.');
  }
  entry.kind = 'text';
  entry.hint = "a command that exits 0 only if all is well, run from the workspace's root";
}

/** A null value asks only that the field be set. */
function seek(field: Shape, path: readonly string[], value: string | null): void {
  if (value === null) {
    if (field.kind === 'any' || field.kind === 'boolean') field.sought.push('true');
    return;
  }
  const name = path.join('.');
  if (field.kind === 'list' || field.kind === 'object') {
    throw new Mistake(`"${name}" is ${NOUNS[field.kind]}, so it never equals "${value}".`, 'Compare a single value.');
  }
  if (field.choices.length > 0 && !field.choices.includes(value.toLowerCase())) {
    throw new Mistake(`"${name}" is never "${value}".`, didYouMean(value, field.choices));
  }
  field.sought.push(field.choices.length > 0 ? value.toLowerCase() : value);
}

function demandPlaceholder(text: string, item: Shape, producers: Map<string, Producer>, warn: Warn): void {
  const earlier = [...producers.keys()];
  // The reader of the round reports a placeholder that makes no sense.
  const placeholder = tolerating(
    () => parsePlaceholder(text, { all: earlier, earlier }),
    () => {},
  );
  if (placeholder?.root === 'item') fieldAt(item, placeholder.path, warn);
  if (placeholder?.root !== 'state') return;
  const producer = producers.get(placeholder.source.round);
  if (producer) fieldAt(producer.value, placeholder.source.path, warn);
}

function demandKeys({ dedupeBy }: Repeat, repeated: Producer[], warn: Warn): void {
  const lists = repeated.flatMap(({ result }) => [...result.fields]);
  const missing = dedupeBy.filter((name) => !lists.some(([, { entry }]) => entry?.fields.has(name)));
  const holders = lists.flatMap(([name, { entry }]) =>
    name !== 'evidence' && (entry?.kind === 'object' || entry?.kind === 'any') ? [entry] : [],
  );
  if (missing.length > 0 && holders.length === 0) {
    const remedy = 'Repeat a round of type findings or discovery, or one whose list a later round selects.';
    warn(new Mistake('No repeated round gives a list of objects, so no pass can find anything new.', remedy));
  }
  for (const holder of holders) for (const name of missing) fieldOf(holder, name, warn);
}
