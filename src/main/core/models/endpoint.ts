import type { Message, Reply } from '../../../shared/conversation.ts';
import { Refusal } from '../../../shared/errors.ts';
import type { ApiType, Effort } from '../../../shared/models.ts';
import type { Usage } from '../../../shared/spend.ts';
import type { Quirks } from './quirks.ts';

/** US dollars a million tokens. A cache rate that is left out follows from `input`. */
export interface Prices {
  input: number;
  output: number;
  cacheRead?: number | undefined;
  cacheWrite?: number | undefined;
}

/** One model at one address, with all that a call needs. */
export interface Endpoint {
  /** The name that people and profiles know it by. */
  id: string;
  apiType: ApiType;
  /** Without the trailing `/v1`. */
  baseUrl: string;
  key: string | undefined;
  /** Sent with every request. Their values are as secret as the key. */
  headers?: Record<string, string> | undefined;
  /** The name that the server knows it by. */
  wireModel: string;
  /** The output limit of every call, reasoning included. */
  maxTokens: number;
  contextWindow?: number | undefined;
  /** Whether it sees images, if the catalog says. */
  vision?: boolean | undefined;
  prices?: Prices | undefined;
  /** What is known of this server, over what its address and the model's name suggest. */
  quirks?: Partial<Quirks> | undefined;
  /** The corrections that its refusals have led to. */
  corrected?: string[];
}

export interface ToolDefinition {
  name: string;
  description: string;
  /** The JSON Schema of an object. */
  parameters: Record<string, unknown>;
}

export interface ModelRequest {
  system: string;
  messages: readonly Message[];
  tools: readonly ToolDefinition[];
  /** Absent leaves the choice to the provider. */
  effort: Effort | null | undefined;
  /** The same for requests that share a prefix, so that a provider routes them to one cache. */
  cacheKey: string;
}

export interface CallOptions {
  signal: AbortSignal;
  /** The provider has read the prompt, so what it caches of it is there for other calls. */
  onBegin?: () => void;
  /** An outside agent reports what a call took only when its prompt ends, which may be many calls later. */
  onCounted?: (usage: Usage) => void;
  /** An outside agent has finished a call of at most this size, and makes another by itself. False if that does not fit. */
  mayGoOn?: (inputTokens: number, outputTokens: number) => boolean;
  onDelta: (part: 'text' | 'reasoning' | 'arguments', text: string) => void;
}

export interface ModelResponse {
  reply: Reply;
  /** Undefined when the provider reported none. */
  usage: Usage | undefined;
  /** What to count in place of `usage`, until `onCounted` is called. */
  estimate?: Usage;
  /** For the person alone, such as an outside agent's plan. */
  notes?: { title: string; detail: string }[];
}

const ROUTE = /(\/v1(\/(messages|chat\/completions|responses|models))?|\/chat\/completions)?$/i;
/** Matches an address that ends in its own version, such as Gemini's `/v1beta/openai`. */
const OWN_VERSION = /\/v\d\w*(\/openai)?$/i;

/** Gives the address that OpenAI's routes are appended to. */
export function versionedUrl(baseUrl: string): string {
  return OWN_VERSION.test(new URL(baseUrl).pathname) ? baseUrl : `${baseUrl}/v1`;
}

/** Takes an address as providers print it, with or without `/v1` or a whole route, and leaves what comes before. */
export function normalizeBaseUrl(text: string): string {
  const url = URL.parse(text.trim());
  // The text is not quoted back: it may be a key pasted into the wrong field, or hold a password.
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new Refusal(
      "The endpoint's address is not a web address. Start it with http:// or https://, as in http://127.0.0.1:11434.",
    );
  }
  if (url.username || url.password || url.search || url.hash) {
    throw new Refusal(
      `The address of ${url.host} holds a password, a query or a fragment. Remove it, and give any key as the key.`,
    );
  }
  const path = url.pathname
    .split('/')
    .filter(Boolean)
    .map((segment) => `/${segment}`);
  return url.origin + path.join('').replace(ROUTE, '');
}
