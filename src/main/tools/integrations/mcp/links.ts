import { existsSync, mkdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  deserializeMessage,
  isJSONRPCRequest,
  serializeMessage,
  StreamableHTTPClientTransport,
  type JSONRPCMessage,
  type Transport,
} from '@modelcontextprotocol/client';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import { formatNumber } from '../../../../shared/format.ts';
import { unlessThrown } from '../../../../shared/errors.ts';
import type { HttpServer, McpServer } from '../../../platform/config/mcp-servers.ts';
import { fetchOutward, networkVariables } from '../../../platform/network/fetch-outward.ts';
import { startServerProcess, type ServerProcess } from '../../shell/server-process.ts';
import { MAX_ANSWER_BYTES, MAX_STRAY_LINES, TOO_LARGE } from './limits.ts';
import { takesSignIn } from './saved-sign-in.ts';
import { signedFetch } from './signed-fetch.ts';

/** A way to one server. */
export interface Link extends Transport {
  /** Why it broke, as words that follow "the server". */
  readonly fault: string | undefined;
  /** The end of what the server has logged. */
  readonly log: string;
}

const KEPT_LOG_CHARACTERS = 64_000;
const LAST_WORDS_MS = 200;

type StdioServer = Extract<McpServer, { transport: 'stdio' }>;

/** The SDK's own stdio transport ends only its direct child, hides how that ended, and reads stray output for ever. */
export class StdioLink implements Link {
  onclose: Link['onclose'];
  onmessage: Link['onmessage'];
  fault: string | undefined;
  log = '';
  readonly #server: StdioServer;
  #process: ServerProcess | undefined;
  #closing: Promise<void> | undefined;
  #unfinishedLine = '';
  #bytesSinceAnswer = 0;
  #strayLines = 0;

  constructor(server: StdioServer) {
    this.#server = server;
  }

  async start(): Promise<void> {
    const { command, args, cwd, env, makesFolder } = this.#server;
    if (makesFolder) mkdirSync(cwd, { recursive: true });
    if (!existsSync(cwd)) return this.#fail(`could not start: its folder ${cwd} does not exist. Correct its "cwd".`);
    this.#process = startServerProcess(command, args, {
      cwd,
      env: { ...getDefaultEnvironment(), ...networkVariables(process.env), ...env },
    });
    const { child } = this.#process;
    child.on('error', ({ code }: NodeJS.ErrnoException) => {
      const cause = code === 'ENOENT' ? 'was not found' : `cannot be run (${code})`;
      this.#fail(`could not start: ${command} ${cause}. Install it, or correct its "command".`);
    });
    child.on('exit', (code, signal) => {
      const report = () => this.#fail(`ended with ${signal ?? `exit code ${code}`}. The next command starts it again.`);
      // Its last output may be on the way, but a process that it started can hold the pipes open for ever.
      child.on('close', report);
      setTimeout(report, LAST_WORDS_MS).unref();
    });
    // A broken pipe means an exit, which says more.
    child.stdin.on('error', () => {});
    child.stdout.setEncoding('utf8').on('data', (text: string) => this.#receive(text));
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.log = (this.log + text).slice(-KEPT_LOG_CHARACTERS);
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (!this.#process || this.#closing) throw new Error('The connection is closed.');
    this.#process.child.stdin.write(serializeMessage(message));
  }

  close(): Promise<void> {
    if (!this.#closing) {
      this.#closing = this.#process?.stop() ?? Promise.resolve();
      this.onclose?.();
    }
    return this.#closing;
  }

  #receive(text: string): void {
    if (this.#closing) return;
    this.#bytesSinceAnswer += Buffer.byteLength(text);
    if (this.#bytesSinceAnswer > MAX_ANSWER_BYTES) return this.#fail(TOO_LARGE);
    const lines = text.split('\n');
    lines[0] = this.#unfinishedLine + lines[0];
    this.#unfinishedLine = lines.pop() ?? '';
    for (const line of lines) {
      const message = unlessThrown(() => deserializeMessage(line.trim()));
      this.#strayLines = message ? 0 : this.#strayLines + 1;
      if (this.#strayLines > MAX_STRAY_LINES) {
        return this.#fail(
          `printed over ${formatNumber(MAX_STRAY_LINES)} lines that are not MCP messages. Check its "command" and "args".`,
        );
      }
      if (!message) continue;
      if (!('method' in message)) this.#bytesSinceAnswer = 0;
      this.onmessage?.(message);
    }
  }

  #fail(fault: string): void {
    if (this.#closing) return;
    this.fault = fault;
    void this.close();
  }
}

const FAREWELL_MS = 500;
const HUNG_UP = { code: -32_000, message: 'it hung up before it answered' };

/** The SDK's transport, with a bound on every answer, and no waiting for an answer whose stream has ended. */
export class HttpLink extends StreamableHTTPClientTransport implements Link {
  fault: string | undefined;
  readonly log = '';
  readonly #request: typeof fetchOutward;
  #closing: Promise<void> | undefined;

  constructor(server: HttpServer, home: string) {
    const { url, headers } = server;
    super(new URL(url), { requestInit: { headers }, fetch: (target, init) => this.#fetch(target, init) });
    this.#request = takesSignIn(server) ? (target, init) => signedFetch(home, server, target, init) : fetchOutward;
  }

  override send(message: JSONRPCMessage, options?: Parameters<Link['send']>[1]): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options);
    // The client ignores this for a request that has had its answer.
    const onRequestStreamEnd = () => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error: HUNG_UP });
    return super.send(message, { onRequestStreamEnd, ...options });
  }

  override close(): Promise<void> {
    this.#closing ??= Promise.race([
      this.terminateSession().catch(() => {}),
      sleep(FAREWELL_MS, undefined, { ref: false }),
    ]).then(() => super.close());
    return this.#closing;
  }

  async #fetch(target: string | URL, init: RequestInit | undefined): Promise<Response> {
    // Nothing here listens for a server's own news, so its standing stream is declined. Resuming an answer is not.
    const isStandingStream = init?.method === 'GET' && !new Headers(init.headers).has('last-event-id');
    if (isStandingStream) return new Response(null, { status: 405 });
    const response = await this.#request(target, init);
    let bytes = 0;
    const meter = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, stream) => {
        bytes += chunk.length;
        if (bytes <= MAX_ANSWER_BYTES) return stream.enqueue(chunk);
        this.fault = TOO_LARGE;
        stream.error(new Error(TOO_LARGE));
        void this.close();
      },
    });
    return response.body ? new Response(response.body.pipeThrough(meter), response) : response;
  }
}
