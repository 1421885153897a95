import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { platform, tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import type { McpServer } from '@agentclientprotocol/sdk/unstable';
import { Server, type CallToolResult } from '@modelcontextprotocol/server';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import type { ToolDefinition } from '../../core/models/endpoint.ts';
import { VERSION } from '../../platform/config/version.ts';

export const SERVER_NAME = 'deck';

/** Joins its standard streams to a socket, and ends with either. */
const RELAY = `const socket = require('node:net').connect(process.argv[1]);
process.stdin.pipe(socket).on('error', () => {}).on('close', () => process.exit()).pipe(process.stdout);`;

/** `givenUp` aborts if the agent stops waiting for the answer. */
type OnCall = (name: string, input: unknown, givenUp: AbortSignal) => Promise<CallToolResult>;

/** An MCP server that runs nothing itself: a call waits until the turn loop has its result. */
export function toolServer(tools: readonly ToolDefinition[], onCall: OnCall): Server {
  const server = new Server({ name: SERVER_NAME, version: VERSION }, { capabilities: { tools: {} } });
  server.setRequestHandler('tools/list', () => ({
    tools: tools.map(({ parameters, ...tool }) => ({ ...tool, inputSchema: { ...parameters, type: 'object' } })),
  }));
  server.setRequestHandler('tools/call', ({ params }, { mcpReq }) =>
    onCall(params.name, params.arguments ?? {}, mcpReq.signal),
  );
  return server;
}

/** For an agent that can only start a server itself. The socket is in a folder that only this user can enter. */
export async function openRelay(makeServer: () => Server): Promise<{ declaration: McpServer; close(): void }> {
  const folder = mkdtempSync(join(tmpdir(), 'quarterdeck-'));
  const path = platform() === 'win32' ? `\\\\.\\pipe\\${basename(folder)}-${crypto.randomUUID()}` : join(folder, 'mcp');
  const listener = createServer((socket) => {
    socket.on('error', () => {});
    serveStdio(makeServer, { transport: new StdioServerTransport(socket, socket) });
  });
  await once(listener.listen(path), 'listening');
  return {
    declaration: {
      name: SERVER_NAME,
      command: process.execPath,
      args: ['-e', RELAY, path],
      env: [{ name: 'ELECTRON_RUN_AS_NODE', value: '1' }],
    },
    close() {
      listener.close();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
