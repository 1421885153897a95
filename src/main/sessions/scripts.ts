import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { bashInputSchema, type ToolCall } from '../../shared/conversation.ts';
import type { ScriptOutput } from '../../shared/sessions.ts';
import { unlessThrown } from '../../shared/errors.ts';
import { SandboxUnavailable } from '../tools/real-shell/sandbox.ts';
import { saveGitState } from '../tools/real-shell/session-files.ts';
import type { ToolDefinition } from '../core/models/endpoint.ts';
import { cutOutput } from '../tools/shell/cut-output.ts';
import { ShellDied } from '../tools/shell/portable/shell-thread.ts';
import { INITIAL_SHELL_STATE, shellStateSchema, type ShellState } from '../tools/shell/shell-state.ts';
import { jsonColumn } from '../platform/database/columns.ts';
import type { Store } from '../platform/database/store.ts';
import { followFolder } from '../core/files/follow.ts';
import { holdView } from '../core/files/layers.ts';
import { commitChanges } from '../core/files/stage.ts';
import { announceInstructions } from './conventions.ts';
import { watchForEdits } from './edit-news.ts';
import { clearJournal } from './journal.ts';
import { maskerFor, withMaskedOutput } from './masking.ts';
import { fitChanges } from './script-changes.ts';
import { viewOf, type Session } from './session.ts';
import { runInShell, type Script } from './shells.ts';
import type { Using } from './services.ts';

export const BASH_TOOL: ToolDefinition = {
  name: 'bash',
  description: 'Run a bash script in your shell. Returns its output, with stderr and a non-zero exit code marked.',
  parameters: {
    type: 'object',
    properties: {
      script: { type: 'string', description: 'The script. It may have many lines.' },
      stdin: { type: 'string', description: "Text for the script's standard input." },
    },
    required: ['script'],
  },
};

/** What to run, or what to tell the model so that its next try works. */
export function readBashCall(
  call: ToolCall,
  isCutOff: boolean,
): { script: string; stdin: string } | { problem: string } {
  // Some servers close the JSON of a call that was cut off, and half a script must not run.
  if (isCutOff) return { problem: 'This call was cut off by the output limit. Nothing ran. Send it in smaller parts.' };
  if (call.name !== BASH_TOOL.name) {
    return {
      problem: `There is no tool "${call.name}". The only tool is bash; programs are commands inside its script.`,
    };
  }
  const value = unlessThrown((): unknown => JSON.parse(call.arguments));
  if (value === undefined) return { problem: 'The arguments were not valid JSON. Nothing ran. Send {"script": "…"}.' };
  const input = bashInputSchema.safeParse(value);
  if (!input.success) return { problem: `Nothing ran. bash takes {"script": "…"}.\n${z.prettifyError(input.error)}` };
  return { script: input.data.script, stdin: input.data.stdin ?? '' };
}

export type ScriptServices = Using<
  'store' | 'sandbox' | 'hasCommandRules' | 'pool' | 'outputs' | 'programsOf' | 'mountsOf'
>;

export interface FinishedScript {
  output: ScriptOutput;
  endsTurn: boolean;
  /** Stores the file changes and the shell's state. Belongs in the transaction that stores the output. */
  commit(): void;
}

/**
 * Nothing but its journalled program calls is stored until `commit`, so one whose worker dies can have a second try.
 * So can one that finds no sandbox, and it then gets the portable shell.
 */
export function runScript(...job: Parameters<typeof tryScript>): Promise<FinishedScript> {
  return tryScript(...job).catch((error: unknown) => {
    if (error instanceof ShellDied || error instanceof SandboxUnavailable) return tryScript(...job);
    throw error;
  });
}

async function tryScript(
  services: ScriptServices,
  session: Session,
  script: Script,
  signal: AbortSignal,
): Promise<FinishedScript> {
  const { store } = services;
  const sessionId = session.id;
  const view = viewOf(session, script.configuration.settings.allowedSecrets);
  const masker = await maskerFor(store, view, signal, script.text);
  followFolder(store, view);
  holdView(store, view);
  watchForEdits(store, view, masker);
  const state = shellStateOf(store, sessionId);
  const live = services.outputs.open(sessionId, script.inputId ?? null, masker);
  const attempt = { session, script, view, state, masker, showOutput: live.append };
  const { endsTurn, gitEdits, ...result } = await runInShell(services, attempt, signal).finally(live.close);

  // The person may have saved a new secret while the script ran.
  const latest = await maskerFor(store, view, signal, script.text);
  const { result: fitted, isDropped, remember } = await fitChanges(store, session, view, script, result, latest);

  const { output, changes: outputFiles } = cutOutput(withMaskedOutput(latest, fitted), script.key);
  const commit = () => {
    remember(() => commitChanges(store, view, [...fitted.changes, ...outputFiles]));
    if (!isDropped) saveGitState(store, view.tmpLayerId, gitEdits);
    saveShellState(store, sessionId, state, result.state);
    clearJournal(store, sessionId, script.key);
    if (script.inputId !== undefined) return;
    const changed = fitted.changes.map(({ path }) => path);
    announceInstructions(store, session, { script: script.text, folders: [state.cwd, result.state.cwd], changed });
  };
  return { output, endsTurn: endsTurn && !isDropped, commit };
}

const stateRow = z.object({ state: jsonColumn(shellStateSchema) });

export function shellStateOf(store: Store, sessionId: string): ShellState {
  return (
    store.get(stateRow, 'SELECT state FROM shell_states WHERE session_id = ?', sessionId)?.state ?? INITIAL_SHELL_STATE
  );
}

/** An unchanged state is left alone, so that a long script does not undo a `cd` that the person typed meanwhile. */
function saveShellState(store: Store, sessionId: string, before: ShellState, after: ShellState): void {
  if (isDeepStrictEqual(before, after)) return;
  store.run('INSERT OR REPLACE INTO shell_states (session_id, state) VALUES (?, ?)', sessionId, JSON.stringify(after));
}
