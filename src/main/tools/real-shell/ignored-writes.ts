import { posix } from 'node:path';
import { listFiles } from '../../../shared/format.ts';
import { foldersAbove, pathWithin } from '../../core/files/paths.ts';
import { WORKSPACE_MOUNT } from '../../core/files/view.ts';

// A build's output needs no remark. A file that an agent wrote by hand does, or it would report an edit that nobody gets.

const WRITTEN_BY_HAND =
  /(?:>\|?|\b(?:edit|tee)\s+(?:-[\w-]+\s+)*|\bsed\s+-i\b[^\n;|&]*\s)[ \t]*(?:'([^'\n]+)'|"([^"\n]+)"|([^\s'"<>|&;()]+))/g;
const MAX_NAMED_FILES = 5;

/**
 * For the files that `script` names as it writes them, and that lie in the `output` that it left. `folders` are those that it
 * started and ended in.
 */
export function ignoredWritesNote(script: string, folders: string[], output: string[]): string | undefined {
  if (output.length === 0) return undefined;
  const named = [...script.matchAll(WRITTEN_BY_HAND)].map(([, single, double, bare]) => single ?? double ?? bare ?? '');
  const paths = named.flatMap((name) =>
    folders.flatMap((folder) => pathWithin(WORKSPACE_MOUNT, posix.resolve(folder, name)) ?? []),
  );
  const roots = new Set(output);
  const ignored = [...new Set(paths)].filter((path) => [path, ...foldersAbove(path)].some((one) => roots.has(one)));
  if (ignored.length === 0) return undefined;
  const names = listFiles(ignored, MAX_NAMED_FILES);
  return `Not staged, being ignored by git or secret-looking: ${names}. Later scripts see what was written there, but Apply never brings it to the person's folder.`;
}
