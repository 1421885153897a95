import { X } from 'lucide-react';
import { Dialog as Primitive } from 'radix-ui';
import { useRef, useState, type ReactNode } from 'react';
import { useAction } from '../engine/use-action.ts';
import { focusView } from '../navigation/focus.ts';
import { Button, IconButton } from './button.tsx';
import { Failure } from './notice.tsx';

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

interface DialogFormProps {
  action: string;
  dismissal?: string;
  look?: 'primary' | 'danger';
  onSubmit: () => Promise<unknown>;
  /** Drops the form's draft after a success or Cancel. Escape keeps it. */
  onFinish?: () => void;
  onClose: () => void;
  children: ReactNode;
}

/** The body and buttons of a dialog with one action. It closes on success, and otherwise shows why not. */
export function DialogForm({
  action,
  dismissal = 'Cancel',
  look = 'primary',
  onSubmit,
  onFinish,
  onClose,
  children,
}: DialogFormProps) {
  const { run, busy, error } = useAction();
  function finish() {
    onFinish?.();
    onClose();
  }
  return (
    <form
      className="dialog-form"
      onSubmit={(event) => {
        event.preventDefault();
        // React passes events up through portals, to the form of a dialog that opened this one.
        event.stopPropagation();
        run(async () => {
          await onSubmit();
          finish();
        });
      }}
    >
      <div className="dialog-body stack">{children}</div>
      <Failure message={error} />
      <div className="dialog-footer">
        <Button onClick={finish}>{dismissal}</Button>
        <Button type="submit" look={look} disabled={busy}>
          {action}
        </Button>
      </div>
    </form>
  );
}
