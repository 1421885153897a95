import { ChevronDown, ChevronRight } from 'lucide-react';
import { useState } from 'react';
import type { Hold } from '../../shared/steering.ts';
import type { RoundOutline, WorkflowOutline } from '../../shared/workflows.ts';
import { Exact, Facts } from '../ui/facts.tsx';
import './review.css';
import { StaffingFields, type ChooseRound } from './staffing.tsx';

/** What a review adds to the table. */
interface Reviewing {
  /** The round that approving starts, and its exact count of leaders. */
  firstRound: string;
  firstRoundLeaders: number;
  onChoose: ChooseRound;
  hold: Hold;
  onHold: (hold: Hold) => void;
}

interface Props {
  outline: WorkflowOutline;
  review?: Reviewing | undefined;
}

function RoundRow({ outline, review, round }: Props & { round: RoundOutline }) {
  // Nobody has read a draft before, so its briefs start open.
  const [open, setOpen] = useState(outline.scope === 'draft');
  const starting = review?.firstRound === round.id ? review.firstRoundLeaders : undefined;
  return (
    <>
      <tr>
        <th scope="row">
          <strong>
            {outline.rounds.indexOf(round) + 1} {round.id}
          </strong>{' '}
          {starting !== undefined && <span className="pill running">starts now</span>}{' '}
          {round.repeats && <span className="pill">repeats</span>}
        </th>
        <td>{round.profile}</td>
        {review && (
          <td>
            {round.staffing && <StaffingFields round={round} staffing={round.staffing} onChoose={review.onChoose} />}
          </td>
        )}
        <td>{starting || round.leaders}</td>
        {review && (
          <td className="hold-after">
            <HoldAfter id={round.id} rounds={outline.rounds} {...review} />
          </td>
        )}
        <td>
          <button
            type="button"
            className="link row"
            aria-label={`Brief of ${round.id}`}
            aria-expanded={open}
            onClick={() => setOpen(!open)}
          >
            Brief {open ? <ChevronDown /> : <ChevronRight />}
          </button>
        </td>
      </tr>
      {open && (
        <tr className="brief-row">
          <td colSpan={review ? 6 : 4}>
            <p className="muted small">
              {round.title} · {round.type} · over <code>{round.over}</code>
            </p>
            <pre>
              <Exact text={round.brief} />
            </pre>
          </td>
        </tr>
      )}
    </>
  );
}

function HoldAfter({ id, rounds, hold, onHold }: Reviewing & { id: string; rounds: RoundOutline[] }) {
  // The last round has a checkpoint after it only if the workflow repeats, and holding at each one covers that.
  const ids = rounds.slice(0, -1).map((round) => round.id);
  const isHeld = (one: string) => (Array.isArray(hold) ? hold.includes(one) : hold);
  const toggle = () => onHold(ids.filter((other) => isHeld(other) !== (other === id)));
  return (
    ids.includes(id) && <input type="checkbox" aria-label={`Hold after ${id}`} checked={isHeld(id)} onChange={toggle} />
  );
}

/** Each profile once. One that may do more in some rounds than in others is named with its rounds. */
function powersOf(rounds: RoundOutline[]): Record<string, string> {
  const entries = [...Map.groupBy(rounds, ({ profile }) => profile)].flatMap(([profile, own]) => {
    const byPowers = Map.groupBy(own, ({ may }) => may);
    return [...byPowers].map(([may, some]) => {
      const where = byPowers.size > 1 ? ` in ${some.map(({ id }) => id).join(', ')}` : '';
      return [`${profile}${where} may`, may] as const;
    });
  });
  return Object.fromEntries(entries);
}

/** Briefs are shown as typed: Markdown could hide words from the person that the model would still read. */
export function RoundsTable({ outline, review }: Props) {
  return (
    <div className="stack tight">
      <div className="small">
        <Facts facts={powersOf(outline.rounds)} />
      </div>
      <table className="rounds-table" aria-label="Rounds">
        <thead>
          <tr>
            <th>Round</th>
            <th>Profile</th>
            {review && <th>Model and effort</th>}
            <th>Leaders</th>
            {review && <th className="hold-after">{outline.rounds.length > 1 && 'Hold after'}</th>}
            <td />
          </tr>
        </thead>
        <tbody>
          {outline.rounds.map((round) => (
            <RoundRow key={round.id} outline={outline} review={review} round={round} />
          ))}
        </tbody>
      </table>
      {outline.repeat && <p className="muted small">{outline.repeat}</p>}
      {outline.synthesis && (
        <details className="synthesis-brief" open={outline.scope === 'draft'}>
          <summary className="muted small">How the results are summed up</summary>
          <pre>
            <Exact text={outline.synthesis} />
          </pre>
        </details>
      )}
    </div>
  );
}
