import { z } from 'zod';

/** The tokens of one model call. The four counts do not overlap: `input` leaves out cached tokens. */
export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export interface Spend {
  tokens: number;
  /** Null when any of the calls went to a model whose price is unknown. */
  usd: number | null;
  /** Where `usd` is null, what the calls of known price cost, if anything. */
  knownUsd?: number | undefined;
  /** True when a provider reported no usage for a call, or a call was lost in flight. */
  estimated: boolean;
  /** Present when a hosted model with no known price was counted at its provider's dearest. */
  assumed?: true | undefined;
}

/** US dollars a million tokens. */
export const ratesSchema = z.object({ input: z.number().nonnegative(), output: z.number().nonnegative() });
export type Rates = z.infer<typeof ratesSchema>;

export function sumOfSpends(spends: Spend[]): Spend {
  const total = spends.reduce<Spend>(
    (sum, { tokens, usd, estimated, assumed }) => ({
      tokens: sum.tokens + tokens,
      usd: sum.usd === null || usd === null ? null : sum.usd + usd,
      estimated: sum.estimated || estimated,
      ...((sum.assumed ?? assumed) && { assumed: true }),
    }),
    { tokens: 0, usd: 0, estimated: false },
  );
  const knownUsd = spends.reduce((sum, spend) => sum + knownUsdOf(spend), 0);
  return total.usd === null && knownUsd > 0 ? { ...total, knownUsd } : total;
}

export function knownUsdOf({ usd, knownUsd = 0 }: Spend): number {
  return usd ?? knownUsd;
}

export interface RunCost {
  /** What its leaders and their sub-agents spent. */
  usage: Spend;
  /** What its manager spent from the approval to the synthesis, with any agents that the manager started itself. */
  admiral: Spend;
  total: Pick<Spend, 'tokens' | 'usd'>;
}

/** Null means no ceiling. */
export const budgetSchema = z.object({
  budgetTokens: z.number().int().positive().nullable(),
  budgetUsd: z.number().positive().nullable(),
});
export type Budget = z.infer<typeof budgetSchema>;

export const MAX_CONCURRENCY = 20;
export const MAX_TOTAL_LEADERS = 255;

export const limitsSchema = budgetSchema.extend({
  maxConcurrency: z.number().int().min(1).max(MAX_CONCURRENCY),
  maxTotalLeaders: z.number().int().min(1).max(MAX_TOTAL_LEADERS),
});
export type Limits = z.infer<typeof limitsSchema>;
