import { Pencil, Plus, Trash2 } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import {
  ENTRY_FIELDS,
  HIDDEN_MARK,
  type EntryField,
  type EntryKey,
  type EntryView,
  type SettingsScope,
  type WrittenEntry,
} from '../../shared/settings.ts';
import { THEMES } from '../../shared/window.ts';
import { spellOut } from '../../shared/unseen.ts';
import { rereadDisk, useQuery } from '../engine/use-query.ts';
import { ModelsPanel } from '../models/models-panel.tsx';
import { StoragePanel } from '../storage/storage-panel.tsx';
import { Choices } from '../ui/choices.tsx';
import { Failure } from '../ui/notice.tsx';
import { Page } from '../ui/page.tsx';
import { Problems } from '../ui/problems.tsx';
import { Tabs } from '../ui/tabs.tsx';
import { setTheme, useTheme } from '../ui/theme.ts';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { call } from '../engine/bridge.ts';
import { Button, IconButton } from '../ui/button.tsx';
import { Dialog, DialogForm } from '../ui/dialog.tsx';
import { unstoredDrafts, useDraft } from '../ui/drafts.ts';
import { Field } from '../ui/field.tsx';
import { McpServer } from './mcp-server.tsx';
import { OriginPill, SettingRow, ValueField } from './setting-row.tsx';
import { showSettings, useSettingsRoute, type Section } from './settings-route.ts';
import { BORROWED_FIELDS, ENTRIES, FIELDS, SETTINGS, type Wording } from './wording.ts';
import { textOf, valueOf } from './value-text.ts';
import './settings.css';

export function SettingsView() {
  const section = useSettingsRoute((route) => route.section);
  return (
    <Page title="Settings">
      <div className="settings">
        <Tabs<Section>
          label="Settings"
          current={section}
          onChange={showSettings}
          tabs={{
            Models: <ModelsPanel />,
            Catalog: <FileSection section="Catalog" entries="models" />,
            Limits: <FileSection section="Limits" />,
            Shell: <FileSection section="Shell" />,
            Web: <FileSection section="Web" />,
            'MCP servers': <FileSection section="MCP servers" entries="mcpServers" />,
            Programs: <FileSection section="Programs" entries="programs" />,
            Obelisk: <FileSection section="Obelisk" />,
            Appearance: <Appearance />,
            Storage: <StoragePanel />,
          }}
        />
      </div>
    </Page>
  );
}

const LABELS = { system: 'Follow the system', light: 'Light', dark: 'Dark' };
const OPTIONS = THEMES.map((value) => ({ value, label: LABELS[value] }));

function Appearance() {
  const { theme } = useTheme();
  return (
    <div className="card stack">
      <Choices legend="Theme" options={OPTIONS} value={theme} onChange={setTheme} />
      <p className="muted">
        The window also remembers its size and place, its columns, the terminal, and where you were in each workspace.
      </p>
    </div>
  );
}

const SCOPES: { value: SettingsScope; label: string }[] = [
  { value: 'global', label: 'Global' },
  { value: 'workspace', label: 'This workspace' },
];

/** A section whose values are kept in settings.json. */
function FileSection({ section, entries }: { section: Section; entries?: EntryKey }) {
  const { path: workspace, problems, trust } = useWorkspace();
  const scope = useSettingsRoute((route) => route.scope);
  const { data: view, error } = useQuery('settings.view', { workspace, scope }, 'disk');
  const settings = view?.settings.filter(({ key }) => SETTINGS[key][0] === section) ?? [];
  return (
    <div className="stack">
      <div className="settings-scope">
        <Choices
          legend="Edit the settings of"
          options={SCOPES}
          value={scope}
          onChange={(chosen) => useSettingsRoute.setState({ scope: chosen })}
        />
        <p className="mono muted grow">{view?.file}</p>
      </div>
      {scope === 'workspace' && (
        <p className="muted">
          {trust.state === 'trusted'
            ? 'Trust covers the exact text of this file, so after an edit you are asked to trust it again.'
            : 'A lower limit applies at once. Anything else waits until you trust the workspace.'}
        </p>
      )}
      <Failure message={error ?? view?.obstacle ?? undefined} />
      {view?.file && <Problems problems={problems.filter(({ file }) => file === view.file)} />}
      {view && (
        <fieldset key={scope} className="settings-fields stack" disabled={view.obstacle !== null}>
          {entries && <EntryList kind={entries} scope={scope} file={view.file ?? ''} entries={view.entries[entries]} />}
          {settings.length > 0 && (
            <ul className="list">
              {settings.map((setting) => (
                <li key={setting.key}>
                  <SettingRow setting={setting} scope={scope} />
                </li>
              ))}
            </ul>
          )}
        </fieldset>
      )}
    </div>
  );
}

/** None is green, as an entry that is in force may still not work. */
const STATES: Record<EntryView['state'], [words: string, tone: string]> = {
  'in force': ['in force', ''],
  overridden: ['overridden', ''],
  withheld: ['withheld until trusted', 'attention'],
  off: ['left out', ''],
};

function summaryOf({ fields: { command, args, url, ffqn, base_url } }: WrittenEntry): string {
  const words = [command ?? url ?? ffqn ?? base_url, args].map((value) => textOf('lines', value));
  return spellOut(words.join(' ').replaceAll('\n', ' '));
}

interface EntryListProps {
  kind: EntryKey;
  scope: SettingsScope;
  file: string;
  entries: EntryView[];
}

function EntryList({ kind, scope, file, entries }: EntryListProps) {
  const { noun, about } = ENTRIES[kind];
  const { path: workspace } = useWorkspace();
  const [open, setOpen] = useState<{ to: 'edit'; entry?: WrittenEntry } | { to: 'remove'; entry: WrittenEntry }>();
  const [writes, setWrites] = useState(0);
  const close = () => setOpen(undefined);

  async function write(to?: WrittenEntry) {
    await call('settings.setEntry', { workspace, scope, key: kind, from: open?.entry, to });
    setWrites(writes + 1);
    rereadDisk();
  }

  // A global model takes its saved key along, which its own list sees to.
  const canRemove = kind !== 'models' || scope !== 'global';
  return (
    <>
      <div className="row">
        <p className="grow muted">{about}</p>
        <Button icon={Plus} onClick={() => setOpen({ to: 'edit' })}>
          New {noun}
        </Button>
      </div>
      <ul className="list" aria-label={`${noun}s`}>
        {entries.length === 0 && <li className="row muted">No {noun} is written in any file or variable.</li>}
        {entries.map(({ name, origin, state, written: entry }, index) => {
          const row = (pills: ReactNode, buttons?: ReactNode) => (
            <div className="row">
              <div className="grow">
                <p className="row wrap">
                  <strong>{spellOut(name) || 'No name'}</strong>
                  {pills}
                  <OriginPill origin={origin} />
                </p>
                {entry && <p className="mono muted clip">{summaryOf(entry)}</p>}
              </div>
              {buttons}
              {entry && (
                <IconButton icon={Pencil} label={`Edit ${name}`} onClick={() => setOpen({ to: 'edit', entry })} />
              )}
              {entry && canRemove && (
                <IconButton icon={Trash2} label={`Remove ${name}`} onClick={() => setOpen({ to: 'remove', entry })} />
              )}
            </div>
          );
          return (
            <li key={index} className="settings-entry stack tight">
              {kind === 'mcpServers' && state === 'in force' ? (
                // An edit outdates the last test, even one that only changes a hidden value.
                <McpServer key={JSON.stringify([workspace, name, entry, writes])} name={name} row={row} />
              ) : (
                row(<span className={`pill ${STATES[state][1]}`}>{STATES[state][0]}</span>)
              )}
            </li>
          );
        })}
      </ul>
      {open?.to === 'edit' && <EntryDialog kind={kind} file={file} entry={open.entry} onSave={write} onClose={close} />}
      {open?.to === 'remove' && (
        <Dialog title={`Remove ${open.entry.name}?`} description={`From ${file}`} onClose={close}>
          <DialogForm action="Remove" look="danger" onSubmit={() => write()} onClose={close}>
            <p>Its whole entry goes, with any secret that is written in it.</p>
          </DialogForm>
        </Dialog>
      )}
    </>
  );
}

interface EntryDialogProps {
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

const typedEntries = unstoredDrafts<{ name: string; typed: Partial<Record<EntryField, string>> }>();

function EntryDialog({ kind, file, entry, onSave, onClose }: EntryDialogProps) {
  const { noun, nameHint } = ENTRIES[kind];
  const [draft, setDraft] = useDraft(typedEntries, JSON.stringify([file, kind, entry?.name]));
  const { name, typed } = draft ?? { name: entry?.name ?? '', typed: {} };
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
      <DialogForm action="Save" onSubmit={save} onFinish={setDraft} onClose={onClose}>
        <div className="entry-fields">
          <Field
            label="Name"
            hint={nameHint}
            value={name}
            required
            autoFocus
            onChange={(text) => setDraft({ name: text, typed })}
          />
          {shown.map((field) => (
            <ValueField
              key={field}
              wording={withKey(field)}
              text={typed[field] ?? textOf(FIELDS[field][0], entry?.fields[field])}
              onChange={(text) => setDraft({ name, typed: { ...typed, [field]: text } })}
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
