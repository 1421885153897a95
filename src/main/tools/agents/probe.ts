import { formatDuration } from '../../../shared/format.ts';
import type { ConnectionTest } from '../../../shared/models.ts';
import type { AgentEndpoint, Place } from '../../core/models/agents/kind.ts';
import { ModelError } from '../../core/models/model-error.ts';
import { TEST_PATIENCE_MS, TEST_REQUEST } from '../../core/models/probe.ts';

/** One small real call. The script that it asks for is never run. */
export async function testAgent(endpoint: AgentEndpoint, place: Omit<Place, 'folder'>): Promise<ConnectionTest> {
  const { AgentClient } = await import('./agent-client.ts');
  const client = new AgentClient(endpoint, place);
  const signal = AbortSignal.timeout(TEST_PATIENCE_MS);
  const started = performance.now();
  try {
    const { reply } = await client.call(TEST_REQUEST, { signal, onDelta() {} });
    const calledTool = reply.toolCalls.some(({ name }) => name === 'bash');
    return { milliseconds: Math.round(performance.now() - started), calledTool };
  } catch (error) {
    if (!signal.aborted) throw error;
    const message = `${endpoint.id} did not finish a short reply in ${formatDuration(TEST_PATIENCE_MS)}. Check that the agent works in a terminal.`;
    throw new ModelError('unreachable', message);
  } finally {
    await client.close();
  }
}
