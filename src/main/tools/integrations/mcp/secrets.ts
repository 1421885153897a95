import { basename } from 'node:path';
import type { HttpServer, McpServer } from '../../../platform/config/mcp-servers.ts';
import { replaceSpans, ValueFinder } from '../../../core/secrets/value-finder.ts';

/** Some hosted servers take their token as a part of the path. */
const MIN_PATH_TOKEN_CHARACTERS = 24;

/** Enough for those of a sign-in, and of several renewals before it. */
const KEPT_TOKENS = 32;

let finders = new WeakMap<McpServer, ValueFinder<{ name: string; text: string }>>();
const tokensByAddress = new Map<string, string[]>();

/** Adds a sign-in's tokens to what `hideSecrets` hides. */
export function hideTokens({ url }: HttpServer, tokens: (string | undefined)[]): void {
  const known = tokensByAddress.get(url) ?? [];
  const added = tokens.filter((token) => token !== undefined).filter((token) => !known.includes(token));
  if (added.length === 0) return;
  tokensByAddress.set(url, [...known, ...added].slice(-KEPT_TOKENS));
  finders = new WeakMap();
}

/** Where a server is, without the arguments or the query, which may hold a secret. */
export function addressOf(server: McpServer): string {
  if (server.transport === 'stdio') return basename(server.command);
  const { origin, pathname } = new URL(server.url);
  return hideSecrets(server, origin + pathname);
}

/** Replaces each value that the server was given with its name, since servers repeat them in errors and answers. */
export function hideSecrets(server: McpServer, text: string): string {
  let finder = finders.get(server);
  if (!finder)
    finders.set(server, (finder = new ValueFinder(settingsOf(server).map(([name, value]) => ({ name, text: value })))));
  return replaceSpans(text, finder.find(text), (_covered, { value }) => `[hidden ${value.name}]`);
}

function settingsOf(server: McpServer): (readonly [name: string, value: string])[] {
  if (server.transport === 'stdio') return Object.entries(server.env);
  const { pathname, searchParams } = new URL(server.url);
  const headers = Object.entries(server.headers);
  const withoutScheme = headers.map(([name, value]) => [name, value.trim().replace(/^\w+ +/, '')] as const);
  const pathTokens = pathname.split('/').filter(({ length }) => length >= MIN_PATH_TOKEN_CHARACTERS);
  const tokens = [...(tokensByAddress.get(server.url) ?? []), server.oauth?.clientSecret ?? ''];
  return [
    ...headers,
    ...withoutScheme,
    ...searchParams,
    ...pathTokens.map((token) => ['path', token] as const),
    ...tokens.map((token) => ['token', token] as const),
  ];
}
