import { posix } from 'node:path';
import picomatch from 'picomatch';
import { Refusal } from '../../../../../shared/errors.ts';
import { literalPattern } from '../../../../../shared/literal-pattern.ts';
import { textOfLatin1 } from '../../lossless-text.ts';
import { BRACKETS, characterLength, Matcher } from '../commands/patterns.ts';
import type { Printed } from '../commands/command.ts';
import { AllowedOptions, describeOptions } from '../native/allowed-options.ts';
import type { NativeCall } from '../native/native-command.ts';
import { rawOfText } from '../native/native-line.ts';
import { outcomeOf, printHits, STANDARD_INPUT, type Hit, type Report } from './hits.ts';
import { HERE, patternArguments, searchOperands, takePatterns } from './search-operands.ts';
import { Searcher } from './searcher.ts';

/** Ripgrep has these under the same names. */
const MATCHING = 'ignore-case,i,y invert-match,v word-regexp,w line-regexp,x max-count,m= null-data,z';
const CONTEXT = 'after-context,A= before-context,B= context,C=';
const OWN = `basic-regexp,G extended-regexp,E fixed-strings,F perl-regexp,P regexp,e= file,f= recursive,r dereference-recursive,R
  include= exclude= exclude-dir= directories,d= count,c files-with-matches,l files-without-match,L only-matching,o byte-offset,b
  quiet,silent,q no-messages,s line-number,n with-filename,H no-filename,h label= null,Z group-separator= no-group-separator
  text,a I binary-files= help`;
const WITHOUT_EFFECT = 'color,colour? line-buffered binary,U';
const ALLOWED = [MATCHING, CONTEXT, OWN, WITHOUT_EFFECT].join(' ');

export async function grep(args: string[], call: NativeCall): Promise<Printed> {
  const options = new AllowedOptions(args, ALLOWED, 'grep --help lists what is.', 'context');
  if (options.has('help')) {
    return {
      stdout: `Usage: grep [OPTION]... PATTERN [FILE]...\n${describeOptions(ALLOWED)}`,
      stderr: '',
      exitCode: 0,
    };
  }
  const { patterns, operands } = await takePatterns(options, call);
  const listing = options.last('files-with-matches', 'files-without-match')?.name;
  const report: Report = listing || options.has('quiet') ? 'name' : options.has('count') ? 'count' : 'lines';
  const terminator = options.has('null-data') ? '\0' : '\n';
  const longest = report === 'lines' ? longestMatcherOf(patterns, options) : undefined;
  const searcher = new Searcher(call, {
    matching: [
      ...matchingOf(options, report, longest !== undefined),
      ...(await patternArguments(translated(patterns, options), call)),
    ],
    choosing: choosingOf(options),
    report: report === 'lines' ? report : 'count',
    terminator,
  });

  const isExcludedFolder = matcherOf(options.values('exclude-dir').map((glob) => glob.replace(/\/+$/, '')));
  const recursive =
    options.has('recursive', 'dereference-recursive') || options.last('directories')?.value === 'recurse';
  const named = recursive
    ? operands.filter((operand) => !isExcludedFolder(operand) || /^\.+$/.test(operand))
    : operands;
  const found = await searchOperands(searcher, operands.length > 0 ? named : [recursive ? HERE : '-'], {
    recursive,
    followsLinksIn: options.has('dereference-recursive') ? (name) => !isExcludedFolder(name) : undefined,
  });

  const hits = wantedHits(found.hits, options);
  const isMatch = ({ lines }: Hit) => report === 'lines' || /^[1-9]/.test(lines[0] ?? '');
  const binaryNotes = hits.filter((hit) => hit.binaryNote).map(({ path }) => `grep: ${path}: binary file matches\n`);
  const shown =
    report === 'lines'
      ? hits.flatMap((hit) => textOf(longest ? withMatchesApart(hit, longest, options) : hit, options))
      : hits.filter((hit) => !listing || isMatch(hit) === (listing === 'files-with-matches'));
  const naming = options.last('with-filename', 'no-filename');
  const hasGaps =
    options.has('after-context', 'before-context', 'context') && !options.has('no-group-separator', 'only-matching');
  const stdout = printHits(shown, {
    report,
    names: naming ? naming.name === 'with-filename' : found.sawFolder || operands.length > 1,
    numbers: options.has('line-number'),
    heading: false,
    nullAfterName: options.has('null'),
    gap: hasGaps ? `${options.last('group-separator')?.value ?? '--'}\n` : '',
  });
  const outcome = outcomeOf('grep', searcher, options, stdout, hits.some(isMatch));
  return { ...outcome, stderr: outcome.stderr + binaryNotes.join('') };
}

function translated(patterns: string[], options: AllowedOptions): string[] {
  const dialect = options.last('basic-regexp', 'extended-regexp', 'fixed-strings', 'perl-regexp')?.name;
  const lines = patterns.flatMap((pattern) => pattern.split('\n'));
  if (dialect === 'perl-regexp') return lines;
  if (dialect === 'fixed-strings') return lines.map(literalPattern);
  return lines.map((pattern) => translatePattern(pattern, dialect === 'extended-regexp'));
}

function matchingOf(options: AllowedOptions, report: Report, wantsWholeLines: boolean): string[] {
  const common = [
    ...options.spelt(MATCHING),
    '--encoding=none',
    options.has('perl-regexp') ? '--pcre2' : '--engine=auto',
  ];
  if (options.has('text') || options.last('binary-files')?.value === 'text') common.push('--text');
  else if (!skipsBinary(options)) common.push('--binary');
  if (report !== 'lines')
    return [...common, '--count', '--include-zero', ...(report === 'name' ? ['--max-count=1'] : [])];
  const extent = wantsWholeLines ? '' : options.has('only-matching') ? ' only-matching' : ` ${CONTEXT}`;
  return [...common, ...options.spelt(`byte-offset${extent}`)];
}

/** Given `1|12`, ripgrep takes the first alternative that fits and grep the longest. Only -o shows it. */
function longestMatcherOf(patterns: string[], options: AllowedOptions): Matcher | undefined {
  const dialect = options.last('basic-regexp', 'extended-regexp', 'fixed-strings', 'perl-regexp')?.name;
  if (!options.has('only-matching') || options.has('line-regexp', 'invert-match') || dialect === 'perl-regexp')
    return undefined;
  const extended = dialect === 'extended-regexp' || dialect === 'fixed-strings';
  const bar = extended ? '|' : '\\|';
  // Unlike sed, grep knows no escapes such as `\n`.
  const asSeds = (line: string) =>
    dialect === 'fixed-strings'
      ? line.replaceAll(/[\\.*+?^$|(){}[]/g, '\\$&')
      : line.replaceAll(new RegExp(String.raw`${BRACKETS}|\\.`, 'g'), (token) =>
          token.startsWith('[') ? token.replaceAll('\\', '\\x5c') : token.replace(/^\\(?=[afnrtvx0])/, ''),
        );
  const pattern = patterns
    .flatMap((one) => one.split('\n'))
    .map(asSeds)
    .join(bar);
  const flags = (options.has('ignore-case') ? 'i' : '') + (options.has('word-regexp') ? 'w' : '');
  return pattern.includes(bar) ? new Matcher(pattern, extended, flags) : undefined;
}

function withMatchesApart(hit: Hit, matcher: Matcher, options: AllowedOptions): Hit {
  const framing = options.has('byte-offset') ? /^(\d+:)(\d+):(.*)(.)$/s : /^(\d+:)()(.*)(.)$/s;
  const lines = hit.lines.flatMap((line) => {
    const [, number, offset, raw = '', end] = framing.exec(line) ?? [];
    const text = textOfLatin1(raw);
    const parts: string[] = [];
    for (let from = 0, found; from < text.length && (found = matcher.find(text, from));) {
      const place = offset ? `${Number(offset) + rawOfText(text.slice(0, found.index)).length}:` : '';
      parts.push(`${number}${place}${rawOfText(found.captures[0])}${end}`);
      from = found.index + (found.captures[0].length || characterLength(text, found.index));
    }
    return parts;
  });
  return { ...hit, lines };
}

function choosingOf(options: AllowedOptions): string[] {
  const included = options.values('include').map((glob) => `--glob=${glob}`);
  const excluded = options
    .values('exclude-dir')
    .map((glob) => `--glob=!${glob.replace(/^\.\//, '').replace(/\/*$/, '/')}`);
  return ['--no-ignore', '--hidden', ...included, ...excluded];
}

/** Ripgrep's globs would spare a file that is named, and exclude a folder for a file's sake. */
function wantedHits(hits: Hit[], options: AllowedOptions): Hit[] {
  const [isIncluded, isExcluded] = [matcherOf(options.values('include')), matcherOf(options.values('exclude'))];
  const includesAll = !options.has('include');
  const skips = skipsBinary(options);
  return hits.flatMap((hit) => {
    if (skips && hit.binaryNote) return [];
    if (hit.path === STANDARD_INPUT) return { ...hit, path: options.last('label')?.value ?? '(standard input)' };
    return (includesAll || isIncluded(hit.path)) && !isExcluded(hit.path) ? hit : [];
  });
}

/** Grep prints no empty match, and speaks of binary files on stderr. */
function textOf({ path, lines }: Hit, options: AllowedOptions): Hit[] {
  const empty = options.has('byte-offset') ? /^\d+:\d+:.$/s : /^\d+:.$/s;
  const kept = options.has('only-matching') ? lines.filter((line) => !empty.test(line)) : lines;
  return kept.length > 0 ? [{ path, lines: kept }] : [];
}

function skipsBinary(options: AllowedOptions): boolean {
  return options.has('I') || options.last('binary-files')?.value === 'without-match';
}

function matcherOf(globs: string[]): (path: string) => boolean {
  const isMatch = picomatch(globs.filter(Boolean), { dot: true });
  return (path) => isMatch(posix.basename(path)) || isMatch(path);
}

const TOKEN = /\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|\\?\{\d*,?\d*\\?\}|\\?./gsu;
const BRACKET_TOKEN = /\[:(\w+):\]|./gsu;
const ESCAPES: Record<string, string> = { '<': '\\b(?=\\w)', '>': '\\b(?<=\\w)', '`': '^', "'": '$' };

/** Ripgrep's own classes know only ASCII. */
const CLASSES: Record<string, string> = {
  alpha: '\\p{L}',
  alnum: '\\p{L}0-9',
  upper: '\\p{Lu}',
  lower: '\\p{Ll}',
  print: '\\P{C}',
};

/** Rewrites one of GNU grep's basic or extended expressions so that both of ripgrep's engines read it as grep does. */
export function translatePattern(pattern: string, extended: boolean): string {
  const tokens = pattern.match(TOKEN) ?? [];
  const operator = (text: string) => (extended ? text : `\\${text}`);
  /** Each is something that can be repeated, or an opening, a bar or an anchor. */
  const pieces: string[] = [];
  const openings: number[] = [];
  let repeated = false;

  for (const [index, token] of tokens.entries()) {
    const previous = pieces.at(-1);
    const atStart = previous === undefined || ['(', '|', '^'].includes(previous);
    const bounds = (extended ? /^\{(\d*)(,?\d*)\}$/ : /^\\\{(\d*)(,?\d*)\\\}$/).exec(token);
    const repeats =
      token === '*' || token === operator('+') || token === operator('?') || (bounds && (bounds[1] || bounds[2]));
    if (repeats && !atStart) {
      // A second repetition would make the first lazy or possessive.
      const times = bounds ? `{${bounds[1] || 0}${bounds[2]}}` : token.slice(-1);
      pieces.splice(-1, 1, (repeated ? `(?:${previous})` : previous) + times);
    } else if (repeats && extended) continue;
    else if (token === operator('(')) openings.push(pieces.push('(') - 1);
    else if (token === operator(')') && openings.length > 0)
      pieces.push(`${pieces.splice(openings.pop() ?? 0).join('')})`);
    else if (token === '\\)' && !extended) throw new Refusal('Unmatched ) or \\)');
    else if (token === operator('|')) pieces.push('|');
    else if (token === '^') pieces.push(extended || (atStart && previous !== '^') ? '^' : '\\^');
    else if (token === '$')
      pieces.push(extended || [undefined, '\\)', '\\|'].includes(tokens[index + 1]) ? '$' : '\\$');
    else pieces.push(translateAtom(token, extended));
    repeated = Boolean(repeats) && !atStart;
  }
  if (openings.length > 0) throw new Refusal('Unmatched ( or \\(');
  return pieces.join('');
}

function translateAtom(token: string, extended: boolean): string {
  if (token === '.' || /^\\[1-9wWsSbB]$/.test(token)) return token;
  if (token === '\\') throw new Refusal('Trailing backslash');
  if (token === '\\{' && !extended) throw new Refusal('Unmatched \\{');
  if (token === '[' || /^\[\^?\]$/.test(token)) throw new Refusal('Unmatched [, [^, [:, [., or [=');
  if (token.startsWith('[')) return translateBracket(token);
  return (token.startsWith('\\') && ESCAPES[token.slice(1)]) || literalPattern(token.replaceAll(/\\(.)/gsu, '$1'));
}

/** Inside grep's brackets nothing is an escape, a nested set or an operation on sets. */
function translateBracket(token: string): string {
  const opening = token.startsWith('[^') ? '[^' : '[';
  const body = token.slice(opening.length, -1);
  const members = body.replaceAll(BRACKET_TOKEN, (member, name: string | undefined, at: number) => {
    if (name) return CLASSES[name] ?? member;
    const isRange = member === '-' && at > 0 && at < body.length - 1;
    return !isRange && '\\[]^&~-'.includes(member) ? `\\${member}` : member;
  });
  return `${opening}${members}]`;
}
