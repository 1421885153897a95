import { z } from 'zod';
import { checksIn, isIncomplete, worstOf } from '../../../../shared/checks.ts';
import { messageOf } from '../../../../shared/errors.ts';
import { formatNumber, plural } from '../../../../shared/format.ts';
import { isJsonObject, isTooDeep, jsonSchema, MAX_JSON_DEPTH, type Json } from '../../../../shared/json.ts';
import type { RoundType } from '../../../../shared/workflows.ts';
import { baseShape, resultShapes, type Shape } from '../format/shape.ts';
import { roundOf, sourcesOf, type Reference, type Round, type Workflow } from '../format/workflow.ts';
import { groupingFault } from './merging.ts';
import { REPRODUCTION_INSTRUCTIONS, withRecipe } from './proof.ts';
import { oneLine, textOf, valueAt } from './values.ts';
import { asWorkItems, orderingFault } from './work-items.ts';

const MAX_RESULT_CHARACTERS = 1_000_000;
const MAX_FAULTS_SHOWN = 12;
const MAX_FENCED_PARTS = 32;
const MAX_GIST_CHARACTERS = 80;

type Checked = { ok: true; value: Json } | { ok: false; error: string };

interface ResultContract {
  prose: boolean;
  /** For the leader: what to hand in, and how. */
  instructions: string;
  check: (value: unknown) => Checked;
}

const refuse = (error: string): Checked => ({ ok: false, error });
const TOO_LONG = `The result is over ${formatNumber(MAX_RESULT_CHARACTERS)} characters. Hand in a shorter one.`;

const PROSE_INSTRUCTIONS =
  'Your final reply is your result. Its readers see nothing else of your work, so make it complete in itself.';

export function resultShape(workflow: Workflow, roundId: string): Shape {
  return resultShapes(workflow).get(roundId) ?? baseShape(roundOf(workflow, roundId).type);
}

/** `item` is the leader's own, against which a merge round's numbers are checked. */
export function resultContract(workflow: Workflow, roundId: string, item?: Json): ResultContract {
  const round = roundOf(workflow, roundId);
  const shape = resultShape(workflow, roundId);
  if (shape.kind === 'any') return { prose: true, instructions: PROSE_INSTRUCTIONS, check: checkProse };
  const listNames = [...shape.fields].filter(([, field]) => field.entry).map(([name]) => name);
  return {
    prose: false,
    instructions: [
      'Hand in your result as one JSON object on the standard input of the `result` program: call the bash tool with ' +
        'the script `result` and the JSON as its stdin. A valid result ends your work, so hand it in last. If ' +
        '`result` reports a mistake, correct it and hand in the whole object again.',
      'Every field below is required, a list may be empty, and you may add fields of your own.',
      skeletonOf(shape),
      ...(round.reproduce ? [REPRODUCTION_INSTRUCTIONS] : []),
    ].join('\n\n'),
    check(value) {
      const checked = checkObject(schemaOf(shape), listNames, value);
      return checked.ok ? checkForRound(round, checked.value, item) : checked;
    },
  };
}

/** What a leader would be told of this entry, had it given it in the list at `source`. */
export function entryFault(workflow: Workflow, source: Reference, entry: Json, name: string): string | undefined {
  const round = roundOf(workflow, source.round);
  if (round.accept || round.type === 'merge') {
    // These rounds pass on the entries that they were given.
    const [origin] = sourcesOf(round);
    return origin && source.path[0] !== 'decisions' ? entryFault(workflow, origin, entry, name) : undefined;
  }
  const whole = resultShape(workflow, round.id);
  const shape = source.path.reduce<Shape | undefined>((part, step) => part?.fields.get(step), whole);
  const [issue] = (shape && schemaOf(shape.entry ?? shape).safeParse(entry, { jitless: true }).error?.issues) ?? [];
  return issue && `${z.core.toDotPath([name, ...issue.path])} ${issue.message}.`;
}

function checkForRound({ type, reproduce }: Round, value: Json, item: Json | undefined): Checked {
  const fault = type === 'merge' && groupingFault(value, Array.isArray(item) ? item.length : Infinity);
  if (fault) return refuse(fault);
  const kept = reproduce ? withRecipe(value) : { value };
  return 'fault' in kept ? refuse(kept.fault) : { ok: true, ...kept };
}

function checkProse(value: unknown): Checked {
  if (typeof value !== 'string' || value.trim() === '') return refuse('The result has no text. Give it in prose.');
  return value.length > MAX_RESULT_CHARACTERS ? refuse(TOO_LONG) : { ok: true, value: value.trim() };
}

function checkObject(schema: z.ZodType, listNames: string[], value: unknown): Checked {
  if (isTooDeep(value)) return refuse(`The result is nested more than ${MAX_JSON_DEPTH} levels deep. Flatten it.`);
  const json = jsonSchema.safeParse(value);
  if (!json.success) return refuse('The result is not plain JSON. Hand in one JSON object, with finite numbers.');
  if (JSON.stringify(json.data).length > MAX_RESULT_CHARACTERS) return refuse(TOO_LONG);

  // Compiling a schema that is used once would cost more than the check.
  const issues = schema.safeParse(json.data, { jitless: true }).error?.issues ?? [];
  const faults = issues.map(({ path, message }) => `${z.core.toDotPath(path) || 'The result'} ${message}.`);
  // Dependencies that cannot be put in order are refused here, while the leader can still correct them.
  const lists = listNames.map((name) => valueAt(json.data, [name]));
  if (faults.length === 0) faults.push(...lists.flatMap((list) => orderingFault(asWorkItems(list) ?? []) ?? []));
  if (faults.length === 0) return { ok: true, value: json.data };

  const more = faults.length > MAX_FAULTS_SHOWN ? [`There are ${faults.length - MAX_FAULTS_SHOWN} more.`] : [];
  return refuse(['The result does not fit:', ...faults.slice(0, MAX_FAULTS_SHOWN), ...more].join('\n'));
}

/** Takes JSON that is bare, fenced, or has a sentence around it. Of several fenced objects, the last that fits wins. */
export function resultFromReply(contract: ResultContract, text: string): Checked {
  if (contract.prose) return contract.check(text);
  if (text.length > 2 * MAX_RESULT_CHARACTERS) return refuse(TOO_LONG);

  const parts = text.split(/(?:^|\n)[ \t]*```\w*[ \t\r]*(?=\n|$)/).slice(-MAX_FENCED_PARTS);
  let misfit: Checked | undefined;
  let malformed: Checked | undefined;
  for (const part of parts.toReversed().filter((candidate) => candidate.includes('{'))) {
    let value: unknown;
    try {
      value = JSON.parse(part.slice(part.indexOf('{'), part.lastIndexOf('}') + 1));
    } catch (error) {
      malformed ??= refuse(`The result is not valid JSON: ${messageOf(error)}.`);
      continue;
    }
    const checked = contract.check(value);
    if (checked.ok) return checked;
    misfit ??= checked;
  }
  return misfit ?? malformed ?? refuse('There is no JSON object in it. Hand one in on the standard input of `result`.');
}

export function gistOf(type: RoundType, result: Json): string {
  const count = (field: string) => Number(valueAt(result, [field, 'length']) ?? 0);
  if (type === 'checks') return gistOfChecks(result);
  if (type === 'discovery') return plural(count('work_items'), 'work item');
  if (type === 'findings') return plural(count('findings'), 'finding');
  if (type === 'diff') return plural(count('files'), 'changed file');
  if (type === 'merge') return count('duplicates') === 0 ? 'no duplicates' : `${count('duplicates')} merged`;
  if (type === 'verdict') return textOf(valueAt(result, ['verdict']) ?? 'inconclusive');
  return oneLine(isJsonObject(result) ? fieldsInBrief(result) : firstLine(textOf(result)), MAX_GIST_CHARACTERS);
}

function fieldsInBrief(result: Record<string, Json>): string {
  const brief = (value: Json) => (Array.isArray(value) ? formatNumber(value.length) : textOf(value));
  return Object.entries(result)
    .map(([name, value]) => `${name}: ${brief(value)}`)
    .join(', ');
}

/** A heading such as "## Summary" says less than the line under it. */
function firstLine(prose: string): string {
  const lines = prose.split('\n').filter((line) => /[\p{L}\p{N}]/u.test(line));
  const line = lines.find((candidate) => !candidate.startsWith('#')) ?? lines[0] ?? prose;
  return line.replace(/^\s*(?:#+|[>*-])\s+/, '').replaceAll(/\*\*|`/g, '');
}

/** Such as "2 passed" or "1 of 2 failed". */
export function gistOfChecks(result: unknown): string {
  const checks = checksIn(result);
  const outcomes = checks.map(({ outcome }) => outcome);
  if (outcomes.length === 0) return 'nothing run';
  const worst = worstOf(outcomes);
  const worstOnes = checks.filter(({ outcome }) => outcome === worst);
  const share = worstOnes.length < checks.length ? `${worstOnes.length} of ` : '';
  const word = worstOnes.every((check) => isIncomplete(check)) ? 'incomplete' : worst.replace('_', ' ');
  return `${share}${checks.length} ${word}`;
}

const MAX_LIST_ENTRIES = 1000;

const expecting = (what: string) => ({
  error: ({ input }: { input?: unknown }) => (input === undefined ? `is missing: give ${what}` : `must be ${what}`),
});

const quoted = (values: readonly string[]) => [...new Set(values)].map((value) => JSON.stringify(value));

function schemaOf({ kind, choices, entry, fields }: Shape): z.ZodType {
  if (entry) {
    return z.array(schemaOf(entry), expecting('a list')).max(MAX_LIST_ENTRIES, `has over ${MAX_LIST_ENTRIES} entries`);
  }
  if (kind === 'object') {
    const schemas = Object.fromEntries([...fields].map(([name, field]) => [name, schemaOf(field)]));
    return z.looseObject(schemas, expecting(`an object with ${[...fields.keys()].join(', ')}`));
  }
  if (kind === 'boolean') return z.boolean(expecting('true or false'));
  if (choices.length > 0) return z.enum(choices, expecting(quoted(choices).join(' or ')));
  if (kind === 'text') return z.string(expecting('a string'));
  // A field named `constructor` is inherited by every object, as a function.
  return z.custom((value) => value !== undefined && typeof value !== 'function', expecting('a value'));
}

/** The shape as a leader is shown it: JSON, with a description in angle brackets for each value. */
function skeletonOf(shape: Shape, indent = ''): string {
  if (shape.entry) return `[${skeletonOf(shape.entry, indent)}, …]`;
  if (shape.kind !== 'object') return `<${describe(shape)}>`;
  const inner = `${indent}  `;
  const lines = [...shape.fields].map(
    ([name, field]) => `${inner}${JSON.stringify(name)}: ${skeletonOf(field, inner)}`,
  );
  return `{\n${lines.join(',\n')}\n${indent}}`;
}

function describe({ kind, hint, choices, sought }: Shape): string {
  if (kind === 'boolean') return `true or false: ${hint}`;
  if (choices.length > 0) return quoted(choices).join(' or ');
  if (sought.length === 0) return kind === 'text' ? `string: ${hint}` : hint || 'any JSON value';
  if (kind === 'any' && sought.every((value) => value === 'true' || value === 'false')) return 'true or false';
  return `${hint || 'a short value'}; write exactly ${quoted(sought).join(' or ')} where that applies`;
}
