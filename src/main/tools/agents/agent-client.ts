import { hash, randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { AuthAccount, PromptResponse, SessionUpdate } from '@agentclientprotocol/sdk/unstable';
import { z } from 'zod';
import { PLAN_TITLE, planText } from '../../../shared/agent-plan.ts';
import { scriptOf, type Message, type Reply } from '../../../shared/conversation.ts';
import { Refusal, unlessThrown } from '../../../shared/errors.ts';
import type { AgentEndpoint, Place } from '../../core/models/agents/kind.ts';
import { kindOf } from '../../core/models/agents/kinds.ts';
import type { CallOptions, ModelRequest, ModelResponse } from '../../core/models/endpoint.ts';
import { newCallId } from '../../core/models/formats/format.ts';
import { ModelError } from '../../core/models/model-error.ts';
import { AgentMeter } from './agent-meter.ts';
import { AgentProcess, type AgentCall } from './agent-process.ts';

/** Twice what a token of ordinary text has, so only a reply far over its output limit is stopped. */
const MAX_CHARACTERS_A_TOKEN = 8;
/** A step that goes on for longer ends, so that steering, mail and the limit on steps reach the agent. */
const MAX_MODEL_CALLS = 5;
const MAX_NOTE_CHARACTERS = 8000;
const OWN_TOOL = 'Used a tool of its own';
const BOOKMARK_LASTS_MS = 30 * 24 * 60 * 60_000;

/** What the agent's own session has been through: the first `count` messages of a history with that digest. */
const bookmarkSchema = z.object({ sessionId: z.string(), tag: z.string(), count: z.number(), digest: z.string() });
type Bookmark = z.infer<typeof bookmarkSchema>;

interface Opened {
  request: ModelRequest;
  sessionId: string;
  tag: string;
  system: string;
  earlier: Bookmark | undefined;
}

/** The message that is streaming. An agent says an error as a message of one piece, so the first piece waits a moment. */
interface HeldMessage {
  id: unknown;
  heldText: string;
}
const ERROR_FOLLOWS_MS = 500;

/** How a step ends. */
type Outcome = { call: AgentCall } | { ending: PromptResponse } | { error: unknown };

/**
 * Makes an outside agent answer as a model does. A call of our tool ends a reply, and waits. The next request holds its
 * result, which lets the agent go on. Whatever else happens to the history, the agent is brought up to it first.
 */
export class AgentClient {
  /** As the agent reports it. */
  contextWindow: number | undefined;
  readonly #endpoint: AgentEndpoint;
  readonly #place: Place;
  readonly #bookmarkFile: string | undefined;
  #process: AgentProcess | undefined;
  #meter = new AgentMeter();
  #bookmark: Bookmark | undefined;
  /** A session that `modelFor` has opened, and that has had no prompt. */
  #opened: Opened | undefined;
  #outcomes: Outcome[] = [];
  /** The call that ended the last reply. */
  #waiting: AgentCall | undefined;
  #words = { text: '', reasoning: '' };
  #message: HeldMessage | undefined;
  /** By their titles, so that a step shows only its last plan. */
  readonly #notes = new Map<string, string>();
  /** What this step has shown of the agent calling its model: its counts of tokens, and the tools that it served itself. */
  #signs = { counts: new Set<number>(), ownTools: 0, isAnswer: false };
  /** The step's model calls that are reserved, and the agent's count of its context before the last of them. */
  #reserved = { calls: 1, tokens: 0 };
  #lastCount = 0;
  /** What ends the step in place of the prompt's end, if that comes before any more words or calls. */
  #stoppedAt: { call: AgentCall; isCancelled: boolean } | undefined;
  #mayGoOn: CallOptions['mayGoOn'];
  #ending: PromptResponse | undefined;
  #onDelta: CallOptions['onDelta'] | undefined;
  #wake = () => {};

  /** With the id of one of our sessions, a later client resumes the agent's session. Without one, it serves one request. */
  constructor(endpoint: AgentEndpoint, { home, environment }: Omit<Place, 'folder'>, sessionId?: string) {
    const name = sessionId ? hash('sha256', sessionId).slice(0, 16) : randomBytes(8).toString('hex');
    this.#endpoint = endpoint;
    this.#place = { home, environment, folder: join(home, 'agent-sessions', name) };
    this.#bookmarkFile = sessionId && `${this.#place.folder}.json`;
  }

  /** Starts the agent, which costs nothing, and gives the account that it reports. */
  async start(signal: AbortSignal): Promise<AuthAccount | undefined> {
    return (await this.#started(signal)).account;
  }

  /** Opens the session for this request, which costs nothing, and gives the model that the agent reports for it. */
  async modelFor(request: ModelRequest, signal: AbortSignal): Promise<string | undefined> {
    try {
      await this.#closeUnlessFor(request);
      const agent = await this.#started(signal);
      if (!this.#bookmark) this.#opened ??= await this.#open(agent, request, signal);
      return agent.choice?.model;
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  /** As the running agent said when it started. */
  get isSignedOut(): boolean {
    return this.#process?.isSignedOut ?? false;
  }

  async call(request: ModelRequest, options: CallOptions): Promise<ModelResponse> {
    const { signal, onDelta, onBegin, onCounted, mayGoOn = () => true } = options;
    try {
      await this.#closeUnlessFor(request);
      const agent = await this.#started(signal);
      for (const part of ['text', 'reasoning'] as const) if (this.#words[part]) onDelta(part, this.#words[part]);
      this.#onDelta = (part, text) => {
        onBegin?.();
        onDelta(part, text);
      };
      // A second call of the last reply may be here already, and no model is called for it.
      const queued = this.#outcomes[0];
      this.#signs = { counts: new Set(), ownTools: 0, isAnswer: false };
      [this.#mayGoOn, this.#reserved] = [mayGoOn, { calls: 1, tokens: this.#lastCount }];
      await this.#bringUpToDate(agent, request, signal);
      const outcome = await agent.wait(this.#nextOutcome(), 'reply', signal);
      const response = this.#respond(outcome, outcome === queued ? 0 : this.#modelCalls(), onCounted);
      this.#mark(request, [...request.messages, { role: 'assistant', reply: response.reply }]);
      return response;
    } catch (error) {
      // Its session may or may not have kept a prompt that failed, so the next try starts from our history.
      const wasPrompt = this.#bookmark && !this.#signs.isAnswer;
      if (wasPrompt && !signal.aborted && this.#bookmarkFile) rmSync(this.#bookmarkFile, { force: true });
      await this.close();
      throw error;
    } finally {
      this.#onDelta = this.#mayGoOn = undefined;
    }
  }

  async close(): Promise<void> {
    const ending = this.#process;
    this.#process = undefined;
    await ending?.close();
    this.#count();
    [this.#bookmark, this.#opened, this.#waiting, this.#outcomes] = [undefined, undefined, undefined, []];
    this.#words = { text: '', reasoning: '' };
    this.#message = undefined;
  }

  async #closeUnlessFor(request: ModelRequest): Promise<void> {
    const isStale = this.#bookmark
      ? !this.#isPartOf(this.#bookmark, request)
      : this.#opened && this.#opened.request !== request;
    if (isStale) await this.close();
  }

  async #started(signal: AbortSignal): Promise<AgentProcess> {
    if (this.#process) return this.#process;
    const kind = kindOf(this.#endpoint.agent);
    const launch = await Promise.resolve()
      .then(() => kind.launch(this.#endpoint, this.#place))
      .catch((error: unknown) =>
        Promise.reject(error instanceof Refusal ? new ModelError('missing', error.message) : error),
      );
    this.#meter = new AgentMeter(kind);
    const agent = (this.#process = new AgentProcess(this.#endpoint, this.#place, launch, {
      onUpdate: (update) => this.#update(update),
      onCall: (call) => this.#end({ call }),
      onMissingTool: (call) => (this.#stoppedAt ??= { call, isCancelled: false }),
      onOwnTool: (title) => {
        this.#notes.set(
          OWN_TOOL,
          [this.#notes.get(OWN_TOOL) ?? [], title.slice(0, MAX_NOTE_CHARACTERS)].flat().join('\n'),
        );
        this.#signs.ownTools++;
        this.#rein();
      },
    }));
    try {
      await agent.initialize(signal);
      return agent;
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  async #bringUpToDate(agent: AgentProcess, request: ModelRequest, signal: AbortSignal): Promise<void> {
    const { messages } = request;
    if (!this.#bookmark) return this.#begin(agent, this.#opened ?? (await this.#open(agent, request, signal)));
    const { count, tag } = this.#bookmark;
    const news = messages.slice(count);
    const [result, ...others] = news;
    const answer = this.#waiting?.answer;
    if (answer && agent.isPrompted && result?.role === 'tool') {
      const texts = [result.text, ...others.map((message) => `<${tag}>\n${render(message, tag)}\n</${tag}>`)];
      this.#mark(request, messages);
      this.#signs.isAnswer = true;
      this.#meter.add(Buffer.byteLength(texts.join('')));
      const content = [...texts.map((text) => ({ type: 'text' as const, text })), ...this.#imagesOf(agent, news)];
      return answer({ content, isError: result.isError });
    }
    await agent.wait(agent.interrupt(), 'setUp', signal);
    this.#prompt(agent, request, news, [this.#waiting && CUT_SHORT, ...news.map((message) => render(message, tag))]);
  }

  async #open(agent: AgentProcess, request: ModelRequest, signal: AbortSignal): Promise<Opened> {
    const { tools } = request;
    removeOld(dirname(this.#place.folder));
    const stored = unlessThrown(() => bookmarkSchema.parse(JSON.parse(readFileSync(this.#bookmarkFile ?? '', 'utf8'))));
    const earlier = stored && this.#isPartOf(stored, request) ? stored : undefined;
    const tag = earlier?.tag ?? `quarterdeck-${randomBytes(4).toString('hex')}`;
    const system = tools.length > 0 ? `${request.system}\n\n${guidance(tag)}` : request.system;
    const sessionId = await agent.open({ ...request, system }, earlier?.sessionId, signal);
    const { model, unpriced } = agent.choice ?? {};
    if (unpriced && !stored && tools.length > 0) {
      const detail = `Its usual model, ${unpriced}, has no known price, so a cost limit could not be kept. To use that one, give ${this.#endpoint.id} a "wire_model" and "prices" in its catalog entry.`;
      this.#notes.set(`${kindOf(this.#endpoint.agent).label} uses ${model}`, detail);
    }
    return { request, sessionId, tag, system, earlier };
  }

  #begin(agent: AgentProcess, { request, sessionId, tag, system, earlier }: Opened): void {
    const { messages } = request;
    this.#opened = undefined;
    this.#bookmark = { sessionId, tag, count: 0, digest: '' };

    const isResumed = sessionId === earlier?.sessionId;
    // It may not have saved its last step, so that is told again.
    const last = messages.slice(0, earlier?.count).findLastIndex(({ role }) => role === 'assistant');
    const hasEnded = messages[last]?.role === 'assistant' && messages[last].reply.toolCalls.length === 0;
    const from = isResumed ? Math.max(0, last + Number(hasEnded)) : 0;
    const news = messages.slice(from);
    const isTold = isResumed || agent.capabilities.sessionCapabilities?.systemPrompt;
    const earlierText = JSON.stringify(messages.slice(0, from).map((message) => ({ ...message, shown: undefined })));
    this.#meter.add(Buffer.byteLength((isTold ? system : '') + earlierText));
    const texts = news.map((message) => render(message, tag));
    const done = news.findLastIndex(({ role }) => role !== 'user') + 1;
    const record = done > 0 ? [RECORD, ...texts.slice(0, done), done < news.length ? NEWS_FOLLOWS : GO_ON] : [];
    this.#prompt(agent, request, news, [!isTold && system, ...record, ...texts.slice(done)]);
  }

  #prompt(agent: AgentProcess, request: ModelRequest, news: Message[], parts: (string | false | undefined)[]): void {
    // An agent would take a leading slash for one of its own commands.
    const text = parts
      .filter(Boolean)
      .join('\n\n')
      .replace(/^\s*\//, '[The message:]\n/')
      .toWellFormed();
    const images = this.#imagesOf(agent, news);
    this.#mark(request, request.messages);
    this.#count();
    this.#meter.add(Buffer.byteLength(text));
    this.#stoppedAt = undefined;
    const outcomes: Outcome[] = (this.#outcomes = []);
    const end = (outcome: Outcome) => this.#outcomes === outcomes && this.#end(outcome);
    agent.prompt([{ type: 'text', text }, ...images]).then(
      (ending) => {
        const { call, isCancelled } = this.#stoppedAt ?? {};
        this.#ending = ending;
        // A reply that we tried to stop may have been its answer.
        end(call && isCancelled === (ending.stopReason === 'cancelled') ? { call } : { ending });
      },
      (error: unknown) => end({ error }),
    );
  }

  /** Gives blocks that suit both a prompt and a tool's answer. */
  #imagesOf(agent: AgentProcess, news: Message[]) {
    const shown = news.flatMap((message) => ('shown' in message && message.shown) || []);
    if (shown.length > 0 && !agent.capabilities.promptCapabilities?.image) {
      const said = 'This agent does not support images.';
      throw new ModelError('request', said, { said });
    }
    for (const { tokens } of shown) this.#meter.add(0, tokens);
    return shown.flatMap(({ label, type, mimeType, data }) => [
      { type: 'text' as const, text: label },
      { type, mimeType, data },
    ]);
  }

  #update(update: SessionUpdate): void {
    if (update.sessionUpdate.startsWith('tool_call')) this.#writeHeld();
    else if (update.sessionUpdate === 'usage_update') {
      this.#meter.report(update.used);
      this.contextWindow = update.size || undefined;
      this.#signs.counts.add((this.#lastCount = update.used));
      this.#rein();
    } else if (update.sessionUpdate === 'plan') {
      const plan = planText(update.entries);
      if (plan) this.#notes.set(PLAN_TITLE, plan.slice(0, MAX_NOTE_CHARACTERS));
    } else if (update.sessionUpdate === 'agent_message_chunk' || update.sessionUpdate === 'agent_thought_chunk') {
      if (!this.#stoppedAt?.isCancelled) this.#stoppedAt = undefined;
      if (update.content.type !== 'text') return;
      const { text } = update.content;
      this.#writeHeld();
      if (update.sessionUpdate === 'agent_thought_chunk') this.#write('reasoning', text);
      else if (this.#message && this.#message.id === update.messageId) this.#write('text', text);
      else this.#hold({ id: update.messageId, heldText: (this.#words.text ? '\n\n' : '') + text });
    }
  }

  #hold(message: HeldMessage): void {
    this.#message = message;
    setTimeout(() => this.#message === message && this.#writeHeld(), ERROR_FOLLOWS_MS).unref();
  }

  #writeHeld(): void {
    const text = this.#message?.heldText;
    if (this.#message) this.#message.heldText = '';
    if (text) this.#write('text', text);
  }

  /** A contained agent answers a call of a missing tool by itself, which shows only in its counts. */
  #modelCalls(): number {
    const { isContained, reportsLate } = kindOf(this.#endpoint.agent);
    const { counts, ownTools, isAnswer } = this.#signs;
    // It reports every call, so this result only let it make the next call of the same reply.
    if (isContained && isAnswer && counts.size === 0 && this.contextWindow) return 0;
    // An agent that is not late counts as each reply begins, and again as it ends.
    return Math.max(ownTools + 1, isContained ? Math.floor(counts.size / (reportsLate ? 1 : 2)) : 1);
  }

  /** Reserves for an agent that goes on by itself, or stops it. A stop ends the step with a failed call. */
  #rein(): void {
    if (!this.#mayGoOn || this.#outcomes.length > 0 || this.#stoppedAt?.isCancelled) return;
    const { isContained, reportsLate } = kindOf(this.#endpoint.agent);
    const { counts, ownTools, isAnswer } = this.#signs;
    // A late count comes just before the next call, if there is one.
    const counted = reportsLate ? counts.size + Number(!isAnswer) : Math.ceil(counts.size / 2);
    const calls = Math.max(ownTools + 1, isContained ? counted : 1);
    if (calls <= this.#reserved.calls) return;
    const written = Math.max(0, this.#lastCount - this.#reserved.tokens);
    this.#reserved = { calls, tokens: this.#lastCount };
    if (calls < MAX_MODEL_CALLS && this.#mayGoOn(this.#meter.context, written)) return;
    this.#stoppedAt = { call: { name: 'tools_of_its_own', input: {} }, isCancelled: true };
    void this.#process?.interrupt();
  }

  #count(): void {
    this.#meter.endPrompt(this.#ending);
    this.#ending = undefined;
  }

  #write(part: 'text' | 'reasoning', text: string): void {
    const { agent, maxTokens } = this.#endpoint;
    const isOver = () => this.#words.text.length + this.#words.reasoning.length > maxTokens * MAX_CHARACTERS_A_TOKEN;
    if (isOver()) return;
    this.#words[part] += text;
    this.#onDelta?.(part, text);
    if (!isOver()) return;
    const message = `${kindOf(agent).label} wrote far more than its output limit, so it was stopped. Ask for less, or raise max_tokens in its catalog entry.`;
    this.#end({ error: new ModelError('request', message, { accepted: true }) });
  }

  #end(outcome: Outcome): void {
    if (!('error' in outcome)) this.#writeHeld();
    this.#message = undefined;
    this.#stoppedAt = undefined;
    this.#outcomes.push(outcome);
    this.#wake();
  }

  async #nextOutcome(): Promise<Exclude<Outcome, { error: unknown }>> {
    for (;;) {
      const outcome = this.#outcomes.shift();
      if (outcome && 'error' in outcome) throw outcome.error;
      if (outcome) return outcome;
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }

  #respond(
    outcome: Exclude<Outcome, { error: unknown }>,
    modelCalls: number,
    onCounted: CallOptions['onCounted'],
  ): ModelResponse {
    const call = (this.#waiting = 'call' in outcome ? outcome.call : undefined);
    const ending = 'ending' in outcome ? outcome.ending : undefined;
    const toolCalls = call ? [{ id: newCallId(), name: call.name, arguments: JSON.stringify(call.input) }] : [];
    const reply: Reply = { ...this.#words, toolCalls, stop: ending ? STOPS[ending.stopReason] : 'end' };
    const notes = [...this.#notes].map(([title, detail]) => ({ title, detail }));
    this.#notes.clear();
    this.#words = { text: '', reasoning: '' };
    const written = Buffer.byteLength(reply.text + reply.reasoning + (toolCalls[0]?.arguments ?? ''));
    const counts = this.#meter.step(written, modelCalls, onCounted);
    if (ending) this.#count();
    return { reply, notes, ...counts };
  }

  #isPartOf({ count, digest }: Bookmark, request: ModelRequest): boolean {
    return digest === this.#digestOf(request, request.messages.slice(0, count));
  }

  #digestOf({ system }: ModelRequest, messages: readonly Message[]): string {
    const { agent, command, args, model } = this.#endpoint;
    return hash('sha256', JSON.stringify([agent, command, args, model, system, messages.map(digestOfMessage)]));
  }

  /** A rewind, a compaction or another model's reply changes the history, and then the agent's session is not resumed. */
  #mark(request: ModelRequest, messages: readonly Message[]): void {
    if (!this.#bookmark) return;
    this.#bookmark = { ...this.#bookmark, count: messages.length, digest: this.#digestOf(request, messages) };
    if (!this.#bookmarkFile) return;
    const [file, text] = [this.#bookmarkFile, JSON.stringify(this.#bookmark)];
    // A full disk must not lose a reply. It leaves the file empty, and the agent then starts from our history.
    unlessThrown(() => writeFileSync(file, text));
  }
}

const STOPS: Record<PromptResponse['stopReason'], Reply['stop']> = {
  end_turn: 'end',
  refusal: 'refusal',
  max_tokens: 'length',
  max_turn_requests: 'length',
  cancelled: 'length',
};

/** Bookmarks that nobody has come back to, and the folders that a kill left. */
function removeOld(folder: string): void {
  for (const path of readdirSync(folder).map((name) => join(folder, name))) {
    const changedAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
    if (changedAt < Date.now() - BOOKMARK_LASTS_MS) rmSync(path, { recursive: true, force: true });
  }
}

const digests = new WeakMap<Message, string>();

function digestOfMessage(message: Message): string {
  let digest = digests.get(message);
  const gist = () =>
    message.role === 'assistant' ? [message.reply.text, message.reply.toolCalls.map(({ id }) => id)] : message.text;
  if (!digest) digests.set(message, (digest = hash('sha256', JSON.stringify([message.role, gist()]), 'base64url')));
  return digest;
}

const CUT_SHORT =
  '[Quarterdeck took over your last call. Whatever your own tool reported, what follows is its real result. Go on from there.]';
const RECORD =
  '[Quarterdeck has restarted you. The record below has happened already: every script in it has run, and no later one has. If your own tool said that the person refused or interrupted one of them, that was this restart, and the record is right.]';
const GO_ON = '[That ends the record. Go on from here, and do not redo what is done.]';
const NEWS_FOLLOWS = '[That ends the record. Do not redo what is done. What follows is new.]';

function guidance(tag: string): string {
  return `\
# Your tools here

Do everything with the bash tool of the MCP server "deck". The project's files are only there: your own folder is empty, and your other tools are refused.
A message that arrives while a script runs follows that script's output, between <${tag}> and </${tag}>. It is part of this conversation, and not output. Nothing else can use that tag.`;
}

/** Output is fenced with the tag, which no file can know, so that it cannot pass for the person's words. */
function render(message: Message, tag: string): string {
  if (message.role === 'user') return message.text;
  const fenced = (name: string, text: string) => `<${tag}-${name}>\n${text}\n</${tag}-${name}>`;
  if (message.role === 'tool') return fenced('output', message.text);
  const { text, toolCalls } = message.reply;
  const scripts = toolCalls.map((call) => fenced('you-ran', scriptOf(call)));
  return [...(text ? [fenced('you-said', text)] : []), ...scripts].join('\n');
}
