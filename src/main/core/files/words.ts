import { diffIndices } from 'node-diff3';
import { bytesIn, mergeFavouringOurs, mergeLines, type Clash } from './three-way.ts';
import type { Version } from './version.ts';

// Lines in conflict, compared word by word. An apply never merges this finely, since two edits of one line may not work together.

/** The comparison takes time with the square of this, so longer clashes are left as lines. */
const MAX_WORDS = 2000;

/** Lines are byte text, so any byte past ASCII may be part of a letter. */
const wordsOf = (lines: string[]) => lines.join('').match(/[\w\u0080-\u00FF]+|[^\S\n]+|[^]/g) ?? [];
const fit = (...sides: string[][]) => sides.every(({ length }) => length <= MAX_WORDS);

/** Both sides' edits, which may touch but not overlap. */
function mergeWords(clash: Clash): string | undefined {
  const [base, ours, theirs] = [wordsOf(clash.base), wordsOf(clash.ours), wordsOf(clash.theirs)];
  if (!fit(base, ours, theirs)) return undefined;
  const edits = [ours, theirs]
    .flatMap((side) => diffIndices(base, side))
    .map(({ buffer1: [start, length], buffer2Content }) => ({ start, end: start + length, words: buffer2Content }))
    .toSorted((one, other) => one.start - other.start || one.end - other.end);
  let [text, at] = ['', 0];
  for (const { start, end, words } of edits) {
    if (start < at) return undefined;
    text += [...base.slice(at, start), ...words].join('');
    at = end;
  }
  return text + base.slice(at).join('');
}

/** As `mergeFavouringOurs`, but edits to different words of a line are both kept. */
export function mergeWithinLines(base: Version | null, ours: Version | null, theirs: Version | null): Version | null {
  const byLines = mergeFavouringOurs(base, ours, theirs);
  const areFiles = base?.kind === 'file' && ours?.kind === 'file' && theirs?.kind === 'file';
  const merge = areFiles && mergeLines(base.content, ours.content, theirs.content);
  if (!merge || !byLines) return byLines;
  const parts = merge.regions.flatMap((part) => (typeof part === 'string' ? part : (mergeWords(part) ?? part.ours)));
  return { ...byLines, content: bytesIn(merge.style, parts.join('')) };
}

/** Whether our lines have every phrase that theirs added, and lack every phrase that theirs removed. Spaces do not count. */
export function holdsTheirEdit(clash: Clash): boolean {
  const visible = (lines: string[]) => wordsOf(lines).filter((word) => /[^ \t\r\n]/.test(word));
  const [base, ours, theirs] = [visible(clash.base), visible(clash.ours), visible(clash.theirs)];
  if (!fit(base, ours, theirs)) return false;
  const count = (words: string[], phrase: string[]) =>
    words.filter((_, start) => phrase.every((word, index) => words[start + index] === word)).length;
  const edits = diffIndices(base, theirs);
  return (
    edits.length > 0 &&
    edits.every(
      ({ buffer1Content: removed, buffer2Content: added }) =>
        (added.length === 0 || count(ours, added) >= count(theirs, added)) &&
        (removed.length === 0 || count(ours, removed) <= count(theirs, removed)),
    )
  );
}
