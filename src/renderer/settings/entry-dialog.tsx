import { useState } from 'react';
import { ENTRY_FIELDS, HIDDEN_MARK, type EntryField, type EntryKey, type WrittenEntry } from '../../shared/settings.ts';
import { DialogForm } from '../ui/dialog-form.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field } from '../ui/field.tsx';
import { ValueField } from './value-field.tsx';
import { textOf, valueOf } from './value-text.ts';
import { BORROWED_FIELDS, ENTRIES, FIELDS, type Wording } from './wording.ts';

interface Props {
  kind: EntryKey;
  file: string;
  /** None for a new one. */
  entry: WrittenEntry | undefined;
  onSave: (entry: WrittenEntry) => Promise<void>;
  onClose: () => void;
}

/** A refusal names the file's key, so the hint does too. */
function withKey(field: EntryField): Wording {
  const [kind, label, hint] = FIELDS[field];
  return [kind, label, `${field} · ${hint}`];
}

export function EntryDialog({ kind, file, entry, onSave, onClose }: Props) {
  const { noun, nameHint } = ENTRIES[kind];
  const [name, setName] = useState(entry?.name ?? '');
  const [typed, setTyped] = useState<Partial<Record<EntryField, string>>>({});
  const shown = ENTRY_FIELDS[kind].filter(
    (field) => !BORROWED_FIELDS.includes(field) || entry?.fields[field] !== undefined,
  );

  function save() {
    const fields = shown.flatMap((field) => {
      const text = typed[field];
      const value = text === undefined ? entry?.fields[field] : valueOf(FIELDS[field][0], text);
      return value === undefined ? [] : [[field, value] as const];
    });
    return onSave({ name, fields: Object.fromEntries(fields) });
  }

  return (
    <Dialog wide title={entry ? `Edit ${entry.name}` : `New ${noun}`} description={`In ${file}`} onClose={onClose}>
      <DialogForm action="Save" onSubmit={save} onClose={onClose}>
        <div className="entry-fields">
          <Field label="Name" hint={nameHint} value={name} required autoFocus onChange={setName} />
          {shown.map((field) => (
            <ValueField
              key={field}
              wording={withKey(field)}
              text={typed[field] ?? textOf(FIELDS[field][0], entry?.fields[field])}
              onChange={(text) => setTyped({ ...typed, [field]: text })}
            />
          ))}
        </div>
        {JSON.stringify(entry ?? {}).includes(HIDDEN_MARK) && (
          <p className="muted small">
            Dots stand for a value that may be a secret. Leave them to keep it, or type over them.
          </p>
        )}
      </DialogForm>
    </Dialog>
  );
}
