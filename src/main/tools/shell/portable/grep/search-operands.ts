import { messageOf, Refusal } from '../../../../../shared/errors.ts';
import { withSlashes } from '../../../../core/files/disk-paths.ts';
import { FileError } from '../../../../core/files/file-error.ts';
import { splitLines } from '../../../../core/files/lines.ts';
import { pathWithin } from '../../../../core/files/paths.ts';
import { TMP_MOUNT, WORKSPACE_MOUNT } from '../../../../core/files/view.ts';
import type { AllowedOptions } from '../native/allowed-options.ts';
import { Mirror } from '../native/mirror.ts';
import type { NativeCall } from '../native/native-command.ts';
import { sortByPath, STANDARD_INPUT, type Hit } from './hits.ts';
import { searchFolder, type Folder } from './search-folder.ts';
import type { Searcher } from './searcher.ts';

export interface Walk {
  /** Without it, a folder is an error. */
  recursive: boolean;
  /** Makes a folder's links operands too, apart from those in the folders that it turns down by name. */
  followsLinksIn?: ((name: string) => boolean) | undefined;
}

/** Well under what any system lets one command line hold. */
const MAX_PATH_CHARACTERS = 100_000;

/** What `<(...)` becomes. Only the interpreter has these files. */
const SUBSTITUTION = /^\/dev\/fd\/\d+$/;

/** The operand that is searched when none is given. Its files are printed with no `./`. */
export const HERE = '';

function isStandardInput(operand: string): boolean {
  return operand === '-' || operand === '/dev/stdin';
}

async function readOperand({ context, disk }: NativeCall, operand: string): Promise<Buffer> {
  if (SUBSTITUTION.test(operand)) return Buffer.from(await context.fs.readFileBuffer(operand));
  if (!isStandardInput(operand)) return disk().files.read(absolute(context.cwd, operand));
  const { input, args, name } = context;
  if (args.some((arg) => /^(?:-[a-zA-Z]*m|--max-count)/.test(arg))) input.overreadBy = name;
  return input.readAll();
}

/** Hits come in the order of the operands, under the names that are printed. */
export async function searchOperands(
  searcher: Searcher,
  operands: string[],
  walk: Walk,
): Promise<{ hits: Hit[]; sawFolder: boolean }> {
  const { call } = searcher;
  const parts: (Hit[] | { file: string; shown: string })[] = [];
  let mirror: Mirror | undefined;
  let sawFolder = false;

  /** The real file where it is up to date, and otherwise a copy. */
  async function fileFor(resolved: string): Promise<string> {
    const disk = call.disk();
    const path = disk.realPathOf(resolved, 'file');
    if (path !== undefined && !disk.isCovered(path) && !disk.isSecret(path)) return disk.onDisk(path);
    return (mirror ??= await searcher.mirror()).addFile(resolved, disk.files.read(resolved));
  }

  async function add(operand: string, above: string[]): Promise<void> {
    let found;
    try {
      found = call.disk().files.find(absolute(call.context.cwd, operand));
      if (found.kind === 'file') return void parts.push({ file: await fileFor(found.path), shown: operand });
      if (!walk.recursive) throw new FileError('EISDIR', operand);
      call.disk().files.list(found.path);
    } catch (error) {
      const cause =
        error instanceof FileError ? error.reason.replace(/^./, (first) => first.toUpperCase()) : messageOf(error);
      return void searcher.errors.push(`${operand}: ${cause}`);
    }
    const folder = { path: found.path, prefix: operand.replace(/(?<=[^/])$/, '/') };
    if (above.some((path) => pathWithin(folder.path, path) !== undefined)) return;
    sawFolder = true;
    if (folder.path !== '/') {
      const hits = sortByPath(await searchFolder(searcher, folder));
      for (const hit of hits) hit.path = folder.prefix + hit.path;
      parts.push(hits);
    }
    for (const name of foldersApart(call, folder)) await add(folder.prefix + name, above);
    for (const link of walk.followsLinksIn ? linksIn(call, folder, walk.followsLinksIn) : []) {
      await add(link.shown, [...above, link.folder]);
    }
  }

  for (const operand of operands) {
    if (SUBSTITUTION.test(operand)) {
      const file = (mirror ??= await searcher.mirror()).addFile(operand, await readOperand(call, operand));
      parts.push({ file, shown: operand });
    } else if (!isStandardInput(operand)) await add(operand, []);
    else parts.push(await searcher.search('/', ['-'], () => STANDARD_INPUT, [], await readOperand(call, operand)));
  }
  const byFile = await searchFiles(
    searcher,
    parts.flatMap((part) => (Array.isArray(part) ? [] : part)),
  );
  const hits = parts.flatMap((part) => {
    if (Array.isArray(part)) return part;
    const hit = byFile.get(withSlashes(part.file));
    return hit ? { ...hit, path: part.shown } : [];
  });
  return { hits, sawFolder };
}

async function searchFiles(searcher: Searcher, files: { file: string; shown: string }[]): Promise<Map<string, Hit>> {
  const names = new Map(files.map(({ file, shown }) => [withSlashes(file), shown]));
  let characters = 0;
  const batches = Map.groupBy(names.keys(), (file) => Math.floor((characters += file.length) / MAX_PATH_CHARACTERS));
  const byFile = new Map<string, Hit>();
  for (const batch of batches.values()) {
    for (const hit of await searcher.search('/', batch, (file) => names.get(file) ?? '')) byFile.set(hit.path, hit);
  }
  return byFile;
}

/** What a folder leads to without holding it. A search of the whole workspace stays clear of the mounts' servers. */
function foldersApart({ disk }: NativeCall, { path }: Folder): string[] {
  if (path === '/') return [TMP_MOUNT, WORKSPACE_MOUNT].map((mount) => mount.slice(1));
  if (!pathWithin(WORKSPACE_MOUNT, path)) return [];
  const { files } = disk();
  return [...files.list(path, { withMounts: true }).keys()].filter((name) => files.leadsToMount(`${path}/${name}`));
}

function* linksIn(
  call: NativeCall,
  { path, prefix }: Folder,
  enters: (name: string) => boolean,
): Generator<{ shown: string; folder: string }> {
  for (const [name, kind] of call.disk().files.list(path)) {
    if (kind === 'file' || !enters(name)) continue;
    if (kind === 'link') yield { shown: prefix + name, folder: path };
    else yield* linksIn(call, { path: `${path}/${name}`, prefix: `${prefix}${name}/` }, enters);
  }
}

/** Leaves `..` for the view to resolve, after any link before it. */
function absolute(cwd: string, operand: string): string {
  if (operand.includes('\0')) throw new Refusal('a path cannot hold a NUL.');
  return operand.startsWith('/') ? operand : `${cwd}/${operand}`;
}

const MAX_INLINE_PATTERNS = 100;

/** The patterns of `-e` and `-f`, or else the first operand, and the operands that are left. */
export async function takePatterns(
  options: AllowedOptions,
  call: NativeCall,
): Promise<{ patterns: string[]; operands: string[] }> {
  const [first, ...rest] = options.operands;
  if (options.has('regexp', 'file')) {
    const files = await Promise.all(options.values('file').map((file) => readOperand(call, file)));
    const lines = files.flatMap((content) => splitLines(content.toString().replace(/^\uFEFF/, '')));
    const patterns = [...options.values('regexp'), ...lines.map((line) => line.replace(/\r?\n$/, ''))];
    return { patterns, operands: options.operands };
  }
  if (first === undefined) throw new Refusal('give a pattern to search for.');
  return { patterns: [first], operands: rest };
}

/** A long list would not fit on a command line, and an empty one can only be given as a file. */
export async function patternArguments(patterns: string[], { line }: NativeCall): Promise<string[]> {
  if (patterns.length > 0 && patterns.length <= MAX_INLINE_PATTERNS)
    return patterns.map((pattern) => `--regexp=${pattern}`);
  const content = patterns.map((pattern) => `${pattern}\n`).join('');
  return [`--file=${new Mirror(await line.scratch()).addFile('patterns', content)}`];
}
