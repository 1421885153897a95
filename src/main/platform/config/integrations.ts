import { join } from 'node:path';
import { z } from 'zod';
import type { Problem } from '../../../shared/problems.ts';
import { readFields, report, type FileLocation } from './fields.ts';
import { homePath } from './home.ts';
import { parseJson } from './json-file.ts';
import { expandServer, readMcpServers, type McpServer, type WrittenServer } from './mcp-servers.ts';
import { Mistake, tolerating } from './mistake.ts';
import type { ModelEntry } from './model-entries.ts';
import type { NamedEntry } from './named-entries.ts';
import {
  expandTarget,
  obeliskDocsUrl,
  obeliskInForce,
  readObelisk,
  readObeliskVariables,
  type ObeliskTarget,
  type WrittenObelisk,
} from './obelisk-target.ts';
import { expandProgram, readPrograms, type ProgramEntry, type WrittenProgram } from './program-entries.ts';
import { Variables } from './variables.ts';
import { hostSchema, pageSchema, readAddresses } from './web-addresses.ts';

const anything = z.unknown();
export const INTEGRATION_KEYS = {
  mcpServers: anything,
  programs: anything,
  obelisk: anything,
  allowed_hosts: anything,
  docs_urls: anything,
};

/** As written, with no variable filled in: what a person is asked to trust must not depend on the environment. */
export interface WrittenIntegrations {
  mcpServers?: NamedEntry<WrittenServer>[];
  programs?: NamedEntry<WrittenProgram>[];
  obelisk?: WrittenObelisk;
  allowedHosts?: string[];
  docsUrls?: string[];
}

type Reader<Value> = (data: unknown, location: FileLocation) => Value;

const readPages: Reader<string[]> = (data, location) => readAddresses(data, location, pageSchema);

export function readIntegrations(data: Record<string, unknown>, location: FileLocation): WrittenIntegrations {
  const { values, locationOf } = readFields(INTEGRATION_KEYS, data, location, (_, meant) =>
    meant ? 'error' : undefined,
  );
  const read = <Value>(key: keyof typeof INTEGRATION_KEYS, reader: Reader<Value>) =>
    values[key] == null ? undefined : reader(values[key], locationOf(key));
  return {
    mcpServers: read('mcpServers', readMcpServers),
    programs: read('programs', readPrograms),
    obelisk: read('obelisk', readObelisk),
    allowedHosts: read('allowed_hosts', (hosts, here) => readAddresses(hosts, here, hostSchema).flat()),
    docsUrls: read('docs_urls', readPages),
  };
}

/** Undefined if the variable is empty, or is not JSON. */
export function readJsonVariable<Value>(
  environment: NodeJS.ProcessEnv,
  file: string,
  problems: Problem[],
  reader: Reader<Value>,
) {
  const document = parseJson(file, environment[file]?.trim() ?? '');
  if ('severity' in document) return void problems.push(document);
  if (document.data == null) return undefined;
  return reader(document.data, { file, path: [], problems, lineOf: (path) => document.lineOf(path) });
}

export function readIntegrationVariables(environment: NodeJS.ProcessEnv, problems: Problem[]): WrittenIntegrations {
  const locationOf = (file: string): FileLocation => ({ file, path: [], lineOf: () => 1, problems });
  const read = <Value>(name: string, reader: Reader<Value>) => readJsonVariable(environment, name, problems, reader);
  return {
    mcpServers: read('MCP_SERVERS_JSON', readMcpServers),
    programs: read('PROGRAMS_JSON', readPrograms),
    obelisk: readObeliskVariables(environment, locationOf),
    docsUrls: read('DOCS_URLS_JSON', readPages),
  };
}

/** What agents can reach beyond their files. */
export interface Integrations {
  mcpServers: McpServer[];
  programs: ProgramEntry[];
  obelisk: ObeliskTarget | undefined;
  /** The origins that curl fetches without asking, the docs' and the webhook's included. A host may start with `*.`. */
  allowedHosts: string[];
  docsUrls: string[];
}

/** `sources` run from the highest to the lowest. A mistake leaves out its own entry and nothing else. */
export function mergeIntegrations(
  sources: readonly { origin: string; models: ModelEntry[]; integrations: WrittenIntegrations }[],
  workspace: string,
  environment: NodeJS.ProcessEnv,
): { integrations: Integrations; problems: Problem[] } {
  const modelKeys = sources.flatMap(({ models }) => models.flatMap(({ api_key_env }) => api_key_env ?? []));
  const variables = new Variables(workspace, environment, modelKeys);
  const written = sources.map(({ integrations }) => integrations);
  const problems: Problem[] = [];

  function expanded<Written, Value>(
    entries: NamedEntry<Written>[],
    expand: (name: string, value: Written) => Value,
    wayOut?: (name: string, value: Written) => string,
  ) {
    return highestOfEachName(entries).flatMap(({ name, location, value }) => {
      if (value === undefined) return [];
      const tell = ({ message, suggestion }: Mistake) =>
        report({ ...location, problems }, 'error', `${name} ${message}`, suggestion + (wayOut?.(name, value) ?? ''));
      return tolerating(() => [expand(name, value)], tell) ?? [];
    });
  }

  // In a repository, `npx` would obey its .npmrc and `python -m` import its modules, so the person's own servers start elsewhere.
  const emptyFolder = join(homePath(environment), 'mcp');
  const workspaceServers = new Set(
    sources.flatMap(({ origin, integrations }) =>
      origin === 'workspace' ? (integrations.mcpServers ?? []).map(({ value }) => value) : [],
    ),
  );
  const mcpServers = expanded(
    written.flatMap((each) => each.mcpServers ?? []),
    (name, server) => expandServer(name, server, variables, workspaceServers.has(server) ? undefined : emptyFolder),
    // The file may be the team's, and not the person's to change.
    (name, server) =>
      workspaceServers.has(server)
        ? ` To do without it, put "${name}": { "disabled": true } under mcp_servers in .quarterdeck/settings.json.`
        : '',
  );
  const target = obeliskInForce(written.flatMap((each) => each.obelisk ?? []));
  const [obelisk] = expanded(
    target ? [{ name: 'obelisk', location: target.location, value: target.values }] : [],
    (_, values) => expandTarget(values, variables),
  );
  const programs = expanded(
    written.flatMap((each) => each.programs ?? []),
    (name, program) => {
      if (mcpServers.some((server) => server.name === name)) {
        throw new Mistake('is the name of an MCP server too.', 'Rename one of the two.');
      }
      return expandProgram(name, program, variables, obelisk);
    },
  );

  const { version, webhook_url: webhookUrl = obelisk?.webhookUrl } = target?.values ?? {};
  const docsUrls = written.find((each) => each.docsUrls)?.docsUrls ?? (obelisk ? [obeliskDocsUrl(version)] : []);
  const implied = docsUrls.concat(webhookUrl ?? []).map((url) => new URL(url).origin);
  const allowedHosts = [...new Set([...written.flatMap((each) => each.allowedHosts ?? []), ...implied])];
  return { integrations: { mcpServers, programs, obelisk, allowedHosts, docsUrls }, problems };
}

function highestOfEachName<Value>(entries: NamedEntry<Value>[]): NamedEntry<Value>[] {
  return [...Map.groupBy(entries, ({ name }) => name).values()].flatMap((sameName) => sameName.slice(0, 1));
}
