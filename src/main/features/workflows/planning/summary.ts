import { checksIn, describeOutcome, type Check } from '../../../../shared/checks.ts';
import { isJsonObject, type Json } from '../../../../shared/json.ts';
import type { RoundType } from '../../../../shared/workflows.ts';
import { isSet, oneLine, textOf, valueAt } from './values.ts';

// What the manager is told of a result. Every later call of the manager repeats it, so a checkpoint gets only what a decision
// needs. The evidence comes once, at the end, for the synthesis.

const MAX_LINE_CHARACTERS = 200;
const MAX_FIELD_CHARACTERS = 500;
const MAX_OUTPUT_CHARACTERS = 400;
/** These are for other leaders. */
const HANDED_ON = new Set(['evidence', 'guide', 'parts', 'id', 'finding_id']);

export function summaryOf(type: RoundType, result: Json): string {
  if (type === 'checks') return checksIn(result).map(describeCheck).join('\n') || 'No check was run.';
  if (!isJsonObject(result)) return textOf(result);
  const fields = Object.entries(result).filter(([name, value]) => !HANDED_ON.has(name) && !isEmptyList(value));
  const lines = fields.flatMap(([name, value]) =>
    Array.isArray(value)
      ? [`${name}:`, ...value.map((entry) => `- ${lineOf(entry)}`)]
      : `${name}: ${oneLine(textOf(value), MAX_FIELD_CHARACTERS)}`,
  );
  return lines.join('\n') || 'Nothing to report.';
}

/** All that a synthesis can use. A plan that others have carried out needs only its summary. */
export function detailOf(type: RoundType, result: Json, isLatest: boolean): string {
  const isSpent = type === 'checks' || (!isLatest && (type === 'discovery' || type === 'diff'));
  if (isSpent || !isJsonObject(result)) return summaryOf(type, result);
  return JSON.stringify(result, (name, value: Json) =>
    name === 'reproduction' && isJsonObject(value) && isSet(value.outcome)
      ? { outcome: value.outcome, symptom: value.symptom }
      : value,
  );
}

const isEmptyList = (value: Json) => Array.isArray(value) && value.length === 0;

function lineOf(value: Json): string {
  const parts = ['severity', 'title', 'claim']
    .map((name) => valueAt(value, [name]))
    .filter((part) => part !== undefined);
  return oneLine((isSet(valueAt(value, ['title'])) ? parts : [value]).map(textOf).join(': '), MAX_LINE_CHARACTERS);
}

function describeCheck(check: Check): string {
  const line = `${JSON.stringify(check.command)} ${describeOutcome(check)}`;
  const output = check.outcome === 'passed' ? '' : check.output.trim().slice(-MAX_OUTPUT_CHARACTERS);
  return output ? `${line}. Its output ends:\n${output}` : line;
}
