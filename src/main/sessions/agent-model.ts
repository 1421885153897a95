import type { AgentEndpoint } from '../core/models/agents/kind.ts';
import { kindOf } from '../core/models/agents/kinds.ts';
import { agentPricing } from '../core/models/prices.ts';
import type { Configuration } from '../platform/config/configuration.ts';
import type { AgentClient } from '../tools/agents/agent-client.ts';
import type { Model } from './model.ts';

/** An outside agent in a model's place, for one turn. Its process ends with the turn. */
export function agentModel(place: Configuration, endpoint: AgentEndpoint, sessionId: string | undefined): Model {
  const kind = kindOf(endpoint.agent);
  let client: AgentClient | undefined;
  let pricing = agentPricing(endpoint);
  let reportedModel: string | undefined;
  // The two protocols' packages take long to load.
  const open = async (id?: string) =>
    new (await import('../tools/agents/agent-client.ts')).AgentClient(endpoint, place, id);
  return {
    id: endpoint.id,
    maxTokens: endpoint.maxTokens,
    viewer: endpoint,
    overheadTokens: kind.overheadTokens,
    get contextWindow() {
      return endpoint.contextWindow ?? client?.contextWindow;
    },
    get pricing() {
      return pricing;
    },
    get reportedModel() {
      return reportedModel;
    },
    async start(request, signal) {
      client ??= await open(sessionId);
      const account = await client.start(signal);
      const isBilled = account && kind.isBilled?.(account);
      // A summary has a session of its own, so it takes the model that was last reported.
      if (endpoint.model === undefined && request.tools.length > 0 && agentPricing(endpoint, isBilled)?.assumed)
        reportedModel = await client.modelFor(request, signal);
      pricing = agentPricing({ ...endpoint, model: endpoint.model ?? reportedModel }, isBilled);
    },
    async call(request, options) {
      if (request.tools.length > 0) return (client ??= await open(sessionId)).call(request, options);
      // A summary is no part of the agent's session.
      const aside = await open();
      return aside.call(request, options).finally(() => aside.close());
    },
    close: async () => client?.close(),
  };
}
