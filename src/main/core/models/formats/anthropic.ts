import type Anthropic from '@anthropic-ai/sdk';
import { z } from 'zod';
import type { Message, Reply, ShownImage } from '../../../../shared/conversation.ts';
import { jsonSchema, type Json } from '../../../../shared/json.ts';
import type { Usage } from '../../../../shared/spend.ts';
import { StreamCut } from '../exchange.ts';
import {
  CACHE_MARKS,
  knownEvents,
  newCallId,
  optionalCount,
  optionalText,
  sendableArguments,
  textBlocks,
  withConversation,
  write,
  writeOnce,
  type Call,
  type Format,
} from './format.ts';

const BREAKPOINT = CACHE_MARKS.cache_control;
const UPDATES_BETA = 'thinking-display-updates-2026-08-18';
const THINKING_TOKENS = { minimal: 1024, low: 2048, medium: 8192, high: 16_384, xhigh: 16_384, max: 16_384 };

const nativeSchema = z.array(z.custom<Anthropic.ContentBlockParam>());

/** Neighbouring messages of one side. */
type Turn = { role: 'user' | 'assistant'; messages: Message[]; last: Message };

export const sendMessages: Format['send'] = async (exchange, call, signal) => {
  const client = await exchange.anthropic(call.quirks.display === 'updates' ? UPDATES_BETA : undefined);
  const tools = call.tools.map(({ name, description, parameters }) => ({
    name,
    description,
    input_schema: { ...parameters, type: 'object' as const },
  }));
  const parameters: Anthropic.MessageCreateParamsStreaming = {
    model: call.endpoint.wireModel,
    max_tokens: call.endpoint.maxTokens,
    stream: true,
    ...(tools.length > 0 && { tools }),
    ...(call.system && { system: [{ type: 'text', text: call.system, ...BREAKPOINT }] }),
    messages: [],
  };
  return client.messages.create(parameters, {
    ...withConversation({ ...parameters, ...thinkingOf(call) }, 'messages', conversationOf(call.messages)),
    signal,
  });
};

function thinkingOf({
  effort,
  quirks,
  endpoint,
  messages,
}: Call): Pick<Anthropic.Beta.MessageCreateParams, 'thinking' | 'output_config'> {
  const { display } = quirks;
  if (!effort && display) return { thinking: { type: 'adaptive', display } };
  if (!effort || effort === 'off') return {};
  if (quirks.thinking === 'adaptive' && effort !== 'minimal') {
    return { thinking: { type: 'adaptive', display: display ?? 'summarized' }, output_config: { effort } };
  }
  if (beganWithoutThinking(messages)) return {};
  // Thinking comes out of the output limit, which the ledger has reserved. Half stays for the answer.
  const tokens = Math.min(THINKING_TOKENS[effort], Math.floor(endpoint.maxTokens / 2));
  return tokens < THINKING_TOKENS.minimal ? {} : { thinking: { type: 'enabled', budget_tokens: tokens } };
}

/** A budget is refused in the middle of a run of tool calls that another model began. It returns with the next answer. */
function beganWithoutThinking(messages: readonly Message[]): boolean {
  const replies = messages.flatMap((message) => (message.role === 'assistant' ? message.reply : []));
  const opening = replies[replies.findLastIndex(({ toolCalls }) => toolCalls.length === 0) + 1];
  return opening !== undefined && !opening.native;
}

function conversationOf(messages: readonly Message[]): Buffer[] {
  const turns = turnsOf(messages);
  // The last mark writes the cache. The one before finds the previous request's entry, however many blocks came since.
  // With those of the system prompt and of a shared opening, that makes the four that a request may have.
  const marked = turns.filter((turn) => turn.role === 'user').slice(-2);
  return turns.map((turn) => {
    const { role, last } = turn;
    if (!marked.includes(turn)) return writeOnce(last, () => [{ role, content: turn.messages.flatMap(blocksOf) }]);
    const content = turn.messages.flatMap(blocksOf);
    Object.assign(content.at(-1) ?? {}, BREAKPOINT);
    return write([{ role, content }]);
  });
}

function turnsOf(messages: readonly Message[]): Turn[] {
  const turns: Turn[] = [];
  for (const message of messages) {
    const role = message.role === 'assistant' ? 'assistant' : 'user';
    const previous = turns.at(-1);
    if (previous?.role === role) previous.messages.push((previous.last = message));
    else turns.push({ role, messages: [message], last: message });
  }
  return turns;
}

function blocksOf(message: Message): Anthropic.ContentBlockParam[] {
  if (message.role === 'assistant') return replyBlocksOf(message.reply);
  const { text, shown = [] } = message;
  const images = shown.flatMap(imageBlocksOf);
  if (message.role === 'user') return [...textBlocks('text', message, 'cache_control'), ...images];
  const content = images.length > 0 ? [{ type: 'text' as const, text }, ...images] : text;
  return [{ type: 'tool_result', tool_use_id: message.callId, content, is_error: message.isError }];
}

function imageBlocksOf({ label, mimeType, data }: ShownImage): [Anthropic.TextBlockParam, Anthropic.ImageBlockParam] {
  return [
    { type: 'text', text: label },
    { type: 'image', source: { type: 'base64', media_type: mimeType, data } },
  ];
}

function replyBlocksOf({ text, toolCalls, native }: Reply): Anthropic.ContentBlockParam[] {
  const uses = toolCalls.map(({ id, name, arguments: input }) => ({
    type: 'tool_use' as const,
    id,
    name,
    input: JSON.parse(input) as unknown,
  }));
  if (!native) return [...(text ? [{ type: 'text' as const, text }] : []), ...uses];
  return nativeSchema.parse(native.data).map((block) => (block.type === 'tool_use' && uses.shift()) || block);
}

const STOPS: Record<string, Reply['stop']> = {
  max_tokens: 'length',
  model_context_window_exceeded: 'length',
  refusal: 'refusal',
};
const LONGEST_REASON = 1000;

const countsSchema = z.object({
  input_tokens: optionalCount,
  output_tokens: optionalCount,
  cache_read_input_tokens: optionalCount,
  cache_creation_input_tokens: optionalCount,
});
const growingFields = {
  text: optionalText,
  thinking: optionalText,
  signature: optionalText,
  partial_json: optionalText,
};
const blockSchema = z.object({
  ...growingFields,
  type: z.string(),
  id: optionalText,
  name: optionalText,
  data: optionalText,
  input: jsonSchema.optional(),
});
type Block = z.infer<typeof blockSchema>;

const stopDetailsSchema = z.object({ category: optionalText, explanation: optionalText });

const eventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('message_start'), message: z.object({ usage: countsSchema.nullish() }) }),
  z.object({ type: z.literal('content_block_start'), index: z.number(), content_block: blockSchema }),
  z.object({ type: z.literal('content_block_delta'), index: z.number(), delta: z.object(growingFields) }),
  z.object({
    type: z.literal('message_delta'),
    delta: z.object({ stop_reason: optionalText, stop_details: stopDetailsSchema.nullish().catch(null) }),
    usage: countsSchema.nullish(),
  }),
  z.object({ type: z.literal('message_stop') }),
]);

const messageSchema = z.looseObject({ content: z.array(z.unknown()), usage: z.unknown().optional() });

export const eventsOfMessage: Format['eventsOf'] = (body) => {
  const message = messageSchema.parse(body);
  return [
    ...message.content.map((content_block, index) => ({ type: 'content_block_start', index, content_block })),
    { type: 'message_delta', delta: message, usage: message.usage },
    { type: 'message_stop' },
  ];
};

export const readMessages: Format['read'] = async (events, { endpoint, quirks }, onDelta) => {
  const { apiType, wireModel } = endpoint;
  const hasUpdates = quirks.display === 'updates';
  const blocks = new Map<number, Block>();
  let opening: z.infer<typeof countsSchema> | null | undefined;
  let usage: Usage | undefined;
  let stop: Reply['stop'] = 'end';
  let refusal = '';
  let whole = false;
  let lastSpeaker: Block | undefined;

  for await (const event of knownEvents(events, eventSchema)) {
    if (event.type === 'message_start') opening = event.message.usage;
    else if (event.type === 'message_stop') whole = true;
    else if (event.type === 'content_block_start') blocks.set(event.index, event.content_block);
    else if (event.type === 'message_delta') {
      stop = STOPS[event.delta.stop_reason] ?? stop;
      if (event.delta.stop_details) refusal = reasonOf(event.delta.stop_details);
      if (event.usage) usage = usageOf(opening, event.usage);
    } else {
      const block = blocks.get(event.index);
      if (!block) throw new StreamCut();
      for (const field of ['text', 'thinking', 'signature', 'partial_json'] as const)
        block[field] += event.delta[field];
      const words = hasUpdates ? event.delta.thinking + event.delta.text : event.delta.text;
      if (hasUpdates && words && lastSpeaker && lastSpeaker !== block) onDelta('text', '\n\n');
      if (words) lastSpeaker = block;
      onDelta('reasoning', hasUpdates ? '' : event.delta.thinking);
      onDelta('text', words);
      onDelta('arguments', event.delta.partial_json);
    }
  }
  if (!whole) throw new StreamCut();

  const content = [...blocks.values()];
  const calls = content.filter((block) => block.type === 'tool_use');
  for (const call of calls) {
    call.id ||= newCallId();
    call.partial_json ||= JSON.stringify(call.input ?? {});
  }
  // An update leads up to a tool call. With no call it stands for unfinished work, and must not pass for the answer.
  const isSpoken = hasUpdates && calls.length > 0;
  const reply: Reply = {
    text: isSpoken
      ? content.flatMap((block) => block.thinking + block.text || []).join('\n\n')
      : content.map((block) => block.text).join(''),
    reasoning: isSpoken ? '' : content.flatMap((block) => block.thinking || []).join('\n\n'),
    toolCalls: calls.map(({ id, name, partial_json }) => ({ id, name, arguments: partial_json })),
    stop,
    ...(refusal && { refusal }),
  };
  if (content.some((block) => block.signature || block.data)) {
    reply.native = { apiType, model: wireModel, data: content.flatMap(nativeBlockOf) };
  }
  return { reply, usage };
};

function reasonOf({ category, explanation }: z.infer<typeof stopDetailsSchema>): string {
  const words = explanation.trim().replace(/\.$/, '').slice(0, LONGEST_REASON);
  return [category && `category ${category}`, words].filter(Boolean).join(': ');
}

/** Counts are cumulative, and the closing event may or may not repeat the opening's. */
function usageOf(
  opening: z.infer<typeof countsSchema> | null | undefined,
  closing: z.infer<typeof countsSchema>,
): Usage {
  const count = (field: keyof typeof closing) => closing[field] || (opening?.[field] ?? 0);
  return {
    input: count('input_tokens'),
    output: count('output_tokens'),
    cacheRead: count('cache_read_input_tokens'),
    cacheWrite: count('cache_creation_input_tokens'),
  };
}

/** Thinking is only valid in its place among the other blocks, so the whole reply is kept, in order. */
function nativeBlockOf({ type, text, thinking, signature, data, id, name, partial_json }: Block): Json[] {
  if (type === 'thinking' && signature) return [{ type, thinking, signature }];
  if (type === 'redacted_thinking') return [{ type, data }];
  if (type === 'text' && text.trim()) return [{ type, text }];
  if (type === 'tool_use')
    return [{ type, id, name, input: jsonSchema.parse(JSON.parse(sendableArguments(partial_json))) }];
  return [];
}
