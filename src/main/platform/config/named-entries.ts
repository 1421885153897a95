import { resolve } from 'node:path';
import { z } from 'zod';
import {
  quoted,
  readFields,
  report,
  sectionSchema,
  within,
  type FileLocation,
  type Shape,
  type Values,
} from './fields.ts';
import { respelled } from './suggest.ts';
import type { Variables } from './variables.ts';

const words = (text: string) => text.trim().split(/\s+/);

const BASH = words(`
  alias bg bind break builtin caller case cd command compgen complete compopt continue coproc declare dirs disown do
  done elif else enable esac eval exec exit export fc fg fi for function getopts hash if in jobs kill let local logout
  mapfile popd pushd read readarray readonly return select set shift shopt source suspend test then times trap type
  typeset ulimit umask unalias unset until wait while`);

const COMMANDS = words(`
  awk base64 basename bash cat chmod cmp comm cp cut date diff dirname echo edit egrep env expand false fgrep find
  git grep gunzip gzip head help history html-to-markdown jq ln ls md5sum mkdir mktemp mount mv nl od paste patch
  printenv printf pwd readlink realpath rev rg rm rmdir sed seq sh sha1sum sha256sum sleep sort split stat tac tail
  tee time timeout touch tr true truncate uniq wc which xargs xxd yes zcat`);

const PROGRAMS = words(
  'ask-user changes chat curl fleet-mail host kei-spawn mcp obelisk result skill task view-image workflow',
);

/** The names are listed here because asking the shell would load it on every start. A test checks that none is missing. */
export const BUILT_IN_NAMES: ReadonlySet<string> = new Set([...BASH, ...COMMANDS, ...PROGRAMS]);

export const COMMAND_NAME = /^[A-Za-z0-9_][\w.-]{0,63}$/;

const MAX_ENTRIES = 200;

/** What a file or a variable says under one name. An entry that is faulty or disabled has no value. */
export interface NamedEntry<Value> {
  name: string;
  location: FileLocation;
  value: Value | undefined;
}

interface EntryKind<Value> {
  plural: string;
  example: string;
  read(fields: Record<string, unknown>, location: FileLocation): Value | undefined;
  /** Added to a name that the shell already has. Without it, such a name is a mistake. */
  clashSuffix?: string;
  /** True for an entry that only asks for the built-in command of its name. */
  isBuiltIn?(name: string, fields: Record<string, unknown>): boolean;
}

/** Takes an object by name, or a list whose entries each hold their name. Each name becomes a command. */
export function readNamedEntries<Value>(
  data: unknown,
  list: FileLocation,
  kind: EntryKind<Value>,
): NamedEntry<Value>[] {
  const items = typeof data === 'object' && data !== null ? Object.entries(data) : undefined;
  if (!items || items.length > MAX_ENTRIES) {
    const message = `The ${kind.plural} must be an object or a list of at most ${MAX_ENTRIES} entries.`;
    report(list, 'error', message, `Write it as ${kind.example}.`);
    return [];
  }
  const entries = new Map<string, NamedEntry<Value>>();
  for (const [key, item] of items) {
    const location = within(list, Array.isArray(data) ? Number(key) : key);
    const fields = sectionSchema.safeParse(item).data;
    const nameKey = Object.keys(fields ?? {}).find((field) => respelled(field, ['name'])) ?? 'name';
    const { [nameKey]: ownName, ...rest } = fields ?? {};
    const written = Array.isArray(data) ? ownName : key;
    if (!fields || typeof written !== 'string') {
      report(location, 'error', 'This entry is not an object with a name.', `Write it as in ${kind.example}.`);
      continue;
    }
    const name = commandNameOf(written.trim(), location, kind.clashSuffix);
    if (kind.isBuiltIn?.(name, rest) || !isUsableName(name, location)) continue;
    if (entries.has(name)) report(location, 'error', `Two ${kind.plural} are named ${name}.`, 'Rename one.');
    else entries.set(name, { name, location, value: kind.read(rest, location) });
  }
  return [...entries.values()];
}

function commandNameOf(name: string, location: FileLocation, suffix: string | undefined): string {
  if (suffix === undefined || !BUILT_IN_NAMES.has(name)) return name;
  report(
    location,
    'warning',
    `The shell has its own ${name}, so this is ${name}${suffix}.`,
    'Give it that name here too.',
  );
  return name + suffix;
}

function isUsableName(name: string, location: FileLocation): boolean {
  if (BUILT_IN_NAMES.has(name)) {
    report(location, 'error', `${name} would hide the shell's own command.`, `Give it another name, as my-${name}.`);
    return false;
  }
  if (COMMAND_NAME.test(name)) return true;
  const suggestion = 'Use up to 64 plain letters, digits, dots, dashes and underscores, with no dot or dash first.';
  report(location, 'error', `${quoted(name)} cannot be the name of a command.`, suggestion);
  return false;
}

/** Gives undefined after any error, even a misspelt key, so that nothing runs with half of what was meant. */
export function readWhole<Fields extends Shape>(
  shape: Fields,
  fields: Record<string, unknown>,
  location: FileLocation,
): Values<Fields> | undefined {
  const given = Object.entries(fields).filter(([, value]) => value !== null);
  let passedOver = 0;
  const { values } = readFields(shape, Object.fromEntries(given), location, (_, meant) => {
    if (meant) return 'error';
    passedOver++;
    return 'warning';
  });
  return Object.keys(values).length + passedOver === given.length ? values : undefined;
}

/** A real program, started without a shell. `env` holds only what its entry gives. */
export interface LocalCommand {
  command: string;
  args: string[];
  env: Record<string, string>;
  /** Empty as written, if the entry gives none. */
  cwd: string;
}

/** People leave the quotes off a port or a flag's value. */
export const wordSchema = z.union([z.string().regex(/^[^\0]*$/), z.number(), z.boolean()]).transform(String);

const pathSchema = z
  .string()
  .trim()
  .regex(/^\P{Cc}+$/u);

export const COMMAND_FIELDS = {
  command: pathSchema.describe('the name or path of one program, with its arguments in args'),
  args: z.array(wordSchema).describe('a list of texts, as ["--port", "80"]'),
  env: z.record(z.string().regex(/^[^\s=\0]+$/), wordSchema).describe('an object of texts, as { "NAME": "value" }'),
  cwd: pathSchema.describe('the path of a folder'),
};

export function writtenCommand(command: string, values: Values<typeof COMMAND_FIELDS>): LocalCommand {
  return { command, args: values.args ?? [], env: values.env ?? {}, cwd: values.cwd ?? '' };
}

export function expandCommand({ command, args, env, cwd }: LocalCommand, variables: Variables): LocalCommand {
  return {
    command: variables.expandPath(command),
    args: args.map((argument) => variables.expand(argument)),
    env: variables.expandValues(env),
    cwd: resolve(variables.workspace, variables.expandPath(cwd)),
  };
}
