import { z } from 'zod';
import { captionSchema, choiceSchema, nameSchema, report, sectionSchema, type FileLocation } from './fields.ts';
import { Mistake } from './mistake.ts';
import {
  COMMAND_FIELDS,
  expandCommand,
  readNamedEntries,
  readWhole,
  wordSchema,
  writtenCommand,
  type LocalCommand,
  type NamedEntry,
} from './named-entries.ts';
import type { Variables } from './variables.ts';
import { pageSchema } from './web-addresses.ts';

type Transport =
  | ({ transport: 'stdio'; makesFolder?: boolean } & LocalCommand)
  | { transport: 'http'; url: string; headers: Record<string, string>; oauth?: z.infer<typeof oauthSchema> };

export type McpServer = { name: string } & Transport;
export type HttpServer = Extract<McpServer, { transport: 'http' }>;

/** With its variables not yet filled in. workflow-agent's entries name a function, and leave the address to a variable. */
export type WrittenServer = Transport | { transport: 'ffqn' };

const transportSchema = choiceSchema(['stdio', 'http', 'streamable-http', 'sse']);
const flagSchema = z.boolean().describe('true or false');
const oauthSchema = z
  .strictObject({
    clientId: wordSchema,
    clientSecret: wordSchema,
    callbackPort: z.int().min(1).max(65_535),
    scopes: z.union([z.string(), z.array(z.string()).transform((scopes) => scopes.join(' '))]),
    // Claude Code's entries may have this. Discovery takes its place.
    authServerMetadataUrl: z.string(),
  })
  .partial()
  .describe('an object with any of "clientId", "clientSecret", "callbackPort" (a number) and "scopes"');
const FIELDS = {
  ...COMMAND_FIELDS,
  url: z.string().trim().describe('an address'),
  headers: z
    .record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/), wordSchema)
    .describe('an object of texts, as { "Authorization": "Bearer ${TOKEN}" }'),
  oauth: oauthSchema,
  type: transportSchema,
  transport: transportSchema,
  ffqn: nameSchema,
  description: captionSchema,
  disabled: flagSchema,
  enabled: flagSchema,
};

export function readMcpServers(data: unknown, location: FileLocation): NamedEntry<WrittenServer>[] {
  // A whole .mcp.json, pasted in.
  const wrapped = sectionSchema.safeParse(data).data?.mcpServers;
  if (wrapped !== undefined) return readMcpServers(wrapped, { ...location, path: [...location.path, 'mcpServers'] });

  const example = '{ "notes": { "command": "notes-server" } }';
  const entries = readNamedEntries(data, location, {
    plural: 'MCP servers',
    example,
    clashSuffix: '-mcp',
    read: readServer,
  });
  for (const entry of entries.filter(({ value }) => value?.transport === 'ffqn').slice(1)) {
    report(entry.location, 'error', 'MCP_SERVER_URL can locate only one server.', `Give ${entry.name} a "url".`);
    entry.value = undefined;
  }
  return entries;
}

function readServer(fields: Record<string, unknown>, location: FileLocation): WrittenServer | undefined {
  const values = readWhole(FIELDS, fields, location);
  if (!values || values.disabled || values.enabled === false) return undefined;
  const { command, url, headers = {}, oauth, ffqn } = values;
  if ((values.type ?? values.transport) === 'sse') {
    const suggestion = 'Give the server\'s streamable HTTP address, which often ends in /mcp, with "type": "http".';
    report(location, 'error', 'The older SSE transport is not supported.', suggestion);
    return undefined;
  }
  if (command !== undefined && url === undefined) return { transport: 'stdio', ...writtenCommand(command, values) };
  if (url !== undefined && command === undefined) return { transport: 'http', url, headers, ...(oauth && { oauth }) };
  if (url === undefined && ffqn !== undefined) return { transport: 'ffqn' };
  report(location, 'error', 'An MCP server needs either a command or a url.', 'Give exactly one of the two.');
  return undefined;
}

/** `emptyFolder` is where it starts, in place of the workspace, if its entry gives no `cwd`. */
export function expandServer(
  name: string,
  server: WrittenServer,
  variables: Variables,
  emptyFolder?: string,
): McpServer {
  if (server.transport === 'stdio') {
    const folder = server.cwd === '' && emptyFolder !== undefined && { cwd: emptyFolder, makesFolder: true };
    return { name, transport: 'stdio', ...expandCommand(server, variables), ...folder };
  }
  const written = server.transport === 'http' ? server : locatedByVariables(variables);
  const { data: url } = pageSchema.safeParse(variables.expand(written.url));
  if (url === undefined) throw new Mistake('has a url that cannot be used.', `It must be ${pageSchema.description}.`);

  const headers = variables.expandValues(written.headers);
  // An HTTP library would refuse such a value too, but quote it in its error.
  const broken = Object.entries(headers).find(([, value]) => /[^\t -~]/.test(value.trim()));
  if (broken) throw new Mistake(`has a line break or an unusual sign in ${broken[0]}.`, 'Copy its value again.');
  if (server.transport !== 'http' || !server.oauth) return { name, transport: 'http', url, headers };
  const [clientId, clientSecret] = [server.oauth.clientId, server.oauth.clientSecret].map(
    (text) => text && variables.expand(text),
  );
  return { name, transport: 'http', url, headers, oauth: { ...server.oauth, clientId, clientSecret } };
}

function locatedByVariables(variables: Variables): { url: string; headers: Record<string, string> } {
  if (!variables.expand('${MCP_SERVER_URL:-}')) {
    throw new Mistake(
      'names an Obelisk function, but Quarterdeck connects to MCP servers itself.',
      'Give it a "url" or a "command", or set MCP_SERVER_URL, and MCP_SERVER_TOKEN if it needs one.',
    );
  }
  const hasToken = variables.expand('${MCP_SERVER_TOKEN:-}') !== '';
  return { url: '${MCP_SERVER_URL}', headers: hasToken ? { Authorization: 'Bearer ${MCP_SERVER_TOKEN}' } : {} };
}
