import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { chatCompletions } from '../../support/model-server/chat-completions.ts';
import { ANSWER, MODEL, scriptOf, STEPS } from './job.ts';

/** Answers one conversation, and parses nothing: time spent here would be added to every side, and flatter the slower. */
export async function startInstantModel(onEnd) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    const turn = turnOf(requests.push(body) - 1, body.length);
    if (body.includes('"stream":true')) {
      const { content, closing } = chatCompletions.write(turn, { stream_options: { include_usage: true } });
      response.writeHead(200, { 'content-type': 'text/event-stream' }).end([...content, ...closing].join(''));
    } else response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(completionOf(turn)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onEnd(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/v1`, requests };
}

function turnOf(step, requestBytes) {
  const call = { id: `call_${step}`, name: 'bash', arguments: JSON.stringify({ script: scriptOf(step) }) };
  return {
    id: `reply-${step}`,
    model: MODEL,
    reasoning: '',
    stop: 'end',
    usage: { input: Math.ceil(requestBytes / 4), output: 10, cacheRead: 0, cacheWrite: 0 },
    ...(step < STEPS ? { text: '', calls: [call] } : { text: ANSWER, calls: [] }),
  };
}

function completionOf({ id, model, text, calls, usage: { input, output } }) {
  const toolCalls = calls.map(({ id, ...invocation }) => ({ id, type: 'function', function: invocation }));
  const message = { role: 'assistant', content: text || null, ...(calls.length > 0 && { tool_calls: toolCalls }) };
  return {
    id,
    object: 'chat.completion',
    created: 0,
    model,
    choices: [{ index: 0, message, finish_reason: text ? 'stop' : 'tool_calls' }],
    usage: { prompt_tokens: input, completion_tokens: output, total_tokens: input + output },
  };
}
