import { call } from '../engine/bridge.ts';
import { ConfirmCancel } from '../navigation/confirm-cancel.tsx';

export function CancelLeaderDialog({ leaderId, title }: { leaderId: string; title: string }) {
  return (
    <ConfirmCancel kind="leader" description={title} cancel={() => call('leaders.cancel', { leaderId })}>
      It stops at once and gives no result, and the run goes on without it. What it has staged is left out, unless you
      keep it. A retry starts from the beginning.
    </ConfirmCancel>
  );
}
