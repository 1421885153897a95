import { describeHold, type Hold } from '../../shared/steering.ts';
import type { RoundOutline } from '../../shared/workflows.ts';

interface Props {
  rounds: RoundOutline[];
  hold: Hold;
  onChange: (hold: Hold) => void;
}

export function HoldChoice({ rounds, hold, onChange }: Props) {
  // The last round has a checkpoint after it only if the workflow repeats, and holding at each one covers that.
  const ids = rounds.slice(0, -1).map(({ id }) => id);
  const isHeld = (id: string) => (Array.isArray(hold) ? hold.includes(id) : hold);
  const toggle = (id: string) => onChange(ids.filter((other) => isHeld(other) !== (other === id)));
  return (
    <div className="grow">
      <label className="row">
        <input type="checkbox" checked={hold === true} onChange={(event) => onChange(event.target.checked)} />
        Hold at each checkpoint for me
      </label>
      {ids.length > 1 && (
        <div className="row wrap small" role="group" aria-label="Hold only after">
          <span className="muted">Or only after</span>
          {ids.map((id) => (
            <label key={id} className="row">
              <input type="checkbox" checked={isHeld(id)} onChange={() => toggle(id)} />
              {id}
            </label>
          ))}
        </div>
      )}
      <p className="muted small">Approving starts round 1 only. {describeHold(hold)}</p>
    </div>
  );
}
