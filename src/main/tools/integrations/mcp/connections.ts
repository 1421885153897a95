import { isDeepStrictEqual } from 'node:util';
import type { Client, RequestOptions } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { Refusal } from '../../../../shared/errors.ts';
import { formatNumber } from '../../../../shared/format.ts';
import { isJsonObject, type Json, type JsonObject } from '../../../../shared/json.ts';
import type { McpTest } from '../../../../shared/mcp.ts';
import { isPastDeadline, withDeadline } from '../../../platform/clock/deadline.ts';
import type { Configuration } from '../../../platform/config/configuration.ts';
import type { McpServer } from '../../../platform/config/mcp-servers.ts';
import type { Connection } from './connection.ts';
import { MAX_ANSWER_BYTES, MAX_PAGES, NO_SDK_TIMEOUT, PATIENCE, TOO_LARGE, type Patience } from './limits.ts';
import { SignInNeeded } from './saved-sign-in.ts';
import { hideSecrets } from './secrets.ts';

export type Work<Result> = (client: Client, options: RequestOptions) => Promise<Result>;

/** A configured server. Both ways to use it reject with a Refusal, unless they are cancelled. */
export interface Remote {
  server: McpServer;
  /** Whether the caller may have this tool. With `*`, whether it may have prompts and resources too. */
  allows(tool: string): boolean;
  /** Takes only work without effects, since it may be sent twice. */
  read<Result>(signal: AbortSignal, work: Work<Result>): Promise<Result>;
  act<Result>(signal: AbortSignal, work: Work<Result>): Promise<Result>;
}

interface Target {
  key: string;
  server: McpServer;
  home: string;
}

interface Shared {
  key: string;
  server: McpServer;
  connection: Connection;
  users: number;
  hasStarted: boolean;
  idleTimer?: NodeJS.Timeout;
}

/** One connection for each server of each workspace, opened on first use and shared by its sessions. */
export class McpConnections {
  readonly #patience: Patience;
  readonly #current = new Map<string, Shared>();
  /** This includes those that were replaced while in use, or are still closing. */
  readonly #open = new Set<Shared>();
  #isDisconnected = false;

  constructor(patience = PATIENCE) {
    this.#patience = patience;
  }

  remotesOf(configuration: Configuration): Remote[] {
    return configuration.settings.mcpServers.map((server) => this.remoteOf(configuration, server));
  }

  remoteOf({ workspace, home, allowsMcpTool }: Configuration, server: McpServer): Remote {
    const { read, toolCall } = this.#patience;
    const target = { key: JSON.stringify([workspace, server.name]), server, home };
    return {
      server,
      allows: (tool) => allowsMcpTool?.(server.name, tool) ?? true,
      read: (signal, work) => this.#use(target, work, { signal, timeout: read, mayRepeat: true }),
      act: (signal, work) => this.#use(target, work, { signal, timeout: toolCall, mayRepeat: false }),
    };
  }

  async disconnect(): Promise<void> {
    this.#isDisconnected = true;
    await Promise.all([...this.#open].map((shared) => this.#close(shared)));
  }

  async #use<Result>(
    target: Target,
    work: Work<Result>,
    { signal, timeout, mayRepeat }: { signal: AbortSignal; timeout: number; mayRepeat: boolean },
  ): Promise<Result> {
    const shared = await this.#acquire(target, signal);
    const { connection } = shared;
    try {
      const client = await withDeadline(this.#patience.start, signal, () => connection.client);
      shared.hasStarted = true;
      // One deadline for the whole of the work, however many requests it makes.
      return await withDeadline(timeout, signal, (limited) => work(client, { ...NO_SDK_TIMEOUT, signal: limited }));
    } catch (error) {
      signal.throwIfAborted();
      const wasForgotten = connection.wasForgotten(error);
      if (wasForgotten || connection.wasDenied(error) || isPastDeadline(error) || !shared.hasStarted)
        this.#retire(shared);
      if (wasForgotten && mayRepeat) return await this.#use(target, work, { signal, timeout, mayRepeat: false });
      const cause = connection.explain(error, shared.hasStarted ? timeout : this.#patience.start);
      throw error instanceof SignInNeeded ? new SignInNeeded(cause) : new Refusal(cause);
    } finally {
      this.#release(shared);
    }
  }

  async #acquire(target: Target, signal: AbortSignal): Promise<Shared> {
    const { key, server, home } = target;
    const { Connection } = await import('./connection.ts');
    const earlier = this.#current.get(key);
    if (earlier && (earlier.connection.isBroken || !isDeepStrictEqual(earlier.server, server))) this.#retire(earlier);
    // The last process may hold a port or a lock that the next one needs.
    const leaving = [...this.#open].filter((old) => old.key === key && old.users === 0 && !this.#isCurrent(old));
    if (leaving.length > 0) {
      await Promise.all(leaving.map((old) => this.#close(old)));
      return this.#acquire(target, signal);
    }
    signal.throwIfAborted();
    if (this.#isDisconnected) throw new Refusal('Quarterdeck is closing.');

    const shared = this.#current.get(key) ?? {
      key,
      server,
      connection: new Connection(server, home),
      users: 0,
      hasStarted: false,
    };
    this.#current.set(key, shared);
    this.#open.add(shared);
    clearTimeout(shared.idleTimer);
    shared.users++;
    return shared;
  }

  #release(shared: Shared): void {
    if (--shared.users > 0) return;
    if (!shared.hasStarted || !this.#isCurrent(shared)) void this.#close(shared);
    else shared.idleTimer = setTimeout(() => void this.#close(shared), this.#patience.idle).unref();
  }

  #isCurrent(shared: Shared): boolean {
    return this.#current.get(shared.key) === shared;
  }

  #retire(shared: Shared): void {
    if (this.#isCurrent(shared)) this.#current.delete(shared.key);
  }

  async #close(shared: Shared): Promise<void> {
    this.#retire(shared);
    clearTimeout(shared.idleTimer);
    await shared.connection.close();
    this.#open.delete(shared);
  }
}

/** A field that is null or of the wrong type counts as absent, and costs nothing else. */
const ifUsable = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);

const described = z.looseObject({ name: z.string(), description: ifUsable(z.string()) });
const tool = described.extend({
  inputSchema: z.custom<JsonObject>((schema) => isJsonObject(schema as Json)).catch({}),
  annotations: ifUsable(z.looseObject({ readOnlyHint: ifUsable(z.boolean()) })),
});
const prompt = described.extend({
  arguments: ifUsable(z.array(described.extend({ required: ifUsable(z.boolean()) }))),
});
const resource = z.object({ uri: z.string(), name: z.string().catch(''), size: ifUsable(z.number()) });

interface Items {
  tools: z.infer<typeof tool>;
  prompts: z.infer<typeof prompt>;
  resources: z.infer<typeof resource>;
}
const ITEMS: { [Kind in keyof Items]: z.ZodType<Items[Kind]> } = { tools: tool, prompts: prompt, resources: resource };

const pageSchema = z.looseObject({ nextCursor: z.string().nullish() });
const entriesSchema = z.array(z.unknown()).nullable();

/** Reads every page. The SDK's own walk bounds their number, but not their size. An entry that nothing can name is passed over. */
export function listAll<Kind extends keyof Items>(
  remote: Remote,
  kind: Kind,
  signal: AbortSignal,
): Promise<Items[Kind][]> {
  return remote.read(signal, async (client, options) => {
    if (!client.getServerCapabilities()?.[kind] || (kind !== 'tools' && !remote.allows('*'))) return [];
    const method: `${keyof Items}/list` = `${kind}/list`;
    const pages: unknown[][] = [];
    let bytes = 0;
    let cursor: string | null | undefined;
    do {
      if (pages.length === MAX_PAGES) throw new Refusal(`lists its ${kind} on over ${formatNumber(MAX_PAGES)} pages.`);
      const { asSent } = await client.request({ method, params: cursor ? { cursor } : {} }, options);
      const page = pageSchema.parse(asSent);
      bytes += Buffer.byteLength(JSON.stringify(page));
      if (bytes > MAX_ANSWER_BYTES) throw new Refusal(TOO_LARGE);
      pages.push(entriesSchema.parse(page[kind]) ?? []);
      cursor = page.nextCursor;
    } while (cursor);
    const items = pages.flat().flatMap((entry): Items[Kind][] | Items[Kind] => ITEMS[kind].safeParse(entry).data ?? []);
    return items.filter(({ name }) => remote.allows(name));
  });
}

/** Uses a connection of its own, so that it proves a start as well. */
export async function testServer(
  configuration: Configuration,
  server: McpServer,
  signal: AbortSignal,
): Promise<McpTest> {
  const connections = new McpConnections();
  try {
    const listed = await listAll(connections.remoteOf(configuration, server), 'tools', signal);
    const tools = listed.map(({ name, description = '' }) => ({
      name: hideSecrets(server, name),
      summary: hideSecrets(server, description)
        .trim()
        .replace(/[\r\n].*/s, ''),
    }));
    return { outcome: 'works', tools };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return {
      outcome: error instanceof SignInNeeded ? 'needs sign-in' : 'fails',
      cause: error.message.replace(/^t/, 'T'),
    };
  } finally {
    await connections.disconnect();
  }
}
