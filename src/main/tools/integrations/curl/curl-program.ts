import { posix } from 'node:path';
import type { Command } from 'commander';
import { messageOf } from '../../../../shared/errors.ts';
import { formatNumber } from '../../../../shared/format.ts';
import type { Integrations } from '../../../platform/config/integrations.ts';
import { AwakeTimer } from '../../../platform/clock/awake-timer.ts';
import { fetchOutward } from '../../../platform/network/fetch-outward.ts';
import { MEBIBYTE } from '../../../core/files/limits.ts';
import { textOfBytes } from '../../shell/lossless-text.ts';
import type { Approval, Outcome, Program, ProgramCall, Step } from '../../shell/program.ts';
import { runWithArguments } from '../../shell/program-arguments.ts';
import { bodyWithin, rootCauseOf } from '../fetching.ts';
import { defineOptions, type CurlOptions } from './curl-options.ts';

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

/** curl's own exit codes. Every failure of the network is one code, as in workflow-agent. */
const EXIT_CODES = { address: 3, network: 6, status: 22, timeout: 28, redirects: 47, size: 63 };

class CurlFailure extends Error {
  readonly exitCode: number;

  constructor(kind: keyof typeof EXIT_CODES, reason: string) {
    super(`curl: (${EXIT_CODES[kind]}) ${reason}\n`);
    this.exitCode = EXIT_CODES[kind];
  }
}

const MAX_URL_CHARACTERS = 16_384;

/** As curl does, takes an address without a scheme for http. */
function withScheme(text: string): string {
  return /^[a-z][a-z\d+.-]*:\/\//i.test(text) ? text : `http://${text}`;
}

function fetchableUrl(text: string, base?: URL): URL {
  const url = URL.parse(text, base?.href);
  const subject = base ? 'The address in the redirect' : 'The address';
  if (!url) throw new CurlFailure('address', `${subject} is not a valid URL.`);
  if (url.protocol !== 'http:' && url.protocol !== 'https:') {
    throw new CurlFailure('address', `${subject} is not http or https, and nothing else can be fetched.`);
  }
  if (url.username || url.password) {
    throw new CurlFailure('address', `${subject} holds a user or password. Send an Authorization header with -H.`);
  }
  if (url.href.length > MAX_URL_CHARACTERS) {
    throw new CurlFailure('address', `${subject} is over ${formatNumber(MAX_URL_CHARACTERS)} characters long.`);
  }
  return url;
}

/** `origins` are as `settings.allowedHosts` has them. A wildcard covers subdomains, and not the domain itself. */
export function isListed({ origin }: URL, origins: readonly string[]): boolean {
  return origins.some((listed) => {
    const [scheme = '', domain] = listed.split('*');
    return domain === undefined ? origin === listed : origin.startsWith(scheme) && origin.endsWith(domain);
  });
}

const MAX_BODY_MEBIBYTES = 16;
const REDIRECTS = [301, 302, 303, 307, 308];

interface Hop {
  url: URL;
  headers: Headers;
  /** The address that redirected here. */
  from?: URL;
}

/** One request and its redirects. It keeps what it has reached, which `-w` and `-v` print after a failure too. */
class Transfer {
  hop: Hop;
  response: Response | undefined;
  body = Buffer.alloc(0);
  redirects = 0;
  readonly trace: string[] = [];
  readonly options: CurlOptions;
  readonly #startedAt = performance.now();

  constructor(first: Hop, options: CurlOptions) {
    [this.hop, this.options] = [first, options];
  }

  get seconds(): number {
    return (performance.now() - this.#startedAt) / 1000;
  }

  get location(): string | undefined {
    const { response } = this;
    return (response && REDIRECTS.includes(response.status) && response.headers.get('location')) || undefined;
  }

  /** Stops before the first hop that needs an approval, and gives that. */
  async run(approvalFor: (hop: Hop) => Approval | undefined, cancel: AbortSignal): Promise<Approval | undefined> {
    const { maxTime } = this.options;
    const timeUp = new AbortController();
    const timer = new AwakeTimer(maxTime * 1000, () => timeUp.abort());
    try {
      do {
        const approval = approvalFor(this.hop);
        if (approval) return approval;
        await this.#request(AbortSignal.any([cancel, timeUp.signal]));
      } while (await this.#followRedirect());
      await this.#readBody();
      return undefined;
    } catch (error) {
      cancel.throwIfAborted();
      if (error instanceof CurlFailure) throw error;
      if (timeUp.signal.aborted)
        throw new CurlFailure('timeout', `Operation timed out after ${maxTime} s. -m sets the limit.`);
      throw new CurlFailure('network', `Could not fetch from ${this.hop.url.host}: ${messageOf(rootCauseOf(error))}`);
    } finally {
      timer.cancel();
    }
  }

  async #request(signal: AbortSignal): Promise<void> {
    const { url, headers } = this.hop;
    this.trace.push(`> GET ${url.href}`, ...headerLines(headers).map((line) => `> ${line}`));
    this.response = await fetchOutward(url, { headers, redirect: 'manual', signal });
    this.trace.push(...headOf(this.response).map((line) => `< ${line}`));
  }

  async #followRedirect(): Promise<boolean> {
    const { location, options } = this;
    if (!options.location || location === undefined) return false;
    await this.response?.body?.cancel();
    if (this.redirects === options.maxRedirs) {
      throw new CurlFailure('redirects', `Maximum (${options.maxRedirs}) redirects followed`);
    }
    const { url: from, headers } = this.hop;
    // A header arrives as one character a byte, and servers send UTF-8.
    const url = fetchableUrl(Buffer.from(location, 'latin1').toString(), from);
    this.hop = { url, from, headers: url.origin === from.origin ? headers : new Headers() };
    this.redirects++;
    return true;
  }

  async #readBody(): Promise<void> {
    const { status = 0, body } = this.response ?? {};
    const { head, fail, failWithBody } = this.options;
    if (head || (fail && status >= 400)) await body?.cancel();
    else if (body) this.body = (await bodyWithin(body, MAX_BODY_MEBIBYTES * MEBIBYTE)) ?? tooLarge();
    if ((fail || failWithBody) && status >= 400) {
      throw new CurlFailure('status', `The requested URL returned error: ${status}`);
    }
  }
}

function tooLarge(): never {
  const remedy = "Ask for a part, as with -H 'Range: bytes=0-999999'.";
  throw new CurlFailure('size', `The response is over the limit of ${MAX_BODY_MEBIBYTES} MiB. ${remedy}`);
}

function headerLines(headers: Headers): string[] {
  return [...headers].map(([name, value]) => `${name}: ${value}`);
}

function headOf({ status, headers }: Response): string[] {
  return [`HTTP ${status}`, ...headerLines(headers)];
}
