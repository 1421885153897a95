import type { SessionConfigOption } from '@agentclientprotocol/sdk/unstable';
import { agentPricing, isPricedByModel } from '../prices.ts';
import type { AgentEndpoint } from './kind.ts';
import { kindOf } from './kinds.ts';

export interface ModelChoice {
  /** As the agent calls it. */
  value: string;
  /** As its provider does. */
  model: string;
  /** The agent's own choice, if that was passed over. */
  unpriced?: string;
}

/** A model without a price counts at the provider's dearest, which no usual cost limit has room for. So the first with one takes its place. */
export function chooseModel(
  endpoint: AgentEndpoint,
  option: SessionConfigOption | undefined,
  isBilled: boolean | undefined,
): ModelChoice | undefined {
  if (option?.type !== 'select') return undefined;
  const choices = option.options.flatMap((each) => ('group' in each ? each.options : each));
  const choiceOf = (value: string) => {
    const choice = choices.find((each) => each.value === value);
    return { value, model: (choice && kindOf(endpoint.agent).modelBehind?.(choice, choices)) ?? value };
  };
  const own = choiceOf(endpoint.model ?? option.currentValue);
  const hasPrice = ({ model }: ModelChoice) => !agentPricing({ ...endpoint, model }, isBilled)?.assumed;
  if (endpoint.model !== undefined || !isPricedByModel(endpoint, isBilled) || hasPrice(own)) return own;
  const priced = choices.map(({ value }) => choiceOf(value)).find(hasPrice);
  return priced ? { ...priced, unpriced: own.model } : own;
}
