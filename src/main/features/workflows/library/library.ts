import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { Refusal } from '../../../../shared/errors.ts';
import { formatProblem, type Problem } from '../../../../shared/problems.ts';
import type { ScopeName } from '../../../../shared/profiles.ts';
import type { Configuration } from '../../../platform/config/configuration.ts';
import { named } from '../../../platform/config/profiles.ts';
import { namesIn } from '../../../tools/real-shell/sandbox/disk.ts';
import { didYouMean } from '../../../platform/config/mistake.ts';
import type { Workflow } from '../format/workflow.ts';
import { DOCUMENT, documentIn, isFolder, readFolder, type FolderFiles, type LoadedWorkflow } from './folder.ts';

export type { LoadedWorkflow };
export type Library = Pick<Configuration, 'workspace' | 'scopes' | 'profiles'>;

interface WorkflowFolder {
  scope: ScopeName;
  folder: string;
}

type WorkflowFolders = [WorkflowFolder, ...WorkflowFolder[]];

/** Where each name is defined, highest scope first. Nothing is cached, so an edit shows at once. */
export function foldersByName({ scopes }: Library): Map<string, WorkflowFolders> {
  const folders = new Map<string, WorkflowFolders>();
  for (const scope of scopes) {
    const root = join(scope.folder, 'workflows');
    for (const name of namesIn(root)) {
      const candidate = { scope: scope.name, folder: join(root, name) };
      if (!name.startsWith('.') && isFolder(candidate.folder))
        folders.set(name, [...(folders.get(name) ?? []), candidate]);
    }
  }
  return new Map([...folders].toSorted(([one], [other]) => (one < other ? -1 : 1)));
}

/** The saved workflows of this name, highest first. Letter case is ignored, as some file systems do. */
export function namesakesOf(library: Library, name: string): WorkflowFolder[] {
  return [...foldersByName(library)].flatMap(([other, folders]) =>
    other.toLowerCase() === name.toLowerCase() ? folders : [],
  );
}

export function listWorkflows(library: Library): LoadedWorkflow[] {
  return [...foldersByName(library).values()].map((folders) => inForce(library, folders));
}

export function findWorkflow(library: Library, name: string): LoadedWorkflow & { workflow: Workflow } {
  const folders = foldersByName(library);
  const found = folders.get(name);
  if (!found) throw unknownName(name, [...folders.keys()]);
  const { workflow, ...loaded } = inForce(library, found);
  if (workflow) return { ...loaded, workflow };
  throw new Refusal(
    [`The ${name} workflow cannot run until this is repaired:`, ...loaded.problems.map(formatProblem)].join('\n'),
  );
}

/** By name, checks the highest definition, which is the one its author is editing. A path starts at the workspace. */
export function checkWorkflow(library: Library, nameOrFolder: string): LoadedWorkflow {
  const folders = foldersByName(library);
  const [highest] = folders.get(nameOrFolder) ?? [];
  if (highest) return read(library, highest, 'error');
  if (/[/\\]/.test(nameOrFolder) || existsSync(resolve(library.workspace, nameOrFolder))) {
    return read(library, folderAt(library, nameOrFolder), 'error');
  }
  throw unknownName(nameOrFolder, [...folders.keys()]);
}

/** Takes the folder, or the WORKFLOW.md in it. */
export function loadFolder(library: Library, folder: string): LoadedWorkflow {
  return read(library, folderAt(library, folder), 'warning');
}

function folderAt(library: Library, path: string): WorkflowFolder {
  const absolute = resolve(library.workspace, path);
  const folder = basename(absolute).toLowerCase() === DOCUMENT.toLowerCase() ? dirname(absolute) : absolute;
  const known = foldersByName(library).get(basename(folder));
  return known?.find((candidate) => candidate.folder === folder) ?? { scope: 'workspace', folder };
}

/** An unknown profile may only be waiting for trust. That must not put another workflow in this one's place. */
export function read(
  { profiles }: Library,
  { folder, scope }: Pick<Workflow, 'folder' | 'scope'>,
  unknownProfile: Problem['severity'],
  files?: FolderFiles,
): LoadedWorkflow {
  const hasProfile = (name: string) => named([...profiles.values()], name) !== undefined;
  return readFolder(folder, scope, { profiles: [...profiles.keys()], hasProfile, unknownProfile }, files);
}

function inForce(library: Library, [highest, ...lower]: WorkflowFolders): LoadedWorkflow {
  const loaded = read(library, highest, 'warning');
  const [next, ...rest] = lower;
  if (!next) return loaded;
  if (loaded.workflow) return { ...loaded, workflow: { ...loaded.workflow, hides: (rest.at(-1) ?? next).scope } };

  const fallback = inForce(library, [next, ...rest]);
  if (!fallback.workflow) return { ...loaded, problems: [...loaded.problems, ...fallback.problems] };
  const passedOver: Problem = {
    severity: 'warning',
    file: documentIn(highest.folder),
    line: 1,
    message: `This ${loaded.name} has errors, so the ${fallback.scope} one in ${fallback.folder} is used.`,
    suggestion: 'Repair the errors, or remove this folder.',
  };
  return { ...fallback, problems: [passedOver, ...loaded.problems, ...fallback.problems] };
}

function unknownName(name: string, names: string[]): Refusal {
  const remedy = didYouMean(
    name,
    names,
    `There are: ${names.join(', ')}. "workflow format" says how to write one, and where.`,
  );
  const cause = `There is no workflow named "${name}".`;
  return new Refusal(cause, { hint: remedy, inWindow: `${cause} ${didYouMean(name, names, 'Workflows lists them.')}` });
}
