import { createContext, use } from 'react';
import { openOverlay } from '../navigation/route.ts';
import { parseLocation } from './location.ts';

/** The session through whose eyes files are read, with its staged changes and its /tmp. */
export const ReaderContext = createContext<string | null>(null);

export function FileLink({ location, label = location }: { location: string; label?: string }) {
  const sessionId = use(ReaderContext);
  if (!sessionId) return <code>{label}</code>;
  return (
    <a
      href="#file"
      title={label === location ? undefined : location}
      className="link mono"
      onClick={(event) => {
        event.preventDefault();
        openOverlay({ kind: 'file', sessionId, ...parseLocation(location) });
      }}
    >
      {label}
    </a>
  );
}
