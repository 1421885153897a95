import { stringify } from 'smol-toml';
import { z } from 'zod';
import { Refusal } from '../../../../shared/errors.ts';
import { formatNumber } from '../../../../shared/format.ts';
import {
  countSchema,
  nameSchema,
  numeric,
  quoted,
  readFields,
  report,
  sectionSchema,
  within,
  type FileLocation,
  type Shape,
} from '../../../platform/config/fields.ts';
import { respelled } from '../../../platform/config/suggest.ts';
import { isAgentId, MAX_ID_LENGTH, TASK_DEFAULTS, type Task } from '../task.ts';
import { openToml, warningsOf } from './toml-file.ts';

export const MAX_TASK_BYTES = 256 * 1024;
const MAX_ITEMS = 1000;
const MAX_TIMEOUT_SECONDS = 4 * 60 * 60;

const listOf = (item: z.ZodString, what: string) =>
  z
    .array(item)
    .max(MAX_ITEMS)
    .describe(`a list of up to ${formatNumber(MAX_ITEMS)} ${what}`);
const filled = z.string().trim().min(1);
const globs = listOf(filled.max(1024), 'patterns in quotes, such as ["src/**"]');
const crates = listOf(filled.regex(/^\w[\w.@:+-]*$/), 'crate names in quotes, such as ["parser"]');
const agentId = z
  .string()
  .trim()
  .refine((id) => id === '' || isAgentId(id))
  .describe(
    `up to ${MAX_ID_LENGTH} letters, digits, "_", "." and "-", starting with a letter or digit, with no ".." and no Windows device name`,
  );

const TABLES = {
  task: { role: nameSchema, 'agent-id': agentId, 'parent-agent': agentId },
  scope: { 'files-whitelist': globs, 'files-denylist': globs },
  verification: {
    'cargo-check-crates': crates,
    'cargo-test-crates': crates,
    'test-count-min': numeric(
      z
        .int()
        .min(0)
        .max(2 ** 32 - 1),
    ).describe('a whole number, 0 or more'),
    commands: listOf(filled.regex(/^[^\0]*$/), 'command lines in quotes, such as ["npm test"]'),
    'timeout-seconds': countSchema(MAX_TIMEOUT_SECONDS),
    'max-file-lines': countSchema(),
    'max-function-lines': countSchema(),
  },
  safety: { 'allow-dep-bump': z.boolean().describe('true or false') },
  output: { 'report-fields-required': listOf(filled.max(256), 'field names in quotes, such as ["summary"]') },
  body: { text: z.string().describe('text in quotes') },
} satisfies Record<string, Shape>;
type TableName = keyof typeof TABLES;

/** Refuses with the line of every mistake. An unknown key that may be a misspelt restriction is an error. */
export function parseTask(text: string, file: string): { task: Task; warnings: string[] } {
  if (Buffer.byteLength(text) > MAX_TASK_BYTES) {
    throw new Refusal(`${file} is too big: the limit is ${formatNumber(MAX_TASK_BYTES)} bytes. Shorten it.`);
  }
  const { data, location } = openToml(text, file);
  const tableShape = Object.fromEntries(Object.keys(TABLES).map((name) => [name, sectionSchema]));
  const tables = readFields(tableShape, data, location, (key) => (isMisplaced(key, location) ? undefined : 'error'));
  function read<Name extends TableName>(name: Name) {
    const here = tables.locationOf(name);
    return readFields(TABLES[name], tables.values[name] ?? {}, here, (key, meant) => {
      if (isMisplaced(key, here)) return undefined;
      return name === 'task' && !meant && !/list|scope|allow|deny|file/i.test(key) ? 'warning' : 'error';
    });
  }

  const { role, 'agent-id': id, 'parent-agent': parent } = read('task').values;
  const scope = read('scope');
  const patterns = (key: keyof typeof TABLES.scope) => readGlobs(scope.values[key] ?? [], scope.locationOf(key));
  const verification = read('verification').values;
  const task: Task = {
    role: role?.toLowerCase() ?? '',
    agentId: id || null,
    parentAgent: parent || null,
    whitelist: patterns('files-whitelist'),
    denylist: patterns('files-denylist'),
    checkCrates: verification['cargo-check-crates'] ?? [],
    testCrates: verification['cargo-test-crates'] ?? [],
    testCountMin: verification['test-count-min'] ?? 0,
    commands: verification.commands ?? [],
    timeoutSeconds: verification['timeout-seconds'] ?? TASK_DEFAULTS.timeoutSeconds,
    maxFileLines: verification['max-file-lines'] ?? TASK_DEFAULTS.maxFileLines,
    maxFunctionLines: verification['max-function-lines'] ?? TASK_DEFAULTS.maxFunctionLines,
    allowDepBump: read('safety').values['allow-dep-bump'] ?? false,
    reportFields: read('output').values['report-fields-required'] ?? [],
    body: read('body').values.text ?? '',
  };
  if (!role && !location.problems.some(({ severity }) => severity === 'error')) {
    report(tables.locationOf('task'), 'error', 'The task names no role.', 'Put role = "edit-local" under [task].');
  }
  return { task, warnings: warningsOf(location) };
}

/** Reports a key that is known, but under another table. */
function isMisplaced(key: string, location: FileLocation): boolean {
  const home = Object.entries(TABLES).find(([, shape]) => respelled(key, Object.keys(shape)))?.[0];
  if (home) report(within(location, key), 'error', `${quoted(key)} is in the wrong place.`, `Move it under [${home}].`);
  return home !== undefined;
}

/** Whether a text is this task's source, which need not have given the id. */
export function isSourceOf(task: Task, text: string): boolean {
  try {
    const { task: read } = parseTask(text, 'task.toml');
    return taskText({ ...read, agentId: read.agentId ?? task.agentId }) === taskText(task);
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}

/** The same task always gives the same text. Quarterdeck's own keys appear only where they are used. */
export function taskText(task: Task): string {
  const ifSet = (key: keyof typeof TASK_DEFAULTS) => (task[key] === TASK_DEFAULTS[key] ? undefined : task[key]);
  return stringify({
    task: { role: task.role, 'agent-id': ifSet('agentId'), 'parent-agent': ifSet('parentAgent') },
    scope: { 'files-whitelist': task.whitelist, 'files-denylist': task.denylist },
    verification: {
      'cargo-check-crates': task.checkCrates,
      'cargo-test-crates': task.testCrates,
      'test-count-min': ifSet('testCountMin'),
      commands: task.commands.length > 0 ? task.commands : undefined,
      'timeout-seconds': ifSet('timeoutSeconds'),
      'max-file-lines': ifSet('maxFileLines'),
      'max-function-lines': ifSet('maxFunctionLines'),
    },
    safety: task.allowDepBump ? { 'allow-dep-bump': true } : undefined,
    output: { 'report-fields-required': task.reportFields },
    body: { text: task.body },
  });
}

/** Patterns as people type them. One that could never match is a mistake, since a denylist would then protect nothing. */
function readGlobs(globs: string[], location: FileLocation): string[] {
  return globs.map((typed) => {
    const glob = typed
      .normalize('NFC')
      .replace(/^(?:\.\/)+/, '')
      .replaceAll(/\/{2,}/g, '/');
    const say = (severity: 'error' | 'warning', message: string, suggestion: string) =>
      report(location, severity, `${quoted(typed)} ${message}`, suggestion);
    if (glob.includes('\\')) say('error', 'has a backslash.', 'Separate folders with "/".');
    else if (/^(?:\/|~\/|[a-z]:\/|$)|(?:^|\/)\.\.?(?:\/|$)/i.test(glob)) {
      say('error', 'is not a path in the workspace.', 'Write it from the top of the workspace, such as "src/**".');
    } else if (glob.startsWith('!')) say('error', 'is negated.', 'Put what is to be left alone in files-denylist.');
    else if (/\?|\{.*,.*\}/.test(glob)) {
      say('warning', 'is taken literally, as only * and ** are wildcards.', 'Give each pattern by itself.');
    }
    return glob.endsWith('/') ? `${glob}**` : glob;
  });
}
