import { posix } from 'node:path';
import { Refusal } from '../../../../../shared/errors.ts';
import { pathWithinOnDisk } from '../../../../core/files/disk-paths.ts';
import { pathWithin } from '../../../../core/files/paths.ts';
import { WORKSPACE_MOUNT } from '../../../../core/files/view.ts';
import type { AllowedOptions } from '../native/allowed-options.ts';
import { namesOfRaw } from '../native/native-line.ts';
import type { Repository } from './repository.ts';
import { VERBS, type Verb } from './verbs.ts';
import { announceNewFiles, mirrorWorkTree, type TreeNeeds } from './work-tree.ts';

/** Prepares the repository for a verb, and gives what follows the verb's own options on git's command line. */
type Plan = (repository: Repository, options: AllowedOptions) => Promise<string[]>;

const CHANGES: TreeNeeds = { untracked: false, ignored: false, paths: [], mark: '--assume-unchanged' };

export const PLANS: Record<Verb, Plan> = {
  async status(repository, options) {
    const pathspecs = pathspecsOf(repository, options.operands);
    await mirrorWorkTree(repository, { ...CHANGES, untracked: true, ignored: options.has('ignored') });
    return ['--ignore-submodules=dirty', '--', ...pathspecs];
  },

  async 'ls-files'(repository, options) {
    const pathspecs = pathspecsOf(repository, options.operands);
    if (options.has('modified', 'deleted', 'others', 'ignored')) {
      const ignored = options.has('ignored') || !options.has('exclude-standard');
      await mirrorWorkTree(repository, {
        untracked: options.has('others'),
        ignored,
        paths: [],
        mark: '--skip-worktree',
      });
    }
    return ['--', ...pathspecs];
  },

  async diff(repository, options) {
    const { commits, paths } = withoutObjects(await readOperands(repository, options.operands, options.dashesAt));
    const [inWorkTree, inTrees] = await Promise.all([
      mirrorWorkTree(repository, CHANGES),
      secretsInTrees(repository, options, commits),
    ]);
    await announceNewFiles(repository);
    return [
      ...diffArguments(repository),
      ...commits,
      '--',
      ...pathspecsOf(repository, paths),
      ...guard(repository, options, [...inWorkTree(), ...inTrees]),
    ];
  },

  async log(repository, options) {
    const { commits, paths } = withoutObjects(await readOperands(repository, options.operands, options.dashesAt));
    if (options.has('follow') && repository.scope !== '') {
      throw new Refusal(
        '--follow could lead out of the workspace, which is one folder of its repository. Name the old path too.',
      );
    }
    const pathspecs = pathspecsOf(repository, paths);
    const secrets = await secretsInChanges(repository, 'log', options, commits, pathspecs);
    return [...diffArguments(repository), ...commits, '--', ...pathspecs, ...guard(repository, options, secrets)];
  },

  async show(repository, options) {
    const { commits, objects, paths } = await readOperands(repository, options.operands, options.dashesAt);
    const pathspecs = pathspecsOf(repository, paths);
    const showsCommits = commits.length > 0 || objects.length === 0;
    const secrets = showsCommits ? await secretsInChanges(repository, 'show', options, commits, pathspecs) : [];
    return [
      ...diffArguments(repository),
      ...commits,
      ...objects,
      '--',
      ...pathspecs,
      ...guard(repository, options, secrets),
    ];
  },

  async grep(repository, options) {
    const patterns = options.has('e') ? [] : options.operands.slice(0, 1);
    const dashesAt = options.dashesAt === undefined ? undefined : options.dashesAt - patterns.length;
    const { commits, paths } = withoutObjects(
      await readOperands(repository, options.operands.slice(patterns.length), dashesAt),
    );
    const secrets =
      commits.length > 0
        ? await secretsInTrees(repository, options, commits)
        : (await mirrorWorkTree(repository, CHANGES))();
    const pathspecs = pathspecsOf(repository, paths.length > 0 ? paths : ['.']);
    return [
      ...patterns.flatMap((pattern) => ['-e', pattern]),
      ...commits,
      '--',
      ...pathspecs,
      ...secrets.map(excluding),
    ];
  },

  async blame(repository, options) {
    const file = options.operands.at(-1);
    if (file === undefined) throw new Refusal('name the file to blame.');
    const path = pathOf(repository, file, repository.here);
    checkReadable(repository, path);
    const revisions = options.operands.slice(0, -1);
    const { commits } = withoutObjects(await readOperands(repository, revisions, revisions.length));
    if (commits.length === 0) await mirrorWorkTree(repository, { ...CHANGES, paths: [path] });
    return [...(repository.scope === '' ? [] : ['--no-follow']), ...commits, '--', ...pathspecsOf(repository, [file])];
  },

  async branch(_, options) {
    const filter = options.last('merged', 'no-merged');
    if (filter) filter.value ??= options.operands.shift() ?? 'HEAD';
    if (options.operands.length > 0 && !options.has('list')) {
      throw new Refusal('branches can only be listed here. To list some, use git branch --list PATTERN.');
    }
    return options.has('show-current') ? [] : ['--list', '--', ...options.operands];
  },

  async 'rev-parse'(repository, options) {
    // Git would look for such a file, and so tell whether it exists.
    if (options.dashesAt !== undefined || options.operands.some((word) => /^\/|(?:^|\/)\.\.(?:\/|$)/.test(word))) {
      throw new Refusal('rev-parse takes no paths here.');
    }
    const words: string[] = [];
    for (const word of options.operands) {
      if (!word.includes(':')) words.push(word);
      else words.push(...(await readOperands(repository, [word], 1)).objects);
    }
    return words;
  },
};

/** Where the workspace is one folder of a repository, paths are printed as if it were the whole. */
function diffArguments({ scope }: Repository): string[] {
  return scope === '' ? [] : [`--relative=${scope}/`];
}

/** Keeps secrets out of patches, and gives the pathspecs that keep a search of the changes from looking into them. */
function guard(repository: Repository, options: AllowedOptions, secrets: string[]): string[] {
  repository.withhold(secrets);
  return searchesContent(options) ? secrets.map(excluding) : [];
}

/** Bytes that are not UTF-8 cannot be spelt in an argument. */
function excluding(path: string): string {
  return `:(top,exclude)${path.replaceAll(/[\\*?[]/g, '\\$&').replaceAll(/[\udc80-\udcff]/gu, '?')}`;
}

function withoutObjects(operands: Operands): Operands {
  if (operands.objects.length > 0) throw new Refusal('only git show takes REVISION:PATH. Write REVISION -- PATH.');
  return operands;
}

interface Operands {
  /** Commits and ranges of them. An object's bare id never counts, as it would not say which file it is. */
  commits: string[];
  /** `REVISION:PATH`, with the path checked. */
  objects: string[];
  paths: string[];
}

const OBJECT = /^((?::[0-3](?=:))|(?:[^:{]|\{[^{}]*\})*):(.*)$/s;
const MAGIC = /^:(?:\(([^)]*)\)|([!^/]*):?)(.*)$/s;

/** Without `--`, the revisions end at the first word that is none. */
async function readOperands(repository: Repository, words: string[], dashesAt: number | undefined): Promise<Operands> {
  const operands: Operands = { commits: [], objects: [], paths: [] };
  for (const [index, word] of words.entries()) {
    if (index >= (dashesAt ?? Infinity) || operands.paths.length > 0) {
      operands.paths.push(word);
      continue;
    }
    const [, revision, path] = /^:[(!^/]/.test(word) ? [] : (OBJECT.exec(word) ?? []);
    if (revision !== undefined && path !== undefined) operands.objects.push(await objectOf(repository, revision, path));
    else if (await namesCommits(repository, word)) operands.commits.push(word);
    else if (dashesAt === undefined && looksLikePath(repository, word)) operands.paths.push(word);
    else
      throw new Refusal(
        `'${word}' is not a commit or a path in the working tree. Put -- before a deleted path, and name a file's content as REVISION:PATH.`,
      );
  }
  return operands;
}

/** Relative to the script's folder. They never reach past the workspace, even when none is given. */
function pathspecsOf(repository: Repository, words: string[]): string[] {
  const fromHere = (path: string) => `./${posix.relative(`/${repository.here}`, `/${path}`)}`;
  const pathspecs = words.map((word) => {
    const [, long = '', short = '', pattern = word] = MAGIC.exec(word) ?? [];
    const magic = new Set(long.split(',').filter(Boolean));
    if (/[!^]/.test(short)) magic.add('exclude');
    const fromTop = magic.delete('top') || short.includes('/');
    if ([...magic].some((name) => !['exclude', 'glob', 'literal'].includes(name))) {
      throw new Refusal(`'${word}' is not supported here. A path can be marked exclude, glob, literal or top.`);
    }
    const path = fromHere(pathOf(repository, pattern, fromTop ? repository.scope : repository.here));
    return magic.size > 0 ? `:(${[...magic].join(',')})${path}` : path;
  });
  const needsScope = repository.scope !== '' && !pathspecs.some((pathspec) => !/^:\([^)]*exclude/.test(pathspec));
  return needsScope ? [fromHere(repository.scope), ...pathspecs] : pathspecs;
}

/** The result is relative to the top of the repository. */
function pathOf(repository: Repository, word: string, from: string): string {
  const inView = posix.resolve(WORKSPACE_MOUNT, repository.inWorkspace(from) ?? '', word);
  const inWorkspace = pathWithin(WORKSPACE_MOUNT, inView);
  const path =
    inWorkspace === undefined ? undefined : pathWithinOnDisk(repository.top, repository.disk.onDisk(inWorkspace));
  if (path === undefined)
    throw new Refusal(`'${word}' is outside the repository or the workspace. To compare any two files, use diff -u.`);
  return path;
}

function checkReadable(repository: Repository, path: string): void {
  if (!repository.isWithheld(path)) return;
  throw new Refusal(
    `${posix.join(WORKSPACE_MOUNT, repository.inWorkspace(path) ?? '')} looks like a secret, so it cannot be read, in history either. A person can allow it with shell.allow_secrets in settings.json.`,
  );
}

async function objectOf(repository: Repository, revision: string, word: string): Promise<string> {
  const path = pathOf(repository, word, /^\.\.?(?:\/|$)/.test(word) ? repository.here : repository.scope);
  checkReadable(repository, path);
  if (/^(?::\d)?$/.test(revision)) return `${revision || ':0'}:${path}`;
  const commit = await commitOf(repository, revision);
  if (!commit) throw new Refusal(`'${revision}' is not a commit.`);
  return `${commit}:${path}`;
}

async function namesCommits(repository: Repository, word: string): Promise<boolean> {
  const ends = word
    .replace(/^\^/, '')
    .replace(/\^(?:[!@]|-\d*)$/, '')
    .split(/\.{2,3}/)
    .filter(Boolean);
  const commits = await Promise.all(ends.map((end) => commitOf(repository, end)));
  return commits.length > 0 && commits.every(Boolean);
}

async function commitOf(repository: Repository, revision: string): Promise<string | undefined> {
  const { stdout, exitCode } = await repository.run([
    'rev-parse',
    '--quiet',
    '--verify',
    '--end-of-options',
    `${revision}^{commit}`,
  ]);
  return exitCode === 0 && /^[\da-f]+\n$/.test(stdout) ? stdout.trim() : undefined;
}

function looksLikePath(repository: Repository, word: string): boolean {
  if (/^:|[*?[]/.test(word)) return true;
  const path = repository.inWorkspace(pathOf(repository, word, repository.here));
  return path !== undefined && repository.disk.kindOf(path) !== undefined;
}

const EVERY_CHANGE = ['-z', '-r', '-m', '--root', '--no-renames', '--name-only', '--no-commit-id'];
/** Git refuses these beside --no-patch. */
const PRINTING = /^--(?:name-only|name-status|check)$/;
const SHOWS_LINES = ['patch', 'U', 'unified', 'word-diff', 'function-context', 'check', 'm', 'c', 'cc'];

// Before git shows content from history, it is asked which files that could involve.

function searchesContent(options: AllowedOptions): boolean {
  return options.has('S', 'G');
}

/** Finds the secret files in any of the commits that `git log` or `git show` would print, or would look into to choose them. */
async function secretsInChanges(
  repository: Repository,
  verb: 'log' | 'show',
  options: AllowedOptions,
  commits: string[],
  pathspecs: string[],
): Promise<string[]> {
  if (verb === 'log' && !options.has(...SHOWS_LINES) && !searchesContent(options)) return [];
  const choice = searchesContent(options)
    ? [...options.spelt('all branches tags remotes'), ...commits, '--']
    : [...options.spelt(VERBS[verb]).filter((option) => !PRINTING.test(option)), ...commits, '--', ...pathspecs];
  const ids = await repository.ask([verb, ...choice.toSpliced(choice.indexOf('--'), 0, '--no-patch', '--format=%H')]);
  // Anything else, such as a tag's message, would be echoed among the names.
  const input = (ids.match(/\b[\da-f]{40,64}\b/g) ?? []).map((id) => `${id}\n`).join('');
  return withheldAmong(repository, await repository.ask(['diff-tree', '--stdin', ...EVERY_CHANGE], { input }));
}

/** It looks everywhere in the commits at the ends of these ranges, or where they meet. */
async function secretsInTrees(repository: Repository, options: AllowedOptions, commits: string[]): Promise<string[]> {
  const [first = 'HEAD', second = 'HEAD'] = commits;
  const ranges = [...commits, 'HEAD', ...(options.has('merge-base') ? [`${first}...${second}`] : [])];
  // A repository with no commit has no HEAD, and nothing to hide.
  const { stdout } = await repository.run(['rev-parse', '--revs-only', ...ranges]);
  const secrets: string[] = [];
  for (const id of new Set(stdout.match(/[\da-f]{40,}/g))) {
    secrets.push(
      ...withheldAmong(repository, await repository.ask(['ls-tree', '-z', '-r', '--full-tree', '--name-only', id])),
    );
  }
  return secrets;
}

/** What lies outside the workspace is kept out by the pathspecs. */
function withheldAmong(repository: Repository, raw: string): string[] {
  return [...new Set(namesOfRaw(raw))].filter(
    (path) => repository.isWithheld(path) && repository.inWorkspace(path) !== undefined,
  );
}
