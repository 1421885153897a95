import { ReadableStream } from 'node:stream/web';
import type { Message } from '../../../shared/conversation.ts';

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
