import { Command } from 'commander';
import { Refusal } from '../../shared/errors.ts';
import { plural } from '../../shared/format.ts';
import { sessionFor, type ChatContext } from '../peers/chat-context.ts';
import { unappliedFilesUnder } from '../changes/sets.ts';
import { addChatVerbs } from '../peers/chat-program.ts';
import { answersOf } from '../peers/wait.ts';
import { descendantIds } from '../sessions/family.ts';
import { awaitedBy } from '../sessions/session-waits.ts';
import { getSession, type Session } from '../sessions/session.ts';
import type { Outcome } from '../shell/program.ts';
import { INTERRUPTED_EXIT_CODE, type Invocation } from './invocation.ts';
import { attend, untilSettled } from './requests.ts';
import { pipedInput } from './standard-input.ts';
import { confirm, hasTerminal, printOutcome, printProgress, printResult, whyNoTerminal } from './terminal.ts';

/** The shell's `chat` program, and the verbs that only a person has. */
export async function chatMode(invocation: Invocation, argv: string[]): Promise<number> {
  const { engine, workspace } = invocation;
  let stdin = '';
  let exitCode = 0;
  let instructed: Session | undefined;
  let awaited: string[] | undefined;

  const context: ChatContext = {
    ...engine.services.peers,
    caller: { workspace, sessionId: null, runId: null, origin: 'person', grants: ['chat'] },
    isAllowed: () => true,
    stdin: () => stdin,
    engage: (session) => (instructed = session),
    finish(step) {
      if ('wait' in step) awaited = awaitedBy(step.wait);
      else if ('exitCode' in step) exitCode = printOutcome(step);
    },
  };
  const chat = new Command('quarterdeck chat').exitOverride();
  addChatVerbs(chat, context);
  addManagingVerbs(chat, invocation, context, (code) => (exitCode = code));
  chat.hook('preAction', async (_, verb) => {
    const lacksText = verb.args.length === { create: 0, send: 1 }[verb.name()];
    if (lacksText) stdin = await pipedInput(invocation.signal);
  });
  await chat.parseAsync(argv, { from: 'user' });

  if (awaited) return waitFor(invocation, awaited);
  return instructed ? follow(invocation, instructed) : exitCode;
}

function addManagingVerbs(
  chat: Command,
  invocation: Invocation,
  context: ChatContext,
  exit: (code: number) => void,
): void {
  const { engine } = invocation;
  const verb = (
    name: string,
    description: string,
    done: string,
    act: (sessionId: string, command: Command) => Promise<void>,
  ) =>
    chat
      .command(name)
      .description(description)
      .argument('<id>')
      .action(async (reference: string, _options: unknown, command: Command) => {
        const { id } = sessionFor(context, reference);
        await act(id, command);
        printResult(`${done} ${id}`);
      });

  verb('cancel', "stop a session's turn and its children", 'cancelled', (sessionId) =>
    engine.invoke('sessions.cancel', { sessionId }),
  );
  verb('pause', 'hold a session and all under it; nothing is lost', 'paused', (sessionId) =>
    engine.invoke('sessions.pause', { sessionId }),
  );
  verb('resume', 'let a paused session go on, or try a failed turn again', 'resumed', (sessionId) => {
    engine.driver.adopt(getSession(context.store, sessionId).rootId);
    return engine.invoke('sessions.resume', { sessionId });
  }).hook('postAction', async ({ args: [reference = ''] }) => {
    const session = sessionFor(context, reference);
    if (engine.driver.isLive(session.rootId)) exit(await follow(invocation, session));
  });
  verb('archive', 'take a session out of the lists; "list --archived" finds it', 'archived', (sessionId) =>
    engine.invoke('sessions.archive', { sessionId, archived: true }),
  );
  verb('restore', 'bring a session back from the archive', 'restored', (sessionId) =>
    engine.invoke('sessions.archive', { sessionId, archived: false }),
  );
  verb(
    'delete',
    'remove a session for good, with its children, runs and staged changes',
    'deleted',
    async (sessionId, command) => {
      if (!command.opts<{ yes?: boolean }>().yes) await confirmDeletion(invocation, sessionId);
      await engine.invoke('sessions.delete', { sessionId });
    },
  ).option('-y, --yes', 'do not ask');
}

async function confirmDeletion({ engine, signal }: Invocation, sessionId: string): Promise<void> {
  const { store } = engine.services;
  if (!hasTerminal()) throw new Refusal(`Nothing was deleted, as ${whyNoTerminal()}. Add --yes.`);
  const below = descendantIds(store, sessionId).length;
  const what = `“${getSession(store, sessionId).title || sessionId}”${below > 0 ? ` and the ${plural(below, 'session')} under it` : ''}`;
  const files = unappliedFilesUnder(store, sessionId);
  const loss = files > 0 ? ` Changes to ${plural(files, 'file')} are staged there and not applied.` : '';
  if (!(await confirm(`Delete ${what}, with any runs and staged changes?${loss} It cannot be undone.`, signal)))
    throw new Refusal('Nothing was deleted.');
}

/** The answer is progress here, so that stdout holds just what the shell's `chat` prints. */
async function follow(invocation: Invocation, { id, rootId }: Session): Promise<number> {
  const { engine, signal } = invocation;
  engine.driver.adopt(rootId);
  await untilSettled(invocation, rootId);
  if (signal.aborted) {
    engine.driver.pause(rootId);
    printProgress(`Paused. To go on: quarterdeck chat resume ${rootId}`);
    return INTERRUPTED_EXIT_CODE;
  }
  const { stdout, stderr, exitCode } = answersOf(engine.services.peers, [id], 'person') ?? unfinished([id]);
  return printOutcome({ stdout: '', stderr: stdout + stderr, exitCode });
}

async function waitFor(invocation: Invocation, sessionIds: string[]): Promise<number> {
  const { engine, signal } = invocation;
  const { store, peers } = engine.services;
  for (const { id, rootId } of sessionIds.map((sessionId) => getSession(store, sessionId))) {
    await attend(
      invocation,
      rootId,
      () => answersOf(peers, [id], 'person') !== undefined || !engine.driver.isLive(rootId),
    );
  }
  return signal.aborted
    ? INTERRUPTED_EXIT_CODE
    : printOutcome(answersOf(peers, sessionIds, 'person') ?? unfinished(sessionIds));
}

function unfinished(sessionIds: string[]): Outcome {
  const stderr = `Not finished: the work of ${sessionIds.join(', ')} is paused or needs you. See "quarterdeck needs".\n`;
  return { stdout: '', stderr, exitCode: 1 };
}
