import { call } from '../engine/bridge.ts';
import { focusViewAfterDialog } from '../navigation/focus.ts';
import { closeOverlay } from '../navigation/place.ts';
import { DialogForm } from '../ui/dialog-form.tsx';
import { Dialog } from '../ui/dialog.tsx';

export function CancelLeaderDialog({ leaderId, title }: { leaderId: string; title: string }) {
  return (
    <Dialog title="Cancel this leader?" description={title} onClose={closeOverlay}>
      <DialogForm
        action="Cancel leader"
        dismissal="Keep it going"
        look="danger"
        onSubmit={() => call('leaders.cancel', { leaderId }).then(focusViewAfterDialog)}
        onClose={closeOverlay}
      >
        <p>
          It stops at once and gives no result, and the run goes on without it. What it has staged is left out, unless
          you keep it. A retry starts from the beginning.
        </p>
      </DialogForm>
    </Dialog>
  );
}
