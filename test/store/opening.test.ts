import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { fetchedPrograms } from '../../src/main/tools/real-shell/sandbox/bubblewrap.ts';
import { backUpInSteps, backupPath, listBackups, setAside } from '../../src/main/platform/database/backups.ts';
import { countRow } from '../../src/main/platform/database/columns.ts';
import { FORMAT_VERSION } from '../../src/main/platform/database/format.ts';
import { checkIntegrity } from '../../src/main/platform/database/open.ts';
import { Store } from '../../src/main/platform/database/store.ts';
import { makeFolder } from '../support/folders.ts';
import { databaseFiles, databaseOfVersion, query } from './databases.ts';

const OPENER = join(import.meta.dirname, 'opening-process.ts');
const PATHS = 'SELECT path FROM workspaces ORDER BY path';
const FILL = `INSERT INTO system_prompts SELECT value, hex(randomblob(50000)) FROM json_each('[${[...Array(40).keys()].join()}]')`;

const newFile = () => join(makeFolder(onTestFinished), 'quarterdeck.db');
const sound = (file) => databaseOfVersion(file, FORMAT_VERSION).close();

/** The files as a killed process leaves them, with every commit still in the log. */
function crashed(file, version) {
  const live = databaseOfVersion(newFile(), version);
  for (const end of ['', '-wal']) copyFileSync(live.name + end, file + end);
  live.close();
}

async function openAtOnce(file, count) {
  const children = Array.from({ length: count }, () => spawn(process.execPath, [OPENER, file]));
  await Promise.all(children.map((child) => once(child.stdout, 'data')));
  for (const child of children) child.stdin.end();
  return (await Promise.all(children.map((child) => once(child, 'exit')))).map(([code]) => code);
}

test.each([
  ['newer', 'newer Quarterdeck', (file) => databaseOfVersion(file, 999).close()],
  ['newer, whose version is still in its log', 'newer Quarterdeck', (file) => crashed(file, 999)],
  ['of another program', 'another program', (file) => new Database(file).exec('CREATE TABLE notes (text)').close()],
  ['text', 'is not a database', (file) => writeFileSync(file, 'Not a database. '.repeat(128))],
  ['empty', 'it is empty', (file) => writeFileSync(file, '')],
  ['empty beside its log', 'it is empty', (file) => [crashed(file), truncateSync(file)]],
  ['gone from beside its log', 'has lost the database', (file) => [crashed(file), rmSync(file)]],
  ['cut at a page', 'is damaged', (file) => [sound(file), truncateSync(file, 8192)]],
  ['cut inside its last page', 'cut off', (file) => [sound(file), truncateSync(file, statSync(file).size - 100)]],
])('a database that is %s is refused unchanged, and can be set aside unchanged', (_, cause, make) => {
  const file = newFile();
  make(file);
  const before = databaseFiles(dirname(file));
  // Reading a log takes an index, which holds no data.
  const expected = 'quarterdeck.db-wal' in before ? expect.objectContaining(before) : before;
  expect(() => new Store(file)).toThrow(new RegExp(`${cause}.*left as it is.*storage restore`));
  expect(databaseFiles(dirname(file))).toEqual(expected);

  expect(databaseFiles(setAside(file))).toEqual(expected);
  new Store(file).close();
  expect(query(file, PATHS)).toEqual([]);
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test('damage deep in the file is explained when a query reaches it, and a check finds it', () => {
  const file = newFile();
  databaseOfVersion(file, FORMAT_VERSION).close();
  const [page] = query(file, "SELECT rootpage FROM sqlite_schema WHERE name = 'workspaces'");
  writeFileSync(file, readFileSync(file).fill(0xff, (page - 1) * 4096, page * 4096));
  expect(() => checkIntegrity(file)).toThrow('is damaged');
  const store = new Store(file);
  onTestFinished(() => store.close());
  expect(() => store.one(countRow, 'SELECT sum(opened_at) AS count FROM workspaces')).toThrow(
    /damaged.*storage restore/,
  );
});

test('a database that is in use is not set aside', () => {
  const store = new Store(newFile());
  onTestFinished(() => store.close());
  expect(() => setAside(store.file)).toThrow('is in use');
});

test('processes that race to create the database all get the same one', async () => {
  const file = newFile();
  expect(await openAtOnce(file, 4)).toEqual([0, 0, 0, 0]);
  expect(query(file, PATHS)).toHaveLength(4);
  expect(readdirSync(dirname(file)).filter((name) => name.includes('.new-'))).toEqual([]);
  expect(listBackups(file)).toEqual([]);
});

test('processes that race to upgrade make one backup, with the commits that were still in the log', async () => {
  const file = newFile();
  crashed(file);
  expect(await openAtOnce(file, 4)).toEqual([0, 0, 0, 0]);
  expect(query(file, PATHS)).toHaveLength(5);
  expect(checkIntegrity(file)).toBe(FORMAT_VERSION);

  const backups = listBackups(file);
  expect(backups).toMatchObject([{ reason: 'upgrade', version: FORMAT_VERSION - 1 }]);
  const backup = backupPath(file, backups[0].name);
  expect(checkIntegrity(backup)).toBe(FORMAT_VERSION - 1);
  expect(query(backup, PATHS)).toEqual(['/first']);
  expect(statSync(backup).mode & 0o777).toBe(0o600);
});

test('a migration that fails changes nothing, and leaves no backup at each try', () => {
  const file = newFile();
  databaseOfVersion(file, 3).exec('CREATE TABLE mail (clash)').close();
  expect(() => new Store(file)).toThrow(/table mail already exists.*left as it is/);
  expect(checkIntegrity(file)).toBe(3);
  expect(query(file, "SELECT name FROM sqlite_schema WHERE name = 'runs'")).toEqual([]);
  expect(listBackups(file)).toEqual([]);
});

test('three backups of each kind are kept, and one on request is whole while commits go on', async () => {
  const file = newFile();
  for (let count = 0; count < 4; count++) {
    rmSync(file, { force: true });
    databaseOfVersion(file).close();
    new Store(file).close();
  }
  const store = new Store(file);
  onTestFinished(() => store.close());
  store.run(FILL);
  const writer = setInterval(() => store.run('UPDATE workspaces SET opened_at = opened_at + 1'));
  for (let count = 0; count < 4; count++) await backUpInSteps(file);
  clearInterval(writer);

  const backups = listBackups(file);
  expect(backups.map(({ reason }) => reason).join()).toBe('manual,manual,manual,upgrade,upgrade,upgrade');
  expect(checkIntegrity(backupPath(file, backups[0].name))).toBe(FORMAT_VERSION);
  expect(query(backupPath(file, backups[0].name), 'SELECT count(*) FROM system_prompts')).toEqual([40]);
  expect(readdirSync(dirname(backupPath(file, 'any')))).toHaveLength(6);
});

test.runIf(process.platform === 'linux')('with no room for a backup, nothing is upgraded', () => {
  const [source, file] = [newFile(), newFile()];
  databaseOfVersion(source).exec(FILL).close();
  const smallDisk = ['--dev-bind', '/', '/', '--size', String(6 * 1024 * 1024), '--tmpfs', dirname(file)];
  const { stdout } = spawnSync('bwrap', [...smallDisk, process.execPath, OPENER, file, source], {
    env: { PATH: `${fetchedPrograms()}:${process.env.PATH}` },
    encoding: 'utf8',
  });
  expect(JSON.parse(stdout.replace('ready', ''))).toMatchObject({
    message: expect.stringMatching(/no room to back up .* needs 2\d MiB and has .*Nothing was changed/),
    version: FORMAT_VERSION - 1,
    backups: [],
  });
});
