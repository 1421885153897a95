import { use, useEffect } from 'react';
import { closeOverlay } from '../navigation/route.ts';
import { Dialog } from '../ui/dialog.tsx';
import { hasCommandKey, withCommandKey } from '../ui/shortcut.tsx';
import { NeedsContext } from '../workspaces/workspace-context.ts';
import { openPalette, PALETTE_LETTER, shortcutActions } from './actions.ts';
import './shortcuts.css';

export function useShortcuts(): void {
  const needs = use(NeedsContext);
  useEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      // A shortcut must not sweep away a dialog with what was typed into it.
      if (!hasCommandKey(event) || document.querySelector('[role="dialog"]')) return;
      const letter = event.key.toLowerCase();
      const act =
        letter === PALETTE_LETTER
          ? openPalette
          : shortcutActions(needs).find((action) => action.letter === letter)?.onSelect;
      if (!act) return;
      event.preventDefault();
      act();
    }
    window.addEventListener('keydown', onKeyDown);
    return () => window.removeEventListener('keydown', onKeyDown);
  }, [needs]);
}

type Row = [does: string, keys: string];

const IN_VIEWS: Record<string, Row[]> = {
  Terminal: [
    ['Complete', 'Tab'],
    ['Leave it open', 'Shift Tab'],
    ['Copy, or cancel the line', 'Ctrl C'],
  ],
  Composer: [
    ['Send', 'Enter'],
    ['New line', 'Shift Enter'],
    ['Bring back the last message', '↑'],
    ['Name a file', '@'],
    ['Run a command in the shell', '$'],
    ['Choose an agent or a model', '/'],
  ],
  Changes: [
    ['Next or previous line', 'J, K'],
    ['Next or previous change', 'N, P'],
    ['Next or previous file', '], ['],
    ['Comment on the line', 'C'],
    ['Filter', '/'],
    ['Apply the file', withCommandKey('Enter')],
    ['Discard the file', 'Delete'],
    ['Apply the hunk', 'Shift+A'],
    ['Discard the hunk', 'Shift+D'],
  ],
  Inbox: [
    ['Next or previous thread', 'J, K'],
    ['Reply', 'R'],
    ['Ack the thread', 'A'],
    ['Mailboxes', 'M'],
    ['Search', '/'],
    ['New mail', 'N'],
  ],
};

export function ShortcutsDialog() {
  const anywhere: Row[] = [
    ['Command palette', withCommandKey(PALETTE_LETTER)],
    ...shortcutActions([]).flatMap(({ label, letter }): Row[] => (letter ? [[label, withCommandKey(letter)]] : [])),
    ['Open a folder', withCommandKey('o')],
  ];
  return (
    <Dialog
      wide
      title="Keyboard shortcuts"
      description="The command palette has everything else."
      onClose={closeOverlay}
    >
      <div className="dialog-body" tabIndex={0}>
        <div className="shortcuts">
          {Object.entries({ Anywhere: anywhere, ...IN_VIEWS }).map(([heading, rows]) => (
            <section key={heading}>
              <h3 className="caption">{heading}</h3>
              <dl>
                {rows.map(([does, keys]) => (
                  <div key={does} className="row">
                    <dt className="grow">{does}</dt>
                    <dd>
                      <kbd>{keys}</kbd>
                    </dd>
                  </div>
                ))}
              </dl>
            </section>
          ))}
        </div>
      </div>
    </Dialog>
  );
}
