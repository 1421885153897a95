import { use } from 'react';
import { formatNumber, formatSpend, formatTokens, formatUsd } from '../../shared/format.ts';
import { describeLimits } from '../../shared/run-text.ts';
import type { Allowance, RunView } from '../../shared/runs.ts';
import { MAX_CONCURRENCY, type Budget } from '../../shared/spend.ts';
import { unlessThrown } from '../../shared/errors.ts';
import { call } from '../engine/bridge.ts';
import { useQuery } from '../engine/use-query.ts';
import { AssumedPrices } from '../models/prices.tsx';
import { closeOverlay } from '../navigation/route.ts';
import { Dialog, DialogForm } from '../ui/dialog.tsx';
import { unstoredDrafts, useDraft } from '../ui/drafts.ts';
import { Field } from '../ui/field.tsx';
import { NeedsContext } from '../workspaces/workspace-context.ts';
import {
  budgetText,
  describeRoom,
  LIMIT_LABELS,
  limitsText,
  readBudget,
  readLimits,
  type BudgetText,
  type LimitsText,
} from './limit-text.ts';
import './limits.css';

// A figure from before a restart could raise a limit unnoticed, so these are not stored.
const limitsByRun = unstoredDrafts<LimitsText>();
const budgetBySession = unstoredDrafts<BudgetText>();

export function LimitsDialog({ run, onClose }: { run: RunView; onClose: () => void }) {
  const { allowance, checkpoint, resumable } = run;
  const needed = checkpoint?.obstacle?.kind === 'cap' ? checkpoint.obstacle.needed : null;
  const [text = limitsText(run.enough ?? allowance.limits), setText] = useDraft(limitsByRun, run.id);
  return (
    <Dialog
      title={resumable ? `Resume ${run.workflow}` : `Limits of ${run.workflow}`}
      description={
        resumable
          ? 'Finished work is kept, and nothing is paid for twice.'
          : 'They cover every run of this session, and the cost limit covers Admiral too. Only you can raise them.'
      }
      onClose={onClose}
    >
      <DialogForm
        action={resumable ? 'Resume' : 'Save limits'}
        onSubmit={() => call(resumable ? 'runs.resume' : 'runs.setLimits', { runId: run.id, limits: readLimits(text) })}
        onFinish={setText}
        onClose={onClose}
      >
        {resumable && <p>{run.reason}</p>}
        {needed !== null && <p>The next round needs a leader cap of {needed} or more.</p>}
        {run.enough && (
          <p>
            These are filled in to see the run to its end. Its limits are{' '}
            {describeLimits(allowance.limits, allowance.priced)}.
          </p>
        )}
        <LimitFields allowance={allowance} text={text} onChange={setText} />
        <AssumedPrices ids={allowance.assumed} />
      </DialogForm>
    </Dialog>
  );
}

function BudgetForm({ sessionId, budget }: { sessionId: string; budget: Budget }) {
  const [text = budgetText(budget), setText] = useDraft(budgetBySession, sessionId);
  const { data: session } = useQuery('sessions.view', { sessionId }, 'nothing');
  const pause = use(NeedsContext).find((need) => need.kind === 'session_budget' && need.sessionId === sessionId);
  return (
    <DialogForm
      action="Raise and go on"
      onSubmit={() => call('sessions.raiseBudget', { sessionId, budget: readBudget(text) })}
      onFinish={setText}
      onClose={closeOverlay}
    >
      {pause && <p>{pause.detail}</p>}
      {(['budgetTokens', 'budgetUsd'] as const).map((name) => (
        <Field
          key={name}
          label={LIMIT_LABELS[name]}
          placeholder="None"
          value={text[name]}
          onChange={(value) => setText({ ...text, [name]: value })}
        />
      ))}
      {session?.model && <AssumedPrices ids={[session.model]} />}
    </DialogForm>
  );
}

export function BudgetDialog({ sessionId }: { sessionId: string }) {
  const { data, error } = useQuery('sessions.budget', { sessionId }, 'nothing');
  return (
    <Dialog
      title="This session has reached its budget"
      description={data ? `Spent so far: ${formatSpend(data.spend)}` : error}
      onClose={closeOverlay}
    >
      {data && <BudgetForm sessionId={sessionId} budget={data.budget} />}
    </Dialog>
  );
}

interface Props {
  allowance: Allowance;
  text: LimitsText;
  onChange: (text: LimitsText) => void;
}

/** The limits as typed, or null while they cannot be read. */
export function limitsSoFar(text: LimitsText) {
  return unlessThrown(() => readLimits(text)) ?? null;
}

export function LimitFields({ allowance, text, onChange }: Props) {
  const { used, priced } = allowance;
  const { maxTotalLeaders, budgetTokens, budgetUsd } = limitsSoFar(text) ?? allowance.limits;
  const field = (name: keyof LimitsText) => ({
    label: LIMIT_LABELS[name],
    value: text[name],
    onChange: (value: string) => onChange({ ...text, [name]: value }),
  });
  const tokenBound =
    budgetTokens === null ? 'no ceiling' : `${formatTokens(Math.max(0, budgetTokens - used.spend.tokens))} tokens`;
  return (
    <div className="limit-fields">
      <Field {...field('maxConcurrency')} hint={`up to ${MAX_CONCURRENCY}`} />
      <Field {...field('maxTotalLeaders')} hint={describeRoom(maxTotalLeaders, used.leaders, formatNumber)} />
      <Field
        {...field('budgetTokens')}
        placeholder="None"
        hint={describeRoom(budgetTokens, used.spend.tokens, formatTokens)}
      />
      <Field
        {...field('budgetUsd')}
        placeholder={priced ? 'None' : 'No price'}
        disabled={!priced && allowance.limits.budgetUsd === null}
        hint={priced ? describeRoom(budgetUsd, used.usd, formatUsd) : tokenBound}
      />
    </div>
  );
}
