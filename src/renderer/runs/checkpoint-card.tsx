import { RotateCw } from 'lucide-react';
import { MAX_REASON_CHARACTERS } from '../../shared/commands.ts';
import { plural } from '../../shared/format.ts';
import type { Checkpoint, RunView } from '../../shared/runs.ts';
import { roundLabel } from '../../shared/run-text.ts';
import { useAction } from '../engine/use-action.ts';
import { KeepButton, RetryButton, retryLeaders } from '../leaders/leader-actions.tsx';
import { focusView } from '../navigation/focus.ts';
import { showLeader } from '../navigation/route.ts';
import { Title } from '../prose/prose.tsx';
import { Button } from '../ui/button.tsx';
import { deliberate } from '../ui/deliberate.ts';
import { Failure, Notice } from '../ui/notice.tsx';
import { StatusIcon } from '../ui/status.tsx';
import { useDrafts } from '../ui/drafts.ts';
import { changeDraft, checkpointDrafts, decideWithDraft, draftAt } from './checkpoint-drafts.ts';
import { PlanEditor } from './plan-editor.tsx';

interface Props {
  run: RunView;
  checkpoint: Checkpoint;
  onEditLimits: () => void;
}

function Failures({ run, failures }: { run: RunView; failures: Checkpoint['failures'] }) {
  const retriable = failures
    .map(({ leaderId }) => leaderId)
    .filter((leaderId) => run.leaders.some(({ id, canRetry }) => canRetry && id === leaderId));
  return (
    <>
      {retriable.length > 1 && (
        <div className="row">
          <p className="grow">{plural(failures.length, 'leader')} did not finish.</p>
          <Button
            icon={RotateCw}
            title="Each takes one more slot of the leader cap."
            {...deliberate(() => retryLeaders(retriable))}
          >
            Retry all {retriable.length}
          </Button>
        </div>
      )}
      <div className="checkpoint-failures stack tight" tabIndex={0}>
        {failures.map(({ leaderId, title, error, conflicts }) => (
          <Notice
            key={leaderId}
            tone={run.leaders.some(({ id, status }) => id === leaderId && status === 'cancelled') ? 'quiet' : 'failed'}
            actions={
              retriable.includes(leaderId) && (
                <>
                  <RetryButton leaderId={leaderId} />
                  {conflicts.length > 0 && <KeepButton leaderId={leaderId} conflicts={conflicts} />}
                </>
              )
            }
          >
            <button type="button" className="link clip" title={title} onClick={() => showLeader(leaderId)}>
              <Title text={title} />
            </button>
            <p className={conflicts.length > 0 ? undefined : 'two-lines'} title={error}>
              {error}
            </p>
          </Notice>
        ))}
      </div>
      {failures.some(({ conflicts }) => conflicts.length > 0) && (
        <p className="muted">
          <strong>Retry</strong> does the work again on the merged files. <strong>Keep its version</strong> replaces the
          other changes to the files that conflict. <strong>Continue</strong> leaves the work out.
        </p>
      )}
    </>
  );
}

export function CheckpointCard({ run, checkpoint, onEditLimits }: Props) {
  const { revision, decider, leaders, skips, obstacle, failures } = checkpoint;
  const round = roundLabel({ roundId: checkpoint.round, pass: checkpoint.pass });
  const draft = draftAt(run.id, checkpoint, useDrafts(checkpointDrafts));
  // Fewer items may fit the cap, which the engine checks again.
  const isBarred = obstacle !== null && (obstacle.kind !== 'cap' || draft.edits.length === 0);
  const action = useAction();
  const decide = (choice: 'continue' | 'stop') => () =>
    action.run(() => decideWithDraft(run.id, checkpoint, choice).then(focusView));

  return (
    <section className="card checkpoint stack" aria-label="Checkpoint">
      <div className="row wrap">
        <StatusIcon status="awaiting_manager" />
        <h2>Checkpoint</h2>
        <span className="pill">revision {revision}</span>
        <span className="muted small">
          {decider === 'person'
            ? 'Yours to decide'
            : run.status === 'paused'
              ? 'Admiral is paused; you may decide'
              : 'Admiral is deciding; you may too'}
        </span>
      </div>
      <p>
        Next: <strong>{round}</strong>
        {leaders.length > 0 && ` with ${plural(leaders.length, 'leader')}`}
        {draft.edits.length > 0 && ', before your changes'}
      </p>
      {skips.map((skip, index) => (
        <p key={index} className="muted">
          Skips <strong>{skip.round}</strong>: {skip.reason}
        </p>
      ))}
      {failures.length > 0 && <Failures run={run} failures={failures} />}
      {obstacle && (
        <Notice
          tone="attention"
          actions={obstacle.kind === 'cap' && <Button onClick={onEditLimits}>Raise the cap</Button>}
        >
          {obstacle.message}
        </Notice>
      )}
      <PlanEditor checkpoint={checkpoint} draft={draft} />
      <div className="checkpoint-decision stack tight">
        <Failure message={action.error} />
        <div className="row wrap">
          <input
            className="input grow"
            aria-label="Reason"
            placeholder="Reason, kept with the decision"
            maxLength={MAX_REASON_CHARACTERS}
            value={draft.reason}
            onChange={(event) => changeDraft(run.id, checkpoint, { reason: event.target.value })}
          />
          <Button disabled={action.busy} onClick={decide('stop')}>
            Stop here
          </Button>
          <Button look="primary" disabled={action.busy || isBarred} onClick={decide('continue')}>
            Continue
          </Button>
        </div>
      </div>
    </section>
  );
}
