import { z } from 'zod';
import type { ForkChoices } from '../../shared/forks.ts';
import { call } from '../engine/bridge.ts';
import { useQuery } from '../engine/use-query.ts';
import { closeOverlay, openOverlay, showRun, useRoute } from '../navigation/route.ts';
import { Button } from '../ui/button.tsx';
import { Choices } from '../ui/choices.tsx';
import { Dialog, DialogForm } from '../ui/dialog.tsx';
import { storedDrafts, useDraft } from '../ui/drafts.ts';
import { TextArea } from '../ui/field.tsx';
import './forks.css';

/** Briefs as typed, by run and then by round, until a fork has them. */
const typedBriefs = storedDrafts('fork', z.record(z.string(), z.string()));

export function ForkDialog({ runId, from }: { runId: string; from: string | undefined }) {
  const { data, error } = useQuery('forks.choices', { runId }, 'nothing');
  if (error) return <Dialog title="This run cannot be forked" description={error} onClose={closeOverlay} />;
  const point = data?.points.find((candidate) => candidate.from === from) ?? data?.points.at(-1);
  return data && point && <ForkForm runId={runId} points={data.points} point={point} />;
}

function ForkForm({ runId, points, point }: ForkChoices & { runId: string; point: ForkChoices['points'][number] }) {
  const [byRound, setByRound] = useDraft(typedBriefs, runId);
  const drafts = new Map(Object.entries(byRound ?? {}));
  const type = (round: string, text: string) => setByRound({ ...byRound, [round]: text });
  const briefs = point.briefs.map(({ round, text }) => ({ round, text, typed: drafts.get(round) ?? text }));

  async function request() {
    const changed = briefs
      .filter(({ text, typed }) => typed !== text)
      .map(({ round, typed }) => [round, typed] as const);
    const fork = await call('forks.request', { runId, from: point.from, briefs: Object.fromEntries(changed) });
    setByRound();
    showRun(fork.runId, fork.managerId);
    openOverlay({ kind: 'review', runId: fork.runId });
  }

  return (
    <Dialog
      wide
      title="Fork this run"
      description="A new run, in a conversation of its own. This run and its changes stay as they are."
      onClose={closeOverlay}
    >
      <DialogForm
        action="Review the fork"
        onSubmit={request}
        // By now the fork's review may have taken this dialog's place.
        onClose={() => useRoute.getState().overlay?.kind === 'fork' && closeOverlay()}
      >
        <Choices
          legend="Run again from"
          options={points.map(({ from }) => ({ value: from, label: from }))}
          value={point.from}
          onChange={(from) => openOverlay({ kind: 'fork', runId, from })}
        />
        <p className="muted">
          {point.inherits.length > 0
            ? `It inherits the results and files of ${point.inherits.join(', ')}, at no cost.`
            : 'It starts from the files that this run started from.'}{' '}
          You choose models and limits at its review.
        </p>
        {briefs.map(({ round, text, typed }, index) => (
          <details key={`${point.from} ${round}`} className="fork-brief" open={index === 0}>
            <summary>
              Brief of <strong>{round}</strong> {typed !== text && <span className="pill running">changed</span>}
            </summary>
            <div className="stack tight">
              <TextArea
                className="mono"
                aria-label={`Brief of ${round}`}
                rows={4}
                spellCheck={false}
                value={typed}
                onChange={(next) => type(round, next)}
              />
              {typed !== text && (
                <div>
                  <Button onClick={() => type(round, text)}>Undo my changes</Button>
                </div>
              )}
            </div>
          </details>
        ))}
      </DialogForm>
    </Dialog>
  );
}
