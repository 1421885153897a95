import { textOfLatin1 } from '../../lossless-text.ts';
import type { Printed } from '../commands/command.ts';
import type { AllowedOptions } from '../native/allowed-options.ts';
import { rawOfText } from '../native/native-line.ts';
import type { Searcher } from './searcher.ts';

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

/** With these options, the output names the file of each line, whatever the command asked to see. */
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

/** Sorts folder by folder, as `rg --sort path` does. */
export function sortByPath(hits: Hit[]): Hit[] {
  return hits
    .map((hit) => ({ hit, key: hit.path.replaceAll('/', '\0') }))
    .sort((one, other) => (one.key < other.key ? -1 : 1))
    .map(({ hit }) => hit);
}

export interface Layout {
  report: Report;
  names: boolean;
  numbers: boolean;
  heading: boolean;
  /** A NUL follows each name. */
  nullAfterName: boolean;
  /** The line between groups of context, or '' for none. */
  gap: string;
}

const NUMBER = /^\d+/;

export function printHits(hits: Hit[], layout: Layout): string {
  const { report, names, heading, gap } = layout;
  const between = report !== 'lines' ? '' : heading && names ? '\n' : gap;
  return textOfLatin1(hits.map((hit) => printHit(hit, layout)).join(between));
}

function printHit(
  { path, lines, binaryNote }: Hit,
  { report, names, numbers, heading, nullAfterName, gap }: Layout,
): string {
  const name = rawOfText(path);
  const label = (mark: string) => name + (nullAfterName ? '\0' : mark);
  if (report === 'name') return label('\n');
  if (report === 'count') return (names ? label(':') : '') + lines.join('');

  let printed = names && heading && lines.length > 0 ? label('\n') : '';
  for (const line of lines) {
    const markAt = NUMBER.exec(line)?.[0].length ?? 0;
    if (line === '') printed += gap;
    else printed += (names && !heading ? label(line.charAt(markAt)) : '') + (numbers ? line : line.slice(markAt + 1));
  }
  return binaryNote ? `${printed}${names ? `${name}: ` : ''}${binaryNote}\n` : printed;
}

/** Both tools exit 0 for a match, 1 for none and 2 for an error, which under `-q` gives way to a match. */
export function outcomeOf(
  tool: string,
  { errors, notes }: Searcher,
  options: AllowedOptions,
  stdout: string,
  matched: boolean,
): Printed {
  const quiet = options.has('quiet');
  const messages = options.has('no-messages') ? [] : [...errors, ...notes];
  return {
    stdout: quiet ? '' : stdout,
    stderr: messages.map((message) => `${tool}: ${message}\n`).join(''),
    exitCode: errors.length > 0 && !(quiet && matched) ? 2 : Number(!matched),
  };
}
