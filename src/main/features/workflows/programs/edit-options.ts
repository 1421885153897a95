import { InvalidArgumentError, type Command } from 'commander';
import { MAX_EDIT_CHARACTERS, MAX_EDITS, type Edit } from '../../../../shared/steering.ts';

/** Each way to change a plan: its operand, and what it does. At a checkpoint's prompt the same words go without dashes. */
export const EDIT_VERBS = {
  drop: ['item', 'leave an item out'],
  merge: ['item,item', 'have the first item take in the others'],
  set: ['item.field=value', 'change a field, as in api.goal=TEXT or api.files=src/a.ts,src/b.ts'],
  add: ['id', 'add an item with empty fields; then set them'],
  'add-check': ['command', 'run this in every later round of checks'],
  'drop-check': ['command', 'remove a check; the outcome and a pull request say so'],
  note: ['text', 'add this to each brief of the next round that calls a model'],
} as const;
type Verb = keyof typeof EDIT_VERBS;

export const isEditVerb = (word: string): word is Verb => Object.hasOwn(EDIT_VERBS, word);

export function readEdit(kind: Verb, text: string): Edit {
  if (kind === 'drop' || kind === 'add') return { kind, item: text };
  if (kind === 'merge') return { kind, items: text.split(/[\s,]+/).filter(Boolean) };
  if (kind !== 'set') return { kind, text };
  const [, item, field, value] = /^([^=]+)\.([^.=]+)=(.*)$/s.exec(text) ?? [];
  if (item === undefined || field === undefined) throw new InvalidArgumentError('Write it as ITEM.FIELD=VALUE.');
  return { kind, item, field: field.trim(), text: value ?? '' };
}

/** The list fills as the command is parsed, in the order of its options, since one edit may build on another. */
export function addEditOptions(command: Command): Edit[] {
  const edits: Edit[] = [];
  for (const kind of Object.keys(EDIT_VERBS).filter(isEditVerb)) {
    const [operand, description] = EDIT_VERBS[kind];
    command.option(`--${kind} <${operand}>`, description, (text) => {
      if (text.length > MAX_EDIT_CHARACTERS || edits.length >= MAX_EDITS)
        throw new InvalidArgumentError(`Give at most ${MAX_EDITS} changes, of ${MAX_EDIT_CHARACTERS} characters each.`);
      edits.push(readEdit(kind, text));
    });
  }
  return edits;
}
