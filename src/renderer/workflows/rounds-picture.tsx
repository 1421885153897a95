import { Layers, Repeat, User } from 'lucide-react';
import type { RoundOutline } from '../../shared/workflows.ts';
import '../runs/rail.css';

export function RoundsPicture({ rounds }: { rounds: RoundOutline[] }) {
  return (
    <ol className="rail" aria-label="The rounds in order">
      {rounds.map(({ id, type, over, repeats }) => (
        <li key={id}>
          <div className="rail-stop" title={over}>
            <span className="row">
              {over.startsWith('each') ? <Layers className="muted" /> : <User className="muted" />}
              <strong className="clip">{id}</strong>
              {repeats && <Repeat className="muted" role="img" aria-label="repeats" />}
            </span>
            <span className="clip muted small">{type}</span>
          </div>
        </li>
      ))}
    </ol>
  );
}
