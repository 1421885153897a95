import type { ComponentProps, KeyboardEvent } from 'react';

interface Props extends Omit<ComponentProps<'textarea'>, 'onChange'> {
  onChange: (text: string) => void;
  /** Has Enter send. Shift Enter still starts a line. */
  onSend?: () => void;
}

/** A box that grows with its text, from `rows` lines to twelve. */
export function TextArea({ rows = 1, className = '', onChange, onSend, onKeyDown, ...rest }: Props) {
  function press(event: KeyboardEvent<HTMLTextAreaElement>) {
    // An input method's Enter and Escape are its own.
    if (event.nativeEvent.isComposing) return;
    onKeyDown?.(event);
    if (!onSend || event.key !== 'Enter' || event.shiftKey) return;
    event.preventDefault();
    onSend();
  }
  return (
    <textarea
      className={`input ${className}`}
      style={{ minHeight: `calc(${rows}lh + 12px)` }}
      onChange={(event) => onChange(event.target.value)}
      onKeyDown={press}
      {...rest}
    />
  );
}
