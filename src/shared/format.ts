import type { Rates, Spend } from './spend.ts';

/** Made on first use, as loading the locale would slow the start of every command. */
let compact: Intl.NumberFormat | undefined;

/** Not by `Intl`, since limits are put into words while every command loads. */
export function formatNumber(value: number): string {
  return String(Number(value.toFixed(3))).replace(/\d+/, (whole) => whole.replaceAll(/\B(?=(?:\d{3})+$)/g, ','));
}

export function formatTokens(tokens: number): string {
  compact ??= new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });
  return compact.format(tokens).replace('K', 'k');
}

/** An unknown price never reads as zero, and neither does a small one. */
export function formatUsd(usd: number | null): string {
  if (usd === null) return 'cost unknown';
  if (usd > 0 && usd < 0.005) return '<$0.01';
  return usd.toLocaleString('en-US', { style: 'currency', currency: 'USD' });
}

/** A model without a price does not hide what the others cost. */
export function formatSpend({ tokens, usd, knownUsd, estimated, assumed }: Spend): string {
  const count = `${formatTokens(tokens)} tokens${estimated ? ' (estimated)' : ''}`;
  if (usd === 0 && tokens > 0) return count;
  const known = usd ?? (knownUsd || null);
  if (known === null) return `${count} · ${formatUsd(null)}`;
  return `${count} · ${formatUsd(known)}${assumed ? ' assumed' : ''}${usd === null ? ' + unknown' : ''}`;
}

export function formatRates({ input, output }: Rates): string {
  return `${formatUsd(input)} for input and ${formatUsd(output)} for output, a million tokens`;
}

/** The dollars, or the tokens where the price is unknown or, as on a subscription, there is none. */
export function formatAmount({ tokens, usd, knownUsd }: Spend): string {
  if (usd === null && knownUsd) return `${formatUsd(knownUsd)}+`;
  return usd === null || (usd === 0 && tokens > 0) ? `${formatTokens(tokens)} tokens` : formatUsd(usd);
}

/** For a narrow column. */
export function formatCost(spend: Spend): string {
  const { usd, estimated, assumed } = spend;
  if (assumed && usd !== null) return `${formatUsd(usd)} assumed`;
  return `${estimated ? '≈' : ''}${formatAmount(spend)}`;
}

export function formatDuration(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds}s`;
  if (minutes < 60) return `${minutes}m ${String(seconds % 60).padStart(2, '0')}s`;
  return `${Math.floor(minutes / 60)}h ${String(minutes % 60).padStart(2, '0')}m`;
}

/** Such as 2026-03-29 14:05, in the machine's time zone. */
export function formatMinute(at: number): string {
  return new Date(at).toLocaleString('sv', { dateStyle: 'short', timeStyle: 'short' });
}

export function plural(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** At most `most` long, counting the ellipsis. It never keeps half of a surrogate pair. */
export function shorten(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most - 1).replace(/[\uD800-\uDBFF]$/, '')}…` : text;
}

/** For matching what a person types. */
export function withoutCaseOrAccents(text: string): string {
  return text.normalize('NFD').replaceAll(/\p{M}/gu, '').toLowerCase();
}

/** Such as "a, b and c". */
export function listInWords(items: Iterable<string>): string {
  return new Intl.ListFormat('en-GB').format(items);
}

export function listFiles(files: string[], most = 20): string {
  const more = files.length - most;
  return files.slice(0, most).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

/** As one word of a command that a person will paste into a shell. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
