import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join, posix, resolve } from 'node:path';
import { z } from 'zod';
import { formatBytes } from '../../../shared/bytes.ts';
import { Refusal, unlessThrown } from '../../../shared/errors.ts';
import { filesUnder, pathIn, realPathOf } from '../../platform/config/scopes.ts';
import { readTextFile } from '../../platform/config/text-file.ts';
import { unignoredFiles } from '../files/git.ts';
import type { Repository } from './repository.ts';

export const instructionSchema = z.object({
  /** The folder of the workspace that it governs. It is empty for what goes into every prompt. */
  under: z.string(),
  file: z.string(),
  text: z.string(),
});
export type Instruction = z.infer<typeof instructionSchema>;

/** What the prompt holds is paid for in every call of every agent. Each nested folder may have as much. */
const MAX_INSTRUCTION_BYTES = 256 * 1024;
const MAX_NESTED_FOLDERS = 500;
const MAX_NESTED_BYTES = 8 * 1024 * 1024;
const MAX_IMPORT_DEPTH = 5;
const MAX_IMPORTS = 200;
const LISTING_MS = 10_000;
const MAX_WALKED_ENTRIES = 20_000;

const UNREAD = ['CLAUDE.local.md', '.claude/rules', '.claude/commands'];

const FENCED = /^[ \t]*(`{3,}|~{3,})[^]*?(?:^[ \t]*\1|(?![^]))/gm;
const CODE_SPAN = /``[^\n]*?``|`[^`\n]*`/g;
const IMPORT = /(?<=^|[\s(*_])@((?:\\ |\S){1,1024})/g;

/** Those of the folders from the repository's root down to the workspace. */
export function readStandingInstructions(repository: Repository): Instruction[] {
  return readFolders(repository, repository.folders, '', new Set());
}

export function readInstructions(repository: Repository, environment: NodeJS.ProcessEnv): Instruction[] {
  const seen = new Set<string>();
  const instructions = readFolders(repository, repository.folders, '', seen);
  let room = MAX_NESTED_BYTES;
  for (const [index, under] of nestedFolders(repository.workspace, environment).entries()) {
    const folder = join(repository.workspace, under);
    if (index === MAX_NESTED_FOLDERS || room < 0) {
      const limits = `${MAX_NESTED_FOLDERS} folders and ${formatBytes(MAX_NESTED_BYTES)}`;
      repository.leaveOut(folder, `Nested instructions end at ${limits}, so those after it are left out too.`);
      break;
    }
    const own = readFolders(repository, [folder], under, new Set(seen));
    room -= own.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0);
    instructions.push(...own);
  }
  return instructions;
}

/** What Claude Code would read from the repository's root down to the workspace, and Quarterdeck does not. None is a fault. */
export function unreadInstructions(repository: Repository): { file: string; reason: string }[] {
  return repository.folders.flatMap((folder) => {
    const [agents, claude] = [pathIn(folder, 'AGENTS.md'), pathIn(folder, 'CLAUDE.md')];
    const isPointer = () =>
      realPathOf(agents) === realPathOf(claude) ||
      unlessThrown(() =>
        /^\s*@(?:\.\/)?AGENTS\.md\s*$/i.test(readTextFile(repository.admit(claude), MAX_INSTRUCTION_BYTES)),
      );
    const reasons = UNREAD.map((path) => [join(folder, path), 'Quarterdeck does not read it.'] as const);
    const hidden =
      existsSync(agents) && !isPointer() ? [[claude, 'The AGENTS.md beside it takes its place.'] as const] : [];
    return [...hidden, ...reasons].flatMap(([path, reason]) =>
      existsSync(path) ? { file: repository.nameOf(path), reason } : [],
    );
  });
}

/** A folder comes before those in it. Git knows what is ignored, and without git the search is bounded. */
function nestedFolders(workspace: string, env: NodeJS.ProcessEnv): string[] {
  const patterns = ['AGENTS', 'CLAUDE'].map((name) => `:(glob,icase)**/${name}.md`);
  const files =
    unignoredFiles({ cwd: workspace, env, timeout: LISTING_MS }, patterns) ??
    filesUnder(workspace).take(MAX_WALKED_ENTRIES);
  const folders = [...files]
    .filter((file) => /\/(?:AGENTS|CLAUDE)\.md$/i.test(file))
    .map((file) => posix.dirname(file).replace(/(?:^|\/)\.claude$/, ''));
  return [...new Set(folders)].filter(Boolean).toSorted();
}

/** `seen` holds real paths, so that no file is given twice and no circle of imports is followed. */
function readFolders(repository: Repository, folders: string[], under: string, seen: Set<string>): Instruction[] {
  let room = MAX_INSTRUCTION_BYTES;
  let imports = 0;

  function read(file: string, depth: number): Instruction[] {
    return repository.unlessLeftOut(file, () => {
      const real = repository.admit(file);
      if (seen.has(real)) return [];
      if (!/\.md$/i.test(real) && (depth === 0 || !repository.isInWorkspace(real)))
        throw new Refusal('A link, or an import from above the workspace, may lead only to a Markdown file.');
      if (depth > MAX_IMPORT_DEPTH) throw new Refusal(`Imports go at most ${MAX_IMPORT_DEPTH} files deep.`);
      seen.add(real);
      const text = readTextFile(real, MAX_INSTRUCTION_BYTES).trim();
      if (Buffer.byteLength(text) > room)
        throw new Refusal(`With it the instructions pass ${formatBytes(MAX_INSTRUCTION_BYTES)}. Shorten them.`);
      room -= Buffer.byteLength(text);
      const hasImports =
        depth > 0 ? /\.md$/i.test(real) : [file, real].some((path) => /^claude\.md$/i.test(basename(path)));
      const imported = (hasImports ? importsOf(text, dirname(real), repository.userFolder) : []).flatMap((target) => {
        if (++imports <= MAX_IMPORTS) return read(target, depth + 1);
        throw new Refusal(`It has more than ${MAX_IMPORTS} imports. Remove some.`);
      });
      return text ? [{ under, file: repository.nameOf(file), text }, ...imported] : [];
    });
  }

  return folders.flatMap((folder) => {
    const agents = pathIn(folder, 'AGENTS.md');
    const files = existsSync(agents)
      ? [agents]
      : [folder, join(folder, '.claude')].map((one) => pathIn(one, 'CLAUDE.md'));
    return files.filter((file) => existsSync(file)).flatMap((file) => read(file, 0));
  });
}

/** An `@word` outside code is an import only if it names a file, since it may as well be a package or a person. */
function importsOf(text: string, folder: string, userFolder: string): string[] {
  const words = [...text.replaceAll(FENCED, '').replaceAll(CODE_SPAN, '').matchAll(IMPORT)].map(
    ([, word = '']) => word,
  );
  return [...new Set(words)].flatMap((word) => {
    const path = word.replaceAll('\\ ', ' ').replace(/^~(?=\/)/, () => userFolder);
    const readings = [path, path.replace(/#.*|[.,;:!?)*_]+$/, '')].map((reading) => resolve(folder, reading));
    return readings.find((file) => unlessThrown(() => statSync(file).isFile())) ?? [];
  });
}
