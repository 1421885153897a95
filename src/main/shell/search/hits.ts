import { textOfLatin1 } from '../lossless-text.ts';

/** What ripgrep says about each file: its lines, a count, or only its name. */
export type Report = 'lines' | 'count' | 'name';

export interface Hit {
  path: string;
  /** Raw, each beginning with its number. An empty one stands for a gap between groups of context. For a count, the count. */
  lines: string[];
  /** Ripgrep's words, if it stopped at binary content. */
  binaryNote?: string;
}

export const STANDARD_INPUT = '<stdin>';

/** With these, the output says whose each line is, whatever the command asked to see. */
export const FRAMING = ['--null', '--with-filename', '--line-number', '--no-heading', '--color=never'];

const GAP = /--(?:\r?\n|\0)/y;
const PATH = /([^\0]*?)(?:\0|: ((?:binary file matches|WARNING: stopped searching binary file).*)\n)/y;

/** `output` is raw. No path in it begins with a dash. */
export function readHits(output: string, report: Report, terminator: string): Hit[] {
  const hits: Hit[] = [];
  let hit: Hit | undefined;
  let prefix = '';
  for (let at = 0; at < output.length;) {
    if (output[at] === '-') {
      GAP.lastIndex = at;
      if (!GAP.test(output)) break;
      hit?.lines.push('');
      at = GAP.lastIndex;
      continue;
    }
    if (!hit || !output.startsWith(prefix, at)) {
      PATH.lastIndex = at;
      const [, path, binaryNote] = PATH.exec(output) ?? [];
      if (path === undefined) break;
      if (!hit || prefix !== `${path}\0`) hits.push((hit = { path: textOfLatin1(path), lines: [] }));
      prefix = `${path}\0`;
      if (binaryNote) {
        hit.binaryNote = binaryNote;
        at = PATH.lastIndex;
        continue;
      }
    }
    at += prefix.length;
    if (report === 'name') continue;
    const end = output.indexOf(terminator, at) + 1 || output.length;
    hit.lines.push(output.slice(at, end));
    at = end;
  }
  for (const { lines } of hits) if (lines.at(-1) === '') lines.pop();
  return hits;
}

/** As `rg --sort path` does: folder by folder. */
export function sortByPath(hits: Hit[]): Hit[] {
  return hits
    .map((hit) => ({ hit, key: hit.path.replaceAll('/', '\0') }))
    .sort((one, other) => (one.key < other.key ? -1 : 1))
    .map(({ hit }) => hit);
}
