import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { findNodeAtLocation, getNodeValue, type JSONPath, type Node } from 'jsonc-parser';
import { Refusal } from '../../../shared/errors.ts';
import { formatProblem, type Problem } from '../../../shared/problems.ts';
import type { SettingValue } from '../../../shared/settings.ts';
import { sectionSchema } from './fields.ts';
import { appendValue, jsonTree, parseJson, removeNode, replaceValue } from './json-file.ts';
import type { ModelEntry } from './model-entries.ts';
import { MAX_FILE_BYTES, pathIn, realPathOf, settingsFileOf, type Scope } from './scopes.ts';
import { readSettingsFile, type SettingsSource } from './settings.ts';
import { respelled } from './suggest.ts';
import { replaceFile } from './write-file.ts';

const BYTE_ORDER_MARK = '\uFEFF';
/** A repository's file is committed and shared, and the person's own is private. */
const NEW_WORKSPACE_FILE_MODE = 0o644;

/** One scope's settings.json, open for edits that leave every other byte of it as the person wrote it. */
export class SettingsDocument {
  readonly file: string;
  /** As it was when opened. */
  readonly source: SettingsSource;
  readonly #scope: Scope;
  readonly #opened: string;
  #text: string;

  constructor(scope: Scope) {
    this.#scope = scope;
    this.file = pathIn(scope.folder, 'settings.json');
    if (scope.name === 'workspace') checkIsInPlace(dirname(scope.folder), this.file);
    const unreadable = settingsFileOf(scope)[0]?.problem;
    if (unreadable) throw repairFirst(unreadable);
    this.#opened = this.#onDisk();
    this.#text = this.#opened.replace(/^\uFEFF/, '');
    this.source = this.#read(this.#text);
    const isValidJson = !('severity' in parseJson(this.file, this.#text));
    const root = isValidJson ? jsonTree(this.#text) : undefined;
    if (this.source.limitFault && root?.type !== 'object') throw repairFirst(this.source.limitFault);
    const lineEnd = this.#text.includes('\r\n') ? '\r\n' : '\n';
    if (!root) this.#text += `${this.#text.trim() ? lineEnd : ''}{}${lineEnd}`;
  }

  /** The path of a dotted key below `base`, as this file spells it. */
  pathOf(key: string, base: JSONPath = []): JSONPath {
    const path = [...base];
    for (const step of key.split('.')) {
      const properties = this.#nodeAt(path)?.children ?? [];
      const written = properties.map(({ children }) => String(children?.[0]?.value));
      path.push(respelled(step, written) ?? step);
    }
    return path;
  }

  get(path: JSONPath): SettingValue | undefined {
    const node = this.#nodeAt(path);
    // The clone gives the library's objects the prototype that comparisons expect.
    return node && structuredClone(getNodeValue(node) as SettingValue);
  }

  /** Changes only the parts that differ, so that the comments between them stay. */
  set(path: JSONPath, value: unknown): void {
    const [node, step] = [this.#nodeAt(path), path.at(-1)];
    const fields = sectionSchema.safeParse(value).data;
    if (value === undefined) {
      if (node) this.#text = removeNode(this.#text, node.parent?.type === 'property' ? node.parent : node);
    } else if (!node) this.#add(path.slice(0, -1), typeof step === 'string' ? step : undefined, value);
    else if (node.type === 'array' && Array.isArray(value)) this.#setItems(path, value);
    else if (node.type === 'object' && fields) {
      const values = new Map(Object.entries(fields));
      const keys = new Set([...Object.keys(this.get(path) ?? {}), ...values.keys()]);
      for (const key of keys) this.set([...path, key], values.get(key));
    } else if (getNodeValue(node) !== value) this.#text = replaceValue(this.#text, node, value);
  }

  /** As `set`, and a section that is left with neither a value nor a comment goes too. */
  setKey(key: string, value: unknown, base: JSONPath = []): void {
    const path = this.pathOf(key, base);
    this.set(path, value);
    const section = key.includes('.') && this.#nodeAt(path.slice(0, -1));
    if (section && /^\{\s*\}$/.test(this.#text.slice(section.offset, section.offset + section.length))) {
      this.set(path.slice(0, -1), undefined);
    }
  }

  renameKey(path: JSONPath, name: string): void {
    const key = this.#nodeAt(path)?.parent?.children?.[0];
    if (key) this.#text = replaceValue(this.#text, key, name);
  }

  /** Refuses an edit that brings a new error. One that was there already may stay, so that errors can be repaired one at a time. */
  save(): void {
    const known = this.source.problems.map(({ message }) => message);
    refuseErrors(this.#read(this.#text).problems.filter(({ message }) => !known.includes(message)));
    const text = (this.#opened.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : '') + this.#text;
    if (Buffer.byteLength(text) > MAX_FILE_BYTES) {
      throw new Refusal(`That would make ${this.file} larger than 1 MiB, so nothing was changed. Shorten it.`);
    }
    if (this.#onDisk() !== this.#opened) {
      throw new Refusal(`${this.file} has just been changed by something else, so nothing was saved. Try again.`);
    }
    const newMode = this.#scope.name === 'workspace' ? NEW_WORKSPACE_FILE_MODE : undefined;
    replaceFile(this.file, text, statSync(this.file, { throwIfNoEntry: false })?.mode ?? newMode);
  }

  /** Refuses settings that would be wrong in a file of their own. */
  check(settings: unknown): void {
    refuseErrors(this.#read(JSON.stringify(settings)).problems);
  }

  #add(parent: JSONPath, key: string | undefined, value: unknown): void {
    const container = this.#nodeAt(parent);
    if (container?.type === (key === undefined ? 'array' : 'object')) {
      this.#text = appendValue(this.#text, container, value, key);
    } else this.set(parent, key === undefined ? [value] : { [key]: value });
  }

  #setItems(path: JSONPath, items: unknown[]): void {
    const old = Object.values(this.get(path) ?? []);
    const gone = old.flatMap((item, index) => (items.some((each) => isDeepStrictEqual(each, item)) ? [] : [index]));
    const kept = old.filter((_, index) => !gone.includes(index));
    // An item that is retyped keeps its place, unless that would move the later ones away from their comments.
    const movesUp =
      kept.some((item, index) => item !== old[index]) && isDeepStrictEqual(kept, items.slice(0, kept.length));
    const surplus = movesUp ? gone : gone.slice(0, Math.max(0, old.length - items.length));
    for (const index of surplus.toReversed()) this.set([...path, index], undefined);
    const left = old.filter((_, index) => !surplus.includes(index));
    for (let index = left.length - 1; index >= items.length; index--) this.set([...path, index], undefined);
    for (const [index, item] of items.entries()) if (item !== left[index]) this.set([...path, index], item);
  }

  #nodeAt(path: JSONPath): Node | undefined {
    const root = jsonTree(this.#text);
    return root && findNodeAtLocation(root, [...path]);
  }

  #read(text: string): SettingsSource {
    return readSettingsFile({ scope: this.#scope, file: this.file, text });
  }

  #onDisk(): string {
    return existsSync(this.file) ? readFileSync(this.file, 'utf8') : '';
  }
}

function repairFirst(problem: Problem): Refusal {
  return new Refusal(`Repair the settings first; nothing was changed. ${formatProblem(problem)}`);
}

function refuseErrors(problems: Problem[]): void {
  const errors = problems.filter(({ severity }) => severity === 'error');
  if (errors.length > 0)
    throw new Refusal(errors.map(({ message, suggestion }) => `${message} ${suggestion}`).join('\n'));
}

/** A repository's link must not turn an edit of its settings into one of the person's own, or of any other file. */
function checkIsInPlace(workspace: string, file: string): void {
  const link = [dirname(file), file].find(
    (path) => existsSync(path) && realPathOf(path) !== join(realPathOf(workspace), relative(workspace, path)),
  );
  if (link) throw new Refusal(`${link} is a link to ${realPathOf(link)}. Edit it there, or put a copy in its place.`);
}

/** Edits the models of the global settings.json. */
export class SettingsEditor {
  /** As they were when the file was opened, in its order. */
  readonly models: readonly ModelEntry[];
  readonly defaultModel: string | undefined;
  readonly file: string;
  readonly #document: SettingsDocument;

  constructor(home: string) {
    this.#document = new SettingsDocument({ name: 'global', folder: home });
    const { file, models, defaultModel, modelFault } = this.#document.source;
    if (modelFault) throw repairFirst(modelFault);
    this.file = file;
    this.models = models;
    this.defaultModel = defaultModel;
  }

  addModel(entry: ModelEntry): void {
    this.#document.set(this.#pathAt(this.models.length), entry);
  }

  setField<Name extends keyof ModelEntry>(entry: ModelEntry, name: Name, value: ModelEntry[Name]): void {
    this.#document.setKey(name, value, this.#pathAt(this.models.indexOf(entry)));
  }

  /** The entry's cache rates stay. */
  setPrices(entry: ModelEntry, prices: ModelEntry['prices']): void {
    this.#document.setKey('prices', { ...entry.prices, ...prices }, this.#pathAt(this.models.indexOf(entry)));
  }

  removeModel(entry: ModelEntry): void {
    this.#document.set(this.#pathAt(this.models.indexOf(entry)), undefined);
  }

  setDefaultModel(id: string | undefined): void {
    this.#document.setKey('default_model', id);
  }

  save(): void {
    this.#document.save();
  }

  #pathAt(index: number): JSONPath {
    return [...this.#document.pathOf('models'), index];
  }
}
