import { useEffect, useEffectEvent, useState } from 'react';
import { MAX_SEARCH_CHARACTERS } from '../../shared/inbox.ts';

const PAUSE_MS = 150;

interface Props {
  id?: string;
  label: string;
  value: string;
  onSearch: (text: string) => void;
}

/** A search reads every message, so it waits for a pause in the typing. */
export function SearchBox({ id, label, value, onSearch }: Props) {
  const [typed, setTyped] = useState<string | null>(null);
  const search = useEffectEvent((text: string) => {
    onSearch(text);
    setTyped(null);
  });
  useEffect(() => {
    if (typed === null) return undefined;
    const timer = setTimeout(() => search(typed), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <input
      id={id}
      type="search"
      className="input grow"
      aria-label={label}
      placeholder={label}
      spellCheck={false}
      maxLength={MAX_SEARCH_CHARACTERS}
      value={typed ?? value}
      onChange={(event) => setTyped(event.target.value)}
    />
  );
}
