import { Refusal } from '../../../../shared/errors.ts';
import { CONDUCTOR, isLead, LEAD_SUFFIX, roleOf, type MailMessage, type MailType } from '../../../../shared/mail.ts';
import type { Store } from '../../../platform/database/store.ts';
import { importFor } from '../import.ts';
import { isKnownName, meantName } from '../known-names.ts';
import type { Mailbox } from '../mailbox.ts';
import { isLeadName } from '../names.ts';
import { checkDraft, MAX_LABEL, RateExceeded, sendMail, type RateLimit } from '../send.ts';

interface PersonMail {
  mailSet: string;
  to: string;
  type: MailType;
  ticket: string;
  body: string;
  /** The person has said that the recipient is meant, though nobody has used its name. */
  toNewMailbox: boolean;
}

/** What to tell a person who names a lead that nobody has used. Undefined for any other name. */
export function newLeadNote(store: Store, mailbox: Mailbox): string | undefined {
  if (!isLeadName(mailbox.name) || isKnownName(store, mailbox)) return undefined;
  const meant = meantName(store, mailbox);
  return `No agent has used the name ${mailbox.name}.${meant ? ` Did you mean ${meant}?` : ''}`;
}

function whyNoLead(store: Store, { mailSet, name }: Mailbox): string {
  if (isLead(name)) return `${name} cannot be a lead’s name. Use up to 128 letters, digits, ".", "_" and "-".`;
  if (roleOf(name)) return `You can write only to leads, and ${name} is not one. Ask its lead to pass your message on.`;
  const whole = { mailSet, name: name + LEAD_SUFFIX };
  const meant = isLeadName(whole.name) && (isKnownName(store, whole) ? whole.name : meantName(store, whole));
  return `${name} is not a lead. ${meant ? `Did you mean ${meant}?` : `A lead’s name ends in ${LEAD_SUFFIX}.`}`;
}

/** The refusals of `fleet-mail` are fixed for the scripts that read them, so a person gets these in their place. */
export function sendAsPerson(
  store: Store,
  { mailSet, toNewMailbox, ...draft }: PersonMail,
  rate: RateLimit,
): MailMessage {
  const mailbox = { mailSet, name: draft.to.trim() };
  const ticket = draft.ticket.trim();
  if (!isLeadName(mailbox.name)) throw new Refusal(whyNoLead(store, mailbox));
  const note = !toNewMailbox && newLeadNote(store, mailbox);
  if (note) throw new Refusal(`${note} Correct the name, or choose to start a new mailbox.`);
  if (draft.type === 'status' && !ticket)
    throw new Refusal('A status needs a ticket. Give one, or choose another type.');
  if (ticket.length > MAX_LABEL) throw new Refusal(`The ticket is over ${MAX_LABEL} characters. Shorten it.`);
  try {
    const letter = checkDraft({ ...draft, from: CONDUCTOR });
    return sendMail(store, mailSet, letter, { rate, beforeStoring: importFor }).message;
  } catch (error) {
    if (!(error instanceof RateExceeded)) throw error;
    throw new Refusal(
      `You have sent ${mailbox.name} as much mail as it may get in a short time. Wait, and send again.`,
    );
  }
}
