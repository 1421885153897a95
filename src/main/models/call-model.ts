import { hash } from 'node:crypto';
import type { ApiType } from '../../shared/models.ts';
import type { CallOptions, Endpoint, ModelRequest, ModelResponse } from './endpoint.ts';
import { Exchange } from './exchange.ts';
import { logModelFailure } from './failure-log.ts';
import { readMessages } from './formats/anthropic-reply.ts';
import { sendMessages } from './formats/anthropic-request.ts';
import { readChat } from './formats/chat-reply.ts';
import { sendChat } from './formats/chat-request.ts';
import type { Call, Format } from './formats/format.ts';
import { readResponses } from './formats/responses-reply.ts';
import { sendResponses } from './formats/responses-request.ts';
import { ModelError } from './model-error.ts';
import { acceptedEffort, quirksOf } from './quirks.ts';
import { SendableHistory } from './sendable.ts';

/** How long a stream may carry nothing but pings. Node's own fetch ends one that is wholly silent for five minutes. */
const PATIENCE_MS = 10 * 60_000;
/** Far above any output limit: it stops a server that ignores the limit and never ends. */
const MAX_REPLY_CHARACTERS = 8_000_000;

const FORMATS: Record<ApiType, Format> = {
  'anthropic-messages': { send: sendMessages, read: readMessages },
  'openai-chat-completions': { send: sendChat, read: readChat },
  'openai-responses': { send: sendResponses, read: readResponses },
};

/** One attempt. Retries belong to the caller, since each has to pass through the ledger. One conversation's calls share a `history`. */
export async function callModel(
  endpoint: Endpoint,
  request: ModelRequest,
  options: CallOptions,
  history = new SendableHistory(endpoint),
): Promise<ModelResponse> {
  const format = FORMATS[endpoint.apiType];
  const exchange = new Exchange(endpoint);
  const call = prepare(endpoint, request, history);

  let characters = 0;
  const onDelta: CallOptions['onDelta'] = (part, text) => {
    characters += text.length;
    if (characters > MAX_REPLY_CHARACTERS) {
      const message = `${endpoint.baseUrl} ignored the output limit, so its reply was stopped. Choose another server or model.`;
      throw new ModelError('request', message, { accepted: true });
    }
    if (text) options.onDelta(part, text);
  };

  const { reply, usage } = await exchange
    .run(
      async (signal) => format.read(exchange.watch(await format.send(exchange, call, signal)), endpoint, onDelta),
      PATIENCE_MS,
      options.signal,
    )
    .catch((error: unknown) => {
      if (!options.signal.aborted) logModelFailure(endpoint, error);
      throw error;
    });
  // vLLM and llama.cpp call a reply whole even when the limit ended it.
  if (reply.stop === 'end' && usage?.output === endpoint.maxTokens) reply.stop = 'length';
  // No request is empty, so a server that says so has not counted.
  const counted = usage && usage.input + usage.cacheRead + usage.cacheWrite > 0;
  return { reply, usage: counted ? usage : undefined };
}

function prepare(endpoint: Endpoint, request: ModelRequest, history: SendableHistory): Call {
  const quirks = quirksOf(endpoint);
  return {
    endpoint,
    quirks,
    system: request.system.toWellFormed(),
    messages: history.of(request.messages),
    tools: request.tools,
    effort: acceptedEffort(quirks, request.effort),
    // OpenAI takes at most 64 characters.
    cacheKey: hash('sha256', request.cacheKey),
  };
}
