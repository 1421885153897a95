import { useEffect, useRef } from 'react';
import { useAction } from '../engine/use-action.ts';
import { Button } from '../ui/button.tsx';
import { Failure } from '../ui/notice.tsx';
import { TextArea } from '../ui/text-area.tsx';
import { commentLabel, sendComment, setDraft, type Draft, type FileInSet } from './comments.ts';
import { CURSOR_ID, DIFF_ID, focusOn } from './focus.ts';

/** Below the diff and not among its rows, which scrolling and the agent's next edit take away. */
export function CommentForm({ file, draft }: { file: FileInSet; draft: Draft }) {
  const { run, busy, error } = useAction();
  const { line, text } = draft;
  const label = commentLabel(line);
  const input = useRef<HTMLTextAreaElement>(null);
  // A draft that comes back with its file leaves the keyboard where it is.
  const returnedWith = useRef(text ? line : null);
  useEffect(() => {
    if (line === returnedWith.current) return;
    input.current?.focus();
    document.getElementById(CURSOR_ID)?.scrollIntoView({ block: 'nearest' });
  }, [line]);

  function send() {
    if (text.trim()) run(() => sendComment(file, draft).then(() => focusOn(DIFF_ID)));
  }

  function cancel() {
    setDraft(file, null);
    focusOn(DIFF_ID);
  }

  return (
    <div className="comment-form stack tight">
      <Failure message={error} />
      <TextArea
        ref={input}
        aria-label={label}
        placeholder="Tell the agent what to change"
        readOnly={busy}
        value={text}
        onChange={(typed) => setDraft(file, { line, text: typed })}
        onSend={send}
        onKeyDown={({ key }) => key === 'Escape' && cancel()}
      />
      <div className="row">
        <span className="grow clip muted small">{label}</span>
        <Button look="ghost" onClick={cancel}>
          Cancel
        </Button>
        <Button look="primary" disabled={busy || !text.trim()} onClick={send}>
          Send comment
        </Button>
      </div>
    </div>
  );
}
