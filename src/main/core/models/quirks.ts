import { effortSchema, type ApiType, type Effort } from '../../../shared/models.ts';
import type { Endpoint } from './endpoint.ts';

export interface Quirks {
  /** The efforts that it accepts, lowest first. */
  efforts: Effort[];
  /** Saying nothing does not turn reasoning off, so `off` has to be sent as the lowest effort. */
  reasonsUnasked: boolean;
  /** Anthropic's older models take a number of thinking tokens, and its newer ones refuse it. */
  thinking: 'budget' | 'adaptive';
  /** It refuses thinking unless everything before it is as it was when the thinking was written. */
  bindsThinking: boolean;
  /**
   * Messages only. What to ask of a model that thinks unasked and hides the text. With `updates`, reasoning stays hidden, and
   * thinking that has text is what the model says between tool calls.
   */
  display: 'summarized' | 'updates' | undefined;
  /** What it says between tool calls comes as thinking. Without `updates`, that is mixed with the summary of its reasoning. */
  speaksInThinking: boolean;
  keyHeader: 'authorization' | 'x-api-key';
  /** Chat completions only. Strict servers refuse `stream_options`. */
  asksForUsage: boolean;
  /** Chat completions only. A server that knows the other name alone would run without a limit. */
  limitField: 'max_tokens' | 'max_completion_tokens';
  /** Chat completions only. The field or header that leads a request to its cache. Strict servers refuse an unknown field. */
  cacheKey: 'prompt_cache_key' | 'session_id' | 'x-grok-conv-id' | undefined;
  /** It caches only up to a block that has this field. */
  cacheMark: 'cache_control' | 'prompt_cache_breakpoint' | undefined;
  /** The tool-call ids that it accepts in a history. */
  callIds: RegExp;
  /** Chat completions only. It refuses a reply without reasoning, which another model's never has: where it looks for it. */
  demands: 'nothing' | 'reasoning_content' | 'extra_content' | 'reasoning_details';
}

const PLAIN_ID = /^[\w-]{1,40}$/;

const DEFAULTS: Quirks = {
  efforts: ['low', 'medium', 'high'],
  reasonsUnasked: false,
  thinking: 'budget',
  bindsThinking: false,
  display: undefined,
  speaksInThinking: false,
  keyHeader: 'authorization',
  asksForUsage: true,
  limitField: 'max_tokens',
  cacheKey: undefined,
  cacheMark: undefined,
  callIds: /./,
  demands: 'nothing',
};

/** Later rules win. Each family's first rule describes its newest models, so that the next release needs no entry. */
const RULES: { apiType?: ApiType; host?: RegExp; model?: RegExp; quirks: Partial<Quirks> }[] = [
  {
    model: /claude/,
    quirks: { thinking: 'adaptive', reasonsUnasked: true, efforts: ['low', 'medium', 'high', 'xhigh', 'max'] },
  },
  { model: /claude-[a-z]+-[5-9]\b/, quirks: { bindsThinking: true, display: 'updates', speaksInThinking: true } },
  {
    model: /claude-(haiku-5|(opus|sonnet|mythos)-5(?![-.]\d\b))\b/,
    quirks: { display: 'summarized', speaksInThinking: false },
  },
  { model: /claude-(3|\w+-4)\b/, quirks: { reasonsUnasked: false } },
  { model: /claude-\w+-4[-.]6\b/, quirks: { efforts: ['low', 'medium', 'high', 'max'] } },
  {
    model: /claude-(3|\w+-4(?![-.][6-9]\b))\b/,
    quirks: { thinking: 'budget', efforts: ['minimal', 'low', 'medium', 'high'] },
  },

  {
    model: /^(gpt-[5-9]|o\d)/,
    quirks: { limitField: 'max_completion_tokens', reasonsUnasked: true, efforts: ['low', 'medium', 'high', 'xhigh'] },
  },
  { model: /^gpt-5\./, quirks: { efforts: ['off', 'low', 'medium', 'high', 'xhigh'] } },
  { model: /^gpt-5\.1\b/, quirks: { efforts: ['off', 'low', 'medium', 'high'] } },
  { model: /^gpt-5(-|$)/, quirks: { efforts: ['minimal', 'low', 'medium', 'high'] } },
  { model: /^(o\d|gpt-.*-codex)/, quirks: { efforts: ['low', 'medium', 'high'] } },
  { model: /^gpt-.*-pro\b/, quirks: { efforts: ['high'] } },
  { model: /^(gpt-[34]|gpt-.*-chat|chatgpt)/, quirks: { efforts: [] } },
  { model: /^gpt-(5\.[6-9]|[6-9])/, quirks: { cacheKey: 'prompt_cache_key', cacheMark: 'prompt_cache_breakpoint' } },

  { apiType: 'anthropic-messages', quirks: { callIds: PLAIN_ID, keyHeader: 'x-api-key', cacheMark: 'cache_control' } },
  { apiType: 'openai-responses', quirks: { callIds: PLAIN_ID } },
  { model: /claude|^(gpt-|o\d)/, quirks: { callIds: PLAIN_ID } },
  { model: /(mi[sx]|code|dev|magi|mini)s?tral/, quirks: { callIds: /^[a-z\d]{9}$/i } },
  { model: /^gemini-(?![12]\.)/, quirks: { demands: 'extra_content' } },

  { host: /^api\.deepseek\.com$/, quirks: { demands: 'reasoning_content' } },
  {
    host: /(^|\.)openai\.(azure\.)?com$/,
    quirks: { limitField: 'max_completion_tokens', cacheKey: 'prompt_cache_key', callIds: PLAIN_ID },
  },
  {
    host: /^openrouter\.ai$/,
    quirks: { limitField: 'max_tokens', keyHeader: 'authorization', cacheKey: 'session_id' },
  },
  { host: /^openrouter\.ai$/, model: /claude/, quirks: { cacheMark: 'cache_control' } },
  { host: /^api\.x\.ai$/, quirks: { cacheKey: 'x-grok-conv-id' } },
  { host: /^openrouter\.ai$/, model: /^gemini-(?![12]\.)/, quirks: { demands: 'reasoning_details' } },
];

/** A gateway puts the maker before the name, as in `openai/gpt-5`. */
export function bareModelName(wireModel: string): string {
  return wireModel.slice(wireModel.lastIndexOf('/') + 1).toLowerCase();
}

export function quirksOf(endpoint: Pick<Endpoint, 'apiType' | 'baseUrl' | 'quirks'> & { wireModel?: string }): Quirks {
  const { apiType, baseUrl, wireModel = '' } = endpoint;
  const { hostname } = new URL(baseUrl);
  const name = bareModelName(wireModel);
  const quirks = { ...DEFAULTS };
  for (const rule of RULES) {
    const isForEndpoint = (rule.apiType ?? apiType) === apiType && (rule.host?.test(hostname) ?? true);
    if (isForEndpoint && (rule.model?.test(name) ?? true)) Object.assign(quirks, rule.quirks);
  }
  return { ...quirks, ...endpoint.quirks };
}

/** The highest accepted effort that does not pass the wanted one, else the lowest. Undefined sends none. */
export function acceptedEffort(quirks: Quirks, wanted: Effort | null | undefined): Effort | undefined {
  if (!wanted || (wanted === 'off' && !quirks.reasonsUnasked)) return undefined;
  const rank = (effort: Effort) => effortSchema.options.indexOf(effort);
  return quirks.efforts.findLast((effort) => rank(effort) <= rank(wanted)) ?? quirks.efforts[0];
}
