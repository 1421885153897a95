import type { Command } from 'commander';
import { Refusal } from '../../../../shared/errors.ts';
import { EDIT_VERBS, isEditVerb, MAX_EDITS, readEdit, type Edit } from '../../../../shared/steering.ts';

/** The list fills as the command is parsed, in the order of its options, since one edit may build on another. */
export function addEditOptions(command: Command): Edit[] {
  const edits: Edit[] = [];
  for (const kind of Object.keys(EDIT_VERBS).filter(isEditVerb)) {
    const [operand, description] = EDIT_VERBS[kind];
    command.option(`--${kind} <${operand}>`, description, (text) => {
      if (edits.push(readEdit(kind, text)) > MAX_EDITS) throw new Refusal(`Give at most ${MAX_EDITS} changes.`);
    });
  }
  return edits;
}
