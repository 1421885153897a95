import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';

/** A folder for each case: `repository/`, which agents get, and `answers.js`, which they must never see. */
const CASES = join(import.meta.dirname, '../fixtures/eval');

export const CASE_NAMES = readdirSync(CASES).filter((name) => !name.startsWith('.'));

export async function loadCase(name) {
  const [repository, answersFile] = [join(CASES, name, 'repository'), join(CASES, name, 'answers.js')];
  const paths = readdirSync(repository, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  const planted = Object.fromEntries(paths.map((path) => [relative(repository, path), readFileSync(path, 'utf8')]));
  const answers = await import(pathToFileURL(answersFile).href);
  const sound = edited(
    planted,
    answers.faults.flatMap(({ fix }) => fix),
  );
  return { ...answers, name, answersFile, planted, sound };
}

/** Each edit is a path, a text that occurs once in that file, and what takes its place. */
export function edited(files, edits) {
  const result = { ...files };
  for (const [path, from, to] of edits) {
    const parts = result[path].split(from);
    if (parts.length !== 2) throw new Error(`${path} holds ${JSON.stringify(from)} ${parts.length - 1} times.`);
    result[path] = parts.join(to);
  }
  return result;
}

/** The lines of the top-level function or constant that `path#name` names, with its comment. */
export function spanOf(files, place) {
  const [file, name] = place.split('#');
  const lines = files[file].split('\n');
  const start = lines.findIndex((line) => new RegExp(`^(export )?(async )?(function|const) ${name}\\b`).test(line));
  if (start < 0) throw new Error(`There is no ${place}.`);
  const end = lines[start].endsWith(';') ? start : lines.indexOf('}', start);
  return { file, first: lines[start - 1]?.startsWith('/**') ? start : start + 1, last: end + 1 };
}
