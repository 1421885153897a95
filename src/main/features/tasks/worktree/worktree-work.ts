import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Refusal } from '../../../../shared/errors.ts';
import { quoted } from '../../../platform/config/fields.ts';
import { realPathOf } from '../../../platform/config/scopes.ts';
import { readTextFile } from '../../../platform/config/text-file.ts';
import type { Store } from '../../../platform/database/store.ts';
import { pathWithinOnDisk, wayOnDisk } from '../../../core/files/disk-paths.ts';
import { topOf } from '../../../core/files/git.ts';
import type { Entry } from '../../../core/files/layers.ts';
import { MEBIBYTE } from '../../../core/files/limits.ts';
import { branchOf, reportPathOf } from '../bundle.ts';
import { textIn } from '../checks/check.ts';
import { isSourceOf } from '../format/task-file.ts';
import { findTask, type TaskRecord } from '../records.ts';
import { mayWrite } from '../role.ts';
import type { Work } from '../work.ts';
import { openCheckout, type Checkout } from './checkout.ts';
import { differencesFrom } from './differences.ts';

const MAX_REPORT_BYTES = MEBIBYTE;

const BOOKKEEPING =
  /(?:^|\/)(?:tasks\/([^/]+)\/(?:prompt\.md|task\.toml|pipeline\.json)|\.claude\/agents\/([^/]+)\/review\.md)$/;
const STUB = /(?:^|\/)tasks\/([^/]+)\/task\.stub\.toml$/;

export interface WorktreeOptions {
  report?: string | undefined;
  base?: string | undefined;
}

/** What an outside agent did in a git worktree: committed or not, new, deleted and renamed. It writes nothing there. */
export async function worktreeWork(
  store: Store,
  record: TaskRecord,
  worktree: string,
  options: WorktreeOptions,
  signal: AbortSignal,
): Promise<Work> {
  const checkout = await openCheckout(worktree, signal);
  const { workspace, prefix } = await destinationOf(checkout, record);
  const folder = join(checkout.top, prefix);
  const reportFile = options.report ?? join(worktree, reportPathOf(record.id));
  const base = await baseOf(checkout, record, options.base);

  const isCounted = (path: string) => {
    const file = join(checkout.top, path);
    if (file === realPathOf(reportFile) || isBookkeeping(store, path)) return false;
    // A read-only role shares its folder with a writer or a person, so it is blamed only for changes since its spawn.
    return (
      (mayWrite(record.role) && pathWithinOnDisk(folder, file) !== undefined) || changedAt(file) >= record.startedAt
    );
  };
  const comparison = { base, since: record.startedAt, home: dirname(store.file), isCounted };
  const changes = new Map<string, Entry>();
  const strays: string[] = [];
  for (const [path, entry] of await differencesFrom(checkout, comparison, signal)) {
    // The file that the person wrote may lie untracked in the folder.
    if (!entry.base && /\.toml$/i.test(path) && isSourceOf(record.task, textIn(entry.version))) continue;
    const inFolder = wayOnDisk(folder, join(checkout.top, path));
    if (inFolder.startsWith('../')) strays.push(inFolder);
    else changes.set(inFolder, entry);
  }

  return {
    folder,
    workspace,
    beneath: new Map(),
    changes,
    report: options.report !== undefined || existsSync(reportFile) ? readTextFile(reportFile, MAX_REPORT_BYTES) : null,
    outside: { gitActivity: await gitActivity(checkout, record, base), strays, reportFile },
  };
}

/** The task's workspace, and its place in the repository. A task that was spawned in a kit joins the main checkout. */
async function destinationOf({ git, top, common }: Checkout, { workspace, startCommit }: TaskRecord) {
  const workspaceTop = existsSync(workspace) ? topOf(workspace) : undefined;
  const isRelated = workspaceTop === top || (startCommit && (await git.find(['merge-base', startCommit, 'HEAD'])));
  if (workspaceTop !== undefined && isRelated) return { workspace, prefix: wayOnDisk(workspaceTop, workspace) };
  return { workspace: basename(common) === '.git' ? realPathOf(dirname(common)) : top, prefix: '' };
}

/** Matches only the exact files that a spawn or a report makes, so that an agent cannot hide other changes beside them. */
function isBookkeeping(store: Store, path: string): boolean {
  const [, bundleId, reportId] = BOOKKEEPING.exec(path) ?? [];
  const stepId = STUB.exec(path)?.[1] ?? '';
  const writerIds = [...stepId.matchAll(/-/g)].map(({ index }) => stepId.slice(0, index));
  return [bundleId ?? reportId ?? [], writerIds].flat().some((id) => findTask(store, id));
}

/** Uses ctime, which no program can set. A deleted file takes the time of the folder above it. */
function changedAt(path: string): number {
  try {
    return lstatSync(path).ctimeMs;
  } catch {
    return changedAt(dirname(path));
  }
}

const USUAL_DEFAULTS = ['main', 'master', 'trunk', 'develop'];
const HISTORY_CHANGE = /^(?:commit|merge|rebase|cherry-pick|revert|am|pull|checkout)\b/;

/** Where the agent's work begins: the latest commit of its history that is known not to be its own. */
async function baseOf(checkout: Checkout, record: TaskRecord, given: string | undefined): Promise<string> {
  const { git, top } = checkout;
  const forkFrom = (ref: string) => git.find(['merge-base', '--end-of-options', ref, 'HEAD']);
  if (given !== undefined) {
    const base = await forkFrom(given);
    if (base) return base;
    throw new Refusal(`${quoted(given)} is no branch or commit that shares history with ${top}. Correct --base.`);
  }

  const current = await git.find(['symbolic-ref', '--quiet', 'HEAD']);
  const defaults = await defaultBranch(checkout);
  const starts = defaults.filter((ref) => ref !== current);
  if (record.startCommit) starts.push(record.startCommit);
  // A read-only role often reviews commits that were made before its spawn.
  if (!mayWrite(record.role)) {
    const before = `--min-age=${Math.floor(record.startedAt / 1000) - 1}`;
    starts.push((await git.find(['rev-list', '-1', '--first-parent', before, 'HEAD'])) ?? '');
  }
  const bases = (await Promise.all(starts.map(forkFrom))).filter((base) => base !== undefined);
  if (bases.length > 0) return git.ask(['rev-list', '-1', '--topo-order', ...bases]);
  const head = defaults.some((ref) => ref === current) && (await forkFrom('HEAD'));
  if (head) return head;
  throw new Refusal(`${top} has no commit on a default branch to compare with. Name where the work began with --base.`);
}

/** Gives the default branch's local and remote refs. It tries origin's HEAD, the person's setting, the usual names and the main checkout. */
async function defaultBranch({ git, common, own }: Checkout): Promise<string[]> {
  const [remote, configured, checkedOut, listed] = await Promise.all([
    git.find(['symbolic-ref', '--quiet', 'refs/remotes/origin/HEAD']),
    git.find(['config', '--global', 'init.defaultBranch']),
    own === common ? undefined : git.find([`--git-dir=${common}`, 'symbolic-ref', '--quiet', '--short', 'HEAD']),
    git.ask(['for-each-ref', '--format=%(refname)', 'refs/heads', 'refs/remotes/origin']),
  ]);
  const refs = new Set(listed.split('\n'));
  return (
    [remote?.replace('refs/remotes/origin/', ''), configured, ...USUAL_DEFAULTS, checkedOut]
      .filter((name) => name !== undefined)
      .map((name) => [`refs/heads/${name}`, `refs/remotes/origin/${name}`].filter((ref) => refs.has(ref)))
      .find((found) => found.length > 0) ?? []
  );
}

/** The commits since the base. A worktree's own log also shows those that were undone, and changes of branch. */
async function gitActivity({ git, own, common }: Checkout, record: TaskRecord, base: string): Promise<string[]> {
  const commits = await git.find(['rev-list', '--no-commit-header', '--format=commit %h %s', `${base}..HEAD`]);
  if (commits) return commits.split('\n');
  const log = join(own, 'logs/HEAD');
  if (own === common || !existsSync(log)) return [];
  return [...readFileSync(log, 'utf8').matchAll(/> (\d+) [+-]\d{4}\t(.*)/g)]
    .filter(([, time]) => Number(time) >= Math.floor(record.startedAt / 1000))
    .map(([, , action = '']) => action)
    .filter((action) => HISTORY_CHANGE.test(action) && !action.endsWith(` to ${branchOf(record.id)}`));
}
