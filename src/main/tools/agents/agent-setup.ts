import { once } from 'node:events';
import { existsSync, globSync, mkdirSync, readdirSync } from 'node:fs';
import { mkdtemp, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { codeOf, messageOf, Refusal } from '../../../shared/errors.ts';
import type { AgentAccount, AgentOffer } from '../../../shared/models.ts';
import { adapterFolder, isFetched } from '../../core/models/agents/adapter.ts';
import type { Adapter, AgentEndpoint } from '../../core/models/agents/kind.ts';
import { KINDS, kindOf } from '../../core/models/agents/kinds.ts';
import { resolveEndpoint } from '../../core/models/catalog.ts';
import type { Configuration } from '../../platform/config/configuration.ts';
import { quoted } from '../../platform/config/fields.ts';
import { SettingsEditor } from '../../platform/config/settings-document.ts';
import { findOnPath } from '../shell/find-on-path.ts';
import { startServerProcess } from '../shell/server-process.ts';
import { npmVariables } from './variables.ts';

const FETCH_WITHIN_MS = 30 * 60_000;
const ANSWER_WITHIN_MS = 60_000;
const QUOTED_CHARACTERS = 400;

/** Starts nothing. An agent that only an editor has installed is known by its folder. */
export function offeredAgents(home: string, environment: NodeJS.ProcessEnv): AgentOffer[] {
  const { PATH = '', HOME = environment.USERPROFILE } = environment;
  return [...KINDS].map(([agent, { label, adapter }]) => ({
    agent,
    label,
    isInstalled: findOnPath(agent, PATH) !== undefined || (HOME !== undefined && existsSync(join(HOME, `.${agent}`))),
    isFetched: isFetched(home, adapter),
    adapter: `${adapter.name} ${adapter.version}`,
    megabytes: adapter.megabytes,
  }));
}

/** Fetches the agent's adapter and gives it a catalog entry, as far as either is missing. Gives the entry's id. */
export async function addAgent(home: string, environment: NodeJS.ProcessEnv, agent: string): Promise<string> {
  const kind = KINDS.get(agent);
  if (!kind) {
    throw new Refusal(
      `There is no adapter for ${quoted(agent)}. Choose ${[...KINDS.keys()].join(' or ')}, or write a catalog entry with a "command".`,
    );
  }
  if (!isFetched(home, kind.adapter)) await fetchAdapter(home, environment, kind.adapter);
  const editor = new SettingsEditor(home);
  const existing = editor.models.find((entry) => entry.api_type === 'acp' && entry.agent === agent);
  if (existing) return existing.id;
  const id = editor.models.some((entry) => entry.id === agent) ? `${agent}-agent` : agent;
  editor.addModel({ id, label: kind.label, api_type: 'acp', agent });
  editor.save();
  return id;
}

/** The person's own npm knows their registry and proxy. Only a whole adapter takes its place, and replaces older ones. */
async function fetchAdapter(home: string, env: NodeJS.ProcessEnv, adapter: Adapter): Promise<void> {
  const { name, version, pins = [], binary } = adapter;
  const folder = adapterFolder(home, adapter);
  const versions = dirname(folder);
  mkdirSync(versions, { recursive: true, mode: 0o700 });
  const draft = await mkdtemp(join(versions, 'draft-'));
  const flags = ['--ignore-scripts', '--include=optional', '--no-audit', '--no-fund', '--loglevel=error'];
  const args = ['install', `--prefix=${draft}`, ...flags, `${name}@${version}`, ...pins];
  const npm = startServerProcess('npm', args, { cwd: draft, env: npmVariables(env) });
  try {
    npm.child.stdout.resume();
    const ended = once(npm.child, 'close', { signal: AbortSignal.timeout(FETCH_WITHIN_MS) });
    const [said] = await Promise.all([text(npm.child.stderr), ended]);
    if (npm.child.exitCode !== 0) throw new Error(said.replace(/\s+/g, ' ').trim().slice(0, QUOTED_CHARACTERS));
    // The program is an optional package, and npm passes over one that fails.
    if (globSync(`node_modules/${binary}-${process.platform}-${process.arch}*`, { cwd: draft }).length === 0)
      throw new Error('npm did not get its program for this system');
    await rm(folder, { recursive: true, force: true });
    await rename(draft, folder);
  } catch (error) {
    // Another process may have fetched it meanwhile.
    if (isFetched(home, adapter)) return;
    if (codeOf(error) === 'ENOENT')
      throw new Refusal(`Fetching ${name} takes npm, which is not on the PATH. Install Node.js, and try again.`);
    throw new Refusal(`${name} could not be fetched (${messageOf(error)}). Check the connection, and try again.`);
  } finally {
    await npm.stop();
    await rm(draft, { recursive: true, force: true });
  }
  for (const other of readdirSync(versions).filter((each) => each !== version))
    await rm(join(versions, other), { recursive: true, force: true });
}

export function agentNamed(configuration: Configuration, id: string): AgentEndpoint {
  const endpoint = resolveEndpoint(configuration, id);
  if (endpoint.apiType === 'acp') return endpoint;
  throw new Refusal(`${id} is not an outside agent.`, { hint: '"quarterdeck agents" lists those.' });
}

/** Starts the agent and asks it. No model is called. */
export async function accountOf(configuration: Configuration, id: string): Promise<AgentAccount> {
  const endpoint = agentNamed(configuration, id);
  const kind = kindOf(endpoint.agent);
  const { AgentClient } = await import('./agent-client.ts');
  const client = new AgentClient(endpoint, configuration);
  try {
    const account = await client.start(AbortSignal.timeout(ANSWER_WITHIN_MS));
    // Codex takes up a key only as it opens a session.
    const hasKey = Boolean(endpoint.key ?? endpoint.env[kind.provider?.keyVariable ?? '']);
    if (client.isSignedOut && !hasKey) return { isSignedOut: true, description: `Signed out. ${kind.signIn}` };
    const facts = account
      ? [account.label, account.email, account.organization]
      : [hasKey ? "Its entry's API key" : 'It reports no account'];
    const isBilled = account ? kind.isBilled?.(account) : hasKey || undefined;
    if (isBilled !== undefined) facts.push(isBilled ? 'billed by the token' : 'a subscription');
    return { isSignedOut: false, description: facts.filter(Boolean).join(' · ') };
  } finally {
    await client.close();
  }
}
