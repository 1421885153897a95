import { z } from 'zod';
import { formatNumber, shorten } from '../../../shared/format.ts';
import type { Problem } from '../../../shared/problems.ts';
import { closest, respelled } from './suggest.ts';

type Path = (string | number)[];

const MAX_PROBLEMS = 50;
const MAX_QUOTED_CHARACTERS = 60;

/** A key or an item in a file that a person wrote, with the list that collects the file's problems. */
export interface FileLocation {
  file: string;
  path: Path;
  lineOf(path: Path): number;
  problems: Problem[];
}

/** Each schema's description finishes the sentence "It must be …". */
export type Shape = Record<string, z.ZodType>;
export type Values<Fields extends Shape> = { [Name in keyof Fields]?: z.output<Fields[Name]> };

/** How much an unknown key matters, given the known key that it resembles. Undefined passes over it. */
export type UnknownKeys = (key: string, meant: string | undefined) => Problem['severity'] | undefined;

export const sectionSchema = z.record(z.string(), z.unknown()).describe('a set of keys and values');
export const nameSchema = z
  .string()
  .trim()
  .regex(/^\P{C}{1,256}$/u)
  .describe('one line of text');

/** Text that is only ever shown, on one line. */
export const captionSchema = z
  .string()
  .transform((text) => text.replaceAll(/[\s\p{Cc}]+/gu, ' ').trim())
  .describe('text');

/** Also takes plain digits in quotes, which is all that an environment variable can hold. */
export function numeric(schema: z.ZodNumber) {
  const plain = /^\s*\d+(\.\d{1,2})?\s*$/;
  return z.preprocess((value) => (typeof value === 'string' && plain.test(value) ? Number(value) : value), schema);
}

export function countSchema(max?: number) {
  const range = max === undefined ? ', 1 or more' : ` from 1 to ${formatNumber(max)}`;
  const count = z.int().min(1);
  return numeric(max === undefined ? count : count.max(max)).describe(`a whole number${range}`);
}

export function choiceSchema<Choice extends string>(choices: readonly Choice[]) {
  return z
    .preprocess((value) => (typeof value === 'string' ? respelled(value, choices) : value) ?? value, z.enum(choices))
    .describe(`one of ${choices.join(', ')}`);
}

export function quoted(text: string): string {
  return JSON.stringify(shorten(text, MAX_QUOTED_CHARACTERS));
}

export function within(location: FileLocation, step: string | number): FileLocation {
  return { ...location, path: [...location.path, step] };
}

export function report(
  location: FileLocation,
  severity: Problem['severity'],
  message: string,
  suggestion: string,
): void {
  const { file, path, problems } = location;
  // Counted by severity, so that a flood of warnings cannot hide an error.
  if (problems.filter((problem) => problem.severity === severity).length >= MAX_PROBLEMS) return;
  problems.push({ severity, file, line: location.lineOf(path), message, suggestion });
}

export function firstError(problems: readonly Problem[]): Problem | undefined {
  return problems.find(({ severity }) => severity === 'error');
}

/**
 * Checks each key by itself, so that every problem is reported at once. A key's letter case and separators make no
 * difference. A wrong value is never quoted back, as it may be a secret in the wrong place.
 */
export function readFields<Fields extends Shape>(
  shape: Fields,
  data: Record<string, unknown>,
  location: FileLocation,
  unknownKeys: UnknownKeys,
): { values: Values<Fields>; locationOf: (name: keyof Fields) => FileLocation } {
  const names = Object.keys(shape);
  const values: Record<string, unknown> = {};
  const locations = new Map<keyof Fields, FileLocation>();
  for (const [key, value] of Object.entries(data)) {
    const here = within(location, key);
    const name = respelled(key, names);
    const schema = name === undefined ? undefined : shape[name];
    if (name === undefined || !schema) {
      const meant = closest(key, names);
      const severity = unknownKeys(key, meant);
      const suggestion = meant ? `Did you mean ${meant}?` : `The keys here are ${names.join(', ')}.`;
      if (severity) report(here, severity, `${quoted(key)} is not a known key.`, suggestion);
    } else if (locations.has(name)) {
      report(here, 'error', `${name} is given twice.`, 'Keep one of the two.');
    } else {
      locations.set(name, here);
      const parsed = schema.safeParse(value);
      if (parsed.success) values[name] = parsed.data;
      else report(here, 'error', `${name} has a value that cannot be used.`, `It must be ${schema.description}.`);
    }
  }
  return { values: values as Values<Fields>, locationOf: (name) => locations.get(name) ?? location };
}
