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
import type { Approval } from '../../../tools/shell/program.ts';
import type { Store } from '../../../platform/database/store.ts';
import { checkRoomForChild, childId, inheritance } from '../../chat/offspring.ts';
import { isWorking } from '../../chat/chat.ts';
import { gatesOf } from '../gates.ts';
import { vetFoundKit } from '../kit.ts';
import { assignSession, type TaskRecord } from '../records.ts';
import { mayWrite, type Role } from '../role.ts';
import { Roles } from '../roles.ts';
import { spawnableRole, spawnTask, type Spawned } from '../spawn.ts';
import type { Task } from '../task.ts';
import { approvalOfChecks, plannedCommands } from './admission.ts';
import { insertDrive, type NewDrive } from './drives.ts';
import type { Requester, TaskServices } from './task-context.ts';

interface Order {
  task: Task;
  driver: TaskDriver;
  pipeline: boolean;
  model?: string | undefined;
  kitRoot?: string | undefined;
  /** The person did not name the kit: it came with the workspace. */
  isKitFound?: boolean;
  /** Only for an outside agent's bundle. */
  bundleRoot?: string | undefined;
}

/** `isDriven` is false when an outside agent is to do the work, as was asked or for want of a model. */
export type Started = Spawned & { isDriven: boolean };

/** Enters a task in the records, and sets its agent going. All that can refuse it comes before the bundle is written. */
export function startTask(requester: Requester, order: Order): Started | { approval: Approval } {
  const { store, caller } = requester;
  const { task, pipeline, model, kitRoot, bundleRoot } = order;
  const configuration = requester.configurationOf(caller.workspace);
  const roles = new Roles(configuration, kitRoot);
  const terms = { task, role: spawnableRole(roles, task.role) };
  const used = [task.role, ...(pipeline ? terms.role.handoff : [])];
  const notes = kitRoot !== undefined && order.isKitFound ? vetFoundKit(roles, new Roles(configuration), used) : [];
  const isDriven = order.driver === 'session' && listCatalog(configuration).models.length > 0;
  if (isDriven) checkDrivable(requester, roles, terms.role, order);
  const commands = plannedCommands(requester, terms);
  const approval = approvalOfChecks(requester, commands);
  if (approval) return { approval };

  const options = { kitRoot, pipeline, creatorId: caller.sessionId };
  const started = (spawned: Spawned) => ({ ...spawned, warnings: [...notes, ...spawned.warnings], isDriven });
  if (!isDriven) return started(spawnTask(store, configuration, task, { ...options, bundleRoot }));
  return store.transaction(() => {
    const parent = parentFor(requester, configuration, order);
    const blueprint = agentFor(requester, parent, terms, model);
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
    requester.engage(agent);
    return started(spawned);
  });
}

function checkDrivable({ caller }: Requester, roles: Roles, role: Role, { task, pipeline }: Order): void {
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

/** A person's task gets a session of its own to hand its work to. That one has the budget, and the changes to apply. */
function parentFor(requester: Requester, configuration: Configuration, { task, model }: Order): Session {
  const { store, caller } = requester;
  if (caller.sessionId === null) {
    const title = titleOf(`Task: ${task.agentId ?? task.body}`);
    return createTopLevelSession(store, configuration, { profile: 'coder', model }, { title });
  }
  const session = limitedTo(getSession(store, caller.sessionId), caller.grants);
  // Another process may have cancelled it, and its script has not heard of that yet.
  if (!isWorking(requester, session)) throw new Refusal('This session has been stopped.');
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

/** Never `chat`, `task` or a program outside the sandbox: each could do for the agent what its gates forbid. */
export function agentFor(
  services: TaskServices,
  parent: Session,
  terms: Pick<TaskRecord, 'task' | 'role'>,
  model?: string,
): Blueprint {
  const { writes, commands, web, scope } = gatesOf(terms);
  const wanted: Partial<Record<Grant, boolean>> = {
    read_workspace: true,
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

/** A child of `parent`, with its files staged over the parent's. */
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
