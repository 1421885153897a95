import { RotateCw } from 'lucide-react';
import { z } from 'zod';
import { plural } from '../../shared/format.ts';
import type { LeaderSummary } from '../../shared/runs.ts';
import { callsModel } from '../../shared/workflows.ts';
import { LeftOver } from '../composer/left-over.tsx';
import { call } from '../engine/bridge.ts';
import { useAction } from '../engine/use-action.ts';
import { useQuery } from '../engine/use-query.ts';
import { FileLink, ReaderContext } from '../files/file-link.tsx';
import { ImageBox } from '../images/image-box.tsx';
import { BlindWarning } from '../images/thumbnails.tsx';
import { ConfirmCancel } from '../navigation/confirm-cancel.tsx';
import { focusView } from '../navigation/focus.ts';
import { openOverlay, showLeader } from '../navigation/route.ts';
import { Button } from '../ui/button.tsx';
import { storedDrafts, useDraft } from '../ui/drafts.ts';
import { Failure, Notice } from '../ui/notice.tsx';
import { attempt } from '../ui/toasts.tsx';

const MAX_FILES_NAMED = 4;

export function RetryButton({ leaderId }: { leaderId: string }) {
  return (
    <Button
      icon={RotateCw}
      title="Starts it again, alone. A leader takes one more slot of the leader cap."
      onClick={() => retryLeader(leaderId)}
    >
      Retry
    </Button>
  );
}

export function KeepButton({ leaderId, conflicts }: { leaderId: string; conflicts: string[] }) {
  const overwrite = conflicts.length > 0;
  return (
    <Button
      title={
        overwrite ? `Merges its changes, and takes its version of the whole of ${conflicts.join(', ')}.` : undefined
      }
      onClick={() => keepChanges(leaderId, conflicts)}
    >
      {overwrite ? 'Keep its version' : 'Keep changes'}
    </Button>
  );
}

export function UnmergedChanges({ leader: { id, unmergedFiles, conflicts } }: { leader: LeaderSummary }) {
  return (
    <Notice tone="attention" actions={<KeepButton leaderId={id} conflicts={conflicts} />}>
      <p>
        It staged {plural(unmergedFiles.length, 'file')} that later rounds will not see unless you keep the changes.
      </p>
      <ReaderContext value={id}>
        {unmergedFiles.slice(0, MAX_FILES_NAMED).map((path) => (
          <p key={path} className="clip">
            <FileLink location={path} />
          </p>
        ))}
      </ReaderContext>
      {unmergedFiles.length > MAX_FILES_NAMED && (
        <p className="muted">And {unmergedFiles.length - MAX_FILES_NAMED} more.</p>
      )}
    </Notice>
  );
}

const steeringByLeader = storedDrafts('steer', z.string());

/** `managerId` is offered what was typed for a leader that has ended. */
export function SteerForm({ leaderId, managerId, isLive }: { leaderId: string; managerId: string; isLive: boolean }) {
  const [text = '', setText] = useDraft(steeringByLeader, leaderId);
  const { run, busy, error } = useAction();
  const { data: session } = useQuery('sessions.view', { sessionId: leaderId }, 'nothing');
  const steer = () =>
    text.trim() && run(() => call('sessions.send', { sessionId: leaderId, text }).then(() => setText()));
  if (!isLive) {
    return (
      text.trim() && (
        <div className="steer">
          <LeftOver text={text} sessionId={managerId} onDrop={() => setText()}>
            This leader ended before you sent this:
          </LeftOver>
        </div>
      )
    );
  }
  return (
    <div className="steer stack tight">
      <Failure message={error} />
      {session && <BlindWarning text={text} models={[session.model]} />}
      <div className="row">
        <div className="grow stack tight">
          <ImageBox
            aria-label="Steer this leader"
            placeholder="Steer this leader: it reads this before its next step"
            readOnly={busy}
            drafts={steeringByLeader}
            draftKey={leaderId}
            onSend={steer}
          />
        </div>
        <Button disabled={busy || !text.trim()} onClick={steer}>
          Steer
        </Button>
      </div>
    </div>
  );
}

export function retryLeader(leaderId: string): void {
  attempt(
    call('leaders.retry', { leaderId })
      .then(() => showLeader(null))
      .then(focusView),
  );
}

export function retryLeaders(leaderIds: string[]): void {
  attempt(call('leaders.retryAll', { leaderIds }).then(focusView));
}

/** Takes the leader's version of each file that conflicts. */
export function keepChanges(leaderId: string, conflicts: string[]): void {
  attempt(call('leaders.keepChanges', { leaderId, overwrite: conflicts.length > 0 }).then(focusView));
}

/** What is cancelled. A round that calls no model has no leader. */
export const nounOf = (leader: LeaderSummary) =>
  callsModel(leader) ? 'leader' : leader.type === 'checks' ? 'check' : 'round';

export function cancelLeader(leader: LeaderSummary): void {
  openOverlay({ kind: 'cancelLeader', leader });
}

export function CancelLeaderDialog({ leader }: { leader: LeaderSummary }) {
  return (
    <ConfirmCancel
      kind={nounOf(leader)}
      description={leader.title}
      cancel={() => call('leaders.cancel', { leaderId: leader.id })}
    >
      It stops at once and gives no result, and the run goes on without it.
      {callsModel(leader) && ' What it has staged is left out, unless you keep it.'} A retry starts from the beginning.
    </ConfirmCancel>
  );
}
