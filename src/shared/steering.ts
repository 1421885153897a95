import { z } from 'zod';
import { Refusal } from './errors.ts';
import { listFiles, shorten } from './format.ts';
import { isJsonObject, jsonSchema, type Json, type JsonObject } from './json.ts';
import { spellOut } from './unseen.ts';

// A checkpoint's plan, and the edits to it. The window applies them as they are typed, and the engine again with the decision.

export const MAX_EDITS = 1000;
export const MAX_EDIT_CHARACTERS = 20_000;
const MAX_QUOTED_CHARACTERS = 120;

const words = z.string().max(MAX_EDIT_CHARACTERS);

/** An `item` is the key of one. */
const editSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.enum(['drop', 'add']), item: words }),
  z.object({ kind: z.literal('merge'), items: z.array(words).max(MAX_EDITS) }),
  z.object({ kind: z.literal('set'), item: words, field: words, text: words }),
  z.object({ kind: z.enum(['add-check', 'drop-check', 'note']), text: words }),
]);
export type Edit = z.infer<typeof editSchema>;
export const editsSchema = z.array(editSchema).max(MAX_EDITS);

/** How each edit is typed, as an option or at a checkpoint's prompt: its operand, and what it does. */
export const EDIT_VERBS = {
  drop: ['item', 'leave an item out'],
  merge: ['item,item', 'have the first item take in the others'],
  set: ['item.field=value', 'change a field, as in api.goal=TEXT or api.files=src/a.ts,src/b.ts'],
  add: ['id', 'add an item with empty fields; then set them'],
  'add-check': ['command', 'run this in every later round of checks'],
  'drop-check': ['command', 'remove a check; the outcome and a pull request say so'],
  note: ['text', 'add this to each brief of the next round that calls a model'],
} as const;

export const isEditVerb = (word: string): word is Edit['kind'] => Object.hasOwn(EDIT_VERBS, word);

export function readEdit(kind: Edit['kind'], text: string): Edit {
  if (text.length > MAX_EDIT_CHARACTERS) throw new Refusal(`Keep a change to ${MAX_EDIT_CHARACTERS} characters.`);
  if (kind === 'drop' || kind === 'add') return { kind, item: text };
  if (kind === 'merge') return { kind, items: text.split(/[\s,]+/).filter(Boolean) };
  if (kind !== 'set') return { kind, text };
  const [, item, field, value = ''] = /^([^=]+)\.([^.=]+)=(.*)$/s.exec(text) ?? [];
  if (item === undefined || field === undefined) throw new Refusal('Write what to set as ITEM.FIELD=VALUE.');
  return { kind, item, field: field.trim(), text: value };
}

/** The reverse of `readEdit`. */
export function operandOf(edit: Edit): string {
  if (edit.kind === 'set') return `${edit.item}.${edit.field}=${edit.text}`;
  if (edit.kind === 'merge') return edit.items.join(',');
  return 'item' in edit ? edit.item : edit.text;
}

/** Which checkpoints are the person's: all, none, or those after these rounds. */
export type Hold = boolean | string[];

export function describeHold(hold: Hold): string {
  if (!Array.isArray(hold) || hold.length === 0)
    return `${hold === true ? 'You decide' : 'Admiral decides'} at each checkpoint.`;
  return `You decide after ${hold.join(', ')}, and Admiral at the other checkpoints.`;
}

export interface PlanItem {
  /** Its id where that is its own, and otherwise its number. */
  key: string;
  value: Json;
}

export interface Plan {
  /** The next round that calls a model, which may lie past a round of checks. The items and a note are for it. */
  round: string | null;
  /** Empty for a round that works from no list. */
  items: PlanItem[];
  /** The commands of the checks rounds still to come. Null if there is no such round. */
  checks: string[] | null;
}

export interface EditedPlan extends Plan {
  note: string;
  /** A sentence for each edit. */
  changes: string[];
  dropped: PlanItem[];
}

export function keyed(values: Json[]): PlanItem[] {
  const ids = values.map((value) => fieldsOf(value).id);
  const names = ids.filter((id) => typeof id === 'string').filter((id) => /^[^\s,=]+$/.test(id));
  const areOwn = new Set(names).size === values.length;
  return values.map((value, index) => ({ key: (areOwn && names[index]) || String(index + 1), value }));
}

/** An item that is a plain value has the one field `text`. */
export function fieldsOf(value: Json): JsonObject {
  return isJsonObject(value) ? value : { text: value };
}

export function titleOfItem({ key, value }: PlanItem): string {
  const { title, text, path } = fieldsOf(value);
  return clipped([title, text, path].find((name) => typeof name === 'string' && name.trim()) ?? key);
}

/** A field as it is typed. A list has an entry on each line. */
export function textOfField(value: Json): string {
  if (typeof value === 'string') return value;
  return isTextList(value) ? value.join('\n') : JSON.stringify(value);
}

const isTextList = (value: Json | undefined): value is string[] =>
  Array.isArray(value) && value.every((entry) => typeof entry === 'string');

function clipped(value: Json, most = MAX_QUOTED_CHARACTERS): string {
  const line = (isTextList(value) ? value.join(', ') : textOfField(value)).replaceAll(/\s+/g, ' ').trim();
  return shorten(line, most);
}

const quoted = (item: PlanItem) => `"${titleOfItem(item)}"`;

/** Refuses an edit that names what is not there. Whether the items still make a round is for the engine to say. */
export function applyEdits(plan: Plan, edits: readonly Edit[], model = plan.items[0]?.value): EditedPlan {
  const edited: EditedPlan = { ...plan, note: '', changes: [], dropped: [] };
  for (const edit of edits) edited.changes.push(applyEdit(edited, edit, model));
  return edited;
}

function applyEdit(plan: EditedPlan, edit: Edit, model: Json | undefined): string {
  switch (edit.kind) {
    case 'note':
      if (plan.round === null) throw new Refusal('No later round calls a model, so nobody would read a note.');
      plan.note = `${plan.note}\n${edit.text}`.trim();
      return `Note for ${plan.round}: ${edit.text.trim()}`;
    case 'add-check':
    case 'drop-check':
      return editChecks(plan, edit.kind, edit.text.trim());
    case 'drop': {
      const item = itemIn(plan, edit.item);
      remove(plan, item, dependenciesOf(item.value));
      plan.dropped.push(item);
      return `Dropped ${quoted(item)}`;
    }
    case 'merge':
      return merge(plan, edit.items);
    case 'add':
      return add(plan, edit.item.trim(), model);
    case 'set':
      return set(plan, itemIn(plan, edit.item), edit.field, edit.text);
  }
}

function editChecks(plan: Plan, kind: 'add-check' | 'drop-check', command: string): string {
  const { checks } = plan;
  if (!checks) throw new Refusal('No round of checks is still to come, so there are no checks to change.');
  if (kind === 'add-check') {
    if (command === '' || checks.includes(command))
      throw new Refusal(command ? `"${command}" is a check already.` : 'A check needs a command.');
    plan.checks = [...checks, command];
    return `Added the check "${command}"`;
  }
  if (!checks.includes(command))
    throw new Refusal(`"${command}" is not a check. The checks are: ${checks.join('; ') || 'none'}.`);
  plan.checks = checks.filter((other) => other !== command);
  return `Removed the check "${command}"`;
}

const NO_LIST = 'The next round works from no list, so it has no items to change. Give it a note instead.';

function itemIn({ items }: Plan, key: string): PlanItem {
  const item = items.find((candidate) => candidate.key === key);
  if (item) return item;
  if (items.length === 0) throw new Refusal(NO_LIST);
  throw new Refusal(`There is no item ${key}. The items are ${listFiles(items.map((other) => other.key))}.`);
}

export function dependenciesOf(value: Json): string[] {
  const { dependencies } = fieldsOf(value);
  return isTextList(dependencies) ? dependencies : [];
}

/** Whatever waited for the item waits for its heirs, so the order holds. */
function remove(plan: Plan, gone: PlanItem, heirs: Json[]): void {
  const { id } = fieldsOf(gone.value);
  const others = plan.items.filter(({ key }) => key !== gone.key);
  // Two leaders may have used the same id, and then the dependency may mean the other.
  const isAmbiguous = others.some(({ value }) => fieldsOf(value).id === id);
  plan.items = others.map((item) => {
    const waits = dependenciesOf(item.value);
    if (isAmbiguous || typeof id !== 'string' || !waits.includes(id)) return item;
    const fields = fieldsOf(item.value);
    const dependencies = new Set(waits.flatMap((other) => (other === id ? heirs : [other])));
    return { ...item, value: { ...fields, dependencies: [...dependencies].filter((other) => other !== fields.id) } };
  });
}

function replace(plan: Plan, key: string, fields: JsonObject): void {
  plan.items = plan.items.map((item) =>
    item.key === key ? { key, value: isJsonObject(item.value) ? fields : (fields.text ?? null) } : item,
  );
}

/** These hold one word of a fixed few, or a name, and so cannot be joined. */
const SINGLE_FIELDS = new Set(['id', 'confidence', 'severity', 'verdict', 'outcome']);

/** The first item takes in the others, and loses nothing that they say. */
function merge(plan: Plan, keys: string[]): string {
  const items = [...new Set(keys)].map((key) => itemIn(plan, key));
  const [first, ...others] = items;
  if (!first || others.length === 0) throw new Refusal('Merging takes two items or more.');
  const all = items.map(({ value }) => fieldsOf(value));
  const fields = Object.fromEntries(
    [...Map.groupBy(all.flatMap(Object.entries<Json>), ([name]) => name)].map(([name, pairs]) => {
      const values = pairs.map(([, value]) => value);
      return [name, SINGLE_FIELDS.has(name) ? (values[0] ?? null) : joined(values, name === 'title' ? '; ' : '\n\n')];
    }),
  );
  if (isTextList(fields.dependencies))
    fields.dependencies = fields.dependencies.filter((id) => !all.some((one) => one.id === id));
  // A writer that names no files may change any, and must not be confined to those of the others.
  if (all.some(mayChangeAnyFile)) fields.files = [];
  replace(plan, first.key, fields);
  for (const other of others) remove(plan, other, [fields.id ?? null]);
  return `Merged ${items.map(quoted).join(' and ')}`;
}

export function mayChangeAnyFile({ mutation, files }: JsonObject): boolean {
  return mutation === true && Array.isArray(files) && files.length === 0;
}

function joined(values: Json[], separator: string): Json {
  if (values.every((value) => Array.isArray(value))) return [...new Set(values.flat())];
  if (values.every((value) => typeof value === 'string')) return [...new Set(values)].filter(Boolean).join(separator);
  return values.includes(true) || (values[0] ?? null);
}

/** It has the fields of `model`, with its text and lists empty. */
function add(plan: Plan, key: string, model: Json | undefined): string {
  if (model === undefined) throw new Refusal(NO_LIST);
  if (key === '' || plan.items.some((item) => item.key === key))
    throw new Refusal(`A new item needs an id of its own, and "${key}" is ${key ? 'taken' : 'empty'}.`);
  const blank = ([name, value]: [string, Json]): [string, Json] => {
    if (name === 'id') return [name, key];
    if (Array.isArray(value)) return [name, []];
    return [name, typeof value === 'string' && !SINGLE_FIELDS.has(name) ? '' : value];
  };
  const value = isJsonObject(model) ? Object.fromEntries(Object.entries(model).map(blank)) : key;
  plan.items = [...plan.items, { key, value }];
  return `Added ${key}`;
}

function set(plan: Plan, item: PlanItem, field: string, text: string): string {
  const fields = fieldsOf(item.value);
  const names = Object.keys(fields).filter((name) => name !== 'id');
  if (!names.includes(field))
    throw new Refusal(`The fields of ${item.key} that can be set are ${names.join(', ')}, and not "${field}".`);
  const before = fields[field] ?? null;
  const value = readField(field, before, text);
  replace(plan, item.key, { ...fields, [field]: value });
  const was = clipped(before);
  return `Set the ${field} of ${item.key} to "${clipped(value, MAX_EDIT_CHARACTERS)}"${was && ` (was "${was}")`}`;
}

/** A field keeps its type. Files and dependencies may also be parted by commas, other than those of `{a,b}`. */
function readField(field: string, before: Json, text: string): Json {
  if (typeof before === 'string') return text.trim();
  const json = readJson(text);
  if (json !== undefined && typeof json === typeof before && Array.isArray(json) === Array.isArray(before)) return json;
  if (before === null) return json ?? text;
  if (!isTextList(before))
    throw new Refusal(`${field} must be ${typeof before === 'boolean' ? 'true or false' : `like ${clipped(before)}`}.`);
  const isOfNames = (field === 'files' || field === 'dependencies') && !text.includes('\n');
  const entries = isOfNames ? (text.match(/(?:\{[^{}]*\}|[^,])+/g) ?? []) : text.split('\n');
  return entries.map((entry) => entry.trim()).filter(Boolean);
}

function readJson(text: string): Json | undefined {
  try {
    return jsonSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** The plan for a terminal, with every field. */
export function describePlan({ round, items, checks }: Plan): string {
  const card = (item: PlanItem) => {
    const fields = Object.entries(fieldsOf(item.value)).flatMap(([name, value]) => {
      const text = name === 'files' || name === 'dependencies' ? clipped(value, Infinity) : textOfField(value);
      if (text === '' || (name === 'id' && text === item.key) || text === titleOfItem(item)) return [];
      return text
        .split('\n')
        .map((line, index) => `      ${(index === 0 ? name : '').padEnd(12)}  ${spellOut(line)}`.trimEnd());
    });
    return [`    ${spellOut(item.key)}: ${spellOut(titleOfItem(item))}`, ...fields];
  };
  return [
    ...(items.length > 0 ? [`  Items of ${round}:`, ...items.flatMap(card)] : []),
    ...(checks ? [`  Checks:${checks.length > 0 ? '' : ' none'}`] : []),
    ...(checks ?? []).map((command) => `    $ ${spellOut(command)}`),
  ].join('\n');
}

const MAX_OUTLINED_ITEMS = 40;

/** The plan for the manager, who pays for every line at each later call. */
export function outlinePlan({ round, items, checks }: Plan): string {
  const line = (item: PlanItem) => {
    const fields = fieldsOf(item.value);
    const waits = dependenciesOf(item.value);
    const facts = [
      isTextList(fields.files) &&
        fields.files.length > 0 &&
        clipped(listFiles(fields.files), 2 * MAX_QUOTED_CHARACTERS),
      fields.mutation === true && 'writes',
      waits.length > 0 && `after ${clipped(waits)}`,
    ].filter(Boolean);
    return `- ${item.key}: ${titleOfItem(item)}${facts.length > 0 ? ` (${facts.join('; ')})` : ''}`;
  };
  return [
    items.length > 0 && `Items of ${round}:`,
    ...items.slice(0, MAX_OUTLINED_ITEMS).map(line),
    items.length > MAX_OUTLINED_ITEMS && `and ${items.length - MAX_OUTLINED_ITEMS} more`,
    checks && `Checks to come: ${JSON.stringify(checks)}`,
  ]
    .filter(Boolean)
    .join('\n');
}
