import {
  ArrowRight,
  Ban,
  Check,
  FileText,
  Flag,
  FoldVertical,
  Info,
  Milestone,
  RotateCw,
  type LucideIcon,
} from 'lucide-react';
import type { Card } from '../../shared/sessions.ts';
import { When } from '../ui/time.tsx';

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
export function EventCard({ card, text, at }: { card: Card; text: string | null; at: number }) {
  const Icon = ICONS[card.kind];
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
    </>
  );
  if (text === null) return <div className="event-card">{heading}</div>;
  return (
    <details className="event-card">
      <summary title="Show what the agent was told">{heading}</summary>
      <pre tabIndex={0}>{text}</pre>
    </details>
  );
}
