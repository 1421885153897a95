import { Refusal } from '../../../../../shared/errors.ts';
import type { Printed } from '../commands/command.ts';
import { AllowedOptions, describeOptions } from '../native/allowed-options.ts';
import type { NativeCall } from '../native/native-command.ts';
import { outcomeOf, printHits, sortByPath, type Hit, type Report } from './hits.ts';
import { HERE, patternArguments, searchOperands, takePatterns } from './search-operands.ts';
import { Searcher } from './searcher.ts';

const MATCHING = `case-sensitive,s ignore-case,i smart-case,S fixed-strings,F invert-match,v line-regexp,x word-regexp,w
  max-count,m= multiline,U multiline-dotall pcre2,P engine= crlf encoding,E= no-unicode null-data text,a stop-on-nonmatch
  after-context,A= before-context,B= context,C= passthru byte-offset,b column no-column vimgrep only-matching,o replace,r=
  max-columns,M= max-columns-preview trim count,c count-matches include-zero files-with-matches,l files-without-match`;
const CHOOSING = `glob,g= iglob= glob-case-insensitive hidden,. no-hidden binary max-depth,maxdepth,d= max-filesize= no-ignore
  no-ignore-dot no-ignore-exclude no-ignore-parent no-ignore-vcs no-require-git type,t= type-not,T= type-add= unrestricted,u`;
const OWN = `regexp,e= file,f= files line-number,n no-line-number,N with-filename,H no-filename,I heading no-heading pretty,p
  null,0 quiet,q no-messages context-separator= no-context-separator sort= sortr= sort-files help,h version,V type-list`;
const WITHOUT_EFFECT = 'color= colors= threads,j= line-buffered no-config no-follow no-ignore-global';
const ALLOWED = [MATCHING, CHOOSING, OWN, WITHOUT_EFFECT].join(' ');

const ADVICE = 'rg --help lists what is. To search behind a link, name it or use grep -R.';
const REPORTS: Record<string, Report> = {
  count: 'count',
  'count-matches': 'count',
  'files-with-matches': 'name',
  'files-without-match': 'name',
};

export async function rg(args: string[], call: NativeCall): Promise<Printed> {
  const options = new AllowedOptions(args, ALLOWED, ADVICE);
  if (options.has('help')) {
    return { stdout: `Usage: rg [OPTION]... PATTERN [PATH]...\n${describeOptions(ALLOWED)}`, stderr: '', exitCode: 0 };
  }
  if (options.has('version', 'type-list')) {
    return call.line.run({ tool: 'rg', args: ['--no-config', ...options.spelt('version type-list')], cwd: '/' });
  }
  if (options.values('replace').some((text) => text.includes('\n'))) {
    throw new Refusal('a replacement cannot hold a line break here. Use sed.');
  }

  const lists = options.has('files');
  const { patterns, operands } = lists
    ? { patterns: [], operands: options.operands }
    : await takePatterns(options, call);
  const mode = options.last(...Object.keys(REPORTS))?.name ?? '';
  const report = lists ? 'name' : (REPORTS[mode] ?? 'lines');
  const terminator = options.has('null-data') ? '\0' : '\n';
  const matching = lists ? undefined : [...options.spelt(MATCHING), ...(await patternArguments(patterns, call))];
  const searcher = new Searcher(call, { matching, choosing: options.spelt(CHOOSING), report, terminator });

  const implied = () =>
    !lists && !options.values('file').includes('-') && call.context.input.kind !== 'none' ? '-' : HERE;
  const { hits, sawFolder } = await searchOperands(searcher, operands.length > 0 ? operands : [implied()], {
    recursive: true,
  });
  const naming = options.last('with-filename', 'no-filename', 'vimgrep');
  const numbering = options.last('line-number', 'no-line-number', 'pretty');
  const hasContext = ['after-context', 'before-context', 'context'].some(
    (name) => Number(options.last(name)?.value) > 0,
  );
  const stdout = printHits(await sorted(hits, options, call), {
    report,
    names: naming ? naming.name !== 'no-filename' : sawFolder || operands.length > 1,
    numbers: numbering ? numbering.name !== 'no-line-number' : options.has('column', 'vimgrep'),
    heading: (options.last('heading', 'no-heading', 'pretty')?.name ?? 'no-heading') !== 'no-heading',
    nullAfterName: options.has('null'),
    gap:
      hasContext && !options.has('no-context-separator')
        ? (options.last('context-separator')?.value ?? '--') + terminator
        : '',
  });
  return outcomeOf(
    'rg',
    searcher,
    options,
    stdout,
    hits.some((hit) => isMatch(hit, report)),
  );
}

function isMatch({ lines, binaryNote }: Hit, report: Report): boolean {
  if (report === 'name' || binaryNote) return true;
  return lines.some((line) => (report === 'count' ? /^[1-9]/ : /^\d+:/).test(line));
}

async function sorted(hits: Hit[], options: AllowedOptions, { context: { fs, cwd } }: NativeCall): Promise<Hit[]> {
  const { name, value = 'none' } = options.last('sort', 'sortr') ?? {};
  if (value === 'none' || (name === 'sort' && value === 'path')) return hits;
  if (value === 'path') return sortByPath(hits).reverse();
  if (value !== 'modified') throw new Refusal(`files cannot be sorted by ${value} here. Sort by path or modified.`);
  const timed = await Promise.all(
    hits.map(async (hit) => ({ hit, time: Number((await fs.stat(fs.resolvePath(cwd, hit.path))).mtime) })),
  );
  return timed.sort((one, other) => (one.time - other.time) * (name === 'sort' ? 1 : -1)).map(({ hit }) => hit);
}
