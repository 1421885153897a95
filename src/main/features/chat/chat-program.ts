import { InvalidArgumentError, Option, type Command } from 'commander';
import { BROKE_OFF, MAX_SLUG_CHARACTERS, type ScriptOutput, type SessionEvent } from '../../../shared/sessions.ts';
import { effortSchema } from '../../../shared/models.ts';
import { Refusal } from '../../../shared/errors.ts';
import { scriptOf } from '../../../shared/conversation.ts';
import { acceptsInput, sessionsIn, type Session } from '../../sessions/session.ts';
import { addTextCommand, runWithArguments, wholeNumber } from '../../tools/shell/program-arguments.ts';
import { printed, printedJson, type Outcome, type Program } from '../../tools/shell/program.ts';
import { awaitedBy } from '../../sessions/live-trees.ts';
import { listCatalog } from '../../core/models/catalog.ts';
import { eventsBetween } from '../../sessions/events.ts';
import { turnsOf } from '../../sessions/history.ts';
import {
  answersOf,
  beginWait,
  cancelChild,
  checkReadable,
  create,
  firstMessageOf,
  offerOf,
  ownSession,
  readMessage,
  rename,
  send,
  sessionFor,
  statusOf,
  type ChatContext,
  type CreateOptions,
  type PeerServices,
} from './chat.ts';
import { breakDeadlock } from './mail/mail-wait.ts';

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

const LISTED = 20;
const LISTED_WITH_ALL = 200;
const PREVIEW_CHARACTERS = 120;

interface ListOptions {
  limit?: number;
  all?: boolean;
  archived?: boolean;
  topLevel?: boolean;
  json?: boolean;
}

interface ReadOptions {
  tail?: number;
  turn?: number;
  system?: boolean;
  json?: boolean;
}

function addReadingVerbs(chat: Command, context: ChatContext): void {
  const { finish } = context;
  const verb = (name: string, description: string) =>
    chat.command(name).description(description).option('--json', 'print JSON');

  verb('models', 'the models that a session can use: id, label and API type').action(({ json }: { json?: boolean }) => {
    const { models } = listCatalog(context.configurationOf(context.caller.workspace));
    const rows = models.map(({ id, label, apiType }) => ({ id, label, api_type: apiType }));
    finish(json ? printedJson(rows) : asLines(rows.map((row) => Object.values(row).join('\t'))));
  });

  verb('list', "the workspace's sessions, newest first")
    .addOption(new Option('--limit <n>', `how many, in place of ${LISTED}`).argParser(wholeNumber).conflicts('all'))
    .option('--all', `up to ${LISTED_WITH_ALL}`)
    .option('--archived', 'the archived ones instead')
    .option('--top-level', 'only conversations, without their children and leaders, and by their titles')
    .action((options: ListOptions) => finish(list(context, options)));

  verb('read', "a session's transcript")
    .argument('<id>')
    .addOption(new Option('--tail <n>', 'only the last n turns').argParser(wholeNumber).conflicts('turn'))
    .option('--turn <n>', 'only this turn, counting from 0', wholeNumber)
    .option('--system', 'with its system prompt')
    .action((reference: string, options: ReadOptions) =>
      finish(read(context, sessionFor(context, reference), options)),
    );

  verb('state', 'how a session stands, as one line of JSON')
    .argument('<id>')
    .action((reference: string) => finish(printed(JSON.stringify(state(context, sessionFor(context, reference))))));

  verb('current', "this session's identity, as one line of JSON").action(() => {
    const session = ownSession(context);
    finish(printed(JSON.stringify({ execution_id: session.id, ...identityOf(session), parent_id: session.parentId })));
  });
}

function list(
  context: ChatContext,
  { all, limit = all ? LISTED_WITH_ALL : LISTED, archived = false, topLevel, json }: ListOptions,
): Outcome {
  const { store, caller } = context;
  const rows = sessionsIn(store, { workspace: caller.workspace, archived, limit }, topLevel).map((session) => ({
    id: session.id,
    created_at: new Date(session.createdAt).toISOString(),
    ...statusOf(context, session),
    join_name: null,
    name: session.name,
    prompt_preview: previewOf(firstMessageOf(store, session)),
    title: session.title,
    parent_id: session.parentId,
  }));
  if (json) return printedJson(rows);
  return asLines(
    rows.map((row) =>
      [row.id, row.created_at, describeStatus(row), row.name ?? '-', topLevel ? row.title : row.prompt_preview]
        .join('  ')
        .trimEnd(),
    ),
  );
}

function read(context: ChatContext, session: Session, { tail = Infinity, turn, system, json }: ReadOptions): Outcome {
  const { store } = context;
  checkReadable(context, session);
  const turns = turnsOf(store, session.id);
  const last = turns.length - 1;
  if (turn !== undefined && turn > last)
    throw new Refusal(
      `${session.id} has no turn ${turn}. ${last < 0 ? 'It has had none yet.' : `Its last is ${last}.`}`,
    );
  const events = [...turns.entries()]
    .filter(([number]) => (turn === undefined ? number > last - tail : number === turn))
    .flatMap(([number, { firstId }]) =>
      eventsBetween(store, session.id, firstId, turns[number + 1]?.firstId).flatMap((event) => linesOf(event, number)),
    );
  const status = statusOf(context, session);
  const prompt = firstMessageOf(store, session);
  const systemPrompt = system ? context.sentPromptOf(session) : undefined;

  if (json)
    return printedJson({ id: session.id, ...status, ...identityOf(session), prompt, system: systemPrompt, events });
  return asLines([
    `run ${session.id}`,
    `state ${describeStatus(status)}`,
    `prompt ${previewOf(prompt)}`,
    ...(systemPrompt === undefined ? [] : [`system ${systemPrompt.replaceAll('\n', '\n  ')}`]),
    ...events.map(describeLine),
  ]);
}

function state(context: ChatContext, session: Session) {
  const { store } = context;
  const turns = turnsOf(store, session.id);
  const answered = turns.findLastIndex(({ isAnswered }) => isAnswered);
  return {
    id: session.id,
    ...statusOf(context, session),
    join_name: null,
    turn_index: Math.max(turns.length - 1, 0),
    last_reply: answered === -1 ? null : { turn: answered },
    pending_offer_id: acceptsInput(store, session) ? offerOf(store, session) : null,
    ...identityOf(session),
  };
}

function identityOf({ model, effort, name }: Session) {
  return { backend: model, effort, name };
}

function describeStatus({ status, working }: ReturnType<typeof statusOf>): string {
  return working && status !== 'working' ? `${status}/working` : status;
}

function previewOf(text: string): string {
  return text.replaceAll(/\s+/g, ' ').slice(0, PREVIEW_CHARACTERS).toWellFormed();
}

function asLines(lines: string[]): Outcome {
  return { stdout: lines.map((line) => `${line}\n`).join(''), stderr: '', exitCode: 0 };
}

interface Line {
  turn: number;
  type: 'user_message' | 'assistant_reply' | 'tool_call' | 'tool_result' | 'shell_output' | 'agent_error' | 'notice';
  text: string;
  /** Of a message: `person`, `system` or the id of the agent that sent it. */
  from?: string;
  script?: string;
  exit_code?: number;
}

/** The same for every provider, and without the model's reasoning. */
function linesOf(event: SessionEvent, turn: number): Line[] {
  const ran = ({ stdout, stderr, exitCode }: ScriptOutput) => ({ turn, text: stdout + stderr, exit_code: exitCode });
  switch (event.kind) {
    case 'input':
      return [{ turn, type: 'user_message', text: event.text, from: event.sender ?? event.origin }];
    case 'reply': {
      const { text, toolCalls } = event.reply;
      const calls = toolCalls.map((call): Line => ({ turn, type: 'tool_call', text: scriptOf(call) }));
      return text.trim() ? [{ turn, type: 'assistant_reply', text }, ...calls] : calls;
    }
    case 'unfinished': {
      if (!event.text.trim()) return [];
      const reply: Line = { turn, type: 'assistant_reply', text: event.text };
      return event.isSetAside ? [reply, { turn, type: 'notice', text: BROKE_OFF }] : [reply];
    }
    case 'tool_result':
      return [{ ...ran(event.output), type: 'tool_result' }];
    case 'command':
      return [{ ...ran(event.output), type: 'shell_output', script: event.script }];
    case 'tool_error':
    case 'error':
      return [{ turn, type: 'agent_error', text: event.message }];
    case 'note':
      return [{ turn, type: 'notice', text: event.card.title }];
  }
}

/** Further lines are indented, so that no text can pass for an entry of its own. */
function describeLine({ turn, type, text, from, script, exit_code }: Line): string {
  const body = text.trimEnd();
  const output = `${body && `\n${body}`}\n(exit ${exit_code})`;
  const described = {
    user_message: `user: ${from === 'person' ? '' : `(from ${from}) `}${body}`,
    assistant_reply: `assistant: ${body}`,
    tool_call: `tool bash(${body})`,
    tool_result: `tool result${output}`,
    shell_output: `$ ${script}${output}`,
    agent_error: `error: ${body}`,
    notice: `notice: ${body}`,
  }[type];
  return `[turn ${turn}] ${described.replaceAll('\n', '\n  ')}`;
}
