import type { MailMessage } from '../../../../shared/mail.ts';
import type { Grant } from '../../../../shared/profiles.ts';
import { absenceOf } from '../../../tools/mail/absence.ts';
import { countWake, holderOf } from '../../../tools/mail/addresses.ts';
import { isUrgent, sessionsWithUrgentMail, untoldMail } from '../../../tools/mail/attention.ts';
import { RULES } from '../../../sessions/kinds.ts';
import { mailboxOf, mailNotice } from '../../../sessions/mailbox.ts';
import { handedDown } from '../../../sessions/new-session.ts';
import { findSession, getSession, limitedTo, type Session } from '../../../sessions/session.ts';
import { sendPrompt } from '../../../sessions/turns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { grantsFor } from '../chat.ts';

/** Opens a turn for each idle session that has a blocker or a question, whichever process stored that. */
export function wakeForMail(store: Store, drives: (rootId: string) => boolean): void {
  for (const id of sessionsWithUrgentMail(store)) {
    // Only a top-level session is ever idle: any other has finished when its turn ends.
    if (drives(id) && dueWake(store, id)) store.transaction(() => dueWake(store, id)?.());
  }
}

function dueWake(store: Store, id: string): (() => void) | undefined {
  const session = findSession(store, id);
  if (
    !session ||
    !RULES[session.kind].wakesForMail ||
    session.state === 'working' ||
    absenceOf(store, mailboxOf(session))
  )
    return undefined;
  const messages = untoldMail(store, mailboxOf(session));
  if (!messages.some(isUrgent)) return undefined;
  return () => {
    const grants = grantsOfTurn(store, session, messages.filter(isUrgent));
    countWake(store, session.address, session.turn);
    sendPrompt(store, id, { ...mailNotice(store, messages), ...(grants.length < session.grants.length && { grants }) });
  };
}

/** As after `chat send`, the turn can do no more than its senders could, and never run a workflow. It may still ask the person. */
function grantsOfTurn(store: Store, session: Session, messages: MailMessage[]): Grant[] {
  const lent = [...new Set(messages.map(({ from }) => from))].map((name): Grant[] => {
    const senderId = holderOf(store, { mailSet: session.mailSet, name });
    if (senderId === undefined) return handedDown(session.grants, session.grants);
    if (senderId === null) return [];
    const sender = getSession(store, senderId);
    return grantsFor(store, session, sender, limitedTo(sender, sender.turnGrants).grants);
  });
  return session.grants.filter((grant) => grant === 'ask_user' || lent.every((grants) => grants.includes(grant)));
}
