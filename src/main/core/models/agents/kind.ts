import type {
  AuthAccount,
  SessionConfigSelectOption,
  SessionUpdate,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk/unstable';
import type { Endpoint } from '../endpoint.ts';

/** An outside agent's catalog entry. Its `baseUrl` only names it, as `acp:claude`. */
export interface AgentEndpoint extends Omit<Endpoint, 'apiType'> {
  apiType: 'acp';
  agent: string;
  /** The model that the entry asks for. Without one, the agent chooses. */
  model: string | undefined;
  command: string | undefined;
  args: string[];
  env: Record<string, string>;
  /** The variable that holds the key, where the entry gives the agent one. */
  keyVariable: string | undefined;
}

export interface Place {
  home: string;
  /** The empty folder that it starts in, which is removed when it ends. */
  folder: string;
  environment: NodeJS.ProcessEnv;
}

export interface Launch {
  command: string;
  args: string[];
  /** It goes over the few variables that every agent gets, and over the entry's. */
  env?: Record<string, string>;
  /** The `_meta` of the request that opens or resumes a session. */
  meta?: Record<string, unknown>;
  /** The session mode to choose before the first prompt. */
  mode?: string;
}

/** The npm package that makes an agent speak ACP. It brings its own copy of the agent. */
export interface Adapter {
  name: string;
  /** How the agent is contained was proven for this version alone. */
  version: string;
  /** Packages that the adapter would take at any version of a range. */
  pins?: string[];
  /** The package with the agent's program, without the system and processor that end its name. */
  binary: string;
  megabytes: number;
}

/** All that differs from one outside agent to another. */
export interface AgentKind {
  label: string;
  /** Whether its own tools are known to be off or refused. */
  isContained: boolean;
  /** The most that its own instructions and tools add to a request. */
  overheadTokens: number;
  /** What to tell a person whose agent is signed out. */
  signIn: string;
  /** The API that it pays for with a key. Estimates take `usualModel`, since only a started agent says which it uses. */
  provider?: { baseUrl: string; keyVariable: string; usualModel: string };
  /** The most that its models write in one reply, if it takes no output limit. */
  uncappedTokens?: number;
  /** It ends its prompt after a reply that calls only tools that it lacks. */
  stopsAtMissingTool?: boolean;
  /** An answer of our tool after which it ends its prompt, where a cancel would tell its model that the person refused the call. */
  partingAnswer?: string;
  /** The provider's name for one of its choices of model, where that is not the choice's value. */
  modelBehind?(choice: SessionConfigSelectOption, choices: SessionConfigSelectOption[]): string | undefined;
  /** It reports a reply's tokens only once the reply's calls are answered. */
  reportsLate?: boolean;
  /** Whether an update says that the prompt has failed, for an agent that then gives the error as its last words. */
  meansFailure?(update: SessionUpdate): boolean;
  /** Refuses if it cannot be started. */
  launch(endpoint: AgentEndpoint, place: Place): Launch | Promise<Launch>;
  /** Whether the account that it reports pays for each token, as a subscription does not. */
  isBilled?(account: AuthAccount): boolean;
  /** Whether a request for permission is about our tool, where its name or title does not say so. */
  isOurTool?(call: ToolCallUpdate): boolean;
}
