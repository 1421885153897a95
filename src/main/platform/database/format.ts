import { closeSync, existsSync, openSync, readSync, statSync } from 'node:fs';
import Database from 'better-sqlite3';
import { MIGRATIONS } from './migrate.ts';
import { explainDamage, UnusableDatabase } from './errors.ts';

/** "QDCK", in the header of every database of ours. */
export const APPLICATION_ID = 0x5144434b;
export const FORMAT_VERSION = MIGRATIONS.length;
export const BUSY_TIMEOUT_MS = 30_000;

const MAGIC = 'SQLite format 3\0';
const HEADER_BYTES = 100;
/** The smallest page that SQLite has. */
const PAGE_UNIT_BYTES = 512;

interface Format {
  applicationId: number;
  version: number;
}

export function formatOf(database: Database.Database): Format {
  const read = (name: string) => Number(database.pragma(name, { simple: true }));
  return { applicationId: read('application_id'), version: read('user_version') };
}

/** Gives the version. */
export function checkFormat(file: string, { applicationId, version }: Format): number {
  if (applicationId !== APPLICATION_ID || version < 1) {
    throw new UnusableDatabase('foreign', file, 'is a database of another program');
  }
  if (version <= FORMAT_VERSION) return version;
  const versions = `format ${version}; this one reads up to ${FORMAT_VERSION}`;
  throw new UnusableDatabase('newer', file, `was written by a newer Quarterdeck (${versions})`);
}

/** Gives the version of a usable file and null for none, without changing the file or making one beside it. */
export function inspectFile(file: string): number | null {
  // In this order, because a process that creates the database makes its log second.
  const hasLog = existsSync(`${file}-wal`);
  const size = statSync(file, { throwIfNoEntry: false })?.size;
  if (size === undefined) {
    if (hasLog) throw new UnusableDatabase('damaged', `${file}-wal`, 'has lost the database that it belongs to');
    return null;
  }
  // SQLite would take an empty file for a new database, and delete its log.
  if (size === 0) throw new UnusableDatabase('damaged', file, 'is damaged (it is empty)');
  return checkFormat(file, hasLog ? readThroughLog(file) : readHeader(file, size));
}

/** The latest header may be in the log. A reader never copies the log into the file, as a writer does when it closes. */
function readThroughLog(file: string): Format {
  const reader = new Database(file, { readonly: true, timeout: BUSY_TIMEOUT_MS });
  try {
    return formatOf(reader);
  } catch (error) {
    throw explainDamage(file, error);
  } finally {
    reader.close();
  }
}

/** Call this only when there is no log, and so no connection: closing a descriptor drops every lock that the process has on the file. */
function readHeader(file: string, size: number): Format {
  const header = Buffer.alloc(HEADER_BYTES);
  const descriptor = openSync(file, 'r');
  try {
    readSync(descriptor, header);
  } finally {
    closeSync(descriptor);
  }
  if (header.toString('latin1', 0, MAGIC.length) !== MAGIC) {
    throw new UnusableDatabase('damaged', file, 'is damaged, or is not a database');
  }
  // SQLite notices missing pages, but pads half of one with zeros.
  if (size % PAGE_UNIT_BYTES !== 0) throw new UnusableDatabase('damaged', file, 'is damaged (its end is cut off)');
  return { applicationId: header.readInt32BE(68), version: header.readInt32BE(60) };
}
