// An ACP agent whose model is the tests' scripted server. It uses no package, so that it starts quickly.
// TRAITS may hold "plain": it then has no resume, no system prompt and no MCP over ACP.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const { HOME, MODEL_URL, MODEL_NAME, TRAITS = '' } = process.env;
const MODELS = JSON.parse(process.env.MODELS ?? '[]');
const isPlain = TRAITS.includes('plain');
const note = (entry) => appendFileSync(join(HOME, 'agent.log'), `${JSON.stringify({ pid: process.pid, ...entry })}\n`);
const failure = (code, message, data) => Object.assign(new Error(message), { code, data });

function peer(input, output, handlers = {}) {
  const waiting = new Map();
  const send = (message) => output.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  createInterface({ input }).on('line', async (line) => {
    const { id, method, params, result, error } = JSON.parse(line);
    if (!method) return waiting.get(id)?.(error ? Promise.reject(new Error(error.message)) : result);
    try {
      const answer = await handlers[method](params);
      if (id !== undefined) send({ id, result: answer ?? {} });
    } catch ({ code, message, data }) {
      send({ id, error: { code: Number.isInteger(code) ? code : -32_603, message, data } });
    }
  });
  return {
    notify: (method, params) => send({ method, params }),
    request(method, params, id = randomUUID()) {
      send({ id, method, params });
      return new Promise((resolve) => waiting.set(id, resolve));
    },
  };
}

async function connect(server) {
  if (!server) return undefined;
  if (server.type === 'acp') {
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': '2026-07-28',
      'io.modelcontextprotocol/clientCapabilities': {},
    };
    return async (method, params) => {
      const message = { serverId: server.serverId, requestId: randomUUID(), method, params: { ...params, _meta } };
      return (await client.request('mcp/message', message)).result;
    };
  }
  const child = spawn(server.command, server.args, {
    env: Object.fromEntries(server.env.map((v) => [v.name, v.value])),
  });
  note({ relay: child.pid });
  const mcp = peer(child.stdout, child.stdin);
  const clientInfo = { name: 'scripted', version: '1' };
  await mcp.request('initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo });
  mcp.notify('notifications/initialized');
  return (method, params) => mcp.request(method, params);
}

let session;
let cancelled;
const fileOf = (sessionId) => join(HOME, `agent-${sessionId}.json`);
const save = () => writeFileSync(fileOf(session.sessionId), JSON.stringify(session.messages));
const update = (sessionUpdate, rest) =>
  client.notify('session/update', { sessionId: session.sessionId, update: { sessionUpdate, ...rest } });

async function open(method, { sessionId = randomUUID(), mcpServers, systemPrompt }, messages) {
  note({ method, cwd: process.cwd(), files: readdirSync('.'), env: process.env });
  const mcp = await connect(mcpServers[0]);
  const { tools = [] } = (await mcp?.('tools/list', {})) ?? {};
  session = { sessionId, messages, mcp, tools, system: systemPrompt?.content[0].text ?? '' };
  const model = {
    id: 'model',
    name: 'Model',
    category: 'model',
    type: 'select',
    currentValue: MODEL_NAME,
    options: MODELS.map(([value, name, description]) => ({ value, name, description })),
  };
  return { sessionId, configOptions: MODEL_NAME && [model] };
}

async function askModel(total) {
  const { system, messages, tools } = session;
  const response = await fetch(`${MODEL_URL}/v1/chat/completions`, {
    method: 'POST',
    body: JSON.stringify({
      model: 'agent-model',
      stream: true,
      stream_options: { include_usage: true },
      tools: tools.map(({ name, inputSchema }) => ({ type: 'function', function: { name, parameters: inputSchema } })),
      messages: [{ role: 'system', content: system }, ...messages],
    }),
  });
  if (!response.ok) {
    const { message } = (await response.json()).error;
    if (message === 'crash') process.stderr.write('out of cheese', () => process.exit(3));
    if (message === 'crash') await new Promise(() => {});
    const resetsAt = response.headers.get('resets-at');
    throw failure({ 401: -32_000, 429: -32_003 }[response.status], message, { resetsAt });
  }
  const calls = [];
  let content = '';
  for (const [, data] of (await response.text()).matchAll(/^data: (\{.*)$/gm)) {
    const { choices, usage } = JSON.parse(data);
    const { content: text, reasoning: thought, tool_calls = [] } = choices[0]?.delta ?? {};
    if (thought) update('agent_thought_chunk', { content: { type: 'text', text: thought } });
    if (text) update('agent_message_chunk', { content: { type: 'text', text } });
    content += text ?? '';
    for (const { index, id, function: part } of tool_calls) {
      calls[index] ??= { id, type: 'function', function: { name: part.name, arguments: '' } };
      calls[index].function.arguments += part.arguments ?? '';
    }
    if (!usage) continue;
    total.inputTokens += usage.prompt_tokens;
    total.outputTokens += usage.completion_tokens;
    total.totalTokens = total.inputTokens + total.outputTokens;
    update('usage_update', { used: usage.prompt_tokens + usage.completion_tokens, size: 200_000 });
  }
  return { role: 'assistant', content, ...(calls.length > 0 && { tool_calls: calls }) };
}

/** Besides ours it has three tools of its own: `plan`, `search`, and `write`, which asks first. */
async function useTool({ id: toolCallId, function: { name, arguments: text } }) {
  const input = JSON.parse(text);
  if (name === 'plan') return (update('plan', input), 'Noted.');
  if (name === 'search') return (update('tool_call', { toolCallId, title: name, status: 'completed' }), 'Nothing.');
  update('tool_call', { toolCallId, title: name === 'bash' ? 'mcp__deck__bash' : name, rawInput: input });
  const options = ['allow_always', 'allow_once', 'reject_once'].map((kind) => ({ kind, name: kind, optionId: kind }));
  const { sessionId } = session;
  const { outcome } = await client.request('session/request_permission', {
    sessionId,
    toolCall: { toolCallId },
    options,
  });
  if (outcome.optionId !== 'allow_once') return 'Refused.';
  if (name === 'write') return (writeFileSync(input.path, 'written'), 'Written.');
  const { content } = await session.mcp('tools/call', { name, arguments: input });
  return content.map((block) => block.text ?? `[${block.type} ${block.mimeType}]`).join('\n');
}

async function answer({ prompt }) {
  const usage = { inputTokens: 0, outputTokens: 0, totalTokens: 0 };
  const stop = (cancelled = Promise.withResolvers()).promise;
  const { messages } = session;
  messages.push({
    role: 'user',
    content: prompt.map((block) => block.text ?? `[${block.type} ${block.mimeType}]`).join('\n'),
  });
  for (;;) {
    save();
    const reply = await Promise.race([stop, askModel(usage)]);
    if (!reply) return { stopReason: 'cancelled', usage };
    const results = (reply.tool_calls ?? []).map(({ id }) => ({
      role: 'tool',
      tool_call_id: id,
      content: 'Interrupted.',
    }));
    messages.push(reply, ...results);
    save();
    if (results.length === 0) return { stopReason: 'end_turn', usage };
    for (const [index, call] of reply.tool_calls.entries()) {
      const content = await Promise.race([stop, useTool(call)]);
      if (content === undefined) return { stopReason: 'cancelled', usage };
      results[index].content = content;
    }
  }
}

const client = peer(process.stdin, process.stdout, {
  initialize: () => ({
    protocolVersion: 1,
    agentCapabilities: isPlain
      ? {}
      : {
          mcpCapabilities: { acp: true },
          promptCapabilities: { image: true },
          sessionCapabilities: { resume: {}, systemPrompt: {} },
          auth: { status: {} },
        },
  }),
  'auth/status': () => ({ state: 'authenticated', accounts: [{ label: 'Test plan', active: true }] }),
  'session/new': (params) => open('new', params, []),
  'session/resume': (params) => open('resume', params, JSON.parse(readFileSync(fileOf(params.sessionId), 'utf8'))),
  'session/set_mode': () => ({}),
  'session/set_config_option': ({ value }) => (note({ chosen: value }), { configOptions: [] }),
  'session/prompt': answer,
  'session/cancel': () => cancelled?.resolve(),
});
// A stubborn one outlives its input, as an agent with a timer or a connection does.
if (TRAITS.includes('stubborn')) setInterval(() => {}, 1000);
else process.stdin.on('end', () => process.exit());
