import { Refusal } from '../../../shared/errors.ts';
import type { ModelView } from '../../../shared/models.ts';
import { formatProblem } from '../../../shared/problems.ts';
import { translateModelName } from '../../platform/config/clarvis.ts';
import type { Configuration } from '../../platform/config/configuration.ts';
import { quoted } from '../../platform/config/fields.ts';
import { Mistake } from '../../platform/config/mistake.ts';
import { addressSchema, type ModelEntry } from '../../platform/config/model-entries.ts';
import { closest } from '../../platform/config/suggest.ts';
import { Variables } from '../../platform/config/variables.ts';
import type { AgentEndpoint } from './agents/kind.ts';
import { kindOf } from './agents/kinds.ts';
import { agentKeyFor, headersFor, keyFor, keyVariableOf } from './credentials.ts';
import { normalizeBaseUrl, type Endpoint } from './endpoint.ts';
import { pricingOf } from './prices.ts';
import { checkProviderAddresses, offeredModels, sharedAddress } from './providers.ts';

const DEFAULT_MAX_TOKENS = 8192;
const AGENT_MAX_TOKENS = 32_000;
const MAX_NAMED_MODELS = 12;

interface Listed {
  entry: ModelEntry;
  source: ModelView['source'];
  /** The key and headers are left out, since they are fetched only for a call. */
  endpoint: Endpoint | AgentEndpoint;
}

/** Never refuses: a catalog with a fault lists what it can, and has no default. */
export function listCatalog(configuration: Configuration): { models: ModelView[]; defaultModel: string | null } {
  const catalog = catalogOf(configuration);
  const models = catalog.map(({ entry, source, endpoint }) => ({
    id: entry.id,
    label: entry.label || entry.id,
    apiType: endpoint.apiType,
    baseUrl: endpoint.baseUrl,
    priced: pricingOf(endpoint) !== undefined,
    assumedRates: pricingOf(endpoint)?.assumed ?? null,
    source,
  }));
  try {
    return { models, defaultModel: choose(configuration, catalog, null).entry.id };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { models, defaultModel: null };
  }
}

/** Null stands for the default model. */
export function agentsAmong(configuration: Configuration, ids: (string | null)[]) {
  const catalog = catalogOf(configuration);
  const used = new Set(ids.map((id) => withId(catalog, id ?? listCatalog(configuration).defaultModel ?? '')?.endpoint));
  return [...used].filter((each) => each?.apiType === 'acp');
}

export function uncontainedAmong(configuration: Configuration, ids: (string | null)[]): string[] {
  return agentsAmong(configuration, ids).flatMap(({ id, agent }) => (kindOf(agent).isContained ? [] : id));
}

export function modelIdFor(configuration: Configuration, wanted: string): string | undefined {
  return resembling(catalogOf(configuration), wanted)?.entry.id;
}

/** Null stands for the default model. */
export function resolveEndpoint(
  configuration: Configuration,
  id: string | null,
  { withKey = true } = {},
): Endpoint | AgentEndpoint {
  const { entry, endpoint } = choose(configuration, catalogOf(configuration), id);
  if (!withKey) return endpoint;
  const { environment, workspace, sources } = configuration;
  const { baseUrl } = endpoint;
  const keyVariables = sources.flatMap(({ models }) => models.flatMap(({ api_key_env }) => api_key_env ?? []));
  const variables = new Variables(workspace, environment, keyVariables);
  if (endpoint.apiType === 'acp') return { ...expanded(endpoint, variables), key: agentKeyFor(environment, entry) };
  return {
    ...endpoint,
    key: keyFor(configuration, entry, baseUrl),
    headers: headersFor(entry, baseUrl, environment, variables),
    // This variable is a bearer token in every format.
    quirks: keyVariableOf(environment, entry, baseUrl) === 'LLM_API_KEY' ? { keyHeader: 'authorization' } : undefined,
  };
}

function expanded(endpoint: AgentEndpoint, variables: Variables): AgentEndpoint {
  const { id, command, args, env } = endpoint;
  try {
    return {
      ...endpoint,
      command: command && variables.expandPath(command),
      args: args.map((argument) => variables.expand(argument)),
      env: variables.expandValues(env),
    };
  } catch (error) {
    throw error instanceof Mistake ? new Refusal(`${id} ${error.message} ${error.suggestion}`) : error;
  }
}

export function baseUrlOf(
  { api_type, agent, base_url, path = '' }: ModelEntry,
  environment: NodeJS.ProcessEnv,
): string | undefined {
  if (api_type === 'acp') return agent && `acp:${agent}`;
  const address = addressSchema.safeParse(base_url ?? sharedAddress(environment)).data;
  // The slash keeps a path from running on into the host's name.
  return address === undefined ? undefined : normalizeBaseUrl(`${address}/${path}`);
}

/** Highest first, and last the models that a provider's key offers. The first of an id hides the others. */
function catalogOf({ sources, environment }: Configuration): Listed[] {
  const listed = new Map<string, Listed>();
  for (const { origin, models } of [
    ...sources,
    { origin: 'environment', models: offeredModels(environment) } as const,
  ]) {
    for (const entry of models) {
      const baseUrl = baseUrlOf(entry, environment);
      if (baseUrl === undefined || listed.has(entry.id)) continue;
      listed.set(entry.id, { entry, source: origin, endpoint: endpointOf(entry, baseUrl) });
    }
  }
  return [...listed.values()];
}

function endpointOf(entry: ModelEntry, baseUrl: string): Endpoint | AgentEndpoint {
  const {
    id,
    api_type,
    wire_model,
    max_tokens,
    context_window,
    prices,
    agent = '',
    command,
    args = [],
    env = {},
  } = entry;
  const common = {
    id,
    baseUrl,
    key: undefined,
    wireModel: wire_model ?? id,
    maxTokens: max_tokens ?? (api_type === 'acp' ? AGENT_MAX_TOKENS : DEFAULT_MAX_TOKENS),
    contextWindow: context_window,
    vision: entry.vision,
    prices: prices && {
      input: prices.input,
      output: prices.output,
      cacheRead: prices.cache_read,
      cacheWrite: prices.cache_write,
    },
  };
  if (api_type !== 'acp') return { ...common, apiType: api_type };
  return { ...common, apiType: api_type, agent, model: wire_model, command, args, env, keyVariable: entry.api_key_env };
}

function choose(configuration: Configuration, catalog: Listed[], id: string | null): Listed {
  // Passing over a broken entry could send the work to another provider, or count it at another price.
  const fault = configuration.sources.find(({ modelFault }) => modelFault)?.modelFault;
  if (fault) throw new Refusal(`No model is used while the catalog cannot be read. ${formatProblem(fault)}`);
  checkProviderAddresses(configuration.environment);

  const [first] = catalog;
  if (!first) {
    throw new Refusal(
      'No model is set up. Add one in the window, or set ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENROUTER_API_KEY, ' +
        `or AGENT_MODELS with LLM_BASE_URL.${trustHint(configuration)}`,
    );
  }
  if (id === null) return defaultOf(configuration, catalog) ?? first;
  const found = withId(catalog, id);
  if (found) return found;
  throw new Refusal(`There is no model ${quoted(id)}. ${alternatives(catalog, id)}${trustHint(configuration)}`);
}

function trustHint({ sources }: Configuration): string {
  return sources.some(({ withholdsModels }) => withholdsModels)
    ? ` The workspace's own models are withheld until you trust it, in the window or with "quarterdeck trust".`
    : '';
}

/** The environment wins: with AGENT_MODELS set, a file can only choose among its entries. */
function defaultOf({ sources }: Configuration, catalog: Listed[]): Listed | undefined {
  const imposed = new Set(sources.flatMap(({ origin, models }) => (origin === 'environment' ? models : [])));
  const candidates = imposed.size > 0 ? catalog.filter(({ entry }) => imposed.has(entry)) : catalog;
  for (const { defaultModel, isDefaultOptional, file } of sources) {
    if (defaultModel === undefined) continue;
    const found = resembling(candidates, defaultModel);
    if (found) return found;
    if (isDefaultOptional || imposed.size > 0) continue;
    throw new Refusal(
      `default_model in ${file} names ${quoted(defaultModel)}, which is not in the catalog. ${alternatives(catalog, defaultModel)}`,
    );
  }
  return undefined;
}

function withId(catalog: Listed[], id: string): Listed | undefined {
  return (
    catalog.find(({ entry }) => entry.id === id) ??
    catalog.find(({ entry }) => entry.id.toLowerCase() === id.toLowerCase())
  );
}

/** Files also name a model as its server does, or with its provider in front. */
function resembling(catalog: Listed[], wanted: string): Listed | undefined {
  const find = (name: string) => withId(catalog, name) ?? catalog.find(({ endpoint }) => endpoint.wireModel === name);
  return find(wanted) ?? find(translateModelName(wanted));
}

function alternatives(catalog: Listed[], wanted: string): string {
  const ids = catalog.map(({ entry }) => entry.id);
  const meant = closest(wanted, ids);
  if (meant) return `Did you mean ${meant}?`;
  return `Choose one of ${ids.slice(0, MAX_NAMED_MODELS).join(', ')}${ids.length > MAX_NAMED_MODELS ? ', …' : '.'}`;
}
