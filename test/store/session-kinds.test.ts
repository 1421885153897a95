import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { Store } from '../../src/main/platform/database/store.ts';
import { makeFolder } from '../support/folders.ts';
import { query } from './databases.ts';
import { FORMATS } from './formats.ts';

test('each session of 0.1.0 gets its kind, and only the round tells a checks leader from another', () => {
  const file = join(makeFolder(onTestFinished), 'quarterdeck.db');
  writeFileSync(file, gunzipSync(readFileSync(join(FORMATS, '0.1.0/quarterdeck.db.gz'))));
  // The fixture has no checks round, so its last round becomes one. Every other leader gets the checker's name.
  new Database(file)
    .exec(
      `UPDATE run_snapshots SET snapshot = json_set(snapshot, '$.workflow.rounds[#-1].type', 'checks');
       UPDATE sessions SET profile = 'checker' WHERE leader_id = id;
       UPDATE leaders SET mends = 2`,
    )
    .close();
  new Store(file).close();

  const kindsWhere = (condition) => query(file, `SELECT DISTINCT session_kind FROM sessions WHERE ${condition}`);
  const leadersOf = (rounds) =>
    `id IN (SELECT id FROM leaders JOIN rounds USING (run_id, position) WHERE round_id IN (${rounds}))`;
  expect(kindsWhere('parent_id IS NULL')).toEqual(['conversation']);
  expect(kindsWhere("title = 'helper'")).toEqual(['child']);
  expect(kindsWhere("task_id = 'mend'")).toEqual(['task']);
  expect(kindsWhere(leadersOf("'scan', 'work'"))).toEqual(['leader']);
  expect(kindsWhere(leadersOf("'wrap'"))).toEqual(['checks']);
  expect(query(file, 'SELECT DISTINCT times_sent_back FROM leaders')).toEqual([2]);
});

test('a run of 0.1.0 and its leaders keep the AGENTS.md that was reviewed', () => {
  const file = join(makeFolder(onTestFinished), 'quarterdeck.db');
  writeFileSync(file, gunzipSync(readFileSync(join(FORMATS, '0.1.0/quarterdeck.db.gz'))));
  new Database(file).exec(`UPDATE run_snapshots SET snapshot = json_set(snapshot, '$.guidance', 'Use tabs.')`).close();
  new Store(file).close();

  const textsOf = (hashes) =>
    query(file, `SELECT DISTINCT body ->> '$.instructions[0].text' FROM conventions WHERE hash IN (${hashes})`);
  expect(textsOf("SELECT snapshot ->> 'conventions' FROM run_snapshots")).toEqual(['Use tabs.']);
  expect(textsOf('SELECT conventions FROM sessions WHERE leader_id = id')).toEqual(['Use tabs.']);
});
