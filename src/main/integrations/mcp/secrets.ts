import { basename } from 'node:path';
import type { McpServer } from '../../config/mcp-servers.ts';
import { literalPattern } from '../../shell/search/posix-pattern.ts';

/** Hiding a value such as "1" or "debug" would garble every answer. */
const MIN_SECRET_CHARACTERS = 8;
/** Some hosted servers take their token as a part of the path. */
const MIN_PATH_TOKEN_CHARACTERS = 24;

/** Where a server is, without the arguments or the query, which may hold a secret. */
export function addressOf(server: McpServer): string {
  if (server.transport === 'stdio') return basename(server.command);
  const { origin, pathname } = new URL(server.url);
  return hideSecrets(server, origin + pathname);
}

/** Replaces each value that the server was given with its name, since servers repeat them in errors and answers. */
export function hideSecrets(server: McpServer, text: string): string {
  const names = new Map<string, string>();
  for (const [name, value] of settingsOf(server)) {
    if (value.length < MIN_SECRET_CHARACTERS) continue;
    const inJson = escapeForJson(value);
    for (const form of [value, inJson, escapeForJson(inJson), encodeURIComponent(value.toWellFormed())]) {
      names.set(form, name);
    }
  }
  if (names.size === 0) return text;
  const longestFirst = [...names.keys()].sort((one, other) => other.length - one.length);
  const pattern = new RegExp(longestFirst.map(literalPattern).join('|'), 'g');
  return text.replace(pattern, (form) => `[hidden ${names.get(form)}]`);
}

function settingsOf(server: McpServer): (readonly [name: string, value: string])[] {
  if (server.transport === 'stdio') return Object.entries(server.env);
  const { pathname, searchParams } = new URL(server.url);
  const headers = Object.entries(server.headers);
  const withoutScheme = headers.map(([name, value]) => [name, value.trim().replace(/^\w+ +/, '')] as const);
  const pathTokens = pathname.split('/').filter(({ length }) => length >= MIN_PATH_TOKEN_CHARACTERS);
  return [...headers, ...withoutScheme, ...searchParams, ...pathTokens.map((token) => ['path', token] as const)];
}

function escapeForJson(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}
