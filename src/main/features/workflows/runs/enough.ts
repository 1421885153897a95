import { MAX_TOTAL_LEADERS, type Limits } from '../../../../shared/spend.ts';
import { callsModel } from '../../../../shared/workflows.ts';
import { runCost } from '../../../core/budget/spend.ts';
import type { Store } from '../../../platform/database/store.ts';
import { roundOf } from '../format/workflow.ts';
import { leadersToCome } from '../planning/forecast.ts';
import { allowanceOf, slotsFor } from './allowance.ts';
import { currentLeaders, leadersOf } from './leaders.ts';
import { findProposal, historyOf } from './rounds.ts';
import { snapshotOf, type Run } from './run.ts';

/** There may be more leaders than usual, and dearer ones. A limit that is not reached costs nothing. */
const MARGIN = 2;

/** The slots that a run has yet to take, and the leaders that it has yet to pay for. */
export function workLeft(store: Store, runId: string) {
  const { workflow } = snapshotOf(store, runId);
  const history = historyOf(store, runId);
  const next = findProposal(store, runId)?.next;
  if (next) {
    const leaders = next.kind === 'round' ? next.units.length : 0;
    const { usual, ample } = leadersToCome(workflow, history, { ...next, leaders });
    return { slots: ample, leaders: usual };
  }
  const current = currentLeaders(store, runId);
  const position = current[0]?.position ?? 0;
  const open = history[position];
  if (!open) return { slots: 0, leaders: 0 };
  const { usual, ample } = leadersToCome(workflow, history.slice(0, position), { ...open, leaders: current.length });
  const taken = (leaders: unknown[]) => slotsFor(workflow, open.roundId, leaders.length);
  return {
    slots: ample - taken(current),
    leaders: usual - taken(current.filter(({ status }) => status === 'completed')),
  };
}

/** Limits that should see a stalled run to its end, so that the person is asked once and not at every round. None is lowered. */
export function enoughLimits(store: Store, run: Run): Limits {
  const snapshot = snapshotOf(store, run.id);
  const { limits, used } = allowanceOf(store, run.managerId, snapshot);
  const left = workLeft(store, run.id);
  const led = leadersOf(store, run.id).filter(({ roundId }) => callsModel(roundOf(snapshot.workflow, roundId)));
  const share = (MARGIN * left.leaders) / Math.max(1, led.filter(({ status }) => status === 'completed').length);
  const { total, usage } = runCost(store, run.id);
  const cause = led.find(({ status }) => status === 'budget_exhausted')?.error ?? '';

  // What is left of a limit that was reached is too little to reserve one call, so it counts as used.
  const raise = (name: string, limit: number | null, spent: number, more: number) =>
    limit !== null && (cause.includes(name) || spent + more > limit) ? Math.ceil(limit + Math.max(more, 1)) : limit;
  return {
    ...limits,
    maxTotalLeaders: Math.max(limits.maxTotalLeaders, Math.min(MAX_TOTAL_LEADERS, used.leaders + left.slots)),
    budgetTokens: raise('token limit', limits.budgetTokens, used.spend.tokens, usage.tokens * share),
    budgetUsd: raise('cost limit', limits.budgetUsd, used.usd, (total.usd ?? 0) * share),
  };
}
