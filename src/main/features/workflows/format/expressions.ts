import { closest } from '../../../platform/config/suggest.ts';
import { didYouMean, Mistake } from '../../../platform/config/mistake.ts';
import { sourcesOf, type AcceptRule, type Filter, type Reference, type Selector } from './workflow.ts';

const MAX_PATH_STEPS = 8;
const STEP = /^[\p{L}\p{N}_-]+$/u;

/** The ids of all rounds, and of those that come before the one being read. */
export interface RoundIds {
  all: readonly string[];
  earlier: readonly string[];
}

function parsePath(text: string): string[] {
  const path = text.split('.');
  if (!path.every((step) => STEP.test(step))) {
    throw new Mistake(
      `"${text}" is not a field name.`,
      'Use letters, digits, _ and -, with dots between nested fields.',
    );
  }
  if (path.length > MAX_PATH_STEPS) {
    throw new Mistake(`"${text}" is nested too deeply.`, `Use at most ${MAX_PATH_STEPS} levels.`);
  }
  return path;
}

/** A round id may hold dots itself, so the longest id that fits is the one meant. */
export function parseReference(text: string, { all, earlier }: RoundIds): Reference {
  const longestOf = (ids: readonly string[]) =>
    ids.filter((id) => `${text}.`.startsWith(`${id}.`)).toSorted((first, second) => second.length - first.length)[0];

  const round = longestOf(earlier);
  if (round !== undefined) return { round, path: text === round ? [] : parsePath(text.slice(round.length + 1)) };

  const later = longestOf(all);
  const remedy =
    earlier.length > 0 ? `Name an earlier round: ${earlier.join(', ')}.` : 'No round comes before this one.';
  if (later !== undefined) {
    throw new Mistake(`The round "${later}" has not run yet at this point.`, `Put it before this round. ${remedy}`);
  }
  const [name = ''] = text.split('.');
  throw new Mistake(`There is no round "${name}".`, didYouMean(name, earlier, remedy));
}

export function formatReference({ round, path }: Reference): string {
  return [round, ...path].join('.');
}

const CALL = /^(\w+)\s*\((.*)\)$/s;
const SOURCE_AND_FILTER = /^(\S+)(?:\s+where\s+(.+))?$/is;
const FILTER = /^([^\s=!<>]+)(?:\s*==?\s*([^\s=].*))?$/s;
const QUOTED = /^(["'])(.*)\1$/s;

const SELECTOR_FORMS =
  'Write once, all(round.list), each(round.list), each(round.list where field) or each(round.list where field = value).';
const RULE_FORMS = 'Write all(field, value), any(field, value), majority(field, value) or threshold(field, value, n).';

const unquoted = (text: string) => QUOTED.exec(text)?.[2] ?? text;

function splitCall(text: string): { verb: string; inside: string } {
  const [, verb = text, inside = ''] = CALL.exec(text) ?? [];
  return { verb: verb.toLowerCase(), inside: inside.trim() };
}

function misspelling(verb: string, verbs: string[]): string {
  const meant = closest(verb, verbs);
  return meant === undefined || meant === verb ? '' : `Did you mean "${meant}"? `;
}

export function parseSelector(text: string, ids: RoundIds): Selector {
  const { verb, inside } = splitCall(text);
  if (verb === 'once' && inside === '') return { kind: 'once' };

  if (verb === 'all' && /^[^\s,]+(?:\s*,\s*[^\s,]+)+$/.test(inside)) {
    const [first = '', ...more] = inside.split(',').map((name) => name.trim());
    return { kind: 'all', source: parseReference(first, ids), more: more.map((name) => parseReference(name, ids)) };
  }
  const [, source, filter] = SOURCE_AND_FILTER.exec(inside) ?? [];
  if (source !== undefined && verb === 'each') {
    return { kind: 'each', source: parseReference(source, ids), where: filter ? parseFilter(filter) : null };
  }
  if (source !== undefined && verb === 'all' && !filter) return { kind: 'all', source: parseReference(source, ids) };
  throw new Mistake(`"${text}" is not a selector.`, misspelling(verb, ['once', 'each', 'all']) + SELECTOR_FORMS);
}

function parseFilter(text: string): Filter {
  const [, field, literal] = FILTER.exec(text) ?? [];
  const isCompound = literal !== undefined && !QUOTED.test(literal) && /\s(?:and|or|&&|\|\|)\s/i.test(literal);
  if (field === undefined || isCompound) {
    throw new Mistake(
      `"where ${text}" is not a filter.`,
      'Write one test: `where field` or `where field = value`. Quote a value that holds "and" or "or".',
    );
  }
  return { field: parsePath(field), equals: literal === undefined ? null : unquoted(literal) };
}

export function formatFilter({ field, equals }: Filter): string {
  if (equals === null) return field.join('.');
  return `${field.join('.')} = ${/^[\w.-]+$/.test(equals) ? equals : `"${equals}"`}`;
}

export function formatSelector(selector: Selector): string {
  if (selector.kind === 'once') return 'once';
  const filter = selector.kind === 'each' && selector.where ? ` where ${formatFilter(selector.where)}` : '';
  return `${selector.kind}(${sourcesOf({ over: selector }).map(formatReference).join(', ')}${filter})`;
}

export function parseAcceptRule(text: string, fanout: number): AcceptRule {
  const { verb, inside } = splitCall(text);
  const [field = '', ...rest] = inside.split(',');
  const votesByVerb = new Map([
    ['all', fanout],
    ['any', 1],
    ['majority', Math.floor(fanout / 2) + 1],
    ['threshold', Number(rest.at(-1))],
  ]);
  const votes = votesByVerb.get(verb) ?? 0;
  const value = (verb === 'threshold' ? rest.slice(0, -1) : rest).join(',').trim();
  if (!Number.isSafeInteger(votes) || votes < 1 || value === '' || (value.includes(',') && !QUOTED.test(value))) {
    throw new Mistake(`"${text}" is not an accept rule.`, misspelling(verb, [...votesByVerb.keys()]) + RULE_FORMS);
  }
  return { field: parsePath(field.trim()), value: unquoted(value), votes };
}

const PLACEHOLDER = /\{\{\s*([\p{L}_][\p{L}\p{N}_.-]*)\s*\}\}/gu;
export const MAX_PLACEHOLDERS = 256;
const ROOTS = ['args', 'item', 'state'];

type Placeholder =
  | { root: 'args'; name: string }
  | { root: 'item'; path: string[] }
  | { root: 'titles' }
  | { root: 'state'; source: Reference };

/** Each placeholder once, as written between its braces, with the line of its first use. Stops past the limit. */
export function placeholdersIn(template: string): Map<string, number> {
  const lines = new Map<string, number>();
  let line = 1;
  let counted = 0;
  for (const { 1: name = '', index } of template.matchAll(PLACEHOLDER)) {
    line += template.slice(counted, index).split('\n').length - 1;
    counted = index;
    if (!lines.has(name)) lines.set(name, line);
    if (lines.size > MAX_PLACEHOLDERS) break;
  }
  return lines;
}

export function parsePlaceholder(text: string, ids: RoundIds): Placeholder {
  const [root = ''] = text.split('.');
  const rest = text.slice(root.length + 1);
  if (root === 'item') return { root, path: rest === '' ? [] : parsePath(rest) };
  if (text === 'titles') return { root: text };
  if (root === 'args' && rest !== '') return { root, name: rest };
  if (root === 'state' && rest !== '') return { root, source: parseReference(rest, ids) };

  const forms = 'Use {{args.name}}, {{item}} or {{state.round.field}}. To keep it as text, write { {.';
  throw new Mistake(`{{${text}}} is not a placeholder.`, ROOTS.includes(root) ? forms : didYouMean(root, ROOTS, forms));
}

/** One pass: braces inside a value stay as they are, and so does a placeholder that has no value. */
export function fill(template: string, valueOf: (placeholder: string) => string | undefined): string {
  return template.replaceAll(PLACEHOLDER, (whole, name: string) => valueOf(name) ?? whole);
}
