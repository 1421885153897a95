import type { MailMessage } from '../../../shared/mail.ts';
import { countRow, idRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { messageRow, type Mailbox } from './mailbox.ts';

// Unread mail is new to its session, announced to it, or seen by it. Only the session's `ack` makes it read, but a
// model may forget that, so having been shown a message is enough to be nudged again.

const IS_URGENT = "acked = 0 AND type IN ('blocker', 'ask')";
const MARK = '(SELECT seen FROM mail_marks AS mark WHERE mark.recipient = mail.recipient AND mark.id = mail.id)';

export function isUrgent({ type }: MailMessage): boolean {
  return type === 'blocker' || type === 'ask';
}

function unreadWhere(store: Store, mailbox: Mailbox, condition: string): MailMessage[] {
  const sql = `SELECT * FROM mail INDEXED BY mail_unread
    WHERE mail_set = :mailSet AND recipient = :name AND acked = 0 AND ${condition} ORDER BY position`;
  return store.all(messageRow, sql, { ...mailbox });
}

export function unseenMail(store: Store, mailbox: Mailbox): MailMessage[] {
  return unreadWhere(store, mailbox, `${MARK} IS NOT 1`);
}

/** Gives the mail that has not been announced to a session. It gives none until the session has seen the last blocker or question that was. */
export function untoldMail(store: Store, mailbox: Mailbox): MailMessage[] {
  const isOwed = `SELECT EXISTS (
    SELECT 1 FROM mail INDEXED BY mail_urgent WHERE recipient = :name AND mail_set = :mailSet AND ${IS_URGENT} AND ${MARK} = 0
  ) AS count`;
  return store.one(countRow, isOwed, { ...mailbox }) > 0 ? [] : unreadWhere(store, mailbox, `${MARK} IS NULL`);
}

export function countMailSince(store: Store, mailbox: Mailbox, since: number): number {
  const sql = 'SELECT count(*) AS count FROM mail WHERE mail_set = :mailSet AND recipient = :name AND ts >= :ts';
  return store.one(countRow, sql, { ...mailbox, ts: new Date(since).toISOString() });
}

export function markMail(store: Store, messages: MailMessage[], mark: 'announced' | 'seen'): void {
  for (const { to, id } of messages)
    store.run('INSERT OR REPLACE INTO mail_marks VALUES (?, ?, ?)', to, id, Number(mark === 'seen'));
}

/** The ids of the sessions that have a blocker or a question which they have not been told of. */
export function sessionsWithUrgentMail(store: Store): string[] {
  return store.all(
    idRow,
    `SELECT DISTINCT session_id AS id FROM mail INDEXED BY mail_urgent
     CROSS JOIN addresses ON name = recipient AND addresses.mail_set = mail.mail_set
     WHERE ${IS_URGENT} AND session_id IS NOT NULL AND ${MARK} IS NULL`,
  );
}

/** Who has a blocker or a question in a mailbox that is not acked. */
export function askersOf(store: Store, mailbox: Mailbox): Set<string> {
  const sql = `SELECT sender AS id FROM mail INDEXED BY mail_urgent WHERE recipient = :name AND mail_set = :mailSet AND ${IS_URGENT}`;
  return new Set(store.all(idRow, sql, { ...mailbox }));
}
