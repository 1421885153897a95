import { Option, type Command } from 'commander';
import { Refusal } from '../../../shared/errors.ts';
import { scriptOf } from '../../../shared/conversation.ts';
import type { ScriptOutput, SessionEvent } from '../../../shared/sessions.ts';
import { listCatalog } from '../../core/models/catalog.ts';
import { eventsAfter } from '../../sessions/events.ts';
import { acceptsInput, sessionsIn, type Session } from '../../sessions/session.ts';
import { wholeNumber } from '../../tools/shell/program-arguments.ts';
import { printed, printedJson, type Outcome } from '../../tools/shell/program.ts';
import { checkReadable, firstMessageOf, offerOf, ownSession, sessionFor, statusOf, type ChatContext } from './chat.ts';

const LISTED = 20;
const LISTED_WITH_ALL = 200;
const PREVIEW_CHARACTERS = 120;

interface ListOptions {
  limit?: number;
  all?: boolean;
  archived?: boolean;
  json?: boolean;
}

interface ReadOptions {
  tail?: number;
  turn?: number;
  system?: boolean;
  json?: boolean;
}

export function addReadingVerbs(chat: Command, context: ChatContext): void {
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
  { all, limit = all ? LISTED_WITH_ALL : LISTED, archived = false, json }: ListOptions,
): Outcome {
  const { store, caller } = context;
  const rows = sessionsIn(store, { workspace: caller.workspace, archived, limit }).map((session) => ({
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
      [row.id, row.created_at, describeStatus(row), row.name ?? '-', row.prompt_preview].join('  ').trimEnd(),
    ),
  );
}

function read(context: ChatContext, session: Session, { tail = Infinity, turn, system, json }: ReadOptions): Outcome {
  const { store } = context;
  checkReadable(context, session);
  const all = numberTurns(eventsAfter(store, session.id, 0));
  const last = all.at(-1)?.turn ?? -1;
  if (turn !== undefined && turn > last)
    throw new Refusal(
      `${session.id} has no turn ${turn}. ${last < 0 ? 'It has had none yet.' : `Its last is ${last}.`}`,
    );
  const events = all
    .filter((event) => (turn === undefined ? event.turn > last - tail : event.turn === turn))
    .flatMap(linesOf);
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
  const events = numberTurns(eventsAfter(store, session.id, 0));
  const reply = events.findLast(isFinalReply);
  return {
    id: session.id,
    ...statusOf(context, session),
    join_name: null,
    turn_index: events.at(-1)?.turn ?? 0,
    last_reply: reply ? { turn: reply.turn } : null,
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

type NumberedEvent = SessionEvent & { turn: number };

/** Turns count from 0. A `$` line outside a turn is a turn of its own, and news between turns belongs to the one before. */
function numberTurns(events: SessionEvent[]): NumberedEvent[] {
  let turn = -1;
  let isOpen = false;
  return events.map((event) => {
    const isNews =
      event.kind === 'note' || event.kind === 'error' || (event.kind === 'input' && event.card?.kind === 'notice');
    if (!isOpen && !isNews) [turn, isOpen] = [turn + 1, event.kind !== 'command'];
    if (isFinalReply(event) || event.kind === 'error' || (event.kind === 'note' && event.card.title === 'Stopped'))
      isOpen = false;
    return { ...event, turn: Math.max(turn, 0) };
  });
}

function isFinalReply(event: SessionEvent): boolean {
  return (
    event.kind === 'reply' &&
    event.reply.toolCalls.length === 0 &&
    event.reply.stop === 'end' &&
    /\S/.test(event.reply.text)
  );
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
function linesOf(event: NumberedEvent): Line[] {
  const { turn } = event;
  const ran = ({ stdout, stderr, exitCode }: ScriptOutput) => ({ turn, text: stdout + stderr, exit_code: exitCode });
  switch (event.kind) {
    case 'input':
      return [{ turn, type: 'user_message', text: event.text, from: event.sender ?? event.origin }];
    case 'reply': {
      const { text, toolCalls } = event.reply;
      const calls = toolCalls.map((call): Line => ({ turn, type: 'tool_call', text: scriptOf(call) }));
      return text.trim() ? [{ turn, type: 'assistant_reply', text }, ...calls] : calls;
    }
    case 'unfinished':
      return event.text.trim() ? [{ turn, type: 'assistant_reply', text: event.text }] : [];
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
