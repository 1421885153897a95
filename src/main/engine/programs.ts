import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { Grant } from '../../shared/profiles.ts';
import type { Printed } from '../../shared/terminals.ts';
import { imageKeeper } from '../core/models/images.ts';
import { changesProgram } from '../features/changes/changes-program.ts';
import type { Configuration } from '../platform/config/configuration.ts';
import { readTextFile } from '../platform/config/text-file.ts';
import { checkAgentCommand } from '../sessions/agent-commands.ts';
import { skillProgram } from '../sessions/conventions.ts';
import { hostProgram, type HostServices } from '../tools/real-shell/host-program.ts';
import { askUserProgram } from '../tools/integrations/ask-user.ts';
import { curlProgram } from '../tools/integrations/curl/curl-program.ts';
import { McpConnections } from '../tools/integrations/mcp/connections.ts';
import { mayUseMcp, mcpPrograms } from '../tools/integrations/mcp/mcp-program.ts';
import { mcpMount } from '../tools/integrations/mcp/mount.ts';
import { deploymentMounts } from '../tools/integrations/obelisk/deployment-mount.ts';
import { obeliskProgram } from '../tools/integrations/obelisk/obelisk-program.ts';
import { registryPrograms } from '../tools/integrations/registry-programs.ts';
import { viewImageProgram } from '../tools/integrations/view-image.ts';
import type { ChatContext, PeerServices } from '../features/chat/chat.ts';
import { addChatVerbs, chatProgram } from '../features/chat/chat-program.ts';
import { mailProgram } from '../features/chat/mail/mail-program.ts';
import { awaitedBy } from '../sessions/live-trees.ts';
import type { Mount } from '../tools/shell/mounts.ts';
import type { Caller, Program, Step } from '../tools/shell/program.ts';
import { commandRule, withheldGit } from '../features/tasks/drive/program-gates.ts';
import { addTaskVerbs, taskPrograms, type TaskContext } from '../features/tasks/task-program.ts';
import { MAX_TASK_BYTES, personIn, readWait, type TaskServices, type TaskWait } from '../features/tasks/tasks.ts';
import { addWorkflowVerbs, resultProgram, workflowProgram } from '../features/workflows/programs/workflow-program.ts';
import type { WorkflowServices } from '../features/workflows/workflows.ts';

/** The one place where features join the shell. */
export function buildCapabilities(
  services: WorkflowServices,
  peers: PeerServices,
  tasks: TaskServices,
  host: HostServices,
) {
  const keepImage = imageKeeper(services.store);
  const builtIn = [
    workflowProgram(services),
    resultProgram(tasks),
    askUserProgram,
    chatProgram(peers),
    viewImageProgram(keepImage),
  ];
  const ruleFor: HostServices['ruleFor'] = (caller, command) => {
    checkAgentCommand(services.store, caller.sessionId, command);
    return commandRule(services.store, caller, command);
  };
  const mcp = new McpConnections();
  return {
    programsOf: (configuration: Configuration): Program[] => [
      ...builtIn,
      mailProgram(services.store, configuration.environment),
      changesProgram(services.store),
      skillProgram(services.store),
      ...taskPrograms(tasks),
      withheldGit(services.store),
      hostProgram({ ...host, ruleFor }, configuration.settings),
      curlProgram(configuration.settings),
      obeliskProgram(services.store, configuration.settings.obelisk),
      ...registryPrograms(configuration),
      ...mcpPrograms(mcp.remotesOf(configuration), keepImage),
    ],
    mountsOf: (configuration: Configuration, caller: Caller): Mount[] => [
      ...deploymentMounts(services.store, configuration.settings.obelisk, caller),
      ...(mayUseMcp(caller) ? mcp.remotesOf(configuration).map(mcpMount) : []),
    ],
    /** Ends what the programs keep open. */
    disconnect: () => mcp.disconnect(),
  };
}

export function personCaller(workspace: string, grant: Grant): Caller {
  return { workspace, sessionId: null, runId: null, origin: 'person', grants: [grant] };
}

interface ChatTerminal extends Pick<ChatContext, 'stdin'> {
  engage: (session: { id: string; rootId: string }) => void;
  print: (outcome: Printed) => void;
  waitFor: (sessionIds: string[]) => void;
}

interface TaskTerminal extends Pick<TaskContext, 'kitRoot'> {
  engage: (session: { rootId: string }) => void;
  stdin: () => Promise<string>;
}

/** Adds a program's verbs to a command of the command line, where they act for the person. An agent runs the same code. */
export function personVerbs(services: WorkflowServices, peers: PeerServices, tasks: TaskServices) {
  return {
    workflow(command: Command, workspace: string, print: (outcome: Printed) => void): void {
      const finish = (step: Step) => {
        if (!('exitCode' in step)) throw new Error('A verb of the command line cannot wait.');
        print(step);
      };
      addWorkflowVerbs(command, { ...services, caller: personCaller(workspace, 'workflow'), finish });
    },

    chat(command: Command, workspace: string, { stdin, engage, print, waitFor }: ChatTerminal): void {
      const finish = (step: Step) => {
        if ('wait' in step) waitFor(awaitedBy(step.wait) ?? []);
        else if ('exitCode' in step) print(step);
      };
      addChatVerbs(command, {
        ...peers,
        caller: personCaller(workspace, 'chat'),
        isAllowed: () => true,
        stdin,
        engage,
        finish,
      });
    },

    /** Gives a function to call once the command is parsed. It finishes the verb, or names the tasks to wait for. */
    task(command: Command, workspace: string, { stdin, engage, kitRoot }: TaskTerminal) {
      let step: Step = { stdout: '', stderr: '', exitCode: 0 };
      addTaskVerbs(command, {
        ...personIn(workspace),
        services: { ...tasks, engage },
        readText: async (path) => (path === '-' ? stdin() : readTextFile(path, MAX_TASK_BYTES)),
        realPath: (path) => resolve(path),
        kitRoot,
        bundleRoot: workspace,
        finish: (first) => (step = first),
      });
      return async (signal: AbortSignal): Promise<Printed | TaskWait> => {
        while ('outside' in step) step = await step.outside(signal);
        if ('exitCode' in step) return step;
        if ('wait' in step) return readWait(step.wait);
        throw new Error("A person's own command asks nobody.");
      };
    },
  };
}
