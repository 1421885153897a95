import { event, pieces, signatureOf, textOf, type SeenMessage, type Turn, type WireFormat } from './script.ts';

const INCOMPLETE_REASONS = { length: 'max_output_tokens', refusal: 'content_filter' };

export const responses: WireFormat = {
  api: 'openai-responses',

  read(body) {
    const messages: SeenMessage[] = [];
    for (const item of body.input) {
      const previous = messages.at(-1);
      if (item.type === 'function_call_output') messages.push({ role: 'tool', text: textOf(item.output) });
      else if (item.role === 'user') messages.push({ role: 'user', text: textOf(item.content) });
      else {
        // One reply comes back as several items.
        const text = item.role === 'assistant' ? textOf(item.content) : '';
        if (previous?.role === 'assistant') previous.text += text;
        else messages.push({ role: 'assistant', text });
      }
    }
    const ids = (type: string) => body.input.filter((item: any) => item.type === type).map((item: any) => item.call_id);
    return {
      system: body.instructions ?? '',
      maxTokens: body.max_output_tokens,
      messages,
      callIds: ids('function_call'),
      resultIds: ids('function_call_output'),
    };
  },

  write(turn, body) {
    const { id, model, usage, stop } = turn;
    const items = itemsOf(turn, body);
    const response = { id, object: 'response', model };
    const status = stop === 'end' ? 'completed' : 'incomplete';
    const finished = {
      ...response,
      status,
      output: items.map(({ item }) => item),
      incomplete_details: stop === 'end' ? null : { reason: INCOMPLETE_REASONS[stop] },
      usage: usage && {
        input_tokens: usage.input + usage.cacheRead + usage.cacheWrite,
        input_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
        output_tokens: usage.output,
        total_tokens: usage.input + usage.cacheRead + usage.cacheWrite + usage.output,
      },
    };
    return {
      content: [
        event({ type: 'response.created', response: { ...response, status: 'in_progress', output: [] } }),
        ...items.flatMap(({ item, empty, stream, text }, output_index) => [
          event({ type: 'response.output_item.added', output_index, item: { ...item, ...empty } }),
          ...pieces(text).map((delta) =>
            event({ type: `response.${stream}.delta`, output_index, item_id: item.id, delta }),
          ),
          event({ type: 'response.output_item.done', output_index, item }),
        ]),
      ],
      closing: [event({ type: `response.${status}`, response: finished })],
    };
  },

  streamError: (error) => event({ type: 'response.failed', response: { status: 'failed', output: [], error } }),
};

function itemsOf({ id, reasoning, text, calls }: Turn, body: any) {
  const thinking = {
    item: {
      id: `rs_${id}`,
      type: 'reasoning',
      summary: [{ type: 'summary_text', text: reasoning }],
      encrypted_content: body.include?.includes('reasoning.encrypted_content') ? signatureOf(reasoning) : undefined,
    },
    empty: { summary: [], encrypted_content: undefined },
    stream: 'reasoning_summary_text',
    text: reasoning,
  };
  const content = [{ type: 'output_text', text, annotations: [] }];
  const prose = {
    item: { id: `msg_${id}`, type: 'message', role: 'assistant', status: 'completed', content },
    empty: { content: [] },
    stream: 'output_text',
    text,
  };
  return [
    ...(reasoning ? [thinking] : []),
    ...(text ? [prose] : []),
    ...calls.map((call) => ({
      item: { type: 'function_call', ...call, id: `fc_${call.id}`, call_id: call.id },
      empty: { arguments: '' },
      stream: 'function_call_arguments',
      text: call.arguments,
    })),
  ];
}
