import { spellOut } from '../../shared/unseen.ts';
import { keepInView } from '../ui/keep-in-view.ts';
import type { Suggestion } from './slash-commands.ts';

export const SUGGESTIONS_ID = 'suggestions';

interface Props {
  suggestions: Suggestion[];
  active: number;
  onChoose: (line: string) => void;
}

export function SuggestionList({ suggestions, active, onChoose }: Props) {
  return (
    <div id={SUGGESTIONS_ID} className="menu suggestions" role="listbox" aria-label="Suggestions">
      {suggestions.map(({ line, detail }, index) => (
        <div
          key={line}
          id={`${SUGGESTIONS_ID}-${index}`}
          ref={index === active ? keepInView : undefined}
          className="menu-item"
          role="option"
          tabIndex={-1}
          aria-selected={index === active}
          onMouseDown={(event) => {
            // The caret stays in the composer.
            event.preventDefault();
            onChoose(line);
          }}
        >
          <span className="mono">{spellOut(line)}</span>
          <span className="clip muted small">{detail}</span>
        </div>
      ))}
    </div>
  );
}
