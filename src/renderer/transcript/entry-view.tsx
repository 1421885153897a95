import { ChevronRight } from 'lucide-react';
import { memo } from 'react';
import { keepUnchanged } from '../engine/keep-unchanged.ts';
import { Prose } from '../prose/prose.tsx';
import { Copyable } from '../ui/copy.tsx';
import { Notice } from '../ui/notice.tsx';
import type { Entry } from './entries.ts';
import { EventCard } from './event-card.tsx';
import { ScriptLine } from './script-line.tsx';

export function Prompt({ text, label }: { text: string; label: string | null }) {
  return (
    <div className="prompt verbatim">
      {label && <div className="muted small">{label}</div>}
      {text}
    </div>
  );
}

export function Reasoning({ text, label = 'Reasoning' }: { text: string; label?: string }) {
  return (
    <details className="reasoning muted">
      <summary className="row small">
        <ChevronRight />
        {label}
      </summary>
      <p className="verbatim">{text}</p>
    </details>
  );
}

function EntryBody({ entry, isFound = false }: { entry: Entry; isFound?: boolean }) {
  switch (entry.kind) {
    case 'prompt':
      return (
        <Copyable what="the message" text={entry.text}>
          <Prompt text={entry.text} label={entry.sender} />
        </Copyable>
      );
    case 'reasoning':
      return <Reasoning text={entry.text} />;
    case 'script':
      return <ScriptLine script={entry.script} outcome={entry.outcome} startsOpen={entry.typed || isFound} />;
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
