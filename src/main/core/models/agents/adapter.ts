import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../../../../shared/errors.ts';
import type { Adapter, AgentEndpoint, Launch } from './kind.ts';

export function adapterFolder(home: string, { name, version }: Adapter): string {
  return join(home, 'adapters', name.replace(/.*\//, ''), version);
}

export function isFetched(home: string, adapter: Adapter): boolean {
  return existsSync(scriptOf(home, adapter));
}

/** An entry's own command takes the place of the fetched adapter. */
export function adapterCommand({ id, agent, command, args }: AgentEndpoint, home: string, adapter: Adapter): Launch {
  if (command !== undefined) return { command, args };
  if (!isFetched(home, adapter)) {
    throw new Refusal(
      `${id} needs version ${adapter.version} of its adapter. Fetch it in Settings, under Models, or with "quarterdeck agents add ${agent}".`,
    );
  }
  return { command: process.execPath, args: [scriptOf(home, adapter), ...args], env: { ELECTRON_RUN_AS_NODE: '1' } };
}

function scriptOf(home: string, adapter: Adapter): string {
  return join(adapterFolder(home, adapter), 'node_modules', adapter.name, 'dist/index.js');
}
