import { z } from 'zod';
import { LEAD_SUFFIX, type MailMessage } from '../../../shared/mail.ts';
import { countRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { isKnownName } from './known-names.ts';
import { messageRow, type Mailbox } from './mailbox.ts';

const MAX_STEM = 40;
const holderRow = z.object({ id: z.string().nullable() });

export type AgentRole = 'conductor' | 'project-lead' | 'worker';

/** "Réviser l'été" gives `reviser-l-ete`. Empty for a title with no Latin letter or digit. */
export function stemOf(title: string): string {
  const words = title
    .slice(0, MAX_STEM * 10)
    .normalize('NFKD')
    .replaceAll(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  const whole = words?.join('-') ?? '';
  if (whole.length <= MAX_STEM) return whole;
  const lastBreak = whole.lastIndexOf('-', MAX_STEM);
  return whole.slice(0, lastBreak > MAX_STEM / 2 ? lastBreak : MAX_STEM).replace(/-$/, '');
}

interface Wish {
  mailSet: string;
  role: AgentRole;
  stem: string;
  /** A name to leave free, though nobody has used it yet. */
  spare: string | undefined;
}

/** Gives a session a name that no session has had and no outside agent has used. One that it had before is retired. */
export function claimAddress(store: Store, sessionId: string, { mailSet, role, stem, spare }: Wish): void {
  const nameOf = (words: string) => (role === 'project-lead' ? words + LEAD_SUFFIX : `${role}:${words}`);
  const wanted = nameOf(stem);
  const numbered = (number: number) => (number === 1 ? wanted : nameOf(`${stem}-${number}`));
  const next = 'SELECT coalesce(max(number), 0) + 1 AS count FROM addresses WHERE wanted = ?';
  let number = store.one(countRow, next, wanted);
  while (numbered(number) === spare || isKnownName(store, { mailSet, name: numbered(number) })) number++;

  store.run('UPDATE addresses SET session_id = NULL WHERE session_id = ?', sessionId);
  store.run(
    'INSERT INTO addresses (name, mail_set, wanted, number, session_id) VALUES (:name, :mailSet, :wanted, :number, :sessionId)',
    { name: numbered(number), mailSet, wanted, number, sessionId },
  );
}

/** Keeps every later session from that name. */
export function reserveForSeat(store: Store, { mailSet, name }: Mailbox): void {
  store.run('INSERT OR IGNORE INTO seat_names VALUES (?, ?)', mailSet, name);
}

/** The id of the session that has a mailbox. Null once it has gone, and undefined for a name that was never a session's. */
export function holderOf(store: Store, { mailSet, name }: Mailbox): string | null | undefined {
  const sql = 'SELECT session_id AS id FROM addresses WHERE name = ? AND mail_set = ?';
  return store.get(holderRow, sql, name, mailSet)?.id;
}

/** Counts the turn that mail is about to open, towards `MAX_WAKES`. */
export function countWake(store: Store, name: string, lastTurn: number): void {
  store.run(
    'UPDATE addresses SET wakes = iif(woken_turn = :lastTurn, wakes + 1, 1), woken_turn = :lastTurn + 1 WHERE name = :name',
    { name, lastTurn },
  );
}

export function latestStatusFrom(store: Store, { mailSet, name }: Mailbox): MailMessage | undefined {
  const sql = `SELECT * FROM mail INDEXED BY mail_of_sender
    WHERE mail_set = ? AND sender = ? AND type = 'status' ORDER BY ts DESC, position DESC LIMIT 1`;
  return store.get(messageRow, sql, mailSet, name);
}
