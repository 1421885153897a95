import type { KeyboardEvent, MouseEvent } from 'react';

/** For a button whose place another takes at once: a double click or a held key would go on to press that one. */
export function deliberate(act: () => void) {
  return {
    onClick: ({ detail }: MouseEvent) => detail < 2 && act(),
    onKeyDown: (event: KeyboardEvent) => event.repeat && event.key === 'Enter' && event.preventDefault(),
  };
}
