import type { CommandsOf, Handlers } from '../../shared/commands.ts';
import {
  agentsOf,
  cancelOwnTask,
  endOfWait,
  parseTask,
  personIn,
  previewTask,
  startTask,
  summaryOfTask,
  tasksIn,
  verifyWorktree,
  viewTask,
  type TaskServices,
} from '../features/tasks/tasks.ts';

export function taskHandlers(services: TaskServices, closing: AbortSignal): Handlers<CommandsOf<'tasks'>> {
  const { store } = services;
  return {
    'tasks.list': ({ workspace, ...page }) => tasksIn(store, workspace, page),
    'tasks.view': ({ workspace, taskId }) => viewTask(store, workspace, taskId),
    'tasks.cancel': ({ workspace, taskId }) => void cancelOwnTask(store, personIn(workspace).caller, taskId),
    'tasks.agents': ({ ids }) =>
      agentsOf(store, ids).map(({ taskId, agent }) => ({ taskId, sessionId: agent.id, rootId: agent.rootId })),
    'tasks.results': ({ ids, afterStart }) =>
      endOfWait(store, { ids, start: afterStart ? { stdout: '', stderr: '' } : undefined }) ?? null,
    'tasks.preview': ({ workspace, text }) => previewTask(store, services.configurationOf(workspace), text),

    'tasks.start'({ workspace, text, ...order }) {
      const started = startTask(services, personIn(workspace), { ...order, task: parseTask(text, 'task.toml').task });
      if ('approval' in started) throw new Error("A person's own task needs no approval.");
      return summaryOfTask(store, started.record.id);
    },

    async 'tasks.verify'({ workspace, taskId, worktree }) {
      await verifyWorktree(services, viewTask(store, workspace, taskId).id, worktree, { again: true }, closing);
    },
  };
}
