import { Repeat } from 'lucide-react';
import type { RunView } from '../../shared/runs.ts';
import { keepInView } from '../ui/keep-in-view.ts';
import { RoundIcon } from './round-icon.tsx';
import { roundName } from './wording.ts';
import './rail.css';

interface Props {
  run: RunView;
  shown: number | undefined;
  onShow: (position: number) => void;
}

export function RoundRail({ run, shown, onShow }: Props) {
  return (
    <ol className="rail" aria-label="Rounds">
      {run.rail.map(({ position, id, pass, status, note }) => (
        <li key={position}>
          <button
            type="button"
            ref={position === shown ? keepInView : undefined}
            className="rail-stop"
            title={`${roundName(id, pass)}: ${note}`}
            data-status={status}
            aria-current={position === shown}
            onClick={() => onShow(position)}
          >
            <span className="row">
              <RoundIcon status={status} runStatus={run.status} />
              <strong className="clip">{id}</strong>
              {pass > 0 && <Repeat className="muted" role="img" aria-label={`repeat ${pass}`} />}
            </span>
            <span className="clip muted small">{status === 'skipped' ? status : note}</span>
          </button>
        </li>
      ))}
    </ol>
  );
}
