import { randomBytes, randomUUID } from 'node:crypto';
import { existsSync, linkSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { setImmediate as breathe, setTimeout as sleep } from 'node:timers/promises';
import { unlessThrown } from '../../../shared/errors.ts';
import { logFault } from '../../platform/log/log.ts';
import type { Store } from '../../platform/database/store.ts';
import { topOf } from '../files/git.ts';
import { allowedMatcher, looksSecret } from '../files/secret-files.ts';
import { GitSecrets, MAX_SECRET_FILE_BYTES, type HeldFile } from './git-secrets.ts';
import { knownKeysIn } from './known-keys.ts';
import { Masker } from './masker.ts';
import { secretValuesIn, type SecretValue } from './values.ts';

const KEY_FILE = 'mask.key';
const KEY_BYTES = 32;

/** The folder is searched from the top down, so a limit costs only what lies deepest. */
const MAX_SEARCHED_ENTRIES = 500_000;
const MAX_NESTED_REPOSITORIES = 32;
/** This limit covers the files that `shell.allow_secrets` names and that do not look secret. */
const MAX_ALLOWED_FILES = 200;
const SEARCH_AGAIN_AFTER_MS = 5000;
/** A slow search is repeated less often, so that it takes at most this share of the time. */
const SEARCH_SHARE = 1 / 50;
/** How long a step that does not ask for history waits for it all the same. */
const HISTORY_PATIENCE_MS = 1000;
const FOLDERS_AT_ONCE = 32;

const DEPENDENCIES = new Set(['.git', 'node_modules', 'site-packages']);
/** Cargo and other tools put this file in a folder of build output. */
const CACHE_SIGN = 'CACHEDIR.TAG';

/** The secrets of one file or one old version. The path is relative to the workspace. */
interface Source {
  path: string;
  values: SecretValue[];
}

interface Repository {
  git: GitSecrets;
  /** Files of git's own, and how they looked when it was last read. */
  signs: string[];
  stamp?: string;
  settings: string[];
  present: HeldFile[];
  past: HeldFile[];
}

export interface SecretInGit {
  /** Relative to the workspace. */
  path: string;
  place: HeldFile['place'];
}

/** The secret values of one workspace. They are kept in memory only, and read again when their files change. */
export class WorkspaceSecrets {
  readonly #workspace: string;
  readonly #home: string;
  readonly #key: () => Buffer;
  readonly #signal: AbortSignal;
  readonly #repositories = new Map<string, Repository>();
  readonly #files = new Map<string, Source & { stamp: string }>();
  readonly #versions = new Map<string, Source>();
  #allowed: string[] = [];
  #masker: Masker | undefined;
  #search: { stamp: string; done: Promise<void>; dueAt: number } | undefined;
  #present: Promise<void> = Promise.resolve();
  /** Set while history is being read. `patience` ends a short time after the reading began. */
  #history: { done: Promise<void>; patience: Promise<unknown> } | undefined;

  constructor(workspace: string, home: string, key: () => Buffer, signal: AbortSignal) {
    [this.#workspace, this.#home, this.#key, this.#signal] = [workspace, home, key, signal];
  }

  /** This uses the secrets that are known so far, for a caller that cannot wait. */
  get masker(): Masker {
    return (this.#masker ??= this.#buildMasker());
  }

  /** Usually costs one `stat` for each secret-looking file and a few for git. A long history is read in the background. */
  async refresh(allowed: string[], { needsHistory = false } = {}): Promise<Masker> {
    const stamp = [stampOf(this.#workspace), ...allowed].join('\0');
    if (allowed.join('\0') !== this.#allowed.join('\0')) [this.#allowed, this.#masker] = [allowed, undefined];
    if (this.#search?.stamp !== stamp) this.#search = { stamp, done: this.#searchFolder(), dueAt: Infinity };
    else if (performance.now() > this.#search.dueAt) {
      // A new file deep in the folder can wait for this: no program sees it until git tracks it.
      this.#search.dueAt = Infinity;
      void this.#searchFolder();
    }
    await this.#search.done;

    for (const repository of this.#repositories.values()) {
      const before = repository.stamp;
      repository.stamp = repository.signs.map(stampOf).join();
      if (repository.stamp !== before) this.#readPresent(repository);
      // A commit in another worktree leaves no sign here.
      if (repository.stamp !== before || needsHistory) this.#readPast(repository);
    }
    await this.#present;
    if (this.#history) await Promise.race([this.#history.done, ...(needsHistory ? [] : [this.#history.patience])]);
    for (const file of this.#files.keys()) this.#readFile(file);
    return this.masker;
  }

  /** Each path once, under the first of the places that holds it. Files that the settings allow are left out. */
  async inGit(allowed: string[]): Promise<SecretInGit[]> {
    await this.refresh(allowed, { needsHistory: true });
    const isAllowed = allowedMatcher(allowed);
    const held = [...this.#repositories.values()].flatMap(({ git, present, past }) =>
      [...present, ...past].map(({ path, place }) => ({ path: this.#relative(join(git.top, path)), place })),
    );
    const order = ['tracked', 'history', 'stash'];
    return [...Map.groupBy(held, ({ path }) => path).values()]
      .flatMap((all) => all.toSorted((one, other) => order.indexOf(one.place) - order.indexOf(other.place)).slice(0, 1))
      .filter(({ path }) => !isAllowed(path))
      .toSorted((one, other) => (one.path < other.path ? -1 : 1));
  }

  async #searchFolder(): Promise<void> {
    const started = performance.now();
    const isAllowed = allowedMatcher(this.#allowed);
    const top = topOf(this.#workspace);
    const tops = top ? [top] : [];
    const folders = [''];
    let entriesLeft = MAX_SEARCHED_ENTRIES;
    let allowedLeft = this.#allowed.length > 0 ? MAX_ALLOWED_FILES : 0;

    const search = async (folder: string) => {
      const real = join(this.#workspace, folder);
      const entries = real === this.#home ? [] : await readdir(real, { withFileTypes: true }).catch(() => []);
      if (folder && entries.some(({ name }) => name === CACHE_SIGN)) return;
      entriesLeft -= entries.length;
      for (const entry of entries) {
        const path = folder ? `${folder}/${entry.name}` : entry.name;
        if (folder && entry.name === '.git' && tops.length <= MAX_NESTED_REPOSITORIES) tops.push(real);
        if (DEPENDENCIES.has(entry.name)) continue;
        if (entry.isDirectory()) folders.push(path);
        else if (looksSecret(path) || (allowedLeft > 0 && isAllowed(path) && allowedLeft-- > 0))
          this.#readFile(join(real, entry.name));
      }
    };
    while (folders.length > 0 && entriesLeft > 0 && !this.#signal.aborted)
      await Promise.all(folders.splice(0, FOLDERS_AT_ONCE).map(search));

    for (const top of tops.filter((found) => !this.#repositories.has(found))) {
      const git = new GitSecrets(top, this.#home, this.#signal);
      const own = await git.ownFiles();
      this.#repositories.set(top, { git, ...own, present: [], past: [] });
    }
    const now = performance.now();
    if (this.#search) this.#search.dueAt = now + Math.max(SEARCH_AGAIN_AFTER_MS, (now - started) / SEARCH_SHARE);
  }

  #readPresent(repository: Repository): void {
    const { git, settings } = repository;
    this.#present = this.#present
      .then(async () => {
        repository.present = await git.present();
        for (const file of settings) this.#readFile(file, '.git/config');
        for (const { path } of repository.present) this.#readFile(join(git.top, path));
        await this.#readVersions(git, repository.present);
      })
      .catch(logFailure);
  }

  /** Readings queue up, since each goes on from where the last one stopped. */
  #readPast(repository: Repository): void {
    const done: Promise<void> = Promise.resolve(this.#history?.done)
      .then(async () => {
        repository.past = await repository.git.past();
        await this.#readVersions(repository.git, repository.past);
      })
      .catch(logFailure)
      .finally(() => {
        if (this.#history?.done === done) this.#history = undefined;
      });
    const patience = this.#history?.patience ?? sleep(HISTORY_PATIENCE_MS, undefined, { ref: false });
    this.#history = { done, patience };
  }

  async #readVersions(git: GitSecrets, files: HeldFile[]): Promise<void> {
    const keyOf = ({ path, blob }: HeldFile) => `${blob} ${join(git.top, path)}`;
    const unread = files.filter((file) => !this.#versions.has(keyOf(file)));
    const contents = await git.contents([...new Set(unread.map(({ blob }) => blob))]);
    for (const file of unread) {
      const content = contents.get(file.blob);
      if (!content || this.#signal.aborted) continue;
      const values = secretValuesIn(file.path, content);
      this.#versions.set(keyOf(file), { path: this.#relative(join(git.top, file.path)), values });
      if (values.length > 0) this.#masker = undefined;
      await breathe();
    }
  }

  /** A value that has left a secret file stays known, since copies of it outlive the edit. */
  #readFile(file: string, name?: string): void {
    const known = this.#files.get(file);
    const stamp = stampOf(file);
    if (known?.stamp === stamp) return;
    const path = known?.path ?? name ?? this.#relative(file);
    const content = contentOf(file);
    const text = content.toString();
    const found = looksSecret(path)
      ? secretValuesIn(path, content)
      : knownKeysIn(text).map(({ start, end }) => ({ text: text.slice(start, end) }));
    this.#files.set(file, { path, stamp, values: distinct([...(known?.values ?? []), ...found]) });
    this.#masker = undefined;
  }

  #buildMasker(): Masker {
    const isAllowed = allowedMatcher(this.#allowed);
    const sources = [...this.#files.values(), ...this.#versions.values()];
    const valuesOf = (isWanted: (path: string) => boolean) =>
      sources.filter(({ path }) => isWanted(path)).flatMap(({ values }) => values);
    const allowed = new Set(valuesOf(isAllowed).map(({ text }) => text));
    return new Masker(this.#key, distinct(valuesOf(looksSecret)), allowed);
  }

  #relative(file: string): string {
    return relative(this.#workspace, file);
  }
}

function logFailure(error: unknown): void {
  logFault('secrets', error);
}

function distinct(values: SecretValue[]): SecretValue[] {
  return [...new Map(values.map((value) => [`${value.after}\0${value.text}`, value])).values()];
}

/** Changes when the file does. It follows links, since `.env` is often one. */
function stampOf(file: string): string {
  const stats = unlessThrown(() => statSync(file, { throwIfNoEntry: false }));
  return stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : '';
}

/** Empty for what cannot be read, and for a pipe, which would never end. */
function contentOf(file: string): Buffer {
  try {
    const stats = statSync(file);
    return stats.isFile() && stats.size <= MAX_SECRET_FILE_BYTES ? readFileSync(file) : Buffer.alloc(0);
  } catch {
    return Buffer.alloc(0);
  }
}

interface Known {
  workspaces: Map<string, WorkspaceSecrets>;
  closing: AbortController;
  key?: Buffer;
}

/** Kept by store, so that whatever writes to the database can mask what it writes. */
const byStore = new WeakMap<Store, Known>();

export function secretsOf(store: Store, workspace: string): WorkspaceSecrets {
  const known: Known = byStore.get(store) ?? { workspaces: new Map(), closing: new AbortController() };
  byStore.set(store, known);
  let secrets = known.workspaces.get(workspace);
  if (!secrets) {
    const home = dirname(store.file);
    secrets = new WorkspaceSecrets(workspace, home, () => (known.key ??= keyIn(home)), known.closing.signal);
    known.workspaces.set(workspace, secrets);
  }
  return secrets;
}

/** The secret-looking files that git holds for a workspace: tracked, in history or in a stash. It reads all of the history. */
export function secretFilesInGit(store: Store, workspace: string, allowed: string[]): Promise<SecretInGit[]> {
  return secretsOf(store, workspace).inGit(allowed);
}

/** Ends the readings that are under way. */
export function stopReadingSecrets(store: Store): void {
  byStore.get(store)?.closing.abort();
}

/** The key is stored, so that a mask in a conversation means the same after a restart and in every process. */
function keyIn(home: string): Buffer {
  const file = join(home, KEY_FILE);
  if (existsSync(file)) return readFileSync(file);
  const key = randomBytes(KEY_BYTES);
  const draft = `${file}.${randomUUID()}.tmp`;
  try {
    writeFileSync(draft, key, { mode: 0o600 });
    // Unlike a rename, a link fails if another process was first.
    linkSync(draft, file);
    return key;
  } catch {
    // On a full disk the key lasts as long as this process, and masking goes on.
    return existsSync(file) ? readFileSync(file) : key;
  } finally {
    rmSync(draft, { force: true });
  }
}
