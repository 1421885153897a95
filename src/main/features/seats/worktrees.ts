import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { messageOf, Refusal } from '../../../shared/errors.ts';
import { topOf } from '../../core/files/git.ts';
import { realPathOf } from '../../platform/config/scopes.ts';
import { branchOf } from '../tasks/bundle.ts';
import { checkoutGit, currentCommit } from '../tasks/worktree/checkout.ts';

export interface Worktree {
  top: string;
  /** The workspace's folder inside the worktree. */
  folder: string;
  branch: string;
  /** The commit that it was made at. Null for a task's, which stays to be verified. */
  start: string | null;
}

const rootNameOf = (repository: string) => `${basename(repository)}-${hash('sha256', repository).slice(0, 6)}`;

/** A workspace's worktrees. They lie in Quarterdeck's home, so the repository's own folder gains no file. */
export class Worktrees {
  readonly root: string;
  readonly #workspace: string;
  readonly #repository: string;
  readonly #environment: NodeJS.ProcessEnv;

  constructor(home: string, workspace: string, environment: NodeJS.ProcessEnv) {
    this.#workspace = workspace;
    this.#repository = topOf(workspace) ?? workspace;
    this.#environment = environment;
    this.root = join(realPathOf(home), 'worktrees', rootNameOf(this.#repository));
  }

  isPossible(): boolean {
    return currentCommit(this.#workspace) !== null;
  }

  async addForSeat(name: string): Promise<Worktree> {
    const start = this.#head();
    const stem = name.replaceAll(/[^\w-]+/g, '-');
    for (let count = 1; ; count++) {
      const leaf = count === 1 ? stem : `${stem}-${count}`;
      const worktree = this.#named(leaf, `seat/${leaf}`, start);
      if (!existsSync(worktree.top) && !(await this.#hasBranch(worktree.branch))) {
        return this.#add(worktree, ['-b', worktree.branch, worktree.top, start]);
      }
    }
  }

  /** A task that is opened again gets the worktree that it had. */
  async addForTask(taskId: string): Promise<Worktree> {
    const worktree = this.#ofTask(taskId);
    const { top, branch } = worktree;
    if (existsSync(top)) return worktree;
    const head = this.#head();
    // Git still lists a worktree whose folder was deleted by hand.
    await this.#git(['worktree', 'remove', top]).catch(() => {});
    return this.#add(worktree, (await this.#hasBranch(branch)) ? [top, branch] : ['-b', branch, top, head]);
  }

  taskFolder(taskId: string): string | null {
    const { folder } = this.#ofTask(taskId);
    return existsSync(folder) ? folder : null;
  }

  /** Any change, any new file, even an ignored one, and any commit that it has been at count as work. */
  async removeIfUnused({ top, branch, start }: Worktree): Promise<void> {
    const changes = await this.#git(['status', '--porcelain', '--ignored', '--untracked-files=normal'], top);
    const visited = await this.#git(['rev-list', '--walk-reflogs', 'HEAD'], top);
    const tips = await this.#git(['rev-parse', 'HEAD', `refs/heads/${branch}`], top);
    const commits = `${visited}\n${tips}`.trim().split('\n');
    if (changes !== '' || commits.some((commit) => commit !== start)) return;
    await this.#git(['worktree', 'remove', top], top);
    await this.#git(['branch', '--delete', branch]);
  }

  /** Adopts the worktrees that the workspace had at its former path, and gives the old and the new place of each. It can be repeated. */
  async takeOver(formerWorkspace: string): Promise<{ from: string; to: string }[]> {
    const former = resolve(formerWorkspace, relative(this.#workspace, this.#repository));
    const formerRoot = join(dirname(this.root), rootNameOf(former));
    if (formerRoot === this.root || existsSync(join(former, '.git/worktrees'))) return [];
    const leavesOf = (root: string) => (existsSync(root) ? readdirSync(root) : []);
    for (const leaf of leavesOf(formerRoot).filter((name) => !existsSync(join(this.root, name)))) {
      mkdirSync(this.root, { recursive: true });
      renameSync(join(formerRoot, leaf), join(this.root, leaf));
    }
    // One that git has forgotten cannot be repaired. It keeps its files, and does not hold up the rest.
    for (const root of [this.root, formerRoot]) {
      for (const leaf of leavesOf(root)) await this.#git(['worktree', 'repair', join(root, leaf)]).catch(() => {});
    }
    return leavesOf(this.root)
      .map((leaf) => ({ from: join(formerRoot, leaf), to: join(this.root, leaf) }))
      .filter(({ from }) => !existsSync(from));
  }

  #ofTask(taskId: string): Worktree {
    return this.#named(`task.${taskId}`, branchOf(taskId), null);
  }

  #named(leaf: string, branch: string, start: string | null): Worktree {
    const top = join(this.root, leaf);
    return { top, folder: join(top, relative(this.#repository, this.#workspace)), branch, start };
  }

  #head(): string {
    const commit = currentCommit(this.#workspace);
    if (commit !== null) return commit;
    throw new Refusal(`${this.#workspace} has no git commit to make a worktree from. Commit its files first.`);
  }

  async #hasBranch(branch: string): Promise<boolean> {
    return (await this.#git(['branch', '--list', branch])) !== '';
  }

  async #add(worktree: Worktree, args: string[]): Promise<Worktree> {
    await this.#git(['worktree', 'add', '--quiet', '--no-checkout', ...args]);
    // The checkout runs inside the worktree, since the repository can have settings that count only there.
    await this.#git(['reset', '--quiet', '--hard', '--no-recurse-submodules'], worktree.top).catch((error: unknown) => {
      rmSync(worktree.top, { recursive: true, force: true });
      throw error;
    });
    // A workspace may be a folder that is not committed yet.
    mkdirSync(worktree.folder, { recursive: true });
    return worktree;
  }

  #git(args: string[], cwd = this.#repository): Promise<string> {
    return checkoutGit(args, cwd, this.#environment).catch((error: unknown) => {
      const said = error instanceof Error && 'stderr' in error ? String(error.stderr).trim() : '';
      throw new Refusal(`git ${args[0]} failed in ${cwd}: ${said || messageOf(error)}`);
    });
  }
}
