import type { AgentEndpoint } from '../core/models/agents/kind.ts';
import { kindOf } from '../core/models/agents/kinds.ts';
import type { ModelRequest } from '../core/models/endpoint.ts';
import { agentPricing, isPricedByModel } from '../core/models/prices.ts';
import type { Configuration } from '../platform/config/configuration.ts';
import type { AgentClient } from '../tools/agents/agent-client.ts';
import type { Model } from './model.ts';

/** An outside agent in a model's place, for one turn. Its process ends with the turn. */
export function agentModel(place: Configuration, endpoint: AgentEndpoint, sessionId: string | undefined): Model {
  const kind = kindOf(endpoint.agent);
  let client: AgentClient | undefined;
  let aside: AgentClient | undefined;
  let pricing = agentPricing(endpoint);
  let reportedModel: string | undefined;
  // The two protocols' packages take long to load.
  const open = async (id?: string) =>
    new (await import('../tools/agents/agent-client.ts')).AgentClient(endpoint, place, id);
  // A summary is no part of the agent's session.
  const clientFor = async ({ tools }: ModelRequest) =>
    tools.length > 0 ? (client ??= await open(sessionId)) : (aside ??= await open());
  return {
    id: endpoint.id,
    maxTokens: endpoint.maxTokens,
    viewer: endpoint,
    overheadTokens: kind.overheadTokens,
    uncappedTokens: kind.uncappedTokens,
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
      const agent = await clientFor(request);
      const account = await agent.start(signal);
      const isBilled = account && kind.isBilled?.(account);
      if (isPricedByModel(endpoint, isBilled)) reportedModel = await agent.modelFor(request, signal);
      pricing = agentPricing({ ...endpoint, model: reportedModel ?? endpoint.model ?? '' }, isBilled);
    },
    async call(request, options) {
      const agent = await clientFor(request);
      return agent.call(request, options).finally(() => agent === aside && agent.close());
    },
    async close() {
      await Promise.all([client?.close(), aside?.close()]);
    },
  };
}
