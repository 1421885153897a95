import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { BUSY_TIMEOUT_MS } from './format.ts';
import { openDatabase } from './open.ts';
import { TableUse } from './table-use.ts';
import { explainDamage, hasCode, lacksRoom, whyUnwritable } from './errors.ts';

type Parameter = string | number | bigint | Uint8Array | null;
type Parameters = Parameter[] | [Record<string, Parameter>];

/** Checks a row and gives it its type, as any zod schema does. */
export interface RowReader<Row> {
  parse(row: unknown): Row;
}

export interface WriteFault {
  message: string;
  /** The time, as `performance.now()` gives it. */
  at: number;
}

export const DATABASE_NAME = 'quarterdeck.db';

/** How soon a commit by another process is noticed. SQLite cannot signal one, and asking costs microseconds. */
const OTHER_PROCESS_POLL_MS = 50;
const PAGES_A_SHRINK_STEP = 256;
const WRITE_AGAIN_AFTER_MS = 1000;

/** The one database: checked reads, transactions, and word of every commit by any process and of the tables it wrote. */
export class Store {
  readonly file: string;
  readonly tables: TableUse;
  readonly #database: Database.Database;
  readonly #transaction: Database.Transaction<(work: () => unknown) => unknown>;
  readonly #statements = new Map<string, Database.Statement>();
  readonly #listeners = new Set<() => void>();
  #announcement: NodeJS.Immediate | undefined;
  #poll: NodeJS.Timeout | undefined;
  #isInSnapshot = false;
  #lastWriteFault: WriteFault | undefined;

  constructor(file: string, { readonly = false, alone = false } = {}) {
    this.file = file;
    this.#database = readonly
      ? new Database(file, { readonly, timeout: BUSY_TIMEOUT_MS })
      : openDatabase(file, { alone });
    this.tables = new TableUse(this.#database);
    // Wrapping each piece of work anew would cost more than most transactions do.
    this.#transaction = this.#database.transaction((work: () => unknown) => work());
  }

  /** Opens the database even on a full disk, for the commands that show and free space. */
  static evenOnFullDisk(file: string): Store {
    try {
      return new Store(file);
    } catch (error) {
      if (!(error instanceof Error && lacksRoom(error.cause) && existsSync(file))) throw error;
      return new Store(file, { alone: true });
    }
  }

  get isOpen(): boolean {
    return this.#database.open;
  }

  get lastWriteFault(): WriteFault | undefined {
    return this.#lastWriteFault;
  }

  /** Differs from its last reading if another process has committed since. */
  get othersVersion(): number {
    return this.#count('data_version');
  }

  get<Row>(row: RowReader<Row>, sql: string, ...parameters: Parameters): Row | undefined {
    const found = this.#execute(sql, parameters, (statement) => statement.get(...parameters));
    return found === undefined ? undefined : row.parse(found);
  }

  /** For a query that always gives a row, such as an aggregate. */
  one<Row>(row: RowReader<Row>, sql: string, ...parameters: Parameters): Row {
    return row.parse(this.#execute(sql, parameters, (statement) => statement.get(...parameters)));
  }

  all<Row>(row: RowReader<Row>, sql: string, ...parameters: Parameters): Row[] {
    return this.#execute(sql, parameters, (statement) => statement.all(...parameters)).map((found) => row.parse(found));
  }

  run(sql: string, ...parameters: Parameters): { changes: number; id: number } {
    return this.#write(() => {
      const { changes, lastInsertRowid } = this.#execute(sql, parameters, (statement) => statement.run(...parameters));
      if (changes > 0) this.tables.noteWrite(sql, parameters);
      return { changes, id: Number(lastInsertRowid) };
    });
  }

  /** Takes the write lock first, so what `work` reads still holds when it writes. Nests as a savepoint. */
  transaction<Result>(work: () => Result): Result {
    return this.#write(this.#database.inTransaction ? () => this.#transaction(work) as Result : work);
  }

  /** For reads that must agree with each other: `work` sees no commit that another process makes meanwhile, and may not write. */
  snapshot<Result>(work: () => Result): Result {
    if (this.#database.inTransaction) return work();
    this.#isInSnapshot = true;
    try {
      return this.#transaction.deferred(work) as Result;
    } finally {
      this.#isInSnapshot = false;
    }
  }

  /** A transaction for what cannot be had again, such as a paid reply: it outwaits a full disk. `work` may run many times. */
  async whenWritable<Result>(work: () => Result, signal: AbortSignal): Promise<Result> {
    for (;;) {
      try {
        return this.transaction(work);
      } catch (error) {
        if (!whyUnwritable(error)) throw error;
      }
      await sleep(WRITE_AGAIN_AFTER_MS, undefined, { signal });
    }
  }

  /** Calls `listener` soon after commits, once for a burst of them. Returns its own undoing. */
  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    this.#poll ??= this.#watchOtherProcesses();
    return () => this.#listeners.delete(listener);
  }

  /** As `onChange`, with the tables that those commits wrote. */
  onTablesWritten(listener: (tables: string[]) => void): () => void {
    const written = this.tables.watchWrites();
    return this.onChange(() => {
      const tables = written();
      if (tables.length > 0) listener(tables);
    });
  }

  /** Tries `probe` now and after every change, and never again once it has given a value: it may have effects. */
  until<Value>(probe: () => Value | undefined, signal?: AbortSignal): Promise<Value> {
    const { promise, resolve, reject } = Promise.withResolvers<Value>();
    const check = () => {
      try {
        signal?.throwIfAborted();
        const value = probe();
        if (value === undefined) return;
        resolve(value);
      } catch (error) {
        reject(error);
      }
      stopListening();
      signal?.removeEventListener('abort', check);
    };
    const stopListening = this.onChange(check);
    signal?.addEventListener('abort', check);
    check();
    return promise;
  }

  size(): { bytes: number; freeBytes: number } {
    const pageBytes = this.#count('page_size');
    return { bytes: this.#count('page_count') * pageBytes, freeBytes: this.#count('freelist_count') * pageBytes };
  }

  /** Gives a few free pages back to the disk. False once there are no more. */
  shrinkStep(): boolean {
    const pages = this.#count('page_count');
    try {
      this.#database.exec(`PRAGMA incremental_vacuum(${PAGES_A_SHRINK_STEP})`);
    } catch (error) {
      if (!lacksRoom(error)) throw error;
      // A step needs room in the log before it frees any. The smallest one makes room for the next.
      this.#emptyLog();
      this.#database.exec('PRAGMA incremental_vacuum(1)');
      this.#emptyLog();
    }
    if (this.#count('page_count') < pages) return true;
    this.#emptyLog();
    return false;
  }

  close(): void {
    clearInterval(this.#poll);
    clearImmediate(this.#announcement);
    this.#listeners.clear();
    this.#database.close();
  }

  /** The file is cut when the log is copied into it. If a reader is in the way, a later commit does that. */
  #emptyLog(): void {
    this.#database.exec('PRAGMA busy_timeout = 0');
    try {
      this.#database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    } finally {
      this.#database.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
    }
  }

  #count(pragma: string): number {
    return Number(this.#prepare(`PRAGMA ${pragma}`).pluck().get());
  }

  /** Announces only what was committed. Word of a failed write would have the listeners try it again at once, for ever. */
  #write<Result>(work: () => Result): Result {
    if (this.#isInSnapshot) throw new Error('A snapshot cannot write.');
    if (this.#database.inTransaction) return work();
    try {
      const recorded = () => this.tables.recording(work);
      const { value, hasWritten } = this.#transaction.immediate(recorded) as ReturnType<typeof recorded>;
      if (hasWritten) this.#announce();
      return value;
    } catch (error) {
      const message = whyUnwritable(error);
      if (message) this.#lastWriteFault = { message, at: performance.now() };
      throw error;
    }
  }

  /** Damage deep in the file shows only when a statement reaches it. */
  #execute<Result>(sql: string, parameters: Parameters, use: (statement: Database.Statement) => Result): Result {
    try {
      this.tables.noteRead(sql, parameters);
      return use(this.#prepare(sql));
    } catch (error) {
      throw explainDamage(this.file, error);
    }
  }

  #prepare(sql: string): Database.Statement {
    let statement = this.#statements.get(sql);
    if (!statement) this.#statements.set(sql, (statement = this.#database.prepare(sql)));
    return statement;
  }

  #announce(): void {
    this.#announcement ??= setImmediate(() => {
      this.#announcement = undefined;
      for (const listener of this.#listeners) listener();
    });
  }

  #watchOtherProcesses(): NodeJS.Timeout {
    let seen = this.othersVersion;
    return setInterval(() => {
      const current = this.othersVersion;
      if (current !== seen) this.#announce();
      seen = current;
    }, OTHER_PROCESS_POLL_MS);
  }
}

/** Whether `error` says that another process held a lock for too long. */
export function isBusy(error: unknown): boolean {
  return hasCode(error, 'SQLITE_BUSY');
}
