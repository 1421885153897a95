import { ChevronDown } from 'lucide-react';
import { create } from 'zustand';
import { ticketOf, type ThreadAddress } from '../../shared/inbox.ts';
import { MAIL_TYPES, type MailMessage, type MailType } from '../../shared/mail.ts';
import { spellOut } from '../../shared/unseen.ts';
import { call } from '../engine/bridge.ts';
import { useAction } from '../engine/use-action.ts';
import { Button } from '../ui/button.tsx';
import { Menu } from '../ui/menu.tsx';
import { Failure } from '../ui/notice.tsx';
import { announce } from '../ui/toasts.tsx';
import { REPLY_ID, threadKey } from './inbox-state.ts';
import { BodyField, DEFAULT_TYPE, AbsenceNote, excessOf } from './mail-fields.tsx';
import { replyChoices } from './recipients.ts';

interface Draft {
  to: string;
  type: MailType;
  body: string;
}

/** For each thread. A draft keeps its recipient, whoever writes to the thread meanwhile. */
const useDrafts = create<Record<string, Draft | undefined>>(() => ({}));

export function ReplyForm({ address, messages }: { address: ThreadAddress; messages: MailMessage[] }) {
  const { mailSet, mailbox } = address;
  const key = threadKey(address);
  const ticket = ticketOf(address.thread) ?? '';
  const { leads, outOfReach } = replyChoices(messages);
  const draft = useDrafts((drafts) => drafts[key]) ?? { to: leads[0] ?? '', type: DEFAULT_TYPE, body: '' };
  const { to, type, body } = draft;
  const { run, busy, error } = useAction();
  if (!to) return null;

  const change = (changed: Partial<Draft>) => useDrafts.setState({ [key]: { ...draft, ...changed } });
  const canSend = body.trim() !== '' && excessOf(body) <= 0;

  async function send() {
    const sent = await call('mail.send', { mailSet, ticket, ...draft });
    useDrafts.setState({ [key]: undefined });
    const showsHere = threadKey(sent) === key || (mailbox === to && ticket !== '');
    if (!showsHere) announce(`Sent to ${to}. You will find it in your own mailbox.`);
  }

  const types = MAIL_TYPES.filter((choice) => ticket !== '' || choice !== 'status');
  return (
    <div className="inbox-reply stack tight">
      <Failure message={error} />
      {outOfReach && (
        <p className="small muted">
          You can write only to leads, so not to {spellOut(outOfReach)}. Its lead can pass your reply on.
        </p>
      )}
      <AbsenceNote mailSet={mailSet} to={to} />
      <BodyField
        id={REPLY_ID}
        aria-label="Reply"
        placeholder="Reply as the conductor"
        readOnly={busy}
        value={body}
        onChange={(text) => change({ body: text })}
        onSend={() => canSend && run(send)}
      />
      <div className="row">
        <Menu
          items={leads.map((lead) => ({ label: lead, checked: lead === to, onSelect: () => change({ to: lead }) }))}
        >
          <Button look="ghost" data-shrinks>
            <span className="clip">To {to}</span>
            <ChevronDown />
          </Button>
        </Menu>
        <Menu
          items={types.map((choice) => ({
            label: choice,
            detail: choice === 'ask' || choice === 'blocker' ? 'Wakes an idle agent' : undefined,
            checked: choice === type,
            onSelect: () => change({ type: choice }),
          }))}
        >
          <Button look="ghost">
            as {type}
            <ChevronDown />
          </Button>
        </Menu>
        <span className="grow" />
        <Button look="primary" disabled={busy || !canSend} onClick={() => run(send)}>
          Send reply
        </Button>
      </div>
    </div>
  );
}
