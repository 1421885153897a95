import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '../../shared/errors.ts';
import { formatDuration } from '../../shared/format.ts';
import type { Configuration } from '../platform/config/configuration.ts';
import { log } from '../platform/log/log.ts';
import type { AgentEndpoint } from '../core/models/agents/kind.ts';
import { resolveEndpoint } from '../core/models/catalog.ts';
import { KnownCorrections } from '../core/models/corrections.ts';
import type { CallOptions, Endpoint, ModelRequest, ModelResponse } from '../core/models/endpoint.ts';
import { ModelClient } from '../core/models/model-client.ts';
import { ModelError } from '../core/models/model-error.ts';
import { windowAdvice } from '../core/models/ollama.ts';
import { contextWindowOf, hasCache, pricingOf, type Pricing } from '../core/models/prices.ts';
import type { Viewer } from '../core/models/vision.ts';
import { agentModel } from './agent-model.ts';

/** What the loop needs of a model, be it a provider's, an outside agent or the rehearsal's stand-in. */
export interface Model {
  id: string;
  maxTokens: number;
  contextWindow?: number | undefined;
  /** How to get a larger window, if the server turns out to run with a small one. */
  windowAdvice?: string | undefined;
  pricing: Pricing | undefined;
  hasCache?: boolean;
  viewer?: Viewer;
  /** The model that an outside agent has chosen for itself. */
  reportedModel?: string | undefined;
  /** The most that it adds to a request by itself. */
  overheadTokens?: number;
  /** What a reply can come to, for one that cannot be held to `maxTokens`. */
  uncappedTokens?: number | undefined;
  /** Comes before each reservation, costs nothing, and may change `pricing`. */
  start?(request: ModelRequest, signal: AbortSignal): Promise<void>;
  call(request: ModelRequest, options: CallOptions): Promise<ModelResponse>;
  close?(): Promise<void>;
}

/** These are facts about servers, so all the sessions of a process share them. */
const corrections = new KnownCorrections();

export function providerModel(configuration: Configuration, id: string | null, sessionId?: string): Model {
  const endpoint = resolveEndpoint(configuration, id);
  const pricing = checkedPricing(configuration, endpoint);
  if (endpoint.apiType === 'acp') return agentModel(configuration, endpoint, sessionId);
  const client = new ModelClient(endpoint, corrections);
  const stated = contextWindowOf(endpoint);
  return {
    id: endpoint.id,
    maxTokens: endpoint.maxTokens,
    viewer: endpoint,
    get contextWindow() {
      return client.ollamaWindow === undefined ? stated : Math.min(client.ollamaWindow, stated ?? Infinity);
    },
    get windowAdvice() {
      return windowAdvice(endpoint, client.ollamaWindow);
    },
    pricing,
    hasCache: hasCache(endpoint, pricing),
    call: (request, options) => client.call(request, options),
  };
}

/** A cost limit that a person set must never be passed over in silence. */
export function checkedPricing(configuration: Configuration, endpoint: Endpoint | AgentEndpoint): Pricing | undefined {
  const pricing = pricingOf(endpoint);
  if (!pricing && typeof configuration.settings.workflows.budgetUsd === 'number') {
    throw new Refusal(
      `workflows.budget_usd is set, but the price of ${endpoint.id} is unknown, so the limit could not be kept. ` +
        'Give the model "prices" in its catalog entry, or remove budget_usd.',
    );
  }
  return pricing;
}

/** These waits follow a server that is not there, or a reply that broke off, which is charged each time. */
const BRIEF_BACKOFF_MS = [500, 1500, 4000];
/** These waits follow a server that turns the call away. That costs nothing, and tends to pass. */
const PATIENT_BACKOFF_MS = [2000, 5000, 15_000, 30_000, 60_000, 60_000];
/** A retry waits this long even when the provider asks for no wait. */
const SHORTEST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 5 * 60_000;

interface Waiting {
  throttle: Throttle;
  /** Ends any wait. */
  signal: AbortSignal;
  onWait: (title: string, cause: string) => void;
}

export async function withRetries(attempt: () => Promise<void>, { throttle, signal, onWait }: Waiting): Promise<void> {
  if (throttle.heldForMs > 0)
    onWait(`Waiting ${inWords(throttle.heldForMs)}`, 'Another agent of this session has met a rate limit.');

  for (let failures = 0; ;) {
    let delay: number;
    await throttle.enter(signal);
    try {
      await attempt();
      return throttle.answered();
    } catch (error) {
      if (!(error instanceof ModelError) || !error.retryable) throw error;
      const isLimit = error.kind === 'rate_limit';
      // While other calls are answered the endpoint works, and this one has only had bad luck.
      delay = delayAfter(error, isLimit && !error.accepted ? throttle.refusals : failures++);
      if (isLimit) throttle.hold(delay);
      log('model.retry', { kind: error.kind, delayMs: delay });
      onWait(`Trying again in ${inWords(delay)}`, error.message);
    } finally {
      throttle.leave();
    }
    await sleep(delay, undefined, { signal });
  }
}

/** Throws once it is no use trying again. */
function delayAfter(error: ModelError, earlierFailures: number): number {
  const isBrief = (error.accepted && !error.declined) || error.kind === 'unreachable';
  const backoff = (isBrief ? BRIEF_BACKOFF_MS : PATIENT_BACKOFF_MS)[earlierFailures];
  if (backoff === undefined) throw error;
  const delay = error.retryAfterMs ?? backoff;
  if (delay <= LONGEST_WAIT_MS) return Math.max(delay, SHORTEST_WAIT_MS);
  throw new ModelError(error.kind, `${error.message} It asks for a wait of ${inWords(delay)}.`, error);
}

function inWords(milliseconds: number): string {
  return formatDuration(Math.max(milliseconds, 1000));
}

/**
 * The pace of one tree's calls to one model. A rate limit that one call meets holds them all. They then go on only as many at
 * once as the provider had accepted, and one more with each reply.
 */
export class Throttle {
  #holds = 0;
  #width = Infinity;
  #inFlight = 0;
  #heldUntil = 0;
  #landing = Promise.withResolvers<void>();

  get heldForMs(): number {
    return Math.max(0, this.#heldUntil - Date.now());
  }

  /** The rate limits that have been sat out since the last reply. */
  get refusals(): number {
    return Math.max(0, this.#holds - Number(this.heldForMs > 0));
  }

  /** Call `leave` when the attempt has ended. */
  async enter(signal: AbortSignal): Promise<void> {
    let aborted: Promise<unknown> | undefined;
    // The clock is read once a pass. A hold that ran out between two readings would wait for a call that is not there.
    for (let heldMs; (heldMs = this.heldForMs) > 0 || this.#inFlight >= this.#width;) {
      signal.throwIfAborted();
      if (heldMs > 0) await sleep(heldMs, undefined, { signal });
      else await Promise.race([this.#landing.promise, (aborted ??= once(signal, 'abort'))]);
    }
    this.#inFlight++;
  }

  leave(): void {
    this.#inFlight--;
    this.#landing.resolve();
    this.#landing = Promise.withResolvers();
  }

  answered(): void {
    this.#holds = 0;
    this.#width++;
  }

  /** Holds back every call for that long. The call that met the limit must not have left yet. */
  hold(delayMs: number): void {
    if (this.heldForMs === 0) this.#holds++;
    this.#width = Math.max(1, this.#inFlight - 1);
    this.#heldUntil = Math.max(this.#heldUntil, Date.now() + delayMs);
  }
}

/** Memory is enough, since one process drives a tree. A throttle lasts while any call uses it. */
export class Throttles {
  readonly #shared = new Map<string, { throttle: Throttle; users: number }>();

  async use(rootId: string, model: string, work: (throttle: Throttle) => Promise<void>): Promise<void> {
    const key = `${rootId} ${model}`;
    const entry = this.#shared.get(key) ?? { throttle: new Throttle(), users: 0 };
    this.#shared.set(key, entry);
    entry.users++;
    try {
      await work(entry.throttle);
    } finally {
      if (--entry.users === 0) this.#shared.delete(key);
    }
  }
}
