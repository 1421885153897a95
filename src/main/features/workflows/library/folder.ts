import { existsSync, statSync } from 'node:fs';
import { basename, isAbsolute, join, posix, relative, sep, win32 } from 'node:path';
import { messageOf, Refusal } from '../../../../shared/errors.ts';
import type { Problem } from '../../../../shared/problems.ts';
import { realPathOf } from '../../../platform/config/scopes.ts';
import { closest } from '../../../platform/config/suggest.ts';
import { readTextFile } from '../../../platform/config/text-file.ts';
import { namesIn } from '../../../tools/real-shell/sandbox/disk.ts';
import { IN_GIT_FOLDER } from '../../../core/files/permissions.ts';
import { secretMatcher } from '../../../core/files/secret-files.ts';
import { Mistake, tolerating } from '../../../platform/config/mistake.ts';
import { readDocument, type Surroundings } from '../format/read-document.ts';
import type { Workflow } from '../format/workflow.ts';

export const DOCUMENT = 'WORKFLOW.md';
const MAX_DOCUMENT_BYTES = 256 * 1024;
export const MAX_BRIEF_BYTES = 128 * 1024;
const isSecret = secretMatcher([]);

export interface LoadedWorkflow {
  name: string;
  scope: Workflow['scope'];
  folder: string;
  /** Undefined when it has an error. */
  workflow: Workflow | undefined;
  problems: Problem[];
}

/** What a workflow's folder holds, on the disk or in a session's files. Paths start at the folder. */
export interface FolderFiles {
  exists: boolean;
  namesIn(subfolder: string): string[];
  /** Undefined if there is no such file. Throws a Mistake or a Refusal. */
  read(file: string, maxBytes: number): string | undefined;
}

export function readFolder(
  folder: string,
  scope: Workflow['scope'],
  profiles: Omit<Surroundings, 'readBrief'>,
  files = onDisk(folder),
): LoadedWorkflow {
  const origin = { name: basename(folder), scope, folder };
  const file = join(folder, documentAmong(files.namesIn('.')));
  const unreadable: Problem[] = [];
  const text = tolerating(
    () => readDocumentText(folder, files),
    ({ message, suggestion }) => unreadable.push({ severity: 'error', file, line: 1, message, suggestion }),
  );
  if (text === undefined) return { ...origin, workflow: undefined, problems: unreadable };

  const { definition, problems } = readDocument(file, text, {
    ...profiles,
    isDraft: scope === 'draft',
    readBrief: (path) => readBrief(files, path),
  });
  const kept = scope === 'draft' && { document: text };
  return { ...origin, workflow: definition && { ...definition, scope, folder, ...kept }, problems };
}

/** In any letter case, so that a folder made on macOS or Windows works on Linux too. */
function documentAmong(names: string[]): string {
  return names.includes(DOCUMENT) ? DOCUMENT : (names.find((name) => name.toLowerCase() === 'workflow.md') ?? DOCUMENT);
}

export function documentIn(folder: string): string {
  return join(folder, documentAmong(namesIn(folder)));
}

export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/** With symbolic links followed. A folder is within itself. */
export function resolvesWithin(folder: string, path: string): boolean {
  const way = relative(realPathOf(folder), realPathOf(path));
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

function readDocumentText(folder: string, files: FolderFiles): string {
  if (!files.exists) throw new Mistake(`${folder} is not a folder.`, `Choose the folder that holds ${DOCUMENT}.`);
  const names = files.namesIn('.');
  const text = readText(files, documentAmong(names), MAX_DOCUMENT_BYTES);
  if (text !== undefined) return text;

  const misnamed = names.find((name) => /^workflow\./i.test(name)) ?? closest(DOCUMENT, names);
  const remedy = misnamed ? `Rename ${misnamed} to ${DOCUMENT}.` : 'Add one, or choose the folder that holds it.';
  throw new Mistake(`This folder has no ${DOCUMENT}.`, remedy);
}

function readBrief(files: FolderFiles, written: string): { file: string; text: string } {
  const file = posix.normalize(written.replaceAll('\\', '/'));
  if (win32.isAbsolute(file) || file.split('/')[0] === '..') {
    const remedy = `Move it into the folder, and name it as in briefs/${posix.basename(file)}.`;
    throw new Mistake(`The brief ${written} is outside the workflow's folder.`, remedy);
  }
  const text = readText(files, file, MAX_BRIEF_BYTES);
  if (text === undefined) throw missingBrief(files, file);
  if (text.trim() === '') throw new Mistake(`The brief ${file} is empty.`, 'Write in it what the leader should do.');
  return { file, text };
}

function missingBrief(files: FolderFiles, file: string): Mistake {
  if (/\s/.test(file) && !/\.\w+$/.test(file)) {
    return new Mistake(
      '"brief" is the path of a file, not the text.',
      'Put the text in a file under briefs/, and name it.',
    );
  }
  const others = [...new Set([posix.dirname(file), 'briefs', '.'])]
    .flatMap((subfolder) => files.namesIn(subfolder).map((name) => posix.join(subfolder, name)))
    .filter((other) => other !== file);
  const sameName = others.find((other) => posix.parse(other).name === posix.parse(file).name);
  const meant = sameName ?? closest(file, others);
  const remedy = meant
    ? `Did you mean "${meant}"?`
    : "Create it, or correct the path: it starts at the workflow's folder.";
  return new Mistake(`The brief ${file} does not exist.`, remedy);
}

function readText(files: FolderFiles, file: string, maxBytes: number): string | undefined {
  try {
    return files.read(file, maxBytes);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // A refusal's last sentence is its remedy.
    const message = messageOf(error);
    const remedyStart = message.lastIndexOf('. ') + 2;
    throw new Mistake(message.slice(0, remedyStart).trim(), message.slice(remedyStart));
  }
}

function onDisk(folder: string): FolderFiles {
  return {
    exists: isFolder(folder),
    namesIn: (subfolder) => (resolvesWithin(folder, join(folder, subfolder)) ? namesIn(join(folder, subfolder)) : []),
    read(file, maxBytes) {
      const path = join(folder, file);
      if (!existsSync(path)) return undefined;
      if (!resolvesWithin(folder, path)) {
        const message = `${relative(folder, path)} leads outside the workflow's folder, through a symbolic link.`;
        throw new Mistake(message, 'Put a copy of the file in its place.');
      }
      // The folder may itself be a link, to the whole workspace for one, and agents can read any brief unasked.
      refuseSecret(relative(realPathOf(folder), realPathOf(path)).replaceAll(sep, '/'));
      return readTextFile(path, maxBytes);
    },
  };
}

export function refuseSecret(file: string): void {
  if (isSecret(file) || IN_GIT_FOLDER.test(file))
    throw new Mistake(`${file} looks like a secret, so a workflow cannot read it.`, 'Put the text in a .md file.');
}
