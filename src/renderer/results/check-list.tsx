import { isIncomplete, isOutdated, type Check as Result } from '../../shared/checks.ts';
import { CopyableText } from '../ui/copy.tsx';
import { labelOf, toneOfOutcome } from './result-shapes.ts';
import './results.css';

type Check = Result & { stale?: boolean };

/** Each command with its exit code. The output of one that did not pass is open from the start. */
export function CheckList({ checks, open = true }: { checks: Check[]; open?: boolean }) {
  return (
    <ul className="stack tight" aria-label="Checks">
      {checks.map((check) => (
        <li key={check.command}>
          <CheckRow check={check} open={open} />
        </li>
      ))}
    </ul>
  );
}

function CheckRow({ check, open }: { check: Check; open: boolean }) {
  const { command, outcome, exit_code, output } = check;
  const isOld = isOutdated(check);
  return (
    <details className="check" open={open && outcome !== 'passed' && !isOld}>
      <summary>
        <span className={`pill ${isOld ? 'attention' : toneOfOutcome(outcome)}`}>
          {isOld ? 'outdated' : isIncomplete(check) ? 'incomplete' : labelOf(outcome)}
        </span>{' '}
        <code>{command}</code> {exit_code !== null && <span className="muted figure">exit {exit_code}</span>}
      </summary>
      {output ? <CopyableText what="the output" text={output} /> : <pre>It printed nothing.</pre>}
    </details>
  );
}
