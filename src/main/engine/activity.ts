import { holdsScript } from '../../shared/needs.ts';
import type { Activity, WorkspaceActivity } from '../../shared/workspaces.ts';
import { openNeeds } from '../approvals/needs.ts';
import { spendSince } from '../budget/spend.ts';
import { getSession } from '../sessions/session.ts';
import { openTurns } from '../sessions/turns.ts';
import type { Store } from '../store/store.ts';
import { grantedTo } from '../workflows/runs/allowance.ts';
import { leadersWithStatus } from '../workflows/runs/leaders.ts';
import { openRuns, type Run } from '../workflows/runs/run.ts';
import { recentWorkspaces, workspaceSummary } from './workspaces.ts';

function liveRuns(store: Store): Run[] {
  return openRuns(store).filter((run) => run.endedAt === null && run.status !== 'awaiting_review' && !run.treePaused);
}

/** A turn that waits on the person is counted among the needs instead. */
function workingTurns(store: Store) {
  const holding = openNeeds(store).filter(holdsScript);
  const waiting = new Set(holding.map(({ sessionId }) => sessionId));
  return openTurns(store).filter(({ sessionId }) => !waiting.has(sessionId));
}

/** The recent workspaces, and then any other in which work runs or waits. */
export function activityByWorkspace(store: Store): WorkspaceActivity[] {
  const running = liveRuns(store).map(({ workspace }) => workspace);
  const roots = new Set(workingTurns(store).map(({ rootId }) => rootId));
  const working = [...roots].map((rootId) => getSession(store, rootId).workspace);
  const waiting = openNeeds(store).map(({ workspace }) => workspace);
  const paths = new Set([...recentWorkspaces(store).map(({ path }) => path), ...waiting, ...running, ...working]);
  return [...paths].map((path) => {
    const countIn = (workspaces: string[]) => workspaces.filter((workspace) => workspace === path).length;
    return {
      ...workspaceSummary(path),
      liveRuns: countIn(running),
      workingSessions: countIn(working),
      waiting: countIn(waiting),
    };
  });
}

export function activityOf(store: Store): Activity {
  const live = liveRuns(store);
  const inRound = live.filter((run) => run.status === 'running_round');
  return {
    liveRuns: live.length,
    runningLeaders: inRound.flatMap((run) => leadersWithStatus(store, run.id, 'running')).length,
    slots: inRound.reduce((total, run) => total + grantedTo(store, run.managerId).maxConcurrency, 0),
    workingSessions: workingTurns(store).length,
    today: spendSince(store, new Date().setHours(0, 0, 0, 0)),
  };
}
