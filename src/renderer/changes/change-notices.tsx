import { Undo2, X } from 'lucide-react';
import type { ChangeSet } from '../../shared/changes.ts';
import { formatNumber, plural } from '../../shared/format.ts';
import { spellOut } from '../../shared/unseen.ts';
import { showChanges } from '../navigation/route.ts';
import { Button, IconButton } from '../ui/button.tsx';
import { deliberate } from '../ui/deliberate.ts';
import { Notice } from '../ui/notice.tsx';
import { When } from '../ui/time.tsx';
import { apply, undo } from './change-actions.ts';
import { setFilter, setRefused, showPath, useReview, type Refused } from './review-state.ts';

const LISTED_CONFLICTS = 50;

const REMEDIES = {
  apply: 'Open a file to settle its conflict.',
  undo: 'Take back what you edited since, then undo again.',
};

function Warnings({ warnings }: Pick<Refused, 'warnings'>) {
  return warnings.map((warning) => <p key={warning}>{spellOut(warning)}</p>);
}

function ConsentNotice({ id, refused: { action, warnings, proceed } }: { id: string; refused: Refused }) {
  const actions = (
    <>
      <Button onClick={() => setRefused(id, undefined)}>Cancel</Button>
      <Button {...deliberate(proceed)}>{action === 'apply' ? 'Apply anyway' : 'Undo anyway'}</Button>
    </>
  );
  return (
    <div role="alert" className="question">
      <Notice tone="attention" actions={actions}>
        <strong>Nothing has been changed yet.</strong>
        <Warnings warnings={warnings} />
      </Notice>
    </div>
  );
}

function ConflictNotice({ set: { id, files }, refused }: { set: ChangeSet; refused: Refused }) {
  const { action, conflicts, warnings } = refused;
  const conflicting = new Set(conflicts.map(({ path }) => path));
  const rest = files.map(({ path }) => path).filter((path) => !conflicting.has(path));
  const actions = (
    <>
      {action === 'apply' && rest.length > 0 && (
        <Button onClick={() => apply(id, rest)}>Apply the other {formatNumber(rest.length)}</Button>
      )}
      <IconButton icon={X} label="Dismiss" onClick={() => setRefused(id, undefined)} />
    </>
  );

  function show(path: string) {
    setFilter(id, '');
    showPath(id, path);
  }

  return (
    <div role="alert">
      <Notice tone="attention" actions={actions}>
        <strong>{plural(conflicts.length, 'conflict')}, so nothing was changed.</strong>
        <Warnings warnings={warnings} />
        <ul className="conflicts" tabIndex={action === 'undo' ? 0 : undefined}>
          {conflicts.slice(0, LISTED_CONFLICTS).map(({ path, reason }, index) => (
            <li key={index}>
              {action === 'undo' ? (
                <code>{spellOut(path)}</code>
              ) : (
                <button type="button" className="link mono" onClick={() => show(path)}>
                  {spellOut(path)}
                </button>
              )}{' '}
              {reason}
            </li>
          ))}
          {conflicts.length > LISTED_CONFLICTS && (
            <li>And {formatNumber(conflicts.length - LISTED_CONFLICTS)} more.</li>
          )}
        </ul>
        <p className="muted small">{REMEDIES[action]}</p>
      </Notice>
    </div>
  );
}

export function ChangeNotices({ set }: { set: ChangeSet }) {
  const { id, applied, buildsOn, installs, interruption } = set;
  const refused = useReview((review) => review.refused[id]);
  return (
    <>
      {refused &&
        (refused.conflicts.length > 0 ? (
          <ConflictNotice set={set} refused={refused} />
        ) : (
          <ConsentNotice id={id} refused={refused} />
        ))}
      {set.obstacle && set.files.length > 0 && <Notice tone="quiet">{set.obstacle}</Notice>}
      {interruption && <Notice tone="attention">{interruption}</Notice>}
      {buildsOn.map((below) => (
        <Notice key={below.id} tone="quiet" actions={<Button onClick={() => showChanges(below.id)}>Show</Button>}>
          These build on {plural(below.files, 'file')} staged in the {below.kind} “{below.title}”, which you apply
          separately.
        </Notice>
      ))}
      {applied && (
        <Notice
          tone="done"
          actions={
            <Button icon={Undo2} {...deliberate(() => undo(id))}>
              Undo
            </Button>
          }
        >
          {plural(applied.files, 'file')} applied to your folder{' '}
          <span className="muted small">
            <When at={applied.at} />
          </span>
        </Notice>
      )}
      {installs.map(({ command, folder }) => (
        <Notice key={`${command} ${folder}`} tone="attention">
          The dependencies changed. To install them, run <code>{command}</code> in{' '}
          {folder ? <code>{spellOut(folder)}</code> : 'your folder'}.
        </Notice>
      ))}
    </>
  );
}
