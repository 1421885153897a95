import {
  describeNarrowing,
  workspaceAccess,
  type Access,
  type Grant,
  type Profile,
} from '../../../../shared/profiles.ts';
import {
  callsModel,
  type RoundChoices,
  type Staffing,
  type WorkflowEntry,
  type WorkflowOutline,
} from '../../../../shared/workflows.ts';
import { describeConventions, readConventions } from '../../../core/conventions/conventions.ts';
import { profileNamed, type Configuration } from '../../../platform/config/configuration.ts';
import { named as findNamed } from '../../../platform/config/profiles.ts';
import { listCatalog, modelIdFor, resolveEndpoint } from '../../../core/models/catalog.ts';
import { checkedPricing } from '../../../sessions/model.ts';
import { personaFor, type Persona } from '../../../sessions/new-session.ts';
import type { Session } from '../../../sessions/session.ts';
import { usualCostLimit } from '../../../platform/config/settings.ts';
import { outlineOf } from '../format/outline.ts';
import { roundOf, type Round, type Workflow } from '../format/workflow.ts';
import type { LoadedWorkflow } from '../library/library.ts';
import { personaNamed, type Snapshot } from './run.ts';
import { Refusal } from '../../../../shared/errors.ts';
import { didYouMean } from '../../../platform/config/mistake.ts';

export const MANAGER_PROFILE = 'admiral';
const UNNAMED_PROFILE = 'explorer';

const MAY: Record<Access, string> = { none: 'no access to the files', read: 'read', write: 'read, stage edits' };

const MAY_ALSO: Partial<Record<Grant, string>> = {
  try_commands: 'try commands',
  run_commands: 'run commands',
  chat: 'sub-agents',
  use_web: 'web',
  use_mcp: 'MCP',
  use_programs: 'your programs',
};

/** A registered program runs outside the staged files, so it could change real ones. */
const CHANGING_GRANTS: readonly Grant[] = ['edit_workspace', 'run_commands', 'use_programs'];

/** The session of a checks round, which has no model. It counts as a writer, so that what it builds can join the run. */
const CHECKER: Persona = {
  profile: {
    name: 'checker',
    scope: 'built-in',
    description: 'Runs commands in the sandbox, and reports their exit codes.',
    prompt: '',
    grants: ['read_workspace', 'edit_workspace', 'run_commands'],
    iterationLimit: 8,
  },
  conventions: null,
  model: null,
  effort: null,
};

type Manager = Pick<Session, 'grants' | 'model' | 'effort' | 'rehearsal'>;

/** The manager that a new run would get, for explaining a workflow outside any session. */
export function usualManager(configuration: Configuration): Manager {
  const profile = profileNamed(configuration, MANAGER_PROFILE);
  const { model, effort } = personaFor(configuration, profile, { model: null, effort: null });
  return { grants: profile.grants, model, effort, rehearsal: false };
}

/** Settles who will do each round, with which grants and on which model. */
export function takeSnapshot(configuration: Configuration, workflow: Workflow, manager: Manager): Snapshot {
  const inherited = { model: manager.model ?? listCatalog(configuration).defaultModel, effort: manager.effort };
  const led = workflow.rounds.filter(callsModel);
  const crew = [...new Set(led.map((round) => round.profile))].map((named) => {
    const profile = leaderProfile(profileNamed(configuration, named ?? UNNAMED_PROFILE), named, manager.grants);
    const { model, effort } = personaFor(configuration, profile, inherited);
    return { named, profile, effort, model: manager.rehearsal ? null : model };
  });
  const idOf = (model: string) => modelIdFor(configuration, model);
  const rounds = workflow.rounds.map((round) => {
    const usual = crew.find(({ named }) => named === round.profile)?.model;
    return { ...round, models: usual ? round.models?.map((model) => idOf(model) ?? usual) : undefined };
  });
  const missing = led.map(({ id, models = [] }) => [id, models.filter((model) => !idOf(model))] as const);
  const { conventions, hash } = readConventions(configuration);
  return withPrices(configuration, manager, {
    workflow: { ...workflow, rounds },
    crew,
    missingModels: Object.fromEntries(missing.filter(([, models]) => models.length > 0)),
    conventions: hash,
    conventionsLength: describeConventions(conventions).length,
  });
}

/** The snapshot with other models, efforts or numbers of attempts. Its profiles and briefs stay as they were taken. */
export function withRoundChoices<Taken extends Snapshot>(
  configuration: Configuration,
  snapshot: Taken,
  manager: Manager,
  choices: RoundChoices = {},
): Taken {
  const chosen = new Map(Object.entries(choices));
  if (chosen.size === 0) return snapshot;
  const { workflow } = snapshot;
  const ids = workflow.rounds.filter(callsModel).map(({ id }) => id);
  const stray = chosen.keys().find((id) => !ids.includes(id));
  if (stray !== undefined) {
    const remedy = didYouMean(stray, ids, `These do: ${ids.join(', ') || 'none'}.`);
    throw new Refusal(`${workflow.name} has no round "${stray}" that calls a model. ${remedy}`);
  }

  const rounds = workflow.rounds.map((round) => {
    const { models, effort = round.effort, attempts } = chosen.get(round.id) ?? {};
    if (attempts !== undefined && !round.holds)
      throw new Refusal(`The round ${round.id} makes no attempts: it has no "changes: hold".`);
    const fanout = attempts ?? (round.holds && models && models.length > 1 ? models.length : round.fanout);
    if (models && models.length > fanout)
      throw new Refusal(`The round ${round.id} takes one model for each replica, and has ${fanout}.`);
    const known = models?.map((model) => resolveEndpoint(configuration, modelIdFor(configuration, model) ?? model).id);
    return { ...round, fanout, effort, models: manager.rehearsal ? undefined : (known ?? round.models) };
  });
  const missing = Object.entries(snapshot.missingModels).filter(([id]) => !chosen.get(id)?.models);
  const changed = { ...snapshot, workflow: { ...workflow, rounds }, missingModels: Object.fromEntries(missing) };
  const repriced = withPrices(configuration, manager, changed);
  const budgetUsd = repriced.priced === snapshot.priced ? snapshot.limits.budgetUsd : repriced.limits.budgetUsd;
  return { ...changed, ...repriced, limits: { ...snapshot.limits, budgetUsd } };
}

type Unpriced = Pick<Snapshot, 'workflow' | 'crew' | 'missingModels' | 'conventions' | 'conventionsLength'>;

function withPrices(configuration: Configuration, manager: Manager, snapshot: Unpriced): Snapshot {
  const models = manager.rehearsal
    ? []
    : [manager.model ?? listCatalog(configuration).defaultModel, ...leaderModels(snapshot)];
  const pricings = [...new Set(models.filter((model) => model !== null))].map((model) => ({
    model,
    pricing: checkedPricing(configuration, resolveEndpoint(configuration, model, { withKey: false })),
  }));
  const priced = manager.rehearsal || pricings.some(({ pricing }) => pricing);

  const { maxConcurrency, maxTotalLeaders, budgetTokens } = configuration.settings.workflows;
  const budget = manager.rehearsal
    ? { budgetTokens: null, budgetUsd: null }
    : { budgetTokens, budgetUsd: priced ? usualCostLimit(configuration.settings) : null };
  return {
    ...snapshot,
    priced,
    unpriced: pricings.flatMap(({ model, pricing }) => (pricing ? [] : model)),
    assumed: pricings.flatMap(({ model, pricing }) => (pricing?.assumed ? model : [])),
    limits: { maxConcurrency, maxTotalLeaders, ...budget },
  };
}

/** Each model that some leader would get. Null stands for the default. */
export function leaderModels(snapshot: Unpriced): (string | null)[] {
  const rounds = snapshot.workflow.rounds.filter(callsModel);
  return [...new Set(rounds.flatMap((round) => replicasOf(snapshot, round).map(({ model }) => model)))];
}

function replicasOf(snapshot: Unpriced, round: Round): Persona[] {
  return Array.from({ length: round.fanout }, (_, replica) => personaOf(snapshot, round, replica));
}

function staffingOf(snapshot: Snapshot, round: Round): Staffing | undefined {
  const replicas = callsModel(round) ? replicasOf(snapshot, round) : [];
  const models = replicas.flatMap(({ model }) => model ?? []);
  const missing = new Map(Object.entries(snapshot.missingModels)).get(round.id) ?? [];
  return models.length > 0 ? { models, effort: replicas[0]?.effort ?? 'auto', missing } : undefined;
}

export function personaOf(snapshot: Unpriced, round: Round, replica = 0): Persona {
  if (!callsModel(round)) return CHECKER;
  const usual = personaNamed(snapshot, round.profile);
  const { models = [], effort = usual.effort } = round;
  return {
    ...usual,
    profile: (round.within ?? round.pick) === undefined ? usual.profile : readOnly(usual.profile),
    model: models[replica % models.length] ?? usual.model,
    effort: effort === 'auto' ? null : effort,
  };
}

export function readOnly(profile: Profile): Profile {
  return {
    ...profile,
    grants: profile.grants.filter((grant) => !CHANGING_GRANTS.includes(grant)),
  };
}

/** Never more than the manager has, never a manager itself, and read-only when the round names no profile. */
function leaderProfile(profile: Profile, named: string | null, managerGrants: readonly Grant[]): Profile {
  const grants = profile.grants.filter((grant) => grant !== 'workflow' && managerGrants.includes(grant));
  return named === null ? readOnly({ ...profile, grants }) : { ...profile, grants };
}

function roleOf(workflow: Workflow, { type, over, holds }: Round, profile: Profile) {
  const { name, grants } = profile;
  if (type === 'checks') return { profile: name, may: 'run commands; it calls no model' };
  if (type === 'diff') return { profile: name, may: 'read with git; it calls no model' };
  const access = workspaceAccess(grants);
  const isWork =
    over.kind === 'each' &&
    roundOf(workflow, over.source.round).type === 'discovery' &&
    over.source.path.join('.') === 'work_items';
  const may = [
    access === 'write'
      ? `${MAY.write}${isWork ? " only in its work item's files" : ''}${describeNarrowing(profile, 'edit_workspace')}`
      : MAY[access],
    ...(holds ? ['edits kept apart as attempts'] : []),
    ...grants
      .filter((grant) => grant !== 'try_commands' || !grants.includes('run_commands'))
      .flatMap((grant) => (MAY_ALSO[grant] ? MAY_ALSO[grant] + describeNarrowing(profile, grant) : [])),
  ];
  return { profile: name, may: may.join(', ') };
}

export function snapshotOutline(snapshot: Snapshot, args: Record<string, string>): WorkflowOutline {
  return outlineOf(snapshot.workflow, args, (round) => ({
    ...roleOf(snapshot.workflow, round, personaOf(snapshot, round).profile),
    staffing: staffingOf(snapshot, round),
  }));
}

/** For the library, which also lists workflows whose profiles are missing or withheld. */
function libraryOutline(configuration: Configuration, workflow: Workflow): WorkflowOutline {
  const { grants } = usualManager(configuration);
  return outlineOf(workflow, {}, (round) => {
    if (!callsModel(round)) return roleOf(workflow, round, CHECKER.profile);
    const named = round.profile;
    const name = named ?? UNNAMED_PROFILE;
    const profile = findNamed([...configuration.profiles.values()], name);
    return profile
      ? roleOf(workflow, round, leaderProfile(profile, named, grants))
      : { profile: name, may: 'profile not available' };
  });
}

export function entryOf(configuration: Configuration, { name, workflow, problems }: LoadedWorkflow): WorkflowEntry {
  return { name, problems, outline: workflow ? libraryOutline(configuration, workflow) : null };
}
