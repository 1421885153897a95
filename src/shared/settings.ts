import { z } from 'zod';
import { jsonSchema, type Json } from './json.ts';
import type { ModelView } from './models.ts';

/** The keys of settings.json that hold one value or one list. A dot leads into a section. */
export const SETTING_KEYS = [
  'workflows.max_concurrency',
  'workflows.max_total_leaders',
  'workflows.budget_tokens',
  'workflows.budget_usd',
  'session_budget_tokens',
  'max_steps',
  'task_attempts',
  'shell.real_shell',
  'shell.command_timeout_seconds',
  'shell.max_command_timeout_seconds',
  'shell.max_memory_mib',
  'shell.max_processes',
  'shell.max_disk_mib',
  'shell.allow_network',
  'shell.allow_secrets',
  'default_model',
  'allowed_hosts',
  'docs_urls',
  'obelisk.api_url',
  'obelisk.token',
  'obelisk.webhook_url',
  'obelisk.version',
] as const;
export type SettingKey = (typeof SETTING_KEYS)[number];

const COMMAND_FIELDS = ['command', 'args', 'env', 'cwd'] as const;

/** The keys that hold named entries, each with the fields that the window edits. */
export const ENTRY_FIELDS = {
  models: [
    'api_type',
    'label',
    'wire_model',
    'base_url',
    'path',
    'api_key_env',
    'headers',
    'max_tokens',
    'context_window',
    'vision',
    'prices.input',
    'prices.output',
    'prices.cache_read',
    'prices.cache_write',
    'agent',
    'command',
    'args',
    'env',
  ],
  mcpServers: [
    ...COMMAND_FIELDS,
    'url',
    'headers',
    'oauth.clientId',
    'oauth.clientSecret',
    'oauth.callbackPort',
    'oauth.scopes',
    'disabled',
    'enabled',
    'type',
    'transport',
  ],
  programs: ['description', ...COMMAND_FIELDS, 'ffqn', 'timeout_seconds'],
} as const;
export type EntryKey = keyof typeof ENTRY_FIELDS;
export type EntryField = (typeof ENTRY_FIELDS)[EntryKey][number];

/** With a number after it, stands in the window for a value that may be a secret. Sent back, it keeps that value. */
export const HIDDEN_MARK = '••••••';

export type SettingValue = Json;

export const entrySchema = z.object({ name: z.string().trim().max(256), fields: z.record(z.string(), jsonSchema) });
export type WrittenEntry = z.infer<typeof entrySchema>;

export const scopeSchema = z.enum(['global', 'workspace']);
export type SettingsScope = z.infer<typeof scopeSchema>;

export interface SettingOrigin {
  kind: ModelView['source'];
  /** The file, or the variable. */
  name: string;
}

export interface SettingView {
  key: SettingKey;
  /** What the scope's own file says. */
  written?: SettingValue;
  inForce?: SettingValue;
  /** Empty for a default. Lists that add up have several. */
  origins: SettingOrigin[];
  /** The workspace gives a value that waits for trust. */
  isWithheld: boolean;
}

export interface EntryView {
  name: string;
  origin: SettingOrigin;
  state: 'in force' | 'overridden' | 'withheld' | 'off';
  /** Only for an entry of the scope's own file. */
  written?: WrittenEntry;
}

export interface SettingsView {
  /** Null where there is an obstacle. */
  file: string | null;
  /** Why the scope's file cannot be edited. */
  obstacle: string | null;
  settings: SettingView[];
  entries: Record<EntryKey, EntryView[]>;
}
