import type { Need } from '../../shared/needs.ts';
import type { MenuCommand } from '../../shared/window.ts';
import { openNeed } from '../navigation/destinations.ts';
import { COMPOSER_ID, focusComposer } from '../navigation/focus.ts';
import { openOverlay, showView, VIEWS } from '../navigation/route.ts';
import { startNewSession } from '../sessions/choices.ts';
import { TERMINAL_LETTER, toggleDock } from '../terminals/dock-state.ts';
import { openRewind } from '../transcript/rewind-dialog.tsx';
import { attempt } from '../ui/toasts.tsx';

export interface Action {
  label: string;
  detail?: string;
  /** The key that does it together with Ctrl, or ⌘ on a Mac. */
  letter?: string;
  /** Where the native menu has an action with a shortcut, if not under Go. */
  menu?: MenuCommand['menu'];
  onSelect: () => void;
}

export const PALETTE_LETTER = 'k';

export function openPalette(): void {
  openOverlay({ kind: 'palette' });
}

function writeMessage(): void {
  if (!document.getElementById(COMPOSER_ID)) showView('conversation');
  focusComposer();
}

/** The actions that have a shortcut. The palette lists them, which is where people learn the keys. */
export function shortcutActions([oldest]: Need[]): Action[] {
  return [
    ...VIEWS.map(({ view, label }, index) => ({ label, letter: String(index + 1), onSelect: () => showView(view) })),
    { label: 'New session', letter: 'n', menu: 'File', onSelect: startNewSession },
    { label: 'Terminal', letter: TERMINAL_LETTER, onSelect: toggleDock },
    { label: 'Search sessions, results and mail', letter: 'f', onSelect: () => openOverlay({ kind: 'search' }) },
    { label: 'Write a message', letter: 'l', onSelect: writeMessage },
    { label: 'Rewind or fork…', letter: 'e', onSelect: () => openRewind() },
    {
      label: 'Open the next thing that needs you',
      letter: 'j',
      onSelect: () => (oldest ? attempt(openNeed(oldest)) : showView('needs')),
    },
    { label: 'Keyboard shortcuts', letter: '/', menu: 'Help', onSelect: () => openOverlay({ kind: 'shortcuts' }) },
  ];
}
