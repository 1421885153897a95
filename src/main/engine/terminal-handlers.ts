import type { CommandsOf, Handlers } from '../../shared/commands.ts';
import { Refusal } from '../../shared/errors.ts';
import type { LineProgress, ShownStream } from '../../shared/terminals.ts';
import { readConventions } from '../core/conventions/conventions.ts';
import { interruptedLines, needOfLine, typedLines } from '../sessions/commands.ts';
import { commandOutput } from '../sessions/events.ts';
import { createTopLevelSession } from '../sessions/new-session.ts';
import { runScript, shellStateOf, type ScriptServices } from '../sessions/scripts.ts';
import { acceptsInput, findSession, getSession, sessionNamed, viewOf, type Session } from '../sessions/session.ts';
import { shellOf } from '../sessions/shell-choice.ts';
import { cancelCommands, pendingInputs, sendCommand } from '../sessions/turns.ts';
import { isUnfinished } from '../tools/shell/portable/interpreter/parser.ts';
import type { Store } from '../platform/database/store.ts';
import { readViewFile } from '../core/files/view-files.ts';
import type { Using } from '../sessions/services.ts';

const MAX_SHOWN_LINES = 10_000;
const MAX_SHOWN_CHARACTERS = 1_000_000;
const COMPLETION_TIMEOUT_MS = 5000;
const LIST_COMMANDS = 'compgen -A command';

/** By its id or its name. Undefined for a name that is free, but a mistyped id must not become a new session's name. */
function sessionCalled(store: Store, workspace: string, name: string): Session | undefined {
  const byId = findSession(store, name);
  const session = byId?.workspace === workspace ? byId : sessionNamed(store, workspace, name);
  if (!session && /^(?:s|run)-[\da-f]{11,13}$/.test(name))
    throw new Refusal(`There is no session ${name} in this workspace.`, { hint: '"chat list" shows them.' });
  return session;
}

export function terminalHandlers(
  services: ScriptServices & Using<'configurationOf'>,
): Handlers<CommandsOf<'terminals' | 'shell'>> {
  const { store } = services;
  return {
    'terminals.view'({ sessionId }) {
      const session = getSession(store, sessionId);
      const running = pendingInputs(store, sessionId, 'command').find(({ origin }) => origin === 'person');
      return {
        title: session.title,
        profile: session.profile,
        folder: shellStateOf(store, sessionId).cwd,
        refusal: refusalOf(store, session),
        running: running
          ? {
              inputId: running.id,
              script: running.text,
              isAsking: needOfLine(store, sessionId, running.id) !== undefined,
            }
          : null,
      };
    },

    'terminals.history': ({ workspace }) => typedLines(store, workspace),

    'terminals.isUnfinished': ({ script }) => isUnfinished(script),

    async 'terminals.commands'({ sessionId }) {
      const session = getSession(store, sessionId);
      const configuration = services.configurationOf(session.workspace);
      const script = { key: 'completion', text: LIST_COMMANDS, stdin: '', origin: 'person', configuration } as const;
      // Never committed, so it leaves no trace in the session.
      const { output } = await runScript(services, session, script, AbortSignal.timeout(COMPLETION_TIMEOUT_MS));
      return output.stdout.split('\n').filter((name) => name && !name.startsWith('__qd_'));
    },

    'terminals.run': ({ sessionId, script }) =>
      store.transaction(() => {
        checkTakesInput(store, sessionId);
        return { inputId: sendCommand(store, sessionId, { origin: 'person', text: script }) };
      }),

    'terminals.follow': ({ sessionId, inputId, needId }) =>
      store.until((): LineProgress | undefined => {
        const isRunning = pendingInputs(store, sessionId, 'command').some(({ id }) => id === inputId);
        if (!isRunning) return endOfLine(store, getSession(store, sessionId), inputId);
        const need = needOfLine(store, sessionId, inputId) ?? null;
        return need?.id === needId ? undefined : { kind: 'running', need };
      }),

    'terminals.output': ({ sessionId, inputId }) => services.outputs.of(sessionId, inputId),

    'terminals.interrupt': ({ sessionId }) => cancelCommands(store, sessionId),

    'shell.open'({ workspace, name }) {
      const configuration = services.configurationOf(workspace);
      const existing = () => (name === undefined ? undefined : sessionCalled(store, workspace, name));
      // Git lists the whole tree for these, which must not keep other processes from writing.
      if (!existing()) readConventions(configuration);
      return store.transaction(
        () => existing() ?? createTopLevelSession(store, configuration, { profile: 'coder' }, { name, title: name }),
      ).id;
    },

    async 'shell.choice'({ sessionId }) {
      const session = getSession(store, sessionId);
      await services.sandbox.check(session.workspace);
      return shellOf(services, session, services.configurationOf(session.workspace), { isOwnShell: true });
    },

    'shell.interrupted': ({ sessionId }) => interruptedLines(store, sessionId),

    'shell.run': ({ sessionId, script, stdin }) =>
      store.transaction(() => {
        checkTakesInput(store, sessionId);
        return { inputId: sendCommand(store, sessionId, { origin: 'person', text: script, stdin, isOwnShell: true }) };
      }),

    'shell.progress': ({ sessionId, inputId }) => ({
      hasEnded: commandOutput(store, getSession(store, sessionId).id, inputId) !== undefined,
      isAsking: needOfLine(store, sessionId, inputId) !== undefined,
    }),

    'shell.result'({ sessionId, inputId }) {
      const output = commandOutput(store, sessionId, inputId);
      if (!output) return null;
      const whole = (cut: string, file: string | undefined) =>
        file === undefined ? cut : wholeOutput(store, getSession(store, sessionId), file);
      const { stdout, stdoutFile, stderr, stderrFile, exitCode } = output;
      return { stdout: whole(stdout, stdoutFile), stderr: whole(stderr, stderrFile), exitCode };
    },
  };
}

function refusalOf(store: Store, session: Session): string | null {
  if (acceptsInput(store, session)) return null;
  return session.state === 'queued'
    ? 'This leader has not started. Its terminal takes input once it runs.'
    : 'This leader’s work has ended, and its run relies on the files as they are. Use its manager’s terminal.';
}

function checkTakesInput(store: Store, sessionId: string): void {
  const refusal = refusalOf(store, getSession(store, sessionId));
  if (refusal) throw new Refusal(refusal);
}

function wholeOutput(store: Store, session: Session, file: string): string {
  return readViewFile(store, viewOf(session, []), file, Infinity).text;
}

function endOfLine(store: Store, session: Session, inputId: number): LineProgress {
  const output = commandOutput(store, session.id, inputId);
  if (!output) throw new Refusal('This session has no such line.');
  // What the model sees may be cut in the middle. A person gets the whole, or as much of its end as a terminal holds.
  const show = (cut: string, file: string | undefined): ShownStream => {
    if (file === undefined) return { text: cut, wholeFile: null };
    const whole = wholeOutput(store, session, file);
    const lines = whole.slice(-MAX_SHOWN_CHARACTERS).split(/(?<=\n)/);
    const text = lines.slice(-MAX_SHOWN_LINES).join('').toWellFormed();
    return { text, wholeFile: text.length < whole.length ? file : null };
  };
  return {
    kind: 'ended',
    streams: [show(output.stdout, output.stdoutFile), show(output.stderr, output.stderrFile)],
    exitCode: output.exitCode,
    folder: shellStateOf(store, session.id).cwd,
  };
}
