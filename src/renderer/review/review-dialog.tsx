import { useState } from 'react';
import { z } from 'zod';
import { formatTokens, formatUsd } from '../../shared/format.ts';
import { detach } from '../../shared/images.ts';
import { describePrices, type Estimate, type Review } from '../../shared/runs.ts';
import { describeHold, type Hold } from '../../shared/steering.ts';
import {
  describeBasis,
  describeCeiling,
  describeFork,
  describeOverrun,
  describeShortfall,
  describeUncontained,
} from '../../shared/run-text.ts';
import { spellOutLines } from '../../shared/unseen.ts';
import { roundChoicesSchema, type RoundChoices } from '../../shared/workflows.ts';
import { call } from '../engine/bridge.ts';
import { useAction } from '../engine/use-action.ts';
import { useQuery } from '../engine/use-query.ts';
import { LimitFields, limitsSoFar } from '../limits/limit-dialogs.tsx';
import { limitsText, limitsTextSchema, readLimits } from '../limits/limit-text.ts';
import { AssumedPrices } from '../models/prices.tsx';
import { BlindWarning, Thumbnails } from '../images/thumbnails.tsx';
import { closeOverlay } from '../navigation/route.ts';
import { ShellStatus } from '../needs/consent.tsx';
import { RunContext } from '../sessions/context.tsx';
import { Button } from '../ui/button.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { storedDrafts, useDraft } from '../ui/drafts.ts';
import { Facts } from '../ui/facts.tsx';
import { Failure, Notice } from '../ui/notice.tsx';
import { launch } from '../workflows/launch.ts';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { OriginNotice, PassedResults } from './origin.tsx';
import { RoundsTable } from './rounds-table.tsx';

/** Opens only when the person asks for it, so it can take neither a keystroke nor a click meant for something else. */
export function ReviewDialog({ runId }: { runId: string }) {
  const [kept] = useState(() => choicesByRun.get(runId)?.rounds);
  const { data: asked, error } = useQuery('runs.review', { runId }, 'nothing');
  const chosen = useQuery('runs.review', kept ? { runId, choices: kept } : null, 'nothing');
  if (error) return <Dialog title="Nothing to review" description={error} onClose={closeOverlay} />;
  if (chosen.data) return <ReviewForm opened={{ review: chosen.data, rounds: kept }} />;
  // A model that was chosen earlier may have left the catalog since.
  return asked && (!kept || chosen.error) && <ReviewForm opened={{ review: asked }} />;
}

function ReviewForm({ opened }: { opened: { review: Review; rounds?: RoundChoices | undefined } }) {
  // The two change together, so what is approved is always what is on screen.
  const [{ review, rounds }, setShown] = useState(opened);
  const { runId, outline, args, allowance } = review;
  const workspace = useWorkspace().path;
  const [{ limits, hold }, choose] = useReviewChoices(review);
  const chosen = { ...allowance, limits: limitsSoFar(limits) ?? allowance.limits };
  const shortfall = describeShortfall({ ...review, allowance: chosen });
  const { run, busy, error } = useAction();
  const clearError = () => run(() => Promise.resolve());
  const leaveAfter = (work: () => Promise<unknown>) => () => run(() => work().then(closeOverlay));
  const decide = (work: () => Promise<unknown>) =>
    leaveAfter(() => work().then(() => choicesByRun.set(runId, undefined)));
  const chooseRound = (id: string, choice: RoundChoices[string]) =>
    run(async () => {
      const choices = { ...rounds, [id]: { ...rounds?.[id], ...choice } };
      const next = await call('runs.review', { runId, choices });
      // A paid model must not inherit the blank cost limit of local ones.
      const { budgetUsd } = next.allowance.priced === allowance.priced ? limits : limitsText(next.allowance.limits);
      choose({ rounds: choices, limits: { ...limits, budgetUsd } });
      setShown({ review: next, rounds: choices });
    });
  const given = Object.values(args).join('\n');
  const onHold = (chosenHold: Hold) => choose({ hold: chosenHold });
  const facts = [`Asked by ${review.askedBy}`, outline.scope, review.models.join(', ')];

  return (
    <Dialog
      wide
      title={`Review before running: ${outline.name}`}
      description={spellOutLines(facts.filter(Boolean).join(' · '))}
      onClose={closeOverlay}
    >
      <div className="dialog-body stack">
        {review.fork && <Notice tone="quiet">{describeFork(review.fork)}</Notice>}
        <OriginNotice runId={runId} choices={rounds} outline={outline} />
        {Object.keys(args).length > 0 && (
          <div className="review-args" tabIndex={0}>
            <Facts facts={Object.fromEntries(Object.entries(args).map(([name, text]) => [name, detach(text).words]))} />
          </div>
        )}
        <Thumbnails text={given} />
        <BlindWarning text={given} models={review.models} />
        <PassedResults passed={outline.passed} />
        <RoundsTable outline={outline} review={{ ...review, onChoose: chooseRound, hold, onHold }} />
        <RunContext runId={runId} />
      </div>
      {/* A dialog that holds a form stays open at a stray click. */}
      <form className="review-limits stack" onSubmit={(event) => event.preventDefault()}>
        <div className="review-costs">
          <CostOutlook estimate={review.estimate} ceiling={describeCeiling(chosen, review.outsideAgents)} />
          <LimitFields allowance={allowance} text={limits} onChange={(typed) => choose({ limits: typed })} />
        </div>
        <p className="muted small">{describeOutlook(review.estimate)}</p>
        {review.uncontained.map((model) => (
          <Notice key={model} tone="attention">
            {describeUncontained(model)}
          </Notice>
        ))}
        {shortfall && <Notice tone="attention">{shortfall}</Notice>}
        <AssumedPrices ids={allowance.assumed} onSet={clearError} />
        {[...describePrices({ ...chosen, assumed: [] }), ...describeOverrun(review.outsideAgents)].map((sentence) => (
          <p key={sentence} className="muted small">
            {sentence}
          </p>
        ))}
        <Failure message={error} />
      </form>
      <div className="review-shell">
        <ShellStatus
          workspace={workspace}
          offer="Without the real shell, each command waits for you, and reviewers can run nothing."
        />
      </div>
      <div className="dialog-footer">
        <div className="grow">
          <label className="row">
            <input type="checkbox" checked={hold === true} onChange={(event) => onHold(event.target.checked)} />
            Hold at each checkpoint for me
          </label>
          <p className="muted small">Approving starts round 1 only. {describeHold(hold)}</p>
        </div>
        {!review.fork && (
          <Button
            disabled={busy}
            onClick={leaveAfter(() =>
              launch('runs.rehearse', { workspace, name: outline.scope === 'draft' ? runId : outline.name, args }),
            )}
          >
            Rehearse
          </Button>
        )}
        <Button disabled={busy} onClick={decide(() => call('runs.decline', { runId }))}>
          Decline
        </Button>
        <Button
          look="primary"
          disabled={busy}
          onClick={decide(async () =>
            call('runs.approve', { runId, choices: rounds, limits: readLimits(limits), hold }),
          )}
        >
          Approve round 1
        </Button>
      </div>
    </Dialog>
  );
}

const choicesSchema = z.object({
  rounds: roundChoicesSchema.optional(),
  limits: limitsTextSchema,
  hold: z.union([z.boolean(), z.array(z.string())]),
});
type Choices = z.infer<typeof choicesSchema>;

/** Without these, a review that is opened again would approve more than was chosen. */
const choicesByRun = storedDrafts('review', choicesSchema);

function useReviewChoices({ runId, allowance }: Review): [Choices, (change: Partial<Choices>) => void] {
  const [choices = { limits: limitsText(allowance.limits), hold: false }, setChoices] = useDraft(choicesByRun, runId);
  return [choices, (change) => setChoices({ ...choices, ...change })];
}

function range([low, high]: [number, number], format: (value: number) => string): string {
  return [...new Set([format(low), format(high)])].join(' – ');
}

function describeOutlook(estimate: Estimate): string {
  const { tokens, usd, admiralUsd } = estimate;
  const rest =
    usd && admiralUsd
      ? [`${range(tokens, formatTokens)} tokens`, `Admiral’s share ${range(admiralUsd, formatUsd)}`]
      : ['with Admiral’s calls', 'cost unknown'];
  return [`Estimated ${describeBasis(estimate)}`, ...rest].join(' · ');
}

function CostOutlook({ estimate: { tokens, usd }, ceiling }: { estimate: Estimate; ceiling: string }) {
  return (
    <div className="cost-outlook">
      <p className="muted small">Estimate</p>
      <strong>{usd ? range(usd, formatUsd) : `${range(tokens, formatTokens)} tokens`}</strong>
      <p className="muted small">{ceiling}</p>
    </div>
  );
}
