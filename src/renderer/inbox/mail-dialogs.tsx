import { useState } from 'react';
import { z } from 'zod';
import { plural } from '../../shared/format.ts';
import { CONDUCTOR, isLead, MAIL_TYPES } from '../../shared/mail.ts';
import { call } from '../engine/bridge.ts';
import { useQuery } from '../engine/use-query.ts';
import { closeOverlay } from '../navigation/route.ts';
import { Choices } from '../ui/choices.tsx';
import { Dialog, DialogForm } from '../ui/dialog.tsx';
import { storedDrafts, useDraft } from '../ui/drafts.ts';
import { Field } from '../ui/field.tsx';
import { announce } from '../ui/toasts.tsx';
import { ackLabel, ackWarning, showThread, useInbox, useMailSets } from './inbox-state.ts';
import { BodyField, DEFAULT_TYPE, LeadField, useNewLeadNote } from './mail-fields.tsx';

const TYPE_OPTIONS = MAIL_TYPES.map((type) => ({ value: type, label: type }));

const letterSchema = z.object({ to: z.string(), type: z.enum(MAIL_TYPES), ticket: z.string(), body: z.string() });
const lettersByMailSet = storedDrafts('mail', letterSchema);

/** The draft is kept under its mail set, so nothing can be typed until that is known. */
export function NewMailDialog() {
  const { mailSet, error } = useMailSets();
  return (mailSet ?? error) === undefined ? null : <LetterDialog mailSet={mailSet ?? ''} />;
}

function LetterDialog({ mailSet }: { mailSet: string }) {
  const shown = useInbox(({ mailbox }) => mailbox ?? '');
  const blank = { to: isLead(shown) ? shown : '', type: DEFAULT_TYPE, ticket: '', body: '' };
  const [letter = blank, setLetter] = useDraft(lettersByMailSet, mailSet);
  const { to, type, ticket, body } = letter;
  const change = (changed: Partial<typeof letter>) => setLetter({ ...letter, ...changed });
  const isNewLead = useNewLeadNote(mailSet, to) !== null;
  const [meantName, setMeantName] = useState<string>();
  const toNewMailbox = meantName === to;
  const send = async () => showThread(await call('mail.send', { mailSet, ...letter, toNewMailbox }));
  return (
    <Dialog
      title="New mail"
      description="From you, the conductor. A lead passes it on to its workers."
      onClose={closeOverlay}
    >
      <DialogForm
        action="Send"
        dismissal={body ? 'Throw away' : 'Cancel'}
        onSubmit={send}
        onFinish={setLetter}
        onClose={closeOverlay}
      >
        <LeadField
          mailSet={mailSet}
          label="To"
          hint="A lead, such as api-project-lead"
          required
          autoFocus
          value={to}
          onChange={(typed) => change({ to: typed })}
        />
        {isNewLead && (
          <label className="row">
            <input
              type="checkbox"
              checked={toNewMailbox}
              onChange={() => setMeantName(toNewMailbox ? undefined : to)}
            />
            Start a new mailbox, for a lead that has yet to begin
          </label>
        )}
        <Choices legend="Type" options={TYPE_OPTIONS} value={type} onChange={(chosen) => change({ type: chosen })} />
        <Field
          label="Ticket"
          hint="Needed for a status"
          required={type === 'status'}
          value={ticket}
          onChange={(typed) => change({ ticket: typed })}
        />
        <div className="field">
          <label htmlFor="mail-body">Text</label>
          <BodyField id="mail-body" required rows={5} value={body} onChange={(typed) => change({ body: typed })} />
        </div>
      </DialogForm>
    </Dialog>
  );
}

export function AckAllDialog() {
  const { mailSet } = useMailSets();
  const { type, search } = useInbox();
  const mailbox = useInbox((inbox) => inbox.mailbox ?? CONDUCTOR);
  const selection = mailSet ? { mailSet, mailbox, type, search } : null;
  // Asked once, so that mail which arrives behind the dialog stays unread.
  const { data } = useQuery('mail.threads', selection, 'nothing');
  if (!selection || !data) return null;

  const ack = async () =>
    announce(`Acked ${plural(await call('mail.ackAll', { ...selection, upTo: data.upTo }), 'message')}.`);
  const scope = type || search ? `Those in ${mailbox} that match the filter.` : `All that is unread in ${mailbox}.`;
  return (
    <Dialog title={`Ack ${plural(data.unacked, 'message')}?`} description={scope} onClose={closeOverlay}>
      <DialogForm action={ackLabel('Ack all', mailbox)} onSubmit={ack} onClose={closeOverlay}>
        {mailbox !== CONDUCTOR && <p>{ackWarning(mailbox)}</p>}
        <p>The messages are kept. An ack cannot be taken back.</p>
      </DialogForm>
    </Dialog>
  );
}
