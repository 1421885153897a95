import { existsSync } from 'node:fs';
import type { Reply } from '../../shared/conversation.ts';
import { messageOf, Refusal } from '../../shared/errors.ts';
import { formatMinute, plural } from '../../shared/format.ts';
import { openNeed } from '../core/approvals/needs.ts';
import type { Configuration } from '../platform/config/configuration.ts';
import { logFault } from '../platform/log/log.ts';
import { ModelError, QuotaReached } from '../core/models/model-error.ts';
import { whyUnwritable } from '../platform/database/errors.ts';
import type { Store, WriteFault } from '../platform/database/store.ts';
import { announceConflicts, findEdits } from './edit-news.ts';
import { findLostServers } from './conventions.ts';
import { appendEvent, appendNote, eventsAfter } from './events.ts';
import { endTurn } from './finish.ts';
import { storedHistory, type History } from './history.ts';
import { RULES } from './kinds.ts';
import { announceMail } from './mailbox.ts';
import { maskerFor } from './masking.ts';
import { BudgetExhausted, RunBudgetExhausted } from './metered-call.ts';
import { readBashCall, runScript } from './scripts.ts';
import { descendantIds, findSession, getSession, limitedTo, viewOf, type Session } from './session.ts';
import { checkShell } from './shell-choice.ts';
import { sentPromptOf } from './system-prompt.ts';
import { closeTurn, countStep, isTurnOpen, pendingInputs, setTreePaused, takePrompts } from './turns.ts';
import type { Replier, SessionServices, Step, Turn } from './services.ts';

/** A model that loops can fill a reply with thousands, and the step limit counts only replies. */
const MAX_CALLS_A_REPLY = 128;

/**
 * Drives one turn. On each pass it reads the stored history, then runs the next pending tool call or asks for a reply, so a
 * new process carries on wherever the last one died.
 */
export class TurnLoop {
  readonly #services: SessionServices;
  readonly #sessionId: string;
  readonly #turn: number;
  readonly #signal: AbortSignal;
  #history: History | undefined;
  #seenFault: WriteFault | undefined;
  #replier: { model: string | null; replier: Replier } | undefined;
  #lastReplyWasUnusable = false;

  constructor(services: SessionServices, sessionId: string, turn: number, signal: AbortSignal) {
    this.#services = services;
    this.#sessionId = sessionId;
    this.#turn = turn;
    this.#signal = signal;
  }

  async run(): Promise<void> {
    try {
      await this.#drive();
    } finally {
      await this.#replier?.replier.close();
    }
  }

  async #drive(): Promise<void> {
    let configuration: Configuration | undefined;
    for (
      let session = this.#openSession();
      session && !session.treePaused && !this.#signal.aborted;
      session = this.#openSession()
    ) {
      try {
        if (!existsSync(session.workspace)) return this.#pauseForFolder(session);
        if (configuration?.workspace !== session.workspace) {
          configuration = this.#services.configurationOf(session.workspace);
          // What the model is told first must be masked too. The session may change during the wait.
          const { allowedSecrets } = configuration.settings;
          await maskerFor(this.#services.store, { workspace: session.workspace, allowedSecrets }, this.#signal);
          continue;
        }
        const [next, ...rest] = this.#refresh().unanswered;
        const { work, examine } = this.#services.ownSteps[session.kind] ?? {};
        if (work && !session.rehearsal) await this.#settle(await work(session, this.#signal));
        else if (next) await this.#runTool(session, configuration, next, rest);
        else if (examine && this.#hasFinalReply()) await this.#examine(session, examine);
        else await this.#askForReply(session, configuration);
      } catch (error) {
        // The step is still owed, and the supervisor starts the loop again.
        if (whyUnwritable(error)) throw error;
        if (!this.#signal.aborted) this.#commit(() => failTurn(this.#services.store, session, error));
      }
    }
  }

  /** The agent would otherwise go on, at full price, in what looks like an empty repository. */
  #pauseForFolder({ rootId, workspace }: Session): void {
    const { store } = this.#services;
    const detail = `Nothing is at ${workspace}. Put the folder back, or open it in its new place and take its work along ("quarterdeck moved"). Then resume.`;
    const command = `quarterdeck chat resume ${rootId}`;
    this.#commit(() => {
      setTreePaused(store, rootId, true);
      appendNote(store, rootId, { kind: 'notice', title: 'Paused, as its folder is gone', detail, command });
    });
  }

  async #runTool(
    session: Session,
    configuration: Configuration,
    { key, call, isCutOff }: History['unanswered'][number],
    later: History['unanswered'],
  ) {
    const { store } = this.#services;
    const input = readBashCall(call, isCutOff);
    if ('problem' in input) {
      this.#commit(() =>
        appendEvent(store, session.id, { kind: 'tool_error', callId: call.id, message: input.problem }),
      );
      return;
    }
    const script = { key, text: input.script, stdin: input.stdin, origin: 'agent', configuration } as const;
    const finished = await runScript(this.#services, session, script, this.#signal);
    this.#commit(() => {
      finished.commit();
      appendEvent(store, session.id, { kind: 'tool_result', callId: call.id, output: finished.output });
      if (!finished.endsTurn) return;
      for (const skipped of later) {
        appendEvent(store, session.id, {
          kind: 'tool_error',
          callId: skipped.call.id,
          message: 'Not run: the call before it ended your turn.',
        });
      }
      endTurn(store, session.id);
    });
  }

  #hasFinalReply(): boolean {
    const last = this.#refresh().messages.at(-1);
    const isFinal = last?.role === 'assistant' && !flawOf(last.reply);
    return isFinal && pendingInputs(this.#services.store, this.#sessionId, 'prompt').length === 0;
  }

  async #examine(session: Session, examine: Step) {
    const seen = this.#refresh().messages.length;
    const settle = await examine(session, this.#signal);
    // A `$` line that ended meanwhile may have changed the files that were checked.
    const isCurrent = () => this.#hasFinalReply() && this.#refresh().messages.length === seen;
    await this.#settle(() => isCurrent() && settle());
  }

  /** Waits for a disk that is full, since the work that led here took long. */
  #settle(work: () => void): Promise<void> {
    return this.#services.store.whenWritable(() => this.#commit(work), this.#signal);
  }

  async #askForReply(session: Session, configuration: Configuration) {
    const { store } = this.#services;
    takePrompts(store, session.id, session.turnGrants);
    this.#checkRepetition();
    this.#checkSteps(session, session.stepLimit ?? configuration.settings.maxSteps);
    if (this.#refresh().messages.at(-1)?.role === 'assistant')
      this.#tell('Asked to go on', 'Go on from where you stopped.');
    if (this.#refresh().messages.at(-1)?.role === 'user') this.#commit(() => announceConflicts(store, session));
    this.#commit(() => announceMail(store, session));
    for (const announce of findLostServers(store, session, configuration)) this.#commit(announce);
    const announceEdits = await findEdits(store, session, viewOf(session, configuration.settings.allowedSecrets));
    if (announceEdits) this.#commit(announceEdits);

    const replier = await this.#replierFor(session, configuration);
    await checkShell(this.#services, session, configuration);
    const system = sentPromptOf(this.#services, session, configuration);
    const isSecondTry = this.#lastReplyWasUnusable;
    await replier.reply(session, system, (reply, model) => this.#storeReply(session, reply, model, isSecondTry));
  }

  #checkRepetition(): void {
    const { verdict } = this.#refresh().repetition;
    if (verdict?.kind === 'stop') throw new Refusal(verdict.reason);
    if (verdict) this.#tell(verdict.title, verdict.text);
  }

  #checkSteps({ kind, turnSteps }: Session, limit: number): void {
    if (turnSteps >= limit) {
      const remedy = kind === 'child' ? ' Send a message to go on.' : '';
      throw new OutOfSteps(
        `The turn used all ${limit} of its steps. The limit is the profile's iteration_limit, or else max_steps.${remedy}`,
      );
    }
    if (turnSteps === Math.max(1, limit - 2)) {
      const left = plural(limit - turnSteps, 'step');
      this.#tell(
        `${left} left`,
        `You have ${left} left in this turn, one for each reply. Finish now with what you have, and say what is left undone.`,
      );
    }
  }

  #storeReply({ kind }: Session, reply: Reply, model: string, isSecondTry: boolean): void {
    const { store } = this.#services;
    appendEvent(store, this.#sessionId, { kind: 'reply', reply, model });
    countStep(store, this.#sessionId);
    if (reply.toolCalls.length > MAX_CALLS_A_REPLY) {
      const message = `Not run: a reply may hold ${MAX_CALLS_A_REPLY} calls. Send fewer.`;
      for (const { id } of reply.toolCalls)
        appendEvent(store, this.#sessionId, { kind: 'tool_error', callId: id, message });
    }

    const flaw = flawOf(reply);
    const isExamined = this.#services.ownSteps[kind]?.examine !== undefined;
    if (!flaw && reply.toolCalls.length === 0 && !isExamined) endTurn(store, this.#sessionId);
    else if (flaw?.nudge && !isSecondTry) this.#tell(flaw.title, flaw.nudge);
    else if (flaw) endTurn(store, this.#sessionId, { cause: 'error', message: `${flaw.title}. ${flaw.remedy}` });
    this.#lastReplyWasUnusable = flaw !== undefined;
  }

  async #replierFor(session: Session, configuration: Configuration): Promise<Replier> {
    if (this.#replier?.model === session.model) return this.#replier.replier;
    await this.#replier?.replier.close();
    const turn: Turn = { signal: this.#signal, history: () => this.#refresh(), commit: (work) => this.#commit(work) };
    try {
      this.#replier = { model: session.model, replier: this.#services.replierFor(session, configuration, turn) };
      return this.#replier.replier;
    } catch (error) {
      throw error instanceof Refusal ? new ModelUnavailable(error.message) : error;
    }
  }

  #tell(title: string, text: string): void {
    this.#commit(() =>
      appendEvent(this.#services.store, this.#sessionId, {
        kind: 'input',
        origin: 'system',
        text,
        card: { kind: 'notice', title },
      }),
    );
  }

  /** Drops the work if the turn was cancelled meanwhile, perhaps by another process. */
  #commit(work: () => void): void {
    const { store } = this.#services;
    store.transaction(() => isTurnOpen(store, this.#sessionId, this.#turn) && work());
  }

  #openSession(): Session | undefined {
    const session = findSession(this.#services.store, this.#sessionId);
    const isOpen = session?.state === 'working' && session.turn === this.#turn;
    return isOpen ? limitedTo(session, session.turnGrants) : undefined;
  }

  #refresh(): History {
    const { store } = this.#services;
    // It may hold events of a transaction that the disk then refused.
    if (this.#seenFault !== store.lastWriteFault) this.#history = undefined;
    this.#seenFault = store.lastWriteFault;
    this.#history ??= storedHistory(store, this.#sessionId);
    return this.#history.add(eventsAfter(store, this.#sessionId, this.#history.lastEventId));
  }
}

/** Why a reply can neither go on nor end the turn. One that has a nudge gets a second try. */
function flawOf({
  text,
  toolCalls,
  stop,
  refusal,
}: Reply): { title: string; remedy: string; nudge?: string } | undefined {
  if (stop === 'refusal') {
    const title = `The model declined to answer${refusal ? ` (${refusal})` : ''}`;
    return { title, remedy: 'Reword the request, or choose another model.' };
  }
  if (toolCalls.length > 0) return undefined;
  if (stop === 'length') {
    return {
      title: 'The reply was cut off by the output limit',
      remedy: "Raise max_tokens in the model's catalog entry, or ask for less.",
      nudge: 'Your reply was cut off by the output limit. Give it again, whole and shorter.',
    };
  }
  if (text.trim()) return undefined;
  return {
    title: 'The model gave an empty reply',
    remedy: 'Try again, or choose another model.',
    nudge: 'Your reply was empty. Call bash, or give your answer.',
  };
}

/** The model is not in this process's catalog, or has no key or price that it needs. */
class ModelUnavailable extends Refusal {}

class OutOfSteps extends Refusal {}

function failTurn(store: Store, session: Session, error: unknown): void {
  const message = messageOf(error);
  logFault('turn.failed', error, { session: session.id });
  const isInTeam = () => session.parentId !== null || descendantIds(store, session.id).length > 0;
  const resetsAt = error instanceof QuotaReached ? error.resetsAt : undefined;
  if (resetsAt || (wouldFailEveryone(error) && isInTeam())) return pauseTree(store, session, message, resetsAt);
  if (error instanceof OutOfSteps) return endTurn(store, session.id, { cause: 'steps', message });
  if (!(error instanceof BudgetExhausted)) return endTurn(store, session.id, { cause: 'error', message });
  if (!RULES[session.kind].pausesAtBudget || error instanceof RunBudgetExhausted)
    return endTurn(store, session.id, { cause: 'budget', message });

  closeTurn(store, session.id, 'paused', { cause: 'budget', message });
  const { workspace, id: sessionId } = session;
  const title = `Paused at its budget: ${session.title}`;
  openNeed(store, { kind: 'session_budget', workspace, sessionId, runId: null, title, detail: message });
}

/** Only these two kinds are about the one request. What may pass has been tried again by now, and has not. */
function wouldFailEveryone(error: unknown): boolean {
  if (error instanceof ModelError) return error.kind !== 'request' && error.kind !== 'overflow';
  return error instanceof ModelUnavailable;
}

/** The turn stays open. Failing the agents one by one would lose their steps and use up their slots and attempts. */
function pauseTree(store: Store, { rootId, runId, workspace, model }: Session, cause: string, endsAt?: number): void {
  const root = getSession(store, rootId);
  if (root.treePaused) return;
  setTreePaused(store, rootId, true);
  const title = `Paused, as ${model ?? 'the model'} cannot be used: ${root.title}`;
  const detail = endsAt
    ? `${cause} The work goes on by itself at ${formatMinute(endsAt)}, in an open window or a terminal that waits for it.`
    : `${cause} No finished step is redone when you resume.`;
  openNeed(store, { kind: 'model', workspace, sessionId: rootId, runId, title, detail, subject: model, endsAt });
}
