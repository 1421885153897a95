import { z } from 'zod';
import { formatDuration } from '../../../shared/format.ts';
import type { Connection, ConnectionTest } from '../../../shared/models.ts';
import { correctionFor } from './corrections.ts';
import { normalizeBaseUrl, type Endpoint, type ModelRequest } from './endpoint.ts';
import { Exchange } from './exchange.ts';
import { ModelClient } from './model-client.ts';
import { ModelError } from './model-error.ts';
import { windowAdvice } from './ollama.ts';

type Reached = Connection & Pick<Endpoint, 'headers' | 'quirks' | 'corrected'>;

const LIST_PATIENCE_MS = 15_000;
/** A local server may first have to load the model. */
export const TEST_PATIENCE_MS = 120_000;
/** Room for a model that reasons before it calls a tool. */
const TEST_MAX_TOKENS = 1024;

const listSchema = z.array(z.object({ id: z.string() }));

export const TEST_REQUEST: ModelRequest = {
  system: 'This is a connection test. Answer with the tool call alone.',
  messages: [{ role: 'user', text: 'Call the bash tool with the script: echo ready' }],
  tools: [
    {
      name: 'bash',
      description: 'Run a bash script.',
      parameters: { type: 'object', properties: { script: { type: 'string' } }, required: ['script'] },
    },
  ],
  effort: undefined,
  cacheKey: 'connection-test',
};

export async function listModels(connection: Reached): Promise<string[]> {
  try {
    return await listOnce(connection);
  } catch (error) {
    const corrected = correctionFor(
      { ...connection, key: connection.key, baseUrl: normalizeBaseUrl(connection.baseUrl) },
      error,
    );
    if (!corrected) throw error;
    return listModels(corrected);
  }
}

async function listOnce(connection: Reached): Promise<string[]> {
  const exchange = new Exchange({ ...connection, key: connection.key, baseUrl: normalizeBaseUrl(connection.baseUrl) });
  const models = await exchange.run(async (signal) => {
    const page =
      connection.apiType === 'anthropic-messages'
        ? (await exchange.anthropic()).models.list({ limit: 1000 }, { signal })
        : (await exchange.openai()).models.list({ signal });
    // The SDKs read any page at all as an empty list. Ollama with no models says null.
    const body: unknown = await (await page.asResponse()).json();
    return z.object({ data: listSchema.nullable() }).parse(body).data ?? [];
  }, LIST_PATIENCE_MS);
  return [...new Set(models.map((model) => model.id))].sort(new Intl.Collator('en', { numeric: true }).compare);
}

/** One small real call. The script that it asks for is never run. */
export async function testConnection(connection: Reached, model: string): Promise<ConnectionTest> {
  const { apiType, key, headers } = connection;
  const baseUrl = normalizeBaseUrl(connection.baseUrl);
  const endpoint = { id: model, apiType, baseUrl, key, headers, wireModel: model, maxTokens: TEST_MAX_TOKENS };
  const signal = AbortSignal.timeout(TEST_PATIENCE_MS);
  const started = performance.now();
  try {
    const client = new ModelClient(endpoint);
    const { reply } = await client.call(TEST_REQUEST, { signal, onDelta() {} });
    const calledTool = reply.toolCalls.some((call) => call.name === 'bash');
    const contextWindow = client.ollamaWindow;
    const milliseconds = Math.round(performance.now() - started);
    return { milliseconds, calledTool, contextWindow, advice: windowAdvice(endpoint, contextWindow) };
  } catch (error) {
    if (!signal.aborted) throw error;
    const message = `${baseUrl} did not finish a short reply in ${formatDuration(TEST_PATIENCE_MS)}. Check the server, or choose a smaller model.`;
    throw new ModelError('unreachable', message, { accepted: true });
  }
}
