import { copyFileSync, existsSync, readdirSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Refusal } from '../../../../../shared/errors.ts';
import { pathWithinOnDisk, wayOnDisk, withSlashes } from '../../../../core/files/disk-paths.ts';
import { joinPath, pathWithin } from '../../../../core/files/paths.ts';
import { WORKSPACE_MOUNT } from '../../../../core/files/view.ts';
import { bytesOfText, textOfLatin1 } from '../../lossless-text.ts';
import type { DiskView } from '../native/disk-view.ts';
import { Mirror } from '../native/mirror.ts';
import { namesOfRaw, type NativeLine, type NativeOutput } from '../native/native-line.ts';

/** The settings that carry over. Each only describes data. */
const KEPT_SETTING =
  /^(?:core\.(?:filemode|ignorecase|autocrlf|eol|precomposeunicode|excludesfile|quotepath|abbrev)|branch\..+\.(?:remote|merge)|remote\..+\.fetch)$/;
const FORMAT_SETTING = /^extensions\.(objectformat|refstorage)$/;
const OWN_SETTINGS: [string, string][] = [
  // A mirror holds a link as a file with its target in it.
  ['core.symlinks', 'false'],
  ['core.splitIndex', 'false'],
  // It would look for every file in the mirror, where nearly all are left out.
  ['core.preloadIndex', 'false'],
  ['diff.ignoreSubmodules', 'dirty'],
  ...['gpg', 'gpg.x509', 'gpg.ssh'].map((section): [string, string] => [`${section}.program`, '/dev/null']),
];
const SHARED = ['refs', 'packed-refs', 'reftable', 'logs', 'shallow', 'info/exclude'];
const OF_THE_WORKTREE = ['HEAD', 'ORIG_HEAD', 'FETCH_HEAD', 'MERGE_HEAD', 'CHERRY_PICK_HEAD', 'index'];

/**
 * A stand-in for the real repository, in a scratch folder. It borrows the objects and refs and has a copy of the index, but
 * none of the configuration or hooks. So git finds no program to run and no remote to fetch from, and writes only here.
 * Paths are relative to the repository's top unless they say otherwise.
 */
export class Repository {
  readonly disk: DiskView;
  readonly top: string;
  /** The part of the repository that lies in the workspace. */
  readonly scope: string;
  /** The script's folder. */
  readonly here: string;
  readonly tree: Mirror;
  /** How the answer differs from the one that git alone would give. */
  remark = '';
  /** The top as the workspace has it, unless it lies above. */
  readonly #topInWorkspace: string | undefined;
  readonly #own: Mirror;
  readonly #line: NativeLine;
  #settings: Record<string, string> = {};

  private constructor(line: NativeLine, disk: DiskView, top: string, folder: string, scratch: string) {
    this.#line = line;
    this.disk = disk;
    this.top = top;
    this.scope = pathWithinOnDisk(top, disk.root) ?? '';
    this.#topInWorkspace = pathWithinOnDisk(disk.root, top);
    this.here = wayOnDisk(top, folder);
    this.tree = new Mirror(join(scratch, 'tree'));
    this.#own = new Mirror(join(scratch, 'git'));
  }

  /** `cwd` is absolute in the view, and through no link. */
  static async open(line: NativeLine, disk: DiskView, cwd: string): Promise<Repository> {
    const path = pathWithin(WORKSPACE_MOUNT, cwd);
    const top = path === undefined || !disk.isReadable ? undefined : findTop(disk, disk.onDisk(path));
    if (path === undefined || top === undefined) throw new Refusal(`not a git repository: ${cwd}`);
    const repository = new Repository(line, disk, top, disk.onDisk(path), await line.scratch());
    await repository.#borrow();
    return repository;
  }

  /** Relative to the workspace, or undefined for what lies outside it. */
  inWorkspace(path: string): string | undefined {
    if (this.#topInWorkspace === undefined) return pathWithin(this.scope, path);
    return path === '' ? this.#topInWorkspace : joinPath(this.#topInWorkspace, path);
  }

  isWithheld(path: string): boolean {
    const inWorkspace = this.inWorkspace(path);
    return inWorkspace === undefined || this.disk.isSecret(inWorkspace) || this.disk.isInHome(inWorkspace);
  }

  /** Git takes these files for binary, whatever the repository's own attributes say, and so prints none of their lines. */
  withhold(paths: string[]): void {
    const spelt = (path: string) =>
      path.replaceAll(/[\\*?[]/g, '\\$&').replaceAll(/\s/g, (space) => (space < '\x80' ? '?' : space));
    this.#own.addFile('info/attributes', bytesOfText(paths.map((path) => `/${spelt(path)} -diff\n`).join('')));
  }

  /** Git runs in the script's folder of the mirrored tree, unless the options name another. */
  run(
    args: string[],
    { input, workTree = this.tree.root, cwd = join(this.tree.root, this.here) }: RunOptions = {},
  ): Promise<NativeOutput> {
    const env = {
      ...this.#settings,
      GIT_DIR: this.#own.root,
      GIT_WORK_TREE: workTree,
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_CONFIG_GLOBAL: '/dev/null',
      GIT_OPTIONAL_LOCKS: '0',
    };
    return this.#line.run({ tool: 'git', args, cwd, env, input: input === undefined ? undefined : bytesOfText(input) });
  }

  /** The raw output of a step that has to succeed. */
  async ask(args: string[], options?: RunOptions): Promise<string> {
    return this.#outputOf(await this.run(args, options));
  }

  /** Git's messages name the folders that it was given. */
  shown(raw: string): string {
    return textOfLatin1(raw)
      .replaceAll(withSlashes(this.tree.root), WORKSPACE_MOUNT)
      .replaceAll(withSlashes(this.#own.root), '.git')
      .replaceAll(withSlashes(this.top), WORKSPACE_MOUNT);
  }

  #outputOf({ stdout, stderr, exitCode }: NativeOutput): string {
    if (exitCode !== 0)
      throw new Refusal(
        this.shown(stderr)
          .replace(/^fatal: /, '')
          .trim(),
      );
    return stdout;
  }

  async #borrow(): Promise<void> {
    // These two are all that ever see the real configuration, and neither acts on it.
    const askReal = async (...args: string[]) =>
      this.#outputOf(await this.#line.run({ tool: 'git', args: ['--git-dir=.git', ...args], cwd: this.top }));
    const [places, listed] = await Promise.all([
      askReal('rev-parse', '--path-format=absolute', '--git-dir', '--git-common-dir'),
      askReal('config', '--list', '--null'),
    ]);
    const [own = '', common = ''] = textOfLatin1(places).split('\n');
    const settings = namesOfRaw(listed).map((entry): [string, string] => {
      const [key = '', ...value] = entry.split('\n');
      return [key, value.length > 0 ? value.join('\n') : 'true'];
    });

    const kept = [...settings.filter(([key]) => KEPT_SETTING.test(key)), ...OWN_SETTINGS];
    this.#settings = Object.fromEntries([
      ['GIT_CONFIG_COUNT', String(kept.length)],
      ...kept.flatMap(([key, value], index): [string, string][] => [
        [`GIT_CONFIG_KEY_${index}`, key],
        [`GIT_CONFIG_VALUE_${index}`, value],
      ]),
    ]);
    const format = settings.filter(([key, value]) => FORMAT_SETTING.test(key) && /^\w+$/.test(value));
    const extensions = format.map(([key, value]) => `${key.replace(FORMAT_SETTING, '$1')} = ${value}\n`).join('');
    this.#own.addFile('config', `[core]\nrepositoryformatversion = 1\n[extensions]\n${extensions}`);
    this.#own.addFile('objects/info/alternates', `${common}/objects\n`);
    this.#own.addFolder('info');
    this.tree.addFolder(this.here);
    // On Windows a junction is the only link that needs no privilege, and it can lead only to a folder.
    for (const name of SHARED.filter((wanted) => existsSync(join(common, wanted)))) {
      const [real, borrowed] = [join(common, name), join(this.#own.root, name)];
      if (statSync(real).isDirectory()) symlinkSync(real, borrowed, 'junction');
      else copyFileSync(real, borrowed);
    }

    const indexParts = readdirSync(own).filter((name) => name.startsWith('sharedindex.'));
    for (const name of [...OF_THE_WORKTREE, ...indexParts].filter((wanted) => existsSync(join(own, wanted)))) {
      // Git trusts the index less for files as new as itself, so the copy keeps its time.
      const { atime, mtimeMs } = statSync(join(own, name));
      copyFileSync(join(own, name), join(this.#own.root, name));
      utimesSync(join(this.#own.root, name), atime, Math.floor(mtimeMs / 1000));
    }
    if (own !== common && existsSync(join(own, 'reftable'))) {
      throw new Refusal('a linked worktree with reftable refs cannot be read here. Open the main worktree.');
    }
  }
}

interface RunOptions {
  input?: string;
  workTree?: string;
  cwd?: string;
}

/** Only a `.git` counts, which no script can make. Git's own search would also take any folder that is laid out like one. */
function findTop(disk: DiskView, start: string): string | undefined {
  for (let folder = start; ; folder = dirname(folder)) {
    const path = pathWithinOnDisk(disk.root, folder);
    const found = path === undefined ? existsSync(join(folder, '.git')) : disk.real.list(path).has('.git');
    if (found) return folder;
    if (folder === dirname(folder)) return undefined;
  }
}
