import { ListChecks, Plus } from 'lucide-react';
import { useFolderLooks } from '../changes/checks-notice.tsx';
import { usePaged } from '../engine/use-paged.ts';
import { useRoute } from '../navigation/route.ts';
import { Button } from '../ui/button.tsx';
import { Empty, Page } from '../ui/page.tsx';
import { Failure } from '../ui/notice.tsx';
import { Pager } from '../ui/pager.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { openNewTask } from './new-task-dialog.tsx';
import { TaskList } from './task-list.tsx';
import { TaskPage } from './task-page.tsx';
import './tasks.css';

function AllTasks() {
  const { rows: tasks, error, newer, older } = usePaged('tasks.list', useWorkspace().path);
  return (
    <Page
      title="Tasks"
      actions={
        <Button icon={Plus} onClick={openNewTask}>
          New task
        </Button>
      }
    >
      <Failure message={error} />
      {tasks?.length === 0 && (
        <Empty icon={ListChecks} title="No tasks yet" actions={<Button onClick={openNewTask}>Write a task</Button>}>
          A task gives one agent a role, the files that it may change and the checks that its work must pass. Tasks from{' '}
          <code>kei-spawn</code> show here too.
        </Empty>
      )}
      {tasks && tasks.length > 0 && <TaskList label="Tasks" tasks={tasks} />}
      <Pager newer={newer} older={older} />
    </Page>
  );
}

export function TasksView() {
  const taskId = useRoute((place) => place.taskId);
  if (!useFolderLooks()) return null;
  return taskId ? <TaskPage key={taskId} taskId={taskId} /> : <AllTasks />;
}
