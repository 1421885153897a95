import { z } from 'zod';
import { Refusal } from '../../../shared/errors.ts';
import type { ModelView } from '../../../shared/models.ts';
import { formatProblem, type Problem } from '../../../shared/problems.ts';
import { MAX_CONCURRENCY, MAX_TOTAL_LEADERS } from '../../../shared/spend.ts';
import { translateSettings } from './clarvis.ts';
import {
  countSchema,
  firstError,
  nameSchema,
  numeric,
  quoted,
  readFields,
  report,
  sectionSchema,
  within,
  type FileLocation,
  type UnknownKeys,
  type Values,
} from './fields.ts';
import {
  INTEGRATION_KEYS,
  readIntegrations,
  readIntegrationVariables,
  readJsonVariable,
  type Integrations,
  type WrittenIntegrations,
} from './integrations.ts';
import { parseJson } from './json-file.ts';
import { addressSchema, readModelEntries, type ModelEntry } from './model-entries.ts';
import type { ScopeFile } from './scopes.ts';
import { closest } from './suggest.ts';

const tokenBudget = countSchema().nullable().describe('a whole number of tokens, 1 or more, or null for no ceiling');
const TURNS = { max_steps: countSchema(), session_budget_tokens: tokenBudget, task_attempts: countSchema(20) };
const WORKFLOWS = {
  max_concurrency: countSchema(MAX_CONCURRENCY),
  max_total_leaders: countSchema(MAX_TOTAL_LEADERS),
  budget_tokens: tokenBudget,
  budget_usd: numeric(z.number().positive()).nullable().describe('a number of dollars above 0, or null for no ceiling'),
};
const DAY_SECONDS = 86_400;
const MAX_SECRET_PATTERNS = 256;
const COMMANDS = {
  command_timeout_seconds: countSchema(DAY_SECONDS),
  max_command_timeout_seconds: countSchema(DAY_SECONDS),
  max_memory_mib: countSchema(),
  max_processes: countSchema(),
  max_disk_mib: countSchema(),
};
/** From the least that it allows to the most. */
const REAL_SHELL_CHOICES = ['never', 'ask', 'always'] as const;
type RealShellChoice = (typeof REAL_SHELL_CHOICES)[number];
const SHELL = {
  ...COMMANDS,
  real_shell: z.enum(REAL_SHELL_CHOICES).describe('"ask", "always" or "never"'),
  allow_network: z.boolean().describe('true or false'),
  allow_secrets: z
    .array(nameSchema.regex(/^[^!]/))
    .max(MAX_SECRET_PATTERNS)
    .describe(`a list of up to ${MAX_SECRET_PATTERNS} patterns, as [".env.test"], none of which starts with !`),
};
const LIMIT_KEYS = { ...TURNS, workflows: sectionSchema, shell: sectionSchema };
const MODEL_KEYS = { models: z.unknown(), default_model: nameSchema };
const OTHER_KEYS = Object.keys({ ...MODEL_KEYS, ...INTEGRATION_KEYS });
const ALL_KEYS = [...Object.keys({ ...LIMIT_KEYS, ...WORKFLOWS }), ...OTHER_KEYS];

/** Null means no ceiling. */
export type LimitValues = Values<typeof TURNS & typeof WORKFLOWS & typeof COMMANDS>;

/** What one settings file, or the environment, says. */
export interface SettingsSource {
  origin: ModelView['source'];
  file: string;
  limits: LimitValues;
  allowedSecrets: string[];
  allowsNetwork?: boolean;
  realShell?: RealShellChoice;
  models: ModelEntry[];
  defaultModel?: string;
  /** Another tool's file may name a default model that only that tool can reach. */
  isDefaultOptional?: boolean;
  integrations: WrittenIntegrations;
  /** It has models that wait for trust. */
  withholdsModels?: boolean;
  problems: Problem[];
  /** An error that leaves the limits in doubt. */
  limitFault?: Problem;
  /** An error that leaves the models in doubt. */
  modelFault?: Problem;
}

export function readSettingsFile({ scope, file, text, problem }: ScopeFile): SettingsSource {
  const origin = scope.name === 'workspace' ? 'workspace' : 'global';
  const source = {
    origin,
    file,
    isDefaultOptional: scope.tool !== undefined,
    limits: {},
    allowedSecrets: [],
    models: [],
    integrations: {},
  } satisfies Partial<SettingsSource>;
  const broken = (fault: Problem) => ({ ...source, problems: [fault], limitFault: fault, modelFault: fault });

  const document = problem ?? parseJson(file, text);
  if ('severity' in document) return broken(document);
  const { data: written } = sectionSchema.default({}).safeParse(document.data);
  if (!written) {
    const suggestion = 'Write them as { "key": value, … }.';
    return broken({ severity: 'error', file, line: 1, message: 'The settings are not a JSON object.', suggestion });
  }

  const newLocation = (): FileLocation => ({ file, path: [], lineOf: (path) => document.lineOf(path), problems: [] });
  const [limitLocation, modelLocation, integrationLocation] = [newLocation(), newLocation(), newLocation()];
  const data = scope.tool ? translateSettings(written, ALL_KEYS, limitLocation) : written;
  if (text.trim() === '') {
    report(limitLocation, 'warning', 'This file is empty, so it sets no limit.', 'Restore its text, or delete it.');
  }
  return {
    ...source,
    ...readLimits(data, limitLocation),
    ...readModels(data, modelLocation),
    integrations: readIntegrations(data, integrationLocation),
    ...faultsOf(limitLocation.problems, modelLocation.problems, integrationLocation.problems),
  };
}

export function readEnvironment(environment: NodeJS.ProcessEnv): SettingsSource {
  const limitProblems: Problem[] = [];
  const modelProblems: Problem[] = [];
  const integrationProblems: Problem[] = [];
  const read = <Value>(name: string, schema: z.ZodType<Value>, problems: Problem[]) => {
    const given = environment[name]?.trim() ? { [name]: environment[name] } : {};
    const location = { file: name, path: [], lineOf: () => 1, problems };
    return readFields({ [name]: schema }, given, location, () => undefined).values[name];
  };
  read('LLM_BASE_URL', addressSchema, modelProblems);
  return {
    origin: 'environment',
    file: 'AGENT_MODELS',
    limits: { max_steps: read('MAX_STEPS', TURNS.max_steps, limitProblems) },
    allowedSecrets: [],
    models: readJsonVariable(environment, 'AGENT_MODELS', modelProblems, readModelEntries) ?? [],
    integrations: readIntegrationVariables(environment, integrationProblems),
    ...faultsOf(limitProblems, modelProblems, integrationProblems),
  };
}

function faultsOf(limitProblems: Problem[], modelProblems: Problem[], others: Problem[]) {
  return {
    problems: [...limitProblems, ...modelProblems, ...others].toSorted((first, second) => first.line - second.line),
    limitFault: firstError(limitProblems),
    modelFault: firstError(modelProblems),
  };
}

/** A misspelt or misplaced limit is an error: passing over it would leave a looser one in force. */
function readLimits(data: Record<string, unknown>, location: FileLocation) {
  const unknownKeys: UnknownKeys = (key, meant) => {
    if (meant) return 'error';
    const misplaced = closest(key, Object.keys(WORKFLOWS));
    if (misplaced) {
      const suggestion = `Write "workflows": { "${misplaced}": … }.`;
      report(within(location, key), 'error', `${misplaced} belongs inside workflows.`, suggestion);
    }
    if (misplaced || key === '$schema' || closest(key, OTHER_KEYS)) return undefined;
    const suggestion = `The keys here are ${[...Object.keys(LIMIT_KEYS), ...OTHER_KEYS].join(', ')}.`;
    report(within(location, key), 'warning', `${quoted(key)} is not a known key.`, suggestion);
    return undefined;
  };
  const { values, locationOf } = readFields(LIMIT_KEYS, data, location, unknownKeys);
  const { workflows = {}, shell = {}, ...turns } = values;
  const {
    allow_secrets = [],
    allow_network,
    real_shell,
    ...commands
  } = readFields(SHELL, shell, locationOf('shell'), () => 'warning').values;
  return {
    limits: {
      ...turns,
      ...commands,
      ...readFields(WORKFLOWS, workflows, locationOf('workflows'), () => 'error').values,
    },
    allowedSecrets: allow_secrets,
    allowsNetwork: allow_network,
    realShell: real_shell,
  };
}

function readModels(data: Record<string, unknown>, location: FileLocation) {
  const { values, locationOf } = readFields(MODEL_KEYS, data, location, (_, meant) => (meant ? 'error' : undefined));
  return { models: readModelEntries(values.models ?? [], locationOf('models')), defaultModel: values.default_model };
}

/** The settings of the real programs that agents run. */
export interface CommandSettings {
  timeoutSeconds: number;
  maxTimeoutSeconds: number;
  /** Each is run as if with --network. */
  allowsNetwork: boolean;
  /** Whether agents' scripts run in real bash: with the person's consent, without asking, or not at all. */
  realShell: RealShellChoice;
}

/** What a job in the sandbox may take of the machine. The disk's is for all the jobs of a session. */
export interface JobLimits {
  memoryMib: number;
  processes: number;
  diskMib: number;
}

/** A budget of null has no ceiling. */
export interface Settings extends Integrations {
  /** Model calls in one turn, for a profile that sets no limit of its own. */
  maxSteps: number;
  workflows: {
    maxConcurrency: number;
    maxTotalLeaders: number;
    budgetTokens: number | null;
    /** Undefined when nobody set it: the default binds only where prices are known. */
    budgetUsd: number | null | undefined;
  };
  sessionBudgetTokens: number | null;
  /** How often a task's agent may hand in its work. */
  taskAttempts: number;
  /** Patterns of secret-looking files that agents may read all the same. */
  allowedSecrets: string[];
  commands: CommandSettings;
  jobLimits: JobLimits;
}

/** The cost limit for models whose prices are known. */
export function usualCostLimit({ workflows }: Settings): number | null {
  return workflows.budgetUsd === undefined ? DEFAULT_LIMITS.budget_usd : workflows.budgetUsd;
}

const DEFAULT_LIMITS = {
  max_steps: 20,
  session_budget_tokens: 50_000_000,
  task_attempts: 3,
  max_concurrency: 4,
  max_total_leaders: 32,
  budget_tokens: 640_000_000,
  budget_usd: 25,
  command_timeout_seconds: 600,
  max_command_timeout_seconds: 3600,
  max_memory_mib: 8192,
  max_processes: 1024,
  max_disk_mib: 20_480,
} satisfies Required<LimitValues>;

type LimitName = keyof LimitValues;

const LIMIT_NAMES = Object.keys(DEFAULT_LIMITS).filter((name): name is LimitName => name in DEFAULT_LIMITS);

/** They protect the person's machine, so a repository's own settings can only lower them, trusted or not. */
const MACHINE_LIMITS = ['max_memory_mib', 'max_processes', 'max_disk_mib'] as const;

interface RaisedLimit {
  name: LimitName;
  from: number;
  to: number | null;
}

/** `sources` run from the highest to the lowest, and the highest that gives a limit decides it. */
export function mergeSettings(sources: readonly SettingsSource[], integrations: Integrations): Settings {
  const fault = sources.find(({ limitFault }) => limitFault)?.limitFault;
  if (fault) throw new Refusal(`Nothing starts while a limit cannot be read. ${formatProblem(fault)}`);
  const maxTimeoutSeconds = inForce(sources, 'max_command_timeout_seconds');
  return {
    maxSteps: inForce(sources, 'max_steps'),
    workflows: {
      maxConcurrency: inForce(sources, 'max_concurrency'),
      maxTotalLeaders: inForce(sources, 'max_total_leaders'),
      budgetTokens: inForce(sources, 'budget_tokens'),
      budgetUsd: given(sources, 'budget_usd'),
    },
    sessionBudgetTokens: inForce(sources, 'session_budget_tokens'),
    taskAttempts: inForce(sources, 'task_attempts'),
    allowedSecrets: [...new Set(sources.flatMap(({ allowedSecrets }) => allowedSecrets))],
    commands: {
      timeoutSeconds: Math.min(inForce(sources, 'command_timeout_seconds'), maxTimeoutSeconds),
      maxTimeoutSeconds,
      allowsNetwork: sources.find(({ allowsNetwork }) => allowsNetwork !== undefined)?.allowsNetwork ?? false,
      realShell: realShellOf(sources),
    },
    jobLimits: jobLimitsOf(sources),
    ...integrations,
  };
}

export function jobLimitsOf(sources: readonly SettingsSource[]): JobLimits {
  return {
    memoryMib: lowest(sources, 'max_memory_mib'),
    processes: lowest(sources, 'max_processes'),
    diskMib: lowest(sources, 'max_disk_mib'),
  };
}

/** The limits of a workspace's file that are looser than the person's own, and that trust would put in force. */
export function raisedLimits(source: SettingsSource, own: readonly SettingsSource[]): RaisedLimit[] {
  return LIMIT_NAMES.flatMap((name) => {
    if (MACHINE_LIMITS.some((one) => one === name)) return [];
    const [from, to] = [inForce(own, name), source.limits[name]];
    return from !== null && to !== undefined && (to ?? Infinity) > from ? [{ name, from, to }] : [];
  });
}

/** What counts of a workspace's file before it is trusted: only the limits that it tightens. */
export function untrustedPart(source: SettingsSource, own: readonly SettingsSource[]): SettingsSource {
  const limits = { ...source.limits };
  for (const { name } of raisedLimits(source, own)) limits[name] = undefined;
  return {
    ...source,
    limits,
    allowedSecrets: [],
    allowsNetwork: source.allowsNetwork === false ? false : undefined,
    models: [],
    defaultModel: undefined,
    integrations: {},
    modelFault: undefined,
    withholdsModels: source.models.length > 0,
  };
}

/** A repository's own settings can only lower it, trusted or not. */
function realShellOf(sources: readonly SettingsSource[]): RealShellChoice {
  const own = sources.find(({ origin, realShell }) => origin !== 'workspace' && realShell)?.realShell ?? 'ask';
  const chosen = [own, ...sources.filter(({ origin }) => origin === 'workspace').map(({ realShell }) => realShell)];
  return REAL_SHELL_CHOICES.find((choice) => chosen.includes(choice)) ?? own;
}

function lowest(sources: readonly SettingsSource[], name: (typeof MACHINE_LIMITS)[number]): number {
  const { own = [], workspace = [] } = Object.groupBy(sources, ({ origin }) =>
    origin === 'workspace' ? origin : 'own',
  );
  return Math.min(given(own, name) ?? DEFAULT_LIMITS[name], ...workspace.map(({ limits }) => limits[name] ?? Infinity));
}

function given<Name extends LimitName>(sources: readonly SettingsSource[], name: Name): LimitValues[Name] {
  return sources.find(({ limits }) => limits[name] !== undefined)?.limits[name];
}

function inForce<Name extends LimitName>(sources: readonly SettingsSource[], name: Name) {
  const value = given(sources, name);
  return value === undefined ? DEFAULT_LIMITS[name] : value;
}
