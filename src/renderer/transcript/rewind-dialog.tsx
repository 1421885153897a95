import { GitFork, Undo2 } from 'lucide-react';
import { useState, type KeyboardEvent } from 'react';
import { formatNumber } from '../../shared/format.ts';
import { consequencesOf, EFFECT_LABELS, NO_RECORD, type RewindPreview } from '../../shared/rewind.ts';
import { restoreUnsentText } from '../composer/unsent.ts';
import { call } from '../engine/bridge.ts';
import { useAction } from '../engine/use-action.ts';
import { useQuery } from '../engine/use-query.ts';
import { focusComposer } from '../navigation/focus.ts';
import { closeOverlay, openOverlay, showSession, useRoute } from '../navigation/route.ts';
import { Button } from '../ui/button.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Failure, Notice } from '../ui/notice.tsx';
import { When } from '../ui/time.tsx';

/** Without a message, it first asks which. */
export function openRewind(sessionId = useRoute.getState().sessionId, messageId?: number): void {
  openOverlay({ kind: 'rewind', sessionId, messageId });
}

export function RewindDialog({ sessionId, messageId }: { sessionId: string | null; messageId?: number }) {
  return sessionId === null || messageId === undefined ? (
    <MessageChoice sessionId={sessionId} />
  ) : (
    <Confirmation sessionId={sessionId} messageId={messageId} />
  );
}

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const { nextElementSibling: ArrowDown, previousElementSibling: ArrowUp } = event.currentTarget;
  const next = { ArrowDown, ArrowUp }[event.key];
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
}

function MessageChoice({ sessionId }: { sessionId: string | null }) {
  const { data: messages, error } = useQuery('rewind.messages', sessionId === null ? null : { sessionId });
  return (
    <Dialog
      title="Rewind or fork"
      description="Choose the message to go back to. The newest is first."
      onClose={closeOverlay}
    >
      <div className="dialog-body rewind">
        <Failure message={error} />
        {(sessionId === null || messages?.length === 0) && (
          <p className="muted">Once you have sent a message here, you can go back to it.</p>
        )}
        {messages?.toReversed().map(({ id, number, at, text }, index) => (
          <button
            key={id}
            type="button"
            className="entry"
            autoFocus={index === 0}
            onKeyDown={moveFocus}
            onClick={() => openRewind(sessionId, id)}
          >
            <span className="figure muted">{number}</span>
            <span className="grow clip">{text.slice(0, 200)}</span>
            <span className="figure muted">
              <When at={at} />
            </span>
          </button>
        ))}
      </div>
    </Dialog>
  );
}

function Confirmation({ sessionId, messageId }: { sessionId: string; messageId: number }) {
  const { data: preview, error } = useQuery('rewind.preview', { sessionId, messageId });
  const [wantsFilesKept, setWantsFilesKept] = useState(false);
  const action = useAction();
  const keepFiles = wantsFilesKept || preview?.message.hasFiles === false;
  const target = { sessionId, messageId, keepFiles };

  /** The message goes back into the composer of the session that `work` gives, to be edited and sent. */
  function goOn(work: (shown: RewindPreview) => Promise<string>) {
    if (!preview) return;
    action.run(async () => {
      const id = await work(preview);
      restoreUnsentText(id, preview.message.text);
      closeOverlay();
      showSession({ id, runId: null });
      focusComposer();
    });
  }
  const fork = async () => (await call('rewind.fork', target)).sessionId;
  const rewind = ({ effectCount }: RewindPreview) =>
    call('rewind.back', { ...target, seenEffects: effectCount }).then(() => sessionId);

  return (
    <Dialog
      title="Go back to this message?"
      description="It returns to the composer, for you to edit and send."
      onClose={closeOverlay}
    >
      <div className="dialog-body stack rewind" tabIndex={0}>
        {preview && (
          <>
            {preview.effectCount > 0 && <Effects {...preview} />}
            {!preview.message.hasFiles && <Notice tone="attention">{NO_RECORD}</Notice>}
            <div className="prompt verbatim">
              <div className="rewind-message">{preview.message.text}</div>
            </div>
            <ul>
              {consequencesOf(preview, keepFiles).map((line) => (
                <li key={line}>{line}</li>
              ))}
            </ul>
            <label className="row">
              <input
                type="checkbox"
                checked={keepFiles}
                disabled={!preview.message.hasFiles}
                onChange={(event) => setWantsFilesKept(event.target.checked)}
              />
              Keep the staged files as they are now
            </label>
            <p className="muted small">
              A fork goes back in a new session, and leaves this one and its work as they are.
            </p>
          </>
        )}
        <Failure message={action.error ?? (action.busy ? undefined : error)} />
      </div>
      <div className="dialog-footer">
        <Button onClick={closeOverlay}>Cancel</Button>
        <Button icon={GitFork} disabled={!preview || action.busy} onClick={() => goOn(fork)}>
          Fork
        </Button>
        <Button icon={Undo2} look="primary" disabled={!preview || action.busy} onClick={() => goOn(rewind)}>
          Rewind
        </Button>
      </div>
    </Dialog>
  );
}

function Effects({ effects, effectCount }: RewindPreview) {
  return (
    <Notice tone="attention">
      <strong>These cannot be taken back</strong>
      <dl className="rewind-effects" tabIndex={0}>
        {effects.map(({ kind, text }, index) => (
          <div key={index}>
            <dt className="muted">{EFFECT_LABELS[kind]}</dt>
            <dd className={kind === 'call' || kind === 'message' ? 'mono' : undefined}>{text}</dd>
          </div>
        ))}
      </dl>
      {effectCount > effects.length && <p className="muted">And {formatNumber(effectCount - effects.length)} more.</p>}
    </Notice>
  );
}
