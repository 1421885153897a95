import { createRequire } from 'node:module';
import { BlockList, isIP } from 'node:net';
import type * as PriceData from '@pydantic/genai-prices';
import type { Rates, Usage } from '../../../shared/spend.ts';
import type { AgentEndpoint } from './agents/kind.ts';
import { kindOf } from './agents/kinds.ts';
import type { Endpoint, Prices } from './endpoint.ts';
import { bareModelName, quirksOf } from './quirks.ts';

/** In US dollars. */
export interface Pricing {
  cost(usage: Usage): number;
  /** No call within these bounds costs more, however its input divides between fresh and cached. */
  ceiling(inputTokens: number, outputTokens: number): number;
  /** The rates, where they are the provider's dearest and not the model's own. */
  assumed?: Rates;
}

type Priceable = Pick<Endpoint, 'baseUrl' | 'wireModel' | 'prices'>;

const MILLION = 1_000_000;
/** What Anthropic and OpenAI charge for writing the cache, relative to fresh input. */
const CACHE_WRITE_FACTOR = 1.25;
/** Keeps a ceiling above a cost that was summed in another order. */
const ROUNDING_MARGIN = 1 + 1e-12;
/** Nobody can run these at home, so behind a gateway they still cost what their maker asks. */
const HOSTED_ONLY = /^(claude-|gpt-\d|o\d|gemini-|grok-)/;

/** It resells nearly every maker's models, so its list stands in for a provider that has none. */
const RESELLER = 'openrouter';
/** Names that no public DNS answers, and Tailscale's. */
const LOCAL_NAME = /^[^.]+$|\.(localhost|local|lan|internal|home\.arpa|ts\.net)$/;
const LOCAL_NETWORKS = [
  '0.0.0.0/8',
  '10.0.0.0/8',
  '100.64.0.0/10',
  '127.0.0.0/8',
  '169.254.0.0/16',
  '172.16.0.0/12',
  '192.168.0.0/16',
  '::1/128',
  'fc00::/7',
  'fe80::/10',
];

/** Undefined for a local model without prices. Its cost is unknown, which is not the same as free. */
export function pricingOf(endpoint: Priceable | AgentEndpoint): Pricing | undefined {
  if ('agent' in endpoint) return agentPricing(endpoint);
  if (endpoint.prices) return statedPricing(endpoint.prices);
  return listedPricing(endpoint) ?? assumedPricing(endpoint);
}

/** A subscription costs no more for being used. `isBilled` says that the agent's own sign-in pays for each token. */
export function agentPricing(endpoint: AgentEndpoint, isBilled = false): Pricing | undefined {
  const { provider } = kindOf(endpoint.agent);
  if (endpoint.prices) return statedPricing(endpoint.prices);
  if (!provider) return undefined;
  if (!isPricedByModel(endpoint, isBilled)) return statedPricing({ input: 0, output: 0 });
  return pricingOf({ baseUrl: provider.baseUrl, wireModel: endpoint.model ?? provider.usualModel });
}

export function isPricedByModel({ agent, prices, keyVariable, env }: AgentEndpoint, isBilled = false): boolean {
  const { provider } = kindOf(agent);
  return !prices && provider !== undefined && (isBilled || Boolean(keyVariable) || provider.keyVariable in env);
}

function statedPricing({ input, output, cacheRead = input, cacheWrite = input * CACHE_WRITE_FACTOR }: Prices): Pricing {
  return {
    cost: (usage) =>
      (usage.input * input + usage.output * output + usage.cacheRead * cacheRead + usage.cacheWrite * cacheWrite) /
      MILLION,
    ceiling: (inputTokens, outputTokens) =>
      ((inputTokens * Math.max(input, cacheRead, cacheWrite) + outputTokens * output) / MILLION) * ROUNDING_MARGIN,
  };
}

/** Whether a cached prompt saves money: the prices say so, or the model takes cache marks. */
export function hasCache(endpoint: Endpoint, pricing: Pricing | undefined): boolean {
  if (!pricing) return false;
  const costOf = (kind: keyof Usage) =>
    pricing.cost({ input: 0, output: 0, cacheRead: 0, cacheWrite: 0, [kind]: 1000 });
  return costOf('cacheRead') < costOf('input') || quirksOf(endpoint).cacheMark !== undefined;
}

export function contextWindowOf(endpoint: Endpoint): number | undefined {
  return endpoint.contextWindow ?? lookUp(endpoint).listing?.model.context_window;
}

function priceList(): typeof PriceData {
  // A megabyte of data that most commands never need, and its callers cannot wait for an import.
  const load: (name: '@pydantic/genai-prices') => typeof PriceData = createRequire(import.meta.url);
  return load('@pydantic/genai-prices');
}

function lookUp({ baseUrl, wireModel }: Priceable) {
  const { calcPrice, findProvider } = priceList();
  const providerId = findProvider({ providerApiUrl: `${baseUrl}/v1` })?.id;
  const name = providerId ? wireModel : bareModelName(wireModel);
  const listing = providerId || HOSTED_ONLY.test(name) ? calcPrice({}, name, { providerId }) : null;
  return { calcPrice, providerId, name, listing };
}

function listedPricing(endpoint: Priceable): Pricing | undefined {
  const { calcPrice, providerId, name, listing } = lookUp(endpoint);
  if (listing?.model_price.input_mtok === undefined || listing.model_price.output_mtok === undefined) return undefined;

  return {
    cost({ input, output, cacheRead, cacheWrite }) {
      const tokens = {
        input_tokens: input + cacheRead + cacheWrite,
        output_tokens: output,
        cache_read_tokens: cacheRead,
        cache_write_tokens: cacheWrite,
      };
      return (calcPrice(tokens, name, { providerId }) ?? listing).total_price;
    },
    ceiling(inputTokens, outputTokens) {
      const sheets = sheetsFromNowOn(listing.model);
      const highest = (...keys: string[]) => highestRate(sheets, keys, inputTokens);
      const input = inputTokens * highest('input_mtok', 'cache_read_mtok', 'cache_write_mtok');
      const output = outputTokens * highest('output_mtok');
      return ((input + output) / MILLION + highest('requests_kcount') / 1000) * ROUNDING_MARGIN;
    },
  };
}

/** Somebody bills for a hosted model, so a cost limit must bind it even while nobody has said how much. */
function assumedPricing(endpoint: Priceable): Pricing | undefined {
  const { providerId, name } = lookUp(endpoint);
  if (providerId === RESELLER && name.endsWith(':free')) return statedPricing({ input: 0, output: 0 });
  if (!providerId && !HOSTED_ONLY.test(name) && isLocal(endpoint.baseUrl)) return undefined;

  const { findProvider } = priceList();
  const provider = findProvider(providerId ? { providerId } : { modelId: name });
  const prices = dearestOf(provider) ?? dearestOf(findProvider({ providerId: RESELLER }));
  return prices && { ...statedPricing(prices), assumed: { input: prices.input, output: prices.output } };
}

/** The highest rate for each kind of token, over all that the provider sells. */
function dearestOf(provider: PriceData.Provider | undefined): Prices | undefined {
  if (!provider) return undefined;
  const resold = (provider.fallback_model_providers ?? []).map((providerId) =>
    priceList().findProvider({ providerId }),
  );
  const sheets = [provider, ...resold].flatMap((seller) => seller?.models.flatMap(sheetsFromNowOn) ?? []);
  const highest = (...keys: string[]) => highestRate(sheets, keys, Infinity);
  const prices = {
    input: highest('input_mtok'),
    output: highest('output_mtok'),
    cacheRead: highest('cache_read_mtok') || undefined,
    cacheWrite: highest('cache_write_mtok', 'input_mtok'),
  };
  return prices.output > 0 ? prices : undefined;
}

function isLocal(baseUrl: string): boolean {
  const host = new URL(baseUrl).hostname.replaceAll(/^\[|[\].]$/g, '');
  if (!isIP(host)) return LOCAL_NAME.test(host);
  const familyOf = (address: string) => (isIP(address) === 6 ? 'ipv6' : 'ipv4');
  const networks = new BlockList();
  for (const [address = '', bits] of LOCAL_NETWORKS.map((network) => network.split('/')))
    networks.addSubnet(address, Number(bits), familyOf(address));
  return networks.check(host, familyOf(host));
}

function highestRate(sheets: PriceData.ModelPrice[], keys: string[], inputTokens: number): number {
  return Math.max(0, ...sheets.flatMap((sheet) => keys.flatMap((key) => ratesWithin(sheet[key], inputTokens))));
}

/** A price may change with the hour or on a date, and so between a call's reservation and its settlement. */
function sheetsFromNowOn({ prices }: PriceData.ModelInfo): PriceData.ModelPrice[] {
  if (!Array.isArray(prices)) return [prices];
  const current = prices.findLastIndex(
    ({ constraint }) => constraint?.type === 'start_date' && Date.parse(constraint.start_date) <= Date.now(),
  );
  return prices.slice(Math.max(current, 0)).map((sheet) => sheet.prices);
}

/** A long input moves the whole call to a dearer tier. */
function ratesWithin(price: PriceData.ModelPrice[string], inputTokens: number): number[] {
  if (typeof price !== 'object') return [price ?? 0];
  return [price.base, ...price.tiers.filter((tier) => tier.start <= inputTokens).map((tier) => tier.price)];
}
