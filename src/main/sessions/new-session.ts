import { hash } from 'node:crypto';
import { basename } from 'node:path';
import { Refusal } from '../../shared/errors.ts';
import { CONDUCTOR, roleOf } from '../../shared/mail.ts';
import type { Effort } from '../../shared/models.ts';
import { mayRunPrograms, type Grant, type Profile } from '../../shared/profiles.ts';
import { budgetOf, createLedger } from '../core/budget/ledger.ts';
import {
  allowedBy,
  keepConventions,
  readConventions,
  storedConventions,
  withLists,
} from '../core/conventions/conventions.ts';
import { profileNamed, type Configuration } from '../platform/config/configuration.ts';
import { claimAddress, stemOf, type AgentRole } from '../tools/mail/addresses.ts';
import { stemOfAddress } from '../tools/mail/known-names.ts';
import { mailSetOf } from '../tools/mail/environment.ts';
import { leadOfProject } from '../tools/mail/names.ts';
import { listCatalog, modelIdFor, resolveEndpoint } from '../core/models/catalog.ts';
import { newId } from '../platform/database/columns.ts';
import type { Store } from '../platform/database/store.ts';
import { createLayer } from '../core/files/layers.ts';
import type { WriteScope } from '../core/files/scope.ts';
import { usualCostLimit } from '../platform/config/settings.ts';
import { RULES, type Kind } from './kinds.ts';
import { getSession, narrowChildren, setModel, type Session } from './session.ts';
import { composeSystemPrompt } from './system-prompt.ts';

export interface NewSession {
  workspace: string;
  mailSet: string;
  persona: Persona;
  title: string;
  ledgerId: number;
  rehearsal: boolean;
  name?: string;
  id?: string;
  runId?: string | null;
  taskId?: string;
  needsPrice?: boolean;
  /** Added to its parent's. */
  scope?: WriteScope;
  /** Its files are staged over `layerId`. Without this it is a conversation. */
  under?: { parent: Session; layerId: number; kind: Exclude<Kind, 'conversation'> };
}

export function createSession(
  store: Store,
  { id = newId('s'), under, persona, scope = [], ...session }: NewSession,
): Session {
  const grants = under ? handedDown(persona.profile.grants, under.parent.grants) : persona.profile.grants;
  const kind = under?.kind ?? 'conversation';
  const { isScheduledByRun } = RULES[kind];
  return store.transaction(() => {
    store.run(
      `INSERT INTO sessions (id, session_kind, workspace, parent_id, root_id, run_id, leader_id, name, title, profile, grants, prompt_hash, conventions, model, effort,
         step_limit, rehearsal, layer_id, tmp_layer_id, ledger_id, needs_price, scope, task_id, state, created_at)
       VALUES (:id, :kind, :workspace, :parentId, :rootId, :runId, :leaderId, :name, :title, :profile, :grants, :promptHash, :conventions, :model, :effort,
         :stepLimit, :rehearsal, :layerId, :tmpLayerId, :ledgerId, :needsPrice, :scope, :taskId, :state, :now)`,
      {
        ...session,
        ...personaColumns(store, { ...persona, profile: { ...persona.profile, grants } }),
        id,
        kind,
        parentId: under?.parent.id ?? null,
        rootId: under?.parent.rootId ?? id,
        runId: session.runId ?? null,
        leaderId: isScheduledByRun ? id : (under?.parent.leaderId ?? null),
        needsPrice: Number(session.needsPrice ?? false),
        scope: JSON.stringify([...(under?.parent.scope ?? []), ...scope, ...scopeOf(persona.profile)]),
        taskId: session.taskId ?? null,
        name: session.name ?? null,
        rehearsal: Number(session.rehearsal),
        layerId: createLayer(store, under?.layerId ?? null),
        tmpLayerId: createLayer(store, null),
        state: isScheduledByRun ? 'queued' : 'idle',
        now: Date.now(),
      },
    );
    giveAddress(store, { ...session, id }, under?.parent, mailRoleOf(grants, under?.parent));
    return getSession(store, id);
  });
}

function scopeOf({ name, editPaths: patterns }: Profile): WriteScope {
  if (!patterns) return [];
  const reason = `the agent ${name} may edit only ${patterns.join(', ')}. Say in your answer what else should change.`;
  return [{ effect: 'only', patterns, isAgents: true, reason }];
}

/** What a session may have of the grants that it wants, when another starts or instructs it. */
export function handedDown(wanted: readonly Grant[], held: readonly Grant[]): Grant[] {
  return wanted.filter((grant) => grant !== 'workflow' && held.includes(grant));
}

/** The grants that may go to a session which is not held to these rules of the lender's. */
export function lentPast(
  grants: readonly Grant[],
  { editPaths, commands, mcpTools }: Partial<Record<'editPaths' | 'commands' | 'mcpTools', unknown>>,
): Grant[] {
  if (editPaths) return grants.filter((grant) => grant === 'read_workspace');
  return grants.filter((grant) => !(mcpTools && grant === 'use_mcp') && !(commands && mayRunPrograms([grant])));
}

export interface Choices {
  profile?: string;
  model?: string;
  /** Null leaves it to the model. */
  effort?: Effort | null;
}

interface Details {
  title?: string;
  name?: string;
  rehearsal?: boolean;
}

/** A session of the person's own, with a budget of its own. */
export function createTopLevelSession(
  store: Store,
  configuration: Configuration,
  choices: Choices,
  details: Details = {},
): Session {
  const profile = profileNamed(configuration, choices.profile ?? 'default');
  const inherited = { model: listCatalog(configuration).defaultModel, effort: null };
  const persona = withChoices(configuration, personaFor(configuration, profile, inherited), choices);
  const { settings } = configuration;
  // Git lists the whole tree for these, which must not keep other processes from writing.
  readConventions(configuration);
  return store.transaction(() =>
    createSession(store, {
      workspace: configuration.workspace,
      mailSet: mailSetOf(configuration.environment),
      persona: { ...persona, conventions: keepConventions(store, configuration) },
      title: details.title ?? '',
      name: details.name,
      rehearsal: details.rehearsal ?? false,
      ledgerId: createLedger(store, {
        budgetTokens: settings.sessionBudgetTokens,
        budgetUsd: usualCostLimit(settings),
      }),
    }),
  );
}

/** A new conversation with the same agent, under a budget of its own with the same limits. */
export function createSessionLike(store: Store, original: Session, title: string): Session {
  const id = newId('s');
  const same =
    'session_kind, workspace, profile, grants, prompt_hash, conventions, model, effort, step_limit, rehearsal, needs_price, scope';
  store.run(
    `INSERT INTO sessions (id, root_id, title, layer_id, tmp_layer_id, ledger_id, state, created_at, ${same})
     SELECT :id, :id, :title, :layerId, :tmpLayerId, :ledgerId, 'idle', :now, ${same} FROM sessions WHERE id = :originalId`,
    {
      id,
      title,
      layerId: createLayer(store, null),
      tmpLayerId: createLayer(store, null),
      ledgerId: createLedger(store, budgetOf(store, original.ledgerId)),
      now: Date.now(),
      originalId: original.id,
    },
  );
  giveAddress(store, { ...original, id, title: '' }, undefined, mailRoleOf(original.grants, undefined));
  return getSession(store, id);
}

export function configureSession(store: Store, configuration: Configuration, session: Session, choices: Choices): void {
  const { fixed } = RULES[session.kind];
  if (fixed.model) throw new Refusal(fixed.model);
  if (session.rehearsal)
    throw new Refusal('A rehearsal always runs on the offline stand-in. Start a new session to use a model.');
  if (choices.profile === undefined) {
    const { model, effort } = withChoices(configuration, session, choices);
    setModel(store, session.id, model, effort);
    return;
  }
  if (fixed.profile) throw new Refusal(fixed.profile);
  if (session.state === 'working')
    throw new Refusal('The agent cannot change in mid-turn. Wait for the turn to end, or stop it.', {
      command: `quarterdeck chat cancel ${session.id}`,
    });
  const persona = personaFor(configuration, profileNamed(configuration, choices.profile), session);
  store.transaction(() => {
    const conventions = keepConventions(store, configuration);
    setPersona(store, session.id, { ...withChoices(configuration, persona, choices), conventions });
    // Its children lack the new agent's paths, commands and tools, so it must not work through them.
    const { profile } = persona;
    narrowChildren(store, session, lentPast(profile.grants, profile));
  });
}

type ModelChoice = Pick<Persona, 'model' | 'effort'>;

/** A profile's own model and effort come first, where the catalog has that model. */
export function personaFor(
  configuration: Configuration,
  profile: Profile,
  inherited: ModelChoice,
): Omit<Persona, 'conventions'> {
  const own = profile.model === undefined ? undefined : modelIdFor(configuration, profile.model);
  return {
    profile,
    model: own ?? inherited.model,
    effort: profile.effort ?? inherited.effort,
  };
}

export function withChoices<Base extends ModelChoice>(
  configuration: Configuration,
  base: Base,
  { model, effort }: Choices,
): Base {
  const chosen = model === undefined ? base.model : resolveEndpoint(configuration, model, { withKey: false }).id;
  return { ...base, model: chosen, effort: effort === undefined ? base.effort : effort };
}

/** Who a session is. Stored whole, so that editing a file never changes an agent under way. */
export interface Persona {
  profile: Profile;
  /** The hash of its stored instructions and skills. */
  conventions: string | null;
  /** Null stands for whichever model is the default. */
  model: string | null;
  effort: Effort | null;
}

/** Only a top-level session changes persona. Becoming a manager, or ceasing to be one, gives it a new address. */
function setPersona(store: Store, id: string, persona: Persona): void {
  const scope = [...getSession(store, id).scope.filter(({ isAgents }) => !isAgents), ...scopeOf(persona.profile)];
  store.run(
    `UPDATE sessions SET profile = :profile, grants = :grants, prompt_hash = :promptHash, model = :model, effort = :effort,
       conventions = :conventions, scope = :scope, step_limit = :stepLimit
     WHERE id = :id`,
    { ...personaColumns(store, persona), scope: JSON.stringify(scope), id },
  );
  const session = getSession(store, id);
  const role = mailRoleOf(session.grants, undefined);
  if (role !== roleOf(session.address)) giveAddress(store, session, undefined, role);
}

function personaColumns(store: Store, { profile, conventions, model, effort }: Persona) {
  const prompt = composeSystemPrompt(profile, allowedBy(storedConventions(store, conventions), profile.grants));
  const promptHash = hash('sha256', prompt);
  store.run('INSERT OR IGNORE INTO system_prompts (hash, text) VALUES (?, ?)', promptHash, prompt);
  const stepLimit = profile.iterationLimit ?? null;
  return {
    profile: profile.name,
    grants: JSON.stringify(profile.grants),
    promptHash,
    conventions: withLists(store, conventions, {
      mcpLists: profile.mcpTools && [profile.mcpTools],
      commandLists: profile.commands && [profile.commands],
    }),
    model,
    effort,
    stepLimit,
  };
}

type Holder = Pick<Session, 'id' | 'workspace' | 'title' | 'mailSet'>;

/** The topology lets a conductor hear only from leads, so whatever is directly under a manager is one. */
function mailRoleOf(grants: readonly Grant[], parent: Session | undefined): AgentRole {
  if (!parent) return grants.includes('workflow') ? 'conductor' : 'project-lead';
  return roleOf(parent.address) === CONDUCTOR ? 'project-lead' : 'worker';
}

function giveAddress(store: Store, holder: Holder, parent: Session | undefined, role: AgentRole): void {
  const project = basename(holder.workspace);
  const projectStem = stemOf(project) || 'workspace';
  const inherited = parent ? stemOfAddress(parent.address) : `${projectStem}-chat`;
  const stem = role === 'conductor' ? projectStem : stemOf(holder.title) || inherited;
  // By convention, that name is for the outside agent who leads this project.
  claimAddress(store, holder.id, { mailSet: holder.mailSet, role, stem, spare: leadOfProject(project) });
}
