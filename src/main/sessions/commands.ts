import { messageOf } from '../../shared/errors.ts';
import type { Need } from '../../shared/needs.ts';
import type { ScriptOutput } from '../../shared/sessions.ts';
import { MAX_LINE_CHARACTERS } from '../../shared/terminals.ts';
import { openNeeds } from '../core/approvals/needs.ts';
import { textRow } from '../platform/database/columns.ts';
import { whyUnwritable } from '../platform/database/errors.ts';
import type { Store } from '../platform/database/store.ts';
import { appendLine, eventsBefore, markLine } from './events.ts';
import { finishIfSettled } from './finish.ts';
import { clearJournal, Journal, needsAskedBy } from './journal.ts';
import { presenceOf } from './leases.ts';
import { runScript, type FinishedScript, type ScriptServices } from './scripts.ts';
import { getSession, limitedTo } from './session.ts';
import { commandKey, pendingInputs, removeInput, type PendingInput } from './turns.ts';
import type { Using } from './services.ts';

const HISTORY_LENGTH = 500;
const RECENT_EVENTS = 100;

const INTERRUPTED =
  'Interrupted: Quarterdeck stopped while this line ran, and it was not run again. Its file changes were dropped, ' +
  'but programs that it had already called may have taken effect.\n';
const NOT_RUN = 'Not run: Quarterdeck stopped before this line began.\n';

/**
 * Runs a `$` line. An agent waits for its line, so that is resumed like any script. A person may be gone, and cannot know
 * what a late or second run would do, so their line is reported instead if the process that took it or began it has ended.
 */
export async function runLine(
  services: ScriptServices & Using<'configurationOf'>,
  input: PendingInput,
  signal: AbortSignal,
): Promise<void> {
  const { store } = services;
  const begun = input.origin === 'person' ? store.transaction(() => begin(store, input)) : input;
  if (begun) await runCommand(services, begun, signal);
}

function begin(store: Store, { id, sessionId }: PendingInput): PendingInput | undefined {
  const presence = presenceOf(store);
  const isOrphan = ({ typedInto, begunBy = presence.id }: PendingInput) =>
    begunBy !== presence.id || typedInto === undefined || !presence.isAlive(typedInto);
  const lines = pendingInputs(store, sessionId, 'command').filter(({ origin }) => origin === 'person');
  for (const line of lines.filter(isOrphan)) report(store, line);
  // It is gone if it was one of those, or was cancelled just now.
  const line = pendingInputs(store, sessionId, 'command').find((other) => other.id === id);
  if (!line) return undefined;
  const start = line.start ?? markLine(store, line) ?? null;
  const sql = "UPDATE inputs SET body = json_set(body, '$.begunBy', ?, '$.start', json(?)) WHERE id = ?";
  store.run(sql, presence.id, JSON.stringify(start), id);
  return { ...line, start };
}

function report(store: Store, line: PendingInput): void {
  const { id: inputId, sessionId, typedInto, begunBy } = line;
  const key = commandKey(inputId);
  // Version 0.1.0 did not note whether a line had begun.
  const hasBegun = begunBy !== undefined || typedInto === undefined;
  const stderr = hasBegun ? INTERRUPTED + new Journal(store, sessionId, key).account() : NOT_RUN;
  removeInput(store, inputId);
  clearJournal(store, sessionId, key);
  appendLine(store, line, { stdout: '', stderr, exitCode: 130, lines: 0 });
}

/** The lines that were interrupted or dropped since the session last finished one, each with what became of it. */
export function interruptedLines(store: Store, sessionId: string): string[] {
  const lines = eventsBefore(store, sessionId, Number.MAX_SAFE_INTEGER, RECENT_EVENTS).filter(
    (event) => event.kind === 'command',
  );
  const finished = lines.findLastIndex(
    ({ output: { stderr } }) => !stderr.startsWith(INTERRUPTED) && stderr !== NOT_RUN,
  );
  return lines.slice(finished + 1).map(({ script, output }) => `$ ${script}\n${output.stderr.trimEnd()}`);
}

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

/** Runs a `$` line at once, whatever the session's turn is doing. The agent sees it with its next model call. */
async function runCommand(
  services: ScriptServices & Using<'configurationOf'>,
  input: PendingInput,
  signal: AbortSignal,
): Promise<void> {
  const { store } = services;
  const { id, sessionId, origin, text, stdin = '', isOwnShell } = input;
  const record = (output: ScriptOutput, finished?: FinishedScript) =>
    store.transaction(() => {
      if (!removeInput(store, id)) return;
      if (!finished) clearJournal(store, sessionId, commandKey(id));
      appendLine(store, input, output, () => finished?.commit());
      if (output.exitCode === 0) finishIfSettled(store, sessionId);
    });

  try {
    const session = limitedTo(getSession(store, sessionId), input.grants);
    const configuration = services.configurationOf(session.workspace);
    const finished = await runScript(
      services,
      session,
      { key: commandKey(id), inputId: id, text, stdin, origin, isOwnShell, configuration },
      signal,
    );
    record(finished.output, finished);
  } catch (error) {
    if (whyUnwritable(error)) throw error;
    if (!signal.aborted) record({ stdout: '', stderr: `${messageOf(error)}\n`, exitCode: 1, lines: 0 });
  }
}
