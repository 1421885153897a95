import { ChevronDown, ChevronRight } from 'lucide-react';
import { useState } from 'react';
import type { RoundOutline, WorkflowOutline } from '../../shared/workflows.ts';
import { Exact } from '../ui/facts.tsx';
import './review.css';
import { StaffingFields, type ChooseRound } from './staffing.tsx';

interface RowProps {
  round: RoundOutline;
  number: number;
  /** The exact count, for the round that approving starts. */
  starting: number | undefined;
  onChoose: ChooseRound | undefined;
  /** Nobody has read a draft before, so its briefs start open. */
  isDraft: boolean;
}

function RoundRow({ round, number, starting, isDraft, onChoose }: RowProps) {
  const [open, setOpen] = useState(isDraft);
  return (
    <>
      <tr>
        <th scope="row">
          <strong>
            {number} {round.id}
          </strong>{' '}
          {starting !== undefined && <span className="pill running">starts now</span>}{' '}
          {round.repeats && <span className="pill">repeats</span>}
        </th>
        <td>{round.profile}</td>
        <td>{round.may}</td>
        {onChoose && (
          <td>{round.staffing && <StaffingFields round={round} staffing={round.staffing} onChoose={onChoose} />}</td>
        )}
        <td>{starting ?? round.leaders}</td>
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
          <td colSpan={onChoose ? 6 : 5}>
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

/** Briefs are shown as typed: Markdown could hide words from the person that the model would still read. */
export function RoundsTable({
  outline,
  firstRound,
  firstRoundLeaders,
  onChoose,
}: {
  onChoose?: ChooseRound;
  outline: WorkflowOutline;
  firstRound?: string;
  firstRoundLeaders?: number;
}) {
  return (
    <div className="stack tight">
      <table className="rounds-table" aria-label="Rounds">
        <thead>
          <tr>
            <th>Round</th>
            <th>Profile</th>
            <th>May</th>
            {onChoose && <th>Model and effort</th>}
            <th colSpan={2}>Leaders</th>
          </tr>
        </thead>
        <tbody>
          {outline.rounds.map((round, index) => (
            <RoundRow
              key={round.id}
              round={round}
              isDraft={outline.scope === 'draft'}
              number={index + 1}
              onChoose={onChoose}
              starting={round.id === firstRound ? firstRoundLeaders : undefined}
            />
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
