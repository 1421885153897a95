import type OpenAI from 'openai';
import { z } from 'zod';
import type { Message } from '../../../shared/conversation.ts';
import type { Format } from './format.ts';
import { withConversation, writeOnce } from './request-body.ts';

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
  const conversation = call.messages.map((message) => writeOnce(message, () => itemsOf(message)));
  return client.responses.create(parameters, { ...withConversation(parameters, 'input', conversation), signal });
};

function itemsOf(message: Message): OpenAI.Responses.ResponseInputItem[] {
  if (message.role === 'user') return [{ type: 'message', role: 'user', content: message.text }];
  if (message.role === 'tool') return [{ type: 'function_call_output', call_id: message.callId, output: message.text }];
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
