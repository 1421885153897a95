import { call } from '../engine/bridge.ts';
import { focusViewAfterDialog } from '../navigation/focus.ts';
import { closeOverlay } from '../navigation/place.ts';
import { DialogForm } from '../ui/dialog-form.tsx';
import { Dialog } from '../ui/dialog.tsx';

export function CancelDialog({ runId }: { runId: string }) {
  return (
    <Dialog title="Cancel this run?" description="A cancelled run cannot be resumed." onClose={closeOverlay}>
      <DialogForm
        action="Cancel run"
        dismissal="Keep it going"
        look="danger"
        onSubmit={() => call('runs.cancel', { runId }).then(focusViewAfterDialog)}
        onClose={closeOverlay}
      >
        <p>Running leaders stop at once and queued ones never start. Finished results are kept.</p>
      </DialogForm>
    </Dialog>
  );
}
