import {
  ArrowRight,
  Ban,
  Check,
  ChevronRight,
  FileText,
  Flag,
  FoldVertical,
  Info,
  Milestone,
  RotateCw,
  Undo2,
  type LucideIcon,
} from 'lucide-react';
import { createContext, memo, use, useState } from 'react';
import { detach } from '../../shared/images.ts';
import type { Card } from '../../shared/sessions.ts';
import { useLapses } from '../changes/lapses.ts';
import { keepUnchanged } from '../engine/keep-unchanged.ts';
import { Thumbnails } from '../images/thumbnails.tsx';
import { openSession } from '../navigation/destinations.ts';
import { attempt } from '../ui/toasts.tsx';
import { Prose } from '../prose/prose.tsx';
import { Button, IconButton } from '../ui/button.tsx';
import { Copyable } from '../ui/copy.tsx';
import { Notice } from '../ui/notice.tsx';
import { RunStatusPill } from '../ui/status.tsx';
import { When } from '../ui/time.tsx';
import type { Entry } from './entries.ts';
import { openRewind } from './rewind-dialog.tsx';
import { ScriptLine } from './script-line.tsx';

export function Prompt({ text, label }: { text: string; label: string | null }) {
  return (
    <div className="prompt verbatim">
      {label && <div className="muted small">{label}</div>}
      {detach(text).words}
      <Thumbnails text={text} />
    </div>
  );
}

export function Reasoning({ text, label = 'Reasoning' }: { text: string; label?: string }) {
  const [isOpen, setIsOpen] = useState(false);
  return (
    <details className="reasoning muted" onToggle={({ currentTarget }) => setIsOpen(currentTarget.open)}>
      <summary className="row small">
        <ChevronRight />
        {label}
      </summary>
      {isOpen && <Prose text={text} />}
    </details>
  );
}

/** The session whose transcript this is, if it is a conversation. No other kind can go back. */
export const RewindContext = createContext<string | null>(null);

function RewindButton({ messageId }: Pick<Entry, 'messageId'>) {
  const sessionId = use(RewindContext);
  if (sessionId === null || messageId === undefined) return null;
  return (
    <IconButton
      icon={Undo2}
      label="Rewind or fork from here"
      data-rewind
      onClick={() => openRewind(sessionId, messageId)}
    />
  );
}

function EntryBody({ entry, isFound = false }: { entry: Entry; isFound?: boolean }) {
  switch (entry.kind) {
    case 'prompt':
      return (
        <Copyable what="the message" text={entry.text}>
          <Prompt text={entry.text} label={entry.sender} />
          <RewindButton messageId={entry.messageId} />
        </Copyable>
      );
    case 'reasoning':
      return <Reasoning text={entry.text} />;
    case 'script': {
      const { script, outcome, typed } = entry;
      const line = (
        <>
          <ScriptLine script={script} outcome={outcome} startsOpen={typed || isFound} />
          {outcome && typeof outcome === 'object' && <Thumbnails text={outcome.stdout + outcome.stderr} />}
        </>
      );
      if (entry.messageId === undefined) return line;
      return (
        <div className="copyable typed-line">
          {line}
          <RewindButton messageId={entry.messageId} />
        </div>
      );
    }
    case 'card':
      return <EventCard card={entry.card} text={entry.text} at={entry.at} />;
    case 'warning':
      return <Notice tone="attention">{entry.text}</Notice>;
    case 'error':
      return <Notice tone="failed">{entry.text}</Notice>;
    case 'text':
      return (
        <Copyable what="the reply" text={entry.text}>
          <Prose text={entry.text} />
        </Copyable>
      );
  }
}

/** Every new event makes all entries afresh, and only those that differ are drawn again. */
export const EntryView = memo(EntryBody, (before, after) => keepUnchanged(before, after) === before);

const ICONS: Record<Card['kind'], LucideIcon> = {
  brief: FileText,
  approved: Check,
  declined: Ban,
  checkpoint: Milestone,
  decision: ArrowRight,
  finished: Flag,
  compacted: FoldVertical,
  retry: RotateCw,
  notice: Info,
};

/** `text` is the whole message, as the agent got it. */
function EventCard({ card, text, at }: { card: Card; text: string | null; at: number }) {
  const Icon = ICONS[card.kind];
  const lapse = useLapses((lapses) => (card.kind === 'finished' ? lapses[card.runId ?? ''] : undefined));
  const heading = (
    <>
      <span className="event-heading">
        <Icon className={card.kind === 'approved' ? 'done' : 'muted'} />
        <strong className="grow">{card.title}</strong>
        <span className="figure muted">
          <When at={at} />
        </span>
      </span>
      {card.detail && <span className="event-detail muted">{card.detail}</span>}
      {lapse && (
        <span className="event-detail">
          <RunStatusPill status={lapse} />
        </span>
      )}
    </>
  );
  const { sessionId: id } = card;
  return (
    <div className="event-card">
      {text === null ? (
        heading
      ) : (
        <details>
          <summary title="Show what the agent was told">{heading}</summary>
          <pre tabIndex={0}>{text}</pre>
        </details>
      )}
      {card.kind === 'brief' && text && <Thumbnails text={text} />}
      {id && <Button onClick={() => attempt(openSession(id))}>Open that session</Button>}
    </div>
  );
}
