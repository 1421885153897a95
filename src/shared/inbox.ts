import type { MailMessage } from './mail.ts';

export const INBOX_PAGE = 50;
export const MAILBOX_PAGE = 12;
export const MAX_SEARCH_CHARACTERS = 256;

export interface Paged<Row> {
  rows: Row[];
  more: boolean;
}

/** What `mail.ackAll` would ack with the same filter. */
export interface Unacked {
  unacked: number;
  upTo: number;
}

export interface UnreadCounts {
  unread: number;
  blockers: number;
  asks: number;
}

/** The counts are those of the person's own mailbox in the set. */
export interface MailSetSummary extends UnreadCounts {
  mailSet: string;
}

export interface MailboxSummary extends UnreadCounts {
  name: string;
}

export interface ThreadAddress {
  mailSet: string;
  mailbox: string;
  /** `#TICKET`, or for mail without a ticket `@CORRESPONDENT`. */
  thread: string;
}

export interface ThreadSummary extends UnreadCounts, ThreadAddress {
  /** Its newest unread blocker, or else question, or else its latest message. */
  message: MailMessage;
}

export interface ThreadMessage extends MailMessage {
  /** A status keeps that of the one it replaces. */
  position: number;
}

export interface WaitingMail extends UnreadCounts {
  /** The first threads with an unread blocker or question. */
  threads: ThreadSummary[];
  urgentThreads: number;
}

/** The built-in agent that a mailbox belongs to. */
export interface MailAgent {
  workspace: string;
  sessionId: string;
  rootId: string;
  /** Set for a leader. */
  runId: string | null;
  title: string;
}

export function ticketOf(thread: string): string | null {
  return thread.startsWith('#') ? thread.slice(1) : null;
}

/** Says what a blocker or a question is about, in a notification or a menu. */
export function headline({ type, from, ticket }: MailMessage): string {
  return `${type === 'blocker' ? 'Blocker' : 'Question'} from ${from}${ticket ? ` on ${ticket}` : ''}`;
}
