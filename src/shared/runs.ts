import { z } from 'zod';
import type { CheckOutcome, RunChecks } from './checks.ts';
import { formatCost, formatSpend, formatTokens } from './format.ts';
import type { Fork } from './forks.ts';
import type { Json } from './json.ts';
import type { Reproduction } from './reproductions.ts';
import { sumOfSpends, type Limits, type RunCost, type Spend } from './spend.ts';
import type { RoundType, WorkflowOutline } from './workflows.ts';
import type { Pause } from './work-time.ts';
import type { Plan } from './steering.ts';

export const runStatusSchema = z.enum([
  'awaiting_review',
  'running_round',
  'awaiting_manager',
  'paused',
  'completed',
  'stopped',
  'failed',
  'cancelled',
]);
export type RunStatus = z.infer<typeof runStatusSchema>;

export function hasEnded(status: RunStatus): boolean {
  return status === 'completed' || status === 'stopped' || status === 'failed' || status === 'cancelled';
}

export const leaderStatusSchema = z.enum([
  'queued',
  'running',
  'completed',
  'failed',
  'cancelled',
  'blocked',
  'budget_exhausted',
]);
export type LeaderStatus = z.infer<typeof leaderStatusSchema>;

const STATUS_WORDS: Record<string, string> = {
  running_round: 'running',
  awaiting_review: 'in review',
  awaiting_manager: 'at a checkpoint',
  budget_exhausted: 'out of budget',
};

/** A status as a sentence says it. */
export function statusInWords(status: string): string {
  return STATUS_WORDS[status] ?? status.replaceAll('_', ' ');
}

export function isUnfinished({ status }: { status: LeaderStatus }): boolean {
  return status === 'queued' || status === 'running';
}

/** Such as "52k tokens · $0.37 (Admiral $0.15)". */
export function formatRunSpend({ usage, admiral }: RunCost): string {
  return formatSpend(sumOfSpends([usage, admiral])) + admiralShare(admiral);
}

/** Gives a short form that fits a narrow column. */
export function formatRunCost({ usage, admiral }: RunCost): string {
  return formatCost(sumOfSpends([usage, admiral])) + admiralShare(admiral);
}

function admiralShare({ tokens, usd, knownUsd }: Spend): string {
  return tokens > 0 ? ` (Admiral ${formatCost({ tokens, usd, knownUsd, estimated: false })})` : '';
}

export interface RunSummary extends RunCost {
  id: string;
  workspace: string;
  workflow: string;
  args: Record<string, string>;
  status: RunStatus;
  revision: number;
  /** Why it ended as it did, unless it plainly completed. */
  reason: string | null;
  rehearsal: boolean;
  /** The run that it was forked from, which may have been deleted since. */
  forkOf: string | null;
  managerId: string;
  /** Rounds that call no model have no leader, and a fork does not count those that it inherits. */
  leaderCount: number;
  createdAt: number;
  endedAt: number | null;
}

export interface LeaderSummary {
  /** Also the id of its session. */
  id: string;
  round: string;
  /** The `position` of its round in the rail. */
  position: number;
  type: RoundType;
  title: string;
  profile: string;
  /** The name of its mailbox. */
  address: string;
  /** The last status that it mailed. */
  latestStatus: { ticket: string; body: string } | null;
  status: LeaderStatus;
  error: string | null;
  /** Its result in a few words, such as "2 findings" or "refuted". */
  gist: string | null;
  /** True once a retry has taken its place. */
  replaced: boolean;
  /** An earlier run did its work, and this one is a fork of that. */
  inherited: boolean;
  canRetry: boolean;
  /** Set for one that did not finish and cannot be retried as things stand. */
  whyNoRetry: string | null;
  /** The command that does what `whyNoRetry` advises. */
  insteadOfRetry: string | null;
  /** It waits for an approval or an answer. */
  needsYou: boolean;
  /** It makes an attempt or runs within one, so its files are not the run's. */
  isApart: boolean;
  /** Files that it staged and that have not joined the run's. */
  unmergedFiles: string[];
  /** The staged files that could not be merged. */
  conflicts: string[];
  /** In a checks round, the worst outcome of its commands. */
  checks: CheckOutcome | null;
  /** It ran the run's latest checks, and on other files than today's. */
  isOutdated: boolean;
  steps: number;
  usage: Spend;
  queuedAt: number;
  startedAt: number | null;
  pausedAt: number | null;
  /** Those that are over. `startedAt` has moved on by their length. */
  pauses: Pause[];
  endedAt: number | null;
}

export type ShownLeader = Omit<LeaderSummary, 'status'> & {
  status: LeaderStatus | 'paused' | 'needs_you' | 'not_passed';
};

/** A leader that is paused or waits for a person keeps its slot, and must not look at work. Nor may a failed check look done. */
export function asShown(leader: LeaderSummary, runStatus: RunStatus): ShownLeader {
  if (leader.isOutdated || (leader.checks !== null && leader.checks !== 'passed'))
    return { ...leader, status: 'not_passed' };
  if (leader.status !== 'running') return leader;
  if (runStatus === 'paused') return { ...leader, status: 'paused' };
  return leader.needsYou ? { ...leader, status: 'needs_you' } : leader;
}

export interface LeaderView extends LeaderSummary {
  runId: string;
  brief: string;
  /** Prose is a string. Null until it completes. */
  result: Json;
  reproduction: Reproduction | null;
}

/** How the replicas of a round with an `accept` rule judged one item. */
export interface Judgement {
  item: Json;
  title: string;
  /** In a verdict round "confirmed", "refuted" or "inconclusive"; otherwise "accepted" or "rejected". */
  outcome: string;
  tally: Record<string, number>;
  /** Each replica's vote with its reason, where it gave one. */
  reasons: { vote: string; text: string }[];
  /** In a round with `reproduce`, the script that was offered as proof, and what came of running it. */
  reproduction?: Reproduction | undefined;
}

export interface RailEntry {
  position: number;
  id: string;
  /** 0 for the authored rounds, then 1, 2, … for repeat passes. */
  pass: number;
  status:
    | 'running'
    | 'paused'
    | 'completed'
    | 'not_passed'
    | 'failed'
    | 'cancelled'
    | 'skipped'
    | 'proposed'
    | 'upcoming';
  /** Such as "5 work items", "1 of 5 done · 1 queued", or why it was skipped. */
  note: string;
  inherited: boolean;
  judgements: Judgement[];
}

export interface Checkpoint {
  revision: number;
  /** Who is expected to decide. A person always may. */
  decider: 'manager' | 'person';
  round: string;
  pass: number;
  /** The titles of the leaders that continuing would start. A round that calls no model has none. */
  leaders: string[];
  plan: Plan;
  /** Rounds that continuing would pass over, and why. */
  skips: { round: string; reason: string }[];
  /** Why it cannot continue as things stand. For `cap`, `needed` is the lowest leader cap that fits. */
  obstacle: { kind: 'unplannable'; message: string } | { kind: 'cap'; message: string; needed: number } | null;
  failures: { leaderId: string; title: string; error: string; conflicts: string[] }[];
}

export const decisionSchema = z.object({
  revision: z.number().int(),
  action: z.enum([
    'approve',
    'decline',
    'continue',
    'stop',
    'retry',
    'keep',
    'pick',
    'recheck',
    'resume',
    'limits',
    'cancel',
  ]),
  by: z.enum(['person', 'manager']),
  /** What it did, such as "Continued to review with 5 leaders". */
  summary: z.string(),
  /** A sentence for each edit to the plan. */
  changes: z.array(z.string()).optional(),
  reason: z.string(),
  at: z.number(),
});
export type Decision = z.infer<typeof decisionSchema>;

/** The limits span the manager session's life, so `used` includes its earlier runs. */
export interface Allowance {
  limits: Limits;
  used: {
    leaders: number;
    /** Without the manager's own calls, as the token limit counts. */
    spend: Spend;
    /** The dollars that count toward the cost limit, which include Admiral's. */
    usd: number;
  };
  /** False when none of the run's models has a price: then there can be no cost limit. */
  priced: boolean;
  /** Local models without a price. The cost limit cannot count them, so tokens alone limit them. */
  unpriced: string[];
  /** Hosted models that are counted at their provider's dearest price. */
  assumed: string[];
}

/** What the manager's work so far has left of the limits. Null is no ceiling. */
export function remainderOf({ limits, used }: Allowance) {
  const left = (limit: number | null, spent: number) => (limit === null ? null : Math.max(0, limit - spent));
  return {
    leaders: Math.max(0, limits.maxTotalLeaders - used.leaders),
    tokens: left(limits.budgetTokens, used.spend.tokens),
    usd: left(limits.budgetUsd, used.usd),
  };
}

/** A sentence for each kind of model whose own price is not known. */
export function describePrices({ unpriced, assumed, limits }: Allowance): string[] {
  const { budgetTokens } = limits;
  const bound =
    budgetTokens === null ? 'Nothing limits its leaders' : `Leaders stop at ${formatTokens(budgetTokens)} tokens`;
  return [
    assumed.length > 0 &&
      `The price of ${assumed.join(', ')} is assumed: it is counted at its provider's dearest until you give it prices.`,
    unpriced.length > 0 && `The price of ${unpriced.join(', ')} is unknown, so no cost limit counts it. ${bound}.`,
  ].filter((sentence) => sentence !== false);
}

/** The likely range of a run's whole cost, with Admiral's calls. */
export interface Estimate {
  /** The earlier runs that it has learnt from. */
  runs: number;
  /** What was measured, such as "a change of 20 lines". */
  subject: string;
  tokens: [number, number];
  usd: [number, number] | null;
  admiralUsd: [number, number] | null;
}

export interface Review {
  runId: string;
  askedBy: string;
  outline: WorkflowOutline;
  args: Record<string, string>;
  models: string[];
  /** With the manager's. Their steps are only estimated, so they can pass a limit. */
  outsideAgents: string[];
  /** The outside agents whose own tools Quarterdeck cannot turn off. */
  uncontained: string[];
  /** A fork's outline has only the rounds that it would run. */
  fork: Fork | null;
  firstRound: string;
  /** The exact number of leaders that approving starts. */
  firstRoundLeaders: number;
  allowance: Allowance;
  estimate: Estimate;
  /** The slots that the whole run usually takes. */
  usualLeaders: number;
}

export interface RunView extends RunSummary {
  hold: boolean;
  /** The rounds after which the person decides, where they do not hold every checkpoint. */
  holdAfter: string[];
  /** What checkpoints left out, such as a finding or a check. */
  caveats: string[];
  rail: RailEntry[];
  leaders: LeaderSummary[];
  checkpoint: Checkpoint | null;
  decisions: Decision[];
  allowance: Allowance;
  /** True when it failed on its budget and can go on under a higher one. */
  resumable: boolean;
  /** While it waits for a higher limit, the limits that should see it to its end. */
  enough: Limits | null;
  /** True when it has ended, and its synthesis waits for a higher cost limit. */
  synthesisUnpaid: boolean;
  /** Files staged in the run's layer. */
  changedFiles: string[];
  checks: RunChecks | null;
  /** True when it has reached its end and has checks that can be run again. */
  canRecheck: boolean;
  synthesis: string | null;
  /** True when it ended without a synthesis, and one can still be asked for. */
  lacksSynthesis: boolean;
  /** How the manager stands with a synthesis that the run still waits for. */
  synthesisState: 'writing' | 'paused' | 'failed' | null;
}
