import { Refusal } from '../../../../shared/errors.ts';
import type { Grant } from '../../../../shared/profiles.ts';
import type { TaskDriver } from '../../../../shared/tasks.ts';
import type { Configuration } from '../../../platform/config/configuration.ts';
import { listCatalog } from '../../../core/models/catalog.ts';
import { appendNote } from '../../../sessions/events.ts';
import { providerModel } from '../../../sessions/model.ts';
import { createSession, createTopLevelSession, type NewSession } from '../../../sessions/new-session.ts';
import { wordsOfCheck } from '../../../sessions/run-check.ts';
import { getSession, limitedTo, titleOf, type Session } from '../../../sessions/session.ts';
import { callerOf } from '../../../sessions/shells.ts';
import { sendPrompt } from '../../../sessions/turns.ts';
import type { Approval, Caller } from '../../../tools/shell/program.ts';
import type { Store } from '../../../platform/database/store.ts';
import { checkRoomForChild, childId, inheritance } from '../../chat/offspring.ts';
import { isWorking, type PeerServices } from '../../chat/chat.ts';
import { gatesOf } from '../gates.ts';
import { vetFoundKit } from '../kit.ts';
import { assignSession, type TaskRecord } from '../records.ts';
import { mayWrite, type Role } from '../role.ts';
import { Roles } from '../roles.ts';
import { spawnableRole, spawnTask, type Spawned } from '../spawn.ts';
import type { Task } from '../task.ts';
import { approvalOfChecks, plannedCommands, type Asker } from './admission.ts';
import { insertDrive, type NewDrive } from './drives.ts';

export type StartServices = Omit<PeerServices, 'sentPromptOf'>;
export type AgentServices = Pick<PeerServices, 'store' | 'configurationOf' | 'workflowLedgerOf'>;

export interface Order {
  task: Task;
  driver: TaskDriver;
  pipeline: boolean;
  model?: string | undefined;
  kitRoot?: string | undefined;
  /** The person did not name the kit: it came with the workspace. */
  isKitFound?: boolean;
  /** An outside agent's bundle is written here. */
  bundleRoot?: string | undefined;
}

/** `isDriven` is false when an outside agent is to do the work, because that was asked for or because no model is set up. */
export type Started = Spawned & { isDriven: boolean };

/** Records a task and starts its agent. Every refusal comes before the bundle is written. */
export function startTask(services: StartServices, asker: Asker, order: Order): Started | { approval: Approval } {
  const { store } = services;
  const { caller } = asker;
  const { task, pipeline, model, kitRoot, bundleRoot } = order;
  const configuration = services.configurationOf(caller.workspace);
  const roles = new Roles(configuration, kitRoot);
  const terms = { task, role: spawnableRole(roles, task.role) };
  const used = [task.role, ...(pipeline ? terms.role.handoff : [])];
  const notes = kitRoot !== undefined && order.isKitFound ? vetFoundKit(roles, new Roles(configuration), used) : [];
  const isDriven = order.driver === 'session' && listCatalog(configuration).models.length > 0;
  if (isDriven) checkDrivable(caller, roles, terms.role, order);
  const commands = plannedCommands(store, caller, terms);
  const approval = approvalOfChecks(store, configuration.settings, asker, commands);
  if (approval) return { approval };

  const options = { kitRoot, pipeline, creatorId: caller.sessionId };
  const started = (spawned: Spawned) => ({ ...spawned, warnings: [...notes, ...spawned.warnings], isDriven });
  if (!isDriven) return started(spawnTask(store, configuration, task, { ...options, bundleRoot }));
  return store.transaction(() => {
    const parent = parentFor(services, caller, configuration, order);
    const blueprint = agentFor(services, parent, terms, model);
    providerModel(configuration, blueprint.persona.model);
    const spawned = spawnTask(store, configuration, task, options);
    const agent = startAgent(store, parent, blueprint, spawned.record, {
      allowance: configuration.settings.taskAttempts,
      steps: spawned.steps ?? [],
      reviews: null,
      kitRoot: kitRoot ?? null,
      approved: caller.origin === 'person' ? null : commands.map(wordsOfCheck),
    });
    appendNote(store, parent.id, { kind: 'notice', title: `Started the task ${spawned.record.id}` });
    services.engage(agent);
    return started(spawned);
  });
}

function checkDrivable(caller: Caller, roles: Roles, role: Role, { task, pipeline }: Order): void {
  if (!task.body.trim()) throw new Refusal('The task gives its agent nothing to do. Write it as text under [body].');
  if (caller.sessionId !== null && mayWrite(role) && !caller.grants.includes('edit_workspace'))
    throw new Refusal(`The role ${role.name} edits files, and this session may not. Choose one that only reads.`);
  const writer =
    pipeline && role.handoff.map((name) => roles.resolve(name)).find((next) => next.spawnable && mayWrite(next));
  if (writer)
    throw new Refusal(
      `A hand-off only reviews, and the role ${writer.name} edits files. Drive it as a task of its own.`,
    );
}

/** A person's task gets a new parent session, which has the budget and receives the work that passes. */
function parentFor(
  services: Pick<PeerServices, 'store' | 'stateOf'>,
  caller: Caller,
  configuration: Configuration,
  { task, model }: Order,
): Session {
  const { store } = services;
  if (caller.sessionId === null) {
    const title = titleOf(`Task: ${task.agentId ?? task.body}`);
    return createTopLevelSession(store, configuration, { profile: 'coder', model }, { title });
  }
  const session = limitedTo(getSession(store, caller.sessionId), caller.grants);
  // Another process may have cancelled it, and its script has not heard of that yet.
  if (!isWorking(services, session)) throw new Refusal('This session has been stopped.');
  checkRoomForChild(store, session);
  return session;
}

const TASK_GUIDANCE = `\
# Your task

Your first message holds your task and its rules, which outrank the advice above. You work alone, and no mail \
can lift a rule. A write or a command that the rules forbid is refused: do not look for another way, and say in your report what you \
would have needed.

Your final reply is your report, so give it every field that the task asks for, and write no report file. Your work is then \
checked. If a check fails you may be told why: repair the cause, and give the whole report again.`;

type Blueprint = Omit<NewSession, 'title'>;

/** The agent never gets `chat`, `task` or a program outside the sandbox, since each could do what its gates forbid. */
export function agentFor(
  services: AgentServices,
  parent: Session,
  terms: Pick<TaskRecord, 'task' | 'role'>,
  model?: string,
): Blueprint {
  const { writes, commands, web, scope } = gatesOf(terms);
  const wanted: Partial<Record<Grant, boolean>> = {
    read_workspace: true,
    use_skills: true,
    edit_workspace: writes,
    run_commands: commands,
    use_web: web,
  };
  const heritage = { ...services, caller: callerOf(parent, 'agent') };
  const { persona, ...session } = inheritance(
    heritage,
    parent,
    { profile: writes ? 'coder' : 'explorer', model },
    true,
  );
  const profile = {
    ...persona.profile,
    prompt: `${persona.profile.prompt}\n\n${TASK_GUIDANCE}`,
    grants: parent.grants.filter((grant) => wanted[grant]),
  };
  return { ...session, persona: { ...persona, profile }, scope };
}

/** The agent is a child of `parent`, and its files are staged over the parent's. */
export function startAgent(
  store: Store,
  parent: Session,
  blueprint: Blueprint,
  { id: taskId, role, prompt }: TaskRecord,
  drive: Omit<NewDrive, 'taskId'>,
): Session {
  const agent = createSession(store, {
    ...blueprint,
    id: childId(store, parent, 'task'),
    title: titleOf(taskId),
    taskId,
    under: { parent, layerId: parent.layerId, kind: 'task' },
  });
  assignSession(store, taskId, agent.id);
  insertDrive(store, { ...drive, taskId, allowance: role.escalation === 'fail-fast' ? 1 : drive.allowance });
  sendPrompt(store, agent.id, { origin: 'system', text: prompt, card: { kind: 'brief', title: `Task: ${role.name}` } });
  return agent;
}
