import { join, posix } from 'node:path';
import { pathWithinOnDisk } from '../../../../core/files/disk-paths.ts';
import { FileRefusal } from '../../../../core/files/file-error.ts';
import { foldersAbove, joinPath } from '../../../../core/files/paths.ts';
import { WORKSPACE_MOUNT } from '../../../../core/files/view.ts';
import { namesOfRaw } from '../native/native-line.ts';
import type { Repository } from './repository.ts';

export interface TreeNeeds {
  untracked: boolean;
  ignored: boolean;
  /** Files that have to be there even if they are unchanged. */
  paths: string[];
  /** How git is told to take the index's word for the rest. */
  mark: '--assume-unchanged' | '--skip-worktree';
}

const RULE_FILES = ['.gitignore', '.gitattributes'];
const STAND_IN = 'This content is withheld.\n';

/**
 * Makes the mirrored tree stand for the script's view. It gets only what differs from the index, on the disk or in the
 * layers, so the cost follows the changes. Gives a function that finds the files, tracked or mirrored, whose content must
 * not be shown.
 */
export async function mirrorWorkTree(repository: Repository, needs: TreeNeeds): Promise<() => string[]> {
  const { disk, top, scope, tree } = repository;
  const fromTop = (path: string) => pathWithinOnDisk(top, disk.onDisk(path)) ?? [];
  const staged = [...disk.staged].flatMap(fromTop);
  const isLoosened = [...disk.staged].some(
    (path) => posix.basename(path) === '.gitignore' && disk.loosensIgnoring(path),
  );
  const list = async (...args: string[]) =>
    namesOfRaw(
      await repository.ask(['ls-files', '-z', '--full-name', ...args], { workTree: top, cwd: join(top, scope) }),
    );
  const [tracked, modified, untracked] = await Promise.all([
    list('--cached'),
    list('--modified'),
    !needs.untracked ? [] : list('--others', ...(needs.ignored || isLoosened ? [] : ['--exclude-standard'])),
  ]);

  const refused: string[] = [];
  const inView = (path: string) => repository.inWorkspace(path) ?? '';
  function copy(path: string, withContent: boolean): void {
    const kind = disk.kindOf(inView(path));
    const absolute = posix.join(WORKSPACE_MOUNT, inView(path));
    if (kind === undefined || kind === 'directory') return;
    try {
      if (kind === 'link') tree.addFile(path, disk.files.readLink(absolute));
      else tree.addFile(path, withContent ? disk.read(inView(path)) : '', disk.files.stat(absolute).mode);
    } catch (error) {
      if (!(error instanceof FileRefusal)) throw error;
      refused.push(path);
      tree.addFile(path, STAND_IN);
    }
  }

  // A submodule is a folder in the index. It is taken to be as the index has it, and git never enters it.
  const isSubmodule = (path: string) =>
    disk.real.kindOf(inView(path)) === 'directory' && disk.real.list(inView(path)).has('.git');
  const changed = new Set([...staged, ...modified.filter((path) => !isSubmodule(path)), ...needs.paths]);
  const mirrored = [...changed, ...untracked.map((path) => path.replace(/\/$/, ''))];
  const folders = new Set([
    '',
    ...[...mirrored, joinPath(repository.here, '.')].flatMap((path) => [...foldersAbove(path)]),
  ]);
  const ruleFiles = [...folders].flatMap((folder) => RULE_FILES.map((name) => joinPath(folder, name)));

  for (const path of changed) copy(path, true);
  for (const path of ruleFiles) {
    if (repository.inWorkspace(path) !== undefined) copy(path, true);
    else tree.addRealFile(path, join(top, path));
  }
  for (const path of untracked) {
    if (!path.endsWith('/')) copy(path, false);
    else if (disk.kindOf(inView(path.slice(0, -1)))) markAsRepository(repository, path);
  }

  const unchanged = tracked.filter((path) => !changed.has(path));
  await repository.ask(['update-index', needs.mark, '-z', '--stdin'], {
    input: [...unchanged, ''].join('\0'),
    cwd: tree.root,
  });
  return () => [...new Set([...tracked.filter((path) => repository.isWithheld(path)), ...refused])];
}

/** A script cannot run `git add`, so the files that it made are marked as `git add -N` would, for a diff to show them. */
export async function announceNewFiles(repository: Repository): Promise<void> {
  const { disk, tree } = repository;
  if (disk.staged.size === 0) return;
  const cwd = tree.root;
  const untracked = namesOfRaw(await repository.ask(['ls-files', '-z', '--others', '--exclude-standard'], { cwd }));
  const made = untracked.filter((path) => disk.staged.has(repository.inWorkspace(path) ?? ''));
  if (made.length === 0) return;
  repository.remark = 'git: new files count as changes here. To leave them out, give --diff-filter=a.\n';
  await repository.ask(
    ['--literal-pathspecs', 'add', '--intent-to-add', '--pathspec-from-file=-', '--pathspec-file-nul'],
    {
      input: made.join('\0'),
      cwd,
    },
  );
}

/** The least that git takes for a repository of its own, which it lists as one untracked folder. */
function markAsRepository({ tree }: Repository, folder: string): void {
  tree.addFile(join(folder, '.git/HEAD'), 'ref: refs/heads/main\n');
  for (const name of ['objects', 'refs']) tree.addFolder(join(folder, '.git', name));
}
