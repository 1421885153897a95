import { use } from 'react';
import { endingOf } from '../../shared/run-text.ts';
import type { RunView } from '../../shared/runs.ts';
import { CHECK_TONES, CheckAgain } from '../changes/checks-notice.tsx';
import { call } from '../engine/bridge.ts';
import { focusView } from '../navigation/focus.ts';
import { openOverlay } from '../navigation/route.ts';
import { ModelNotice } from '../needs/need-cards.tsx';
import { Button } from '../ui/button.tsx';
import { Notice } from '../ui/notice.tsx';
import { attempt } from '../ui/toasts.tsx';
import { NeedsContext } from '../workspaces/workspace-context.ts';
import { recheck } from './run-actions.tsx';

/** Why a run is not moving, with the way to move it. */
export function RunNotice({ run, onEditLimits }: { run: RunView; onEditLimits: () => void }) {
  const modelNeed = use(NeedsContext).find(({ kind, rootId }) => kind === 'model' && rootId === run.managerId);
  const notice = (text: string | null, action: string, onClick: () => void) => (
    <Notice
      tone={run.status === 'failed' ? 'failed' : 'attention'}
      actions={
        <Button look="primary" onClick={onClick}>
          {action}
        </Button>
      }
    >
      {text}
    </Notice>
  );
  if (run.status === 'awaiting_review') {
    return notice('No leader starts until you approve.', 'Review', () =>
      openOverlay({ kind: 'review', runId: run.id }),
    );
  }
  if (run.status === 'paused' && modelNeed) return <ModelNotice need={modelNeed} />;
  if (run.status === 'paused') {
    return notice(run.reason ?? 'Paused. It goes on from where it was.', 'Resume', () =>
      attempt(call('sessions.resume', { sessionId: run.managerId }).then(focusView)),
    );
  }
  if (run.resumable) return notice(run.reason, 'Raise and resume', onEditLimits);
  if (run.synthesisUnpaid)
    return notice(
      `${run.reason ?? ''} The cost limit has too little left for the synthesis.`.trim(),
      'Raise the limit',
      onEditLimits,
    );
  const words = endingOf(run);
  const { reason, checks, endedAt } = run;
  const isInReason = checks !== null && reason?.includes(checks.summary);
  return (
    <>
      {reason && (
        <Notice tone={toneOfEnding(run)} actions={isInReason && recheckButton(run)}>
          {words.reason}
        </Notice>
      )}
      {checks && !isInReason && endedAt !== null && (
        <Notice tone={CHECK_TONES[checks.outcome]} actions={recheckButton(run)}>
          {words.checks}
        </Notice>
      )}
    </>
  );
}

function toneOfEnding({ status, checks, rail }: RunView) {
  if (status === 'failed') return 'failed';
  if (checks && checks.outcome !== 'passed') return CHECK_TONES[checks.outcome];
  return rail.some((round) => round.status === 'failed') ? 'attention' : 'quiet';
}

/** A run that failed gets one more round, by which it can still complete. Any other needs only its commands run. */
function recheckButton(run: RunView) {
  const { id, status, checks, canRecheck } = run;
  if (!checks || checks.outcome === 'passed' || checks.outcome === 'none') return null;
  if (!canRecheck || status === 'completed') return <CheckAgain id={id} shown={checks} />;
  return (
    <Button title="Runs the checks on the changes as they are now." onClick={() => recheck(run)}>
      Check again
    </Button>
  );
}
