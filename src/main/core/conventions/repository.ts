import { isAbsolute, relative, sep } from 'node:path';
import { messageOf, Refusal } from '../../../shared/errors.ts';
import type { Problem } from '../../../shared/problems.ts';
import { userPath } from '../../platform/config/home.ts';
import { realPathOf, repositoryFolders } from '../../platform/config/scopes.ts';
import { looksSecret } from '../files/secret-files.ts';

/** The path from `folder`, with forward slashes, or undefined if it lies elsewhere. */
export function pathFrom(folder: string, path: string): string | undefined {
  const steps = relative(folder, path).split(sep);
  return steps[0] === '..' || isAbsolute(steps[0] ?? '') ? undefined : steps.join('/');
}

/** The repository around a workspace, as a source of text for prompts. It collects what had to be left out. */
export class Repository {
  readonly workspace: string;
  /** From the repository's root down to the workspace. */
  readonly folders: string[];
  readonly userFolder: string;
  readonly problems: Problem[] = [];

  constructor(workspace: string, environment: NodeJS.ProcessEnv) {
    this.workspace = realPathOf(workspace);
    this.userFolder = realPathOf(userPath('~', environment));
    this.folders = repositoryFolders(workspace, environment);
  }

  /**
   * Gives where the file really is. None of this needs trust, so a link or an import may reach only what an agent could
   * read anyway, and the repository's Markdown above the workspace.
   */
  admit(file: string): string {
    const real = realPathOf(file);
    const path = pathFrom(this.folders[0] ?? this.workspace, real);
    if (path === undefined) throw new Refusal('It lies outside the repository. Put a copy inside.');
    if (looksSecret(path) || /(?:^|\/)\.git(?:\/|$)/i.test(path)) throw new Refusal('It looks like a secret.');
    return real;
  }

  isInWorkspace(real: string): boolean {
    return pathFrom(this.workspace, real) !== undefined;
  }

  /** As people and agents are shown it. */
  nameOf(file: string): string {
    if (pathFrom(this.folders[0] ?? this.workspace, file) !== undefined)
      return relative(this.workspace, file).replaceAll(sep, '/');
    const own = pathFrom(this.userFolder, file);
    return own === undefined ? file : `~/${own}`;
  }

  leaveOut(file: string, reason: string): void {
    const message = 'Agents are not given this file.';
    this.problems.push({ severity: 'warning', file, line: 1, message, suggestion: reason });
  }

  /** Gives nothing, and notes why, if `read` throws. */
  unlessLeftOut<Item>(file: string, read: () => Item[]): Item[] {
    try {
      return read();
    } catch (error) {
      this.leaveOut(file, messageOf(error));
      return [];
    }
  }
}
