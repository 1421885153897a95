import { call } from '../engine/bridge.ts';
import { ConfirmCancel } from '../navigation/confirm-cancel.tsx';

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
