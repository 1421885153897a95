import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { anthropicMessages } from './model-server/anthropic-messages.ts';
import { chatCompletions } from './model-server/chat-completions.ts';
import { PromptCache } from './model-server/prompt-cache.ts';
import { responses } from './model-server/responses.ts';
import type { Respond, ScriptedReply, SeenRequest, Turn, WireFormat } from './model-server/script.ts';

export type { Respond, ScriptedReply };

export interface ModelServer {
  /** Without `/v1`. Any path may follow it, as at a gateway. */
  url: string;
  /** The model calls that got past the key check, oldest first. */
  requests: SeenRequest[];
  /** Why each request that broke one of the provider's rules was refused. */
  refusals: string[];
  close: () => Promise<void>;
}

interface Options {
  key?: string;
  /** The only header that the key is read from. Left out, Anthropic's routes take either. */
  keyHeader?: 'authorization' | 'x-api-key';
  /** The key is not tied to a single workspace, so each request has to name this one. */
  workspaceId?: string;
  models?: string[];
  /** Answers as Ollama does, with a model that is loaded at this context length. */
  ollamaWindow?: number;
  /** Counts usage as the model's provider does with its prompt cache. */
  cache?: boolean;
}

const FORMATS: Record<string, WireFormat> = {
  '/v1/messages': anthropicMessages,
  '/v1/chat/completions': chatCompletions,
  '/v1/responses': responses,
};

/** A provider on loopback. The wire formats are real; only what the model says is scripted. */
export async function startModelServer(
  respond: Respond,
  { key, keyHeader, workspaceId, models = ['test-model'], ollamaWindow, cache }: Options = {},
): Promise<ModelServer> {
  const requests: SeenRequest[] = [];
  const refusals: string[] = [];
  const prompts = cache ? new PromptCache() : undefined;

  async function serve(request: IncomingMessage, response: ServerResponse) {
    const { headers } = request;
    const route = /\/v1\/[^?]*/.exec(request.url ?? '')?.[0] ?? '';
    const format = FORMATS[route];
    const turnAway = (status: number, error: string) => {
      refusals.push(error);
      refuse(response, { status, error });
    };
    if (headers.authorization && headers['x-api-key']) {
      return turnAway(401, "request must not include both 'authorization' and 'x-api-key' headers");
    }
    const header = keyHeader ?? (headers['anthropic-version'] && headers['x-api-key'] ? 'x-api-key' : 'authorization');
    if (key && headers[header] !== (header === 'authorization' ? `Bearer ${key}` : key)) {
      // Real providers quote the key that they were given.
      return turnAway(401, `Incorrect API key provided: ${String(headers[header])}`);
    }
    if (workspaceId && headers['anthropic-workspace-id'] !== workspaceId) {
      return turnAway(400, 'anthropic-workspace-id is required when authenticating with an identity-linked API key');
    }
    if (ollamaWindow && request.url === '/api/ps') {
      const loaded = [...new Set(requests.map(({ model }) => (model.includes(':') ? model : `${model}:latest`)))];
      return sendJson(response, 200, { models: loaded.map((name) => ({ name, context_length: ollamaWindow })) });
    }
    if (route === '/v1/models') {
      return sendJson(response, 200, { object: 'list', data: models.map((id) => ({ id })), has_more: false });
    }
    if (!format) return refuse(response, { status: 404, error: 'Not found' });

    const raw = await readText(request);
    const body = JSON.parse(raw);
    const { resultIds, ...read } = format.read(body);
    if (read.callIds.join() !== resultIds.join()) throw new Error('Each tool call must be followed by its result.');
    const fault = format.faultIn?.(body, headers);
    if (fault) return turnAway(400, fault);
    const hungUp = new AbortController();
    response.on('close', () => response.writableEnded || hungUp.abort());
    const last = read.messages.at(-1)!;
    const { usage, keep } = prompts?.use(body) ?? {};
    const seen = { ...read, api: format.api, model: body.model, last, body, usage, headers, signal: hungUp.signal };
    requests.push(seen);

    const answer = await respond(seen);
    const reply = typeof answer === 'string' ? { text: answer } : answer;
    if (reply.status) return refuse(response, reply);
    keep?.();

    const { content, closing } = format.write(
      { ...turnOf({ usage, ...reply }, body.model, raw), isOllama: Boolean(ollamaWindow) },
      body,
    );
    response.writeHead(200, { 'content-type': 'text/event-stream', ...reply.headers });
    for (const chunk of content) {
      await new Promise((resolve) => response.write(chunk, resolve));
      if (reply.pauseMs) await sleep(reply.pauseMs);
    }
    if (reply.lingerMs) await sleep(reply.lingerMs);
    if (reply.error) response.end(format.streamError(errorOf(reply)));
    else if (reply.cut === 'reset') response.destroy();
    else if (reply.cut) response.end();
    else if (!reply.hang) response.end(closing.join(''));
  }

  const server = createServer((request, response) => {
    // 400 is never retried, so a script that throws fails its test at once, with its own message.
    serve(request, response).catch((error) => refuse(response, { status: 400, error: String(error) }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    refusals,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

function turnOf(reply: ScriptedReply, model: string, request: string): Turn {
  const { text = '', reasoning = '', update = '', stop = 'end' } = reply;
  const scripts = (reply.scripts ?? []).map((script) => ({ name: 'bash', arguments: { script } }));
  const calls = [...scripts, ...(reply.calls ?? [])].map((call) => ({
    id: `call_${randomUUID().slice(-12)}`,
    ...call,
    arguments: typeof call.arguments === 'string' ? call.arguments : JSON.stringify(call.arguments),
  }));
  const written = reasoning + text + calls.map((call) => call.arguments).join('');
  const counted = { input: Math.ceil(request.length / 4), output: Math.ceil(written.length / 4) };
  const usage = reply.usage === null ? null : { ...counted, cacheRead: 0, cacheWrite: 0, ...reply.usage };
  return { id: randomUUID(), model, text, reasoning, update, calls, usage, stop, stopDetails: reply.stopDetails };
}

function errorOf({ error = 'Scripted failure' }: ScriptedReply) {
  return typeof error === 'string' ? { message: error } : error;
}

function refuse(response: ServerResponse, reply: ScriptedReply) {
  sendJson(response, reply.status!, { type: 'error', error: errorOf(reply) }, reply.headers);
}

function sendJson(response: ServerResponse, status: number, value: object, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(value));
}
