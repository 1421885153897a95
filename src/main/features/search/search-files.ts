import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { rgPath } from '@vscode/ripgrep';
import fuzzysort from 'fuzzysort';
import { withoutCaseOrAccents } from '../../../shared/format.ts';
import type { Store } from '../../platform/database/store.ts';
import { LayerTree, realFolderOf } from '../../core/files/layer-tree.ts';
import { entryPaths, stackOf } from '../../core/files/layers.ts';
import { MAX_FILE_BYTES } from '../../core/files/limits.ts';
import { secretMatcher } from '../../core/files/secret-files.ts';

const MAX_SUGGESTIONS = 12;
/** Scoring a path takes microseconds, and the engine waits for it at every key. */
const MAX_SCORED = 3000;
/** Long enough to type a name in. */
const LISTING_KEPT_MS = 5000;
const LIST = ['--files', '--null', '--hidden', '--glob=!.git', '--no-config', '--no-messages', '--no-ignore-global'];

interface Listed {
  path: string;
  folded: string;
}

/** Finds a workspace's files by a few letters of their paths. */
export class FileFinder {
  readonly #store: Store;
  readonly #listings = new Map<string, Promise<Listed[]>>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** With a layer, as its session sees them. A secret is left out even where the settings let agents read it. */
  async find(workspace: string, layerId: number | undefined, query: string): Promise<string[]> {
    const store = this.#store;
    const staged = layerId === undefined ? [] : stackOf(store, layerId).flatMap((id) => entryPaths(store, id));
    const paths = [...new Set([...staged, ...likeliest(await this.#listing(workspace), query)])];
    const tree = layerId === undefined ? realFolderOf(store, workspace) : new LayerTree(store, layerId, workspace);
    const isSecret = secretMatcher([]);
    return ranked(paths, query)
      .values()
      .filter((path) => !isSecret(path) && tree.kindOf(path) === 'file')
      .take(MAX_SUGGESTIONS)
      .toArray();
  }

  #listing(workspace: string): Promise<Listed[]> {
    const kept = this.#listings.get(workspace);
    if (kept) return kept;
    const forget = () => {
      this.#listings.delete(workspace);
      fuzzysort.cleanup();
    };
    const listing = listFiles(workspace)
      .then((paths) => paths.map((path) => ({ path, folded: withoutCaseOrAccents(path) })))
      .finally(() => setTimeout(forget, LISTING_KEPT_MS).unref());
    this.#listings.set(workspace, listing);
    return listing;
  }
}

/** The shortest paths that have each word of the query whole, and the shortest that have its letters in order. */
function likeliest(listed: Listed[], query: string): string[] {
  const words = withoutCaseOrAccents(query).split(/\s+/);
  const having = (has: (text: string, word: string) => boolean) =>
    listed
      .values()
      .filter(({ folded }) => words.every((word) => has(folded, word)))
      .take(MAX_SCORED)
      .map(({ path }) => path);
  return [...having((text, word) => text.includes(word)), ...having(hasLetters)];
}

function hasLetters(text: string, word: string): boolean {
  let after = 0;
  for (const letter of word) if ((after = text.indexOf(letter, after) + 1) === 0) return false;
  return true;
}

function ranked(paths: string[], query: string): string[] {
  return query ? fuzzysort.go(query, paths, { threshold: 0, limit: 0 }).map(({ target }) => target) : paths;
}

/** The shortest paths first. Ripgrep fails when it finds no file or cannot enter a folder, and has then listed the rest. */
async function listFiles(cwd: string): Promise<string[]> {
  const { stdout } = await promisify(execFile)(rgPath, LIST, { cwd, maxBuffer: MAX_FILE_BYTES }).catch(
    (failure: { stdout: string }) => failure,
  );
  return stdout
    .split('\0')
    .slice(0, -1)
    .toSorted((one, other) => one.length - other.length || (one < other ? -1 : 1));
}
