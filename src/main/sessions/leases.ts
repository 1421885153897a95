import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'better-sqlite3';
import { settleLost } from '../core/budget/ledger.ts';
import { idRow } from '../platform/database/columns.ts';
import { whyUnwritable } from '../platform/database/errors.ts';
import type { Store } from '../platform/database/store.ts';
import { stopClocks, stopClocksAtLastSign } from './clocks.ts';
import { keepLostReply } from './drafts.ts';

/** One process at a time drives a session tree. A lease ends when its holder lets go or dies, never by a clock. */
export class Leases {
  readonly #store: Store;
  readonly #held = new Set<string>();

  constructor(store: Store) {
    this.#store = store;
  }

  get held(): ReadonlySet<string> {
    return this.#held;
  }

  acquire(rootId: string): boolean {
    if (this.#held.has(rootId)) return true;
    const store = this.#store;
    const presence = presenceOf(store);
    const holderOf = () => store.get(idRow, 'SELECT holder AS id FROM leases WHERE root_id = ?', rootId);
    const isTaken = () => {
      const holder = holderOf();
      return holder !== undefined && presence.isAlive(holder);
    };
    // The first look spares the write lock while another process is at work.
    if (isTaken()) return false;

    const acquired = store.transaction(() => {
      const sessions = this.#sessionsOf(rootId);
      if (sessions.length === 0 || isTaken()) return false;
      if (holderOf() !== undefined) stopClocksAtLastSign(store, rootId);
      store.run('INSERT OR REPLACE INTO leases (root_id, holder) VALUES (?, ?)', rootId, presence.id);
      for (const id of sessions) {
        keepLostReply(store, id);
        settleLost(store, id);
      }
      return true;
    });
    if (acquired) this.#held.add(rootId);
    return acquired;
  }

  /** Charges the calls that dead processes left in flight, even in trees that nobody will drive again. */
  sweep(): void {
    const others = this.#store.all(idRow, 'SELECT root_id AS id FROM leases').filter((id) => !this.#held.has(id));
    for (const rootId of others) if (this.acquire(rootId)) this.release(rootId);
  }

  release(rootId: string): void {
    const store = this.#store;
    store.transaction(() => {
      // A call that was stopped while the disk was full could not end its reservation.
      for (const id of this.#sessionsOf(rootId)) settleLost(store, id);
      stopClocks(store, rootId);
      store.run('DELETE FROM leases WHERE root_id = ?', rootId);
    });
    this.#held.delete(rootId);
  }

  close(): void {
    try {
      for (const rootId of this.#held) this.release(rootId);
    } catch (error) {
      // The leases end with the presence, as after a crash.
      if (!whyUnwritable(error)) throw error;
    }
    endPresence(this.#store);
  }

  #sessionsOf(rootId: string): string[] {
    return this.#store.all(idRow, 'SELECT id FROM sessions WHERE root_id = ?', rootId);
  }
}

/** A younger file may belong to a process that has made it and not locked it yet. */
const SWEEP_AFTER_MS = 60_000;

/**
 * Tells other processes that this one is alive, by a lock on a file of its own. The kernel drops the lock the moment the
 * process dies, so unlike a heartbeat it survives sleep, and unlike a process id it is never reused.
 */
class Presence {
  readonly id = randomUUID();
  readonly #folder: string;
  readonly #lock: Database.Database;

  constructor(folder: string) {
    this.#folder = folder;
    mkdirSync(folder, { recursive: true });
    this.#sweep();
    this.#lock = new Database(join(folder, this.id));
    this.#lock.pragma('journal_mode = MEMORY');
    this.#lock.exec('BEGIN EXCLUSIVE');
  }

  isAlive(id: string): boolean {
    if (id === this.id) return true;
    try {
      const probe = new Database(join(this.#folder, id), { readonly: true, timeout: 0 });
      try {
        probe.pragma('schema_version');
      } finally {
        probe.close();
      }
      return false;
    } catch (error) {
      return error instanceof Database.SqliteError && error.code === 'SQLITE_BUSY';
    }
  }

  close(): void {
    this.#lock.close();
    rmSync(join(this.#folder, this.id), { force: true });
  }

  #sweep(): void {
    for (const id of readdirSync(this.#folder)) {
      const file = join(this.#folder, id);
      const made = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
      if (Date.now() - made > SWEEP_AFTER_MS && !this.isAlive(id)) rmSync(file, { force: true });
    }
  }
}

const presences = new WeakMap<Store, Presence>();

/** It begins when it is first asked for. */
export function presenceOf(store: Store): Presence {
  const presence = presences.get(store) ?? new Presence(join(dirname(store.file), 'processes'));
  presences.set(store, presence);
  return presence;
}

function endPresence(store: Store): void {
  presences.get(store)?.close();
  presences.delete(store);
}
