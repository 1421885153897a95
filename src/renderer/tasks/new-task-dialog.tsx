import { FolderOpen } from 'lucide-react';
import { useId, useState } from 'react';
import { z } from 'zod';
import type { TaskDriver, TaskPreview } from '../../shared/tasks.ts';
import { call } from '../engine/bridge.ts';
import { useQuery } from '../engine/use-query.ts';
import { closeOverlay, openOverlay, showTask } from '../navigation/route.ts';
import { Button } from '../ui/button.tsx';
import { Choices } from '../ui/choices.tsx';
import { Dialog, DialogForm } from '../ui/dialog.tsx';
import { storedDrafts, useDraft } from '../ui/drafts.ts';
import { Facts } from '../ui/facts.tsx';
import { TextArea } from '../ui/field.tsx';
import { Notice } from '../ui/notice.tsx';
import { attempt } from '../ui/toasts.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';

const STARTER = `[task]
role = "edit-local"

[scope]
files-whitelist = ["src/**"]

[verification]
commands = [] # such as "npm test"

[body] # all that the agent needs to know
text = """
"""`;

const tasksByWorkspace = storedDrafts('task', z.object({ text: z.string() }));

export function openNewTask(): void {
  openOverlay({ kind: 'task' });
}

function Preview({ preview: { writes, whitelist, denylist, commands } }: { preview: TaskPreview }) {
  const facts = {
    'May change': writes ? whitelist.join(', ') || 'any file' : 'nothing',
    ...(writes && denylist.length > 0 && { Except: denylist.join(', ') }),
    'Checks run': commands.join('\n') || 'no command',
  };
  return <Facts facts={facts} className="mono" />;
}

export function NewTaskDialog() {
  const { path: workspace, models } = useWorkspace();
  const [{ text } = { text: STARTER }, setDraft] = useDraft(tasksByWorkspace, workspace);
  const setText = (typed: string) => setDraft({ text: typed });
  const [driver, setDriver] = useState<TaskDriver>(models.length > 0 ? 'session' : 'manual');
  const [audited, setAudited] = useState(false);
  const { data: preview, error } = useQuery('tasks.preview', { workspace, text }, 'nothing');
  const handoff = driver === 'session' && preview?.handoff;
  const fieldId = useId();

  async function openFile() {
    const picked = await call('desktop.pickTask', { workspace });
    if (picked !== null) setText(picked);
  }

  async function start() {
    showTask(await call('tasks.start', { workspace, text, driver, pipeline: Boolean(handoff) && audited }));
    setDraft();
  }

  return (
    <Dialog
      wide
      title="New task"
      description="Its work counts only once it has passed its checks, and reaches your files only when you apply it."
      onClose={closeOverlay}
    >
      <DialogForm action="Start task" onSubmit={start} onClose={closeOverlay}>
        <div className="field">
          <div className="row">
            <label className="grow" htmlFor={fieldId}>
              task.toml
            </label>
            <Button look="ghost" icon={FolderOpen} onClick={() => attempt(openFile())}>
              Open a file…
            </Button>
          </div>
          <TextArea
            id={fieldId}
            className="mono task-source"
            rows={12}
            spellCheck={false}
            value={text}
            onChange={setText}
          />
        </div>
        <div className="task-preview">
          {preview && <Preview preview={preview} />}
          {preview && preview.warnings.length > 0 && <Notice tone="attention">{preview.warnings.join('\n')}</Notice>}
          {error && <Notice tone="attention">{error}</Notice>}
        </div>
        <div className="row wrap task-choices">
          <Choices
            legend="Who does the work"
            options={[
              { value: 'session', label: 'An agent here', disabled: models.length === 0 },
              { value: 'manual', label: 'An outside agent' },
            ]}
            value={driver}
            onChange={setDriver}
          />
          {handoff && (
            <label className="row">
              <input type="checkbox" checked={audited} onChange={(event) => setAudited(event.target.checked)} />
              Then hand it to the {handoff}
            </label>
          )}
        </div>
      </DialogForm>
    </Dialog>
  );
}
