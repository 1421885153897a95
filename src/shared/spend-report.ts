import { formatTokens, formatUsd } from './format.ts';
import type { Spend, Usage } from './spend.ts';

export const MAX_SPEND_DAYS = 366;
export const DEFAULT_SPEND_DAYS = 30;

export interface Tally extends Spend, Usage {
  calls: number;
  /** What the calls of known price cost. It equals `usd` unless that is null. */
  knownUsd: number;
  unpricedTokens: number;
}

export interface ModelTally extends Tally {
  model: string;
}

export interface DayTally extends Tally {
  /** Such as 2026-03-29, in the machine's time zone. */
  day: string;
  models: ModelTally[];
}

export interface SpendReport {
  total: Tally;
  /** The dearest first. */
  models: ModelTally[];
  /** Newest first, with the days on which nothing was spent. */
  days: DayTally[];
}

export const ESTIMATE_NOTE = '≈ includes calls that were cut off, or whose provider reported no usage.';
export const ASSUMED_NOTE =
  'A hosted model with no known price is counted at the dearest price of its provider, and marked as assumed.';
export const UNPRICED_NOTE = 'Give a model "prices" in its catalog entry to count its cost from then on.';

export function formatTallyTokens({ tokens, estimated }: Tally): string {
  return `${estimated ? '≈' : ''}${formatTokens(tokens)}`;
}

/** A model without a price does not hide what the others cost. */
export function formatTallyUsd({ tokens, usd, knownUsd, estimated, assumed }: Tally): string {
  if (usd === null && knownUsd === 0) return 'unknown';
  if (usd === 0 && tokens > 0) return 'no charge';
  return `${estimated ? '≈' : ''}${formatUsd(knownUsd)}${assumed ? ' assumed' : ''}${usd === null ? ' + unknown' : ''}`;
}
