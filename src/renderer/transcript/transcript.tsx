import { Fragment, useDeferredValue, useEffect, useEffectEvent, useMemo, type ReactNode, type Ref } from 'react';
import type { SessionView } from '../../shared/sessions.ts';
import { ReaderContext } from '../files/file-link.tsx';
import { Prose } from '../prose/prose.tsx';
import { Button } from '../ui/button.tsx';
import { Failure } from '../ui/notice.tsx';
import { StatusIcon } from '../ui/status.tsx';
import { attempt } from '../ui/toasts.tsx';
import { entriesOf } from './entries.ts';
import { Prompt, Reasoning, RewindContext } from './entry-view.tsx';
import { entryViews, eventOf, useFoundIn } from './found.tsx';
import { LiveOutput } from './live-output.tsx';
import { PausedContext, ScriptLine } from './script-line.tsx';
import { useTranscript } from './use-transcript.ts';
import './transcript.css';

interface Props {
  session: SessionView;
  ref?: Ref<HTMLDivElement>;
  /** What follows the last entry. */
  children?: ReactNode;
}

/** Key it by the session. */
export function Transcript({ session, ref, children }: Props) {
  const latest = useTranscript(session.id);
  const { events, draft, hasEarlier, error, fetchEarlier } = useDeferredValue(latest);
  const foundId = useFoundIn(session.id)?.eventId ?? null;
  const entries = useMemo(() => entriesOf(events), [events]);
  const views = useMemo(() => entryViews(entries, foundId), [entries, foundId]);
  const isFoundEarlier = foundId !== null && hasEarlier && !entries.some((entry) => eventOf(entry) <= foundId);
  const seekingBefore = isFoundEarlier ? events[0]?.id : undefined;
  const seek = useEffectEvent(() => attempt(fetchEarlier()));
  useEffect(() => {
    if (seekingBefore !== undefined) seek();
  }, [seekingBefore]);
  return (
    <ReaderContext value={session.id}>
      <div ref={ref} className="transcript" role="log" aria-label="Transcript" aria-busy={draft !== null} tabIndex={0}>
        <div className="transcript-entries">
          {hasEarlier && (
            <Button look="ghost" onClick={() => attempt(fetchEarlier())}>
              Show earlier
            </Button>
          )}
          <RewindContext value={session.role === 'top' ? session.id : null}>
            <PausedContext value={session.paused}>{views}</PausedContext>
          </RewindContext>
          <LiveOutput sessionId={session.id} inputId={null} />
          {draft?.reasoning && <Reasoning text={draft.reasoning} label={draft.text ? 'Reasoning' : 'Reasoning…'} />}
          {draft?.text && <Prose text={draft.text} />}
          {session.pending.map(({ id, kind, text }) =>
            kind === 'command' ? (
              <Fragment key={id}>
                <ScriptLine script={text} outcome={null} />
                <LiveOutput sessionId={session.id} inputId={id} />
              </Fragment>
            ) : (
              <Prompt key={id} text={text} label="Queued for the next step" />
            ),
          )}
          {session.state === 'working' && session.status === 'working' && (
            <p className="row muted small">
              <StatusIcon status="working" /> Working…
            </p>
          )}
          <Failure message={error} />
          {children}
        </div>
      </div>
    </ReaderContext>
  );
}
