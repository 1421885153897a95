import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { obedient } from '../peers/scripted.ts';
import { writeFiles } from '../support/folders.ts';
import { isTaskAgent, worker } from '../support/task-team.ts';
import { handIn, isAdmiral, itemOf, items, roundOf, team } from '../support/team.ts';

/** A folder for each release. */
export const FORMATS = join(import.meta.dirname, '../fixtures/formats');
export const PLACEHOLDERS = { home: '/fixture/home', workspace: '/fixture/workspace', root: '/fixture/quarterdeck' };
export const TRUSTED_FILE = '.quarterdeck/settings.json';

export const sha256 = (text) => createHash('sha256').update(text).digest('hex');

/** The name of a trust record, worked out apart from the product: a change to it would withdraw everybody's trust. */
export const trustRecord = (workspace, text) =>
  `trusted/${sha256(JSON.stringify([workspace, [[TRUSTED_FILE, text]]]))}`;

/** Each of the two rounds adds its name to the file that its brief names. */
const sign = (request) =>
  request.last.role === 'user' ? { scripts: [`echo ${roundOf(request)} >> ${itemOf(request)}.txt`] } : 'Signed.';

export function respond(request) {
  if (isTaskAgent(request)) return worker('echo 42 > src/answer.txt')(request);
  if (isAdmiral(request) || roundOf(request))
    return team({ scan: () => handIn(items(2)), first: sign, second: sign, try: sign })(request);
  return obedient(request);
}

/** A fixture holds no repository. The same files give the same commit here, which its database may name. */
export function startRepository({ home, workspace, environment }) {
  writeFiles(home, { '.gitconfig': '[user]\nname = Ada\nemail = ada@example.com\n' });
  const env = { ...environment, GIT_AUTHOR_DATE: '@0 +0000', GIT_COMMITTER_DATE: '@0 +0000' };
  for (const words of ['init -q', 'add .', 'commit -qm Start'])
    execFileSync('git', words.split(' '), { cwd: workspace, env });
}

export function moved(text, from, to) {
  return Object.keys(PLACEHOLDERS).reduce((result, name) => result.replaceAll(from[name], to[name]), text);
}

/** Rewrites the folders that a database names, without upgrading it. */
export function relocate(file, from, to) {
  const database = new Database(file);
  database.function('moved', (text) => text && moved(text, from, to));
  const columns = database.prepare(
    `SELECT tables.name, columns.name FROM pragma_table_list AS tables, pragma_table_info(tables.name) AS columns
     WHERE tables.type = 'table' AND tables.name NOT LIKE 'sqlite%' AND columns.type = 'TEXT'`,
  );
  for (const [table, column] of columns.raw().all()) {
    database.exec(`UPDATE "${table}" SET "${column}" = moved("${column}") WHERE "${column}" != moved("${column}")`);
  }
  // Free space still holds the old text.
  database.exec('VACUUM');
  database.close();
}
