import { hash } from 'node:crypto';
import type { z } from 'zod';
import type { Seen } from '../../../../shared/changes.ts';
import { Refusal } from '../../../../shared/errors.ts';
import { plural } from '../../../../shared/format.ts';
import {
  MAX_PULL_TITLE_CHARACTERS,
  type Shipment,
  type Shipped,
  type shippingChoicesSchema,
  type shippingOrderSchema,
  type ShippingPlan,
} from '../../../../shared/shipping.ts';
import { filesToApply } from '../../../core/files/apply/apply.ts';
import { appliedPaths, lastApply, writesSince } from '../../../core/files/apply/history.ts';
import { nameSome } from '../../../core/files/apply/plan.ts';
import { followFolder } from '../../../core/files/follow.ts';
import { currentBranch } from '../../../core/files/git.ts';
import { realFolderOf } from '../../../core/files/layer-tree.ts';
import { changedFiles, type Entry } from '../../../core/files/layers.ts';
import { isBinary } from '../../../core/files/lines.ts';
import { looksSecret } from '../../../core/files/secret-files.ts';
import { stampOf } from '../../../core/files/staged-files.ts';
import { stagedSteps, stepsThrough } from '../../../core/files/steps.ts';
import { asBuffer, fingerprintOf } from '../../../core/files/version.ts';
import { MASK, type Masker } from '../../../core/secrets/masker.ts';
import type { Configuration } from '../../../platform/config/configuration.ts';
import type { Store } from '../../../platform/database/store.ts';
import { recordEffect } from '../../../sessions/effects.ts';
import { maskerFor } from '../../../sessions/masking.ts';
import { inform } from '../../../sessions/turns.ts';
import { onlyAsSeen } from '../decisions.ts';
import { fileOf, getOwner, obstacleOf, type Owner } from '../sets.ts';
import { branchNamed, defaultBranch, wasCheckedOut, worktreeOn } from './branches.ts';
import { changesSince, mergeOnto, writeTree, writtenBeyond } from './commit-tree.ts';
import { draftTexts } from './drafts.ts';
import { addressToOpen, carriedAlong, findRoute, openWithGh, push, refreshWithGh } from './pull-request.ts';
import {
  announceCommit,
  commitsIn,
  committedWork,
  confirmCommit,
  forgetCommit,
  notePush,
  type CommitRecord,
  type Work,
} from './records.ts';
import { Repository } from './repository.ts';

// How a person commits staged work and opens its pull request. No program may call these.

export interface Shipping {
  store: Store;
  environment: NodeJS.ProcessEnv;
  configurationOf: (workspace: string) => Configuration;
  signal: AbortSignal;
}

type Choices = z.output<typeof shippingChoicesSchema> & { id: string; canPrompt?: boolean };
type Order = z.output<typeof shippingOrderSchema> & { id: string };

const COMMIT_HOOKS = ['pre-commit', 'prepare-commit-msg', 'commit-msg', 'post-commit', 'reference-transaction'];

export async function planShipping(shipping: Shipping, choices: Choices): Promise<ShippingPlan> {
  const found = await survey(shipping, choices);
  return { ...(await planOf(found)), seen: found.seen };
}

/** Commits what the branch lacks. With `pullRequest`, it then pushes the branch and opens one. */
export async function ship(shipping: Shipping, order: Order): Promise<Shipped> {
  const { store } = shipping;
  const found = await survey(shipping, order);
  const plan = await planOf(found);
  const { owner, repository, route, branch, masker } = found;
  if (plan.obstacle) throw new Refusal(plan.obstacle);
  if (plan.stamp !== order.stamp)
    throw new Refusal(
      'The work or the repository changed after you last looked, so nothing was done. Look again first.',
    );
  const message = plan.commit ? vetted(masker, 'message', order.message ?? plan.commit.message) : '';
  const proposal = plan.pullRequest && {
    title: vetted(masker, 'title', order.title ?? plan.pullRequest.title),
    body: vetted(masker, 'body', order.body ?? plan.pullRequest.body),
    isDraft: order.isDraft,
  };

  const done: string[] = [];
  const tell = (sentence: string) => {
    done.push(`${sentence}.`);
    recordEffect(store, owner.sessionId, 'git', sentence);
  };
  const record = plan.commit ? await makeCommit(shipping, found, message, plan.commit.isSigned) : branch.last;
  if (!record) throw new Error('There is no commit to push.');
  const tip = plan.commit ? record.hash : (branch.tip ?? record.hash);
  if (plan.commit)
    tell(`Committed ${plural(plan.commit.files.length, 'file')} on ${plan.branch} as ${tip.slice(0, 7)}`);

  let failure = null;
  try {
    if (route && proposal) {
      const wasPushed = branch.commits.some(({ pushedTo }) => pushedTo === route.remote);
      const suggested = await push(repository, route, tip, wasPushed);
      record.pushedTo = route.remote;
      if (!record.isOpened) record.url = addressToOpen(route, proposal) ?? suggested ?? null;
      notePush(store, record);
      tell(`Pushed ${plan.branch} to ${route.remote}`);
      if (route.usesGh) {
        const { url, isNew } = await openWithGh(repository, route, proposal);
        notePush(store, Object.assign(record, { url, isOpened: true }));
        if (isNew) tell(`Opened a pull request into ${route.base}`);
        else if (await refreshWithGh(repository, url, [proposal.body, plan.pullRequest?.body ?? '']))
          tell('Updated the checks and reviews in its open pull request');
        else done.push('Its pull request was already open, and keeps its text.');
      }
    }
  } catch (error) {
    if (!(error instanceof Refusal) || done.length === 0) throw error;
    failure = error.message;
  }
  const detail = done.join(' ');
  const text = `The person did this with the staged work, which stays staged: ${detail}`;
  inform(store, owner.sessionId, text, { kind: 'notice', title: record.pushedTo ? 'Pushed' : 'Committed', detail });
  return { ...shipmentFrom(record), done, failure };
}

/** Null if none of the conversation's work has been committed. */
export async function shipmentOf({ store, environment, signal }: Shipping, id: string): Promise<Shipment | null> {
  const owner = getOwner(store, id);
  const open = () => Repository.open(owner.workspace, environment, signal);
  const last = (await commitsIn(store, owner.workspace, open)).find(({ layerId }) => layerId === owner.layerId);
  if (!last) return null;
  const [earlier, work] = [committedWork(store, last), workOf(store, { ...owner, step: null })];
  const folder = realFolderOf(store, owner.workspace);
  const differs = (isLanded: boolean) => changesSince(earlier, work, folder, isLanded).size > 0;
  // Git is asked only where its answer matters.
  const hasChanged = differs(false) && (differs(true) || !(await hasLanded(store, last, open)));
  return {
    ...shipmentFrom(last),
    hasChanged,
    lacksApplied: (await appliedBeyond(store, last, earlier, open)).length > 0,
  };
}

/** The files in which later applies went beyond a commit. Once the person has moved its branch, that may have them. */
async function appliedBeyond(store: Store, last: CommitRecord, committed: Work, open: () => Promise<Repository>) {
  const paths = writtenBeyond(committed, writesSince(store, last.layerId, last.at));
  const tip = paths.length > 0 && (await (await open()).commitOf(`refs/heads/${last.branch}`));
  return tip === last.hash ? paths : [];
}

/** Whether a commit's work has been in the person's folder. */
async function hasLanded(store: Store, { layerId, at, branch }: CommitRecord, open: () => Promise<Repository>) {
  return (lastApply(store, layerId)?.at ?? 0) > at || (await wasCheckedOut(await open(), branch));
}

function shipmentFrom({ branch, hash: commit, at, pushedTo, url, isOpened }: CommitRecord): Shipment {
  return { branch, commit, at, hasChanged: false, lacksApplied: false, pushedTo, url, isOpened };
}

/** A step's work includes what it builds on. */
function workOf(store: Store, owner: Owner): Work {
  const { files } = filesToApply({ store, ...owner }, { step: owner.step });
  return new Map(files.map((file) => [file.path, file]));
}

/** The files of the steps that come after one, which its commit leaves out. */
function laterFiles(store: Store, owner: Owner): string[] {
  if (owner.step === null) return [];
  const steps = stagedSteps({ store, ...owner });
  return [...new Set(steps.slice(stepsThrough(steps, owner.step).length).flatMap(({ files }) => files))];
}

function shownPaths(store: Store, owner: Owner): string[] {
  if (owner.step === null) return changedFiles(store, owner.layerId);
  return stagedSteps({ store, ...owner }, owner.step).flatMap(({ files }) => files);
}

/** Finds out all that would happen, and changes nothing in the repository. */
async function survey({ store, environment, configurationOf, signal }: Shipping, choices: Choices) {
  const owner = getOwner(store, choices.id);
  const { workspace, layerId } = owner;
  const unfit = obstacleOf(store, owner);
  if (unfit) throw unfit;
  const repository = await Repository.open(workspace, environment, signal, choices.canPrompt);
  const masker = await maskerFor(store, { workspace, ...configurationOf(workspace).settings }, signal);
  const commits = await commitsIn(store, workspace, async () => repository);
  const edited = await uncommittedFiles(repository);
  if (choices.seen) onlyAsSeen(store, owner, choices.seen, 'committed')(shownPaths(store, owner));
  followFolder(store, owner);
  const seen: Seen | undefined =
    choices.seen && shownPaths(store, owner).map((path) => [path, stampOf(fileOf(store, owner, path))]);
  const work = workOf(store, owner);
  const draft = await draftTexts(store, owner, masker);

  const previous = commits.find((one) => one.layerId === layerId);
  const name = choices.branch ?? (await defaultBranch(repository, previous, draft.title));
  const branch = await branchNamed(repository, name, commits, layerId);
  const { last, parent } = branch;
  const earlier: Work = last ? committedWork(store, last) : new Map();
  const folder = realFolderOf(store, workspace);
  const changes = changesSince(earlier, work, folder, !!last && (await hasLanded(store, last, async () => repository)));
  const isRewritten = last !== undefined && !(await repository.holds(`refs/heads/${name}`, last.hash));
  const merged = await mergeOnto(repository, { parent, work, changes, earlier, isRewritten, edited, folder });
  const takenBack = [...merged.files.keys()].filter((path) => changes.has(path) && !work.has(path));
  const leftOut = [
    ...edited.difference(new Set([...merged.entangled, ...merged.whole].map((path) => repository.prefix + path))),
  ];
  const route = choices.pullRequest && (await findRoute(repository, name, branch.start, choices.pullRequest));
  const appliedSince = new Set(last && (await appliedBeyond(store, last, earlier, async () => repository)));
  const uncommitted = new Set(leftOut);
  const applied = appliedPaths(store, layerId).filter(
    (path) => appliedSince.has(path) || (uncommitted.has(repository.prefix + path) && !earlier.has(path)),
  );
  const wasApplied = lastApply(store, layerId) !== undefined;
  const later = laterFiles(store, owner);
  const about = { owner, layerId, repository, masker, choices, seen };
  return { ...merged, ...about, work, draft, branch, takenBack, leftOut, route, applied, wasApplied, later };
}
type Survey = Awaited<ReturnType<typeof survey>>;

async function planOf(found: Survey): Promise<ShippingPlan> {
  const { repository, owner, branch, files, work, draft, route, entangled, leftOut, applied, wasApplied } = found;
  const commit =
    files.size === 0
      ? null
      : {
          isNewBranch: !branch.tip,
          parent: branch.parentName,
          files: [...files.keys()],
          author: await identityOf(repository),
          isSigned: (await repository.ask('config', '--type=bool', 'commit.gpgSign')) === 'true',
          message: draft.messageSince(branch.last?.at, [...files.keys()]),
        };
  let pullRequest = null;
  if (route) {
    const { remotes, remote, url, into, base, usesGh, target } = route;
    // The person may have worded the first commit better than the draft does.
    const first = branch.commits.at(-1)?.hash;
    const subject = first && (await repository.ask('log', '-1', '--no-show-signature', '--format=%s', first, '--'));
    const title = (subject || draft.title).slice(0, MAX_PULL_TITLE_CHARACTERS);
    const hasSite = usesGh || target !== undefined;
    pullRequest = { remotes, remote, url, into, base, usesGh, hasSite, title, body: draft.body(leftOut.length) };
  }
  const [obstacle = null] = sentences(await obstaclesIn(found));
  const [warnings, notes] = [sentences(await warningsIn(found)), sentences(await notesOn(found))];
  const plan = { branch: branch.name, commit, pullRequest, checks: draft.checks, entangled, obstacle, warnings };
  const contents = [...files.values()].map(({ version }) => version && fingerprintOf(version));
  const lacksApplied = applied.length > 0 || (work.size === 0 && wasApplied && !branch.last);
  const appliedIn = lacksApplied ? owner.sessionId : null;
  const wholeIn = found.later.length > 0 ? owner.sessionId : null;
  return { ...plan, notes, appliedIn, wholeIn, stamp: hash('sha256', JSON.stringify([plan, branch.parent, contents])) };
}

const sentences = (some: unknown[]) => some.filter((one): one is string => typeof one === 'string' && one !== '');

async function obstaclesIn(found: Survey) {
  const { repository, branch, files, work, conflicts, entangled, route, choices, applied, wasApplied } = found;
  const { name, tip, last, parentName, clash } = branch;
  const worktree = files.size > 0 && (await worktreeOn(repository, name));
  const remedy = tip
    ? 'Choose a new branch.'
    : 'Settle any conflict in Changes, and commit your own changes there first.';
  const whyEmpty = last
    ? `${name} already has all of the work`
    : work.size === 0
      ? 'Nothing is staged'
      : 'Git already has these changes or ignores their files';
  return [
    clash && `There is already a branch ${clash}, which Quarterdeck did not make. Choose another name.`,
    conflicts.length > 0 &&
      `The work conflicts with what ${parentName ?? 'git'} has in ${nameSome(conflicts)}. ${remedy}`,
    entangled.length > 0 &&
      !choices.withEdits &&
      `The work cannot be parted from your uncommitted edits to ${nameSome(entangled)}. Commit those edits first, or include them.`,
    worktree &&
      `${name} is checked out in ${worktree}, and a commit would move it under those files. Switch to another branch there, or choose a new one.`,
    work.size === 0 &&
      wasApplied &&
      (!last || (applied.length > 0 && !route)) &&
      'The work was applied, so it is in your folder and nothing is staged. Commit it there with git. To put it on a branch from here, undo the apply first.',
    files.size === 0 && !(last && route) && `${whyEmpty}, so there is nothing to commit.`,
  ];
}

async function warningsIn(found: Survey) {
  const { repository, owner, masker, branch, files, work, takenBack, route, applied, later } = found;
  const here = currentBranch(owner.workspace);
  const others = new Set(
    [...work.values()].flatMap((file) => (file.branch && file.branch !== here ? file.branch : [])),
  );
  const secrets = [...files].flatMap(([path, entry]) => (mayLeak(masker, path, entry) ? path : []));
  const own = branch.commits.map((one) => one.hash);
  return [
    secrets.length > 0 && `The commit may publish a secret, or the mask of one, in ${nameSome(secrets)}.`,
    (files.size > 0 || route) &&
      applied.length > 0 &&
      `The commit lacks what you applied to ${nameSome(applied)}. To include it, undo the apply first.`,
    later.length > 0 && `The commit leaves out what was done later in this conversation, to ${nameSome(later)}.`,
    takenBack.length > 0 &&
      `The commit takes back the branch's change to ${nameSome(takenBack)}, which is not part of this work.`,
    !branch.tip &&
      others.size > 0 &&
      `These changes were staged on ${[...others].join(', ')}, and the branch starts from ${here}.`,
    files.size > 0 && owner.isLive && 'The agents have not finished. The commit has what is staged at this moment.',
    ...(route ? await carriedAlong(repository, route, branch.parent, own) : []),
  ];
}

async function notesOn({ repository, branch, files, entangled, leftOut, ignored, draft, route, choices }: Survey) {
  const { name, tip, last } = branch;
  const hooks = await repository.hooksAmong([...(files.size > 0 ? COMMIT_HOOKS : []), ...(route ? ['pre-push'] : [])]);
  const head = tip && (await repository.commitOf('HEAD'));
  return [
    choices.withEdits && entangled.length > 0 && `It includes your uncommitted edits to ${nameSome(entangled)}.`,
    leftOut.length > 0 &&
      `Your uncommitted edits to ${nameSome(leftOut)} are left out, though agents and checks run with them.`,
    ignored.length > 0 && `Git ignores ${nameSome(ignored)}, so the commit leaves that out.`,
    last &&
      tip !== last.hash &&
      `${name} has moved since Quarterdeck last committed on it. What you did there is kept.`,
    head &&
      !(await repository.holds(tip, head)) &&
      `${name} lacks commits that your folder has, and that any checks ran with.`,
    files.keys().some((path) => /(?:^|\/)\.gitattributes$/.test(path)) &&
      'Files are stored as the .gitattributes in your folder says, and not as the staged one does.',
    hooks.length > 0 &&
      `These hooks do not run, since an agent could have changed what they execute: ${hooks.join(', ')}.`,
    draft.hadSecrets && 'A secret was taken out of the drafted text.',
    route?.usesGh &&
      last?.isOpened &&
      `If ${last.url} is still open, the push updates it. Of this text, it takes only the Checks and Review.`,
    route?.usesGh === false &&
      route.target &&
      branch.commits.some(({ pushedTo }) => pushedTo) &&
      'If a pull request is open for this branch, its body still gives the earlier checks. Correct it on the site.',
  ];
}

async function makeCommit({ store, signal }: Shipping, found: Survey, message: string, isSigned: boolean) {
  const { repository, branch, files, work, layerId } = found;
  const tree = await writeTree(repository, branch.parent, files);
  // Unlike "git commit", this signs only when it is told to.
  const options = [...(branch.parent ? ['-p', branch.parent] : []), ...(isSigned ? ['-S'] : [])];
  const input = `${message.replaceAll('\r\n', '\n')}\n`;
  const id = await repository.text(['commit-tree', ...options, tree], { input });
  const { url = null, isOpened = false } = branch.commits[0]?.isOpened ? branch.commits[0] : {};
  const record = announceCommit(
    store,
    { layerId, branch: branch.name, base: branch.start, hash: id, url, isOpened },
    work,
  );
  // Naming the old value makes git refuse if the branch has moved or appeared meanwhile.
  const update = [
    '--create-reflog',
    '-m',
    'commit: from Quarterdeck',
    `refs/heads/${branch.name}`,
    id,
    branch.tip ?? '',
  ];
  await repository.text(['update-ref', ...update]).catch((error: unknown) => {
    // A git that was stopped may have moved the branch.
    if (error instanceof Refusal && error !== signal.reason) forgetCommit(store, record);
    throw error;
  });
  confirmCommit(store, record);
  return record;
}

/** From the top of the repository. */
async function uncommittedFiles(repository: Repository): Promise<Set<string>> {
  const options = ['--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=dirty'];
  return new Set((await repository.list(['status', ...options])).map((line) => line.slice('XY '.length)));
}

/** Git would otherwise make up an address from the machine's name. */
async function identityOf(repository: Repository): Promise<string> {
  const identity = await repository.ask('-c', 'user.useConfigOnly=true', 'var', 'GIT_AUTHOR_IDENT');
  if (identity) return identity.replace(/> .*$/, '>');
  throw new Refusal('Git does not know who you are. Set user.name and user.email with "git config --global".');
}

function secretsIn(masker: Masker, text: string): string[] {
  return masker.mask(text).match(MASK) ?? [];
}

function mayLeak(masker: Masker, path: string, { base: before, version: after }: Entry): boolean {
  if (!after || looksSecret(path)) return after !== null;
  if (isBinary(after.content)) return false;
  const found = secretsIn(masker, asBuffer(after.content).toString());
  const known = new Set(before && found.length > 0 ? secretsIn(masker, asBuffer(before.content).toString()) : []);
  return found.some((mask) => !known.has(mask));
}

function vetted(masker: Masker, what: string, text: string): string {
  if (text === '' && what !== 'body') throw new Refusal(`The ${what} is empty, so nothing was done. Write one.`);
  if (secretsIn(masker, text).length > 0)
    throw new Refusal(`The ${what} holds a secret or the mask of one, so nothing was done. Take it out.`);
  return text.replaceAll('\0', '');
}
