import type OpenAI from 'openai';
import { z } from 'zod';
import type { Message, Reply, ShownImage } from '../../../../shared/conversation.ts';
import { jsonSchema, type JsonObject } from '../../../../shared/json.ts';
import type { Endpoint, ModelResponse } from '../endpoint.ts';
import { StreamCut } from '../exchange.ts';
import { streamFailure } from '../failures.ts';
import type { Quirks } from '../quirks.ts';
import {
  cacheDetailsSchema,
  dataUrlOf,
  knownEvents,
  newCallId,
  optionalCount,
  optionalText,
  sendableArguments,
  textBlocks,
  usageWithin,
  withConversation,
  writeOnce,
  type Format,
} from './format.ts';

const nativeSchema = z.array(z.custom<OpenAI.Responses.ResponseInputItem>());

export const sendResponses: Format['send'] = async (exchange, call, signal) => {
  const { endpoint, quirks, effort } = call;
  const client = await exchange.openai();
  const parameters: OpenAI.Responses.ResponseCreateParamsStreaming = {
    model: endpoint.wireModel,
    max_output_tokens: endpoint.maxTokens,
    stream: true,
    store: false,
    // Strict mode, the default here, would make every optional argument required.
    tools: call.tools.map((tool) => ({ type: 'function', ...tool, strict: false })),
    instructions: call.system,
    prompt_cache_key: call.cacheKey,
    ...(quirks.efforts.length > 0 && { include: ['reasoning.encrypted_content'] }),
    ...(effort && { reasoning: effort === 'off' ? { effort: 'none' } : { effort, summary: 'auto' } }),
  };
  const conversation = call.messages.map((message) => writeOnce(message, () => itemsOf(message, quirks)));
  return client.responses.create(parameters, { ...withConversation(parameters, 'input', conversation), signal });
};

function itemsOf(message: Message, { cacheMark }: Quirks): OpenAI.Responses.ResponseInputItem[] {
  if (message.role === 'user') {
    const mark = cacheMark === 'prompt_cache_breakpoint' ? cacheMark : undefined;
    const { text, shared, shown = [] } = message;
    const isPlain = !(shared && mark) && shown.length === 0;
    const content = isPlain ? text : [...textBlocks('input_text', message, mark), ...shown.flatMap(imagePartsOf)];
    return [{ type: 'message', role: 'user', content }];
  }
  if (message.role === 'tool') {
    const { text, shown = [] } = message;
    const output = shown.length > 0 ? [{ type: 'input_text' as const, text }, ...shown.flatMap(imagePartsOf)] : text;
    return [{ type: 'function_call_output', call_id: message.callId, output }];
  }
  const { text, toolCalls, native } = message.reply;
  if (native) {
    const calls = toolCalls.values();
    return nativeSchema.parse(native.data).map((item) => {
      const call = item.type === 'function_call' && calls.next().value;
      return call ? { ...item, call_id: call.id, name: call.name } : item;
    });
  }
  return [
    ...(text ? [{ type: 'message', role: 'assistant', content: text } as const] : []),
    ...toolCalls.map(({ id, ...invocation }) => ({ type: 'function_call' as const, call_id: id, ...invocation })),
  ];
}

/** The detail is stated, since the default of some models costs more than is reserved. */
function imagePartsOf(image: ShownImage): [OpenAI.Responses.ResponseInputText, OpenAI.Responses.ResponseInputImage] {
  return [
    { type: 'input_text', text: image.label },
    { type: 'input_image', image_url: dataUrlOf(image), detail: 'high' },
  ];
}

const DELTA_PARTS = {
  'response.output_text.delta': 'text',
  'response.refusal.delta': 'text',
  'response.reasoning_text.delta': 'reasoning',
  'response.reasoning_summary_text.delta': 'reasoning',
  'response.function_call_arguments.delta': 'arguments',
} as const;

const rawItemSchema = z.record(z.string(), jsonSchema);
const partsSchema = z.array(z.object({ text: optionalText, refusal: optionalText })).nullish();
const itemSchema = z.object({
  type: z.string(),
  content: partsSchema,
  summary: partsSchema,
  encrypted_content: optionalText,
  phase: optionalText,
  call_id: optionalText,
  name: optionalText,
  arguments: optionalText,
});
const responseSchema = z.object({
  output: z.array(rawItemSchema).nullish(),
  incomplete_details: z.object({ reason: optionalText }).nullish(),
  usage: z
    .object({ input_tokens: optionalCount, output_tokens: optionalCount, input_tokens_details: cacheDetailsSchema })
    .nullish(),
});
const eventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal(z.object(DELTA_PARTS).keyof().options), delta: z.string() }),
  z.object({ type: z.literal('response.output_item.done'), item: rawItemSchema }),
  z.object({ type: z.literal(['response.completed', 'response.incomplete']), response: responseSchema }),
  z.object({ type: z.literal('response.failed'), response: z.object({ error: jsonSchema.optional() }) }),
  z.object({ type: z.literal('error'), message: optionalText, code: jsonSchema.optional() }),
]);

export const eventsOfResponse: Format['eventsOf'] = (body) => {
  const response = z.looseObject({ status: z.string().default('completed'), output: z.array(z.unknown()) }).parse(body);
  return [{ type: `response.${response.status}`, response }];
};

export const readResponses: Format['read'] = async (events, { endpoint }, onDelta) => {
  const items: JsonObject[] = [];
  let result: ModelResponse | undefined;

  for await (const event of knownEvents(events, eventSchema)) {
    if (event.type === 'error') throw streamFailure(endpoint, event);
    else if (event.type === 'response.failed')
      throw streamFailure(endpoint, event.response.error ?? 'no reason was given');
    else if (event.type === 'response.output_item.done') items.push(event.item);
    else if ('delta' in event) onDelta(DELTA_PARTS[event.type], event.delta);
    else {
      const { output, usage, incomplete_details } = event.response;
      const cutShort = incomplete_details?.reason === 'content_filter' ? 'refusal' : 'length';
      const stop = event.type === 'response.incomplete' ? cutShort : 'end';
      // Gateways leave the closing event's output empty, and an item that was cut short may appear only there.
      const reply = replyOf(output && output.length > items.length ? output : items, stop, endpoint);
      result = {
        reply,
        usage: usage ? usageWithin(usage.input_tokens, usage.output_tokens, usage.input_tokens_details) : undefined,
      };
    }
  }
  if (!result) throw new StreamCut();
  return result;
};

function replyOf(output: JsonObject[], stop: Reply['stop'], { apiType, wireModel }: Endpoint): Reply {
  const items = output.map((raw) => ({ ...itemSchema.parse(raw), raw }));
  const ofType = (type: string) => items.filter((item) => item.type === type);
  const calls = ofType('function_call');
  for (const call of calls) {
    call.call_id ||= newCallId();
    call.raw = { ...call.raw, call_id: call.call_id, arguments: sendableArguments(call.arguments) };
  }
  const messages = ofType('message').map((item) => item.content ?? []);
  const thoughts = ofType('reasoning').flatMap((item) => (item.summary?.length ? item.summary : (item.content ?? [])));
  const reply: Reply = {
    text: messages.map((parts) => parts.map((part) => part.text + part.refusal).join('')).join('\n\n'),
    reasoning: thoughts.map((part) => part.text).join('\n\n'),
    toolCalls: calls.map((call) => ({ id: call.call_id, name: call.name, arguments: call.arguments })),
    stop: messages.flat().some((part) => part.refusal) ? 'refusal' : stop,
  };

  // Nothing is stored at the provider, so reasoning is of use to it only with its content, and before what it led to.
  const whole = ofType('reasoning').every((item) => item.encrypted_content || item.content?.length);
  if (whole && items.some((item) => item.type === 'reasoning' || item.phase)) {
    const kept = items.slice(0, items.findLastIndex((item) => item.type !== 'reasoning') + 1);
    reply.native = { apiType, model: wireModel, data: kept.map((item) => item.raw) };
  }
  return reply;
}
