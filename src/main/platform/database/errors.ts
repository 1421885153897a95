import Database from 'better-sqlite3';
import { Refusal } from '../../../shared/errors.ts';

const WAYS_ON =
  'With Quarterdeck closed, "quarterdeck storage restore" goes back to a backup, and ' +
  '"quarterdeck storage set-aside" starts afresh. Both keep this file.';

/** The file is not a database that this version can work with. A backup or a fresh start is the way on. */
export class UnusableDatabase extends Refusal {
  readonly kind: 'newer' | 'foreign' | 'damaged';
  /** The message without the terminal's remedy. */
  readonly finding: string;

  constructor(kind: UnusableDatabase['kind'], file: string, fault: string) {
    const finding = `${file} ${fault}, and was left as it is.${kind === 'newer' ? ' Upgrade Quarterdeck to open it.' : ''}`;
    super(`${finding} ${WAYS_ON}`);
    this.kind = kind;
    this.finding = finding;
  }
}

export function hasCode(error: unknown, ...starts: string[]): error is Error {
  return error instanceof Database.SqliteError && starts.some((start) => error.code.startsWith(start));
}

/** Any other error is given back as it is. */
export function explainDamage(file: string, error: unknown): unknown {
  return hasCode(error, 'SQLITE_CORRUPT', 'SQLITE_NOTADB')
    ? new UnusableDatabase('damaged', file, `is damaged (${error.message})`)
    : error;
}

/** The cause and the remedy, if `error` says that the database cannot be written for now. That is no failure of the work. */
export function whyUnwritable(error: unknown): string | undefined {
  if (hasCode(error, 'SQLITE_FULL'))
    return "Nothing can be saved: the disk that holds Quarterdeck's data is full. Free some space.";
  if (hasCode(error, 'SQLITE_IOERR'))
    return "Nothing can be saved: the disk that holds Quarterdeck's data refuses writes. Check its free space and your quota.";
  if (hasCode(error, 'SQLITE_BUSY'))
    return 'Nothing can be saved: another Quarterdeck process holds the database. If it is suspended, resume it or end it.';
  return undefined;
}

/** For a write that can be done without, so that a full disk does not cut off a reply that is being paid for. */
export function ifWritable(write: () => void): void {
  try {
    write();
  } catch (error) {
    if (!whyUnwritable(error)) throw error;
  }
}

/** SQLite reports a quota, or a shared index that cannot grow, as an error of input and output. */
export function lacksRoom(error: unknown): boolean {
  return hasCode(error, 'SQLITE_FULL') || hasCode(error, 'SQLITE_IOERR');
}
