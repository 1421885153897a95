import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { topOf } from '../../../core/files/git.ts';
import { realPathOf } from '../../../platform/config/scopes.ts';
import { withoutLogins } from './credentials.ts';
import { isWithin, namesIn, outputOf, runTool, splitNames, textOf } from './disk.ts';

/** Outside a repository, no field is set. */
export interface GitFolders {
  top?: string;
  /** Holds the objects, and the own folder of each linked worktree. */
  common?: string;
  /** Holds this worktree's index and HEAD. */
  own?: string;
  /** The objects of other repositories that it uses, as after `git clone --reference`. */
  borrowed?: string[];
  /** The other worktrees that lie in `common`, as those of a bare repository often do. */
  innerWorktrees?: string[];
}

const BULK = new Set(['objects', 'refs', 'logs', 'lfs']);
const NO_UPKEEP = '[gc]\nauto = 0\n[maintenance]\nauto = false\n';

/** Reads the files itself, so that nothing in a repository's settings is acted on. One that holds the home folder is ignored. */
export function findGitFolders(folder: string, userHome: string): GitFolders {
  const top = topOf(folder);
  if (!top || isWithin(top, userHome)) return {};

  const own = realPathOf(resolve(top, /^gitdir: (.+)/.exec(textOf(join(top, '.git')))?.[1]?.trim() ?? '.git'));
  const common = realPathOf(resolve(own, textOf(join(own, 'commondir')).trim()));
  if (!['HEAD', 'objects', 'refs'].every((name) => existsSync(join(common, name)))) return {};
  const innerWorktrees = namesIn(join(common, 'worktrees'))
    .map((name) => join(common, 'worktrees', name))
    .map((other) => dirname(resolve(other, textOf(join(other, 'gitdir')).trim() || '/')))
    .filter((other) => other !== common && isWithin(common, other) && !isWithin(other, top));
  return { top, common, own, borrowed: borrowedBy(join(common, 'objects')), innerWorktrees };
}

function borrowedBy(objects: string): string[] {
  const stores = new Set([realPathOf(objects)]);
  for (const store of stores) {
    for (const line of textOf(join(store, 'info/alternates')).split(/\r?\n/)) {
      const other = realPathOf(resolve(store, line));
      if (existsSync(join(other, 'pack'))) stores.add(other);
    }
  }
  return [...stores].slice(1);
}

/** The files in git's index, by their path in the repository. With `paths`, only those at or under one of them. */
export function trackedFiles(top: string, PATH: string | undefined, paths: string[] = []): Promise<string[]> {
  // A repository's settings can name a monitor to run, or a remote to fetch from.
  const options = ['-C', top, '-c', 'safe.directory=*', '-c', 'core.fsmonitor=false', '--literal-pathspecs'];
  const args = [...options, 'ls-files', '-z', '--recurse-submodules', '--', ...paths];
  return outputOf(runTool('git', args, { PATH, GIT_ALLOW_PROTOCOL: '' })).then(splitNames, () => []);
}

/** Each settings file of the repository, its worktrees and its submodules, with only the harmless lines. */
export async function gitStandIns({ common }: GitFolders): Promise<[string, string][]> {
  const files = common ? await settingsUnder(common) : [];
  return files.map((path) => [path, harmlessGitFile(textOf(path)) + NO_UPKEEP]);
}

/** A submodule's folder has the submodule's name, which can be anything. Only bulk and worktrees are passed over. */
async function settingsUnder(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  if (entries.some((entry) => entry.name === '.git')) return [];
  const isGitFolder = entries.some((entry) => entry.name === 'HEAD' && !entry.isDirectory());
  const found = entries.map(async (entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return isGitFolder && BULK.has(entry.name) ? [] : settingsUnder(path);
    return entry.isFile() && /^config(?:\.worktree)?$/.test(entry.name) ? [path] : [];
  });
  return (await Promise.all(found)).flat();
}

/** These say how a repository is laid out and how git reads it. The rest can hold tokens, or name programs to run. */
const KEPT = new RegExp(
  `^(?:${[
    'core\\.(?:repositoryformatversion|filemode|bare|worktree|ignorecase|symlinks|autocrlf|safecrlf|eol)',
    'core\\.(?:precomposeunicode|sparsecheckout\\w*|quotepath|abbrev|whitespace|logallrefupdates)',
    'extensions\\.\\w+|index\\.sparse|init\\.defaultbranch|user\\.(?:name|email)|safe\\.directory',
    'remote\\..+\\.(?:url|fetch|promisor|partialclonefilter)|branch\\..+\\.(?:remote|merge)',
    'submodule\\.(?:.+\\.)?(?:url|active|ignore)|status\\.showuntrackedfiles|diff\\.(?:renames|algorithm|ignoresubmodules)',
    'url\\..+\\.insteadof|http\\.(?:sslcainfo|proxy)|protocol\\.file\\.allow',
    // Without its filter, git takes every file in LFS for changed.
    'filter\\.lfs\\.(?:clean|smudge|process|required)',
  ].join('|')})$`,
);
const SECTION = /^\s*\[([\w.-]+)(?:\s+"((?:[^"\\]|\\.)*)")?\]/;
const SETTING = /^\s*([a-z][\w-]*)\s*(?:=\s*(.*?))?\s*$/i;

const inQuotes = (text: string) => `"${text.replaceAll(/["\\]/g, '\\$&')}"`;

/** A settings file for git, from keys and values as `git config --list` gives them. */
export function harmlessGitSettings(settings: [key: string, value: string][]): string {
  return settings.map(([key, value]) => harmlessLines(key, inQuotes(withoutLogins(value)))).join('');
}

/** The same from a repository's own file, which git is not asked to read. */
function harmlessGitFile(text: string): string {
  let section = '';
  const kept = text.split(/\r?\n/).map((line) => {
    const [header = '', name, part] = SECTION.exec(line) ?? [];
    if (name) section = name.toLowerCase() + (part === undefined ? '' : `.${part.replaceAll(/\\(.)/g, '$1')}`);
    const [, key, value = 'true'] = SETTING.exec(line.slice(header.length)) ?? [];
    if (!key || value.endsWith('\\')) return '';
    const [, quote = '', inner = value] = /^("?)(.*?)\1(?:\s+[#;].*)?$/.exec(value) ?? [];
    return harmlessLines(`${section}.${key.toLowerCase()}`, quote + withoutLogins(inner) + quote);
  });
  return kept.join('');
}

function harmlessLines(key: string, value: string): string {
  if (!KEPT.test(key)) return '';
  const [section, ...rest] = key.split('.');
  const part = rest.length > 1 ? ` ${inQuotes(withoutLogins(rest.slice(0, -1).join('.')))}` : '';
  return `[${section}${part}]\n${rest.at(-1)} = ${value}\n`;
}
