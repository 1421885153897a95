// A repository's `.mcp.json` and `.claude/agents` are Claude Code's formats. This file holds every difference from ours.
import { join, relative, sep } from 'node:path';
import type { Grant } from '../../../shared/profiles.ts';
import { quoted, report, sectionSchema, within, type FileLocation } from './fields.ts';
import { parseJson } from './json-file.ts';
import { readMcpServers } from './mcp-servers.ts';
import { fileIn, nestedProfileFilesOf, pathIn, realPathOf, type Scope, type ScopeFile } from './scopes.ts';
import type { SettingsSource } from './settings.ts';
import { closest, respelled } from './suggest.ts';

type Data = Record<string, unknown>;

/** It is not among the scopes, because its settings.json and its workflows are not ours. */
const scopeOf = (workspace: string): Scope => ({
  name: 'workspace',
  folder: join(workspace, '.claude'),
  tool: 'claude',
});

export function mcpFileOf(workspace: string): ScopeFile[] {
  return fileIn(scopeOf(workspace), pathIn(workspace, '.mcp.json')).map((file) => confined(workspace, file));
}

export function claudeAgentFilesOf(workspace: string): ScopeFile[] {
  return nestedProfileFilesOf(scopeOf(workspace)).map((file) => confined(workspace, file));
}

function confined(workspace: string, source: ScopeFile): ScopeFile {
  const { file } = source;
  if (relative(realPathOf(workspace), realPathOf(file)).split(sep)[0] !== '..') return source;
  const [message, suggestion] = ['This is a link that leaves the workspace.', 'Put a copy in its place.'];
  return { ...source, text: '', problem: { severity: 'error', file, line: 1, message, suggestion } };
}

/** A mistake here leaves out servers and stops nothing else. Variables are filled in later, and only after trust. */
export function readMcpFile({ file, text, problem }: ScopeFile): SettingsSource {
  const source = { origin: 'workspace' as const, file, limits: {}, allowedSecrets: [], models: [], integrations: {} };
  const translated = text.replaceAll(/\$\{CLAUDE_PROJECT_DIR(?::-[^{}"]*)?\}/g, '${workspaceFolder}');
  const document = problem ?? parseJson(file, translated);
  if ('severity' in document) return { ...source, problems: [document] };
  const location: FileLocation = { file, path: [], lineOf: (path) => document.lineOf(path), problems: [] };
  const data = document.data ?? {};
  const servers = sectionSchema.safeParse(sectionSchema.safeParse(data).data?.mcpServers).data;
  const mcpServers = readMcpServers(servers ? { mcpServers: withCommandNames(servers) } : data, location);
  return { ...source, integrations: { mcpServers }, problems: location.problems };
}

/** Each server becomes a command, so "Chrome DevTools" is Chrome-DevTools. */
function withCommandNames(servers: Data): Data {
  const nameOf = (name: string) => name.replaceAll(/[ /:@]+/g, '-').replace(/^-|-$/g, '');
  const entries = Object.entries(servers);
  const renamed = Object.fromEntries(entries.map(([name, server]) => [nameOf(name), server]));
  return Object.keys(renamed).length === entries.length ? renamed : servers;
}

/** The tools that each grant stands for. */
const TOOLS: [Grant, RegExp][] = [
  ['read_workspace', /^(?:Read|Grep|Glob|LS|NotebookRead)$/i],
  ['edit_workspace', /^(?:Edit|MultiEdit|Write)$/i],
  ['try_commands', /^Bash$/i],
  ['ask_user', /^AskUserQuestion$/i],
  ['use_skills', /^Skill$/i],
  ['chat', /^(?:Agent|Task)$/i],
  ['use_web', /^Web(?:Fetch|Search)$/i],
  ['use_mcp', /^mcp__/i],
];
const KEYS_OF_OURS = { maxTurns: 'iteration_limit', effort: 'reasoning_effort' };

/** The keys of an agent's file. All but those that `translateAgent` reads mean nothing here. */
export const AGENT_KEYS = (
  'name description tools allowedTools disallowedTools model permissionMode maxTurns skills mcpServers hooks memory background ' +
  'effort isolation initialPrompt color'
).split(' ');

/** `Read, Bash(git log:*)`, or a list of such. */
function toolsIn(value: unknown): { name: string; isNarrowed: boolean }[] {
  const text = [value].flat().filter((tool) => typeof tool === 'string');
  const tools = text.join(',').matchAll(/([\w*-]+)(\((?!\*\))[^()]*\)|\(\*\))?/g);
  return [...tools].map(([, name = '', rule = '(*)']) => ({ name, isNarrowed: rule !== '(*)' }));
}

const grantsFor = (tools: { name: string }[]) =>
  TOOLS.flatMap(([grant, pattern]) => (tools.some(({ name }) => name === '*' || pattern.test(name)) ? grant : []));

function grantsOf({ allowedTools, tools = allowedTools, disallowedTools, permissionMode, skills }: Data): Grant[] {
  const allowed = toolsIn(tools ?? '*');
  const denied = grantsFor(toolsIn(disallowedTools));
  if (permissionMode === 'plan') denied.push('edit_workspace');
  if (denied.includes('read_workspace')) denied.push('edit_workspace', 'try_commands');
  const wanted: Grant[] = skills ? [...grantsFor(allowed), 'use_skills'] : grantsFor(allowed);
  const grants = wanted.filter((grant) => !denied.includes(grant));
  const hasWholeBash = grantsFor(allowed.filter(({ isNarrowed }) => !isNarrowed)).includes('try_commands');
  const mayBuild = hasWholeBash && grants.includes('try_commands') && grants.includes('edit_workspace');
  return mayBuild ? [...grants, 'run_commands'] : grants;
}

/** `mcp__notes` and `mcp__notes__find` both name the server notes. Undefined stands for every server. */
function serversOf({ allowedTools, tools = allowedTools }: Data): string[] | undefined {
  const names = toolsIn(tools).flatMap(({ name }) =>
    name === '*' ? name : (/^mcp__(.+?)(?:__|$)/i.exec(name)?.[1] ?? []),
  );
  return names.length === 0 || names.includes('*') ? undefined : [...new Set(names)];
}

/** In a tool's name, an underscore may stand for any sign in its server's. */
export function isSameServer(one: string, other: string): boolean {
  const plain = (name: string) => name.toLowerCase().replaceAll(/[\W_]+/g, '_');
  return plain(one) === plain(other);
}

/** Gives our keys, with `name` where the file's own counts. In one of our folders, only a file that lists Claude's tools is translated. */
export function translateAgent(
  written: Data,
  scope: Scope,
  location: FileLocation,
): { name?: string; servers?: string[]; data: Data } {
  const data = Object.fromEntries(
    Object.entries(written).map(([key, value]) => [respelled(key, AGENT_KEYS) ?? key, value]),
  );
  const isInPlace = scope.tool === 'claude';
  const isCopy = !scope.tool && !Object.keys(data).some((key) => respelled(key, ['grants']));
  if (!isInPlace && !(isCopy && grantsFor(toolsIn(data.tools)).length > 0)) return { data: written };
  if (isInPlace && data.name == null && data.description == null)
    report(
      location,
      'error',
      'This agent has no name or description.',
      'Give them between two `---` lines at the top.',
    );

  // With no list an agent has every tool, so a slip in that key must not pass.
  for (const key of Object.keys(data).filter((one) => !AGENT_KEYS.includes(one)))
    if (/tools/i.test(key) || closest(key, ['tools', 'disallowedTools']))
      report(within(location, key), 'error', `${quoted(key)} is not a known key.`, 'Write tools or disallowedTools.');

  const kept = Object.entries(data).filter(([key]) => !isInPlace && !AGENT_KEYS.includes(key));
  const renamed = Object.entries(KEYS_OF_OURS).flatMap(([key, ours]): [string, unknown][] =>
    data[key] == null ? [] : [[ours, data[key]]],
  );
  const { name, description = null, model = 'inherit' } = data;
  return {
    name: isInPlace && typeof name === 'string' ? name.trim().normalize() : undefined,
    servers: serversOf(data),
    data: {
      ...Object.fromEntries([...renamed, ...kept]),
      description,
      model: model === 'inherit' ? null : model,
      grants: grantsOf(data),
    },
  };
}
