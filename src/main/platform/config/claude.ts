// A repository's `.mcp.json` and `.claude/agents` are Claude Code's formats. This file holds every difference from ours.
import { isAbsolute, join, posix, relative, sep } from 'node:path';
import type { Grant, Profile } from '../../../shared/profiles.ts';
import { quoted, report, sectionSchema, within, type FileLocation } from './fields.ts';
import { parseJson } from './json-file.ts';
import { readMcpServers } from './mcp-servers.ts';
import {
  fileIn,
  nestedProfileFilesOf,
  pathIn,
  realPathOf,
  repositoryFolders,
  type Scope,
  type ScopeFile,
} from './scopes.ts';
import type { SettingsSource } from './settings.ts';
import { closest, respelled } from './suggest.ts';

type Data = Record<string, unknown>;

/** From the workspace up to the repository's root. They are not among the scopes, because their settings.json is not ours. */
export function claudeFilesOf(workspace: string, environment: NodeJS.ProcessEnv) {
  const above = repositoryFolders(workspace, environment).slice(0, -1).toReversed();
  const found = (filesOf: (scope: Scope, folder: string) => ScopeFile[]) =>
    [workspace, ...above].flatMap((folder) => {
      const toWorkspace = relative(realPathOf(folder), realPathOf(workspace)).replaceAll(sep, '/');
      const scope: Scope = { name: 'workspace', folder: join(folder, '.claude'), tool: 'claude', toWorkspace };
      return filesOf(scope, folder).map((file) => confined(above.at(-1) ?? workspace, file));
    });
  return {
    servers: found((scope, folder) => fileIn(scope, pathIn(folder, '.mcp.json'))),
    agents: found(nestedProfileFilesOf),
  };
}

function confined(root: string, source: ScopeFile): ScopeFile {
  const { file } = source;
  if (relative(realPathOf(root), realPathOf(file)).split(sep)[0] !== '..') return source;
  const [message, suggestion] = ['This is a link that leaves the repository.', 'Put a copy in its place.'];
  return { ...source, text: '', problem: { severity: 'error', file, line: 1, message, suggestion } };
}

/** A mistake here leaves out servers and stops nothing else. Variables are filled in later, and only after trust. */
export function readMcpFile({ scope, file, text, problem }: ScopeFile): SettingsSource {
  const source = { origin: 'workspace' as const, file, limits: {}, allowedSecrets: [], models: [], integrations: {} };
  const up = (scope.toWorkspace ?? '').replaceAll(/[^/]+/g, '..');
  const translated = text.replaceAll(/\$\{CLAUDE_PROJECT_DIR(?::-[^{}"]*)?\}/g, `\${workspaceFolder}${up && `/${up}`}`);
  const document = problem ?? parseJson(file, translated);
  if ('severity' in document) return { ...source, problems: [document] };
  const location: FileLocation = { file, path: [], lineOf: (path) => document.lineOf(path), problems: [] };
  const data = document.data ?? {};
  const servers = sectionSchema.safeParse(sectionSchema.safeParse(data).data?.mcpServers).data;
  const mcpServers = readMcpServers(servers ? { mcpServers: withCommandNames(servers) } : data, location);
  // Their paths were written for the file's own folder.
  for (const { value } of up ? (mcpServers ?? []) : [])
    if (value?.transport === 'stdio' && !isAbsolute(value.cwd) && !/^[$~]/.test(value.cwd))
      value.cwd = posix.join(up, value.cwd);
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

/** One entry of `tools`, such as `Read` or `Bash(git log:*)`. */
interface Rule {
  written: string;
  tool: string;
  grant: Grant | undefined;
  /** What its brackets narrow it to. */
  only: string | undefined;
}

const EVERYTHING = /^(?:\*|(?:\.?\/)?\*\*(?:\/\*)?|domain:\*)$/;

function rulesIn(value: unknown): Rule[] {
  // YAML takes `- Bash(git log: *)` for a key and its value.
  const textOf = (item: unknown) =>
    typeof item === 'string'
      ? item
      : Object.entries(sectionSchema.safeParse(item).data ?? {}).flatMap(([key, rest]) =>
          key.includes('(') ? `${key}: ${String(rest)}` : [],
        );
  const text = [value].flat().flatMap(textOf).join(',');
  // Brackets that are not closed, or lie too deep, take the rest of the list with them. The star of `github/*` is no rule.
  const rules = text.matchAll(/([\w.*:/-]+)(?:\s*\(((?:[^()]|\([^()]*\))*)\)|\s*(\(.*))?/gs);
  return [...rules].map(([written, tool = '', inside, broken]) => ({
    written,
    tool,
    grant: TOOLS.find(([, pattern]) => pattern.test(tool))?.[0],
    only: broken ? '' : EVERYTHING.test(inside?.trim() ?? '*') ? undefined : inside?.trim(),
  }));
}

/** An edit rule's path as a pattern of the workspace, if it is a plain one that reaches into it. */
function patternOf(path: string, toWorkspace = ''): string | undefined {
  if (/^(?:$|~|\/\/)|[!\\]|\.\./.test(path)) return undefined;
  const pattern = path.replace(/^\.?\//, '');
  if (toWorkspace === '' || pattern.startsWith('**/')) return pattern;
  if (`${toWorkspace}/`.startsWith(pattern.replace(/\/(?:\*\*)?$|$/, '/'))) return '**';
  return pattern.startsWith(`${toWorkspace}/`) ? pattern.slice(toWorkspace.length + 1) : undefined;
}

type Narrowing = Pick<Profile, 'editPaths' | 'commands' | 'mcpTools' | 'unmetRules'>;

/** Paths to edit, commands and MCP tools are kept as written. No other rule can be, so it takes its whole grant away. */
function permissionsOf(data: Data, { toWorkspace }: Scope): Narrowing & { grants: Grant[] } {
  const { allowedTools, tools, disallowedTools, permissionMode, skills } = data;
  const [allowed, refused] = [rulesIn(tools ?? allowedTools ?? '*'), rulesIn(disallowedTools)];
  const whole = allowed.filter(({ only }) => only === undefined);
  const wholeTools = new Set(whole.map(({ tool }) => tool.toLowerCase()));
  const hasAll = wholeTools.has('*');
  const narrowed = allowed.filter(({ tool, grant }) => grant && !hasAll && !wholeTools.has(tool.toLowerCase()));
  const edits = narrowed.filter(({ grant }) => grant === 'edit_workspace');
  const editPaths = [...new Set(edits.flatMap(({ only = '' }) => patternOf(only, toWorkspace) ?? []))];
  const keepsEdits = editPaths.length > 0 && !edits.some(({ only }) => only?.startsWith('!'));
  const scripts = narrowed.filter(({ grant }) => grant === 'try_commands');
  // A program sees the whole workspace.
  const keepsCommands =
    whole.some(({ grant }) => grant === 'read_workspace') && scripts.every(({ only = '' }) => /^[^!]/.test(only));
  const commands = keepsCommands ? scripts.map(({ only = '' }) => only.replace(/\s*:\s*\*$/, ' *')) : [];
  const isMet = (rule: Rule) =>
    edits.includes(rule)
      ? keepsEdits && patternOf(rule.only ?? '', toWorkspace) !== undefined
      : keepsCommands && scripts.includes(rule);
  const unmet = [...narrowed, ...refused.filter(({ only, grant }) => grant && only !== undefined)].filter(
    (rule) => !isMet(rule),
  );

  const grantsIn = (rules: Rule[]) =>
    rules.flatMap(({ tool, grant }) => (tool === '*' ? TOOLS.map(([each]) => each) : (grant ?? [])));
  const denied = grantsIn([...refused, ...unmet.filter((rule) => !keepsEdits || !edits.includes(rule))]);
  if (permissionMode === 'plan') denied.push('edit_workspace');
  if (denied.includes('read_workspace')) denied.push('edit_workspace', 'try_commands');
  const wanted: Grant[] = [...grantsIn([...whole, ...narrowed]), ...(skills ? (['use_skills'] as const) : [])];
  const grants = wanted.filter((grant) => !denied.includes(grant));
  if (grants.includes('try_commands') && grants.includes('edit_workspace')) grants.push('run_commands');
  const mcpTools = whole.flatMap(({ tool, grant }) => (grant === 'use_mcp' ? tool.slice('mcp__'.length) : []));
  return {
    grants,
    ...(keepsEdits && { editPaths }),
    ...(commands.length > 0 && { commands }),
    ...(!hasAll && mcpTools.length > 0 && !mcpTools.includes('*') && { mcpTools }),
    ...(unmet.length > 0 && { unmetRules: unmet.map(({ written }) => written) }),
  };
}

/**
 * `notes` names all of that server, and `notes__find` or `notes__get_*` only those tools. Without `tool`, it says whether
 * any of the server is named. In a server's name, an underscore may stand for any sign.
 */
export function namesMcpTool(rule: string, server: string, tool?: string): boolean {
  const [, ruleServer = '', ruleTool = '*'] = /^(.*?)(?:__(.*))?$/.exec(rule) ?? [];
  const plain = (name: string) => name.toLowerCase().replaceAll(/(?:[^\w*]|_)+/g, '_');
  const fits = (pattern: string, name: string) =>
    pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : name === pattern;
  return fits(plain(ruleServer), plain(server)) && (tool === undefined || fits(ruleTool, tool));
}

/** Gives our keys, with `name` where the file's own counts. In one of our folders, only a file that lists Claude's tools is translated. */
export function translateAgent(
  written: Data,
  scope: Scope,
  location: FileLocation,
): { name?: string; narrowing?: Narrowing; data: Data } {
  const data = Object.fromEntries(
    Object.entries(written).map(([key, value]) => [respelled(key, AGENT_KEYS) ?? key, value]),
  );
  const isInPlace = scope.tool === 'claude';
  const isCopy = !scope.tool && !Object.keys(data).some((key) => respelled(key, ['grants']));
  if (!isInPlace && !(isCopy && rulesIn(data.tools).some(({ tool, grant }) => grant ?? tool === '*')))
    return { data: written };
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
  const { grants, ...narrowing } = permissionsOf(data, scope);
  return {
    name: isInPlace && typeof name === 'string' ? name.trim().normalize() : undefined,
    narrowing,
    data: {
      ...Object.fromEntries([...renamed, ...kept]),
      description,
      model: model === 'inherit' ? null : model,
      grants,
    },
  };
}
