import { useId } from 'react';
import { Choices } from '../ui/choices.tsx';
import { Field } from '../ui/field.tsx';
import { TextArea } from '../ui/text-area.tsx';
import type { Wording } from './wording.ts';

const FLAGS = [
  { value: '', label: 'Not set' },
  { value: 'false', label: 'No' },
  { value: 'true', label: 'Yes' },
];

interface Props {
  wording: Wording;
  text: string;
  placeholder?: string;
  onChange: (text: string) => void;
}

export function ValueField({ wording: [kind, label, hint], text, placeholder, onChange }: Props) {
  const id = useId();
  if (kind === 'flag') {
    return (
      <div className="stack tight">
        <Choices legend={label} options={FLAGS} value={text} onChange={onChange} />
        <p className="muted small">{hint}</p>
      </div>
    );
  }
  if (kind !== 'lines' && kind !== 'pairs') {
    return <Field label={label} hint={hint} value={text} placeholder={placeholder} onChange={onChange} />;
  }
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <TextArea
        id={id}
        rows={2}
        spellCheck={false}
        aria-describedby={`${id}-hint`}
        value={text}
        placeholder={placeholder}
        onChange={onChange}
      />
      <span id={`${id}-hint`}>{hint}</span>
    </div>
  );
}
