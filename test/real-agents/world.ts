import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { makeWorld } from '../support/deck.ts';
import { makeFolder } from '../support/folders.ts';

if (Object.keys(networkInterfaces()).join() !== 'lo')
  throw new Error('The agents could reach another host from here. Run "npm run test:agents".');

const ADAPTERS = join(import.meta.dirname, '../../.runtime/real-agents/adapters');
const PRICES = { input: 3, output: 15 };
const AGENT_BY_API = { 'anthropic-messages': 'claude', 'openai-responses': 'codex' };

/** Which real agent made a request. The API model speaks the third format. */
export const agentOf = ({ api }) => AGENT_BY_API[api];

/** A call of our tool, by the name that each agent gives it. */
export const bashCall = (agent, script) => ({
  ...(agent === 'claude' ? { name: 'mcp__deck__bash' } : { name: 'bash', namespace: 'mcp__deck' }),
  arguments: { script },
});

/** A world whose catalog has the API model, `claude` and `codex`, all on the scripted server, and whose HOME is empty. */
export async function makeRealWorld(respond, { entry = { api_key_env: 'DUMMY_KEY' }, ...options } = {}) {
  const world = await makeWorld(respond, options);
  const { environment, server, home } = world;
  symlinkSync(ADAPTERS, join(home, 'adapters'));
  const own = { name: 'own', base_url: `${server.url}/v1`, wire_api: 'responses', requires_openai_auth: true };
  const addresses = {
    claude: { ANTHROPIC_BASE_URL: server.url },
    codex: { CODEX_CONFIG: JSON.stringify({ model_provider: 'own', model_providers: { own } }) },
  };
  const agents = Object.entries(addresses).map(([id, env]) => ({
    id,
    api_type: 'acp',
    agent: id,
    env,
    prices: PRICES,
    ...entry,
  }));
  Object.assign(environment, {
    HOME: makeFolder(onTestFinished),
    DUMMY_KEY: 'dummy-key-of-the-entry',
    AGENT_MODELS: JSON.stringify([...JSON.parse(environment.AGENT_MODELS), ...agents]),
  });
  return world;
}

/** The text of every file under a folder, by its path. It leaves out links and the adapters. */
export function filesIn(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((path) => !path.startsWith(join(folder, 'adapters')));
  return Object.fromEntries(paths.map((path) => [path.slice(folder.length + 1), readFileSync(path, 'latin1')]));
}
