import type { EntryField, EntryKey, SettingKey } from '../../shared/settings.ts';
import type { Section } from './settings-route.ts';
import type { ValueKind } from './value-text.ts';

export type Wording = [kind: ValueKind, label: string, hint: string, choices?: string[]];

const OR_NONE = 'Type “none” for no ceiling.';
const ONLY_LOWER = 'A workspace can only lower it.';

export const SETTINGS: Record<SettingKey, [Section, ...Wording]> = {
  'workflows.max_concurrency': ['Limits', 'number', 'Leaders at once', 'From 1 to 20.'],
  'workflows.max_total_leaders': ['Limits', 'number', 'Leader cap', "Over a manager's whole life, up to 255."],
  'workflows.budget_tokens': ['Limits', 'budget', 'Token limit', `For all of a manager's leaders. ${OR_NONE}`],
  'workflows.budget_usd': [
    'Limits',
    'budget',
    'Cost limit',
    `In US dollars. Once it is set, a model with no price is refused. ${OR_NONE}`,
  ],
  session_budget_tokens: ['Limits', 'budget', "A session's tokens", `There it pauses and asks. ${OR_NONE}`],
  max_steps: ['Limits', 'number', 'Steps a turn', 'Model calls, for an agent with no limit of its own.'],
  task_attempts: ['Limits', 'number', 'Attempts at a task', "How often a task's agent may hand in its work, up to 20."],
  'shell.real_shell': [
    'Shell',
    'text',
    'Real shell',
    'Your real bash for agents, in the sandbox, with no approval for each command. “ask” asks once for each workspace. With ' +
      '“always”, programs can read any repository that you open, with the secrets in its history. A workspace can only lower it.',
    ['ask', 'always', 'never'],
  ],
  'shell.command_timeout_seconds': ['Shell', 'number', 'Usual time of a real command', 'In seconds.'],
  'shell.max_command_timeout_seconds': [
    'Shell',
    'number',
    'Longest time of a real command',
    'In seconds, up to 86,400.',
  ],
  'shell.max_memory_mib': ['Shell', 'number', 'Memory of a script', `In MiB, for all its programs. ${ONLY_LOWER}`],
  'shell.max_processes': ['Shell', 'number', 'Processes of a script', `At one time. ${ONLY_LOWER}`],
  'shell.max_disk_mib': [
    'Shell',
    'number',
    'Disk space of a session',
    `In MiB, for builds, downloads and /tmp. ${ONLY_LOWER}`,
  ],
  'shell.allow_network': [
    'Shell',
    'flag',
    'Network',
    'Gives it to every real command that you approve, and to the real shell.',
  ],
  'shell.allow_secrets': [
    'Shell',
    'lines',
    'Secret files that agents may read',
    'One pattern to a line, as .env.test.',
  ],
  default_model: ['Catalog', 'text', 'Default model', "A model's id."],
  allowed_hosts: [
    'Web',
    'lines',
    'Allowed hosts',
    'curl fetches these without asking. One to a line, as *.example.com.',
  ],
  docs_urls: ['Web', 'lines', 'Documentation', 'Where agents start to read. One address to a line.'],
  'obelisk.api_url': [
    'Obelisk',
    'text',
    'API address',
    'The Obelisk workflow server that agents may inspect and call. Leave it empty if you run none.',
  ],
  'obelisk.token': ['Obelisk', 'text', 'Token', 'Name a variable, as ${MY_TOKEN}, to keep it out of the file.'],
  'obelisk.webhook_url': [
    'Obelisk',
    'text',
    'Webhook address',
    'Where that server listens for webhooks. Agents may fetch from it with curl.',
  ],
  'obelisk.version': [
    'Obelisk',
    'text',
    'Version',
    'The version of Obelisk’s documentation that agents are pointed to.',
  ],
};

export const ENTRIES: Record<EntryKey, { noun: string; nameHint: string; about: string }> = {
  models: {
    noun: 'model',
    nameHint: 'Its id, for /model, --model and agents.',
    about: "Every field of a model's entry, such as its prices and context window. Keys are saved under Models.",
  },
  mcpServers: {
    noun: 'MCP server',
    nameHint: "Its command in an agent's shell.",
    about: "Each server becomes a command in agents' shells. It runs as you, outside the sandbox.",
  },
  programs: {
    noun: 'program',
    nameHint: "Its command in an agent's shell.",
    about:
      "Each program becomes a command in agents' shells. It runs as you, outside the sandbox and without approval.",
  },
};

const A_MILLION = 'US dollars a million tokens.';
const TRANSPORT_HINT = 'stdio or http. It may be left blank.';

/** Other tools write these. A new entry needs none, so each is offered only where the file has it. */
export const BORROWED_FIELDS: EntryField[] = ['enabled', 'type', 'transport'];

export const FIELDS: Record<EntryField, Wording> = {
  api_type: [
    'text',
    'API type',
    'anthropic-messages, openai-chat-completions, openai-responses, or acp for an outside agent.',
  ],
  agent: ['text', 'Outside agent', 'With acp: claude, codex, or any name with a command.'],
  label: ['text', 'Label', 'Its name in the window.'],
  wire_model: ['text', 'Name at the server', 'If that is not its id.'],
  base_url: ['text', 'Base address', 'With or without /v1.'],
  path: ['text', 'Path', 'What goes between the address and /v1.'],
  api_key_env: ['text', 'Variable with its key', 'Its name, without a $.'],
  max_tokens: ['number', 'Output limit', 'Tokens in each call.'],
  context_window: ['number', 'Context window', 'In tokens.'],
  vision: ['flag', 'Sees images', 'Left unset, this is guessed.'],
  'prices.input': ['number', 'Input price', A_MILLION],
  'prices.output': ['number', 'Output price', A_MILLION],
  'prices.cache_read': ['number', 'Cache read price', A_MILLION],
  'prices.cache_write': ['number', 'Cache write price', A_MILLION],
  command: ['text', 'Command', 'One program, started without a shell.'],
  args: ['lines', 'Arguments', 'One to a line.'],
  env: ['pairs', 'Variables', 'One to a line, as TOKEN=${MY_TOKEN}.'],
  cwd: ['text', 'Folder', 'Where it starts, as ${workspaceFolder}.'],
  url: ['text', 'Address', 'Of a server on HTTP, in place of a command.'],
  headers: ['pairs', 'Headers', 'One to a line, as Authorization=Bearer ${TOKEN}.'],
  'oauth.clientId': ['text', 'Client id', 'For a sign-in, if the server gave you one.'],
  'oauth.clientSecret': ['text', 'Client secret', 'If that client has one, as ${MY_SECRET}.'],
  'oauth.callbackPort': ['number', 'Sign-in port', 'If that client is registered with one.'],
  'oauth.scopes': ['text', 'Scopes', 'In place of those that the server asks for.'],
  disabled: ['flag', 'Disabled', 'Leaves out one of that name in a lower scope too.'],
  enabled: ['flag', 'Enabled', 'Another tool’s word. No means disabled.'],
  type: ['text', 'Type', TRANSPORT_HINT],
  transport: ['text', 'Transport', TRANSPORT_HINT],
  description: ['text', 'Description', 'What agents are told of it.'],
  ffqn: ['text', 'Obelisk function', 'In place of a command.'],
  timeout_seconds: ['number', 'Time limit', 'In seconds.'],
};
