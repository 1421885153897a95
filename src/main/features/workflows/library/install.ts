import { copyFileSync, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, Refusal } from '../../../../shared/errors.ts';
import { formatProblem } from '../../../../shared/problems.ts';
import { installScopeSchema, type InstallScope } from '../../../../shared/workflows.ts';
import type { Configuration } from '../../../platform/config/configuration.ts';
import { writableScope } from '../../../platform/config/scopes.ts';
import type { Workflow } from '../format/workflow.ts';
import { entryOf } from '../runs/crew.ts';
import { DOCUMENT, documentIn, resolvesWithin } from './folder.ts';
import { foldersByName, loadFolder, type Library } from './library.ts';

export function previewInstall(configuration: Configuration, folder: string) {
  const entry = entryOf(configuration, loadFolder(configuration, folder));
  return { ...entry, folder, replaces: installedIn(configuration, entry.name) };
}

export function installedIn(library: Library, name: string): InstallScope[] {
  const folders = foldersByName(library).get(name) ?? [];
  return installScopeSchema.options.filter((scope) => folders.some((candidate) => candidate.scope === scope));
}

/** Copies what was checked, WORKFLOW.md and its briefs, and nothing else. Returns the new folder. */
export function installWorkflow(library: Library, folder: string, scope: InstallScope, replace: boolean): string {
  const { name, workflow, problems } = loadFolder(library, folder);
  if (!workflow)
    throw new Refusal([`${name} was not installed. Repair this first:`, ...problems.map(formatProblem)].join('\n'));

  const root = writableScope(library.scopes, scope);
  if (!root) throw new Refusal(`This workspace's .quarterdeck folder is the global one. Install ${name} globally.`);
  const target = join(root.folder, 'workflows', name);
  if (resolvesWithin(target, workflow.folder)) {
    throw new Refusal(
      `This folder is already in ${target}, and installing would overwrite it. Edits there count at once.`,
    );
  }
  if (!replace && installedIn(library, name).includes(scope)) {
    throw new Refusal(`There is already a ${scope} workflow named ${name}. Choose to replace it, or rename yours.`);
  }

  try {
    putInPlace(workflow, target);
  } catch (error) {
    throw new Refusal(
      `${name} could not be installed (${messageOf(error)}). Check that you can write to ${root.folder}.`,
    );
  }
  return target;
}

/** The copy is made beside the target and renamed over it, so that a failure leaves the old workflow whole. */
function putInPlace({ folder, rounds }: Workflow, target: string): void {
  mkdirSync(dirname(target), { recursive: true });
  const staging = mkdtempSync(join(dirname(target), '.installing-'));
  const [fresh, old] = [join(staging, 'new'), join(staging, 'old')];
  const copy = (source: string, name: string) => {
    mkdirSync(dirname(join(fresh, name)), { recursive: true });
    copyFileSync(source, join(fresh, name));
  };
  try {
    copy(documentIn(folder), DOCUMENT);
    const led = rounds.filter(({ type }) => type !== 'checks');
    for (const brief of new Set(led.map(({ briefFile }) => briefFile))) copy(join(folder, brief), brief);
    if (existsSync(target)) renameSync(target, old);
    renameSync(fresh, target);
  } finally {
    if (existsSync(old) && !existsSync(target)) renameSync(old, target);
    rmSync(staging, { recursive: true, force: true });
  }
}
