import { formatTokens, formatUsd } from '../../shared/format.ts';
import { formatTallyTokens, formatTallyUsd, type DayTally } from '../../shared/spend-report.ts';
import { dayName } from './day-name.ts';

/** The table by day has the same figures, for the keyboard and for a screen reader. */
export function DayChart({ days, measure }: { days: DayTally[]; measure: 'knownUsd' | 'tokens' }) {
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
