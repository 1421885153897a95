import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { Store } from '../../src/main/platform/database/store.ts';

let empty;

/** Puts an empty database at `file`, unless one is there. Migrating takes 50 ms, so all but a process's first are copies. */
export function withDatabase(file) {
  if (existsSync(file)) return file;
  if (empty) writeFileSync(file, empty, { mode: 0o600 });
  else {
    new Store(file).close();
    empty = readFileSync(file);
  }
  return file;
}
