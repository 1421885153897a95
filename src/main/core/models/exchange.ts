import { z } from 'zod';
import { formatDuration } from '../../../shared/format.ts';
import { AwakeTimer } from '../../platform/clock/awake-timer.ts';
import { fetchOutward } from '../../platform/network/fetch-outward.ts';
import { versionedUrl, type Endpoint } from './endpoint.ts';
import { connectionFailure, errorIn, parsed, statusFailure, streamFailure } from './failures.ts';
import { ModelError } from './model-error.ts';
import { quirksOf } from './quirks.ts';

type Target = Pick<Endpoint, 'apiType' | 'baseUrl' | 'key' | 'headers' | 'quirks'> & { wireModel?: string };

/** Both SDKs add headers from the environment, meant for other hosts. Only these of theirs leave the process. */
const SDK_HEADERS = new Set(['accept', 'content-type', 'content-length', 'user-agent', 'anthropic-version']);

/** The Responses format sends these before the model has read the prompt. */
const receiptSchema = z.object({ type: z.enum(['response.created', 'response.queued', 'response.in_progress']) });

// Each is loaded on first use, and kept, since an `import` resolves its name anew every time.
let anthropicSdk: Promise<typeof import('@anthropic-ai/sdk')> | undefined;
let openaiSdk: Promise<typeof import('openai')> | undefined;

/** The events ended, or stopped making sense, before the one that closes a reply. */
export class StreamCut extends Error {}

/** One HTTP request through an SDK: it owns the credentials, the patience, and the meaning of any failure. */
export class Exchange {
  readonly #target: Target;
  readonly #stalled = new AbortController();
  #timer: AwakeTimer | undefined;
  #failure: ModelError | undefined;
  #response: Response | undefined;
  #beta: string | undefined;
  #json: unknown;

  constructor(target: Target) {
    this.#target = target;
  }

  async anthropic(beta?: string) {
    this.#beta = beta;
    const { Anthropic } = await (anthropicSdk ??= import('@anthropic-ai/sdk'));
    // Its own idle time-out would count a sleep.
    const options = { baseURL: this.#target.baseUrl, openTelemetry: false, streamIdleTimeout: null } as const;
    return new Anthropic({ ...this.#clientOptions(), ...options });
  }

  async openai() {
    const { OpenAI } = await (openaiSdk ??= import('openai'));
    return new OpenAI({ ...this.#clientOptions(), baseURL: versionedUrl(this.#target.baseUrl) });
  }

  /** The whole body, if the server answered with JSON. Some do so when asked for a stream. */
  get json(): unknown {
    return this.#json;
  }

  /** The JSON at a route of the server's own, which no SDK knows. */
  async get(path: string, signal: AbortSignal): Promise<unknown> {
    const response = await this.#fetch(this.#target.baseUrl + path, { signal });
    return response.json();
  }

  /** Each event restarts the idle time-out. Keep-alive pings do not: the SDKs drop them. */
  async *watch(events: AsyncIterable<unknown>, onBegin?: () => void): AsyncIterable<unknown> {
    let hasBegun = false;
    try {
      for await (const event of events) {
        this.#timer?.renew();
        if (!hasBegun && (hasBegun = !receiptSchema.safeParse(event).success)) onBegin?.();
        yield event;
      }
    } catch (error) {
      // Only the SDK's failures arrive here, never the reader's. It puts an error event's body in `error`.
      const report = z.object({ error: z.unknown() }).safeParse(error).data?.error;
      if (report) throw streamFailure(this.#target, report);
      throw error instanceof SyntaxError ? new StreamCut() : connectionFailure(this.#target, error, true);
    }
  }

  /** Rejects with the signal's own reason when it aborts, and otherwise explains a failure as a ModelError. */
  async run<T>(work: (signal: AbortSignal) => Promise<T>, patienceMs: number, signal?: AbortSignal): Promise<T> {
    const { key, baseUrl } = this.#target;
    if (key && !/^[ -~]+$/.test(key)) {
      throw new ModelError(
        'auth',
        `The API key for ${baseUrl} holds a line break or a stray character. Copy it again.`,
      );
    }
    this.#timer = new AwakeTimer(patienceMs, () => this.#stalled.abort());
    try {
      return await work(AbortSignal.any([this.#stalled.signal, ...(signal ? [signal] : [])]));
    } catch (error) {
      signal?.throwIfAborted();
      if (!this.#stalled.signal.aborted) throw this.#failure ?? this.#explain(error);
      const message = `${baseUrl} made no progress for ${formatDuration(patienceMs)}. Check the server, and try again.`;
      throw new ModelError('unreachable', message, { accepted: true });
    } finally {
      this.#timer.cancel();
    }
  }

  #clientOptions() {
    // The placeholder keeps an SDK from looking for a key of its own, and is dropped with its other headers.
    return { apiKey: 'unused', maxRetries: 0, logLevel: 'off', fetch: this.#fetch.bind(this) } as const;
  }

  #headers(fromSdk: RequestInit['headers']): Headers {
    const { key, headers: extra = {} } = this.#target;
    const headers = new Headers([...new Headers(fromSdk)].filter(([name]) => SDK_HEADERS.has(name)));
    const { keyHeader } = quirksOf(this.#target);
    if (key) headers.set(keyHeader, keyHeader === 'authorization' ? `Bearer ${key}` : key);
    for (const [name, value] of Object.entries(extra)) headers.set(name, value);
    if (this.#beta) headers.append('anthropic-beta', this.#beta);
    return headers;
  }

  async #fetch(url: string | URL | Request, init?: RequestInit): Promise<Response> {
    const headers = this.#headers(init?.headers);
    try {
      // Unless credentials are omitted, fetch may answer a 401 to a streamed body with a network error.
      this.#response = await fetchOutward(url instanceof Request ? url.url : url, {
        ...init,
        headers,
        redirect: 'manual',
        credentials: 'omit',
      });
      this.#failure = await this.#failureIn(this.#response);
      if (!this.#failure) return this.#response;
    } catch (error) {
      this.#failure = connectionFailure(this.#target, error, false);
    }
    // The SDK rewraps what is thrown here, so `run` takes it from the field.
    throw this.#failure;
  }

  /** Gateways also report an error as a whole JSON body under a 200. */
  async #failureIn(response: Response): Promise<ModelError | undefined> {
    if (!response.ok) return statusFailure(this.#target, response);
    if (!response.headers.get('content-type')?.includes('application/json')) return undefined;
    this.#json = parsed(await response.clone().text());
    return errorIn(this.#json) && streamFailure(this.#target, this.#json).unaccepted();
  }

  #explain(error: unknown): unknown {
    if (!this.#response) return error;
    const { baseUrl, apiType } = this.#target;
    if (error instanceof StreamCut && this.#response.headers.get('content-type')?.includes('event-stream')) {
      return new ModelError('server', `${baseUrl} broke off its reply before it was whole. Try again.`, {
        accepted: true,
      });
    }
    if (error instanceof StreamCut || error instanceof z.ZodError || error instanceof SyntaxError) {
      const message = `${baseUrl} did not answer in the ${apiType} format. Check the address and the API type.`;
      return new ModelError('request', message, { accepted: true });
    }
    return error;
  }
}
