import { z } from 'zod';
import { messageOf } from '../../../shared/errors.ts';
import { formatNumber, plural } from '../../../shared/format.ts';
import { isJsonObject, isTooDeep, jsonSchema, MAX_JSON_DEPTH, type Json } from '../../../shared/json.ts';
import type { RoundType } from '../../../shared/workflows.ts';
import { resultShapes } from '../format/demands.ts';
import { baseShape, type Shape } from '../format/shape.ts';
import { roundOf, type Workflow } from '../format/workflow.ts';
import { gistOfChecks } from './check-results.ts';
import { schemaOf, skeletonOf } from './result-schema.ts';
import { oneLine, textOf, valueAt } from './values.ts';
import { asWorkItems, orderingFault } from './work-items.ts';

const MAX_RESULT_CHARACTERS = 1_000_000;
const MAX_FAULTS_SHOWN = 12;
const MAX_FENCED_PARTS = 32;
const MAX_GIST_CHARACTERS = 80;

export type Checked = { ok: true; value: Json } | { ok: false; error: string };

export interface ResultContract {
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

export function resultContract(workflow: Workflow, roundId: string): ResultContract {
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
    ].join('\n\n'),
    check: (value) => checkObject(schemaOf(shape), listNames, value),
  };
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
  // Its author can still mend an order that the next round could not follow.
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
