import { ArrowLeft, Download, RotateCw, SlidersHorizontal } from 'lucide-react';
import { lapseOf } from '../../shared/checks.ts';
import { formatNumber, formatTokens, formatUsd } from '../../shared/format.ts';
import { formatRunSpend, hasEnded, type RunView } from '../../shared/runs.ts';
import { describeArgs } from '../../shared/run-text.ts';
import { knownUsdOf, sumOfSpends } from '../../shared/spend.ts';
import { withLapse } from '../changes/lapses.ts';
import { openOverlay, showView } from '../navigation/route.ts';
import { Button, IconButton } from '../ui/button.tsx';
import { CopyButton } from '../ui/copy.tsx';
import { Menu } from '../ui/menu.tsx';
import { RehearsalPill, RunStatusPill } from '../ui/status.tsx';
import { ForkMenu } from './fork-actions.tsx';
import { exportChoices, runAgain } from './run-actions.tsx';

export function RunHeader({ run, onEditLimits }: { run: RunView; onEditLimits: () => void }) {
  const args = [run.forkOf && 'A fork', describeArgs(run.args)].filter(Boolean).join(' · ');
  return (
    <div className="run-title">
      <IconButton icon={ArrowLeft} label="All runs" onClick={() => showView('runs')} />
      <div className="grow">
        <div className="row wrap run-name">
          <h1 className="clip">{run.workflow}</h1>
          <RunStatusPill status={withLapse(run.status, lapseOf(run.checks))} />
          {run.rehearsal && <RehearsalPill />}
        </div>
        <p className="muted clip" title={args}>
          {args}
        </p>
      </div>
      <Meters run={run} />
      <div className="row">
        <CopyButton what="the run’s id" text={run.id} />
        {run.status !== 'awaiting_review' && (
          <IconButton icon={SlidersHorizontal} label="Change limits" onClick={onEditLimits} />
        )}
        <ForkMenu run={run} />
        {hasEnded(run.status) && !run.rehearsal && (
          <IconButton
            icon={RotateCw}
            label="Start it afresh…"
            onClick={({ detail: clicks }) => clicks < 2 && runAgain(run)}
          />
        )}
        {hasEnded(run.status) ? (
          <Menu items={exportChoices(run.id)}>
            <Button icon={Download}>Export</Button>
          </Menu>
        ) : (
          <Button onClick={() => openOverlay({ kind: 'cancel', runId: run.id })}>Cancel run</Button>
        )}
      </div>
    </div>
  );
}

const NEARLY_FULL = 0.85;

interface MeterProps {
  label: string;
  /** This run's figure, which is null when unknown. */
  own: number | null;
  /** What the session's runs have used together. */
  used: number;
  limit: number | null;
  isShared: boolean;
  format: (value: number) => string;
  notes?: (string | false)[];
}

const shareOf = (value: number, limit: number | null) => (limit === null ? 0 : Math.min(1, Math.max(0, value) / limit));

function Meter({ label, own, used, limit, isShared, format, notes = [] }: MeterProps) {
  const share = shareOf(used, limit);
  const byOthers = isShared && own !== null ? shareOf(used - own, limit) : 0;
  return (
    <div className="meter small" role="group" aria-label={label}>
      <div className="row">
        <span className="grow clip muted">{label}</span>
        <span className="figure">
          {own === null ? 'unknown' : format(own)}
          {limit !== null && !isShared && ` / ${format(limit)}`}
        </span>
      </div>
      <div className="meter-track">
        <div className="muted" style={{ width: `${byOthers * 100}%` }} />
        <div
          className={share >= NEARLY_FULL ? 'attention' : 'running'}
          style={{ width: `${(share - byOthers) * 100}%` }}
        />
      </div>
      {notes
        .filter((note) => note !== false)
        .map((note) => (
          <p key={note} className="figure muted">
            {note}
          </p>
        ))}
      {limit !== null && (isShared || own === null) && (
        <p className="figure muted">
          {format(Math.max(0, limit - used))} left of {format(limit)}
        </p>
      )}
    </div>
  );
}

/**
 * The run's own figures. The limits span the manager's session, so where it has other runs they say what is left.
 * Tokens get a meter only where they may stop the run before its cost does.
 */
function Meters({ run }: { run: RunView }) {
  const { usage, admiral, leaderCount: slots } = run;
  const total = sumOfSpends([usage, admiral]);
  const { limits, used, priced } = run.allowance;
  const isShared = used.leaders > slots;
  const showsCost = priced || limits.budgetUsd !== null;
  const showsTokens =
    !priced ||
    total.usd === null ||
    shareOf(used.spend.tokens, limits.budgetTokens) > shareOf(used.usd, limits.budgetUsd);
  return (
    <div className="meters" title={`This run: ${formatRunSpend(run)}`}>
      <Meter
        label="Leaders"
        own={slots}
        used={used.leaders}
        limit={limits.maxTotalLeaders}
        isShared={isShared}
        format={formatNumber}
      />
      {showsTokens && (
        <Meter
          label="Their tokens"
          own={usage.tokens}
          used={used.spend.tokens}
          limit={limits.budgetTokens}
          isShared={isShared}
          format={formatTokens}
          notes={[usage.estimated && 'estimated']}
        />
      )}
      {showsCost && (
        <Meter
          label="Cost"
          own={priced ? knownUsdOf(total) : null}
          used={used.usd}
          limit={limits.budgetUsd}
          isShared={isShared}
          format={formatUsd}
          notes={[
            priced && total.usd === null && 'plus calls of unknown price',
            total.assumed ? 'at an assumed price' : total.estimated && 'estimated',
          ]}
        />
      )}
    </div>
  );
}
