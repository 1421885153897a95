import { randomUUID } from 'node:crypto';
import { ReadableStream } from 'node:stream/web';
import { z } from 'zod';
import type { Message, ShownImage } from '../../../../shared/conversation.ts';
import { isTooDeep } from '../../../../shared/json.ts';
import type { Effort } from '../../../../shared/models.ts';
import type { Usage } from '../../../../shared/spend.ts';
import type { CallOptions, Endpoint, ModelRequest, ModelResponse } from '../endpoint.ts';
import type { Exchange } from '../exchange.ts';
import { parsed } from '../failures.ts';
import type { Quirks } from '../quirks.ts';

/** A request that is ready for any format: its history is fit to send, and its effort is one that the model takes. */
export interface Call extends ModelRequest {
  endpoint: Endpoint;
  quirks: Quirks;
  effort: Effort | undefined;
}

type Events = AsyncIterable<unknown> | Iterable<unknown>;

export interface Format {
  /** The events that would have carried a reply which came whole. */
  eventsOf(body: unknown): unknown[];
  send(exchange: Exchange, call: Call, signal: AbortSignal): Promise<AsyncIterable<unknown>>;
  read(events: Events, call: Call, onDelta: CallOptions['onDelta']): Promise<ModelResponse & { isOllama?: boolean }>;
}

/** Compatible servers leave out or null whatever they have nothing to say about. */
export const optionalText = z
  .string()
  .nullish()
  .transform((text) => text ?? '');
export const optionalCount = z
  .number()
  .int()
  .nonnegative()
  .nullish()
  .catch(null)
  .transform((count) => count ?? 0);

const typed = z.object({ type: z.string() });

/** Of a stream's many kinds of event, checks the kinds that the schema lists and passes over the rest. */
export async function* knownEvents<Event>(
  events: Events,
  schema: z.ZodType<Event> & { options: readonly { shape: { type: z.ZodLiteral<string> } }[] },
): AsyncIterable<Event> {
  const known = new Set(schema.options.flatMap((option) => [...option.shape.type.values]));
  for await (const event of events) if (known.has(typed.safeParse(event).data?.type ?? '')) yield schema.parse(event);
}

export function newCallId(): string {
  return `call_${randomUUID().replaceAll('-', '').slice(0, 24)}`;
}

const anyObject = z.looseObject({});

export function parsesAsObject(text: string): boolean {
  return anyObject.safeParse(parsed(text)).success;
}

/** Servers parse the arguments in a history, and one call that was cut off would fail every later request. */
export function sendableArguments(text: string): string {
  return parsesAsObject(text) && !isTooDeep(parsed(text)) ? text : '{}';
}

export const cacheDetailsSchema = z
  .object({ cached_tokens: optionalCount, cache_write_tokens: optionalCount })
  .nullish();

/** OpenAI's two formats count cached tokens inside the input. */
export function usageWithin(input: number, output: number, cache: z.infer<typeof cacheDetailsSchema>): Usage {
  const cacheRead = cache?.cached_tokens ?? 0;
  const cacheWrite = cache?.cache_write_tokens ?? 0;
  return { input: Math.max(input - cacheRead - cacheWrite, 0), output, cacheRead, cacheWrite };
}

export const CACHE_MARKS = {
  cache_control: { cache_control: { type: 'ephemeral' } },
  prompt_cache_breakpoint: { prompt_cache_breakpoint: { mode: 'explicit' } },
} as const;

/** A message's text as blocks, with a cache mark after the opening that it shares with other conversations. */
export function textBlocks<const Type>(
  type: Type,
  { text, shared = 0 }: { text: string; shared?: number },
  mark: Quirks['cacheMark'],
): { type: Type; text: string }[] {
  if (!mark || !text.slice(0, shared).trim() || !text.slice(shared).trim()) return [{ type, text }];
  return [
    { type, text: text.slice(0, shared), ...CACHE_MARKS[mark] },
    { type, text: text.slice(shared) },
  ];
}

export function dataUrlOf({ mimeType, data }: ShownImage): string {
  return `data:${mimeType};base64,${data}`;
}

// Every step sends the whole conversation again. Left to the SDK, writing it out each time would be most of a step's work.

const written = new WeakMap<Message, Buffer>();

/** Part of a JSON array, with a comma before each item. */
export function write(items: object[]): Buffer {
  return Buffer.from(items.map((item) => `,${JSON.stringify(item)}`).join(''));
}

/** For a message of a `SendableHistory`, which only ever goes to one endpoint. */
export function writeOnce(message: Message, itemsOf: () => object[]): Buffer {
  let bytes = written.get(message);
  if (!bytes) written.set(message, (bytes = write(itemsOf())));
  return bytes;
}

/** The SDK's options for sending `parameters` with the conversation last, so that a request starts with the one before. */
export function withConversation(parameters: object, field: 'messages' | 'input', parts: Buffer[]) {
  const opening = `${JSON.stringify({ ...parameters, [field]: undefined }).slice(0, -1)},"${field}":[`;
  const [first = Buffer.of(), ...rest] = parts.filter(({ length }) => length > 0);
  const bytes = Buffer.concat([Buffer.from(opening), first.subarray(','.length), ...rest, Buffer.from(']}')]);
  return {
    // fetch would copy plain bytes three times. With its length stated, a stream looks the same to the server.
    body: ReadableStream.from([bytes]),
    headers: { 'content-type': 'application/json', 'content-length': String(bytes.length) },
  };
}
