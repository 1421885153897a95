import { posix } from 'node:path';
import { Refusal } from '../../../../shared/errors.ts';
import { formatNumber } from '../../../../shared/format.ts';
import { formatProblem, type Problem } from '../../../../shared/problems.ts';
import { decodeText } from '../../../platform/config/text-file.ts';
import type { Store } from '../../../platform/database/store.ts';
import { WORKSPACE_MOUNT } from '../../../core/files/view.ts';
import type { Masker } from '../../../core/secrets/masker.ts';
import type { ScriptFiles } from '../../../tools/shell/script-files.ts';
import { checkArgs, type Args } from '../format/args.ts';
import type { Workflow } from '../format/workflow.ts';
import { withPassedResults } from '../runs/passed-results.ts';
import { getRun, snapshotOf } from '../runs/run.ts';
import { DOCUMENT, refuseSecret, type FolderFiles, type LoadedWorkflow } from './folder.ts';
import { findWorkflow, namesakesOf, read, type Library } from './library.ts';

// A draft is a workflow in a session's own files. It joins no scope, so nothing finds it by name, and it brings no
// profile with it. Once proposed, it lives in its run's snapshot.

const MAX_DRAFT_ENTRIES = 100;

/** `path` is the folder, or the WORKFLOW.md in it, as the session's script sees it. */
export async function readDraft(
  library: Library,
  files: ScriptFiles,
  path: string,
  masker: Masker,
): Promise<LoadedWorkflow> {
  const folder = posix.basename(path).toLowerCase() === DOCUMENT.toLowerCase() ? posix.dirname(path) : path;
  const loaded = read(library, { folder, scope: 'draft' }, 'error', await filesIn(files, folder, masker));
  const { name, problems } = loaded;
  // A folder in the workspace may be meant to replace a built-in. Applying it says so.
  if (isInWorkspace(folder) || !namesakesOf(library, name).some(({ scope }) => scope === 'built-in')) return loaded;
  const taken: Problem = {
    severity: 'error',
    file: posix.join(folder, DOCUMENT),
    line: 1,
    message: `"${name}" is the name of a built-in workflow, which a draft cannot take.`,
    suggestion: 'Name the folder, and `name`, after this job.',
  };
  return { ...loaded, workflow: undefined, problems: [taken, ...problems] };
}

const isInWorkspace = (folder: string) => `${folder}/`.startsWith(`${WORKSPACE_MOUNT}/`);

/** Refuses a draft that has an error, or that would become a part of the person's changes. */
function runnable({ name, folder, workflow, problems }: LoadedWorkflow): Workflow {
  if (isInWorkspace(folder)) {
    throw new Refusal(
      `A draft runs from /tmp, since whatever is staged in the workspace joins the person's changes. Move ${folder} to ` +
        `/tmp/${name}, and leave a copy only if they asked for one. The review offers to save it.`,
    );
  }
  if (workflow) return workflow;
  throw new Refusal([`${name} cannot run until this is repaired:`, ...problems.map(formatProblem)].join('\n'));
}

/** The text is masked, since leaders and the person get it, and a script can copy a secret into a file. */
async function filesIn(files: ScriptFiles, folder: string, masker: Masker): Promise<FolderFiles> {
  const listings = new Map<string, string[]>();
  const contents = new Map<string, Uint8Array>();
  const paths = ['.'];
  for (const path of paths) {
    const names = await files.namesIn(posix.join(folder, path));
    if (names) listings.set(path, names);
    else if (path !== '.') contents.set(path, await files.read(posix.join(folder, path)));
    const visible = (names ?? []).filter((name) => !name.startsWith('.'));
    if (paths.length + visible.length > MAX_DRAFT_ENTRIES) {
      throw new Refusal(
        `${folder} holds over ${MAX_DRAFT_ENTRIES} files and folders. Give a workflow a folder of its own, with only ${DOCUMENT} and its briefs.`,
      );
    }
    paths.push(...visible.map((name) => posix.join(path, name)));
  }
  return {
    exists: listings.has('.'),
    namesIn: (subfolder) => listings.get(subfolder) ?? [],
    read(file, maxBytes) {
      const content = contents.get(file);
      if (!content) return undefined;
      refuseSecret(file);
      if (content.length > maxBytes) throw new Refusal(`${file} is over ${formatNumber(maxBytes)} bytes. Shorten it.`);
      return masker.mask(decodeText(content, file));
    },
  };
}

/** A run's id stands for the draft that the run holds, since no name finds that. */
function draftOfRun(store: Store, workspace: string, name: string): Workflow | undefined {
  if (!/^run-[\da-f]{12}$/.test(name) || getRun(store, name).workspace !== workspace) return undefined;
  const { workflow } = snapshotOf(store, name);
  return workflow.scope === 'draft' ? workflow : undefined;
}

/** The workflow that a launch means, with the results that its args refer to. */
export function workflowToLaunch(
  store: Store,
  library: Library,
  { name, args, draft }: { name: string; args: Args; draft?: LoadedWorkflow | undefined },
  { partial = false } = {},
): { workflow: Workflow; problems: Problem[] } {
  const unsaved = draft ? runnable(draft) : draftOfRun(store, library.workspace, name);
  const { workflow, problems } = unsaved
    ? { workflow: { ...unsaved, hides: namesakesOf(library, unsaved.name)[0]?.scope }, problems: draft?.problems ?? [] }
    : findWorkflow(library, name);
  checkArgs(workflow, args, { partial });
  return { workflow: withPassedResults(store, library.workspace, workflow, args), problems };
}
