import { z } from 'zod';
import { createStore, useStore } from 'zustand';
import { Refusal, unlessThrown } from '../../shared/errors.ts';
import { imageIdsIn } from '../../shared/images.ts';
import { call } from '../engine/bridge.ts';
import { attempt } from './toasts.tsx';

// A draft is what the person has typed and not yet used. It is kept outside its text box, under a key that names what it
// was typed for, so that closing the box loses nothing and no other box shows it.

const PREFIX = 'draft:';
const FLUSH_DELAY_MS = 1000;
const UNSTORED = 'There is no room to save what you are typing. It stays until you quit, so use it or copy it first.';

/** The drafts of one kind of box, by key. */
export interface Drafts<Value> {
  store: ReturnType<typeof mapStore<Value>>;
  get(key: string): Value | undefined;
  /** Undefined and the empty text both drop the draft. */
  set(key: string, value: Value | undefined): void;
}

function mapStore<Value>(entries: [string, Value][]) {
  return createStore<ReadonlyMap<string, Value>>(() => new Map(entries));
}

function draftsOf<Value>(entries: [string, Value][], save?: (key: string, value?: Value) => void): Drafts<Value> {
  const store = mapStore(entries);
  return {
    store,
    get: (key) => store.getState().get(key),
    set(key, given) {
      const value = given === '' ? undefined : given;
      const next = new Map(store.getState());
      if (value === undefined) next.delete(key);
      else next.set(key, value);
      store.setState(next, true);
      save?.(key, value);
    },
  };
}

/** Drafts that outlast a restart. One that no longer fits `schema` is passed over. */
export function storedDrafts<Value>(kind: string, schema: z.ZodType<Value>): Drafts<Value> {
  const prefix = `${PREFIX}${kind}:`;
  const entries = itemsUnder(prefix).flatMap(([name, json]): [string, Value][] => {
    const value = unlessThrown(() => schema.parse(JSON.parse(json)));
    return value === undefined ? [] : [[name.slice(prefix.length), value]];
  });
  return draftsOf(entries, (key, value) => write(prefix + key, value === undefined ? '' : JSON.stringify(value)));
}

/** Drafts that end with the window. They are for forms that may hold a secret, which must not reach the disk. */
export function unstoredDrafts<Value>(): Drafts<Value> {
  return draftsOf<Value>([]);
}

export function useDraft<Value>(drafts: Drafts<Value>, key: string): [Value | undefined, (value?: Value) => void] {
  return [useStore(drafts.store, (all) => all.get(key)), (value) => drafts.set(key, value)];
}

export function useDrafts<Value>(drafts: Drafts<Value>): ReadonlyMap<string, Value> {
  return useStore(drafts.store);
}

function itemsUnder(prefix: string): [name: string, text: string][] {
  const names = Object.keys(localStorage).filter((name) => name.startsWith(prefix));
  return names.map((name) => [name, localStorage.getItem(name) ?? '']);
}

/** Version 0.1.0 stored two kinds of draft, each in a form of its own. */
function upgrade(): void {
  for (const [name, text] of itemsUnder('unsent:')) {
    localStorage.removeItem(name);
    localStorage.setItem(name.replace('unsent:', `${PREFIX}message:`), JSON.stringify(text));
  }
  for (const [name, json] of itemsUnder('review-choices')) {
    localStorage.removeItem(name);
    const { state } = z.object({ state: z.record(z.string(), z.unknown()) }).parse(JSON.parse(json));
    for (const [runId, choices] of Object.entries(state))
      localStorage.setItem(`${PREFIX}review:${runId}`, JSON.stringify(choices));
  }
}
unlessThrown(upgrade);

const imagesByName = new Map(itemsUnder(PREFIX).map(([name, json]) => [name, imageIdsIn(json)]));
const unstored = new Set<string>();
let flush: ReturnType<typeof setTimeout> | undefined;

function write(name: string, json: string): void {
  holdImages(name, imageIdsIn(json));
  try {
    if (json) localStorage.setItem(name, json);
    else localStorage.removeItem(name);
    unstored.delete(name);
  } catch {
    if (!unstored.has(name)) attempt(Promise.reject(new Refusal(UNSTORED)));
    unstored.add(name);
  }
  // Chromium puts off writing its storage, for longer the more often it changes, and a crash would lose all of that.
  flush ??= setTimeout(() => {
    flush = undefined;
    attempt(call('window.flushStorage', {}));
  }, FLUSH_DELAY_MS);
}

/** The engine keeps an attached image for as long as a draft refers to it. */
function holdImages(name: string, ids: string[]): void {
  if (ids.join() === (imagesByName.get(name) ?? []).join()) return;
  imagesByName.set(name, ids);
  attempt(call('images.hold', { ids: [...imagesByName.values()].flat() }));
}
