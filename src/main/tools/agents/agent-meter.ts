import type { PromptResponse } from '@agentclientprotocol/sdk/unstable';
import type { Usage } from '../../../shared/spend.ts';
import type { CallOptions, ModelResponse } from '../../core/models/endpoint.ts';

const BYTES_A_TOKEN = 4;
/** Providers keep a prompt in their cache for at least this long. */
const CACHE_MS = 5 * 60_000;

const tokensOf = ({ input, output, cacheRead, cacheWrite }: Usage) => input + output + cacheRead + cacheWrite;

interface Step {
  tokens: number;
  onCounted: CallOptions['onCounted'];
}

/**
 * An agent reports the size of its context as it goes, and its tokens only when a prompt ends. So each step is estimated
 * from that size, and the report is then shared out among the prompt's steps.
 */
export class AgentMeter {
  readonly #reportsLate: boolean;
  #context: number;
  /** What the agent has been sent since its last step. */
  #added = 0;
  #countsReply = false;
  #cached = { tokens: 0, at: 0 };
  #steps: Step[] = [];

  constructor({ reportsLate = false, overheadTokens = 0 } = {}) {
    this.#reportsLate = reportsLate;
    this.#context = overheadTokens;
  }

  get context(): number {
    return this.#context;
  }

  /** The agent's own count of its context. */
  report(tokens: number): void {
    this.#context = Math.max(0, Math.round(tokens)) + (this.#reportsLate ? this.#added : 0);
    this.#countsReply = !this.#reportsLate;
  }

  /** Counts what it is sent, until it gives a count of its own. */
  add(bytes: number, imageTokens = 0): void {
    const tokens = Math.ceil(bytes / BYTES_A_TOKEN) + imageTokens;
    this.#context += tokens;
    this.#added += tokens;
    this.#countsReply = false;
  }

  step(writtenBytes: number, calls: number, onCounted: Step['onCounted']): Pick<ModelResponse, 'usage' | 'estimate'> {
    const output = Math.ceil(writtenBytes / BYTES_A_TOKEN);
    if (!this.#countsReply) this.#context += output;
    const read = Math.max(0, this.#context - output);
    const cacheRead = Date.now() - this.#cached.at < CACHE_MS ? Math.min(read, this.#cached.tokens) : 0;
    const usage = { input: read - cacheRead, output, cacheRead, cacheWrite: 0 };
    const estimate =
      calls === 0 ? { ...usage, input: 0, cacheRead: 0 } : { ...usage, cacheRead: cacheRead + read * (calls - 1) };
    [this.#added, this.#cached] = [0, { tokens: read, at: Date.now() }];
    this.#steps.push({ tokens: tokensOf(estimate), onCounted });
    return { usage, estimate };
  }

  /** Without a report, the estimates stand. */
  endPrompt(ending: Pick<PromptResponse, 'usage' | 'stopReason'> | undefined): void {
    const steps = this.#steps.splice(0);
    if (!ending?.usage) return;
    const { inputTokens, outputTokens, cachedReadTokens, cachedWriteTokens } = ending.usage;
    const rest = {
      input: inputTokens,
      output: outputTokens,
      cacheRead: cachedReadTokens ?? 0,
      cacheWrite: cachedWriteTokens ?? 0,
    };
    const estimated = () => steps.reduce((sum, { tokens }) => sum + tokens, 0);
    // The report of a prompt that was cut short may lack its last steps.
    const lacksLast = () => tokensOf(rest) < estimated() - (steps.at(-1)?.tokens ?? 0) / 2;
    if (ending.stopReason === 'cancelled') while (lacksLast() && steps.length > 0) steps.pop();
    if (tokensOf(rest) <= 0) return;

    let weight = estimated();
    for (const { tokens, onCounted } of steps) {
      const share = tokens < weight ? tokens / weight : 1;
      const take = (part: keyof Usage) => {
        const taken = Math.max(0, Math.round(rest[part] * share));
        rest[part] -= taken;
        return taken;
      };
      onCounted?.({
        input: take('input'),
        output: take('output'),
        cacheRead: take('cacheRead'),
        cacheWrite: take('cacheWrite'),
      });
      weight -= tokens;
    }
  }
}
