import { Refusal } from '../../../shared/errors.ts';
import { shorten } from '../../../shared/format.ts';
import { MAIL_TYPES, mailTypeOf, MAX_MAIL_BODY, type MailMessage } from '../../../shared/mail.ts';
import type { Store } from '../../platform/database/store.ts';
import { putMessage, slotOf, uncheckedRow, type Mailbox } from './mailbox.ts';
import { checkRoute, mailboxName } from './names.ts';

export const MAX_LABEL = 2000;

/** A message as it was typed. */
interface Draft {
  from: string;
  to: string;
  type: string;
  body: string;
  ticket?: string;
  pr?: string;
  head?: string;
}

/** A draft that may be sent. */
export interface Letter {
  content: Omit<MailMessage, 'id' | 'ts' | 'acked' | 'ackedAt'>;
  wasCut: boolean;
}

/** Scripts see the first fault only, so the order of the checks is part of the interface. */
export function checkDraft(draft: Draft): Letter {
  const from = mailboxName(draft.from);
  const to = mailboxName(draft.to);
  const type = mailTypeOf(draft.type);
  if (!type) throw new Refusal(`type must be one of ${MAIL_TYPES.join('|')}`);
  checkRoute(from, to);
  if (type === 'status' && !draft.ticket?.trim())
    throw new Refusal('status messages require --ticket for replaceable slots');

  const whole = draft.body.trim().toWellFormed();
  const wasCut = whole.length > MAX_MAIL_BODY;
  const content: Letter['content'] = { from, to, type, body: shorten(whole, MAX_MAIL_BODY) };
  for (const name of ['ticket', 'pr', 'head'] as const) {
    const label = draft[name]?.trim().toWellFormed();
    if (!label) continue;
    if (label.length > MAX_LABEL) throw new Refusal(`--${name} is longer than ${MAX_LABEL} characters. Shorten it.`);
    content[name] = label;
  }
  return { content, wasCut };
}

/** For each pair of sender and recipient. A status is exempt. */
export interface RateLimit {
  messages: number;
  windowMs: number;
}

export class RateExceeded extends Refusal {}

export const DEFAULT_RATE: RateLimit = { messages: 30, windowMs: 60_000 };

interface Sent {
  message: MailMessage;
  /** The id of the unread status whose place it took. */
  replaced: string | null;
}

interface SendOptions {
  rate?: RateLimit;
  /** Runs in the same transaction, with the recipient's mailbox, so that older mail can be stored first. */
  beforeStoring?: (store: Store, mailbox: Mailbox) => void;
}

export function sendMail(
  store: Store,
  mailSet: string,
  { content }: Letter,
  { rate = DEFAULT_RATE, beforeStoring }: SendOptions = {},
): Sent {
  return store.transaction(() => {
    // Read under the write lock, so that times follow the stored order.
    const now = new Date();
    if (content.type !== 'status') checkRate(store, mailSet, content, rate, now);
    beforeStoring?.(store, { mailSet, name: content.to });
    const message = { id: newMessageId(store, now), ...content, ts: now.toISOString(), acked: false };
    const slot = slotOf(store, mailSet, message);
    putMessage(store, mailSet, message, { slot });
    return { message, replaced: slot?.id ?? null };
  });
}

function checkRate(store: Store, mailSet: string, { from, to }: Letter['content'], rate: RateLimit, now: Date): void {
  // The upper bound keeps a clock that was set back from silencing the sender.
  const { count } = store.one(
    uncheckedRow<{ count: number }>(),
    `SELECT count(*) AS count FROM mail INDEXED BY mail_rate
     WHERE mail_set = ? AND recipient = ? AND sender = ? AND ts > ? AND ts <= ? AND type != 'status' AND imported = 0`,
    mailSet,
    to,
    from,
    new Date(Math.max(0, now.getTime() - rate.windowMs)).toISOString(),
    now.toISOString(),
  );
  if (count < rate.messages) return;
  const seconds = Math.round(rate.windowMs / 1000);
  throw new RateExceeded(`rate limit: max ${rate.messages} non-status messages per ${seconds}s from ${from} → ${to}`);
}

/** SQLite's randomness spares loading `node:crypto`. */
function newMessageId(store: Store, now: Date): string {
  const { hex } = store.one(uncheckedRow<{ hex: string }>(), 'SELECT lower(hex(randomblob(4))) AS hex');
  return `${now.getTime().toString(36)}-${hex}`;
}
