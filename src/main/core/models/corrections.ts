import type { Endpoint } from './endpoint.ts';
import { ModelError } from './model-error.ts';
import { quirksOf, type Quirks } from './quirks.ts';

type Addressed = Pick<Endpoint, 'apiType' | 'baseUrl' | 'key' | 'quirks' | 'corrected'> & { wireModel?: string };

interface Correction {
  name: string;
  apiType: Endpoint['apiType'];
  isAskedFor(said: string, quirks: Quirks): boolean;
  change: Partial<Pick<Endpoint, 'apiType' | 'quirks'>>;
}

const REFUSED_FIELD = /unsupported|not supported|unknown|unrecognized|not permitted|not allowed|extra_forbidden/i;

/** What a server's refusal can ask for beyond doubt. None loosens a limit. The first match wins. */
const CORRECTIONS: Correction[] = [
  {
    name: 'route',
    apiType: 'openai-chat-completions',
    isAskedFor: (said) => /v1\/responses|\bResponses API\b/i.test(said),
    change: { apiType: 'openai-responses' },
  },
  {
    name: 'limit',
    apiType: 'openai-chat-completions',
    isAskedFor: (said, { limitField }) =>
      limitField === 'max_tokens' && said.includes('max_completion_tokens') && /instead|\buse\b|support/i.test(said),
    change: { quirks: { limitField: 'max_completion_tokens' } },
  },
  {
    name: 'limit',
    apiType: 'openai-chat-completions',
    isAskedFor: (said, { limitField }) =>
      limitField === 'max_completion_tokens' && said.includes(limitField) && REFUSED_FIELD.test(said),
    change: { quirks: { limitField: 'max_tokens' } },
  },
  {
    name: 'usage',
    apiType: 'openai-chat-completions',
    isAskedFor: (said) => /stream_options|include_usage/.test(said),
    change: { quirks: { asksForUsage: false } },
  },
  // A gateway may serve a model and not know its cache fields.
  ...(['openai-chat-completions', 'openai-responses'] as const).map((apiType): Correction => ({
    name: 'cache',
    apiType,
    isAskedFor: (said, { cacheMark }) => cacheMark === 'prompt_cache_breakpoint' && said.includes('prompt_cache_'),
    change: { quirks: { cacheMark: undefined, cacheKey: undefined } },
  })),
  {
    // A gateway may drop or refuse the beta header that progress updates need.
    name: 'updates',
    apiType: 'anthropic-messages',
    isAskedFor: (said, { display }) => display === 'updates' && /\bdisplay\b|anthropic.beta|beta flag/i.test(said),
    change: { quirks: { display: 'summarized' } },
  },
  {
    name: 'display',
    apiType: 'anthropic-messages',
    isAskedFor: (said, { display }) => display !== undefined && /\b(display|adaptive)\b/i.test(said),
    change: { quirks: { display: undefined } },
  },
];

/** The endpoint as the server asks for it. Each correction is made once, so no server can cause a loop. */
export function correctionFor<Target extends Addressed>(endpoint: Target, error: unknown): Target | undefined {
  if (!(error instanceof ModelError) || error.accepted) return undefined;
  const { apiType, corrected = [] } = endpoint;
  const quirks = quirksOf(endpoint);
  // Hosts of Anthropic's format differ in the header that they read the key from, and some refuse to get both.
  if (error.status === 401 && apiType === 'anthropic-messages' && endpoint.key) {
    const keyHeader = quirks.keyHeader === 'x-api-key' ? 'authorization' : 'x-api-key';
    return corrected.includes('key') ? undefined : changed(endpoint, 'key', { quirks: { keyHeader } });
  }
  if (error.kind !== 'request' && error.kind !== 'missing') return undefined;
  const correction = CORRECTIONS.find(
    (each) => each.apiType === apiType && !corrected.includes(each.name) && each.isAskedFor(error.said, quirks),
  );
  return correction && changed(endpoint, correction.name, correction.change);
}

function changed<Target extends Addressed>(endpoint: Target, name: string, change: Correction['change']): Target {
  const quirks = { ...endpoint.quirks, ...change.quirks };
  return { ...endpoint, ...change, quirks, corrected: [...(endpoint.corrected ?? []), name] };
}

/** The forms that servers have accepted after a correction, so that the next conversation is not refused first. */
export class KnownCorrections {
  readonly #accepted = new Map<string, Correction['change']>();

  /** The result can be corrected again, since a server may change its mind. */
  apply(endpoint: Endpoint): Endpoint {
    return { ...endpoint, ...this.#accepted.get(identityOf(endpoint)) };
  }

  remember(asListed: Endpoint, { apiType, quirks }: Endpoint): void {
    this.#accepted.set(identityOf(asListed), { apiType, quirks });
  }
}

function identityOf({ apiType, baseUrl, wireModel, quirks }: Endpoint): string {
  return JSON.stringify([apiType, baseUrl, wireModel, quirks]);
}

/** In the words of Anthropic, OpenAI and Google. Another key or address is enough to cause it. */
const UNREADABLE_REASONING =
  /signature.{0,8}thinking|thinking.{0,40}cannot be modified|`data` in `redacted_thinking`|encrypted.content|thought.signature/i;

/** The server will not take back reasoning that an earlier reply carried. */
export function refusesReasoning(error: unknown): boolean {
  return (
    error instanceof ModelError && error.kind === 'request' && !error.accepted && UNREADABLE_REASONING.test(error.said)
  );
}
