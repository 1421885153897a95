import { MAX_LINE_CHARACTERS } from '../../shared/terminals.ts';
import type { Need } from '../../shared/needs.ts';
import { openNeeds } from '../approvals/needs.ts';
import { textRow } from '../store/columns.ts';
import type { Store } from '../store/store.ts';
import { commandKey } from './inputs.ts';
import { needsAskedBy } from './journal-entries.ts';

const HISTORY_LENGTH = 500;

/** The `$` lines that a person has run in any session of a workspace, oldest first. */
export function typedLines(store: Store, workspace: string): string[] {
  const lines = store.all(
    textRow,
    `SELECT body ->> 'script' AS text FROM events INDEXED BY events_commands JOIN sessions ON sessions.id = session_id
     WHERE kind = 'command' AND workspace = ? AND body ->> 'origin' = 'person' AND length(text) <= ?
     ORDER BY events.id DESC LIMIT ?`,
    workspace,
    MAX_LINE_CHARACTERS,
    HISTORY_LENGTH,
  );
  return [...new Set(lines)].reverse();
}

/** The question or approval that a `$` line waits on. */
export function needOfLine(store: Store, sessionId: string, inputId: number): Need | undefined {
  const [needId] = needsAskedBy(store, sessionId, commandKey(inputId));
  return needId === undefined ? undefined : openNeeds(store).find(({ id }) => id === needId);
}
