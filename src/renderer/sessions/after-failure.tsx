import { RotateCw } from 'lucide-react';
import { call } from '../engine/bridge.ts';
import { usePaged } from '../engine/use-paged.ts';
import { showTask, usePlace } from '../navigation/place.ts';
import { showSettings } from '../settings/settings-place.ts';
import { Button } from '../ui/button.tsx';
import { attempt } from '../ui/toasts.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';

/** The ways on from a failed turn. A task's agent fails with its task, whose page says why. */
export function AfterFailure({ sessionId }: { sessionId: string }) {
  const { rows: tasks = [] } = usePaged('tasks.list', useWorkspace().path);
  const task = tasks.find(({ agent }) => agent?.sessionId === sessionId);
  const isTaskShown = usePlace((place) => place.view === 'tasks' && place.taskId === task?.id);
  if (isTaskShown) return null;
  return (
    <div className="row">
      {task ? (
        <Button onClick={() => showTask(task)}>Show the task</Button>
      ) : (
        <>
          <Button icon={RotateCw} onClick={() => attempt(call('sessions.resume', { sessionId }))}>
            Try again
          </Button>
          <Button look="ghost" onClick={() => showSettings('Models')}>
            Check models
          </Button>
        </>
      )}
    </div>
  );
}
