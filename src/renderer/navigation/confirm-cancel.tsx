import type { ReactNode } from 'react';
import { Dialog, DialogForm } from '../ui/dialog.tsx';
import { focusViewAfterDialog } from './focus.ts';
import { closeOverlay } from './route.ts';

interface Props {
  kind: 'run' | 'leader' | 'check' | 'round' | 'task';
  description: string;
  cancel: () => Promise<unknown>;
  /** What cancelling does to the work. */
  children: ReactNode;
}

export function ConfirmCancel({ kind, description, cancel, children }: Props) {
  return (
    <Dialog title={`Cancel this ${kind}?`} description={description} onClose={closeOverlay}>
      <DialogForm
        action={`Cancel ${kind}`}
        dismissal="Keep it going"
        look="danger"
        onSubmit={() => cancel().then(focusViewAfterDialog)}
        onClose={closeOverlay}
      >
        <p>{children}</p>
      </DialogForm>
    </Dialog>
  );
}
