import { hash } from 'node:crypto';
import type { Message } from '../../shared/conversation.ts';

/**
 * Given a conversation's messages in turn, replaces each call id that the provider would refuse: one of another shape, or one
 * that an earlier reply used. The new id depends only on what came before, so the prefix stays stable.
 */
export function idMender(accepted: RegExp): (message: Message) => Message {
  const taken = new Set<string>();
  const unanswered: string[] = [];

  function take(id: string): string {
    // Nine letters and digits suit every provider, and are all that Mistral's models take.
    const fit = accepted.test(id) && !taken.has(id) ? id : hash('sha256', `${taken.size} ${id}`).slice(0, 9);
    taken.add(fit);
    unanswered.push(fit);
    return fit;
  }

  return (message) => {
    if (message.role === 'user') return message;
    // Results are in the order of their calls.
    if (message.role === 'tool') return { ...message, callId: unanswered.shift() ?? message.callId };
    const toolCalls = message.reply.toolCalls.map((call) => ({ ...call, id: take(call.id) }));
    return { ...message, reply: { ...message.reply, toolCalls } };
  };
}
