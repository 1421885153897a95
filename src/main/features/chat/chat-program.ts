import { InvalidArgumentError, Option, type Command } from 'commander';
import { MAX_SLUG_CHARACTERS } from '../../../shared/sessions.ts';
import { effortSchema } from '../../../shared/models.ts';
import type { Session } from '../../sessions/session.ts';
import { addTextCommand, runWithArguments } from '../../tools/shell/program-arguments.ts';
import { printed, type Program } from '../../tools/shell/program.ts';
import { awaitedBy } from '../../sessions/live-trees.ts';
import {
  answersOf,
  beginWait,
  cancelChild,
  create,
  ownSession,
  readMessage,
  rename,
  send,
  sessionFor,
  type ChatContext,
  type CreateOptions,
  type PeerServices,
} from './chat.ts';
import { breakDeadlock } from './mail/mail-wait.ts';
import { addReadingVerbs } from './reading-verbs.ts';

export function chatProgram(services: PeerServices): Program {
  return {
    name: 'chat',
    summary:
      "Other sessions. chat create --name SLUG 'PROMPT' starts a child agent on your budget and prints its id; chat wait ID… " +
      'blocks and prints the answers, so never poll. Delegate only sizeable work that stands alone. A child knows only its ' +
      'prompt, sees the edits of your earlier calls, and its edits join yours when it finishes.',
    isGrantedTo: ({ grants }) => grants.includes('chat'),
    readsInput,
    begin: ({ argv, stdin, ...call }) =>
      runWithArguments('chat', argv, (chat, finish) => {
        const context = { ...services, ...call, finish, stdin: () => stdin };
        addChatVerbs(chat, context);
        addCancelVerb(chat, context);
      }),
    finishWait: (token, caller) =>
      answersOf(services, awaitedBy(token), caller.origin) ??
      breakDeadlock(services.store, 'chat', caller, awaitedBy(token)),
  };
}

/** A message comes on the standard input only if no words give it. */
function readsInput([verb, ...words]: string[]): boolean {
  const isValue = (index: number) => /^--(?:model|effort|agent|name)$/.test(words[index - 1] ?? '');
  const operands = words.filter((word, index) => !/^--?[a-z-]*(?:=.*)?$/.test(word) && !isValue(index));
  return operands.length === { create: 0, send: 1 }[verb ?? ''];
}

/** The verbs that a session's shell and the command line share. */
export function addChatVerbs(chat: Command, context: ChatContext): void {
  chat
    .description("Find, read, message and start the workspace's sessions. A name can stand for an id.")
    .enablePositionalOptions();
  for (const add of [addReadingVerbs, addCreateVerb, addSendVerb, addWaitVerb, addRenameVerb]) add(chat, context);
}

const FROM_COMMAND_LINE = 'Start a top-level session, print its id, and drive it until it has answered.';
const FROM_SESSION =
  'Start a child of this session, and print its id. It sees none of this conversation, so put all that it needs in the ' +
  "prompt. It sees the edits of earlier scripts, not this one's, and its own join yours when it finishes well.";

function addCreateVerb(chat: Command, context: ChatContext): void {
  addTextCommand(chat, 'create')
    .summary('start a session, and print its id')
    .description(context.caller.sessionId === null ? FROM_COMMAND_LINE : FROM_SESSION)
    .argument('[prompt...]', "or give it on standard input; after a $ it runs in the new session's shell")
    .option('--model <id>', 'one of "chat models"')
    .addOption(new Option('--effort <level>', 'the reasoning effort').choices(effortSchema.options))
    .option('--agent <profile>', 'such as explorer or coder; it never gets more grants than this session has')
    .option('--name <slug>', "its name, which a child's id also carries", slug)
    .option('--top-level', 'an independent session; an agent needs approval for it')
    .action((words: string[], options: CreateOptions) =>
      context.finish(context.store.transaction(() => create(context, options, readMessage(context, words)))),
    );
}

function addSendVerb(chat: Command, context: ChatContext): void {
  chat
    .command('send')
    .description('give a session a prompt, or a script after $; an agent needs approval unless the session is under it')
    .argument('<id>')
    .argument('[text...]', 'or give it on standard input')
    .passThroughOptions()
    .action((reference: string, words: string[], _options: unknown, command: Command) => {
      const text = words[0] === '--' ? words.slice(1) : words;
      const message = readMessage(context, text) ?? command.error('error: give the text to send');
      context.finish(context.store.transaction(() => send(context, sessionFor(context, reference), message)));
    });
}

function addRenameVerb(chat: Command, context: ChatContext): void {
  const command = chat.command('rename').description('give a session a name that also stands for its id');
  const renameFound = (find: () => Session, name: string) => {
    context.store.transaction(() => rename(context, find(), name));
    context.finish(printed(`renamed to ${name}`));
  };
  if (context.caller.sessionId === null) {
    command
      .argument('<id>')
      .argument('<slug>', 'a-z, 0-9 and dashes', slug)
      .action((reference: string, name: string) => renameFound(() => sessionFor(context, reference), name));
  } else {
    command
      .argument('<slug>', 'a-z, 0-9 and dashes', slug)
      .action((name: string) => renameFound(() => ownSession(context), name));
  }
}

function addCancelVerb(chat: Command, context: ChatContext): void {
  chat
    .command('cancel')
    .description('stop a child of this session, with its own children')
    .argument('<id>')
    .action((reference: string) => {
      const child = sessionFor(context, reference);
      cancelChild(context, child);
      context.finish(printed(`cancelled ${child.id}`));
    });
}

function addWaitVerb(chat: Command, context: ChatContext): void {
  chat
    .command('wait')
    .description('wait until the sessions have finished, and print their answers; exits 1 unless all finished well')
    .argument('<id...>')
    .action((references: string[]) => {
      const awaited = references.map((reference) => sessionFor(context, reference));
      context.finish(beginWait(context, awaited));
    });
}

function slug(text: string): string {
  if (text.length > MAX_SLUG_CHARACTERS || !/^[a-z0-9]+(-[a-z0-9]+)*$/.test(text)) {
    throw new InvalidArgumentError(
      `Use up to ${MAX_SLUG_CHARACTERS} of a-z and 0-9, with single dashes inside, such as auth-review.`,
    );
  }
  return text;
}
