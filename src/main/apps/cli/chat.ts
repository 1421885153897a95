import { Command, Option } from 'commander';
import { Refusal } from '../../../shared/errors.ts';
import { plural } from '../../../shared/format.ts';
import { effortSchema, type Effort } from '../../../shared/models.ts';
import { hasEnded } from '../../../shared/runs.ts';
import type { Printed } from '../../../shared/terminals.ts';
import { closest } from '../../platform/config/suggest.ts';
import { Conversation } from './conversation.ts';
import { chosenSession, followTree } from './follow.ts';
import { INTERRUPTED_EXIT_CODE, type Invocation } from './invocation.ts';
import { attend, howToGoOn } from './needs.ts';
import { addRewindVerbs } from './rewind.ts';
import {
  confirm,
  hasTerminal,
  pipedInput,
  printOutcome,
  printProgress,
  printResult,
  whyNoTerminal,
} from './terminal.ts';

/** With no verb, a conversation. Otherwise the shell's `chat` program, and the verbs that only a person has. */
export async function chatCommand(invocation: Invocation, argv: string[], commandLine: () => Command): Promise<number> {
  const { engine, workspace } = invocation;
  let stdin = '';
  let exitCode = 0;
  let instructed: { id: string; rootId: string } | undefined;
  let awaited: string[] | undefined;
  const chat = new Command('quarterdeck chat').exitOverride();
  engine.verbs.chat(chat, workspace, {
    stdin: () => stdin,
    engage: (session) => (instructed = session),
    print: (outcome) => (exitCode = printOutcome(outcome)),
    waitFor: (sessionIds) => (awaited = sessionIds),
  });
  addRewindVerbs(chat, invocation, (session) => (instructed = session));
  addManagingVerbs(chat, invocation, (code) => (exitCode = code));
  addConversation(chat, invocation, commandLine);
  chat.hook('preAction', async (_, verb) => {
    const lacksText = verb.args.length === { create: 0, send: 1 }[verb.name()];
    if (lacksText) stdin = await pipedInput(invocation.signal);
  });
  await chat.parseAsync(argv, { from: 'user' });

  if (awaited) return waitFor(invocation, awaited);
  return instructed ? follow(invocation, instructed) : exitCode;
}

export interface SessionOptions {
  continue?: boolean;
  agent?: string;
  model?: string;
  effort?: Effort;
}

/** What `-p` and a conversation both take. */
export function addSessionOptions(command: Command, scope = ''): Command {
  return command
    .option('--continue', `${scope}go on with the workspace's latest conversation`)
    .option('--agent <profile>', `${scope}the profile`)
    .option('--model <id>', `${scope}the model`)
    .addOption(new Option('--effort <level>', `${scope}the reasoning effort`).choices(effortSchema.options));
}

function addConversation(chat: Command, invocation: Invocation, commandLine: () => Command): void {
  addSessionOptions(chat)
    .description('With no verb, a conversation at this terminal. The verbs find, read, message and manage sessions.')
    .argument('[session]', 'the id or name of the session to go on with')
    .helpCommand(true)
    .action(async (session: string | undefined, { agent, model, effort, ...options }: SessionOptions) => {
      if (session !== undefined && options.continue) chat.error('error: give a session or --continue, not both');
      let sessionId;
      try {
        sessionId = chosenSession(invocation, { session, ...options });
      } catch (error) {
        const verbs = chat.commands.map((verb) => verb.name());
        const meant = session && closest(session, verbs);
        if (meant) chat.error(`error: '${session}' is neither a verb nor a session. Did you mean ${meant}?`);
        throw error;
      }
      if (invocation.handOver) return sessionId === undefined ? chat.outputHelp() : invocation.handOver(sessionId);
      if (!hasTerminal() || process.env.TERM === 'dumb') {
        const why = hasTerminal() ? 'this terminal cannot move its cursor' : whyNoTerminal();
        const turn = `quarterdeck -p PROMPT${sessionId ? ` --session ${sessionId}` : ''}`;
        chat.error(
          `error: no conversation was opened, as ${why}. For one turn: ${turn}. For the verbs: quarterdeck chat --help`,
        );
      }
      await new Conversation(invocation, { profile: agent, model, effort }, chat, commandLine).run(sessionId);
    });
}

function addManagingVerbs(chat: Command, invocation: Invocation, exit: (code: number) => void): void {
  const { engine, workspace } = invocation;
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
        const id = engine.read('sessions.find', { workspace, reference });
        await act(id, command);
        printResult(`${done} ${id}`);
      });

  verb('cancel', "stop a session's turn and its children", 'cancelled', async (sessionId) => {
    await engine.invoke('sessions.cancel', { sessionId });
    const { runId } = engine.read('sessions.status', { sessionId });
    if (runId === null || hasEnded(engine.read('runs.status', { runId }).status)) return;
    printProgress(`Only its own turn is stopped. Its run goes on until: quarterdeck workflow cancel ${runId}`);
  });
  verb('pause', 'hold a session and all under it; nothing is lost', 'paused', (sessionId) =>
    engine.invoke('sessions.pause', { sessionId }),
  );
  verb('resume', 'let a paused session go on, or try a failed turn again', 'resumed', (sessionId) => {
    engine.driver.adopt(engine.read('sessions.status', { sessionId }).rootId);
    return engine.invoke('sessions.resume', { sessionId });
  }).hook('postAction', async ({ args: [reference = ''] }) => {
    const id = engine.read('sessions.find', { workspace, reference });
    const { rootId } = engine.read('sessions.status', { sessionId: id });
    const isAsking = engine.read('needs.list', {}).some((need) => need.rootId === rootId);
    if (isAsking || engine.driver.isLive(rootId)) exit(await follow(invocation, { id, rootId }));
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
  if (!hasTerminal())
    throw new Refusal(
      `Nothing was deleted, as ${whyNoTerminal()}. To delete it unasked: quarterdeck chat delete ${sessionId} --yes`,
    );
  const below = engine.read('sessions.descendants', { sessionId }).length;
  const what = `“${engine.read('sessions.status', { sessionId }).title || sessionId}”${below > 0 ? ` and the ${plural(below, 'session')} under it` : ''}`;
  const files = engine.read('changes.countUnder', { sessionId });
  const loss = files > 0 ? ` Changes to ${plural(files, 'file')} are staged there and not applied.` : '';
  if (!(await confirm(`Delete ${what}, with any runs and staged changes?${loss} It cannot be undone.`, signal)))
    throw new Refusal('Nothing was deleted.');
}

/** The answer is progress here, so that stdout holds just what the shell's `chat` prints. */
async function follow(invocation: Invocation, { id, rootId }: { id: string; rootId: string }): Promise<number> {
  const { engine, signal, handOver } = invocation;
  engine.driver.adopt(rootId);
  if (handOver) {
    handOver(id);
    return 0;
  }
  await followTree({ ...invocation, shownId: id }, rootId);
  if (signal.aborted) {
    engine.driver.pause(rootId);
    printProgress(`Paused. To go on: quarterdeck chat resume ${rootId}`);
    return INTERRUPTED_EXIT_CODE;
  }
  const { stdout, stderr, exitCode } =
    engine.read('sessions.answers', { sessionIds: [id] }) ?? unfinished(invocation, [id]);
  return printOutcome({ stdout: '', stderr: stdout + stderr, exitCode });
}

async function waitFor(invocation: Invocation, sessionIds: string[]): Promise<number> {
  const { engine, signal } = invocation;
  for (const { id, rootId } of sessionIds.map((id) => ({ id, ...engine.read('sessions.status', { sessionId: id }) }))) {
    await attend(
      invocation,
      rootId,
      () => engine.read('sessions.answers', { sessionIds: [id] }) !== null || !engine.driver.isLive(rootId),
    );
  }
  return signal.aborted
    ? INTERRUPTED_EXIT_CODE
    : printOutcome(engine.read('sessions.answers', { sessionIds }) ?? unfinished(invocation, sessionIds));
}

function unfinished({ engine }: Invocation, sessionIds: string[]): Printed {
  const roots = new Set(sessionIds.map((sessionId) => engine.read('sessions.status', { sessionId }).rootId));
  const steps = [...roots].map((rootId) => howToGoOn(engine, rootId)).join('\n');
  const stderr = `Not finished: the work of ${sessionIds.join(', ')} is paused or needs you.\n${steps}\n`;
  return { stdout: '', stderr, exitCode: 1 };
}
