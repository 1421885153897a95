import { spawn } from 'node:child_process';
import type { Command } from 'commander';
import { Refusal } from '../../../shared/errors.ts';
import { plural } from '../../../shared/format.ts';
import { INTERRUPTED_EXIT_CODE, printConfigurationNotices, withEngine, type Invocation } from './invocation.ts';
import { hasTerminal, isInSeat, printAnswer, printProgress, printResult } from './terminal.ts';

export function addMcpCommand(root: Command, folder: () => string): void {
  const run = (command: (invocation: Invocation) => Promise<number>) =>
    withEngine(folder(), 'refuse', (invocation) => {
      printConfigurationNotices(invocation);
      return command(invocation);
    });
  const mcp = root.command('mcp').description('list and test MCP servers, and sign in to them');
  mcp
    .command('list', { isDefault: true })
    .description('the servers in force, without contacting them')
    .option('--json', 'print JSON')
    .action(({ json }: { json?: boolean }) => run((invocation) => list(invocation, json)));
  mcp
    .command('test <name>')
    .description('start or contact a server, and show its tools or why it fails')
    .option('--json', 'print JSON')
    .action((name: string, { json }: { json?: boolean }) => run((invocation) => test(invocation, name, json)));
  mcp
    .command('login <name>')
    .description('sign in to a server, in your browser')
    .option('--file', 'keep the tokens unencrypted in a private file, in place of the keychain')
    .action((name: string, { file }: { file?: boolean }) => run((invocation) => logIn(invocation, name, file)));
  mcp
    .command('logout <name>')
    .description("delete a server's saved tokens")
    .action((name: string) => run((invocation) => logOut(invocation, name)));
}

async function list({ engine, workspace }: Invocation, json?: boolean): Promise<number> {
  const servers = engine.read('mcp.list', { workspace });
  const lines = servers.map(({ name, address, isSignedIn }) => `${name}  ${address}${isSignedIn ? '  signed in' : ''}`);
  printAnswer(json, servers, lines.join('\n') || 'No MCP server is in force.');
  return 0;
}

async function test({ engine, workspace, signal }: Invocation, name: string, json?: boolean): Promise<number> {
  const result = await unlessInterrupted(engine.invoke('mcp.test', { workspace, name }), signal);
  if (result === INTERRUPTED_EXIT_CODE) return result;
  if (result.outcome !== 'works') {
    printAnswer(json, result, `${name}: ${result.cause}`);
    return 1;
  }
  const tools = result.tools.map((tool) => `  ${tool.name}  ${tool.summary}`.trimEnd());
  printAnswer(json, result, [`${name} works, and has ${plural(tools.length, 'tool')}.`, ...tools].join('\n'));
  return 0;
}

async function logIn(invocation: Invocation, name: string, file?: boolean): Promise<number> {
  const { engine, workspace, signal } = invocation;
  refuseInSeat(`login ${name}`);
  signal.addEventListener('abort', () => void engine.invoke('mcp.cancelSignIn', {}));
  const page = await engine.invoke('mcp.beginSignIn', { workspace, name, keyStorage: file ? 'file' : 'keychain' });
  printProgress(`Sign in at this address, in a browser on this machine. Ctrl-C cancels.\n${page}`);
  if (hasTerminal()) openBrowser(page);
  await engine.invoke('mcp.awaitSignIn', { page });
  printResult(`Signed in to ${name}.`);
  return test(invocation, name);
}

async function logOut({ engine, workspace }: Invocation, name: string): Promise<number> {
  refuseInSeat(`logout ${name}`);
  await engine.invoke('mcp.signOut', { workspace, name });
  printResult(`Signed out of ${name}.`);
  return 0;
}

function refuseInSeat(verb: string): void {
  if (!isInSeat()) return;
  throw new Refusal(
    `Nothing was changed, as this is a seat. Do it in Settings, or at your own terminal: quarterdeck mcp ${verb}`,
  );
}

/** The work itself ends when the engine closes. */
function unlessInterrupted<Result>(work: Promise<Result>, signal: AbortSignal) {
  const interrupted = new Promise<typeof INTERRUPTED_EXIT_CODE>((resolve) =>
    signal.addEventListener('abort', () => resolve(INTERRUPTED_EXIT_CODE)),
  );
  return Promise.race([work, interrupted]);
}

/** A failure is passed over, since the address has been printed. */
function openBrowser(page: string): void {
  spawn(process.platform === 'darwin' ? 'open' : 'xdg-open', [page], { detached: true, stdio: 'ignore' })
    .on('error', () => {})
    .unref();
}
