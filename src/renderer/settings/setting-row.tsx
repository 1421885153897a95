import { useId } from 'react';
import type { SettingOrigin, SettingsScope, SettingValue, SettingView } from '../../shared/settings.ts';
import { call } from '../engine/bridge.ts';
import { useAction } from '../engine/use-action.ts';
import { rereadDisk } from '../engine/use-query.ts';
import { Button } from '../ui/button.tsx';
import { Choices } from '../ui/choices.tsx';
import { unstoredDrafts, useDraft } from '../ui/drafts.ts';
import { Field, TextArea } from '../ui/field.tsx';
import { Failure } from '../ui/notice.tsx';
import { announce } from '../ui/toasts.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { textOf, valueOf, type ValueKind } from './value-text.ts';
import { SETTINGS, type Wording } from './wording.ts';

function described(kind: ValueKind, value: SettingValue | undefined): string {
  if (value === null) return 'no ceiling';
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  return textOf(kind, value) || 'none';
}

/** An edit keeps the value that it began from, since the file is read again while the person types. */
const edits = unstoredDrafts<{ from: SettingValue | undefined; text: string }>();

export function SettingRow({ setting, scope }: { setting: SettingView; scope: SettingsScope }) {
  const { key, written, inForce, origins, isWithheld } = setting;
  const [, ...wording] = SETTINGS[key];
  const [kind, label] = wording;
  const { path: workspace } = useWorkspace();
  const [draft, setDraft] = useDraft(edits, `${scope === 'global' ? '' : workspace} ${key}`);
  const { run, busy, error } = useAction();
  const isOverridden =
    textOf(kind, written) !== '' && origins.length > 0 && origins.every((origin) => origin.kind !== scope);

  async function save() {
    if (!draft) return;
    await call('settings.set', { workspace, scope, key, from: draft.from, to: valueOf(kind, draft.text) });
    rereadDisk();
    setDraft(undefined);
    announce(`Saved ${key}.`);
  }

  return (
    <form
      className="setting"
      aria-label={key}
      onSubmit={(event) => {
        event.preventDefault();
        run(save);
      }}
    >
      <div className="stack tight">
        <ValueField
          wording={wording}
          text={draft?.text ?? textOf(kind, written)}
          placeholder="Not set here"
          onChange={(text) => setDraft({ from: draft ? draft.from : written, text })}
        />
        {draft && (
          <>
            <Failure message={error} />
            <div className="row">
              <Button type="submit" look="primary" disabled={busy} aria-label={`Save ${label}`}>
                Save
              </Button>
              <Button onClick={() => setDraft(undefined)}>Cancel</Button>
            </div>
          </>
        )}
      </div>
      <div className="stack tight">
        <code className="muted">{key}</code>
        <p className="setting-value verbatim">
          <span className="muted">In force:{kind === 'lines' && textOf(kind, inForce) ? '\n' : ' '}</span>
          <strong>{described(kind, inForce)}</strong>
        </p>
        <p className="row wrap">
          {origins.length === 0 && <span className="pill">default</span>}
          {origins.map((origin) => (
            <OriginPill key={origin.name} origin={origin} />
          ))}
          {isOverridden && !(isWithheld && scope === 'workspace') && (
            <span className="pill attention">overrides this file</span>
          )}
          {isWithheld && <span className="pill attention">workspace value withheld until trusted</span>}
        </p>
      </div>
    </form>
  );
}

export function OriginPill({ origin: { kind, name } }: { origin: SettingOrigin }) {
  const isClarvis = /[/\\]\.clarvis[/\\][^/\\]+$/.test(name);
  return (
    <span className="pill" title={name}>
      {kind === 'environment' ? `environment: ${name}` : `${kind} ${isClarvis ? '.clarvis ' : ''}file`}
    </span>
  );
}

const NOT_SET = { value: '', label: 'Not set' };
const FLAGS = [
  { value: 'false', label: 'No' },
  { value: 'true', label: 'Yes' },
];

interface Props {
  wording: Wording;
  text: string;
  placeholder?: string;
  onChange: (text: string) => void;
}

export function ValueField({ wording: [kind, label, hint, choices], text, placeholder, onChange }: Props) {
  const id = useId();
  if (kind === 'flag' || choices) {
    const options = [NOT_SET, ...(choices?.map((value) => ({ value, label: value })) ?? FLAGS)];
    return (
      <div className="stack tight">
        <Choices legend={label} options={options} value={text} onChange={onChange} />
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
