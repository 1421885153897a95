import {
  Composer,
  isDocument,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  visit,
  type CST,
  type Document,
  type YAMLError,
} from 'yaml';
import { messageOf } from '../../../shared/errors.ts';
import { formatNumber } from '../../../shared/format.ts';
import type { Problem } from '../../../shared/problems.ts';

export interface Frontmatter {
  data: unknown;
  /** Trimmed. */
  body: string;
  /** The line in the file of that key or item, else of its nearest parent. */
  lineOf(path: readonly PropertyKey[]): number;
  bodyLine: number;
}

interface Parsed {
  frontmatter: Frontmatter | undefined;
  problems: Problem[];
  /** The text with the quotes that it lacks, where those are what kept it from being read. */
  quoted?: string;
}

type Fault = Pick<Problem, 'line' | 'message' | 'suggestion'> & { quoted?: string };

const MAX_ALIASES = 100;
const MAX_DEPTH = 32;
const MAX_KEYS = 2000;
const MAX_FAULTS = 20;
const FENCE = /^---\s*$/;
const INDENT_AND_KEY = /^[\s-]*(?:[\w.-]+:\s*)?/;
const KEY_AND_PLAIN_VALUE = /^(\s*(?:- +)?[\w.-]+: +)([^\s"'|>#].*)$/;
/** Text that YAML takes for syntax: it opens with a placeholder or a reserved sign, or holds a colon. */
const NEEDS_QUOTES = /^(?:\{\{|[@`%*])|^[^{[].*:(?: |$)|^\[[^\]]*\]\s*[^\s#]/;

const REMEDIES: Partial<Record<YAMLError['code'], string>> = {
  TAB_AS_INDENT: 'Indent with spaces, not tabs.',
  DUPLICATE_KEY: 'Keep one of the two.',
  BAD_INDENT: 'Line it up with the keys beside it, and close any open bracket above it.',
  MISSING_CHAR: 'Close any open quote or bracket, and write each entry as `key: value`.',
};

/** Splits a Markdown file into its `---`-fenced YAML and its body. With no fence, all of it is body. */
export function parseFrontmatter(file: string, text: string): Parsed {
  const lines = text.replace(/^\uFEFF/, '').split(/\r\n?|\n/);
  const refuse = (faults: Fault[]): Parsed => ({
    frontmatter: undefined,
    problems: faults.map(({ line, message, suggestion }) => ({ severity: 'error', file, line, message, suggestion })),
    ...(faults[0]?.quoted && {
      quoted: lines.map((own, index) => faults.find(({ line }) => line === index + 1)?.quoted ?? own).join('\n'),
    }),
  });

  const open = lines.findIndex((line) => line.trim() !== '');
  if (!FENCE.test(lines[open]?.trim() ?? '')) {
    return { frontmatter: { data: {}, lineOf: () => 1, ...bodyFrom(lines, 0) }, problems: [] };
  }
  const close = lines.findIndex((line, index) => index > open && FENCE.test(line));
  if (close < 0) {
    const suggestion = 'Put a line of `---` after the last key.';
    return refuse([{ line: open + 1, message: 'The frontmatter is never closed.', suggestion }]);
  }

  const lineCounter = new LineCounter();
  const source = lines
    .slice(open + 1, close)
    .map(withPlainSpaces)
    .join('\n');
  const document = parseWithinLimits(source, lineCounter);
  if (!isDocument(document)) return refuse([{ ...document, line: open + 1 + document.line }]);
  const lineAt = (offset: number) => open + 1 + lineCounter.linePos(offset).line;
  try {
    const faults = faultsOf(document, lines, lineAt);
    if (faults.length > 0) return refuse(faults);
    const data: unknown = document.toJS({ maxAliasCount: MAX_ALIASES }) ?? {};
    const lineOf = (path: readonly PropertyKey[]) => lineAt(offsetOf(document.contents, path) ?? 0);
    return { frontmatter: { data, lineOf, ...bodyFrom(lines, close + 1) }, problems: [] };
  } catch (error) {
    const message = `The frontmatter cannot be expanded: ${messageOf(error)}.`;
    return refuse([{ line: open + 1, message, suggestion: 'Write the values out, and quote any that starts with *.' }]);
  }
}

/**
 * Other tools take a description that is not valid YAML, with colons and whole examples in it. Such a text is read as it
 * stands, up to the next of the format's `keys`.
 */
export function parseLooseFrontmatter(file: string, text: string, keys: string[]): Parsed {
  const strict = parseFrontmatter(file, text);
  if (strict.frontmatter) return strict;
  const end = String.raw`\n(?:(?:${keys.join('|')})[ \t]*:|---\s*?$)`;
  const prose = new RegExp(String.raw`^(description|when_to_use|argument-hint):(?![ \t]*[|>])([^]*?)(?=${end})`, 'gim');
  const head = /^\s*---[^]*?\n---/.exec(text)?.[0] ?? '';
  const quoted = head.replaceAll(prose, (_, key: string, value: string) => {
    const words = value
      .replaceAll('\\n', ' ')
      .trim()
      .replace(/^"([^]*)"$/, '$1');
    // The line breaks are kept, so that a problem further down has its own line's number.
    return `${key}: ${JSON.stringify(words)}${value.replaceAll(/[^\n]/g, '')}`;
  });
  return parseFrontmatter(file, quoted + text.slice(head.length));
}

/** The limits are checked before the tokens are composed, which recurses on nesting and compares each key with all before it. */
function parseWithinLimits(source: string, lineCounter: LineCounter): Document | Fault {
  lineCounter.addNewLine(0);
  const parser = new Parser(lineCounter.addNewLine);
  const here = (message: string, suggestion: string, offset = parser.offset) => ({
    line: lineCounter.linePos(offset).line,
    message,
    suggestion,
  });
  const tokens: CST.Token[] = [];
  let keys = 0;
  for (const lexeme of new Lexer().lex(source)) {
    tokens.push(...parser.next(lexeme));
    if (parser.stack.filter((token) => 'items' in token).length > MAX_DEPTH)
      return here(`This nests more than ${MAX_DEPTH} levels deep.`, 'Flatten it.');
    if (lexeme === ':' && ++keys > MAX_KEYS)
      return here(
        `The frontmatter has more than ${formatNumber(MAX_KEYS)} keys.`,
        'Move the data into the text under it.',
      );
  }
  const [document, second] = new Composer({ logLevel: 'error' }).compose(
    [...tokens, ...parser.end()],
    true,
    source.length,
  );
  if (document && !second) return document;
  return here('A second YAML document starts here.', 'Take out the line of `...` or `---`.', second?.range[0]);
}

/** Text copied from a web page has no-break spaces, which YAML takes for letters. */
function withPlainSpaces(line: string): string {
  return line.replace(INDENT_AND_KEY, (start) => start.replaceAll('\u00A0', ' '));
}

function bodyFrom(lines: string[], start: number): Pick<Frontmatter, 'body' | 'bodyLine'> {
  const first = lines.findIndex((line, index) => index >= start && line.trim() !== '');
  return { body: lines.slice(start).join('\n').trim(), bodyLine: Math.max(first, start) + 1 };
}

function faultsOf(document: Document, lines: string[], lineAt: (offset: number) => number): Fault[] {
  const errors = new Map(document.errors.toReversed().map((error) => [lineAt(error.pos[0]), error]));
  const suspects = new Set(errors.keys());
  // A lone `{{name}}` is valid YAML, a map whose key is a map, and never what its author meant.
  visit(document, {
    Map(_, map) {
      if (map.flow && map.range && isMap(map.items[0]?.key)) suspects.add(lineAt(map.range[0]));
    },
  });

  const ordered = [...suspects].toSorted((first, second) => first - second);
  const unquoted = ordered.flatMap((line) => quotingFault(line, lines[line - 1] ?? '') ?? []);
  // The parser loses its place after such a value, so its other errors would mislead.
  if (unquoted.length > 0) return unquoted.slice(0, MAX_FAULTS);
  return ordered.slice(0, MAX_FAULTS).map((line) => {
    const error = errors.get(line);
    return {
      line,
      message: `This is not valid YAML: ${error?.message ?? 'a value starts with {{'}.`,
      suggestion:
        (error && REMEDIES[error.code]) ??
        'Write each entry as `key: value`, lined up with its neighbours, and put text with special signs in quotes.',
    };
  });
}

function quotingFault(line: number, text: string): Fault | undefined {
  const [, key, value] = KEY_AND_PLAIN_VALUE.exec(text.trimEnd()) ?? [];
  if (key === undefined || value === undefined || !NEEDS_QUOTES.test(value)) return undefined;
  return {
    line,
    message: 'YAML reads part of this value as syntax, so it needs quotes.',
    suggestion: `Write: ${key.trimStart()}${JSON.stringify(value)}`,
    quoted: key + JSON.stringify(value),
  };
}

function offsetOf(node: unknown, [step, ...rest]: readonly PropertyKey[]): number | undefined {
  if (step === undefined) return undefined;
  if (isSeq(node)) {
    const item = node.items[Number(step)];
    return isNode(item) ? (offsetOf(item, rest) ?? item.range?.[0]) : undefined;
  }
  if (!isMap(node)) return undefined;
  const pair = node.items.find(({ key }) => isScalar(key) && String(key.value) === String(step));
  return pair && isScalar(pair.key) ? (offsetOf(pair.value, rest) ?? pair.key.range?.[0]) : undefined;
}
