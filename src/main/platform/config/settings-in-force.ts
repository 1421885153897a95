import type {
  EntryKey,
  EntryView,
  SettingKey,
  SettingOrigin,
  SettingValue,
  SettingView,
} from '../../../shared/settings.ts';
import type { Configuration } from './configuration.ts';
import { hideSecrets } from './settings-edits.ts';
import { mergeIntegrations } from './integrations.ts';
import { obeliskInForce } from './obelisk-target.ts';
import { mergeSettings, usualCostLimit, type LimitValues, type SettingsSource } from './settings.ts';

interface Reading {
  /** What one source says of it. */
  given(source: SettingsSource): SettingValue | undefined;
  inForce: SettingValue | undefined;
  /** Which of the sources that give it count. Without this, the highest. */
  counts?: 'all' | 'the highest that agrees';
}

/** The first of each that is set is the one in force. */
const VARIABLES: Partial<Record<SettingKey | EntryKey, string[]>> = {
  max_steps: ['MAX_STEPS'],
  docs_urls: ['DOCS_URLS_JSON'],
  models: ['AGENT_MODELS'],
  mcpServers: ['MCP_SERVERS_JSON'],
  programs: ['PROGRAMS_JSON'],
  'obelisk.api_url': ['TARGET_OBELISK_API_URL', 'OBELISK_API_URL'],
  'obelisk.token': ['TARGET_OBELISK_TOKEN', 'OBELISK__API__TOKEN', 'OBELISK_API_TOKEN'],
  'obelisk.webhook_url': ['TARGET_OBELISK_WEBHOOK_URL'],
  'obelisk.version': ['OBELISK_VERSION'],
};

const unlessEmpty = (list: string[] | undefined) => (list?.length ? list : undefined);

function limit(name: keyof LimitValues, inForce: number | null): Reading {
  return { given: ({ limits }) => limits[name], inForce };
}

function lowestLimit(name: keyof LimitValues, inForce: number): Reading {
  return { ...limit(name, inForce), counts: 'the highest that agrees' };
}

/** Tells of each setting and entry what is in force, and where that comes from. */
export class SettingsInForce {
  readonly #configuration: Configuration;
  /** The workspace's files with what trust withholds, in the order of the configuration's sources. */
  readonly #offered: SettingsSource[];
  readonly #readings: Record<SettingKey, Reading>;
  readonly #usable: Record<EntryKey, { name: string }[]>;

  /** `idOf` gives the id of the model that a file names. */
  constructor(configuration: Configuration, defaultModel: string | null, idOf: (name: string) => string | undefined) {
    const { sources, offered, workspace, environment } = configuration;
    this.#configuration = configuration;
    this.#offered = offered;

    // A limit that cannot be read stops all work, and its problem says so. The other values are still worth showing.
    const readable = sources.map((source) => ({ ...source, limitFault: undefined }));
    const settings = mergeSettings(readable, mergeIntegrations(sources, workspace, environment).integrations);
    const { workflows, commands, jobLimits } = settings;
    const target = obeliskInForce(sources.flatMap(({ integrations }) => integrations.obelisk ?? []))?.values;
    const obelisk = (field: keyof NonNullable<typeof target>, usual?: string): Reading => ({
      given: ({ integrations }) => integrations.obelisk?.values?.[field],
      inForce: target?.[field] ?? usual,
      counts: 'the highest that agrees',
    });
    this.#usable = { ...settings, models: sources.flatMap(({ models }) => models.map(({ id }) => ({ name: id }))) };
    this.#readings = {
      'workflows.max_concurrency': limit('max_concurrency', workflows.maxConcurrency),
      'workflows.max_total_leaders': limit('max_total_leaders', workflows.maxTotalLeaders),
      'workflows.budget_tokens': limit('budget_tokens', workflows.budgetTokens),
      'workflows.budget_usd': limit('budget_usd', usualCostLimit(settings)),
      session_budget_tokens: limit('session_budget_tokens', settings.sessionBudgetTokens),
      max_steps: limit('max_steps', settings.maxSteps),
      task_attempts: limit('task_attempts', settings.taskAttempts),
      'shell.command_timeout_seconds': limit('command_timeout_seconds', commands.timeoutSeconds),
      'shell.max_command_timeout_seconds': limit('max_command_timeout_seconds', commands.maxTimeoutSeconds),
      'shell.max_memory_mib': lowestLimit('max_memory_mib', jobLimits.memoryMib),
      'shell.max_processes': lowestLimit('max_processes', jobLimits.processes),
      'shell.max_disk_mib': lowestLimit('max_disk_mib', jobLimits.diskMib),
      'shell.real_shell': {
        given: (source) => source.realShell,
        inForce: commands.realShell,
        counts: 'the highest that agrees',
      },
      'shell.allow_network': { given: (source) => source.allowsNetwork, inForce: commands.allowsNetwork },
      'shell.allow_secrets': {
        given: (source) => unlessEmpty(source.allowedSecrets),
        inForce: settings.allowedSecrets,
        counts: 'all',
      },
      default_model: {
        given: ({ defaultModel: name }) => name && (idOf(name) ?? name),
        inForce: defaultModel ?? undefined,
        counts: 'the highest that agrees',
      },
      allowed_hosts: {
        given: ({ integrations }) => unlessEmpty(integrations.allowedHosts),
        inForce: settings.allowedHosts,
        counts: 'all',
      },
      docs_urls: { given: ({ integrations }) => integrations.docsUrls, inForce: settings.docsUrls },
      'obelisk.api_url': obelisk('api_url'),
      'obelisk.token': obelisk('token'),
      'obelisk.webhook_url': obelisk('webhook_url', settings.obelisk?.webhookUrl),
      'obelisk.version': obelisk('version', 'latest'),
    };
  }

  setting(key: SettingKey): SettingView {
    const reading = this.#readings[key];
    const { inForce, counts } = reading;
    const givers = this.#configuration.sources.filter((source) =>
      counts === 'the highest that agrees'
        ? inForce !== undefined && reading.given(source) === inForce
        : reading.given(source) !== undefined,
    );
    const counted = counts === 'all' ? givers : givers.slice(0, 1);
    const isPassedOver = ({ file }: SettingsSource) =>
      this.#configuration.sources.some((source) => source.file === file && reading.given(source) === undefined);
    return {
      key,
      inForce: inForce === undefined ? undefined : hideSecrets(key, inForce).shown,
      origins: counted.map((source) => this.#originOf(source, key)),
      isWithheld: this.#offered.some((source) => reading.given(source) !== undefined && isPassedOver(source)),
    };
  }

  /** Highest first. */
  entries(key: EntryKey): EntryView[] {
    const usable = new Set(this.#usable[key].map(({ name }) => name));
    const seen = new Set<string>();
    const stateOf = (name: string): EntryView['state'] => {
      if (seen.has(name)) return 'overridden';
      seen.add(name);
      return usable.has(name) ? 'in force' : 'off';
    };
    return this.#configuration.sources.flatMap((source) => {
      const offered = this.#offered.find(({ file }) => file === source.file);
      const { models, integrations } = offered ?? source;
      const names = key === 'models' ? models.map(({ id }) => id) : (integrations[key] ?? []).map(({ name }) => name);
      const origin = this.#originOf(source, key);
      return names.map((name) => ({ name, origin, state: offered ? 'withheld' : stateOf(name) }));
    });
  }

  #originOf({ origin: kind, file }: SettingsSource, key: SettingKey | EntryKey): SettingOrigin {
    const variable = VARIABLES[key]?.find((name) => this.#configuration.environment[name]?.trim());
    return { kind, name: kind === 'environment' ? (variable ?? file) : file };
  }
}
