import { useState } from 'react';
import { plural } from '../../shared/format.ts';
import { spellOut } from '../../shared/unseen.ts';
import { call } from '../engine/bridge.ts';
import { closeOverlay } from '../navigation/route.ts';
import { Dialog, DialogForm } from '../ui/dialog.tsx';
import { seenIn, setRefused } from './review-state.ts';

/** Without a path, every file. */
export function DiscardDialog({ id, path }: { id: string; path?: string }) {
  // The dialog hides what arrives while it is open.
  const [seen] = useState(() => seenIn(id));

  async function discard() {
    await call('changes.discard', { id, paths: path ? [path] : undefined, seen });
    setRefused(id, undefined);
  }

  return (
    <Dialog
      title={path ? `Discard the change to ${spellOut(path)}?` : 'Discard all of these changes?'}
      description="You can restore it afterwards, from this page."
      onClose={closeOverlay}
    >
      <DialogForm action="Discard" dismissal="Keep" look="danger" onSubmit={discard} onClose={closeOverlay}>
        <p>
          What was staged{!path && ` in ${plural(seen.length, 'file')}`} is set aside. Your own files stay as they are.
        </p>
      </DialogForm>
    </Dialog>
  );
}
