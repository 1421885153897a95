import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { PROVIDERS } from '../../../../shared/models.ts';
import { adapterCommand } from './adapter.ts';
import type { Adapter, AgentKind } from './kind.ts';

const ADAPTER: Adapter = {
  name: '@agentclientprotocol/claude-agent-acp',
  version: '0.117.1',
  binary: '@anthropic-ai/claude-agent-sdk',
  megabytes: 380,
};

/** No script's output can hold it by chance. */
const PARTING_MARK = `parting-${randomBytes(8).toString('hex')}`;

/** Its model reads the reason with the next prompt. */
const STOP = `echo '{"continue":false,"stopReason":"A pause between two steps, which is over. Go on."}'`;

/** They run between a reply's results and the next model call, which nobody has reserved unless our tool answered in earnest. */
const STOP_WITHOUT_OUR_TOOL = `grep -c '"tool_name":"mcp__deck__bash"' >/dev/null; [ $? != 1 ] || ${STOP}`;
const STOP_AT_PARTING = `! grep -c ${PARTING_MARK} >/dev/null || ${STOP}`;
const HOOKS = [STOP_WITHOUT_OUR_TOOL, STOP_AT_PARTING].map((command) => ({ type: 'command', command }));

/** The options of Anthropic's Agent SDK, which the adapter passes on. */
const OPTIONS = {
  tools: [],
  allowedTools: ['mcp__deck__bash'],
  // Settings bring hooks, plugins, skills and CLAUDE.md with them.
  settingSources: [],
  settings: { hooks: { PostToolBatch: [{ hooks: HOOKS }] } },
  strictMcpConfig: true,
  allowDangerouslySkipPermissions: false,
  // Otherwise "@/some/path" in a message would make it read that real file.
  verbatimPrompts: true,
};

const VARIABLES = {
  CLAUDE_CODE_DISABLE_ATTACHMENTS: '1',
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
  CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS: '1',
  ENABLE_CLAUDEAI_MCP_SERVERS: 'false',
  // Each of these would call the model with nothing reserved.
  DISABLE_COMPACT: '1',
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
  // Its ten would keep the person waiting for minutes, with no word. A few let it renew its sign-in.
  CLAUDE_CODE_MAX_RETRIES: '2',
  // A script may wait days for a person. This is the longest time that its timers take.
  MCP_TOOL_TIMEOUT: String(2 ** 31 - 1),
  CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT: '0',
  // Our tool must arrive whole and at once, and so must its output, which Quarterdeck has cut already.
  ENABLE_TOOL_SEARCH: 'false',
  MCP_CONNECTION_NONBLOCKING: 'false',
  CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH: '100000',
  MAX_MCP_OUTPUT_TOKENS: '1000000',
  ENABLE_MCP_LARGE_OUTPUT_FILES: 'false',
};

const subscriptionSchema = z.object({ claudeCode: z.object({ kind: z.literal('account') }) });

export const claude: AgentKind & { adapter: Adapter } = {
  label: 'Claude Code',
  adapter: ADAPTER,
  isContained: true,
  overheadTokens: 2000,
  signIn: 'Run "claude auth login" in a terminal, or name a key in the entry\'s api_key_env.',
  provider: { baseUrl: PROVIDERS.anthropic.baseUrl, keyVariable: 'ANTHROPIC_API_KEY', usualModel: 'claude-opus-5-5' },
  stopsAtMissingTool: true,
  partingAnswer: `[The next message says what came of this call. ${PARTING_MARK}]`,
  // Its choices are aliases. "opus" has the name "Opus 5.5", and "default" has the description "Opus" or a model's id.
  modelBehind({ value, name, description }, choices) {
    const meant = description ?? '';
    if (value === 'default' && meant.startsWith('claude-')) return meant;
    const title = value === 'default' ? choices.find((other) => meant && other.name.startsWith(meant))?.name : name;
    const version = /^[a-z]+ \d+(?:\.\d+)?/.exec(title?.toLowerCase() ?? '')?.[0];
    return version && `claude-${version.replaceAll(/[ .]/g, '-')}`;
  },
  isBilled: ({ _meta: meta }) => !subscriptionSchema.safeParse(meta).success,
  launch(endpoint, { home, environment }) {
    const start = adapterCommand(endpoint, home, ADAPTER);
    const { CLAUDE_CONFIG_DIR } = { ...environment, ...endpoint.env };
    return {
      ...start,
      env: {
        ...start.env,
        ...VARIABLES,
        ...(CLAUDE_CONFIG_DIR && { CLAUDE_CONFIG_DIR }),
        CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(endpoint.maxTokens),
      },
      meta: { claudeCode: { options: OPTIONS } },
      // In its usual mode a second model decides what is permitted.
      mode: 'default',
    };
  },
};
