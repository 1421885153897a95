import { call } from '../engine/bridge.ts';
import { focusViewAfterDialog } from '../navigation/focus.ts';
import { closeOverlay } from '../navigation/place.ts';
import { DialogForm } from '../ui/dialog-form.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';

export function CancelTaskDialog({ taskId }: { taskId: string }) {
  const workspace = useWorkspace().path;
  return (
    <Dialog title="Cancel this task?" description={taskId} onClose={closeOverlay}>
      <DialogForm
        action="Cancel task"
        dismissal="Keep it going"
        look="danger"
        onSubmit={() => call('tasks.cancel', { workspace, taskId }).then(focusViewAfterDialog)}
        onClose={closeOverlay}
      >
        <p>
          It cannot be taken up again. Any agent or auditor that Quarterdeck runs for it stops, and what was staged
          stays unverified.
        </p>
      </DialogForm>
    </Dialog>
  );
}
