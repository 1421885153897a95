import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { Refusal } from '../../../../shared/errors.ts';
import { plural } from '../../../../shared/format.ts';
import type { ShippingChoices } from '../../../../shared/shipping.ts';
import { nameSome } from '../../../core/files/apply/plan.ts';
import { withoutLogins } from '../../../tools/real-shell/sandbox/credentials.ts';
import { complaintOf, type Repository } from './repository.ts';

/** A longer address is refused by some servers, so the body is then left out of it. */
const MAX_ADDRESS_CHARACTERS = 6000;

/** A repository on a server. `path` is such as "owner/name". */
interface Site {
  origin: string;
  host: string;
  path: string;
}

export interface Route {
  remotes: string[];
  branch: string;
  remote: string;
  url: string;
  into: string;
  base: string;
  /** The repositories of `remote` and of `into`. A folder on this machine is none. */
  head: Site | undefined;
  target: Site | undefined;
  forge: keyof typeof FORGES | undefined;
  usesGh: boolean;
}

const FORGES = {
  github: /github|\.ghe\.com$/,
  gitlab: /gitlab/,
  gitea: /gitea|forgejo|^codeberg\.org$/,
  bitbucket: /^bitbucket\.org$/,
  azure: /dev\.azure\.com$|\.visualstudio\.com$/,
};

/** Reads an address in any of git's forms. Its login, and the port of its ssh, are dropped. */
export function siteOf(url: string): Site | undefined {
  const parsed = URL.parse(url.includes('://') ? url : url.replace(/^([^/\\:]{2,}):\/?(?!:)/, 'ssh://$1/'));
  if (!parsed?.hostname) return undefined;
  const path = parsed.pathname.replace(/^\//, '').replace(/(?:\.git)?\/*$/, '');
  if (/^https?:$/.test(parsed.protocol)) return { origin: parsed.origin, host: parsed.host, path };
  const host = parsed.hostname.toLowerCase().replace(/^(?:alt)?ssh\./, '');
  return { origin: `https://${host}`, host, path: path.replace(/^v3\/([^/]+\/[^/]+)\//, '$1/_git/') };
}

async function siteOfRemote(repository: Repository, remote: string, url: string): Promise<Site | undefined> {
  const site = siteOf(url) ?? siteOf(repository.setting(`remote.${remote}.url`) ?? '');
  if (!site || /^https?:/.test(url) || /\.[a-z]+$/.test(site.host)) return site;
  // A name such as "github.com-work" is an alias in the person's ssh settings.
  const { stdout } = await repository.run('ssh', ['-G', '--', site.host]);
  return siteOf(`ssh://${/^hostname (.+)/m.exec(stdout.toString())?.[1] ?? site.host}/${site.path}`);
}

/** Where a branch that started from `start` is pushed, and what it asks to join. No server is asked. */
export async function findRoute(
  repository: Repository,
  branch: string,
  start: string | null,
  chosen: NonNullable<ShippingChoices['pullRequest']>,
): Promise<Route> {
  const remotes = (await repository.text(['remote'])).split('\n').filter(Boolean);
  const [first] = remotes;
  if (!first) throw new Refusal('This repository has no remote. Add one with "git remote add origin URL".');
  for (const name of [chosen.remote, chosen.into]) {
    if (name && !remotes.includes(name))
      throw new Refusal(`There is no remote ${name}. Choose ${remotes.join(' or ')}.`);
  }
  const known = (...names: (string | undefined)[]) => names.find((name) => name && remotes.includes(name));
  const [pushRemote, pushDefault] = [`branch.${branch}.pushremote`, 'remote.pushdefault'].map((key) =>
    repository.setting(key),
  );
  const tracked = repository.setting(`branch.${start}.remote`);
  const remote = known(chosen.remote, pushRemote, pushDefault, 'origin', tracked) ?? first;
  const url = await repository.text(['remote', 'get-url', '--push', '--', remote]);
  const head = await siteOfRemote(repository, remote, url);

  const ghDefault = remotes.find((name) => repository.setting(`remote.${name}.gh-resolved`) === 'base');
  const other = known(chosen.into, ghDefault, 'upstream', tracked) ?? remote;
  const site = await siteOfRemote(repository, other, await repository.text(['remote', 'get-url', '--', other]));
  // A fork is on the server of the repository that it came from.
  const isReachable = site?.host === head?.host;
  if (chosen.into && !isReachable) throw new Refusal(`${other} is on another server than ${remote}. Choose another.`);
  const [into, target] = isReachable ? [other, site] : [remote, head];

  const followed = repository.setting(`branch.${start}.merge`)?.replace('refs/heads/', '');
  const usual = (await repository.ask('symbolic-ref', `refs/remotes/${into}/HEAD`))?.slice(
    `refs/remotes/${into}/`.length,
  );
  let base = chosen.base;
  for (const name of [followed, start, usual, 'main', 'master'])
    if (!base && name && (await repository.commitOf(`refs/remotes/${into}/${name}`))) base = name;
  base ??= start ?? 'main';
  if (base === branch && into === remote)
    throw new Refusal(`${branch} cannot be merged into itself. Name another base.`);

  const hasGh = await succeeds(repository, '--version');
  let forge = (Object.keys(FORGES) as (keyof typeof FORGES)[]).find((name) => FORGES[name].test(target?.host ?? ''));
  // A company's own GitHub can have any name, and gh knows those that the person has signed in to.
  if (!forge && target && hasGh && (await succeeds(repository, 'config', 'get', 'user', `--host=${target.host}`)))
    forge = 'github';
  const usesGh = hasGh && (forge === 'github' || (!target && remotes.length === 1));
  return { remotes, branch, remote, url: withoutLogins(url), into, base, head, target, forge, usesGh };
}

async function succeeds(repository: Repository, ...args: string[]): Promise<boolean> {
  return !(await repository.run('gh', args)).failure;
}

/** Warns of commits that would be published or proposed along with `own`, going by the last fetch. */
export async function carriedAlong(repository: Repository, route: Route, tip: string | undefined, own: string[]) {
  const { into, base, remote, branch } = route;
  const baseCommit = await repository.commitOf(`refs/remotes/${into}/${base}`);
  const missing = baseCommit ? [] : [`At your last fetch, ${into} had no branch ${base} for the pull request to join.`];
  const pushed = await repository.commitOf(`refs/remotes/${remote}/${branch}`);
  const known = [baseCommit, pushed].flatMap((commit) => (commit ? `^${commit}` : []));
  const log = tip
    ? await repository.list(['log', '-z', '--no-show-signature', '--format=%H %s', tip, ...known, '--'])
    : [];
  const subjects = log.flatMap((line) =>
    own.some((hash) => line.startsWith(hash)) ? [] : line.replace(/^\S+ (.*)/, '"$1"'),
  );
  if (subjects.length === 0) return missing;
  return [
    ...missing,
    `The pull request also carries ${plural(subjects.length, 'commit')} that ${into}/${base} lacks: ${nameSome(subjects)}.`,
  ];
}

/** Never overwrites a commit. Gives the address that the server suggests for a pull request, if it prints one. */
export async function push(
  repository: Repository,
  route: Route,
  commit: string,
  wasPushed: boolean,
): Promise<string | undefined> {
  const { remote, branch } = route;
  const ref = `refs/heads/${branch}`;
  // LFS uploads its files from a hook, which does not run.
  const lfs = [await repository.text(['rev-parse', '--git-common-dir']), repository.setting('lfs.storage') ?? 'lfs'];
  if (repository.setting('filter.lfs.clean') && existsSync(resolve(repository.top, ...lfs, 'objects')))
    await repository.text(['lfs', 'push', '--', remote, branch]);

  const isKnown = wasPushed || (await repository.commitOf(`refs/remotes/${remote}/${branch}`));
  // An empty lease means that the branch must not exist, so the commit cannot land on someone else's of that name.
  const options = [
    '--porcelain',
    '--no-follow-tags',
    '--recurse-submodules=no',
    ...(isKnown ? [] : [`--force-with-lease=${ref}:`]),
  ];
  const ending = await repository.run('git', ['push', ...options, '--', remote, `${commit}:${ref}`]);
  if (!ending.failure)
    return /^remote:.*?(https?:\/\/[^\s@]*(?:pull|merge|compare)\S*)/m.exec(ending.stderr.toString())?.[1];

  const rejection = /^!\t.*\t(.*)/m.exec(ending.stdout.toString())?.[1];
  if (rejection?.startsWith('[rejected]')) {
    if (!isKnown && (await hasArrived(repository, route))) return push(repository, route, commit, true);
    throw new Refusal(
      isKnown
        ? `${branch} on ${remote} has commits that yours lacks, so nothing was pushed. Pull them into your ${branch}, then try again.`
        : `${remote} already has another branch named ${branch}, so nothing was pushed. Choose another name.`,
    );
  }
  const remedy =
    rejection ?? 'If git needs a password or a passphrase, "quarterdeck changes pr" at a terminal can ask for it.';
  throw new Refusal(`Nothing was pushed to ${remote}. ${complaintOf(ending)}\n${remedy}`);
}

/** Whether the remote's branch is an earlier state of ours, from a push that was cut off before anyone noted it. */
async function hasArrived(repository: Repository, { remote, branch }: Route): Promise<boolean> {
  const ref = `refs/heads/${branch}`;
  const url = (await repository.ask('remote', 'get-url', '--push', '--', remote)) ?? remote;
  const [theirs] = (await repository.ask('ls-remote', '--', url, ref))?.split('\t') ?? [];
  const ours = await repository.ask('rev-list', '--walk-reflogs', ref, '--');
  return Boolean(theirs && ours?.includes(theirs));
}

interface Proposal {
  title: string;
  body: string;
  isDraft: boolean;
}

/** Such as "fix", or "owner:fix" from a fork. */
function headLabel({ branch, head, target }: Route): string {
  return head && head.path.toLowerCase() !== target?.path.toLowerCase()
    ? `${head.path.split('/')[0]}:${branch}`
    : branch;
}

export async function openWithGh(repository: Repository, route: Route, { title, body, isDraft }: Proposal) {
  const { target, base } = route;
  const args = [
    ...(target ? [`--repo=${target.host}/${target.path}`] : []),
    `--base=${base}`,
    `--head=${headLabel(route)}`,
    `--title=${title}`,
    '--body-file=-',
    ...(isDraft ? ['--draft'] : []),
  ];
  const ending = await repository.run('gh', ['pr', 'create', ...args], { input: body });
  const made = /^https?:\/\/\S+/m.exec(ending.stdout.toString())?.[0];
  const url = made ?? /already exists:\s+(https?:\/\/\S+)/.exec(ending.stderr.toString())?.[1];
  if (!url) throw new Refusal(`gh opened no pull request: ${complaintOf(ending)}`);
  return { url, isNew: made !== undefined };
}

/** The page on which the person opens the pull request themselves. */
export function addressToOpen(route: Route, { title, body }: Proposal): string | undefined {
  const { forge, head, target, branch, base } = route;
  if (!forge || !head || !target) return undefined;
  const inPath = (name: string) =>
    name
      .split(/([/:])/)
      .map((part, at) => (at % 2 ? part : encodeURIComponent(part)))
      .join('');
  const page = (site: Site, path: string, query: Record<string, string>) =>
    `${site.origin}/${site.path}/${path}?${new URLSearchParams(query).toString()}`;
  const comparison = `compare/${inPath(base)}...${inPath(headLabel(route))}`;
  const pages = {
    github: (text: string) => page(target, comparison, { expand: '1', title, body: text }),
    gitea: (text: string) => page(target, comparison, { title, body: text }),
    gitlab: (text: string) =>
      page(head, '-/merge_requests/new', {
        'merge_request[source_branch]': branch,
        'merge_request[target_branch]': base,
        'merge_request[title]': title,
        'merge_request[description]': text,
      }),
    bitbucket: () => page(head, 'pull-requests/new', { source: branch, dest: base }),
    azure: () => page(head, 'pullrequestcreate', { sourceRef: branch, targetRef: base }),
  };
  const whole = pages[forge](body);
  return whole.length > MAX_ADDRESS_CHARACTERS ? pages[forge]('') : whole;
}

/** What Quarterdeck writes under these two headings. It ends at a blank line, so whatever people add around it is kept. */
const OUTCOMES = [/^## Checks\n\n.+(?:\n.+)*(?:\n\nThey ran in a folder.*)?/m, /^## Review\n\n.+(?:\n.+)*/m];

/** Gives an open pull request the checks and reviews of the first of `bodies` that has them. False if nothing changed. */
export async function refreshWithGh(repository: Repository, url: string, bodies: string[]): Promise<boolean> {
  // In older versions of gh, "pr edit" asks for fields that GitHub has withdrawn.
  const { host, pathname } = new URL(url);
  async function api(args: string[], input?: string): Promise<string> {
    const path = `repos${pathname.replace(/\/pull\/(\d+)$/, '/pulls/$1')}`;
    const ending = await repository.run('gh', ['api', path, `--hostname=${host}`, ...args], { input });
    if (ending.failure) throw new Refusal(`The body of ${url} still gives the earlier checks: ${complaintOf(ending)}`);
    return ending.stdout.toString();
  }
  const old = (await api(['--jq=.body // ""'])).replaceAll('\r\n', '\n').trimEnd();
  let body = old;
  for (const part of OUTCOMES)
    body = body.replace(part, (before) => bodies.map((text) => part.exec(text)?.[0]).find(Boolean) ?? before);
  if (body !== old) await api(['--method=PATCH', '--field=body=@-'], body);
  return body !== old;
}
