import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Install } from '../../../shared/changes.ts';
import { projectFactsOf } from '../../sessions/project-facts.ts';
import type { Store } from '../../platform/database/store.ts';
import { dependencyChanges } from '../tasks/checks/dependencies.ts';
import { appliedEntries, lastApply, writtenPaths } from '../../core/files/apply/history.ts';
import { wayOnDisk } from '../../core/files/disk-paths.ts';
import { topOf } from '../../core/files/git.ts';

// What an agent installs stays in the cache, so the person must install it again after an apply.

interface Ecosystem {
  manifest: RegExp;
  /** The command for each lock file. */
  locks: Record<string, string>;
  withoutLock(folder: string): string;
}

/** Cargo, Go, Maven, Gradle and .NET are left out, as they fetch what is missing when they build. */
const ECOSYSTEMS: Ecosystem[] = [
  {
    manifest: /^(?:package\.json|pnpm-workspace\.yaml)$/,
    locks: {
      'pnpm-lock.yaml': 'pnpm install',
      'yarn.lock': 'yarn install',
      'bun.lock': 'bun install',
      'bun.lockb': 'bun install',
      'package-lock.json': 'npm install',
      'npm-shrinkwrap.json': 'npm install',
    },
    withoutLock: (folder) =>
      `${projectFactsOf(folder).managers.find((name) => /^(?:pnpm|yarn|bun)$/.test(name)) ?? 'npm'} install`,
  },
  {
    manifest: /^(?:pyproject\.toml|setup\.(?:py|cfg))$/,
    locks: { 'uv.lock': 'uv sync', 'poetry.lock': 'poetry install', 'pdm.lock': 'pdm install' },
    withoutLock: () => 'pip install -e .',
  },
  onlyManager(/^Pipfile$/, 'Pipfile.lock', 'pipenv install'),
  onlyManager(/^Gemfile$|\.gemspec$/, 'Gemfile.lock', 'bundle install'),
  onlyManager(/^composer\.json$/, 'composer.lock', 'composer install'),
  onlyManager(/^pubspec\.yaml$/, 'pubspec.lock', 'dart pub get'),
];
/** The path goes into a command that the person may paste, so it holds nothing that a shell would act on. */
const REQUIREMENTS = /^(?:\w[\w./-]*\/)?(?:requirements[\w.-]*|\w[\w.-]*-requirements|requirements\/[\w.-]+)\.txt$/;
const MAX_INSTALLS = 5;

function onlyManager(manifest: RegExp, lock: string, command: string): Ecosystem {
  return { manifest, locks: { [lock]: command }, withoutLock: () => command };
}

/** What the person must run because a layer's last apply changed dependencies. */
export function installsAfterApply(store: Store, layerId: number, workspace: string): Install[] {
  const last = lastApply(store, layerId);
  if (!last) return [];
  const installs = new Map<string, Install>();
  for (const path of writtenPaths(store, last.id)) {
    const install = installFor(workspace, path);
    const key = JSON.stringify(install);
    if (!install || installs.has(key) || !existsSync(join(workspace, path))) continue;
    const written = appliedEntries(store, last.id, path).find((entry) => entry.layerId === null);
    const isLock = ECOSYSTEMS.some(({ locks }) => Object.hasOwn(locks, basename(path)));
    if (isLock || (written && dependencyChanges(path.toLowerCase(), written).length > 0)) installs.set(key, install);
  }
  return [...installs.values()].slice(0, MAX_INSTALLS);
}

/** The packages of a monorepo are installed where its lock file is. */
function installFor(workspace: string, path: string): Install | undefined {
  if (REQUIREMENTS.test(path)) return { command: `pip install -r ${path}`, folder: '' };
  const name = basename(path);
  const ecosystem = ECOSYSTEMS.find(({ manifest, locks }) => manifest.test(name) || Object.hasOwn(locks, name));
  if (!ecosystem) return undefined;
  const [own, top] = [join(workspace, dirname(path)), topOf(workspace) ?? workspace];
  for (let folder = own; ; folder = dirname(folder)) {
    const command = Object.entries(ecosystem.locks).find(([lock]) => existsSync(join(folder, lock)))?.[1];
    if (command) return { command, folder: wayOnDisk(workspace, folder) };
    if (folder === top) return { command: ecosystem.withoutLock(own), folder: wayOnDisk(workspace, own) };
  }
}
