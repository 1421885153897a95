import { Coins } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { formatNumber, formatTokens, formatUsd, plural } from '../../shared/format.ts';
import {
  ASSUMED_NOTE,
  DEFAULT_SPEND_DAYS,
  ESTIMATE_NOTE,
  formatTallyTokens,
  formatTallyUsd,
  UNPRICED_NOTE,
  type DayTally,
  type ModelTally,
  type SpendReport,
  type Tally,
} from '../../shared/spend-report.ts';
import { useQuery } from '../engine/use-query.ts';
import { Choices } from '../ui/choices.tsx';
import { Failure } from '../ui/notice.tsx';
import { Empty, Page } from '../ui/page.tsx';
import './spend.css';

const PERIODS = [7, DEFAULT_SPEND_DAYS, 90, 365].map((days) => ({ value: String(days), label: plural(days, 'day') }));

function Report({ report: { total, models, days } }: { report: SpendReport }) {
  if (total.calls === 0) {
    return (
      <Empty icon={Coins} title={`Nothing spent in ${plural(days.length, 'day')}`}>
        Send a message or run a workflow, and its model calls are counted here. Rehearsals cost nothing.
      </Empty>
    );
  }
  return (
    <>
      <div>
        <p className="spend-total">
          {total.usd === null && total.knownUsd === 0 ? 'Cost unknown' : formatTallyUsd(total)}
        </p>
        <p className="muted">
          {formatTallyTokens(total)} tokens in {plural(total.calls, 'call')}, over every workspace
        </p>
      </div>
      <DayChart days={days} measure={total.knownUsd > 0 ? 'knownUsd' : 'tokens'} />
      <div className="muted small">
        {total.estimated && <p>{ESTIMATE_NOTE}</p>}
        {total.assumed && <p>{ASSUMED_NOTE}</p>}
        {total.usd === null && (
          <p>
            {formatTokens(total.unpricedTokens)} tokens have no known price. {UNPRICED_NOTE}
          </p>
        )}
      </div>
      <ModelTable models={models} />
      <DayTable days={days} />
    </>
  );
}

export function SpendView() {
  const [period, setPeriod] = useState(String(DEFAULT_SPEND_DAYS));
  const { data: report, error } = useQuery('spend.report', { days: Number(period) }, 'disk');
  return (
    <Page title="Spend">
      <div className="stack spend">
        <Choices legend="The last" options={PERIODS} value={period} onChange={setPeriod} />
        {report ? <Report report={report} /> : <Failure message={error} />}
      </div>
    </Page>
  );
}

/** The table by day has the same figures, for the keyboard and for a screen reader. */
function DayChart({ days, measure }: { days: DayTally[]; measure: 'knownUsd' | 'tokens' }) {
  const highest = Math.max(...days.map((day) => day[measure]));
  const [name, format] =
    measure === 'tokens'
      ? ['Tokens', formatTokens]
      : [days.some(({ usd }) => usd === null) ? 'Known cost' : 'Cost', formatUsd];
  const first = days.at(-1);
  return (
    <figure className="card stack tight">
      <figcaption className="row small muted">
        <span className="grow">{name} by day</span>
        <span className="figure">highest {format(highest)}</span>
      </figcaption>
      <div className="spend-bars" aria-hidden>
        {days.toReversed().map((day) => (
          <div key={day.day} title={`${dayName(day.day)}\n${formatTallyTokens(day)} tokens · ${formatTallyUsd(day)}`}>
            {day.calls > 0 && <div style={{ height: `${(day[measure] / highest) * 100}%` }} />}
          </div>
        ))}
      </div>
      <div className="row small muted" aria-hidden>
        <span className="grow">{first && dayName(first.day)}</span>
        Today
      </div>
    </figure>
  );
}

const PARTS = { weekday: 'short', month: 'short', day: 'numeric' } as const;
const THIS_YEAR = new Intl.DateTimeFormat(undefined, PARTS);
const OTHER_YEAR = new Intl.DateTimeFormat(undefined, { ...PARTS, year: 'numeric' });

/** With a time of day, a date is read as local. */
function dayName(day: string): string {
  const date = new Date(`${day}T12:00`);
  return (date.getFullYear() === new Date().getFullYear() ? THIS_YEAR : OTHER_YEAR).format(date);
}

const COLUMNS: Record<string, (tally: Tally) => string> = {
  Calls: ({ calls }) => formatNumber(calls),
  Input: ({ input }) => formatTokens(input),
  'Cache write': ({ cacheWrite }) => formatTokens(cacheWrite),
  'Cache read': ({ cacheRead }) => formatTokens(cacheRead),
  Output: ({ output }) => formatTokens(output),
  Tokens: formatTallyTokens,
  Cost: formatTallyUsd,
};

function Table({ by, children }: { by: string; children: ReactNode }) {
  return (
    <table className="tallies" aria-label={by}>
      <thead>
        <tr>
          {[by, ...Object.keys(COLUMNS)].map((name) => (
            <th key={name}>{name}</th>
          ))}
        </tr>
      </thead>
      {children}
    </table>
  );
}

function Row({ name, tally, isPart = false }: { name: string; tally: Tally; isPart?: boolean }) {
  return (
    <tr className={isPart ? 'part muted' : undefined}>
      <th scope="row">{name}</th>
      {Object.entries(COLUMNS).map(([column, format]) => (
        <td key={column}>{format(tally)}</td>
      ))}
    </tr>
  );
}

function ModelTable({ models }: { models: ModelTally[] }) {
  return (
    <Table by="By model">
      <tbody>
        {models.map((tally) => (
          <Row key={tally.model} name={tally.model} tally={tally} />
        ))}
      </tbody>
    </Table>
  );
}

function DayTable({ days }: { days: DayTally[] }) {
  return (
    <Table by="By day">
      {days
        .filter(({ calls }) => calls > 0)
        .map((day) => (
          <tbody key={day.day}>
            <Row name={dayName(day.day)} tally={day} />
            {day.models.map((tally) => (
              <Row key={tally.model} name={tally.model} tally={tally} isPart />
            ))}
          </tbody>
        ))}
    </Table>
  );
}
