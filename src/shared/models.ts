import { z } from 'zod';
import { formatNumber } from './format.ts';
import type { Rates } from './spend.ts';

export const apiTypeSchema = z.enum(['anthropic-messages', 'openai-chat-completions', 'openai-responses']);
export type ApiType = z.infer<typeof apiTypeSchema>;

export const effortSchema = z.enum(['off', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max']);
export type Effort = z.infer<typeof effortSchema>;

export const providerSchema = z.enum(['anthropic', 'openai', 'openrouter', 'ollama', 'compatible']);
export type Provider = z.infer<typeof providerSchema>;

interface ProviderPreset {
  label: string;
  apiType: ApiType;
  baseUrl: string;
  key: 'required' | 'optional' | 'none';
}

export const PROVIDERS: Record<Provider, ProviderPreset> = {
  anthropic: {
    label: 'Anthropic',
    apiType: 'anthropic-messages',
    baseUrl: 'https://api.anthropic.com',
    key: 'required',
  },
  openai: { label: 'OpenAI', apiType: 'openai-responses', baseUrl: 'https://api.openai.com', key: 'required' },
  openrouter: {
    label: 'OpenRouter',
    apiType: 'openai-chat-completions',
    baseUrl: 'https://openrouter.ai/api',
    key: 'required',
  },
  ollama: { label: 'Ollama', apiType: 'openai-chat-completions', baseUrl: 'http://127.0.0.1:11434', key: 'none' },
  compatible: { label: 'Compatible URL', apiType: 'openai-chat-completions', baseUrl: '', key: 'optional' },
};

/** What the set-up screen knows of an endpoint. The key travels to the main process and never back. */
export const connectionSchema = z.object({
  apiType: apiTypeSchema,
  baseUrl: z.string().trim().max(2048),
  key: z.string().trim().max(4096).optional(),
  /** Anthropic's, for a key that is not tied to a single workspace. */
  workspaceId: z.string().trim().max(256).optional(),
});
export type Connection = z.infer<typeof connectionSchema>;

export interface ConnectionTest {
  milliseconds: number;
  calledTool: boolean;
  /** The length that Ollama runs the model with, and how to raise it if it is too short. */
  contextWindow?: number | undefined;
  advice?: string | undefined;
}

export function describeTest({ milliseconds, calledTool }: ConnectionTest): string {
  const outcome = calledTool
    ? ' and called a tool.'
    : ', but did not call the test tool. Agents need a model that can.';
  return `Connected: it answered in ${formatNumber(Math.round(milliseconds))} ms${outcome}`;
}

export const keyStorageSchema = z.enum(['keychain', 'file']);
export type KeyStorage = z.infer<typeof keyStorageSchema>;

export interface KeyStorageOptions {
  keychain: boolean;
  /** Where a key goes when the person chooses a file. */
  file: string;
}

export interface ModelView {
  id: string;
  label: string;
  apiType: ApiType | 'acp';
  /** An outside agent has none, and is named here as `acp:claude`. */
  baseUrl: string;
  /** False for a local model without prices, whose cost is unknown. */
  priced: boolean;
  /** What a hosted model is counted at until it has prices. */
  assumedRates: Rates | null;
  source: 'environment' | 'global' | 'workspace';
}

/** An outside agent that Quarterdeck has an adapter for. */
export interface AgentOffer {
  agent: string;
  label: string;
  isInstalled: boolean;
  isFetched: boolean;
  /** The npm package and its version. */
  adapter: string;
  megabytes: number;
}

export function describeFetch({ adapter, megabytes }: AgentOffer): string {
  return `npm fetches ${adapter}, about ${megabytes} MB, into Quarterdeck's own folder.`;
}

export interface AgentAccount {
  isSignedOut: boolean;
  description: string;
}
