import { CornerDownRight, Layers, ListChecks, MessageSquare, Workflow } from 'lucide-react';
import type { ChangeSet } from '../../shared/changes.ts';
import { listInWords, plural } from '../../shared/format.ts';
import { spellOut } from '../../shared/unseen.ts';
import { showChanges } from '../navigation/route.ts';
import './steps.css';

const ICONS = { run: Workflow, turn: MessageSquare, task: ListChecks };

/** Whether the set on screen is one step, and its conversation has others. */
export function isOneOfSeveral({ id, partOf, steps }: ChangeSet): boolean {
  return partOf !== null && steps.some((step) => step.id !== id);
}

function explain({ id, steps }: ChangeSet): string {
  const under = steps.flatMap(({ isBuiltOn }, index) => (isBuiltOn ? `${index + 1}` : []));
  const left = steps.filter((step) => step.id !== id && !step.isBuiltOn).length;
  const named = `${under.length > 1 ? 'steps' : 'step'} ${listInWords(under)}`;
  return [
    'This is one step alone.',
    under.length > 0 && `Applying it takes ${named} along.`,
    left > 0 && `If you apply or discard it, ${plural(left, 'later step')} made on top of it will stay staged.`,
  ]
    .filter(Boolean)
    .join(' ');
}

const intoView = (button: HTMLElement | null) => button?.scrollIntoView({ block: 'nearest', inline: 'nearest' });

/** Chooses between a conversation's whole result and each run, turn or task that made a part of it. */
export function Steps({ set }: { set: ChangeSet }) {
  const { id, partOf, steps } = set;
  if (steps.length < 2 && !isOneOfSeveral(set)) return null;
  return (
    <nav className="change-steps" aria-label="Steps">
      <div className="row">
        <button
          type="button"
          className="entry"
          aria-current={partOf === null}
          onClick={() => showChanges(partOf ?? id)}
        >
          <Layers className="muted" /> Whole result
        </button>
        <ol className="row">
          {steps.map((step, index) => {
            const Icon = ICONS[step.kind];
            return (
              <li key={step.id}>
                <button
                  type="button"
                  className="entry"
                  ref={step.id === id ? intoView : undefined}
                  title={spellOut(step.title)}
                  aria-current={step.id === id}
                  onClick={() => showChanges(step.id)}
                >
                  <span className="figure muted">{index + 1}</span>
                  <Icon className="muted" role="img" aria-label={step.kind} />
                  <span className="clip">{spellOut(step.title)}</span>
                  <span className="figure muted">{plural(step.files, 'file')}</span>
                </button>
              </li>
            );
          })}
        </ol>
      </div>
      {steps.some((step) => step.id === id) && (
        <p className="row muted small">
          <CornerDownRight /> {explain(set)}
        </p>
      )}
    </nav>
  );
}
