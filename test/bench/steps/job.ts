import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export const STEPS = 200;
export const MODEL = 'instant';
export const PROMPT = 'Read every note.';
export const ANSWER = 'All of them are read.';

const NOTE_BYTES = 2048;
const pathOf = (step) => `notes/${step}.txt`;
export const scriptOf = (step) => `cat ${pathOf(step)}`;

/** Each differs from the rest, so that storing equal texts once would gain nothing. */
function noteOf(step) {
  const lines = Array.from(
    { length: 60 },
    (_, line) => `const value${step} = compute(${(step * line) % 997}, "${line}");\n`,
  );
  return `${lines.join('').slice(0, NOTE_BYTES - 1)}.`;
}

export const NOTES = Object.fromEntries(Array.from({ length: STEPS }, (_, step) => [pathOf(step), noteOf(step)]));

/** The others' tool. They have no shell, and only read the file that the script names. */
export const readNote = (workspace, script) => readFileSync(join(workspace, script.replace('cat ', '')), 'utf8');
