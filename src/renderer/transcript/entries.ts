import { scriptOf, shownWords } from '../../shared/conversation.ts';
import { BROKE_OFF, type Card, type Draft, type ScriptOutput, type SessionEvent } from '../../shared/sessions.ts';

export interface ScriptEntry {
  kind: 'script';
  script: string;
  /** Null while it runs. A string says why it never finished. */
  outcome: ScriptOutput | string | null;
}

type EntryBody =
  | { kind: 'prompt'; text: string; sender: string | null }
  | { kind: 'text' | 'reasoning' | 'warning' | 'error'; text: string }
  | { kind: 'card'; card: Card; text: string | null; at: number }
  | (ScriptEntry & { typed: boolean });

/** `messageId` is set on what the person sent, which they can go back to. */
export type Entry = EntryBody & { key: string; messageId?: number };

const CUT_OFF = 'The reply reached the output limit and was cut off.';

/** Events as a person reads them: each call is one line, together with its result. */
export function entriesOf(events: SessionEvent[]): Entry[] {
  const entries: Entry[] = [];
  // Some servers use the same call id in every reply, so a result answers the oldest call still open under it.
  let open: { callId: string; entry: ScriptEntry }[] = [];

  for (const event of events) {
    const key = String(event.id);
    const own = 'origin' in event && event.origin === 'person' && { messageId: event.id };
    switch (event.kind) {
      case 'input':
        entries.push({ key, ...own, ...inputEntry(event) });
        break;
      case 'reply': {
        const { toolCalls, stop } = event.reply;
        entries.push(...wordsOf(key, shownWords(event.reply)));
        // A refusal needs no warning: the error that follows it gives the reason.
        if (stop === 'length') entries.push({ key: `${key} stop`, kind: 'warning', text: CUT_OFF });
        open = toolCalls.map((call, index) => {
          const entry: Entry = {
            key: `${key} ${index}`,
            kind: 'script',
            script: scriptOf(call),
            outcome: null,
            typed: false,
          };
          entries.push(entry);
          return { callId: call.id, entry };
        });
        break;
      }
      case 'unfinished':
        entries.push(...wordsOf(key, event));
        if (event.isSetAside) entries.push({ key: `${key} end`, kind: 'warning', text: BROKE_OFF });
        break;
      case 'tool_result':
      case 'tool_error': {
        const call = open.find(({ callId, entry }) => callId === event.callId && entry.outcome === null);
        if (call) call.entry.outcome = event.kind === 'tool_result' ? event.output : event.message;
        break;
      }
      case 'command':
        entries.push({ key, ...own, kind: 'script', script: event.script, outcome: event.output, typed: true });
        break;
      case 'note':
        entries.push({ key, kind: 'card', card: event.card, text: null, at: event.at });
        break;
      case 'error':
        entries.push({ key, kind: 'error', text: event.message });
    }
  }
  return entries;
}

function wordsOf(key: string, { reasoning, text }: Draft): Entry[] {
  const words = [
    { key: `${key} reasoning`, kind: 'reasoning', text: reasoning },
    { key, kind: 'text', text },
  ] as const;
  return words.filter((entry) => entry.text.trim());
}

function inputEntry({ card, text, at, origin, sender }: Extract<SessionEvent, { kind: 'input' }>): EntryBody {
  if (card) return { kind: 'card', card, text, at };
  const senders = { person: null, agent: sender ? `The agent ${sender}` : 'An agent', system: 'Quarterdeck' };
  return { kind: 'prompt', text, sender: senders[origin] };
}
