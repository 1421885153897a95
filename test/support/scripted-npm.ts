import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { makeFolder } from './folders.ts';

/** It answers a greeting and the question of its account, as Claude Code does on a subscription. */
export const ADAPTER = `
const account = { label: 'Claude Max', email: 'me@example.com', _meta: { claudeCode: { kind: 'account' } } };
require('node:readline').createInterface(process.stdin).on('line', (line) => {
  const { id, method } = JSON.parse(line);
  const greeting = { protocolVersion: 1, agentCapabilities: { auth: { status: {} } } };
  const result = method === 'initialize' ? greeting : { state: 'authenticated', accounts: [account] };
  console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
});`;

const npmThat = (behaviour) => `#!${process.execPath}
const fs = require('node:fs');
fs.appendFileSync('../../../npm.log', process.argv.slice(2).join(' ') + '\\n');
fs.writeFileSync('../../../npm-variables.json', JSON.stringify(process.env));
const dist = 'node_modules/@agentclientprotocol/claude-agent-acp/dist';
fs.mkdirSync(dist, { recursive: true });
fs.writeFileSync(dist + '/index.js', ${JSON.stringify(ADAPTER)});
if (${behaviour === 'fails'}) { console.error('npm error network'); process.exit(1); }
const binary = 'node_modules/@anthropic-ai/claude-agent-sdk-' + process.platform + '-' + process.arch;
if (${behaviour === 'works'}) fs.mkdirSync(binary, { recursive: true });
`;

/** A folder for the PATH, with these programs and an npm that 'works', 'fails', 'skips the program' or 'is missing'. */
export function makeNpm(onEnd, behaviour, others = {}) {
  const programs = { ...others, ...(behaviour !== 'is missing' && { npm: npmThat(behaviour) }) };
  const folder = makeFolder(onEnd, programs);
  for (const name of Object.keys(programs)) chmodSync(join(folder, name), 0o755);
  return folder;
}
