import { Refusal } from '../../../../shared/errors.ts';
import { currentBranch } from '../../../core/files/git.ts';
import type { CommitRecord } from './records.ts';
import type { Repository } from './repository.ts';

const MAX_SLUG_CHARACTERS = 40;
/** The word that a cut goes through, and the small words that led up to it. */
const CUT_OFF = /(?:-(?:an?|and|as|at|by|for|from|in|of|on|or|so|that|the|to|with))*-[^-]*$/;

/** `commits` are those that Quarterdeck made on the branch, and `last` is the latest of this conversation. */
export async function branchNamed(repository: Repository, name: string, all: CommitRecord[], layerId: number) {
  const ref = `refs/heads/${name}`;
  if (/^(?:-|refs\/|(?:HEAD|@)$)|\0/.test(name) || (await repository.ask('check-ref-format', ref)) === undefined)
    throw new Refusal(`Git does not allow "${name}" as the name of a branch. Use letters, digits, "-" and "/".`);
  const tip = await repository.commitOf(ref);
  const recorded = tip ? all.filter((commit) => commit.branch === name) : [];
  // A branch's log outlives an amend or a rebase, but not its deletion.
  const log = recorded.length > 0 ? await repository.ask('rev-list', '--walk-reflogs', ref, '--') : '';
  const commits: CommitRecord[] = [];
  for (const commit of recorded)
    if (log?.includes(commit.hash) || (await repository.holds(ref, commit.hash))) commits.push(commit);

  const isOurs = commits.length > 0;
  const start = isOurs ? (commits[0]?.base ?? null) : await startingBranch(repository);
  const parent = isOurs ? tip : await repository.commitOf('HEAD');
  return {
    name,
    /** It is undefined for a branch that is still to be made. */
    tip: isOurs ? tip : undefined,
    /** The branch that it started from. */
    start,
    parent,
    parentName: parent ? `${isOurs ? name : (start ?? 'a detached HEAD')} (${parent.slice(0, 7)})` : null,
    commits,
    last: commits.find((commit) => commit.layerId === layerId),
    clash: isOurs ? undefined : await clashWith(repository, name),
  };
}

/** A branch, here or on a remote, that has the name or keeps git from using it. Some disks take no notice of case. */
async function clashWith(repository: Repository, name: string): Promise<string | undefined> {
  const refs = await repository.text(['for-each-ref', '--format=%(refname)', 'refs/heads', 'refs/remotes']);
  const wanted = `${name.toLowerCase()}/`;
  const clash = refs.split('\n').find((ref) => {
    const other = `${ref.replace(/^refs\/(?:heads|remotes\/[^/]+)\//, '').toLowerCase()}/`;
    return other.startsWith(wanted) || wanted.startsWith(other);
  });
  return clash?.replace(/^refs\/\w+\//, '');
}

/** The conversation's own branch until the folder's has taken it in, and otherwise a free name made from the title. */
export async function defaultBranch(
  repository: Repository,
  last: CommitRecord | undefined,
  title: string,
): Promise<string> {
  const tip = last && (await repository.commitOf(`refs/heads/${last.branch}`));
  if (tip && ((await startingBranch(repository)) === last.branch || !(await repository.holds('HEAD', tip))))
    return last.branch;
  const words = title
    .normalize('NFKD')
    .toLowerCase()
    .replaceAll(/[\p{M}']/gu, '')
    .match(/[a-z\d]+/g) ?? ['changes'];
  const whole = words.join('-');
  const slug =
    whole.length > MAX_SLUG_CHARACTERS ? whole.slice(0, MAX_SLUG_CHARACTERS + 1).replace(CUT_OFF, '') : whole;
  for (let count = 1; ; count++) {
    const name = count === 1 ? slug : `${slug}-${count}`;
    if (!(await clashWith(repository, name))) return name;
  }
}

/** Null on a detached HEAD. */
async function startingBranch(repository: Repository): Promise<string | null> {
  return (await repository.ask('symbolic-ref', '--quiet', 'HEAD'))?.replace('refs/heads/', '') ?? null;
}

export async function wasCheckedOut(repository: Repository, name: string): Promise<boolean> {
  const moves = await repository.ask('log', '--walk-reflogs', '--no-show-signature', '--format=%gs', 'HEAD', '--');
  return `${moves}\n`.includes(` to ${name}\n`);
}

/** The folder in which a branch is checked out, or is being rebased. */
export async function worktreeOn(repository: Repository, name: string): Promise<string | undefined> {
  const listing = await repository.text(['worktree', 'list', '--porcelain']);
  const folders = [...listing.matchAll(/^worktree (.+)\n(?!bare)/gm)].map(([, folder = '']) => folder);
  return [repository.top, ...folders].find((folder) => currentBranch(folder) === name);
}
