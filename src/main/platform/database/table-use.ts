import type { AsyncLocalStorage } from 'node:async_hooks';
import type Database from 'better-sqlite3';

/** One step of the program that SQLite compiles a statement to. */
interface Instruction {
  opcode: string;
  p1: number;
  p2: number;
}

/** A program does not say which virtual table it uses, so the search index and its like share this name. */
const VIRTUAL_TABLES = '(virtual)';

/**
 * Tracks which tables a connection's queries read and which its commits write. Nobody lists them: SQLite's own program
 * for a statement names every table that it reaches, through views, triggers and cascades too.
 */
export class TableUse {
  readonly #database: Database.Database;
  readonly #bySql = new Map<string, { read: string[]; written: string[] }>();
  /** Made on first use, since fleet-mail has no views and must start quickly. */
  #reading: AsyncLocalStorage<{ tables?: Set<string> }> | undefined;
  /** The tables that the open transaction has written. */
  readonly #written = new Set<string>();
  #byRootPage: Map<number, string> | undefined;
  #record: Database.Statement | undefined;

  constructor(database: Database.Database) {
    this.#database = database;
  }

  /** Gives what `work` gives, and the tables that it read, also after an await. A write to any other cannot outdate it. */
  async readBy<Value>(work: () => Promise<Value>): Promise<{ value: Value; tables: string[] }> {
    const tables = new Set<string>();
    const reading: { tables?: Set<string> } = { tables };
    this.#reading ??= new (process.getBuiltinModule('node:async_hooks').AsyncLocalStorage)();
    try {
      return { value: await this.#reading.run(reading, work), tables: [...tables] };
    } finally {
      // Jobs that the work has set off inherit the context, and may run for hours.
      delete reading.tables;
    }
  }

  noteRead(sql: string, parameters: unknown[]): void {
    const tables = this.#reading?.getStore()?.tables;
    if (tables) for (const table of this.#tablesOf(sql, parameters).read) tables.add(table);
  }

  noteWrite(sql: string, parameters: unknown[]): void {
    for (const table of this.#tablesOf(sql, parameters).written) this.#written.add(table);
  }

  /** Runs all the work of a transaction, and records in it what that wrote, for every process to see. */
  recording<Value>(work: () => Value): { value: Value; hasWritten: boolean } {
    this.#written.clear();
    const value = work();
    if (this.#written.size === 0) return { value, hasWritten: false };
    this.#record ??= this.#database.prepare(
      `INSERT OR REPLACE INTO table_writes
       SELECT value, (SELECT coalesce(max(latest), 0) + 1 FROM table_writes) FROM json_each(?)`,
    );
    this.#record.run(JSON.stringify([...this.#written]));
    return { value, hasWritten: true };
  }

  /** Gives a function that names the tables that any process has written since its last call. */
  watchWrites(): () => string[] {
    const since = this.#database.prepare<[number], { name: string; latest: number }>(
      'SELECT name, latest FROM table_writes WHERE latest > ? ORDER BY latest',
    );
    let seen = since.all(0).at(-1)?.latest ?? 0;
    return () => {
      const writes = since.all(seen);
      seen = writes.at(-1)?.latest ?? seen;
      return writes.map(({ name }) => name);
    };
  }

  #tablesOf(sql: string, parameters: unknown[]): { read: string[]; written: string[] } {
    let tables = this.#bySql.get(sql);
    if (tables) return tables;
    const byRootPage = (this.#byRootPage ??= new Map(
      this.#database.prepare<[], [number, string]>('SELECT rootpage, tbl_name FROM sqlite_schema').raw().all(),
    ));
    const program = this.#database.prepare<unknown[], Instruction>(`EXPLAIN ${sql}`).all(...parameters);
    const tableOf = ({ opcode, p1, p2 }: Instruction) =>
      opcode.startsWith('V') ? VIRTUAL_TABLES : (byRootPage.get(opcode === 'Clear' ? p1 : p2) ?? []);
    const reachedBy = (...opcodes: string[]) => [
      ...new Set(program.filter(({ opcode }) => opcodes.includes(opcode)).flatMap(tableOf)),
    ];
    tables = {
      read: reachedBy('OpenRead', 'ReopenIdx', 'OpenWrite', 'VOpen'),
      written: reachedBy('OpenWrite', 'Clear', 'VUpdate'),
    };
    this.#bySql.set(sql, tables);
    return tables;
  }
}
