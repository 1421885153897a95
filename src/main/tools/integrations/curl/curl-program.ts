import { posix } from 'node:path';
import type { Command } from 'commander';
import type { Integrations } from '../../../platform/config/integrations.ts';
import { textOfBytes } from '../../shell/lossless-text.ts';
import type { Approval, Outcome, Program, ProgramCall, Step } from '../../shell/program.ts';
import { runWithArguments } from '../../shell/program-arguments.ts';
import { defineOptions, type CurlOptions } from './curl-options.ts';
import {
  CurlFailure,
  fetchableUrl,
  headerLines,
  headOf,
  isListed,
  Transfer,
  withScheme,
  type Hop,
} from './transfer.ts';

const MAX_HOSTS_IN_PROMPT = 40;

type WebSettings = Pick<Integrations, 'allowedHosts' | 'docsUrls'>;

export function curlProgram(settings: WebSettings): Program {
  return {
    name: 'curl',
    summary: summaryOf(settings),
    deniedExitCode: 6,
    isGrantedTo: ({ grants }) => grants.includes('use_web'),
    begin: (call) =>
      runWithArguments('curl', call.argv, (command, finish) => {
        defineOptions(command).action((argument: string | undefined, options: CurlOptions) => {
          try {
            finish(fetchStep(firstHop(command, argument, options), options, call, settings));
          } catch (error) {
            if (!(error instanceof CurlFailure)) throw error;
            finish({ stdout: '', stderr: error.message, exitCode: error.exitCode });
          }
        });
      }),
  };
}

function summaryOf({ allowedHosts, docsUrls }: WebSettings): string {
  const more = allowedHosts.length > MAX_HOSTS_IN_PROMPT ? ' and more' : '';
  return [
    'curl -sSL URL fetches a page, with GET only. Pipe HTML through html-to-markdown.',
    allowedHosts.length > 0
      ? `Open to you: ${allowedHosts.slice(0, MAX_HOSTS_IN_PROMPT).join(', ')}${more}. Any other host waits for the person's approval.`
      : "Each new host waits for the person's approval.",
    ...(docsUrls.length > 0 ? [`When you need documentation, start from: ${docsUrls.join(' ')}`] : []),
  ].join(' ');
}

function firstHop(command: Command, argument: string | undefined, options: CurlOptions): Hop {
  const address = (argument ?? options.url)?.trim();
  if (!address || (argument && options.url)) return command.error('error: give one URL');
  const pairs = [...(options.data ?? []), ...(options.dataUrlencode ?? [])];
  if (pairs.length > 0 && !options.get) command.error('error: data without -G would make a POST');

  const url = fetchableUrl(withScheme(address));
  if (pairs.length > 0) url.search = [url.search, ...pairs].filter(Boolean).join('&');
  const headers = new Headers(options.header);
  if (options.userAgent) headers.set('user-agent', options.userAgent);
  return { url: fetchableUrl(url.href), headers };
}

function fetchStep(first: Hop, options: CurlOptions, call: ProgramCall, { allowedHosts }: WebSettings): Step {
  const approvalFor = (hop: Hop) => {
    const approval = approvalOf(hop);
    return isListed(hop.url, allowedHosts) || call.isAllowed(approval.subject) ? undefined : approval;
  };
  return {
    repeatable: true,
    effect: approvalFor(first) ? undefined : 'call',
    async outside(signal) {
      const transfer = new Transfer(first, options);
      try {
        const approval = await transfer.run(approvalFor, signal);
        return approval ? { approval } : outcomeOf(transfer, call.cwd);
      } catch (error) {
        if (error instanceof CurlFailure) return outcomeOf(transfer, call.cwd, error);
        throw error;
      }
    },
  };
}

/** Shows all that would leave the machine, since an address or a header can carry the workspace's text. */
function approvalOf({ url, headers, from }: Hop): Approval {
  return {
    subject: `curl ${url.origin}`,
    title: `Fetch from ${url.host}`,
    detail: [`GET ${url.href}`, ...headerLines(headers), ...(from ? ['', `Redirected from ${from.href}`] : [])].join(
      '\n',
    ),
    always: `fetching from ${url.origin}`,
  };
}

const ESCAPES: Record<string, string> = { '\\n': '\n', '\\r': '\r', '\\t': '\t', '%%': '%' };

function outcomeOf(transfer: Transfer, cwd: string, failure?: CurlFailure): Outcome {
  const { output = '-', writeOut = '', verbose } = transfer.options;
  const content = contentOf(transfer, failure);
  const toStdout = output === '-' || output === '/dev/stdout';
  const outcome = {
    stdout: (toStdout && content ? textOfBytes(content) : '') + writtenOut(writeOut, transfer),
    stderr: (verbose ? transfer.trace.map((line) => `${line}\n`).join('') : '') + (failure?.message ?? ''),
    exitCode: failure?.exitCode ?? 0,
  };
  return toStdout || !content ? outcome : { ...outcome, saves: { path: posix.resolve(cwd, output), content } };
}

/** Undefined where a failure left nothing to show, so that `-o` leaves an existing file alone. */
function contentOf({ response, body, options }: Transfer, failure: CurlFailure | undefined): Buffer | undefined {
  const showsHead = response && (options.include || options.head);
  const head = showsHead ? `${headOf(response).join('\n')}\n\n` : '';
  if (failure && body.length === 0 && !options.head) return undefined;
  return Buffer.concat([Buffer.from(head, 'latin1'), body]);
}

/** A name that is not known stays as it was written. */
function writtenOut(format: string, { response, body, hop, location, redirects, seconds }: Transfer): string {
  const status = String(response?.status ?? '000');
  const values: Record<string, string> = {
    ...ESCAPES,
    '%{http_code}': status,
    '%{response_code}': status,
    '%{size_download}': String(body.length),
    '%{content_type}': response?.headers.get('content-type') ?? '',
    '%{url_effective}': hop.url.href,
    '%{redirect_url}': (location && URL.parse(location, hop.url.href)?.href) ?? '',
    '%{num_redirects}': String(redirects),
    '%{time_total}': seconds.toFixed(6),
  };
  return format.replaceAll(/\\[nrt]|%%|%\{\w+\}/g, (token) => values[token] ?? token);
}
