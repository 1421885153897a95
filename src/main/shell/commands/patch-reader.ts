import type { StructuredPatchHunk } from 'diff';
import { Refusal } from '../../../shared/errors.ts';
import { textOfLatin1 } from '../lossless-text.ts';
import { linesOf, withoutEscapes } from './text.ts';

/** A name is null on the side where the file does not exist. */
export interface FilePatch {
  from: string | null;
  to: string | null;
  mode?: number;
  oldMode?: number;
  isRename?: boolean;
  hunks: StructuredPatchHunk[];
}

const HUNK_HEADER = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const GIT_HEADER = /^diff --git ("[^"]+"|a\/.+?|\S+) ("[^"]+"|b\/.+|\S+)$/;

/**
 * Reads a unified diff, with one byte in each character. The library's own reader knows nothing of git's headers, and
 * rejects a hunk whose header miscounts its lines, as those that models write often do.
 */
export function readPatch(text: string): FilePatch[] {
  const lines = linesOf(text.replace(/^\xef\xbb\xbf/, ''));
  const patches: FilePatch[] = [];
  const startsFile = (at: number) => lines[at]?.startsWith('--- ') && lines[at + 1]?.startsWith('+++ ');
  // Inside a hunk, the same two lines can remove `-- a` and add `++ b`.
  const endsHunk = (at: number) => (startsFile(at) && lines[at + 2]?.startsWith('@@')) || isSignature(lines, at);
  let afterGitHeader = false;

  for (let at = 0; at < lines.length; at++) {
    const line = lines[at]?.replace(/\r$/, '') ?? '';
    const patch = patches.at(-1);
    const [, gitFrom, gitTo] = GIT_HEADER.exec(line) ?? [];
    if (gitFrom && gitTo) {
      patches.push({ from: nameOf(gitFrom), to: nameOf(gitTo), hunks: [] });
      afterGitHeader = true;
    } else if (startsFile(at)) {
      const names = { from: nameOf(line.slice(4)), to: nameOf(lines[++at]?.slice(4) ?? '') };
      if (patch && afterGitHeader) Object.assign(patch, names);
      else patches.push({ ...names, hunks: [] });
      afterGitHeader = false;
    } else if (line.startsWith('@@')) {
      const start = at;
      while (/^(?:[-+ \\]|\r?$)/.test(lines[at + 1] ?? 'end') && !endsHunk(at + 1)) at++;
      if (!patch) patches.push({ from: '', to: '', hunks: [] });
      patches.at(-1)?.hunks.push(readHunk(line, lines.slice(start + 1, at + 1), start + 1));
    } else if (/^(?:GIT binary patch|Binary files |copy from |new file mode 1[26]0000)/.test(line)) {
      throw new Refusal(`line ${at + 1}: binary files, copies, links and submodules cannot be patched here.`);
    } else if (patch && afterGitHeader) readGitLine(line, patch);
    else if (patch?.hunks.length && /^[-+](?!- $)/.test(line)) {
      throw new Refusal(`line ${at + 1} is outside any hunk. Each line of a hunk must start with a space, - or +.`);
    }
  }
  if (patches.length === 0) throw new Refusal('the input is not a unified diff. To replace exact text, use edit.');
  return patches;
}

/** `git format-patch` ends with "-- " and git's version. */
function isSignature(lines: string[], at: number): boolean {
  return lines[at] === '-- ' && /^\d/.test(lines[at + 1] ?? '');
}

function readGitLine(line: string, patch: FilePatch): void {
  const [, which, mode] = /^(old|new|new file|deleted file) mode 100(\d{3})$/.exec(line) ?? [];
  if (mode) patch[which?.startsWith('new') ? 'mode' : 'oldMode'] = parseInt(mode, 8);
  if (which === 'new file') patch.from = null;
  if (which === 'deleted file') patch.to = null;
  if (line.startsWith('rename from ')) patch.isRename = true;
}

function readHunk(header: string, body: string[], lineNumber: number): StructuredPatchHunk {
  const [, oldStart, statedOldLines = '1', newStart] = HUNK_HEADER.exec(header) ?? [];
  if (!oldStart)
    throw new Refusal(`line ${lineNumber}: a hunk starts as "@@ -12,3 +12,4 @@". Without line numbers, use edit.`);
  const countWithout = (sign: string) => body.filter((line) => !line.startsWith(sign) && !line.startsWith('\\')).length;
  // An empty line is context that has lost its space, unless it only sets the hunk apart from what follows.
  while (/^[ \t\r]*$/.test(body.at(-1) ?? 'end') && countWithout('+') > Number(statedOldLines)) body.pop();
  const [oldLines, newLines] = [countWithout('+'), countWithout('-')];
  return {
    // The library counts an empty side from the line after it.
    oldStart: Number(oldStart) + (oldLines === 0 ? 1 : 0),
    newStart: Number(newStart) + (newLines === 0 ? 1 : 0),
    oldLines,
    newLines,
    lines: body.map((line) => (/^\r?$/.test(line) ? ` ${line}` : line)),
  };
}

function nameOf(header: string): string | null {
  const name = header.replace(/\t.*|\r$/s, '');
  if (name === '/dev/null') return null;
  return textOfLatin1(name.startsWith('"') ? withoutEscapes(name.slice(1, -1)) : name);
}
