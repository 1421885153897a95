import { setImmediate as nextTurn } from 'node:timers/promises';
import { z } from 'zod';
import {
  INBOX_PAGE,
  MAILBOX_PAGE,
  type MailboxSummary,
  type MailSetSummary,
  type Paged,
  type ThreadAddress,
  type ThreadMessage,
  type ThreadSummary,
  type Unacked,
  type WaitingMail,
} from '../../../../shared/inbox.ts';
import { CONDUCTOR, isLead, type MailType } from '../../../../shared/mail.ts';
import { SESSIONS } from '../../../sessions/published.ts';
import { countRow, idRow } from '../../../platform/database/columns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { mailSetOf } from '../environment.ts';
import { ackMail, messageRow } from '../mailbox.ts';

interface Filter {
  type: MailType | null;
  search: string;
}

const SEARCHED = ['body', 'ticket', 'sender', 'recipient', 'pr', 'head', 'id'];

/** The condition on a row of `mail`, for the parameters that `filterParameters` gives. */
const PASSES_FILTER = `(:type IS NULL OR type = :type)
  AND (:like = '%%' OR ${SEARCHED.map(holdsSearch).join(' OR ')})`;

function filterParameters({ type, search }: Filter) {
  return { type, ...searchParameters(search) };
}

/** LIKE is quick, but knows the letter case of ASCII alone. So it narrows the rows down, and GLOB decides. */
function holdsSearch(column: string): string {
  return `(${column} LIKE :like AND ${column} GLOB :glob)`;
}

function searchParameters(search: string) {
  return {
    like: `%${search.replaceAll(/[%\P{ASCII}]/gu, '_')}%`,
    glob: `*${search.replaceAll(/[\p{Cased}*?[]/gu, eitherCase)}*`,
  };
}

function eitherCase(character: string): string {
  const forms = [character, character.toLowerCase(), character.toUpperCase()];
  return `[${forms.filter((form) => form.length === character.length).join('')}]`;
}

/** For a query that asked for one row more than a page holds. */
function pageOf<Row>(rows: Row[], size: number): Paged<Row> {
  return { rows: rows.slice(0, size), more: rows.length > size };
}

const MAX_WAITING_THREADS = 12;
const MAX_SUGGESTED_LEADS = 200;

const TOTALS = 'total(unread) AS unread, total(blockers) AS blockers, total(asks) AS asks';
const IS_BUILT_IN = 'EXISTS (SELECT 1 FROM addresses WHERE addresses.name = mailbox AND addresses.mail_set = :mailSet)';

/** Every set that holds mail, found by one step through the index for each. */
function storedSets(store: Store): string[] {
  return store.all(
    idRow,
    `WITH RECURSIVE sets (id) AS (
       SELECT min(mail_set) FROM mail_threads
       UNION ALL SELECT (SELECT min(mail_set) FROM mail_threads WHERE mail_set > id) FROM sets WHERE id IS NOT NULL
     ) SELECT id FROM sets WHERE id IS NOT NULL`,
  );
}

/** The app's own comes first. */
export function knownSets(store: Store, environment: NodeJS.ProcessEnv): string[] {
  return [...new Set([mailSetOf(environment), ...storedSets(store)])];
}

export function setSummary(store: Store, mailSet: string): MailSetSummary {
  const sql = `SELECT ${TOTALS} FROM mail_threads WHERE mail_set = ? AND mailbox = ? AND unread > 0`;
  return { mailSet, ...store.one(countsRow, sql, mailSet, CONDUCTOR) };
}

export function waitingMail(store: Store): WaitingMail {
  const waiting: WaitingMail = { unread: 0, blockers: 0, asks: 0, urgentThreads: 0, threads: [] };
  for (const mailSet of storedSets(store)) {
    const summary = setSummary(store, mailSet);
    for (const count of countsRow.keyof().options) waiting[count] += summary[count];
    waiting.threads.push(...urgentThreads(store, mailSet, CONDUCTOR, MAX_WAITING_THREADS - waiting.threads.length));
    waiting.urgentThreads += store.one(
      countRow,
      'SELECT count(*) AS count FROM mail_threads WHERE mail_set = ? AND mailbox = ? AND urgency > 0',
      mailSet,
      CONDUCTOR,
    );
  }
  return waiting;
}

interface MailboxQuery {
  mailSet: string;
  builtIn: boolean;
  search: string;
  offset: number;
}

export function listMailboxes(store: Store, { mailSet, builtIn, search, offset }: MailboxQuery): Paged<MailboxSummary> {
  const mailboxes = store.all(
    countsRow.extend({ name: z.string() }),
    `SELECT mailbox AS name, ${TOTALS} FROM mail_threads WHERE mail_set = :mailSet GROUP BY mailbox
     HAVING max(received) AND mailbox != :person AND ${IS_BUILT_IN} = :builtIn AND ${holdsSearch('mailbox')}
     ORDER BY max(ts) DESC, mailbox LIMIT ${MAILBOX_PAGE + 1} OFFSET :offset`,
    { mailSet, offset, person: CONDUCTOR, builtIn: Number(builtIn), ...searchParameters(search) },
  );
  return pageOf(mailboxes, MAILBOX_PAGE);
}

/** Whom the person might write to: built-in leads that have not ended, outside ones that have had or sent mail, and seats. */
export function knownLeads(store: Store, mailSet: string): string[] {
  const names = store.all(
    idRow,
    `SELECT addresses.name AS id, created_at / 1000 AS at FROM addresses JOIN ${SESSIONS} AS sessions ON sessions.id = session_id
     WHERE addresses.mail_set = :mailSet AND NOT archived AND NOT rehearsal AND (parent_id IS NULL OR ended_at IS NULL)
     UNION ALL
     SELECT mailbox, unixepoch(max(ts)) FROM mail_threads WHERE mail_set = :mailSet GROUP BY mailbox HAVING NOT ${IS_BUILT_IN}
     UNION ALL
     SELECT name, 0 FROM seat_names WHERE mail_set = :mailSet
     ORDER BY at DESC`,
    { mailSet },
  );
  return [...new Set(names)].filter(isLead).slice(0, MAX_SUGGESTED_LEADS);
}

const countsRow = z.object({ unread: z.number(), blockers: z.number(), asks: z.number() });
const threadRow = countsRow.extend({
  mailSet: z.string(),
  mailbox: z.string(),
  thread: z.string(),
  latest: z.number(),
});
const positionRow = z.object({ position: z.number() });

const THREAD_COLUMNS = 'mail_set AS mailSet, mailbox, thread, unread, blockers, asks, latest';
const THREAD_ORDER = 'urgency DESC, ts DESC, latest DESC';
const IN_THREAD = 'mail_set = :mailSet AND mailbox = :mailbox AND thread = :thread';

interface ThreadQuery extends Filter {
  mailSet: string;
  mailbox: string | null;
  unread: boolean;
  offset: number;
}

export function listThreads(store: Store, query: ThreadQuery): Paged<ThreadSummary> {
  const { mailSet, mailbox, unread, type, search, offset } = query;
  const scope = `mail_set = :mailSet AND ${mailbox === null ? 'received' : 'mailbox = :mailbox'} ${unread ? 'AND unread' : ''}`;
  const matching = `AND (+mailbox, +thread) IN (SELECT mailbox, thread FROM mail_sides WHERE ${scope} AND ${PASSES_FILTER})`;
  const threads = store.all(
    threadRow,
    `SELECT ${THREAD_COLUMNS} FROM mail_threads WHERE ${scope} ${type || search ? matching : ''}
     ORDER BY ${THREAD_ORDER} LIMIT ${INBOX_PAGE + 1} OFFSET :offset`,
    { mailSet, mailbox, offset, ...filterParameters(query) },
  );
  return pageOf(
    threads.map((thread) => summarise(store, thread)),
    INBOX_PAGE,
  );
}

/** The threads of a mailbox that hold an unread blocker or question. */
function urgentThreads(store: Store, mailSet: string, mailbox: string, limit: number): ThreadSummary[] {
  return store
    .all(
      threadRow,
      `SELECT ${THREAD_COLUMNS} FROM mail_threads WHERE mail_set = ? AND mailbox = ? AND urgency > 0
       ORDER BY ${THREAD_ORDER} LIMIT ?`,
      mailSet,
      mailbox,
      limit,
    )
    .map((thread) => summarise(store, thread));
}

function summarise(store: Store, { latest, ...summary }: z.infer<typeof threadRow>): ThreadSummary {
  const { mailSet, mailbox, thread, blockers, asks } = summary;
  const urgent =
    blockers + asks > 0 &&
    store.get(
      messageRow,
      `SELECT * FROM mail_sides WHERE ${IN_THREAD} AND unread AND type = :type ORDER BY position DESC LIMIT 1`,
      { mailSet, mailbox, thread, type: blockers > 0 ? 'blocker' : 'ask' },
    );
  return { ...summary, message: urgent || store.one(messageRow, 'SELECT * FROM mail WHERE position = ?', latest) };
}

export function listMessages(store: Store, query: ThreadAddress & Filter & { offset: number }): Paged<ThreadMessage> {
  const messages = store.all(
    { parse: (row) => ({ ...messageRow.parse(row), ...positionRow.parse(row) }) },
    `SELECT * FROM mail_sides WHERE ${IN_THREAD} AND ${PASSES_FILTER}
     ORDER BY unread AND type = 'blocker' DESC, unread AND type = 'ask' DESC, position DESC
     LIMIT ${INBOX_PAGE + 1} OFFSET :offset`,
    { ...query, ...filterParameters(query) },
  );
  return pageOf(messages, INBOX_PAGE);
}

/** Acks are stored in batches of this size, and the app does its other work between them. */
const ACKS_A_STEP = 500;

interface Selection extends Filter {
  mailSet: string;
  mailbox: string;
  /** Null is the whole mailbox. */
  thread: string | null;
}

function scopeOf({ thread }: Selection): string {
  return `mail_set = :mailSet AND mailbox = :mailbox ${thread === null ? '' : 'AND thread = :thread'}`;
}

function parametersOf({ mailSet, mailbox, thread, ...filter }: Selection) {
  return { mailSet, mailbox, thread, ...filterParameters(filter) };
}

export function lastPosition(store: Store): number {
  return store.one(countRow, 'SELECT coalesce(max(position), 0) AS count FROM mail');
}

export function unackedIn(store: Store, selection: Selection): Unacked {
  const sql =
    selection.type || selection.search
      ? `SELECT count(*) AS count FROM mail_sides WHERE ${scopeOf(selection)} AND unread AND ${PASSES_FILTER}`
      : `SELECT total(unread) AS count FROM mail_threads WHERE ${scopeOf(selection)}`;
  return { upTo: lastPosition(store), unacked: store.one(countRow, sql, parametersOf(selection)) };
}

/** Gives how many it acked. */
export async function ackSelection(store: Store, selection: Selection, upTo: number): Promise<number> {
  const ids = store.all(
    idRow,
    `SELECT id FROM mail_sides WHERE ${scopeOf(selection)} AND unread AND position <= :upTo AND ${PASSES_FILTER}`,
    { ...parametersOf(selection), upTo },
  );
  const mailbox = { mailSet: selection.mailSet, name: selection.mailbox };
  let acked = 0;
  for (let start = 0; start < ids.length && store.isOpen; start += ACKS_A_STEP) {
    acked += ackMail(store, mailbox, ids.slice(start, start + ACKS_A_STEP)).length;
    await nextTurn();
  }
  return acked;
}

const MAX_ANSWERS = 8;

/** Several views ask the same question, and a change of settings refreshes them all. `read` runs again only once the mail has changed. */
export function remembered<Query, Answer>(store: Store, read: (query: Query) => Answer): (query: Query) => Answer {
  const answers = new Map<string, Answer>();
  let answeredAt: number | undefined;
  return (query) => {
    const revision = store.one(countRow, 'SELECT count FROM mail_revision');
    if (revision !== answeredAt || answers.size > MAX_ANSWERS) answers.clear();
    answeredAt = revision;
    const question = JSON.stringify(query);
    const answer = answers.get(question) ?? read(query);
    answers.set(question, answer);
    return answer;
  };
}
