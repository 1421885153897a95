import type { Task } from '../task.ts';
import { changedPaths, type Work } from '../work.ts';
import { judged, skipped, textIn, type Finding } from './check.ts';

const linesOf = (text: string) => (text === '' ? [] : text.replace(/\n$/, '').split('\n'));

/** Blames the task only for what it took past a limit, never for what was already too long. */
export function checkSizes({ maxFileLines, maxFunctionLines }: Task, work: Work): Finding {
  const sources = changedPaths(work)
    .filter(isSource)
    .map((path) => ({ path, ...work.changes.get(path) }));
  const deleted = sources.filter(({ version }) => !version).map(({ base }) => textIn(base));
  const written = sources.filter(({ version }) => version);
  if (written.length === 0) return skipped('no source file was written');

  const longFunctions = (path: string, text: string) =>
    functionsIn(path, text).filter(({ lines }) => lines > maxFunctionLines);
  // A function that was too long before may have moved to another file.
  const excused = sources.flatMap(({ path, base }) => longFunctions(path, textIn(base)).map(({ name }) => name));
  const isExcused = (name: string) => excused.includes(name) && excused.splice(excused.indexOf(name), 1).length > 0;

  const faults = written.flatMap(({ path, base, version }) => {
    const text = textIn(version);
    const { length } = linesOf(text);
    const isTooLong =
      length > maxFileLines && linesOf(base ? textIn(base) : renamedFrom(text, deleted)).length <= maxFileLines;
    return [
      ...(isTooLong ? [`${path} has ${length} lines (limit ${maxFileLines})`] : []),
      ...longFunctions(path, text)
        .filter(({ name }) => !isExcused(name))
        .map(({ name, line, lines }) => `${path}:${line} ${name} has ${lines} lines (limit ${maxFunctionLines})`),
    ];
  });
  return judged(faults, 'too long', 'no file or function grew past its limit');
}

/** The deleted text that most of this one comes from, if there is one. */
function renamedFrom(text: string, deleted: string[]): string {
  const lines = new Set(linesOf(text));
  const shared = (other: string) => [...new Set(linesOf(other))].filter((line) => lines.has(line)).length;
  return deleted.find((other) => other === text) ?? deleted.find((other) => shared(other) > lines.size / 2) ?? '';
}

interface FunctionSpan {
  name: string;
  line: number;
  lines: number;
}

interface Language {
  /** Comments and strings. */
  inert: RegExp;
  /** A function's first line. One of its groups is the name. */
  header: RegExp;
  block: 'braces' | 'indent';
}

const MAX_SOURCE_CHARACTERS = 1024 * 1024;
const MAX_HEADER_CHARACTERS = 400;
const MAX_SIGNATURE_LINES = 40;
/** A brace that opens a type is matched together with the sign before it, so that it is not taken for a function's body. */
const MARKS = /(?:[:|&,] |<|extends |interface|struct)\{|[{}[\]();]/g;

const anyOf = (flags: string, ...parts: RegExp[]) => new RegExp(parts.map(({ source }) => source).join('|'), flags);
const COMMENT = /\/\/.*|\/\*[^]*?(?:\*\/|$)/;
const TRIPLE = /"""[^]*?"""|'''[^]*?'''/;
const QUOTED = /"(?:\\.|[^"\\\n])*"?|(?<!\\)'(?:\\.|[^'\\\n])*'/;
const BACKTICKS = /(?<!\\)`(?:\\[^]|[^`\\])*`/;
const REGEX_LITERAL = /(?<=[=(,:] ?)\/(?:\\.|[^/\\\n])+\//;
const RUST_STRING = /\br(#+)"[^]*?"\1|"(?:\\[^]|[^"\\])*"|'(?:\\[^']*|[^'\\])'/;

const KEYWORD = /\b(?:function|func|fun|def)\b\*?\s*(?:\([^()]*\)\s*|<[^()]*>\s*)?([\w$.]+)\s*[(<[]/;
const ASSIGNED =
  /(?<![\w$])([\w$]+)\s*(?::[^=]+)?=\s*(?:async\s+)?(?:function\b|(?:(?:<[^()]*>)?\(.*\)(?::[^=]+)?|[\w$]+)\s*=>\s*\{)/;
const METHOD =
  /^(?![?:]|async \(|(?:if|else|for|foreach|while|do|switch|when|try|catch|return|await|new|throw|using|lock|synchronized)\b)(?!.*\b(?:class|record|interface|struct)\b)(?:[\w$<>[\],.*&:?]+ +)*[*&#]*([\w$:~]+) ?(?:<[^()]*>)?\(/;

const braces = (header: RegExp, ...inert: RegExp[]): Language => ({
  header,
  inert: anyOf('g', COMMENT, ...inert),
  block: 'braces',
});
const LANGUAGES: [RegExp, Language][] = [
  [/\.rs$/i, braces(/\bfn\s+(\w+)/, RUST_STRING)],
  [/\.(?:go|kts?|swift|scala|php)$/i, braces(KEYWORD, TRIPLE, QUOTED, /`[^`]*`/)],
  [/\.[cm]?[jt]sx?$/i, braces(anyOf('', KEYWORD, ASSIGNED, METHOD), QUOTED, BACKTICKS, REGEX_LITERAL)],
  [/\.(?:java|cs|dart|[ch]|cc|[ch]pp)$/i, braces(METHOD, TRIPLE, QUOTED)],
  [
    /\.(?:py|rb)$/i,
    { header: /^(?:async )?def ([\w.?!]+)/, inert: anyOf('g', /#.*/, TRIPLE, QUOTED), block: 'indent' },
  ],
];

const languageOf = (path: string) => LANGUAGES.find(([extension]) => extension.test(path))?.[1];

function isSource(path: string): boolean {
  return languageOf(path) !== undefined;
}

/** The named functions of a source file, found by their shape and not by a parser. */
export function functionsIn(path: string, source: string): FunctionSpan[] {
  const language = languageOf(path);
  if (!language || source.length > MAX_SOURCE_CHARACTERS) return [];
  const lines = source.replaceAll(language.inert, (text) => text.replaceAll(/[^\n]/g, ' ')).split('\n');
  const lastLineOf = language.block === 'braces' ? bracedBlocks(lines) : indentedBlocks(lines);
  return lines.flatMap((text, index) => {
    const header = text.trim().replaceAll(/\s+/g, ' ').slice(0, MAX_HEADER_CHARACTERS);
    const name = language.header.exec(header)?.slice(1).find(Boolean);
    const last = name === undefined ? undefined : lastLineOf(index, name);
    return name === undefined || last === undefined ? [] : { name, line: index + 1, lines: last - index + 1 };
  });
}

/** A body is the first brace outside parentheses. A declaration or a call ends before it has one. */
function bracedBlocks(lines: string[]): (first: number, name: string) => number | undefined {
  const closingLine = new Map<string, number>();
  const open: string[] = [];
  for (const [index, text] of lines.entries()) {
    for (const { 0: brace, index: column } of text.matchAll(/[{}]/g)) {
      if (brace === '{') open.push(`${index}:${column}`);
      else closingLine.set(open.pop() ?? '', index);
    }
  }
  return (first, name) => {
    const signature = lines.slice(first, first + MAX_SIGNATURE_LINES);
    let from = signature[0]?.indexOf(name) ?? 0;
    let depth = 0;
    let hasBounds = false;
    for (const [index, text] of signature.entries()) {
      hasBounds ||= /^\s*where\b/.test(text);
      if (depth === 0 && index > 0 && !hasBounds && !/^\s*(?:\{|throws\b|->)/.test(text)) break;
      for (const { 0: mark, index: at } of text.slice(from, MAX_HEADER_CHARACTERS).matchAll(MARKS)) {
        if (depth === 0 && mark === ';') return undefined;
        if (depth === 0 && mark === '{') return closingLine.get(`${first + index}:${from + at}`);
        if (mark !== ';') depth += ')]}'.includes(mark) ? -1 : 1;
      }
      if (depth < 0) break;
      from = 0;
    }
    return undefined;
  };
}

function indentedBlocks(lines: string[]): (first: number) => number {
  const indents = lines.map((text) => text.search(/\S/));
  return (first) => {
    const own = indents[first] ?? 0;
    let last = first;
    for (let index = first + 1; index < lines.length; index++) {
      const [text = '', indent = -1] = [lines[index], indents[index]];
      if (indent < 0) continue;
      if (indent === own && /^\s*end\s*$/.test(text)) return index;
      if (indent < own || (indent === own && !/^\s*(?:\)|rescue\b|ensure\b)/.test(text))) break;
      last = index;
    }
    return last;
  };
}
