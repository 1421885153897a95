import { isFixable } from '../../shared/findings.ts';
import { hasEnded, isUnfinished, type LeaderSummary, type RunView } from '../../shared/runs.ts';
import { roundLabel } from '../../shared/run-text.ts';
import { call } from '../engine/bridge.ts';
import { cancelLeader, keepChanges, nounOf, retryLeader } from '../leaders/leader-actions.tsx';
import { ConfirmCancel } from '../navigation/confirm-cancel.tsx';
import { focusView } from '../navigation/focus.ts';
import type { Action } from '../palette/actions.ts';
import { copy } from '../ui/copy.tsx';
import { announce, attempt } from '../ui/toasts.tsx';
import { launch } from '../workflows/launch.ts';
import { decideWithDraft } from './checkpoint-drafts.ts';
import { fixFindings } from './fix-findings.tsx';

export function recheck({ id: runId }: RunView): void {
  attempt(call('runs.recheck', { runId }).then(focusView));
}

let isRequesting = false;

/** A new run with the same arguments, which opens its own review. Asking again before that opens does nothing. */
export function runAgain({ id: runId, workspace, workflow, args }: RunView): void {
  if (isRequesting) return;
  isRequesting = true;
  // No name finds a workflow that Admiral wrote, but its run's id does.
  const request = call('workflows.saveOffer', { runId }).then((draft) =>
    launch('runs.request', { workspace, name: draft ? runId : workflow, args }),
  );
  attempt(request.finally(() => (isRequesting = false)));
}

/** They name the revision that the palette saw, so a checkpoint that has moved on since refuses them. */
export function checkpointActions({ id: runId, checkpoint }: RunView): Action[] {
  if (!checkpoint) return [];
  const { revision, round, pass, obstacle } = checkpoint;
  const decide = (label: string, action: 'continue' | 'stop') => ({
    label,
    detail: `checkpoint, revision ${revision}`,
    onSelect: () => attempt(decideWithDraft(runId, checkpoint, action)),
  });
  const stop = decide('Stop here', 'stop');
  return obstacle ? [stop] : [decide(`Continue to ${roundLabel({ roundId: round, pass })}`, 'continue'), stop];
}

export function endedRunActions(run: RunView): Action[] {
  return [
    isFixable(run) && { label: 'Fix its confirmed findings…', onSelect: () => attempt(fixFindings(run.id)) },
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
    isUnfinished(leader) && {
      label: `Cancel the ${nounOf(leader)} ${title}`,
      detail,
      onSelect: () => cancelLeader(leader),
    },
  ].filter((action) => action !== false);
}

async function save(runId: string, format: 'markdown' | 'json'): Promise<void> {
  const file = await call('desktop.exportRun', { runId, format });
  if (file) announce(`Saved ${file}`);
}

async function copyReport(runId: string): Promise<void> {
  copy({ what: 'the report', text: await call('runs.report', { runId, format: 'markdown' }) });
}

export function exportChoices(runId: string) {
  return [
    { label: 'Save the Markdown report…', onSelect: () => attempt(save(runId, 'markdown')) },
    { label: 'Save as JSON…', onSelect: () => attempt(save(runId, 'json')) },
    { label: 'Copy the report', onSelect: () => attempt(copyReport(runId)) },
  ];
}

export function CancelDialog({ runId }: { runId: string }) {
  return (
    <ConfirmCancel
      kind="run"
      description="A cancelled run cannot be resumed."
      cancel={() => call('runs.cancel', { runId })}
    >
      Running leaders stop at once and queued ones never start. Finished results are kept.
    </ConfirmCancel>
  );
}
