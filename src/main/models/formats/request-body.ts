import type { Message } from '../../../shared/conversation.ts';

// Every step sends the whole conversation again. Left to the SDK, writing it out each time would be most of a step's work.

const COMMA = Buffer.from(',');
const written = new WeakMap<Message, Buffer>();

/** The inside of a JSON array. */
export function write(items: object[]): Buffer {
  return Buffer.from(JSON.stringify(items).slice(1, -1));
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
  const items = parts.filter(({ length }) => length > 0).flatMap((part, index) => (index > 0 ? [COMMA, part] : part));
  return {
    body: Buffer.concat([Buffer.from(opening), ...items, Buffer.from(']}')]),
    headers: { 'content-type': 'application/json' },
  };
}
