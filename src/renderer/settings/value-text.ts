import { z } from 'zod';
import { Refusal, unlessThrown } from '../../shared/errors.ts';
import type { SettingValue } from '../../shared/settings.ts';
import { DOLLARS } from '../limits/limit-text.ts';

/** A `budget` is a number or no ceiling. `lines` is a list, and `pairs` an object, with one item to a line. */
export type ValueKind = 'text' | 'number' | 'budget' | 'flag' | 'lines' | 'pairs';

const NO_CEILING = /^(?:none|null|no ceiling)$/i;
const PAIR = /^([^\s=:]+)\s*[=:]\s*(.*)$/s;
const numbers = new Intl.NumberFormat('en-US', { maximumFractionDigits: 20 });

/** A value as it stands in a form. A blank is a value that is not set. */
export function textOf(kind: ValueKind, value: SettingValue | undefined): string {
  if (value === undefined) return '';
  if (value === null) return kind === 'budget' ? 'none' : '';
  if (typeof value === 'number') return numbers.format(value);
  if (typeof value !== 'object') return String(value);
  if (Array.isArray(value)) return value.map(lineOf).join('\n');
  return Object.entries(value)
    .map(([name, item]) => `${name}=${lineOf(item)}`)
    .join('\n');
}

/** Text that is no value of its kind goes on as it is, for the file's own schema to say what is wrong with it. */
export function valueOf(kind: ValueKind, typed: string): SettingValue | undefined {
  const text = typed.trim();
  if (text === '') return undefined;
  const lines = text.split('\n').flatMap((line) => line.trim() || []);
  switch (kind) {
    case 'text':
      return text;
    case 'flag':
      return text === 'true';
    case 'lines':
      return lines.map(itemOf);
    case 'pairs':
      return Object.fromEntries(lines.map(pairOf));
    case 'budget':
    case 'number': {
      if (kind === 'budget' && NO_CEILING.test(text)) return null;
      const digits = DOLLARS.exec(text)?.[1];
      return digits ? Number(digits.replaceAll(',', '')) : text;
    }
  }
}

/** In quotes where a line could not hold it exactly. */
function lineOf(item: SettingValue): string {
  return typeof item === 'string' && /^(?![\s"]).*\S$/.test(item) ? item : JSON.stringify(item);
}

function itemOf(line: string): string {
  return unlessThrown(() => z.string().parse(JSON.parse(line))) ?? line;
}

function pairOf(line: string, index: number): [string, string] {
  const [, name, value = ''] = PAIR.exec(line) ?? [];
  if (name === undefined) throw new Refusal(`Line ${index + 1} has no name. Write each line as NAME=value.`);
  return [name, itemOf(value)];
}
