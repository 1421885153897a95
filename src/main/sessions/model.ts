import { Refusal } from '../../shared/errors.ts';
import type { Configuration } from '../config/configuration.ts';
import { callModel } from '../models/call-model.ts';
import { resolveEndpoint } from '../models/catalog.ts';
import type { CallOptions, Endpoint, ModelRequest, ModelResponse } from '../models/endpoint.ts';
import { contextWindowOf, pricingOf, type Pricing } from '../models/prices.ts';
import { SendableHistory } from '../models/sendable.ts';

/** What the loop needs of a model, be it a provider's or the rehearsal's stand-in. */
export interface Model {
  id: string;
  maxTokens: number;
  contextWindow?: number | undefined;
  pricing: Pricing | undefined;
  call(request: ModelRequest, options: CallOptions): Promise<ModelResponse>;
}

export function providerModel(configuration: Configuration, id: string | null): Model {
  const endpoint = resolveEndpoint(configuration, id);
  const history = new SendableHistory(endpoint);
  return {
    id: endpoint.id,
    maxTokens: endpoint.maxTokens,
    contextWindow: contextWindowOf(endpoint),
    pricing: checkedPricing(configuration, endpoint),
    call: (request, options) => callModel(endpoint, request, options, history),
  };
}

/** A cost limit that a person set must never be passed over in silence. */
export function checkedPricing(configuration: Configuration, endpoint: Endpoint): Pricing | undefined {
  const pricing = pricingOf(endpoint);
  if (!pricing && typeof configuration.settings.workflows.budgetUsd === 'number') {
    throw new Refusal(
      `workflows.budget_usd is set, but the price of ${endpoint.id} is unknown, so the limit could not be kept. ` +
        'Give the model "prices" in its catalog entry, or remove budget_usd.',
    );
  }
  return pricing;
}
