import { hash } from 'node:crypto';
import type { ApiType } from '../../../shared/models.ts';
import { log, logFault } from '../../platform/log/log.ts';
import { correctionFor, refusesReasoning, type KnownCorrections } from './corrections.ts';
import type { CallOptions, Endpoint, ModelRequest, ModelResponse } from './endpoint.ts';
import { Exchange } from './exchange.ts';
import { eventsOfMessage, readMessages, sendMessages } from './formats/anthropic.ts';
import { eventsOfCompletion, readChat, sendChat } from './formats/chat.ts';
import type { Call, Format } from './formats/format.ts';
import { eventsOfResponse, readResponses, sendResponses } from './formats/responses.ts';
import { ModelError } from './model-error.ts';
import { checkFit, ollamaWindow } from './ollama.ts';
import { acceptedEffort, quirksOf } from './quirks.ts';
import { SendableHistory } from './sendable.ts';

/** How long a stream may carry nothing but pings. Node's own fetch ends one that is wholly silent for five minutes. */
const PATIENCE_MS = 10 * 60_000;
/** Far above any output limit: it stops a server that ignores the limit and never ends. */
const MAX_REPLY_CHARACTERS = 8_000_000;

const FORMATS: Record<ApiType, Format> = {
  'anthropic-messages': { send: sendMessages, read: readMessages, eventsOf: eventsOfMessage },
  'openai-chat-completions': { send: sendChat, read: readChat, eventsOf: eventsOfCompletion },
  'openai-responses': { send: sendResponses, read: readResponses, eventsOf: eventsOfResponse },
};

/** One conversation's calls to one model. It keeps what the server's answers have taught it. */
export class ModelClient {
  #endpoint: Endpoint;
  readonly #remember: ((corrected: Endpoint) => void) | undefined;
  #history: SendableHistory;
  #ollamaWindow: number | undefined;

  constructor(endpoint: Endpoint, known?: KnownCorrections) {
    this.#endpoint = known?.apply(endpoint) ?? endpoint;
    this.#remember = known && ((corrected) => known.remember(endpoint, corrected));
    this.#history = new SendableHistory(this.#endpoint);
  }

  /** The context length that Ollama runs the model with, once a reply has come from Ollama. */
  get ollamaWindow(): number | undefined {
    return this.#ollamaWindow;
  }

  /** At most one attempt that can cost anything. Retries belong to the caller, since each has to pass through the ledger. */
  async call(request: ModelRequest, options: CallOptions): Promise<ModelResponse> {
    try {
      checkFit(this.#endpoint, request, this.#ollamaWindow, { accepted: false });
      const { reply, usage, isOllama } = await this.#corrected(request, options);
      if (this.#endpoint.corrected) this.#remember?.(this.#endpoint);
      if (isOllama && this.#ollamaWindow === undefined) {
        this.#ollamaWindow = await ollamaWindow(this.#endpoint, options.signal);
        checkFit(this.#endpoint, request, this.#ollamaWindow, { accepted: true });
      }
      // vLLM and llama.cpp call a reply whole even when the limit ended it.
      if (reply.stop === 'end' && usage?.output === this.#endpoint.maxTokens) reply.stop = 'length';
      if (
        quirksOf(this.#endpoint).speaksInThinking &&
        reply.toolCalls.length > 0 &&
        !reply.text.trim() &&
        reply.reasoning
      )
        reply.reasoningIsSpoken = true;
      // No request is empty, so a server that says so has not counted.
      const counted = usage && usage.input + usage.cacheRead + usage.cacheWrite > 0;
      return { reply, usage: counted ? usage : undefined };
    } catch (error) {
      if (!options.signal.aborted) logModelFailure(this.#endpoint, error);
      throw error;
    }
  }

  /** A refusal that says what the server wants is free, so the request goes again at once in that form. */
  async #corrected(request: ModelRequest, options: CallOptions) {
    for (;;) {
      try {
        return await this.#attempt(request, options);
      } catch (error) {
        if (refusesReasoning(error) && this.#history.dropReasoning()) continue;
        const corrected = correctionFor(this.#endpoint, error);
        if (!corrected) throw error;
        // Each message is written out once, so another form of message needs a history of its own.
        if (formOf(corrected) !== formOf(this.#endpoint)) this.#history = new SendableHistory(corrected);
        this.#endpoint = corrected;
      }
    }
  }

  async #attempt(request: ModelRequest, options: CallOptions) {
    const endpoint = this.#endpoint;
    const format = FORMATS[endpoint.apiType];
    const call = prepare(endpoint, request, this.#history);
    const routing = call.quirks.cacheKey === 'x-grok-conv-id' && { [call.quirks.cacheKey]: call.cacheKey };
    const exchange = new Exchange({ ...endpoint, headers: { ...routing, ...endpoint.headers } });
    const { prefix } = this.#history;

    let characters = 0;
    const onDelta: CallOptions['onDelta'] = (part, text) => {
      characters += text.length;
      if (characters > MAX_REPLY_CHARACTERS) {
        const message = `${endpoint.baseUrl} ignored the output limit, so its reply was stopped. Choose another server or model.`;
        throw new ModelError('request', message, { accepted: true });
      }
      if (text) options.onDelta(part, text);
    };

    try {
      const response = await exchange.run(
        async (signal) => {
          const stream = await format.send(exchange, call, signal);
          // A stream that is only labelled as JSON stays text.
          const isWhole = typeof exchange.json === 'object';
          const events = isWhole ? format.eventsOf(exchange.json) : exchange.watch(stream, options.onBegin);
          return format.read(events, call, onDelta);
        },
        PATIENCE_MS,
        options.signal,
      );
      if (response.reply.native && prefix) response.reply.native.prefix = prefix;
      return response;
    } catch (error) {
      // A provider may answer 200 before it looks at a request, and then turn it away like any other.
      throw error instanceof ModelError && error.declined && characters === 0 ? error.unaccepted() : error;
    }
  }
}

const formOf = (endpoint: Endpoint) => `${endpoint.apiType} ${quirksOf(endpoint).cacheMark}`;

function prepare(endpoint: Endpoint, request: ModelRequest, history: SendableHistory): Call {
  const quirks = quirksOf(endpoint);
  return {
    endpoint,
    quirks,
    system: request.system.toWellFormed(),
    messages: history.of(request),
    tools: request.tools,
    effort: acceptedEffort(quirks, request.effort),
    // OpenAI takes at most 64 characters.
    cacheKey: hash('sha256', request.cacheKey),
  };
}

/** The status or network code that opens a message's first bracket. What follows it is the server's, and may quote the prompt. */
const CAUSE = /^[^(]*\((HTTP \d{3}|during the reply|[A-Z][A-Z_]{3,39})[:)]/;

function logModelFailure({ id: model, apiType, baseUrl }: Endpoint, error: unknown): void {
  // A gateway may take its token in the path or the query.
  const facts = { model, apiType, host: URL.parse(baseUrl)?.host };
  if (!(error instanceof ModelError)) return logFault('model.failed', error, facts);
  log('model.failed', { ...facts, kind: error.kind, cause: CAUSE.exec(error.message)?.[1] });
}
