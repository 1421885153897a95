import { useState } from 'react';
import { spellOut } from '../../shared/unseen.ts';
import {
  describeOrigin,
  type InstallScope,
  type RoundChoices,
  type SaveOffer,
  type WorkflowOutline,
} from '../../shared/workflows.ts';
import { call } from '../engine/bridge.ts';
import { useAction } from '../engine/use-action.ts';
import { rereadDisk, useQuery } from '../engine/use-query.ts';
import { Button } from '../ui/button.tsx';
import { Choices } from '../ui/choices.tsx';
import { Exact } from '../ui/facts.tsx';
import { Failure, Notice } from '../ui/notice.tsx';
import { SCOPE_LABELS } from '../workflows/launch.ts';
import './origin.css';

interface Reviewed {
  runId: string;
  choices?: RoundChoices | undefined;
}

/** What a review must say of a workflow that Admiral wrote, or that stands in for another of its name. */
export function OriginNotice({ outline, ...reviewed }: Reviewed & { outline: WorkflowOutline }) {
  const origin = describeOrigin(outline);
  if (outline.scope !== 'draft') return origin && <Notice tone="attention">{origin}</Notice>;
  return (
    <DraftNotice {...reviewed} tone="attention" text={origin}>
      <Exact text={outline.description} />
    </DraftNotice>
  );
}

interface DraftNoticeProps extends Reviewed {
  tone: 'attention' | 'quiet';
  text: string | null;
  children?: React.ReactNode;
}

/** Shows nothing unless Admiral wrote the run's workflow. */
export function DraftNotice({ tone, text, children, ...reviewed }: DraftNoticeProps) {
  const { data: offer } = useQuery('workflows.saveOffer', reviewed, 'disk');
  const [isSaving, setIsSaving] = useState(false);
  if (offer === null || (!offer && tone === 'quiet')) return null;
  const saved = offer?.places.find(({ isSaved }) => isSaved);
  const save = (
    <Button aria-expanded={isSaving} onClick={() => setIsSaving(!isSaving)}>
      Save workflow…
    </Button>
  );
  return (
    <div className="stack tight origin">
      <Notice tone={tone} actions={save}>
        <p>{text}</p>
        {children && <p className="muted">{children}</p>}
        {saved && <p role="status">Saved in {spellOut(saved.folder)}</p>}
      </Notice>
      {offer && isSaving && <SaveChoices {...reviewed} offer={offer} onSaved={() => setIsSaving(false)} />}
    </div>
  );
}

function SaveChoices({ offer, onSaved, ...reviewed }: Reviewed & { offer: SaveOffer; onSaved: () => void }) {
  const [scope, setScope] = useState<InstallScope>();
  const { run, busy, error } = useAction();
  const place = offer.places.find((candidate) => candidate.scope === scope) ?? offer.places[0];
  if (!place) return null;
  const replace = place.effects.length > 0;
  const save = () =>
    run(() =>
      call('workflows.save', { ...reviewed, scope: place.scope, replace })
        .finally(rereadDisk)
        .then(onSaved),
    );
  return (
    <div className="card stack tight" role="group" aria-label={`Save ${offer.name}`}>
      <div className="row">
        <Choices
          legend={`Save ${offer.name} for`}
          options={offer.places.map(({ scope: value }) => ({ value, label: SCOPE_LABELS[value] }))}
          value={place.scope}
          onChange={setScope}
        />
        <span className="grow" />
        <Button look={replace ? 'danger' : 'plain'} disabled={busy || place.isSaved} onClick={save}>
          {replace ? 'Save all the same' : 'Save'}
        </Button>
      </div>
      <p className="mono muted small">{spellOut(place.folder)}</p>
      {place.effects.map((effect) => (
        <p key={effect} className="attention">
          {spellOut(effect)}
        </p>
      ))}
      <Failure message={error} />
    </div>
  );
}

/** The results of earlier runs that the args bring, exactly as the leaders get them. */
export function PassedResults({ passed }: Pick<WorkflowOutline, 'passed'>) {
  return Object.entries(passed).map(([reference, text]) => (
    <details key={reference} className="synthesis-brief origin">
      <summary className="muted small">
        What leaders get for <code>{reference}</code>
      </summary>
      <pre>
        <Exact text={text} />
      </pre>
    </details>
  ));
}
