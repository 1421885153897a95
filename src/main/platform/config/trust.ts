import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { Refusal } from '../../../shared/errors.ts';
import { formatNumber, listInWords, plural } from '../../../shared/format.ts';
import { describeNarrowing, describeUnmet, type Grant } from '../../../shared/profiles.ts';
import { spellOut } from '../../../shared/unseen.ts';
import type { TrustView } from '../../../shared/workspaces.ts';
import type { WrittenIntegrations } from './integrations.ts';
import type { LocalCommand } from './named-entries.ts';
import type { WrittenServer } from './mcp-servers.ts';
import type { ModelEntry } from './model-entries.ts';
import type { WrittenObelisk } from './obelisk-target.ts';
import { completed, named, type ProfileDefinition } from './profiles.ts';
import type { WrittenProgram } from './program-entries.ts';
import { realPathOf, type ScopeFile } from './scopes.ts';
import { raisedLimits, type SettingsSource } from './settings.ts';
import { variablesIn } from './variables.ts';
import { replaceFile } from './write-file.ts';

/** Gives the whole text, with every invisible character spelt out. `${NAME}` stays as written, so that no secret is shown. */
function exact(text: string): string {
  if (/^[\w@%+=:,./${}~-]+$/.test(text)) return text;
  return JSON.stringify(text).replaceAll(/[^ \P{Z}]|\p{C}/gu, (sign) => `\\u{${sign.codePointAt(0)?.toString(16)}}`);
}

function integrationEffects(written: WrittenIntegrations): string[] {
  const { mcpServers = [], programs = [], obelisk, allowedHosts = [], docsUrls = [] } = written;
  return [
    ...mcpServers.flatMap(({ name, value }) =>
      value ? serverEffect(name, value) : `Turns off any MCP server named ${name}.`,
    ),
    ...programs.flatMap(({ name, value }) =>
      value ? programEffect(name, value) : `Turns off any program named ${name}.`,
    ),
    ...(obelisk ? obeliskEffects(obelisk) : []),
    ...(allowedHosts.length > 0 ? [`Lets agents fetch from ${allowedHosts.join(', ')} without asking.`] : []),
    ...docsUrls.map((url) => `Points agents to ${url}, and lets them fetch from its host without asking.`),
  ];
}

function serverEffect(name: string, server: WrittenServer): string {
  const adds = `Adds the MCP server ${name}`;
  if (server.transport === 'stdio') return `${adds}, which ${runs(server)}`;
  if (server.transport === 'ffqn') return `${adds}, at your MCP_SERVER_URL and with your MCP_SERVER_TOKEN.`;
  const headers = Object.entries(server.headers).map(([header, value]) => exact(`${header}: ${value}`));
  const sent = headers.length > 0 ? `, and sends it ${headers.join(', ')}` : '';
  const oauth = Object.entries(server.oauth ?? {}).map(([field, value]) => exact(`${field}: ${value}`));
  const signIn = oauth.length > 0 ? ` A sign-in to it uses ${oauth.join(', ')}.` : '';
  return `${adds} at ${asciiOnly(exact(server.url))}${sent}.${signIn}${variablesNote([server.url, ...headers, ...oauth])}`;
}

/** Encodes every letter beyond ASCII, so that a look-alike host cannot pass for the real one. */
function asciiOnly(address: string): string {
  return address.toWellFormed().replaceAll(/[^ -~]+/g, encodeURIComponent);
}

function programEffect(name: string, program: WrittenProgram): string {
  const described = program.description && `, described to agents as ${exact(program.description)}`;
  const does = 'ffqn' in program ? `calls the Obelisk function ${program.ffqn}.` : runs(program);
  return `Adds the program ${name}${described}, which needs no approval and ${does}`;
}

function runs({ command, args, env, cwd }: LocalCommand): string {
  const variables = Object.entries(env).map(([name, value]) => `${exact(name)}=${exact(value)}`);
  const line = [...variables, ...[command, ...args].map(exact)].join(' ');
  const folder = cwd === '' || cwd === '.' ? 'this workspace' : exact(cwd);
  return `runs \`${line}\` in ${folder}, as you and outside any sandbox.${variablesNote([line, cwd])}`;
}

function variablesNote(texts: string[]): string {
  return texts.some((text) => text.includes('${')) ? ' Each ${NAME} is filled in from your environment.' : '';
}

function obeliskEffects({ values }: WrittenObelisk): string[] {
  if (!values) return ['Turns off any Obelisk target.'];
  const { api_url, webhook_url, token, version } = values;
  return [
    api_url && `Makes ${api_url} the Obelisk target, and sends it your TARGET_OBELISK_TOKEN if that is set.`,
    token && `Sends the Obelisk target the token ${exact(token)}.${variablesNote([token])}`,
    webhook_url && `Lets agents fetch from the webhook host of ${webhook_url} without asking.`,
    version && `Points agents to the docs of Obelisk ${version}.`,
  ].filter((effect): effect is string => Boolean(effect));
}

const MAY: Record<Grant, string> = {
  read_workspace: 'read the workspace',
  edit_workspace: 'stage edits',
  try_commands: 'try programs in the sandbox if you allow the real shell',
  run_commands: 'run real commands in the sandbox, with your approval',
  ask_user: 'ask you questions',
  use_skills: 'read skills',
  chat: 'start and message other agents',
  use_web: 'fetch pages from allowed hosts',
  use_mcp: 'use your MCP servers',
  use_programs: 'run your registered programs and Obelisk',
  workflow: 'propose workflow runs',
};

/** `own` are the person's profiles and the built-in ones. */
export function profileEffect(definition: ProfileDefinition, own: readonly ProfileDefinition[]): string {
  const profile = completed(definition, own);
  const { name, grants, unmetRules, model, effort, iterationLimit } = profile;
  const details = [
    definition.prompt && `its own prompt (${plural(definition.prompt.length, 'character')})`,
    model && `the model ${model} if your catalog has it`,
    effort && `${effort} reasoning effort`,
    iterationLimit && `up to ${plural(iterationLimit, 'step')} a turn`,
  ].filter((detail) => typeof detail === 'string');
  const allowed = grants.map((grant) => MAY[grant] + describeNarrowing(profile, grant));
  const may = allowed.length > 0 ? `It may ${listInWords(allowed)}.` : 'It has no grants.';
  const verb = named(own, name) ? 'Changes' : 'Adds';
  return `${verb} the agent ${name}${details.length > 0 ? `, with ${listInWords(details)}` : ''}. ${may}${unmetRules ? ` ${describeUnmet(unmetRules)}` : ''}`;
}

/** `own` are the environment and the person's global files. */
export function settingsEffects(source: SettingsSource, own: readonly SettingsSource[]): string[] {
  return [
    ...raisedLimits(source, own).map(({ name, from, to }) =>
      to === null
        ? `Removes the ceiling ${name}, now ${formatNumber(from)}.`
        : `Raises ${name} from ${formatNumber(from)} to ${formatNumber(to)}.`,
    ),
    ...source.allowedSecrets.map((pattern) => `Lets agents read secret-looking files that match ${pattern}.`),
    ...(source.allowsNetwork
      ? ['Gives the network to every real command that you approve, and to the real shell.']
      : []),
    ...source.models.map((entry) => (entry.api_type === 'acp' ? agentEffect(entry) : modelEffect(entry))),
    ...(source.defaultModel === undefined ? [] : [`Makes ${source.defaultModel} the default model.`]),
    ...integrationEffects(source.integrations),
  ];
}

function agentEffect({ id, agent, command, args = [], env = {}, api_key_env, prices }: ModelEntry): string {
  const words = [...(command === undefined ? [] : [command]), ...args];
  return [
    `Defines the model ${id} as the outside agent ${agent}. Using it runs that program on this machine, outside any sandbox`,
    words.length > 0 ? `, with ${JSON.stringify(words)}.` : '.',
    Object.keys(env).length > 0 ? ` It sets the variables ${JSON.stringify(env)}.` : '',
    api_key_env ? ` It is given the value of your ${api_key_env} variable.` : '',
    prices ? ` Budgets count it at $${prices.input} in and $${prices.output} out a million tokens.` : '',
  ].join('');
}

function modelEffect({ id, wire_model, base_url, api_key_env, headers = {}, prices }: ModelEntry): string {
  const names = Object.keys(headers);
  const variables = variablesIn(Object.values(headers));
  // Parsing turns a look-alike host into its ASCII form, which the person can tell from the real one.
  const address = base_url === undefined ? 'LLM_BASE_URL' : new URL(base_url).href;
  return [
    `Defines the model ${id}${wire_model ? ` as ${wire_model}` : ''}. Using it sends prompts and the files that agents read to ${address}`,
    api_key_env ? `, along with the value of your ${api_key_env} variable.` : '.',
    names.length > 0 ? ` It sets the ${names.length > 1 ? 'headers' : 'header'} ${listInWords(names)}.` : '',
    variables.length > 0 ? ` That sends the value of your ${listInWords(variables)} there too.` : '',
    prices ? ` Budgets count it at $${prices.input} in and $${prices.output} out a million tokens.` : '',
  ].join('');
}

interface Folders {
  workspace: string;
  home: string;
}

/** Each trusted fingerprint has its own file, so no two processes edit one list, and going back to a branch does not ask again. */
const recordOf = (home: string, fingerprint: string) => join(home, 'trusted', fingerprint);

/** `path` is where the workspace is, or was. */
function fingerprintOf(path: string, workspace: string, files: readonly ScopeFile[]): string {
  const content = files.map(({ file, text, problem }) => [relative(workspace, file), problem ? null : text]);
  return hash('sha256', JSON.stringify([path, content]));
}

/** `files` are the workspace's own, and `allows` is what they would put in force. */
export function trustOf(
  { workspace, home }: Folders,
  files: readonly ScopeFile[],
  allows: TrustView['allows'],
): TrustView {
  // With nothing to trust, a listing need not wait for Node's crypto to load.
  if (allows.length === 0) return { state: 'none', fingerprint: 'none', allows };
  const fingerprint = fingerprintOf(realPathOf(workspace), workspace, files);
  return {
    state: existsSync(recordOf(home, fingerprint)) ? 'trusted' : 'withheld',
    fingerprint,
    allows: [...allows, ...files.flatMap(({ file }) => linkEffect(workspace, file))].map(({ file, effect }) => ({
      file: spellOut(relative(workspace, file)),
      effect: spellOut(effect),
    })),
  };
}

function linkEffect(workspace: string, file: string): TrustView['allows'] {
  const target = realPathOf(file);
  const isInPlace = target === join(realPathOf(workspace), relative(workspace, file));
  return isInPlace ? [] : [{ file, effect: `Is reached through a link, and is really ${target}.` }];
}

/** `fingerprint` is the one that the person was shown. What is recorded can only ever match that content. */
export function trustWorkspace({ workspace, home, trust }: Folders & { trust: TrustView }, fingerprint: string): void {
  if (fingerprint !== trust.fingerprint) {
    throw new Refusal(
      "The workspace's profiles or settings have changed since you were shown them, so nothing was trusted. Look at them again.",
    );
  }
  if (trust.state === 'withheld') replaceFile(recordOf(home, fingerprint), `${realPathOf(workspace)}\n`);
}

/** A folder that has moved keeps its trust, if exactly this content was trusted at the path that it had. */
export function carryTrust(moved: Folders & { trust: TrustView; workspaceFiles: ScopeFile[] }, from: string): void {
  const earlier = fingerprintOf(from, moved.workspace, moved.workspaceFiles);
  if (existsSync(recordOf(moved.home, earlier))) trustWorkspace(moved, moved.trust.fingerprint);
}
