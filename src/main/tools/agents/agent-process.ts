import { mkdirSync, rmSync } from 'node:fs';
import { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { fromMcpServer } from '@agentclientprotocol/sdk/experimental/mcp-server';
import * as acp from '@agentclientprotocol/sdk/unstable';
import type { CallToolResult } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { messageOf } from '../../../shared/errors.ts';
import { formatDuration } from '../../../shared/format.ts';
import type { AgentEndpoint, AgentKind, Launch, Place } from '../../core/models/agents/kind.ts';
import { kindOf } from '../../core/models/agents/kinds.ts';
import { chooseModel, type ModelChoice } from '../../core/models/agents/model-choice.ts';
import type { ModelRequest } from '../../core/models/endpoint.ts';
import { kindInWords } from '../../core/models/failures.ts';
import { ModelError, QuotaReached } from '../../core/models/model-error.ts';
import { AwakeTimer } from '../../platform/clock/awake-timer.ts';
import { VERSION } from '../../platform/config/version.ts';
import { startServerProcess, type ServerProcess } from '../shell/server-process.ts';
import { openRelay, SERVER_NAME, toolServer } from './tool-server.ts';
import { plainVariables } from './variables.ts';

/** How long an agent may say nothing: while it starts or stops, and while its model works. */
const PATIENCE_MS = { setUp: 60_000, reply: 10 * 60_000 };
const LAST_WORDS_MS = 200;
const LAST_WORDS_CHARACTERS = 400;
/** A reset that is overdue by our clock is looked at again after this long. */
const LATE_RESET_MS = 60_000;
/** An agent that is told to stop gets this long to save its session and report its tokens. */
const STOP_MS = 2000;
const INTERNAL_ERROR = -32_603;
const SIGNED_OUT = -32_000;
const QUOTA_EXCEEDED = -32_003;

const CHECK_ENTRY = 'Check its catalog entry, or choose another model.';
const TRY_LATER = 'Try again later, or choose another model.';

const failureSchema = z.object({ details: z.string(), errorKind: z.string() }).partial().catch({});

/** Other updates can come for ever from an agent whose model is not working. */
const PROGRESS = /_chunk$|^tool_call|^plan$/;
/** The ways in which agents name a tool of an MCP server. */
const OUR_TOOL = new RegExp(`^((mcp[_.]+)?${SERVER_NAME}([_./]+|: )bash|bash \\(${SERVER_NAME} MCP Server\\))$`);

/** A call that the agent waits on. One of its own tools has no `answer`: it is refused by ending the prompt. */
export interface AgentCall {
  name: string;
  input: unknown;
  answer?: (result: CallToolResult) => void;
}

interface Listener {
  onUpdate(update: acp.SessionUpdate): void;
  onCall(call: AgentCall): void;
  /** It has used a tool of its own without asking. */
  onOwnTool(title: string): void;
  onMissingTool(call: AgentCall): void;
}

/** One running agent with one session. It turns whatever goes wrong into a cause and a remedy. */
export class AgentProcess {
  account: acp.AuthAccount | undefined;
  isSignedOut = false;
  /** The model that its session began with, if it offers a choice. */
  choice: ModelChoice | undefined;
  capabilities: acp.AgentCapabilities = {};
  readonly #endpoint: AgentEndpoint;
  readonly #kind: AgentKind;
  readonly #folder: string;
  readonly #launch: Launch;
  readonly #listener: Listener;
  readonly #process: ServerProcess;
  readonly #connection: acp.ClientConnection;
  readonly #mcp = new acp.McpOverAcpProvider();
  readonly #failure = Promise.withResolvers<never>();
  readonly #toolCalls = new Map<string, acp.ToolCallUpdate>();
  /** How to answer each call of our tool that waits. */
  readonly #waiting = new Set<(result: CallToolResult) => void>();
  #parting: CallToolResult | undefined;
  #refusal = Promise.withResolvers<void>();
  #prompt: Promise<unknown> | undefined;
  #sessionId = '';
  #timer: AwakeTimer | undefined;
  #lastWords = '';
  #lastChunk = '';
  #hasFailed = false;
  #closeRelay: (() => void) | undefined;

  constructor(endpoint: AgentEndpoint, place: Place, launch: Launch, listener: Listener) {
    const { folder, environment } = place;
    [this.#endpoint, this.#folder, this.#listener] = [endpoint, folder, listener];
    this.#kind = kindOf(endpoint.agent);
    this.#launch = launch;
    this.#failure.promise.catch(() => {});
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true, mode: 0o700 });

    const { command, args } = this.#launch;
    const keyVariable = this.#kind.provider?.keyVariable ?? endpoint.keyVariable;
    const env = {
      ...plainVariables(environment),
      ...(keyVariable && endpoint.key && { [keyVariable]: endpoint.key }),
      ...endpoint.env,
      ...this.#launch.env,
    };
    this.#process = startServerProcess(command, args, { cwd: folder, env });
    const { child } = this.#process;
    child.on('error', ({ code }: NodeJS.ErrnoException) => {
      const cause = code === 'ENOENT' ? 'was not found' : `cannot be run (${code})`;
      this.#fail('missing', `could not start: ${command} ${cause}. Install it, or correct the entry's "command".`);
    });
    child.on('exit', (code, signal) => void this.#reportExit(signal ?? `exit code ${code}`));
    // A broken pipe means an exit, which says more.
    child.stdin.on('error', () => {});
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#lastWords = (this.#lastWords + text).slice(-8 * LAST_WORDS_CHARACTERS);
    });

    this.#connection = acp
      .client({ name: 'quarterdeck' })
      .onRequest('mcp/message', this.#mcp.handleRequest)
      .onRequest('session/request_permission', ({ params }) => this.#permit(params))
      .onNotification('session/update', ({ params }) => this.#update(params))
      .connect(
        acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>),
      );
  }

  async initialize(signal: AbortSignal): Promise<void> {
    const { agent } = this.#connection;
    const params: acp.InitializeRequest = {
      protocolVersion: acp.PROTOCOL_VERSION,
      clientInfo: { name: 'quarterdeck', version: VERSION },
    };
    const greeting = agent.request('initialize', params);
    const { protocolVersion, agentCapabilities = {} } = await this.wait(greeting, 'setUp', signal);
    if (protocolVersion !== acp.PROTOCOL_VERSION)
      throw this.#error('missing', `does not speak version ${acp.PROTOCOL_VERSION} of ACP. Install one that does.`);
    this.capabilities = agentCapabilities;
    if (!agentCapabilities.auth?.status) return;
    const { state, accounts } = await this.wait(agent.request('auth/status', {}), 'setUp', signal);
    this.isSignedOut = state === 'unauthenticated';
    this.account = accounts?.find(({ active }) => active) ?? accounts?.[0];
  }

  /** Resumes the session `earlier` if the agent can, and otherwise opens a new one. Gives the session's id. */
  async open(
    { system, tools, effort }: Omit<ModelRequest, 'messages'>,
    earlier: string | undefined,
    signal: AbortSignal,
  ): Promise<string> {
    const { agent } = this.#connection;
    const { sessionCapabilities: can, loadSession } = this.capabilities;
    const mode = can?.systemPrompt?.mode?.override ? 'override' : 'append';
    const params = {
      cwd: this.#folder,
      mcpServers: tools.length > 0 ? [await this.#serve(tools)] : [],
      _meta: this.#launch.meta,
      ...(can?.systemPrompt && { systemPrompt: { mode, content: [{ type: 'text', text: system }] } }),
    } satisfies acp.NewSessionRequest;
    const start = async (): Promise<acp.NewSessionResponse> => {
      if (earlier && (can?.resume || loadSession)) {
        const again = { ...params, sessionId: earlier };
        const request = can?.resume ? agent.request('session/resume', again) : agent.request('session/load', again);
        // It may have lost the session, and any other fault comes up again at once.
        const resumed = await request.catch(() => undefined);
        if (resumed !== undefined) return { ...resumed, sessionId: earlier };
      }
      return agent.request('session/new', params);
    };
    const { sessionId, configOptions } = await this.wait(start(), 'setUp', signal);

    const models = configOptions?.find(({ category }) => category === 'model');
    this.choice = chooseModel(this.#endpoint, models, this.account && this.#kind.isBilled?.(this.account));
    const { mode: modeId } = this.#launch;
    if (modeId) await this.wait(agent.request('session/set_mode', { sessionId, modeId }), 'setUp', signal);
    const choose = async (category: string, value: string | null | undefined) => {
      const option = configOptions?.find((each) => each.category === category);
      if (!value || !option || option.currentValue === value) return;
      await agent.request('session/set_config_option', { sessionId, configId: option.id, value });
    };
    await this.wait(choose('model', this.choice?.value), 'setUp', signal);
    // Not every model has every effort.
    const effortChosen = choose('thought_level', effort).catch(() => {});
    await this.wait(effortChosen, 'setUp', signal);
    // Without a title it would ask a model for one, and not report that call.
    const titled = can?.title && agent.request('session/set_title', { sessionId, title: 'Quarterdeck' });
    if (titled)
      await this.wait(
        titled.catch(() => {}),
        'setUp',
        signal,
      );
    // Until now its updates were a replay of the session.
    return (this.#sessionId = sessionId);
  }

  get isPrompted(): boolean {
    return this.#prompt !== undefined;
  }

  prompt(prompt: acp.ContentBlock[]): Promise<acp.PromptResponse> {
    const request = this.#connection.agent.request('session/prompt', { sessionId: this.#sessionId, prompt });
    this.#hasFailed = false;
    const checked = request.then((ending) => {
      if (this.#hasFailed) throw new acp.RequestError(INTERNAL_ERROR, this.#lastChunk);
      return ending;
    });
    const ended = checked.finally(() => (this.#prompt = undefined));
    this.#prompt = ended.catch(() => {});
    return ended;
  }

  /** Ends the prompt, and with it every call that waits, before the agent can call its model again. */
  async interrupt(): Promise<void> {
    if (!this.#prompt) return;
    await this.#connection.agent.notify('session/cancel', { sessionId: this.#sessionId }).catch(() => {});
    this.#refusal.resolve();
    this.#refusal = Promise.withResolvers();
    await this.#prompt;
  }

  /** Gives what `work` gives, unless the agent fails or falls silent first. */
  async wait<Value>(work: Promise<Value>, stage: keyof typeof PATIENCE_MS, signal: AbortSignal): Promise<Value> {
    const time = formatDuration(PATIENCE_MS[stage]);
    this.#timer = new AwakeTimer(PATIENCE_MS[stage], () =>
      stage === 'reply'
        ? this.#fail('unreachable', `said nothing for ${time}, and was ended. Check its connection, and try again.`)
        : this.#fail('missing', `did not answer in ${time}. Check that the entry's command speaks ACP.`),
    );
    const abort = () => this.#failure.reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    try {
      return await Promise.race([work, this.#failure.promise]);
    } catch (error) {
      signal.throwIfAborted();
      throw await this.#explain(error);
    } finally {
      signal.removeEventListener('abort', abort);
      this.#timer.cancel();
    }
  }

  async close(): Promise<void> {
    const inTime = (ending: Promise<unknown>) => Promise.race([ending, sleep(STOP_MS, undefined, { ref: false })]);
    const { partingAnswer: text } = this.#kind;
    if (text && this.#prompt && this.#waiting.size > 0) {
      this.#parting = { content: [{ type: 'text', text }] };
      for (const answer of this.#waiting) answer(this.#parting);
      await inTime(this.#prompt);
    }
    await inTime(this.interrupt());
    await this.#process.stop();
    this.#connection.close();
    this.#closeRelay?.();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  async #serve(tools: ModelRequest['tools']): Promise<acp.McpServer> {
    const makeServer = () =>
      toolServer(tools, (name, input, givenUp) => {
        if (this.#parting) return Promise.resolve(this.#parting);
        const { promise, resolve: answer } = Promise.withResolvers<CallToolResult>();
        const prompt = this.#prompt;
        // An agent that gives up would call its model with nothing reserved.
        const stop = () => {
          this.#waiting.delete(answer);
          if (this.#prompt === prompt) void this.interrupt();
        };
        this.#waiting.add(answer);
        givenUp.addEventListener('abort', stop);
        this.#listener.onCall({ name, input, answer });
        return promise.finally(() => {
          this.#waiting.delete(answer);
          givenUp.removeEventListener('abort', stop);
        });
      });
    if (this.capabilities.mcpCapabilities?.acp) {
      const { handler } = fromMcpServer(makeServer);
      return this.#mcp.registerServer(this.#connection.agent, { name: SERVER_NAME, handler }).declaration;
    }
    const relay = await openRelay(makeServer);
    this.#closeRelay = () => relay.close();
    return relay.declaration;
  }

  #update({ sessionId, update }: acp.SessionNotification): void {
    if (PROGRESS.test(update.sessionUpdate)) this.#timer?.renew();
    if (sessionId !== this.#sessionId) return;
    this.#hasFailed ||= this.#kind.meansFailure?.(update) ?? false;
    if (update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text')
      this.#lastChunk = update.content.text;
    if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update') {
      const call = this.#whole(update);
      const hasEnded = call.status === 'completed' || call.status === 'failed';
      if (!hasEnded) this.#toolCalls.set(call.toolCallId, call);
      else this.#toolCalls.delete(call.toolCallId);
      if (call.status === 'completed' && call.title && !this.#isOurs(call)) this.#listener.onOwnTool(call.title);
      if (call.status === 'failed' && this.#kind.stopsAtMissingTool && !this.#isOurs(call))
        this.#listener.onMissingTool({ name: call.name ?? call.title ?? 'unnamed', input: call.rawInput ?? {} });
    }
    this.#listener.onUpdate(update);
  }

  /** Each word about a call holds only what has changed. */
  #whole(call: acp.ToolCallUpdate): acp.ToolCallUpdate {
    const known = Object.fromEntries(Object.entries(call).filter(([, value]) => value != null));
    return { toolCallId: call.toolCallId, ...this.#toolCalls.get(call.toolCallId), ...known };
  }

  #isOurs(call: acp.ToolCallUpdate): boolean {
    return this.#kind.isOurTool?.(call) ?? OUR_TOOL.test(call.name ?? call.title ?? '');
  }

  async #permit({ toolCall, options }: acp.RequestPermissionRequest): Promise<acp.RequestPermissionResponse> {
    const call = this.#whole(toolCall);
    const name = call.name ?? call.title ?? 'unnamed';
    const allow = options.find(({ kind }) => kind === 'allow_once');
    if (allow && this.#isOurs(call)) return { outcome: { outcome: 'selected', optionId: allow.optionId } };

    const refused = this.#refusal.promise;
    // No tool of its own may pass for ours.
    this.#listener.onCall({ name: name === 'bash' ? 'own_bash' : name, input: call.rawInput ?? {} });
    await refused;
    return { outcome: { outcome: 'cancelled' } };
  }

  async #reportExit(how: string): Promise<void> {
    await sleep(LAST_WORDS_MS);
    const words = this.#quote(this.#lastWords);
    const cause = `ended with ${how}${words && ` ("${words}")`}.`;
    // One that got as far as a session may well get there again.
    if (this.#sessionId) this.#fail('server', `${cause} Try again, or update it.`);
    else this.#fail('missing', `${cause} Check that the entry's command starts in a terminal, and speaks ACP.`);
  }

  async #explain(error: unknown): Promise<unknown> {
    if (error instanceof ModelError) return error;
    const said = this.#quote(messageOf(error));
    if (!(error instanceof acp.RequestError)) {
      // Its output ends a moment before it does.
      const ending = this.#failure.promise.catch((failure: unknown) => failure);
      const broken = this.#error('request', `broke the protocol ("${said}"). Update it, or choose another model.`);
      return Promise.race([ending, sleep(10 * LAST_WORDS_MS, broken, { ref: false })]);
    }
    const { label } = this.#kind;
    const { key, keyVariable } = this.#endpoint;
    const signIn = key ? `Check the key in ${keyVariable}, which its catalog entry names.` : this.#kind.signIn;
    if (error.code === SIGNED_OUT)
      return new ModelError('auth', `${label} ${key ? 'was refused by its provider' : 'is signed out'}. ${signIn}`);
    if (error.code === QUOTA_EXCEEDED) {
      const resetsAt = z.object({ resetsAt: z.iso.datetime({ offset: true }) }).safeParse(error.data).data?.resetsAt;
      const message = `${label} has reached its quota ("${said}"). Wait for the reset, or choose another model.`;
      if (!resetsAt) return new ModelError('quota', message);
      const time = Date.parse(resetsAt);
      return new QuotaReached(message, time > Date.now() ? time : Date.now() + LATE_RESET_MS);
    }
    const { details, errorKind } = failureSchema.parse(error.data);
    const words = details ? this.#quote(details) : said.replace(/^Internal error: /, '');
    const cause = `failed ("${words}").`;
    const kind = kindInWords(`${errorKind} ${words}`);
    const remedy = kind === 'auth' ? signIn : kind === 'missing' || kind === 'request' ? CHECK_ENTRY : TRY_LATER;
    if (kind) return new ModelError(kind, `${label} ${cause} ${remedy}`, { said: words });
    return this.#sessionId
      ? this.#error('server', `${cause} Try again, or choose another model.`)
      : this.#error('missing', `${cause} Check its catalog entry, and that it works in a terminal.`);
  }

  /** Its words, on one line and without what its entry gave it. */
  #quote(text: string): string {
    const secrets = [this.#endpoint.key ?? '', ...Object.values(this.#endpoint.env)].filter(
      ({ length }) => length > 11,
    );
    const masked = secrets.reduce((rest, secret) => rest.replaceAll(secret, '…'), stripVTControlCharacters(text));
    return masked.replace(/\s+/g, ' ').trim().slice(-LAST_WORDS_CHARACTERS).toWellFormed();
  }

  #error(kind: ModelError['kind'], text: string): ModelError {
    return new ModelError(kind, `${this.#kind.label} ${text}`, { accepted: this.#sessionId !== '' });
  }

  #fail(kind: ModelError['kind'], text: string): void {
    this.#failure.reject(this.#error(kind, text));
  }
}
