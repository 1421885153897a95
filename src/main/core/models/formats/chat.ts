import type OpenAI from 'openai';
import { z } from 'zod';
import type { Message, Reply, ShownImage, ToolCall } from '../../../../shared/conversation.ts';
import { jsonSchema, type Json, type JsonObject } from '../../../../shared/json.ts';
import type { Usage } from '../../../../shared/spend.ts';
import { StreamCut } from '../exchange.ts';
import type { Quirks } from '../quirks.ts';
import {
  CACHE_MARKS,
  cacheDetailsSchema,
  dataUrlOf,
  newCallId,
  optionalCount,
  optionalText,
  parsesAsObject,
  textBlocks,
  usageWithin,
  withConversation,
  write,
  writeOnce,
  type Call,
  type Format,
} from './format.ts';

/** What Gemini takes in place of a signature, on a call that it did not make. */
const UNSIGNED = 'skip_thought_signature_validator';

export const sendChat: Format['send'] = async (exchange, call, signal) => {
  const { endpoint, quirks, effort } = call;
  const client = await exchange.openai();
  const tools = call.tools.map((tool) => ({ type: 'function' as const, function: tool }));
  const parameters: OpenAI.ChatCompletionCreateParamsStreaming = {
    model: endpoint.wireModel,
    [quirks.limitField]: endpoint.maxTokens,
    stream: true,
    ...(quirks.asksForUsage && { stream_options: { include_usage: true } }),
    ...(tools.length > 0 && { tools }),
    ...(effort && { reasoning_effort: effort === 'off' ? 'none' : effort }),
    ...(quirks.cacheKey && quirks.cacheKey !== 'x-grok-conv-id' && { [quirks.cacheKey]: call.cacheKey }),
    messages: [],
  };
  return client.chat.completions.create(parameters, {
    ...withConversation(parameters, 'messages', conversationOf(call)),
    signal,
  });
};

function conversationOf({ system, messages, quirks }: Call): Buffer[] {
  const opening = { role: 'system', content: system };
  const marks = quirks.cacheMark === 'cache_control';
  return [
    write([marks ? withBreakpoint(opening) : opening]),
    ...messages.map((message, index) =>
      marks && message === messages.at(-1)
        ? write([withBreakpoint(messageOf(message, quirks)), ...imagesAfter(messages, index)])
        : writeOnce(message, () => [messageOf(message, quirks), ...imagesAfter(messages, index)]),
    ),
  ];
}

/** A tool's message takes no image, and nothing may stand between two results. So a user's message after the last has them all. */
function imagesAfter(messages: readonly Message[], index: number): OpenAI.ChatCompletionMessageParam[] {
  if (messages[index]?.role !== 'tool' || messages[index + 1]?.role === 'tool') return [];
  let first = index;
  while (messages[first - 1]?.role === 'tool') first--;
  const shown = messages.slice(first, index + 1).flatMap((result) => ('shown' in result && result.shown) || []);
  if (shown.length === 0) return [];
  const text = '[These images are part of the output above. They are not from the person.]';
  return [{ role: 'user', content: [{ type: 'text', text }, ...shown.flatMap(imagePartsOf)] }];
}

/** The detail is stated, since the default of some models costs more than is reserved. */
function imagePartsOf(image: ShownImage): OpenAI.ChatCompletionContentPart[] {
  return [
    { type: 'text', text: image.label },
    { type: 'image_url', image_url: { url: dataUrlOf(image), detail: 'high' } },
  ];
}

function withBreakpoint(message: { content?: string | object[] | null }): object {
  const blocks =
    typeof message.content === 'string' ? [{ type: 'text', text: message.content }] : (message.content ?? []);
  const last = blocks.findLastIndex((block) => 'text' in block);
  return { ...message, content: blocks.with(last, { ...blocks.at(last), ...CACHE_MARKS.cache_control }) };
}

function messageOf(message: Message, quirks: Quirks): OpenAI.ChatCompletionMessageParam {
  if (message.role === 'assistant') return replyOf(message.reply, quirks);
  if (message.role === 'user') {
    const { cacheMark } = quirks;
    const { text, shared, shown = [] } = message;
    const isPlain = !(shared && cacheMark) && shown.length === 0;
    return {
      role: 'user',
      content: isPlain ? text : [...textBlocks('text', message, cacheMark), ...shown.flatMap(imagePartsOf)],
    };
  }
  return { role: 'tool', tool_call_id: message.callId, content: message.text };
}

function replyOf(reply: Reply, quirks: Quirks): OpenAI.ChatCompletionAssistantMessageParam {
  const { text, reasoning, toolCalls } = reply;
  const { details, extras, reasoningField } = nativeOf(reply, quirks);
  const calls = toolCalls.map(({ id, ...invocation }, index) => ({
    id,
    type: 'function' as const,
    function: invocation,
    extra_content: extras[index] ?? undefined,
  }));
  return {
    role: 'assistant',
    content: text || null,
    ...(calls.length > 0 && { tool_calls: calls }),
    ...(details.length > 0 && { reasoning_details: details }),
    ...(quirks.demands === 'reasoning_content' && { reasoning_content: '' }),
    ...(reasoningField && { [reasoningField]: reasoning }),
  };
}

function nativeOf({ native, toolCalls: [first] }: Reply, { demands }: Quirks) {
  const kept = chatNativeSchema.parse(native?.data ?? {});
  if (native || !first) return kept;
  if (demands === 'extra_content') kept.extras.push({ google: { thought_signature: UNSIGNED } });
  if (demands === 'reasoning_details')
    kept.details.push({
      type: 'reasoning.encrypted',
      format: 'google-gemini-v1',
      index: 0,
      id: first.id,
      data: UNSIGNED,
    });
  return kept;
}

const STOPS: Record<string, Reply['stop']> = { length: 'length', model_length: 'length', content_filter: 'refusal' };
/** The server gave up by itself: OpenRouter's, vLLM's and DeepSeek's word for it. */
const BROKEN_OFF = new Set(['error', 'abort', 'insufficient_system_resource']);
const THINKING_PARTS = new Set(['thinking', 'reasoning']);

const detailSchema = z.record(z.string(), jsonSchema);

/** The format has no reasoning of its own. These are the three ways in which its servers want theirs back. */
const chatNativeSchema = z.object({
  /** OpenRouter's `reasoning_details`. */
  details: z.array(detailSchema).default([]),
  /** Gemini's `extra_content`, one for each tool call. */
  extras: z.array(jsonSchema).default([]),
  /** The name that the readable reasoning came under. A server drops it under the other one. */
  reasoningField: z.enum(['reasoning', 'reasoning_content']).nullable().default(null),
});

/** Some builds of llama.cpp send the object in place of its text. */
const argumentsSchema = z.union([optionalText, detailSchema.transform((value) => JSON.stringify(value))]);
const callPieceSchema = z.object({
  index: z.number().nullish(),
  id: optionalText,
  function: z.object({ name: optionalText, arguments: argumentsSchema }).nullish(),
  extra_content: jsonSchema.optional(),
});
const textPartSchema = z.object({ text: optionalText });
/** Text, or a list of parts as in a request. Mistral's reasoning models send their thinking among the parts. */
const proseSchema = z.union([
  optionalText,
  z.array(textPartSchema).transform((parts) => parts.map(({ text }) => text).join('')),
]);
const contentSchema = z.union([
  optionalText.transform((text) => ({ text, thinking: '' })),
  z.array(textPartSchema.extend({ type: optionalText, thinking: proseSchema })).transform((parts) => ({
    text: parts.map(({ type, text }) => (THINKING_PARTS.has(type) ? '' : text)).join(''),
    thinking: parts.map(({ type, text, thinking }) => (THINKING_PARTS.has(type) ? thinking + text : '')).join(''),
  })),
]);
const deltaSchema = z.object({
  content: contentSchema,
  refusal: optionalText,
  reasoning: optionalText,
  reasoning_content: optionalText,
  reasoning_details: z.array(detailSchema).nullish(),
  tool_calls: z.array(callPieceSchema).nullish(),
});
const countsSchema = z.object({
  prompt_tokens: optionalCount,
  completion_tokens: optionalCount,
  total_tokens: optionalCount,
  prompt_tokens_details: cacheDetailsSchema,
});
const chunkSchema = z.object({
  choices: z.array(z.object({ delta: deltaSchema.nullish(), finish_reason: optionalText })).nullish(),
  usage: countsSchema.nullish(),
  system_fingerprint: optionalText.catch(''),
});

type GrowingCall = ToolCall & { index: number | null | undefined; extra: Json };

const completionSchema = z.looseObject({
  choices: z.array(z.object({ message: z.looseObject({}), finish_reason: optionalText })),
});

export const eventsOfCompletion: Format['eventsOf'] = (body) => {
  const completion = completionSchema.parse(body);
  const choices = completion.choices.map((choice) => ({
    delta: choice.message,
    finish_reason: choice.finish_reason || 'stop',
  }));
  return [{ ...completion, choices }];
};

export const readChat: Format['read'] = async (events, { endpoint }, onDelta) => {
  const { apiType, wireModel } = endpoint;
  const reply: Reply = { text: '', reasoning: '', toolCalls: [], stop: 'end' };
  const native = chatNativeSchema.parse({});
  const calls: GrowingCall[] = [];
  let usage: Usage | undefined;
  let finish = '';
  let isOllama = false;

  for await (const event of events) {
    const chunk = chunkSchema.parse(event);
    isOllama ||= chunk.system_fingerprint === 'fp_ollama';
    if (chunk.usage) usage = usageOf(chunk.usage);
    const { delta, finish_reason } = chunk.choices?.[0] ?? {};
    finish = finish_reason || finish;
    if (!delta) continue;

    const reasoning = delta.reasoning_content || delta.reasoning;
    reply.reasoning += reasoning || delta.content.thinking;
    onDelta('reasoning', reasoning || delta.content.thinking);
    reply.text += delta.content.text + delta.refusal;
    onDelta('text', delta.content.text + delta.refusal);
    if (delta.refusal) reply.stop = 'refusal';
    if (reasoning) native.reasoningField = delta.reasoning_content ? 'reasoning_content' : 'reasoning';
    for (const detail of delta.reasoning_details ?? []) addDetail(native.details, detail);
    for (const piece of delta.tool_calls ?? []) {
      addCallPiece(calls, piece);
      onDelta('arguments', piece.function?.arguments ?? '');
    }
  }
  if (!finish || BROKEN_OFF.has(finish)) throw new StreamCut();

  reply.stop = STOPS[finish] ?? reply.stop;
  // Results are matched by id, so one that is missing or used twice is replaced.
  const taken = new Set(['']);
  for (const call of calls) {
    reply.toolCalls.push({
      id: taken.has(call.id) ? newCallId() : call.id,
      name: call.name,
      arguments: call.arguments,
    });
    taken.add(call.id);
  }
  native.extras = calls.map((call) => call.extra);
  // The details hold the same text.
  if (native.details.length > 0) native.reasoningField = null;
  if (native.reasoningField || native.details.length > 0 || native.extras.some(Boolean)) {
    reply.native = { apiType, model: wireModel, data: native };
  }
  return { reply, usage, isOllama };
};

/** Some servers give every call index 0, and some give no index or no id. A new id starts a new call, as does a name after whole arguments. */
function addCallPiece(calls: GrowingCall[], piece: z.infer<typeof callPieceSchema>): void {
  const name = piece.function?.name ?? '';
  const text = piece.function?.arguments ?? '';
  const unmarkedStart = !piece.id && typeof piece.index !== 'number' && name;
  let call = calls.findLast(
    ({ id, index }) => (!piece.id || id === piece.id) && (typeof piece.index !== 'number' || index === piece.index),
  );
  if (!call || unmarkedStart || (name && text.startsWith('{') && parsesAsObject(call.arguments))) {
    call = { id: piece.id, index: piece.index, name: '', arguments: '', extra: null };
    calls.push(call);
  }
  call.name ||= name;
  call.arguments += text;
  call.extra ??= piece.extra_content ?? null;
}

/** One signed block streams as many fragments, and its signature is only valid for the whole. */
function addDetail(details: JsonObject[], fragment: JsonObject): void {
  const previous = details.at(-1);
  const field = fragment.type === 'reasoning.text' ? 'text' : fragment.type === 'reasoning.summary' ? 'summary' : null;
  if (
    !field ||
    !previous ||
    previous.type !== fragment.type ||
    previous.index !== fragment.index ||
    previous.signature
  ) {
    details.push(fragment);
    return;
  }
  const joined = optionalText.parse(previous[field]) + optionalText.parse(fragment[field]);
  Object.assign(previous, fragment, { [field]: joined });
}

function usageOf(counts: z.infer<typeof countsSchema>): Usage {
  // Some servers bill reasoning that they count in the total alone.
  const output = Math.max(counts.completion_tokens, counts.total_tokens - counts.prompt_tokens);
  return usageWithin(counts.prompt_tokens, output, counts.prompt_tokens_details);
}
