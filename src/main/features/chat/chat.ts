import { isDeepStrictEqual } from 'node:util';
import { Refusal } from '../../../shared/errors.ts';
import type { Origin, SessionState } from '../../../shared/sessions.ts';
import { MAX_INPUT_CHARACTERS } from '../../../shared/commands.ts';
import { formatNumber } from '../../../shared/format.ts';
import type { Grant } from '../../../shared/profiles.ts';
import { scriptIn } from '../../../shared/terminals.ts';
import type { Effort } from '../../../shared/models.ts';
import type { Configuration } from '../../platform/config/configuration.ts';
import {
  acceptsInput,
  ancestorsOf,
  findSession,
  getSession,
  sessionNamed,
  setName,
  setTitle,
  type Session,
} from '../../sessions/session.ts';
import {
  failed,
  printed,
  type Approval,
  type Outcome,
  type ProgramCall,
  type Step,
} from '../../tools/shell/program.ts';
import type { Store } from '../../platform/database/store.ts';
import { storedConventions } from '../../core/conventions/conventions.ts';
import { openNeeds } from '../../core/approvals/needs.ts';
import { inputCount, lastAnswer, openingEvent } from '../../sessions/events.ts';
import {
  cancelSession,
  checkRoomInQueue,
  pendingInputs,
  sendCommand,
  sendPrompt,
  setTreePaused,
} from '../../sessions/turns.ts';
import {
  createSession,
  createTopLevelSession,
  handedDown,
  lentPast,
  type NewSession,
  type Persona,
} from '../../sessions/new-session.ts';
import { RULES } from '../../sessions/kinds.ts';
import { sessionWaits, waitToken } from '../../sessions/live-trees.ts';
import { checkIsContained, checkRoomForChild, childId, inheritance } from './offspring.ts';

// Sessions as people and agents find, start, message and wait for them. The engine's handlers and the `chat` program
// both come through here.

export interface PeerServices {
  store: Store;
  configurationOf(workspace: string): Configuration;
  /** The state of a leader or a manager depends on its run, which lies above this layer. */
  stateOf: (session: Session) => SessionState;
  /** With the environment, as the session's next call would be sent it. */
  sentPromptOf(session: Session): string;
  /** A manager's, once a run of its has been approved. */
  workflowLedgerOf(sessionId: string): number | undefined;
  /** Told of each session that is given work or waited for, so that this process drives it if no other does. */
  engage(session: Session): void;
}

/** One call of a verb. */
export interface ChatContext extends PeerServices, Pick<ProgramCall, 'caller' | 'isAllowed'> {
  stdin: () => string;
  finish: (step: Step) => void;
}

/** The command line has no session. */
function callingSession({ store, caller }: ChatContext): Session | undefined {
  return caller.sessionId === null ? undefined : getSession(store, caller.sessionId);
}

export function ownSession(context: ChatContext): Session {
  const session = callingSession(context);
  if (!session) throw new Refusal("The command line is not a session. Run this in a session's shell.");
  return session;
}

/** By id, or by the name of one of the caller's children or of a top-level session. Other workspaces are out of reach. */
export function sessionFor({ store, caller }: Pick<ChatContext, 'store' | 'caller'>, reference: string): Session {
  const { workspace, sessionId } = caller;
  const session =
    findSession(store, reference) ??
    sessionNamed(store, workspace, reference, sessionId) ??
    sessionNamed(store, workspace, reference);
  if (session?.workspace !== workspace)
    throw new Refusal(`There is no session ${reference} in this workspace.`, { hint: '"chat list" shows them.' });
  return session;
}

function isBelowCaller({ store, caller }: ChatContext, session: Session): boolean {
  return ancestorsOf(store, session).some(({ id }) => id === caller.sessionId);
}

/** A transcript quotes the files that its session has read. */
export function checkReadable({ caller }: ChatContext, { id, grants }: Session): void {
  if (caller.origin === 'agent' && grants.includes('read_workspace') && !caller.grants.includes('read_workspace'))
    throw new Refusal(`${id} can read the workspace and you cannot, so what it says is closed to you.`);
}

function checkTopLevelNameIsFree({ store, caller }: ChatContext, name: string): void {
  const holder = sessionNamed(store, caller.workspace, name);
  if (holder) throw new Refusal(`The session ${holder.id} is already named ${name}. Choose another name.`);
}

type SessionStates = Pick<PeerServices, 'store' | 'stateOf'>;

/** A session also counts as working while its tree is paused, or it waits for a person. */
export function isWorking({ store, stateOf }: SessionStates, session: Session): boolean {
  const state = stateOf(session);
  return state === 'working' || state === 'queued' || pendingInputs(store, session.id, 'command').length > 0;
}

export function statusOf(services: SessionStates, session: Session): { status: string; working: boolean } {
  const working = isWorking(services, session);
  if (openNeeds(services.store).some(({ sessionId }) => sessionId === session.id))
    return { status: 'needs_you', working };
  return { status: session.treePaused && working ? 'paused' : services.stateOf(session), working };
}

/** Names the next input that the session will take. It changes with each, and nothing needs it back. */
export function offerOf(store: Store, { id }: Session): string {
  return `input-${inputCount(store, id) + pendingInputs(store, id).length}`;
}

export function firstMessageOf(store: Store, { id }: Session): string {
  const first = openingEvent(store, id);
  if (first?.kind === 'command') return `$ ${first.script}`;
  if (first?.kind === 'input') return first.text;
  const [queued] = pendingInputs(store, id);
  return queued?.kind === 'command' ? `$ ${queued.text}` : (queued?.text ?? '');
}

export interface Message {
  kind: 'prompt' | 'command';
  text: string;
}

/** Takes the words, or else the standard input. Gives undefined when both are empty. */
export function readMessage({ stdin }: ChatContext, words: string[]): Message | undefined {
  const text = (words.join(' ') || stdin()).trim();
  if (text.length > MAX_INPUT_CHARACTERS)
    throw new Refusal(`The message is over ${formatNumber(MAX_INPUT_CHARACTERS)} characters. Send a shorter one.`);
  if (text === '$') throw new Refusal(`Write a command after the $, such as '$ ls'.`);
  if (!text) return undefined;
  // Programs write here, and need no space after the $. Only a sum of money is prose.
  const script = scriptIn(text.replace(/^\$(?!\d)/, '$$ '));
  return script === undefined ? { kind: 'prompt', text } : { kind: 'command', text: script };
}

function quoteMessage({ kind, text }: Message): string {
  return kind === 'command' ? `$ ${text}` : text;
}

/** An agent's message keeps its origin, and can do no more than its sender could. */
function deliver(context: ChatContext, target: Session, { kind, text }: Message): void {
  const { origin, sessionId, grants: held } = context.caller;
  // Another process may have cancelled the sender, whose script has not heard of it yet.
  if (origin === 'agent' && !isWorking(context, ownSession(context)))
    throw new Refusal('This session has been stopped.');
  const grants = grantsFor(context.store, target, callingSession(context), held);
  const fromAgent = { sender: sessionId ?? undefined, ...(grants.length < target.grants.length && { grants }) };
  const send = kind === 'command' ? sendCommand : sendPrompt;
  send(context.store, target.id, { origin, text, ...(origin === 'agent' && fromAgent) });
  context.engage(target);
}

/** What `target` may do for a sender that holds `held`. */
export function grantsFor(store: Store, target: Session, sender: Session | undefined, held: readonly Grant[]): Grant[] {
  const lacks = (rulesOf: (session: Session) => unknown[] | undefined) =>
    sender && rulesOf(sender)?.some((rule) => !rulesOf(target)?.some((own) => isDeepStrictEqual(own, rule)));
  const lent = lentPast(held, {
    editPaths: lacks(({ scope }) => scope),
    commands: lacks(({ conventions }) => storedConventions(store, conventions).commandLists),
    mcpTools: lacks(({ conventions }) => storedConventions(store, conventions).mcpLists),
  });
  return handedDown(target.grants, lent);
}

const TOP_LEVEL = 'chat create --top-level';

export interface CreateOptions {
  model?: string;
  effort?: Effort;
  agent?: string;
  name?: string;
  topLevel?: boolean;
}

export function create(context: ChatContext, options: CreateOptions, message: Message | undefined): Step {
  const { store, caller } = context;
  const { agent: profile, model, effort, name, topLevel = false } = options;
  const creator = callingSession(context);
  const details = { name, title: name ?? '' };
  const start = (session: Session): Step => {
    if (message) deliver(context, session, message);
    return { ...printed(session.id), effect: session.parentId === null ? 'message' : undefined };
  };

  if (name !== undefined && (topLevel || !creator)) checkTopLevelNameIsFree(context, name);
  if (!creator || (topLevel && caller.origin === 'person')) {
    return start(
      createTopLevelSession(store, context.configurationOf(caller.workspace), { profile, model, effort }, details),
    );
  }

  const asksModel = message?.kind === 'prompt' || model !== undefined;
  const session = { ...inheritance(context, creator, { profile, model, effort }, asksModel), ...details };
  // Outside a run, a profile's own model is the person's choice. A run's review names only its leaders' models.
  if (caller.origin !== 'person' && (model !== undefined || creator.leaderId !== null))
    checkIsContained(context.configurationOf(creator.workspace), creator, session.persona.model);
  if (topLevel) {
    if (!context.isAllowed(TOP_LEVEL)) return { approval: topLevelApproval(creator, session, message) };
    return start(createSession(store, { ...session, scope: creator.scope }));
  }
  checkRoomForChild(store, creator);
  return start(
    createSession(store, {
      ...session,
      id: childId(store, creator, name),
      persona: asChildOf(creator, session.persona),
      under: { parent: creator, layerId: creator.layerId, kind: 'child' },
    }),
  );
}

function asChildOf({ id }: Session, persona: Persona): Persona {
  const prompt =
    `${persona.profile.prompt}\n\n# Your parent\n\nThe session ${id} started you, and reads your final reply as your report. ` +
    `Its messages set your task, and \`chat read ${id}\` shows its conversation. Any edits of yours join its own when you finish.`;
  return { ...persona, profile: { ...persona.profile, prompt } };
}

function topLevelApproval(creator: Session, { persona }: NewSession, message: Message | undefined): Approval {
  const { profile, model } = persona;
  const lines = [
    `Profile: ${profile.name} (${profile.grants.join(', ')})`,
    `Model: ${model ?? 'the default'}`,
    'It draws on the same budget, and goes on if the session that started it is stopped.',
    message ? `\n${quoteMessage(message)}` : 'It starts with nothing to do.',
  ];
  return {
    subject: TOP_LEVEL,
    title: `“${creator.title}” wants to start an independent session`,
    detail: lines.join('\n'),
  };
}

export function send(context: ChatContext, target: Session, message: Message): Step {
  const { store, caller } = context;
  const isAgent = caller.origin === 'agent';
  if (isAgent && target.id === caller.sessionId) throw new Refusal('A session cannot send to itself.');
  if (!acceptsInput(store, target))
    throw new Refusal('A leader and its sub-agents take messages only while it runs, and only its run starts it.');
  // In a leader's shell, an agent's script would pass for the leader's own, and could hand in its result.
  if (isAgent && RULES[target.kind].handsInResult && message.kind === 'command')
    throw new Refusal("An agent cannot run a script in a leader's shell. Send it a prompt instead.");
  checkRoomInQueue(store, target.id);

  if (isAgent && !isBelowCaller(context, target)) {
    const approval = sendApproval(ownSession(context), target, message);
    if (!context.isAllowed(approval.subject)) return { approval };
  }
  const offer = offerOf(store, target);
  if (!isAgent && message.kind === 'prompt') setTreePaused(store, target.rootId, false);
  deliver(context, target, message);
  const effect = target.rootId === callingSession(context)?.rootId ? undefined : 'message';
  return { ...printed(`sent to ${target.id} (offer ${offer})`), effect };
}

function sendApproval(sender: Session, target: Session, message: Message): Approval {
  const label = `“${target.title || target.id}”`;
  const detail = quoteMessage(message);
  return message.kind === 'command'
    ? { subject: `chat script ${target.id}`, title: `“${sender.title}” wants to run a script in ${label}`, detail }
    : {
        subject: `chat send ${target.id}`,
        title: `“${sender.title}” wants to send a prompt to ${label}`,
        detail,
        always: `prompts to ${label}`,
      };
}

export function rename(context: ChatContext, session: Session, name: string): void {
  if (session.parentId === null && session.name !== name) checkTopLevelNameIsFree(context, name);
  setName(context.store, session.id, name);
  if (!RULES[session.kind].fixed.title) setTitle(context.store, session.id, name);
}

export function cancelChild(context: ChatContext, child: Session): void {
  if (!isBelowCaller(context, child) || child.leaderId !== ownSession(context).leaderId)
    throw new Refusal(
      `${child.id} is not one of this session's children. A person can stop it: quarterdeck chat cancel ${child.id}`,
    );
  cancelSession(context.store, child.id);
}

export function beginWait(context: ChatContext, awaited: Session[]): Step {
  const waiter = callingSession(context);
  if (waiter) for (const session of awaited) checkWait(context, waiter, session);
  return { wait: waitToken([...new Set(awaited.map(({ id }) => id))]) };
}

function checkWait(context: ChatContext, waiter: Session, awaited: Session): void {
  checkReadable(context, awaited);
  if (awaited.id === waiter.id) throw new Refusal('A session cannot wait for itself.');
  // Its manager and the queued leaders wait for it through the run, where no stored wait shows it.
  if (waiter.leaderId !== null && !isBelowCaller(context, awaited))
    throw new Refusal('Inside a run, a session can wait only for its own children.');
  if (awaitedFrom(context.store, awaited.id).has(waiter.id))
    throw new Refusal(`${awaited.id} is waiting for this session, so neither would ever finish.`);
}

/** The session, and all that it waits for, directly or through others. */
function awaitedFrom(store: Store, sessionId: string): Set<string> {
  const waits = Map.groupBy(sessionWaits(store), ({ waiter }) => waiter);
  const reached = new Set([sessionId]);
  for (const id of reached)
    for (const next of waits.get(id)?.flatMap(({ awaited }) => awaited) ?? []) reached.add(next);
  return reached;
}

/** Undefined while any of them has work left. */
export function answersOf(
  services: Pick<PeerServices, 'store' | 'stateOf' | 'engage'>,
  sessionIds: string[],
  asker: Origin,
): Outcome | undefined {
  const sessions = sessionIds.map((id) => ({ id, session: findSession(services.store, id) }));
  const working = sessions.flatMap(({ session }) => (session && isWorking(services, session) ? session : []));
  for (const session of working) services.engage(session);
  if (working.length > 0) return undefined;

  const all = { stdout: '', stderr: '', exitCode: 0 };
  for (const { id, session } of sessions) {
    const { stdout, stderr, exitCode } = session
      ? answerOf(services, session, asker)
      : failed(`chat: ${id} was deleted.`);
    all.stdout += sessions.length > 1 ? `## ${id}\n${stdout.replace(/([^\n])$/, '$1\n')}` : stdout;
    all.stderr += stderr;
    all.exitCode ||= exitCode;
  }
  return all;
}

function answerOf(services: SessionStates, session: Session, asker: Origin): Outcome {
  const { id, failure } = session;
  const answer = lastAnswer(services.store, id, asker);
  const state = services.stateOf(session);
  const fault = `chat: ${id} ${state === 'failed' ? 'failed' : `is ${state}`}. ${failure?.message ?? ''}`.trim();
  const isUnmerged = failure?.cause === 'conflict';

  if (answer?.kind === 'command') {
    const { stdout, stderr, exitCode } = answer.output;
    const faults = [exitCode !== 0 && `chat: the script in ${id} exited ${exitCode}.`, isUnmerged && fault].filter(
      Boolean,
    );
    return {
      stdout,
      stderr: stderr + faults.map((line) => `${line}\n`).join(''),
      exitCode: Math.min(faults.length, 1),
    };
  }
  const { stdout } = answer?.kind === 'reply' ? printed(answer.reply.text.trimEnd()) : { stdout: '' };
  if (state === 'completed' || state === 'idle') return { stdout, stderr: '', exitCode: 0 };
  const wayOn =
    asker === 'person' && failure?.cause === 'steps' && session.kind === 'conversation'
      ? ` To continue: quarterdeck chat resume ${id}`
      : '';
  return { ...failed(fault + wayOn), stdout: isUnmerged ? stdout : '' };
}
