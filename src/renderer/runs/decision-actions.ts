import { hasEnded, isUnfinished, type LeaderSummary, type RunView } from '../../shared/runs.ts';
import { call } from '../engine/bridge.ts';
import { cancelLeader, keepChanges, retryLeader } from '../leaders/leader-commands.ts';
import type { Action } from '../palette/actions.ts';
import { attempt } from '../ui/toasts.tsx';
import { recheck, runAgain } from './run-commands.ts';
import { roundName } from './wording.ts';

/** They name the revision that the palette saw, so a checkpoint that has moved on since refuses them. */
export function checkpointActions({ id: runId, checkpoint }: RunView): Action[] {
  if (!checkpoint) return [];
  const { revision, round, pass, obstacle } = checkpoint;
  const decide = (label: string, action: 'continue' | 'stop') => ({
    label,
    detail: `checkpoint, revision ${revision}`,
    onSelect: () => attempt(call('runs.decide', { runId, revision, action, reason: '' })),
  });
  const stop = decide('Stop here', 'stop');
  return obstacle ? [stop] : [decide(`Continue to ${roundName(round, pass)}`, 'continue'), stop];
}

export function endedRunActions(run: RunView): Action[] {
  return [
    run.canRecheck && { label: 'Run its checks again', onSelect: () => recheck(run) },
    hasEnded(run.status) && !run.rehearsal && { label: 'Start this run afresh…', onSelect: () => runAgain(run) },
  ].filter((action) => action !== false);
}

export function leaderActions(leader: LeaderSummary): Action[] {
  const { id, title, round: detail, canRetry, unmergedFiles, conflicts } = leader;
  const keep = conflicts.length > 0 ? 'Keep the version of' : 'Keep the changes of';
  return [
    canRetry && { label: `Retry ${title}`, detail, onSelect: () => retryLeader(id) },
    !isUnfinished(leader) &&
      unmergedFiles.length > 0 && { label: `${keep} ${title}`, detail, onSelect: () => keepChanges(id, conflicts) },
    isUnfinished(leader) && { label: `Cancel the leader ${title}`, detail, onSelect: () => cancelLeader(id, title) },
  ].filter((action) => action !== false);
}
