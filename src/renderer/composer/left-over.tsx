import type { ReactNode } from 'react';
import { focusComposer } from '../navigation/focus.ts';
import { Button } from '../ui/button.tsx';
import { CopyableText } from '../ui/copy.tsx';
import { Notice } from '../ui/notice.tsx';
import { restoreUnsentText } from './unsent.ts';

interface Props {
  text: string;
  /** The session whose composer can take the text. */
  sessionId: string;
  onDrop: () => void;
  /** Why it can no longer be sent. */
  children: ReactNode;
}

/** A draft whose box went away while the person typed. */
export function LeftOver({ text, sessionId, onDrop, children }: Props) {
  function move() {
    restoreUnsentText(sessionId, text);
    onDrop();
    focusComposer();
  }
  const actions = (
    <>
      <Button onClick={move}>Move to the conversation</Button>
      <Button onClick={onDrop}>Throw away</Button>
    </>
  );
  return (
    <Notice tone="attention" actions={actions}>
      <p>{children}</p>
      <CopyableText className="left-over" what="what you typed" text={text} />
    </Notice>
  );
}
