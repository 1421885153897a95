import { messageOf, Refusal, unlessThrown } from '../../../../shared/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../../../../shared/json.ts';
import { MEBIBYTE } from '../../../core/files/limits.ts';
import { MAX_ARGUMENT_BYTES } from './limits.ts';

/** The arguments of a tool or a prompt, from flags, one JSON object, or standard input. */
export function readArguments(argv: string[], stdin: string, schema: JsonObject): JsonObject | 'help' {
  const properties = propertiesOf(schema);
  const isOpen = Boolean(schema.additionalProperties ?? schema.patternProperties ?? !schema.properties);
  // In a `while read` loop, the input of a tool that takes nothing belongs to the loop.
  const isPiped = argv.length === 0 && stdin.trim() !== '' && (isOpen || properties.size > 0);
  const words = isPiped ? [stdin] : argv;
  if (Buffer.byteLength(words.join('')) > MAX_ARGUMENT_BYTES) {
    throw new Refusal(`the arguments are over ${MAX_ARGUMENT_BYTES / MEBIBYTE} MiB. Send less at a time.`);
  }
  const [first = ''] = words;
  const isJson = isPiped || (words.length === 1 && first.trimStart().startsWith('{'));
  const values = isJson ? fromJson(first) : fromFlags(words, schema, isOpen);
  if (values === 'help') return values;
  const missing = requiredOf(schema).filter((name) => !Object.hasOwn(values, name));
  if (missing.length > 0) throw new Refusal(`${flagList(missing)} must be given. Add --help for the schema.`);
  return values;
}

function fromJson(text: string): JsonObject {
  let value: Json;
  try {
    value = parseExactly(text.trim());
  } catch (error) {
    throw new Refusal(`the arguments must be one JSON object: ${messageOf(error)}.`);
  }
  if (!isJsonObject(value)) throw new Refusal('the arguments must be one JSON object, such as {"name": "value"}.');
  return value;
}

function fromFlags(argv: string[], schema: JsonObject, isOpen: boolean): JsonObject | 'help' {
  const properties = propertiesOf(schema);
  const given = new Map<string, string[]>();
  const rest = argv.toReversed();
  for (let word; (word = rest.pop()) !== undefined;) {
    if (word === '--help' || word === '-h') return 'help';
    if (!word.startsWith('--')) throw new Refusal(`"${word.slice(0, 80)}" has no name. Write --NAME VALUE.`);
    let [name, text] = splitAtEquals(word.slice(2));
    if (name === 'arg' && !properties.has(name)) {
      [name, text] = splitAtEquals(text ?? rest.pop() ?? '');
      if (text === undefined) throw new Refusal('--arg takes NAME=VALUE.');
    }
    if (!properties.has(name) && !isOpen) {
      throw new Refusal(`there is no --${name}. It takes ${flagList([...properties.keys()]) || 'no arguments'}.`);
    }
    const isSwitch = typesOf(properties.get(name), schema).has('boolean') && (rest.at(-1) ?? '--').startsWith('--');
    text ??= isSwitch ? 'true' : rest.pop();
    if (text === undefined) throw new Refusal(`--${name} needs a value.`);
    const texts = given.get(name) ?? [];
    texts.push(text);
    given.set(name, texts);
  }
  return Object.fromEntries(
    [...given].map(([name, texts]) => [name, valueOf(name, texts, properties.get(name), schema)]),
  );
}

function splitAtEquals(text: string): [string, string | undefined] {
  const at = text.indexOf('=');
  return at === -1 ? [text, undefined] : [text.slice(0, at), text.slice(at + 1)];
}

function flagList(names: string[]): string {
  return names.map((name) => `--${name}`).join(', ');
}

/** Throws on a number that would reach the server as another number. */
function parseExactly(text: string): Json {
  return JSON.parse(text, (_key, value: unknown, { source = '' }: { source?: string } = {}) => {
    const isExact = /^-?\d+$/.test(source) ? Number.isSafeInteger(value) : Number.isFinite(value);
    if (typeof value === 'number' && !isExact) throw new Refusal(`${source} is too large to send as a number`);
    return value;
  }) as Json;
}

/** What the words given for one flag mean under its schema. An array takes JSON, or one word for each item. */
function valueOf(name: string, words: string[], schema: Json | undefined, root: JsonObject): Json {
  const types = typesOf(schema, root);
  const [first = ''] = words;
  const whole = words.length === 1 ? read(first, types) : undefined;
  if (whole !== undefined) return whole;
  if (!types.has('array')) {
    throw words.length > 1 ? new Refusal(`--${name} is given more than once.`) : mismatch(name, first, types);
  }
  const itemTypes = typesOf(itemsOf(schema, root), root);
  return words.map((word) => {
    const item = read(word, itemTypes);
    if (item === undefined) throw mismatch(name, word, itemTypes);
    return item;
  });
}

function read(word: string, types: Set<string>): Json | undefined {
  const asText = types.size === 0 || types.has('string') ? word : undefined;
  const value = unlessThrown(() => parseExactly(word));
  if (value === undefined) return asText;
  if (types.size === 0) return value;
  const fits = types.has(typeOf(value)) || (types.has('integer') && Number.isInteger(value));
  return fits && typeof value !== 'string' ? value : asText;
}

function mismatch(name: string, word: string, types: Set<string>): Refusal {
  return new Refusal(
    `--${name} takes a JSON ${[...types].join(' or ')}, and "${word.slice(0, 80)}" cannot be sent as one.`,
  );
}

/** The schema and all that it refers to or offers as a choice. Each comes once, so a loop of references ends. */
function alternatives(schema: Json | undefined, root: JsonObject): JsonObject[] {
  const found = new Set([schema]);
  for (const each of found) {
    if (!isJsonObject(each)) continue;
    for (const branch of [each.anyOf, each.oneOf, each.allOf, referredTo(each.$ref, root)].flat()) found.add(branch);
  }
  return [...found].filter(isJsonObject);
}

function referredTo(reference: Json | undefined, root: JsonObject): Json | undefined {
  if (typeof reference !== 'string' || !reference.startsWith('#/')) return undefined;
  return reference
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'))
    .reduce<Json | undefined>((parent, key) => (isJsonObject(parent) ? parent[key] : undefined), root);
}

function typeOf(value: Json): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

/** The JSON Schema types that a value may have. Empty when the schema does not say. */
export function typesOf(schema: Json | undefined, root: JsonObject): Set<string> {
  const types = alternatives(schema, root).flatMap(({ type, enum: choices, const: constant }) =>
    type === undefined
      ? [choices, constant].flat().flatMap((value) => (value === undefined ? [] : typeOf(value)))
      : type,
  );
  return new Set(types.filter((type) => typeof type === 'string'));
}

function itemsOf(schema: Json | undefined, root: JsonObject): Json | undefined {
  return alternatives(schema, root).find(({ items }) => items !== undefined)?.items;
}

/** A property that several alternatives declare may be what any of them says. */
export function propertiesOf(root: JsonObject): Map<string, Json> {
  const declared = alternatives(root, root).flatMap(({ properties }) =>
    isJsonObject(properties) ? Object.entries(properties) : [],
  );
  const byName = Map.groupBy(declared, ([name]) => name);
  return new Map([...byName].map(([name, entries]) => [name, { anyOf: entries.map(([, schema]) => schema) }]));
}

/** Only what every call needs. The server judges what one alternative requires. */
export function requiredOf({ required }: JsonObject): string[] {
  return [required].flat().filter((name) => typeof name === 'string');
}
