import { Check, ChevronDown, FileDiff } from 'lucide-react';
import { useEffect } from 'react';
import type { ChangeSet, ChangeSetSummary } from '../../shared/changes.ts';
import type { Checks } from '../../shared/checks.ts';
import { plural } from '../../shared/format.ts';
import type { Shipment } from '../../shared/shipping.ts';
import { useQuery } from '../engine/use-query.ts';
import { showChanges, showView, useRoute } from '../navigation/route.ts';
import { Button } from '../ui/button.tsx';
import { Empty } from '../ui/page.tsx';
import { Menu } from '../ui/menu.tsx';
import { Failure } from '../ui/notice.tsx';
import { apply, askToDiscard, describeSet, useChangeSets } from './change-actions.ts';
import { ChangeNotices } from './change-notices.tsx';
import { ChecksNotice, useFolderLooks } from './checks-notice.tsx';
import { SettlingNotices } from './conflict.tsx';
import { Review } from './review.tsx';
import { noteListed, useReview } from './review-state.ts';
import { isOneOfSeveral, Steps } from './steps.tsx';
import { ShipmentNotice, ShippingButtons } from './shipping.tsx';
import './changes.css';

function SetMenu({ sets, current }: { sets: ChangeSetSummary[]; current: ChangeSet | undefined }) {
  const wholeId = current?.partOf ?? current?.id;
  const title = sets.find(({ id }) => id === wholeId)?.title ?? current?.title;
  const items = sets.map((set) => ({
    label: set.title,
    detail: describeSet(set),
    checked: set.id === wholeId,
    onSelect: () => showChanges(set.id, set.sessionId),
  }));
  const others = items.filter(({ checked }) => !checked).length;
  if (others === 0) return <span className="clip muted">{title}</span>;
  return (
    <Menu items={items}>
      <button type="button" className="button ghost" title="Whose changes are shown">
        <span className="clip">{title ?? 'Choose'}</span>
        <span className="pill">{others} more</span>
        <ChevronDown />
      </button>
    </Menu>
  );
}

function NothingStaged({ set, next }: { set: ChangeSet | undefined; next: ChangeSetSummary | undefined }) {
  const actions = next ? (
    <Button onClick={() => showChanges(next.id, next.sessionId)}>Review the next {plural(next.files, 'file')}</Button>
  ) : (
    !set && <Button onClick={() => showView('workflows')}>Browse workflows</Button>
  );
  return set?.applied ? (
    <Empty
      icon={Check}
      title={isOneOfSeveral(set) ? 'This step is applied' : 'Nothing left to review'}
      actions={actions}
    >
      What you applied is in your folder, to commit with git. To commit it from here, press Undo first.
    </Empty>
  ) : (
    <Empty icon={FileDiff} title="Nothing is staged" actions={actions}>
      Ask an agent for a change, or run a workflow. Its edits wait here, and your folder stays as it is until you apply
      them.
    </Empty>
  );
}

/** The one thing that the work waits for. Only its button is lit. */
function nextAction(hasConflicts: boolean, checks: Checks | null | undefined, shipment: Shipment | null | undefined) {
  if (hasConflicts) return 'settle';
  if (checks && checks.outcome !== 'passed' && checks.outcome !== 'none') return 'check';
  return shipment ? 'ship' : 'apply';
}

export function ChangesView() {
  const { data: sets, error: listError } = useChangeSets();
  const id = useRoute((place) => place.changesOf);
  const sessionId = useRoute((place) => place.sessionId);
  const { data: set, error } = useQuery('changes.view', id ? { id } : null);
  const waiting = sets?.filter(({ files }) => files > 0) ?? [];
  const own = waiting.find((other) => other.sessionId === sessionId);
  const likeliest = sets && (own?.id ?? id ?? (waiting[0] ?? sets[0])?.id);
  const mustChoose = useRoute((place) => !place.changesOf || place.changesBeside !== place.sessionId);
  // Only a move to another session chooses again, so newer changes never take the place of those being read.
  useEffect(() => {
    if (mustChoose && likeliest) showChanges(likeliest);
  }, [mustChoose, likeliest]);
  useEffect(() => set && noteListed(set.id, set.files), [set]);

  const hasFiles = set && set.files.length > 0;
  const { data: standing } = useQuery('checks.view', useFolderLooks() && set ? { id: set.id } : null);
  const { data: shipment } = useQuery('shipping.status', set ? { id: set.partOf ?? set.id } : null);
  const hasConflicts = useReview(({ conflicts }) => (conflicts[id ?? '']?.length ?? 0) > 0);
  const next = nextAction(hasConflicts, standing?.checks, shipment);
  const extent = set && isOneOfSeveral(set) ? 'step' : 'all';
  const isEmpty = set ? !hasFiles : !id && sets?.length === 0;
  return (
    <div className="page changes">
      <header className="bar">
        <h1>Changes</h1>
        <div className="grow row">{(set ?? error) && <SetMenu sets={sets ?? []} current={set} />}</div>
        {hasFiles && (
          <>
            {!set.isAttempt && (
              <Button look="ghost" onClick={() => askToDiscard(set.id)}>
                Discard {extent}
              </Button>
            )}
            {!set.obstacle && <ShippingButtons id={set.id} />}
            {!set.obstacle && (
              <Button look={next === 'apply' ? 'primary' : 'plain'} onClick={() => apply(set.id)}>
                Apply {extent}
              </Button>
            )}
          </>
        )}
      </header>
      <Failure message={listError ?? error} />
      {set && <Steps set={set} />}
      {set && (
        <div className="change-notices">
          <ChangeNotices set={set} />
          {/* No check can run until the conflicts are settled. */}
          {(hasFiles || set.applied) && !hasConflicts && standing?.checks && (
            <ChecksNotice set={set} checks={standing.checks} isChecking={standing.isChecking} />
          )}
          <ShipmentNotice set={set} shipment={shipment} isNext={next === 'ship'} />
          <SettlingNotices set={set} />
        </div>
      )}
      {hasFiles && <Review key={set.id} set={set} />}
      {isEmpty && (
        <NothingStaged
          set={set}
          next={waiting.find((other) => other.id === set?.partOf) ?? waiting.find((other) => other.id !== id)}
        />
      )}
    </div>
  );
}
