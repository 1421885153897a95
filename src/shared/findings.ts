import type { Json } from './json.ts';
import { outcomeWords, type Reproduction } from './reproductions.ts';
import type { RunSummary } from './runs.ts';
import { table } from './table.ts';
import { spellOut } from './unseen.ts';

/** What a run found, with the last word on it. */
export interface Finding {
  /** From 1. It is how a person or Admiral picks the finding. */
  number: number;
  title: string;
  /** "confirmed", "refuted", "inconclusive" or "unverified". */
  outcome: string;
  item: Json;
  /** Why its last verifiers judged it so. */
  reasons: string[];
  reproduction?: Reproduction | undefined;
}

export const isConfirmed = ({ outcome }: Finding) => outcome === 'confirmed';

/** Such as "confirmed, reproduced". */
export function standingOf({ outcome, reproduction }: Finding): string {
  return reproduction ? `${outcome}, ${outcomeWords(reproduction)}` : outcome;
}

export function describeFindings(findings: Finding[]): string {
  return table(findings.map((finding) => [String(finding.number), standingOf(finding), spellOut(finding.title)]));
}

/** Whether to offer to fix a run's findings. Those of `research` are answers, and not faults. */
export function isFixable({ endedAt, rehearsal, workflow }: RunSummary): boolean {
  return endedAt !== null && !rehearsal && workflow !== 'research';
}
