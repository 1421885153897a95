import { hash } from 'node:crypto';
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { stringify } from 'smol-toml';
import { z } from 'zod';
import { codeOf, messageOf, Refusal } from '../../../../shared/errors.ts';
import { PROVIDERS } from '../../../../shared/models.ts';
import { replaceFile } from '../../../platform/config/write-file.ts';
import { outputOfProgram } from '../../../platform/processes/run-program.ts';
import { adapterCommand } from './adapter.ts';
import type { Adapter, AgentKind, Launch } from './kind.ts';

const ADAPTER: Adapter = {
  name: '@agentclientprotocol/codex-acp',
  version: '2.14.1',
  pins: ['@openai/codex@0.177.4'],
  binary: '@openai/codex',
  megabytes: 430,
};

const FEATURES_OFF = `apps browser_use computer_use goals hooks image_generation memories model_catalog_lookup multi_agent
  plugins shell_snapshot shell_tool sleep_tool tool_suggest unbounded_connection_retries unified_exec view_image`;

const SETTINGS = {
  features: Object.fromEntries(FEATURES_OFF.split(/\s+/).map((name) => [name, false])),
  web_search: 'disabled',
  tools: { experimental_request_user_input: { enabled: false }, update_plan: { enabled: true } },
  skills: { include_instructions: false, bundled: { enabled: false } },
  // It would tell its model that the person interrupted each turn that ends on a script.
  agents: { interrupt_message: false },
  // It would look for settings and instructions in the folders above its own.
  project_root_markers: [],
  project_doc_max_bytes: 0,
  // These describe its own sandbox, and would tell the model that it may not write.
  include_environment_context: false,
  include_permissions_instructions: false,
  // Quarterdeck has cut the output already.
  tool_output_token_limit: 1_000_000,
  mcp_optional_startup_grace_ms: 60_000,
  // The adapter fills in the address. A script may wait days for a person.
  mcp_servers: {
    deck: { url: 'about:blank', tool_timeout_sec: 30 * 86_400, default_tools_approval_mode: 'approve' },
  },
};

/** No setting removes apply_patch, sub-agents or the JavaScript tool: Codex takes those from its list of models. */
const WITHOUT_TOOLS = {
  apply_patch_tool_type: null,
  tool_mode: null,
  multi_agent_version: null,
  supports_search_tool: false,
  experimental_supported_tools: [],
};
const modelListSchema = z.looseObject({ models: z.array(z.looseObject({})) });
const failureSchema = z.object({ codex: z.object({ threadStatus: z.object({ type: z.literal('systemError') }) }) });

export const codex: AgentKind & { adapter: Adapter } = {
  label: 'Codex',
  adapter: ADAPTER,
  isContained: true,
  overheadTokens: 2000,
  reportsLate: true,
  signIn: 'Run "codex login" in a terminal, or name a key in the entry\'s api_key_env.',
  provider: { baseUrl: PROVIDERS.openai.baseUrl, keyVariable: 'OPENAI_API_KEY', usualModel: 'gpt-6.1-sol' },
  uncappedTokens: 128_000,
  isBilled: ({ label }) => !label?.startsWith('ChatGPT'),
  meansFailure: ({ _meta: meta }) => failureSchema.safeParse(meta).success,
  async launch(endpoint, { home, folder, environment }) {
    const start = adapterCommand(endpoint, home, ADAPTER);
    const { CODEX_HOME, HOME = homedir() } = { ...environment, ...endpoint.env };
    const hasKey = Boolean(endpoint.key ?? endpoint.env.OPENAI_API_KEY);
    const signIn = hasKey ? undefined : resolve(CODEX_HOME || join(HOME, '.codex'), 'auth.json');
    // Codex cannot be told to pass over the person's settings, hooks, servers and skills, so it gets a home without them.
    const own = join(home, 'codex', signIn ? hash('sha256', signIn).slice(0, 16) : 'key');
    const env = { ...start.env, HOME: folder, CODEX_HOME: own };
    try {
      await prepareHome(own, signIn, { ...start, env: { PATH: environment.PATH ?? '', ...env } }, endpoint.command);
    } catch (error) {
      throw new Refusal(`Codex could not be set up in ${own}: ${messageOf(error)}. Check its catalog entry.`);
    }
    return {
      ...start,
      env: {
        ...env,
        INITIAL_AGENT_MODE: 'read-only',
        // This leaves it no machine to run a command or open a file on, whatever tool a model names.
        CODEX_EXEC_SERVER_URL: 'none',
        // The adapter would drop our server for having the name of one in the settings.
        DISABLE_MCP_CONFIG_FILTERING: 'true',
        ...(hasKey && { DEFAULT_AUTH_REQUEST: JSON.stringify({ methodId: 'api-key' }) }),
      },
    };
  },
};

async function prepareHome(own: string, signIn: string | undefined, adapter: Launch, command?: string): Promise<void> {
  mkdirSync(own, { recursive: true, mode: 0o700 });
  try {
    // Codex reads and renews its sign-in through the link, so there is never a copy.
    if (signIn) symlinkSync(signIn, join(own, 'auth.json'));
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }

  const models = join(own, `models-${command === undefined ? ADAPTER.version : 'custom'}.json`);
  if (command !== undefined || !existsSync(models)) {
    const printed = await outputOfProgram({
      file: adapter.command,
      args: [...adapter.args, 'cli', 'debug', 'models', '--bundled'],
      cwd: own,
      env: adapter.env ?? {},
      maxBuffer: 64 * 1024 ** 2,
      timeout: 60_000,
    });
    const list = modelListSchema.parse(JSON.parse(printed.toString()));
    replaceFile(models, JSON.stringify({ ...list, models: list.models.map((one) => ({ ...one, ...WITHOUT_TOOLS })) }));
  }

  // Its own instructions are about tools that it does not have here.
  const instructions = join(own, 'instructions.md');
  replaceFile(instructions, 'You are Codex, a coding agent.');
  const settings = {
    model_catalog_json: models,
    model_instructions_file: instructions,
    // It would save a key that it is given.
    cli_auth_credentials_store: signIn ? 'file' : 'ephemeral',
    ...SETTINGS,
  };
  replaceFile(join(own, 'config.toml'), stringify(settings));
}
