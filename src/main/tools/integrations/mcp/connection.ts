import {
  Client,
  isJSONRPCRequest,
  isJSONRPCResultResponse,
  LATEST_PROTOCOL_VERSION,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type JSONRPCMessage,
  type RequestId,
  type Result,
  type Transport,
  type VersionNegotiationMode,
} from '@modelcontextprotocol/client';
import { messageOf, Refusal } from '../../../../shared/errors.ts';
import { formatDuration, plural } from '../../../../shared/format.ts';
import { isPastDeadline } from '../../../platform/clock/deadline.ts';
import type { McpServer } from '../../../platform/config/mcp-servers.ts';
import { VERSION } from '../../../platform/config/version.ts';
import { NO_SDK_TIMEOUT, SHOWN_CHARACTERS } from './limits.ts';
import { HttpLink, StdioLink, type Link } from './links.ts';
import { SignInNeeded, takesSignIn } from './saved-sign-in.ts';
import { addressOf, hideSecrets } from './secrets.ts';

const IDENTITY = { name: 'quarterdeck', version: VERSION };

/** One connection to a server, from its start until it closes. Importing this module loads the SDK. */
export class Connection {
  readonly client: Promise<Client>;
  readonly #server: McpServer;
  readonly #home: string;
  #link: Link | undefined;
  #isClosed = false;

  constructor(server: McpServer, home: string) {
    this.#home = home;
    this.#server = server;
    // Some servers exit on any request before `initialize`, so the protocol without it is tried second.
    this.client = this.#connect('legacy').catch(async (error: unknown) => {
      const isRejected = error instanceof ProtocolError || wasTurnedAway(error);
      if (!isRejected) throw error;
      await this.#link?.close();
      if (this.#isClosed) throw error;
      return this.#connect('auto');
    });
  }

  get isBroken(): boolean {
    return this.#isClosed || this.#link?.fault !== undefined;
  }

  /** A server that has restarted no longer knows the session that it gave. */
  wasForgotten(error: unknown): boolean {
    return this.#link?.sessionId !== undefined && wasTurnedAway(error);
  }

  /** A server may tie its session to an account, so the next sign-in must not inherit this one. */
  wasDenied(error: unknown): boolean {
    return error instanceof SignInNeeded || (error instanceof SdkHttpError && error.status === 403);
  }

  explain(error: unknown, timeout: number): string {
    return explainFailure(this.#server, this.#link, error, timeout);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#link?.close();
  }

  async #connect(mode: VersionNegotiationMode): Promise<Client> {
    const server = this.#server;
    // Left on, the SDK would send a tool call again by itself when the server asks for more input.
    const client = new Client(IDENTITY, { versionNegotiation: { mode }, inputRequired: { autoFulfill: false } });
    this.#link = server.transport === 'stdio' ? new StdioLink(server) : new HttpLink(server, this.#home);
    await client.connect(new TolerantTransport(this.#link), NO_SDK_TIMEOUT);
    return client;
  }
}

function wasTurnedAway(error: unknown): boolean {
  return error instanceof SdkHttpError && [400, 404].includes(error.status);
}

/** A message without secrets. They are hidden before any cut, which could leave half of one. */
function explainFailure(server: McpServer, link: Link | undefined, error: unknown, timeout: number): string {
  const whole = hideSecrets(server, link?.fault ?? causeOf(server, error, timeout));
  // An error in the protocol's own form is the server's answer, which may say how to repair the call.
  const room = error instanceof ProtocolError ? Infinity : SHOWN_CHARACTERS;
  const cause =
    whole.length > room ? `${whole.slice(0, room)} [${plural(whole.length - room, 'more character')} left out]` : whole;
  const log = link?.fault !== undefined || isPastDeadline(error) ? hideSecrets(server, link?.log ?? '').trim() : '';
  return `the server ${cause}${log && `\nIts log ends:\n${log.slice(-SHOWN_CHARACTERS)}`}`;
}

function causeOf(server: McpServer, error: unknown, timeout: number): string {
  if (error instanceof Refusal) return error.message;
  if (error instanceof SdkHttpError) return `answered HTTP ${error.status}. ${remedyFor(server, error)}`;
  if (error instanceof ProtocolError)
    return `failed: ${error.message}${error.data ? `\n${JSON.stringify(error.data)}` : ''}`;
  if (isPastDeadline(error)) return `did not answer within ${formatDuration(timeout)}. Check that it is working.`;
  if (error instanceof SdkError && error.code === SdkErrorCode.UnsupportedResultType) {
    return 'asked for more input in mid-call, which Quarterdeck cannot give.';
  }
  if (error instanceof TypeError && error.cause instanceof Error) {
    const { code, message }: NodeJS.ErrnoException = error.cause;
    return `could not be reached at ${addressOf(server)} (${code ?? message}). Start it, or correct its "url".`;
  }
  return `gave no usable answer: ${messageOf(error)}`;
}

function remedyFor(server: McpServer, { status, message }: SdkHttpError): string {
  if (status === 403 && takesSignIn(server))
    return `A person can sign in with an account that has access: quarterdeck mcp login ${server.name}`;
  if (status === 401 || status === 403)
    return 'Put a valid token in its "headers", or take its Authorization header out and sign in.';
  if (status === 404 || status === 405) return 'Check that its "url" is a streamable HTTP endpoint, often /mcp.';
  return message;
}

const STATELESS_VERSION = '2026-07-28';
/** That version requires these of a result, and servers leave them out. The SDK ignores them in earlier versions. */
const ENVELOPE = { resultType: 'complete', ttlMs: 0, cacheScope: 'private' };

/** The results that Quarterdeck reads itself, each with the least that the SDK accepts in its place. */
const STAND_INS: Record<string, Result> = {
  'tools/list': { tools: [] },
  'prompts/list': { prompts: [] },
  'resources/list': { resources: [] },
  'tools/call': { content: [] },
};

/**
 * Stands between the SDK and a link. The SDK refuses a whole result for one flaw in it, and drops the fields that it does not
 * know. So lists and tools' answers pass it untouched, in the field `asSent`, and an unambiguous flaw in a handshake is repaired.
 */
class TolerantTransport implements Transport {
  onclose: Transport['onclose'];
  onerror: Transport['onerror'];
  onmessage: Transport['onmessage'];
  readonly #link: Link;
  readonly #methods = new Map<RequestId, string>();

  constructor(link: Link) {
    this.#link = link;
    link.onclose = () => this.onclose?.();
    link.onerror = (error) => this.onerror?.(error);
    link.onmessage = (message, extra) => this.onmessage?.(this.#receive(message), extra);
  }

  get sessionId(): string | undefined {
    return this.#link.sessionId;
  }

  get hasPerRequestStream(): boolean | undefined {
    return this.#link.hasPerRequestStream;
  }

  setProtocolVersion(version: string): void {
    this.#link.setProtocolVersion?.(version);
  }

  start(): Promise<void> {
    return this.#link.start();
  }

  send(message: JSONRPCMessage, options?: Parameters<Link['send']>[1]): Promise<void> {
    if (isJSONRPCRequest(message)) this.#methods.set(message.id, message.method);
    return this.#link.send(message, options);
  }

  close(): Promise<void> {
    return this.#link.close();
  }

  #receive(message: JSONRPCMessage): JSONRPCMessage {
    if ('method' in message || message.id === undefined) return message;
    const method = this.#methods.get(message.id);
    this.#methods.delete(message.id);
    return method && isJSONRPCResultResponse(message)
      ? { ...message, result: repair(method, message.result) }
      : message;
  }
}

function repair(method: string, result: Result): Result {
  if (method === 'initialize') {
    // The stateless version has no handshake, so a server that answers one also speaks the version that it was offered.
    const isStateless = typeof result.protocolVersion === 'string' && result.protocolVersion >= STATELESS_VERSION;
    return isStateless ? { ...result, protocolVersion: LATEST_PROTOCOL_VERSION } : result;
  }
  if (method === 'server/discover') return { ...ENVELOPE, supportedVersions: [STATELESS_VERSION], ...result };
  if (method === 'ping' || (result.resultType ?? 'complete') !== 'complete') return result;
  const standIn = STAND_INS[method];
  return standIn ? { ...ENVELOPE, ...standIn, asSent: result } : { ...ENVELOPE, ...result };
}
