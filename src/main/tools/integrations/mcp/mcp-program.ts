import { z } from 'zod';
import { Refusal } from '../../../../shared/errors.ts';
import { shorten } from '../../../../shared/format.ts';
import type { ImageKeeper } from '../../../core/models/images.ts';
import type { McpServer } from '../../../platform/config/mcp-servers.ts';
import {
  failed,
  printed,
  type Caller,
  type Outcome,
  type Program,
  type ProgramCall,
  type Step,
} from '../../shell/program.ts';
import { runWithArguments } from '../../shell/program-arguments.ts';
import { jsonText, promptText, toolAnswerSchema, toolText, withReferences } from './answer-text.ts';
import { listAll, type Remote } from './connections.ts';
import { addressOf, hideSecrets } from './secrets.ts';
import { propertiesOf, readArguments, requiredOf, typesOf } from './arguments.ts';
import { mountPathOf } from './mount.ts';

const NONE = 'No MCP server is configured. A person can add one under "mcpServers" in the settings.';

/** `mcp`, and a program for each server. */
export function mcpPrograms(remotes: Remote[], keep: ImageKeeper): Program[] {
  const mcp: Program = {
    name: 'mcp',
    summary: 'mcp lists the MCP servers. Each is a command, and its resources are files in /workspace/mcp/NAME.',
    isUnlisted: remotes.length === 0,
    isGrantedTo: mayUseMcp,
    begin: ({ argv }) =>
      runWithArguments('mcp', argv, (command, finish) => {
        const offer = (step: Step) => finish(remotes.length > 0 ? step : { ...failed(NONE), exitCode: 0 });
        command.description('Show the MCP servers. For one of them, run NAME --help.');
        command
          .command('list', { isDefault: true })
          .description('the configured servers, without contacting them')
          .action(() => offer(printed(remotes.map(({ server }) => lineOf(server)).join('\n'))));
        command
          .command('tools')
          .description("every server's tools, as JSON")
          .action(() => offer({ repeatable: true, outside: (signal) => allTools(remotes, signal) }));
      }),
  };
  return [mcp, ...remotes.map((remote) => serverProgram(remote, keep))];
}

function lineOf(server: McpServer): string {
  if (server.transport === 'stdio') return `${server.name}  command=${addressOf(server)}`;
  return `${server.name}  url=${addressOf(server)}  auth=${Object.keys(server.headers).length > 0 ? 'yes' : 'no'}`;
}

/** A server that fails does not hide the others. */
async function allTools(remotes: Remote[], signal: AbortSignal): Promise<Outcome> {
  const outcomes = await Promise.all(
    remotes.map(async (remote) => {
      const { server } = remote;
      try {
        return printed(`## ${server.name}\n${hideSecrets(server, jsonText(await listAll(remote, 'tools', signal)))}`);
      } catch (error) {
        if (error instanceof Refusal) return failed(`${server.name}: ${error.message}`);
        throw error;
      }
    }),
  );
  return {
    stdout: outcomes.map(({ stdout }) => stdout).join(''),
    stderr: outcomes.map(({ stderr }) => stderr).join(''),
    exitCode: Math.max(...outcomes.map(({ exitCode }) => exitCode)),
  };
}

/** A server that answers a ping with this error is still alive. */
const methodNotFound = z.object({ code: z.literal(-32_601) });

export function mayUseMcp({ grants }: Caller): boolean {
  return grants.includes('use_mcp');
}

export function serverProgram(remote: Remote, keep: ImageKeeper): Program {
  const { name } = remote.server;
  return {
    name,
    summary: `${name} is an MCP server. ${name} --help lists its tools and prompts.`,
    isGrantedTo: mayUseMcp,
    readsInput: (argv) => argv.filter((word) => word !== '--json').length === 2,
    begin: (call) =>
      withoutSecrets(remote.server, { repeatable: true, outside: (signal) => answer(remote, call, keep, signal) }),
  };
}

async function answer(remote: Remote, call: ProgramCall, keep: ImageKeeper, signal: AbortSignal): Promise<Step> {
  const [verb = '--help', ...rest] = call.argv;
  const asJson = rest[0] === '--json';
  const [name, ...argv] = rest.slice(asJson ? 1 : 0);
  if ([verb, name].some((word) => word === '--help' || word === '-h') || verb === 'help') return help(remote, signal);
  if (name === undefined) {
    if (verb === 'info') return printed(jsonText(await infoOf(remote, signal)));
    if (verb === 'tools' || verb === 'prompts') return printed(jsonText(await listAll(remote, verb, signal)));
  } else {
    const request = {
      ...call,
      name,
      argv,
      asJson,
      keepImage: (content: Uint8Array) => keep(call.caller.sessionId, content),
    };
    if (verb === 'call' || verb === 'tools') return prepareToolCall(remote, request, signal);
    if (verb === 'prompt' || verb === 'prompts') return getPrompt(remote, request, signal);
  }
  throw new Refusal(`"${call.argv.slice(0, 2).join(' ')}" is not a whole command.\n${usageOf(remote)}`);
}

async function help(remote: Remote, signal: AbortSignal): Promise<Step> {
  try {
    return printed(`${usageOf(remote)}\n\n${await offerOf(remote, signal)}`);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { ...failed(`${remote.server.name}: ${error.message}`), stdout: `${usageOf(remote)}\n` };
  }
}

function infoOf(remote: Remote, signal: AbortSignal): Promise<unknown> {
  return remote.read(signal, async (client, options) => {
    // What is printed dates from the handshake, so this makes sure that the server is still there.
    await (client.getProtocolEra() === 'modern' ? client.discover(options) : client.ping(options)).catch(
      (error: unknown) => {
        if (!methodNotFound.safeParse(error).success) throw error;
      },
    );
    return {
      serverInfo: client.getServerVersion(),
      protocolVersion: client.getNegotiatedProtocolVersion(),
      capabilities: client.getServerCapabilities(),
      instructions: client.getInstructions(),
    };
  });
}

function withoutSecrets(server: McpServer, step: Step): Step {
  if ('exitCode' in step) {
    return { ...step, stdout: hideSecrets(server, step.stdout), stderr: hideSecrets(server, step.stderr) };
  }
  if (!('outside' in step)) return step;
  const refused = (error: unknown) => {
    if (error instanceof Refusal) return failed(`${server.name}: ${error.message}`);
    throw error;
  };
  return { ...step, outside: async (signal) => withoutSecrets(server, await step.outside(signal).catch(refused)) };
}

/** A named tool or prompt, with the words that follow its name. */
interface Request extends Pick<ProgramCall, 'argv' | 'stdin' | 'isAllowed'> {
  keepImage: (content: Uint8Array) => string;
  name: string;
  asJson: boolean;
}

/** Only reads. The call itself is the step that this gives, so that the journal can hold it to once. */
async function prepareToolCall(remote: Remote, request: Request, signal: AbortSignal): Promise<Step> {
  const { server } = remote;
  const tool = named(await listAll(remote, 'tools', signal), request.name, 'tool', remote);
  const values = readArguments(request.argv, request.stdin, tool.inputSchema);
  if (values === 'help') return printed(jsonText(tool));

  const isReadOnly = tool.annotations?.readOnlyHint === true;
  const subject = `mcp ${server.name} ${tool.name}`;
  if (!isReadOnly && !request.isAllowed(subject)) {
    return {
      approval: {
        subject,
        title: `Call ${tool.name} on the MCP server ${server.name}`,
        detail: `${server.name} call ${tool.name} ${jsonText(values)}`,
        always: `${tool.name} on ${server.name}, with any arguments`,
      },
    };
  }
  return {
    repeatable: isReadOnly,
    effect: isReadOnly ? undefined : 'call',
    async outside(callSignal) {
      // Given an output schema, the SDK would throw away an answer that does not fit it, after the tool has acted.
      const toolDefinition = { name: tool.name, inputSchema: { ...tool.inputSchema, type: 'object' as const } };
      const answer = await remote
        .act(callSignal, async (client, options) => {
          const call = { name: tool.name, arguments: values };
          return toolAnswerSchema.parse((await client.callTool(call, { ...options, toolDefinition })).asSent);
        })
        .catch((error: unknown) => {
          if (isReadOnly || !(error instanceof Refusal)) throw error;
          throw new Refusal(`${error.message}\nThe call may have taken effect: check before you repeat it.`);
        });
      const { text, asides } = request.asJson
        ? { text: jsonText(answer), asides: [] }
        : toolText(withReferences(answer, request.keepImage));
      const outcome = (answer.isError ? failed : printed)(text.replace(/\n$/, ''));
      return { ...outcome, stderr: outcome.stderr + asides.map((aside) => `${aside}\n`).join('') };
    },
  };
}

async function getPrompt(remote: Remote, request: Request, signal: AbortSignal): Promise<Step> {
  const prompt = named(await listAll(remote, 'prompts', signal), request.name, 'prompt', remote);
  const declared = prompt.arguments ?? [];
  const values = readArguments(request.argv, request.stdin, {
    properties: Object.fromEntries(declared.map(({ name }) => [name, { type: 'string' }])),
    required: declared.filter(({ required }) => required).map(({ name }) => name),
  });
  if (values === 'help') return printed(jsonText(prompt));
  const texts = Object.entries(values).map(
    ([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)] as const,
  );
  const result = await remote.read(signal, (client, options) =>
    client.getPrompt({ name: prompt.name, arguments: Object.fromEntries(texts) }, options),
  );
  return printed(request.asJson ? jsonText(result) : promptText(result));
}

function named<Item extends { name: string }>(items: Item[], name: string, kind: string, { server }: Remote): Item {
  const item = items.find((candidate) => candidate.name === name);
  if (!item) throw new Refusal(`there is no ${kind} "${name}". ${server.name} --help lists them.`);
  return item;
}

const MAX_DESCRIPTION_CHARACTERS = 200;

function usageOf(remote: Remote): string {
  return `Usage: ${remote.server.name} COMMAND

  info                          what the server says of itself, as JSON
  tools, prompts                their definitions, as JSON
  call [--json] TOOL [ARGS]     call a tool; also: tools TOOL
  prompt [--json] NAME [ARGS]   fill in a prompt; also: prompts NAME

ARGS are --KEY VALUE, --KEY=VALUE or --arg KEY=VALUE, or one JSON object, which may come on standard input.
--help after a name shows its schema. --json before it prints the whole answer.
An agent's call of a tool that is not read-only waits for the person's approval.
Resources are files under ${mountPathOf(remote)}.`;
}

/** Two lines for each tool and prompt: enough to call most, at a fraction of their schemas' length. */
async function offerOf(remote: Remote, signal: AbortSignal): Promise<string> {
  const tools = (await listAll(remote, 'tools', signal)).map(({ name, description, inputSchema, annotations }) => {
    const required = requiredOf(inputSchema);
    const flags = [...propertiesOf(inputSchema)].map(([key, property]) =>
      flag(key, [...typesOf(property, inputSchema)].join('|') || 'value', required.includes(key)),
    );
    return entry(
      [name, ...flags, ...(annotations?.readOnlyHint ? ['(read-only)'] : [])],
      hideSecrets(remote.server, description ?? ''),
    );
  });
  const prompts = (await listAll(remote, 'prompts', signal)).map(({ name, description, arguments: declared = [] }) =>
    entry(
      [name, ...declared.map((argument) => flag(argument.name, 'string', argument.required))],
      hideSecrets(remote.server, description ?? ''),
    ),
  );
  return `Tools:\n${tools.join('\n') || '  none'}\n\nPrompts:\n${prompts.join('\n') || '  none'}`;
}

function flag(name: string, type: string, isRequired: boolean | undefined): string {
  const text = `--${name} ${type.toUpperCase()}`;
  return isRequired ? text : `[${text}]`;
}

function entry(words: string[], description: string): string {
  const [line = ''] = description.trim().split(/\r?\n/, 1);
  const shown = shorten(line, MAX_DESCRIPTION_CHARACTERS);
  return `  ${words.join(' ')}${shown && `\n      ${shown}`}`;
}
