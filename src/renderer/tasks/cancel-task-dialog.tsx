import { call } from '../engine/bridge.ts';
import { ConfirmCancel } from '../navigation/confirm-cancel.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';

export function CancelTaskDialog({ taskId }: { taskId: string }) {
  const workspace = useWorkspace().path;
  return (
    <ConfirmCancel kind="task" description={taskId} cancel={() => call('tasks.cancel', { workspace, taskId })}>
      It cannot be taken up again. Any agent or auditor that Quarterdeck runs for it stops, and what was staged stays
      unverified.
    </ConfirmCancel>
  );
}
