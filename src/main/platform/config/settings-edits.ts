import { isDeepStrictEqual } from 'node:util';
import type { JSONPath } from 'jsonc-parser';
import { Refusal } from '../../../shared/errors.ts';
import {
  ENTRY_FIELDS,
  HIDDEN_MARK,
  type EntryKey,
  type SettingKey,
  type SettingsScope,
  type SettingValue,
  type WrittenEntry,
} from '../../../shared/settings.ts';
import { quoted } from './fields.ts';
import { writableScope, type Scope } from './scopes.ts';
import { SettingsDocument } from './settings-document.ts';
import { respelled } from './suggest.ts';

interface Edit<Key, Value> {
  key: Key;
  from?: Value;
  to?: Value;
}

export function openSettings(scopes: readonly Scope[], name: SettingsScope): SettingsDocument {
  const scope = writableScope(scopes, name);
  if (!scope) throw new Refusal("This workspace's .quarterdeck is your global folder. Edit the global settings.");
  return new SettingsDocument(scope);
}

export function shownValue(document: SettingsDocument, key: SettingKey): SettingValue | undefined {
  const value = document.get(document.pathOf(key));
  return value === undefined ? undefined : hideSecrets(key, value).shown;
}

export function setSetting(document: SettingsDocument, { key, from, to }: Edit<SettingKey, SettingValue>): void {
  if (!isDeepStrictEqual(shownValue(document, key), from)) throw changedMeanwhile(document, key);
  const value = to === undefined ? undefined : restoreSecrets(key, to, document.get(document.pathOf(key)));
  document.check(key.split('.').reduceRight<unknown>((inner, step) => ({ [step]: inner }), value));
  document.setKey(key, value);
  document.save();
}

/** The entries as the window sees them, whether the file has them in an object by name or in a list. */
export function shownEntries(document: SettingsDocument, key: EntryKey): { path: JSONPath; entry: WrittenEntry }[] {
  const home = homeOf(document, key);
  const items = document.get(home);
  if (typeof items !== 'object' || items === null) return [];
  return Object.entries(items).map(([step, item]) => {
    const name = Array.isArray(items) ? fieldOf(item, nameFieldOf(key)) : step;
    const fields = ENTRY_FIELDS[key].flatMap((field) => {
      const value = fieldOf(item, field);
      return value == null ? [] : [[field, hideSecrets(field, value).shown] as const];
    });
    return {
      path: [...home, Array.isArray(items) ? Number(step) : step],
      entry: { name: typeof name === 'string' ? name.trim() : '', fields: Object.fromEntries(fields) },
    };
  });
}

export function setEntry(document: SettingsDocument, { key, from, to }: Edit<EntryKey, WrittenEntry>): void {
  const entries = shownEntries(document, key);
  const old = entries.find(({ entry }) => isDeepStrictEqual(entry, from));
  if (from && !old) throw changedMeanwhile(document, quoted(from.name));
  if (to && entries.some((other) => other !== old && other.entry.name === to.name)) {
    throw new Refusal(`${document.file} already has an entry named ${quoted(to.name)}. Choose another name.`);
  }
  if (to) writeEntry(document, key, old?.path ?? addEntry(document, key, to.name), from, to);
  else if (old) document.set(old.path, undefined);
  if (key === 'models' && from && document.source.defaultModel === from.name)
    document.setKey('default_model', to?.name);
  document.save();
}

function addEntry(document: SettingsDocument, key: EntryKey, name: string): JSONPath {
  const home = homeOf(document, key);
  const items = document.get(home) ?? (key === 'models' ? [] : {});
  const path = [...home, Array.isArray(items) ? items.length : name];
  document.set(path, Array.isArray(items) ? { [nameFieldOf(key)]: name } : {});
  return path;
}

function writeEntry(
  document: SettingsDocument,
  key: EntryKey,
  path: JSONPath,
  from: WrittenEntry | undefined,
  to: WrittenEntry,
): void {
  for (const field of ENTRY_FIELDS[key]) {
    const value = to.fields[field];
    if (isDeepStrictEqual(value, from?.fields[field])) continue;
    const written = document.get(document.pathOf(field, path));
    document.setKey(field, value === undefined ? undefined : restoreSecrets(field, value, written), path);
  }
  if (!from || from.name === to.name) return;
  if (typeof path.at(-1) === 'number') document.setKey(nameFieldOf(key), to.name, path);
  else document.renameKey(path, to.name);
}

function homeOf(document: SettingsDocument, key: EntryKey): JSONPath {
  const path = document.pathOf(key);
  // A whole .mcp.json, pasted in.
  return key === 'mcpServers' && document.get([...path, key]) !== undefined ? [...path, key] : path;
}

function nameFieldOf(key: EntryKey): string {
  return key === 'models' ? 'id' : 'name';
}

function fieldOf(item: SettingValue, field: string): SettingValue | undefined {
  return field.split('.').reduce<SettingValue | undefined>((section, step) => {
    if (typeof section !== 'object' || section === null || Array.isArray(section)) return undefined;
    return section[respelled(step, Object.keys(section)) ?? step];
  }, item);
}

function changedMeanwhile({ file }: SettingsDocument, what: string): Refusal {
  return new Refusal(
    `${what} has changed in ${file} since you were shown it, so nothing was saved. Cancel, and look at it again.`,
  );
}

/** Any text in these fields may be a secret. */
const SECRET_FIELDS = new Set(['env', 'headers', 'oauth.clientSecret', 'obelisk.token']);
/** In these fields, a text is hidden only if it looks like a secret. */
const MIXED_FIELDS = new Set([
  'command',
  'args',
  'url',
  'base_url',
  'api_key_env',
  'docs_urls',
  'obelisk.api_url',
  'obelisk.webhook_url',
]);

const ONLY_NAMES_A_VARIABLE = /^(?:(?:Bearer|Basic|token) |--?[\w-]+=)?\$\{(?:env:)?\w+\}$/i;
const SECRET_WORD = '(?:key|token|secret|pass(?:word|wd)?|auth\\w{0,12}|credentials?|header)';
const FLAG_BEFORE_A_SECRET = new RegExp(`^-(?:H|.*${SECRET_WORD})$`, 'i');
const SECRET_SIGNS = [
  new RegExp(`${SECRET_WORD}["']?[=:]`, 'i'),
  // An address with a password or a query.
  /:\/\/[^/]*@|:\/\/[^?]*\?/,
  /\$\{[^}]*:-/,
];

/** The value as the window may see it, and what each of its marks stands for. */
export function hideSecrets(
  field: string,
  value: SettingValue,
): { shown: SettingValue; secrets: Map<string, SettingValue> } {
  const secrets = new Map<string, SettingValue>();
  const shown = mapLeaves(value, (leaf, previous) => {
    if (!isSecret(field, String(leaf), typeof previous === 'string' ? previous : '')) return leaf;
    const mark = `${HIDDEN_MARK}${secrets.size + 1}`;
    secrets.set(mark, leaf);
    return mark;
  });
  return { shown, secrets };
}

/** Puts back what the marks in `edited` stand for in `written`, the file's value of the same field. */
function restoreSecrets(field: string, edited: SettingValue, written: SettingValue = null): SettingValue {
  const { secrets } = hideSecrets(field, written);
  return mapLeaves(edited, (leaf) => {
    if (typeof leaf !== 'string' || !leaf.includes(HIDDEN_MARK.charAt(0).repeat(2))) return leaf;
    const secret = secrets.get(leaf);
    if (secret !== undefined) return secret;
    throw new Refusal(
      `A hidden value in ${field} was changed in part. Leave its dots as they were, or replace them whole.`,
    );
  });
}

function isSecret(field: string, text: string, previous: string): boolean {
  if (text === '' || ONLY_NAMES_A_VARIABLE.test(text)) return false;
  if (SECRET_FIELDS.has(field)) return true;
  if (!MIXED_FIELDS.has(field)) return false;
  const words = text.match(/[\w-]{24,}/g) ?? [];
  const hasRandomWord = words.some((word) => /[a-z]\d+[a-z]+\d/i.test(word));
  return hasRandomWord || FLAG_BEFORE_A_SECRET.test(previous) || SECRET_SIGNS.some((sign) => sign.test(text));
}

type LeafChange = (leaf: string | number, previous?: SettingValue) => SettingValue;

function mapLeaves(value: SettingValue, change: LeafChange, previous?: SettingValue): SettingValue {
  if (typeof value === 'string' || typeof value === 'number') return change(value, previous);
  if (value === null || typeof value === 'boolean') return value;
  if (Array.isArray(value)) return value.map((item, index) => mapLeaves(item, change, value[index - 1]));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapLeaves(item, change)]));
}
