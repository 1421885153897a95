import { Exact } from './exact.tsx';
import './facts.css';

/** Named values that a person is about to approve. */
export function Facts({ facts, className = '' }: { facts: Record<string, string>; className?: string }) {
  return (
    <dl className="facts">
      {Object.entries(facts).map(([term, text]) => (
        <div key={term}>
          <dt className="muted">{term}</dt>
          <dd className={`verbatim ${className}`}>
            <Exact text={text} />
          </dd>
        </div>
      ))}
    </dl>
  );
}
