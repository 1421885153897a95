import { Check, Merge, Pencil, Plus, Undo2, X } from 'lucide-react';
import { useState } from 'react';
import { plural } from '../../shared/format.ts';
import type { Json } from '../../shared/json.ts';
import type { Checkpoint, RunView } from '../../shared/runs.ts';
import {
  fieldsOf,
  MAX_EDIT_CHARACTERS,
  operandOf,
  textOfField,
  titleOfItem,
  type Edit,
  type PlanItem,
} from '../../shared/steering.ts';
import { Title } from '../prose/prose.tsx';
import { labelOf } from '../results/result-shapes.ts';
import { ItemFields } from '../results/result-view.tsx';
import { Button, IconButton } from '../ui/button.tsx';
import { CopyableText } from '../ui/copy.tsx';
import { useDrafts } from '../ui/drafts.ts';
import { TextArea } from '../ui/field.tsx';
import { Notice } from '../ui/notice.tsx';
import {
  changeDraft,
  checkpointDrafts,
  discardDraft,
  draftAt,
  editsOf,
  tryEdits,
  type Draft,
} from './checkpoint-drafts.ts';
import './plan-editor.css';

/** Each card renders Markdown, so a long plan starts with only these. */
const FIRST_ITEMS = 30;

interface Props {
  checkpoint: Checkpoint;
  draft: Draft;
}

export function PlanEditor({ checkpoint, draft }: Props) {
  const { plan } = checkpoint;
  const { edited, outcomes } = tryEdits(plan, draft.edits);
  const [openKey, setOpenKey] = useState<string>();
  const [picked, setPicked] = useState<string[]>([]);
  const [showsAll, setShowsAll] = useState(false);
  const change = (part: Partial<Draft>) => changeDraft(draft.runId, checkpoint, part);
  const chosen = picked.filter((key) => edited.items.some((item) => item.key === key));

  /** An open form would go on showing what such a change replaces. */
  function reshape(edits: Edit[], key?: string) {
    change({ edits });
    setOpenKey(key);
    setPicked([]);
  }

  function set(item: string, field: string, text: string) {
    const since = draft.edits.findLastIndex(({ kind }) => kind === 'merge' || kind === 'drop');
    const isOutdated = (edit: Edit, index: number) =>
      index > since && edit.kind === 'set' && edit.item === item && edit.field === field;
    change({
      edits: [...draft.edits.filter((edit, index) => !isOutdated(edit, index)), { kind: 'set', item, field, text }],
    });
  }

  function add() {
    let number = 1;
    const taken = new Set([...plan.items.map(({ key }) => key), ...draft.edits.map(operandOf)]);
    while (taken.has(`new-${number}`)) number++;
    reshape([...draft.edits, { kind: 'add', item: `new-${number}` }], `new-${number}`);
    setShowsAll(true);
  }

  return (
    <>
      {plan.items.length > 0 && (
        <section className="stack tight">
          <div className="row wrap">
            <h3 className="caption grow">
              {plural(edited.items.length, 'item')} for {plan.round}
            </h3>
            <Button
              icon={Merge}
              disabled={chosen.length < 2}
              title="Tick two items or more. The first takes in the others."
              onClick={() => reshape([...draft.edits, { kind: 'merge', items: chosen }])}
            >
              Merge ticked
            </Button>
            <Button icon={Plus} onClick={add}>
              Add an item
            </Button>
          </div>
          <ul className="plan-items" aria-label="Plan">
            {edited.items.slice(0, showsAll ? undefined : FIRST_ITEMS).map((item) => {
              const { key } = item;
              const title = titleOfItem(item);
              return (
                <li key={key} className="card stack tight" aria-label={title}>
                  <div className="row">
                    <label className="row grow">
                      <input
                        type="checkbox"
                        checked={chosen.includes(key)}
                        onChange={({ target }) =>
                          setPicked(target.checked ? [...chosen, key] : chosen.filter((other) => other !== key))
                        }
                      />
                      <strong className="grow">
                        <Title text={title} />
                      </strong>
                    </label>
                    <IconButton
                      icon={key === openKey ? Check : Pencil}
                      label={key === openKey ? 'Done' : 'Edit'}
                      onClick={() => setOpenKey(key === openKey ? undefined : key)}
                    />
                    <IconButton
                      icon={X}
                      label="Drop"
                      onClick={() => reshape([...draft.edits, { kind: 'drop', item: key }])}
                    />
                  </div>
                  {key === openKey ? (
                    <ItemForm item={item} onSet={(field, text) => set(key, field, text)} />
                  ) : (
                    fieldsOf(item.value).text !== title && <ItemFields item={fieldsOf(item.value)} />
                  )}
                </li>
              );
            })}
          </ul>
          {!showsAll && edited.items.length > FIRST_ITEMS && (
            <Button onClick={() => setShowsAll(true)}>Show all {edited.items.length}</Button>
          )}
        </section>
      )}
      {edited.checks && <Checks commands={edited.checks} draft={draft} onChange={change} />}
      {plan.round !== null && (
        <TextArea
          aria-label="Note"
          placeholder={`A note for each leader of ${plan.round}`}
          maxLength={MAX_EDIT_CHARACTERS}
          value={draft.note}
          onChange={(note) => change({ note })}
        />
      )}
      {outcomes.length > 0 && (
        <section className="stack tight">
          <h3 className="caption">Your changes, made when you continue</h3>
          <ul aria-label="Your changes">
            {outcomes.map(({ fits, text }, index) => (
              <li key={index} className="row">
                <span className={`grow clip ${fits ? '' : 'failed'}`} title={text}>
                  {text}
                </span>
                <IconButton icon={Undo2} label="Undo" onClick={() => reshape(draft.edits.toSpliced(index, 1))} />
              </li>
            ))}
          </ul>
        </section>
      )}
    </>
  );
}

function ItemForm({ item, onSet }: { item: PlanItem; onSet: (field: string, text: string) => void }) {
  const fields = Object.entries(fieldsOf(item.value)).filter(([name]) => name !== 'id');
  return (
    <div className="plan-form">
      {fields.map(([name, value], index) => (
        <FieldInput key={name} name={name} value={value} isFirst={index === 0} onChange={(text) => onSet(name, text)} />
      ))}
    </div>
  );
}

interface FieldProps {
  name: string;
  value: Json;
  isFirst: boolean;
  onChange: (text: string) => void;
}

function FieldInput({ name, value, isFirst, onChange }: FieldProps) {
  // The value has lost the spaces and blank lines that are still being typed.
  const [text, setText] = useState(textOfField(value));
  return (
    <label>
      <span className="muted">{labelOf(name)}</span>
      {typeof value === 'boolean' ? (
        <input type="checkbox" checked={value} onChange={({ target }) => onChange(String(target.checked))} />
      ) : (
        <TextArea
          autoFocus={isFirst}
          aria-label={labelOf(name)}
          placeholder={Array.isArray(value) ? 'One on each line' : undefined}
          maxLength={MAX_EDIT_CHARACTERS}
          value={text}
          onChange={(typed) => {
            setText(typed);
            onChange(typed);
          }}
        />
      )}
    </label>
  );
}

interface ChecksProps {
  commands: string[];
  draft: Draft;
  onChange: (change: Partial<Draft>) => void;
}

function Checks({ commands, draft: { edits, check }, onChange }: ChecksProps) {
  return (
    <section className="stack tight">
      <h3 className="caption">Checks to come</h3>
      <ul aria-label="Checks to come">
        {commands.map((command) => (
          <li key={command} className="row">
            <span className="grow">
              <code>{command}</code>
            </span>
            <IconButton
              icon={X}
              label={`Remove ${command}`}
              onClick={() => onChange({ edits: [...edits, { kind: 'drop-check', text: command }] })}
            />
          </li>
        ))}
      </ul>
      <form
        className="row"
        onSubmit={(event) => {
          event.preventDefault();
          onChange({ edits: [...edits, { kind: 'add-check', text: check }], check: '' });
        }}
      >
        <input
          className="input grow"
          aria-label="Another check"
          placeholder="Another command, such as npm run lint"
          spellCheck={false}
          maxLength={MAX_EDIT_CHARACTERS}
          value={check}
          onChange={({ target }) => onChange({ check: target.value })}
        />
        <Button type="submit" disabled={check.trim() === ''}>
          Add the check
        </Button>
      </form>
    </section>
  );
}

/** What was typed at checkpoints that somebody else decided first. */
export function UnusedDrafts({ run: { id, checkpoint } }: { run: RunView }) {
  const unused = [...useDrafts(checkpointDrafts).values()].filter(
    ({ runId, revision }) => runId === id && revision !== checkpoint?.revision,
  );

  function carryOver(draft: Draft, open: Checkpoint) {
    const own = draftAt(id, open);
    const both = (field: 'note' | 'reason') => [draft[field], own[field]].filter(Boolean).join(' ');
    const edits = [...editsOf({ ...draft, note: '' }), ...own.edits];
    changeDraft(id, open, { edits, note: both('note'), reason: both('reason') });
    discardDraft(draft);
  }

  return unused.map((draft) => {
    const lines = editsOf(draft).map((edit) => `${edit.kind} ${operandOf(edit)}`);
    // Another round's item may have the same key, and must not be edited in its place.
    const fits = draft.round === checkpoint?.plan.round || draft.edits.every((edit) => edit.kind.endsWith('check'));
    return (
      <Notice
        key={draft.revision}
        tone="attention"
        actions={
          <>
            {checkpoint && fits && <Button onClick={() => carryOver(draft, checkpoint)}>Use at this checkpoint</Button>}
            <Button onClick={() => discardDraft(draft)}>Throw away</Button>
          </>
        }
      >
        <p>Checkpoint {draft.revision} was decided without what you typed there:</p>
        <CopyableText what="what you typed" text={[...lines, draft.reason].join('\n').trim()} />
      </Notice>
    );
  });
}
