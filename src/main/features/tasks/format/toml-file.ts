import { parse, TomlError } from 'smol-toml';
import { Refusal } from '../../../../shared/errors.ts';
import { formatProblem } from '../../../../shared/problems.ts';
import { firstError, sectionSchema, type FileLocation } from '../../../platform/config/fields.ts';

/** This much text may be parsed again to find the lines of one file's problems. Past it, their lines are guessed. */
const MAX_REPARSED_CHARACTERS = 1_000_000;
const MAX_DEPTH = 32;
const PASTING_SLIPS: [RegExp, string][] = [
  [/^\s*```/, 'Remove the Markdown fence around it.'],
  [/[“”‘’]/, 'Use straight quotes.'],
  [/[\u00a0\u202f\u200b]/, 'The line has a no-break or invisible space. Type a plain one.'],
];

/** Parses a file, and gives its tables with the location that collects its problems. */
export function openToml(source: string, file: string): { data: Record<string, unknown>; location: FileLocation } {
  const text = source
    .toWellFormed()
    .replace(/^\uFEFF/, '')
    .replaceAll(/\r\n?/g, '\n');
  try {
    return {
      data: parse(text, { maxDepth: MAX_DEPTH }),
      location: { file, path: [], problems: [], lineOf: lineFinder(text) },
    };
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const cause = error.message.split('\n')[0]?.replace('Invalid TOML document: ', '');
    if (cause?.includes('excessively nested'))
      throw new Refusal(`${file}:${error.line}: error: This nests more than ${MAX_DEPTH} levels deep. Flatten it.`);
    const line = text.split('\n')[error.line - 1] ?? '';
    throw new Refusal(
      formatProblem({
        severity: 'error',
        file,
        line: error.line,
        message: `This is not valid TOML: ${cause}, at column ${error.column}.`,
        suggestion: PASTING_SLIPS.find(([slip]) => slip.test(line))?.[1] ?? 'Correct it there.',
      }),
    );
  }
}

/** Refuses with every error at once. Otherwise gives the warnings. */
export function warningsOf({ problems }: FileLocation): string[] {
  const lines = problems.toSorted((one, other) => one.line - other.line).map(formatProblem);
  if (firstError(problems)) throw new Refusal(lines.join('\n'));
  return lines;
}

/** The parser keeps no positions, so this misspells each occurrence of a key in turn until the key vanishes from the result. */
function lineFinder(text: string): FileLocation['lineOf'] {
  let allowance = MAX_REPARSED_CHARACTERS;
  return function lineOf(path): number {
    const key = path.at(-1);
    if (key === undefined) return 1;
    if (typeof key === 'string' && key !== '') {
      for (let at = text.indexOf(key); at >= 0; at = text.indexOf(key, at + key.length)) {
        if (!/^["']?\s*[=.\]]/.test(text.slice(at + key.length, at + key.length + 80))) continue;
        allowance -= text.length;
        if (allowance < 0 || !holds(`${text.slice(0, at)}_${text.slice(at)}`, path))
          return text.slice(0, at).split('\n').length;
      }
    }
    return lineOf(path.slice(0, -1));
  };
}

function holds(text: string, path: FileLocation['path']): boolean {
  try {
    return path.reduce<unknown>((table, key) => sectionSchema.safeParse(table).data?.[key], parse(text)) !== undefined;
  } catch {
    return true;
  }
}
