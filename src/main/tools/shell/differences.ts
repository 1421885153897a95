import { diffArrays } from 'diff';
import { Refusal } from '../../../shared/errors.ts';
import { splitLines } from '../../core/files/lines.ts';

const MAX_COMPARISON_MS = 20_000;
const RARE_LINE_COUNT = 5;

/** Lines keep their ends. Positions count from 0, and an end is the line after the last. */
export interface Differences {
  before: string[];
  after: string[];
  changes: Change[];
}

interface Change {
  beforeStart: number;
  beforeEnd: number;
  afterStart: number;
  afterEnd: number;
}

/** Two lines are the same if `essenceOf` makes them so. */
export function findDifferences(
  one: string,
  other: string,
  essenceOf: (line: string) => string,
  timeout = MAX_COMPARISON_MS,
): Differences {
  const [before, after] = [splitLines(one), splitLines(other)];
  const parts = diffArrays(before.map(essenceOf), after.map(essenceOf), { timeout });
  if (!parts) throw new Refusal('the files differ too much to be compared line by line. Use cmp, or sort and comm.');
  const changes: Change[] = [];
  let [beforeAt, afterAt] = [0, 0];
  let open: Change | undefined;
  for (const { added, removed, count } of parts) {
    if (!added && !removed) open = undefined;
    else if (!open) changes.push((open = { beforeStart: beforeAt, beforeEnd: 0, afterStart: afterAt, afterEnd: 0 }));
    if (!added) beforeAt += count;
    if (!removed) afterAt += count;
    if (open) Object.assign(open, { beforeEnd: beforeAt, afterEnd: afterAt });
  }
  return { before, after, changes };
}

/**
 * False if another diff program could pair the lines otherwise: a changed line is also in the other file, or only common
 * lines, which GNU's may leave unpaired, lie between two changes.
 */
export function isOnlyAnswer({ before, after, changes }: Differences, essenceOf: (line: string) => string): boolean {
  const [inBefore, inAfter] = [Map.groupBy(before, essenceOf), Map.groupBy(after, essenceOf)];
  const count = (side: Map<string, string[]>, line: string) => side.get(essenceOf(line))?.length ?? 0;
  const isRare = (line: string) => Math.max(count(inBefore, line), count(inAfter, line)) <= RARE_LINE_COUNT;
  return changes.every(
    ({ beforeStart, beforeEnd, afterStart, afterEnd }, index) =>
      !before.slice(beforeStart, beforeEnd).some((line) => count(inAfter, line)) &&
      !after.slice(afterStart, afterEnd).some((line) => count(inBefore, line)) &&
      (index === 0 || before.slice(changes[index - 1]?.beforeEnd, beforeStart).some(isRare)),
  );
}

export function normalFormat({ before, after, changes }: Differences): string {
  const range = (start: number, end: number) => (end - start > 1 ? `${start + 1},${end}` : end);
  return changes
    .map(({ beforeStart, beforeEnd, afterStart, afterEnd }) => {
      const removed = marked('< ', before.slice(beforeStart, beforeEnd));
      const added = marked('> ', after.slice(afterStart, afterEnd));
      const title = `${range(beforeStart, beforeEnd)}${removed ? (added ? 'c' : 'd') : 'a'}${range(afterStart, afterEnd)}`;
      return `${title}\n${removed}${removed && added && '---\n'}${added}`;
    })
    .join('');
}

export function unifiedFormat({ before, after, changes }: Differences, context: number): string {
  const range = (start: number, end: number) =>
    end - start === 1 ? end : `${end > start ? start + 1 : start},${end - start}`;
  let text = '';
  let body = '';
  let first: Change | undefined;
  for (const [index, change] of changes.entries()) {
    const { beforeStart, beforeEnd, afterStart, afterEnd } = change;
    first ??= change;
    body += marked('-', before.slice(beforeStart, beforeEnd)) + marked('+', after.slice(afterStart, afterEnd));
    const next = changes[index + 1];
    if (next && next.beforeStart - beforeEnd <= 2 * context) {
      body += marked(' ', before.slice(beforeEnd, next.beforeStart));
      continue;
    }
    const lead = before.slice(Math.max(first.beforeStart - context, 0), first.beforeStart);
    const trail = before.slice(beforeEnd, beforeEnd + context);
    const from = range(first.beforeStart - lead.length, beforeEnd + trail.length);
    const to = range(first.afterStart - lead.length, afterEnd + trail.length);
    text += `@@ -${from} +${to} @@\n${marked(' ', lead)}${body}${marked(' ', trail)}`;
    [body, first] = ['', undefined];
  }
  return text;
}

function marked(mark: string, lines: string[]): string {
  return lines.map((line) => mark + (line.endsWith('\n') ? line : `${line}\n\\ No newline at end of file\n`)).join('');
}
