import { hash, randomUUID } from 'node:crypto';
import { event, pieces, signatureOf, textOf, type SeenMessage, type Turn, type WireFormat } from './script.ts';

const STOP_REASONS = { end: 'end_turn', length: 'max_tokens', refusal: 'refusal' };
/** The models that bind their thinking to the conversation, and hide its text unless `display` is set. */
const CURRENT_MODEL = /^claude-(opus|sonnet)-5-5$/;
const UPDATES_BETA = 'thinking-display-updates-2026-08-18';

export const anthropicMessages: WireFormat = {
  api: 'anthropic-messages',

  read(body) {
    const blocks = body.messages.flatMap(blocksOf);
    return {
      system: textOf(body.system),
      maxTokens: body.max_tokens,
      messages: body.messages.flatMap((message: any): SeenMessage[] =>
        message.role === 'assistant'
          ? [{ role: 'assistant', text: textOf(message.content) }]
          : rejoined(blocksOf(message)).map((block) =>
              block.type === 'tool_result'
                ? { role: 'tool', text: textOf(block.content) }
                : { role: 'user', text: block.text },
            ),
      ),
      callIds: blocks.filter((block: any) => block.type === 'tool_use').map((block: any) => block.id),
      resultIds: blocks.filter((block: any) => block.type === 'tool_result').map((block: any) => block.tool_use_id),
    };
  },

  faultIn(body, headers) {
    if (body.thinking?.display === 'updates' && !headers['anthropic-beta']?.includes(UPDATES_BETA)) {
      return "thinking.adaptive.display: Input should be 'summarized' or 'omitted'";
    }
    return CURRENT_MODEL.test(body.model) && !walk(body).isValid
      ? 'messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.'
      : undefined;
  },

  write(turn, body) {
    const { id, model, usage, stop, calls } = turn;
    const opening = usage && {
      input_tokens: usage.input,
      cache_read_input_tokens: usage.cacheRead,
      cache_creation_input_tokens: usage.cacheWrite,
      output_tokens: 1,
    };
    const message = { id, type: 'message', role: 'assistant', model, content: [], usage: opening ?? undefined };
    return {
      content: [
        event({ type: 'message_start', message }),
        event({ type: 'ping' }),
        ...contentOf(turn, body).flatMap(({ block, deltas }, index) => [
          event({ type: 'content_block_start', index, content_block: block }),
          ...deltas.map((delta) => event({ type: 'content_block_delta', index, delta })),
          event({ type: 'content_block_stop', index }),
        ]),
      ],
      closing: [
        event({
          type: 'message_delta',
          delta: {
            stop_reason: stop === 'end' && calls.length > 0 ? 'tool_use' : STOP_REASONS[stop],
            stop_details: turn.stopDetails ? { type: 'refusal', ...turn.stopDetails } : null,
          },
          usage: usage ? { output_tokens: usage.output } : undefined,
        }),
        event({ type: 'message_stop' }),
      ],
    };
  },

  streamError: (error) => event({ type: 'error', error }),
};

/** A text that was cut in two for a cache mark is one message. */
function rejoined(blocks: any[]): any[] {
  const [first, second, ...rest] = blocks;
  return first.cache_control && first.text && second?.text ? [{ text: first.text + second.text }, ...rest] : blocks;
}

function blocksOf({ content }: any): any[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

/**
 * A current model's signature holds a digest of all before it apart from thinking, the id of the thinking before it, and its own id.
 * Thinking may be left out at the start or the end of a history, but not between two blocks, and may not be put back.
 */
function walk({ system, tools, messages }: any) {
  let digest = hash('sha256', JSON.stringify([textOf(system), tools]));
  let previous = '';
  let isValid = true;
  for (const message of messages) {
    for (const block of blocksOf(message)) {
      if (block.type === 'thinking') {
        const [prefix, follows, id] = block.signature.split(' ');
        isValid &&= prefix === digest && (previous === '' || follows === previous);
        previous = id;
      } else digest = hash('sha256', JSON.stringify([digest, message.role, { ...block, cache_control: undefined }]));
    }
  }
  return { digest, previous, isValid };
}

function thinkingOf({ reasoning, update }: Turn, body: any) {
  const block = (text: string, signature: string) => ({
    block: { type: 'thinking', thinking: '', signature: '' },
    deltas: [
      ...pieces(text).map((piece) => ({ type: 'thinking_delta', thinking: piece })),
      { type: 'signature_delta', signature },
    ],
  });
  if (!CURRENT_MODEL.test(body.model)) return reasoning ? [block(reasoning, signatureOf(reasoning))] : [];
  const display = body.thinking?.display ?? 'omitted';
  const texts = [
    ...(reasoning ? [display === 'summarized' ? reasoning : ''] : []),
    ...(update ? [display === 'omitted' ? '' : update] : []),
  ];
  const { digest, previous } = walk(body);
  const ids = [previous, ...texts.map(() => randomUUID())];
  return texts.map((text, index) => block(text, `${digest} ${ids[index]} ${ids[index + 1]}`));
}

function contentOf(turn: Turn, body: any): { block: object; deltas: object[] }[] {
  const { text, calls } = turn;
  const prose = {
    block: { type: 'text', text: '' },
    deltas: pieces(text).map((piece) => ({ type: 'text_delta', text: piece })),
  };
  return [
    ...thinkingOf(turn, body),
    ...(text ? [prose] : []),
    ...calls.map((call) => ({
      block: { type: 'tool_use', id: call.id, name: call.name, input: {} },
      deltas: pieces(call.arguments).map((piece) => ({ type: 'input_json_delta', partial_json: piece })),
    })),
  ];
}
