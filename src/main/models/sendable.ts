import type { Message } from '../../shared/conversation.ts';
import { idMender } from './call-ids.ts';
import type { Endpoint } from './endpoint.ts';
import { sendableArguments } from './formats/format.ts';
import { quirksOf } from './quirks.ts';

/** A conversation as one endpoint takes it. While the conversation only grows, each message is mended once. */
export class SendableHistory {
  readonly #endpoint: Endpoint;
  #seen: Message[] = [];
  #mended: Message[] = [];
  #mendIds: ReturnType<typeof idMender> | undefined;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
  }

  of(messages: readonly Message[]): readonly Message[] {
    if (!this.#mendIds || this.#seen.some((message, index) => message !== messages[index])) {
      [this.#seen, this.#mended] = [[], []];
      this.#mendIds = idMender(quirksOf(this.#endpoint).callIds);
    }
    for (const message of messages.slice(this.#seen.length)) {
      const mended = sendable(message, this.#endpoint);
      if (mended) this.#mended.push(this.#mendIds(mended));
      this.#seen.push(message);
    }
    return this.#mended;
  }
}

/**
 * Without what a provider would refuse, now and on every later turn: half a surrogate pair, an empty message, broken arguments,
 * another model's signed reasoning. Each message is mended alone, so the prefix stays stable.
 */
function sendable(message: Message, { apiType, wireModel }: Endpoint): Message | undefined {
  if (message.role !== 'assistant')
    return { ...message, text: message.text.trim() ? message.text.toWellFormed() : '[empty]' };
  const { text, toolCalls, native } = message.reply;
  if (!text.trim() && toolCalls.length === 0) return undefined;
  const reply = {
    ...message.reply,
    text: text.trim() ? text.toWellFormed() : '',
    toolCalls: toolCalls.map((call) => ({
      id: call.id,
      name: call.name.replace(/[^\w-]/g, '_') || 'unnamed',
      arguments: sendableArguments(call.arguments),
    })),
    native: native?.apiType === apiType && native.model === wireModel ? native : undefined,
  };
  return { role: 'assistant', reply };
}
