import { existsSync, lstatSync, readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, extname, join, resolve } from 'node:path';
import { codeOf, messageOf, unlessThrown } from '../../../shared/errors.ts';
import type { Problem } from '../../../shared/problems.ts';
import type { ScopeName } from '../../../shared/profiles.ts';
import { clarvisFolders } from './clarvis.ts';
import { homePath, userPath } from './home.ts';
import { resourcePath } from './package-root.ts';
import { readTextFile } from './text-file.ts';

export interface Scope {
  name: ScopeName;
  folder: string;
  /** Set for another tool's folder, whose files are translated as they are read and are never written. */
  tool?: 'clarvis' | 'claude';
  /** For one in a folder above the workspace, the path from that folder down to it. */
  toWorkspace?: string;
}

/** A path that does not exist stands for itself. */
export function realPathOf(path: string): string {
  return unlessThrown(() => realpathSync.native(path)) ?? path;
}

/** Real paths, from the repository's root down to the workspace. */
export function repositoryFolders(workspace: string, environment: NodeJS.ProcessEnv): string[] {
  const userFolder = realPathOf(userPath('~', environment));
  let top = realPathOf(workspace);
  const folders = [top];
  while (!existsSync(join(top, '.git'))) {
    top = dirname(top);
    // A home folder that is kept in git is not the repository of whatever is unpacked under it.
    if (top === dirname(top) || top === userFolder) return folders.slice(-1);
    folders.unshift(top);
  }
  return folders;
}

/** Highest first. A workspace folder that is also a global one, as in the user's home, counts as global only. */
export function scopesOf(workspace: string, environment: NodeJS.ProcessEnv): Scope[] {
  const clarvis = clarvisFolders(workspace, environment);
  const own: Scope[] = [
    { name: 'workspace', folder: resolve(workspace, '.quarterdeck') },
    { name: 'workspace', folder: clarvis.workspace, tool: 'clarvis' },
  ];
  const global: Scope[] = [
    { name: 'global', folder: homePath(environment) },
    { name: 'global', folder: clarvis.global, tool: 'clarvis' },
  ];
  const keepers = new Map<string, Scope>();
  for (const scope of [...global, ...own]) {
    const folder = realPathOf(scope.folder);
    if (!keepers.has(folder)) keepers.set(folder, scope);
  }
  const kept = new Set(keepers.values());
  return [...[...own, ...global].filter((scope) => kept.has(scope)), { name: 'built-in', folder: resourcePath() }];
}

export const MAX_FILE_BYTES = 1024 * 1024;
const MAX_FILES = 256;
const NEVER_SEARCHED = new Set(['.git', 'node_modules', '.venv', '__pycache__']);
const PROFILE_FILE = /^(?!\.|readme\.md$).+\.md$/i;
const ROLE_FILE = /^(?!\.).+\.toml$/i;

/** A file is read once, so that the text that the person trusts is exactly the text that is used. */
export interface ScopeFile {
  scope: Scope;
  file: string;
  text: string;
  /** Why it could not be read. */
  problem?: Problem;
}

/** The scope of that name that Quarterdeck may write. A workspace has none if its folder is the global one. */
export function writableScope(scopes: readonly Scope[], name: ScopeName): Scope | undefined {
  return scopes.find((scope) => scope.name === name && !scope.tool);
}

/** The path of `name` in any letter case, as macOS and Windows would find it. */
export function pathIn(folder: string, name: string): string {
  const path = join(folder, name);
  if (existsSync(path)) return path;
  return (
    unlessThrown(() =>
      join(folder, readdirSync(folder).find((entry) => entry.toLowerCase() === name.toLowerCase()) ?? name),
    ) ?? path
  );
}

export function settingsFileOf(scope: Scope): ScopeFile[] {
  return fileIn(scope, pathIn(scope.folder, 'settings.json'));
}

export function fileIn(scope: Scope, file: string): ScopeFile[] {
  return reading(scope, file, () => {
    // lstat does not follow a link, so a link whose target is gone counts as a broken file and not as a missing one.
    lstatSync(file);
    return [read(scope, file)];
  });
}

export function profileFilesOf(scope: Scope): ScopeFile[] {
  return filesIn(scope, pathIn(scope.folder, 'agents'), PROFILE_FILE, 'profiles');
}

export function nestedProfileFilesOf(scope: Scope): ScopeFile[] {
  const list = (folder: string) => [...filesUnder(folder).take(MAX_FILES * MAX_FILES)];
  return filesIn(scope, pathIn(scope.folder, 'agents'), PROFILE_FILE, 'profiles', list);
}

/** Relative paths, the shallowest first. A link is listed and never entered. */
export function* filesUnder(root: string): Generator<string, undefined> {
  const folders = [''];
  for (const folder of folders) {
    const entries = unlessThrown(() => readdirSync(join(root, folder), { withFileTypes: true })) ?? [];
    for (const entry of entries.filter(({ name }) => !NEVER_SEARCHED.has(name))) {
      if (entry.isDirectory()) folders.push(`${folder}${entry.name}/`);
      else yield folder + entry.name;
    }
  }
}

export function roleFilesOf(scope: Scope, folderName = 'roles'): ScopeFile[] {
  return filesIn(scope, pathIn(scope.folder, folderName), ROLE_FILE, 'roles');
}

function filesIn(
  scope: Scope,
  folder: string,
  pattern: RegExp,
  what: string,
  list = (path: string) => readdirSync(path),
): ScopeFile[] {
  return reading(scope, folder, () => {
    const names = list(folder).filter((name) => pattern.test(basename(name)));
    if (names.length > MAX_FILES) {
      throw new Error(`It holds ${names.length} ${what}, and the limit is ${MAX_FILES}. Remove some.`);
    }
    return names.toSorted().flatMap((name) => {
      const file = join(folder, name);
      return reading(scope, file, () => [read(scope, file)]);
    });
  });
}

/** A repository's link must not turn a key or a `.env` into a prompt, or have it quoted in an error. */
function read(scope: Scope, file: string): ScopeFile {
  const kind = extname(file).toLowerCase();
  if (scope.name === 'workspace' && extname(realPathOf(file)).toLowerCase() !== kind) {
    throw new Error(`It is a link, and may lead only to a ${kind} file. Put a copy in its place.`);
  }
  return { scope, file, text: readTextFile(file, MAX_FILE_BYTES) };
}

function reading(scope: Scope, file: string, attempt: () => ScopeFile[]): ScopeFile[] {
  try {
    return attempt();
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return [];
    const problem: Problem = {
      severity: 'error',
      file,
      line: 1,
      message: 'This cannot be read.',
      suggestion: messageOf(error),
    };
    return [{ scope, file, text: '', problem }];
  }
}
