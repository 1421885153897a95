import { X } from 'lucide-react';
import { Dialog as Primitive } from 'radix-ui';
import { useRef, useState, type ReactNode } from 'react';
import { focusView } from '../navigation/focus.ts';
import { IconButton } from './button.tsx';

interface Props {
  title: string;
  description: ReactNode;
  wide?: boolean;
  onClose: () => void;
  children?: ReactNode;
}

/** Opens with the focus on itself, never on a button, so that a stray Enter or Space decides nothing. */
export function Dialog({ title, description, wide = false, onClose, children }: Props) {
  const content = useRef<HTMLDivElement>(null);
  const restoreFocus = useFocusRestorer();
  return (
    <Primitive.Root open onOpenChange={onClose}>
      <Primitive.Portal>
        <Primitive.Overlay className="scrim" />
        <Primitive.Content
          ref={content}
          className="dialog"
          data-wide={wide}
          onOpenAutoFocus={(event) => {
            event.preventDefault();
            if (!content.current?.contains(document.activeElement)) content.current?.focus();
          }}
          onCloseAutoFocus={restoreFocus}
          // A stray click must not sweep away what was typed.
          onInteractOutside={(event) =>
            content.current?.querySelector('form :is(input, textarea)') && event.preventDefault()
          }
        >
          <div className="dialog-header">
            <div className="grow">
              <Primitive.Title>{title}</Primitive.Title>
              <Primitive.Description className="muted">{description}</Primitive.Description>
            </div>
            <IconButton icon={X} label="Close" onClick={onClose} />
          </div>
          {children}
        </Primitive.Content>
      </Primitive.Portal>
    </Primitive.Root>
  );
}

/** Radix gives the focus back to a trigger, and these dialogs have none. */
export function useFocusRestorer(): () => void {
  const [opener] = useState(document.activeElement);
  return () => {
    if (document.activeElement === document.body && opener instanceof HTMLElement) opener.focus();
    // The opener may be gone, as a Review button is once the review is decided.
    if (document.activeElement === document.body) focusView();
  };
}
