import { z } from 'zod';
import { messageOf, Refusal } from '../../../shared/errors.ts';
import { shorten } from '../../../shared/format.ts';
import { mayUseProxy } from '../../platform/network/fetch-outward.ts';
import { ModelError, type ModelErrorKind } from './model-error.ts';

/** Who was asked, and the secrets that no message may repeat. */
export interface Target {
  baseUrl: string;
  key?: string | undefined;
  headers?: Record<string, string> | undefined;
  wireModel?: string;
}

const LONGEST_QUOTE = 400;
/** Hiding a header's "1" or "on" would garble the message and protect nothing. */
const SHORTEST_SECRET = 5;

/** The provider answered with an HTTP error. */
export async function statusFailure(target: Target, response: Response): Promise<ModelError> {
  const { status, headers } = response;
  const body = await response.text();
  const report = reportOf(headers.get('content-type')?.includes('html') ? '' : parsed(body));
  const retryAfterMs = retryAfterOf(headers) ?? report.retryAfterMs;
  // OpenRouter names a wait when the credit is only tied up in other calls.
  const kind = status === 402 && retryAfterMs !== undefined ? 'rate_limit' : kindOf(status, report);
  const advice = status < 400 ? REDIRECTED : adviceFor(kind, target, report.message);
  const said = quote(target, report.message);
  return new ModelError(kind, compose(target, advice, said, `HTTP ${status}`), { retryAfterMs, status, said });
}

/** The provider reported an error after it had answered 200. */
export function streamFailure(target: Target, body: unknown): ModelError {
  const report = reportOf(body);
  const assumed = report.type === 'invalid_request_error' || report.code === 'invalid_prompt' ? 400 : 500;
  const kind = kindOf(typeof report.code === 'number' ? report.code : assumed, report);
  const said = quote(target, report.message);
  const isBusy = kind === 'server' && isOverloaded(report);
  const message = compose(target, isBusy ? OVERLOADED : adviceFor(kind, target, said), said, 'during the reply');
  const declined = isBusy || kind !== 'server';
  return new ModelError(kind, message, { accepted: true, declined, retryAfterMs: report.retryAfterMs, said });
}

/** Only an error that proves that the request never arrived lets the call go uncharged. */
export function connectionFailure(target: Target, error: unknown, answered: boolean): ModelError {
  if (error instanceof Refusal) return new ModelError('unreachable', error.message);
  let root = error;
  while (root instanceof Error && root.cause) root = root.cause;
  const said = quote(target, messageOf(root));
  // The code of a proxy's refusal says nothing, and its words hold the status.
  const code = said.startsWith('Proxy ') ? said : (z.object({ code: z.string() }).safeParse(root).data?.code ?? said);
  const accepted = answered || /ECONNRESET|EPIPE|UND_ERR_(SOCKET|HEADERS_TIMEOUT|BODY_TIMEOUT)/.test(code);
  if (accepted) {
    const message = `The connection to ${target.baseUrl} broke before the reply was whole (${code}). Try again.`;
    return new ModelError('unreachable', message, { accepted });
  }
  return new ModelError(
    'unreachable',
    `Could not reach ${target.baseUrl} (${code}). ${connectionRemedy(target, code)}`,
  );
}

function connectionRemedy({ baseUrl }: Target, code: string): string {
  if (/CERT|SIGN|SSL|TLS/.test(code)) {
    return "Check that the address should start with https. Add a private authority to the system's certificates, or name it in NODE_EXTRA_CA_CERTS.";
  }
  return mayUseProxy(baseUrl)
    ? 'Check the address, and the proxy that HTTPS_PROXY or HTTP_PROXY names. NO_PROXY lists the hosts that need none.'
    : 'Check that the server is running and that the address is right.';
}

type Advice = [cause: string, remedy: string];

const REDIRECTED: Advice = ['redirects elsewhere', 'Give the final address: a key is never sent along a redirect.'];

const OVERLOADED: Advice = ['is overloaded', 'Wait a little, or choose another model.'];
const NO_WORKSPACE: Advice = [
  'needs the ID of a workspace that this key may use',
  'Find it in the Claude Console, under Settings → Workspaces. Give it as Workspace ID in the model set-up, or as ' +
    'anthropic-workspace-id in ANTHROPIC_CUSTOM_HEADERS or in the "headers" of the catalog entry.',
];

function adviceFor(kind: ModelErrorKind, { key, wireModel }: Target, said: string): Advice {
  const whereKeysGo = 'in the model set-up, or in LLM_API_KEY';
  if (/anthropic-workspace-id|workspace \S+ not found/i.test(said)) return NO_WORKSPACE;
  switch (kind) {
    case 'auth':
      return key
        ? ['rejected the API key', `Give a key that may use this model ${whereKeysGo}.`]
        : ['needs an API key', `Give one ${whereKeysGo}.`];
    case 'quota':
      return [
        'says that the account is out of credit or quota',
        'Add credit or raise the limit with the provider, or choose another model.',
      ];
    case 'missing':
      return wireModel === undefined
        ? ['has no list of models', "Check the address, or type the model's name."]
        : [`has no such route, or no model "${wireModel}"`, "Check the model's name, the address and the API type."];
    case 'rate_limit':
      return ['is limiting the rate of requests', 'Wait a little, or run fewer agents at once.'];
    case 'overflow':
      return [
        "says that the conversation does not fit the model's context window",
        'Start a new session, or choose a model with a larger window.',
      ];
    case 'request':
      return [
        'refused the request',
        /reasoning|thinking|effort/i.test(said)
          ? 'Choose another reasoning effort, or off.'
          : "Check the model's name, API type and max_tokens in its catalog entry, and that it can call tools.",
      ];
    default:
      return ['failed on its side', 'Try again, or choose another model.'];
  }
}

function compose(target: Target, [cause, remedy]: Advice, said: string, when: string): string {
  return `${target.baseUrl} ${cause} (${[when, said].filter(Boolean).join(': ')}). ${remedy}`;
}

/** One short, plain line. Providers echo a key, whole or partly starred, so both forms go before it is cut. */
function quote({ key, headers = {} }: Target, said: string): string {
  let text = key ? said.replaceAll(key, '[key]') : said;
  // A server may echo a token without the word before it, such as Bearer.
  const values = Object.values(headers).flatMap((value) => [value, value.slice(value.lastIndexOf(' ') + 1)]);
  for (const value of values) if (value.length >= SHORTEST_SECRET) text = text.replaceAll(value, '[header]');
  const words = text.slice(0, 2 * LONGEST_QUOTE).split(/[\s\p{Cc}\p{Cf}]+/u);
  const line = words
    .map((word) => (word.includes('***') ? '[key]' : word))
    .join(' ')
    .trim();
  return shorten(line, LONGEST_QUOTE);
}

/** What a provider said of a failure, whatever shape it said it in. */
export interface ErrorReport {
  message: string;
  type?: string | null | undefined;
  code?: string | number | null | undefined;
  retryAfterMs?: number | undefined;
  /** The names of the quotas that were passed. */
  quotas?: string[];
}

/** Providers disagree on statuses, and an error inside a stream has none, so the words count too. First match wins. */
const KINDS: { kind: ModelErrorKind; statuses: number[]; words: RegExp }[] = [
  {
    kind: 'auth',
    statuses: [401],
    words: /authentication_error|invalid_api_key|api key (not valid|expired)|valid api key|anthropic-workspace-id/i,
  },
  {
    kind: 'quota',
    statuses: [402],
    words:
      /insufficient_quota|billing_(error|hard_limit)|credit balance|insufficient (credits|balance)|API usage limits|spend limit|key limit exceeded|PerDay|per-day/i,
  },
  // OpenRouter answers 403 to one flagged input, which says nothing about the key.
  { kind: 'request', statuses: [], words: /input was flagged|bio_policy|policy_violation/i },
  { kind: 'auth', statuses: [403], words: /permission_error/i },
  { kind: 'rate_limit', statuses: [429], words: /rate_limit/i },
  {
    kind: 'overflow',
    statuses: [413],
    words: /context[ _](length|window|size|limit)|(prompt|input) is too long|maximum (prompt length|number of tokens)/i,
  },
  { kind: 'missing', statuses: [404, 405], words: /model_not_found/i },
];

/** For a provider's error that an outside agent passes on as text. Undefined if it does not read as one. */
export function kindInWords(message: string): ModelErrorKind | undefined {
  const status = /(?:API Error:|status:?|rejected) \(?([45]\d\d)\b/.exec(message)?.[1];
  if (status || message.includes('invalid_request_error')) return kindOf(Number(status ?? 400), { message });
  return KINDS.find(({ words }) => words.test(message))?.kind;
}

const googleDetailSchema = z.object({
  retryDelay: z.string().optional(),
  violations: z.array(z.object({ quotaId: z.string().default('') })).default([]),
});
const errorSchema = z
  .object({
    message: z.string(),
    type: z.string().nullish().catch(null),
    code: z.union([z.string(), z.number()]).nullish().catch(null),
    /** OpenRouter's own message is only "Provider returned error". */
    metadata: z.object({ raw: z.string() }).nullish().catch(null),
    details: z.array(googleDetailSchema).catch([]),
  })
  .transform(({ message, type, code, metadata, details }): ErrorReport => {
    const delay = details.find((detail) => detail.retryDelay)?.retryDelay;
    return {
      message: metadata ? `${message}: ${reportOf(parsed(metadata.raw)).message}` : message,
      type,
      code,
      retryAfterMs: delay === undefined ? undefined : waitOf(Number.parseFloat(delay) * 1000),
      quotas: details.flatMap(({ violations }) => violations.map(({ quotaId }) => quotaId)),
    };
  });
const wrappedSchema = z
  .object({ error: z.union([errorSchema, z.string().transform((message) => ({ message }))]) })
  .transform(({ error }): ErrorReport => error);
const reportSchema = z.union([wrappedSchema, z.tuple([wrappedSchema]).transform(([report]) => report), errorSchema]);

/** Undefined for a body that reports no error. */
export function errorIn(body: unknown): ErrorReport | undefined {
  return reportSchema.safeParse(body).data;
}

function reportOf(body: unknown): ErrorReport {
  return errorIn(body) ?? { message: typeof body === 'string' ? body : JSON.stringify(body) };
}

function kindOf(status: number, { message, type, code, quotas = [] }: ErrorReport): ModelErrorKind {
  const said = `${type} ${code} ${message} ${quotas.join(' ')}`;
  const known = KINDS.find(({ statuses, words }) => statuses.includes(status) || words.test(said));
  return known?.kind ?? (status >= 500 || status === 408 || status === 409 ? 'server' : 'request');
}

function isOverloaded({ message, type, code }: ErrorReport): boolean {
  return code === 503 || code === 529 || /overloaded|slow_down|service.unavailable/i.test(`${type} ${code} ${message}`);
}

export function parsed(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return body;
  }
}

/** `Retry-After` holds seconds or a date. Like the SDKs, this prefers the more exact `Retry-After-Ms`. */
function retryAfterOf(headers: Headers): number | undefined {
  const exact = waitOf(Number.parseFloat(headers.get('retry-after-ms') ?? ''));
  const value = headers.get('retry-after');
  if (exact !== undefined || !value) return exact;
  return waitOf(Number.isNaN(Number(value)) ? Date.parse(value) - Date.now() : Number(value) * 1000);
}

function waitOf(milliseconds: number): number | undefined {
  return Number.isNaN(milliseconds) ? undefined : Math.max(Math.ceil(milliseconds), 0);
}
