import type { Usage as ReportedUsage } from '@agentclientprotocol/sdk/unstable';
import type { Usage } from '../../../shared/spend.ts';
import type { ModelResponse } from '../../core/models/endpoint.ts';

const BYTES_A_TOKEN = 4;
/** Providers keep a prompt in their cache for at least this long. */
const CACHE_MS = 5 * 60_000;
const PARTS = ['input', 'output', 'cacheRead', 'cacheWrite'] as const;

const usageOf = (count: (part: keyof Usage) => number): Usage => ({
  input: count('input'),
  output: count('output'),
  cacheRead: count('cacheRead'),
  cacheWrite: count('cacheWrite'),
});
const totalOf = (usage: Usage) => PARTS.reduce((sum, part) => sum + usage[part], 0);

/**
 * An agent reports the size of its context as it goes, and its tokens only when a prompt ends. So each step is estimated
 * from that size, and the last one of a prompt is charged what the report leaves over.
 */
export class AgentMeter {
  readonly #reportsLate: boolean;
  #context = 0;
  /** What the agent has been sent since its last step. */
  #added = 0;
  #countsReply = false;
  #cached = { tokens: 0, at: 0 };
  #charged = usageOf(() => 0);

  constructor(reportsLate = false) {
    this.#reportsLate = reportsLate;
  }

  /** The agent's own count of its context. */
  report(tokens: number): void {
    this.#context = Math.max(0, Math.round(tokens)) + (this.#reportsLate ? this.#added : 0);
    this.#countsReply = !this.#reportsLate;
  }

  /** Counts what it is sent, until it gives a count of its own. */
  add(bytes: number): void {
    const tokens = Math.ceil(bytes / BYTES_A_TOKEN);
    this.#context += tokens;
    this.#added += tokens;
    this.#countsReply = false;
  }

  beginPrompt(): void {
    this.#charged = usageOf(() => 0);
  }

  /** `total` is the whole prompt's, and comes with its last step. A step is free if no model was called for it. */
  step(
    writtenBytes: number,
    { total, isFree }: { total?: ReportedUsage | null; isFree: boolean },
  ): Pick<ModelResponse, 'usage' | 'charge'> {
    const output = Math.ceil(writtenBytes / BYTES_A_TOKEN);
    if (!this.#countsReply) this.#context += output;
    this.#added = 0;
    const read = Math.max(0, this.#context - output);
    const cacheRead = Date.now() - this.#cached.at < CACHE_MS ? Math.min(read, this.#cached.tokens) : 0;
    const usage = { input: read - cacheRead, output, cacheRead, cacheWrite: 0 };
    this.#cached = { tokens: read, at: Date.now() };
    if (total?.totalTokens) return { usage, charge: { usage: this.#restOf(total), estimated: false } };
    const owed = isFree ? { ...usage, input: 0, cacheRead: 0 } : usage;
    this.#charged = usageOf((part) => this.#charged[part] + owed[part]);
    return { usage, charge: { usage: owed, estimated: true } };
  }

  /** Nothing is paid back, so what was counted under one part lowers what is owed under the others. */
  #restOf({ inputTokens, outputTokens, cachedReadTokens, cachedWriteTokens }: ReportedUsage): Usage {
    const total = {
      input: inputTokens,
      output: outputTokens,
      cacheRead: cachedReadTokens ?? 0,
      cacheWrite: cachedWriteTokens ?? 0,
    };
    const owed = usageOf((part) => Math.max(0, total[part] - this.#charged[part]));
    const share = Math.max(0, totalOf(total) - totalOf(this.#charged)) / (totalOf(owed) || 1);
    return usageOf((part) => Math.round(owed[part] * share));
  }
}
