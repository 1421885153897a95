import { X } from 'lucide-react';
import { Dialog } from 'radix-ui';
import type { ReactNode } from 'react';
import { closeOverlay } from '../navigation/place.ts';
import { IconButton } from '../ui/button.tsx';
import { useFocusRestorer } from '../ui/dialog.tsx';
import './palette.css';

/** A dialog near the top of the window, for a box to type in over a list. */
export function PaletteFrame({
  title,
  wide = false,
  children,
}: {
  title: string;
  wide?: boolean;
  children: ReactNode;
}) {
  const restoreFocus = useFocusRestorer();
  return (
    <Dialog.Root open onOpenChange={closeOverlay}>
      <Dialog.Portal>
        <Dialog.Overlay className="scrim" />
        <Dialog.Content
          className="dialog palette"
          data-wide={wide}
          aria-describedby={undefined}
          onCloseAutoFocus={restoreFocus}
        >
          <Dialog.Title hidden>{title}</Dialog.Title>
          {children}
          <div className="palette-close">
            <IconButton icon={X} label="Close" onClick={closeOverlay} />
          </div>
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  );
}
