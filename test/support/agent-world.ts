import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeWorld } from './deck.ts';

const AGENT = join(import.meta.dirname, 'acp-agent.js');

/** A world whose default model, `outside`, is the scripted ACP agent. `test-model` is the same server as an API. */
export async function makeAgentWorld(respond, { traits, entry, ...options } = {}) {
  return withAgent(await makeWorld(respond, options), { traits, entry });
}

export function withAgent(world, { traits = '', entry = {} } = {}) {
  const outside = {
    id: 'outside',
    api_type: 'acp',
    agent: 'scripted',
    command: process.execPath,
    args: [AGENT],
    ...entry,
    env: { MODEL_URL: world.server.url, TRAITS: traits, ...entry.env },
  };
  world.environment.AGENT_MODELS = JSON.stringify([outside, ...JSON.parse(world.environment.AGENT_MODELS)]);
  /** What the agent's processes have noted: each session that one opened, and each relay that it started. */
  const agentLog = () =>
    readFileSync(join(world.home, 'agent.log'), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  return { ...world, agentLog };
}
