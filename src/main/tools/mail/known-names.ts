import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CONDUCTOR, LEAD_SUFFIX, roleOf } from '../../../shared/mail.ts';
import { closest } from '../../platform/config/suggest.ts';
import type { Store } from '../../platform/database/store.ts';
import { uncheckedRow, type Mailbox } from './mailbox.ts';

/** Any two shorter names are a slip apart. */
const SHORTEST_STEM = 3;

/** The part of an address that is not its role. */
export function stemOfAddress(name: string): string {
  return name.includes(':') ? name.slice(name.indexOf(':') + 1) : name.slice(0, -LEAD_SUFFIX.length);
}

/** Whether the person, a session or a seat has had that name, or mail has gone to it or come from it. */
export function isKnownName(store: Store, { mailSet, name }: Mailbox): boolean {
  const sql = `SELECT 1 WHERE EXISTS (SELECT 1 FROM addresses WHERE name = :name)
    OR EXISTS (SELECT 1 FROM seat_names WHERE mail_set = :mailSet AND name = :name)
    OR EXISTS (SELECT 1 FROM mail WHERE mail_set = :mailSet AND recipient = :name)
    OR EXISTS (SELECT 1 FROM mail WHERE mail_set = :mailSet AND sender = :name)`;
  if (name === CONDUCTOR || store.get(uncheckedRow(), sql, { mailSet, name })) return true;
  return existsSync(join(mailSet, 'mail', name));
}

/** The known name that a new one is probably a slip for. Names that differ only in their numbers are a series. */
export function meantName(store: Store, mailbox: Mailbox): string | undefined {
  const { mailSet, name } = mailbox;
  const stem = stemOfAddress(name);
  if (stem.length < SHORTEST_STEM || isKnownName(store, mailbox)) return undefined;
  const known = store.all(
    uncheckedRow<{ name: string }>(),
    `SELECT name FROM addresses WHERE mail_set = :mailSet AND session_id IS NOT NULL
     UNION SELECT name FROM seat_names WHERE mail_set = :mailSet
     UNION SELECT mailbox FROM mail_threads WHERE mail_set = :mailSet`,
    { mailSet },
  );
  const seriesOf = (words: string) => words.replaceAll(/-?\d+/g, '');
  const alike = known.map((row) => row.name).filter((other) => roleOf(other) === roleOf(name));
  const stems = alike.map(stemOfAddress);
  const meant = closest(stem, stems);
  return meant === undefined || seriesOf(meant) === seriesOf(stem) ? undefined : alike[stems.indexOf(meant)];
}
